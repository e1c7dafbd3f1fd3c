//! The engine: prepares a job, and has its workers run the tests.

mod alarm;
mod branches;
mod calls;
mod expect;
mod findings;
mod host;
mod machine;
mod metadata;
mod pacing;
mod pictures;
mod pool;
mod sequence;
mod streams;
mod watchdog;
mod worker;

use std::sync::{Arc, Mutex};

use ite_core::config::Job;
use ite_core::eval::{Evaluated, Fault, Scope};
use ite_core::event::Finding;
use ite_core::expr::{Expr, Input};
use ite_core::{Diagnostic, Diagnostics, Event, Plan, Value, Verdict};

use crate::block::{self, Bindings, Block};
use crate::interrupt::Interrupt;
use crate::report::Recorder;
use crate::secrets::Secrets;
use crate::tools::Site;
pub(crate) use host::environment;
pub use host::{System, confine};
pub(crate) use pool::record_unrun;
use worker::Worker;

/// Runs the tests of a job. Dropping it stops the tools that it started.
pub struct Runner {
    /// With `--jobs`, the others are there only while the tests run.
    worker: Worker,
    context: Arc<Context>,
    /// What the survey has to tell, until there is a recorder.
    surveyed: Vec<Event>,
}

/// What all workers of a run share.
struct Context {
    job: Arc<Job>,
    bindings: Option<Bindings>,
    /// The code of each block that a test calls.
    blocks: Vec<Option<Block>>,
    /// Those that depend on `setup` are unset.
    constants: Vec<Evaluated>,
    system: System,
    interrupt: Interrupt,
    secrets: Mutex<Secrets>,
    site: Site,
}

impl Context {
    fn scope<'a>(&'a self, constants: &'a [Evaluated], slots: &'a [Value]) -> Scope<'a> {
        Scope {
            slots,
            constants,
            host: Some(&self.system),
            ..Scope::empty(&self.job.suite.interface)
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
        system.is_confined = job.settings.options.confined;
        system.converters =
            bindings.map(|bindings| bindings.converters.clone()).unwrap_or_default();
        let used: Vec<_> =
            suite.all_plans().flat_map(|plan| plan.needs.tools.iter().copied()).collect();
        interrupt.set_stepping(job.settings.options.step);
        let mut context = Context {
            job: job.clone(),
            bindings: bindings.cloned(),
            blocks: vec![None; suite.interface.blocks.len()],
            constants: Vec::new(),
            system,
            interrupt,
            secrets: Mutex::default(),
            site: Site::new(&job, &used)?,
        };

        let (mut diagnostics, mut needed) =
            (Diagnostics::default(), vec![false; suite.constants.len()]);
        for plan in suite.all_plans() {
            plan.needs.constants.iter().for_each(|id| needed[id.index()] = true);
            diagnostics.extend(context.bind(plan));
            let in_metadata = metadata::variables_sent(suite, plan);
            for (input, span) in &plan.needs.inputs {
                match (context.scope(&[], &[]).eval(input), input) {
                    (Ok(value), Expr::Input(Input::Secret(_))) => {
                        secrets.add(value.as_bytes().unwrap_or_default())
                    }
                    (Ok(_), _) => {}
                    (Err(fault), _) => diagnostics.push(suite.error(*span, fault.to_string())),
                }
            }
            in_metadata
                .into_iter()
                .flat_map(environment)
                .for_each(|value| secrets.add(value.as_bytes()));
        }
        for (constant, needed) in suite.constants.iter().zip(needed) {
            let value = if needed {
                context.scope(&context.constants, &[]).eval(constant)
            } else {
                Err(Fault::Unset)
            };
            context.constants.push(value);
        }

        let context = Arc::new(Context { secrets: Mutex::new(secrets), ..context });
        let worker = Worker::new(&context).map_err(|errors| {
            errors.into_iter().chain(diagnostics.clone()).collect::<Diagnostics>()
        })?;
        diagnostics.or(Runner { worker, context, surveyed: Vec::new() })
    }

    /// Asks the tools what they are. It is an error if one's interface conflicts with the job's.
    pub fn survey(&mut self) -> Result<(), Diagnostics> {
        self.worker.survey(&mut self.surveyed)
    }

    pub fn run_all(&mut self, recorder: &mut dyn Recorder) {
        self.surveyed.drain(..).for_each(|event| recorder.record(&event));
        match self.context.job.settings.options.on_demand {
            true => self.worker.run_on_demand(recorder),
            false => pool::run(&self.context, &mut self.worker, recorder),
        }
        recorder.record(&Event::RunFinished);
    }

    /// Runs the test with this index in the job, after `setup` if that is due.
    pub fn run_test(&mut self, test: usize, recorder: &mut dyn Recorder) -> Verdict {
        self.surveyed.drain(..).for_each(|event| recorder.record(&event));
        self.worker.run_test(test, recorder)
    }

    /// Runs `teardown`, if `setup` has run.
    pub fn tear_down(&mut self, recorder: &mut dyn Recorder) -> Verdict {
        self.worker.tear_down(recorder)
    }
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime, Diagnostic> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| {
        Diagnostic::error(format!(
            "cannot start the engine: {}",
            ite_core::diagnostic::cause(&error)
        ))
    })
}

fn error(message: impl Into<String>) -> Finding {
    Finding { verdict: Verdict::Error, message: message.into(), ..Finding::default() }
}

impl Context {
    /// Finds the code of a test's blocks.
    fn bind(&mut self, plan: &Plan) -> Vec<Diagnostic> {
        let (suite, mut errors) = (&self.job.suite, Vec::new());
        for (id, span) in plan.blocks() {
            let (block, bound) = (&suite.interface[id], &mut self.blocks[id.index()]);
            let found = match &self.bindings {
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
