//! The report on the terminal.

use std::io::Write;
use std::time::{Duration, Instant};

use ite_core::diagnostic::printable;
use ite_core::outline::Outline;
use ite_core::{Event, Verdict};

use super::{Recorder, TestResult};

/// A line for each test, the details of those that did not pass, and a summary.
pub struct Console<'a, W> {
    outline: &'a Outline<'a>,
    out: W,
    colour: bool,
    current: TestResult,
    /// By verdict.
    counts: [usize; 4],
    start: Instant,
}

fn seconds(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.1} ms", seconds * 1000.0),
        seconds => format!("{seconds:.2} s"),
    }
}

impl<'a, W: Write> Console<'a, W> {
    pub fn new(outline: &'a Outline<'a>, out: W, colour: bool) -> Self {
        Console {
            outline,
            out,
            colour,
            current: TestResult::default(),
            counts: [0; 4],
            start: Instant::now(),
        }
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.counts[verdict as usize]
    }

    fn result(&mut self, result: &TestResult) -> String {
        self.counts[result.verdict as usize] += 1;
        let mut word = format!("{:5}", result.verdict.name());
        if self.colour {
            word = format!("\x1b[1;{}m{word}\x1b[0m", [32, 33, 31, 31][result.verdict as usize]);
        }
        let (name, details) = (
            printable(&self.outline.tests[result.test].name),
            result.explain(self.outline, self.colour),
        );
        format!(
            "{word} {name} ({})\n{}{details}",
            seconds(result.duration),
            if details.is_empty() { "" } else { "\n" }
        )
    }

    fn summary(&self) -> String {
        let [passed, inconclusive, failed, errors] = self.counts;
        let others = [
            (inconclusive, "inconclusive"),
            (errors, if errors == 1 { "error" } else { "errors" }),
        ];
        let others: String = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!(", {count} {word}"))
            .collect();
        format!("\n{passed} passed, {failed} failed{others} in {}\n", seconds(self.start.elapsed()))
    }
}

impl<W: Write> Recorder for Console<'_, W> {
    fn record(&mut self, event: &Event) {
        let text = match (self.current.gather(event), event) {
            (Some(result), _) => self.result(&result),
            (_, Event::RunFinished) => self.summary(),
            (_, Event::Notice(text)) => {
                return drop(writeln!(std::io::stderr(), "note: {}", printable(text)));
            }
            _ => return,
        };
        // A terminal that has gone must not stop the cleanup or the other reports.
        let _ = self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush());
    }
}
