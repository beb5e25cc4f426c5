//! The formats, and the Markdown fence lines that open and close their blocks.

use std::str::FromStr;

use crate::error::{Error, Result, nearest, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Builds a named part of a timeline, and owns it.
    Scene,
    /// Edits the effects of one clip.
    NodeGraph,
    /// Creates and patches JSON scenes.
    Scened,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Scene, Self::NodeGraph, Self::Scened];

    /// The name on its opening fence.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Scene => "ms-scene-v1",
            Self::NodeGraph => "ms-nodegraph-v1",
            Self::Scened => "scened-v1",
        }
    }

    /// A `begin` record, to show in messages and prompts.
    pub const fn sample_begin(self) -> &'static str {
        match self {
            Self::Scene => r#"{"op":"begin","schemaVersion":1,"scene":"Intro"}"#,
            Self::NodeGraph => r#"{"op":"begin","schemaVersion":1,"clipId":"CLIP_ID"}"#,
            Self::Scened => r#"{"op":"begin","schemaVersion":1}"#,
        }
    }

    fn named(name: &[u8]) -> Option<Self> {
        let mut formats = Self::ALL.into_iter();
        formats.find(|format| name.eq_ignore_ascii_case(format.name().as_bytes()))
    }

    fn resembling(name: &[u8]) -> Option<Self> {
        let name = nearest(str::from_utf8(name).ok()?, Self::ALL.map(Self::name))?;
        Self::named(name.as_bytes())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::named(name.trim().as_bytes()).ok_or_else(|| {
            let names = Self::ALL.map(Self::name);
            let list = names.join(", ");
            let message = format!("unknown format {} (the formats are {list})", quoted(name));
            Error::invalid("UNKNOWN_FORMAT", message).suggest(name, names)
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Fence {
    marker: u8,
    len: usize,
    pub format: Option<Format>,
    /// The format whose name it has nearly, but not quite.
    pub resembles: Option<Format>,
    /// Nothing follows the markers.
    pub bare: bool,
    /// A word follows the markers directly, as the name of a language does.
    pub labelled: bool,
}

impl Fence {
    /// `line` comes without its indentation.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let marker = *line.first().filter(|byte| matches!(byte, b'`' | b'~'))?;
        let len = line.iter().take_while(|&&byte| byte == marker).count();
        let info = line[len..].trim_ascii();
        // Markers that come again on the line enclose inline code.
        if len < 3 || info.windows(3).any(|three| three == [marker; 3]) {
            return None;
        }
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        let name = info.split(|byte| !in_name(byte)).next()?;
        let format = Format::named(name);
        let is_foreign = format.is_none() && !name.is_empty();
        Some(Self {
            marker,
            len,
            format,
            resembles: is_foreign.then(|| Format::resembling(name)).flatten(),
            bare: info.is_empty(),
            labelled: line.get(len).is_some_and(in_name),
        })
    }

    pub fn closes(self, opener: Self) -> bool {
        self.bare && self.marker == opener.marker && self.len >= opener.len
    }

    /// Whether it is written just as `other` is.
    pub fn mirrors(self, other: Self) -> bool {
        (self.marker, self.len) == (other.marker, other.len)
    }
}
