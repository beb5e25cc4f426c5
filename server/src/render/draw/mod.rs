//! From an evaluated frame to an SVG document.
//!
//! Invariant: the document stands alone, and uses only what resvg and browsers draw alike.
//! Letters are outlines, so it needs no font.

mod effects;
mod filter;
mod markup;
mod masks;
mod picture;
mod shape;
mod text;
mod transitions;

use std::fmt::Display;

use kurbo::{Affine, Rect};

use super::omissions::Omissions;
use crate::error::Result;
use crate::timeline::evaluate::frame::{Content, Frame, Layer, Point, Rgba};
use crate::timeline::model::BlendMode;
use picture::{Definitions, Picture};

/// The blend mode that sums colours.
const ADD: &str = "plus-lighter";
/// In pixels. Painters work in single precision, and past this they fail or crawl.
const FARTHEST: f64 = 2e6;
const WHITE: Rgba = [1.0; 4];
const BLACK: Rgba = [0.0, 0.0, 0.0, 1.0];

pub fn svg(frame: &Frame, [width, height]: [u32; 2], omissions: &mut Omissions) -> Result<String> {
    let mut painter = Painter {
        definitions: Definitions::default(),
        letters: text::Letters::default(),
        omissions,
        zoom: (f64::from(width) / frame.size[0]).max(1.0),
    };
    let body = painter.frame(frame, frame.background)?.picture.markup;
    let ([right, bottom], definitions) = (frame.size, painter.definitions.markup);
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {right} {bottom}" preserveAspectRatio="none"><defs>{definitions}</defs>{body}</svg>"#
    ))
}

/// The state of one document.
struct Painter<'a> {
    definitions: Definitions,
    letters: text::Letters,
    omissions: &'a mut Omissions,
    /// How much the image enlarges the frame.
    zoom: f64,
}

/// A layer that is being drawn. Rectangles are in its own pixels.
struct Site<'a> {
    layer: &'a Layer,
    area: Rect,
    /// Nothing outside can affect the frame.
    view: Rect,
    /// Its area covers the frame.
    fills_frame: bool,
}

/// The picture of a layer or a frame.
#[derive(Clone, Default)]
struct Sheet {
    picture: Picture,
    /// Throughout its area. Then effects take shorter ways, and blurs keep its edges.
    is_opaque: bool,
}

impl From<Picture> for Sheet {
    fn from(picture: Picture) -> Self {
        let is_opaque = false;
        Self { picture, is_opaque }
    }
}

impl Sheet {
    fn solid(area: Rect, color: Rgba) -> Self {
        Self {
            picture: Picture::solid(area, color),
            is_opaque: color[3] >= 1.0,
        }
    }
}

fn area_of([width, height]: Point) -> Rect {
    Rect::new(0.0, 0.0, width, height)
}

impl Painter<'_> {
    fn omit(&mut self, site: &Site, what: impl Display) {
        self.omissions.of_clip(&site.layer.clip_id, what);
    }

    /// Empties a picture that is too large to paint.
    fn bounded(&mut self, site: &Site, picture: Picture) -> Picture {
        if picture.extent * self.zoom <= FARTHEST {
            return picture;
        }
        self.omit(
            site,
            format_args!("geometry that reaches past {FARTHEST} pixels"),
        );
        Picture::default()
    }

    fn frame(&mut self, frame: &Frame, background: Rgba) -> Result<Sheet> {
        let area = area_of(frame.size);
        let mut sheet = Sheet::solid(area, background);
        for (clip_id, what) in &frame.omitted {
            self.omissions.of_clip(clip_id, what);
        }
        for layer in &frame.layers {
            self.stack(&mut sheet, layer, area, 1.0)?;
        }
        Ok(sheet)
    }

    /// Puts a layer on what lies `beneath` it, at a share of its own opacity.
    fn stack(&mut self, beneath: &mut Sheet, layer: &Layer, area: Rect, share: f64) -> Result<()> {
        let opacity = layer.opacity * share;
        match &layer.content {
            _ if opacity <= 0.0 => {}
            Content::Adjustment => self.adjust(beneath, layer, area, opacity)?,
            Content::Transition {
                r#type,
                progress,
                layers,
            } => self.transition(beneath, r#type, *progress, layers, area)?,
            _ => {
                let (sheet, mode) = (self.layer(layer, area, opacity)?, self.blend_mode(layer));
                beneath.picture.push(sheet.picture.blended(mode));
                beneath.is_opaque |= sheet.is_opaque;
            }
        }
        self.definitions.check()?;
        beneath.picture.check()
    }

    /// A layer with content of its own, in the pixels of the `frame`, and not yet blended.
    fn layer(&mut self, layer: &Layer, frame: Rect, mut opacity: f64) -> Result<Sheet> {
        if layer.has_depth {
            (self.omissions).of_clip(&layer.clip_id, "depth, drawn without perspective");
        }
        let transform = Affine::new(layer.transform.0);
        if transform.determinant().abs() < 1e-12 {
            return Ok(Sheet::default());
        }
        let (area, seen) = (
            area_of(layer.size),
            transform.inverse().transform_rect_bbox(frame),
        );
        let site = Site {
            layer,
            area,
            view: effects::source_of(seen, layer),
            fills_frame: area.inflate(0.01, 0.01).contains_rect(seen),
        };
        let content = match &layer.content {
            // Fading the colour saves painting the layer by itself first.
            Content::Solid(color) if layer.effects.is_empty() => {
                let opacity = std::mem::replace(&mut opacity, 1.0);
                Sheet::solid(area, markup::faded(*color, opacity))
            }
            Content::Solid(color) => Sheet::solid(area, *color),
            Content::Text(text) => self.text(&site, text)?.into(),
            Content::Shape(shape) => self.shape(&site, shape)?.into(),
            Content::Composition(frame) => {
                let Sheet { picture, is_opaque } = self.frame(frame, [0.0; 4])?;
                let picture = self.definitions.cropped(picture, area).isolated();
                Sheet { picture, is_opaque }
            }
            Content::Adjustment | Content::Transition { .. } => Sheet::default(),
        };
        let Sheet {
            mut picture,
            is_opaque,
        } = self.effects(&site, content)?;
        if !layer.masks.is_empty() {
            let matte = self.matte(&site, picture.bounds.intersect(seen));
            picture = self.definitions.masked(picture, &matte, "luminance");
        }
        if !picture.shows_in(seen) {
            return Ok(Sheet::default());
        }
        picture = self.bounded(&site, picture).faded(opacity);
        picture = self.bounded(&site, picture.transformed(transform));
        let is_whole = !picture.is_empty() && layer.masks.is_empty() && opacity >= 1.0;
        Ok(Sheet {
            picture,
            is_opaque: is_opaque && site.fills_frame && is_whole,
        })
    }

    /// Applies an adjustment layer's effects to what lies beneath it, as far as it covers that.
    fn adjust(&mut self, beneath: &mut Sheet, layer: &Layer, area: Rect, share: f64) -> Result<()> {
        let mode = self.blend_mode(layer);
        if layer.effects.is_empty() && mode.is_none() {
            return Ok(());
        }
        let site = Site {
            layer,
            area,
            view: area,
            fills_frame: true,
        };
        let transform = Affine::new(layer.transform.0);
        let covers_all = layer.masks.is_empty() && transform == Affine::IDENTITY;
        if covers_all && mode.is_none() && share >= 1.0 {
            *beneath = self.effects(&site, std::mem::take(beneath))?;
            return Ok(());
        }
        let original = std::mem::take(&mut beneath.picture).isolated();
        beneath.picture = self.definitions.shared(original);
        let mut changed = self.effects(&site, beneath.clone())?.picture;
        let matte = (!covers_all).then(|| {
            let matte = self.matte(&site, area);
            let matte = self.bounded(&site, matte).transformed(transform);
            self.bounded(&site, matte)
        });
        if let Some(matte) = &matte {
            changed = self.definitions.masked(changed, matte, "luminance");
        }
        changed = changed.faded(share);
        if beneath.is_opaque || mode.is_some() {
            beneath.picture.push(changed.blended(mode));
            return Ok(());
        }
        // The original would show through the changed picture, so it gives way by as much.
        let original = std::mem::take(&mut beneath.picture);
        let rest = match &matte {
            None => original.faded(1.0 - share),
            Some(matte) => {
                let [all, taken] = [WHITE, BLACK].map(|it| Picture::solid(original.bounds, it));
                let taken = self.definitions.masked(taken, matte, "luminance");
                (self.definitions).masked(original, &all.under(taken.faded(share)), "luminance")
            }
        };
        beneath.picture = rest.plus(changed);
        Ok(())
    }

    /// The layer's value of `mix-blend-mode`.
    fn blend_mode(&mut self, layer: &Layer) -> Option<&'static str> {
        use BlendMode::*;
        let nearest = match layer.blend_mode {
            Normal => return None,
            Add | LinearDodge => return Some(ADD),
            mode @ (Darken | Multiply | ColorBurn | Lighten | Screen | ColorDodge | Overlay
            | SoftLight | HardLight | Difference | Exclusion | Hue | Saturation | Color
            | Luminosity) => return Some(mode.as_str()),
            ClassicColorBurn => ColorBurn,
            ClassicColorDodge => ColorDodge,
            ClassicDifference => Difference,
            LinearBurn => Multiply,
            DarkerColor => Darken,
            LighterColor => Lighten,
            LinearLight | VividLight | PinLight | HardMix => HardLight,
            Dissolve | DancingDissolve | Subtract | Divide | StencilAlpha | StencilLuma
            | SilhouetteAlpha | SilhouetteLuma | AlphaAdd => Normal,
        };
        let [asked, drawn] = [layer.blend_mode, nearest].map(BlendMode::as_str);
        let what = format_args!("blend mode {asked}, drawn as {drawn}");
        self.omissions.of_clip(&layer.clip_id, what);
        (nearest != Normal).then_some(drawn)
    }
}
