//! A timeline as a [`Document`]: how patches, replay and undo edit its JSON view.
//!
//! Invariant: the typed values change only when a patch settles, valid and in normal form.

use super::model::{Clip, Composition, Id, Instrument, TrackType};
use super::touched::Touched;
use super::view::{Diff, Overlay, Part, Writer};
use super::{Timeline, rules};
use crate::document::{Document, Edit, Json, Pointer, Shape};
use crate::error::Result;

impl Document for Timeline {
    fn shape(&self, path: &Pointer) -> Option<Shape> {
        Some(Overlay::see(self.pending.as_ref(), &self.composition, path)?.shape())
    }

    fn get(&self, path: &Pointer) -> Option<Json> {
        Some(Overlay::see(self.pending.as_ref(), &self.composition, path)?.to_json())
    }

    fn apply(&mut self, edit: Edit) -> Result<Edit> {
        let base = &self.composition;
        let overlay = self.pending.get_or_insert_with(|| Overlay::over(base));
        let (inverse, growth) = overlay.apply(base, edit)?;
        self.size = self.size.saturating_add_signed(growth);
        Ok(inverse)
    }

    fn settle(&mut self) -> Result<Vec<Edit>> {
        let Some(overlay) = &self.pending else {
            return Ok(Vec::new());
        };
        let (settled, given, touched) = self.absorb(overlay)?;
        let mut edits = Vec::new();
        overlay.corrections(&given, &Pointer::ROOT, &mut edits);
        if given != settled.composition {
            edits.extend(edits_between(&given, &settled.composition)?);
        }
        for (id, out_point) in touched.kept_out_points() {
            if !states_out_point(overlay, id) {
                let path = Pointer::ROOT.key("clips").key(id).key("outPoint");
                edits.push(Edit::Set(path, out_point.to_json()));
            }
        }
        if edits.is_empty() {
            *self = settled;
        }
        Ok(edits)
    }

    fn nested_scenes(&self) -> Vec<&str> {
        self.index.nested_scenes()
    }

    fn size(&self) -> usize {
        self.size
    }

    fn to_text(&self) -> String {
        match self.pending {
            None => Writer::text_of(&self.composition, self.size + 1),
            Some(_) => self.get(&Pointer::ROOT).unwrap_or_default().to_text(),
        }
    }

    fn share(&self) -> Box<dyn Document> {
        Box::new(self.clone())
    }
}

impl Timeline {
    /// Checks `content` and fills in its defaults. Null gives an empty timeline.
    pub fn open(content: &Json) -> Result<Self> {
        let empty = Self::new(Composition::default(), []);
        if matches!(content, Json::Null) {
            return Ok(empty);
        }
        let (mut timeline, ..) = empty.absorb(&Overlay::Raw(content.clone()))?;
        timeline.size = Writer::text_of(&timeline.composition, content.text_len()).len();
        Ok(timeline)
    }

    /// The timeline that `overlay` leads to, its composition before what is derived was
    /// brought up to date, and what changed.
    fn absorb(&self, overlay: &Overlay) -> Result<(Self, Composition, Touched)> {
        let mut given = self.composition.clone();
        given.absorb(overlay).map_err(|fault| fault.in_timeline())?;
        let mut touched = Touched::between(self, &given);
        let mut next = Self {
            composition: given.clone(),
            index: self.index.clone(),
            size: self.size,
            pending: None,
        };
        next.complete_entities(overlay, &mut touched);
        next.complete_track_order(&touched);
        let is_new = matches!(overlay, Overlay::Raw(_)) || next.duration != self.duration;
        if is_new && states_duration(overlay) && next.duration.0 != next.settled_duration() {
            next.composition.fixed_duration = true;
        }
        next.composition.duration = next.settled_duration().into();
        rules::check(&next, &touched).map_err(|fault| fault.in_timeline())?;
        Ok((next, given, touched))
    }

    /// Fills in the defaults of the changed entities, and indexes them.
    fn complete_entities(&mut self, overlay: &Overlay, touched: &mut Touched) {
        let (composition, index) = (&mut self.composition, &mut self.index);
        for (id, [old, new]) in &mut touched.tracks {
            if let Some(track) = new.as_mut().filter(|track| track.r#type == TrackType::Midi) {
                track.instrument.get_or_insert_with(Instrument::default);
                composition.tracks.insert(id.clone(), track.clone());
            }
            index.update_track(id, [old.as_deref(), new.as_deref()]);
        }
        for (id, [old, new]) in &touched.markers {
            index.update_marker(id, [old.as_deref(), new.as_deref()]);
        }
        // Clips without an order go last, so that they land on top of all that have one.
        let mut clips: Vec<_> = touched.clips.iter_mut().collect();
        clips.sort_by_key(|(_, [_, new])| new.as_ref().is_some_and(|clip| clip.order.is_none()));
        for (id, [old, new]) in clips {
            if let Some(given) = new {
                let mut complete = Clip::clone(given);
                let is_stale = |old: &Clip| given.has_stale_out_point(old);
                if old.as_deref().is_some_and(is_stale) && !states_out_point(overlay, id) {
                    complete.out_point = None;
                }
                complete.complete();
                complete.order.get_or_insert_with(|| index.next_order());
                if complete != **given {
                    *given = complete.into();
                    composition.clips.insert(id.clone(), given.clone());
                }
            }
            index.update_clip(id, [old.as_deref(), new.as_deref()]);
        }
    }

    /// Lists new tracks that the patch did not, and unlists those that it removed.
    fn complete_track_order(&mut self, touched: &Touched) {
        let listed = touched.listings_gained(self);
        let (mut unlisted, mut stale) = (Vec::new(), false);
        for (id, [old, new]) in &touched.tracks {
            match (old, new, listed.get(id).unwrap_or(&0)) {
                (None, Some(track), 0) => unlisted.push((id, track.r#type)),
                (Some(_), None, 0) => stale = true,
                _ => {}
            }
        }
        let composition = &mut self.composition;
        if stale {
            let gone =
                |id: &Id| touched.tracks.contains_key(id) && !composition.tracks.contains_key(id);
            composition.track_order.retain(|id| !gone(id));
        }
        for (id, r#type) in unlisted {
            composition.list_track(id.clone(), r#type);
        }
    }
}

/// Whether a patch gives a duration, and leaves open whether it is fixed.
fn states_duration(overlay: &Overlay) -> bool {
    let gives = |name| match overlay {
        Overlay::Raw(content) => content.child(name).is_some_and(|v| *v != Json::Null),
        _ => (overlay.members()).any(|(key, change)| key == name && change.is_some()),
    };
    gives("duration") && !gives("fixedDuration")
}

/// Whether a patch writes a clip's `outPoint`, or a whole value that holds it.
fn states_out_point(overlay: &Overlay, clip: &str) -> bool {
    let mut path = ["clips", clip, "outPoint"].into_iter();
    let written = path.try_fold(overlay, |overlay, key| match overlay {
        Overlay::Members(members, _) => members.get(key)?.as_ref(),
        whole => Some(whole),
    });
    written.is_some()
}

fn edits_between(old: &Composition, new: &Composition) -> Result<Vec<Edit>> {
    let mut diff = Diff::default();
    old.diff(new, &mut diff);
    let patch = Json::parse(&diff.finish()?.0)?;
    let operations = patch.as_array().into_iter().flat_map(|all| all.iter());
    let edits = operations.map(|operation| {
        let text = |name| operation.child(name).and_then(Json::as_str);
        let path = Pointer::parse(text("path").unwrap_or_default())?;
        Ok(match (text("op"), operation.child("value").cloned()) {
            (Some("add"), Some(value)) => Edit::insert(path, value),
            (_, Some(value)) => Edit::Set(path, value),
            (_, None) => Edit::Remove(path),
        })
    });
    edits.collect()
}
