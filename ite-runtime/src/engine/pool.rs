//! Shares the tests out among workers. Each test's events reach the recorder in one piece.

use std::io::{self, BufReader, Seek};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};

use ite_core::{Event, Verdict};
use tempfile::SpooledTempFile;

use super::Context;
use super::worker::Worker;
use crate::log::{RecordWriter, read_value};
use crate::report::Recorder;

/// A test's events go to a temporary file from this size on.
const MAX_IN_MEMORY: usize = 1 << 20;

#[derive(Default)]
struct Queue {
    next: AtomicUsize,
    failed: AtomicBool,
}

impl Queue {
    fn work(&self, context: &Context, worker: &mut Worker, recorder: &mut dyn Recorder) {
        let tests = std::iter::repeat_with(|| self.next.fetch_add(1, Ordering::SeqCst));
        for test in tests.take_while(|test| *test < context.job.suite.plans.len()) {
            if context.job.settings.options.fail_fast
                && self.failed.load(Ordering::SeqCst)
                && context.interrupt.count() == 0
            {
                recorder.record(&Event::Skipped { test: test as u32 });
            } else if worker.run_test(test, recorder) != Verdict::Pass {
                self.failed.store(true, Ordering::SeqCst);
            }
        }
        worker.tear_down(recorder);
    }
}

pub fn run(context: &Arc<Context>, first: &mut Worker, recorder: &mut dyn Recorder) {
    let (options, queue) = (context.job.settings.options, &Queue::default());
    let mut others = Vec::new();
    for _ in 1..options.jobs.min(context.job.suite.plans.len()) {
        let refusal =
            first.only_instance().or(options.step.then(|| "`--step` shows one test".to_owned()));
        match refusal.map_or_else(|| Worker::new(context).map_err(|errors| errors.to_string()), Err)
        {
            Ok(worker) => others.push(worker),
            Err(cause) => {
                recorder.record(&Event::Notice(format!(
                    "running with {} of {} jobs: {cause}",
                    others.len() + 1,
                    options.jobs
                )));
                break;
            }
        }
    }
    if others.is_empty() {
        return queue.work(context, first, recorder);
    }
    let (sender, pieces) = sync_channel(options.jobs);
    std::thread::scope(|scope| {
        for mut worker in others {
            let mut spool = Spool { sender: sender.clone(), test: None };
            scope.spawn(move || queue.work(context, &mut worker, &mut spool));
        }
        scope.spawn(move || queue.work(context, first, &mut Spool { sender, test: None }));
        pieces.into_iter().for_each(|piece: Piece| piece.replay(recorder));
    });
}

enum Piece {
    Event(Event),
    Test(u32, io::Result<SpooledTempFile>),
}

impl Piece {
    fn replay(self, recorder: &mut dyn Recorder) {
        let (test, file) = match self {
            Piece::Event(event) => return recorder.record(&event),
            Piece::Test(test, file) => (test, file),
        };
        let mut started = false;
        let copied = file.and_then(|mut file| {
            file.rewind()?;
            let (mut input, mut record) = (BufReader::new(file), Vec::new());
            while let Some(event) = read_value(&mut input, &mut record)? {
                recorder.record(&event);
                started = true;
            }
            Ok(())
        });
        if let Err(error) = copied {
            record_unrun(
                recorder,
                test,
                started,
                format!("the test's events are lost: {}", ite_core::diagnostic::cause(&error)),
            );
        }
    }
}

/// Gives a test the verdict `error` from outside the engine.
pub(crate) fn record_unrun(recorder: &mut dyn Recorder, test: u32, started: bool, message: String) {
    if !started {
        let time =
            std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        recorder.record(&Event::TestStarted { test, time });
    }
    recorder.record(&Event::Finding(Box::new(super::error(message))));
    recorder.record(&Event::TestFinished { test, verdict: Verdict::Error, time: 0 });
}

struct Spool {
    sender: SyncSender<Piece>,
    test: Option<RecordWriter<SpooledTempFile>>,
}

impl Recorder for Spool {
    fn record(&mut self, event: &Event) {
        let piece = match event {
            Event::Notice(_) | Event::Skipped { .. } => Piece::Event(event.clone()),
            _ => {
                self.test
                    .get_or_insert_with(|| RecordWriter::new(SpooledTempFile::new(MAX_IN_MEMORY)))
                    .write(event);
                let Event::TestFinished { test, .. } = event else { return };
                let Some(records) = self.test.take() else { return };
                Piece::Test(*test, records.into_inner())
            }
        };
        let _ = self.sender.send(piece);
    }
}
