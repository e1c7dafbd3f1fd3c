//! Where the branches of a test's open `parallel`s stand, and which of them may move.

use ite_core::Plan;
use ite_core::plan::{NodeId, Op};

/// All of it but the node that is about to run.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Threads {
    /// Sorted.
    pub waiting: Vec<NodeId>,
    /// Sorted, so that an inner one comes after its outer one.
    forks: Vec<NodeId>,
}

impl Threads {
    /// Takes in a node that some branch has come to. Gives the one that runs next, or nothing if
    /// there is a choice. A node that no rule `sees` runs at once, because its turn is of no account.
    pub fn arrive(
        &mut self,
        plan: &Plan,
        node: NodeId,
        sees: &dyn Fn(&Op) -> bool,
    ) -> Option<NodeId> {
        if self.forks.is_empty() && !matches!(plan.node(node).op, Op::Fork(_)) {
            return Some(node);
        }
        self.waiting.push(node);
        while self.fork(plan) || self.join(plan) {}
        self.waiting.sort();
        let ready: Vec<NodeId> = self.ready(plan).collect();
        let unseen = ready.iter().find(|id| !sees(&plan.node(**id).op));
        let next = *unseen.or(ready.first().filter(|_| ready.len() == 1))?;
        Some(self.take(next))
    }

    pub fn ready(&self, plan: &Plan) -> impl Iterator<Item = NodeId> {
        self.waiting.iter().copied().filter(|id| !matches!(plan.node(*id).op, Op::Join(_)))
    }

    pub fn take(&mut self, node: NodeId) -> NodeId {
        self.waiting.retain(|other| *other != node);
        node
    }

    pub fn innermost_fork(&self) -> NodeId {
        self.forks.last().copied().unwrap_or_default()
    }

    fn fork(&mut self, plan: &Plan) -> bool {
        let found = self.waiting.iter().find_map(|id| {
            if let Op::Fork(branches) = &plan.node(*id).op { Some((*id, branches)) } else { None }
        });
        let Some((fork, branches)) = found else { return false };
        self.take(fork);
        self.forks.insert(self.forks.partition_point(|other| *other < fork), fork);
        self.waiting.extend(branches.iter().map(|branch| branch.start));
        true
    }

    fn join(&mut self, plan: &Plan) -> bool {
        let leaving = |id: &NodeId| {
            if let Op::Join(leaving) = plan.node(*id).op { Some(leaving) } else { None }
        };
        // The innermost ones come first, so all that is in a complete fork's range is its own.
        for at in (0..self.forks.len()).rev() {
            let Op::Fork(branches) = &plan.node(self.forks[at]).op else { continue };
            let range = branches[0].start..=branches[branches.len() - 1].end;
            let own = || self.waiting.iter().filter(|id| range.contains(id));
            if let Some(&gravest) =
                own().max_by_key(|id| leaving(id)).filter(|_| own().all(|id| leaving(id).is_some()))
            {
                self.waiting.retain(|id| !range.contains(id));
                self.waiting.push(plan.node(gravest).next);
                self.forks.remove(at);
                return true;
            }
        }
        false
    }
}
