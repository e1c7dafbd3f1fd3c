//! Asking a run to end early.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use ite_core::Diagnostic;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::sync::Notify;

/// The first request ends the present test after its cleanup. The second ends the cleanup too.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<(AtomicU32, Notify)>);

/// One Ctrl-C often arrives twice, from the terminal and from a parent process.
const ECHO: Duration = Duration::from_secs(1);

impl Interrupt {
    pub fn request(&self) {
        self.0.0.fetch_add(1, Ordering::SeqCst);
        self.0.1.notify_waiters();
    }

    /// For one request that may be heard of by two ways.
    pub(crate) fn raise_to(&self, count: u32) {
        self.0.0.fetch_max(count, Ordering::SeqCst);
        self.0.1.notify_waiters();
    }

    pub fn count(&self) -> u32 {
        self.0.0.load(Ordering::SeqCst)
    }

    /// Ends once there have been `count` requests.
    pub(crate) async fn reached(&self, count: u32) {
        loop {
            let notified = self.0.1.notified();
            if self.count() >= count {
                return;
            }
            notified.await;
        }
    }
}

/// Calls `request` for each SIGINT, SIGTERM and SIGHUP, from now on.
pub fn on_signals(mut request: impl FnMut() + Send + 'static) -> Result<(), Diagnostic> {
    let failed =
        |error| Diagnostic::error(format!("cannot watch for signals: {}", crate::cause(&error)));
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
