//! What a session's folder holds, read from its files.
//!
//! `scenes.jsonl` is all that a session needs. If its history does not start at position 0,
//! it opens with a *head*: a `base` line, and the snapshot that the line describes.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::directory::{Directory, EXPORT, JOURNAL, MANIFEST, SNAPSHOTS};
use super::disk::{Disk, File, if_present};
use crate::error::Result;
use crate::journal::line::{self, Line};
use crate::journal::{Mark, Position, Snapshot, Summary, damaged};

const BASE_LINE: &[u8] = br#"{"format":1,"kind":"base","#;

/// Where the base snapshot and the entries lie in a file.
#[derive(Clone, Copy, Default)]
pub(super) struct Head {
    pub base: Mark,
    pub snapshot_offset: u64,
    pub entries_offset: u64,
}

impl Head {
    /// The head for `base`, and the line that goes before its bytes.
    pub fn of(base: &Snapshot) -> (Self, Vec<u8>) {
        let mut line = Vec::new();
        if !base.bytes.is_empty() {
            Line::begin(&mut line)
                .field("kind", "base")
                .field("revision", &base.mark.revision)
                .field("position", &base.mark.position)
                .field("bytes", &base.bytes.len())
                .seal();
        }
        let head = Self {
            base: base.mark,
            snapshot_offset: line.len() as u64,
            entries_offset: (line.len() + base.bytes.len()) as u64,
        };
        (head, line)
    }

    /// `None` if the file does not start as ours do.
    pub fn read(file: &dyn File) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct BaseLine {
            revision: u64,
            position: Position,
            bytes: u64,
        }

        let size = file.size()?;
        let start = file.read(0, size.min(256) as usize)?;
        if !start.starts_with(BASE_LINE) {
            return Ok(start.starts_with(line::SIGNATURE).then(Self::default));
        }
        let line = start
            .split_inclusive(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        let BaseLine {
            revision,
            position,
            bytes,
        } = line::parse(line)?;
        let entries_offset = bytes.saturating_add(line.len() as u64);
        if entries_offset > size {
            return Err(damaged("the file ends inside its base snapshot"));
        }
        Ok(Some(Self {
            base: Mark { position, revision },
            snapshot_offset: line.len() as u64,
            entries_offset,
        }))
    }

    pub fn read_snapshot(&self, file: &dyn File) -> Result<Snapshot> {
        let len = self.entries_offset - self.snapshot_offset;
        let bytes = file.read(self.snapshot_offset, len as usize)?;
        Ok(Snapshot {
            mark: self.base,
            bytes,
        })
    }

    pub fn offset_of(&self, position: Position) -> u64 {
        self.entries_offset + (position - self.base.position)
    }
}

/// How far `scenes.jsonl` was synced, so that a file that lost its end is noticed. It is
/// only a lower bound, so it is never synced itself, and is ignored if it is torn.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Manifest {
    pub end: Position,
    pub summary: Option<Summary>,
}

impl Manifest {
    pub fn read(disk: &(dyn Disk + 'static), folder: &Path) -> Result<Option<Self>> {
        let bytes = disk.read_file(&folder.join(MANIFEST))?;
        Ok(bytes.and_then(|bytes| line::parse(&bytes).ok()))
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        Line::begin(&mut bytes)
            .field("end", &self.end)
            .optional("summary", self.summary)
            .seal();
        bytes
    }
}

pub(super) enum Found {
    Nothing,
    Nexus,
    Ours { head: Head, end: Position },
}

pub(super) fn look(
    directory: &Directory,
    folder: &Path,
    manifest: Option<Manifest>,
) -> Result<Found> {
    let disk = &directory.disk;
    let file = if_present(disk.open(&folder.join(JOURNAL)))?;
    let size = file.as_ref().map_or(Ok(0), |file| file.size())?;
    let head = file.map(|file| Head::read(&*file)).transpose()?.flatten();
    if head.is_some() || manifest.is_some() {
        let head = head.unwrap_or_default();
        let end = head.base.position + (size - head.entries_offset);
        return Ok(Found::Ours { head, end });
    }
    let has_files = size > 0 || if_present(disk.open(&folder.join(EXPORT)))?.is_some();
    Ok(if has_files {
        Found::Nexus
    } else {
        Found::Nothing
    })
}

/// What is left of a deleted session, or an empty snapshot if it never was.
pub(super) fn read_remains(directory: &Directory, session: &str) -> Result<Snapshot> {
    let Some(file) = if_present(directory.disk.open(&directory.remains(session)))? else {
        return Ok(Snapshot::default());
    };
    let head = Head::read(&*file)?.filter(|head| head.entries_offset > 0);
    head.ok_or_else(|| damaged("the record of its deletion is unreadable"))?
        .read_snapshot(&*file)
}

pub(super) fn snapshot_path(folder: &Path, mark: Mark) -> PathBuf {
    let name = format!("{}-{}.jsonl", mark.revision, mark.position);
    folder.join(SNAPSHOTS).join(name)
}

pub(super) fn list_snapshots(directory: &Directory, folder: &Path) -> Result<Vec<Mark>> {
    let mark = |name: &String| {
        let (revision, position) = name.strip_suffix(".jsonl")?.split_once('-')?;
        Some(Mark {
            position: position.parse().ok()?,
            revision: revision.parse().ok()?,
        })
    };
    let names = directory.disk.names(&folder.join(SNAPSHOTS))?;
    let mut marks: Vec<Mark> = names.iter().filter_map(mark).collect();
    marks.sort();
    Ok(marks)
}
