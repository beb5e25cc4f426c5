//! Spots what is meant as a record in text that is not JSON: the keys `op` and `seq`, in any
//! quoting.
//!
//! Invariant: it sees each byte once and keeps one short word, so cutting makes no difference.

/// As long as the largest `seq`.
const WORD_LEN: usize = 20;

#[derive(Clone, Copy)]
enum Key {
    Op,
    Seq,
}

#[derive(Default)]
pub(super) struct Sighting {
    /// The first record that starts no later than this line has been reported already.
    pub reported_through: u64,
    word: String,
    /// The key that the last word spells, before its colon.
    named: Option<Key>,
    /// The key whose value the next word is.
    key: Option<Key>,
    has_op: bool,
    /// The `op` is `tool`, which is sure enough to wait for a `seq` on a later line.
    is_tool: bool,
    seq: Option<u64>,
}

impl Sighting {
    /// If `byte` completes a sighting, the record's `seq`, or 0 where that is no number.
    pub fn see(&mut self, byte: u8, line: u64) -> Option<u64> {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            if self.word.len() < WORD_LEN {
                self.word.push(byte.into());
            }
            return None;
        }
        let sighted = self.end_word();
        match byte {
            b':' | b'=' => self.key = self.named.take(),
            b'"' | b'\'' | b'`' | b'\\' | b' ' | b'\t' | 0x80.. => {}
            _ => (self.named, self.key) = (None, None),
        }
        if byte == b'\n' {
            (self.has_op, self.seq) = (self.is_tool, None);
            if !self.is_tool && line >= self.reported_through {
                self.reported_through = 0;
            }
        }
        sighted
    }

    fn end_word(&mut self) -> Option<u64> {
        if self.word.is_empty() {
            return None;
        }
        match self.key.take() {
            Some(Key::Op) => {
                let is_tool = self.word == "tool";
                if is_tool && self.is_tool {
                    // The record before this one had no `seq`.
                    self.reported_through = 0;
                }
                (self.has_op, self.is_tool) = (true, self.is_tool || is_tool);
            }
            Some(Key::Seq) => self.seq = Some(self.word.parse().unwrap_or(0)),
            None => {}
        }
        self.named = match &*self.word {
            "op" => Some(Key::Op),
            "seq" => Some(Key::Seq),
            _ => None,
        };
        self.word.clear();
        let seq = self.seq.take_if(|_| self.has_op)?;
        (self.has_op, self.is_tool) = (false, false);
        (std::mem::take(&mut self.reported_through) == 0).then_some(seq)
    }
}
