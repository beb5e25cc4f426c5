//! Keeping up with the other servers that share a journal.
//!
//! Invariant: a turn begins with a look at the journal's head and with all entries up to it,
//! so whatever it answers, errors included, follows every write acknowledged anywhere. A turn
//! for writing also has the session's lease, so its work does not race with another server's.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;

use super::reader::{Reader, locate};
use super::session::SNAPSHOT_SPACING;
use super::{Session, Store, Turn, blocking};
use crate::error::{Code, Result};
use crate::journal::peers::{Era, Intent, Lease, Visit};
use crate::journal::{Position, Ticket};

/// How late a change can come to watchers if its hint is lost.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// What a session knows of other servers' doings, whether or not its state is loaded.
#[derive(Default)]
pub(super) struct Following {
    /// That of the latest load.
    era: Mutex<Option<Era>>,
    /// A task is about to look at the head, so a further hint needs none.
    is_due: AtomicBool,
    looking: tokio::sync::Mutex<()>,
    end: watch::Sender<Position>,
}

impl Session {
    /// Whether other servers may be serving it too.
    pub fn is_shared(&self) -> bool {
        self.context.journal.peers().is_some()
    }

    /// Waits until no other server is at a long task of this name, and then keeps them from it.
    pub async fn exclude(&self, task: &str) -> Result<Option<Lease>> {
        match self.context.journal.peers() {
            Some(peers) => peers.exclude(&self.id, task).await,
            None => Ok(None),
        }
    }

    /// Tells where a shared journal ends, after each hint or poll.
    pub fn ends(&self) -> watch::Receiver<Position> {
        self.following.end.subscribe()
    }

    /// A turn on a state that has come at least as far as the visit's head.
    pub(super) async fn turn_after(self: Arc<Self>, visit: Visit) -> Result<Turn> {
        loop {
            let turn = self.clone().local_turn().await?;
            let mut turn = turn.catch_up(&visit).await?;
            if turn.loaded.is_sound() {
                turn.lease = visit.lease;
                return Ok(turn);
            }
        }
    }

    /// Ends watches and streams if a load finds that the session has been deleted.
    pub(super) fn enter_era(&self, era: Era) {
        let last = self.following.era.lock().replace(era);
        if last.is_some_and(|last| last.deletions != era.deletions) {
            self.end_lifetime();
        }
    }

    fn follow_soon(self: Arc<Self>) {
        if self.following.is_due.swap(true, Ordering::AcqRel) {
            return;
        }
        tokio::spawn(async move {
            let _looking = self.following.looking.lock().await;
            self.following.is_due.store(false, Ordering::Release);
            if let Err(error) = self.follow().await {
                tracing::debug!(session = %self.id, %error, "could not follow the journal");
            }
        });
    }

    /// Takes in what other servers have done, if a watch or a stream here has to know.
    async fn follow(self: &Arc<Self>) -> Result<()> {
        let Some(peers) = self.context.journal.peers() else {
            return Ok(());
        };
        let visit = peers.visit(&self.id, Intent::Read).await?;
        let (known, head) = (*self.following.era.lock(), visit.head);
        self.following.end.send_replace(head.end);
        let is_deleted = known.is_some_and(|known| known.deletions != head.era.deletions);
        if is_deleted || self.feed.awaits(head.summary.revision) {
            let turn = self.clone().turn_after(visit).await?;
            let (revision, _) = turn.read(|state| Ok(state.revision())).await?;
            self.feed.advance(revision);
        }
        Ok(())
    }
}

impl Turn {
    /// Replays what others have appended, or else leaves the state to be loaded again.
    async fn catch_up(mut self, visit: &Visit) -> Result<Self> {
        let log = self.loaded.history.log.clone();
        if visit.head.era > log.era() {
            self.loaded.state.unsound = true;
            return Ok(self);
        }
        log.observe(visit);
        let (base, position) = (log.base(), self.state().position());
        if base != self.loaded.base {
            self.forget_before(base);
        }
        let behind = log.end().saturating_sub(position);
        // Writes under way here either come before those entries, or have failed.
        if behind == 0 || self.ticket().durable().await.is_err() {
            return Ok(self);
        }
        let a_load = 2 * SNAPSHOT_SPACING + 4 * self.state().bytes() as u64;
        if position < base.position || behind > a_load {
            self.loaded.state.unsound = true;
            return Ok(self);
        }
        blocking(move || match self.replay_rest() {
            // A compaction or a deletion overtook the replay.
            Err(error) if error.code() == Code::OutOfRange => {
                self.loaded.state.unsound = true;
                Ok(self)
            }
            outcome => outcome.map(|()| self),
        })
        .await
    }

    fn replay_rest(&mut self) -> Result<()> {
        let Session { context, feed, .. } = &*self.session;
        let loaded = &mut *self.loaded;
        let (log, size) = (loaded.history.log.clone(), loaded.memory());
        let mut reader = Reader::new(&*log);
        while loaded.state.position() < log.end() {
            let mut entry = reader.whole_entry(loaded.state.position())?;
            let (state, capture) = (&mut loaded.state, feed.capture());
            if let Err(error) = state.replay(&mut entry, &context.rules, capture, |_| true) {
                state.unsound = true;
                return Err(locate(error, entry.start));
            }
            loaded.claims.note_commit(&entry.events, state);
            feed.push(entry.events, state.mark, &Ticket::default(), capture);
            loaded.leave_snapshot_to_writer();
        }
        context.note_growth(loaded.memory().saturating_sub(size));
        Ok(())
    }
}

impl Store {
    /// Has the sessions that are in use follow the journal, at each hint and at intervals.
    pub(super) async fn keep_following(self) {
        let Some(peers) = self.context.journal.peers() else {
            return;
        };
        let mut polls = tokio::time::interval(POLL_INTERVAL);
        polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let is_held = |session: &&Arc<Session>| Arc::strong_count(session) > 1;
        loop {
            let due: Vec<_> = tokio::select! {
                () = self.context.shutdown.cancelled() => return,
                _ = polls.tick() => self.sessions.lock().values().filter(is_held).cloned().collect(),
                ids = peers.hints() => {
                    let sessions = self.sessions.lock();
                    ids.iter().filter_map(|id| sessions.get(id)).filter(is_held).cloned().collect()
                }
            };
            due.into_iter().for_each(Session::follow_soon);
        }
    }
}
