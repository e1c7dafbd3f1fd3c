//! Lays out the nodes of one plan.
//!
//! While a plan grows, every `NodeId` in it is a label. `finish` replaces each by its node.

use ite_core::expr::Slot;
use ite_core::plan::{MacroCall, Node, NodeId, Op, Sinks};
use ite_core::{Diagnostic, Plan, Span};

use super::Lower;
use crate::flow::Flow;

/// The most nodes in one test, with its macros unfolded.
pub const MAX_NODES: usize = 500_000;

pub type Label = NodeId;

/// Stands for the node that is emitted next.
pub const FOLLOWING: Label = NodeId(u32::MAX);

/// Where the edges lead that a statement does not spell.
#[derive(Clone, Copy, Default)]
pub struct Region {
    /// The implied `fail`, and the node after it.
    pub fail: Label,
    pub after_fail: Label,
    pub sinks: Sinks,
    pub stop: Label,
    /// The `RunDeferred` that will run what is deferred here.
    pub deferred: Label,
    /// In cleanup, the next statement runs whatever became of this one.
    pub cleanup: bool,
}

#[derive(Default)]
pub struct Graph {
    pub plan: Plan,
    pub region: Region,
    /// The unfolding that new nodes belong to.
    pub macro_call: Option<u32>,
    labels: Vec<u32>,
    reads: Vec<(NodeId, Slot)>,
    read_spans: Vec<Span>,
    /// The nodes by which cleanup goes on after a failed step.
    resumes: Vec<usize>,
    /// Nodes that it is an error to reach.
    traps: Vec<(usize, Diagnostic)>,
    /// The edges that constant conditions have removed.
    ruled_out: Vec<(usize, Label)>,
    /// Scopes alone do not show that every variable is set before it is read.
    pub irregular: bool,
}

impl Graph {
    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        NodeId::new(self.labels.len() - 1)
    }

    /// Makes `label` stand for the node that is emitted next.
    pub fn place(&mut self, label: Label) {
        self.labels[label.index()] = self.plan.nodes.len() as u32;
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.place(label);
        label
    }

    pub fn slot(&mut self) -> Slot {
        self.plan.slots += 1;
        Slot(self.plan.slots - 1)
    }

    pub fn emit(&mut self, op: Op, span: Span) -> &mut Node {
        let (macro_call, sinks) = (self.macro_call, self.region.sinks);
        self.plan.nodes.push_mut(Node {
            op,
            span,
            macro_call,
            next: FOLLOWING,
            otherwise: None,
            sinks,
        })
    }

    pub fn jump(&mut self, to: Label, span: Span) {
        self.emit(Op::Jump, span).next = to;
    }

    /// Notes that with other constants, the next node could also lead to `to`.
    pub fn rule_out(&mut self, to: Label) {
        self.ruled_out.push((self.plan.nodes.len(), to));
    }

    /// Emits an `ImpliedFail` or a `Report`.
    pub fn emit_sink(&mut self, op: Op, span: Span, next: Label) {
        if self.region.cleanup {
            self.resumes.push(self.plan.nodes.len());
        }
        self.emit(op, span).next = next;
    }

    /// Reports `diagnostic` if the run can come to this point.
    pub fn trap(&mut self, diagnostic: Diagnostic, span: Span) {
        self.traps.push((self.plan.nodes.len(), diagnostic));
        self.jump(self.region.stop, span);
    }

    /// Notes a cycle from here back to `head`, which may not hold a `defer`.
    pub fn note_cycle(&mut self, head: Label) {
        let inside = &self.plan.nodes[self.labels[head.index()] as usize..];
        self.irregular =
            self.irregular || inside.iter().any(|node| matches!(node.op, Op::Defer { .. }));
    }

    /// Notes that the next node reads a variable.
    pub fn note_read(&mut self, slot: Slot, span: Span) {
        self.reads.push((NodeId::new(self.plan.nodes.len()), slot));
        self.read_spans.push(span);
    }

    pub fn read_count(&self) -> usize {
        self.reads.len()
    }

    /// The slots below `limit` that were read since there were `count` reads.
    pub fn reads_since(&self, count: usize, limit: u32) -> Vec<Slot> {
        let mut slots: Vec<_> = self.reads[count..].iter().map(|(_, slot)| *slot).collect();
        slots.retain(|slot| slot.0 < limit);
        slots.sort();
        slots.dedup();
        slots
    }

    /// The macro calls that are being unfolded, innermost first.
    pub fn open_calls(&self) -> impl Iterator<Item = &MacroCall> {
        let call = |index: Option<u32>| index.map(|index| &self.plan.macro_calls[index as usize]);
        std::iter::successors(call(self.macro_call), move |inner| call(inner.parent))
    }

    fn resolve(&mut self) {
        for (index, node) in self.plan.nodes.iter_mut().enumerate() {
            let body = match &mut node.op {
                Op::Defer { body, .. } => Some(body),
                _ => node.otherwise.as_mut(),
            };
            let Sinks { failure, comm_failure, fault } = &mut node.sinks;
            for label in [&mut node.next, failure, comm_failure, fault].into_iter().chain(body) {
                label.0 =
                    if *label == FOLLOWING { index as u32 + 1 } else { self.labels[label.index()] };
            }
        }
    }
}

impl Lower<'_> {
    /// Ends the plan, and reports what is wrong with it as a whole.
    pub(super) fn finish(&mut self, span: Span) -> Plan {
        let end = self.graph.here();
        self.graph.emit(Op::End, span).next = end;
        self.graph.resolve();
        if self.failures == 0 && (self.graph.irregular || !self.graph.traps.is_empty()) {
            for diagnostic in self.flow_errors() {
                self.report(diagnostic);
            }
        }
        if self.failures == 0 && !self.exhausted && !self.graph.plan.name.is_empty() {
            let target = |from: usize, to: Label| {
                if to == FOLLOWING { from + 1 } else { self.graph.labels[to.index()] as usize }
            };
            let ruled_out: Vec<_> =
                self.graph.ruled_out.iter().map(|&(from, to)| (from, target(from, to))).collect();
            for diagnostic in self.sanity(&self.graph.plan, &ruled_out) {
                self.report(diagnostic);
            }
        }
        let mut plan = std::mem::take(&mut self.graph).plan;
        plan.nodes.shrink_to_fit();
        plan.needs = std::mem::take(&mut self.needs);
        plan.needs.tools.sort();
        plan.needs.tools.dedup();
        plan
    }

    fn flow_errors(&self) -> Vec<Diagnostic> {
        let graph = &self.graph;
        let nodes = &graph.plan.nodes;
        let mut resumes = vec![false; nodes.len()];
        graph.resumes.iter().for_each(|&node| resumes[node] = true);
        let flow = Flow::new(&graph.plan, &resumes);
        let reachable = flow.reachable();
        let traps = graph.traps.iter().filter(|(node, _)| reachable[*node]);
        let mut errors: Vec<_> = traps.map(|(_, diagnostic)| diagnostic.clone()).collect();
        if !graph.irregular {
            return errors;
        }
        for read in flow.unset_reads(&graph.reads) {
            let (span, node) = (graph.read_spans[read], graph.plan.node(graph.reads[read].0));
            errors.push(match node.op {
                Op::Iterate { .. } => {
                    self.diagnostic(span, "a `goto` enters this loop from outside")
                }
                _ => self
                    .diagnostic(
                        span,
                        format!("`{}` may be unset here", &self.source(span).text[span.range()]),
                    )
                    .label("the run can come here without setting it"),
            });
        }
        let defers =
            nodes.iter().enumerate().filter(|(_, node)| matches!(node.op, Op::Defer { .. }));
        let mut cyclic = None;
        for (index, node) in defers {
            if cyclic.get_or_insert_with(|| flow.on_unbounded_cycle())[index] {
                let error = self.diagnostic(node.span, "`defer` is in a cycle that has no bound");
                errors.push(error.label("only `repeat` and `for` may run it again"));
            }
        }
        errors
    }
}
