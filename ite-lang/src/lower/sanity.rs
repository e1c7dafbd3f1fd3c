//! The built-in checks of a test's graph.

use ite_core::expr::{Expr, Slot};
use ite_core::plan::{Edge, NodeId, Op};
use ite_core::{Diagnostic, Plan};

use super::Lower;

/// The nodes that can be reached from `starts`.
fn reach(
    count: usize,
    starts: impl IntoIterator<Item = usize>,
    next: impl Fn(usize, &mut Vec<usize>),
) -> Vec<bool> {
    let (mut reached, mut pending): (_, Vec<_>) =
        (vec![false; count], starts.into_iter().collect());
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            next(node, &mut pending);
        }
    }
    reached
}

/// A deferred block counts as following its `defer`.
fn onward(plan: &Plan, node: usize, errors: bool, out: &mut Vec<usize>) {
    let edges = plan
        .successors(NodeId::new(node))
        .filter(|(edge, _)| matches!(edge, Edge::Branch(_)) || (errors && *edge != Edge::Deferred));
    out.extend(edges.map(|(_, to)| to.index()));
    if let Op::Defer { body, .. } = plan.nodes[node].op {
        out.push(body.index());
    }
}

impl Lower<'_> {
    /// `ruled_out` are the edges that a constant condition has removed.
    pub(super) fn sanity(&self, plan: &Plan, ruled_out: &[(usize, usize)]) -> Vec<Diagnostic> {
        let (nodes, mut found) = (&plan.nodes, Vec::new());
        // What a constant rules out in this case may run in another.
        let reached = reach(nodes.len(), [0], |node, out| {
            onward(plan, node, true, out);
            out.extend(
                ruled_out[ruled_out.partition_point(|(from, _)| *from < node)..]
                    .iter()
                    .take_while(|(from, _)| *from == node)
                    .map(|(_, to)| *to),
            );
        });
        let is_written = |op: &Op| {
            !matches!(
                op,
                Op::Jump
                    | Op::Set(..)
                    | Op::Again
                    | Op::Retry(..)
                    | Op::ImpliedFail(_)
                    | Op::Report
                    | Op::Settle
                    | Op::Join(_)
                    | Op::Flush
                    | Op::Suspend
                    | Op::Iterate { .. }
            )
        };
        let lost =
            nodes.iter().zip(&reached).find(|(node, reached)| !**reached && is_written(&node.op));
        found.extend(
            lost.map(|(node, _)| self.diagnostic(node.span, "this step can never be reached")),
        );

        if nodes
            .iter()
            .enumerate()
            .any(|(at, node)| node.next.index() <= at && matches!(node.op, Op::Jump))
        {
            let mut before = vec![Vec::new(); nodes.len()];
            for at in 0..nodes.len() {
                plan.successors(NodeId::new(at))
                    .filter(|(edge, _)| matches!(edge, Edge::Branch(_)))
                    .for_each(|(_, to)| before[to.index()].push(at));
            }
            let ends = reach(nodes.len(), [nodes.len() - 1], |node, out| out.extend(&before[node]));
            let run = reach(nodes.len(), [0], |node, out| onward(plan, node, true, out));
            let trapped = (0..nodes.len()).rfind(|at| run[*at] && !ends[*at]);
            found.extend(trapped.map(|at| {
                self.diagnostic(nodes[at].span, "from here, the test has no way to its end")
            }));
        }
        found.extend(self.closed_streams(plan));
        let checks = |node: &ite_core::plan::Node| {
            matches!(node.op, Op::Verdict(..) | Op::ImpliedFail(Some(_)) | Op::Suspend)
                || (node.otherwise.is_some() && !matches!(node.op, Op::Iterate { .. }))
        };
        if !nodes.iter().any(checks) {
            found.push(
                self.diagnostic(plan.span, "this test checks nothing")
                    .label("it passes whenever its calls give no error")
                    .into_warning(),
            );
        }
        found
    }

    fn closed_streams(&self, plan: &Plan) -> Vec<Diagnostic> {
        let nodes = &plan.nodes;
        if !nodes.iter().any(|node| matches!(node.op, Op::Close(_) | Op::Cancel(_))) {
            return Vec::new();
        }
        // A macro's parameter is a copy, and stands for what it was copied from.
        let mut origin: Vec<Slot> = (0..plan.slots).map(Slot).collect();
        let mut writers = vec![0; origin.len()];
        nodes
            .iter()
            .filter_map(|node| node.op.writes())
            .for_each(|slot| writers[slot.index()] += 1);
        for node in nodes {
            if let Op::Set(copy, Expr::Slot(from)) = &node.op
                && writers[copy.index()] == 1
                && writers[from.index()] == 1
            {
                origin[copy.index()] = origin[from.index()];
            }
        }
        let stream = |expr: &Expr| {
            if let Expr::Slot(slot) = expr { Some(origin[slot.index()]) } else { None }
        };
        let mut found = Vec::new();
        for node in nodes {
            let (Op::Close(own) | Op::Cancel(own)) = &node.op else { continue };
            let (Some(slot), cancels) = (stream(own), matches!(node.op, Op::Cancel(_))) else {
                continue;
            };
            let later = reach(nodes.len(), [node.next.index()], |at, out| {
                if nodes[at].op.writes() != Some(slot) {
                    onward(plan, at, false, out);
                }
            });
            let uses = |op: &Op| match op {
                Op::Send(other, _) => stream(other) == Some(slot),
                Op::Expect(expect) => cancels && stream(&expect.stream) == Some(slot),
                _ => false,
            };
            let word = if cancels { "cancelled" } else { "closed" };
            found.extend(
                nodes.iter().zip(later).find(|(other, later)| *later && uses(&other.op)).map(
                    |(other, _)| {
                        self.diagnostic(other.span, format!("the stream may be {word} here"))
                            .note(format!("it is {word} at {}", self.locate(node.span)))
                    },
                ),
            );
        }
        found
    }
}
