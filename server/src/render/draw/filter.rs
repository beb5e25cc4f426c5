//! SVG filters, built a step at a time. They work on sRGB values, as editors do.

use std::fmt::{Display, Write, from_fn};

use kurbo::{Rect, Vec2};

use super::markup::{Length, Ratio, color, region};
use super::picture::{Definitions, Picture, extent_of};
use crate::timeline::evaluate::frame::Rgba;

/// How much red, green and blue count toward brightness (Rec. 709).
pub const LUMA: [f64; 3] = [0.2126, 0.7152, 0.0722];

/// For red, green and blue: the weights of red, green and blue, and a constant.
pub type Mix = [[f64; 4]; 3];

/// The weights of red, green, blue and alpha, and a constant, that leave alpha as it is.
const SAME_ALPHA: [f64; 5] = [0.0, 0.0, 0.0, 1.0, 0.0];

/// In standard deviations: past this, a blur adds less than one step of 255.
pub const BLUR_REACH: f64 = 3.0;

#[derive(Default)]
pub struct Filter {
    markup: String,
    steps: usize,
    /// How far it may move colour.
    pub reach: f64,
}

/// The image after some number of steps.
#[derive(Clone, Copy)]
pub struct Stage(usize);

impl Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.0 {
            0 => f.write_str("SourceGraphic"),
            steps => write!(f, "s{steps}"),
        }
    }
}

impl Filter {
    pub fn latest(&self) -> Stage {
        Stage(self.steps)
    }

    fn step(&mut self, tag: &str, input: Stage, attributes: impl Display, content: &str) {
        self.steps += 1;
        let result = self.latest();
        let _ = write!(
            self.markup,
            r#"<{tag} in="{input}" result="{result}" {attributes}>{content}</{tag}>"#
        );
    }

    pub fn mix(&mut self, mix: Mix) {
        self.matrix(self.latest(), mix, SAME_ALPHA);
    }

    /// Takes each channel of `input` times its gain.
    pub fn tint(&mut self, input: Stage, gains: [f64; 3]) {
        self.matrix(input, gains_of(gains), SAME_ALPHA);
    }

    pub fn matrix(&mut self, input: Stage, mix: Mix, alpha: [f64; 5]) {
        let rows = mix.map(|[r, g, b, constant]| [r, g, b, 0.0, constant]);
        let values = list(rows.into_iter().chain([alpha]).flatten());
        self.step(
            "feColorMatrix",
            input,
            format_args!(r#"values="{values}""#),
            "",
        );
    }

    /// Maps red, green and blue through the function that these attributes describe.
    fn transfer(&mut self, function: impl Display) {
        let channels = ["R", "G", "B"].map(|channel| format!("<feFunc{channel} {function}/>"));
        self.step("feComponentTransfer", self.latest(), "", &channels.concat());
    }

    pub fn linear(&mut self, slope: f64, intercept: f64) {
        let [slope, intercept] = [slope, intercept].map(Ratio);
        self.transfer(format_args!(
            r#"type="linear" slope="{slope}" intercept="{intercept}""#
        ));
    }

    pub fn gamma(&mut self, gamma: f64) {
        if gamma != 1.0 {
            self.transfer(format_args!(
                r#"type="gamma" exponent="{}""#,
                Ratio(1.0 / gamma)
            ));
        }
    }

    pub fn posterize(&mut self, levels: u32) {
        let values = list((0..levels).map(|level| f64::from(level) / f64::from(levels - 1)));
        self.transfer(format_args!(r#"type="discrete" tableValues="{values}""#));
    }

    /// Keeps each pixel's colour, and drops its transparency.
    pub fn make_opaque(&mut self) {
        let function = r#"<feFuncA type="linear" slope="0" intercept="1"/>"#;
        self.step("feComponentTransfer", self.latest(), "", function);
    }

    /// With these standard deviations along x and y.
    pub fn blur(&mut self, [x, y]: [f64; 2]) {
        if x.max(y) > 0.0 {
            self.reach += BLUR_REACH * x.max(y);
            let deviation = format_args!(r#"stdDeviation="{} {}""#, Length(x), Length(y));
            self.step("feGaussianBlur", self.latest(), deviation, "");
        }
    }

    pub fn shift(&mut self, input: Stage, offset: Vec2) {
        self.reach += offset.length();
        self.step("feOffset", input, shift_by(offset), "");
    }

    pub fn shadow(&mut self, offset: Vec2, deviation: f64, rgba: Rgba) {
        self.reach += offset.length() + BLUR_REACH * deviation;
        let (offset, flood) = (shift_by(offset), color("flood-color", rgba));
        let attributes = format_args!(r#"{offset} stdDeviation="{}" {flood}"#, Length(deviation));
        self.step("feDropShadow", self.latest(), attributes, "");
    }

    /// The latest image times `own`, plus `other` times its weight.
    pub fn add(&mut self, own: f64, (other, weight): (Stage, f64)) {
        let [k2, k3] = [own, weight].map(Ratio);
        let sum = format_args!(r#"in2="{other}" operator="arithmetic" k2="{k2}" k3="{k3}""#);
        self.step("feComposite", self.latest(), sum, "");
    }

    pub fn lay_over(&mut self, other: Stage) {
        self.step(
            "feComposite",
            self.latest(),
            format_args!(r#"in2="{other}""#),
            "",
        );
    }

    /// Multiplies by the alpha of `other`.
    pub fn keep_within(&mut self, other: Stage) {
        let attributes = format_args!(r#"in2="{other}" operator="in""#);
        self.step("feComposite", self.latest(), attributes, "");
    }

    /// The result is right within `view`.
    pub fn apply(self, picture: Picture, view: Rect, definitions: &mut Definitions) -> Picture {
        let bounds = picture
            .bounds
            .intersect(view.inflate(self.reach, self.reach));
        // The margin keeps the pixels that an edge covers in part.
        let margin = self.reach + 4.0;
        self.apply_in(picture, bounds.inflate(margin, margin), definitions)
    }

    /// Reads and paints nothing outside `area`.
    pub fn apply_in(self, mut picture: Picture, area: Rect, into: &mut Definitions) -> Picture {
        if self.steps == 0 {
            return picture;
        }
        if !picture.shows_in(area) {
            return Picture::default();
        }
        let attributes = format_args!(
            r#"filterUnits="userSpaceOnUse" {} color-interpolation-filters="sRGB""#,
            region(area)
        );
        let link = into.add("filter", attributes, self.markup);
        picture.bounds = area;
        picture.extent = picture.extent.max(extent_of(area));
        picture.parts = picture.parts.saturating_add(4 * self.steps);
        picture.layered(format_args!(r#"filter="url({link})""#))
    }
}

pub fn gains_of([r, g, b]: [f64; 3]) -> Mix {
    [[r, 0.0, 0.0, 0.0], [0.0, g, 0.0, 0.0], [0.0, 0.0, b, 0.0]]
}

fn shift_by(offset: Vec2) -> impl Display {
    from_fn(move |f| write!(f, r#"dx="{}" dy="{}""#, Length(offset.x), Length(offset.y)))
}

fn list(values: impl Iterator<Item = f64>) -> String {
    let values: Vec<_> = values.map(|value| Ratio(value).to_string()).collect();
    values.join(" ")
}
