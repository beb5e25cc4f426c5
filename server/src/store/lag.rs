//! How far watchers are behind. A stalled watch does no work, so others have to look.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::Store;

/// One watch's place in its session.
pub(super) struct Lag {
    durable: watch::Receiver<u64>,
    reached: AtomicU64,
}

impl Lag {
    pub fn reach(&self, revision: u64) {
        self.reached.store(revision, Ordering::Relaxed);
    }

    fn commits(&self) -> u64 {
        let reached = self.reached.load(Ordering::Relaxed);
        self.durable.borrow().saturating_sub(reached)
    }
}

#[derive(Default)]
pub(super) struct Lags(Mutex<Vec<Weak<Lag>>>);

impl Lags {
    /// The watch counts for as long as it holds the result.
    pub fn follow(&self, durable: watch::Receiver<u64>, revision: u64) -> Arc<Lag> {
        let reached = revision.into();
        let lag = Arc::new(Lag { durable, reached });
        let mut lags = self.0.lock();
        if lags.len() == lags.capacity() {
            lags.retain(|lag| lag.strong_count() > 0);
            let open = lags.len();
            lags.reserve(open);
        }
        lags.push(Arc::downgrade(&lag));
        lag
    }
}

impl Store {
    /// For each open watch, the durable commits that it has yet to take.
    pub fn watcher_lags(&self) -> Vec<u64> {
        let lags = self.context.lags.0.lock();
        let open = lags.iter().filter_map(Weak::upgrade);
        open.map(|lag| lag.commits()).collect()
    }
}
