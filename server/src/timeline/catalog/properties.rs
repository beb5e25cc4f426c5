//! The dotted names of a clip's properties, and where each lives in its JSON.
//!
//! Ranges are not repeated here: they come from the type of the field, or the effect's table.

use compact_str::{CompactString, ToCompactString, format_compact};

use super::effects::{self, ParamKind};
use super::hints;
use crate::document::Json;
use crate::error::quoted;
use crate::timeline::model::{Clip, Composition, List};
use crate::timeline::view::{Fault, Item, Part, Range};

/// The properties whose names start with `name`. In a pattern, `*` is an id.
pub struct Group {
    pub name: &'static str,
    place: &'static [&'static str],
    /// What follows the name, for those that take keyframes.
    pub animated: &'static [&'static str],
    /// The same for those that only `updateMotionProperties` sets.
    pub fixed: &'static [&'static str],
}

#[rustfmt::skip]
pub const GROUPS: &[Group] = {
    type Names = &'static [&'static str];
    const fn group(name: &'static str, place: Names, animated: Names, fixed: Names) -> Group {
        Group { name, place, animated, fixed }
    }
    &[
        group("opacity", &["opacity"], &[""], &[]),
        group("position", &["position"], &["x", "y", "z"], &[]),
        group("scale", &["scale"], &["all", "x", "y", "z"], &[]),
        group("rotation", &["rotation"], &["x", "y", "z"], &[]),
        group("anchor", &["anchor"], &["x", "y", "z"], &[]),
        group("speed", &["speed"], &[""], &[]),
        group("blendMode", &["blendMode"], &[], &[""]),
        group("text", &["text"], &[
            "fontSize", "lineHeight", "letterSpacing", "strokeWidth", "shadowBlur",
            "shadowOffsetX", "shadowOffsetY", "reveal", "revealSpread", "value",
        ], &[]),
        group("effect", &["effects"], &["*.*"], &[]),
        group("mask", &["masks"], &[
            "*.position.x", "*.position.y", "*.feather", "*.featherQuality", "*.featherOffset",
            "*.featherBalance", "*.edge.*.feather",
        ], &[]),
        group("shape", &["motion", "shape"], &[
            "size.w", "size.h", "cornerRadius", "polygon.points", "polygon.radius",
            "polygon.cornerRadius", "star.points", "star.outerRadius", "star.innerRadius",
            "star.cornerRadius", "path.trim.start", "path.trim.end", "path.trim.offset",
            "path.dash.length", "path.dash.gap", "path.dash.offset",
        ], &[]),
        group("appearance", &["motion", "appearances"], &[
            "*.opacity", "*.color.r", "*.color.g", "*.color.b", "*.color.a", "*.stroke.width",
            "*.gradient.start.x", "*.gradient.start.y", "*.gradient.end.x", "*.gradient.end.y",
            "*.gradient.center.x", "*.gradient.center.y", "*.gradient.radius",
            "*.gradient.stop.*.offset", "*.gradient.stop.*.color.r", "*.gradient.stop.*.color.g",
            "*.gradient.stop.*.color.b", "*.gradient.stop.*.color.a",
        ], &["*.visible", "*.blendMode", "*.stroke.alignment"]),
        group("replicator", &["motion", "replicator"], &[
            "count.x", "count.y", "spacing.x", "spacing.y", "patternOffset.x", "patternOffset.y",
            "linear.count", "linear.step.x", "linear.step.y", "radial.count", "radial.center.x",
            "radial.center.y", "radial.radius", "radial.startAngleDegrees",
            "radial.endAngleDegrees", "offset.position.x", "offset.position.y", "offset.rotation",
            "offset.scale.x", "offset.scale.y", "offset.opacity",
        ], &["enabled", "radial.angleSampling", "radial.autoOrient", "offset.mode", "userLimit"]),
    ]
};

pub const TEXT_BOUNDS: &str = "textBounds.path";

fn split(name: &str) -> Option<(&'static Group, &str)> {
    let (first, rest) = name.split_once('.').unwrap_or((name, ""));
    let group = GROUPS.iter().find(|group| group.name == first)?;
    (!name.ends_with('.')).then_some((group, rest))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_terminator('.')
}

/// The JSON keys and element ids that lead from a clip to what `rest` names in a group, if
/// it fits `pattern`.
fn route<'a>(
    group: &'static Group,
    pattern: &'static str,
    rest: &'a str,
) -> impl Iterator<Item = &'a str> {
    let steps = words(pattern).zip(words(rest)).enumerate();
    let steps = steps.flat_map(|(depth, (expected, word))| {
        let params = (group.name == "effect" && depth == 1).then_some("params");
        params.into_iter().chain([match expected {
            "edge" => "vertices",
            "stop" => "stops",
            _ => word,
        }])
    });
    group.place.iter().copied().chain(steps)
}

fn route_to(name: &str, fixed_too: bool) -> Option<impl Iterator<Item = &str>> {
    let (group, rest) = split(name)?;
    let fits = |pattern: &&&str| {
        let mut given = words(rest);
        let mut agrees = |expected| {
            given
                .next()
                .is_some_and(|w| expected == "*" || expected == w)
        };
        **pattern == rest
            || pattern.contains('*') && words(pattern).all(&mut agrees) && given.next().is_none()
    };
    let fixed = if fixed_too { group.fixed } else { &[] };
    let pattern = group.animated.iter().chain(fixed).find(fits)?;
    Some(route(group, pattern, rest))
}

/// The token under which `part` holds the key or the element with the id `step`.
fn token(part: &dyn Part, step: &str) -> Option<CompactString> {
    match part.position_of(step) {
        Some(index) => Some(index.to_compact_string()),
        None if part.is_list() => None,
        None => Some(step.into()),
    }
}

fn follow<'a, 'b>(
    clip: &'a Clip,
    mut route: impl Iterator<Item = &'b str>,
) -> Option<&'a dyn Part> {
    route.try_fold(clip as &dyn Part, |part, step| {
        part.child(&token(part, step)?)
    })
}

/// The field that holds a property, animated or fixed.
pub fn field_mut<'a>(clip: &'a mut Clip, name: &str) -> Option<&'a mut dyn Part> {
    route_to(name, true)?.try_fold(clip as &mut dyn Part, |part, step| {
        let token = token(part, step)?;
        part.child_mut(&token)
    })
}

/// The static value and the range of a numeric property that takes keyframes.
pub fn number(clip: &Clip, name: &str) -> Option<(f64, Range)> {
    // Most keys are on these, so they skip the search for a route.
    let common: Option<&dyn Part> = match name {
        "opacity" => Some(&clip.opacity),
        "position.x" => Some(&clip.position.x),
        "position.y" => Some(&clip.position.y),
        "scale.all" => Some(&clip.scale.all),
        "rotation.z" => Some(&clip.rotation.z),
        _ => None,
    };
    if let Some(field) = common {
        return field.number();
    }
    let (value, range) = follow(clip, route_to(name, false)?)?.number()?;
    let Some((id, param)) = name.strip_prefix("effect.").and_then(|r| r.split_once('.')) else {
        return Some((value, range));
    };
    let effect = clip.effects.find(id)?;
    match effects::find(&effect.r#type)?.param(param).map(|p| &p.kind) {
        Some(ParamKind::Number { range, animatable }) => animatable.then_some((value, *range)),
        _ => Some((value, effect.exposed_range(param).unwrap_or(range))),
    }
}

/// Whether the clip has a property of this name whose keys are paths.
pub fn is_path(clip: &Clip, name: &str) -> bool {
    let mask = name
        .strip_prefix("mask.")
        .and_then(|r| r.strip_suffix(".path"));
    mask.is_some_and(|id| clip.masks.find(id).is_some())
        || name == TEXT_BOUNDS && clip.text.is_some()
}

/// The keyed properties of `clip` that it may have lost since `old`, or whose range may differ.
pub fn at_risk<'a>(old: &Clip, clip: &'a Clip) -> Vec<&'a str> {
    fn changed<T: Item>(group: &str, old: &List<T>, new: &List<T>) -> Vec<CompactString> {
        let ids = old.steps_to(new).filter_map(|step| step.before()?.id());
        ids.map(|id| format_compact!("{group}.{id}.")).collect()
    }
    let mut prefixes = changed("effect", &old.effects, &clip.effects);
    prefixes.extend(changed("mask", &old.masks, &clip.masks));
    if old.motion != clip.motion {
        prefixes.extend(["shape.", "appearance.", "replicator."].map(CompactString::from));
    }
    let names = prefixes.iter().flat_map(|prefix| {
        let from_there = clip
            .keyframes
            .range(prefix.clone()..)
            .map(|(name, _)| name.as_str());
        from_there.take_while(move |name| name.starts_with(prefix.as_str()))
    });
    names.collect()
}

/// What a tool's value is divided by to be stored: positions are given in pixels.
pub fn unit(composition: &Composition, name: &str) -> f64 {
    match name {
        "position.x" | "position.z" => composition.half_size()[0],
        "position.y" => composition.half_size()[1],
        _ => 1.0,
    }
}

/// The error for a name that is not among the clip's properties.
pub fn unknown(clip: &Clip, name: &str, fixed_too: bool) -> Fault {
    let field = route_to(name, true).and_then(|route| follow(clip, route));
    if !fixed_too && field.is_some() {
        let tool = match name.starts_with("effect.") {
            true => "updateEffect",
            false if name == "blendMode" => "setTransform",
            false => "updateMotionProperties",
        };
        let message = format!("{} cannot be keyed; set it with {tool}", quoted(name));
        return Fault::new("UNKNOWN_PROPERTY", message);
    }
    let mut known = Vec::new();
    for group in GROUPS {
        let fixed = if fixed_too { group.fixed } else { &[] };
        for pattern in group.animated.iter().chain(fixed) {
            let names = instances(clip, group, pattern).into_iter();
            let names = names.map(|rest| format!("{}.{rest}", group.name));
            known.extend(names.map(|name| name.trim_end_matches('.').to_owned()));
        }
    }
    known.retain(|name| fixed_too || number(clip, name).is_some());
    let what = match fixed_too {
        true => "property",
        false => "animatable property",
    };
    let what = format!("{what} of the clip {}:", quoted(&clip.name));
    let known = known.iter().map(String::as_str);
    hints::unknown("UNKNOWN_PROPERTY", &what, name, known)
}

/// The names that `pattern` stands for on this clip.
fn instances(clip: &Clip, group: &'static Group, pattern: &'static str) -> Vec<String> {
    let mut found = vec![String::new()];
    for word in words(pattern) {
        let extend = |prefix: &String| {
            let join = |word: &str| format!("{prefix}{word}.");
            if word != "*" {
                return vec![join(word)];
            }
            // The route to any child, less its last step, leads to the parent.
            let any_child = join("*");
            let mut steps: Vec<_> = route(group, pattern, &any_child).collect();
            steps.pop();
            match follow(clip, steps.into_iter()).map(Part::to_json) {
                Some(Json::Object(members)) => members.iter().map(|(key, _)| join(key)).collect(),
                Some(Json::Array(items)) => {
                    let ids = items.iter().filter_map(|item| item.child("id")?.as_str());
                    ids.take(64).map(join).collect()
                }
                _ => Vec::new(),
            }
        };
        found = found.iter().flat_map(extend).collect();
    }
    found.retain(|rest| follow(clip, route(group, pattern, rest)).is_some());
    found
}
