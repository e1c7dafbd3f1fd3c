//! Ends a process whose engine is stuck.
//!
//! The engine keeps its limits between the turns of a block. The integrator's code may never give
//! that turn back, and then only another thread can act.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use ite_core::config::RunLimits;

use crate::{Interrupt, lock};

/// How much longer than its limits a test may take.
const SLACK: Duration = Duration::from_secs(3);

/// Holds when the running test started.
pub struct Watchdog(Arc<Mutex<Option<Instant>>>);

pub struct Watched<'a>(&'a Watchdog);

impl Watchdog {
    pub fn start(limits: RunLimits, interrupt: Interrupt) -> Watchdog {
        let started = Arc::default();
        let seen = Arc::downgrade(&started);
        std::thread::spawn(move || look_after(&seen, limits, &interrupt));
        Watchdog(started)
    }

    pub fn watch(&self) -> Watched<'_> {
        *lock(&self.0) = Some(Instant::now());
        Watched(self)
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        *lock(&self.0.0) = None;
    }
}

fn look_after(started: &Weak<Mutex<Option<Instant>>>, limits: RunLimits, interrupt: &Interrupt) {
    let mut requests: [Option<Instant>; 2] = [None; 2];
    while let Some(start) = started.upgrade().map(|started| *lock(&started)) {
        for request in requests.iter_mut().take(interrupt.count() as usize) {
            request.get_or_insert_with(Instant::now);
        }
        let allowed = [
            (start, limits.test_time + limits.cleanup_time),
            (requests[0], limits.cleanup_time),
            (requests[1], Duration::ZERO),
        ];
        if start.is_some()
            && allowed
                .iter()
                .any(|(since, limit)| since.is_some_and(|since| since.elapsed() > *limit + SLACK))
        {
            let message =
                "error: a comparison, a block's code or a tool in this process does not return\n";
            let _ = std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes());
            std::process::exit(3);
        }
        std::thread::sleep(Duration::from_millis(250));
    }
}
