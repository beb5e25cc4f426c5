//! What makes a timeline valid, beyond what its types enforce. Tools and patches are held to
//! the same rules, so whatever a tool builds can be replayed.
//!
//! Invariant: a check starts from a valid timeline and looks only at what changed.

mod clip;
mod graph;
mod motion;

use std::collections::BTreeMap;

pub(super) use clip::{check_key, check_param};
pub(super) use motion::check_shape;

use super::Timeline;
use super::model::{Clip, Id, List, TrackType};
use super::references::{self, Reference, Via};
use super::touched::Touched;
use super::view::{Checked, Fault, Item, Within};
use crate::error::quoted;

/// The most clips in a chain of parents, or of linked values.
pub(super) const LONGEST_CHAIN: usize = 256;
const LONGEST_ID: usize = 240;
/// The most elements in a list whose ids are searched: effects, masks, vertices, nodes.
const MOST_IDENTIFIED: usize = 10_000;

pub(super) fn check(timeline: &Timeline, touched: &Touched) -> Checked {
    check_track_order(timeline, touched).under("trackOrder")?;
    for id in touched.tracks.keys() {
        check_track(timeline, id).under(id).under("tracks")?;
    }
    for id in touched.markers.keys() {
        check_id(id, &[]).under(id).under("markers")?;
    }
    for (id, [old, new]) in &touched.clips {
        let (old, new) = (old.as_deref(), new.as_deref());
        if let Some(new) = new {
            let checked = check_clip(timeline, id, old, new);
            checked.under(id).under("clips")?;
        }
        for (reference, holder) in timeline.endangered(id, old, new) {
            let checked = check_reference(timeline, holder, reference);
            checked.under(holder).under("clips")?;
        }
    }
    Ok(())
}

/// `reserved` are the characters that separate this id from others where they are joined.
pub(super) fn check_id(id: &str, reserved: &[char]) -> Checked {
    if (1..=LONGEST_ID).contains(&id.len()) && !id.contains(reserved) {
        return Ok(());
    }
    let without: String = reserved
        .iter()
        .map(|c| format!(", without \"{c}\""))
        .collect();
    let message = format!("an id has 1 to {LONGEST_ID} bytes{without}; choose another");
    Err(Fault::new("INVALID_ID", message))
}

pub(super) fn check_count(len: usize, least: usize, most: usize) -> Checked {
    if (least..=most).contains(&len) {
        return Ok(());
    }
    let message = format!("this would have {len} elements, and must have {least} to {most}");
    Err(Fault::new("OUT_OF_RANGE", message))
}

/// Checks each element that is new or changed, given its old state, and that ids are unique.
fn check_items<T: Item>(
    old: Option<&List<T>>,
    new: &List<T>,
    mut check: impl FnMut(Option<&T>, &T) -> Checked,
) -> Checked {
    let mut fresh = Vec::new();
    for step in old.unwrap_or(&List::new()).steps_to(new) {
        let Some(item) = step.after() else { continue };
        let old = step.before().filter(|old| old.id() == item.id());
        if let (None, Some(id)) = (old, item.id()) {
            check_id(id, &['.', '|']).under("id").item(step.index())?;
            fresh.extend(new.get(step.index()).and_then(Item::id));
        }
        check(old, item).item(step.index())?;
    }
    if fresh.is_empty() {
        return Ok(());
    }
    check_count(new.len(), 0, MOST_IDENTIFIED)?;
    let mut seen: BTreeMap<_, _> = fresh.into_iter().map(|id| (id, false)).collect();
    for (index, id) in new.ids().enumerate() {
        if seen
            .get_mut(id)
            .is_some_and(|seen| std::mem::replace(seen, true))
        {
            let message = format!("the id {} is taken; choose another", quoted(id));
            return Err(Fault::new("DUPLICATE_ID", message).under("id").item(index));
        }
    }
    Ok(())
}

/// Each track that came or went must have entered or left the order, and nothing else.
fn check_track_order(timeline: &Timeline, touched: &Touched) -> Checked {
    let mut surplus = touched.listings_gained(timeline);
    for (id, [old, new]) in &touched.tracks {
        let gained = isize::from(new.is_some()) - isize::from(old.is_some());
        *surplus.entry(id).or_default() -= gained;
    }
    let Some((id, _)) = surplus.into_iter().find(|(_, surplus)| *surplus != 0) else {
        return Ok(());
    };
    Err(match timeline.tracks.contains_key(id) {
        true => Fault::invalid(format!("list the track {} exactly once", quoted(id))),
        false => dangling("track", id),
    })
}

fn dangling(what: &str, id: &str) -> Fault {
    let id = quoted(id);
    let message = format!("this refers to the {what} {id}, which would not exist; change it too");
    Fault::new("DANGLING_REFERENCE", message)
}

fn check_track(timeline: &Timeline, id: &Id) -> Checked {
    let Some(track) = timeline.tracks.get(id) else {
        return timeline.clips_on(id).next().map_or(Ok(()), |(clip, _)| {
            let message = format!("the clip {} is still on it; remove that too", quoted(clip));
            Err(Fault::new("DANGLING_REFERENCE", message))
        });
    };
    check_id(id, &[])?;
    let is_midi = track.r#type == TrackType::Midi;
    check_member(
        "instrument",
        track.instrument.is_some(),
        is_midi,
        track.r#type.as_str(),
    )
}

/// Checks that an optional member is there exactly if its parent's `kind` has it.
fn check_member(name: &str, present: bool, belongs: bool, kind: &str) -> Checked {
    match (present, belongs) {
        (false, true) => Err(Fault::missing(name)),
        (true, false) => {
            let message = format!("this does not apply to \"{kind}\"; remove it");
            Err(Fault::new("UNKNOWN_FIELD", message).under(name))
        }
        _ => Ok(()),
    }
}

fn check_clip(timeline: &Timeline, id: &Id, old: Option<&Clip>, new: &Clip) -> Checked {
    if old.is_none() {
        check_id(id, &['|'])?;
    }
    let moved = old.is_none_or(|old| old.track_id != new.track_id);
    if moved && !timeline.tracks.contains_key(&new.track_id) {
        return Err(dangling("track", &new.track_id).under("trackId"));
    }
    clip::check(old, new)?;
    let mut gained = Vec::new();
    references::changes([old, Some(new)], |reference, added| {
        gained.extend(added.then_some(reference));
    });
    gained.iter().try_for_each(|reference| {
        check_reference(timeline, id, reference)?;
        check_chain(timeline, id, reference, old.is_some()).under(reference.via.member())
    })
}

fn check_reference(timeline: &Timeline, holder: &str, reference: &Reference) -> Checked {
    if reference.resolves(timeline, holder) {
        return Ok(());
    }
    if reference.halves(timeline, holder).is_some() {
        let other = quoted(&reference.clip);
        let message = format!(
            "the other half, on the clip {other}, differs in track, type or duration; change both"
        );
        return Err(Fault::new("INVALID_TRANSITION", message).under(reference.via.member()));
    }
    let what = match &reference.via {
        _ if timeline.clip(&reference.clip).is_none() => "clip".into(),
        Via::Value(property) => format!("numeric property {} of the clip", quoted(property)),
        Via::Figure(effect) => format!("stick figure {} of the clip", quoted(effect)),
        _ => "other half of this pair, on the clip".into(),
    };
    Err(dangling(&what, &reference.clip).under(reference.via.member()))
}

/// Refuses a cycle, or a chain too long to evaluate, through the clip `id` if it held
/// `reference`. The followers of a new clip are new too, and are checked in their turn.
pub(super) fn check_chain(
    timeline: &Timeline,
    id: &Id,
    reference: &Reference,
    has_followers: bool,
) -> Checked {
    let leader: fn(&Clip) -> Option<&Id> = match &reference.via {
        Via::Parent => |clip| clip.parent_clip_id.as_ref(),
        Via::Value(property) if property == "text.value" => |clip| {
            let link = clip.text.as_ref()?.value_link.as_ref()?;
            (link.property == "text.value").then_some(&link.clip_id)
        },
        _ => return Ok(()),
    };
    let leaders = std::iter::successors(Some(&reference.clip), |id| leader(timeline.clip(id)?));
    let mut length = 1;
    for leader in leaders.take(LONGEST_CHAIN) {
        if leader == id {
            let message = format!(
                "the clip {} would follow itself; choose another",
                quoted(id)
            );
            return Err(Fault::new("CYCLE", message));
        }
        length += 1;
    }
    let mut level = Vec::from_iter(has_followers.then_some(id));
    while length <= LONGEST_CHAIN {
        let followers = level.into_iter().flat_map(|id| {
            let referrers = timeline.index.referrers(id, reference.via.clone());
            referrers.map_while(|(other, holder)| (other.via == reference.via).then_some(holder))
        });
        level = followers.collect();
        if level.is_empty() {
            return Ok(());
        }
        length += 1;
    }
    let message = format!("this makes a chain of more than {LONGEST_CHAIN} clips; shorten it");
    Err(Fault::new("CHAIN_TOO_LONG", message))
}
