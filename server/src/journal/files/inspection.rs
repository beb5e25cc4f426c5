//! A data directory opened offline, to be checked and perhaps repaired.
//!
//! Invariant: looking changes nothing, and a repair copies what it cuts before it cuts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::OpenFiles;
use super::directory::{Directory, EXPORT, JOURNAL, MANIFEST};
use super::disk::{Disk, if_present};
use super::layout::{self, Manifest};
use super::recovery::Recovered;
use super::segment::Segment;
use super::session_file::SessionFile;
use crate::error::{Error, Result};
use crate::journal::{Log, Position};

const CHUNK: u64 = 1 << 20;

pub struct Inspection {
    files: OpenFiles,
    recovered: Recovered,
    /// The sessions as the write-ahead log completes them.
    logged: Vec<Arc<SessionFile>>,
}

impl Inspection {
    pub fn open(disk: Arc<dyn Disk>, root: &Path) -> Result<Self> {
        let directory = Arc::new(Directory::lock(disk, root)?);
        let mut recovered = Recovered::read(&directory)?;
        let logged = recovered.take_files(&directory)?;
        let files = OpenFiles::new(directory, &logged);
        Ok(Self {
            files,
            recovered,
            logged,
        })
    }

    fn directory(&self) -> &Directory {
        &self.files.directory
    }

    /// What is wrong with the write-ahead log, if anything.
    pub fn log_damage(&self) -> Option<Error> {
        let damage = self.recovered.damage.as_ref();
        damage.map(|damage| damage.error(self.directory()))
    }

    /// Whether the write-ahead log has entries that the session folders may lack.
    pub fn needs_recovery(&self) -> bool {
        !self.logged.is_empty()
    }

    pub fn sessions(&self) -> Result<Vec<String>> {
        self.files.sessions()
    }

    /// A session's log, for reading.
    pub fn log(&self, session: &str) -> Result<Arc<dyn Log>> {
        self.files.log(session, None)
    }

    /// The file that holds a session's entries, and the number of the line at `position`.
    pub fn locate(&self, session: &str, position: Option<Position>) -> Result<(PathBuf, u64)> {
        let file = self.files.file(session)?;
        let path = file.journal();
        let mut line = 1;
        if let (Some(position), Some(journal)) =
            (position, if_present(self.directory().disk.open(&path))?)
        {
            let end = file
                .body
                .lock()
                .head
                .offset_of(position)
                .min(journal.size()?);
            for start in (0..end).step_by(CHUNK as usize) {
                let chunk = journal.read(start, CHUNK.min(end - start) as usize)?;
                line += memchr::memchr_iter(b'\n', &chunk).count() as u64;
            }
        }
        Ok((path, line))
    }

    /// Cuts the write-ahead log at its damage. Returns where the rest was put.
    pub fn repair_log(&self) -> Result<Vec<PathBuf>> {
        let directory = self.directory();
        directory.prepare()?;
        let mut copies = Vec::new();
        let Some(damage) = &self.recovered.damage else {
            return Ok(copies);
        };
        let segments = self.recovered.segments.iter().rev();
        for segment in segments.filter(|segment| segment.generation >= damage.generation) {
            copies
                .push(self.set_aside(&Segment::path(directory, segment.generation), segment.used)?);
        }
        Ok(copies)
    }

    /// Cuts a session's journal at `end`, or removes it if not even its base is sound.
    /// Returns where the rest was put. The write-ahead log must be empty.
    pub fn repair_session(&self, session: &str, end: Option<Position>) -> Result<Vec<PathBuf>> {
        let directory = self.directory();
        directory.prepare()?;
        let (disk, file) = (&directory.disk, self.files.file(session)?);
        let mut body = file.body.lock();
        let mut copies = Vec::new();

        body.snapshots = layout::list_snapshots(directory, &file.folder)?;
        let is_kept = |position| end.is_some_and(|end| position <= end);
        // The newest snapshot may hold content from beyond the damage.
        let newest = body.snapshots.last().filter(|mark| !is_kept(mark.position));
        let newest = newest.map(|mark| layout::snapshot_path(&file.folder, *mark));
        let mut cuts = Vec::from_iter(newest.map(|path| (path, 0)));
        cuts.push((file.folder.join(EXPORT), 0));
        cuts.push((
            file.folder.join(JOURNAL),
            end.map_or(0, |end| body.head.offset_of(end)),
        ));
        if layout::read_remains(directory, session).is_err() {
            cuts.push((directory.remains(session), 0));
        }
        for (path, keep) in cuts {
            let size = if_present(disk.open(&path))?
                .map(|file| file.size())
                .transpose()?;
            if size.is_some_and(|size| size > keep) {
                copies.push(self.set_aside(&path, keep)?);
            }
            if keep == 0 {
                if_present(disk.remove_file(&path))?;
            }
        }
        file.prune_snapshots(&mut body, |mark| is_kept(mark.position))?;

        let path = file.folder.join(MANIFEST);
        match end.filter(|&end| body.head.offset_of(end) > 0) {
            Some(end) => directory.replace(&path, &[&Manifest { end, summary: None }.encode()])?,
            None => drop(if_present(disk.remove_file(&path))?),
        }
        directory.sync_lineage(&file.folder)?;
        Ok(copies)
    }

    /// Moves all but the first `keep` bytes of a file into a new one beside it.
    fn set_aside(&self, path: &Path, keep: u64) -> Result<PathBuf> {
        let directory = self.directory();
        let file = directory.disk.open(path)?;
        let size = file.size()?;
        let mut draft = directory.draft()?;
        for start in (keep..size).step_by(CHUNK as usize) {
            draft.push(&file.read(start, CHUNK.min(size - start) as usize)?)?;
        }
        draft.sync()?;
        let now = jiff::Timestamp::now().as_millisecond();
        let copy = path.with_added_extension(format!("damaged-{now}"));
        draft.publish(&copy)?;
        directory
            .disk
            .sync_dir(path.parent().unwrap_or(&directory.root))?;
        file.truncate(keep)?;
        file.sync()?;
        Ok(copy)
    }
}
