//! Timelines: the typed model, the tools that edit it, and its picture at any time.
//!
//! A [`Timeline`] changes in two ways. Tools edit typed values in a [`Transaction`], and the
//! JSON patch is derived from them. Patches edit its JSON view, through [`Document`], and
//! the typed values are derived from that. Both end in the same rules.
//!
//! Invariant: no I/O. A settled timeline is valid, and an edit costs what it touches.
//!
//! [`Document`]: crate::document::Document

pub mod catalog;
pub mod evaluate;
mod expression;
mod index;
pub mod model;
mod patching;
pub mod reference;
mod references;
mod revert;
mod rules;
pub mod tools;
mod touched;
mod transaction;
mod view;
mod wiring;

#[cfg(test)]
mod tests;

use std::ops::Deref;

pub use evaluate::{Frame, evaluate};
pub use transaction::{Change, Context, Transaction};

use index::Index;
use model::{Clip, Composition, Id, Marker, Shared, Track, TrackType};
use references::{Reference, Via};
use view::{Overlay, Writer};

pub const SCHEMA: &str = "scened.timeline.v1";

/// A composition with its indexes. It reads as a [`Composition`], and clones in constant time.
#[derive(Clone, Debug)]
pub struct Timeline {
    composition: Composition,
    index: Index,
    /// The length of its JSON, pending edits included.
    size: usize,
    /// The edits of a patch that has not settled yet.
    pending: Option<Overlay>,
}

/// The JSON text of any value of the [`model`].
pub fn json_of(value: &impl view::Part) -> String {
    Writer::text_of(value, 0)
}

/// Ids, by kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Entities {
    pub tracks: Vec<Id>,
    pub clips: Vec<Id>,
    pub markers: Vec<Id>,
}

impl Entities {
    pub fn is_empty(&self) -> bool {
        self.tracks.is_empty() && self.clips.is_empty() && self.markers.is_empty()
    }

    pub fn lists(&self) -> [&[Id]; 3] {
        [&self.tracks, &self.clips, &self.markers]
    }

    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.lists().into_iter().flatten()
    }

    pub fn extend(&mut self, more: &Self) {
        self.tracks.extend_from_slice(&more.tracks);
        self.clips.extend_from_slice(&more.clips);
        self.markers.extend_from_slice(&more.markers);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Id) -> bool) {
        for ids in [&mut self.tracks, &mut self.clips, &mut self.markers] {
            ids.retain(&mut keep);
        }
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Track,
    Clip,
    Marker,
}

impl Deref for Timeline {
    type Target = Composition;

    fn deref(&self) -> &Composition {
        &self.composition
    }
}

impl Timeline {
    /// The composition that a session starts with, `comp-1`.
    pub fn first() -> Self {
        let name = "Comp 1".into();
        let tracks = [
            ("video-2".into(), Track::new(TrackType::Video, "Video 2")),
            ("video-1".into(), Track::new(TrackType::Video, "Video 1")),
            ("audio-1".into(), Track::new(TrackType::Audio, "Audio")),
        ];
        let settings = Composition {
            name,
            ..Composition::default()
        };
        Self::new(settings, tracks)
    }

    /// `settings` holds no entities.
    fn new(settings: Composition, tracks: impl IntoIterator<Item = (Id, Track)>) -> Self {
        let mut timeline = Self {
            composition: settings,
            index: Index::default(),
            size: 0,
            pending: None,
        };
        for (id, track) in tracks {
            timeline.composition.track_order.push(id.clone());
            timeline.put_track(&id, Some(track.into()));
        }
        timeline.size = Writer::text_of(&timeline.composition, 0).len();
        timeline
    }

    pub fn clip(&self, id: &str) -> Option<&Clip> {
        self.clips.get(id).map(Deref::deref)
    }

    /// The tracks, top first.
    pub fn ordered_tracks(&self) -> impl Iterator<Item = (&Id, &Track)> {
        let ids = self.track_order.iter();
        ids.filter_map(|id| Some((id, &**self.tracks.get(id)?)))
    }

    /// In no particular order.
    pub fn clips_on(&self, track: &str) -> impl Iterator<Item = (&Id, &Clip)> {
        let ids = self.index.clips_on(track);
        ids.filter_map(|id| Some((id, self.clip(id)?)))
    }

    /// The clips of a track that start by `to` and end after `from`.
    pub fn clips_within(
        &self,
        track: &str,
        from: f64,
        to: f64,
    ) -> impl Iterator<Item = (&Id, &Clip)> {
        let ids = self.index.clips_near(track, from, to);
        let clips = ids.filter_map(|id| Some((id, self.clip(id)?)));
        clips.filter(move |(_, clip)| clip.start.0 <= to && clip.end() > from)
    }

    /// Zero if there are no clips.
    pub fn last_clip_end(&self) -> f64 {
        self.index.last_clip_end()
    }

    pub fn owned_by(&self, owner: &str) -> Entities {
        self.index.owned_by(owner)
    }

    /// The clips that refer to this one, as their parent, target, link or in any other way.
    pub fn referrers<'a>(&'a self, clip: &'a Id) -> impl Iterator<Item = &'a Id> {
        let referrers = self.index.referrers(clip, Via::Parent);
        referrers.map(|(_, holder)| holder)
    }

    /// The references that the change of a clip from `old` to `new` may have broken.
    fn endangered<'a>(
        &'a self,
        id: &'a Id,
        old: Option<&Clip>,
        new: Option<&Clip>,
    ) -> impl Iterator<Item = (&'a Reference, &'a Id)> + use<'a> {
        let first = old.and_then(|old| match new {
            None => Some(Via::Parent),
            Some(new) => {
                let same = new.has_properties_of(old)
                    && new.track_id == old.track_id
                    && new.transition_in == old.transition_in
                    && new.transition_out == old.transition_out;
                (!same).then_some(Via::TransitionIn)
            }
        });
        (first.into_iter()).flat_map(move |first| self.index.referrers(id, first))
    }

    /// Like its siblings below, sets or removes an entity and returns its old state.
    fn put_clip(&mut self, id: &Id, clip: Option<Shared<Clip>>) -> Option<Shared<Clip>> {
        let old = self.composition.clips.put(id, clip.clone());
        self.index
            .update_clip(id, [old.as_deref(), clip.as_deref()]);
        old
    }

    fn put_track(&mut self, id: &Id, track: Option<Shared<Track>>) -> Option<Shared<Track>> {
        let old = self.composition.tracks.put(id, track.clone());
        self.index
            .update_track(id, [old.as_deref(), track.as_deref()]);
        old
    }

    fn put_marker(&mut self, id: &Id, marker: Option<Shared<Marker>>) -> Option<Shared<Marker>> {
        let old = self.composition.markers.put(id, marker.clone());
        self.index
            .update_marker(id, [old.as_deref(), marker.as_deref()]);
        old
    }

    /// What `duration` is once a change has ended.
    fn settled_duration(&self) -> f64 {
        match self.fixed_duration {
            true => self.duration.0,
            false => (self.last_clip_end() + 10.0).max(60.0),
        }
    }
}
