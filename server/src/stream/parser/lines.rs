//! Tells from its first bytes what a line is, and passes over the lines that are only text.

use memchr::{memchr, memchr2};

use super::{Context, Outside, Parser, Position, Recovery, Step};
use crate::error::Error;
use crate::stream::fence::Fence;
use crate::stream::sighting::Sighting;
use crate::stream::{Event, Format, Place};

/// A line is judged by this many bytes at most.
const HEAD_LEN: usize = 1024;

const THINKING_OPENS: [&str; 2] = ["<think>", "<thinking>"];
const THINKING_CLOSES: [&str; 2] = ["</think>", "</thinking>"];

impl Parser {
    pub(super) fn byte_order_mark(&mut self) -> Step {
        let len = self.peek(0, ["\u{feff}"])?;
        self.skip(len);
        self.position = Position::Start;
        Some(())
    }

    pub(super) fn line_start(&mut self) -> Step {
        let byte = *self.unread().first()?;
        match byte {
            b'\n' => {
                self.pass(1);
                self.line += 1;
            }
            b' ' | b'\t' | b'\r' => {
                if self.in_prose() && self.said_ahead == 0 {
                    self.prose.hold(&[byte]);
                }
                self.skip(1);
            }
            b'{' if !matches!(self.context, Context::SkippedBlock) => self.open_object(),
            b'`' | b'~' => match self.peek_fence()? {
                Some(fence) => self.fence(fence),
                None => self.text_line(byte)?,
            },
            _ => self.text_line(byte)?,
        }
        Some(())
    }

    fn peek_fence(&mut self) -> Option<Option<Fence>> {
        let after_mention = matches!(&self.context,
            Context::Prose(outside) if outside.misplaced_fence == Some(self.line));
        if after_mention || self.peek(0, ["```", "~~~"])? == 0 {
            return Some(None);
        }
        let len = self.head_len()?;
        Some(Fence::parse(&self.unread()[..len]))
    }

    /// A line that starts with neither a fence nor an object.
    fn text_line(&mut self, first: u8) -> Step {
        match self.context {
            Context::Prose(_) => return self.prose_line(first),
            Context::Opening(_) | Context::Closing | Context::Block { recovery: None, .. } => {
                return self.between_records(first);
            }
            // In a list of records, the comma may lead the line.
            Context::Block { .. } if first == b',' => self.skip(1),
            _ => self.position = Position::Rest,
        }
        Some(())
    }

    fn prose_line(&mut self, first: u8) -> Step {
        let tag_len = self.peek(0, THINKING_OPENS)?;
        if tag_len > 0 {
            self.context = Context::Thinking {
                noted: false,
                hides_block: false,
            };
            self.pass(tag_len);
        } else if first == b'>' && self.peek(0, [">{", "> {"])? > 0 {
            // A record in a Markdown quotation is as stray as any.
            self.pass(1);
        } else {
            if let Context::Prose(outside) = &mut self.context {
                outside.after_strays = false;
                outside.misplaced_fence.take_if(|line| *line < self.line);
            }
            self.position = Position::Rest;
        }
        Some(())
    }

    fn between_records(&mut self, first: u8) -> Step {
        if first == b',' {
            self.skip(1);
        } else if matches!(first, b'}' | b'[' | b']') {
            let message = format!("a stray \"{}\" between records was ignored", first as char);
            self.note_once_a_line("STRAY_BRACKET", &message);
            self.skip(1);
        } else if self.peek(0, ["//"])? > 0 {
            self.position = Position::Rest;
        } else if matches!(self.context, Context::Closing) {
            self.owe_fence();
        } else {
            let len = self.head_len()?;
            self.text_in_block(len);
            self.position = Position::Rest;
        }
        Some(())
    }

    fn text_in_block(&mut self, head_len: usize) {
        let head = &self.unread()[..head_len];
        let mut sighting = Sighting::default();
        let mut bytes = head.iter().chain(b"\n");
        if bytes.any(|&byte| sighting.see(byte, self.line).is_some())
            && let Context::Block { recovery, .. } = &mut self.context
        {
            // Reading the rest of the line reports it.
            *recovery = Some(Recovery::default());
            return;
        }
        let message = "text between records was ignored; keep prose outside the block";
        self.note_once_a_line("TEXT_IN_BLOCK", message);
    }

    fn note_once_a_line(&mut self, reason: &'static str, message: &str) {
        if self.noted_line != self.line {
            self.noted_line = self.line;
            self.note(reason, message);
        }
    }

    /// Goes back to prose although the block's closing fence has not come.
    pub(super) fn owe_fence(&mut self) {
        self.context = Context::Prose(Outside {
            fence_owed: true,
            ..Outside::default()
        });
    }

    pub(super) fn rest_of_line(&mut self) -> Step {
        if matches!(
            self.context,
            Context::Block {
                recovery: Some(_),
                ..
            }
        ) {
            return self.rest_of_broken_line();
        }
        let unread = self.unread();
        let is_mark = |byte: &u8| matches!(byte, b'\n' | b'`' | b'~' | b'{');
        let stop = match self.context {
            Context::Prose(_) => unread.iter().position(is_mark),
            Context::Quoted { noted: false, .. } => memchr2(b'\n', b'{', unread),
            Context::Thinking { .. } => memchr2(b'\n', b'<', unread),
            _ => memchr(b'\n', unread),
        };
        self.pass(stop.unwrap_or(unread.len()));
        let mark_len = match *self.unread().first()? {
            b'\n' => {
                self.position = Position::Start;
                return Some(());
            }
            b'{' => {
                self.open_object();
                return Some(());
            }
            // A record in inline code is only mentioned.
            b'`' if self.peek(0, ["`{"])? > 0 => {
                self.pass(2);
                return Some(());
            }
            b'<' => self.peek(0, THINKING_CLOSES)?,
            _ => self.peek_opener()?,
        };
        self.pass(mark_len.max(1));
        if mark_len > 0 {
            self.position = Position::Start;
            match &mut self.context {
                Context::Prose(outside) => outside.misplaced_fence = Some(self.line),
                thinking => *thinking = Context::Prose(Outside::default()),
            }
        }
        Some(())
    }

    /// Reads up to the end of the line, or of the next thing that was meant as a record.
    fn rest_of_broken_line(&mut self) -> Step {
        let place = self.place();
        let Context::Block {
            block,
            recovery: Some(recovery),
        } = &mut self.context
        else {
            return None;
        };
        let mut len = 0;
        for &byte in &self.buffer[self.cursor..] {
            if let Some(seq) = recovery.sighting.see(byte, place.line) {
                let message = "the record was not read; write it as JSON with double quotes, on \
                               a line of its own that starts with \"{\"";
                let error = Error::invalid("INVALID_JSON", message);
                let skipped = block.skip_unread(Place { seq, ..place }, error);
                self.events.push_back(Event::Skipped(skipped));
            }
            if byte == b'\n' {
                self.position = Position::Start;
                break;
            }
            len += 1;
            if !self.events.is_empty() {
                break;
            }
        }
        self.skip(len);
        (len > 0 || self.position == Position::Start).then_some(())
    }

    pub(super) fn rest_of_fence(&mut self) -> Step {
        let Some(end) = memchr(b'\n', self.unread()) else {
            self.skip(self.unread().len());
            return None;
        };
        self.skip(end + 1);
        self.line += 1;
        self.position = Position::Start;
        Some(())
    }

    /// The length of the three markers and the format name at the cursor, or 0.
    fn peek_opener(&self) -> Option<usize> {
        let markers = self.peek(0, ["``` ", "~~~ ", "```", "~~~"])?;
        if markers == 0 {
            return Some(0);
        }
        let name = self.peek(markers, Format::ALL.map(Format::name))?;
        Some(if name == 0 { 0 } else { markers + name })
    }

    /// The length of the first of `words` that stands, in any case, `offset` bytes after the
    /// cursor, or 0. `None` while it is too early to tell.
    fn peek<const N: usize>(&self, offset: usize, words: [&str; N]) -> Option<usize> {
        let text = &self.unread()[offset..];
        for word in words.map(str::as_bytes) {
            let len = word.len().min(text.len());
            if text[..len].eq_ignore_ascii_case(&word[..len]) {
                if len == word.len() {
                    return Some(len);
                } else if !self.finished {
                    return None;
                }
            }
        }
        Some(0)
    }

    /// How much of the line at the cursor it is judged by, once that much has come.
    fn head_len(&mut self) -> Option<usize> {
        let len = self.unread().len().min(HEAD_LEN);
        let end = memchr(b'\n', &self.unread()[self.searched_ahead..len]);
        self.searched_ahead = end.map_or(len, |end| self.searched_ahead + end);
        (end.is_some() || len == HEAD_LEN || self.finished).then_some(self.searched_ahead)
    }
}
