//! One tool call's changes to a timeline: all or nothing, and in place.
//!
//! Invariant: the patch is derived from the old and new state of what was touched, so no
//! tool can journal anything but what it did.

use std::collections::BTreeSet;
use std::ops::Deref;

use super::model::{Clip, Id, List, Marker, Shared, Table, Track};
use super::touched::{Touched, note};
use super::view::Diff;
use super::{Entities, Timeline, references, rules};
use crate::error::Result;

/// What a tool knows besides its arguments.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub composition_id: &'a str,
    pub playhead: f64,
    /// Stamped on the tracks, clips and markers that are created.
    pub owner: Option<&'a str>,
    /// The scene's version before the edit.
    pub revision: u64,
    /// The caller keeps only a result's scalars, so its lists need not be built.
    pub scalars_only: bool,
    /// The session's other compositions.
    pub compositions: &'a dyn Fn(&str) -> Option<&'a Timeline>,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self {
            composition_id: "comp-1",
            playhead: 0.0,
            owner: None,
            revision: 1,
            scalars_only: false,
            compositions: &|_| None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Change {
    /// Strict RFC 6902, from the old JSON view to the new.
    pub patch: String,
    /// The same, backwards.
    pub inverse: String,
    pub created: Entities,
    pub updated: Entities,
    pub removed: Entities,
}

impl Change {
    pub fn is_empty(&self) -> bool {
        self.patch.len() <= "[]".len()
    }
}

/// A timeline in the middle of an edit. It reads as the [`Timeline`] so far.
pub struct Transaction<'t, 'c> {
    timeline: &'t mut Timeline,
    pub context: Context<'c>,
    touched: Touched,
}

impl Deref for Transaction<'_, '_> {
    type Target = Timeline;

    fn deref(&self) -> &Timeline {
        self.timeline
    }
}

impl Timeline {
    /// Runs `change`. If it fails, or leaves the timeline invalid, nothing changes.
    pub fn edit<T>(
        &mut self,
        context: Context,
        change: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<(T, Change)> {
        let mut transaction = Transaction {
            timeline: self,
            context,
            touched: Touched::default(),
        };
        let outcome = change(&mut transaction).and_then(|value| Ok((value, transaction.commit()?)));
        if outcome.is_err() {
            transaction.roll_back();
        }
        outcome
    }
}

/// A new id. The revision sets it apart from all that the scene ever had, and keeps new
/// entities together in the maps; the rest sets it apart from those of other scenes.
pub(super) fn new_id(prefix: &str, revision: u64) -> Id {
    const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    const RANDOM_BITS: u32 = 35;
    let number =
        u128::from(revision) << RANDOM_BITS | u128::from(fastrand::u64(..1 << RANDOM_BITS));
    let mut id = Id::new(prefix);
    id.push('-');
    for place in (0..=number.max(1).ilog2() / 5).rev() {
        id.push(DIGITS[(number >> (5 * place)) as usize % 32].into());
    }
    id
}

impl Transaction<'_, '_> {
    /// Removes the clips and markers of `owner`, and its tracks that this leaves empty.
    pub fn remove_owned(&mut self, owner: &str) {
        let mut owned = self.owned_by(owner);
        self.remove_clips(&owned.clips);
        owned
            .markers
            .iter()
            .for_each(|id| self.put_marker(id, None));
        owned.tracks.retain(|id| self.clips_on(id).next().is_none());
        self.remove_tracks(&owned.tracks);
    }

    /// Makes what `owner` owns nobody's.
    pub fn release_owned(&mut self, owner: &str) {
        let owned = self.owned_by(owner);
        for id in &owned.tracks {
            let released = changed(&self.tracks, id, |track| track.owner = None);
            self.put_track(id, released);
        }
        for id in &owned.clips {
            self.change_clip(id, |clip| clip.owner = None);
        }
        for id in &owned.markers {
            let released = changed(&self.markers, id, |marker| marker.owner = None);
            self.put_marker(id, released);
        }
    }

    pub(super) fn new_id(&self, prefix: &str) -> Id {
        new_id(prefix, self.context.revision)
    }

    fn unused_id<V>(&self, prefix: &str, table: &Table<V>) -> Id {
        let mut ids = std::iter::repeat_with(|| self.new_id(prefix));
        ids.find(|id| !table.contains_key(id)).unwrap_or_default()
    }

    fn owner(&self) -> Option<Id> {
        self.context.owner.map(Id::from)
    }

    pub(super) fn add_track(&mut self, mut track: Track) -> Id {
        let id = self.unused_id("track", &self.tracks);
        track.owner = self.owner();
        self.remember_track_order();
        self.timeline
            .composition
            .list_track(id.clone(), track.r#type);
        self.put_track(&id, Some(track.into()));
        id
    }

    pub(super) fn add_marker(&mut self, mut marker: Marker) -> Id {
        let id = self.unused_id("marker", &self.markers);
        marker.owner = self.owner();
        self.put_marker(&id, Some(marker.into()));
        id
    }

    pub(super) fn new_clip_id(&self) -> Id {
        self.unused_id("clip", &self.clips)
    }

    pub(super) fn add_clip(&mut self, clip: Clip) -> Id {
        let id = self.new_clip_id();
        self.add_clip_as(&id, clip);
        id
    }

    /// Adds a clip on top of all others.
    pub(super) fn add_clip_as(&mut self, id: &Id, mut clip: Clip) {
        clip.owner = self.owner();
        clip.order = Some(self.index.next_order());
        clip.complete();
        self.put_clip(id, Some(clip.into()));
    }

    pub(super) fn change_clip(&mut self, id: &Id, change: impl FnOnce(&mut Clip)) {
        let clip = changed(&self.clips, id, change);
        self.put_clip(id, clip);
    }

    pub(super) fn change_track(&mut self, id: &Id, change: impl FnOnce(&mut Track)) {
        let track = changed(&self.tracks, id, change);
        self.put_track(id, track);
    }

    /// Removes clips, and every reference to them.
    pub(super) fn remove_clips(&mut self, ids: &[Id]) {
        ids.iter().for_each(|id| self.put_clip(id, None));
        self.drop_broken_references(ids);
    }

    /// Drops the references to these clips that lead nowhere now.
    pub(super) fn drop_broken_references(&mut self, targets: &[Id]) {
        let mut holders = BTreeSet::new();
        for id in targets {
            let old = self
                .touched
                .clips
                .get(id)
                .and_then(|[old, _]| old.as_deref());
            // A clip that came and went in this transaction may have referrers too.
            let blank = Clip::default();
            let referrers = self.endangered(id, old.or(Some(&blank)), self.clip(id));
            let broken = referrers.filter(|(reference, holder)| !reference.resolves(self, holder));
            holders.extend(broken.map(|(_, holder)| holder.clone()));
        }
        for holder in holders {
            let mended = changed(&self.clips, &holder, |clip| {
                references::redirect(clip, |old| !old.resolves(self, &holder), |_| None);
            });
            self.put_clip(&holder, mended);
        }
    }

    /// Removes tracks that hold no clips.
    pub(super) fn remove_tracks(&mut self, ids: &[Id]) {
        if ids.is_empty() {
            return;
        }
        ids.iter().for_each(|id| self.put_track(id, None));
        self.remember_track_order();
        let gone = BTreeSet::from_iter(ids);
        let order = &mut self.timeline.composition.track_order;
        order.retain(|id| !gone.contains(id));
    }

    pub(super) fn set_track_order(&mut self, order: List<Id>) {
        self.remember_track_order();
        self.timeline.composition.track_order = order;
    }

    fn remember_track_order(&mut self) {
        let order = &self.timeline.track_order;
        self.touched
            .old_track_order
            .get_or_insert_with(|| order.clone());
    }

    pub(super) fn put_clip(&mut self, id: &Id, clip: Option<Shared<Clip>>) {
        let old = self.timeline.put_clip(id, clip.clone());
        note(&mut self.touched.clips, id, [old, clip]);
    }

    pub(super) fn put_track(&mut self, id: &Id, track: Option<Shared<Track>>) {
        let old = self.timeline.put_track(id, track.clone());
        note(&mut self.touched.tracks, id, [old, track]);
    }

    pub(super) fn put_marker(&mut self, id: &Id, marker: Option<Shared<Marker>>) {
        let old = self.timeline.put_marker(id, marker.clone());
        note(&mut self.touched.markers, id, [old, marker]);
    }

    pub(super) fn has_changed(&self) -> bool {
        self.touched.has_changes()
    }

    /// What has been created, updated and removed so far.
    pub(super) fn entities(&self) -> [Entities; 3] {
        self.touched.entities()
    }

    fn commit(&mut self) -> Result<Change> {
        rules::check(self, &self.touched).map_err(|fault| fault.in_timeline())?;
        let mut diff = Diff::default();
        self.touched.diff(self, &mut diff);
        let duration = self.settled_duration().into();
        if self.duration != duration {
            diff.field("duration", &self.duration, &duration);
        }
        let (patch, inverse, growth) = diff.finish()?;
        self.timeline.composition.duration = duration;
        self.timeline.size = self.size.saturating_add_signed(growth);
        let [created, updated, removed] = self.entities();
        Ok(Change {
            patch,
            inverse,
            created,
            updated,
            removed,
        })
    }

    fn roll_back(self) {
        let Self {
            timeline, touched, ..
        } = self;
        for (id, [old, _]) in touched.tracks {
            timeline.put_track(&id, old);
        }
        for (id, [old, _]) in touched.clips {
            timeline.put_clip(&id, old);
        }
        for (id, [old, _]) in touched.markers {
            timeline.put_marker(&id, old);
        }
        if let Some(order) = touched.old_track_order {
            timeline.composition.track_order = order;
        }
    }
}

/// A changed copy of an entity, if it exists.
fn changed<T: Clone>(
    table: &Table<Shared<T>>,
    id: &str,
    change: impl FnOnce(&mut T),
) -> Option<Shared<T>> {
    let mut entity = table.get(id)?.clone();
    change(&mut entity);
    Some(entity)
}
