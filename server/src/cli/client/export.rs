//! `scened export`.

use std::io::{self, Seek, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use scened_client::Session;
use scened_proto::{ExportFormat, ExportTimelineRequest};
use tempfile::SpooledTempFile;

use super::options::{Timeline, format_of};
use super::{Action, Failure, Output, Result};

const BAR_STEPS: u16 = 1000;
/// A larger file waits on disk until it is whole.
const MOST_IN_MEMORY: usize = 8 << 20;

#[derive(Args)]
pub struct Export {
    /// Where to write the file, or - for standard output
    file: PathBuf,

    /// The kind of file [default: by its extension]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    /// The time at which the file begins
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    start: f64,

    /// The time at which it ends [default: the last clip's end]
    #[arg(long, value_name = "SECONDS")]
    end: Option<f64>,

    /// The width of a GIF [default: the composition's own, but at most 480]
    #[arg(long, value_name = "PIXELS")]
    width: Option<u32>,

    /// The frames a second of a GIF [default: the composition's own, but at most 50]
    #[arg(long, value_name = "N")]
    fps: Option<f64>,

    #[command(flatten)]
    timeline: Timeline,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Gif,
    #[value(alias = "mid")]
    Midi,
    Otio,
}

impl Action for Export {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let format = match format_of(&self.file, self.format)? {
            Format::Gif => ExportFormat::Gif,
            Format::Midi => ExportFormat::Midi,
            Format::Otio => ExportFormat::Otio,
        };
        let request = ExportTimelineRequest {
            composition_id: self.timeline.composition.id(),
            version: self.timeline.version,
            format: format.into(),
            width: self.width.unwrap_or_default(),
            fps: self.fps.unwrap_or_default(),
            start: self.start,
            end: self.end,
            ..Default::default()
        };
        let (file, not_drawn) = receive(&session, request).await?;
        output.save(&self.file, file, &not_drawn)
    }
}

/// The whole file, and what it lacks. Until then it has no name, so Ctrl-C leaves nothing behind.
async fn receive(
    session: &Session,
    request: ExportTimelineRequest,
) -> Result<(SpooledTempFile, Vec<String>)> {
    let empty = || (SpooledTempFile::new(MOST_IN_MEMORY), Vec::new());
    let ((mut file, mut not_drawn), bar) = (empty(), progress_bar());
    let received = session.export_pieces(request, |piece, is_first| {
        if is_first {
            (file, not_drawn) = empty();
        }
        bar.set_position((piece.progress * f64::from(BAR_STEPS)) as u64);
        not_drawn.extend(piece.not_drawn);
        file.write_all(&piece.data).map_err(no_room)
    });
    received.await?;
    file.rewind().map_err(no_room)?;
    Ok((file, not_drawn))
}

fn no_room(error: io::Error) -> Failure {
    let folder = std::env::temp_dir();
    let message = format!(
        "cannot keep the export in {}: {error}; set TMPDIR to a folder with room for it",
        folder.display()
    );
    Failure::new("IO_FAILED", message)
}

/// It shows only if standard error is a terminal, and is gone once it is dropped.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
    ProgressBar::new(BAR_STEPS.into())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
