//! The state machine: which part of the text the next byte belongs to.
//!
//! Invariant: a step decides only on bytes that every cutting will have shown it, and waits
//! otherwise. Nothing is kept but the object being scanned, or the head of one line.
//!
//! After a broken record, reading goes back to the line below its opening brace. A byte is
//! then read again at most once for each object that was open around it, and the scanner
//! bounds that depth. The same holds for an object in prose.

mod fences;
mod lines;
mod objects;

use std::collections::VecDeque;

use super::block::Block;
use super::fence::Fence;
use super::prose::Prose;
use super::scanner::Scanner;
use super::sighting::Sighting;
use super::{Event, Format, Place, Problem};
use crate::error::{Error, Result};

/// Says why a format may not call a tool, if it may not.
pub type Policy = dyn Fn(Format, &str) -> Result<()> + Send + Sync;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most bytes that one record may take.
    pub record_limit: usize,
    /// Whether to report [`Event::Prose`].
    pub prose: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            record_limit: 4 << 20,
            prose: false,
        }
    }
}

/// [`feed`](Self::feed) it bytes, then iterate for the events that they complete.
pub struct Parser {
    policy: Box<Policy>,
    record_limit: usize,

    buffer: Vec<u8>,
    /// The first byte of `buffer` that is still to be read.
    cursor: usize,
    /// How many bytes from the cursor on have already been said as prose.
    said_ahead: usize,
    /// How many bytes from the cursor on are known to hold no line end.
    searched_ahead: usize,
    finished: bool,

    line: u64,
    /// The characters of the line that `buffer` starts in, which it no longer holds.
    dropped_columns: usize,
    blocks: u32,
    /// The line of the latest note about what stands between records; one a line is enough.
    noted_line: u64,
    context: Context,
    position: Position,
    scanner: Scanner,
    prose: Prose,
    events: VecDeque<Event>,
}

/// What the text around the cursor is.
enum Context {
    Prose(Outside),
    /// Inside a fence of no format of ours, perhaps with an example block open inside it.
    Quoted {
        outer: Fence,
        inner: Option<Fence>,
        noted: bool,
        hides_block: bool,
    },
    Thinking {
        noted: bool,
        hides_block: bool,
    },
    /// After an opening fence, before its `begin`.
    Opening(Format),
    Block {
        block: Block,
        /// A record broke, and the next one has not been found yet.
        recovery: Option<Recovery>,
    },
    /// After `end`, before the closing fence.
    Closing,
    /// Inside a block that cannot run.
    SkippedBlock,
}

#[derive(Default)]
struct Recovery {
    sighting: Sighting,
    /// A fence of another language is open, presumably in a string with raw line ends.
    in_sample: bool,
}

#[derive(Default)]
struct Outside {
    /// The last block has had its `end` but not its closing fence.
    fence_owed: bool,
    /// The fence that was taken for the owed one came after prose, so it may have opened a sample.
    late_fence: Option<Fence>,
    /// The lines just above are stray records, which have been reported.
    after_strays: bool,
    /// The line just above, or this one, has an opening fence in its middle.
    misplaced_fence: Option<u64>,
}

/// Where in a line the cursor is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    TextStart,
    /// At the start of a line, or wherever else a fence or a record may start.
    Start,
    /// At the opening brace of the object being scanned.
    Object,
    /// In text that lasts to the end of the line.
    Rest,
    /// In the rest of a fence line that is part of a block.
    FenceRest,
}

/// `None` means that nothing more can be decided until more bytes come.
type Step = Option<()>;

impl Parser {
    pub fn new(options: Options, policy: Box<Policy>) -> Self {
        Self {
            policy,
            record_limit: options.record_limit,
            buffer: Vec::new(),
            cursor: 0,
            said_ahead: 0,
            searched_ahead: 0,
            finished: false,
            line: 1,
            dropped_columns: 0,
            blocks: 0,
            noted_line: 0,
            context: Context::Prose(Outside::default()),
            position: Position::TextStart,
            scanner: Scanner::default(),
            prose: Prose::new(options.prose),
            events: VecDeque::new(),
        }
    }

    /// Adds text, which may end anywhere, even inside a character.
    pub fn feed(&mut self, bytes: &[u8]) {
        // Moving no more than was read keeps this linear.
        if self.cursor >= self.unread().len() {
            self.dropped_columns = self.columns_before(self.cursor);
            self.buffer.drain(..self.cursor);
            self.cursor = 0;
        }
        self.buffer.extend_from_slice(bytes);
    }

    /// Says that the text is over. Iterate once more for its last events.
    pub fn finish(&mut self) {
        self.finished = true;
    }

    /// The bytes of text that it holds.
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// The problem with a complete text in which no block opened, if this is one.
    pub fn missing_block(&self) -> Option<Problem> {
        (self.blocks == 0).then(|| {
            let (name, begin) = (Format::Scene.name(), Format::Scene.sample_begin());
            let message = format!(
                "the text has no block to run; a block is a line ```{name}, then {begin}, then \
                 records such as {{\"op\":\"tool\",\"seq\":1,\"tool\":\"createTrack\",\"args\":\
                 {{\"type\":\"video\"}}}}, then {{\"op\":\"end\",\"lastSeq\":1}} and a line ```"
            );
            let place = Place {
                line: 1,
                ..Place::default()
            };
            Problem::fatal(place, Error::invalid("NO_BLOCK", message))
        })
    }

    fn step(&mut self) -> Step {
        match self.position {
            Position::TextStart => self.byte_order_mark(),
            Position::Start => self.line_start(),
            Position::Object => self.object(),
            Position::Rest => self.rest_of_line(),
            Position::FenceRest => self.rest_of_fence(),
        }
    }

    fn end_of_text(&mut self) {
        self.prose.say(b"");
        self.report_hidden_block();
        self.leave_block("the text ends");
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.cursor..]
    }

    /// How many characters stand before a byte of `buffer`, on its line.
    fn columns_before(&self, index: usize) -> usize {
        let before = &self.buffer[..index];
        let (dropped, line) = match memchr::memrchr(b'\n', before) {
            Some(end) => (0, &before[end + 1..]),
            None => (self.dropped_columns, before),
        };
        let begins_character = |byte: &&u8| **byte & 0b1100_0000 != 0b1000_0000;
        dropped + line.iter().filter(begins_character).count()
    }

    /// Whether the text at the cursor is shown in a chat.
    fn in_prose(&self) -> bool {
        matches!(
            self.context,
            Context::Prose(_) | Context::Quoted { .. } | Context::Thinking { .. }
        )
    }

    /// Moves the cursor without saying what it passes.
    fn skip(&mut self, len: usize) {
        self.cursor += len;
        self.said_ahead = self.said_ahead.saturating_sub(len);
        self.searched_ahead = self.searched_ahead.saturating_sub(len);
    }

    /// Moves the cursor, saying what it passes if that is prose.
    fn pass(&mut self, len: usize) {
        self.say_ahead(len);
        self.skip(len);
    }

    fn say_ahead(&mut self, len: usize) {
        if len > self.said_ahead && self.in_prose() {
            let unsaid = self.cursor + self.said_ahead..self.cursor + len;
            self.prose.say(&self.buffer[unsaid]);
            self.said_ahead = len;
        }
    }

    fn place(&self) -> Place {
        Place {
            block: if self.in_prose() { 0 } else { self.blocks },
            seq: 0,
            line: self.line,
        }
    }

    fn note(&mut self, reason: &'static str, message: &str) {
        let problem = Problem::note(self.place(), Error::invalid(reason, message));
        self.events.push_back(Event::Problem(problem));
    }

    fn fatal(&mut self, error: Error) {
        let problem = Problem::fatal(self.place(), error);
        self.events.push_back(Event::Problem(problem));
    }
}

/// Ends when the bytes so far are used up, and goes on after the next `feed`.
impl Iterator for Parser {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        while self.events.is_empty() && self.step().is_some() {}
        if self.events.is_empty() && self.finished {
            self.end_of_text();
        }
        // A step that reports anything says no prose after it, so the prose comes first.
        let mid_character = self.events.is_empty() && !self.finished;
        let prose = self.prose.take(mid_character).map(Event::Prose);
        prose.or_else(|| self.events.pop_front())
    }
}
