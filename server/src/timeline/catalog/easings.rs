//! The names by which tools know easings.

use crate::timeline::model::Easing;
use crate::timeline::view::{Checked, Fault};

/// How a segment runs from one key to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ease {
    Basic(Easing),
    Hold,
    /// x1, y1, x2 and y2, as in CSS.
    Curve([f64; 4]),
}

pub const NAMED: &[(&str, Ease)] = &[
    ("linear", Ease::Basic(Easing::Linear)),
    ("ease-in", Ease::Basic(Easing::EaseIn)),
    ("ease-out", Ease::Basic(Easing::EaseOut)),
    ("ease-in-out", Ease::Basic(Easing::EaseInOut)),
    ("bezier", Ease::Basic(Easing::Bezier)),
    ("hold", Ease::Hold),
    ("sine-out", Ease::Curve([0.61, 1.0, 0.88, 1.0])),
    ("sine-in-out", Ease::Curve([0.37, 0.0, 0.63, 1.0])),
    ("cubic-in", Ease::Curve([0.32, 0.0, 0.67, 0.0])),
    ("cubic-out", Ease::Curve([0.33, 1.0, 0.68, 1.0])),
    ("cubic-in-out", Ease::Curve([0.65, 0.0, 0.35, 1.0])),
    ("expo-in", Ease::Curve([0.7, 0.0, 0.84, 0.0])),
    ("expo-out", Ease::Curve([0.16, 1.0, 0.3, 1.0])),
    ("expo-in-out", Ease::Curve([0.87, 0.0, 0.13, 1.0])),
    ("back-in", Ease::Curve([0.36, 0.0, 0.66, -0.56])),
    ("back-out", Ease::Curve([0.34, 1.56, 0.64, 1.0])),
];

/// In lower case, without separators.
const ALIASES: &[(&str, Ease)] = &[
    ("linear", Ease::Basic(Easing::Linear)),
    ("easein", Ease::Basic(Easing::EaseIn)),
    ("easeout", Ease::Basic(Easing::EaseOut)),
    ("easeinout", Ease::Basic(Easing::EaseInOut)),
    ("easeinelastic", Ease::Basic(Easing::EaseIn)),
    ("easeoutelastic", Ease::Basic(Easing::EaseOut)),
    ("easeinoutelastic", Ease::Basic(Easing::EaseInOut)),
    ("step", Ease::Hold),
    ("constant", Ease::Hold),
];

impl Ease {
    pub fn parse(given: &str) -> Checked<Self> {
        let find = |table: &[(&str, Self)], name: &str| {
            (table.iter()).find_map(|(known, ease)| (*known == name).then_some(*ease))
        };
        if let Some(ease) = find(NAMED, given) {
            return Ok(ease);
        }
        let name = given.trim().to_lowercase();
        if let Some(numbers) = name.strip_prefix("cubic-bezier") {
            return curve(numbers).map(Self::Curve).ok_or_else(|| {
                let rule = "x from 0 to 1 and y from -10 to 10";
                Fault::invalid(format!("write cubic-bezier(x1, y1, x2, y2), with {rule}"))
            });
        }
        let name = name.replace([' ', '_'], "-");
        let found = find(NAMED, &name).or_else(|| find(ALIASES, &name.replace('-', "")));
        found.ok_or_else(|| {
            let names = NAMED.iter().map(|(name, _)| *name);
            let names = names.chain(["cubic-bezier(x1, y1, x2, y2)"]);
            Fault::unknown("UNKNOWN_EASING", "easing", given, names)
        })
    }

    /// The name that results give it.
    pub fn canonical(self) -> &'static str {
        match self {
            Self::Basic(easing) => easing.as_str(),
            Self::Hold => "hold",
            Self::Curve(_) => "bezier",
        }
    }
}

fn curve(numbers: &str) -> Option<[f64; 4]> {
    let numbers = numbers.trim_start().strip_circumfix('(', ')')?;
    let numbers = numbers.splitn(4, ',').map(|n| n.trim().parse().ok());
    let curve @ [x1, y1, x2, y2]: [f64; 4] =
        numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    let fits = |x: f64, y: f64| (0.0..=1.0).contains(&x) && y.abs() <= 10.0;
    (fits(x1, y1) && fits(x2, y2)).then_some(curve)
}
