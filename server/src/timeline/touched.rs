//! What one change touched, with its old and new states. The rules, the patch, the lists
//! of entities and rolling back all start from this.

use std::collections::BTreeMap;

use super::Entities;
use super::model::{Clip, Composition, Id, List, Marker, NonNegative, Shared, Table, Track};
use super::view::{Diff, Part, changed_entries};

/// For each id, the old and the new state. `None`: it did not, or does not, exist.
pub(super) type States<T> = BTreeMap<Id, [Option<Shared<T>>; 2]>;

#[derive(Default)]
pub(super) struct Touched {
    pub(super) tracks: States<Track>,
    pub(super) clips: States<Clip>,
    pub(super) markers: States<Marker>,
    pub(super) old_track_order: Option<List<Id>>,
}

/// Notes that an entity went from `old` to `new`, perhaps not for the first time.
pub(super) fn note<T>(states: &mut States<T>, id: &Id, [old, new]: [Option<Shared<T>>; 2]) {
    states.entry(id.clone()).or_insert([old, None])[1] = new;
}

impl Touched {
    pub(super) fn between(old: &Composition, new: &Composition) -> Self {
        fn states<T: Clone + PartialEq>(
            old: &Table<Shared<T>>,
            new: &Table<Shared<T>>,
        ) -> States<T> {
            let changed = changed_entries(old, new);
            changed
                .map(|(id, old, new)| (id.clone(), [old.cloned(), new.cloned()]))
                .collect()
        }
        Self {
            tracks: states(&old.tracks, &new.tracks),
            clips: states(&old.clips, &new.clips),
            markers: states(&old.markers, &new.markers),
            old_track_order: Some(old.track_order.clone()),
        }
    }

    pub(super) fn has_changes(&self) -> bool {
        let mut all = fates(&self.clips)
            .chain(fates(&self.tracks))
            .chain(fates(&self.markers));
        all.next().is_some()
    }

    /// What was created, updated and removed.
    pub(super) fn entities(&self) -> [Entities; 3] {
        let mut all = <[Entities; 3]>::default();
        fates(&self.tracks).for_each(|(fate, id)| all[fate].tracks.push(id.clone()));
        fates(&self.clips).for_each(|(fate, id)| all[fate].clips.push(id.clone()));
        fates(&self.markers).for_each(|(fate, id)| all[fate].markers.push(id.clone()));
        all
    }

    /// For each track id, how many more times the order lists it now.
    pub(super) fn listings_gained<'a>(&'a self, now: &'a Composition) -> BTreeMap<&'a Id, isize> {
        let mut gained = BTreeMap::new();
        let old = self.old_track_order.iter();
        for step in old.flat_map(|old| old.steps_to(&now.track_order)) {
            for (id, change) in [(step.before(), -1), (step.after(), 1)] {
                if let Some(id) = id {
                    *gained.entry(id).or_default() += change;
                }
            }
        }
        gained
    }

    /// The out points that a patch must state although they stay, since replaying it or
    /// taking it back would move them otherwise.
    pub(super) fn kept_out_points(&self) -> impl Iterator<Item = (&Id, &NonNegative)> {
        self.clips.iter().filter_map(|(id, [old, new])| {
            let (old, new) = (old.as_deref()?, new.as_deref()?);
            let would_move = new.has_stale_out_point(old) || old.has_stale_out_point(new);
            Some((id, new.out_point.as_ref().filter(|_| would_move)?))
        })
    }

    pub(super) fn diff(&self, now: &Composition, diff: &mut Diff) {
        diff_table(diff, "tracks", &self.tracks, now.tracks.len());
        if let Some(old) = &self.old_track_order {
            diff.field("trackOrder", old, &now.track_order);
        }
        diff_table(diff, "clips", &self.clips, now.clips.len());
        for (id, out_point) in self.kept_out_points() {
            let restate = |diff: &mut Diff| diff.replace(out_point, out_point);
            diff.within("clips", |diff| {
                diff.within(id, |diff| diff.within("outPoint", restate));
            });
        }
        diff_table(diff, "markers", &self.markers, now.markers.len());
    }
}

/// Each id that changed, and whether it was created (0), updated (1) or removed (2).
fn fates<T: PartialEq>(states: &States<T>) -> impl Iterator<Item = (usize, &Id)> {
    states.iter().filter_map(|(id, states)| match states {
        [None, Some(_)] => Some((0, id)),
        [Some(old), Some(new)] if old != new => Some((1, id)),
        [Some(_), None] => Some((2, id)),
        _ => None,
    })
}

fn diff_table<T: Part + Clone>(diff: &mut Diff, name: &str, states: &States<T>, new_len: usize) {
    if states.is_empty() {
        return;
    }
    diff.within(name, |diff| {
        let mut old_len = new_len;
        for (id, [old, new]) in states {
            old_len = old_len + usize::from(old.is_some()) - usize::from(new.is_some());
            diff.member(id, old.as_ref(), new.as_ref());
        }
        diff.count_commas(old_len, new_len);
    });
}
