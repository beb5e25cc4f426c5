//! `scened render`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use scened_client::Session;
use scened_proto::{ImageFormat, RenderFrameRequest};

use super::options::{Timeline, format_of};
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Render {
    /// Where to write the image, or - for standard output
    file: PathBuf,

    /// The moment to draw
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    time: f64,

    /// The height keeps the aspect [default: the composition's own]
    #[arg(long, value_name = "PIXELS")]
    width: Option<u32>,

    /// The kind of file [default: by its extension]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    #[command(flatten)]
    timeline: Timeline,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Png,
    Svg,
}

impl Action for Render {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let format = match format_of(&self.file, self.format)? {
            Format::Png => ImageFormat::Png,
            Format::Svg => ImageFormat::Svg,
        };
        let request = RenderFrameRequest {
            composition_id: self.timeline.composition.id(),
            time: self.time,
            version: self.timeline.version,
            format: format.into(),
            width: self.width.unwrap_or_default(),
            ..Default::default()
        };
        let frame = session.send(request).await?;
        output.save(&self.file, frame.image.as_slice(), &frame.not_drawn)
    }
}
