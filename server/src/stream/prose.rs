//! Collects the text outside blocks, for showing in a chat.
//!
//! Invariant: what it hands out is whole characters, and joins up to the same text however
//! the bytes were cut.

/// Indentation is held back in case a fence follows it, but no more than this.
const MAX_INDENT: usize = 256;

#[derive(Default)]
pub(super) struct Prose {
    wanted: bool,
    indent: Vec<u8>,
    said: Vec<u8>,
}

impl Prose {
    pub fn new(wanted: bool) -> Self {
        Self {
            wanted,
            ..Self::default()
        }
    }

    /// Holds indentation until the line shows what it is.
    pub fn hold(&mut self, indent: &[u8]) {
        if self.wanted {
            self.indent.extend_from_slice(indent);
            let excess = self.indent.len() / MAX_INDENT * MAX_INDENT;
            self.said.extend(self.indent.drain(..excess));
        }
    }

    pub fn drop_indent(&mut self) {
        self.indent.clear();
    }

    pub fn say(&mut self, bytes: &[u8]) {
        if self.wanted {
            self.said.append(&mut self.indent);
            self.said.extend_from_slice(bytes);
        }
    }

    /// What has been said. If `more` may follow, the start of a character is kept for it.
    pub fn take(&mut self, more: bool) -> Option<String> {
        let tail = self.said.utf8_chunks().last()?.invalid();
        let is_cut = more && str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let whole = self.said.len() - if is_cut { tail.len() } else { 0 };
        let text = String::from_utf8_lossy(&self.said[..whole]).into_owned();
        self.said.drain(..whole);
        Some(text).filter(|text| !text.is_empty())
    }
}
