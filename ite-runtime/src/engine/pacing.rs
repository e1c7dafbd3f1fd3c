//! When `within` and `during` try again.

use std::time::Duration;

const MILLISECOND: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub struct Pacing {
    pub stay: bool,
    pub period: Duration,
    pub every: Option<Duration>,
}

impl Pacing {
    /// How long to pause, and whether an attempt follows. `latency` is what the last one took.
    pub fn next(self, elapsed: Duration, latency: Duration) -> (Duration, bool) {
        let left = self.period.saturating_sub(elapsed);
        if self.stay {
            // The last attempt starts at the period's end, so all of the period is covered.
            let pause =
                self.every.unwrap_or((self.period / 20).clamp(MILLISECOND, 20 * MILLISECOND));
            return (pause.min(left), elapsed.saturating_sub(latency) < self.period);
        }
        let pause = self.every.unwrap_or((elapsed / 4).clamp(MILLISECOND, 50 * MILLISECOND));
        // One attempt starts just in time to be answered by the deadline.
        let last_chance = left.saturating_sub(latency * 2 + 5 * MILLISECOND);
        if last_chance.is_zero() {
            (pause.min(left), pause < left)
        } else {
            (pause.min(last_chance), true)
        }
    }
}
