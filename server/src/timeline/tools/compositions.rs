//! Whole compositions: making, nesting and listing them.

use std::collections::BTreeSet;

use super::arguments::non_blank;
use super::lookup::{not_found, refused};
use super::reply::{list, or_null};
use super::*;
use crate::document::DEEPEST_NESTING;
use crate::timeline::Timeline;
use crate::timeline::transaction::new_id;
use crate::timeline::view::{Part, numbers};

numbers! {
    SideOrZero: integer(0, 16_384);
    RateOrZero: real(0, 1000);
}

tool! {
    /// Creates a composition with one video and one audio track. To edit it, pass its id as
    /// the composition of later calls and streams.
    /// Returns `compositionId`, `name`, `width`, `height`, `frameRate`, `duration`, `opened`.
    pub struct CreateComposition {
        /// Default: "Composition N".
        name: Option<Str>,
        /// Default: 1920.
        width: Option<SideOrZero>,
        /// Default: 1080.
        height: Option<SideOrZero>,
        /// Default: 30.
        frame_rate: Option<RateOrZero>,
        /// Seconds; it does not grow with the clips. Default: 60.
        duration: Option<Time>,
        /// Has no effect: every call names its own composition.
        open_after_create: Option<bool>,
    }

    /// Nests another composition as a clip of its length, with a linked audio clip.
    /// Returns `clipId`, `trackId`, `startTime`, `duration`, `compositionId`.
    pub struct AddCompositionClip {
        composition_id: Id,
        /// Timeline seconds. Default: 0.
        #[serde(alias = "start", alias = "newStartTime")]
        start_time: Option<Time>,
        /// A video track that is free for that span. Default: the top free one, or a new one.
        track_id: Option<Id>,
        name: Option<Str>,
    }

    /// Lists the tracks (`videoTracks`, `audioTracks`, `midiTracks`) with their clips, and the
    /// `markers`. Also returns `activeCompositionId`, `activeCompositionName`, `width`,
    /// `height`, `frameRate`, `playheadPosition`, `duration`, `totalClips`.
    pub struct GetTimelineState {}
}

impl CreateComposition {
    pub const DESCRIPTION: &str = <Self as Described>::DESCRIPTION;

    /// The timeline of the new scene `composition_id`, and the tool's result. `existing`
    /// counts the session's compositions, for the default name.
    pub fn build(self, composition_id: &str, existing: usize) -> (Timeline, Json) {
        let mut settings = Composition {
            name: format!("Composition {}", existing + 1).into(),
            fixed_duration: true,
            ..Composition::default()
        };
        if let Some(name) = non_blank(&self.name) {
            settings.name = name.into();
        }
        let numbers: [(&mut dyn Part, _); 4] = [
            (&mut settings.width, self.width.map(f64::from)),
            (&mut settings.height, self.height.map(f64::from)),
            (&mut settings.frame_rate, self.frame_rate.map(f64::from)),
            (&mut settings.duration, self.duration.map(f64::from)),
        ];
        for (field, given) in numbers {
            // Zero counts as omitted.
            if let Some(value) = given.filter(|value| *value > 0.0) {
                field.set_number(value);
            }
        }
        let reply = reply! {
            "compositionId": composition_id, "name": &*settings.name, "width": settings.width,
            "height": settings.height, "frameRate": settings.frame_rate,
            "duration": settings.duration, "opened": self.open_after_create != Some(false),
        };
        let tracks = [(TrackType::Video, "Video 1"), (TrackType::Audio, "Audio 1")];
        let tracks = tracks.map(|(r#type, name)| (new_id("track", 0), Track::new(r#type, name)));
        (Timeline::new(settings, tracks), reply.into())
    }
}

impl Run for AddCompositionClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let nested = nestable(tx, &self.composition_id).under("compositionId")?;
        let (start, duration) = (
            self.start_time.unwrap_or_default(),
            Duration(nested.duration.0),
        );
        let name = Str::from(non_blank(&self.name).unwrap_or(&nested.name));
        let is_free = |tx: &Transaction, track: &str| {
            // Clips that only touch do not overlap.
            let (from, to) = (start.0 + 1e-9, start.0 + duration.0 - 1e-9);
            tx.clips_within(track, from, to).next().is_none()
        };
        let free_track = |tx: &mut Transaction, r#type| {
            let usable = |(id, track): &(&Id, &Track)| {
                track.r#type == r#type && !track.locked && is_free(tx, id)
            };
            let found = tx.ordered_tracks().find(usable).map(|(id, _)| id.clone());
            found.unwrap_or_else(|| tx.add_track(tracks::numbered(tx, r#type)))
        };
        let video_track = match self.track_id {
            None => free_track(tx, TrackType::Video),
            named => tx.track_for(named, TrackType::Video)?,
        };
        if !is_free(tx, &video_track) {
            let message = "that span of the track is taken; omit trackId, or start elsewhere";
            return Err(refused("TRACK_OCCUPIED", message).under("trackId"));
        }
        let part = |kind, track| Clip {
            name: name.clone(),
            composition_id: Some(self.composition_id.clone()),
            ..clips::new_clip(kind, track, start, Some(duration))
        };
        let (video, reply) = clips::add(tx, part(ClipKind::Composition, video_track), "startTime");
        let mut audio = part(ClipKind::Audio, free_track(tx, TrackType::Audio));
        audio.linked_clip_id = Some(video.clone());
        let audio = tx.add_clip(audio);
        tx.change_clip(&video, |clip| clip.linked_clip_id = Some(audio));
        Ok(reply.with("compositionId", &*self.composition_id))
    }
}

fn nestable<'c>(tx: &Transaction<'_, 'c>, id: &str) -> Checked<&'c Timeline> {
    let find = tx.context.compositions;
    let mut level = BTreeSet::from([id]);
    for _ in 0..DEEPEST_NESTING {
        if level.contains(tx.context.composition_id) {
            let message = "a composition cannot contain itself; nest another one";
            return Err(Fault::new("CYCLE", message));
        }
        let timelines = level.into_iter().filter_map(find);
        level = timelines.flat_map(|t| t.index.nested_scenes()).collect();
    }
    if !level.is_empty() {
        let message = format!("compositions nest at most {DEEPEST_NESTING} deep; flatten it");
        return Err(Fault::new("NESTING_TOO_DEEP", message));
    }
    find(id).ok_or_else(|| not_found("composition", id, std::iter::empty()))
}

impl Run for GetTimelineState {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let tracks = |r#type| {
            let tracks = tx.ordered_tracks().filter(|(_, t)| t.r#type == r#type);
            list(tracks.map(|(id, track)| describe_track(tx, id, track)))
        };
        let mut markers: Vec<_> = tx.markers.iter().collect();
        markers.sort_by(|a, b| a.1.time.0.total_cmp(&b.1.time.0));
        let markers = markers.into_iter().map(|(id, marker)| {
            reply! {
                "id": &**id, "time": marker.time, "label": &*marker.label,
                "color": marker.color.as_str(),
            }
        });
        Ok(reply! {
            "activeCompositionId": tx.context.composition_id, "activeCompositionName": &*tx.name,
            "width": tx.width, "height": tx.height, "frameRate": tx.frame_rate,
            "playheadPosition": tx.context.playhead, "duration": tx.settled_duration(),
            "totalClips": tx.clips.len() as u64, "videoTracks": tracks(TrackType::Video),
            "audioTracks": tracks(TrackType::Audio), "midiTracks": tracks(TrackType::Midi),
            "markers": list(markers),
        })
    }
}

fn describe_track(timeline: &Timeline, id: &str, track: &Track) -> Reply {
    let mut clips: Vec<_> = timeline.clips_on(id).collect();
    clips.sort_by(|(_, a), (_, b)| {
        (a.start.0.total_cmp(&b.start.0)).then(a.order().cmp(&b.order()))
    });
    reply! {
        "id": id, "name": &*track.name, "type": track.r#type, "visible": track.visible,
        "muted": track.muted, "solo": track.solo, "locked": track.locked,
        "clipCount": clips.len() as u64,
        "clips": list(clips.into_iter().map(|(id, clip)| describe_clip(id, clip))),
    }
}

fn describe_clip(id: &str, clip: &Clip) -> Reply {
    let mut reply = reply! {
        "id": id, "name": &*clip.name, "sourceType": clip.kind, "startTime": clip.start,
        "endTime": clip.end(), "duration": clip.duration, "inPoint": clip.in_point,
        "outPoint": clip.out_point(),
    };
    let effects = (clip.effects.iter()).map(|e| reply! { "id": &*e.id, "type": &*e.r#type });
    let masks = (clip.masks.iter()).map(|mask| reply! { "id": &*mask.id, "name": &*mask.name });
    for (name, value) in [
        ("linkedClipId", or_null(clip.linked_clip_id.as_deref())),
        ("parentClipId", or_null(clip.parent_clip_id.as_deref())),
        ("compositionId", or_null(clip.composition_id.as_deref())),
        ("transitionIn", clip.transition_in.to_json()),
        ("transitionOut", clip.transition_out.to_json()),
        ("effects", list(effects)),
        ("masks", list(masks)),
        ("keyedProperties", list(clip.keyframes.names())),
    ] {
        if value != Json::Null && value.as_array().is_none_or(|items| !items.is_empty()) {
            reply = reply.with(name, value);
        }
    }
    reply
}
