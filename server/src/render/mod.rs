//! Pictures and files made from timelines.
//!
//! A frame is evaluated, written as SVG, and only then turned into pixels, so SVG, PNG and GIF
//! all show one picture.
//!
//! Invariant: it works on a snapshot, on threads of its own, and reads no file. Work is
//! measured before it is done, and whatever is left out is named.

mod draw;
mod export;
mod load;
mod omissions;
mod pool;
mod raster;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Deserialize;

pub use export::{Export, ExportFormat, Exporter, Piece, export};

use crate::document::Document;
use crate::error::{Code, Error, Result};
use crate::timeline::model::Id;
use crate::timeline::{Timeline, evaluate};
use omissions::Omissions;

const LONGEST_SIDE: u32 = 16_384;
/// Just above an 8K frame.
const MOST_PIXELS: u64 = 36_000_000;

/// A composition with all that are nested in it. Later edits do not reach it.
#[derive(Clone)]
pub struct Reel {
    root: Timeline,
    nested: HashMap<Id, Timeline>,
}

/// Says whether anyone still waits for the result.
pub type Wanted<'a> = &'a dyn Fn() -> bool;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImageFormat {
    #[default]
    #[serde(alias = "PNG")]
    Png,
    #[serde(alias = "SVG")]
    Svg,
}

impl ImageFormat {
    pub fn mime_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Svg => "image/svg+xml",
        }
    }
}

/// Which frame to draw, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct Still {
    /// In seconds.
    pub time: f64,
    pub format: ImageFormat,
    /// Default: the composition's own.
    pub width: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub data: Vec<u8>,
    pub width: u32,
    pub height: u32,
    pub not_drawn: Vec<String>,
}

/// [`Reel::image`] on a render thread. Dropping the future stops the work.
pub async fn image(reel: Reel, still: Still) -> Result<Image> {
    // A bad request need not wait for its turn.
    check_time("time", still.time)?;
    reel.size(still.width)?;
    pool::run(move |wanted| reel.image(still, wanted)).await
}

impl Reel {
    /// `None` if `find` lacks one of the nested compositions.
    pub fn new<'a>(root: &Timeline, find: impl Fn(&str) -> Option<&'a Timeline>) -> Option<Self> {
        let mut nested = HashMap::default();
        let mut waiting = root.nested_scenes();
        while let Some(id) = waiting.pop() {
            if !nested.contains_key(id) {
                let timeline = find(id)?;
                nested.insert(id.into(), timeline.clone());
                waiting.extend(timeline.nested_scenes());
            }
        }
        let root = root.clone();
        Some(Self { root, nested })
    }

    pub fn width(&self) -> u32 {
        self.root.width.0 as u32
    }

    /// Draws a frame on the calling thread.
    pub fn image(&self, still: Still, wanted: Wanted) -> Result<Image> {
        let size @ [width, height] = self.size(still.width)?;
        let mut omissions = Omissions::default();
        let svg = self.svg(still.time, size, &mut omissions)?;
        let data = match still.format {
            ImageFormat::Svg => svg.into_bytes(),
            ImageFormat::Png => raster::png(raster::paint(&svg, size, wanted)?)?,
        };
        Ok(Image {
            data,
            width,
            height,
            not_drawn: omissions.take_new(),
        })
    }

    fn svg(&self, time: f64, size: [u32; 2], omissions: &mut Omissions) -> Result<String> {
        let frame = evaluate(&self.root, time, &|id| self.nested.get(id))?;
        draw::svg(&frame, size, omissions)
    }

    /// The width and height of an image, in pixels.
    fn size(&self, width: Option<u32>) -> Result<[u32; 2]> {
        let width = width.unwrap_or(self.width());
        let aspect = self.root.height.0 / self.root.width.0;
        let height = ((f64::from(width) * aspect).round() as u32).max(1);
        if width == 0 {
            return Err(out_of_range("width", "0; give pixels, from 1"));
        }
        if width.max(height) > LONGEST_SIDE || u64::from(width) * u64::from(height) > MOST_PIXELS {
            let message = format!(
                "the image would be {width} by {height}, and may have {LONGEST_SIDE} pixels a \
                side and {MOST_PIXELS} in all; ask for a smaller width"
            );
            return Err(Error::invalid("IMAGE_TOO_LARGE", message).with("field", "width"));
        }
        Ok([width, height])
    }
}

fn check_time(field: &'static str, seconds: f64) -> Result<()> {
    match (0.0..f64::INFINITY).contains(&seconds) {
        true => Ok(()),
        false => Err(out_of_range(
            field,
            &format!("{seconds:?}; give seconds, from 0"),
        )),
    }
}

fn out_of_range(field: &'static str, value_and_fix: &str) -> Error {
    Error::invalid("OUT_OF_RANGE", format!("{field} is {value_and_fix}")).with("field", field)
}

fn too_complex(excess: &str, limit: usize) -> Error {
    let message = format!("the frame {excess}");
    Error::new(Code::ResourceExhausted, "FRAME_TOO_COMPLEX", message).with("limit", limit)
}

/// For what a library refuses although it was made to its rules.
fn failed(cause: impl std::fmt::Display) -> Error {
    let message = format!("rendering failed: {cause}");
    Error::new(Code::Internal, "INTERNAL", message)
}
