//! The list of what a picture or a file leaves out.

use std::fmt::Display;

use crate::error::quoted;

const MOST_NAMED: usize = 200;

/// Holds each line once, in the order met.
#[derive(Default)]
pub struct Omissions {
    lines: Vec<String>,
    taken: usize,
}

impl Omissions {
    pub fn of_clip(&mut self, clip_id: &str, what: impl Display) {
        self.add(format_args!("clip {}: {what}", quoted(clip_id)));
    }

    pub fn add(&mut self, line: impl Display) {
        if self.lines.len() > MOST_NAMED {
            return;
        }
        let line = line.to_string();
        if !self.lines.contains(&line) {
            self.lines.push(match self.lines.len() {
                MOST_NAMED => format!("and more; only the first {MOST_NAMED} are named"),
                _ => line,
            });
        }
    }

    /// The lines added since the last call.
    pub fn take_new(&mut self) -> Vec<String> {
        let first = std::mem::replace(&mut self.taken, self.lines.len());
        self.lines[first..].to_vec()
    }
}
