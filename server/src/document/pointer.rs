//! JSON Pointers (RFC 6901).

use std::borrow::Cow;
use std::fmt::{self, Write};

use compact_str::CompactString;
use serde::Serialize;

use crate::error::{Error, Result, quoted};

/// A valid pointer, kept as its escaped text. The default is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Pointer(CompactString);

impl Pointer {
    pub const ROOT: Self = Self(CompactString::const_new(""));

    pub fn parse(text: &str) -> Result<Self> {
        let mut escapes = text.split('~').skip(1);
        let fix = if !text.is_empty() && !text.starts_with('/') {
            "start it with \"/\""
        } else if !escapes.all(|rest| rest.starts_with(['0', '1'])) {
            "write \"~\" as \"~0\""
        } else {
            return Ok(Self(text.into()));
        };
        let message = format!("{} is not a JSON Pointer; {fix}", quoted(text));
        Err(Error::invalid("INVALID_POINTER", message))
    }

    /// The pointer to the member `key` of this one.
    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        let mut text = self.0.clone();
        text.push('/');
        if key.contains(['~', '/']) {
            text.push_str(&key.replace('~', "~0").replace('/', "~1"));
        } else {
            text.push_str(key);
        }
        Self(text)
    }

    /// The pointer to the element `index` of this one.
    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        let mut text = self.0.clone();
        // Writing to a string cannot fail.
        let _ = write!(text, "/{index}");
        Self(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of tokens.
    pub fn depth(&self) -> usize {
        self.0.bytes().filter(|&byte| byte == b'/').count()
    }

    /// The keys and indexes from the root down, unescaped.
    pub fn tokens(&self) -> impl Iterator<Item = Cow<'_, str>> {
        // Unlike a lone character, a list is looked for without a call, which suits short text.
        self.0.split(['/']).skip(1).map(unescape)
    }

    /// The parent and the last token; `None` at the root.
    pub fn split_last(&self) -> Option<(Self, Cow<'_, str>)> {
        let (parent, last) = self.0.rsplit_once('/')?;
        Some((Self(parent.into()), unescape(last)))
    }

    /// Whether this is `ancestor` or lies below it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0
            .strip_prefix(ancestor.as_str())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The array index that `token` spells: digits only, with no leading zero.
    pub fn array_index(token: &str) -> Option<usize> {
        let canonical = token == "0" || token.starts_with(|c| matches!(c, '1'..='9'));
        token.parse().ok().filter(|_| canonical)
    }
}

fn unescape(token: &str) -> Cow<'_, str> {
    if token.contains(['~']) {
        token.replace("~1", "/").replace("~0", "~").into()
    } else {
        token.into()
    }
}

/// Quoted and cut short, for messages.
impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&self.0))
    }
}
