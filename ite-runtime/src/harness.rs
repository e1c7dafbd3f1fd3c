//! Runs a linked suite under `cargo test` and `cargo nextest run`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use ite_core::config::Job;
use ite_core::outline::Outline;
use ite_core::{Diagnostics, Event, Suite, Verdict};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::log::LogWriter;
use crate::report::{Recorder, TestResult};
use crate::{Bindings, Interrupt, Runner, lock};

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
            Some(Ok(session)) => session.run(index),
            Some(Err(errors)) => Err(errors.into()),
            None => Err("the suite was not prepared".into()),
        });
        let wanted = !arguments.is_filtered_out(&trial);
        selected.push(wanted);
        count += usize::from(wanted);
        trials.push(trial);
    }
    if !arguments.list && count > 0 {
        let mut selected = selected.into_iter();
        job.suite.plans.retain(|_| selected.next() == Some(true));
        *lock(&session) = Some(Session::new(Arc::new(job), &bindings));
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    if let Some(Ok(mut session)) = lock(&session).take() {
        session.log.record(&Event::RunFinished);
    }
    conclusion.exit_code()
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
    job: Arc<Job>,
    log: Option<LogWriter>,
}

/// Keeps the result of the test that has finished.
#[derive(Default)]
struct Latest {
    current: TestResult,
    finished: TestResult,
}

impl Recorder for Latest {
    fn record(&mut self, event: &Event) {
        if let Event::Notice(text) = event {
            eprintln!("note: {}", ite_core::diagnostic::printable(text));
        } else if let Some(result) = self.current.gather(event) {
            self.finished = result;
        }
    }
}

impl Session {
    fn new(job: Arc<Job>, bindings: &Bindings) -> Result<Session, Diagnostics> {
        let interrupt = Interrupt::default();
        let runner = Runner::new(job.clone(), Some(bindings), interrupt.clone())?;
        crate::on_signals(move || interrupt.request())?;
        // A log in the project would count as a change to it, and cause a rebuild.
        let folder =
            std::env::var_os("OUT_DIR").map(|out| PathBuf::from(out).join("ite").join("runs"));
        let log =
            folder.and_then(|folder| LogWriter::create_in(&folder, &Outline::of(&job.suite)).ok());
        Ok(Session { runner, job, log })
    }

    fn run(&mut self, test: usize) -> Result<(), Failed> {
        let mut latest = Latest::default();
        match self.runner.run_test(test, &mut (&mut latest, &mut self.log)) {
            Verdict::Pass => Ok(()),
            verdict => {
                let (suite, mut result) = (&self.job.suite, latest.finished);
                result.test = 0;
                let outline = Outline::of_tests(suite, &suite.plans[test..=test]);
                Err(format!(
                    "the verdict is {}\n\n{}",
                    verdict.name(),
                    result.explain(&outline, false).trim_end()
                )
                .into())
            }
        }
    }
}
