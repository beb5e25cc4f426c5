//! Transitions between clips.

use super::lookup::refused;
use super::*;
use crate::timeline::catalog::transitions::default_duration;
use crate::timeline::view::choices;

choices! {
    ClipEdge { In = "in", Out = "out" }
}

tool! {
    /// Adds a transition between two clips of a track, centred on the first one's end.
    /// Returns `clipAId`, `clipBId`, `type`, `duration`.
    pub struct AddTransition {
        /// The outgoing clip.
        clip_a_id: Id,
        /// The incoming clip, which should start where the other ends.
        clip_b_id: Id,
        /// crossfade (the default), dip-to-black, wipe-left, slide-up, push-right, circle-iris,
        /// zoom-in and more.
        r#type: Option<Str>,
        /// Default: the type's own.
        duration: Option<Time>,
    }

    /// Removes a transition from both its clips. Returns `clipId`, `edge`, `removed`.
    pub struct RemoveTransition {
        clip_id: Id,
        edge: ClipEdge,
    }
}

fn clear(tx: &mut Transaction, id: &Id, edge: ClipEdge) {
    let slot = |clip: &mut Clip, edge| match edge {
        ClipEdge::In => clip.transition_in.take(),
        ClipEdge::Out => clip.transition_out.take(),
    };
    let mut removed = None;
    tx.change_clip(id, |clip| removed = slot(clip, edge));
    if let Some(removed) = removed {
        let opposite = [ClipEdge::Out, ClipEdge::In][edge as usize];
        tx.change_clip(&removed.linked_clip_id, |clip| _ = slot(clip, opposite));
    }
}

/// Drops the transitions of a clip that no longer touches their other clip.
pub fn drop_loose(tx: &mut Transaction, id: &Id) {
    let Some(clip) = tx.clip(id) else { return };
    let other = |half: &Option<Shared<Transition>>| tx.clip(&half.as_ref()?.linked_clip_id);
    let loose = [
        (
            ClipEdge::In,
            other(&clip.transition_in).is_some_and(|a| !a.leads_into(clip)),
        ),
        (
            ClipEdge::Out,
            other(&clip.transition_out).is_some_and(|b| !clip.leads_into(b)),
        ),
    ];
    for (edge, _) in loose.into_iter().filter(|(_, loose)| *loose) {
        clear(tx, id, edge);
    }
}

impl Run for AddTransition {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let (a_id, b_id) = (&self.clip_a_id, &self.clip_b_id);
        let r#type = self.r#type.unwrap_or("crossfade".into());
        let default = default_duration(&r#type).under("type")?;
        let duration = self.duration.map(f64::from).filter(|given| *given > 0.0);
        let duration = duration.unwrap_or(default);
        let a = tx.editable_clip(a_id).under("clipAId")?;
        let b = tx.editable_clip(b_id).under("clipBId")?;
        let problem = match tx.find_track(&a.track_id)?.r#type {
            _ if a_id == b_id => Some(("clipBId", "name two different clips")),
            _ if a.track_id != b.track_id => Some(("clipBId", "both clips must be on one track")),
            _ if b.start < a.start => Some(("clipBId", "this clip starts first; swap the two")),
            TrackType::Midi => Some(("clipAId", "MIDI tracks take no transitions")),
            TrackType::Audio if r#type != "crossfade" => {
                Some(("type", "audio takes only crossfade"))
            }
            _ => None,
        };
        if let Some((argument, message)) = problem {
            return Err(Fault::new("INVALID_TRANSITION", message).under(argument));
        }
        clear(tx, a_id, ClipEdge::Out);
        clear(tx, b_id, ClipEdge::In);
        let id = tx.new_id("transition");
        let half = |other: &Id| {
            Some(Shared::from(Transition {
                id: id.clone(),
                r#type: r#type.clone(),
                duration: Duration(duration.max(0.1)),
                linked_clip_id: other.clone(),
            }))
        };
        tx.change_clip(a_id, |clip| clip.transition_out = half(b_id));
        tx.change_clip(b_id, |clip| clip.transition_in = half(a_id));
        let reply = reply! {
            "clipAId": &**a_id, "clipBId": &**b_id, "type": &*r#type, "duration": duration,
        };
        Ok(reply.with_changes(tx))
    }
}

impl Run for RemoveTransition {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let clip = tx.editable_clip(&self.clip_id).under("clipId")?;
        if [&clip.transition_in, &clip.transition_out][self.edge as usize].is_none() {
            let message = "the clip has no transition at that edge";
            return Err(refused("NO_TRANSITION", message).under("edge"));
        }
        clear(tx, &self.clip_id, self.edge);
        let reply = reply! { "clipId": &*self.clip_id, "edge": self.edge, "removed": true };
        Ok(reply.with_changes(tx))
    }
}
