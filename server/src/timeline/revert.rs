//! Comparing two states of a timeline, and taking the difference back in a third.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Id, Shared, Table};
use super::view::{Part, Writer, changed_entries};
use super::{Entities, Timeline, Transaction, references};
use crate::error::{Code, Error, Result, quoted};

impl Timeline {
    /// What `owner` owns that is new or different since `old`.
    pub fn owned_changed_since(&self, old: &Self, owner: &str) -> Entities {
        fn ids<V: PartialEq>(old: &Table<V>, new: &Table<V>, keep: impl Fn(&V) -> bool) -> Vec<Id> {
            let changed = changed_entries(old, new).filter(|(.., new)| new.is_some_and(&keep));
            changed.map(|(id, ..)| id.clone()).collect()
        }
        let owns = |it: &Option<Id>| it.as_deref() == Some(owner);
        Entities {
            tracks: ids(&old.tracks, &self.tracks, |it| owns(&it.owner)),
            clips: ids(&old.clips, &self.clips, |it| owns(&it.owner)),
            markers: ids(&old.markers, &self.markers, |it| owns(&it.owner)),
        }
    }

    /// For each entity, its place in [`Entities::lists`], its id, and a checksum of its JSON.
    pub fn checksums<'a>(
        &'a self,
        entities: &'a Entities,
    ) -> impl Iterator<Item = (usize, &'a Id, u64)> {
        let tables: [&dyn Part; 3] = [&self.tracks, &self.clips, &self.markers];
        let kinds = entities.lists().into_iter().enumerate();
        kinds.flat_map(move |(kind, ids)| {
            ids.iter().filter_map(move |id| {
                let text = Writer::text_of(tables[kind].child(id)?, 512);
                Some((kind, id, crc32fast::hash(text.as_bytes()).into()))
            })
        })
    }
}

impl Transaction<'_, '_> {
    /// Takes back what became of tracks, clips and markers from `before` to `after`.
    ///
    /// It fails if one of them has changed again, or if that would leave a dangling reference.
    /// `force` overrides such changes, but for two: what has been deleted stays so, and so does
    /// a track with other clips on it.
    pub fn revert(&mut self, before: &Timeline, after: &Timeline, force: bool) -> Result<()> {
        let tracks = former(
            "track",
            (&before.tracks, &after.tracks),
            &self.tracks,
            force,
        )?;
        let clips = former("clip", (&before.clips, &after.clips), &self.clips, force)?;
        let markers = former(
            "marker",
            (&before.markers, &after.markers),
            &self.markers,
            force,
        )?;

        for (id, marker) in markers {
            self.put_marker(id, marker);
        }
        let (kept, made): (Vec<_>, Vec<_>) = tracks.into_iter().partition(|(_, it)| it.is_some());
        for (id, track) in kept {
            self.put_track(id, track);
        }
        let ids: Vec<Id> = clips.iter().map(|(id, _)| Id::clone(id)).collect();
        for (id, clip) in clips {
            if !force
                || clip
                    .as_ref()
                    .is_none_or(|it| self.tracks.contains_key(&it.track_id))
            {
                self.put_clip(id, clip);
            }
        }
        for (id, _) in made {
            if !force || self.clips_on(id).next().is_none() {
                self.put_track(id, None);
            }
        }
        self.revert_track_order(before, after);
        if force {
            self.mend(&ids);
        }
        Ok(())
    }

    /// Drops the references from and to these clips that lead nowhere.
    fn mend(&mut self, ids: &[Id]) {
        for id in ids {
            let mut clip = self.clips.get(id).cloned();
            if let Some(clip) = &mut clip {
                references::redirect(clip, |reference| !reference.resolves(self, id), |_| None);
            }
            self.put_clip(id, clip);
        }
        self.drop_broken_references(ids);
    }

    /// Lists exactly the tracks that there are, each that came back below its old neighbour.
    fn revert_track_order(&mut self, before: &Timeline, after: &Timeline) {
        if before.track_order == after.track_order {
            return;
        }
        let mut order: Vec<&Id> = self.track_order.iter().collect();
        order.retain(|id| self.tracks.contains_key(*id));
        let listed = BTreeSet::from_iter(order.iter().copied());

        let stayed = |id: &&Id| {
            listed.contains(id) && before.tracks.contains_key(*id) && after.tracks.contains_key(*id)
        };
        let [then, since] = [before, after].map(|it| it.track_order.iter().filter(stayed));
        if then.clone().ne(since) {
            let places = order.iter_mut().filter(|id| stayed(id));
            places.zip(then).for_each(|(place, id)| *place = id);
        }

        let mut below: BTreeMap<Option<&Id>, Vec<&Id>> = BTreeMap::new();
        let mut neighbour = None;
        for id in before.track_order.iter() {
            if listed.contains(id) {
                neighbour = Some(id);
            } else if self.tracks.contains_key(id) {
                below.entry(neighbour).or_default().push(id);
            }
        }
        let places = [None].into_iter().chain(order.into_iter().map(Some));
        let order =
            places.flat_map(|id| id.into_iter().chain(below.remove(&id).unwrap_or_default()));
        let order = order.cloned().collect();
        self.set_track_order(order);
    }
}

/// Each entity that differs between two tables, with its state in the first.
type Former<'a, T> = Vec<(&'a Id, Option<Shared<T>>)>;

fn former<'a, T: PartialEq + Clone>(
    what: &str,
    (before, after): (&'a Table<Shared<T>>, &'a Table<Shared<T>>),
    now: &Table<Shared<T>>,
    force: bool,
) -> Result<Former<'a, T>> {
    let mut former = Vec::new();
    for (id, old, new) in changed_entries(before, after) {
        let current = now.get(id);
        if current != new && !force {
            let fate = if current.is_some() {
                "changed"
            } else {
                "removed"
            };
            let message = format!("the {what} {} has been {fate} since", quoted(id));
            return Err(Error::new(
                Code::FailedPrecondition,
                "STEP_CONFLICT",
                message,
            ));
        }
        if current.is_some() || new.is_none() {
            former.push((id, old.cloned()));
        }
    }
    Ok(former)
}
