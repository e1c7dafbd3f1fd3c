//! Asking a run to end early, and letting it go on under `--step`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use ite_core::Diagnostic;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::sync::Notify;

#[derive(Clone, Copy)]
pub enum Signal {
    Interrupt,
    /// Run one more step.
    Step,
    /// Pause no more.
    Continue,
    /// Tells a run that waits for it which test or which input comes next, or that none does.
    Choose(Option<u32>),
}

impl Signal {
    pub(crate) fn encode(self) -> [u8; 5] {
        let (sort, [a, b, c, d]) = match self {
            Signal::Interrupt => (0, [0; 4]),
            Signal::Step => (1, [0; 4]),
            Signal::Continue => (2, [0; 4]),
            Signal::Choose(None) => (3, [0; 4]),
            Signal::Choose(Some(choice)) => (4, choice.to_le_bytes()),
        };
        [sort, a, b, c, d]
    }

    pub(crate) fn decode([sort, choice @ ..]: [u8; 5]) -> Option<Signal> {
        let all = [
            Signal::Interrupt,
            Signal::Step,
            Signal::Continue,
            Signal::Choose(None),
            Signal::Choose(Some(u32::from_le_bytes(choice))),
        ];
        all.get(usize::from(sort)).copied()
    }
}

#[derive(Default)]
struct State {
    requests: AtomicU32,
    stepping: AtomicBool,
    /// The steps that may run without a pause.
    steps: AtomicU32,
    choices: std::sync::Mutex<std::collections::VecDeque<Option<u32>>>,
    changed: Notify,
}

/// The first request ends the present test after its cleanup. The second ends the cleanup too.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<State>);

/// One Ctrl-C often arrives twice, from the terminal and from a parent process.
const ECHO: Duration = Duration::from_secs(1);

impl Interrupt {
    pub fn request(&self) {
        self.send(Signal::Interrupt);
    }

    pub fn send(&self, signal: Signal) {
        match signal {
            Signal::Interrupt => _ = self.0.requests.fetch_add(1, Ordering::SeqCst),
            Signal::Step => _ = self.0.steps.fetch_add(1, Ordering::SeqCst),
            Signal::Continue => self.set_stepping(false),
            Signal::Choose(choice) => crate::lock(&self.0.choices).push_back(choice),
        }
        self.0.changed.notify_waiters();
    }

    pub(crate) fn set_stepping(&self, on: bool) {
        self.0.stepping.store(on, Ordering::SeqCst);
    }

    pub(crate) fn is_stepping(&self) -> bool {
        self.0.stepping.load(Ordering::SeqCst)
    }

    /// Ends once a step may run.
    pub(crate) async fn next_step(&self) {
        self.until(|| {
            self.0
                .steps
                .try_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1))
                .is_ok()
                || !self.is_stepping()
        })
        .await;
    }

    pub(crate) async fn next_choice(&self) -> Option<usize> {
        self.until(|| !crate::lock(&self.0.choices).is_empty()).await;
        crate::lock(&self.0.choices).pop_front()?.map(|choice| choice as usize)
    }

    /// For one request that may be heard of by two ways.
    pub(crate) fn raise_to(&self, count: u32) {
        self.0.requests.fetch_max(count, Ordering::SeqCst);
        self.0.changed.notify_waiters();
    }

    pub fn count(&self) -> u32 {
        self.0.requests.load(Ordering::SeqCst)
    }

    /// Ends once there have been `count` requests.
    pub(crate) async fn reached(&self, count: u32) {
        self.until(|| self.count() >= count).await;
    }

    async fn until(&self, holds: impl Fn() -> bool) {
        loop {
            let notified = self.0.changed.notified();
            if holds() {
                return;
            }
            notified.await;
        }
    }
}

/// Calls `request` for each SIGINT, SIGTERM and SIGHUP, from now on.
pub fn on_signals(mut request: impl FnMut() + Send + 'static) -> Result<(), Diagnostic> {
    let failed = |error| {
        Diagnostic::error(format!(
            "cannot watch for signals: {}",
            ite_core::diagnostic::cause(&error)
        ))
    };
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(failed)?;
    let watch = move || {
        let mut last: Option<Instant> = None;
        for _ in signals.forever() {
            if last.is_none_or(|last| last.elapsed() > ECHO) {
                last = Some(Instant::now());
                request();
            }
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop).map_err(failed)
}
