//! Reads the members of a scanned object, whether it closed or broke.

use std::borrow::Cow;
use std::ops::Range;

use super::scanner::Span;
use crate::error::{Error, Result, quoted};

#[derive(Clone, Copy)]
pub(super) struct Members<'a> {
    /// Valid JSON as far as `spans` reach.
    pub text: &'a str,
    spans: &'a [Span],
}

impl<'a> Members<'a> {
    /// Stops short at the first byte that is not UTF-8.
    pub fn new(bytes: &'a [u8], spans: &'a [Span]) -> Self {
        let text = str::from_utf8(bytes)
            .unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
        let spans = &spans[..spans.partition_point(|span| span.value.end <= text.len())];
        Self { text, spans }
    }

    fn iter(self) -> impl Iterator<Item = (Cow<'a, str>, Range<usize>)> {
        self.spans.iter().map(move |span| {
            let key = unquote(&self.text[span.key.clone()]);
            (key.unwrap_or_default(), span.value.clone())
        })
    }

    /// The JSON text of the value under `key`.
    pub fn raw(self, key: &str) -> Option<&'a str> {
        let (_, value) = self.iter().find(|(known, _)| known == key)?;
        Some(&self.text[value])
    }

    pub fn string(self, key: &str) -> Option<Cow<'a, str>> {
        unquote(self.raw(key)?)
    }

    pub fn op(self) -> Option<Cow<'a, str>> {
        if self.text.starts_with(r#"{"op":"tool""#) {
            return Some("tool".into());
        }
        self.string("op")
    }

    /// Where the value of each of `keys` is; `null` counts as absent. Any other key, and any
    /// key that comes twice, is an error.
    #[inline(always)] // With the keys known, comparing them takes no calls.
    pub fn exactly<const N: usize>(self, keys: [&str; N]) -> Result<[Option<Range<usize>>; N]> {
        let mut found = [const { None }; N];
        for (key, value) in self.iter() {
            let Some(index) = keys.iter().position(|known| *known == key) else {
                let (name, list) = (quoted(&key), keys.join(", "));
                let message = format!("unknown field {name} (the fields are {list})");
                return Err(Error::invalid("UNKNOWN_FIELD", message).suggest(&key, keys));
            };
            if found[index].replace(value).is_some() {
                let message = format!("the field \"{key}\" comes twice; keep one");
                return Err(Error::invalid("REPEATED_FIELD", message).with("path", key));
            }
        }
        Ok(found.map(|span| span.filter(|span| &self.text[span.clone()] != "null")))
    }
}

/// The string that `json` spells, if it is one.
#[inline]
pub(super) fn unquote(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_circumfix('"', '"')?;
    if inner.bytes().any(|byte| byte == b'\\') {
        serde_json::from_str(json).ok().map(Cow::Owned)
    } else {
        Some(inner.into())
    }
}

/// The whole number that `json` spells, bare or in a string.
pub(super) fn natural(json: &str) -> Option<u64> {
    let digits = json.trim_matches('"');
    digits.trim_suffix(".0").parse().ok()
}
