//! Journal entries, and the lines that they are stored as.
//!
//! An entry is a commit's events plus its notes, or notes alone. Each event is a line with
//! the fields that Nexus wrote and some more; every line but an entry's last has `"more"`.

use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::notes::Note;
use super::scene::{Back, Handle};
use super::view::Views;
use crate::document::{PatchMode, Raw};
use crate::error::Result;
use crate::journal::line::{self, Line};
use crate::journal::{Position, damaged};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Created,
    Patched,
    Deleted,
}

/// The tool call behind an event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub step_id: CompactString,
    pub tool: CompactString,
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub scene: CompactString,
    #[serde(skip_serializing_if = "is_zero")]
    pub seq: u64,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// One change to one scene.
#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    /// The scene after the event.
    pub handle: Handle,
    pub revision: u64,
    pub agent_id: CompactString,
    pub timestamp: Timestamp,
    pub origin: Option<Arc<Origin>>,
    /// `None` unless a built-in mode patched the scene.
    pub mode: Option<PatchMode>,
    /// Compact JSON: the content of a new scene, a patch, or null for a deletion.
    pub patch: String,
    /// What the patch did, where its mode does not say.
    pub(super) edits: Option<String>,
    /// Where its line starts.
    pub(super) position: Position,
    pub(super) views: Views,
}

impl Event {
    /// About the bytes that it takes in an answer, in the PATCH view.
    pub fn size(&self) -> usize {
        let origin = self.origin.as_ref();
        let origin = origin.map_or(0, |o| 16 + o.step_id.len() + o.tool.len() + o.scene.len());
        48 + self.agent_id.len() + self.patch.len() + origin
    }
}

#[derive(Debug, Default)]
pub struct Entry {
    /// All of one revision.
    pub events: Vec<Event>,
    pub notes: Vec<Note>,
    pub start: Position,
    pub end: Position,
}

pub(super) fn write_event(out: &mut Vec<u8>, event: &Event, back: Back, ending: Option<&[Note]>) {
    // The fields before `kind` are all that a walk through history reads; see `Signpost`.
    let mut line = Line::begin(out)
        .field("revision", &event.revision)
        .field("version", &event.handle.version)
        .optional("prev", back.prev)
        .optional("skip", back.skip)
        .field("kind", &event.kind)
        .field("scene_id", &event.handle.id)
        .field("schema", &event.handle.schema)
        .field("agent_id", &event.agent_id)
        .field("timestamp", &event.timestamp)
        .optional("origin", event.origin.as_ref())
        .optional("mode", event.mode)
        .raw("patch", &event.patch);
    if let Some(edits) = &event.edits {
        line = line.raw("edits", edits);
    }
    line.optional("notes", ending.filter(|notes| !notes.is_empty()))
        .optional("more", ending.is_none().then_some(true))
        .seal();
}

/// An entry of notes alone, after the commit `revision`.
pub(super) fn write_notes(out: &mut Vec<u8>, revision: u64, notes: &[Note]) {
    let line = Line::begin(out).field("revision", &revision);
    line.field("kind", "noted").field("notes", notes).seal();
}

/// One line, decoded.
pub(super) struct Decoded {
    pub event: Option<Event>,
    pub back: Back,
    pub notes: Vec<Note>,
    pub more: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    revision: u64,
    version: u64,
    prev: Option<u64>,
    skip: Option<u64>,
    kind: CompactString,
    scene_id: CompactString,
    schema: CompactString,
    agent_id: CompactString,
    timestamp: Timestamp,
    origin: Option<Arc<Origin>>,
    mode: Option<PatchMode>,
    patch: Option<Raw>,
    edits: Option<Raw>,
    notes: Vec<Note>,
    more: bool,
}

pub(super) fn decode(line: &[u8], position: Position) -> Result<Decoded> {
    line::parse::<Fields>(line)?.decode(position)
}

/// As [`decode`], without notes, and of an event only its kind, its handle and its revision.
pub(super) fn skim(line: &[u8], position: Position) -> Result<Decoded> {
    let (fields, rest) = line::parse_until(line, &[r#","agent_id":"#, r#","notes":"#])?;
    let more = rest.ends_with(br#","more":true"#);
    Fields { more, ..fields }.decode(position)
}

impl Fields {
    fn decode(self, position: Position) -> Result<Decoded> {
        let kind = match &*self.kind {
            "created" => Some(EventKind::Created),
            "patched" => Some(EventKind::Patched),
            "deleted" => Some(EventKind::Deleted),
            "noted" => None,
            _ => return Err(damaged("a line is not a journal entry")),
        };
        let event = kind.map(|kind| Event {
            kind,
            handle: Handle {
                id: self.scene_id,
                schema: self.schema,
                version: self.version,
            },
            revision: self.revision,
            agent_id: self.agent_id,
            timestamp: self.timestamp,
            origin: self.origin,
            mode: self.mode,
            patch: self.patch.map_or_else(|| "null".into(), String::from),
            edits: self.edits.map(String::from),
            position,
            views: Views::default(),
        });
        let back = Back {
            prev: self.prev,
            skip: self.skip,
        };
        Ok(Decoded {
            event,
            back,
            notes: self.notes,
            more: self.more,
        })
    }
}

/// The start of a line, read without its checksum or its patch, which may be megabytes.
/// Whatever a signpost leads to is checked when it is read in full.
#[derive(Deserialize)]
pub(super) struct Signpost {
    pub revision: u64,
    #[serde(default)]
    pub version: u64,
    pub prev: Option<u64>,
    pub skip: Option<u64>,
}

impl Signpost {
    pub const LONGEST: usize = 160;

    pub fn decode(line: &[u8]) -> Result<Self> {
        let start = &line[..line.len().min(Self::LONGEST)];
        memchr::memmem::find(start, br#","kind":"#)
            .and_then(|end| serde_json::from_slice(&[&start[..end], b"}"].concat()).ok())
            .ok_or_else(|| damaged("a line does not start as a journal entry does"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Space;

    #[test]
    fn skimming_is_not_misled_by_content_that_looks_like_a_line() {
        let decoy = r#"{"a":1,"agent_id":2,"notes":3,"more":true}"#;
        let notes = [Note {
            detail: Some(Raw::from_json(decoy)),
            ..Note::new(Space::Step, "step", &1)
        }];
        let fields = Fields {
            kind: "patched".into(),
            scene_id: "chart".into(),
            schema: decoy.into(),
            version: 3,
            revision: 7,
            patch: Some(Raw::from_json(decoy)),
            ..Fields::default()
        };
        let event = fields.decode(0).unwrap().event.unwrap();
        let skimmed = |line: &[u8]| {
            let Decoded { event, more, .. } = skim(line, 0).unwrap();
            (event.map(|it| (it.kind, it.handle, it.revision)), more)
        };

        for ending in [None, Some(&notes[..0]), Some(&notes[..])] {
            let mut line = Vec::new();
            write_event(&mut line, &event, Back::default(), ending);
            let outline = (EventKind::Patched, event.handle.clone(), 7);
            assert_eq!(skimmed(&line), (Some(outline), ending.is_none()));
        }
        let mut line = Vec::new();
        write_notes(&mut line, 7, &notes);
        assert_eq!(skimmed(&line), (None, false));
    }
}
