//! The text that a block is stored as: its accepted records, compact, one a line.
//!
//! Invariant: it parses to the same records again, with no fatal problem.

use super::{Begin, Record};

#[derive(Clone, Debug)]
pub struct Canonical {
    text: String,
    last_seq: u64,
}

impl Canonical {
    pub fn new(begin: &Begin) -> Self {
        let mut text = format!("```{}\n", begin.target.format().name());
        push_line(&mut text, &begin.text);
        Self { text, last_seq: 0 }
    }

    pub fn push(&mut self, record: &Record) {
        push_line(&mut self.text, record.text());
        self.last_seq = record.place.seq;
    }

    /// The bytes so far.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    pub fn finish(self) -> String {
        let Self { text, last_seq } = self;
        text + &format!("{{\"op\":\"end\",\"lastSeq\":{last_seq}}}\n```\n")
    }
}

/// Adds valid JSON without the white space between its tokens.
fn push_line(text: &mut String, json: &str) {
    // Without any white space there is nothing to tell apart, which is the usual case.
    let is_spaced = json.bytes().fold(false, |any, byte| any | (byte <= b' '));
    let bytes = json.bytes().take(if is_spaced { json.len() } else { 0 });
    let (mut in_string, mut escaped, mut kept_from) = (false, false, 0);
    for (at, byte) in bytes.enumerate() {
        if !in_string && byte.is_ascii_whitespace() {
            text.push_str(&json[kept_from..at]);
            kept_from = at + 1;
        }
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
    }
    text.push_str(&json[kept_from..]);
    text.push('\n');
}
