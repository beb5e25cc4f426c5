//! `scened export`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use scened_client::Session;
use scened_proto::{ExportFormat, ExportTimelineRequest};

use super::options::{Composition, format_of};
use super::{Action, Output, Result};

const BAR_STEPS: u16 = 1000;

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
    composition: Composition,

    /// The version of the timeline [default: the latest]
    #[arg(long, value_name = "N")]
    version: Option<u64>,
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
            composition_id: self.composition.id(),
            version: self.version,
            format: format.into(),
            width: self.width.unwrap_or_default(),
            fps: self.fps.unwrap_or_default(),
            start: self.start,
            end: self.end,
            ..Default::default()
        };
        let bar = progress_bar();
        let show = move |progress| bar.set_position((progress * f64::from(BAR_STEPS)) as u64);
        let export = session.export(request, show).await?;
        output.save(&self.file, &export.data, &export.not_drawn)
    }
}

/// It shows only if standard error is a terminal, and is gone once it is dropped.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
    ProgressBar::new(BAR_STEPS.into())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
