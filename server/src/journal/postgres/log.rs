//! One session's [`Log`] in the database.
//!
//! Invariant: it reads no further than the head that it has been told of. A transaction locks
//! the session's row only at its end, since a batch that meets the lock holds up all sessions.

use std::any::Any;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Shared;
use super::commit::Tail;
use super::database::{Borrowed, unsigned};
use super::fault::overtaken;
use crate::error::{Error, Result};
use crate::journal::peers::{Era, Head, Visit};
use crate::journal::{Chunks, Log, Mark, Position, Snapshot, Summary, Ticket, compacted, damaged};

const SNAPSHOT_PART: usize = 1 << 20;

/// The base comes along, to tell a range that has been dropped from one that is missing.
const READ: &str = "
    select base, base_revision, (
        select string_agg(substring(
            bytes from greatest($2 - start, 0)::int + 1 for ($3 - greatest(start, $2))::int
        ), '' order by start)
        from scened_chunks
        where session = $1 and start < $3::int8
            and start >= (select max(start) from scened_chunks where session = $1 and start <= $2::int8)
    ) from scened_sessions where id = $1";

const SNAPSHOTS: &str = "
    select position, revision from scened_snapshots
    where session = $1 and position > $2 and position <= $3 and part = 0 order by position";

const LOAD_SNAPSHOT: &str = "
    select base, base_revision, bytes from scened_sessions
    left join scened_snapshots on session = id and position = $2
    where id = $1 order by part";

const SAVE_SNAPSHOT: &str = "
    insert into scened_snapshots (session, position, part, revision, bytes)
    values ($1, $2, $3, $4, $5) on conflict do nothing returning 1";

// This and the next two that lock a session's row also shorten the transaction's patience, so that
// a replica which hangs holding the row does not stall the others' commits.
const IS_KEPT: &str = "
    select set_config('idle_in_transaction_session_timeout', '2s', true)
    from scened_sessions where id = $1 and base < $2 and $2 <= head for share";

const SPLIT_CHUNK: &str = "
    insert into scened_chunks (session, start, batch, bytes)
    select session, $2::int8, batch, substring(bytes from ($2 - start)::int + 1) from (
        select * from scened_chunks where session = $1 and start < $2 order by start desc limit 1
    ) as last where start + length(bytes) > $2";

const INSERT_CHUNK: &str = "
    insert into scened_chunks (session, start, batch, bytes) values ($1, $2, 0, $3)";

const DROP_CHUNKS: &str = "delete from scened_chunks where session = $1 and start < $2";
const DROP_SNAPSHOTS: &str = "delete from scened_snapshots where session = $1 and position < $2";

const MOVE_BASE: &str = "
    update scened_sessions set base = $2, base_revision = $3
    where id = $1 and base < $2 and $2 <= head
    returning set_config('idle_in_transaction_session_timeout', '2s', true)";

const REPLACE_HEAD: &str = "
    insert into scened_sessions as sessions
        (id, live, head, revision, scenes, updated_ns, base, base_revision, deletions)
    values ($1, $3, $4, $5, $6, $7, $8, $9, $10)
    on conflict (id) do update
    set (live, head, revision, scenes, updated_ns, base, base_revision, deletions)
        = ($3, $4, $5, $6, $7, $8, $9, $10)
    where sessions.head = $2
    returning set_config('idle_in_transaction_session_timeout', '2s', true)";

pub(super) struct PostgresLog {
    shared: Arc<Shared>,
    tail: Arc<Tail>,
    lease: Mutex<Option<Weak<dyn Any + Send + Sync>>>,
}

impl PostgresLog {
    pub fn new(shared: Arc<Shared>, session: &str, head: Head) -> Self {
        Self {
            shared,
            tail: Arc::new(Tail::new(session, head)),
            lease: Mutex::default(),
        }
    }

    fn head(&self) -> Head {
        self.tail.state.lock().head
    }

    fn raise_base(&self, base: Mark) {
        let head = &mut self.tail.state.lock().head;
        head.base = head.base.max(base);
    }

    /// The error for bytes at `position` that a query did not find. `row` starts with the base.
    fn missing(&self, position: Position, row: Option<&tokio_postgres::Row>) -> Error {
        if let Some(Ok(base)) = row.map(mark) {
            self.raise_base(base);
        }
        match self.base() {
            base if position < base.position => compacted(base),
            _ => damaged("rows of its journal are missing from the database"),
        }
    }

    /// False if another replica has just saved the same snapshot.
    fn insert_snapshot(&self, transaction: &Borrowed, snapshot: &Snapshot) -> Result<bool> {
        let Mark { position, revision } = snapshot.mark;
        let (session, position, revision) = (&self.tail.session, position as i64, revision as i64);
        for (bytes, part) in snapshot.bytes.chunks(SNAPSHOT_PART).zip(0i32..) {
            let row = [
                session as _,
                &position as _,
                &part as _,
                &revision as _,
                &bytes as _,
            ];
            if transaction.query(SAVE_SNAPSHOT, &row)?.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Puts `base` in the place of all before it, in one transaction with `update_row`.
    fn rebase(
        &self,
        base: &Snapshot,
        update_row: impl FnOnce(&Borrowed) -> Result<bool>,
    ) -> Result<()> {
        self.admit()?;
        let (session, position) = (&self.tail.session, base.mark.position as i64);
        let is_done = self.shared.database.transact(|transaction| {
            transaction.query(SPLIT_CHUNK, &[session, &position])?;
            transaction.query(DROP_CHUNKS, &[session, &position])?;
            transaction.query(DROP_SNAPSHOTS, &[session, &(position + 1)])?;
            self.insert_snapshot(transaction, base)?;
            let is_updated = update_row(transaction)?;
            // Any that was saved meanwhile. No more can be, now that the row is locked.
            transaction.query(DROP_SNAPSHOTS, &[session, &position])?;
            Ok(is_updated)
        })?;
        if !is_done {
            return Err(overtaken());
        }
        self.raise_base(base.mark);
        self.shared.hints.announce([session.as_str()].into_iter());
        Ok(())
    }

    /// Makes the log start over from `base`, with the head that `fill` returns.
    fn replace(&self, base: &Snapshot, fill: impl FnOnce(&Borrowed) -> Result<Head>) -> Result<()> {
        let mut head = self.head();
        let expected = head.end as i64;
        self.rebase(base, |transaction| {
            head = fill(transaction)?;
            let rows = transaction.query(
                REPLACE_HEAD,
                &[
                    &self.tail.session,
                    &expected,
                    &head.exists,
                    &(head.end as i64),
                    &(head.summary.revision as i64),
                    &(head.summary.scenes as i32),
                    &(head.summary.updated_at.as_nanosecond() as i64),
                    &(head.base.position as i64),
                    &(head.base.revision as i64),
                    &(head.era.deletions as i64),
                ],
            );
            Ok(!rows?.is_empty())
        })?;
        self.tail.state.lock().head = head;
        Ok(())
    }
}

/// Of a row that starts with a position and a revision.
fn mark(row: &tokio_postgres::Row) -> Result<Mark> {
    Ok(Mark {
        position: unsigned(row, 0)?,
        revision: unsigned(row, 1)?,
    })
}

impl Log for PostgresLog {
    fn exists(&self) -> bool {
        self.head().exists
    }

    fn base(&self) -> Mark {
        self.head().base
    }

    fn end(&self) -> Position {
        self.head().end
    }

    fn summary(&self) -> Option<Summary> {
        Some(self.head().summary)
    }

    fn era(&self) -> Era {
        self.head().era
    }

    fn observe(&self, Visit { head, lease }: &Visit) {
        *self.lease.lock() = lease.as_ref().map(Arc::downgrade);
        let known = &mut self.tail.state.lock().head;
        if head.era == known.era {
            let base = known.base.max(head.base);
            if head.end > known.end {
                *known = *head;
            }
            known.base = base;
        }
    }

    fn smallest_read(&self) -> usize {
        32 << 10
    }

    fn admit(&self) -> Result<()> {
        self.shared.committer.admit()
    }

    fn append(&self, at: Position, bytes: &[u8], summary: Summary) -> Result<Ticket> {
        let lease = self.lease.lock().as_ref().and_then(Weak::upgrade);
        let committer = &self.shared.committer;
        committer.append(&self.tail, (at, bytes), summary, lease)
    }

    fn read(&self, at: Position, len: usize) -> Result<Vec<u8>> {
        let head = self.head();
        if at < head.base.position {
            return Err(compacted(head.base));
        }
        let end = head.end.min(at.saturating_add(len as u64));
        if end <= at {
            return Ok(Vec::new());
        }
        let range = [
            &self.tail.session as _,
            &(at as i64) as _,
            &(end as i64) as _,
        ];
        let rows = self.shared.database.read(READ, &range)?;
        let bytes = rows.first().map(|row| row.try_get::<_, Option<Vec<u8>>>(2));
        let bytes = bytes.transpose()?.flatten();
        bytes
            .filter(|bytes| bytes.len() as u64 == end - at)
            .ok_or_else(|| self.missing(at, rows.first()))
    }

    fn resume(&self, end: Position) -> Result<()> {
        // A transaction cannot be torn.
        if end != self.end() {
            return Err(damaged("the journal ends inside an entry"));
        }
        Ok(())
    }

    fn snapshots(&self) -> Result<Vec<Mark>> {
        let Head { base, end, .. } = self.head();
        if end <= base.position {
            return Ok(Vec::new());
        }
        let (base, end) = (base.position as i64, end as i64);
        let database = &self.shared.database;
        let rows = database.read(SNAPSHOTS, &[&self.tail.session, &base, &end])?;
        rows.iter().map(mark).collect()
    }

    fn load_snapshot(&self, mark: Mark) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if mark == Mark::default() {
            return Ok(bytes);
        }
        let key = [&self.tail.session as _, &(mark.position as i64) as _];
        let rows = self.shared.database.read(LOAD_SNAPSHOT, &key)?;
        for row in &rows {
            bytes.extend_from_slice(row.try_get::<_, Option<&[u8]>>(2)?.unwrap_or_default());
        }
        if bytes.is_empty() {
            return Err(self.missing(mark.position, rows.first()));
        }
        Ok(bytes)
    }

    fn save_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let key = [
            &self.tail.session as _,
            &(snapshot.mark.position as i64) as _,
        ];
        let save = |transaction: &Borrowed| {
            let is_new = self.insert_snapshot(transaction, snapshot)?;
            Ok(is_new && !transaction.query(IS_KEPT, &key)?.is_empty())
        };
        self.shared.database.transact(save).map(drop)
    }

    fn compact(&self, base: &Snapshot) -> Result<()> {
        let (position, revision) = (base.mark.position as i64, base.mark.revision as i64);
        self.rebase(base, |transaction| {
            let rows = transaction.query(MOVE_BASE, &[&self.tail.session, &position, &revision]);
            Ok(!rows?.is_empty())
        })
    }

    fn install(&self, base: &Snapshot, entries: Chunks, summary: Summary) -> Result<()> {
        self.replace(base, |transaction| {
            let mut end = base.mark.position;
            for chunk in entries {
                let chunk = chunk?;
                transaction.query(INSERT_CHUNK, &[&self.tail.session, &(end as i64), &chunk])?;
                end += chunk.len() as u64;
            }
            Ok(Head {
                era: self.era(),
                exists: true,
                base: base.mark,
                end,
                summary,
            })
        })
    }

    fn erase(&self, remains: &Snapshot) -> Result<()> {
        let mut head = Head {
            era: self.era(),
            base: remains.mark,
            end: remains.mark.position,
            ..Head::default()
        };
        head.era.deletions += 1;
        head.summary.revision = remains.mark.revision;
        self.replace(remains, |_| Ok(head))
    }
}
