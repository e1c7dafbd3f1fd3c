//! The header of a run log: what a reader needs to make sense of the events.
//!
//! It holds the shape of each plan and not its expressions, so plans can change between releases
//! while logs stay readable. It is stored with its field names; a new field needs a default.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::event::Finding;
use crate::plan::{MacroCall, NodeId, Op, Plan, Suite, Tool};
use crate::{Diagnostic, Interface, Source, Span};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline<'a> {
    pub interface: Cow<'a, Interface>,
    pub sources: Cow<'a, [Source]>,
    pub tools: Cow<'a, [Tool]>,
    pub tests: Vec<TestOutline<'a>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestOutline<'a> {
    pub name: Cow<'a, str>,
    pub tags: Cow<'a, [String]>,
    pub span: Span,
    pub macro_calls: Cow<'a, [MacroCall]>,
    pub nodes: Vec<NodeOutline>,
}

/// A node's kind, its place, its macro call, its next node, its `false` branch or deferred block,
/// and its three sinks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeOutline(
    pub Cow<'static, str>,
    pub Span,
    pub Option<u32>,
    pub NodeId,
    pub Option<NodeId>,
    pub [NodeId; 3],
);

impl<'a> Outline<'a> {
    pub fn of(suite: &'a Suite) -> Self {
        Outline::of_tests(suite, &suite.plans)
    }

    pub fn of_tests(suite: &'a Suite, plans: &'a [Plan]) -> Self {
        Outline {
            interface: Cow::Borrowed(&suite.interface),
            sources: Cow::Borrowed(&suite.sources),
            tools: Cow::Borrowed(&suite.tools),
            tests: plans.iter().map(TestOutline::of).collect(),
        }
    }

    /// `cases/keys.ite:3`
    pub fn locate(&self, span: Span) -> String {
        let source = &self.sources[span.file as usize];
        format!("{}:{}", source.path, source.line(span.start as usize))
    }

    /// A finding at its source line, with the macro calls that led there.
    pub fn explain(&self, test: &TestOutline, finding: &Finding) -> Diagnostic {
        let node = finding.node.map(|id| &test.nodes[id.index()]);
        let (span, mut call) = node.map_or((test.span, None), |node| (node.1, node.2));
        let mut diagnostic = self.sources[span.file as usize].error(span.range(), &finding.message);
        diagnostic.notes.clone_from(&finding.notes);
        while let Some(MacroCall { name, span, parent }) =
            call.map(|at| &test.macro_calls[at as usize])
        {
            diagnostic.notes.push(format!("in `{name}`, called at {}", self.locate(*span)));
            call = *parent;
        }
        diagnostic
    }
}

impl<'a> TestOutline<'a> {
    fn of(plan: &'a Plan) -> Self {
        let nodes = plan.nodes.iter().map(|node| {
            let sinks = [node.sinks.failure, node.sinks.comm_failure, node.sinks.fault];
            let other = match node.op {
                Op::Defer { body, .. } => Some(body),
                _ => node.otherwise,
            };
            NodeOutline(kind(&node.op).into(), node.span, node.macro_call, node.next, other, sinks)
        });
        TestOutline {
            name: Cow::Borrowed(&plan.name),
            tags: Cow::Borrowed(&plan.tags),
            span: plan.span,
            macro_calls: Cow::Borrowed(&plan.macro_calls),
            nodes: nodes.collect(),
        }
    }
}

fn kind(op: &Op) -> &'static str {
    match op {
        Op::Jump => "jump",
        Op::Set(..) => "set",
        Op::Test(_) => "test",
        Op::Call(_) => "call",
        Op::Open(_) => "open",
        Op::Send(..) => "send",
        Op::Close(_) => "close",
        Op::Cancel(_) => "cancel",
        Op::Expect(_) => "expect",
        Op::Wait(_) => "wait",
        Op::Iterate { .. } => "iterate",
        Op::Again => "again",
        Op::Retry(..) => "retry",
        Op::Verdict(verdict, _) => verdict.name(),
        Op::ImpliedFail(_) => "implied_fail",
        Op::Report => "report",
        Op::Defer { .. } => "defer",
        Op::RunDeferred => "run_deferred",
        Op::Settle => "settle",
        Op::Cleanup => "cleanup",
        Op::End => "end",
    }
}
