//! What tools and evaluation ask of a timeline, kept ready so that neither ever scans it.
//!
//! Invariant: an index is a function of the composition alone. It is never journaled.

use std::ops::Bound;

use imbl::ordmap::Entry;
use imbl::{OrdMap, OrdSet};

use super::model::{Clip, Id, Marker, Natural, Track};
use super::references::{self, Reference, Via};
use super::view::Range;
use super::{Entities, Kind};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Index {
    by_track: OrdMap<Id, OrdSet<Placement>>,
    /// For each [`Kind`], by owner.
    owned: [OrdMap<Id, OrdSet<Id>>; 3],
    /// Each reference, with the clip that holds it.
    referrers: Tally<(Reference, Id)>,
    /// The bits of each clip's end, which sort as the times do.
    ends: Tally<u64>,
    orders: Tally<u64>,
    nested: Tally<Id>,
    /// For each track type.
    pub(super) track_counts: [usize; 3],
}

/// Clips are grouped by the power of two that their duration stays under. Within a group,
/// those that cover a time start within that bound of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Placement {
    magnitude: u64,
    start: u64,
    id: Id,
}

const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;

impl Placement {
    fn first(magnitude: u64, start: f64) -> Self {
        Self {
            magnitude,
            start: bits(start),
            id: Id::default(),
        }
    }

    fn of(id: &Id, clip: &Clip) -> Self {
        let magnitude = (bits(clip.duration.0) >> MANTISSA_BITS) + 1;
        let id = id.clone();
        Self {
            id,
            ..Self::first(magnitude, clip.start.0)
        }
    }
}

fn bits(time: f64) -> u64 {
    if time > 0.0 { time.to_bits() } else { 0 }
}

/// A multiset.
type Tally<K> = OrdMap<K, usize>;

fn count<K: Ord + Clone>(tally: &mut Tally<K>, key: K, added: bool) {
    match (tally.entry(key), added) {
        (Entry::Vacant(entry), _) => _ = entry.insert(1),
        (Entry::Occupied(mut entry), true) => *entry.get_mut() += 1,
        (Entry::Occupied(entry), false) if *entry.get() == 1 => _ = entry.remove(),
        (Entry::Occupied(mut entry), false) => *entry.get_mut() -= 1,
    }
}

fn recount<K: Ord + Clone>(tally: &mut Tally<K>, [old, new]: [Option<K>; 2]) {
    if old != new {
        old.into_iter().for_each(|key| count(tally, key, false));
        new.into_iter().for_each(|key| count(tally, key, true));
    }
}

fn regroup<V: Ord + Clone>(groups: &mut OrdMap<Id, OrdSet<V>>, [old, new]: [Option<(&Id, V)>; 2]) {
    if old == new {
        return;
    }
    if let Some((key, member)) = old
        && let Some(group) = groups.get_mut(key)
    {
        group.remove(&member);
        if group.is_empty() {
            groups.remove(key);
        }
    }
    if let Some((key, member)) = new {
        match groups.get_mut(key) {
            Some(group) => _ = group.insert(member),
            None => _ = groups.insert(key.clone(), OrdSet::unit(member)),
        }
    }
}

/// Each `update` takes an entity's old and new state.
impl Index {
    pub(super) fn update_clip(&mut self, id: &Id, states: [Option<&Clip>; 2]) {
        let placed = states.map(|clip| clip.map(|clip| (&clip.track_id, Placement::of(id, clip))));
        regroup(&mut self.by_track, placed);
        self.update_owner(Kind::Clip, id, states.map(|clip| clip?.owner.as_ref()));
        recount(&mut self.ends, states.map(|clip| Some(bits(clip?.end()))));
        recount(&mut self.orders, states.map(|clip| Some(clip?.order())));
        let nested = states.map(|clip| clip?.composition_id.clone());
        recount(&mut self.nested, nested);
        references::changes(states, |reference, added| {
            count(&mut self.referrers, (reference, id.clone()), added);
        });
    }

    pub(super) fn update_track(&mut self, id: &Id, states: [Option<&Track>; 2]) {
        self.update_owner(Kind::Track, id, states.map(|track| track?.owner.as_ref()));
        if let Some(old) = states[0] {
            self.track_counts[old.r#type as usize] -= 1;
        }
        if let Some(new) = states[1] {
            self.track_counts[new.r#type as usize] += 1;
        }
    }

    pub(super) fn update_marker(&mut self, id: &Id, states: [Option<&Marker>; 2]) {
        self.update_owner(
            Kind::Marker,
            id,
            states.map(|marker| marker?.owner.as_ref()),
        );
    }

    fn update_owner(&mut self, kind: Kind, id: &Id, owners: [Option<&Id>; 2]) {
        let memberships = owners.map(|owner| Some((owner?, id.clone())));
        regroup(&mut self.owned[kind as usize], memberships);
    }

    pub(super) fn owned_by(&self, owner: &str) -> Entities {
        let [tracks, clips, markers] = self.owned.each_ref().map(|by_owner| {
            let ids = by_owner.get(owner).into_iter().flatten();
            ids.cloned().collect()
        });
        Entities {
            tracks,
            clips,
            markers,
        }
    }

    pub(super) fn clips_on(&self, track: &str) -> impl Iterator<Item = &Id> {
        let placements = self.by_track.get(track).into_iter().flatten();
        placements.map(|placement| &placement.id)
    }

    /// The clips of a track that meet the span `from..=to`, and some that end shortly before.
    pub(super) fn clips_near(&self, track: &str, from: f64, to: f64) -> impl Iterator<Item = &Id> {
        self.by_track.get(track).into_iter().flat_map(move |set| {
            let magnitude_from = |least| {
                let next = set.range(Placement::first(least, 0.0)..).next();
                next.map(|placement| placement.magnitude)
            };
            let magnitudes =
                std::iter::successors(magnitude_from(0), move |m| magnitude_from(m + 1));
            magnitudes.flat_map(move |magnitude| {
                let longest = f64::from_bits(magnitude << MANTISSA_BITS);
                set.range(Placement::first(magnitude, from - longest)..)
                    .take_while(move |at| at.magnitude == magnitude && at.start <= bits(to))
                    .map(|placement| &placement.id)
            })
        })
    }

    /// The references to a clip, from those of the kind `first` on, and who holds them.
    pub(super) fn referrers(
        &self,
        clip: &Id,
        first: Via,
    ) -> impl Iterator<Item = (&Reference, &Id)> {
        let from = (Reference::new(clip, first), Id::default());
        let entries = self
            .referrers
            .range((Bound::Included(from), Bound::Unbounded));
        let entries = entries.map(|((reference, holder), _)| (reference, holder));
        entries.take_while(move |(reference, _)| reference.clip == *clip)
    }

    pub(super) fn last_clip_end(&self) -> f64 {
        f64::from_bits(self.ends.get_max().map_or(0, |(end, _)| *end))
    }

    pub(super) fn next_order(&self) -> Natural {
        let next = self.orders.get_max().map_or(0, |(order, _)| order + 1);
        Natural((next as f64).min(Range::HUGE))
    }

    pub(super) fn nested_scenes(&self) -> Vec<&str> {
        self.nested.keys().map(Id::as_str).collect()
    }
}
