//! Writes the difference between two typed values as RFC 6902, in both directions.

use compact_str::ToCompactString;

use super::{Fault, Part, Writer};
use crate::document::{Json, Pointer};
use crate::error::Result;

pub struct Diff {
    /// A JSON Pointer, which grows and shrinks in place.
    path: String,
    patch: Writer,
    /// The inverse of each operation, oldest first, and where each but the first begins.
    inverse: Writer,
    inverse_starts: Vec<usize>,
    growth: isize,
    stray_at: Option<String>,
}

impl Default for Diff {
    fn default() -> Self {
        let [mut patch, mut inverse] = [640, 256].map(Writer::with_capacity);
        patch.raw("[");
        inverse.raw("[");
        Self {
            path: String::with_capacity(96),
            patch,
            inverse,
            inverse_starts: Vec::new(),
            growth: 0,
            stray_at: None,
        }
    }
}

impl Diff {
    /// The patch, its inverse, and the bytes by which the JSON grows. Fails if the patch
    /// holds a number that its type would refuse to read.
    pub fn finish(mut self) -> Result<(String, String, isize)> {
        if let (Some(path), Some((value, range))) = (&self.stray_at, self.patch.stray) {
            let message = format!("the edit would store {value:e} where {range} belongs");
            let path = Pointer::parse(path)?;
            let tokens: Vec<_> = path.tokens().collect();
            let fault = Fault::new("OUT_OF_RANGE", message);
            let fault = tokens.iter().rfold(fault, |fault, key| fault.under(key));
            return Err(fault.in_timeline());
        }
        if !self.inverse_starts.is_empty() {
            let mut reversed = Writer::with_capacity(self.inverse.bytes.len());
            reversed.raw("[");
            for start in self.inverse_starts.into_iter().rev().chain([1]) {
                reversed.bytes.extend(&self.inverse.bytes[start..]);
                self.inverse.bytes.truncate(start);
            }
            self.inverse = reversed;
        }
        self.patch.close(b']');
        self.inverse.close(b']');
        let (patch, inverse) = (self.patch.into_text(), self.inverse.into_text());
        Ok((patch, inverse, self.growth))
    }

    pub fn within(&mut self, key: &str, record: impl FnOnce(&mut Self)) {
        let outer = self.path.len();
        if key.bytes().any(|byte| byte == b'~' || byte == b'/') {
            self.path.push_str(Pointer::ROOT.key(key).as_str());
        } else {
            self.path.extend(["/", key]);
        }
        record(self);
        self.path.truncate(outer);
    }

    pub fn field<T: Part>(&mut self, name: &str, old: &T, new: &T) {
        let [old, new] = [old, new].map(|value| (!value.is_absent()).then_some(value));
        self.member(name, old, new);
    }

    pub fn member<T: Part>(&mut self, key: &str, old: Option<&T>, new: Option<&T>) {
        if old.is_some() != new.is_some() {
            let framing = (Json::from(key).text_len() + ":".len()) as isize;
            self.growth += if new.is_some() { framing } else { -framing };
        }
        self.child(key, old, new);
    }

    pub fn element<T: Part>(&mut self, index: usize, old: Option<&T>, new: Option<&T>) {
        self.child(&index.to_compact_string(), old, new);
    }

    fn child<T: Part>(&mut self, token: &str, old: Option<&T>, new: Option<&T>) {
        self.within(token, |diff| match (old, new) {
            (Some(old), Some(new)) => old.diff(new, diff),
            (None, Some(new)) => diff.record(("add", Some(new)), ("remove", None)),
            (Some(old), None) => diff.record(("remove", None), ("add", Some(old))),
            (None, None) => {}
        });
    }

    pub fn replace(&mut self, old: &dyn Part, new: &dyn Part) {
        self.record(("replace", Some(new)), ("replace", Some(old)));
    }

    /// Each child counts with a comma, and a container's only child has none.
    pub fn count_commas(&mut self, old_len: usize, new_len: usize) {
        self.growth += isize::from(old_len > 0) - isize::from(new_len > 0);
    }

    fn record(&mut self, forward: Operation, backward: Operation) {
        if self.inverse.bytes.len() > "[".len() {
            self.inverse_starts.push(self.inverse.bytes.len());
        }
        self.growth += write_operation(&mut self.patch, &self.path, forward);
        self.growth -= write_operation(&mut self.inverse, &self.path, backward);
        if self.patch.stray.is_some() && self.stray_at.is_none() {
            self.stray_at = Some(self.path.clone());
        }
    }
}

type Operation<'a> = (&'static str, Option<&'a dyn Part>);

/// Returns the length of the value with a comma.
fn write_operation(out: &mut Writer, path: &str, (name, value): Operation) -> isize {
    out.raw("{\"op\":\"");
    out.raw(name);
    out.raw("\",\"path\":");
    out.scalar(path);
    let len = value.map_or(0, |value| {
        out.raw(",\"value\":");
        let start = out.bytes.len();
        value.write(out);
        out.bytes.len() - start + ",".len()
    });
    out.raw("},");
    len as isize
}
