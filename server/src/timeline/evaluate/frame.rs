//! A timeline at one time, as plain data. Lengths are pixels, and y points down.

use std::ops::Mul;

use crate::timeline::model::{
    Alignment, BlendMode, Graph, Id, Joint, MaskMode, PaintBlend, Scalar, Shared, Str, Table,
    Text as TextStyle, Texture,
};

pub type Point = [f64; 2];
/// Red, green, blue and alpha, each from 0 to 1, not premultiplied.
pub type Rgba = [f64; 4];

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub size: Point,
    /// In seconds of its own timeline.
    pub time: f64,
    /// A nested frame is drawn without it.
    pub background: Rgba,
    /// Bottom first.
    pub layers: Vec<Layer>,
    /// What clips ask for at this time and the layers lack, by clip.
    pub omitted: Vec<(Id, String)>,
}

/// Drawn in its own pixels, from (0, 0) to `size`: content, then effects, then masks. That
/// picture is then transformed, faded and blended into the frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub clip_id: Id,
    pub size: Point,
    /// In seconds from its clip's start.
    pub time: f64,
    pub content: Content,
    pub effects: Vec<Effect>,
    /// They combine in order, from an empty matte, or a full one unless the first adds.
    pub masks: Vec<Mask>,
    /// From its pixels to the frame's.
    pub transform: Affine,
    /// It is tilted or moved along z, which `transform` shows without perspective.
    pub has_depth: bool,
    pub opacity: f64,
    pub blend_mode: BlendMode,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Solid(Rgba),
    Text(Text),
    Shape(Shape),
    Composition(Frame),
    /// The layers beneath it.
    Adjustment,
    Transition {
        r#type: Str,
        /// From 0 to 1.
        progress: f64,
        /// The outgoing and the incoming one.
        layers: Box<[Layer; 2]>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Any effect of the catalogue, with all the parameters that its type declares.
    Filter { r#type: Str, params: Table<Scalar> },
    /// Drawn over the layer.
    Figure(Box<Figure>),
    /// A complete image graph, with the values that it exposes.
    Graph {
        name: Str,
        graph: Shared<Graph>,
        params: Table<Scalar>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    pub outline: Outline,
    pub mode: MaskMode,
    pub inverted: bool,
    pub feather: f64,
    pub feather_offset: f64,
    pub feather_balance: f64,
    /// For each vertex of the unanimated mask, the extra feather of the edge that starts there.
    pub edge_feathers: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Text {
    /// With its tokens filled in. Its layout ignores the reveal.
    pub text: String,
    /// Font, colours, alignment, stroke and shadow, with keyframes applied.
    pub style: Shared<TextStyle>,
    /// The x, y, width and height to wrap and clip it to.
    pub bounds: Option<[f64; 4]>,
    /// The line that it runs along.
    pub path: Option<Outline>,
    /// While it is being revealed, one for each character of `text`.
    pub glyphs: Option<Vec<Glyph>>,
    /// The character before which a cursor stands.
    pub cursor: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Glyph {
    /// Drawn in the place of the real character.
    pub shown: char,
    pub opacity: f64,
    /// How far below its place it is.
    pub drop: f64,
}

/// Its geometry and paints are around (0, 0); each instance places them in the layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub outline: Outline,
    /// What trimming leaves of the outline, for strokes.
    pub stroked: Vec<Outline>,
    /// The length, gap and offset of the strokes' dashes.
    pub dash: Option<[f64; 3]>,
    /// Bottom first.
    pub paints: Vec<Paint>,
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Paint {
    pub ink: Ink,
    pub opacity: f64,
    pub blend_mode: PaintBlend,
}

/// All but `Stroke` fill the outline. Stops are in order of offset.
#[derive(Clone, Debug, PartialEq)]
pub enum Ink {
    Color(Rgba),
    Stroke {
        color: Rgba,
        width: f64,
        alignment: Alignment,
    },
    Linear {
        stops: Vec<(f64, Rgba)>,
        start: Point,
        end: Point,
    },
    Radial {
        stops: Vec<(f64, Rgba)>,
        center: Point,
        /// Along x and y.
        radii: Point,
    },
    Texture(Texture),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    pub transform: Affine,
    pub opacity: f64,
}

/// Round-ended strokes along [`Figure::BONES`], and a disc or ring at the head.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// In the order of [`Joint`].
    pub joints: [Point; 12],
    pub thickness: f64,
    pub head_radius: f64,
    pub ring_head: bool,
    pub color: Rgba,
    pub opacity: f64,
}

impl Figure {
    pub const BONES: [&[Joint]; 5] = {
        use Joint::*;
        [
            &[Pelvis, Neck, HeadBase],
            &[Neck, ElbowL, HandL],
            &[Neck, ElbowR, HandR],
            &[Pelvis, KneeL, FootL],
            &[Pelvis, KneeR, FootR],
        ]
    };

    pub fn joint(&self, joint: Joint) -> Point {
        self.joints[joint as usize]
    }
}

/// A chain of cubic Béziers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    pub start: Point,
    /// Two control points and an end. If it is closed, the last ends at `start`.
    pub curves: Vec<[Point; 3]>,
    pub closed: bool,
}

/// `[a, b, c, d, e, f]` as in SVG: (x, y) becomes (ax + cy + e, bx + dy + f).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine(pub [f64; 6]);

impl Affine {
    pub const IDENTITY: Self = Self::scale([1.0; 2]);

    pub const fn scale([x, y]: Point) -> Self {
        Self([x, 0.0, 0.0, y, 0.0, 0.0])
    }

    pub const fn shift([x, y]: Point) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    pub fn clockwise(degrees: f64) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        Self([cos, sin, -sin, cos, 0.0, 0.0])
    }

    pub fn apply(self, [x, y]: Point) -> Point {
        let [a, b, c, d, e, f] = self.0;
        [a * x + c * y + e, b * x + d * y + f]
    }

    pub fn inverse(self) -> Option<Self> {
        let [a, b, c, d, e, f] = self.0;
        let inverse = [d, -b, -c, a, c * f - d * e, b * e - a * f].map(|n| n / (a * d - b * c));
        inverse
            .iter()
            .all(|n| n.is_finite())
            .then_some(Self(inverse))
    }

    /// What overflowed is scaled to nothing, so that a frame holds only finite numbers.
    pub(super) fn finite(self) -> Self {
        match self.0.iter().all(|n| n.abs() < 1e100) {
            true => self,
            false => Self([0.0; 6]),
        }
    }
}

/// The right one applies first.
impl Mul for Affine {
    type Output = Self;

    fn mul(self, first: Self) -> Self {
        let ([a, b, c, d, ..], [p, q, r, s, x, y]) = (self.0, first.0);
        let [e, f] = self.apply([x, y]);
        Self([
            a * p + c * q,
            b * p + d * q,
            a * r + c * s,
            b * r + d * s,
            e,
            f,
        ])
    }
}

impl Layer {
    pub(super) fn plain(clip_id: &Id, size: Point, content: Content) -> Self {
        Self {
            clip_id: clip_id.clone(),
            size,
            time: 0.0,
            content,
            effects: Vec::new(),
            masks: Vec::new(),
            transform: Affine::IDENTITY,
            has_depth: false,
            opacity: 1.0,
            blend_mode: BlendMode::Normal,
        }
    }
}
