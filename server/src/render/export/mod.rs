//! Timelines as files, made a piece at a time.
//!
//! Invariant: a piece is made only when the one before has been taken.

mod gif;
mod midi;
mod otio;
mod palette;

use std::ops::Range;

use futures_util::Stream;
use futures_util::stream::try_unfold;

use super::omissions::Omissions;
use super::{Reel, Wanted, check_time, out_of_range, pool};
use crate::error::{Error, Result};

const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExportFormat {
    #[default]
    Otio,
    Midi,
    Gif,
}

/// What to export, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct Export {
    pub format: ExportFormat,
    /// GIF only.
    pub width: Option<u32>,
    /// GIF only.
    pub fps: Option<f64>,
    /// In seconds.
    pub start: f64,
    /// Default: the last clip's end.
    pub end: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub data: Vec<u8>,
    /// 1 in the last piece alone.
    pub progress: f64,
    pub not_drawn: Vec<String>,
}

/// A file in the making.
trait Format: Send {
    /// Adds to `out`, and returns the share of the file that is then done.
    fn step(&mut self, out: &mut Output, wanted: Wanted) -> Result<f64>;
}

#[derive(Default)]
struct Output {
    data: Vec<u8>,
    omissions: Omissions,
}

/// Makes a file on the calling thread.
pub struct Exporter {
    format: Box<dyn Format>,
    out: Output,
    /// How much of `out.data` has been handed on.
    sent: usize,
    /// The progress before and after the latest step.
    progress: Range<f64>,
}

/// An [`Exporter`]'s pieces, each made on a render thread. Dropping the stream stops the work.
pub fn export(reel: Reel, export: Export) -> Result<impl Stream<Item = Result<Piece>>> {
    let exporter = Exporter::new(reel, export)?;
    Ok(try_unfold(exporter, |mut exporter| {
        pool::run_step(move |wanted| Ok(exporter.next(wanted)?.map(|piece| (piece, exporter))))
    }))
}

impl Exporter {
    /// Checks the request, and leaves the work to [`Self::next`].
    pub fn new(reel: Reel, export: Export) -> Result<Self> {
        check_time("start", export.start)?;
        let span = export.start..export.end.unwrap_or(reel.root.last_clip_end());
        check_time("end", span.end)?;
        // An empty timeline makes a valid file, unless that needs a frame.
        let is_whole = export.start == 0.0 && export.end.is_none();
        if span.is_empty() && (!is_whole || export.format == ExportFormat::Gif) {
            let Range { start, end } = span;
            let problem = match export.end {
                Some(_) => format!("{end:?}; give a time after start, which is {start:?}"),
                None => {
                    format!("not set, and no clip ends after {start:?} s; set it or add a clip")
                }
            };
            return Err(out_of_range("end", &problem));
        }
        let format: Box<dyn Format> = match export.format {
            ExportFormat::Otio => Box::new(otio::Otio::new(reel, export)),
            ExportFormat::Midi => Box::new(midi::Midi::new(reel, export)?),
            ExportFormat::Gif => Box::new(gif::Gif::new(reel, export, span)?),
        };
        Ok(Self {
            format,
            out: Output::default(),
            sent: 0,
            progress: 0.0..0.0,
        })
    }

    /// `None` once the file is complete.
    pub fn next(&mut self, wanted: Wanted) -> Result<Option<Piece>> {
        if self.sent == self.out.data.len() {
            if self.progress.end == 1.0 {
                return Ok(None);
            }
            self.out.data.clear();
            self.sent = 0;
            self.progress = self.progress.end..self.format.step(&mut self.out, wanted)?;
        }
        let (first, made) = (self.sent, self.out.data.len());
        self.sent = made.min(first + PIECE_BYTES);
        let Range { start, end } = self.progress;
        Ok(Some(Piece {
            data: self.out.data[first..self.sent].to_vec(),
            progress: end - (end - start) * (made - self.sent) as f64 / made.max(1) as f64,
            not_drawn: self.out.omissions.take_new(),
        }))
    }
}

impl Export {
    /// The times that belong in the file. Without an end, markers past the last clip do too.
    fn span(&self) -> Range<f64> {
        self.start..self.end.unwrap_or(f64::INFINITY)
    }
}

fn too_long(excess: &str, limit: impl std::fmt::Display) -> Error {
    Error::invalid("EXPORT_TOO_LONG", format!("the export {excess}")).with("limit", limit)
}
