//! Group commit: the appends of all sessions share one statement and one sync.
//!
//! Invariant: a session has at most one part in flight, which is stored only if the head is
//! where the part starts. Once a part has failed, so does all that was queued behind it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool_postgres::ClientWrapper;
use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_postgres::Row;

use super::database::{Database, query, within};
use super::fault::{is_lost, overtaken};
use super::hints::Hints;
use super::{PATIENCE, RECONNECT_PAUSE};
use crate::error::{Code, Error, Result};
use crate::journal::peers::{Head, Lease};
use crate::journal::{Position, Summary, Ticket, shutting_down};
use crate::metrics::SYNC_SECONDS;

/// A part, and then a batch, takes no more entries once it has this many bytes.
const BATCH_BYTES: usize = 4 << 20;
/// PostgreSQL takes less than 1 GiB in a message.
const LARGEST_ENTRY: usize = 960 << 20;
/// The time that each byte of a batch adds to [`PATIENCE`].
const TIME_PER_BYTE: Duration = Duration::from_nanos(250);
/// How long to try to learn what became of a batch whose connection was lost.
const SETTLING: Duration = Duration::from_secs(2);
/// How long a failed commit counts against the server's health, if no other follows.
const REMEMBERED: Duration = Duration::from_secs(5);

const APPEND: &str = "
    with parts as (
        select * from unnest($2::text[], $3::int8[], $4::bytea[], $5::int8[], $6::int4[], $7::int8[])
            as parts (id, start, bytes, revision, scenes, updated_ns)
    ), continued as (
        update scened_sessions as sessions
        set live = true, head = start + length(bytes), revision = parts.revision,
            scenes = parts.scenes, updated_ns = parts.updated_ns
        from parts where sessions.id = parts.id and head = start
        returning parts.id, start, bytes
    ), begun as (
        insert into scened_sessions (id, live, head, revision, scenes, updated_ns)
        select id, true, length(bytes), revision, scenes, updated_ns from parts where start = 0
        on conflict do nothing
        returning id
    )
    insert into scened_chunks (session, start, batch, bytes)
    select id, start, $1::int8, bytes from continued
    union all
    select id, start, $1::int8, bytes from parts where start = 0 and id in (select id from begun)
    returning session";

const STORED: &str = "
    select session from unnest($2::text[], $3::int8[]) as parts (session, start)
    join scened_chunks using (session, start) where batch = $1";

/// The end of one session's log, as far as this replica knows.
pub(super) struct Tail {
    pub session: String,
    pub state: Mutex<TailState>,
}

#[derive(Default)]
pub(super) struct TailState {
    pub head: Head,
    /// The parts that are not in flight yet.
    parts: VecDeque<Part>,
    /// The committer has it in its queue or in flight.
    is_queued: bool,
    failure: Option<Error>,
}

/// Consecutive entries of one session.
struct Part {
    start: Position,
    bytes: Vec<u8>,
    summary: Summary,
    ticket: Ticket,
    /// Kept until the part is stored, so that the next replica to write sees it.
    _lease: Option<Lease>,
}

impl Tail {
    pub fn new(session: &str, head: Head) -> Self {
        Self {
            session: session.to_owned(),
            state: Mutex::new(TailState {
                head,
                ..TailState::default()
            }),
        }
    }
}

#[derive(Default)]
pub(super) struct Committer {
    /// Locked after a tail.
    queue: Mutex<Queue>,
    has_work: Notify,
}

#[derive(Default)]
struct Queue {
    tails: VecDeque<Arc<Tail>>,
    is_closed: bool,
    last_failure: Option<(Error, Instant)>,
}

impl Committer {
    pub fn admit(&self) -> Result<()> {
        if self.queue.lock().is_closed {
            return Err(shutting_down());
        }
        Ok(())
    }

    pub fn health(&self) -> Result<()> {
        match &self.queue.lock().last_failure {
            Some((error, at)) if at.elapsed() < REMEMBERED => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub fn append(
        &self,
        tail: &Arc<Tail>,
        (start, bytes): (Position, &[u8]),
        summary: Summary,
        lease: Option<Lease>,
    ) -> Result<Ticket> {
        if bytes.len() > LARGEST_ENTRY {
            let message = "the commit is too large for PostgreSQL; make it in parts";
            let code = Code::ResourceExhausted;
            return Err(Error::new(code, "COMMIT_TOO_LARGE", message));
        }
        let mut state = tail.state.lock();
        state.failure.clone().map_or(Ok(()), Err)?;
        if let Some(part) = state.parts.back_mut()
            && part.bytes.len() < BATCH_BYTES
        {
            part.bytes.extend_from_slice(bytes);
            part.summary = summary;
            return Ok(part.ticket.clone());
        }
        if !state.is_queued {
            let mut queue = self.queue.lock();
            if queue.is_closed {
                return Err(shutting_down());
            }
            queue.tails.push_back(tail.clone());
            state.is_queued = true;
            self.has_work.notify_one();
        }
        let ticket = Ticket::pending();
        state.parts.push_back(Part {
            start,
            bytes: bytes.to_vec(),
            summary,
            ticket: ticket.clone(),
            _lease: lease,
        });
        Ok(ticket)
    }

    /// Refuses further appends. [`run`](Self::run) ends once the queued ones are done.
    pub fn close(&self) {
        self.queue.lock().is_closed = true;
        self.has_work.notify_one();
    }

    pub async fn run(&self, database: &Database, hints: &Hints) {
        let mut client = None;
        loop {
            let batch = self.next_batch();
            if batch.parts.is_empty() {
                let is_done = |queue: &Queue| queue.is_closed && queue.tails.is_empty();
                if is_done(&self.queue.lock()) {
                    return;
                }
                self.has_work.notified().await;
                continue;
            }
            let stored = batch.commit(database, &mut client).await;
            if let Err(error) = &stored {
                tracing::error!(%error, "a commit failed");
                client = None;
            }
            let failure = stored.as_ref().err();
            self.queue.lock().last_failure = failure.map(|error| (error.clone(), Instant::now()));

            let ids = stored.iter().flatten();
            let ids: HashSet<&str> = ids.filter_map(|row| row.try_get(0).ok()).collect();
            hints.announce(ids.iter().copied());
            for (tail, part) in batch.parts {
                let outcome = match failure {
                    None if ids.contains(&*tail.session) => Ok(()),
                    None => Err(overtaken()),
                    Some(error) => Err(error.clone()),
                };
                self.finish(tail, part, outcome);
            }
        }
    }

    fn next_batch(&self) -> Batch {
        let mut batch = Batch {
            id: fastrand::i64(..),
            parts: Vec::new(),
            bytes: 0,
        };
        while batch.bytes < BATCH_BYTES {
            let Some(tail) = self.queue.lock().tails.pop_front() else {
                break;
            };
            let part = tail.state.lock().parts.pop_front();
            if let Some(part) = part {
                batch.bytes += part.bytes.len();
                batch.parts.push((tail, part));
            }
        }
        batch
    }

    fn finish(&self, tail: Arc<Tail>, part: Part, outcome: Result<()>) {
        let mut state = tail.state.lock();
        let end = part.start + part.bytes.len() as u64;
        match &outcome {
            Ok(()) if end > state.head.end => {
                let head = &mut state.head;
                (head.end, head.exists, head.summary) = (end, true, part.summary);
            }
            Ok(()) => {}
            Err(error) => state.failure = Some(error.clone()),
        }
        part.ticket.resolve(outcome.clone());
        if outcome.is_err() {
            let later = state.parts.drain(..);
            later.for_each(|part| part.ticket.resolve(outcome.clone()));
        }
        state.is_queued = !state.parts.is_empty();
        if state.is_queued {
            self.queue.lock().tails.push_back(tail.clone());
        }
    }
}

struct Batch {
    /// Stored with its chunks, to tell them from another replica's.
    id: i64,
    parts: Vec<(Arc<Tail>, Part)>,
    bytes: usize,
}

impl Batch {
    /// Returns a row for each session whose part is stored. After an error, any may be.
    async fn commit(
        &self,
        database: &Database,
        client: &mut Option<ClientWrapper>,
    ) -> Result<Vec<Row>> {
        database.check_up()?;
        let limit = PATIENCE + TIME_PER_BYTE * self.bytes as u32;
        let mut first_lost: Option<Instant> = None;
        loop {
            let sent = self.send(database, client, first_lost.is_some());
            match within(limit, sent).await {
                Err(error) if is_lost(&error) => {
                    *client = None;
                    if first_lost.is_some_and(|lost| lost.elapsed() > SETTLING) {
                        return Err(error);
                    }
                    match first_lost {
                        Some(_) => tokio::time::sleep(RECONNECT_PAUSE).await,
                        None => first_lost = Some(Instant::now()),
                    }
                }
                outcome => return outcome,
            }
        }
    }

    /// Sending a batch again is harmless: it waits for the rows of an earlier try, and then
    /// finds their heads moved. The chunks then tell whether it was that try that moved them.
    async fn send(
        &self,
        database: &Database,
        client: &mut Option<ClientWrapper>,
        is_repeat: bool,
    ) -> Result<Vec<Row>> {
        let client = match client {
            Some(client) => client,
            None => client.insert(database.connect().await?),
        };
        let tails = self.parts.iter().map(|(tail, _)| tail.session.as_str());
        let sessions: Vec<_> = tails.collect();
        let starts = self.column(|part| part.start as i64);
        let started = Instant::now();
        let stored = query(
            client,
            APPEND,
            &[
                &self.id,
                &sessions,
                &starts,
                &self.column(|part| part.bytes.as_slice()),
                &self.column(|part| part.summary.revision as i64),
                &self.column(|part| part.summary.scenes as i32),
                &self.column(|part| part.summary.updated_at.as_nanosecond() as i64),
            ],
        )
        .await?;
        SYNC_SECONDS.observe(started.elapsed().as_secs_f64());
        if is_repeat {
            return query(client, STORED, &[&self.id, &sessions, &starts]).await;
        }
        Ok(stored)
    }

    fn column<'a, T>(&'a self, field: impl Fn(&'a Part) -> T) -> Vec<T> {
        self.parts.iter().map(|(_, part)| field(part)).collect()
    }
}
