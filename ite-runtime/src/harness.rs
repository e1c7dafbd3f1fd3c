//! Runs a linked suite under `cargo test` and `cargo nextest run`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use ite_core::config::{Job, Settings};
use ite_core::outline::Outline;
use ite_core::{Diagnostics, Event, Suite, Verdict};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::log::LogWriter;
use crate::report::{Recorder, TestResult};
use crate::{Bindings, Interrupt, Runner, lock};

/// Names a folder for the logs of all processes, which `ite report` can merge.
const LOGS: &str = "ITE_LOGS";

/// The `main` of a test target that has `harness = false`.
///
/// ```text
/// fn main() -> std::process::ExitCode {
///     ite_runtime::harness::main(ite_runtime::include_suite!(), my_crate::generated_bindings())
/// }
/// ```
pub fn main(suite: &[u8], bindings: Bindings) -> ExitCode {
    // Tests take turns on their tools anyway, and one thread keeps them in order.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let mut job = match Job::decode(suite) {
        Ok(job) => job,
        Err(error) => {
            eprintln!("{}", error.render(false));
            return ExitCode::from(2);
        }
    };
    let session: Arc<Mutex<Option<Result<Session, Diagnostics>>>> = Arc::default();
    let (mut trials, mut selected, mut count) = (Vec::new(), Vec::new(), 0);
    for name in names(&job.suite) {
        let (session, index) = (session.clone(), count);
        let trial = Trial::test(name, move || match &mut *lock(&session) {
            Some(Ok(session)) => session
                .run(|runner, recorder| runner.run_test(index, recorder))
                .map_err(Failed::from),
            Some(Err(errors)) => Err(errors.into()),
            None => Err("the suite was not prepared".into()),
        });
        let wanted = !arguments.is_filtered_out(&trial);
        selected.push(wanted);
        count += usize::from(wanted);
        trials.push(trial);
    }
    if !arguments.list && count > 0 {
        job.suite.split(None, |position| selected[position]);
        job.suite.share = job.suite.share.filter(|_| std::env::var_os(LOGS).is_some());
        follow_crate(&mut job.settings);
        *lock(&session) = Some(Session::new(job, &bindings));
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    if let Some(Ok(mut session)) = lock(&session).take() {
        let teardown = session.run(Runner::tear_down);
        session.log.record(&Event::RunFinished);
        if let Err(text) = teardown {
            eprintln!("error: `teardown`: {text}");
            return ExitCode::from(101);
        }
    }
    conclusion.exit_code()
}

/// A nextest archive runs where the crate is now, which need not be where it was built.
fn follow_crate(settings: &mut Settings) {
    let Some((built, now)) =
        settings.crate_folder.as_ref().zip(std::env::var_os("CARGO_MANIFEST_DIR"))
    else {
        return;
    };
    let shared = built.iter().zip(&settings.root).take_while(|(a, b)| a == b).count();
    let moved = Path::new(&now)
        .ancestors()
        .nth(built.iter().count() - shared)
        .map(|base| base.join(settings.root.iter().skip(shared).collect::<PathBuf>()));
    settings.root =
        moved.filter(|root| root.join("ite.toml").is_file()).unwrap_or(settings.root.clone());
}

/// Each test's own name, with its file in front where another test has that name too.
fn names(suite: &Suite) -> Vec<String> {
    let mut counts: HashMap<&str, u32> = HashMap::new();
    suite.plans.iter().for_each(|plan| *counts.entry(&plan.name).or_default() += 1);
    let names = suite.plans.iter().map(|plan| {
        match counts[plan.name.as_str()] == 1 && !plan.name.starts_with(['-', '[']) {
            true => plan.name.clone(),
            false => format!("{}::{}", suite.sources[plan.span.file as usize].path, plan.name),
        }
    });
    names.collect()
}

struct Session {
    runner: Runner,
    outline: Outline<'static>,
    log: Option<LogWriter>,
}

/// Explains whatever does not pass: a test, or `setup` before it.
struct Explanations<'a> {
    outline: &'a Outline<'a>,
    current: TestResult,
    text: String,
}

impl Recorder for Explanations<'_> {
    fn record(&mut self, event: &Event) {
        if let Event::Notice(text) = event {
            eprintln!("note: {}", ite_core::diagnostic::printable(text));
        } else if let Some(result) = self.current.gather(event) {
            self.text += &result.explain(self.outline, false);
        }
    }
}

impl Session {
    fn new(job: Job, bindings: &Bindings) -> Result<Session, Diagnostics> {
        // It is needed until the process ends.
        let (job, interrupt) = (&*Box::leak(Box::new(Arc::new(job))), Interrupt::default());
        let mut runner = Runner::new(job.clone(), Some(bindings), interrupt.clone())?;
        crate::on_signals(move || interrupt.request())?;
        runner.survey()?;
        let outline = Outline::of(&job.suite);
        let log = match (std::env::var_os(LOGS), std::env::var_os("OUT_DIR")) {
            (Some(folder), _) => Some(LogWriter::create(
                Path::new(&folder).join(format!("{}.itelog", uuid::Uuid::new_v4())),
                &outline,
            )?),
            // A log in the project would count as a change to it, and cause a rebuild.
            (None, out) => out.and_then(|out| {
                LogWriter::create_in(&Path::new(&out).join("ite/runs"), &outline).ok()
            }),
        };
        Ok(Session { runner, outline, log })
    }

    fn run(
        &mut self,
        part: impl FnOnce(&mut Runner, &mut dyn Recorder) -> Verdict,
    ) -> Result<(), String> {
        let mut explanations = Explanations {
            outline: &self.outline,
            current: TestResult::default(),
            text: String::new(),
        };
        match part(&mut self.runner, &mut (&mut explanations, &mut self.log)) {
            Verdict::Pass => Ok(()),
            verdict => Err(format!(
                "the verdict is {}\n\n{}",
                verdict.name(),
                explanations.text.trim_end()
            )),
        }
    }
}
