//! What only the whole graph of a test can tell: which nodes can be reached, which variables are
//! sure to be set, and which nodes lie on a cycle with no bound.

use ite_core::Plan;
use ite_core::expr::Slot;
use ite_core::plan::{Branch, Edge, NodeId, Op};

/// The edges that these questions follow, in one flat list.
pub struct Flow<'p> {
    plan: &'p Plan,
    /// Each edge's target, and whether its source has written its variable by then.
    edges: Vec<(u32, bool)>,
    starts: Vec<u32>,
}

impl<'p> Flow<'p> {
    /// A deferred block counts as following its `defer`, whose values it sees. Edges into the
    /// `resumes`, where cleanup goes on after a failed step, are left out.
    pub fn new(plan: &'p Plan, resumes: &[bool]) -> Self {
        let (mut edges, mut starts) = (Vec::new(), vec![0]);
        for (index, node) in plan.nodes.iter().enumerate() {
            if let Op::Defer { body, .. } = node.op {
                edges.push((body.0, false));
            }
            for (edge, to) in plan.successors(NodeId::new(index)) {
                if edge != Edge::Deferred && !resumes[to.index()] {
                    edges
                        .push((to.0, matches!(edge, Edge::Branch(Branch::Default | Branch::True))));
                }
            }
            starts.push(edges.len() as u32);
        }
        Flow { plan, edges, starts }
    }

    fn edges(&self, node: usize) -> &[(u32, bool)] {
        &self.edges[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    /// For each node that can be reached, which of the 64 slots from `first` on are sure to be set.
    fn set_before(&self, first: u32) -> Vec<Option<u64>> {
        let mut before = vec![None; self.plan.nodes.len()];
        before[0] = Some(0);
        // Taking the earliest node first visits most nodes once, as edges mostly lead forward.
        let mut pending = std::collections::BTreeSet::from([0]);
        while let Some(node) = pending.pop_first() {
            let set = before[node].unwrap_or(0);
            let slot = self.plan.nodes[node].op.writes();
            let bit =
                slot.and_then(|slot| 1u64.checked_shl(slot.0.checked_sub(first)?)).unwrap_or(0);
            for &(to, written) in self.edges(node) {
                let known = before[to as usize];
                let merged =
                    Some(known.unwrap_or(u64::MAX) & if written { set | bit } else { set });
                if merged != known {
                    before[to as usize] = merged;
                    pending.insert(to as usize);
                }
            }
        }
        before
    }

    pub fn reachable(&self) -> Vec<bool> {
        self.set_before(0).iter().map(Option::is_some).collect()
    }

    /// The indices of the reads that some path reaches without setting their variable.
    pub fn unset_reads(&self, reads: &[(NodeId, Slot)]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..reads.len()).collect();
        order.sort_by_key(|&read| reads[read].1);
        let mut unset = Vec::new();
        for group in order.chunk_by(|&a, &b| reads[a].1.0 / 64 == reads[b].1.0 / 64) {
            let before = self.set_before(reads[group[0]].1.0 / 64 * 64);
            unset.extend(group.iter().filter(|&&read| {
                let (node, slot) = reads[read];
                before[node.index()].is_some_and(|set| set & (1 << (slot.0 % 64)) == 0)
            }));
        }
        unset
    }

    /// Which nodes lie on a cycle that is not just a counted loop.
    pub fn on_unbounded_cycle(&self) -> Vec<bool> {
        let nodes = &self.plan.nodes;
        let mut forward: Vec<Vec<usize>> = Vec::with_capacity(nodes.len());
        for (index, node) in nodes.iter().enumerate() {
            let all = self.edges(index).iter().map(|(to, _)| *to as usize);
            forward.push(match node.op {
                // A counted loop is as good as one round of it.
                Op::Again => {
                    self.plan.node(node.next).otherwise.iter().map(|to| to.index()).collect()
                }
                _ => all.collect(),
            });
        }
        let component = ite_core::graph::components(&forward);
        let cyclic = |node: usize| forward[node].iter().any(|&to| component[to] == component[node]);
        (0..nodes.len()).map(cyclic).collect()
    }
}
