//! A lease, which a thread of its own renews, whatever the engine is busy with.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use ite_core::Failure;

use super::Registry;
use crate::lock;

/// Dropping it revokes it.
pub struct Lease {
    pub id: i64,
    /// etcd cannot have ended it before this time.
    sure_until: Arc<Mutex<Instant>>,
    keeper: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Lease {
    pub async fn grant(registry: &Registry) -> Result<Lease, Failure> {
        let asked = Instant::now();
        let (id, length) = registry.connect(super::TIMEOUT).grant(registry.lease).await?;
        let (sure_until, (stop, stopped)) = (Arc::new(Mutex::new(asked + length)), channel());
        let (registry, renewed) = (registry.clone(), sure_until.clone());
        let keep = move || {
            let Ok(runtime) = crate::engine::runtime() else { return };
            // Each renewal has a new connection, so a dead one costs only one attempt.
            while stopped.recv_timeout(length / 4) == Err(RecvTimeoutError::Timeout) {
                let asked = Instant::now();
                if runtime.block_on(registry.connect(length / 4).renew(id)) == Ok(true) {
                    *lock(&renewed) = asked + length;
                }
            }
            let _ = runtime.block_on(registry.connect(Duration::from_secs(2)).revoke(id));
        };
        Ok(Lease { id, sure_until, keeper: Some((stop, std::thread::spawn(keep))) })
    }

    pub fn is_held(&self) -> bool {
        Instant::now() < *lock(&self.sure_until)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, keeper)) = self.keeper.take() {
            drop(stop);
            let _ = keeper.join();
        }
    }
}
