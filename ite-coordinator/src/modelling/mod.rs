//! The commands that make and use models.

pub mod compare;
pub mod conform;
pub mod derive;
pub mod explore;
pub mod learn;
pub mod mock;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use ite_core::Diagnostic;
use ite_core::model::Alphabet;
use ite_driver::{Declarations, Live, Named, Refusal, bindings};
use ite_models::space::DEFAULT_LIMIT;
use ite_runtime::Signal;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Whereabouts {
    /// The project that declares the model [default: the current folder's project]
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// Give up after so many states
    #[arg(long, value_name = "STATES", default_value_t = DEFAULT_LIMIT)]
    limit: usize,
}

impl Whereabouts {
    fn open(&self, name: &str) -> Result<Named, Refusal> {
        Named::open(name, self.project.as_ref(), None)
    }

    fn space<'a>(&self, named: &'a Named) -> Result<ite_models::space::Space<'a>, Diagnostic> {
        let mut space = named.space()?;
        space.limit = self.limit.min(u32::MAX as usize / 2);
        Ok(space)
    }
}

/// Starts the tools of an alphabet. A signal ends their work after its cleanup.
fn start<'a>(
    all: &Declarations,
    alphabet: &'a Alphabet,
    instances: usize,
) -> Result<Vec<Live<'a>>, Refusal> {
    let project = all.project.as_ref().filter(|_| alphabet.plan.is_some());
    let project = project.ok_or_else(|| {
        Diagnostic::error(format!("the inputs of `{}` call no tool", alphabet.name))
    })?;
    if !alphabet.has_reset {
        let error = all
            .models
            .suite
            .error(alphabet.span, "there is no `reset`, so each run would go on from the last");
        return Err(error.note("if the system keeps no state, write `reset {}`").into());
    }
    let systems = Live::start(project, &all.models.suite, alphabet, instances, &INTERRUPTED)?;
    let controllers: Vec<_> = systems.iter().map(Live::controller).collect();
    ite_runtime::on_signals(move || {
        INTERRUPTED.store(true, Ordering::SeqCst);
        controllers.iter().for_each(|controller| controller(Signal::Interrupt));
    })?;
    Ok(systems)
}

/// The clauses that reset the tools of a model file, and the step for each of its labels.
fn binding(
    named: &Named,
    tool: &str,
    reset: Option<&str>,
) -> (String, impl Fn(&str) -> String + use<>) {
    let (script, prefix) = (named.script().unwrap_or_default(), format!("{tool}."));
    let clauses = reset.map_or(script.clauses, |block| bindings::reset(tool, block));
    let step = move |label: &str| {
        let usual = || {
            format!(
                "{prefix}{}{}",
                label.trim_start_matches(&prefix),
                if label.contains('(') { "" } else { "()" }
            )
        };
        script.calls.get(label).cloned().unwrap_or_else(usual)
    };
    (clauses, step)
}

fn no_answer(error: Diagnostic) -> Refusal {
    Refusal { diagnostics: error.into(), no_answer: true }
}

fn indented(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    ite_core::diagnostic::printable(
        &lines.into_iter().map(|line| format!("  {}\n", line.as_ref())).collect::<String>(),
    )
}
