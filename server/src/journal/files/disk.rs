//! The file operations that the journal needs, as a trait so that tests can cut the power.

use std::any::Any;
use std::fs::{self, DirBuilder, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;

use crate::error::{Code, Error};

/// Large files are synced in steps of this size, so that a commit never queues long behind one.
pub(super) const BYTES_PER_SYNC: u64 = 512 << 10;

/// Nothing is durable until it is synced: a file's bytes by [`File::sync`], and the names in
/// a directory by [`Disk::sync_dir`].
pub trait Disk: Send + Sync {
    fn open(&self, path: &Path) -> io::Result<Box<dyn File>>;
    /// Creates a file, or empties it.
    fn create(&self, path: &Path) -> io::Result<Box<dyn File>>;
    /// Creates a directory and its parents, if absent.
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    fn list(&self, path: &Path) -> io::Result<Vec<String>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    /// Removes a directory and all that it holds.
    fn remove_tree(&self, path: &Path) -> io::Result<()>;
    fn sync_dir(&self, path: &Path) -> io::Result<()>;
    /// Holds a lock until the result is dropped. `WouldBlock` if someone else does.
    fn lock(&self, path: &Path) -> io::Result<Box<dyn Any + Send + Sync>>;
}

pub trait File: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Exactly `len` bytes.
    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>>;
    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&self, size: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// A hint to start writing a range to the disk.
    fn write_back(&self, _offset: u64, _len: usize) {}
}

impl dyn Disk {
    /// A whole file, or `None` if there is none.
    pub(super) fn read_file(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let file = if_present(self.open(path))?;
        file.map(|file| file.read(0, file.size()? as usize))
            .transpose()
    }

    pub(super) fn write_file(&self, path: &Path, bytes: &[u8]) -> io::Result<Box<dyn File>> {
        let file = self.create(path)?;
        file.write(0, bytes)?;
        Ok(file)
    }

    /// The names in a directory, or none if it is absent.
    pub(super) fn names(&self, path: &Path) -> io::Result<Vec<String>> {
        Ok(if_present(self.list(path))?.unwrap_or_default())
    }
}

/// Turns "not found" into `None`.
pub(super) fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) => match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(None),
            _ => Err(error),
        },
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::new(
                Code::ResourceExhausted,
                "DISK_FULL",
                "the server's disk is full; free some space, or delete a session",
            ),
            _ => {
                let message = format!("the server's storage failed: {error}");
                Self::new(Code::Unavailable, "STORAGE_FAILED", message)
            }
        }
    }
}

/// The real file system. What it creates is private to the user.
pub struct SystemDisk;

fn read_write() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(0o600);
    options
}

impl Disk for SystemDisk {
    fn open(&self, path: &Path) -> io::Result<Box<dyn File>> {
        Ok(Box::new(read_write().open(path)?))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn File>> {
        Ok(Box::new(
            read_write().create(true).truncate(true).open(path)?,
        ))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(path)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn remove_tree(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir_all(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        fs::File::open(path)?.sync_all()
    }

    fn lock(&self, path: &Path) -> io::Result<Box<dyn Any + Send + Sync>> {
        let file = read_write().create(true).truncate(false).open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Box::new(file)),
            Err(TryLockError::WouldBlock) => Err(ErrorKind::WouldBlock.into()),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl File for fs::File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    /// Linux starts to write the dirty pages, keeps them, and leaves any error to the next sync.
    #[cfg(target_os = "linux")]
    fn write_back(&self, offset: u64, len: usize) {
        let len = std::num::NonZero::new(len as u64);
        let _ = rustix::fs::fadvise(self, offset, len, rustix::fs::Advice::DontNeed);
    }
}
