//! `parallel`: each branch is a machine of its own, and all take turns in the test's one task.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;

use ite_core::plan::{ForkBranch, Leaving, NodeId, Op};

use super::machine::Machine;

impl<'a> Machine<'a> {
    /// Runs every branch to its end, whatever becomes of the others. Gives where the run goes on,
    /// unless cleanup was cut short.
    pub async fn fork(&mut self, branches: &[ForkBranch]) -> Option<NodeId> {
        let plan = self.plan;
        let mut machines: Vec<Machine<'a>> =
            branches.iter().map(|branch| self.branch(branch.start)).collect();
        let mut running: Vec<Pin<Box<dyn Future<Output = ()>>>> =
            machines.iter_mut().map(|machine| Box::pin(machine.walk(false)) as _).collect();
        poll_fn(|context| {
            running.retain_mut(|branch| branch.as_mut().poll(context).is_pending());
            if running.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        drop(running);

        for (machine, branch) in machines.iter().zip(branches) {
            for slot in plan.nodes[branch.start.index()..branch.end.index()]
                .iter()
                .filter_map(|node| node.op.writes())
            {
                self.restore(slot, machine.saved(slot));
            }
        }
        let leaving = |machine: &Machine| {
            if let Op::Join(leaving) = plan.node(machine.at).op { Some(leaving) } else { None }
        };
        machines.sort_by_key(|machine| std::cmp::Reverse(leaving(machine)));
        // The gravest error is for the sink to report, and the others must not get lost.
        let (gravest, next) = (leaving(&machines[0]), plan.node(machines[0].at).next);
        self.pending = machines[0].pending.take().filter(|_| gravest >= Some(Leaving::Failure));
        if !matches!(plan.node(next).op, Op::Retry(..)) {
            machines.iter_mut().for_each(Machine::report_error);
        }
        self.report_unless_bound_for(next);
        machines.iter().all(|machine| leaving(machine).is_some()).then_some(next)
    }
}
