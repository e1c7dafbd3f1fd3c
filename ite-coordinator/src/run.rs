//! `ite run`

use std::path::PathBuf;
use std::sync::Arc;

use ite_core::config::RunOptions;
use ite_core::outline::Outline;
use ite_core::{Diagnostic, Verdict};
use ite_driver::{Executor, Selection, Shard, TagExpr};
use ite_report::Run;
use ite_runtime::Signal;
use ite_runtime::log::{self, LogWriter};

use crate::progress::Progress;
use crate::report::Reports;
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
    /// Run only the I-th of N shares of the tests; `ite report` merges their logs
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Use the tools of this profile in ite.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Run up to N tests at once, each worker with its own instance of every started tool
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Skip the remaining tests once one has not passed
    #[arg(long)]
    fail_fast: bool,
    /// Pause before each step, and show what it sends and gets
    #[arg(long)]
    step: bool,
    /// Record the values of request metadata, apart from secrets
    #[arg(long)]
    record_metadata: bool,
    #[command(flatten)]
    reports: Reports,
    /// Write the run log here [default: a new file in the project's .ite-runs]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

pub fn paths_or_here(paths: &[PathBuf]) -> Vec<PathBuf> {
    if paths.is_empty() { vec![".".into()] } else { paths.to_vec() }
}

pub fn run(arguments: Arguments) -> Outcome {
    arguments.reports.clear(arguments.log.as_slice())?;
    let paths = paths_or_here(&arguments.paths);
    let (mut project, mut warnings) =
        (ite_driver::open(&paths, arguments.profile.as_deref())?, Default::default());
    let job = ite_driver::compile(&mut project, &paths, &mut warnings);
    terminal::diagnose(&warnings);
    let mut job = job?;
    Selection { names: arguments.names, tags: arguments.tags, shard: arguments.shard }
        .apply(&mut job.suite)?;
    let Arguments { jobs, fail_fast, step, record_metadata, .. } = arguments;
    job.settings.options =
        RunOptions { jobs: jobs.into(), fail_fast, step, record_metadata, ..RunOptions::default() };
    let job = Arc::new(job);
    let mut executor = Executor::prepare(&project, &job)?;
    let (controller, signalled) = (executor.controller()?, executor.controller()?);
    ite_runtime::on_signals(move || signalled(Signal::Interrupt))?;
    executor.survey()?;

    let (outline, mut spare) = (Outline::of(&job.suite), None);
    let log = match arguments.log {
        Some(path) => LogWriter::create(path, &outline)?,
        // A project that cannot be written to can still be run.
        None => LogWriter::create_in(&job.settings.root.join(log::FOLDER), &outline).or_else(
            |error| {
                let folder = tempfile::tempdir().map_err(|_| error.clone())?;
                terminal::diagnose(&[error.into_warning()]);
                LogWriter::create_in(spare.insert(folder).path(), &outline)
            },
        )?,
    };
    let mut progress = Progress::new(&outline, log, controller, step);
    executor.run(&mut progress);

    let (verdict, path, mut unwritten) = progress.finish();
    if arguments.reports.any() {
        let written = match path.is_file() {
            true => Run::of(&path, &outline).map(|run| arguments.reports.write(&run)),
            false => Err(Diagnostic::error(format!(
                "the reports are made from the log, and {} is no file",
                path.display()
            ))),
        };
        unwritten.extend(written.unwrap_or_else(|error| vec![error]));
    }
    terminal::diagnose(&unwritten);
    Ok(if verdict == Verdict::Pass && !unwritten.is_empty() {
        Answer::None
    } else {
        verdict.into()
    })
}
