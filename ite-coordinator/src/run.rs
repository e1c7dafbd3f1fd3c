//! `ite run`

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ite_codegen::files;
use ite_core::outline::Outline;
use ite_core::{Diagnostic, Verdict};
use ite_driver::{Executor, Selection, TagExpr};
use ite_runtime::log::{self, LogWriter};
use ite_runtime::report::{Console, Junit};

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A project, or files and folders in one [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests whose names hold this text
    #[arg(long = "name", value_name = "TEXT")]
    names: Vec<String>,
    /// Run only the tests whose tags satisfy this, as in 'smoke && !slow'
    #[arg(long = "tag", value_name = "EXPR")]
    tags: Vec<TagExpr>,
    /// Use the tools of this profile in ite.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the run log here [default: a new file in the project's .ite-runs]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

pub fn paths_or_here(paths: &[PathBuf]) -> Vec<PathBuf> {
    if paths.is_empty() { vec![".".into()] } else { paths.to_vec() }
}

pub fn run(arguments: Arguments) -> Outcome {
    if arguments.junit.is_some() && arguments.junit == arguments.log {
        return Err(Diagnostic::error("`--junit` and `--log` name one file").into());
    }
    arguments.junit.as_deref().map(clear_report).transpose()?;
    let paths = paths_or_here(&arguments.paths);
    let (mut project, mut warnings) =
        (ite_driver::open(&paths, arguments.profile.as_deref())?, Default::default());
    let job = ite_driver::compile(&mut project, &paths, &mut warnings);
    terminal::diagnose(&warnings);
    let mut job = job?;
    Selection { names: arguments.names, tags: arguments.tags }.apply(&mut job.suite)?;
    let job = Arc::new(job);
    let mut executor = Executor::prepare(&project, &job)?;

    let outline = Outline::of(&job.suite);
    let mut log = match arguments.log {
        Some(path) => Some(LogWriter::create(path, &outline)?),
        // A project that cannot be written to can still be run.
        None => LogWriter::create_in(&job.settings.root.join(log::FOLDER), &outline)
            .map_err(|error| terminal::diagnose(&[error.into_warning()]))
            .ok(),
    };
    let mut console =
        Console::new(&outline, io::stdout().lock(), terminal::has_colour(&io::stdout()));
    let mut junit = arguments.junit.as_ref().map(|_| Junit::new(&outline));
    ite_runtime::on_signals(executor.interrupter()?)?;
    executor.run(&mut (&mut log, (&mut console, &mut junit)));

    let report = junit.zip(arguments.junit).map(|(junit, path)| {
        files::write(&path, junit.finish().map_err(Diagnostic::error)?.as_bytes())
    });
    let unwritten: Vec<Diagnostic> = [report, log.as_mut().map(LogWriter::finish)]
        .into_iter()
        .flatten()
        .filter_map(Result::err)
        .collect();
    terminal::diagnose(&unwritten);
    Ok(if console.count(Verdict::Fail) > 0 {
        Answer::No
    } else if console.count(Verdict::Pass) < job.suite.plans.len() || !unwritten.is_empty() {
        Answer::None
    } else {
        Answer::Yes
    })
}

/// Removes an earlier report, which would pass for this run's if this run wrote none.
fn clear_report(path: &Path) -> Result<(), Diagnostic> {
    if path.is_dir()
        || ["ite", "proto", "idl", "toml"].iter().any(|own| files::has_extension(path, own))
    {
        return Err(Diagnostic::error(format!(
            "{} is no place for a report",
            files::display(path)
        ))
        .note("`--junit` takes the name of the file to write"));
    }
    if path.is_file() && files::read_source(path)?.text.contains("<testsuites") {
        std::fs::remove_file(path).map_err(|error| files::io_error("replace", path, &error))?;
    }
    Ok(())
}
