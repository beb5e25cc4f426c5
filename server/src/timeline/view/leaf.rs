//! Scalars. A number's range and a string's options belong to its type, so that arguments,
//! patches, keyframes and schemas all read them from one place.

use std::fmt;

use compact_str::CompactString;
use schemars::{Schema, json_schema};
use serde::de::{self, Deserializer, Unexpected, Visitor};

use super::{Checked, Fault, Part, Writer, read};
use crate::document::Json;

/// Inclusive bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub min: f64,
    pub max: f64,
    pub whole: bool,
}

impl Range {
    /// Stands for "no bound". It leaves room to add and multiply without overflow.
    pub const HUGE: f64 = 1e15;
    /// Stands for "above zero".
    pub const TINY: f64 = 1e-9;
    pub const ANY: Self = Self::real(-Self::HUGE, Self::HUGE);

    pub const fn real(min: f64, max: f64) -> Self {
        let whole = false;
        Self { min, max, whole }
    }

    pub const fn integer(min: f64, max: f64) -> Self {
        let whole = true;
        Self { min, max, whole }
    }

    #[inline]
    pub fn holds(self, value: f64) -> bool {
        self.min <= value && value <= self.max && !(self.whole && value as i64 as f64 != value)
    }

    pub fn check(self, value: f64) -> Checked<f64> {
        self.visit_f64::<Fault>(value)
    }

    pub fn nearest(self, value: f64) -> f64 {
        let value = if self.whole { value.round() } else { value };
        value.max(self.min).min(self.max)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(self, from: D) -> Result<f64, D::Error> {
        from.deserialize_f64(self)
    }

    pub fn schema(self) -> Schema {
        let mut schema = json_schema!({ "type": if self.whole { "integer" } else { "number" } });
        let lower = match self.min {
            Self::TINY => ("exclusiveMinimum", 0.0),
            min => ("minimum", min),
        };
        for (keyword, bound) in [lower, ("maximum", self.max)] {
            if bound.abs() < Self::HUGE {
                schema.insert(keyword.into(), serde_json::json!(Json::from(bound)));
            }
        }
        schema
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.whole { "an integer" } else { "a number" };
        let short = |bound: f64| match bound.abs() {
            1e7.. if bound.abs().log10().fract() == 0.0 => format!("{bound:e}"),
            _ => bound.to_string(),
        };
        match self.min {
            Self::TINY => write!(f, "{noun} above 0, up to {}", short(self.max)),
            min => write!(f, "{noun} from {} to {}", short(min), short(self.max)),
        }
    }
}

impl Visitor<'_> for Range {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<f64, E> {
        match self.holds(value) {
            true => Ok(value + 0.0), // -0 becomes 0
            false => Err(E::invalid_value(Unexpected::Float(value), &self)),
        }
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<f64, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<f64, E> {
        self.visit_f64(value as f64)
    }
}

/// Declares number types: `Unit: real(0, 1);`. One that ends in `=> Wider` converts to that.
macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident: $kind:ident($min:expr, $max:expr) $(=> $wider:ident)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
        pub struct $name(pub f64);

        const _: () = {
            use $crate::timeline::view::{Checked, Part, Range, Writer, read};

            const RANGE: Range = Range::$kind($min as f64, $max as f64);

            impl From<f64> for $name {
                fn from(value: f64) -> Self {
                    Self(value)
                }
            }

            $(impl From<$name> for $wider {
                fn from(value: $name) -> Self {
                    Self(value.0)
                }
            })?

            impl From<$name> for f64 {
                fn from(value: $name) -> Self {
                    value.0
                }
            }

            impl From<$name> for $crate::document::Json {
                fn from(value: $name) -> Self {
                    value.0.into()
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                    RANGE.deserialize(from).map(Self)
                }
            }

            impl schemars::JsonSchema for $name {
                fn inline_schema() -> bool {
                    true
                }

                fn schema_name() -> std::borrow::Cow<'static, str> {
                    concat!(module_path!(), stringify!($name)).into()
                }

                fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    RANGE.schema()
                }
            }

            impl Part for $name {
                #[inline]
                fn write(&self, out: &mut Writer) {
                    out.number(self.0, RANGE);
                }

                fn read(&mut self, json: &$crate::document::Json) -> Checked {
                    read(json).map(|value| *self = value)
                }

                fn number(&self) -> Option<(f64, Range)> {
                    Some((self.0, RANGE))
                }

                fn set_number(&mut self, value: f64) {
                    self.0 = RANGE.nearest(value);
                }
            }
        };
    )*};
}
pub(in crate::timeline) use numbers;

/// Declares enums that are strings in JSON. The first option is the default.
macro_rules! choices {
    ($(
        $(#[$doc:meta])*
        $name:ident { $first:ident = $first_text:literal $(, $option:ident = $text:literal)* $(,)? }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            #[default]
            #[serde(rename = $first_text)]
            $first,
            $(#[serde(rename = $text)] $option,)*
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                [$first_text $(, $text)*][self as usize]
            }
        }

        impl From<$name> for $crate::document::Json {
            fn from(value: $name) -> Self {
                value.as_str().into()
            }
        }

        impl $crate::timeline::view::Part for $name {
            fn write(&self, out: &mut $crate::timeline::view::Writer) {
                out.scalar(self.as_str());
            }

            fn read(&mut self, json: &$crate::document::Json) -> $crate::timeline::view::Checked {
                $crate::timeline::view::read(json).map(|value| *self = value)
            }
        }
    )*};
}
pub(in crate::timeline) use choices;

impl Part for bool {
    fn write(&self, out: &mut Writer) {
        out.scalar(self);
    }

    fn read(&mut self, json: &Json) -> Checked {
        read(json).map(|value| *self = value)
    }
}

impl Part for CompactString {
    fn write(&self, out: &mut Writer) {
        out.scalar(self.as_str());
    }

    fn read(&mut self, json: &Json) -> Checked {
        read(json).map(|value| *self = value)
    }
}
