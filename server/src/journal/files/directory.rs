//! Where things are in a data directory. The server's own names start with a dot, which no
//! session id does.

use std::any::Any;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::disk::{BYTES_PER_SYNC, Disk, File, if_present};
use crate::error::{Code, Error, Result};
use crate::id;

pub(super) const JOURNAL: &str = "scenes.jsonl";
pub(super) const EXPORT: &str = "scenes.json";
pub(super) const MANIFEST: &str = "checkpoint.json";
pub(super) const SNAPSHOTS: &str = "snapshots";

const UNSETTLED: &str = "unsettled-";

/// A locked data directory.
pub(super) struct Directory {
    pub disk: Arc<dyn Disk>,
    pub root: PathBuf,
    /// Sessions whose folder someone else named, without the escapes that ours would have.
    unescaped: HashSet<String>,
    drafts: AtomicU64,
    lock: Mutex<Option<Box<dyn Any + Send + Sync>>>,
}

impl Directory {
    pub fn lock(disk: Arc<dyn Disk>, root: &Path) -> Result<Self> {
        let lock = disk.lock(&root.join(".lock")).map_err(|error| {
            if error.kind() != io::ErrorKind::WouldBlock {
                return error.into();
            }
            let message = "another scened is using it; stop that one, or choose another --data-dir";
            Error::new(Code::FailedPrecondition, "DATA_DIR_LOCKED", message)
        })?;
        let names: HashSet<String> = disk.list(root)?.into_iter().collect();
        let unescaped = names
            .iter()
            .filter(|name| id::is_valid(name) && !names.contains(&folder_name(name)));
        Ok(Self {
            unescaped: unescaped.cloned().collect(),
            disk,
            root: root.to_owned(),
            drafts: AtomicU64::new(0),
            lock: Mutex::new(Some(lock)),
        })
    }

    /// Lets another server in, however long stray handles to this one live on.
    pub fn unlock(&self) {
        self.lock.lock().take();
    }

    /// Makes the server's own folders, and tidies up after a crash.
    pub fn prepare(&self) -> io::Result<()> {
        if self.disk.names(&self.wal())?.is_empty() {
            // The data directory may be new, and so may those above it.
            // The first that we cannot sync is one that we did not make.
            let mut above = self.root.ancestors().skip(1);
            above.try_for_each(|folder| self.disk.sync_dir(folder)).ok();
        }
        for folder in [self.wal(), self.deleted(), self.scratch()] {
            self.disk.create_dir(&folder)?;
        }
        for name in self.disk.list(&self.scratch())? {
            if let Some(session) = name.strip_prefix(UNSETTLED).and_then(session_id) {
                self.sync_lineage(&self.session(&session))?;
            }
            self.disk.remove_file(&self.scratch().join(name))?;
        }
        self.disk.sync_dir(&self.root)
    }

    pub fn wal(&self) -> PathBuf {
        self.root.join(".wal")
    }

    pub fn deleted(&self) -> PathBuf {
        self.root.join(".deleted")
    }

    fn scratch(&self) -> PathBuf {
        self.root.join(".tmp")
    }

    pub fn session(&self, session: &str) -> PathBuf {
        let name = if self.unescaped.contains(session) {
            session.to_owned()
        } else {
            folder_name(session)
        };
        self.root.join(name).join("plugins/nexus.scene")
    }

    /// Where the numbers of a deleted session are kept.
    pub fn remains(&self, session: &str) -> PathBuf {
        self.deleted().join(folder_name(session) + ".jsonl")
    }

    /// The ids that have a folder.
    pub fn sessions(&self) -> io::Result<Vec<String>> {
        let names = self.disk.list(&self.root)?;
        Ok(names.iter().filter_map(|name| session_id(name)).collect())
    }

    /// The ids that have [`remains`](Self::remains).
    pub fn deleted_sessions(&self) -> io::Result<Vec<String>> {
        let names = self.disk.list(&self.deleted())?;
        let id = |name: &String| session_id(name.strip_suffix(".jsonl")?);
        Ok(names.iter().filter_map(id).collect())
    }

    /// A session's folder and those above it, up to but without the root.
    pub fn lineage(folder: &Path) -> impl Iterator<Item = &Path> {
        folder.ancestors().take(3)
    }

    /// Makes a session's folder, and the names in it, durable.
    pub fn sync_lineage(&self, folder: &Path) -> io::Result<()> {
        for path in Self::lineage(folder).chain([&*self.root]) {
            if_present(self.disk.sync_dir(path))?;
        }
        Ok(())
    }

    /// A marker for while a session's folder has names that are not durable. If the process
    /// is killed then, the next start would see those names and build on them; the marker
    /// tells it to sync them first.
    pub fn mark_unsettled(&self, session: &str) -> io::Result<DraftFile<'_>> {
        self.scratch_file(&format!("{UNSETTLED}{}", folder_name(session)))
    }

    pub fn draft(&self) -> io::Result<DraftFile<'_>> {
        let number = self.drafts.fetch_add(1, Ordering::Relaxed);
        self.scratch_file(&number.to_string())
    }

    fn scratch_file(&self, name: &str) -> io::Result<DraftFile<'_>> {
        if self.lock.lock().is_none() {
            return Err(io::Error::other("the data directory has been released"));
        }
        let path = self.scratch().join(name);
        Ok(DraftFile {
            disk: &*self.disk,
            file: self.disk.create(&path)?,
            path: Some(path),
            size: 0,
        })
    }

    /// Writes a whole file. After a crash it holds either what it did before, or `parts`.
    pub fn replace(&self, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let mut draft = self.draft()?;
        parts.iter().try_for_each(|part| draft.push(part))?;
        draft.sync()?;
        draft.publish(path)?;
        self.disk.sync_dir(path.parent().unwrap_or(&self.root))
    }
}

/// A file built aside, which is removed unless it is published.
pub(super) struct DraftFile<'a> {
    disk: &'a dyn Disk,
    file: Box<dyn File>,
    path: Option<PathBuf>,
    size: u64,
}

impl DraftFile<'_> {
    /// Syncs now and then, so that commits do not queue behind all of it at the end.
    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        for piece in bytes.chunks(BYTES_PER_SYNC as usize) {
            let syncs = self.size / BYTES_PER_SYNC;
            self.push_unsynced(piece)?;
            if self.size / BYTES_PER_SYNC > syncs {
                self.sync()?;
            }
        }
        Ok(())
    }

    pub fn push_unsynced(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write(self.size, bytes)?;
        self.size += bytes.len() as u64;
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync()
    }

    pub fn publish(mut self, to: &Path) -> io::Result<()> {
        if let Some(path) = &self.path {
            self.disk.rename(path, to)?;
        }
        self.path = None;
        Ok(())
    }
}

impl Drop for DraftFile<'_> {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            // What stays is removed at the next start.
            let _ = self.disk.remove_file(path);
        }
    }
}

/// The id itself, unless a file system might fold or refuse it. Then it is in lower case,
/// with `+` for `:`, and ends in `~` and a hex mask of where the capitals were.
fn folder_name(session: &str) -> String {
    let capitals = session.bytes().rev().fold(0u128, |mask, byte| {
        mask << 1 | u128::from(byte.is_ascii_uppercase())
    });
    let device = matches!(
        session.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    );
    if capitals == 0 && !device && !session.contains(':') && !session.ends_with('.') {
        return session.to_owned();
    }
    format!(
        "{}~{capitals:x}",
        session.to_ascii_lowercase().replace(':', "+")
    )
}

fn session_id(folder: &str) -> Option<String> {
    let Some((folded, mask)) = folder.split_once('~') else {
        return id::is_valid(folder).then(|| folder.to_owned());
    };
    let capitals = u128::from_str_radix(mask, 16).ok()?;
    let unfold = |(c, at): (char, u32)| match c {
        '+' => ':',
        _ if capitals >> at & 1 == 1 => c.to_ascii_uppercase(),
        _ => c,
    };
    let session: String = folded.chars().zip(0..u128::BITS).map(unfold).collect();
    (id::is_valid(&session) && folder_name(&session) == folder).then_some(session)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folder_names_are_distinct_when_case_is_folded_and_read_back() {
        let longest = "A:".repeat(64);
        let ids = [
            "chat-1", "Chat-1", "chaT-1", "a:b", "end.", "end", "nul", &longest,
        ];
        let names = ids.map(folder_name);
        assert_eq!(names[..2], ["chat-1", "chat-1~1"]);
        assert_eq!(HashSet::<_>::from_iter(&names).len(), ids.len());
        for (id, name) in ids.iter().zip(&names) {
            assert!(name.len() < 200 && *name == name.to_lowercase() && !name.contains(':'));
            assert_eq!(session_id(name).as_deref(), Some(*id));
        }
        assert_eq!(session_id("lost+found"), None);
        assert_eq!(session_id(".wal"), None);
    }
}
