//! What a timeline holds. These types are its JSON layout and its schema.
//!
//! Invariant: a type enforces what can be told from one value. What takes several, such as
//! references and order, is in `rules`.

mod clip;
mod effect;
mod graph;
mod motion;
mod text;
mod values;

pub use clip::*;
pub use effect::*;
pub use graph::*;
pub use motion::*;
pub use text::*;
pub use values::*;

use super::view::{Item, choices, numbers, record};
pub use super::view::{List, Shared, Table};

numbers! {
    FrameSide: integer(1, 16_384);
    FrameRate: real(1, 1000);
    MidiValue: integer(0, 127);
}

choices! {
    TrackType { Video = "video", Audio = "audio", Midi = "midi" }
    InstrumentKind { GeneralMidi = "gm", SimpleSynth = "simple-synth" }
    Oscillator {
        Sine = "sine", Sawtooth = "sawtooth", Square = "square", Triangle = "triangle",
        Noise = "noise",
    }
    Filter { Lowpass = "lowpass", Bandpass = "bandpass", Highpass = "highpass" }
}

record! {
    /// A composition: the content of a scene with the schema `scened.timeline.v1`.
    pub struct Composition {
        name: Str = "Composition",
        width: FrameSide = 1920.0,
        height: FrameSide = 1080.0,
        frame_rate: FrameRate = 30.0,
        /// Unless it is fixed: 10 seconds past the last clip's end, and at least 60.
        duration: Positive = 60.0,
        fixed_duration: bool = false,
        background: Color = "#000000",
        /// The id of every track, top first.
        track_order: List<Id> = List::new(),
        tracks: Table<Shared<Track>> = Table::new(),
        markers: Table<Shared<Marker>> = Table::new(),
        clips: Table<Shared<Clip>> = Table::new(),
    }

    pub struct Track {
        r#type: TrackType,
        name: Str = "",
        visible: bool = true,
        muted: bool = false,
        /// If any video track is solo, only those are drawn.
        solo: bool = false,
        /// Tools refuse to change the clips of a locked track.
        locked: bool = false,
        /// MIDI tracks only.
        instrument: Option<Instrument>,
        /// The stored stream that created it.
        owner: Option<Id>,
    }

    pub struct Instrument {
        kind: InstrumentKind = InstrumentKind::GeneralMidi,
        /// The General MIDI program.
        program: MidiValue = 0.0,
        is_drum: bool = false,
        gain: Unit = 0.8,
        preset: Option<Str>,
        synth: Option<Synth>,
    }

    pub struct Synth {
        waveform: Oscillator,
        attack: Time,
        decay: Time,
        sustain: Unit,
        release: Time,
        filter: Filter = Filter::Lowpass,
        /// In hertz.
        cutoff: NonNegative,
        /// In semitones.
        pitch_bend_range: NonNegative = 2.0,
    }

    pub struct Marker {
        time: Time,
        label: Str = "",
        color: Color = "#2997E5",
        /// The stored stream that created it.
        owner: Option<Id>,
    }
}

impl Item for Id {}

impl Composition {
    /// The pixels in one unit of a stored position, along x and y.
    pub fn half_size(&self) -> [f64; 2] {
        [self.width.0 / 2.0, self.height.0 / 2.0]
    }

    /// A new video track goes on top, any other at the bottom.
    pub(super) fn list_track(&mut self, id: Id, r#type: TrackType) {
        match r#type {
            TrackType::Video => self.track_order.insert(0, id),
            _ => self.track_order.push(id),
        }
    }
}

impl Track {
    pub fn new(r#type: TrackType, name: &str) -> Self {
        Self {
            r#type,
            name: name.into(),
            instrument: (r#type == TrackType::Midi).then(Instrument::default),
            ..Self::default()
        }
    }
}

/// Implements [`Item`] for records that have an `id`.
macro_rules! identified {
    ($($name:ident)*) => {$(
        impl Item for $name {
            fn id(&self) -> Option<&str> {
                Some(&self.id)
            }
        }
    )*};
}

identified!(Effect Action Mask Vertex Appearance Stop Modifier Node Edge Group);
