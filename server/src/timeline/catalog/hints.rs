//! Which name of a catalogue was meant by one that it lacks.
//!
//! Invariant: a hint is always among the names that are allowed in that place.

use crate::error::nearest;
use crate::timeline::view::Fault;

/// Common words, for which spelling alone finds no name or the wrong one. The first that is
/// allowed wins.
const MEANINGS: &[(&str, &[&str])] = &[
    ("x", &["position.x"]),
    ("y", &["position.y"]),
    ("z", &["position.z"]),
    ("rotation", &["rotation.z"]),
    ("rotate", &["rotation.z"]),
    ("angle", &["rotation.z"]),
    ("scale", &["scale.all"]),
    ("size", &["shape.size.w", "text.fontSize", "scale.all"]),
    ("alpha", &["opacity"]),
    ("blur", &["gaussian-blur", "blur-dissolve"]),
    ("fade", &["crossfade", "opacity"]),
    ("dissolve", &["crossfade"]),
];

/// Like [`Fault::unknown`], with a hint that goes by meaning as well as by spelling.
pub(super) fn unknown<'a>(
    reason: &'static str,
    what: &str,
    given: &str,
    known: impl Iterator<Item = &'a str>,
) -> Fault {
    let known: Vec<_> = known.collect();
    Fault::unknown_meaning(reason, what, given, &known, meant(given, &known))
}

fn meant<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    let given = given.to_lowercase();
    let meanings = MEANINGS.iter().filter(|(word, _)| *word == given);
    let mut meanings = meanings.flat_map(|(_, names)| *names).copied();
    let names = || known.iter().copied();
    let ends_in_it = |name: &&str| {
        (name.rsplit_once('.')).is_some_and(|(_, last)| last.eq_ignore_ascii_case(&given))
    };
    let holds_it = |name: &&str| given.len() >= 3 && name.to_lowercase().contains(&given);
    (meanings.find(|name| known.contains(name)))
        .or_else(|| names().find(ends_in_it))
        .or_else(|| nearest(&given, names()))
        .or_else(|| names().filter(holds_it).min_by_key(|name| name.len()))
}
