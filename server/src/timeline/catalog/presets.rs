//! Synth presets for MIDI tracks.

use crate::timeline::model::Filter::{self, Bandpass, Highpass, Lowpass};
use crate::timeline::model::Oscillator::{self, Noise, Sawtooth, Sine, Square, Triangle};
use crate::timeline::model::{Instrument, InstrumentKind, Synth};
use crate::timeline::view::{Checked, Fault};

/// The name; the wave; attack, decay, sustain and release; the filter and its cutoff.
#[rustfmt::skip]
pub const PRESETS: &[(&str, Oscillator, [f64; 4], Filter, f64)] = &[
    ("sub-bass",    Sine,     [0.005, 0.12,  0.9,  0.08], Lowpass,  300.0),
    ("acid-bass",   Sawtooth, [0.005, 0.15,  0.7,  0.08], Lowpass,  350.0),
    ("pluck",       Sawtooth, [0.002, 0.18,  0.0,  0.12], Lowpass,  800.0),
    ("warm-pad",    Sawtooth, [0.8,   0.5,   0.85, 1.2],  Lowpass,  1000.0),
    ("bright-lead", Square,   [0.01,  0.2,   0.85, 0.15], Lowpass,  2500.0),
    ("strings",     Sawtooth, [0.25,  0.3,   0.9,  0.6],  Lowpass,  1600.0),
    ("organ",       Square,   [0.005, 0.0,   1.0,  0.02], Lowpass,  3500.0),
    ("wobble-bass", Sawtooth, [0.005, 0.1,   0.9,  0.1],  Lowpass,  500.0),
    ("sfx-whoosh",  Noise,    [0.12,  0.3,   0.0,  0.25], Bandpass, 350.0),
    ("sfx-hit",     Noise,    [0.001, 0.16,  0.0,  0.08], Lowpass,  900.0),
    ("sfx-punch",   Sine,     [0.001, 0.22,  0.0,  0.08], Lowpass,  1200.0),
    ("sfx-click",   Square,   [0.001, 0.018, 0.0,  0.01], Highpass, 1800.0),
    ("sfx-glass",   Triangle, [0.001, 1.1,   0.0,  0.9],  Highpass, 1400.0),
    ("sfx-zap",     Sawtooth, [0.001, 0.25,  0.0,  0.1],  Lowpass,  2500.0),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|preset| preset.0)
}

pub fn instrument(name: &str) -> Checked<Instrument> {
    let preset = PRESETS.iter().find(|preset| preset.0 == name);
    let &(_, waveform, [attack, decay, sustain, release], filter, cutoff) =
        preset.ok_or_else(|| Fault::unknown("UNKNOWN_PRESET", "preset", name, names()))?;
    Ok(Instrument {
        kind: InstrumentKind::SimpleSynth,
        preset: Some(name.into()),
        synth: Some(Synth {
            waveform,
            attack: attack.into(),
            decay: decay.into(),
            sustain: sustain.into(),
            release: release.into(),
            filter,
            cutoff: cutoff.into(),
            ..Synth::default()
        }),
        ..Instrument::default()
    })
}
