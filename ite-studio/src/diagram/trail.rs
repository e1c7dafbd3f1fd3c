//! Lighting a path: from the nodes of a plan to those of a diagram.

use std::collections::{BTreeSet, HashMap, VecDeque};

use ite_core::plan::{NodeId, Op, Plan};

use super::{Diagram, Site};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spot {
    #[default]
    Start,
    /// The step at this offset.
    Step(u32),
    /// That step's unhandled false branch.
    Failed(u32),
    /// An error has left the edges.
    Lost,
    End,
}

/// Where a run has been. It does not grow with the length of the run.
#[derive(Clone, Default)]
pub struct Trail {
    /// Each with the branch that it left by, if that is known.
    hops: BTreeSet<(Spot, Option<bool>, Spot)>,
    at: Spot,
    branch: Option<bool>,
    /// The steps that ended in an error.
    errors: BTreeSet<u32>,
}

impl Trail {
    /// Where a node stands in its test's own text. In a macro, that is at the outermost call.
    pub fn offset(plan: &Plan, id: NodeId) -> u32 {
        let node = plan.node(id);
        let calls =
            std::iter::successors(node.macro_call, |call| plan.macro_calls[*call as usize].parent);
        calls.last().map_or(node.span, |call| plan.macro_calls[call as usize].span).start
    }

    /// The path on which a rule is broken.
    pub fn along(plan: &Plan, nodes: &[NodeId]) -> Trail {
        let mut trail = Trail::default();
        for (&id, next) in nodes.iter().zip(nodes.iter().skip(1).map(Some).chain([None])) {
            let node = plan.node(id);
            match node.op {
                Op::ImpliedFail(_) => trail.fail(),
                Op::Report => trail.break_off(),
                _ if node.op.is_traced() => trail.visit(plan, id),
                _ => continue,
            }
            if let Some((otherwise, next)) =
                node.otherwise.filter(|own| *own != node.next).zip(next)
            {
                trail.take(plan, id, *next != otherwise);
            }
        }
        trail.finish();
        trail
    }

    fn hop(&mut self, to: Spot) {
        if to != self.at {
            self.hops.insert((self.at, self.branch.take(), to));
            self.at = to;
        }
    }

    pub fn visit(&mut self, plan: &Plan, node: NodeId) {
        self.hop(Spot::Step(Trail::offset(plan, node)));
    }

    pub fn take(&mut self, plan: &Plan, node: NodeId, branch: bool) {
        self.branch = plan.node(node).macro_call.is_none().then_some(branch);
    }

    /// The last check was false, and the test does not handle that.
    pub fn fail(&mut self) {
        if let Spot::Step(offset) = self.at {
            self.branch = None;
            self.hop(Spot::Failed(offset));
        }
    }

    pub fn break_off(&mut self) {
        if let Spot::Step(offset) = self.at {
            self.errors.insert(offset);
            self.at = Spot::Lost;
        }
    }

    pub fn finish(&mut self) {
        self.hop(Spot::End);
    }
}

impl Diagram<'_> {
    /// The nodes at which a run of the plan can pause.
    pub fn pauses(&self, plan: &Plan) -> BTreeSet<usize> {
        let traced =
            (0..plan.nodes.len()).map(NodeId::new).filter(|id| plan.node(*id).op.is_traced());
        traced.filter_map(|id| self.node_at(Trail::offset(plan, id) as usize)).collect()
    }

    fn node_of(&self, spot: Spot) -> Option<usize> {
        match spot {
            Spot::Start => Some(0),
            Spot::Step(offset) => self.node_at(offset as usize),
            Spot::Failed(offset) => self
                .node_at(offset as usize)
                .map(|at| at + 1)
                .filter(|at| matches!(self.nodes[*at].site, Site::False { .. })),
            Spot::Lost => None,
            Spot::End => Some(self.nodes.len() - 1),
        }
    }

    /// Marks the trail's nodes, and the shortest ways between them over nodes that a run does not report.
    pub fn light(&mut self, plan: &Plan, trail: &Trail) {
        let (pauses, mut leaving) = (self.pauses(plan), vec![Vec::new(); self.nodes.len()]);
        self.edges.iter().enumerate().for_each(|(index, edge)| leaving[edge.from].push(index));
        let mut lit = BTreeSet::from([0]);
        for &(from, branch, to) in &trail.hops {
            let Some(goal) = self.node_of(to) else { continue };
            lit.insert(goal);
            let Some(start) = self.node_of(from).filter(|start| *start != goal) else { continue };
            let (mut came_by, mut pending) = (HashMap::new(), VecDeque::from([start]));
            while let Some(node) = pending.pop_front().filter(|_| !came_by.contains_key(&goal)) {
                for &index in &leaving[node] {
                    let edge = &self.edges[index];
                    let is_false = matches!(&*edge.label, "false" | "done");
                    let fits = node != start || branch.is_none_or(|branch| branch != is_false);
                    let is_silent = !pauses.contains(&edge.to)
                        && !matches!(self.nodes[edge.to].site, Site::False { .. });
                    if fits
                        && (edge.to == goal || is_silent)
                        && edge.to != start
                        && !came_by.contains_key(&edge.to)
                    {
                        came_by.insert(edge.to, index);
                        pending.push_back(edge.to);
                    }
                }
            }
            let mut node = goal;
            while let Some(&index) = came_by.get(&node) {
                self.edges[index].is_lit = true;
                node = self.edges[index].from;
                lit.insert(node);
            }
        }
        lit.into_iter().for_each(|at| self.nodes[at].marks.push("lit"));
        let unfinished = trail.hops.iter().filter_map(|hop| match hop.2 {
            Spot::Failed(offset) if self.node_of(hop.2).is_none() => Some(offset),
            _ => None,
        });
        let wrong: Vec<_> = trail
            .errors
            .iter()
            .copied()
            .chain(unfinished)
            .filter_map(|offset| self.node_at(offset as usize))
            .collect();
        wrong.into_iter().for_each(|at| self.nodes[at].marks.push("wrong"));
    }
}
