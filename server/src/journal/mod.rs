//! The durable log of each session.
//!
//! To a journal, a session is a run of bytes that only grows, plus snapshots at some of its
//! positions. The store decides what the bytes mean, so history, time travel and forks work
//! the same on any backend that can append at an expected position and read a range.
//!
//! Invariant: only durable bytes can be read. A method that returns a `Result` may block, except
//! for `admit`, `append` and `health`.

pub mod files;
pub mod line;
mod location;
pub mod peers;
pub mod postgres;

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::SetOnce;

pub use location::Location;

use self::peers::{Era, Peers, Visit};
use crate::error::{Code, Error, Result};

/// The number of bytes appended before a point. Compaction does not change it.
pub type Position = u64;

/// A point between two entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    pub position: Position,
    /// The last commit before it.
    pub revision: u64,
}

/// A session's whole state at a mark, encoded.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub mark: Mark,
    pub bytes: Vec<u8>,
}

/// What a list of sessions shows, kept so that listing does not load them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub revision: u64,
    pub scenes: u32,
    pub updated_at: Timestamp,
}

/// The files of a session that Nexus wrote.
#[derive(Debug, Default)]
pub struct NexusFiles {
    pub state: Option<Vec<u8>>,
    pub journal: Vec<u8>,
}

/// Bytes that may be too many to hold at once.
pub type Chunks<'a> = &'a mut dyn Iterator<Item = Result<Vec<u8>>>;

pub trait Journal: Send + Sync {
    /// The log of a session, which is empty if the session is unknown. Writes nothing.
    fn open(&self, session: &str) -> Result<Arc<dyn Log>>;

    /// Up to `count` sessions whose ids sort after `after`, with their summaries if known.
    fn list(&self, after: &str, count: usize) -> Result<Vec<(String, Option<Summary>)>>;

    /// The ids of all sessions, deleted ones too, sorted.
    fn used_ids(&self) -> Result<Vec<String>>;

    /// `None` if no other server can be using the same storage.
    fn peers(&self) -> Option<&dyn Peers> {
        None
    }

    /// The sessions that have changed since their last [`Log::export`].
    fn unexported(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Fails while the storage takes no writes. It does not block.
    fn health(&self) -> Result<()>;

    /// Refuses further appends and puts everything in its final place.
    fn close(&self) -> Result<()>;

    /// After `close` and any exports, hands the storage to whoever opens it next.
    fn release(&self);
}

pub trait Log: Send + Sync {
    /// False before the first append, and again after [`erase`](Self::erase).
    fn exists(&self) -> bool;

    /// Where the kept entries start. Unless that is position 0, there is a snapshot of it.
    fn base(&self) -> Mark;

    /// Where the durable bytes end.
    fn end(&self) -> Position;

    /// The summary given with the last durable append, if it is known.
    fn summary(&self) -> Option<Summary>;

    /// The era in which it was opened.
    fn era(&self) -> Era {
        Era::default()
    }

    /// Takes in what other servers have done, and the lease for the appends that follow.
    fn observe(&self, _: &Visit) {}

    /// Reading fewer bytes than this saves nothing.
    fn smallest_read(&self) -> usize {
        4 << 10
    }

    /// Fails if `append` would be refused, as on a full disk.
    fn admit(&self) -> Result<()>;

    /// Queues whole entries, if the log ends at `at` once everything queued is durable.
    /// If a ticket fails, so do all later ones that build on it.
    fn append(&self, at: Position, bytes: &[u8], summary: Summary) -> Result<Ticket>;

    /// While this is on, more appends are about to follow, so none has to start a sync. It does
    /// not block.
    fn expect_more(&self, _on: bool) {}

    /// Up to `len` bytes; fewer only at the end.
    fn read(&self, at: Position, len: usize) -> Result<Vec<u8>>;

    /// Declares where the last whole entry ends, and cuts any torn one after it.
    fn resume(&self, end: Position) -> Result<()>;

    /// The marks of the snapshots after the base, oldest first. They only save time.
    fn snapshots(&self) -> Result<Vec<Mark>>;

    /// The snapshot at the base or at one of [`snapshots`](Self::snapshots).
    fn load_snapshot(&self, mark: Mark) -> Result<Vec<u8>>;

    fn save_snapshot(&self, snapshot: &Snapshot) -> Result<()>;

    /// Drops everything before a durable mark, while appends go on.
    fn compact(&self, base: &Snapshot) -> Result<()>;

    /// Fills a log that does not exist yet, all or nothing.
    fn install(&self, base: &Snapshot, entries: Chunks, summary: Summary) -> Result<()>;

    /// Removes everything. `remains` becomes the base, should the id be used again.
    fn erase(&self, remains: &Snapshot) -> Result<()>;

    /// Keeps a readable copy of the state at `at`, unless the log has moved on.
    fn export(&self, _at: Position, _text: Chunks) -> Result<()> {
        Ok(())
    }

    /// What Nexus left under this id, to be converted and [`install`](Self::install)ed.
    fn nexus_files(&self) -> Result<Option<NexusFiles>> {
        Ok(None)
    }
}

/// Says when an append is durable. The default one already is.
#[derive(Clone, Debug, Default)]
pub struct Ticket(Option<Arc<SetOnce<Result<()>>>>);

impl Ticket {
    fn pending() -> Self {
        Self(Some(Arc::default()))
    }

    fn resolve(&self, outcome: Result<()>) {
        if let Some(cell) = &self.0 {
            // The first outcome stands.
            let _ = cell.set(outcome);
        }
    }

    /// `None` while the append is under way.
    pub fn outcome(&self) -> Option<Result<()>> {
        match &self.0 {
            Some(cell) => cell.get().cloned(),
            None => Some(Ok(())),
        }
    }

    pub async fn durable(&self) -> Result<()> {
        match &self.0 {
            Some(cell) => cell.wait().await.clone(),
            None => Ok(()),
        }
    }

    /// Whether both wait for the same sync.
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

/// Stored data is not as it was written.
pub fn damaged(problem: impl std::fmt::Display) -> Error {
    let message = format!(
        "the stored data is damaged: {problem}; stop the server and run `scened check`, \
         or restore a backup"
    );
    Error::new(Code::DataLoss, "DATA_DAMAGED", message).with("problem", problem)
}

pub fn compacted(base: Mark) -> Error {
    let oldest = base.revision;
    let message = format!("that history has been compacted; the oldest revision kept is {oldest}");
    Error::new(Code::OutOfRange, "HISTORY_COMPACTED", message).with("oldest_revision", oldest)
}

pub fn shutting_down() -> Error {
    let message = "the server is shutting down; try again";
    Error::new(Code::Unavailable, "SHUTTING_DOWN", message)
}
