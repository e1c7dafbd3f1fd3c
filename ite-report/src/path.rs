//! A test's graph as the log has it: its edges, and the ones that a run took.

use std::collections::{BTreeMap, BTreeSet};

use ite_core::outline::{NodeOutline, Outline, TestOutline};
use ite_core::plan::{Branch, NodeId};
use ite_core::{Event, Span, Verdict};

/// The edges that leave a node when nothing goes wrong, each with its label.
pub fn successors(test: &TestOutline, id: NodeId) -> Vec<(&'static str, NodeId)> {
    let NodeOutline(kind, _, _, next, other, _) = &test.nodes[id.index()];
    match (&**kind, other) {
        ("end", _) => Vec::new(),
        ("fork", _) => {
            test.forks.get(&id.0).into_iter().flatten().map(|start| ("branch", *start)).collect()
        }
        ("run_deferred", _) => {
            let earlier =
                test.nodes[..id.index()].iter().rev().take_while(|node| node.0 != "run_deferred");
            earlier
                .filter(|node| node.0 == "defer")
                .filter_map(|node| Some(("deferred", node.4?)))
                .chain([("", *next)])
                .collect()
        }
        ("defer", _) | (_, None) => vec![("", *next)],
        (_, Some(other)) => vec![("true", *next), ("false", *other)],
    }
}

/// What a test's events tell of its way. Nodes that leave no event follow from their neighbours.
#[derive(Default)]
pub struct Trail {
    branches: BTreeSet<(NodeId, bool)>,
    /// The nodes that called a tool.
    seen: BTreeSet<NodeId>,
    /// The nodes that have a finding, with the sink that it would lead to.
    stopped: BTreeMap<NodeId, usize>,
    /// The test did not get to its first node.
    is_unstarted: bool,
}

impl Trail {
    pub fn note(&mut self, event: &Event) {
        match event {
            Event::Branched { node, branch } => {
                _ = self.branches.insert((*node, *branch != Branch::False))
            }
            Event::Called { node, .. } | Event::Opened { node, .. } | Event::Sent { node, .. } => {
                _ = self.seen.insert(*node)
            }
            Event::Finding(finding) => match finding.node {
                Some(node) if finding.verdict == Verdict::Error => {
                    _ = self
                        .stopped
                        .insert(node, if finding.message.contains("got no answer") { 1 } else { 2 })
                }
                Some(node)
                    if finding.message.ends_with("that no pattern asks for")
                        && finding.notes.is_empty() =>
                {
                    _ = self.stopped.insert(node, 0)
                }
                None if self.seen.is_empty() && self.branches.is_empty() => {
                    self.is_unstarted = true
                }
                _ => {}
            },
            _ => {}
        }
    }

    pub fn edges(&self, test: &TestOutline) -> BTreeSet<(NodeId, NodeId)> {
        let (mut taken, mut reached) = (BTreeSet::new(), BTreeSet::new());
        let mut open = if self.is_unstarted { Vec::new() } else { vec![NodeId(0)] };
        // A `join` and a deferred block depend on what else was reached, so they wait for the rest.
        let mut later = BTreeSet::new();
        while let Some((id, is_late)) =
            open.pop().map(|id| (id, false)).or_else(|| Some((later.pop_first()?, true)))
        {
            let node = &test.nodes[id.index()];
            if !is_late && !reached.insert(id) {
                continue;
            } else if !is_late && matches!(&*node.0, "join" | "run_deferred") {
                later.insert(id);
                continue;
            }
            let stop = self.stopped.get(&id).map(|sink| node.5[*sink]);
            let was_taken = |&(label, to): &(&str, NodeId)| match (label, &*node.0) {
                ("true" | "false", "retry") => label == "false" || reached.contains(&to),
                ("true" | "false", _) => self.branches.contains(&(id, label == "true")),
                ("deferred", _) => reached.contains(&NodeId(to.0.saturating_sub(1))),
                (_, "join") => !is_abandoned(test, id, &reached),
                (_, "call" | "open") => stop.is_none() && self.seen.contains(&id),
                _ => stop.is_none(),
            };
            for to in successors(test, id)
                .into_iter()
                .filter(was_taken)
                .map(|(_, to)| to)
                .chain(stop)
                .collect::<Vec<_>>()
            {
                taken.insert((id, to));
                open.push(to);
            }
        }
        taken
    }
}

/// Whether another branch of this `join`'s fork has left by some other way.
fn is_abandoned(test: &TestOutline, join: NodeId, reached: &BTreeSet<NodeId>) -> bool {
    let after = test.nodes[join.index()].3;
    let end_of = |starts: &Vec<NodeId>| {
        starts.get(1).map_or(after, |second| test.nodes[second.index().saturating_sub(1)].3)
    };
    let fork = test
        .forks
        .iter()
        .rfind(|(at, starts)| **at < join.0 && end_of(starts) == after)
        .map_or(0, |(at, _)| *at);
    reached
        .range(NodeId(fork)..after.max(NodeId(fork)))
        .any(|id| test.nodes[id.index()].0 == "leave")
}

/// Whether every index in an outline from a file leads somewhere.
pub fn is_sound(outline: &Outline) -> bool {
    let has_place = |span: &Span| {
        outline
            .sources
            .get(span.file as usize)
            .is_some_and(|source| source.text.get(span.range()).is_some())
    };
    outline.tests.iter().all(|test| {
        let has_node = |id: &NodeId| id.index() < test.nodes.len();
        let is_node = |NodeOutline(_, span, call, next, other, sinks): &NodeOutline| {
            has_place(span)
                && call.is_none_or(|call| (call as usize) < test.macro_calls.len())
                && sinks.iter().chain([next]).chain(other).all(has_node)
        };
        has_place(&test.span)
            && has_node(&NodeId(0))
            && test.nodes.iter().all(is_node)
            && test.forks.values().flatten().all(has_node)
            && (0..).zip(&*test.macro_calls).all(|(at, call)| {
                has_place(&call.span) && call.parent.is_none_or(|parent| parent < at)
            })
    })
}

/// The same for an event, while the test `running` runs.
pub fn fits(outline: &Outline, running: Option<usize>, event: &Event) -> bool {
    let has_node =
        |node: &NodeId| running.is_some_and(|test| node.index() < outline.tests[test].nodes.len());
    match event {
        Event::TestStarted { test, .. } | Event::Skipped { test } => {
            (*test as usize) < outline.tests.len()
        }
        Event::TestFinished { test, .. } => running == Some(*test as usize),
        Event::Called { node, tool, block, .. } | Event::Opened { node, tool, block, .. } => {
            has_node(node)
                && tool.index() < outline.tools.len()
                && block.index() < outline.interface.blocks.len()
        }
        Event::Sent { node, .. }
        | Event::Received { node, .. }
        | Event::Closed { node, .. }
        | Event::Cancelled { node, .. }
        | Event::Ended { node, .. }
        | Event::Branched { node, .. }
        | Event::Metadata { node, .. }
        | Event::Paused { node } => has_node(node),
        Event::Finding(finding) => running.is_some() && finding.node.iter().all(has_node),
        Event::Output { tool, .. } | Event::Screenshot { tool, .. } => {
            tool.index() < outline.tools.len()
        }
        Event::Notice(_)
        | Event::RunFinished
        | Event::Surveyed(_)
        | Event::Choosing
        | Event::Variables(_) => true,
    }
}
