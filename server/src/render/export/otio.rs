//! OpenTimelineIO JSON. Whatever it has no field for is in each `metadata.scened`.
//!
//! Its tracks hold clips end to end, so a track whose clips overlap becomes several, stacked
//! as the clips are.

use std::collections::BTreeMap;
use std::fmt::{Display, from_fn};
use std::io::Write;
use std::ops::Range;

use super::{Export, Format, Output, PIECE_BYTES};
use crate::document::to_text;
use crate::error::Result;
use crate::render::omissions::Omissions;
use crate::render::{Reel, Wanted, failed};
use crate::timeline::json_of;
use crate::timeline::model::{Clip, Composition, Id, Marker, Shared, Track, TrackType};

/// Times are whole millionths of a frame, so that gaps and clips add up exactly.
const TICKS_PER_FRAME: f64 = 1e6;

#[rustfmt::skip]
const MARKER_COLORS: [(&str, [f64; 3]); 11] = [
    ("RED", [1.0, 0.0, 0.0]), ("PINK", [1.0, 0.6, 0.75]), ("ORANGE", [1.0, 0.55, 0.0]),
    ("YELLOW", [1.0, 1.0, 0.0]), ("GREEN", [0.0, 0.7, 0.0]), ("CYAN", [0.0, 1.0, 1.0]),
    ("BLUE", [0.0, 0.3, 1.0]), ("PURPLE", [0.5, 0.0, 0.6]), ("MAGENTA", [1.0, 0.0, 1.0]),
    ("BLACK", [0.0; 3]), ("WHITE", [1.0; 3]),
];

/// The next thing to write.
enum Item {
    Text(String),
    Gap(i64),
    Clip(Placed),
    Transition(String),
    Marker(Id, Shared<Marker>),
}

struct Placed {
    id: Id,
    clip: Shared<Clip>,
    ticks: Range<i64>,
}

pub struct Otio {
    reel: Reel,
    export: Export,
    /// The whole file, in reverse. Empty until the first step.
    items: Vec<Item>,
    total: usize,
}

impl Otio {
    pub fn new(reel: Reel, export: Export) -> Self {
        Self {
            reel,
            export,
            items: Vec::new(),
            total: 0,
        }
    }

    fn ticks(&self, seconds: f64) -> i64 {
        (seconds * self.reel.root.frame_rate.0 * TICKS_PER_FRAME).round() as i64
    }

    fn time(&self, ticks: i64) -> impl Display {
        let (rate, value) = (self.reel.root.frame_rate.0, ticks as f64 / TICKS_PER_FRAME);
        from_fn(move |f| {
            write!(
                f,
                r#"{{"OTIO_SCHEMA":"RationalTime.1","rate":{rate:?},"value":{value:?}}}"#
            )
        })
    }

    fn range(&self, start: i64, duration: i64) -> String {
        let [start, duration] = [start, duration].map(|ticks| self.time(ticks));
        format!(r#"{{"OTIO_SCHEMA":"TimeRange.1","start_time":{start},"duration":{duration}}}"#)
    }

    /// A track's clips in lanes, lowest first, each clip above the earlier ones that it overlaps.
    fn lanes(&self, track_id: &str) -> Vec<Vec<Placed>> {
        let (timeline, span) = (&self.reel.root, self.export.span());
        let mut clips: Vec<_> = timeline
            .clips_within(track_id, span.start, span.end)
            .collect();
        clips.sort_by_key(|(id, clip)| (clip.order(), *id));
        // From each tick to the next key, how many lanes are taken.
        let mut skyline = BTreeMap::from([(i64::MIN, 0)]);
        let mut lanes = vec![Vec::new()];
        for (id, clip) in clips {
            // A transition can only stand between clips that meet exactly.
            let last = timeline.across(&clip.transition_in);
            let last = last.filter(|(_, last)| last.leads_into(clip));
            let start = last.map_or(clip.start.0, |(_, last)| last.end());
            let ticks = [start.max(span.start), clip.end().min(span.end)];
            let [from, to] = ticks.map(|time| self.ticks(time) - self.ticks(span.start));
            if from >= to {
                continue;
            }
            for edge in [from, to] {
                let taken = skyline.range(..=edge).next_back().map_or(0, |(_, it)| *it);
                skyline.insert(edge, taken);
            }
            let covered = skyline.extract_if(from..to, |_, _| true);
            let lane = covered.map(|(_, taken)| taken).max().unwrap_or(0);
            skyline.insert(from, lane + 1);
            lanes.resize_with(lanes.len().max(lane + 1), Vec::new);
            lanes[lane].push(Placed {
                id: id.clone(),
                clip: timeline.clips[id].clone(),
                ticks: from..to,
            });
        }
        lanes
    }

    fn plan(&self) -> Vec<Item> {
        let timeline = &self.reel.root;
        let settings = Composition {
            tracks: Default::default(),
            markers: Default::default(),
            clips: Default::default(),
            ..Composition::clone(timeline)
        };
        let mut items = vec![Item::Text(format!(
            r#"{{"OTIO_SCHEMA":"Timeline.1","name":{},"metadata":{{"scened":{}}},"global_start_time":{},"tracks":{{"OTIO_SCHEMA":"Stack.1","name":"tracks","children":["#,
            to_text(&timeline.name),
            json_of(&settings),
            self.time(self.ticks(self.export.start)),
        ))];
        // Video is listed from the bottom up, and sound from the top down.
        let is_video = |(_, track): &(_, &Track)| track.r#type == TrackType::Video;
        let (video, sound): (Vec<_>, Vec<_>) = timeline.ordered_tracks().partition(is_video);
        for (id, track) in video.into_iter().rev().chain(sound) {
            for (number, lane) in (1..).zip(self.lanes(id)) {
                items.push(Item::Text(track_head(id, track, number)));
                self.plan_lane(lane, &mut items);
                items.push(Item::Text("]}".into()));
            }
        }
        items.push(Item::Text(r#"],"markers":["#.into()));
        let mut markers: Vec<_> = timeline.markers.iter().collect();
        markers.retain(|(_, marker)| self.export.span().contains(&marker.time.0));
        markers.sort_by(|a, b| a.1.time.0.total_cmp(&b.1.time.0));
        items.extend((markers.into_iter()).map(|(id, it)| Item::Marker(id.clone(), it.clone())));
        items.push(Item::Text("]}}\n".into()));
        items
    }

    fn plan_lane(&self, mut lane: Vec<Placed>, items: &mut Vec<Item>) {
        lane.sort_by_key(|placed| placed.ticks.start);
        let mut now = 0;
        for next in lane {
            if next.ticks.start > now {
                items.push(Item::Gap(next.ticks.start - now));
            } else if let Some(Item::Clip(last)) = items.last() {
                items.extend(self.transition(last, &next).map(Item::Transition));
            }
            now = next.ticks.end;
            items.push(Item::Clip(next));
        }
    }

    fn transition(&self, from: &Placed, to: &Placed) -> Option<String> {
        let transition = from.clip.transition_out.as_ref();
        let transition = transition.filter(|it| it.linked_clip_id == to.id)?;
        let half = self.ticks(self.reel.root.transition_length(&from.clip) / 2.0);
        let [before, after] =
            [from, to].map(|it| self.time(half.min(it.ticks.end - it.ticks.start)));
        let kind = match &*transition.r#type {
            "crossfade" => "SMPTE_Dissolve",
            _ => "Custom_Transition",
        };
        Some(format!(
            r#"{{"OTIO_SCHEMA":"Transition.1","name":{},"metadata":{{"scened":{}}},"transition_type":"{kind}","in_offset":{before},"out_offset":{after}}}"#,
            to_text(&transition.r#type),
            json_of(transition),
        ))
    }

    fn clip(&self, Placed { id, clip, ticks }: &Placed) -> String {
        let cut_off = (self.export.start - clip.start.0).max(0.0);
        let speed = match clip.reversed {
            Some(true) => -clip.speed.0,
            _ => clip.speed.0,
        };
        let origin = match speed < 0.0 {
            true => clip.out_point(),
            false => clip.in_point.0,
        };
        let source_start = self.ticks(origin + cut_off * speed);
        let effects = match speed {
            1.0 => String::new(),
            speed => format!(
                r#"{{"OTIO_SCHEMA":"LinearTimeWarp.1","name":"speed","effect_name":"LinearTimeWarp","time_scalar":{speed:?}}}"#
            ),
        };
        format!(
            r#"{{"OTIO_SCHEMA":"Clip.2","name":{},"metadata":{},"source_range":{},"effects":[{effects}],"media_references":{{"DEFAULT_MEDIA":{{"OTIO_SCHEMA":"GeneratorReference.1","generator_kind":"{}","parameters":{{}}}}}},"active_media_reference_key":"DEFAULT_MEDIA"}}"#,
            to_text(&clip.name),
            metadata(id, json_of(clip)),
            self.range(source_start, ticks.end - ticks.start),
            clip.kind.as_str(),
        )
    }

    /// Call it while the items after the clip are still to be written.
    fn name_losses(&self, Placed { id, clip, .. }: &Placed, omissions: &mut Omissions) {
        if clip.composition_id.is_some() {
            omissions.of_clip(id, "the content of its composition, which it names by id");
        }
        if clip.keyframes.contains_key("speed") {
            omissions.of_clip(id, "its speed keyframes");
        }
        let is_written = matches!(self.items.last(), Some(Item::Transition(_)));
        if clip.transition_out.is_some() && !is_written && clip.end() < self.export.span().end {
            let what = "its transition, since the next clip does not touch it on one OTIO track";
            omissions.of_clip(id, what);
        }
    }

    fn marker(&self, id: &str, marker: &Marker) -> String {
        let rgba = marker.color.rgba();
        let distance = |rgb: [f64; 3]| (0..3).map(|i| (rgb[i] - rgba[i]).powi(2)).sum::<f64>();
        let colors = MARKER_COLORS.into_iter();
        let nearest = colors.min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
        format!(
            r#"{{"OTIO_SCHEMA":"Marker.2","name":{},"metadata":{},"color":"{}","marked_range":{}}}"#,
            to_text(&marker.label),
            metadata(id, json_of(marker)),
            nearest.unwrap_or_default().0,
            self.range(self.ticks(marker.time.0) - self.ticks(self.export.start), 0),
        )
    }
}

impl Format for Otio {
    fn step(&mut self, out: &mut Output, _: Wanted) -> Result<f64> {
        if self.total == 0 {
            self.items = self.plan();
            self.items.reverse();
            self.total = self.items.len();
        }
        while out.data.len() < PIECE_BYTES / 2
            && let Some(item) = self.items.pop()
        {
            let text = match item {
                Item::Text(text) | Item::Transition(text) => text,
                Item::Gap(ticks) => {
                    let range = self.range(0, ticks);
                    format!(r#"{{"OTIO_SCHEMA":"Gap.1","source_range":{range}}}"#)
                }
                Item::Clip(placed) => {
                    self.name_losses(&placed, &mut out.omissions);
                    self.clip(&placed)
                }
                Item::Marker(id, marker) => self.marker(&id, &marker),
            };
            let closes = |next: &Item| matches!(next, Item::Text(text) if text.starts_with(']'));
            let separator = match self.items.last() {
                None => "",
                Some(next) if closes(next) || text.ends_with('[') => "\n",
                Some(_) => ",\n",
            };
            write!(out.data, "{text}{separator}").map_err(failed)?;
        }
        Ok(1.0 - self.items.len() as f64 / self.total as f64)
    }
}

/// Up to the bracket that opens its children.
fn track_head(id: &str, track: &Track, lane: usize) -> String {
    let name = match lane {
        1 => to_text(&track.name),
        _ => to_text(&format!("{} ({lane})", track.name)),
    };
    let (kind, enabled) = match track.r#type {
        TrackType::Video => ("Video", track.visible),
        TrackType::Audio | TrackType::Midi => ("Audio", !track.muted),
    };
    let metadata = metadata(id, json_of(track));
    format!(
        r#"{{"OTIO_SCHEMA":"Track.1","name":{name},"metadata":{metadata},"kind":"{kind}","enabled":{enabled},"children":["#
    )
}

/// An entity's JSON object, with its id as a first member.
fn metadata(id: &str, json: String) -> String {
    // A reader would take an effect's parameter of that name for the name of a class.
    let members = json[1..].replace(r#""OTIO_SCHEMA":"#, r#""OTIO_SCHEMA_":"#);
    format!(r#"{{"scened":{{"id":{},{members}}}"#, to_text(id))
}
