//! From an evaluated frame to an SVG document.
//!
//! Invariant: the document stands alone, and uses only what resvg and browsers draw alike.
//! Letters are outlines, so it needs no font.

mod markup;
mod picture;
mod shape;

use std::fmt::Display;

use kurbo::{Affine, Rect};

use super::omissions::Omissions;
use crate::error::Result;
use crate::timeline::evaluate::frame::{Content, Effect, Frame, Layer};
use picture::{Definitions, Picture};

/// The blend mode that sums colours.
const ADD: &str = "plus-lighter";

pub fn svg(frame: &Frame, [width, height]: [u32; 2], omissions: &mut Omissions) -> Result<String> {
    let mut painter = Painter {
        definitions: Definitions::default(),
        omissions,
    };
    let [right, bottom] = frame.size;
    let view = Rect::new(0.0, 0.0, right, bottom);
    let mut picture = Picture::solid(view, frame.background);
    for layer in &frame.layers {
        picture.push(painter.layer(layer, view)?);
        picture.check()?;
    }
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {right} {bottom}" preserveAspectRatio="none"><defs>{}</defs>{}</svg>"#,
        painter.definitions.markup, picture.markup
    ))
}

struct Painter<'a> {
    definitions: Definitions,
    omissions: &'a mut Omissions,
}

struct Site<'a> {
    layer: &'a Layer,
    view: Rect,
}

impl Painter<'_> {
    fn omit(&mut self, site: &Site, what: impl Display) {
        self.omissions.of_clip(&site.layer.clip_id, what);
    }

    fn layer(&mut self, layer: &Layer, view: Rect) -> Result<Picture> {
        let transform = Affine::new(layer.transform.0);
        let view = transform.inverse().transform_rect_bbox(view);
        let site = Site { layer, view };
        let area = Rect::new(0.0, 0.0, layer.size[0], layer.size[1]);
        let mut picture = match &layer.content {
            Content::Solid(color) => Picture::solid(area, *color),
            Content::Shape(shape) => self.shape(&site, shape)?,
            _ => {
                self.omit(&site, "its content");
                Picture::default()
            }
        };
        for effect in &layer.effects {
            match effect {
                Effect::Figure(figure) => picture.push(shape::figure(figure)),
                _ => self.omit(&site, "an effect"),
            }
        }
        if !layer.masks.is_empty() || layer.blend_mode != Default::default() {
            self.omit(&site, "masks and blend mode");
        }
        Ok(picture.faded(layer.opacity).transformed(transform))
    }
}
