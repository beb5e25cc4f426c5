//! Reads the write-ahead log at start, and puts its entries back behind their sessions.
//!
//! Nothing is written here: the entries wait in memory, as if just committed, so a server
//! answers at once after a crash and starts even on a full disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::directory::{Directory, JOURNAL};
use super::frame::{self, Kind, Record};
use super::layout;
use super::segment::Segment;
use super::session_file::{Body, Presence, SessionFile};
use crate::error::{Code, Error, Result};
use crate::journal::{Mark, Position, Snapshot, Summary, damaged, line};

/// What the log holds.
#[derive(Default)]
pub(super) struct Recovered {
    /// Oldest first, with `used` set.
    pub segments: Vec<Segment>,
    pub next_sequence: u64,
    /// The offset and bytes of the last frame, which may never have been synced.
    pub last_frame: Option<(u64, Vec<u8>)>,
    pub damage: Option<Damage>,
    sessions: BTreeMap<String, Logged>,
}

/// A gap before frames that were acknowledged. Everything from here on is unread.
pub(super) struct Damage {
    pub generation: u64,
    pub offset: u64,
}

/// One session's records since its last deletion.
#[derive(Default)]
struct Logged {
    remains: Option<Snapshot>,
    begins: bool,
    start: Position,
    entries: Vec<u8>,
    summary: Summary,
}

impl Recovered {
    pub fn read(directory: &Directory) -> Result<Self> {
        let names = directory.disk.names(&directory.wal())?;
        let mut generations: Vec<u64> = names
            .iter()
            .filter_map(|n| Segment::generation_of(n))
            .collect();
        generations.sort_unstable();
        let mut recovered = Self::default();
        for generation in generations {
            let mut segment = Segment::open(directory, generation)?;
            if recovered.damage.is_none() {
                recovered.read_segment(&mut segment)?;
            }
            recovered.segments.push(segment);
        }
        Ok(recovered)
    }

    fn read_segment(&mut self, segment: &mut Segment) -> Result<()> {
        let generation = segment.generation;
        let bytes = segment.file.read(0, segment.capacity as usize)?;
        let (mut last, mut offset) = (None, 0);
        while let Some(mut frame) = frame::open(&bytes[offset..], generation) {
            if !frame.is_known_format {
                return Err(line::newer_format());
            }
            let is_first = last.is_none() && self.last_frame.is_none();
            if !is_first && frame.sequence != self.next_sequence {
                break;
            }
            self.next_sequence = frame.sequence + 1;
            last = Some(offset);
            offset += frame::HEADER_LEN + frame.records.len();
            while !frame.records.is_empty() {
                self.add(Record::decode(&mut frame.records).ok_or_else(line::newer_format)?);
            }
        }
        if let Some(start) = last {
            self.last_frame = Some((start as u64, bytes[start..offset].to_vec()));
        }
        segment.used = offset as u64;

        // A frame is synced before the next is written, so only the last can be torn.
        let rest = &bytes[offset..];
        let mut starts = memchr::memmem::find_iter(rest, frame::MAGIC);
        if starts.any(|start| frame::open(&rest[start..], generation).is_some()) {
            self.damage = Some(Damage {
                generation,
                offset: segment.used,
            });
        }
        Ok(())
    }

    fn add(&mut self, record: Record) {
        if !self.sessions.contains_key(record.session) {
            self.sessions
                .insert(record.session.to_owned(), Logged::default());
        }
        let Some(logged) = self.sessions.get_mut(record.session) else {
            return;
        };
        if record.kind == Kind::Erase {
            let mark = Mark {
                position: record.position,
                revision: record.summary.revision,
            };
            let remains = Some(Snapshot {
                mark,
                bytes: record.bytes.to_vec(),
            });
            *logged = Logged {
                remains,
                ..Logged::default()
            };
            return;
        }
        if logged.entries.is_empty() {
            (logged.begins, logged.start) = (record.kind == Kind::Begin, record.position);
        }
        logged.entries.extend_from_slice(record.bytes);
        logged.summary = record.summary;
    }

    pub fn has_deletions(&self) -> bool {
        self.sessions
            .values()
            .any(|logged| logged.remains.is_some())
    }

    /// The files of the sessions that the log has records for, ready to be flushed.
    pub fn take_files(&mut self, directory: &Arc<Directory>) -> Result<Vec<Arc<SessionFile>>> {
        let sessions = std::mem::take(&mut self.sessions).into_iter();
        sessions
            .map(|(session, logged)| {
                let file = SessionFile::inspect(directory, &session)?;
                logged.restore(&file)?;
                Ok(Arc::new(file))
            })
            .collect()
    }
}

impl Logged {
    fn restore(self, file: &SessionFile) -> Result<()> {
        let mut body = file.body.lock();
        let mut tail = file.tail.lock();
        tail.in_backlog = true;
        // Only a compaction or a fork gives a file a later base, and both sync it first.
        let is_newer = |body: &Body, position| {
            matches!(body.presence, Presence::Present) && body.head.base.position > position
        };
        if let Some(remains) = self.remains {
            if !is_newer(&body, remains.mark.position) {
                tail.reset(remains.mark.position, false, None);
                *body = Body {
                    doomed: true,
                    ..Body::absent(remains)
                };
            }
        } else if self.begins && !is_newer(&body, self.start) {
            // The file may never have been synced, so it can hold anything.
            match layout::read_remains(&file.directory, &file.session) {
                Ok(remains) => {
                    *body = Body {
                        begun: true,
                        ..Body::absent(remains)
                    }
                }
                Err(error) if error.code() == Code::DataLoss => {
                    body.presence = Presence::Damaged(error)
                }
                Err(error) => return Err(error),
            }
        }
        body.renamed = true;
        if self.entries.is_empty() {
            return Ok(());
        }

        let from = self.start.max(body.head.base.position);
        let placed = match body.presence {
            Presence::Present => from <= body.written,
            Presence::Absent(_) => self.start == body.written,
            Presence::Nexus | Presence::Damaged(_) => false,
        };
        let end = self.start + self.entries.len() as u64;
        // A file that was synced beyond the log's records is not the file that they are for.
        if placed && body.synced.max(from) <= end {
            (body.written, body.writing) = (from, self.entries);
            body.writing.drain(..(from - self.start) as usize);
            tail.reset(end, true, Some(self.summary));
        } else {
            let problem = format!("{JOURNAL} does not end where the write-ahead log goes on");
            body.presence = Presence::Damaged(damaged(problem));
            (body.written, body.writing) = (self.start, self.entries);
            tail.reset(end, true, None);
        }
        Ok(())
    }
}

impl Damage {
    pub fn error(&self, directory: &Directory) -> Error {
        let path = Segment::path(directory, self.generation);
        damaged(format!(
            "{} has a bad frame at byte {}",
            path.display(),
            self.offset
        ))
    }
}
