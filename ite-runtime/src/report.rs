//! What takes a run's events, and what a test's findings come to.

use std::fmt::Write;
use std::time::Duration;

use ite_core::diagnostic::printable;
use ite_core::event::Finding;
use ite_core::outline::Outline;
use ite_core::{Event, Verdict};

/// Takes the events of a run, in order.
pub trait Recorder {
    fn record(&mut self, event: &Event);
}

impl<A: Recorder, B: Recorder> Recorder for (A, B) {
    fn record(&mut self, event: &Event) {
        self.0.record(event);
        self.1.record(event);
    }
}

impl<R: Recorder> Recorder for Option<R> {
    fn record(&mut self, event: &Event) {
        self.iter_mut().for_each(|recorder| recorder.record(event));
    }
}

impl<R: Recorder + ?Sized> Recorder for &mut R {
    fn record(&mut self, event: &Event) {
        R::record(self, event);
    }
}

/// The most findings that are shown of one test. The log has them all.
const MAX_FINDINGS: usize = 20;

/// What became of one test.
#[derive(Default)]
pub struct TestResult {
    pub test: usize,
    pub verdict: Verdict,
    pub duration: Duration,
    /// Those that are not `pass`.
    pub findings: Vec<Finding>,
    left_out: u64,
}

impl TestResult {
    pub fn of(test: usize) -> TestResult {
        TestResult { test, ..TestResult::default() }
    }

    /// The finding that decided the verdict, in one sentence.
    pub fn headline(&self) -> String {
        let Some(finding) = self.findings.iter().find(|finding| finding.verdict == self.verdict)
        else {
            return String::new();
        };
        let values = finding
            .difference
            .as_ref()
            .map(|own| format!(": expected {}, actual {}", own.expected, own.actual));
        finding.message.clone() + &values.unwrap_or_default()
    }

    /// Takes in an event. Gives the result, and starts anew, when a test has finished.
    pub fn gather(&mut self, event: &Event) -> Option<TestResult> {
        match event {
            Event::Finding(finding) if finding.verdict != Verdict::Pass => {
                // Whatever decides the verdict is always among those shown.
                if self.findings.len() < MAX_FINDINGS || finding.verdict > self.verdict {
                    self.findings.push((**finding).clone());
                } else {
                    self.left_out += 1;
                }
                self.verdict = self.verdict.max(finding.verdict);
                None
            }
            &Event::TestFinished { test, verdict, time } => Some(TestResult {
                test: test as usize,
                verdict,
                duration: Duration::from_micros(time),
                ..std::mem::take(self)
            }),
            _ => None,
        }
    }

    /// Each finding at its source line, with the expected and the actual value.
    pub fn explain(&self, outline: &Outline, colour: bool) -> String {
        let mut out = String::new();
        for finding in &self.findings {
            let mut diagnostic = outline.explain(&outline.tests[self.test], finding);
            let notes = std::mem::take(&mut diagnostic.notes);
            let _ = writeln!(out, "{}", diagnostic.render_as(Some(finding.verdict.name()), colour));
            let values = finding
                .difference
                .iter()
                .flat_map(|d| [("at", &d.path), ("expected", &d.expected), ("actual", &d.actual)]);
            for (label, text) in values
                .filter(|(_, text)| !text.is_empty())
                .chain(notes.iter().map(|note| ("note", note)))
            {
                let _ = writeln!(
                    out,
                    "{label:>10}: {}",
                    printable(text).replace('\n', "\n            ")
                );
            }
            out.push('\n');
        }
        if self.left_out > 0 {
            let _ = writeln!(out, "… and {} more, which the run log has\n", self.left_out);
        }
        out
    }
}
