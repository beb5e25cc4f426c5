//! A standard MIDI file: a track of tempo and markers, then one for each MIDI track.

use midly::num::u7;
use midly::{Header, MetaMessage, MidiMessage, Smf, Timing, TrackEvent, TrackEventKind};

use super::{Export, Format, Output, too_long};
use crate::error::{Result, quoted};
use crate::render::omissions::Omissions;
use crate::render::{Reel, Wanted, failed};
use crate::timeline::model::{Clip, InstrumentKind, Track, TrackType};

const TICKS_PER_BEAT: u16 = 960;
/// 120 beats a minute.
const MICROSECONDS_PER_BEAT: u32 = 500_000;
const TICKS_PER_SECOND: f64 = TICKS_PER_BEAT as f64 * 1e6 / MICROSECONDS_PER_BEAT as f64;
/// The time between two events has 28 bits.
const MOST_HOURS: f64 = 36.0;
const DRUM_CHANNEL: u8 = 9;
const VOLUME_CONTROLLER: u8 = 7;

/// The General MIDI program nearest to each synth preset, counted from 0.
#[rustfmt::skip]
const PROGRAMS: [(&str, u8); 14] = [
    ("sub-bass", 38), ("acid-bass", 38), ("wobble-bass", 39), ("pluck", 45), ("warm-pad", 89),
    ("bright-lead", 80), ("strings", 50), ("organ", 16), ("sfx-whoosh", 121), ("sfx-hit", 118),
    ("sfx-punch", 116), ("sfx-click", 115), ("sfx-glass", 98), ("sfx-zap", 81),
];

/// An event at a tick from the file's start.
type Timed<'a> = (u32, TrackEventKind<'a>);

pub struct Midi {
    reel: Reel,
    export: Export,
    end: f64,
}

impl Midi {
    pub fn new(reel: Reel, export: Export) -> Result<Self> {
        let end = export.end.unwrap_or(reel.root.last_clip_end());
        let midi = Self { reel, export, end };
        midi.tick(end)?;
        Ok(midi)
    }

    fn tick(&self, time: f64) -> Result<u32> {
        let seconds = time - self.export.start;
        if seconds > MOST_HOURS * 3600.0 {
            let excess = format!("would last more than {MOST_HOURS} hours; set start and end");
            return Err(too_long(&excess, MOST_HOURS * 3600.0));
        }
        Ok((seconds * TICKS_PER_SECOND).round() as u32)
    }

    fn conductor(&self) -> Result<Vec<Timed<'_>>> {
        let timeline = &self.reel.root;
        let mut events = vec![
            meta(0, MetaMessage::TrackName(timeline.name.as_bytes())),
            meta(0, MetaMessage::Tempo(MICROSECONDS_PER_BEAT.into())),
        ];
        for marker in timeline.markers.values() {
            if self.export.span().contains(&marker.time.0) {
                let label = MetaMessage::Marker(marker.label.as_bytes());
                events.push(meta(self.tick(marker.time.0)?, label));
            }
        }
        Ok(events)
    }

    /// A note sounds as far as it lies within its clip and the export, and until its key is
    /// struck again.
    fn notes(
        &self,
        track_id: &str,
        channel: u8,
        omissions: &mut Omissions,
    ) -> Result<Vec<Timed<'static>>> {
        let (mut played, start) = (Vec::new(), self.export.start);
        for (id, clip) in self.reel.root.clips_within(track_id, start, self.end) {
            name_unplayed(id, clip, omissions);
            for note in clip.notes.iter().flat_map(|notes| notes.iter()) {
                let onset = clip.start.0 + note.time.0;
                let from = onset.max(clip.start.0).max(start);
                let to = (onset + note.duration.0).min(clip.end()).min(self.end);
                if to - from > 1e-9 && note.velocity.0 > 0.0 {
                    let (key, on) = (u7::new(note.pitch.0 as u8), self.tick(from)?);
                    let (vel, off) = (level(note.velocity.0).max(1.into()), self.tick(to)?);
                    played.push((key, on, off.max(on + 1), vel));
                }
            }
        }
        played.sort_unstable();
        let (mut offs, mut ons) = (Vec::new(), Vec::new());
        for (index, &(key, on, off, vel)) in played.iter().enumerate() {
            let again = played.get(index + 1).filter(|next| next.0 == key);
            let off = again.map_or(off, |next| off.min(next.1));
            // Of like notes that begin together, that leaves the longest.
            if off > on {
                ons.push(message(on, channel, MidiMessage::NoteOn { key, vel }));
                let release = MidiMessage::NoteOff { key, vel: 0.into() };
                offs.push(message(off, channel, release));
            }
        }
        // First, so that a note's end does not cut off a like one that begins then.
        offs.append(&mut ons);
        Ok(offs)
    }

    /// Turns events into a track that lasts to the export's end.
    fn track<'a>(&self, mut events: Vec<Timed<'a>>) -> Result<Vec<TrackEvent<'a>>> {
        events.sort_by_key(|(tick, _)| *tick);
        let last = events.last().map_or(0, |(tick, _)| *tick);
        events.push(meta(
            self.tick(self.end)?.max(last),
            MetaMessage::EndOfTrack,
        ));
        let mut now = 0;
        let events = events.into_iter().map(|(tick, kind)| {
            let delta = (tick - std::mem::replace(&mut now, tick)).into();
            TrackEvent { delta, kind }
        });
        Ok(events.collect())
    }
}

impl Format for Midi {
    fn step(&mut self, out: &mut Output, _: Wanted) -> Result<f64> {
        let timeline = &self.reel.root;
        let mut tracks = vec![self.track(self.conductor()?)?];
        let is_midi = |(_, track): &(_, &Track)| track.r#type == TrackType::Midi;
        let any_solo = (timeline.ordered_tracks().filter(is_midi)).any(|(_, track)| track.solo);
        let mut channels = (0..16).filter(|it| *it != DRUM_CHANNEL).cycle().zip(0..);
        for (id, track) in timeline.ordered_tracks().filter(is_midi) {
            let mut omit = |what: &str| {
                (out.omissions).add(format_args!("track {}: {what}", quoted(id)));
            };
            if track.muted || (any_solo && !track.solo) {
                omit("its notes, since it is muted or another is solo");
                continue;
            }
            let instrument = track.instrument.clone().unwrap_or_default();
            let own = (!instrument.is_drum).then(|| channels.next()).flatten();
            let (channel, earlier) = own.unwrap_or((DRUM_CHANNEL, 0));
            if earlier >= 15 {
                omit("a channel of its own, since there are only 16");
            }
            let mut program = instrument.program.0 as u8;
            if instrument.kind == InstrumentKind::SimpleSynth {
                let preset = instrument.preset.as_deref();
                let nearest = PROGRAMS.iter().find(|(name, _)| Some(*name) == preset);
                program = nearest.map_or(program, |(_, program)| *program);
                omit(&format!(
                    "its synth, played as General MIDI program {program}"
                ));
            }
            let (program, controller) = (program.into(), VOLUME_CONTROLLER.into());
            let value = level(instrument.gain.0);
            let mut events = vec![
                meta(0, MetaMessage::TrackName(track.name.as_bytes())),
                message(0, channel, MidiMessage::ProgramChange { program }),
                message(0, channel, MidiMessage::Controller { controller, value }),
            ];
            events.extend(self.notes(id, channel, &mut out.omissions)?);
            tracks.push(self.track(events)?);
        }
        let mut nested: Vec<_> = self.reel.nested.iter().collect();
        nested.sort_by_key(|(id, _)| *id);
        for (id, timeline) in nested {
            if timeline.ordered_tracks().any(|track| is_midi(&track)) {
                let id = quoted(id);
                (out.omissions).add(format_args!("the notes of the nested composition {id}"));
            }
        }
        if tracks.len() > u16::MAX.into() {
            return Err(too_long("has too many tracks; mute some", u16::MAX));
        }
        let timing = Timing::Metrical(TICKS_PER_BEAT.into());
        let header = Header::new(midly::Format::Parallel, timing);
        (Smf { header, tracks }.write(&mut out.data)).map_err(failed)?;
        Ok(1.0)
    }
}

/// Like keyframes, notes keep their times from the clip's start however it is retimed.
fn name_unplayed(id: &str, clip: &Clip, omissions: &mut Omissions) {
    let Some(notes) = &clip.notes else { return };
    let retimings = [
        (
            "speed",
            clip.speed.0 != 1.0 || clip.keyframes.contains_key("speed"),
        ),
        ("reversal", clip.reversed == Some(true)),
        ("inPoint", clip.in_point.0 != 0.0),
    ];
    for (what, _) in retimings.into_iter().filter(|(_, is_set)| *is_set) {
        omissions.of_clip(id, format_args!("its {what}, which moves no notes"));
    }
    let outside = (notes.iter())
        .filter(|note| clip.clamp(note.time.0 + note.duration.0) - clip.clamp(note.time.0) <= 1e-9);
    if let count @ 1.. = outside.count() {
        omissions.of_clip(
            id,
            format_args!("{count} of its notes, for lying outside it"),
        );
    }
}

fn level(share: f64) -> u7 {
    u7::new((share * 127.0).round() as u8)
}

fn meta(tick: u32, message: MetaMessage) -> Timed {
    (tick, TrackEventKind::Meta(message))
}

fn message(tick: u32, channel: u8, message: MidiMessage) -> Timed<'static> {
    let channel = channel.into();
    (tick, TrackEventKind::Midi { channel, message })
}
