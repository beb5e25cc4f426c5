//! The bytes of the write-ahead log. Numbers are little-endian.
//!
//! ```text
//! frame   "SCW" format:u8 crc:u32 length:u64 generation:u64 sequence:u64 record…
//! record  kind:u8 id_length:u8 id position:u64 revision:u64 scenes:u32 nanoseconds:i64
//!         length:u64 bytes
//! ```
//!
//! A frame is one group commit. Its CRC-32 covers everything after that field, so a frame
//! left in a recycled file cannot pass for one of the file's present generation.

use jiff::Timestamp;

use crate::journal::{Position, Summary};

pub(super) const HEADER_LEN: usize = 32;
/// Up to this length, a frame takes about as long to commit as a bare sync does.
pub(super) const SMALL_LEN: usize = 64 << 10;
pub(super) const MAGIC: &[u8; 4] = b"SCW\x01";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// The first entries of a session that has no file yet.
    Begin = 1,
    Append = 2,
    /// The session was deleted, and the bytes are the snapshot of what remains.
    Erase = 3,
}

pub(super) struct Record<'a> {
    pub kind: Kind,
    pub session: &'a str,
    pub position: Position,
    pub summary: Summary,
    pub bytes: &'a [u8],
}

impl<'a> Record<'a> {
    /// Adds the record to a frame. Its `bytes` come last.
    pub fn encode(&self, frame: &mut Vec<u8>) {
        if frame.is_empty() {
            frame.resize(HEADER_LEN, 0);
        }
        let nanoseconds = self.summary.updated_at.as_nanosecond() as i64;
        frame.extend_from_slice(&[self.kind as u8, self.session.len() as u8]);
        frame.extend_from_slice(self.session.as_bytes());
        frame.extend_from_slice(&self.position.to_le_bytes());
        frame.extend_from_slice(&self.summary.revision.to_le_bytes());
        frame.extend_from_slice(&self.summary.scenes.to_le_bytes());
        frame.extend_from_slice(&nanoseconds.to_le_bytes());
        frame.extend_from_slice(&(self.bytes.len() as u64).to_le_bytes());
        frame.extend_from_slice(self.bytes);
    }

    /// Takes a record off the front of `input`.
    pub fn decode(input: &mut &'a [u8]) -> Option<Self> {
        let [kind, id_length] = take(input)?;
        let kinds = [Kind::Begin, Kind::Append, Kind::Erase];
        let kind = kinds.into_iter().find(|known| *known as u8 == kind)?;
        let session = str::from_utf8(input.split_off(..usize::from(id_length))?).ok()?;
        let position = u64::from_le_bytes(take(input)?);
        let summary = Summary {
            revision: u64::from_le_bytes(take(input)?),
            scenes: u32::from_le_bytes(take(input)?),
            updated_at: Timestamp::from_nanosecond(i64::from_le_bytes(take(input)?).into()).ok()?,
        };
        let length = usize::try_from(u64::from_le_bytes(take(input)?)).ok()?;
        let bytes = input.split_off(..length)?;
        Some(Self {
            kind,
            session,
            position,
            summary,
            bytes,
        })
    }
}

/// Fills in the header of a frame that holds at least one record.
pub(super) fn seal(frame: &mut [u8], generation: u64, sequence: u64) {
    let length = (frame.len() - HEADER_LEN) as u64;
    frame[..4].copy_from_slice(MAGIC);
    frame[8..16].copy_from_slice(&length.to_le_bytes());
    frame[16..24].copy_from_slice(&generation.to_le_bytes());
    frame[24..32].copy_from_slice(&sequence.to_le_bytes());
    let crc = crc32fast::hash(&frame[8..]);
    frame[4..8].copy_from_slice(&crc.to_le_bytes());
}

pub(super) struct Frame<'a> {
    pub is_known_format: bool,
    pub sequence: u64,
    pub records: &'a [u8],
}

/// The sound frame of this generation that `input` starts with, if it does.
pub(super) fn open(mut input: &[u8], generation: u64) -> Option<Frame<'_>> {
    let magic: [u8; 4] = take(&mut input)?;
    let crc = u32::from_le_bytes(take(&mut input)?);
    let checked = input;
    let length = usize::try_from(u64::from_le_bytes(take(&mut input)?)).ok()?;
    if magic[..3] != MAGIC[..3] || u64::from_le_bytes(take(&mut input)?) != generation {
        return None;
    }
    let sequence = u64::from_le_bytes(take(&mut input)?);
    let records = input.get(..length)?;
    (crc32fast::hash(&checked[..HEADER_LEN - 8 + length]) == crc).then_some(Frame {
        // Zero is what a write torn inside the header leaves, not a format.
        is_known_format: magic[3] <= MAGIC[3],
        sequence,
        records,
    })
}

fn take<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    input.split_off(..N)?.try_into().ok()
}
