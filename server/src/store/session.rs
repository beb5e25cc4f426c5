//! A session in memory, and its turn: the right to read and change its latest state.

use std::mem::DropGuard;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use compact_str::CompactString;
use parking_lot::Mutex;
use tokio::sync::{OwnedMappedMutexGuard, OwnedMutexGuard};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::catch_up::Pages;
use super::claims::{self, Claim, Claims};
use super::feed::Feed;
use super::replicas::Following;
use super::view::Capture;
use super::{
    Context, EventKind, HEAVY_BYTES, History, Rules, State, Transaction, blocking, nexus, snapshot,
    weighed,
};
use crate::error::{Code, Error, Result};
use crate::journal::peers::{Intent, Lease};
use crate::journal::{Log, Mark, Position, Ticket, shutting_down};

/// The least journal between two snapshots. Large states wait for twice their own size, so
/// snapshots add at most half to what is written.
pub(super) const SNAPSHOT_SPACING: u64 = 1 << 20;

/// What a byte of JSON text takes once parsed, if it is mostly small objects.
const MEMORY_PER_BYTE: usize = 7;

pub struct Session {
    pub(super) id: CompactString,
    pub(super) context: Arc<Context>,
    pub(super) slot: Arc<tokio::sync::Mutex<Option<Loaded>>>,
    pub(super) feed: Arc<Feed>,
    pub(super) pages: Pages,
    pub(super) rewriting: tokio::sync::Mutex<()>,
    pub(super) following: Following,
    life: Mutex<CancellationToken>,
}

pub(super) struct Loaded {
    pub state: State,
    pub history: Arc<History>,
    /// Of the last append, and so of all before it.
    pub ticket: Ticket,
    pub claims: Claims,
    pub last_used: Instant,
    /// The log's base when the caches were last cleared of what it dropped.
    pub base: Mark,
    snapshot_at: Position,
    snapshotting: Option<JoinHandle<()>>,
}

impl Session {
    pub(super) fn new(id: &str, context: Arc<Context>) -> Self {
        Self {
            id: id.into(),
            slot: Arc::default(),
            feed: Arc::default(),
            pages: Pages::default(),
            rewriting: tokio::sync::Mutex::default(),
            following: Following::default(),
            life: Mutex::new(context.shutdown.child_token()),
            context,
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Waits until the session is free, and loads it if need be. Turns are given in order.
    pub fn turn(self: Arc<Self>) -> impl Future<Output = Result<Turn>> {
        self.turn_to(Intent::Write)
    }

    /// A turn in which to read. It does not wait for writers on other servers.
    pub fn look(self: Arc<Self>) -> impl Future<Output = Result<Turn>> {
        self.turn_to(Intent::Read)
    }

    async fn turn_to(self: Arc<Self>, intent: Intent) -> Result<Turn> {
        let Some(peers) = self.context.journal.peers() else {
            return self.local_turn().await;
        };
        // Before the lock, so that all who wait for this session share one round trip.
        let visit = peers.visit(&self.id, intent);
        Box::pin(async { self.turn_after(visit.await?).await }).await
    }

    /// Held, before the turn, by whatever copies or rewrites the whole log.
    pub(super) async fn rewrite(&self) -> Result<impl Send> {
        let here = self.rewriting.lock().await;
        Ok((self.exclude("rewrite").await?, here))
    }

    pub(super) async fn local_turn(self: Arc<Self>) -> Result<Turn> {
        let mut slot = self.slot.clone().lock_owned().await;
        loop {
            let is_sound = |loaded: &&mut Loaded| loaded.is_sound();
            match OwnedMutexGuard::try_map(slot, |slot| slot.as_mut().filter(is_sound)) {
                Ok(mut loaded) => {
                    loaded.last_used = Instant::now();
                    return Ok(Turn {
                        loaded,
                        session: self,
                        lease: None,
                    });
                }
                Err(unloaded) => slot = Box::pin(self.clone().load_into(unloaded)).await?,
            }
        }
    }

    async fn load_into(
        self: Arc<Self>,
        mut slot: OwnedMutexGuard<Option<Loaded>>,
    ) -> Result<OwnedMutexGuard<Option<Loaded>>> {
        if let Some(stale) = &*slot {
            // However that ends, the journal is then the whole truth.
            let _ = stale.ticket.durable().await;
        }
        blocking(move || {
            *slot = None;
            self.feed.forget();
            self.pages.forget();
            let place = || format!("session \"{}\"", self.id);
            let loaded = self.load().map_err(|error| error.at(place()))?;
            self.context.note_growth(loaded.memory());
            self.enter_era(loaded.history.log.era());
            self.feed.advance(loaded.state.revision());
            *slot = Some(loaded);
            Ok(slot)
        })
        .await
    }

    fn load(&self) -> Result<Loaded> {
        loop {
            let log = self.context.journal.open(&self.id)?;
            let base = log.base();
            let outcome = self.load_from(&log, base);
            // Unless another server has dropped what it was reading.
            if outcome.is_ok() || log.base() == base {
                return outcome;
            }
        }
    }

    fn load_from(&self, log: &Arc<dyn Log>, base: Mark) -> Result<Loaded> {
        let rules = &self.context.rules;
        if let Some(files) = log.nexus_files()? {
            nexus::adopt(&self.id, &files, rules, &**log)?;
        }
        let history = Arc::new(History::new(log.clone(), rules.clone()));
        let mut state = history.nearest_state(|_| true, None)?;
        let mut snapshot_at = state.mark.position;
        history.replay_rest(&mut state, |state| {
            if is_snapshot_due(state, snapshot_at) {
                snapshot_at = state.mark.position;
                history.save_snapshot(state);
            }
        })?;
        log.resume(state.mark.position)?;
        Ok(Loaded {
            state,
            history,
            ticket: Ticket::default(),
            claims: Claims::default(),
            last_used: Instant::now(),
            base,
            snapshot_at,
            snapshotting: None,
        })
    }

    /// Lasts until the session is deleted or the server stops.
    pub fn lifetime(&self) -> Lifetime {
        Lifetime {
            token: self.life.lock().clone(),
            shutdown: self.context.shutdown.clone(),
        }
    }

    pub(super) fn end_lifetime(&self) {
        let next = self.context.shutdown.child_token();
        std::mem::replace(&mut *self.life.lock(), next).cancel();
    }
}

fn is_snapshot_due(state: &State, last: Position) -> bool {
    let written = state.mark.position - last;
    written > SNAPSHOT_SPACING && written > 2 * state.bytes() as u64
}

impl History {
    fn save_snapshot(&self, state: &State) {
        if let Err(error) = self.log.save_snapshot(&snapshot::encode(state)) {
            tracing::warn!(%error, "could not save a snapshot");
        }
    }
}

impl Loaded {
    pub fn is_sound(&self) -> bool {
        !self.state.unsound && !matches!(self.ticket.outcome(), Some(Err(_)))
    }

    /// A rough figure.
    pub fn memory(&self) -> usize {
        4096 + self.state.bytes() * MEMORY_PER_BYTE + self.claims.bytes()
    }

    /// After another server's entry: if that made a snapshot due, that server saves it.
    pub fn leave_snapshot_to_writer(&mut self) {
        if is_snapshot_due(&self.state, self.snapshot_at) {
            self.snapshot_at = self.state.mark.position;
        }
    }

    fn snapshot_if_due(&mut self) {
        if !is_snapshot_due(&self.state, self.snapshot_at)
            || self
                .snapshotting
                .as_ref()
                .is_some_and(|task| !task.is_finished())
        {
            return;
        }
        self.snapshot_at = self.state.mark.position;
        let (state, history, ticket) = (
            self.state.clone(),
            self.history.clone(),
            self.ticket.clone(),
        );
        self.snapshotting = Some(tokio::spawn(async move {
            if ticket.durable().await.is_ok() {
                tokio::task::spawn_blocking(move || history.save_snapshot(&state))
                    .await
                    .ok();
            }
        }));
    }
}

/// Exclusive use of a session. Never wait for a client while holding one.
///
/// What a turn shows may not be durable yet: wait for its [`ticket`](Self::ticket) before
/// revealing any of it, errors included.
pub struct Turn {
    pub(super) loaded: OwnedMappedMutexGuard<Option<Loaded>, Loaded>,
    pub(super) session: Arc<Session>,
    /// Keeps other servers from writing, if there are any.
    pub(super) lease: Option<Lease>,
}

impl Turn {
    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    pub fn state(&self) -> &State {
        &self.loaded.state
    }

    /// Says when the state, as it is now, is durable.
    pub fn ticket(&self) -> Ticket {
        self.loaded.ticket.clone()
    }

    /// The journal, once it holds all of the state.
    pub async fn history(&mut self) -> Result<Arc<History>> {
        self.ticket().durable().await?;
        Ok(self.loaded.history.clone())
    }

    /// Ends the turn, and gives `outcome` once all that the turn showed is durable.
    pub async fn finish<T>(self, outcome: Result<T>) -> Result<T> {
        let ticket = self.ticket();
        drop(self);
        ticket.durable().await.and(outcome)
    }

    /// Makes one entry of all that `change` does, or changes nothing. It does not wait for
    /// the sync, so the next transaction can share it.
    pub fn transact<T>(
        &mut self,
        agent_id: &str,
        change: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let Session { context, feed, .. } = &*self.session;
        let loaded = &mut *self.loaded;
        let (start, size) = (loaded.state.mark.position, loaded.state.bytes());
        let capture = feed.capture();
        let mut transaction = Transaction::begin(
            &mut loaded.state,
            &context.rules,
            &loaded.claims,
            capture,
            agent_id,
        );
        let value = transaction.attempt(change)?;
        if transaction.is_empty() {
            return Ok(value);
        }
        let log = &loaded.history.log;
        log.admit()?;

        let mut bytes = Vec::with_capacity(1024);
        let (events, displaced) = transaction.finish(&mut bytes);
        if size.saturating_sub(loaded.state.bytes()) > HEAVY_BYTES {
            tokio::task::spawn_blocking(move || drop(displaced));
        }
        let appended = log.append(start, &bytes, loaded.state.summary());
        loaded.ticket = appended.inspect_err(|_| loaded.state.unsound = true)?;
        loaded.claims.note_commit(&events, &loaded.state);
        feed.push(events, loaded.state.mark, &loaded.ticket, capture);
        context.note_growth(loaded.state.bytes().saturating_sub(size) * MEMORY_PER_BYTE);
        loaded.snapshot_if_due();
        Ok(value)
    }

    /// Until the result is dropped, this turn's transactions wait to share one sync.
    pub fn burst(&self) -> impl Sized + use<> {
        let log = self.loaded.history.log.clone();
        log.expect_more(true);
        DropGuard::new(log, |log| log.expect_more(false))
    }

    /// Runs work on `bytes` of data with this turn, off the async threads if it is heavy.
    pub async fn weighed<T: Send + 'static>(
        mut self,
        bytes: usize,
        work: impl FnOnce(&mut Self) -> T + Send + 'static,
    ) -> Result<(Self, T)> {
        weighed(bytes, move || {
            let value = work(&mut self);
            Ok((self, value))
        })
        .await
    }

    /// Reads what a patch to a scene with this `base_version` will be checked against.
    pub async fn recall(&mut self, scene_id: &str, base_version: u64) -> Result<()> {
        let Some(scene) = self.state().get(scene_id).cloned() else {
            return Ok(());
        };
        let known = self.loaded.claims.known_since(&scene);
        let mut older = Vec::new();
        if base_version < known && scene.version - base_version <= claims::REACH {
            let (history, scene) = (self.history().await?, scene.clone());
            older = blocking(move || {
                let mut walk = history.walk(&scene);
                walk.seek(known)?;
                let events = walk.take((known - base_version) as usize);
                events
                    .map(|event| Ok(Claim::of(&event?, &*scene.content)))
                    .collect()
            })
            .await?;
        }
        self.loaded.claims.extend_back(&scene, older);
        Ok(())
    }

    /// What is gone from the journal must not live on in its caches.
    pub(super) fn forget_before(&mut self, base: Mark) {
        self.loaded.base = base;
        self.loaded.claims.clear();
        self.session.pages.forget();
        self.session.feed.forget_through(base.revision);
    }

    /// A private copy of the state, on which to try things out.
    pub fn scratch(&self) -> Scratch {
        Scratch {
            state: self.state().clone(),
            rules: self.session.context.rules.clone(),
            claims: self.loaded.claims.clone(),
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.loaded.state.unsound |= std::thread::panicking();
    }
}

/// A session's state that no journal keeps and no watcher sees.
pub struct Scratch {
    state: State,
    rules: Arc<Rules>,
    claims: Claims,
}

impl Scratch {
    pub fn state(&self) -> &State {
        &self.state
    }

    /// As [`Turn::transact`].
    pub fn transact<T>(
        &mut self,
        agent_id: &str,
        change: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let capture = Capture::default();
        let mut transaction = Transaction::begin(
            &mut self.state,
            &self.rules,
            &self.claims,
            capture,
            agent_id,
        );
        let value = transaction.attempt(change)?;
        if !transaction.is_empty() {
            let (events, _) = transaction.finish(&mut Vec::new());
            self.claims.note_commit(&events, &self.state);
            // There is no journal to recall claims from, so they are kept from the start.
            let created = events.iter().filter(|it| it.kind == EventKind::Created);
            let scenes = created.filter_map(|it| self.state.get(&it.handle.id));
            scenes.for_each(|scene| self.claims.extend_back(scene, Vec::new()));
        }
        Ok(value)
    }
}

/// Tells a long call when it has to end.
#[derive(Clone)]
pub struct Lifetime {
    token: CancellationToken,
    shutdown: CancellationToken,
}

impl Lifetime {
    /// Call this on getting a turn: the session may have been deleted while waiting for it.
    pub fn check(&self) -> Result<()> {
        if self.token.is_cancelled() {
            Err(self.reason())
        } else {
            Ok(())
        }
    }

    pub async fn ended(&self) -> Error {
        self.token.cancelled().await;
        self.reason()
    }

    fn reason(&self) -> Error {
        if self.shutdown.is_cancelled() {
            return shutting_down();
        }
        Error::new(Code::NotFound, "SESSION_DELETED", "the session was deleted")
    }
}

impl Context {
    /// Brings the next sweep forward when memory is growing fast.
    pub(super) fn note_growth(&self, bytes: usize) {
        const BETWEEN_SWEEPS: usize = 16 << 20;
        if bytes > 0 && self.growth.fetch_add(bytes, Ordering::Relaxed) + bytes > BETWEEN_SWEEPS {
            self.growth.store(0, Ordering::Relaxed);
            self.sweep_now.notify_one();
        }
    }
}
