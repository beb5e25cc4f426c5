//! Sessions of scenes: transactions, history and watches, on top of a [`Journal`].
//!
//! Invariants: a session has one writer at a time, which sees the latest state whether or
//! not it is durable; nothing leaves the store until all that it depends on is. Memory holds
//! current state only, as a cache that can be dropped and loaded again at any time.

mod catch_up;
mod check;
mod claims;
mod entry;
mod export;
mod feed;
mod history;
mod lag;
mod lifecycle;
mod nesting;
mod nexus;
mod notes;
mod reader;
mod reads;
mod replicas;
mod revert;
mod rules;
mod scene;
mod session;
mod snapshot;
mod state;
mod sweeper;
mod transaction;
mod transfer;
mod view;
mod watch;
mod writes;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use compact_str::CompactString;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub use check::{Verdict, verify};
pub use entry::{Entry, Event, EventKind, Origin};
pub use feed::Commit;
pub use history::History;
pub use lifecycle::SessionListing;
pub use notes::{Note, Noted, Space};
pub use reads::{EventPage, ScenePage, SceneRead};
pub use rules::{Rules, Schema};
pub use scene::{Handle, Scene};
pub use session::{Lifetime, Scratch, Session, Turn};
pub use state::State;
pub use transaction::{Authored, Inverse, Patch, Transaction};
pub use transfer::Transfer;
pub use view::View;
pub use watch::{Interest, Update, Watch, WatchOptions};
pub use writes::{Caller, Change, RequestId};

use crate::error::{Code, Error, Result};
use crate::id;
use crate::journal::{Journal, shutting_down};

/// Work on more bytes than this leaves the async threads, so that it stalls no other session.
pub const HEAVY_BYTES: usize = 128 << 10;

#[derive(Clone)]
pub struct Options {
    pub rules: Rules,
    /// Compact each session down to about this many commits. `None` keeps all.
    pub keep_history: Option<u64>,
    /// Roughly the memory that sessions which nobody is using may keep.
    pub cache_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            rules: Rules::default(),
            keep_history: None,
            cache_bytes: 128 << 20,
        }
    }
}

/// A handle to the store; clones share it.
#[derive(Clone)]
pub struct Store {
    context: Arc<Context>,
    sessions: Arc<Mutex<HashMap<CompactString, Arc<Session>>>>,
}

/// What every session needs from its store.
struct Context {
    journal: Arc<dyn Journal>,
    rules: Arc<Rules>,
    shutdown: CancellationToken,
    /// The memory taken by sessions that were loaded or grew since the last sweep.
    growth: AtomicUsize,
    sweep_now: Notify,
    lags: lag::Lags,
}

impl Store {
    /// Must be called on a tokio runtime, where the store's housekeeping will run.
    pub fn new(journal: Arc<dyn Journal>, options: Options) -> Self {
        let store = Self {
            context: Arc::new(Context {
                journal,
                rules: Arc::new(options.rules),
                shutdown: CancellationToken::new(),
                growth: AtomicUsize::new(0),
                sweep_now: Notify::new(),
                lags: lag::Lags::default(),
            }),
            sessions: Arc::default(),
        };
        tokio::spawn(
            store
                .clone()
                .keep_sweeping(options.keep_history, options.cache_bytes),
        );
        tokio::spawn(store.clone().keep_following());
        store
    }

    pub fn rules(&self) -> &Rules {
        &self.context.rules
    }

    /// A session, known or not. It stays in memory for as long as this is held.
    pub fn session(&self, session_id: &str) -> Result<Arc<Session>> {
        let mut sessions = self.sessions.lock();
        if let Some(session) = sessions.get(session_id) {
            return Ok(session.clone());
        }
        id::check("session_id", session_id)?;
        let session = Arc::new(Session::new(session_id, self.context.clone()));
        sessions.insert(session_id.into(), session.clone());
        Ok(session)
    }

    /// Waits for a session's turn.
    pub async fn turn(&self, session_id: &str) -> Result<Turn> {
        self.session(session_id)?.turn().await
    }

    /// Fails while writes would be refused.
    pub fn health(&self) -> Result<()> {
        if self.context.shutdown.is_cancelled() {
            return Err(shutting_down());
        }
        self.context.journal.health()
    }

    /// As [`Session::look`].
    pub async fn look(&self, session_id: &str) -> Result<Turn> {
        self.session(session_id)?.look().await
    }

    /// Ends every watch and [`Lifetime`]. Calls under way may still finish.
    pub fn end_streams(&self) {
        self.context.shutdown.cancel();
    }

    /// Closes the journal, then exports the sessions that changed, until `deadline`.
    pub async fn close(&self, deadline: Instant) -> Result<()> {
        self.end_streams();
        let journal = self.context.journal.clone();
        let closed = match blocking(move || journal.close()).await {
            Ok(()) => self.export_changed(deadline).await,
            failed => failed,
        };
        self.context.journal.release();
        closed
    }
}

/// Runs work that blocks or takes long off the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(interrupted)?
}

/// Runs work in a task of its own, which goes on whether or not its caller does.
async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work).await.map_err(interrupted)?
}

/// The error for a task that panicked or was cancelled.
pub fn interrupted(cause: tokio::task::JoinError) -> Error {
    Error::new(
        Code::Internal,
        "INTERNAL",
        format!("the work was interrupted: {cause}"),
    )
}

/// Runs work on `bytes` of data: in place if it is light, else as [`blocking`] does.
pub async fn weighed<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if bytes > HEAVY_BYTES {
        Box::pin(blocking(work)).await
    } else {
        work()
    }
}
