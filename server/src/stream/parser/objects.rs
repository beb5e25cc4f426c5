//! What a JSON object means in each context, and where reading goes on if it breaks.

use super::{Context, Parser, Position, Recovery, Step};
use crate::error::{Code, Error, quoted};
use crate::stream::members::Members;
use crate::stream::scanner::Scan;
use crate::stream::{Event, Problem, block};

/// How much of a broken record its message shows.
const EXCERPT_LEN: usize = 40;

impl Parser {
    pub(super) fn open_object(&mut self) {
        if matches!(self.context, Context::Closing) {
            self.owe_fence();
        }
        self.scanner.reset();
        self.position = Position::Object;
    }

    pub(super) fn object(&mut self) -> Step {
        let unread = &self.buffer[self.cursor..];
        let scan = (self.scanner).scan(&unread[..unread.len().min(self.record_limit)]);
        let len = self.scanner.len;
        // What JSON accepts holds no fence line, so outside a block it is certain to be prose.
        self.say_ahead(len);
        if scan == Scan::Unfinished && len < self.record_limit && !self.finished {
            return None;
        }
        let was_prose = self.in_prose();
        if was_prose {
            self.object_in_prose();
        } else {
            self.object_in_block(scan);
        }

        if scan == Scan::Closed {
            self.skip(len);
            self.line += self.scanner.newlines;
        } else if was_prose {
            self.pass(1);
        }
        self.position = match scan {
            Scan::Closed if !was_prose => Position::Start,
            _ => Position::Rest,
        };
        Some(())
    }

    fn object_in_block(&mut self, scan: Scan) {
        let place = self.place();
        let bytes = &self.buffer[self.cursor..][..self.scanner.len];
        let members = Members::new(bytes, &self.scanner.spans);
        let whole = scan == Scan::Closed && members.text.len() == bytes.len();
        if let Context::Block {
            recovery: Some(recovery),
            ..
        } = &mut self.context
            && !is_record(members, &["tool", "end"])
            && (members.raw("op").is_none() || members.raw("seq").is_none())
        {
            // If it is a record after all, it is not the one that broke.
            recovery.sighting.reported_through = 0;
            return;
        }
        let damage = (!whole).then(|| self.damage(scan));

        match &mut self.context {
            &mut Context::Opening(format) => {
                match damage.map_or_else(|| block::begin(format, members, place), Err) {
                    Ok(begin) => {
                        self.events.push_back(Event::Begin(begin));
                        self.context = Context::Block {
                            block: block::Block::new(format),
                            recovery: None,
                        };
                    }
                    Err(error) => self.skip_block(format, error),
                }
            }
            Context::Block { block, recovery } => {
                *recovery = (scan != Scan::Closed).then(|| {
                    let mut recovery = Recovery::default();
                    recovery.sighting.reported_through = place.line + self.scanner.newlines;
                    recovery
                });
                if let Some(error) = damage {
                    self.events.push_back(block.skip(members, place, error));
                } else if members.op().as_deref() == Some("end") {
                    let note = block.check_end(members);
                    let note = note.map(|error| Event::Problem(Problem::note(place, error)));
                    self.events.extend(note);
                    self.events.push_back(Event::End { complete: true });
                    self.context = Context::Closing;
                } else {
                    block.record(members, place, &self.policy, &mut self.events);
                }
            }
            _ => {}
        }
    }

    /// Reports a record that stands where none can run, once for each run of them.
    fn object_in_prose(&mut self) {
        let members = Members::new(&self.unread()[..self.scanner.len], &self.scanner.spans);
        if !is_record(members, &["begin", "tool", "end"]) {
            return;
        }
        match &mut self.context {
            Context::Prose(outside) if !outside.after_strays => {
                outside.after_strays = true;
                let (reason, fix) = match outside.misplaced_fence.take() {
                    Some(_) => (
                        "MISPLACED_FENCE",
                        "their opening fence has text before it; give it a line of its own",
                    ),
                    None if outside.fence_owed => (
                        "RECORD_AFTER_END",
                        "they come after the end record; move them above it",
                    ),
                    None => (
                        "RECORD_OUTSIDE_BLOCK",
                        "they are in no block; put a fence such as ```ms-scene-v1 around them",
                    ),
                };
                let message = format!("the records from here on were not run, since {fix}");
                self.fatal(Error::invalid(reason, message));
            }
            Context::Quoted { outer, noted, .. } if !*noted => {
                *noted = true;
                if let Some(name) = outer.resembles.map(|format| format.name()) {
                    let message = "the block was not run, since its fence names no format";
                    let error = Error::invalid("UNKNOWN_FORMAT", message);
                    return self.fatal(error.suggest(name, [name]));
                }
                let message = "records in this fence were not run; only fences named \
                               ms-scene-v1, ms-nodegraph-v1 or scened-v1 run";
                self.note("QUOTED_RECORD", message);
            }
            Context::Thinking { noted, .. } if !*noted => {
                *noted = true;
                self.note(
                    "THINKING_BLOCK",
                    "records inside thinking tags were not run",
                );
            }
            _ => {}
        }
    }

    /// Why the object at the cursor cannot be a record.
    fn damage(&self, scan: Scan) -> Error {
        let (accepted, rest) = self.unread().split_at(self.scanner.len);
        match scan {
            Scan::Closed => Error::invalid("INVALID_UTF8", "the record is not valid UTF-8"),
            Scan::TooDeep => Error::invalid(
                "NESTING_TOO_DEEP",
                "the record nests too deeply; flatten it",
            ),
            Scan::Unfinished if accepted.len() == self.record_limit => {
                let limit = self.record_limit;
                let message = format!("the record is over {limit} bytes; send it in parts");
                Error::new(Code::ResourceExhausted, "RECORD_TOO_LARGE", message)
                    .with("limit", limit)
            }
            Scan::Unfinished => Error::invalid(
                "UNFINISHED_RECORD",
                "the text ends before the record's closing brace",
            ),
            Scan::Broken(expected) => {
                let line = self.line + self.scanner.newlines;
                let column = self.columns_before(self.cursor + accepted.len()) + 1;
                let accepted = accepted.trim_ascii_end();
                let excerpt = &accepted[accepted.len().saturating_sub(EXCERPT_LEN)..];
                let excerpt = String::from_utf8_lossy(excerpt);
                let excerpt = excerpt.rsplit('\n').next().unwrap_or_default();
                let found = match rest.first() {
                    Some(b'\r' | b'\n') => "a line end".to_owned(),
                    Some(&byte) if byte.is_ascii() => quoted(&char::from(byte).to_string()),
                    _ => "a character outside ASCII".to_owned(),
                };
                let message = format!(
                    "invalid JSON at line {line} column {column}, after `{excerpt}`: expected \
                     {expected}, found {found}"
                );
                Error::invalid("INVALID_JSON", message)
            }
        }
    }
}

/// Whether an object, perhaps broken, is meant as a record rather than as data.
fn is_record(members: Members, ops: &[&str]) -> bool {
    members.op().is_some_and(|op| ops.contains(&&*op))
        || members.raw("seq").is_some() && members.raw("tool").is_some()
}
