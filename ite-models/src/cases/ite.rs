//! Test cases as `.ite` text.

use std::fmt::Write;

use ite_core::diagnostic::quoted;
use ite_core::model::{Alphabet, SILENCE, stream_of};
use ite_core::{Interface, Verdict};

use super::{Case, Point, Sight, Step};
use crate::space::Labels;

struct Writer<'a> {
    labels: &'a Labels,
    tools: Option<(&'a Interface, &'a Alphabet)>,
    out: String,
    depth: usize,
}

fn verdict(verdict: Verdict, is_allowed: bool) -> &'static str {
    match verdict {
        Verdict::Pass => "pass",
        Verdict::Inconclusive if is_allowed => {
            "inconclusive \"another way, which the model allows\""
        }
        Verdict::Inconclusive => "inconclusive \"in the preamble\"",
        _ => "fail \"the model does not allow this\"",
    }
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        self.depth -= usize::from(text.starts_with('}'));
        let _ = writeln!(self.out, "{}{text}", "    ".repeat(self.depth));
        self.depth += usize::from(text.ends_with('{'));
    }

    fn pattern(&self, label: u32) -> String {
        let label = &self.labels[label];
        label.pattern.clone().unwrap_or_else(|| {
            label.text[stream_of(&label.text).map_or(0, |name| name.len() + 2)..].to_owned()
        })
    }

    /// The check that something is seen. `is_first` has it wait.
    fn check(&self, point: Point, sight: Sight, is_first: bool) -> String {
        match (point, sight, self.tools) {
            (Point::Reply, None, _) => "reply => _".to_owned(),
            (Point::Reply, Some(label), _) => format!("reply => {}", self.pattern(label)),
            (Point::Stream(Some(name)), None, Some((_, alphabet))) => alphabet.silence(name),
            (Point::Stream(Some(name)), Some(label), Some((_, alphabet))) => {
                format!(
                    "expect next {name} => {} within {}",
                    self.pattern(label),
                    if is_first { alphabet.patience() } else { "10ms".to_owned() }
                )
            }
            _ => format!(
                "seen == {}",
                quoted(sight.map_or(SILENCE, |label| &self.labels[label].text))
            ),
        }
    }

    fn give(&mut self, input: u32, next: Option<&Step>) -> bool {
        let text = &self.labels[input].text;
        let bound = self.tools.and_then(|(interface, alphabet)| {
            Some((interface, alphabet.inputs.iter().find(|own| own.label == *text)?))
        });
        let Some((interface, input)) = bound else {
            self.line(&format!("give(input: {})", quoted(text)));
            return false;
        };
        let (step, compares) = (
            &input.step,
            input.call.is_some_and(|(_, block)| interface[block].function().is_some()),
        );
        match next {
            _ if compares => ["let reply = true", &format!("if not {step} {{ reply = false }}")]
                .into_iter()
                .for_each(|line| self.line(line)),
            Some(Step::See { wanted, others, otherwise: Verdict::Fail, .. })
                if others.is_empty() =>
            {
                self.line(
                    &wanted
                        .map_or(step.clone(), |label| format!("{step} => {}", self.pattern(label))),
                );
                return true;
            }
            _ => self.line(&format!("let reply = {step} => _ | error _")),
        }
        false
    }

    fn steps(&mut self, steps: &[Step]) {
        let mut steps = steps.iter().peekable();
        while let Some(step) = steps.next() {
            match step {
                Step::Give(input) => {
                    _ = self.give(*input, steps.peek().copied()).then(|| steps.next())
                }
                Step::End(own) => self.line(verdict(*own, true)),
                Step::See { point, wanted, others, otherwise } => {
                    self.see(*point, *wanted, others, *otherwise)
                }
            }
        }
    }

    fn see(
        &mut self,
        point: Point,
        wanted: Sight,
        others: &[(Sight, Vec<Step>)],
        otherwise: Verdict,
    ) {
        if point == Point::Stream(None) {
            self.line("let seen = observe()");
        }
        let check = self.check(point, wanted, true);
        if others.is_empty() && otherwise == Verdict::Fail {
            return self.line(&if check.starts_with("expect") {
                check
            } else {
                format!("assert {check}")
            });
        }
        if others.is_empty() {
            return self.line(&format!("if not {check} {{ {}; stop }}", verdict(otherwise, false)));
        }
        self.line(&format!("if not {check} {{"));
        // A silence comes last, as it takes longest.
        for (at, (sight, steps)) in others.iter().rev().enumerate() {
            self.line(&format!(
                "{}if {} {{",
                if at > 0 { "} else " } else { "" },
                self.check(point, *sight, false)
            ));
            self.steps(steps);
        }
        ["} else {", verdict(otherwise, false), "}", "stop", "}"]
            .iter()
            .for_each(|line| self.line(line));
    }
}

/// Without tools, the tests call the user's macros.
pub fn tests(labels: &Labels, tools: Option<(&Interface, &Alphabet)>, cases: &[Case]) -> String {
    let mut writer = Writer { labels, tools, out: String::new(), depth: 0 };
    if tools.is_none() {
        writer.line("// Define the macros `reset()`, `give(input: string)` and `observe()`, which returns an output or \"-\" for none.\n");
    }
    for Case { name, steps } in cases {
        writer.line(&format!("test {} @derived {{", quoted(name)));
        tools
            .map_or("reset()", |(_, alphabet)| &alphabet.start)
            .lines()
            .for_each(|line| writer.line(line.trim()));
        writer.steps(steps);
        writer.line("}\n");
    }
    writer.out.trim_end().to_owned() + "\n"
}
