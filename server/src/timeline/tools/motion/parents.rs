//! Nulls, and which clip follows which.

use std::collections::BTreeSet;

use super::*;
use crate::timeline::catalog::easings::Ease;
use crate::timeline::catalog::properties;
use crate::timeline::evaluate::curves::keyed;
use crate::timeline::evaluate::placement::Placement;
use crate::timeline::references::{Reference, Via};
use crate::timeline::rules::check_chain;
use crate::timeline::tools::keyframes::write_key;
use crate::timeline::tools::lookup::refused;
use crate::timeline::tools::reply::or_null;

choices! {
    Operation { Set = "set", Clear = "clear" }
}

tool! {
    /// Adds an invisible clip for others to follow. Returns `clipId`, `trackId`, `startTime`,
    /// `duration`, `name`, `sourceType`, `operation`, `graphRevisionBefore`, `graphRevisionAfter`.
    pub struct CreateMotionNull {
        /// Default: the top visible, unlocked video track.
        track_id: Option<Id>,
        /// Timeline seconds. Default: the playhead.
        #[serde(alias = "start", alias = "newStartTime")]
        start_time: Option<Time>,
        /// Default: 5.
        duration: Option<Span>,
        name: Option<Str>,
    }

    /// Adds a null that spans the given clips and makes it their parent, so that they move as
    /// one. Returns `clipId`, `trackId`, `startTime`, `duration`, `name`, `sourceType`,
    /// `timelineTime`, `operation`, `graphRevisionBefore`, `graphRevisionAfter`.
    pub struct CreateMotionNullAndParent {
        /// 1 to 100.
        clip_ids: Vec<Id>,
        /// Default: the top visible, unlocked video track.
        track_id: Option<Id>,
        /// When the clips keep their place. Default: the playhead.
        timeline_time: Option<Time>,
        /// How long the null lasts at least, from then. Default: 5.
        duration: Option<Span>,
        name: Option<Str>,
    }

    /// Makes a clip follow another's position, scale and rotation, or stop. It keeps its place
    /// at the playhead. Returns `operation`, `childClipId`, `parentClipId`.
    pub struct SetMotionParent {
        operation: Operation,
        child_clip_id: Id,
        /// For set.
        parent_clip_id: Option<Id>,
    }
}

/// Changes the parent of `id` and keeps where it stands at `time`.
fn reparent(tx: &mut Transaction, id: &Id, parent: Option<&Id>, time: f64) -> Checked {
    let child = tx.find_clip(id)?;
    if child.parent_clip_id.as_ref() == parent {
        return Ok(());
    }
    let mut frame = Placement::FRAME;
    if let Some(parent) = parent {
        frame = Placement::world(tx, tx.find_clip(parent)?, time);
        check_chain(tx, id, &Reference::new(parent, Via::Parent), true)?;
    }
    let flat = || {
        refused(
            "PARENT_SCALE_ZERO",
            "the parent's scale is 0 at that time; change it",
        )
    };
    let local = frame
        .local_for(Placement::world(tx, child, time))
        .ok_or_else(flat)?;
    let (half, local_time) = (tx.half_size(), time - child.start.0);
    let opacity = keyed(child, "opacity", local_time).unwrap_or(child.opacity.0);
    let values = [
        ("position.x", local.position[0] / half[0]),
        ("position.y", local.position[1] / half[1]),
        ("scale.all", local.scale[0]),
        ("scale.x", local.scale[1]),
        ("scale.y", local.scale[2]),
        ("rotation.z", local.rotation),
        ("opacity", opacity.clamp(0.0, 1.0)),
    ];
    let is_keyed = values
        .iter()
        .any(|(name, _)| child.keyframes.contains_key(*name));
    tx.change_clip(id, |clip| {
        clip.parent_clip_id = parent.cloned();
        for (name, value) in values {
            if is_keyed {
                set_key(clip, name, clip.clamp(local_time), value + 0.0);
            } else if let Some(field) = properties::field_mut(clip, name) {
                field.set_number(value + 0.0);
            }
        }
    });
    Ok(())
}

/// A key that is already there keeps its easing.
fn set_key(clip: &mut Clip, name: &str, time: f64, value: f64) {
    let keys = clip.keyframes.get_mut(name);
    match keys.and_then(|keys| keys.get_mut(Key::search(keys, time).ok()?)) {
        Some(key) => key.value = value.into(),
        None => _ = write_key(clip, name, time, value.into(), Ease::Basic(Easing::Linear)),
    }
}

fn add_null(tx: &mut Transaction, mut null: Clip, name: &Option<Str>) -> Checked<Id> {
    null.name = name_or(name, "Null", 120).under("name")?;
    Ok(tx.add_clip(null))
}

fn describe(tx: &Transaction, id: &Id, operation: &str) -> Checked<Reply> {
    let [before, after] = [0, 1].map(|step| (tx.context.revision + step).to_string());
    let reply = summary(tx, id)?.with("operation", operation);
    Ok((reply.with("graphRevisionBefore", &*before)).with("graphRevisionAfter", &*after))
}

impl Run for CreateMotionNull {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let (track, start) = (
            tx.visible_track_for(self.track_id)?,
            tx.start_at(self.start_time),
        );
        let null = clips::new_clip(
            ClipKind::MotionNull,
            track,
            start,
            self.duration.map(Into::into),
        );
        let id = add_null(tx, null, &self.name)?;
        describe(tx, &id, "create-motion-null")
    }
}

impl Run for CreateMotionNullAndParent {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        check_count(self.clip_ids.len(), 1, 100).under("clipIds")?;
        let time = tx.start_at(self.timeline_time).0;
        let (mut start, mut end) = (time, time + self.duration.map_or(5.0, f64::from));
        let mut seen = BTreeSet::new();
        for (index, id) in self.clip_ids.iter().enumerate() {
            let child = match seen.insert(id) {
                true => tx.editable_clip(id),
                false => Err(Fault::invalid("this clip is listed twice; keep one")),
            };
            let child = child.item(index).under("clipIds")?;
            (start, end) = (start.min(child.start.0), end.max(child.end()));
        }
        let (track, duration) = (tx.visible_track_for(self.track_id)?, Duration(end - start));
        let null = clips::new_clip(ClipKind::MotionNull, track, Time(start), Some(duration));
        let id = add_null(tx, null, &self.name)?;
        for (index, child) in self.clip_ids.iter().enumerate() {
            reparent(tx, child, Some(&id), time)
                .item(index)
                .under("clipIds")?;
        }
        Ok(describe(tx, &id, "create-motion-null-and-parent")?.with("timelineTime", time))
    }
}

impl Run for SetMotionParent {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let (child, parent) = (&self.child_clip_id, self.parent_clip_id.as_ref());
        match self.operation {
            Operation::Set => _ = required(parent, "parentClipId")?,
            Operation::Clear => {
                allow_only("clear", &given!(self; parent_clip_id), &["childClipId"])?
            }
        }
        tx.editable_clip(child).under("childClipId")?;
        reparent(tx, child, parent, tx.context.playhead).under("parentClipId")?;
        let reply = reply! {
            "operation": self.operation, "childClipId": &**child,
            "parentClipId": or_null(self.parent_clip_id.as_deref()),
        };
        Ok(reply.with_revisions(tx))
    }
}
