//! One file of the write-ahead log.
//!
//! A segment is filled with zeros before use and recycled afterwards, so that a commit's
//! sync writes data only and never waits for the file system's own journal.

use std::io;
use std::path::PathBuf;

use super::directory::Directory;
use super::disk::{BYTES_PER_SYNC, File};

pub(super) const SMALLEST: u64 = 1 << 20;
pub(super) const LARGEST: u64 = 64 << 20;

pub(super) struct Segment {
    pub generation: u64,
    pub file: Box<dyn File>,
    pub capacity: u64,
    /// Where the next frame goes.
    pub used: u64,
}

impl Segment {
    pub fn path(directory: &Directory, generation: u64) -> PathBuf {
        directory.wal().join(format!("{generation:016}.log"))
    }

    pub fn generation_of(name: &str) -> Option<u64> {
        name.strip_suffix(".log")?.parse().ok()
    }

    pub fn open(directory: &Directory, generation: u64) -> io::Result<Self> {
        let file = directory.disk.open(&Self::path(directory, generation))?;
        let capacity = file.size()?;
        Ok(Self {
            generation,
            file,
            capacity,
            used: 0,
        })
    }

    pub fn create(directory: &Directory, generation: u64) -> io::Result<Self> {
        directory.disk.create(&Self::path(directory, generation))?;
        let mut segment = Self::open(directory, generation)?;
        segment.resize(SMALLEST)?;
        directory.disk.sync_dir(&directory.wal())?;
        Ok(segment)
    }

    /// Voids its frames in one step, by giving the file a new generation.
    pub fn recycle(&mut self, directory: &Directory, generation: u64) -> io::Result<()> {
        let [old, new] = [self.generation, generation].map(|n| Self::path(directory, n));
        directory.disk.rename(&old, &new)?;
        self.generation = generation;
        self.capacity = self.file.size()?;
        self.used = 0;
        directory.disk.sync_dir(&directory.wal())
    }

    /// Only for a segment without live frames.
    pub fn resize(&mut self, capacity: u64) -> io::Result<()> {
        if capacity < self.capacity {
            self.file.truncate(capacity)?;
        } else if let Err(error) = self.zero(self.capacity, capacity) {
            // On a full disk, sessions need the room more.
            self.file.truncate(self.capacity)?;
            return Err(error);
        }
        self.capacity = capacity;
        Ok(())
    }

    /// Overwrites the void frames, which may hold a deleted session's content.
    pub fn scrub(&mut self) -> io::Result<()> {
        self.resize(self.capacity.min(SMALLEST))?;
        self.zero(0, self.capacity)
    }

    fn zero(&self, from: u64, to: u64) -> io::Result<()> {
        // A page at a time: after larger writes the kernel caches the file in large units,
        // and each commit would then pay for walking a whole one.
        const PAGE: [u8; 4096] = [0; 4096];
        for start in (from..to).step_by(BYTES_PER_SYNC as usize) {
            let end = to.min(start + BYTES_PER_SYNC);
            for offset in (start..end).step_by(PAGE.len()) {
                let len = PAGE.len().min((end - offset) as usize);
                self.file.write(offset, &PAGE[..len])?;
            }
            self.file.sync()?;
        }
        Ok(())
    }
}
