//! Runs tests for the browser, one run at a time.
//!
//! A traced test always pauses before each step. Whether it goes on at once, after a delay or on a
//! click is decided here, so the engine needs to know nothing of breakpoints.

pub mod page;
mod trace;

use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ite_core::config::RunOptions;
use ite_core::outline::Outline;
use ite_core::{Diagnostic, Diagnostics, Event};
use ite_driver::Executor;
use ite_runtime::Signal;
use ite_runtime::log::{self, LogWriter};
use ite_runtime::report::Recorder;

use crate::diagram::Calls;
use crate::store::Origin;
use crate::web::{Outcome, Problem};
use crate::workspace::{Compilation, Document};
use crate::{Studio, lock};
use trace::{Follower, Phase, Trace, Traced};

pub struct Tracer {
    profile: Option<String>,
    /// The latest run.
    trace: Mutex<Trace>,
    changed: Condvar,
}

/// What to run.
pub struct Order {
    /// One case of one test. Nothing runs the whole project.
    pub test: Option<(Document, usize, usize)>,
    pub is_paused: bool,
    pub user: String,
    pub is_confined: bool,
}

impl Tracer {
    pub fn new(profile: Option<String>) -> Tracer {
        Tracer { profile, trace: Mutex::default(), changed: Condvar::new() }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Trace) -> T) -> T {
        let mut trace = lock(&self.trace);
        trace.revision += 1;
        self.changed.notify_all();
        change(&mut trace)
    }

    fn wait_until(&self, most: Duration, holds: impl Fn(&Trace) -> bool) -> MutexGuard<'_, Trace> {
        let waited =
            self.changed.wait_timeout_while(lock(&self.trace), most, |trace| !holds(trace));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Stops any run, and waits for its cleanup.
    pub fn shut_down(&self) {
        self.update(Trace::stop);
        drop(self.wait_until(Duration::MAX, |trace| !trace.is_busy()));
    }

    /// Lets a run go on whenever it has paused and nobody wants it to.
    fn keep_pace(&self) {
        loop {
            let is_due = |trace: &Trace| !trace.is_paused && !trace.waiting.is_empty();
            let (since, is_over) = {
                let trace = self
                    .wait_until(Duration::MAX, |trace| is_due(trace) || trace.controller.is_none());
                (Instant::now(), trace.controller.is_none())
            };
            if is_over {
                return;
            }
            let delay = lock(&self.trace).delay;
            drop(self.wait_until(delay, |trace| !is_due(trace) || trace.delay != delay));
            self.update(|trace| {
                if is_due(trace) && since.elapsed() >= trace.delay {
                    trace.step();
                }
            });
        }
    }
}

fn start(studio: &Arc<Studio>, order: Order) -> Outcome {
    studio.tracer.update(|trace| {
        if trace.is_busy() {
            return Err(Problem::conflict("a run is under way: stop it on the page Tracer first"));
        }
        let old = std::mem::take(trace);
        let subject =
            order.test.as_ref().map(|(document, item, case)| (document.name.clone(), *item, *case));
        let is_same = order.test.as_ref().zip(old.traced.as_ref()).is_some_and(
            |((document, item, _), own)| {
                own.source.text == document.source.text && own.item == *item
            },
        );
        let breakpoints = if is_same { old.breakpoints } else { Vec::<Range<usize>>::new() };
        *trace = Trace {
            revision: old.revision,
            delay: old.delay,
            phase: Phase::Preparing,
            is_paused: order.is_paused,
            subject,
            breakpoints,
            ..Trace::default()
        };
        Ok(())
    })?;
    let studio = studio.clone();
    std::thread::spawn(move || {
        let outcome = std::thread::scope(|scope| scope.spawn(|| run(&studio, &order)).join());
        studio.tracer.update(|trace| {
            trace.phase = match outcome {
                Ok(Ok(run)) => Phase::Finished(run),
                Ok(Err(problem)) => Phase::Refused(problem.message),
                Err(_) => Phase::Refused("the run has crashed".to_owned()),
            };
        });
    });
    Ok(())
}

/// Opens the project anew, as `ite run` does. Gives the stored run.
fn run(studio: &Studio, order: &Order) -> Outcome<i64> {
    let (tracer, root) = (&studio.tracer, &studio.workspace.root);
    let mut project = ite_driver::open(std::slice::from_ref(root), tracer.profile.as_deref())?;
    let interface =
        ite_driver::load(&mut project).map_err(|refusal| refusal.diagnostics)?.interface;
    let file = order.test.as_ref().map(|(document, ..)| (document, document.source.text.as_str()));
    let compile = if file.is_some() { ite_lang::trace } else { ite_lang::analyse };
    let compiled = Compilation { file, is_confined: order.is_confined }
        .compile(&project, interface, compile)?;
    let calls = Calls::of(&compiled.analysis, compiled.file);
    let mut suite = compiled.analysis.errors.or(compiled.analysis.suite)?;
    if let Some((document, item, case)) = &order.test {
        let extent = ite_lang::syntax::parse(&document.source, 0)
            .extents
            .get(*item)
            .copied()
            .unwrap_or_default();
        let own = suite
            .plans
            .into_iter()
            .filter(|plan| extent.range().contains(&(plan.span.start as usize)));
        suite.plans = own.skip(*case).take(1).collect();
    }
    ite_driver::Selection::default().apply(&mut suite)?;

    let mut job = project.job(suite);
    job.settings.options =
        RunOptions { step: file.is_some(), confined: order.is_confined, ..RunOptions::default() };
    let job = Arc::new(job);
    let traced = order.test.as_ref().map(|(document, item, _)| {
        Arc::new(Traced {
            job: job.clone(),
            source: document.source.clone(),
            file: compiled.file,
            item: *item,
            calls,
        })
    });
    tracer.update(|trace| (trace.traced, trace.total) = (traced, job.suite.plans.len()));
    let mut executor = Executor::prepare(&project, &job)?;
    let controller = executor.controller()?;
    let _ending = Ending(tracer);
    let is_stopped =
        tracer.update(|trace| (trace.controller = Some(controller), trace.stops > 0).1);
    if !is_stopped {
        executor.survey()?;
    }
    if lock(&tracer.trace).stops > 0 {
        return Err(Diagnostics::from(Diagnostic::error(
            "the run was stopped before its first step",
        ))
        .into());
    }

    let outline = Outline::of(&job.suite);
    let mut log = LogWriter::create_in(&root.join(log::FOLDER), &outline)?;
    tracer.update(|trace| trace.phase = Phase::Running);
    std::thread::scope(|scope| {
        let _ending = Ending(tracer);
        scope.spawn(|| tracer.keep_pace());
        executor.run(&mut Watcher {
            tracer,
            follower: Follower::new(&job.suite, &outline),
            log: &mut log,
        });
    });
    drop(executor);
    log.finish()?;
    let is_stepped = tracer.update(|trace| trace.was_held || trace.stops > 0);
    studio.store.add_own(
        &log.path,
        Origin {
            label: format!("the studio, by {}", order.user),
            system: String::new(),
            is_stepped,
        },
    )
}

/// Takes the controller away when it is dropped, which ends [`Tracer::keep_pace`].
struct Ending<'a>(&'a Tracer);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.update(|trace| trace.controller = None);
    }
}

struct Watcher<'a> {
    tracer: &'a Tracer,
    follower: Follower<'a>,
    log: &'a mut LogWriter,
}

impl Recorder for Watcher<'_> {
    fn record(&mut self, event: &Event) {
        if !matches!(event, Event::Variables(_) | Event::Paused { .. }) {
            self.log.record(event);
        }
        if self.follower.concerns(event) {
            self.tracer.update(|trace| self.follower.follow(trace, event));
        }
    }
}

impl Trace {
    fn signal(&self, signal: Signal) {
        self.controller.iter().for_each(|controller| controller(signal));
    }

    fn step(&mut self) {
        if self.waiting.pop_front().is_some() {
            self.signal(Signal::Step);
        }
    }

    /// The first stop leaves time for cleanup, and the second does not.
    fn stop(&mut self) {
        if self.is_busy() {
            self.stops += 1;
            self.waiting.clear();
            self.signal(Signal::Interrupt);
        }
    }
}
