//! Joins the compiler and the runtime: opens a project, selects tests, and gives an executor.
//!
//! A project has one verdict however it is run, because every caller comes through here.
//!
//! This crate is a part of the `ite` command, and its API may change with any release.

mod adapter;
pub mod bindings;
mod history;
mod live;
mod models;
pub mod recorded;
mod reflection;
mod selection;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ite_codegen::Loaded;
use ite_codegen::project::Project;
use ite_core::config::Job;
use ite_core::{Diagnostic, Diagnostics};
use ite_runtime::pipe::Remote;
use ite_runtime::report::Recorder;
use ite_runtime::{Interrupt, Runner, Signal};

pub use history::{Earlier, at_revision};
pub use live::Live;
pub use models::{Declarations, Named, Stopped};
pub use selection::{Selection, Shard, TagExpr};

/// Opens the project that `paths` lie in, or else the one around the current folder.
pub fn open(paths: &[PathBuf], profile: Option<&str>) -> Result<Project, Diagnostics> {
    let mut project = Project::open(
        &Project::find(paths.first().map_or(Path::new("."), PathBuf::as_path))?,
        profile,
    )?;
    project.settings.ite = std::env::current_exe().ok();
    Ok(project)
}

/// Why something was not done.
pub struct Refusal {
    pub diagnostics: Diagnostics,
    /// The input may be fine, but a tool that had to be asked gave no answer.
    pub no_answer: bool,
}

impl<D: Into<Diagnostics>> From<D> for Refusal {
    fn from(diagnostics: D) -> Refusal {
        Refusal { diagnostics: diagnostics.into(), no_answer: false }
    }
}

/// The project's interface: from its IDL, or else from its tools.
pub fn load(project: &mut Project) -> Result<Loaded, Refusal> {
    let warnings = reflection::reflect(project)?;
    let mut loaded = project.idl.load()?;
    loaded.warnings.extend(warnings);
    Ok(loaded)
}

/// Compiles the tests at or below `paths`. Warnings are added to `warnings`, whatever the result.
pub fn compile(
    project: &mut Project,
    paths: &[PathBuf],
    warnings: &mut Diagnostics,
) -> Result<Job, Refusal> {
    let loaded = load(project)?;
    warnings.extend(loaded.warnings);
    let mut job = project.compile(loaded.interface, paths, project.adapter.is_some())?;
    warnings.extend(job.suite.warnings.drain(..));
    Ok(job)
}

pub type Controller = Arc<dyn Fn(Signal) + Send + Sync>;

/// A job that is ready to run: in this process, or in that of the project's adapter.
pub enum Executor {
    InProcess(Box<Runner>, Interrupt),
    Adapter(Remote),
}

impl Executor {
    /// Builds the adapter, if the project has one, and checks all that needs no tool.
    pub fn prepare(project: &Project, job: &Arc<Job>) -> Result<Executor, Diagnostics> {
        let Some(adapter) = &project.adapter else {
            let interrupt = Interrupt::default();
            return Ok(Executor::InProcess(
                Box::new(Runner::new(job.clone(), None, interrupt.clone())?),
                interrupt,
            ));
        };
        Remote::start(&adapter::build(adapter)?, job).map(Executor::Adapter)
    }

    /// Asks the tools what they are. It is an error if one's interface conflicts with the project's.
    pub fn survey(&mut self) -> Result<(), Diagnostics> {
        match self {
            Executor::InProcess(runner, _) => runner.survey(),
            Executor::Adapter(remote) => remote.survey(),
        }
    }

    /// A function that any thread can signal the run with. After an interrupt, cleanup still runs.
    pub fn controller(&self) -> Result<Controller, Diagnostic> {
        Ok(match self {
            Executor::InProcess(_, interrupt) => {
                let interrupt = interrupt.clone();
                Arc::new(move |signal| interrupt.send(signal))
            }
            Executor::Adapter(remote) => {
                Arc::new(remote.controller().map_err(|error| Diagnostic::error(error.to_string()))?)
            }
        })
    }

    pub fn run(&mut self, recorder: &mut dyn Recorder) {
        match self {
            Executor::InProcess(runner, _) => runner.run_all(recorder),
            Executor::Adapter(remote) => remote.run_all(recorder),
        }
    }
}
