//! Steps that go together: `parallel` and `sequence`.

use std::ops::Range;

use ite_core::Span;
use ite_core::expr::{Expr, Slot};
use ite_core::plan::{ForkBranch, Leaving, NodeId, Op, Sinks};

use super::graph::{FOLLOWING, Label, Region};
use super::{Ast, Lower};
use crate::syntax::ast::Body;
use crate::types::Type;

const MAX_BRANCHES: usize = 1000;

impl<'a> Lower<'a> {
    /// A body that no `goto`, `exit` or `return` leaves.
    pub(super) fn enclosed(&mut self, body: &'a Body<'a>) {
        let unfolding = self.frame.unfolding.take();
        self.with_labels(body, |this| this.body(body));
        self.frame.unfolding = unfolding;
    }

    pub(super) fn parallel(&mut self, bodies: &'a [Body<'a>], span: Span) {
        let keyword = Span { end: span.start + "parallel".len() as u32, ..span };
        if !(1..=MAX_BRANCHES).contains(&bodies.len()) {
            return drop(
                self.error(keyword, format!("`parallel` takes 1 to {MAX_BRANCHES} branches")),
            );
        }
        let (fork, shared, after) =
            (self.graph.plan.nodes.len(), self.graph.plan.slots, self.graph.label());
        self.graph.emit(Op::Jump, keyword);
        let (mut branches, mut uses) = (Vec::new(), Vec::new());
        for body in bodies {
            let (start, reads) = (self.graph.plan.nodes.len(), self.graph.read_count());
            self.branch(body, after);
            let end = self.graph.plan.nodes.len();
            branches.push(ForkBranch { start: NodeId::new(start), end: NodeId::new(end - 1) });
            uses.push((start..end, self.graph.reads_since(reads, shared)));
        }
        self.graph.place(after);
        self.graph.plan.nodes[fork].op = Op::Fork(branches);
        self.refuse_sharing(&uses, shared);
    }

    fn branch(&mut self, body: &'a Body<'a>, after: Label) {
        let outer = self.graph.region;
        let [fail, after_fail, stop, failure, comm_failure, fault, end] =
            [(); 7].map(|()| self.graph.label());
        self.graph.region = Region {
            fail,
            after_fail,
            stop,
            sinks: Sinks { failure, comm_failure, fault },
            ..outer
        };
        self.enclosed(body);
        self.graph.jump(end, body.end);
        self.graph.place(fail);
        self.graph.emit_sink(Op::ImpliedFail(None), body.end, FOLLOWING);
        for (label, leaving, to) in [
            (after_fail, Leaving::Fail, outer.after_fail),
            (stop, Leaving::Stop, outer.stop),
            (failure, Leaving::Failure, outer.sinks.failure),
            (comm_failure, Leaving::CommFailure, outer.sinks.comm_failure),
            (fault, Leaving::Fault, outer.sinks.fault),
            (end, Leaving::AtItsEnd, after),
        ] {
            self.graph.place(label);
            self.graph.emit(Op::Join(leaving), body.end).next = to;
        }
        self.graph.region = outer;
    }

    /// `uses` has each branch's nodes, and the slots below `shared` that it reads.
    fn refuse_sharing(&mut self, uses: &[(Range<usize>, Vec<Slot>)], shared: u32) {
        let nodes = &self.graph.plan.nodes;
        let taken = |op: &Op| match op {
            Op::Expect(expect) if let Expr::Slot(slot) = expect.stream => Some(slot),
            _ => None,
        };
        let mut errors = Vec::new();
        for (own, _) in uses {
            let others = || uses.iter().filter(|(other, _)| other != own);
            let elsewhere = |slot: Slot, how: &dyn Fn(&Op) -> Option<Slot>| {
                others().any(|(range, _)| {
                    nodes[range.clone()].iter().any(|node| how(&node.op) == Some(slot))
                })
            };
            for node in &nodes[own.clone()] {
                if let Some(slot) = node.op.writes().filter(|slot| slot.0 < shared)
                    && (others().any(|(_, reads)| reads.contains(&slot))
                        || elsewhere(slot, &Op::writes))
                {
                    errors.push(
                        self.diagnostic(
                            node.span,
                            "this writes a variable that another branch uses",
                        )
                        .label("give each branch a variable of its own"),
                    );
                } else if taken(&node.op)
                    .is_some_and(|slot| slot.0 < shared && elsewhere(slot, &taken))
                {
                    errors.push(self.diagnostic(
                        node.span,
                        "another branch takes messages from this stream too",
                    ));
                }
            }
        }
        errors.into_iter().for_each(|error| drop(self.report(error)));
    }

    pub(super) fn sequence(&mut self, tool: Ast<'a>, body: &'a Body<'a>, span: Span) {
        let (target, head) = (self.tool(tool), Span { end: tool.span.end, ..span });
        let (outer, first, failures) =
            (self.graph.region, self.graph.plan.nodes.len() + 1, self.failures);
        self.graph.emit(Op::Sequence(target.clone()), head);
        self.graph.region.cleanup = false;
        self.enclosed(body);
        self.graph.region = outer;
        let fits = |op: &Op, next: Label, otherwise: Option<Label>| match op {
            Op::Call(step) => {
                let elsewhere =
                    step.target.literal().zip(target.literal()).is_some_and(|(a, b)| !a.equals(b));
                let own = self.interface[self.interface[step.block].protocol].own;
                otherwise.is_none()
                    && step.keep.is_none()
                    && step.repeat.is_none()
                    && !elsewhere
                    && !own
                    && step.home.is_none()
            }
            Op::Jump => next != outer.stop,
            Op::Test(_) => otherwise != Some(outer.fail),
            Op::Wait(_) | Op::Set(..) | Op::Iterate { .. } | Op::Again => true,
            _ => false,
        };
        let misfit = self.graph.plan.nodes[first..]
            .iter()
            .find(|node| !fits(&node.op, node.next, node.otherwise));
        if let Some(node) = misfit.filter(|_| self.failures == failures) {
            let error =
                self.diagnostic(node.span, "a sequence holds only actions of its tool, and `wait`");
            self.report(error.note("it is sent as a whole, so no step in it can see a reply"));
        }
        self.graph.emit(Op::Flush, body.end);
    }

    /// An expression that has to give a tool.
    pub(super) fn tool(&mut self, ast: Ast<'a>) -> Expr {
        let tool = self.expr(ast, None);
        if !matches!(tool.ty, Type::Tool(_) | Type::Unknown) {
            self.error(ast.span, format!("expected a tool, found {}", self.describe(&tool.ty)));
        }
        tool.expr
    }
}
