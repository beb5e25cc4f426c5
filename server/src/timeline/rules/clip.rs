//! The rules within one clip.

use super::{check_id, check_items, check_member, graph, motion};
use crate::timeline::catalog::effects::{self, EffectType, ParamKind};
use crate::timeline::catalog::{properties, transitions};
use crate::timeline::model::{Clip, ClipKind, Effect, KeyValue, List, Scalar, Table};
use crate::timeline::view::{Checked, Fault, Item, Within, changed_entries};

pub(super) fn check(old: Option<&Clip>, clip: &Clip) -> Checked {
    check_kind(clip)?;
    for (name, transition) in [
        ("transitionIn", &clip.transition_in),
        ("transitionOut", &clip.transition_out),
    ] {
        if let Some(transition) = transition {
            let known = transitions::default_duration(&transition.r#type);
            known.under("type").under(name)?;
        }
    }
    if let Some(text) = &clip.text {
        text.check_path().under("text")?;
    }
    // A clip of another kind is checked like a new one.
    let old = old.filter(|old| old.kind == clip.kind);
    if let Some(motion) = &clip.motion
        && old.is_none_or(|old| old.motion != clip.motion)
    {
        motion::check(motion).under("motion")?;
    }
    let effects = check_items(old.map(|old| &old.effects), &clip.effects, |old, effect| {
        check_effect(clip, old.filter(|old| old.r#type == effect.r#type), effect)
    });
    effects.under("effects")?;
    let masks = check_items(old.map(|old| &old.masks), &clip.masks, |old, mask| {
        check_items(old.map(|old| &old.vertices), &mask.vertices, |_, _| Ok(())).under("vertices")
    });
    masks.under("masks")?;
    check_keyframes(old, clip).under("keyframes")
}

fn check_kind(clip: &Clip) -> Checked {
    let member = |name, present, kinds: &[ClipKind]| {
        check_member(
            name,
            present,
            kinds.contains(&clip.kind),
            clip.kind.as_str(),
        )
    };
    member("color", clip.color.is_some(), &[ClipKind::Solid])?;
    member("text", clip.text.is_some(), &[ClipKind::Text])?;
    member("notes", clip.notes.is_some(), &[ClipKind::Midi])?;
    member("motion", clip.motion.is_some(), &[ClipKind::MotionShape])?;
    let nesting = [ClipKind::Composition, ClipKind::Audio];
    member("compositionId", clip.composition_id.is_some(), &nesting)?;
    if clip.out_point() < clip.in_point.0 {
        return Err(Fault::invalid("this must not lie before inPoint").under("outPoint"));
    }
    Ok(())
}

fn check_effect(clip: &Clip, old: Option<&Effect>, effect: &Effect) -> Checked {
    let kind = effects::require(&effect.r#type).under("type")?;
    if clip.kind == ClipKind::MotionAdjustment && !kind.suits_adjustments() {
        let message = format!("an adjustment layer cannot hold \"{}\"", kind.name);
        return Err(Fault::new("WRONG_CLIP_KIND", message).under("type"));
    }
    let same_graph = old.filter(|old| old.operator_graph == effect.operator_graph);
    if same_graph.is_none() {
        graph::check(old, effect).under("operatorGraph")?;
    }
    let none = Table::new();
    for (name, _, value) in
        changed_entries(same_graph.map_or(&none, |old| &old.params), &effect.params)
    {
        let checked = match value {
            Some(value) => check_param(kind, effect, name, value),
            None if effect.exposed_range(name).is_some() => Err(Fault::missing(name)),
            None => Ok(()),
        };
        checked.under("params")?;
    }
    let has_lane = effect.actions.is_some();
    check_member("actions", has_lane, effect.is_figure(), kind.name)?;
    let Some(lane) = &effect.actions else {
        return Ok(());
    };
    let old = old.and_then(|old| old.actions.as_ref());
    let in_order = check_order(old, lane, "start", |a, b| a.start <= b.start, |_| Ok(()));
    in_order.under("actions")
}

pub fn check_param(kind: &EffectType, effect: &Effect, name: &str, value: &Scalar) -> Checked {
    let checked = match kind.param(name) {
        Some(param) => param.kind.check(value),
        None if let Some(range) = effect.exposed_range(name) => {
            let animatable = true;
            ParamKind::Number { range, animatable }.check(value)
        }
        None if kind.open => check_id(name, &['.', '|']),
        None => {
            let what = format!("{} parameter", kind.name);
            let known = kind.params.iter().map(|param| param.name);
            let is_exposed = |name: &&str| effect.exposed_range(name).is_some();
            let exposed = effect.params.names().filter(is_exposed);
            let known = known.map(|name| -> &str { name }).chain(exposed);
            Err(Fault::unknown("UNKNOWN_PARAMETER", &what, name, known))
        }
    };
    checked.under(name)
}

/// Checks the new and changed elements of a sorted list, alone and against their neighbours.
fn check_order<T: Item>(
    old: Option<&List<T>>,
    list: &List<T>,
    member: &str,
    in_order: impl Fn(&T, &T) -> bool,
    check: impl Fn(&T) -> Checked,
) -> Checked {
    for step in old.unwrap_or(&List::new()).steps_to(list) {
        let (index, Some(item)) = (step.index(), step.after()) else {
            continue;
        };
        let previous = index.checked_sub(1).and_then(|index| list.get(index));
        if previous.is_some_and(|previous| !in_order(previous, item))
            || list
                .get(index + 1)
                .is_some_and(|next| !in_order(item, next))
        {
            let message =
                format!("this list must rise by \"{member}\"; put the element in its place");
            return Err(Fault::new("OUT_OF_ORDER", message)
                .under(member)
                .item(index));
        }
        check(item).item(index)?;
    }
    Ok(())
}

fn check_keyframes(old: Option<&Clip>, clip: &Clip) -> Checked {
    let none = Table::new();
    let old_curves = old.map_or(&none, |old| &old.keyframes);
    let changed = changed_entries(old_curves, &clip.keyframes).map(|(name, ..)| name.as_str());
    let at_risk = old.map(|old| properties::at_risk(old, clip));
    let mut names = changed.chain(at_risk.unwrap_or_default());
    names.try_for_each(|name| check_curve(old, clip, name).under(name))
}

/// What a key's value must meet besides the range of its property.
pub fn check_key(property: &str, value: f64) -> Checked {
    if property == "speed" && !(0.1..=8.0).contains(&value.abs()) {
        let message =
            format!("expected a keyed speed from 0.1 to 8, or from -8 to -0.1, not {value}");
        return Err(Fault::new("OUT_OF_RANGE", message));
    }
    Ok(())
}

fn check_curve(old: Option<&Clip>, clip: &Clip, name: &str) -> Checked {
    let Some(keys) = clip.keyframes.get(name) else {
        return Ok(());
    };
    let range_in = |clip| properties::number(clip, name).map(|(_, range)| range);
    let range = range_in(clip);
    if range.is_none() && !properties::is_path(clip, name) {
        return Err(properties::unknown(clip, name, false));
    }
    // Old keys need no second look, unless their range has changed.
    let old = old.filter(|old| clip.has_properties_of(old) || range_in(old) == range);
    let old = old.and_then(|old| old.keyframes.get(name));
    check_order(
        old,
        keys,
        "time",
        |a, b| a.time < b.time,
        |key| {
            let checked = match (&key.value, range) {
                (KeyValue::Number(value), Some(range)) => {
                    check_key(name, value.0).and(range.check(value.0).map(drop))
                }
                (KeyValue::Path(_), None) => Ok(()),
                (KeyValue::Path(_), _) => Err(Fault::new("WRONG_TYPE", "expected a number")),
                _ => Err(Fault::new(
                    "WRONG_TYPE",
                    "expected a path: {closed, vertices}",
                )),
            };
            checked.under("value")
        },
    )
}
