//! Pieces of SVG, each with what it takes to combine and to budget them.

use std::fmt::{Display, Write};

use kurbo::{Affine, BezPath, Rect, Shape};

use super::markup::{Ratio, color, matrix, path_data, region};
use crate::error::Result;
use crate::render::too_complex;
use crate::timeline::evaluate::frame::Rgba;

/// resvg refuses a million elements.
const MOST_PARTS: usize = 900_000;
/// Browsers refuse to nest much deeper than this.
const DEEPEST: usize = 200;
const MOST_DEFINED_BYTES: usize = 64 << 20;

#[derive(Clone, Default)]
pub struct Picture {
    pub markup: String,
    /// It paints nothing outside.
    pub bounds: Rect,
    /// At least its largest coordinate, counting what is clipped away.
    pub extent: f64,
    /// Elements, path segments and dashes, counted each time that they are used.
    pub parts: usize,
    /// Of elements within elements, through references too.
    pub depth: usize,
    /// Some of it blends with whatever lies beneath.
    pub blends: bool,
}

impl Picture {
    pub fn element(markup: String, bounds: Rect, parts: usize) -> Self {
        Self {
            markup,
            bounds,
            extent: extent_of(bounds),
            parts,
            depth: 1,
            blends: false,
        }
    }

    /// `paint` is the attributes that fill it.
    pub fn rect(rect: Rect, paint: impl Display) -> Self {
        Self::element(format!("<rect {} {paint}/>", region(rect)), rect, 1)
    }

    pub fn solid(rect: Rect, fill: Rgba) -> Self {
        match fill[3] > 0.0 {
            true => Self::rect(rect, color("fill", fill)),
            false => Self::default(),
        }
    }

    /// `reach` is how far its stroke may lie from it.
    pub fn path(path: &BezPath, reach: f64, paint: impl Display) -> Self {
        if path.is_empty() {
            return Self::default();
        }
        let markup = format!(r#"<path d="{}" {paint}/>"#, path_data(path));
        let bounds = path.bounding_box().inflate(reach, reach);
        Self::element(markup, bounds, path.elements().len())
    }

    pub fn is_empty(&self) -> bool {
        self.markup.is_empty()
    }

    pub fn shows_in(&self, view: Rect) -> bool {
        !self.is_empty() && self.bounds.intersect(view).area() > 0.0
    }

    /// Puts another on top.
    pub fn push(&mut self, top: Self) {
        if self.is_empty() {
            *self = top;
        } else if !top.is_empty() {
            self.markup += &top.markup;
            self.bounds = self.bounds.union(top.bounds);
            self.extent = self.extent.max(top.extent);
            self.parts = self.parts.saturating_add(top.parts);
            self.depth = self.depth.max(top.depth);
            self.blends |= top.blends;
        }
    }

    pub fn under(mut self, top: Self) -> Self {
        self.push(top);
        self
    }

    /// The sum of two parts of one whole. Laid over one another, they would let some of what
    /// is beneath through wherever both are partly there.
    pub fn plus(self, other: Self) -> Self {
        self.under(other.blended(Some(super::ADD))).isolated()
    }

    pub fn grouped(mut self, attributes: impl Display) -> Self {
        if !self.is_empty() {
            self.markup = format!("<g {attributes}>{}</g>", self.markup);
            self.parts = self.parts.saturating_add(1);
            self.depth += 1;
        }
        self
    }

    /// In a group that is painted by itself first, as one with a filter, mask or opacity is.
    pub fn layered(mut self, attributes: impl Display) -> Self {
        self.blends = false;
        self.grouped(attributes)
    }

    pub fn isolated(self) -> Self {
        match self.blends {
            true => self.layered(r#"style="isolation:isolate""#),
            false => self,
        }
    }

    pub fn transformed(mut self, transform: Affine) -> Self {
        if transform == Affine::IDENTITY {
            return self;
        }
        self.bounds = transform.transform_rect_bbox(self.bounds);
        let around = Rect::ZERO.inflate(self.extent, self.extent);
        self.extent = extent_of(transform.transform_rect_bbox(around));
        self.grouped(format_args!(r#"transform="{}""#, matrix(transform)))
    }

    pub fn faded(self, opacity: f64) -> Self {
        match opacity {
            ..=0.0 => Self::default(),
            1.0.. => self,
            _ => self.layered(format_args!(r#"opacity="{}""#, Ratio(opacity))),
        }
    }

    /// `mode` is a value of `mix-blend-mode`.
    pub fn blended(mut self, mode: Option<&str>) -> Self {
        let Some(mode) = mode else { return self };
        self.blends = true;
        self.grouped(format_args!(r#"style="mix-blend-mode:{mode}""#))
    }

    /// Fails if it is more than a frame may hold.
    pub fn check(&self) -> Result<()> {
        check_parts(self.parts)?;
        if self.depth > DEEPEST {
            let excess = format!(
                "nests more than {DEEPEST} groups; use fewer effects and adjustment layers"
            );
            return Err(too_complex(&excess, DEEPEST));
        }
        Ok(())
    }
}

pub fn extent_of(rect: Rect) -> f64 {
    let sides = [rect.x0, rect.y0, rect.x1, rect.y1];
    sides.into_iter().map(f64::abs).fold(0.0, f64::max)
}

pub fn check_parts(parts: usize) -> Result<()> {
    if parts <= MOST_PARTS {
        return Ok(());
    }
    let excess = format!(
        "has more than {MOST_PARTS} elements, path segments and dashes; hide or simplify some clips"
    );
    Err(too_complex(&excess, MOST_PARTS))
}

/// What pictures refer to by id.
#[derive(Default)]
pub struct Definitions {
    pub markup: String,
    count: usize,
}

impl Definitions {
    /// Returns the reference to it, with its `#`.
    pub fn add(&mut self, tag: &str, attributes: impl Display, content: impl Display) -> String {
        self.count += 1;
        let id = self.count;
        let _ = write!(
            self.markup,
            r#"<{tag} id="d{id}" {attributes}>{content}</{tag}>"#
        );
        format!("#d{id}")
    }

    /// They stay when their pictures turn out to be hidden, so they have a bound of their own.
    pub fn check(&self) -> Result<()> {
        if self.markup.len() <= MOST_DEFINED_BYTES {
            return Ok(());
        }
        let excess = "has too many masks and effects; hide or simplify some clips";
        Err(too_complex(excess, MOST_DEFINED_BYTES))
    }

    /// The same picture, cheap to clone.
    pub fn shared(&mut self, picture: Picture) -> Picture {
        if picture.is_empty() {
            return picture;
        }
        let link = self.add("g", "", &picture.markup);
        Picture {
            markup: format!(r#"<use href="{link}"/>"#),
            parts: picture.parts.saturating_add(2),
            depth: picture.depth + 2,
            ..picture
        }
    }

    /// Returns the value of a `fill`. `geometry` is in the user's space.
    pub fn gradient(&mut self, tag: &str, geometry: impl Display, stops: &[(f64, Rgba)]) -> String {
        let stop = |&(offset, rgba): &(f64, Rgba)| {
            let (offset, color) = (Ratio(offset), color("stop-color", rgba));
            format!(r#"<stop offset="{offset}" {color}/>"#)
        };
        let attributes = format_args!(r#"gradientUnits="userSpaceOnUse" {geometry}"#);
        let stops: String = stops.iter().map(stop).collect();
        format!("url({})", self.add(tag, attributes, stops))
    }

    /// Runs from x = 0 to 1 in the space that `transform` places.
    pub fn linear(&mut self, transform: Affine, stops: &[(f64, Rgba)]) -> String {
        let geometry = format!(r#"x2="1" gradientTransform="{}""#, matrix(transform));
        self.gradient("linearGradient", geometry, stops)
    }

    /// Fills the unit circle that `transform` places.
    pub fn radial(&mut self, transform: Affine, stops: &[(f64, Rgba)]) -> String {
        let transform = matrix(transform);
        let geometry = format!(r#"cx="0" cy="0" r="1" gradientTransform="{transform}""#);
        self.gradient("radialGradient", geometry, stops)
    }

    /// Keeps what lies inside `path`, by the even-odd rule.
    pub fn clipped(&mut self, picture: Picture, path: &BezPath) -> Picture {
        let shape = Picture::path(path, 0.0, r#"clip-rule="evenodd""#);
        let link = self.add("clipPath", "", &shape.markup);
        limited(picture, &shape, format_args!(r#"clip-path="url({link})""#))
    }

    pub fn cropped(&mut self, picture: Picture, rect: Rect) -> Picture {
        match rect.contains_rect(picture.bounds) {
            true => picture,
            false => self.clipped(picture, &rect.to_path(0.0)),
        }
    }

    /// Keeps as much as the `matte` has of its `channel`, `luminance` or `alpha`.
    pub fn masked(&mut self, picture: Picture, matte: &Picture, channel: &str) -> Picture {
        let region = region(picture.bounds.intersect(matte.bounds).inflate(2.0, 2.0));
        let attributes =
            format_args!(r#"maskUnits="userSpaceOnUse" {region} style="mask-type:{channel}""#);
        let link = self.add("mask", attributes, &matte.markup);
        limited(picture, matte, format_args!(r#"mask="url({link})""#))
    }
}

fn limited(mut picture: Picture, limit: &Picture, attribute: impl Display) -> Picture {
    if !limit.shows_in(picture.bounds) {
        return Picture::default();
    }
    picture.bounds = picture.bounds.intersect(limit.bounds);
    picture.extent = picture.extent.max(limit.extent);
    picture.parts = picture.parts.saturating_add(limit.parts);
    picture.depth = picture.depth.max(limit.depth + 1);
    picture.layered(attribute)
}

/// Under the even-odd rule, the part of `rect` that is outside `path`.
pub fn outside(path: &BezPath, rect: Rect) -> BezPath {
    let around = rect.union(path.bounding_box()).inflate(1.0, 1.0);
    around.path_elements(0.0).chain(path).collect()
}
