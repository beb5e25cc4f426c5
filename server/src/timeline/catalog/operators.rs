//! The operators of image graphs, read from `operators.txt`.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::effects::Param;
use crate::timeline::view::{Checked, Fault};

/// The catalogue as text, with a key to its notation.
pub const TABLE: &str = include_str!("operators.txt");

pub const OUTPUT: &str = "image.output";

pub struct Operator {
    pub id: &'static str,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub params: Vec<Param>,
    pub compound: bool,
}

#[derive(Clone, Copy)]
pub struct Port {
    pub name: &'static str,
    pub signal: &'static str,
}

/// In order of id.
pub static ALL: LazyLock<Vec<Operator>> = LazyLock::new(|| {
    let entries = super::entries(TABLE);
    let entries = entries.flat_map(|(ids, spec)| expand(ids).into_iter().map(move |id| (id, spec)));
    let mut all: Vec<_> = entries
        .map(|(id, spec)| Operator::parse(id.leak(), spec))
        .collect();
    all.sort_by_key(|operator| operator.id);
    all
});

/// `a.{b,c}` is `a.b` and `a.c`.
fn expand(pattern: &str) -> Vec<String> {
    let braces = pattern.split_once('{');
    let Some((head, (options, tail))) = braces.and_then(|(a, b)| Some((a, b.split_once('}')?)))
    else {
        return vec![pattern.into()];
    };
    let options = options.split(',');
    options
        .flat_map(|option| expand(&format!("{head}{option}{tail}")))
        .collect()
}

pub fn find(id: &str) -> Option<&'static Operator> {
    static BY_ID: LazyLock<HashMap<&str, &Operator>> =
        LazyLock::new(|| ALL.iter().map(|operator| (operator.id, operator)).collect());
    BY_ID.get(id).copied()
}

pub fn require(id: &str) -> Checked<&'static Operator> {
    let ids = || ALL.iter().map(|operator| operator.id);
    find(id).ok_or_else(|| Fault::unknown("UNKNOWN_OPERATOR", "operator", id, ids()))
}

/// The one operator that turns the signal `from` into `to`, if there is exactly one.
pub fn converter(from: &str, to: &str) -> Option<&'static Operator> {
    let mut fitting = ALL.iter().filter(|operator| {
        let ports = (&operator.inputs[..], &operator.outputs[..]);
        matches!(ports, ([input], [output]) if input.signal == from && output.signal == to)
    });
    fitting.next().filter(|_| fitting.next().is_none())
}

impl Operator {
    fn parse(id: &'static str, spec: &'static str) -> Self {
        let suffix = id.rsplit('.').next().unwrap_or_default();
        let port = |text: &'static str| {
            let (name, signal) = text.split_once('=').unwrap_or((text, "number"));
            let signal = match (signal, suffix.trim_end_matches("-scalar")) {
                ("T", "scalar") => "number",
                ("T", signal) | (signal, _) => signal,
            };
            Port { name, signal }
        };
        let mut sections = spec.trim_start_matches("compound").split(['>', '|']);
        let mut words = || sections.next().unwrap_or_default().split_whitespace();
        Self {
            id,
            inputs: words().map(port).collect(),
            outputs: words().map(port).collect(),
            params: words().filter_map(Param::parse).collect(),
            compound: spec.starts_with("compound"),
        }
    }

    pub fn input(&self, name: &str) -> Option<Port> {
        self.inputs.iter().copied().find(|port| port.name == name)
    }

    pub fn output(&self, name: &str) -> Option<Port> {
        self.outputs.iter().copied().find(|port| port.name == name)
    }

    pub fn param(&self, name: &str) -> Checked<&Param> {
        let names = self.params.iter().map(|param| param.name);
        let what = || format!("{} parameter", self.id);
        let found = self.params.iter().find(|param| param.name == name);
        found.ok_or_else(|| Fault::unknown("UNKNOWN_PARAMETER", &what(), name, names))
    }

    /// Whether its value can have a slider, and be exposed.
    pub fn is_numeric_value(&self) -> bool {
        matches!(self.id, "values.number" | "values.integer")
    }

    fn family(&self) -> &str {
        let (family, variant) = self.id.rsplit_once('.').unwrap_or_default();
        let varies =
            family.starts_with("math.") || ["vector.split", "vector.combine"].contains(&family);
        if varies && variant != "rgba" {
            family
        } else {
            self.id
        }
    }

    /// The operators that a node may turn into so that its edges fit, itself first.
    pub fn variants(&'static self) -> Vec<&'static Self> {
        let others = ALL
            .iter()
            .filter(|other| other.id != self.id && other.family() == self.family());
        [self].into_iter().chain(others).collect()
    }
}
