//! Group commit: the appends of all sessions share one write and one sync.
//!
//! Invariant: a ticket succeeds only after its frame is synced, and frames are synced in
//! order. After a failed sync nothing is ever written again, since the kernel may have
//! dropped the pages and would report a second sync as a success.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use parking_lot::{Condvar, Mutex};

use super::disk::BYTES_PER_SYNC;
use super::frame::{self, Kind, Record};
use super::gathering::{Gathering, Load};
use super::segment::Segment;
use super::session_file::SessionFile;
use super::upkeep::Backlog;
use crate::error::{Code, Error, Result};
use crate::journal::{Position, Summary, Ticket};
use crate::metrics;

/// A sync this quick costs less than handing it to another thread. A slower one would stall
/// the readers on this thread, and has time to spare for the hand-off.
const INLINE_SYNC: Duration = Duration::from_micros(400);
/// If a commit waits this long for its thread, that has better things to do than to sync.
const BUSY: Duration = Duration::from_micros(200);

/// How far the log may run ahead of a checkpoint that cannot keep up.
const BACKLOG_LIMIT: u64 = 1 << 30;

pub(super) struct Wal {
    queue: Mutex<Queue>,
    gathered: Condvar,
    /// Held for the length of a commit.
    pub writer: Mutex<Writer>,
    pub backlog: Backlog,
    failed_sync: OnceLock<Error>,
    /// A moving average, in microseconds.
    sync_time: AtomicU64,
    /// The thread for commits that are not made inline.
    committer: mpsc::Sender<Arc<Wal>>,
}

pub(super) struct Writer {
    pub segment: Segment,
    pub sequence: u64,
}

struct Queue {
    batch: Batch,
    /// A task or the thread is committing, and will see this batch too.
    committing: bool,
    /// How many appends the thread is waiting for, or 0.
    awaited: usize,
    /// Why nothing can be written any more.
    stopped: Option<Error>,
    /// Why appends are refused for now. Deleting a session still works.
    paused: Option<Error>,
}

struct Batch {
    frame: Vec<u8>,
    parts: Vec<Part>,
    ticket: Ticket,
    /// False while it holds only appends that others are about to follow.
    is_due: bool,
}

struct Part {
    file: Arc<SessionFile>,
    /// Empty for a deletion.
    entries: Range<usize>,
    summary: Summary,
}

impl Batch {
    fn with_capacity(bytes: usize, parts: usize) -> Self {
        Self {
            frame: Vec::with_capacity(bytes.min(4 * frame::SMALL_LEN)),
            parts: Vec::with_capacity(parts.min(1024)),
            ticket: Ticket::pending(),
            is_due: false,
        }
    }

    fn push(&mut self, file: &Arc<SessionFile>, record: &Record) -> Ticket {
        record.encode(&mut self.frame);
        let end = self.frame.len();
        let len = if record.kind == Kind::Erase {
            0
        } else {
            record.bytes.len()
        };
        self.parts.push(Part {
            file: file.clone(),
            entries: end - len..end,
            summary: record.summary,
        });
        self.ticket.clone()
    }

    fn take(&mut self) -> Self {
        mem::replace(
            self,
            Self::with_capacity(self.frame.len(), self.parts.len()),
        )
    }
}

impl Queue {
    /// True if the caller has to see to the commit.
    fn make_due(&mut self) -> bool {
        self.batch.is_due = !self.batch.parts.is_empty();
        self.batch.is_due && !mem::replace(&mut self.committing, true)
    }

    fn admit(&self) -> Result<()> {
        let refusal = self.stopped.as_ref().or(self.paused.as_ref());
        refusal.cloned().map_or(Ok(()), Err)
    }
}

impl Wal {
    pub fn new(writer: Writer) -> io::Result<Self> {
        let (committer, hand_offs) = mpsc::channel::<Arc<Self>>();
        let commit = move || {
            let mut gathering = Gathering::default();
            for wal in hand_offs {
                wal.commit_until_idle(&mut gathering);
            }
        };
        thread::Builder::new().name("commit".into()).spawn(commit)?;
        Ok(Self {
            queue: Mutex::new(Queue {
                batch: Batch::with_capacity(0, 0),
                committing: false,
                awaited: 0,
                stopped: None,
                paused: None,
            }),
            gathered: Condvar::new(),
            writer: Mutex::new(writer),
            backlog: Backlog::default(),
            failed_sync: OnceLock::new(),
            sync_time: AtomicU64::new(0),
            committer,
        })
    }

    pub fn admit(&self) -> Result<()> {
        self.queue.lock().admit()
    }

    pub fn append(
        self: &Arc<Self>,
        file: &Arc<SessionFile>,
        position: Position,
        bytes: &[u8],
        summary: Summary,
    ) -> Result<Ticket> {
        let mut queue = self.queue.lock();
        queue.admit()?;
        let mut tail = file.tail.lock();
        let (kind, expects_more) = (tail.reserve(position, bytes.len())?, tail.expects_more);
        drop(tail);
        let session = &file.session;
        let ticket = queue.batch.push(
            file,
            &Record {
                kind,
                session,
                position,
                summary,
                bytes,
            },
        );
        if queue.batch.parts.len() == queue.awaited {
            self.gathered.notify_one();
        }
        if !expects_more && queue.make_due() {
            drop(queue);
            // A task of its own, so that the commit does not depend on its callers staying.
            tokio::spawn(self.clone().commit_here_if_idle(Instant::now()));
        }
        Ok(ticket)
    }

    /// Commits the appends that were waiting for more.
    pub fn commit_soon(self: &Arc<Self>) {
        if self.queue.lock().make_due() {
            self.hand_off();
        }
    }

    /// Logs a deletion, and returns once that is durable.
    pub fn erase(&self, file: &Arc<SessionFile>, record: &Record) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.stopped.clone().map_or(Ok(()), Err)?;
        let ticket = queue.batch.push(file, record);
        drop(queue);
        loop {
            match ticket.outcome() {
                Some(outcome) => return outcome,
                None => _ = self.commit(&mut self.writer.lock()),
            }
        }
    }

    async fn commit_here_if_idle(self: Arc<Self>, due: Instant) {
        let is_idle = || due.elapsed() < BUSY;
        if is_idle() {
            // Lets the requests that have already arrived join this batch.
            tokio::task::yield_now().await;
        }
        if is_idle() {
            self.commit_inline();
        }
        // What came during an inline commit is from other threads, which could keep this one
        // syncing for good.
        if self.goes_on_committing() {
            self.hand_off();
        }
    }

    fn hand_off(self: &Arc<Self>) {
        // The thread lasts as long as this sender.
        let _ = self.committer.send(self.clone());
    }

    fn commit_until_idle(&self, gathering: &mut Gathering) {
        while self.goes_on_committing() {
            self.gather(gathering);
            let started = Instant::now();
            match catch_unwind(AssertUnwindSafe(|| self.commit(&mut self.writer.lock()))) {
                Ok(load) => gathering.note_commit(load, started.elapsed(), Instant::now()),
                Err(_) => self.stop(Error::new(
                    Code::Internal,
                    "INTERNAL",
                    "a commit was interrupted",
                )),
            }
        }
    }

    fn gather(&self, gathering: &mut Gathering) {
        let mut queue = self.queue.lock();
        if let Some(goal) = gathering.goal(queue.batch.parts.len(), Instant::now()) {
            queue.awaited = goal.appends;
            let wait = self.gathered.wait_until(&mut queue, goal.deadline);
            queue.awaited = 0;
            gathering.note_wait(wait.timed_out());
        }
    }

    fn goes_on_committing(&self) -> bool {
        let mut queue = self.queue.lock();
        queue.committing = queue.batch.is_due;
        queue.committing
    }

    /// Does nothing unless that is quick.
    fn commit_inline(&self) {
        let quick = self.sync_time.load(Ordering::Relaxed) < INLINE_SYNC.as_micros() as u64
            && self.queue.lock().batch.frame.len() <= frame::SMALL_LEN;
        if quick && let Some(mut writer) = self.writer.try_lock() {
            self.commit(&mut writer);
        }
    }

    /// Writes and syncs whatever is queued.
    pub fn commit(&self, writer: &mut Writer) -> Load {
        let mut batch = self.queue.lock().batch.take();
        if batch.parts.is_empty() {
            return Load::default();
        }
        if let Err(error) = self.write(writer, &mut batch.frame) {
            self.fail(batch, error);
            return Load::default();
        }
        let load = Load {
            appends: batch.parts.len() + self.queue.lock().batch.parts.len(),
            bytes: batch.frame.len(),
        };
        for part in batch.parts {
            let entries = &batch.frame[part.entries];
            let mut tail = part.file.tail.lock();
            let is_news = tail.extend(entries, part.summary);
            let is_long = tail.unwritten.len() as u64 >= BYTES_PER_SYNC;
            drop(tail);
            if is_news {
                self.backlog.add(part.file);
            }
            if is_long {
                self.backlog.ask_for_flush();
            }
        }
        self.backlog.note_commit(&writer.segment);
        batch.ticket.resolve(Ok(()));
        load
    }

    fn write(&self, writer: &mut Writer, frame: &mut [u8]) -> Result<()> {
        self.check_sound()?;
        let segment = &mut writer.segment;
        if segment.used > BACKLOG_LIMIT {
            let message = "writes are arriving faster than the disk takes them; slow down";
            return Err(Error::new(
                Code::ResourceExhausted,
                "STORAGE_BEHIND",
                message,
            ));
        }
        frame::seal(frame, segment.generation, writer.sequence);
        let started = Instant::now();
        if let Err(error) = segment.file.write(segment.used, frame) {
            // A frame too large for the disk must not keep the room that smaller ones need.
            segment.file.truncate(segment.capacity.max(segment.used))?;
            return Err(error.into());
        }
        segment
            .file
            .sync()
            .map_err(|error| self.stop_after_failed_sync(error))?;
        let took = started.elapsed();
        metrics::SYNC_SECONDS.observe(took.as_secs_f64());
        if frame.len() <= frame::SMALL_LEN {
            // One outlier moves the average only so far.
            let took = took.min(INLINE_SYNC * 4).as_micros() as u64;
            let average = self.sync_time.load(Ordering::Relaxed);
            self.sync_time
                .store((average * 7 + took) / 8, Ordering::Relaxed);
        }
        segment.used += frame.len() as u64;
        writer.sequence += 1;
        Ok(())
    }

    /// Fails a batch, and what was queued behind it and may build on it.
    fn fail(&self, batch: Batch, error: Error) {
        tracing::error!(%error, "a commit failed");
        let mut queue = self.queue.lock();
        for batch in [batch, queue.batch.take()] {
            for part in &batch.parts {
                part.file.tail.lock().release();
            }
            batch.ticket.resolve(Err(error.clone()));
        }
    }

    pub fn stop_after_failed_sync(&self, cause: io::Error) -> Error {
        let message = format!(
            "the server's disk failed a sync ({cause}), so it takes no writes until it is restarted"
        );
        let error = Error::new(Code::Unavailable, "SYNC_FAILED", message);
        tracing::error!(%error);
        self.stop(error.clone());
        self.failed_sync.get_or_init(|| error).clone()
    }

    /// Fails once any sync has. The log then stays as it is, for the next start to replay.
    pub fn check_sound(&self) -> Result<()> {
        self.failed_sync.get().cloned().map_or(Ok(()), Err)
    }

    /// Refuses all further writes. Those already queued are still committed.
    pub fn stop(&self, reason: Error) {
        self.queue.lock().stopped.get_or_insert(reason);
    }

    /// Refuses appends for as long as there is a reason.
    pub fn pause(&self, reason: Option<Error>) {
        let was_paused = mem::replace(&mut self.queue.lock().paused, reason.clone()).is_some();
        match reason {
            Some(error) if !was_paused => tracing::error!(%error, "refusing writes"),
            None if was_paused => tracing::info!("accepting writes again"),
            _ => {}
        }
    }
}
