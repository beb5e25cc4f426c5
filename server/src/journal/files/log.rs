//! One session's [`Log`] on files.

use std::sync::Arc;

use super::directory::{DraftFile, EXPORT, JOURNAL, SNAPSHOTS};
use super::disk::if_present;
use super::frame::{Kind, Record};
use super::layout::{self, Head, Manifest};
use super::session_file::{Body, Presence, SessionFile};
use super::wal::Wal;
use crate::error::Result;
use crate::journal::{
    Chunks, Log, Mark, NexusFiles, Position, Snapshot, Summary, Ticket, damaged, shutting_down,
};

/// Small enough that readers of the same session barely wait for it.
const COPY_CHUNK: usize = 1 << 20;

pub(super) struct FileLog {
    pub file: Arc<SessionFile>,
    /// `None` while the directory is only being inspected.
    pub wal: Option<Arc<Wal>>,
}

impl FileLog {
    fn wal(&self) -> Result<&Arc<Wal>> {
        self.wal.as_ref().ok_or_else(shutting_down)
    }

    fn draft_from(&self, base: &Snapshot) -> Result<(DraftFile<'_>, Head)> {
        let (head, line) = Head::of(base);
        let mut draft = self.file.directory.draft()?;
        draft.push(&line)?;
        draft.push(&base.bytes)?;
        Ok((draft, head))
    }

    /// Puts a new `scenes.jsonl`, whose entries end at `end`, in the place of any old one.
    fn publish(&self, body: &mut Body, draft: DraftFile, head: Head, end: Position) -> Result<()> {
        let file = &self.file;
        draft.sync()?;
        let _unsettled = file.directory.mark_unsettled(&file.session)?;
        file.directory.disk.create_dir(&file.folder)?;
        draft.publish(&file.journal())?;
        (body.head, body.written, body.synced) = (head, end, end);
        (body.presence, body.ready) = (Presence::Present, false);
        // Appends may now count on a name that is not durable, so this must not fail quietly.
        let wal = self.wal()?;
        if_present(file.directory.disk.remove_file(&file.folder.join(EXPORT)))
            .and_then(|_| file.directory.sync_lineage(&file.folder))
            .map_err(|error| wal.stop_after_failed_sync(error))
    }

    fn keep_nexus_originals(&self) -> Result<()> {
        let SessionFile {
            directory, folder, ..
        } = &*self.file;
        for name in [JOURNAL, EXPORT] {
            if let Some(bytes) = directory.disk.read_file(&folder.join(name))? {
                directory.replace(&folder.join(format!("{name}.nexus")), &[&bytes])?;
            }
        }
        Ok(())
    }
}

impl Log for FileLog {
    fn exists(&self) -> bool {
        self.file.tail.lock().exists
    }

    fn base(&self) -> Mark {
        self.file.body.lock().head.base
    }

    fn end(&self) -> Position {
        self.file.tail.lock().end
    }

    fn summary(&self) -> Option<Summary> {
        self.file.tail.lock().summary
    }

    fn admit(&self) -> Result<()> {
        self.wal()?.admit()?;
        self.file.tail.lock().refusal.clone().map_or(Ok(()), Err)
    }

    fn append(&self, at: Position, bytes: &[u8], summary: Summary) -> Result<Ticket> {
        self.wal()?.append(&self.file, at, bytes, summary)
    }

    fn expect_more(&self, on: bool) {
        self.file.tail.lock().expects_more = on;
        if let Some(wal) = self.wal.as_ref().filter(|_| !on) {
            wal.commit_soon();
        }
    }

    fn read(&self, at: Position, len: usize) -> Result<Vec<u8>> {
        self.file.read(&self.file.body.lock(), at, len)
    }

    fn resume(&self, end: Position) -> Result<()> {
        let mut body = self.file.body.lock();
        let mut tail = self.file.tail.lock();
        // Only bytes that were never known to be durable can be torn.
        let durable = if tail.end > body.written {
            tail.end
        } else {
            body.synced
        };
        if end < durable {
            let lost = durable - end;
            return Err(damaged(format!(
                "{JOURNAL} lacks its last {lost} synced bytes"
            )));
        }
        if end < body.written {
            let (session, bytes) = (&self.file.session, body.written - end);
            tracing::warn!(
                session,
                bytes,
                "cutting a torn entry off the end of {JOURNAL}"
            );
            (body.written, body.ready) = (end, false);
            tail.reset(end, true, None);
        }
        drop(tail);
        if self.wal.is_some() {
            let kept = body.head.base.position + 1..=end;
            self.file
                .prune_snapshots(&mut body, |mark| kept.contains(&mark.position))?;
        }
        Ok(())
    }

    fn snapshots(&self) -> Result<Vec<Mark>> {
        let body = self.file.body.lock();
        let kept = body.head.base.position + 1..=self.end();
        let marks = body.snapshots.iter().copied();
        Ok(marks.filter(|mark| kept.contains(&mark.position)).collect())
    }

    fn load_snapshot(&self, mark: Mark) -> Result<Vec<u8>> {
        let disk = &self.file.directory.disk;
        let body = self.file.body.lock();
        if mark != body.head.base {
            drop(body);
            let bytes = disk.read_file(&layout::snapshot_path(&self.file.folder, mark))?;
            return bytes.ok_or_else(|| damaged("a snapshot is missing"));
        }
        match &body.presence {
            Presence::Absent(base) => Ok(base.bytes.clone()),
            _ if body.head.entries_offset == 0 => Ok(Vec::new()),
            _ => Ok(body
                .head
                .read_snapshot(&*disk.open(&self.file.journal())?)?
                .bytes),
        }
    }

    fn save_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let (file, mark) = (&self.file, snapshot.mark);
        // Its end is not synced: a torn snapshot fails its checksums, and an older one serves.
        let mut draft = file.directory.draft()?;
        draft.push(&snapshot.bytes)?;
        let mut body = file.body.lock();
        if mark.position <= body.head.base.position {
            return Ok(());
        }
        file.flush(&mut body)?;
        file.directory
            .disk
            .create_dir(&file.folder.join(SNAPSHOTS))?;
        draft.publish(&layout::snapshot_path(&file.folder, mark))?;
        if let Err(place) = body.snapshots.binary_search(&mark) {
            body.snapshots.insert(place, mark);
        }
        Ok(())
    }

    fn compact(&self, base: &Snapshot) -> Result<()> {
        let file = &self.file;
        let (mut draft, head) = self.draft_from(base)?;
        let (mut copied, end) = (base.mark.position, self.end());
        while copied < end {
            let chunk = self.read(copied, COPY_CHUNK)?;
            draft.push(&chunk)?;
            copied += chunk.len() as u64;
        }
        draft.sync()?;

        let mut body = file.body.lock();
        file.flush(&mut body)?;
        let end = body.written;
        draft.push(&file.read(&body, copied, (end - copied) as usize)?)?;
        self.publish(&mut body, draft, head, end)?;
        Ok(file.prune_snapshots(&mut body, |mark| mark.position > base.mark.position)?)
    }

    fn install(&self, base: &Snapshot, entries: Chunks, summary: Summary) -> Result<()> {
        self.admit()?;
        let (mut draft, head) = self.draft_from(base)?;
        let mut end = base.mark.position;
        for chunk in entries {
            let chunk = chunk?;
            draft.push(&chunk)?;
            end += chunk.len() as u64;
        }
        let mut body = self.file.body.lock();
        self.file.flush(&mut body)?;
        if matches!(body.presence, Presence::Nexus) {
            self.keep_nexus_originals()?;
        }
        let published = self.publish(&mut body, draft, head, end);
        let summary = Some(summary);
        if matches!(body.presence, Presence::Present) {
            self.file.tail.lock().reset(end, true, summary);
        }
        published.map(|()| self.file.write_manifest(Manifest { end, summary }))
    }

    fn erase(&self, remains: &Snapshot) -> Result<()> {
        let (file, wal) = (&self.file, self.wal()?);
        // Held from before the log has the deletion, so that no checkpoint passes it by.
        let mut body = file.body.lock();
        let record = Record {
            kind: Kind::Erase,
            session: &file.session,
            position: remains.mark.position,
            summary: Summary {
                revision: remains.mark.revision,
                ..Summary::default()
            },
            bytes: &remains.bytes,
        };
        wal.erase(file, &record)?;
        *body = Body {
            doomed: true,
            ..Body::absent(remains.clone())
        };
        file.tail.lock().reset(remains.mark.position, false, None);
        if let Err(error) = file.flush(&mut body) {
            tracing::warn!(session = file.session, %error, "the deletion will be finished later");
        }
        wal.backlog.ask_for_scrub();
        Ok(())
    }

    fn export(&self, at: Position, text: Chunks) -> Result<()> {
        let file = &self.file;
        let mut draft = file.directory.draft()?;
        for chunk in text {
            // At shutdown there is no commit to make way for, and no time to spare.
            draft.push_unsynced(&chunk?)?;
        }
        let mut body = file.body.lock();
        file.flush(&mut body)?;
        if body.written == at && matches!(body.presence, Presence::Present) {
            draft.publish(&file.folder.join(EXPORT))?;
            body.ready = false;
        }
        Ok(())
    }

    fn nexus_files(&self) -> Result<Option<NexusFiles>> {
        if !matches!(self.file.body.lock().presence, Presence::Nexus) {
            return Ok(None);
        }
        let read = |name| {
            self.file
                .directory
                .disk
                .read_file(&self.file.folder.join(name))
        };
        Ok(Some(NexusFiles {
            state: read(EXPORT)?,
            journal: read(JOURNAL)?.unwrap_or_default(),
        }))
    }
}
