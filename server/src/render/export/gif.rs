//! Animated GIF. Each frame holds only the pixels that changed, in a palette made for them.

use std::ops::Range;

use super::{Export, Format, Output, palette, too_long};
use crate::error::Result;
use crate::render::{Reel, Wanted, failed, out_of_range, raster};

const USUAL_WIDTH: u32 = 480;
/// Delays are hundredths of a second, and browsers slow down any below two.
const HIGHEST_FPS: f64 = 50.0;
const LOWEST_FPS: f64 = 0.01;
const MOST_FRAMES: f64 = 10_000.0;
/// Over all frames.
const MOST_PIXELS: f64 = 4e9;
/// The byte that ends a file.
const TRAILER: u8 = 0x3b;

pub struct Gif {
    reel: Reel,
    span: Range<f64>,
    fps: f64,
    size: [u32; 2],
    frames: u32,
    done: u32,
    /// The last frame in full colour.
    previous: Vec<[u8; 3]>,
    encoder: gif::Encoder<Vec<u8>>,
}

impl Gif {
    pub fn new(reel: Reel, export: Export, span: Range<f64>) -> Result<Self> {
        let size = reel.size(export.width.or(Some(reel.width().min(USUAL_WIDTH))))?;
        let fps = export
            .fps
            .unwrap_or(reel.root.frame_rate.0.min(HIGHEST_FPS));
        if !(LOWEST_FPS..=HIGHEST_FPS).contains(&fps) {
            let problem = format!("{fps:?}; a GIF can have from {LOWEST_FPS} to {HIGHEST_FPS}");
            return Err(out_of_range("fps", &problem));
        }
        // The margin keeps 0.3 s at 10 a second from being four frames.
        let frames = ((span.end - span.start) * fps - 1e-6).ceil().max(1.0);
        let most = (MOST_PIXELS / f64::from(size[0] * size[1]))
            .floor()
            .min(MOST_FRAMES);
        if frames > most {
            let excess = format!(
                "would have more than {most} frames, the most at this width; set start and end, \
                or lower fps"
            );
            return Err(too_long(&excess, most));
        }
        let encoder = gif::Encoder::new(Vec::new(), size[0] as u16, size[1] as u16, &[]);
        let mut encoder = encoder.map_err(failed)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(failed)?;
        Ok(Self {
            reel,
            span,
            fps,
            size,
            frames: frames as u32,
            done: 0,
            previous: Vec::new(),
            encoder,
        })
    }

    /// When a frame begins, in hundredths of a second. Rounding these, and not the delays,
    /// keeps the errors from adding up.
    fn onset(&self, frame: u32) -> f64 {
        let seconds = (f64::from(frame) / self.fps).min(self.span.end - self.span.start);
        (seconds * 100.0).round()
    }

    /// The smallest rectangle around what changed, transparent where nothing did.
    fn difference(&self, pixels: &[[u8; 3]]) -> gif::Frame<'static> {
        let width = self.size[0] as usize;
        let changed = |at: usize| Some(pixels[at]).filter(|now| self.previous.get(at) != Some(now));
        let mut extent: Option<(Range<usize>, Range<usize>)> = None;
        for (y, row) in pixels.chunks(width).enumerate() {
            if self.previous.get(y * width..(y + 1) * width) == Some(row) {
                continue;
            }
            let differs = |x: &usize| changed(y * width + x).is_some();
            let left = (0..width).find(differs).unwrap_or(0);
            let right = (0..width).rfind(differs).unwrap_or(0) + 1;
            let (columns, rows) = extent.unwrap_or((left..right, y..y));
            let columns = columns.start.min(left)..columns.end.max(right);
            extent = Some((columns, rows.start..y + 1));
        }
        let (columns, rows) = extent.unwrap_or((0..1, 0..1));
        let places = (rows.clone()).flat_map(|y| columns.clone().map(move |x| y * width + x));
        let (palette, indices) = palette::reduce(places.map(changed));
        gif::Frame {
            left: columns.start as u16,
            top: rows.start as u16,
            width: columns.len() as u16,
            height: rows.len() as u16,
            dispose: gif::DisposalMethod::Keep,
            transparent: (self.done > 0).then_some(palette::UNCHANGED),
            palette: Some(palette.into_flattened()),
            buffer: indices.into(),
            ..gif::Frame::default()
        }
    }
}

impl Format for Gif {
    fn step(&mut self, out: &mut Output, wanted: Wanted) -> Result<f64> {
        // A hair late, so that rounding cannot put a frame before a clip that starts on it.
        let time = self.span.start + f64::from(self.done) / self.fps + 1e-9;
        let svg = self.reel.svg(time, self.size, &mut out.omissions);
        let pixmap = svg.and_then(|svg| raster::paint(&svg, self.size, wanted));
        let pixmap = pixmap.map_err(|error| error.at(format_args!("at {time:.3} s")))?;
        if !raster::is_opaque(&pixmap) {
            out.omissions.add("transparency, drawn as black");
        }
        let pixels = raster::over_black(&pixmap);
        let frame = gif::Frame {
            delay: (self.onset(self.done + 1) - self.onset(self.done)).max(2.0) as u16,
            ..self.difference(&pixels)
        };
        self.encoder.write_frame(&frame).map_err(failed)?;
        out.data.append(self.encoder.get_mut());
        (self.previous, self.done) = (pixels, self.done + 1);
        if self.done == self.frames {
            out.data.push(TRAILER);
        }
        Ok(f64::from(self.done) / f64::from(self.frames))
    }
}
