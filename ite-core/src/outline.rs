//! The header of a run log: what a reader needs to make sense of the events.
//!
//! It holds the shape of each plan and not its expressions, so plans can change between releases
//! while logs stay readable. It is stored with its field names; a new field needs a default.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::event::Finding;
use crate::plan::{Leaving, MacroCall, NodeId, Op, Plan, Share, Suite, Tool};
use crate::{Diagnostic, Interface, Source, Span};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline<'a> {
    pub interface: Cow<'a, Interface>,
    pub sources: Cow<'a, [Source]>,
    pub tools: Cow<'a, [Tool]>,
    /// The tests, and then any `setup` and `teardown`.
    pub tests: Vec<TestOutline<'a>>,
    /// The name of the project's folder.
    #[serde(default)]
    pub project: Cow<'a, str>,
    /// The version of ite that ran it.
    #[serde(default)]
    pub version: Cow<'a, str>,
    #[serde(default)]
    pub share: Option<Share>,
    /// The folder of each source, within the project.
    #[serde(default)]
    pub folders: Cow<'a, [String]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestOutline<'a> {
    pub name: Cow<'a, str>,
    pub tags: Cow<'a, [String]>,
    pub span: Span,
    pub macro_calls: Cow<'a, [MacroCall]>,
    pub nodes: Vec<NodeOutline>,
    /// Its place among the tests of all shares.
    #[serde(default)]
    pub position: u32,
    /// It is `setup` or `teardown`, which only count if they do not pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fixture: bool,
    /// Where the branches of each `parallel` start.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub forks: BTreeMap<u32, Vec<NodeId>>,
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
        let fixtures = suite.fixture.iter().flat_map(|plan| {
            ["setup", "teardown"].map(|name| TestOutline {
                name: name.into(),
                fixture: true,
                ..TestOutline::of(plan)
            })
        });
        Outline {
            interface: Cow::Borrowed(&suite.interface),
            sources: Cow::Borrowed(&suite.sources),
            tools: Cow::Borrowed(&suite.tools),
            tests: suite.plans.iter().map(TestOutline::of).chain(fixtures).collect(),
            project: Cow::Borrowed(&suite.project),
            version: env!("CARGO_PKG_VERSION").into(),
            share: suite.share,
            folders: Cow::Borrowed(&suite.folders),
        }
    }

    /// A source's path within the project, which is the same wherever the run took place.
    pub fn path_in_project(&self, file: u32) -> String {
        let path = &self.sources[file as usize].path;
        let name = path.rsplit('/').next().unwrap_or(path);
        match self.folders.get(file as usize).map(String::as_str) {
            None => path.clone(),
            Some("") => name.to_owned(),
            Some(folder) => format!("{folder}/{name}"),
        }
    }

    /// `cases/keys.ite:3`
    pub fn locate(&self, span: Span) -> String {
        let source = &self.sources[span.file as usize];
        format!("{}:{}", source.path, source.line(span.start as usize))
    }

    /// The text of a span, on one line.
    pub fn words(&self, span: Span) -> String {
        let text = self.sources[span.file as usize].text.get(span.range()).unwrap_or_default();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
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
        let forks = (0..).zip(&plan.nodes).filter_map(|(at, node)| match &node.op {
            Op::Fork(branches) => Some((at, branches.iter().map(|branch| branch.start).collect())),
            _ => None,
        });
        TestOutline {
            name: Cow::Borrowed(&plan.name),
            tags: Cow::Borrowed(&plan.tags),
            span: plan.span,
            macro_calls: Cow::Borrowed(&plan.macro_calls),
            nodes: nodes.collect(),
            position: plan.position,
            fixture: false,
            forks: forks.collect(),
        }
    }
}

fn kind(op: &Op) -> &'static str {
    match op {
        Op::Jump => "jump",
        Op::Set(..) | Op::ReadEnvelope { .. } => "set",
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
        Op::Fork(_) => "fork",
        Op::Join(Leaving::AtItsEnd) => "join",
        Op::Join(_) => "leave",
        Op::Sequence(_) => "sequence",
        Op::Flush => "flush",
        Op::Use(..) => "use",
        Op::Suspend => "suspend",
        Op::Listen(..) => "listen",
        Op::Choose(_) => "choose",
        Op::Act(_) => "act",
    }
}
