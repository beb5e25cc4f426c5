//! Moves a session's durable entries from memory into its folder, and reads them back.
//!
//! Invariant: `scenes.jsonl` gets only bytes that the write-ahead log has made durable, and
//! the log keeps them until [`SessionFile::sync`] has succeeded. `scenes.json` is removed
//! before the journal grows, so it is either current or absent.

use std::io;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::directory::{Directory, EXPORT, JOURNAL, MANIFEST};
use super::disk::if_present;
use super::layout::{self, Found, Head, Manifest};
use super::tail::Tail;
use crate::error::{Code, Error, Result};
use crate::journal::{Mark, Position, Snapshot, compacted, damaged};

/// A flush this large starts for the disk at once. Left to pile up until the checkpoint, such
/// flushes would hold up every commit behind them.
const WRITE_BACK_BYTES: usize = 256 << 10;

pub(super) struct SessionFile {
    pub session: String,
    pub directory: Arc<Directory>,
    pub folder: PathBuf,
    /// Locked before `tail`, and held during I/O.
    pub body: Mutex<Body>,
    pub tail: Mutex<Tail>,
}

#[derive(Default)]
pub(super) struct Body {
    pub head: Head,
    pub presence: Presence,
    /// Where the file's entries end.
    pub written: Position,
    /// The bytes from `written` on that were taken from the tail.
    pub writing: Vec<u8>,
    /// Up to here the file is known to have been synced once.
    pub synced: Position,
    pub snapshots: Vec<Mark>,
    /// Whatever is in the folder, though there is no file yet, is an earlier attempt of ours.
    pub begun: bool,
    /// The folder has yet to be removed.
    pub doomed: bool,
    /// The file has been cut to `written`, and `scenes.json` removed.
    pub ready: bool,
    /// The folder may hold names that are not durable yet.
    pub renamed: bool,
}

pub(super) enum Presence {
    /// There is no file yet. It will start with this base.
    Absent(Snapshot),
    Present,
    Nexus,
    /// The session cannot be opened. `writing` may hold entries that have no place to go.
    Damaged(Error),
}

impl Default for Presence {
    fn default() -> Self {
        Self::Absent(Snapshot::default())
    }
}

impl Body {
    /// A session that has no entries after `base`, and no file.
    pub fn absent(base: Snapshot) -> Self {
        Self {
            head: Head::of(&base).0,
            written: base.mark.position,
            presence: Presence::Absent(base),
            ..Self::default()
        }
    }
}

impl SessionFile {
    /// Looks at a session's folder, without changing it.
    pub fn inspect(directory: &Arc<Directory>, session: &str) -> Result<Self> {
        let folder = directory.session(session);
        let manifest = Manifest::read(&*directory.disk, &folder)?;
        let found = layout::look(directory, &folder, manifest).and_then(|found| {
            Ok(match found {
                Found::Nothing => Body::absent(layout::read_remains(directory, session)?),
                Found::Nexus => Body {
                    presence: Presence::Nexus,
                    ..Body::default()
                },
                Found::Ours { head, end } => Body {
                    head,
                    presence: Presence::Present,
                    written: end,
                    synced: manifest.map_or(0, |manifest| manifest.end),
                    snapshots: layout::list_snapshots(directory, &folder)?,
                    ..Body::default()
                },
            })
        });
        let body = match found {
            Err(error) if error.code() == Code::DataLoss => Body {
                presence: Presence::Damaged(error),
                ..Body::default()
            },
            body => body?,
        };
        let mut tail = Tail::default();
        let is_blocked = |error: io::Error| error.kind() == io::ErrorKind::NotADirectory;
        let exists = !matches!(body.presence, Presence::Absent(_));
        let blocked = !exists && directory.disk.list(&folder).is_err_and(is_blocked);
        let current = manifest.filter(|manifest| manifest.end == body.written);
        tail.reset(
            body.written,
            exists,
            current.and_then(|manifest| manifest.summary),
        );
        tail.refusal = blocked.then(|| {
            let message = format!("a file in the data directory is in the way of session \"{session}\"; move it, or choose another id");
            Error::new(Code::FailedPrecondition, "SESSION_PATH_TAKEN", message)
        });
        Ok(Self {
            session: session.to_owned(),
            directory: directory.clone(),
            folder,
            body: Mutex::new(body),
            tail: Mutex::new(tail),
        })
    }

    pub fn journal(&self) -> PathBuf {
        self.folder.join(JOURNAL)
    }

    pub fn read(&self, body: &Body, at: Position, len: usize) -> Result<Vec<u8>> {
        if let Presence::Damaged(error) = &body.presence {
            return Err(error.clone());
        }
        if at < body.head.base.position {
            return Err(compacted(body.head.base));
        }
        let end = at.saturating_add(len as u64);
        let mut bytes = match end.min(body.written).saturating_sub(at) {
            0 => Vec::new(),
            stored => {
                let file = self.directory.disk.open(&self.journal());
                let read =
                    file.and_then(|file| file.read(body.head.offset_of(at), stored as usize));
                read.map_err(|error| match error.kind() {
                    io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => {
                        damaged(format!("{JOURNAL} was cut or removed while in use"))
                    }
                    _ => error.into(),
                })?
            }
        };
        let mut start = body.written;
        for buffer in [&body.writing, &self.tail.lock().unwritten] {
            let clamp =
                |position: Position| position.saturating_sub(start).min(buffer.len() as u64);
            bytes.extend_from_slice(&buffer[clamp(at) as usize..clamp(end) as usize]);
            start += buffer.len() as u64;
        }
        Ok(bytes)
    }

    /// Brings the folder up to date, unsynced. After a failure it can be called again.
    pub fn flush(&self, body: &mut Body) -> io::Result<()> {
        let unwritten = mem::take(&mut self.tail.lock().unwritten);
        if body.writing.is_empty() {
            body.writing = unwritten;
        } else {
            body.writing.extend(unwritten);
        }
        if body.doomed {
            self.remove_folder(body)?;
        }
        if body.writing.is_empty() {
            return Ok(());
        }
        let disk = &self.directory.disk;
        let file = match &body.presence {
            Presence::Present => match if_present(disk.open(&self.journal()))? {
                Some(file) => file,
                None => return self.give_up(body, "its files were removed while in use"),
            },
            Presence::Absent(_) if !body.begun && self.has_foreign_files()? => {
                return self.give_up(
                    body,
                    "its folder was put there while the session was in use",
                );
            }
            Presence::Absent(base) => {
                body.begun = true;
                disk.create_dir(&self.folder)?;
                let head = [Head::of(base).1.as_slice(), &base.bytes].concat();
                let file = disk.write_file(&self.journal(), &head)?;
                body.presence = Presence::Present;
                file
            }
            Presence::Nexus | Presence::Damaged(_) => return self.set_entries_aside(body),
        };
        let offset = body.head.offset_of(body.written);
        if !body.ready {
            if_present(disk.remove_file(&self.folder.join(EXPORT)))?;
            file.truncate(offset)?;
            (body.ready, body.renamed) = (true, true);
        }
        file.write(offset, &body.writing)?;
        if body.writing.len() >= WRITE_BACK_BYTES {
            file.write_back(offset, body.writing.len());
        }
        body.written += mem::take(&mut body.writing).len() as u64;
        Ok(())
    }

    fn has_foreign_files(&self) -> io::Result<bool> {
        let names = self.directory.disk.names(&self.folder)?;
        Ok(names.iter().any(|name| name == JOURNAL || name == EXPORT))
    }

    fn give_up(&self, body: &mut Body, problem: &str) -> io::Result<()> {
        let error = damaged(problem).at(format!("session \"{}\"", self.session));
        tracing::error!("{error}");
        self.tail.lock().refusal = Some(error.clone());
        body.presence = Presence::Damaged(error);
        self.set_entries_aside(body)
    }

    /// Keeps logged entries that a damaged file cannot take, and records that it lacks them.
    fn set_entries_aside(&self, body: &mut Body) -> io::Result<()> {
        let directory = &self.directory;
        directory.disk.create_dir(&self.folder)?;
        let path = self.folder.join(format!("unplaced-{}.jsonl", body.written));
        directory.replace(&path, &[&body.writing])?;
        let end = body.written + body.writing.len() as u64;
        let manifest = Manifest { end, summary: None };
        directory.replace(&self.folder.join(MANIFEST), &[&manifest.encode()])?;
        directory.sync_lineage(&self.folder)?;
        (body.written, body.writing) = (end, Vec::new());
        Ok(())
    }

    fn remove_folder(&self, body: &mut Body) -> io::Result<()> {
        let directory = &self.directory;
        // Folders above ours stay if something else keeps its files there.
        for path in Directory::lineage(&self.folder) {
            if path == self.folder || directory.disk.names(path)?.is_empty() {
                if_present(directory.disk.remove_tree(path))?;
            }
        }
        directory.sync_lineage(&self.folder)?;
        if let Presence::Absent(remains) = &body.presence {
            let line = Head::of(remains).1;
            directory.replace(&directory.remains(&self.session), &[&line, &remains.bytes])?;
        }
        body.doomed = false;
        Ok(())
    }

    /// Makes what has been flushed durable without the write-ahead log.
    pub fn sync(&self) -> Result<(), SyncError> {
        let disk = &self.directory.disk;
        let mut body = self.body.lock();
        if !matches!(body.presence, Presence::Present) {
            return Ok(());
        }
        let Some(file) = if_present(disk.open(&self.journal())).map_err(SyncError::NotTried)?
        else {
            // Whoever removed it did not want it kept.
            return Ok(());
        };
        let (base, end) = (body.head.base, body.written);
        let renamed = mem::take(&mut body.renamed);
        let tail = self.tail.lock();
        let summary = tail.summary.filter(|_| tail.end == end);
        drop((tail, body));

        // Unlocked, so that reads of history go on meanwhile.
        file.sync().map_err(SyncError::Failed)?;
        if renamed {
            self.directory
                .sync_lineage(&self.folder)
                .map_err(SyncError::Failed)?;
        }

        let mut body = self.body.lock();
        if body.head.base == base {
            body.synced = end;
            self.write_manifest(Manifest { end, summary });
        }
        Ok(())
    }

    pub fn write_manifest(&self, manifest: Manifest) {
        let (disk, path) = (&self.directory.disk, self.folder.join(MANIFEST));
        let bytes = manifest.encode();
        // In place, since a file system may flush a file that was emptied and written again.
        let written = if_present(disk.open(&path)).and_then(|file| {
            let file = file.map_or_else(|| disk.create(&path), Ok)?;
            file.write(0, &bytes)?;
            file.truncate(bytes.len() as u64)
        });
        if let Err(error) = written {
            tracing::warn!(session = self.session, %error, "could not write {MANIFEST}");
        }
    }

    /// Removes the snapshots that `keep` turns down.
    pub fn prune_snapshots(&self, body: &mut Body, keep: impl Fn(&Mark) -> bool) -> io::Result<()> {
        let disk = &self.directory.disk;
        let mut folder = None;
        for mark in body.snapshots.iter().filter(|mark| !keep(mark)) {
            let path = layout::snapshot_path(&self.folder, *mark);
            if_present(disk.remove_file(&path))?;
            folder = path.parent().map(PathBuf::from);
        }
        body.snapshots.retain(keep);
        folder.map_or(Ok(()), |folder| disk.sync_dir(&folder))
    }
}

pub(super) enum SyncError {
    /// Nothing is lost, so it may be tried again.
    NotTried(io::Error),
    Failed(io::Error),
}
