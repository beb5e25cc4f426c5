//! The rules for the records of one block: `begin`, then tools, then `end`.
//!
//! Invariant: a skipped record claims neither its `seq` nor its `ref`, so it costs only
//! itself, and the model may write it again.

use std::collections::VecDeque;
use std::ops::Range;

use compact_str::{CompactString, ToCompactString};
use foldhash::HashSet;

use super::members::{Members, natural, unquote};
use super::{Begin, Event, Format, Place, Policy, Problem, Record, Skipped, Target};
use crate::error::{Error, Result, quoted};

const MAX_SCENE_CHARS: usize = 80;
const MAX_ID_CHARS: usize = 200;
const MAX_NAME_LEN: usize = 64;

pub(super) fn begin(format: Format, members: Members, place: Place) -> Result<Begin> {
    let invalid = |problem: &str| Error::invalid("INVALID_BEGIN", problem);
    if members.op().as_deref() != Some("begin") {
        return Err(Error::invalid(
            "MISSING_BEGIN",
            "the first record is not a begin record",
        ));
    }
    let raw = |span: Option<Range<usize>>| span.map(|span| &members.text[span]);
    let id = |json: &str| {
        let id = unquote(json)?.into_owned();
        Some(id).filter(|id| (1..=MAX_ID_CHARS).contains(&id.chars().count()))
    };
    let target = match format {
        Format::Scene => {
            let keys = ["op", "schemaVersion", "scene", "compositionId", "replace"];
            let [_, _, name, composition_id, replace] = members.exactly(keys)?.map(raw);
            let bad_name = "\"scene\" must be 1 to 80 letters, digits, spaces or _.:- and start \
                            with a letter or digit";
            let bad_id = || invalid("\"compositionId\" must be the id of a composition");
            Target::Scene {
                name: name.and_then(scene_name).ok_or_else(|| invalid(bad_name))?,
                composition_id: composition_id
                    .map(|json| id(json).ok_or_else(bad_id))
                    .transpose()?,
                replace: match replace {
                    None | Some("true") => true,
                    Some("false") => false,
                    Some(_) => return Err(invalid("\"replace\" must be true or false")),
                },
            }
        }
        Format::NodeGraph => {
            let [.., clip] = members.exactly(["op", "schemaVersion", "clipId"])?.map(raw);
            let bad_id = || invalid("\"clipId\" must be the id of a clip, as a string");
            let id = clip.and_then(id).ok_or_else(bad_id)?;
            Target::Clip { id }
        }
        Format::Scened => {
            members.exactly(["op", "schemaVersion"])?;
            Target::Session
        }
    };
    if members.raw("schemaVersion").and_then(natural) != Some(1) {
        return Err(invalid("\"schemaVersion\" must be 1"));
    }
    let text = members.text.to_owned();
    Ok(Begin {
        place,
        target,
        text,
    })
}

fn scene_name(json: &str) -> Option<String> {
    let name = unquote(json)?;
    Some(name.trim().to_owned()).filter(|name| is_scene_name(name))
}

/// Whether a `begin` record can give a scene this name.
pub fn is_scene_name(name: &str) -> bool {
    // Accents and vowel signs that combine with a letter are part of it.
    let is_mark = unicode_normalization::char::is_combining_mark;
    let allowed = |c: char| c.is_alphanumeric() || " _.:-".contains(c) || is_mark(c);
    name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= MAX_SCENE_CHARS
        && !name.ends_with(' ')
        && name.chars().all(allowed)
}

/// A block between its `begin` and its `end`.
pub(super) struct Block {
    format: Format,
    /// The `seq` of the latest record, or a guess at it if that was unreadable.
    last_seq: u64,
    last_was_skipped: bool,
    /// Every `seq` up to this one is taken.
    taken_through: u64,
    taken_beyond: HashSet<u64>,
    names: HashSet<CompactString>,
}

impl Block {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            last_seq: 0,
            last_was_skipped: false,
            taken_through: 0,
            taken_beyond: HashSet::default(),
            names: HashSet::default(),
        }
    }

    /// Judges a record that is not the `end`.
    pub fn record(
        &mut self,
        members: Members,
        place: Place,
        policy: &Policy,
        events: &mut VecDeque<Event>,
    ) {
        let record = match self.check(members, place, policy) {
            Ok(record) => record,
            Err(error) => return events.push_back(self.skip(members, place, error)),
        };
        let (seq, expected) = (record.place.seq, self.last_seq.saturating_add(1));
        if seq > expected || seq < expected && !self.last_was_skipped {
            let message = format!("seq {expected} was expected; is a record missing?");
            let error = Error::invalid("SEQ_GAP", message);
            events.push_back(Event::Problem(Problem::note(record.place, error)));
        }
        (self.last_seq, self.last_was_skipped) = (seq, false);
        if seq == self.taken_through + 1 {
            self.taken_through = seq;
        } else {
            self.taken_beyond.insert(seq);
        }
        events.push_back(Event::Record(record));
    }

    /// On success the record has claimed its name.
    fn check(&mut self, members: Members, place: Place, policy: &Policy) -> Result<Record> {
        let invalid =
            |reason, path, message: &str| Error::invalid(reason, message).with("path", path);
        match members.op().as_deref() {
            Some("tool") => {}
            Some("begin") => {
                let message = "a block has one begin record; end it and open another block";
                return Err(invalid("REPEATED_BEGIN", "op", message));
            }
            op => {
                let error = invalid("UNKNOWN_OP", "op", "\"op\" must be \"tool\" or \"end\"");
                return Err(error.suggest(op.unwrap_or_default(), ["tool", "end"]));
            }
        }
        let [_, seq, name, tool, args] = members.exactly(["op", "seq", "ref", "tool", "args"])?;
        let raw = |span: Option<Range<usize>>| span.map(|span| &members.text[span]);

        let next = self.last_seq.saturating_add(1);
        let Some(seq) = raw(seq).and_then(natural).filter(|seq| *seq > 0) else {
            let message = format!("\"seq\" must be a whole number from 1; use {next}");
            return Err(invalid("INVALID_SEQ", "seq", &message));
        };
        if seq <= self.taken_through || self.taken_beyond.contains(&seq) {
            let message = "an earlier record of the block has this seq; give each its own";
            return Err(invalid("REPEATED_SEQ", "seq", message));
        }
        let Some(tool) = raw(tool).and_then(unquote) else {
            let message = "\"tool\" must be the name of a tool";
            return Err(invalid("MISSING_TOOL", "tool", message));
        };
        policy(self.format, &tool).map_err(|error| error.with("path", "tool"))?;
        let name = match raw(name).map(unquote) {
            None => default_name(seq),
            Some(Some(name)) if is_name(&name) => name.into(),
            Some(_) => {
                let message = "\"ref\" must be a letter and up to 63 letters, digits, _ or -";
                return Err(invalid("INVALID_REF", "ref", message));
            }
        };
        if raw(args.clone()).is_some_and(|args| !args.starts_with('{')) {
            let message = "\"args\" must be an object";
            return Err(invalid("INVALID_ARGS", "args", message));
        }
        let record = Record {
            place: Place { seq, ..place },
            name,
            tool: tool.into(),
            text: members.text.to_owned(),
            args,
        };
        if self.format == Format::NodeGraph && record.args()?.child("clipId").is_some() {
            let message = "the begin record names the clip; leave \"clipId\" out of args";
            return Err(invalid("INVALID_ARGS", "args.clipId", message));
        }
        if !self.names.insert(record.name.clone()) {
            let name = quoted(&record.name);
            let message = format!("an earlier record has the ref {name}; give this one another");
            return Err(invalid("REPEATED_REF", "ref", &message));
        }
        Ok(record)
    }

    pub fn skip(&mut self, members: Members, place: Place, error: Error) -> Event {
        let seq = members.raw("seq").and_then(natural).unwrap_or(0);
        let word = |key| members.string(key).filter(|word| is_name(word));
        let mut skipped = self.skip_unread(Place { seq, ..place }, error);
        skipped.name = word("ref").map_or(skipped.name, Into::into);
        skipped.tool = word("tool").unwrap_or_default().into();
        Event::Skipped(skipped)
    }

    /// Skips a record of which only the place is known.
    pub fn skip_unread(&mut self, place: Place, error: Error) -> Skipped {
        let seq = place.seq;
        self.last_seq = seq.max(self.last_seq.saturating_add(u64::from(seq == 0)));
        self.last_was_skipped = true;
        Skipped {
            name: match seq {
                0 => CompactString::default(),
                _ => default_name(seq),
            },
            tool: CompactString::default(),
            problem: Problem::fatal(place, error),
        }
    }

    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    /// The note that an `end` record deserves, if any.
    pub fn check_end(&self, members: Members) -> Option<Error> {
        let last = self.last_seq;
        (natural(members.raw("lastSeq")?) != Some(last)).then(|| {
            let message = format!("\"lastSeq\" should be {last}; is a record missing?");
            Error::invalid("WRONG_LAST_SEQ", message).with("path", "lastSeq")
        })
    }
}

fn default_name(seq: u64) -> CompactString {
    let mut name = seq.to_compact_string();
    name.insert(0, 's');
    name
}

fn is_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    name.len() <= MAX_NAME_LEN
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(allowed)
}
