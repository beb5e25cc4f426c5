//! Checksummed JSON lines, which every stored file but the write-ahead log is made of.
//!
//! A line is one object: `{"format":1,…,"crc":"89abcdef"}`. The checksum is the CRC-32 of
//! the bytes before `,"crc"`.

use memchr::memmem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::damaged;
use crate::error::{Code, Error, Result};

/// How every line starts, whatever its format.
pub const SIGNATURE: &[u8] = br#"{"format":"#;
const FORMAT: &[u8] = b"1";
const SEAL_LEN: usize = r#","crc":"89abcdef"}"#.len();

/// A line being written, field by field.
#[must_use = "a line is not whole until it is sealed"]
pub struct Line<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
}

impl<'a> Line<'a> {
    pub fn begin(out: &'a mut Vec<u8>) -> Self {
        let start = out.len();
        out.extend_from_slice(SIGNATURE);
        out.extend_from_slice(FORMAT);
        Self { out, start }
    }

    pub fn field(self, name: &str, value: &(impl Serialize + ?Sized)) -> Self {
        let line = self.raw(name, "");
        // A vector accepts every write.
        let _ = serde_json::to_writer(&mut *line.out, value);
        line
    }

    /// A field that is left out when it has no value.
    pub fn optional(self, name: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.field(name, &value),
            None => self,
        }
    }

    /// A field whose value is already compact JSON.
    pub fn raw(self, name: &str, json: &str) -> Self {
        self.out.reserve(name.len() + json.len() + SEAL_LEN + 8);
        for part in [",\"", name, "\":", json] {
            self.out.extend_from_slice(part.as_bytes());
        }
        self
    }

    pub fn seal(self) {
        let seal = seal_for(&self.out[self.start..]);
        self.out.extend_from_slice(&seal);
        self.out.push(b'\n');
    }
}

fn seal_for(body: &[u8]) -> [u8; SEAL_LEN] {
    let crc = crc32fast::hash(body);
    let mut seal = *br#","crc":"00000000"}"#;
    for (digit, shift) in seal[8..16].iter_mut().zip((0..32).step_by(4).rev()) {
        *digit = b"0123456789abcdef"[(crc >> shift) as usize & 15];
    }
    seal
}

/// Whether the line, with or without its newline, carries the right checksum.
pub fn is_sealed(line: &[u8]) -> bool {
    unseal(line).is_some()
}

fn unseal(line: &[u8]) -> Option<&[u8]> {
    let (body, seal) = line.trim_suffix(b"\n").split_last_chunk()?;
    (*seal == seal_for(body)).then_some(body)
}

/// Checks a line and reads its fields.
pub fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T> {
    check(line)?;
    serde_json::from_slice(line).map_err(malformed)
}

/// Checks a line, and reads its fields up to the first of `keys`, each spelled `,"name":`.
/// What follows that key may be megabytes, and is returned unread, without the seal.
pub fn parse_until<'a, T: DeserializeOwned>(
    line: &'a [u8],
    keys: &[&str],
) -> Result<(T, &'a [u8])> {
    let body = check(line)?;
    let (mut head, mut rest) = (body, &[][..]);
    for key in keys {
        if let Some(at) = memmem::find(head, key.as_bytes()) {
            (head, rest) = (&body[..at], &body[at + key.len()..]);
        }
    }
    let fields = serde_json::from_slice(&[head, b"}"].concat()).map_err(malformed)?;
    Ok((fields, rest))
}

/// Returns the line without its seal.
fn check(line: &[u8]) -> Result<&[u8]> {
    let body = unseal(line).ok_or_else(|| damaged("a line does not match its checksum"))?;
    let format = line.strip_prefix(SIGNATURE);
    if format.and_then(|rest| rest.split(|&byte| byte == b',').next()) != Some(FORMAT) {
        return Err(newer_format());
    }
    Ok(body)
}

fn malformed(cause: serde_json::Error) -> Error {
    damaged(format!("a line is malformed: {cause}"))
}

pub fn newer_format() -> Error {
    let message = "the stored data is in a newer format than this scened reads; upgrade scened";
    Error::new(Code::FailedPrecondition, "FORMAT_TOO_NEW", message)
}
