//! Explains what went wrong.
//!
//! Most false checks are handled by an `if` or a loop, so a false check only keeps its values. They
//! become text if it reaches a `fail` block.

use bytes::Bytes;
use ite_core::event::{Difference, Finding};
use ite_core::interface::Block;
use ite_core::pattern::{Mismatch, Pattern};
use ite_core::plan::{NodeId, Op};
use ite_core::{Event, Failure, Value, Verdict, wire};

use super::machine::Machine;
use crate::block::compared;

pub(super) enum Pending<'a> {
    /// A false check, with a remark on its timing.
    False(NodeId, Why<'a>, Option<String>),
    Finding(Finding),
}

/// Why a check is false.
pub(super) enum Why<'a> {
    /// With the whole value.
    Mismatch(Mismatch<'a>, Value),
    /// Under `not`, the value matches.
    Match(&'a Pattern, Value),
    /// The block took the branch `branch`, and the step needed the other.
    Branch { block: &'a Block, branch: bool, reply: Bytes, reference: Bytes },
    /// What was expected, and what happened instead.
    Other(String, String),
}

impl<'a> Why<'a> {
    /// Nothing if the check is true.
    pub fn of(
        mismatch: Option<Mismatch<'a>>,
        pattern: &'a Pattern,
        value: Value,
        negated: bool,
    ) -> Option<Why<'a>> {
        match (mismatch, negated) {
            (Some(mismatch), false) => Some(Why::Mismatch(mismatch, value)),
            (None, true) => Some(Why::Match(pattern, value)),
            _ => None,
        }
    }
}

impl<'a> Machine<'a> {
    /// Records a finding, which can only make the verdict worse.
    pub fn find(&self, mut finding: Finding) {
        self.test.verdict.set(self.test.verdict.get().max(finding.verdict));
        let difference = finding
            .difference
            .iter_mut()
            .flat_map(|d| [&mut d.path, &mut d.expected, &mut d.actual]);
        difference
            .chain(&mut finding.notes)
            .chain([&mut finding.message])
            .for_each(|text| self.secrets().mask_text(text));
        self.record(&Event::Finding(Box::new(finding)));
    }

    /// Ends a check, which is true if there is no reason why not.
    pub fn conclude(&mut self, why: Option<Why<'a>>, remark: Option<String>) -> bool {
        let holds = why.is_none();
        self.pending = why.map(|why| Pending::False(self.at, why, remark));
        holds
    }

    /// Records a pending error, which must not get lost, and drops a false check that was handled.
    pub fn report_error(&mut self) {
        if let Some(Pending::Finding(finding)) = self.pending.take() {
            self.find(finding);
        }
    }

    /// `call` is the unfolding whose `exit` led here, if the check was a macro.
    pub fn implied_fail(&mut self, call: Option<u32>) {
        let calls = &self.plan.macro_calls;
        let mut finding = Finding {
            node: Some(self.at),
            verdict: Verdict::Fail,
            message: "the check is false".to_owned(),
            ..Finding::default()
        };
        match (self.pending.take(), call) {
            (Some(Pending::False(node, why, remark)), None) => {
                finding = self.false_finding(node, &why, remark)
            }
            (pending, Some(call)) => {
                finding.message =
                    format!("the check `{}` does not hold", calls[call as usize].name);
                let inside = |node: NodeId| {
                    std::iter::successors(self.plan.node(node).macro_call, |at| {
                        calls[*at as usize].parent
                    })
                    .any(|at| at == call)
                };
                if let Some(Pending::False(node, why, remark)) = pending {
                    let span = self.plan.node(node).span;
                    let source = &self.context.job.suite.sources[span.file as usize];
                    if inside(node)
                        || self.plan.node(node).span == self.plan.node(self.at).span
                            && !matches!(&why, Why::Mismatch(_, Value::Duration(_)))
                    {
                        finding.difference = self.false_finding(node, &why, remark).difference;
                        finding.notes.push(format!(
                            "its last false check is at {}:{}",
                            source.path,
                            source.line(span.start as usize)
                        ));
                    }
                }
            }
            _ => {}
        }
        self.find(finding);
    }

    pub fn show(&self, value: &Value) -> String {
        self.secrets().mask_value(self.interface, value, false).display(self.interface).to_string()
    }

    pub fn describe(&self, pattern: &Pattern) -> String {
        pattern.describe(&self.scope(), &|value| self.show(value))
    }

    /// "`Put`", or else what sort of step it is.
    fn subject(&self, node: NodeId) -> String {
        match &self.plan.node(node).op {
            Op::Call(step) | Op::Open(step) => format!("`{}`", self.interface[step.block].name),
            Op::Test(_) => "the value".to_owned(),
            _ => "the stream".to_owned(),
        }
    }

    pub fn failure_finding(&self, node: NodeId, failure: &Failure) -> Finding {
        let (subject, op) = (self.subject(node), &self.plan.node(node).op);
        let failure = self.secrets().mask_failure(failure.clone());
        let Failure::Tool(_) = failure else {
            return Finding {
                node: Some(node),
                ..super::error(format!("{subject} got {failure}"))
            };
        };
        let expected = match op.pattern() {
            _ if op.step().is_some_and(|step| step.negated) => "a reply".to_owned(),
            Some(pattern) => self.describe(pattern),
            None => "no error".to_owned(),
        };
        Finding {
            node: Some(node),
            verdict: Verdict::Fail,
            message: format!("{subject} got an error that no pattern asks for"),
            difference: Some(Difference {
                path: String::new(),
                expected,
                actual: failure.to_string(),
            }),
            notes: Vec::new(),
        }
    }

    fn false_finding(&self, node: NodeId, why: &Why, remark: Option<String>) -> Finding {
        let subject = self.subject(node);
        let mut notes = Vec::new();
        let (verb, path, expected, actual) = match why {
            Why::Mismatch(mismatch, whole) => {
                let path = mismatch.path(&self.scope());
                notes
                    .extend((!path.is_empty()).then(|| format!("all of it: {}", self.show(whole))));
                match mismatch.is_secret(&self.scope()) {
                    true => ("does not match", path, "***".to_owned(), "another secret".to_owned()),
                    false => (
                        "does not match",
                        path,
                        self.describe(mismatch.pattern),
                        self.show(&mismatch.actual),
                    ),
                }
            }
            Why::Match(pattern, value) => (
                "matches, and should not",
                String::new(),
                format!("not {}", self.describe(pattern)),
                self.show(value),
            ),
            Why::Other(expected, actual) => {
                ("is not as expected", String::new(), expected.clone(), actual.clone())
            }
            Why::Branch { block, branch, reply, reference } => {
                let method = &self.interface[block.method];
                let printed = method
                    .script
                    .as_ref()
                    .and_then(|_| wire::decode(self.interface, method.reply, reply).ok());
                notes.extend(printed.map(|printed| format!("all of it: {}", self.show(&printed))));
                let (path, expected, actual) =
                    self.branch_difference(block, *branch, reply, reference);
                (
                    if *branch { "is true, and should not be" } else { "is false" },
                    path,
                    expected,
                    actual,
                )
            }
        };
        notes.extend(remark);
        let difference = Some(Difference { path, expected, actual });
        Finding {
            node: Some(node),
            verdict: Verdict::Fail,
            message: format!("{subject} {verb}"),
            difference,
            notes,
        }
    }

    fn branch_difference(
        &self,
        block: &Block,
        branch: bool,
        reply: &Bytes,
        reference: &Bytes,
    ) -> (String, String, String) {
        let Some(function) = block.function() else {
            return (String::new(), (!branch).to_string(), branch.to_string());
        };
        let pairs = compared(self.interface, block, reply, reference).unwrap_or_default();
        let differing =
            pairs.iter().filter(|_| !branch).find(|(_, expected, actual)| !expected.equals(actual));
        if let Some((index, expected, actual)) = differing {
            let field = &self.interface[function.reference].fields[*index as usize];
            let show =
                |value| if field.limits().secret { "***".to_owned() } else { self.show(value) };
            return (field.name.clone(), show(expected), show(actual));
        }
        let show = |id, bytes| {
            wire::decode(self.interface, id, bytes)
                .map_or_else(|cause| cause, |value| self.show(&value))
        };
        let expected = format!(
            "a reply that {} {}",
            if branch { "does not fit" } else { "fits" },
            show(function.reference, reference)
        );
        (String::new(), expected, show(self.interface[block.method].reply, reply))
    }
}
