//! What a journal that several servers share tells each of them about the others.
//!
//! Invariant: a lease spares writers from racing, and nothing else rests on it. An append
//! is stored only at the position that it expects, so one whose lease has lapsed fails whole.

use std::any::Any;
use std::sync::Arc;

use compact_str::CompactString;
use futures_util::future::BoxFuture;

use super::{Mark, Position, Summary};
use crate::error::Result;

pub trait Peers: Send + Sync {
    /// A session's head, as of some moment after this call.
    fn visit(&self, session: &str, intent: Intent) -> BoxFuture<'static, Result<Visit>>;

    /// Waits until no other server has a lease on some long task, such as a fork.
    fn exclude(&self, session: &str, task: &str) -> BoxFuture<'static, Result<Option<Lease>>>;

    /// Waits for the ids of sessions that other servers have changed. It may miss some.
    fn hints(&self) -> BoxFuture<'_, Vec<CompactString>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Read,
    /// Waits for the session's lease first.
    Write,
}

/// Keeps other servers waiting while a clone of it lives. Callers on one server share it.
pub type Lease = Arc<dyn Any + Send + Sync>;

pub struct Visit {
    pub head: Head,
    /// Set for [`Intent::Write`].
    pub lease: Option<Lease>,
}

/// How far a session's log has come. Within an era, its marks only move forward.
#[derive(Clone, Copy, Debug, Default)]
pub struct Head {
    pub era: Era,
    pub exists: bool,
    pub base: Mark,
    pub end: Position,
    pub summary: Summary,
}

/// State that was loaded in an earlier era cannot catch up, and has to be loaded again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Era {
    /// Rises when the storage has been out of sight, since it may be a different copy now.
    pub connection: u64,
    /// How often the session has been deleted.
    pub deletions: u64,
}
