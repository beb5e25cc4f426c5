//! What the parser reports.

use std::fmt;
use std::ops::Range;

use compact_str::CompactString;

use super::Format;
use crate::document::Json;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Text outside blocks, if asked for. Only where it is divided depends on the deltas.
    Prose(String),
    Begin(Begin),
    /// A well-formed record that names an allowed tool.
    Record(Record),
    Skipped(Skipped),
    /// Anything amiss that is not one record of a running block.
    Problem(Problem),
    /// Follows every `Begin`. A block that was cut off is not `complete`.
    End {
        complete: bool,
    },
}

/// Blocks, records and lines count from 1; 0 stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub block: u32,
    pub seq: u64,
    pub line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.seq {
            0 => write!(f, "line {}", self.line),
            seq => write!(f, "record {seq} (line {})", self.line),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Begin {
    pub place: Place,
    pub target: Target,
    pub(super) text: String,
}

impl Begin {
    /// From its opening brace to its closing one, as written.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// What a block works on, as its `begin` record says.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Scene {
        name: String,
        composition_id: Option<String>,
        replace: bool,
    },
    Clip {
        id: String,
    },
    Session,
}

impl Target {
    pub fn format(&self) -> Format {
        match self {
            Self::Scene { .. } => Format::Scene,
            Self::Clip { .. } => Format::NodeGraph,
            Self::Session => Format::Scened,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub place: Place,
    /// Its `ref`, or the default.
    pub name: CompactString,
    pub tool: CompactString,
    pub(super) text: String,
    pub(super) args: Option<Range<usize>>,
}

impl Record {
    /// From its opening brace to its closing one, as written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The arguments, with references still in them. They are known to be a JSON object, but
    /// may hold a number or an escape that no value can stand for.
    pub fn args(&self) -> Result<Json> {
        let text = self.args.clone().map_or("{}", |span| &self.text[span]);
        Json::parse(text).map_err(|error| error.at("args").with("path", "args"))
    }
}

/// A record that is malformed or not allowed, with as much of it as could be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    pub name: CompactString,
    pub tool: CompactString,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub place: Place,
    /// Its message starts with the place.
    pub error: Error,
    /// Whether it stops a complete text from running.
    pub fatal: bool,
}

impl Problem {
    pub fn note(place: Place, error: Error) -> Self {
        let (error, fatal) = (error.at(place), false);
        Self {
            place,
            error,
            fatal,
        }
    }

    pub fn fatal(place: Place, error: Error) -> Self {
        Self {
            fatal: true,
            ..Self::note(place, error)
        }
    }
}
