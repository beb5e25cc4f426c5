//! The end of a session's log: what is queued, and what is durable but not yet in its file.
//!
//! The commit path locks only this, so it never waits for a session's file.

use super::frame::Kind;
use crate::error::{Code, Error, Result};
use crate::journal::{Position, Summary};

#[derive(Default)]
pub(super) struct Tail {
    /// Where the durable bytes end.
    pub end: Position,
    /// The last of those bytes, so far held only by the write-ahead log.
    pub unwritten: Vec<u8>,
    /// Bytes after `end` that wait for their sync.
    reserved: u64,
    pub exists: bool,
    pub summary: Option<Summary>,
    /// The backlog knows that there is something to write.
    pub in_backlog: bool,
    /// Its appends wait for those that follow.
    pub expects_more: bool,
    /// Why this session takes no appends, while its files cannot.
    pub refusal: Option<Error>,
}

impl Tail {
    /// Starts over, with nothing in memory.
    pub fn reset(&mut self, end: Position, exists: bool, summary: Option<Summary>) {
        let in_backlog = self.in_backlog;
        *self = Self {
            end,
            exists,
            summary,
            in_backlog,
            ..Self::default()
        };
    }

    pub fn reserve(&mut self, at: Position, len: usize) -> Result<Kind> {
        if at != self.end + self.reserved {
            let message = "the write followed one that could not be stored; send it again";
            return Err(Error::new(Code::Unavailable, "JOURNAL_MOVED", message));
        }
        let is_first = !self.exists && self.reserved == 0;
        self.reserved += len as u64;
        Ok(if is_first { Kind::Begin } else { Kind::Append })
    }

    pub fn release(&mut self) {
        self.reserved = 0;
    }

    /// Takes in entries that have become durable. True if the backlog has to be told.
    pub fn extend(&mut self, entries: &[u8], summary: Summary) -> bool {
        self.unwritten.extend_from_slice(entries);
        self.end += entries.len() as u64;
        self.reserved = self.reserved.saturating_sub(entries.len() as u64);
        self.exists = true;
        self.summary = Some(summary);
        !std::mem::replace(&mut self.in_backlog, true)
    }
}
