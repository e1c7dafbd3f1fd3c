//! Runs one test at a time, on tools of its own, between `setup` and `teardown`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ite_core::eval::{Evaluated, Fault};
use ite_core::plan::{NodeId, Op};
use ite_core::{Diagnostics, Event, Plan, Verdict};

use super::machine::{Left, Machine};
use super::watchdog::Watchdog;
use super::{Context, error};
use crate::report::Recorder;
use crate::tools::Tools;
use crate::{lock, survey};

/// How long a tool that gave no answer has to turn out to have exited.
const EXIT_GRACE: Duration = Duration::from_millis(50);

pub struct Worker {
    // Dropped before the runtime, which their connections belong to.
    tools: Tools,
    context: Arc<Context>,
    constants: Vec<Evaluated>,
    setup: Option<Setup>,
    /// Only an adapter holds code that may never return.
    watchdog: Option<Watchdog>,
    runtime: tokio::runtime::Runtime,
}

/// What `setup` came to.
struct Setup {
    left: Left,
    /// That of its tools when it ran.
    generation: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Test,
    Setup,
    Teardown,
}

impl Worker {
    pub fn new(context: &Arc<Context>) -> Result<Worker, Diagnostics> {
        let (job, bindings) = (&context.job, context.bindings.as_ref());
        Ok(Worker {
            tools: Tools::new(job, &context.site, bindings, &mut lock(&context.secrets))?,
            context: context.clone(),
            constants: context.constants.clone(),
            setup: None,
            watchdog: bindings
                .filter(|_| !job.settings.options.step)
                .map(|_| Watchdog::start(job.settings.limits, context.interrupt.clone())),
            runtime: super::runtime()?,
        })
    }

    pub fn only_instance(&self) -> Option<String> {
        self.tools.only_instance(&self.context.site.used)
    }

    pub fn survey(&mut self, events: &mut Vec<Event>) -> Result<(), Diagnostics> {
        let (context, tools, mut conflicts) =
            (&self.context, &mut self.tools, Diagnostics::default());
        let (suite, secrets) = (&context.job.suite, std::mem::take(&mut *lock(&context.secrets)));
        let all = async {
            for &tool in &context.site.used {
                let protocols: Vec<String> = suite.tools[tool.index()]
                    .protocols
                    .iter()
                    .map(|id| suite.interface[*id].dotted_name())
                    .collect();
                let (report, reflected) =
                    survey::survey(tools, tool, &protocols, &secrets, &mut |text| {
                        eprintln!("note: {text}")
                    })
                    .await;
                conflicts.extend(
                    reflected
                        .iter()
                        .flat_map(|reflected| survey::conflicts(suite, tool, reflected)),
                );
                events.push(Event::Surveyed(Box::new(report)));
            }
        };
        self.runtime.block_on(async {
            tokio::select! {
                () = all => {}
                () = context.interrupt.reached(1) => {}
            }
        });
        *lock(&context.secrets) = secrets;
        conflicts.or(())
    }

    pub fn run_test(&mut self, test: usize, recorder: &mut dyn Recorder) -> Verdict {
        let context = self.context.clone();
        let suite = &context.job.suite;
        if let Some(fixture) = suite.fixture.as_ref().filter(|_| context.interrupt.count() == 0) {
            // A tool that was started again has lost what `setup` did to it.
            let is_due = |setup: &Setup| {
                setup.left.is_set_up
                    && setup.generation != self.tools.generation(&fixture.needs.tools)
            };
            if self.setup.as_ref().is_none_or(is_due) {
                self.set_up(fixture, recorder);
            }
        }
        self.run(&suite.plans[test], test, Part::Test, recorder).verdict
    }

    pub fn run_on_demand(&mut self, recorder: &mut dyn Recorder) {
        let context = self.context.clone();
        let chosen = || async {
            tokio::select! {
                biased;
                () = context.interrupt.reached(1) => None,
                choice = context.interrupt.next_choice() => choice.filter(|test| *test < context.job.suite.plans.len()),
            }
        };
        while let Some(test) = self.runtime.block_on(chosen()) {
            self.run_test(test, recorder);
        }
        self.tear_down(recorder);
    }

    fn set_up(&mut self, fixture: &Plan, recorder: &mut dyn Recorder) {
        let context = self.context.clone();
        self.tear_down(recorder);
        self.constants.clone_from(&context.constants);
        let left = self.run(fixture, context.job.suite.plans.len(), Part::Setup, recorder);
        for (at, constant) in context.job.suite.constants.iter().enumerate() {
            if matches!(self.constants[at], Err(Fault::Unset)) {
                self.constants[at] = context.scope(&self.constants, &left.slots).eval(constant);
            }
        }
        self.setup = Some(Setup { left, generation: self.tools.generation(&fixture.needs.tools) });
    }

    pub fn tear_down(&mut self, recorder: &mut dyn Recorder) -> Verdict {
        let context = self.context.clone();
        let Some(fixture) = context.job.suite.fixture.as_ref().filter(|_| self.setup.is_some())
        else {
            return Verdict::Pass;
        };
        let verdict =
            self.run(fixture, context.job.suite.plans.len() + 1, Part::Teardown, recorder).verdict;
        self.setup = None;
        verdict
    }

    fn run(&mut self, plan: &Plan, index: usize, part: Part, recorder: &mut dyn Recorder) -> Left {
        let Worker { tools, context, constants, setup, watchdog, runtime } = self;
        let setup = setup.as_ref().map(|setup| &setup.left);
        let refusal = setup
            .filter(|setup| part == Part::Test && !setup.is_set_up)
            .map(|_| "the test did not run, because `setup` did not pass");
        let left = runtime.block_on(async {
            // Lets the connections notice what became of them since the last test.
            tokio::task::yield_now().await;
            let mut notice = |text| recorder.record(&Event::Notice(text));
            let acquired = tokio::select! {
                biased;
                () = context.interrupt.reached(if part == Part::Teardown { 2 } else { 1 }) => Err("the run was interrupted before this test"),
                Some(refusal) = std::future::ready(refusal) => Err(refusal),
                acquired = tools.acquire(&plan.needs.tools, &mut notice) => Ok(acquired),
            };
            let _watched = watchdog.as_ref().map(Watchdog::watch);
            let mut machine = Machine::start(context, tools, constants, recorder, plan, index);
            setup.into_iter().for_each(|setup| machine.inherit(setup, part == Part::Teardown));
            let is_cleanup = |op: &Op| matches!(op, Op::Cleanup);
            let from = match (acquired, part) {
                (Err(refusal), _) => (machine.find(error(refusal)), None).1,
                (Ok(acquired), Part::Teardown) => {
                    acquired.err().into_iter().for_each(|finding| machine.find(finding));
                    plan.nodes.iter().position(|node| is_cleanup(&node.op)).map(NodeId::new)
                }
                (Ok(Ok(())), _) => Some(NodeId(0)),
                (Ok(Err(finding)), _) => (machine.find(finding), Some(plan.nodes[0].sinks.comm_failure)).1,
            };
            if let Some(from) = from {
                machine.run(from, part == Part::Setup, part != Part::Teardown).await;
            }
            let start = Instant::now();
            while machine.has_lost_contact() && tools.any_started() && !tools.any_exited() && start.elapsed() < EXIT_GRACE {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            for (tool, text) in tools.new_output() {
                let text = machine.secrets().mask_output(text);
                machine.record(&Event::Output { tool, text });
            }
            tools.reap().into_iter().for_each(|finding| machine.find(finding));
            machine.finish(index)
        });
        left.lost.iter().for_each(|tool| tools.forget(*tool));
        tools.release();
        left
    }
}
