//! A run as it goes: its log, the tests' lines, the progress bar, and the pauses of `--step`.

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use ite_core::event::Finding;
use ite_core::outline::Outline;
use ite_core::{Diagnostic, Event, Verdict};
use ite_driver::Controller;
use ite_report::{Console, Steps};
use ite_runtime::Signal;
use ite_runtime::log::LogWriter;
use ite_runtime::report::Recorder;

use crate::terminal;

pub struct Progress<'a> {
    outline: &'a Outline<'a>,
    log: LogWriter,
    console: Console<'a>,
    controller: Controller,
    bar: Option<ProgressBar>,
    /// Under `--step`.
    steps: Option<Steps<'a>>,
    running: usize,
    has_lost_log: bool,
    unprinted: Option<Diagnostic>,
}

/// Enter runs a step, `c` the rest, and `q` only the cleanup. The input's end is as good as `c`.
fn read_keys(controller: &Controller) {
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        match line.trim() {
            "c" => break,
            "q" => return controller(Signal::Interrupt),
            _ => controller(Signal::Step),
        }
    }
    controller(Signal::Continue);
}

impl<'a> Progress<'a> {
    pub fn new(
        outline: &'a Outline<'a>,
        log: LogWriter,
        controller: Controller,
        step: bool,
    ) -> Self {
        let bar = (io::stderr().is_terminal() && !step).then(|| {
            let bar =
                ProgressBar::new(outline.tests.iter().filter(|test| !test.fixture).count() as u64);
            bar.set_style(
                ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
            bar.enable_steady_tick(Duration::from_millis(250));
            bar
        });
        if step {
            terminal::remark("Enter runs the next step, `c` runs the rest, and `q` ends the run.");
            let controller = controller.clone();
            std::thread::spawn(move || read_keys(&controller));
        }
        let (console, steps) = (
            Console::new(outline, terminal::has_colour(&io::stdout())),
            step.then(|| Steps::new(outline, 2000)),
        );
        Progress {
            outline,
            log,
            console,
            controller,
            bar,
            steps,
            running: 0,
            has_lost_log: false,
            unprinted: None,
        }
    }

    /// The run's verdict, its log, and what could not be written.
    pub fn finish(mut self) -> (Verdict, PathBuf, Vec<Diagnostic>) {
        let unwritten = self.log.finish().err().into_iter().chain(self.unprinted).collect();
        (self.console.counts.verdict(), self.log.path, unwritten)
    }

    fn beside_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn show(&mut self, event: &Event) {
        match event {
            Event::TestStarted { test, .. } => {
                self.running = *test as usize;
                self.bar.iter().for_each(|bar| {
                    bar.set_message(self.outline.tests[self.running].name.to_string())
                });
            }
            Event::TestFinished { test, .. } | Event::Skipped { test }
                if !self.outline.tests[*test as usize].fixture =>
            {
                self.bar.iter().for_each(|bar| bar.inc(1))
            }
            Event::RunFinished => self.bar.take().iter().for_each(ProgressBar::finish_and_clear),
            Event::Notice(text) => self.beside_bar(|| terminal::remark(&format!("note: {text}"))),
            Event::Paused { node } => {
                let span = self.outline.tests[self.running].nodes[node.index()].1;
                terminal::remark(&format!(
                    "{}: {}",
                    self.outline.locate(span),
                    self.outline.words(span)
                ));
            }
            _ => {}
        }
        if let Some(step) = self.steps.as_mut().and_then(|steps| steps.follow(event)) {
            let lines = [
                step.sent(self.outline).map(|text| format!("  -> {text}")),
                step.received().map(|text| format!("  <- {text}")),
            ];
            lines.iter().flatten().for_each(|line| terminal::remark(line));
        }
        // An output that has gone must not stop the cleanup or the reports.
        if let Some(text) = self.console.follow(event) {
            self.unprinted =
                self.beside_bar(|| terminal::print(&text)).err().or(self.unprinted.take());
        }
    }
}

impl Recorder for Progress<'_> {
    fn record(&mut self, event: &Event) {
        self.log.record(event);
        match event {
            // A test only counts once it is in the log, so there is no use in running more.
            &Event::TestFinished { test, time, .. } if !self.log.is_whole() => {
                if !std::mem::replace(&mut self.has_lost_log, true) {
                    (self.controller)(Signal::Interrupt);
                }
                let message = "the run log cannot be written".to_owned();
                self.show(&Event::Finding(Box::new(Finding {
                    verdict: Verdict::Error,
                    message,
                    ..Finding::default()
                })));
                self.show(&Event::TestFinished { test, verdict: Verdict::Error, time });
            }
            Event::Called { .. } | Event::Branched { .. } if self.steps.is_none() => {}
            _ => self.show(event),
        }
    }
}
