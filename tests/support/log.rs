//! A run log, as tests look at it.

use std::fs;
use std::io::BufReader;

use ite_core::outline::Outline;
use ite_core::{Event, Verdict};

use super::Scratch;

impl Scratch {
    pub fn log(&self, name: &str) -> Log {
        let (outline, events) =
            ite_runtime::log::read(BufReader::new(fs::File::open(self.path(name)).unwrap()))
                .unwrap();
        let mut log = Log { outline, tests: Vec::new() };
        let mut current = Vec::new();
        for event in events.map(Result::unwrap) {
            match event {
                Event::TestFinished { test, verdict, .. } => {
                    let name = log.outline.tests[test as usize].name.to_string();
                    log.tests.push(LoggedTest {
                        name,
                        verdict,
                        events: std::mem::take(&mut current),
                    });
                }
                event => current.push(event),
            }
        }
        log
    }
}

pub struct Log {
    pub outline: Outline<'static>,
    pub tests: Vec<LoggedTest>,
}

pub struct LoggedTest {
    pub name: String,
    pub verdict: Verdict,
    pub events: Vec<Event>,
}

impl Log {
    pub fn verdicts(&self) -> Vec<&'static str> {
        self.tests.iter().map(|test| test.verdict.name()).collect()
    }

    /// The requests that a test sent to a block, as a test would write them.
    pub fn requests(&self, test: usize, name: &str) -> Vec<String> {
        let interface = &self.outline.interface;
        let requests = self.tests[test].events.iter().filter_map(|event| match event {
            Event::Called { block, request, .. } if interface[*block].name == name => {
                let value = ite_core::wire::decode(
                    interface,
                    interface[interface[*block].method].request,
                    request,
                );
                Some(value.unwrap().display(interface).to_string())
            }
            _ => None,
        });
        requests.collect()
    }

    /// Checks that two runs had the same events, apart from times and the tests tagged `@timing`.
    pub fn assert_same_events(&self, other: &Log) {
        assert_eq!(self.verdicts(), other.verdicts());
        for ((ours, theirs), outline) in
            self.tests.iter().zip(&other.tests).zip(&self.outline.tests)
        {
            if !outline.tags.iter().any(|tag| tag == "timing") {
                assert_eq!(timeless(&ours.events), timeless(&theirs.events), "{}", ours.name);
            }
        }
    }
}

fn timeless(events: &[Event]) -> Vec<Event> {
    // Whether a stream ends by itself before the body cancels it is a race.
    let races = |event: &Event| {
        matches!(
            event,
            Event::Notice(_)
                | Event::Surveyed(_)
                | Event::Cancelled { .. }
                | Event::Ended { status: Ok(()), .. }
        )
    };
    let mut events: Vec<Event> = events.iter().filter(|event| !races(event)).cloned().collect();
    for event in &mut events {
        match event {
            Event::Called { time, answer, .. } => {
                *time = 0;
                // Python writes a map's entries in any order, and a lost connection has several wordings.
                match answer {
                    Ok(reply) => *reply = sorted(reply),
                    Err(ite_core::Failure::NoAnswer(cause)) => cause.clear(),
                    Err(_) => {}
                }
            }
            Event::Ended { time, status, .. } => {
                *time = 0;
                if let Err(ite_core::Failure::NoAnswer(cause)) = status {
                    cause.clear();
                }
            }
            Event::TestStarted { time, .. }
            | Event::Opened { time, .. }
            | Event::Sent { time, .. }
            | Event::Received { time, .. }
            | Event::Closed { time, .. } => *time = 0,
            Event::Finding(finding) => {
                finding
                    .message
                    .truncate(finding.message.find(':').unwrap_or(finding.message.len()));
                finding.notes.clear();
            }
            _ => {}
        }
    }
    events
}

fn sorted(bytes: &[u8]) -> bytes::Bytes {
    let mut bytes = bytes.to_vec();
    bytes.sort_unstable();
    bytes.into()
}
