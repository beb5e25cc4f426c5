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

pub(super) fn decode(line: &[u8], position: Position) -> Result<Decoded> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Fields<'a> {
        revision: u64,
        version: u64,
        prev: Option<u64>,
        skip: Option<u64>,
        kind: &'a str,
        scene_id: CompactString,
        schema: CompactString,
        agent_id: CompactString,
        timestamp: Timestamp,
        origin: Option<Arc<Origin>>,
        mode: Option<PatchMode>,
        #[serde(borrow)]
        patch: Option<Raw<&'a str>>,
        #[serde(borrow)]
        edits: Option<Raw<&'a str>>,
        notes: Vec<Note>,
        more: bool,
    }

    let fields: Fields = line::parse(line)?;
    let kind = match fields.kind {
        "created" => Some(EventKind::Created),
        "patched" => Some(EventKind::Patched),
        "deleted" => Some(EventKind::Deleted),
        "noted" => None,
        _ => return Err(damaged("a line is not a journal entry")),
    };
    let event = kind.map(|kind| Event {
        kind,
        handle: Handle {
            id: fields.scene_id,
            schema: fields.schema,
            version: fields.version,
        },
        revision: fields.revision,
        agent_id: fields.agent_id,
        timestamp: fields.timestamp,
        origin: fields.origin,
        mode: fields.mode,
        patch: fields.patch.as_ref().map_or("null", Raw::get).to_owned(),
        edits: fields.edits.map(|edits| edits.get().to_owned()),
        position,
        views: Views::default(),
    });
    let back = Back {
        prev: fields.prev,
        skip: fields.skip,
    };
    Ok(Decoded {
        event,
        back,
        notes: fields.notes,
        more: fields.more,
    })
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
