//! Effect types and their parameters, read from `effects.txt`.

use std::sync::LazyLock;

use serde::de::{Error as _, Unexpected};

use super::hints;
use crate::timeline::model::{Color, Scalar};
use crate::timeline::view::{Checked, Fault, Range, one_of};

/// The catalogue as text, with a key to its notation.
pub const TABLE: &str = include_str!("effects.txt");

pub const STICK_FIGURE: &str = "stick-figure";

/// These need the frames or landmarks of a source, which an adjustment layer lacks.
#[rustfmt::skip]
const NOT_FOR_ADJUSTMENTS: &[&str] = &[
    "flocking", "weave", "splat-exploration", "ai-edge-fill", "slit-scan", "time-stack",
    "kinetic-trace", "face-cables", "hand-particles", "hud-tracker", "cctv", "subject",
    "tracked-scene", "stardust", "rain-reveal",
];

pub struct EffectType {
    pub name: &'static str,
    pub params: Vec<Param>,
    /// Takes any scalar parameters.
    pub open: bool,
}

#[derive(Clone)]
pub struct Param {
    pub name: &'static str,
    pub default: Scalar,
    pub kind: ParamKind,
}

#[derive(Clone)]
pub enum ParamKind {
    Number { range: Range, animatable: bool },
    Options(Vec<&'static str>),
    Color,
    Bool,
    Text,
}

/// In order of name.
pub static ALL: LazyLock<Vec<EffectType>> = LazyLock::new(|| {
    let entries = super::entries(TABLE);
    let mut all: Vec<_> = entries
        .map(|(name, params)| EffectType {
            name,
            params: params.split_whitespace().filter_map(Param::parse).collect(),
            open: params.ends_with('*'),
        })
        .collect();
    all.sort_by_key(|effect| effect.name);
    all
});

pub fn find(name: &str) -> Option<&'static EffectType> {
    let index = ALL.binary_search_by_key(&name, |effect| effect.name);
    ALL.get(index.ok()?)
}

pub fn require(name: &str) -> Checked<&'static EffectType> {
    let names = || ALL.iter().map(|effect| effect.name);
    find(name).ok_or_else(|| hints::unknown("UNKNOWN_EFFECT", "effect type", name, names()))
}

impl EffectType {
    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    pub fn suits_adjustments(&self) -> bool {
        !NOT_FOR_ADJUSTMENTS.contains(&self.name)
    }
}

impl Param {
    pub(super) fn parse(text: &'static str) -> Option<Self> {
        let (name, spec) = text.split_once('=')?;
        let text = |text: &str| Scalar::Text(text.into());
        let (default, kind) = if let Ok(value) = spec.parse() {
            (Scalar::Bool(value), ParamKind::Bool)
        } else if spec.starts_with('#') {
            (text(spec), ParamKind::Color)
        } else if let Some(default) = spec.strip_prefix('\'') {
            (text(default), ParamKind::Text)
        } else if let Some((first, _)) = spec.split_once('/') {
            (text(first), ParamKind::Options(spec.split('/').collect()))
        } else {
            let mut numbers = spec.split(['[', ',', ']']).map_while(|n| n.parse().ok());
            let default = Scalar::Number(numbers.next()?);
            let bounds = numbers.next().zip(numbers.next());
            let range = bounds.map_or(Range::ANY, |(min, max)| Range::real(min, max));
            let animatable = !spec.ends_with('!');
            (default, ParamKind::Number { range, animatable })
        };
        Some(Self {
            name,
            default,
            kind,
        })
    }
}

impl ParamKind {
    pub fn check(&self, value: &Scalar) -> Checked {
        match (self, value) {
            (Self::Number { range, .. }, Scalar::Number(value)) => range.check(*value).map(drop),
            (Self::Options(options), Scalar::Text(text)) if !options.contains(&&**text) => {
                let options = options.iter().copied();
                Err(Fault::unknown("UNKNOWN_OPTION", "option", text, options))
            }
            (Self::Color, Scalar::Text(text)) if Color::parse(text).is_none() => Err(
                Fault::invalid_value(Unexpected::Str(text), &Color::EXPECTED),
            ),
            (Self::Options(_) | Self::Color | Self::Text, Scalar::Text(_))
            | (Self::Bool, Scalar::Bool(_)) => Ok(()),
            _ => {
                let given = match value {
                    Scalar::Number(value) => Unexpected::Float(*value),
                    Scalar::Bool(value) => Unexpected::Bool(*value),
                    Scalar::Text(text) => Unexpected::Str(text),
                };
                Err(Fault::invalid_type(given, &self.expected().as_str()))
            }
        }
    }

    fn expected(&self) -> String {
        match self {
            Self::Number { range, .. } => range.to_string(),
            Self::Options(options) => format!("one of {}", one_of(options)),
            Self::Color => Color::EXPECTED.into(),
            Self::Bool => "a boolean".into(),
            Self::Text => "a string".into(),
        }
    }
}
