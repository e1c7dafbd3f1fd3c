//! The report on the terminal.

use std::time::{Duration, Instant};

use ite_core::diagnostic::printable;
use ite_core::outline::Outline;
use ite_core::{Event, Verdict};
use ite_runtime::report::TestResult;

use crate::seconds;

/// The most tests that the summary names.
const MAX_NAMED: usize = 20;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    verdicts: [usize; 4],
    pub skipped: usize,
}

impl Counts {
    pub fn add(&mut self, verdict: Option<Verdict>) {
        *verdict.map_or(&mut self.skipped, |verdict| &mut self.verdicts[verdict as usize]) += 1;
    }

    pub fn of(&self, verdict: Verdict) -> usize {
        self.verdicts[verdict as usize]
    }

    pub fn total(&self) -> usize {
        self.verdicts.iter().sum::<usize>() + self.skipped
    }

    /// That of the run as a whole, in which a failure says more than an error.
    pub fn verdict(&self) -> Verdict {
        let worst = [Verdict::Fail, Verdict::Error, Verdict::Inconclusive]
            .into_iter()
            .find(|verdict| self.of(*verdict) > 0);
        worst.unwrap_or(if self.skipped > 0 { Verdict::Inconclusive } else { Verdict::Pass })
    }

    /// `3 passed, 1 failed in 1.20 s`
    pub fn summary(&self, time: Duration) -> String {
        let [passed, inconclusive, failed, errors] = self.verdicts;
        let others = [
            (inconclusive, "inconclusive"),
            (errors, if errors == 1 { "error" } else { "errors" }),
            (self.skipped, "skipped"),
        ];
        let others: String = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!(", {count} {word}"))
            .collect();
        format!("{passed} passed, {failed} failed{others} in {}", seconds(time))
    }
}

/// A test's line, with its details if it did not pass.
pub fn line(outline: &Outline, result: &TestResult, colour: bool) -> String {
    let mut word = format!("{:5}", result.verdict.name());
    if colour {
        word = format!("\x1b[1;{}m{word}\x1b[0m", [32, 33, 31, 31][result.verdict as usize]);
    }
    let (name, details) =
        (printable(&outline.tests[result.test].name), result.explain(outline, colour));
    format!(
        "{word} {name} ({})\n{}{details}",
        seconds(result.duration),
        if details.is_empty() { "" } else { "\n" }
    )
}

/// A line for each test, and a summary.
pub struct Console<'a> {
    outline: &'a Outline<'a>,
    colour: bool,
    current: TestResult,
    pub counts: Counts,
    /// The first tests that did not pass.
    troubled: Vec<(usize, Verdict)>,
    start: Instant,
}

impl<'a> Console<'a> {
    pub fn new(outline: &'a Outline<'a>, colour: bool) -> Self {
        Console {
            outline,
            colour,
            current: TestResult::default(),
            counts: Counts::default(),
            troubled: Vec::new(),
            start: Instant::now(),
        }
    }

    /// What there is to print after an event.
    pub fn follow(&mut self, event: &Event) -> Option<String> {
        match (self.current.gather(event), event) {
            (Some(result), _)
                if result.verdict == Verdict::Pass && self.outline.tests[result.test].fixture =>
            {
                None
            }
            (Some(result), _) => {
                self.counts.add(Some(result.verdict));
                self.troubled.extend(
                    (result.verdict != Verdict::Pass && self.troubled.len() < MAX_NAMED)
                        .then_some((result.test, result.verdict)),
                );
                Some(line(self.outline, &result, self.colour))
            }
            (_, Event::Skipped { .. }) => (self.counts.add(None), None).1,
            (_, Event::RunFinished) => {
                Some(format!("\n{}{}\n", self.recap(), self.counts.summary(self.start.elapsed())))
            }
            _ => None,
        }
    }

    /// In a long run, the details have scrolled away.
    fn recap(&self) -> String {
        if self.counts.total() <= MAX_NAMED || self.troubled.is_empty() {
            return String::new();
        }
        let named = self.troubled.iter().map(|(test, verdict)| {
            let test = &self.outline.tests[*test];
            printable(&format!(
                "  {} at {}: {}\n",
                verdict.name(),
                self.outline.locate(test.span),
                test.name
            ))
        });
        let more = self.counts.total()
            - self.counts.of(Verdict::Pass)
            - self.counts.skipped
            - self.troubled.len();
        format!(
            "did not pass:\n{}{}\n",
            named.collect::<String>(),
            if more > 0 { format!("  and {more} more\n") } else { String::new() }
        )
    }
}
