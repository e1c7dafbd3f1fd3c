//! The engine: prepares a job, and runs its tests one at a time.

mod calls;
mod findings;
mod host;
mod machine;
mod pacing;
mod streams;
mod watchdog;

use std::sync::Arc;
use std::time::Duration;

use ite_core::config::Job;
use ite_core::eval::{Evaluated, Fault, Scope};
use ite_core::event::Finding;
use ite_core::expr::{Expr, Input};
use ite_core::{Diagnostic, Diagnostics, Event, Plan, Verdict};

use crate::block::{self, Bindings, Block};
use crate::interrupt::Interrupt;
use crate::report::Recorder;
use crate::secrets::Secrets;
use crate::tools::Tools;
pub use host::System;
pub(crate) use host::environment;
use machine::Machine;
use watchdog::Watchdog;

/// How long a tool that gave no answer has to turn out to have exited.
const EXIT_GRACE: Duration = Duration::from_millis(50);

/// Runs the tests of a job. Dropping it stops the tools that it started.
pub struct Runner {
    // Dropped before the runtime, which their connections belong to.
    tools: Tools,
    context: Context,
    secrets: Secrets,
    /// Only an adapter holds code that may never return.
    watchdog: Option<Watchdog>,
    runtime: tokio::runtime::Runtime,
}

/// What all tests of a run read.
struct Context {
    job: Arc<Job>,
    /// The code of each block that a test calls.
    blocks: Vec<Option<Block>>,
    constants: Vec<Evaluated>,
    system: System,
    interrupt: Interrupt,
}

impl Context {
    fn scope<'a>(&'a self, slots: &'a [ite_core::Value]) -> Scope<'a> {
        Scope {
            interface: &self.job.suite.interface,
            slots,
            constants: &self.constants,
            host: Some(&self.system),
        }
    }
}

impl Runner {
    /// Checks all that can be checked before a tool is called. With `bindings`, every block runs
    /// their code; without, every block is driven by the interface.
    pub fn new(
        job: Arc<Job>,
        bindings: Option<&Bindings>,
        interrupt: Interrupt,
    ) -> Result<Runner, Diagnostics> {
        let (suite, mut secrets) = (&job.suite, Secrets::default());
        suite.secrets.iter().for_each(|secret| secrets.add(secret));
        let mut system = System::new(job.settings.root.clone());
        system.converters =
            bindings.map(|bindings| bindings.converters.clone()).unwrap_or_default();
        let blocks = vec![None; suite.interface.blocks.len()];
        let mut context =
            Context { job: job.clone(), blocks, constants: Vec::new(), system, interrupt };
        let mut diagnostics = Diagnostics::default();
        let mut needed = vec![false; suite.constants.len()];
        for plan in &suite.plans {
            plan.needs.constants.iter().for_each(|id| needed[id.index()] = true);
            diagnostics.extend(context.bind(plan, bindings));
            for (input, span) in &plan.needs.inputs {
                match (context.scope(&[]).eval(input), input) {
                    (Ok(value), Expr::Input(Input::Secret(_))) => {
                        secrets.add(value.as_bytes().unwrap_or_default())
                    }
                    (Ok(_), _) => {}
                    (Err(fault), _) => diagnostics.push(suite.error(*span, fault.to_string())),
                }
            }
        }
        for (constant, needed) in suite.constants.iter().zip(needed) {
            let value = if needed { context.scope(&[]).eval(constant) } else { Err(Fault::Unset) };
            context.constants.push(value);
        }
        let used: Vec<_> =
            suite.plans.iter().flat_map(|plan| plan.needs.tools.iter().copied()).collect();
        let tools = Tools::new(&job, &used, bindings, &mut secrets).map_err(|errors| {
            errors.into_iter().chain(diagnostics.clone()).collect::<Diagnostics>()
        })?;
        let watchdog =
            bindings.map(|_| Watchdog::start(job.settings.limits, context.interrupt.clone()));
        diagnostics.or(Runner { tools, context, secrets, watchdog, runtime: runtime()? })
    }

    pub fn run_all(&mut self, recorder: &mut dyn Recorder) {
        for test in 0..self.context.job.suite.plans.len() {
            self.run_test(test, recorder);
        }
        recorder.record(&Event::RunFinished);
    }

    /// Runs the test with this index in the job.
    pub fn run_test(&mut self, test: usize, recorder: &mut dyn Recorder) -> Verdict {
        let Runner { tools, context, secrets, watchdog, runtime } = self;
        let plan = &context.job.suite.plans[test];
        let verdict = runtime.block_on(async {
            // Lets the connections notice what became of them since the last test.
            tokio::task::yield_now().await;
            let acquired = tokio::select! {
                biased;
                () = context.interrupt.reached(1) => None,
                acquired = tools.acquire(&plan.needs.tools, |text| recorder.record(&Event::Notice(text))) => Some(acquired),
            };
            let _watched = watchdog.as_ref().map(Watchdog::watch);
            let mut machine = Machine::start(context, tools, secrets, recorder, test);
            match acquired {
                None => machine.find(error("the run was interrupted before this test")),
                Some(Ok(())) => machine.run(Default::default()).await,
                Some(Err(finding)) => {
                    machine.find(finding);
                    machine.run(plan.nodes[0].sinks.comm_failure).await;
                }
            }
            let start = std::time::Instant::now();
            while machine.lost_contact && tools.any_started() && !tools.any_exited() && start.elapsed() < EXIT_GRACE {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            tools.reap().into_iter().for_each(|finding| machine.find(finding));
            machine.finish(test)
        });
        tools.release();
        verdict
    }
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime, Diagnostic> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| {
        Diagnostic::error(format!("cannot start the engine: {}", crate::cause(&error)))
    })
}

fn error(message: impl Into<String>) -> Finding {
    Finding { verdict: Verdict::Error, message: message.into(), ..Finding::default() }
}

impl Context {
    /// Finds the code of a test's blocks.
    fn bind(&mut self, plan: &Plan, bindings: Option<&Bindings>) -> Vec<Diagnostic> {
        let (suite, mut errors) = (&self.job.suite, Vec::new());
        for (id, span) in plan.blocks() {
            let (block, bound) = (&suite.interface[id], &mut self.blocks[id.index()]);
            let found = match bindings {
                _ if bound.is_some() => continue,
                Some(bindings) => bindings.find(&suite.interface, block),
                None if suite.interface[block.protocol].own => Err((
                    format!("`{}` is written in Rust, so it needs an adapter", block.name),
                    "run `ite gen --out adapter`, and put `adapter = \"adapter\"` in ite.toml",
                )),
                None if block.needs_comparison() => Bindings::new().find(&suite.interface, block),
                None => Ok(block::described as Block),
            };
            match found {
                Ok(code) => *bound = Some(code),
                Err((message, advice)) => errors.push(suite.error(span, message).note(advice)),
            }
        }
        errors
    }
}
