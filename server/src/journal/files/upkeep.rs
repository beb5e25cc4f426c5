//! The work behind the commit path: flushing entries into session files, and checkpoints.
//!
//! Invariant: a segment is recycled only after every session with a record in it has been
//! flushed and synced.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem};

use parking_lot::{Condvar, Mutex};

use super::directory::Directory;
use super::segment::{self, Segment};
use super::session_file::{SessionFile, SyncError};
use super::wal::Wal;
use crate::error::{Code, Error, Result};

const FLUSH_INTERVAL: Duration = Duration::from_millis(100);
/// The longest that an entry relies on the write-ahead log alone.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(10);
/// A file system merges the syncs that it gets at the same time.
const SYNC_THREADS: usize = 16;

/// What commits have left to do.
#[derive(Default)]
pub(super) struct Backlog {
    work: Mutex<Work>,
    changed: Condvar,
}

#[derive(Default)]
struct Work {
    unflushed: Vec<Arc<SessionFile>>,
    /// When the active segment got its first frame.
    since: Option<Instant>,
    filling_up: bool,
    /// One session has so much to flush that more would hold up commits.
    piling_up: bool,
    scrub: bool,
    closing: bool,
}

impl Backlog {
    pub fn add(&self, file: Arc<SessionFile>) {
        self.work.lock().unflushed.push(file);
    }

    fn take(&self) -> Vec<Arc<SessionFile>> {
        let mut work = self.work.lock();
        work.piling_up = false;
        mem::take(&mut work.unflushed)
    }

    pub fn ask_for_flush(&self) {
        if !mem::replace(&mut self.work.lock().piling_up, true) {
            self.changed.notify_all();
        }
    }

    pub fn note_commit(&self, segment: &Segment) {
        let mut work = self.work.lock();
        work.since.get_or_insert_with(Instant::now);
        if segment.used > segment.capacity / 4 * 3 && !mem::replace(&mut work.filling_up, true) {
            self.changed.notify_all();
        }
    }

    /// Asks for a checkpoint that also overwrites the log's old frames.
    pub fn ask_for_scrub(&self) {
        self.work.lock().scrub = true;
        self.changed.notify_all();
    }

    pub fn close(&self) {
        self.work.lock().closing = true;
        self.changed.notify_all();
    }

    /// Sleeps until `is_due` or for one flush interval. False once the journal is closing.
    fn wait(&self, is_due: impl Fn(&Work) -> bool) -> bool {
        let mut work = self.work.lock();
        let is_idle = |work: &mut Work| !work.closing && !is_due(work);
        self.changed
            .wait_while_for(&mut work, is_idle, FLUSH_INTERVAL);
        !work.closing
    }
}

impl Work {
    fn needs_checkpoint(&self) -> bool {
        let overdue = self
            .since
            .is_some_and(|since| since.elapsed() > CHECKPOINT_INTERVAL);
        self.filling_up || self.scrub || overdue
    }
}

pub(super) struct Upkeep {
    directory: Arc<Directory>,
    wal: Arc<Wal>,
    /// Flushed, and waiting for a checkpoint. Held for the length of a flush.
    unsynced: Mutex<Files>,
    /// Held for the length of a checkpoint.
    idle: Mutex<IdleSegment>,
}

/// The segment that commits are not using.
pub(super) struct IdleSegment {
    pub segment: Segment,
    /// It holds frames that some session file may still lack.
    pub live: bool,
}

type Files = HashMap<String, Arc<SessionFile>>;

impl Upkeep {
    pub fn new(directory: Arc<Directory>, wal: Arc<Wal>, idle: IdleSegment) -> Self {
        let (unsynced, idle) = (Mutex::default(), Mutex::new(idle));
        Self {
            directory,
            wal,
            unsynced,
            idle,
        }
    }

    pub fn keep_flushing(&self) {
        while self.wal.backlog.wait(|work| work.piling_up) {
            // A failure refuses appends, and is tried again.
            let _ = self.flush(|_| ());
        }
    }

    pub fn keep_checkpointing(&self) {
        let backlog = &self.wal.backlog;
        let mut unfinished = self.idle.lock().live;
        let mut failed = false;
        while backlog.wait(|work| !failed && work.needs_checkpoint()) {
            if unfinished || backlog.work.lock().needs_checkpoint() {
                let outcome = self.checkpoint();
                if let (Err(error), false) = (&outcome, failed) {
                    tracing::error!(%error, "a checkpoint failed");
                }
                (failed, unfinished) = (outcome.is_err(), outcome.is_err());
            }
        }
    }

    /// Writes every durable entry into its session's file, then shows `then` the files that
    /// wait for a sync.
    fn flush<T>(&self, then: impl FnOnce(&mut Files) -> T) -> Result<T> {
        let mut unsynced = self.unsynced.lock();
        let files = self.wal.backlog.take();
        let (mut outcome, mut disk_full) = (Ok(()), None);
        for file in files {
            file.tail.lock().in_backlog = false;
            let failure = file.flush(&mut file.body.lock()).err().map(Error::from);

            let mut tail = file.tail.lock();
            // Damage stands for good; any other refusal for as long as flushing fails.
            tail.refusal
                .take_if(|refusal| refusal.code() != Code::DataLoss);
            if let Some(error) = failure {
                match error.code() {
                    Code::ResourceExhausted => disk_full = Some(error.clone()),
                    _ => _ = tail.refusal.get_or_insert(error.clone()),
                }
                if !mem::replace(&mut tail.in_backlog, true) {
                    self.wal.backlog.add(file.clone());
                }
                outcome = Err(error.at(format!("session \"{}\"", file.session)));
            }
            drop(tail);
            unsynced.insert(file.session.clone(), file);
        }
        self.wal.pause(disk_full);
        outcome.map(|()| then(&mut unsynced))
    }

    /// Makes the session files hold, on their own, all that was durable at the call.
    pub fn checkpoint(&self) -> Result<()> {
        let backlog = &self.wal.backlog;
        let mut idle = self.idle.lock();
        let scrub = mem::take(&mut backlog.work.lock().scrub);
        let outcome = self.rotate(&mut idle, scrub);
        if scrub && outcome.is_err() {
            backlog.work.lock().scrub = true;
        }
        outcome
    }

    /// The last checkpoint, after which the log is empty and as small as it gets.
    pub fn finish(&self) -> Result<()> {
        self.checkpoint()?;
        self.idle.lock().segment.resize(segment::SMALLEST)?;
        Ok(self.wal.writer.lock().segment.resize(segment::SMALLEST)?)
    }

    /// Swaps the two segments, and empties the one that was in use.
    fn rotate(&self, idle: &mut IdleSegment, scrub: bool) -> Result<()> {
        let spare = self.empty(idle)?;
        let capacity = self.capacity_needed();
        if scrub {
            spare.scrub()?;
        } else {
            resize(spare, capacity);
        }
        let mut writer = self.wal.writer.lock();
        mem::swap(&mut writer.segment, spare);
        idle.live = true;
        let mut work = self.wal.backlog.work.lock();
        (work.since, work.filling_up) = (None, false);
        drop((work, writer));

        let spare = self.empty(idle)?;
        if scrub {
            return Ok(spare.scrub()?);
        }
        resize(spare, spare.capacity.min(capacity));
        Ok(())
    }

    /// Under load a longer log means fewer checkpoints; at rest it gives the room back.
    fn capacity_needed(&self) -> u64 {
        const GROWTH: u64 = 16;
        let writer = self.wal.writer.lock();
        let Segment { capacity, used, .. } = writer.segment;
        let work = self.wal.backlog.work.lock();
        let needed = if work.closing {
            0
        } else if work.filling_up {
            capacity * GROWTH
        } else {
            (used * 2).next_power_of_two().min(capacity)
        };
        needed.clamp(segment::SMALLEST, segment::LARGEST)
    }

    /// Frees the idle segment of any live frames, by syncing the sessions that they belong to.
    fn empty<'a>(&self, idle: &'a mut IdleSegment) -> Result<&'a mut Segment> {
        self.wal.check_sound()?;
        if idle.live {
            let files = self.flush(mem::take)?;
            let files: Vec<_> = files.into_values().collect();
            match self.sync_calmly(&files).and_then(sync_all) {
                Ok(()) => {}
                Err(SyncError::Failed(error)) => {
                    return Err(self.wal.stop_after_failed_sync(error));
                }
                Err(SyncError::NotTried(error)) => {
                    let files = files.into_iter().map(|file| (file.session.clone(), file));
                    self.unsynced.lock().extend(files);
                    return Err(error.into());
                }
            }
            let next = self.wal.writer.lock().segment.generation + 1;
            let recycled = idle.segment.recycle(&self.directory, next);
            recycled.map_err(|error| self.wal.stop_after_failed_sync(error))?;
            idle.live = false;
        }
        Ok(&mut idle.segment)
    }

    /// Syncs one file at a time, which commits barely notice, for as long as nothing is waiting
    /// for the checkpoint. Returns the rest.
    fn sync_calmly<'a>(
        &self,
        mut files: &'a [Arc<SessionFile>],
    ) -> Result<&'a [Arc<SessionFile>], SyncError> {
        let is_calm = || {
            let work = self.wal.backlog.work.lock();
            !work.closing && !work.needs_checkpoint()
        };
        while is_calm()
            && let Some(file) = files.split_off_first()
        {
            file.sync()?;
        }
        Ok(files)
    }
}

fn resize(segment: &mut Segment, capacity: u64) {
    if let Err(error) = segment.resize(capacity) {
        tracing::warn!(%error, "could not resize the write-ahead log");
    }
}

fn sync_all(files: &[Arc<SessionFile>]) -> Result<(), SyncError> {
    let sync = |files: &[Arc<SessionFile>]| files.iter().try_for_each(|file| file.sync());
    if files.len() <= SYNC_THREADS {
        return sync(files);
    }
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(SYNC_THREADS));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(move || sync(share)))
            .collect();
        let mut outcome = Ok(());
        for thread in threads {
            let panicked = |_| Err(SyncError::Failed(io::Error::other("its thread panicked")));
            match thread.join().unwrap_or_else(panicked) {
                Ok(()) => {}
                // A failed sync must not hide behind an error that allows another try.
                Err(error @ SyncError::Failed(_)) => return Err(error),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    })
}
