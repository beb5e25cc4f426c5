//! Reads lines and entries from a log, through a small window.

use super::entry::{self, Decoded, Entry, Signpost};
use crate::error::{Code, Error, Result};
use crate::journal::{Log, Position, damaged};

const LARGEST_READ: usize = 256 << 10;

pub(super) struct Reader<'a> {
    log: &'a dyn Log,
    /// Where the kept entries start.
    pub floor: Position,
    window: Vec<u8>,
    start: Position,
    decode_line: fn(&[u8], Position) -> Result<Decoded>,
}

impl<'a> Reader<'a> {
    pub fn new(log: &'a dyn Log) -> Self {
        Self {
            log,
            floor: log.base().position,
            window: Vec::new(),
            start: 0,
            decode_line: entry::decode,
        }
    }

    /// A reader that only [skims](entry::skim) each line.
    pub fn skimming(log: &'a dyn Log) -> Self {
        Self {
            decode_line: entry::skim,
            ..Self::new(log)
        }
    }

    /// What the window holds from `position` on.
    fn held(&self, position: Position) -> &[u8] {
        let offset = position.checked_sub(self.start);
        offset
            .and_then(|offset| self.window.get(offset as usize..))
            .unwrap_or_default()
    }

    /// Moves the window so that it holds more from `position` on. False at the end of the log.
    ///
    /// Reads grow while they follow each other, in either direction, and start small again
    /// after a jump.
    fn widen(&mut self, position: Position) -> Result<bool> {
        let (held, smallest) = (self.held(position).len(), self.log.smallest_read());
        let step = (self.window.len() * 2).clamp(smallest, LARGEST_READ);
        let end = self.start + self.window.len() as u64;
        let (start, len) = if position < self.start && self.start - position < smallest as u64 {
            let start = position
                .saturating_sub(step as u64)
                .max(self.floor)
                .min(position);
            (start, (position - start) as usize + smallest)
        } else if (self.start..=end).contains(&position) {
            (position, step.max(held * 4))
        } else {
            (position, smallest)
        };
        (self.window, self.start) = (self.log.read(start, len)?, start);
        Ok(self.held(position).len() > held)
    }

    /// The line at `position` with its newline, or `None` if the log ends first.
    pub fn line(&mut self, position: Position) -> Result<Option<&[u8]>> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', self.held(position)) {
                return Ok(Some(&self.held(position)[..=end]));
            }
            if !self.widen(position)? {
                return Ok(None);
            }
        }
    }

    pub fn signpost(&mut self, position: Position) -> Result<Signpost> {
        while self.held(position).len() < Signpost::LONGEST && self.widen(position)? {}
        Signpost::decode(self.held(position)).map_err(|error| locate(error, position))
    }

    /// The line at `position`, and where the next one starts.
    pub fn decode(&mut self, position: Position) -> Result<Option<(Decoded, Position)>> {
        let decode_line = self.decode_line;
        let Some(line) = self.line(position)? else {
            return Ok(None);
        };
        let decoded = decode_line(line, position).map_err(|error| locate(error, position))?;
        Ok(Some((decoded, position + line.len() as u64)))
    }

    /// The entry at `position`, or `None` if the log ends before the entry does.
    pub fn entry(&mut self, start: Position) -> Result<Option<Entry>> {
        let mut entry = Entry {
            start,
            end: start,
            ..Entry::default()
        };
        while let Some((line, end)) = self.decode(entry.end)? {
            entry.events.extend(line.event);
            entry.end = end;
            if !line.more {
                entry.notes = line.notes;
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// An entry that is known to be there.
    pub fn whole_entry(&mut self, start: Position) -> Result<Entry> {
        self.entry(start)?.ok_or_else(|| ends_early(start))
    }
}

pub(super) fn ends_early(position: Position) -> Error {
    locate(damaged("the journal ends inside an entry"), position)
}

/// Says where damage was found, unless that is known more exactly.
pub(super) fn locate(error: Error, position: Position) -> Error {
    if error.code() == Code::DataLoss && error.detail("position").is_none() {
        return error.with("position", position);
    }
    error
}
