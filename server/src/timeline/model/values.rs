//! Values that many parts of the model use.

use std::borrow::Cow;
use std::fmt;

use compact_str::CompactString;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};

use crate::document::Json;
use crate::timeline::view::{Checked, Part, Range, Writer, choices, numbers, read, record};

pub type Id = CompactString;
pub type Str = CompactString;

numbers! {
    Real: real(-Range::HUGE, Range::HUGE);
    NonNegative: real(0, Range::HUGE);
    Positive: real(Range::TINY, Range::HUGE);
    Natural: integer(0, Range::HUGE);
    Unit: real(0, 1);
    /// Seconds.
    Time: real(0, 1e9);
    /// Seconds.
    Duration: real(Range::TINY, 1e9);
    /// Seconds, which may lie before the start.
    Offset: real(-1e9, 1e9);
}

record! {
    pub struct Point {
        x: Real = 0.0,
        y: Real = 0.0,
    }
}

impl From<[f64; 2]> for Point {
    fn from([x, y]: [f64; 2]) -> Self {
        let (x, y) = (Real(x), Real(y));
        Self { x, y }
    }
}

impl Point {
    pub fn xy(&self) -> [f64; 2] {
        [self.x.0, self.y.0]
    }
}

choices! {
    BlendMode {
        Normal = "normal", Dissolve = "dissolve", DancingDissolve = "dancing-dissolve",
        Darken = "darken", Multiply = "multiply", ColorBurn = "color-burn",
        ClassicColorBurn = "classic-color-burn", LinearBurn = "linear-burn",
        DarkerColor = "darker-color", Add = "add", Lighten = "lighten", Screen = "screen",
        ColorDodge = "color-dodge", ClassicColorDodge = "classic-color-dodge",
        LinearDodge = "linear-dodge", LighterColor = "lighter-color", Overlay = "overlay",
        SoftLight = "soft-light", HardLight = "hard-light", LinearLight = "linear-light",
        VividLight = "vivid-light", PinLight = "pin-light", HardMix = "hard-mix",
        Difference = "difference", ClassicDifference = "classic-difference",
        Exclusion = "exclusion", Subtract = "subtract", Divide = "divide", Hue = "hue",
        Saturation = "saturation", Color = "color", Luminosity = "luminosity",
        StencilAlpha = "stencil-alpha", StencilLuma = "stencil-luma",
        SilhouetteAlpha = "silhouette-alpha", SilhouetteLuma = "silhouette-luma",
        AlphaAdd = "alpha-add",
    }
}

/// Any CSS colour, kept as it was written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Color(Str);

impl Color {
    pub const EXPECTED: &str =
        "a CSS colour such as \"#ff8800\", \"teal\" or \"rgba(0, 0, 0, 0.5)\"";

    /// Red, green, blue and alpha, each from 0 to 1.
    pub fn parse(text: &str) -> Option<[f64; 4]> {
        // Relative colours nest, and their parser recurses.
        let color = (text.len() <= 128).then(|| csscolorparser::parse(text).ok())??;
        let channels = color.to_array().into_iter().zip(color.to_rgba8());
        let mut rgba = [0.0; 4];
        for (exact, (channel, byte)) in rgba.iter_mut().zip(channels) {
            // The parser works in single precision, which would show in the JSON.
            *exact = match f32::from(byte) / 255.0 == channel {
                true => f64::from(byte) / 255.0,
                false => ((f64::from(channel) * 1e6).round() / 1e6).clamp(0.0, 1.0),
            };
        }
        rgba.iter().all(|value| value.is_finite()).then_some(rgba)
    }

    pub fn rgba(&self) -> [f64; 4] {
        Self::parse(&self.0).unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// For literals. Users' text is deserialized, which checks it.
impl From<&'static str> for Color {
    fn from(text: &'static str) -> Self {
        Self(Str::const_new(text))
    }
}

impl<'de> Deserialize<'de> for Color {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = Str::deserialize(from)?;
        let refusal = || de::Error::invalid_value(Unexpected::Str(&text), &Self::EXPECTED);
        Self::parse(&text).ok_or_else(refusal)?;
        Ok(Self(text))
    }
}

impl JsonSchema for Color {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Color".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "Any CSS colour." })
    }
}

impl Part for Color {
    fn write(&self, out: &mut Writer) {
        self.0.write(out);
    }

    fn read(&mut self, json: &Json) -> Checked {
        read(json).map(|color| *self = color)
    }
}

/// The value of a parameter.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[serde(untagged)]
pub enum Scalar {
    Number(f64),
    Bool(bool),
    Text(Str),
}

impl Scalar {
    pub fn as_f64(&self) -> Option<f64> {
        self.number().map(|(value, _)| value)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl Default for Scalar {
    fn default() -> Self {
        Self::Number(0.0)
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Any;

        impl Visitor<'_> for Any {
            type Value = Scalar;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number, a boolean or a string")
            }

            fn visit_bool<E>(self, value: bool) -> Result<Scalar, E> {
                Ok(Scalar::Bool(value))
            }

            fn visit_f64<E: de::Error>(self, value: f64) -> Result<Scalar, E> {
                Range::ANY.visit_f64(value).map(Scalar::Number)
            }

            fn visit_i64<E: de::Error>(self, value: i64) -> Result<Scalar, E> {
                self.visit_f64(value as f64)
            }

            fn visit_u64<E: de::Error>(self, value: u64) -> Result<Scalar, E> {
                self.visit_f64(value as f64)
            }

            fn visit_str<E>(self, text: &str) -> Result<Scalar, E> {
                Ok(Scalar::Text(text.into()))
            }
        }

        from.deserialize_any(Any)
    }
}

impl Part for Scalar {
    fn write(&self, out: &mut Writer) {
        match self {
            Self::Number(value) => out.number(*value, Range::ANY),
            Self::Bool(value) => value.write(out),
            Self::Text(text) => text.write(out),
        }
    }

    fn read(&mut self, json: &Json) -> Checked {
        read(json).map(|value| *self = value)
    }

    fn number(&self) -> Option<(f64, Range)> {
        match self {
            Self::Number(value) => Some((*value, Range::ANY)),
            _ => None,
        }
    }

    fn set_number(&mut self, value: f64) {
        *self = Self::Number(value);
    }
}
