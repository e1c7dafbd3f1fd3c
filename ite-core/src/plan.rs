//! Compiled tests.
//!
//! A [`Plan`] is a flat graph. Macros are unfolded, and cleanup, implied `fail` blocks and loop
//! counters are nodes like any other, so whatever walks a test needs only [`Plan::successors`].

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::expr::{ConstantId, Expr, Slot};
use crate::interface::{BlockId, Interface, ProtocolId};
use crate::pattern::Pattern;
use crate::{Diagnostic, Source, Span, Verdict};

crate::id!(NodeId);
crate::id!(ToolId);

/// Everything that the engine needs of a project, apart from where its tools are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Suite {
    pub interface: Interface,
    pub sources: Vec<Source>,
    /// The folder of each source, within the project.
    pub folders: Vec<String>,
    pub tools: Vec<Tool>,
    /// Each refers only to earlier ones.
    pub constants: Vec<Expr>,
    pub plans: Vec<Plan>,
    /// `setup`, an [`Op::Suspend`], and `teardown`. A slot in a constant is one of this plan.
    pub fixture: Option<Plan>,
    /// The name of the project's folder.
    pub project: String,
    pub share: Option<Share>,
    /// The literals that tests give to secret parameters.
    pub secrets: Vec<Bytes>,
    pub mocks: Vec<crate::mock::MockRule>,
    /// The paths of the tables that were read.
    #[serde(skip)]
    pub tables: Vec<String>,
    /// What the compiler has to say of a suite that it accepts.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// Tells that a run has only some of the selected tests, so that it can be merged with the others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    /// The same for all runs over one selection of one version of the tests.
    pub fingerprint: u64,
    pub total: u32,
    /// `--shard I/N`
    pub shard: Option<(u32, u32)>,
}

impl Suite {
    /// Keeps the tests whose positions `keep` is true for, as a share of those that are here now.
    pub fn split(&mut self, shard: Option<(u32, u32)>, keep: impl Fn(usize) -> bool) {
        let texts = self
            .sources
            .iter()
            .map(|source| &source.text)
            .chain(self.plans.iter().map(|plan| &plan.name));
        // A checkout may have either line ending.
        let fingerprint = texts
            .flat_map(|text| text.lines())
            .fold(0, |seed, line| xxhash_rust::xxh3::xxh3_64_with_seed(line.as_bytes(), seed));
        self.share = Some(Share { fingerprint, total: self.plans.len() as u32, shard });
        (0..).zip(&mut self.plans).for_each(|(position, plan)| plan.position = position);
        self.plans.retain(|plan| keep(plan.position as usize));
    }

    /// The tests, and then the fixture.
    pub fn all_plans(&self) -> impl Iterator<Item = &Plan> {
        self.plans.iter().chain(&self.fixture)
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.sources[span.file as usize].error(span.range(), message)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub protocols: Vec<ProtocolId>,
}

/// One test. It starts at node 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    pub tags: Vec<String>,
    pub span: Span,
    pub nodes: Vec<Node>,
    pub slots: u32,
    pub macro_calls: Vec<MacroCall>,
    pub needs: Needs,
    /// Its place among the tests of all shares.
    pub position: u32,
    /// Only for a tracer, and in the order of their nodes.
    pub views: Vec<View>,
}

/// The variables that are in sight from a node on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    pub from: NodeId,
    /// The statement that starts there.
    pub span: Span,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// As a macro's parameter would declare it.
    pub ty: String,
    pub value: Expr,
}

/// What has to be in place before a test runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Needs {
    pub tools: Vec<ToolId>,
    pub constants: Vec<ConstantId>,
    /// Each reads an [`Expr::Input`], and can be evaluated before the run.
    pub inputs: Vec<(Expr, Span)>,
}

/// One unfolding of a macro.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MacroCall {
    pub name: String,
    pub span: Span,
    /// The unfolding that holds the call.
    pub parent: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub op: Op,
    pub span: Span,
    /// The unfolding that this node is part of.
    pub macro_call: Option<u32>,
    /// The `default` or `true` branch.
    pub next: NodeId,
    /// The `false` branch of a check.
    pub otherwise: Option<NodeId>,
    pub sinks: Sinks,
}

/// Where the run goes when a node has no branch to give.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sinks {
    /// The tool answered with an error.
    pub failure: NodeId,
    /// The tool gave no answer.
    pub comm_failure: NodeId,
    /// The test is at fault, or the run is interrupted.
    pub fault: NodeId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Op {
    Jump,
    Set(Slot, Expr),
    /// A check of a value against a pattern.
    Test(Box<Test>),
    /// A call of an action or check block.
    Call(Box<Step>),
    /// A call of a stream block.
    Open(Box<Step>),
    Send(Expr, Payload),
    Close(Expr),
    Cancel(Expr),
    Expect(Box<Expect>),
    Wait(Expr),
    /// The head of a counted loop: true while elements or rounds are left.
    Iterate {
        over: Slot,
        counter: Slot,
        element: Option<Slot>,
    },
    /// The end of a counted loop's body, which leads back to its head.
    Again,
    /// Pauses before another attempt of a macro, which was first tried at the clock time in the
    /// slot. False once the period is over.
    Retry(Slot, Box<Repeat>),
    /// A verdict block that the test spells out, with its reason.
    Verdict(Verdict, Option<Expr>),
    /// The `fail` block that follows a false check whose branch the test does not handle.
    /// If that check is a macro, this names its unfolding.
    ImpliedFail(Option<u32>),
    /// The start of a sink: the error that led here enters the verdict.
    Report,
    /// Remembers a deferred block and the present values of the variables that it reads.
    Defer {
        body: NodeId,
        captures: Vec<Slot>,
    },
    /// Enters the newest deferred block, which leads back here, or goes on if none is left.
    RunDeferred,
    /// Awaits the streams that the test closed, and cancels the others.
    Settle,
    /// The start of cleanup, which has its own limits.
    Cleanup,
    End,
    /// Runs its branches at once, until each has come to a `Join`.
    Fork(Vec<ForkBranch>),
    /// Ends a branch. The run goes on behind the branch that has left in the gravest way.
    Join(Leaving),
    /// The calls from here to the next `Flush` are held back, and then sent to this tool as one.
    Sequence(Expr),
    Flush,
    /// Gives a tool request metadata for all later steps.
    Use(Box<[Expr; 2]>),
    /// Reads the headers, or the trailers, of the answer or the stream in a slot.
    ReadEnvelope {
        of: Slot,
        trailers: bool,
        into: Slot,
    },
    /// The end of `setup`: the tests run here.
    Suspend,
    /// Takes the messages of these streams, until each has been silent for so long.
    Listen(Vec<Expr>, Box<Expr>),
    /// Waits to be told which of these nodes comes next. If it is told none, it goes on.
    Choose(Vec<NodeId>),
    Act(Box<crate::model::Act>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForkBranch {
    pub start: NodeId,
    /// Its last node, which is the `Join` at its end.
    pub end: NodeId,
}

/// How a branch ends. Later ones are graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Leaving {
    AtItsEnd,
    Stop,
    Fail,
    Failure,
    CommFailure,
    Fault,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    pub subject: Expr,
    pub pattern: Pattern,
    pub negated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// Gives a tool, or an object reference.
    pub target: Expr,
    /// The tool that the step counts for, if its target is a reference.
    pub home: Option<ToolId>,
    pub block: BlockId,
    /// Missing only where a stream opens with no first message.
    pub request: Option<Payload>,
    /// A check function's reference values.
    pub reference: Option<Payload>,
    /// Maps of request metadata: from `with`, and from `as` and `via`.
    pub metadata: Vec<Expr>,
    pub timeout: Option<Box<Expr>>,
    pub pattern: Option<Pattern>,
    pub negated: bool,
    pub repeat: Option<Box<Repeat>>,
    /// Takes the reply, the error or the stream.
    pub keep: Option<Slot>,
}

impl Step {
    /// Gives the step's tool.
    pub fn tool(&self) -> std::borrow::Cow<'_, Expr> {
        self.home.map_or(std::borrow::Cow::Borrowed(&self.target), |tool| {
            std::borrow::Cow::Owned(crate::Value::Tool(tool).into())
        })
    }
}

/// A message to send.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Payload {
    Encoded(Bytes),
    Computed(Expr),
}

/// `within` or `during`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeat {
    /// The step has to stay true; otherwise it has to become true.
    pub stay: bool,
    pub period: Expr,
    pub every: Option<Expr>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expect {
    pub stream: Expr,
    pub wanted: Wanted,
    pub period: Option<Expr>,
    pub negated: bool,
    pub keep: Option<Slot>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Wanted {
    /// Some message that matches.
    Some(Pattern),
    /// A next message that matches.
    Next(Pattern),
    /// Messages for all parts of this [`Pattern::Unordered`].
    Several(Pattern),
    End,
    Silence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Branch {
    Default,
    True,
    False,
}

impl From<bool> for Branch {
    fn from(holds: bool) -> Branch {
        if holds { Branch::True } else { Branch::False }
    }
}

/// Why one node leads to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Branch(Branch),
    /// Into a deferred block.
    Deferred,
    Failure,
    CommFailure,
    Fault,
}

impl Op {
    /// The call of a block, if this is one.
    pub fn step(&self) -> Option<&Step> {
        match self {
            Op::Call(step) | Op::Open(step) => Some(step),
            _ => None,
        }
    }

    /// Whether it calls a tool or uses a stream, so that `--step` pauses before it.
    pub fn is_stepped(&self) -> bool {
        matches!(
            self,
            Op::Call(_) | Op::Open(_) | Op::Send(..) | Op::Close(_) | Op::Cancel(_) | Op::Expect(_)
        )
    }

    /// Whether a tracer pauses before it.
    pub fn is_traced(&self) -> bool {
        self.is_stepped()
            || matches!(self, Op::Test(_) | Op::Wait(_) | Op::Verdict(..) | Op::Iterate { .. })
    }

    /// The pattern that the node holds a tool's answer against.
    pub fn pattern(&self) -> Option<&Pattern> {
        match self {
            Op::Call(step) => step.pattern.as_ref(),
            Op::Expect(expect) => match &expect.wanted {
                Wanted::Some(pattern) | Wanted::Next(pattern) | Wanted::Several(pattern) => {
                    Some(pattern)
                }
                Wanted::End | Wanted::Silence => None,
            },
            _ => None,
        }
    }

    /// Whether a fault, a limit or an interrupt can divert the run here.
    pub fn can_fault(&self) -> bool {
        !matches!(
            self,
            Op::ImpliedFail(_)
                | Op::Report
                | Op::RunDeferred
                | Op::Cleanup
                | Op::End
                | Op::Join(_)
                | Op::Fork(_)
        )
    }

    /// The variable that the node writes on its way to `next`.
    pub fn writes(&self) -> Option<Slot> {
        match self {
            Op::Set(slot, _) | Op::ReadEnvelope { into: slot, .. } => Some(*slot),
            Op::Call(step) | Op::Open(step) => step.keep,
            Op::Expect(expect) => expect.keep,
            Op::Iterate { element, .. } => *element,
            _ => None,
        }
    }
}

impl Plan {
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    /// Every edge that leaves a node.
    pub fn successors(&self, id: NodeId) -> impl Iterator<Item = (Edge, NodeId)> {
        let node = self.node(id);
        let branch = if node.otherwise.is_some() { Branch::True } else { Branch::Default };
        let answers = matches!(
            node.op,
            Op::Call(_) | Op::Open(_) | Op::Expect(_) | Op::Settle | Op::Listen(..)
        );
        let faults = node.op.can_fault();
        let edges = [
            (!matches!(node.op, Op::End)).then_some((Edge::Branch(branch), node.next)),
            node.otherwise.map(|to| (Edge::Branch(Branch::False), to)),
            answers.then_some((Edge::Failure, node.sinks.failure)),
            answers.then_some((Edge::CommFailure, node.sinks.comm_failure)),
            faults.then_some((Edge::Fault, node.sinks.fault)),
        ];
        // The blocks that a `RunDeferred` can enter are those deferred since the one before it.
        let earlier =
            if matches!(node.op, Op::RunDeferred) { &self.nodes[..id.index()] } else { &[] };
        let earlier = earlier.iter().rev().take_while(|node| !matches!(node.op, Op::RunDeferred));
        let deferred = earlier.filter_map(|node| match node.op {
            Op::Defer { body, .. } => Some((Edge::Deferred, body)),
            _ => None,
        });
        // A fork's `next` is its first branch.
        let branches = if let Op::Fork(branches) = &node.op { &branches[1..] } else { &[] };
        let choices = if let Op::Choose(choices) = &node.op { &choices[..] } else { &[] };
        let branches = branches
            .iter()
            .map(|branch| &branch.start)
            .chain(choices)
            .map(|to| (Edge::Branch(Branch::Default), *to));
        edges.into_iter().flatten().chain(deferred).chain(branches)
    }

    /// The blocks that the test calls, each with its place.
    pub fn blocks(&self) -> impl Iterator<Item = (BlockId, Span)> {
        self.nodes.iter().filter_map(|node| Some((node.op.step()?.block, node.span)))
    }
}
