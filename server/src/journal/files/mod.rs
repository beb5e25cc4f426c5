//! The journal on local files: one write-ahead log in front of a JSONL file per session.
//!
//! Syncing each session's own file would cost a sync per session. Instead an entry is durable
//! once the shared log has it (`wal`), reaches its session's file soon after
//! (`session_file`), and is synced there by a checkpoint (`upkeep`).

mod directory;
mod disk;
mod frame;
mod gathering;
mod inspection;
mod layout;
mod log;
mod recovery;
mod segment;
mod session_file;
mod tail;
mod upkeep;
mod wal;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

pub use disk::{Disk, File, SystemDisk};
pub use inspection::Inspection;

use self::directory::{Directory, EXPORT, MANIFEST};
use self::disk::if_present;
use self::log::FileLog;
use self::recovery::Recovered;
use self::segment::Segment;
use self::session_file::{Presence, SessionFile};
use self::upkeep::{IdleSegment, Upkeep};
use self::wal::{Wal, Writer};
use super::{Journal, Log, Summary, damaged, shutting_down};
use crate::error::Result;

pub struct FileJournal {
    files: OpenFiles,
    wal: Arc<Wal>,
    upkeep: Arc<Upkeep>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl FileJournal {
    /// Locks a data directory, creating it if need be, and recovers what a crash left.
    pub fn open(disk: Arc<dyn Disk>, root: &Path) -> Result<Self> {
        let place = || format!("data directory {}", root.display());
        Self::recover(disk, root).map_err(|error| error.at(place()))
    }

    fn recover(disk: Arc<dyn Disk>, root: &Path) -> Result<Self> {
        let root = &std::path::absolute(root)?;
        disk.create_dir(root)?;
        let directory = Arc::new(Directory::lock(disk, root)?);
        directory.prepare()?;
        let mut recovered = Recovered::read(&directory)?;
        if let Some(damage) = &recovered.damage {
            return Err(damage.error(&directory));
        }
        let has_deletions = recovered.has_deletions();
        let unflushed = recovered.take_files(&directory)?;
        let files = OpenFiles::new(directory.clone(), &unflushed);
        let (writer, idle) = resume_log(&directory, recovered)?;

        let wal = Arc::new(Wal::new(writer)?);
        if !unflushed.is_empty() {
            tracing::info!(
                sessions = unflushed.len(),
                "recovered from the write-ahead log"
            );
            unflushed.into_iter().for_each(|file| wal.backlog.add(file));
            wal.backlog.note_commit(&wal.writer.lock().segment);
        }
        if has_deletions {
            wal.backlog.ask_for_scrub();
        }
        let upkeep = Arc::new(Upkeep::new(directory, wal.clone(), idle));
        let spawn = |name: &str, work: fn(&Upkeep)| {
            let upkeep = upkeep.clone();
            thread::Builder::new()
                .name(name.into())
                .spawn(move || work(&upkeep))
        };
        let threads = Mutex::new(vec![
            spawn("flush", Upkeep::keep_flushing)?,
            spawn("checkpoint", Upkeep::keep_checkpointing)?,
        ]);
        Ok(Self {
            files,
            wal,
            upkeep,
            threads,
        })
    }

    /// Runs a checkpoint now, instead of when one is due.
    pub fn checkpoint(&self) -> Result<()> {
        self.upkeep.checkpoint()
    }

    fn stop_threads(&self) {
        self.wal.backlog.close();
        for thread in self.threads.lock().drain(..) {
            // A panic has already been reported, and the log still holds the entries.
            let _ = thread.join();
        }
    }
}

/// Picks the segment to go on in: the newest one that has frames.
fn resume_log(directory: &Directory, recovered: Recovered) -> Result<(Writer, IdleSegment)> {
    let mut segments = recovered.segments;
    while segments.len() < 2 {
        let generation = segments.last().map_or(1, |last| last.generation + 1);
        segments.push(Segment::create(directory, generation)?);
    }
    let Ok([older, newer]) = <[Segment; 2]>::try_from(segments) else {
        return Err(damaged("the write-ahead log has more than two files"));
    };
    let live = newer.used > 0;
    let (active, idle) = if live { (newer, older) } else { (older, newer) };
    // After a kill, the page cache can show names and a last frame that the disk lacks. The
    // frame is written again because a failed sync leaves its pages looking clean.
    if let Some((offset, bytes)) = &recovered.last_frame {
        active.file.write(*offset, bytes)?;
        active.file.sync()?;
    }
    directory.disk.sync_dir(&directory.wal())?;
    let writer = Writer {
        segment: active,
        sequence: recovered.next_sequence,
    };
    Ok((
        writer,
        IdleSegment {
            segment: idle,
            live,
        },
    ))
}

impl Journal for FileJournal {
    fn open(&self, session: &str) -> Result<Arc<dyn Log>> {
        self.files.log(session, Some(self.wal.clone()))
    }

    fn list(&self, after: &str, count: usize) -> Result<Vec<(String, Option<Summary>)>> {
        let ids = self.files.sessions()?.into_iter();
        let found = ids
            .filter(|id| id.as_str() > after)
            .filter_map(|id| match self.open(&id) {
                Ok(log) => log.exists().then(|| (id, log.summary())),
                Err(_) => Some((id, None)),
            });
        Ok(found.take(count).collect())
    }

    fn used_ids(&self) -> Result<Vec<String>> {
        // A deletion that only the write-ahead log knows of has left no file yet.
        self.checkpoint()?;
        let mut ids = self.files.directory.deleted_sessions()?;
        let sessions = self.list("", usize::MAX)?;
        ids.extend(sessions.into_iter().map(|(id, _)| id));
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    fn unexported(&self) -> Result<Vec<String>> {
        let directory = &self.files.directory;
        let mut sessions = Vec::new();
        for session in self.files.sessions()? {
            let folder = directory.session(&session);
            let size = |name| {
                if_present(
                    directory
                        .disk
                        .open(&folder.join(name))
                        .and_then(|f| f.size()),
                )
            };
            // Without a manifest it is not ours yet. An empty export is one that power loss tore.
            if size(EXPORT)?.unwrap_or(0) == 0 && size(MANIFEST)?.is_some() {
                sessions.push(session);
            }
        }
        Ok(sessions)
    }

    fn health(&self) -> Result<()> {
        self.wal.admit()
    }

    fn close(&self) -> Result<()> {
        self.wal.stop(shutting_down());
        self.wal.commit(&mut self.wal.writer.lock());
        self.stop_threads();
        self.upkeep.finish()
    }

    fn release(&self) {
        self.files.directory.unlock();
    }
}

impl Drop for FileJournal {
    fn drop(&mut self) {
        self.stop_threads();
    }
}

/// The one [`SessionFile`] of each session that is in use or has entries in memory.
struct OpenFiles {
    directory: Arc<Directory>,
    files: Mutex<HashMap<String, Weak<SessionFile>>>,
}

impl OpenFiles {
    fn new(directory: Arc<Directory>, files: &[Arc<SessionFile>]) -> Self {
        let files = files
            .iter()
            .map(|file| (file.session.clone(), Arc::downgrade(file)));
        Self {
            directory,
            files: Mutex::new(files.collect()),
        }
    }

    fn file(&self, session: &str) -> Result<Arc<SessionFile>> {
        let mut files = self.files.lock();
        if let Some(file) = files.get(session).and_then(Weak::upgrade) {
            return Ok(file);
        }
        // Under the lock, or another caller could change the folder after this look at it.
        let file = Arc::new(SessionFile::inspect(&self.directory, session)?);
        if files.len() == files.capacity() {
            files.retain(|_, file| file.strong_count() > 0);
            let live = files.len();
            files.reserve(live);
        }
        files.insert(session.to_owned(), Arc::downgrade(&file));
        Ok(file)
    }

    fn log(&self, session: &str, wal: Option<Arc<Wal>>) -> Result<Arc<dyn Log>> {
        let file = self.file(session)?;
        if let Presence::Damaged(error) = &file.body.lock().presence {
            return Err(error.clone());
        }
        Ok(Arc::new(FileLog { file, wal }))
    }

    fn sessions(&self) -> Result<Vec<String>> {
        // Open files first: a new session leaves that list only once it has a folder.
        let open: Vec<_> = self
            .files
            .lock()
            .values()
            .filter_map(Weak::upgrade)
            .collect();
        let mut sessions = self.directory.sessions()?;
        let existing = open.iter().filter(|file| file.tail.lock().exists);
        sessions.extend(existing.map(|file| file.session.clone()));
        sessions.sort_unstable();
        sessions.dedup();
        Ok(sessions)
    }
}
