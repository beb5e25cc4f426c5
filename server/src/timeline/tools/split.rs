//! Splitting a clip.
//!
//! Both parts keep all keyframes and actions, so those play exactly as in the whole, and
//! either can stand in for it as a parent or a target.

use std::collections::BTreeSet;

use super::clips::with_linked;
use super::lookup::refused;
use super::*;
use crate::timeline::evaluate::curves::{lerp, source_time, velocity};
use crate::timeline::references::{self, Reference, Via};

const MARGIN: f64 = 0.001;

tool! {
    /// Replaces a clip with two. Keyframes and actions carry on across the cut; expressions,
    /// modifiers and {time} start again in the right part.
    /// Returns `leftClipId`, `rightClipId`, `splitAt`, `originalClipId`, `withLinked`.
    pub struct SplitClip {
        clip_id: Id,
        /// Timeline seconds.
        split_time: Time,
        /// Also splits its linked clip. Default: true.
        with_linked: Option<bool>,
    }
}

fn is_inside(clip: &Clip, time: f64) -> bool {
    clip.start.0 + MARGIN < time && time < clip.end() - MARGIN
}

fn parts(whole: &Clip, time: f64) -> [Clip; 2] {
    let length = time - whole.start.0;
    let (mut left, mut right) = (whole.clone(), whole.clone());
    (left.duration, left.transition_out) = (Duration(length), None);
    (right.start, right.transition_in) = (Time(time), None);
    right.duration = Duration(whole.end() - time);

    let backwards = velocity(whole, 0.0) < 0.0;
    let cut = match whole.composition_id {
        Some(_) => source_time(whole, length),
        // With no source to run out of, each part gets its share of the range.
        None => {
            let before = if backwards {
                right.duration
            } else {
                left.duration
            };
            lerp(
                whole.in_point.0,
                whole.out_point(),
                before.0 / whole.duration.0,
            )
        }
    };
    let (lower, upper) = match backwards {
        false => (&mut left, &mut right),
        true => (&mut right, &mut left),
    };
    (lower.out_point, upper.in_point) = (Some(cut.into()), cut.into());

    for name in whole.keyframes.names() {
        let keys = right.keyframes.entry(name.into()).or_default();
        keys.update_where(|_| true, |key| key.time.0 -= length);
    }
    right.effects.update_where(Effect::is_figure, |figure| {
        let lane = figure.actions.get_or_insert_default();
        lane.update_where(|_| true, |action| action.start.0 -= length);
    });
    if let (Some(early), Some(late)) = (&mut left.notes, &mut right.notes) {
        early.retain(|note| note.time.0 < length);
        let rings_on = |note: &Note| note.time.0 + note.duration.0 > length;
        early.update_where(rings_on, |note| {
            note.duration.0 = (length - note.time.0).max(0.02)
        });
        late.retain(|note| note.time.0 >= length);
        late.update_where(|_| true, |note| note.time.0 -= length);
    }
    [left, right]
}

/// Returns the ids of the parts.
fn split(tx: &mut Transaction, id: &Id, time: f64) -> Checked<[Id; 2]> {
    let to_whole = |reference: &Reference| reference.clip == *id;
    let ids = parts(tx.find_clip(id)?, time).map(|mut part| {
        let part_id = tx.new_clip_id();
        references::redirect(&mut part, to_whole, |_| Some(&part_id));
        tx.put_clip(&part_id, Some(part.into()));
        part_id
    });
    tx.put_clip(id, None);
    for holder in tx.referrers(id).cloned().collect::<BTreeSet<_>>() {
        // The clip that the whole led into now follows the right part.
        let successor = |old: &Reference| ids.get(usize::from(old.via == Via::TransitionIn));
        tx.change_clip(&holder, |clip| {
            references::redirect(clip, to_whole, successor)
        });
    }
    Ok(ids)
}

impl Run for SplitClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let (id, time) = (&self.clip_id, self.split_time.0);
        let ids = with_linked(tx, id, self.with_linked)?;
        let clip = tx.find_clip(id)?;
        if !tx.find_track(&clip.track_id)?.visible {
            let message = "the clip's track is hidden; show it first";
            return Err(refused("TRACK_HIDDEN", message).under("clipId"));
        }
        if !is_inside(clip, time) {
            let (start, end) = (clip.start.0, clip.end());
            let message = format!("expected a timeline time between {start} and {end}, not {time}");
            return Err(Fault::new("OUT_OF_RANGE", message).under("splitTime"));
        }
        let [left, right] = split(tx, id, time)?;
        let is_cut = |id: &&Id| tx.clip(id).is_some_and(|clip| is_inside(clip, time));
        let linked = ids.get(1).filter(is_cut);
        let partner = linked.map(|id| split(tx, id, time)).transpose()?;
        let partner = partner.map(|[_, right]| right);
        if let Some(partner) = &partner {
            tx.change_clip(partner, |clip| clip.linked_clip_id = Some(right.clone()));
        }
        tx.change_clip(&right, |clip| clip.linked_clip_id = partner);
        let reply = reply! {
            "leftClipId": &*left, "rightClipId": &*right, "splitAt": time, "originalClipId": &**id,
            "withLinked": self.with_linked != Some(false),
        };
        Ok(reply.with_changes(tx))
    }
}
