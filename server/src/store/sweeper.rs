//! Housekeeping: drops idle sessions and caches from memory, and enforces `--keep-history`.

use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;

use super::session::Loaded;
use super::{Caller, Session, Store, blocking, lifecycle};
use crate::journal::Mark;

const INTERVAL: Duration = Duration::from_millis(500);
const IDLE: Duration = Duration::from_mins(2);
/// How long a session has to be quiet before the commits kept for its watchers are dropped.
const QUIET: Duration = Duration::from_secs(2);

/// A session that could leave memory.
struct Candidate {
    id: CompactString,
    idle: Duration,
    memory: usize,
    is_watched: bool,
}

impl Store {
    pub(super) async fn keep_sweeping(self, keep_history: Option<u64>, cache_bytes: usize) {
        let context = self.context.clone();
        loop {
            tokio::select! {
                () = context.shutdown.cancelled() => return,
                () = context.sweep_now.notified() => {}
                () = tokio::time::sleep(INTERVAL) => {}
            }
            let store = self.clone();
            blocking(move || {
                store.sweep(keep_history, cache_bytes);
                Ok(())
            })
            .await
            .ok();
        }
    }

    fn sweep(&self, keep_history: Option<u64>, cache_bytes: usize) {
        let sessions: Vec<_> = self.sessions.lock().values().cloned().collect();
        let mut candidates = Vec::new();
        for session in sessions {
            let Ok(slot) = session.slot.try_lock() else {
                continue;
            };
            let mut candidate = Candidate {
                id: session.id.clone(),
                idle: IDLE,
                memory: 0,
                is_watched: session.feed.is_watched(),
            };
            if let Some(loaded) = slot.as_ref().filter(|loaded| loaded.state.exists) {
                (candidate.idle, candidate.memory) = (loaded.last_used.elapsed(), loaded.memory());
                let extent = Extent::of(loaded);
                let history = loaded.history.clone();
                drop(slot);
                history.drop_unused_states();
                if candidate.idle > QUIET {
                    session.feed.forget();
                    session.pages.forget();
                }
                if let Some(keep) = keep_history {
                    compact_if_due(&session, &extent, history.log.base(), keep);
                }
            }
            candidates.push(candidate);
        }

        let mut memory: usize = candidates.iter().map(|candidate| candidate.memory).sum();
        candidates.sort_unstable_by_key(|candidate| std::cmp::Reverse(candidate.idle));
        for Candidate {
            id,
            idle,
            memory: own,
            is_watched,
        } in candidates
        {
            // Ten times what loading it again would take, so that a busy session that is
            // larger than the cache is not loaded over and over.
            let grace = Duration::from_nanos(own as u64 * 15);
            // One that can never fit would else be loaded again at every pause in an edit.
            let is_spared = is_watched && own > cache_bytes;
            let is_surplus = memory > cache_bytes && idle > grace && !is_spared;
            if (idle >= IDLE || is_surplus) && self.evict(&id) {
                memory -= own;
            }
        }
    }

    /// Drops a session's state from memory, unless it has a turn or a write under way. An
    /// open watch or stream keeps only the empty session.
    pub(super) fn evict(&self, session_id: &str) -> bool {
        let mut sessions = self.sessions.lock();
        let is_settled = |loaded: &Loaded| loaded.ticket.outcome().is_some();
        let slot = sessions
            .get(session_id)
            .map(|session| session.slot.clone().try_lock_owned());
        let Some(Ok(mut slot)) = slot else {
            return false;
        };
        if !slot.as_ref().is_none_or(is_settled) {
            return false;
        }
        let loaded = slot.take();
        if sessions
            .get(session_id)
            .is_some_and(|session| Arc::strong_count(session) == 1)
        {
            sessions.remove(session_id);
        }
        // Freeing a large state takes a while, so not under the locks.
        drop((sessions, slot, loaded));
        true
    }
}

struct Extent {
    end: Mark,
    state_bytes: u64,
}

impl Extent {
    fn of(loaded: &Loaded) -> Self {
        Self {
            end: loaded.state.mark,
            state_bytes: loaded.state.bytes() as u64,
        }
    }
}

/// A compaction rewrites the state and the kept history, so it waits until a fair share of
/// that can be dropped.
fn compact_if_due(session: &Arc<Session>, extent: &Extent, base: Mark, keep: u64) {
    const SMALL_STATE: u64 = 1 << 20;
    let excess = extent
        .end
        .revision
        .saturating_sub(base.revision)
        .saturating_sub(keep);
    let journal_bytes = extent.end.position.saturating_sub(base.position);
    let is_worth_it = extent.state_bytes < SMALL_STATE || journal_bytes > extent.state_bytes / 4;
    if excess <= keep / 4 || !is_worth_it || session.rewriting.try_lock().is_err() {
        return;
    }
    let (session, before) = (session.clone(), extent.end.revision - keep + 1);
    // One at a time, since sweeps do not overlap.
    let compaction = lifecycle::compact(session.clone(), Caller::default(), Some(before));
    if let Err(error) = tokio::runtime::Handle::current().block_on(compaction) {
        tracing::warn!(session = %session.id, %error, "could not compact");
    }
}
