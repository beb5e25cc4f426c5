//! Checksummed JSON lines, which every stored file but the write-ahead log is made of.
//!
//! A line is one object: `{"format":1,…,"crc":"89abcdef"}`. The checksum is the CRC-32 of
//! the bytes before `,"crc"`.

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
    let line = line.trim_suffix(b"\n");
    line.split_last_chunk()
        .is_some_and(|(body, seal)| *seal == seal_for(body))
}

/// Checks a line and reads its fields.
pub fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T> {
    if !is_sealed(line) {
        return Err(damaged("a line does not match its checksum"));
    }
    let format = line.strip_prefix(SIGNATURE);
    if format.and_then(|rest| rest.split(|&byte| byte == b',').next()) != Some(FORMAT) {
        return Err(newer_format());
    }
    serde_json::from_slice(line).map_err(|error| damaged(format!("a line is malformed: {error}")))
}

pub fn newer_format() -> Error {
    let message = "the stored data is in a newer format than this scened reads; upgrade scened";
    Error::new(Code::FailedPrecondition, "FORMAT_TOO_NEW", message)
}
