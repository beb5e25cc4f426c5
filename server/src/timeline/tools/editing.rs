//! Moving, trimming, retiming and transforming clips.

use super::arguments::require_any;
use super::clips::with_linked;
use super::keyframes::write_key;
use super::reply::list;
use super::transitions::drop_loose;
use super::*;
use crate::timeline::catalog::easings::Ease;
use crate::timeline::rules::check_key;
use crate::timeline::view::numbers;

const SHORTEST_TRIM: f64 = 0.04;

numbers! {
    Rate: real(0.1, 10);
}

tool! {
    /// Moves a clip in time, and perhaps to another track. Clips may overlap.
    /// Returns `clipId`, `newStartTime`, `newTrackId`, `withLinked`.
    pub struct MoveClip {
        clip_id: Id,
        /// Timeline seconds.
        #[serde(alias = "startTime", alias = "start")]
        new_start_time: Offset,
        #[serde(alias = "trackId")]
        new_track_id: Option<Id>,
        /// Shifts its linked clip as much. Default: true.
        with_linked: Option<bool>,
    }

    /// Sets the part of its source that a clip plays. Its start stays, and its duration
    /// follows. Returns `clipId`, `inPoint`, `outPoint`, `newDuration`.
    pub struct TrimClip {
        clip_id: Id,
        in_point: Time,
        out_point: Time,
    }

    /// Sets how fast a clip plays its source. Its duration follows; its keyframes stay.
    /// Returns `clipId`, `speed`, `reversed`, `preservesPitch`.
    pub struct SetClipSpeed {
        clip_id: Id,
        speed: Option<Rate>,
        reverse: Option<bool>,
        preserve_pitch: Option<bool>,
    }

    /// Sets static transform values, which a keyed property ignores.
    /// Returns `clipId`, `updatedProperties`.
    pub struct SetTransform {
        clip_id: Id,
        /// Pixels from the frame's centre.
        x: Option<Real>,
        /// Positive is down.
        y: Option<Real>,
        z: Option<Real>,
        /// 1 is the full size.
        #[serde(alias = "scale")]
        scale_all: Option<Real>,
        scale_x: Option<Real>,
        scale_y: Option<Real>,
        scale_z: Option<Real>,
        /// Degrees, counter-clockwise. The same as rotationZ.
        rotation: Option<Real>,
        rotation_x: Option<Real>,
        rotation_y: Option<Real>,
        rotation_z: Option<Real>,
        opacity: Option<Unit>,
        blend_mode: Option<BlendMode>,
    }
}

/// Changes when or where clips lie, and drops the transitions that this pulls apart.
pub fn retime(tx: &mut Transaction, ids: &[Id], change: impl Fn(&Id, &mut Clip)) {
    for id in ids {
        tx.change_clip(id, |clip| change(id, clip));
    }
    if tx.has_changed() {
        ids.iter().for_each(|id| drop_loose(tx, id));
    }
}

impl Run for MoveClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let ids = with_linked(tx, &self.clip_id, self.with_linked)?;
        let clip = tx.find_clip(&self.clip_id)?;
        let track_id = self.new_track_id.unwrap_or_else(|| clip.track_id.clone());
        let track = tx.unlocked_track(&track_id).under("newTrackId")?;
        match clip.kind {
            ClipKind::Solid | ClipKind::Text | ClipKind::Midi => {}
            _ if track_id == clip.track_id => {}
            ClipKind::Audio => lookup::check_type(track, TrackType::Audio).under("newTrackId")?,
            _ => lookup::check_type(track, TrackType::Video).under("newTrackId")?,
        }
        let start = tx.start_at(Some(self.new_start_time));
        let shift = start.0 - clip.start.0;
        retime(tx, &ids, |id, clip| match *id == self.clip_id {
            true => (clip.start, clip.track_id) = (start, track_id.clone()),
            false => clip.start.0 = (clip.start.0 + shift).max(0.0),
        });
        Ok(reply! {
            "clipId": &*self.clip_id, "newStartTime": self.new_start_time,
            "newTrackId": &*track_id, "withLinked": self.with_linked != Some(false),
        })
    }
}

/// The seconds that the clip's part of its source takes at its speed. A still keeps its own.
fn playing_time(clip: &Clip) -> Duration {
    match clip.out_point() - clip.in_point.0 {
        ..=1e-9 => clip.duration,
        source => Duration(source / clip.speed.0.abs().max(0.1)),
    }
}

/// Keeps a fade-out at the end of a clip whose duration is about to change.
fn move_fade_out(clip: &mut Clip, duration: Duration) {
    let (old_end, shift) = (clip.duration.0, duration.0 - clip.duration.0);
    let at_end = |key: &Key| (key.time.0 - old_end).abs() <= Key::NEAR;
    let fades = |keys: &&mut List<Key>| keys.len() >= 2 && keys.last().is_some_and(at_end);
    let Some(keys) = clip.keyframes.get_mut("opacity").filter(fades) else {
        return;
    };
    let first = keys.len() - if keys.len() >= 4 { 2 } else { 1 };
    let moved: Vec<_> = std::iter::from_fn(|| keys.remove(first)).collect();
    for mut key in moved {
        key.time.0 += shift;
        let index = Key::search(keys, key.time.0).inspect(|near| _ = keys.remove(*near));
        let (Ok(index) | Err(index)) = index;
        keys.insert(index, key);
    }
}

impl Run for TrimClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let ids = with_linked(tx, &self.clip_id, None)?;
        let length = self.out_point.0 - self.in_point.0;
        let rate = tx.find_clip(&self.clip_id)?.speed.0.abs().max(0.1);
        if length / rate < SHORTEST_TRIM - 1e-9 {
            let message = format!("the clip must last {SHORTEST_TRIM} s; put this after inPoint");
            return Err(Fault::new("OUT_OF_RANGE", message).under("outPoint"));
        }
        retime(tx, &ids, |_, clip| {
            (clip.in_point, clip.out_point) = (self.in_point, Some(self.out_point.0.into()));
            let duration = playing_time(clip);
            if duration != clip.duration {
                move_fade_out(clip, duration);
                clip.duration = duration;
            }
        });
        let reply = reply! {
            "clipId": &*self.clip_id, "inPoint": self.in_point, "outPoint": self.out_point,
            "newDuration": length,
        };
        Ok(reply.with_changes(tx))
    }
}

impl Run for SetClipSpeed {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let ids = with_linked(tx, &self.clip_id, None)?;
        let is_keyed = |id: &Id| {
            tx.clip(id)
                .is_some_and(|clip| clip.keyframes.contains_key("speed"))
        };
        if let Some(Rate(speed)) = self.speed.filter(|_| ids.iter().any(is_keyed)) {
            check_key("speed", speed).under("speed")?;
        }
        let playhead = tx.context.playhead;
        retime(tx, &ids, |_, clip| {
            if let Some(Rate(speed)) = self.speed {
                clip.speed = Speed(speed);
                clip.duration = playing_time(clip);
                if clip.keyframes.contains_key("speed") {
                    let time = clip.clamp(playhead - clip.start.0);
                    write_key(
                        clip,
                        "speed",
                        time,
                        speed.into(),
                        Ease::Basic(Easing::Linear),
                    );
                }
            }
            // Only what differs from the default is stored.
            clip.reversed = self.reverse.or(clip.reversed).filter(|reversed| *reversed);
            clip.preserves_pitch = (self.preserve_pitch.or(clip.preserves_pitch)).filter(|on| !on);
        });
        let clip = tx.find_clip(&self.clip_id)?;
        let reply = reply! {
            "clipId": &*self.clip_id, "speed": clip.speed, "reversed": clip.reversed == Some(true),
            "preservesPitch": clip.preserves_pitch != Some(false),
        };
        Ok(reply.with_changes(tx))
    }
}

impl Run for SetTransform {
    fn run(mut self, tx: &mut Transaction) -> Checked<Reply> {
        let [half_width, half_height] = tx.half_size();
        let axes = [
            (&mut self.x, half_width),
            (&mut self.y, half_height),
            (&mut self.z, half_width),
        ];
        for (pixels, unit) in axes {
            *pixels = pixels.map(|pixels| Real(pixels.0 / unit));
        }
        let given = tx.edit_clip(&self.clip_id, |clip, _| {
            Ok(assign!(self => clip;
                x => position.x, y => position.y, z => position.z, scale_all => scale.all,
                scale_x => scale.x, scale_y => scale.y, scale_z => scale.z,
                rotation => rotation.z, rotation_x => rotation.x, rotation_y => rotation.y,
                rotation_z => rotation.z, opacity, blend_mode,
            ))
        })?;
        require_any(!given.is_empty(), "value, such as x, scaleAll or opacity")?;
        let reply = reply! { "clipId": &*self.clip_id, "updatedProperties": list(given) };
        Ok(reply.with_changes(tx))
    }
}
