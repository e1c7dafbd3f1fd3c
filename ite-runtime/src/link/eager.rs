//! Waits for a quick tool without going to sleep.
//!
//! Waking a sleeping core takes about as long as a call to a tool on the same machine. So while a
//! tool's replies come quickly, the next one is polled for. A slow tool, or a single core, costs
//! no polling.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

/// The longest that one reply is polled for.
const PATIENCE: Duration = Duration::from_micros(300);

/// Polling ends after this many slow replies in a row.
const SLOW_REPLIES: u8 = 3;

static SEVERAL_CORES: LazyLock<bool> =
    LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1));

#[derive(Default)]
pub struct Eagerness {
    slow: AtomicU8,
}

impl Eagerness {
    pub async fn wait<T>(&self, reply: impl Future<Output = T>) -> T {
        let mut reply = pin!(reply);
        if !*SEVERAL_CORES {
            return reply.await;
        }
        let (start, slow) = (Instant::now(), self.slow.load(Ordering::Relaxed));
        let result = loop {
            if slow >= SLOW_REPLIES || start.elapsed() > PATIENCE {
                break reply.await;
            }
            if let Poll::Ready(result) =
                poll_fn(|context| Poll::Ready(reply.as_mut().poll(context))).await
            {
                break result;
            }
            tokio::task::yield_now().await;
            // The tool may be waiting for this very core.
            std::thread::yield_now();
        };
        self.slow.store(
            if start.elapsed() > PATIENCE { slow.saturating_add(1) } else { 0 },
            Ordering::Relaxed,
        );
        result
    }
}
