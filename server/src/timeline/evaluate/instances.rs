//! The instances of a replicator: layout, offsets, modifiers and expressions.

use std::f64::consts::TAU;

use super::curves::{lerp, smoothstep};
use super::frame::{Affine, Instance, Point};
use super::outline::distance;
use super::{Cost, Moment, Scene};
use crate::error::Result;
use crate::timeline::expression::{Formula, Variables, mix};
use crate::timeline::model::{
    AngleSampling, Arithmetic, Channel, Layout, Modifier, ModifierKind, Motion, OffsetMode,
    Primitive, Replicator, Waveform,
};

/// A value for each [`Channel`].
type Offsets = [f64; 6];

const NO_OFFSETS: Offsets = [0.0, 0.0, 0.0, 1.0, 1.0, 1.0];

/// One instance, before its offsets.
struct Slot {
    index: u64,
    /// How many the layout asks for.
    count: u64,
    /// From 0 for the first to 1 for the last.
    share: f64,
    position: Point,
    /// Clockwise, as the angles of a ring run.
    rotation: f64,
}

fn requested(replicator: &Replicator) -> u64 {
    (match replicator.layout {
        Layout::Grid => replicator.count.x.0 * replicator.count.y.0,
        Layout::Linear => replicator.linear.count.0,
        Layout::Radial => replicator.radial.count.0,
    }) as u64
}

impl Slot {
    fn new(replicator: &Replicator, index: u64) -> Self {
        let (count, at) = (requested(replicator), index as f64);
        let share = at / (count - 1).max(1) as f64;
        let mut rotation = 0.0;
        let position = match replicator.layout {
            Layout::Grid => {
                let counts = [replicator.count.x.0, replicator.count.y.0];
                let cell = [at % counts[0], (at / counts[0]).floor()];
                let (spacing, shift) = (replicator.spacing.xy(), replicator.pattern_offset.xy());
                let centred = |i: usize| (cell[i] - (counts[i] - 1.0) / 2.0) * spacing[i];
                [0, 1].map(|i| centred(i) + cell[1] % 2.0 * shift[i])
            }
            Layout::Linear => replicator.linear.step.xy().map(|step| at * step),
            Layout::Radial => {
                let ring = &replicator.radial;
                let swept = match ring.angle_sampling {
                    AngleSampling::ExclusiveEnd => at / count as f64,
                    AngleSampling::InclusiveEnd => share,
                };
                let angle = lerp(ring.start_angle_degrees.0, ring.end_angle_degrees.0, swept);
                rotation = if ring.auto_orient { angle } else { 0.0 };
                let around = Affine::shift(ring.center.xy()) * Affine::clockwise(angle);
                around.apply([ring.radius.0, 0.0])
            }
        };
        Self {
            index,
            count,
            share,
            position,
            rotation,
        }
    }

    fn offsets(&self, replicator: &Replicator) -> Offsets {
        let offset = &replicator.offset;
        let ([x, y], scale) = (offset.position.xy(), &offset.scale);
        let full = [
            x,
            y,
            offset.rotation.0,
            scale.x.0,
            scale.y.0,
            offset.opacity.0,
        ];
        match offset.mode {
            OffsetMode::Absolute => full,
            OffsetMode::Cumulative => {
                std::array::from_fn(|i| lerp(NO_OFFSETS[i], full[i], self.share))
            }
        }
    }
}

fn fnv(text: &str) -> u32 {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    text.bytes().fold(0x811c_9dc5, step)
}

/// One target of one modifier.
struct Signal<'a> {
    modifier: &'a Modifier,
    /// The hash of the seed, the modifier's id and the target's path.
    salt: u32,
    channel: Channel,
    operation: Arithmetic,
    amount: f64,
}

impl Signal<'_> {
    /// From -1 to 1.
    fn hash(&self, words: [u64; 4]) -> f64 {
        let halves = words
            .into_iter()
            .flat_map(|word| [word as u32, (word >> 32) as u32]);
        f64::from(halves.fold(self.salt, |hash, half| mix(hash ^ half))) / 2_f64.powi(31) - 1.0
    }

    fn noise(&self, count: u64, [x, y]: Point) -> f64 {
        let corner = |dx: f64, dy: f64| self.hash([0, count, (x + dx) as u64, (y + dy) as u64]);
        let row = |dy| lerp(corner(0.0, dy), corner(1.0, dy), smoothstep(x.fract()));
        lerp(row(0.0), row(1.0), smoothstep(y.fract()))
    }

    fn sample(&self, slot: &Slot, time: f64) -> f64 {
        let modifier = self.modifier;
        match modifier.kind {
            ModifierKind::Random => self.hash([slot.index, slot.count, 0, 0]),
            ModifierKind::Noise => {
                let place = [
                    slot.share * modifier.index_frequency.0,
                    time * modifier.time_frequency_hz.0,
                ];
                let (mut sum, mut amplitudes) = (0.0, 0.0);
                for octave in 0..modifier.octaves.0 as i32 {
                    let place = place.map(|n| n * modifier.lacunarity.0.powi(octave));
                    let amplitude = modifier.persistence.0.powi(octave);
                    sum += amplitude * self.noise(slot.count, place);
                    amplitudes += amplitude;
                }
                sum / amplitudes
            }
            ModifierKind::Oscillator => {
                let turns = modifier.frequency_hz.0 * time
                    + modifier.cycles_across_instances.0 * slot.share
                    + modifier.phase_degrees.0 / 360.0;
                match modifier.waveform {
                    Waveform::Sine => (turns * TAU).sin(),
                    Waveform::Triangle => 1.0 - 4.0 * ((turns + 0.25).rem_euclid(1.0) - 0.5).abs(),
                    Waveform::Square if turns.rem_euclid(1.0) < 0.5 => 1.0,
                    Waveform::Square => -1.0,
                }
            }
            ModifierKind::Field => {
                let far = distance(slot.position, [modifier.center_x.0, modifier.center_y.0]);
                (1.0 - far / modifier.radius.0)
                    .max(0.0)
                    .powf(modifier.exponent.0)
            }
        }
    }
}

fn signals(motion: &Motion) -> Vec<Signal<'_>> {
    let modifiers = motion.modifiers.iter().filter(|modifier| modifier.enabled);
    let signals = modifiers.flat_map(|modifier| {
        modifier.targets.iter().map(move |target| Signal {
            modifier,
            salt: mix(mix(modifier.seed.0 as u32 ^ fnv(&modifier.id)) ^ fnv(target.path.as_str())),
            channel: target.path,
            operation: target.operation,
            amount: target.amount.0,
        })
    });
    signals.collect()
}

/// Where modifiers act.
struct Area {
    /// From the replicator's pixels to the shape's half sizes.
    to_unit: Affine,
    round: bool,
    feather: f64,
    invert: bool,
    clips: bool,
}

impl Area {
    fn weight(&self, position: Point) -> f64 {
        let [x, y] = self.to_unit.apply(position);
        let far = if self.round {
            x.hypot(y)
        } else {
            x.abs().max(y.abs())
        };
        let inside = match far <= 1.0 {
            true => 1.0,
            false => ((1.0 + self.feather - far) / self.feather).max(0.0),
        };
        if self.invert { 1.0 - inside } else { inside }
    }
}

impl Scene<'_, '_> {
    pub(super) fn instances(&mut self, moment: &Moment, motion: &Motion) -> Result<Vec<Instance>> {
        let replicator = &motion.replicator;
        let to_layer = Affine::shift(moment.size.map(|side| side / 2.0));
        if !replicator.enabled {
            let (transform, opacity) = (to_layer, 1.0);
            return Ok(vec![Instance { transform, opacity }]);
        }
        let drawn = requested(replicator).min(replicator.user_limit.0 as u64) as u32;
        let signals = signals(motion);
        let samples: usize = signals
            .iter()
            .map(|signal| signal.modifier.octaves.0 as usize)
            .sum();
        self.budget.spend(Cost::Instances, drawn as usize)?;
        self.budget.spend(Cost::Details, drawn as usize * samples)?;
        let area = self.area(moment, motion, to_layer)?;
        let expressions = motion
            .expressions
            .iter()
            .filter(|expression| expression.enabled);
        let formulas: Vec<_> = expressions
            .map(|e| (e, Formula::parse(&e.source).ok()))
            .collect();
        let (time, tick) = (moment.time, (moment.time * 60.0).round() / 60.0);

        let instances = (0..drawn).filter_map(|index| {
            let slot = Slot::new(replicator, index.into());
            let weight = area.as_ref().map_or(1.0, |area| area.weight(slot.position));
            if weight == 0.0 && area.as_ref().is_some_and(|area| area.clips) {
                return None;
            }
            let mut offsets = slot.offsets(replicator);
            for signal in &signals {
                let change = signal.sample(&slot, tick) * weight * signal.amount;
                let value = &mut offsets[signal.channel as usize];
                match signal.operation {
                    Arithmetic::Add => *value += change,
                    Arithmetic::Multiply => *value *= 1.0 + change,
                }
                if signal.channel == Channel::Opacity {
                    *value = value.clamp(0.0, 1.0);
                }
            }
            let count = drawn;
            for (expression, formula) in &formulas {
                let value = formula
                    .as_ref()
                    .and_then(|f| f.value(Variables { time, index, count }));
                offsets[expression.path as usize] = value.unwrap_or(expression.fallback.0);
            }
            let [x, y, rotation, scale_x, scale_y, opacity] = offsets;
            let transform = to_layer
                * Affine::shift([slot.position[0] + x, slot.position[1] + y])
                * Affine::clockwise(slot.rotation + rotation)
                * Affine::scale([scale_x, scale_y]);
            Some(Instance {
                transform: transform.finite(),
                opacity: opacity.clamp(0.0, 1.0),
            })
        });
        Ok(instances.collect())
    }

    /// `None` unless the falloff names a rectangle or an ellipse that has an area.
    fn area(&mut self, moment: &Moment, motion: &Motion, to_layer: Affine) -> Result<Option<Area>> {
        let timeline = self.timeline;
        let falloff = motion.falloff.as_ref();
        let Some((falloff, clip)) =
            falloff.and_then(|f| Some((f, timeline.clip(&f.shape_clip_id)?)))
        else {
            return Ok(None);
        };
        let round = match clip.motion.as_ref().map(|other| other.shape.primitive) {
            Some(Primitive::Ellipse) => true,
            Some(Primitive::Rectangle) => false,
            _ => return Ok(None),
        };
        let shape = self.moment(clip, moment.timeline_time() - clip.start.0)?;
        let half = shape.size.map(|side| side / 2.0);
        let from_unit = shape.transform * Affine::shift(half) * Affine::scale(half);
        Ok(from_unit.inverse().map(|from_frame| Area {
            to_unit: from_frame * moment.transform * to_layer,
            round,
            feather: falloff.feather.0,
            invert: falloff.invert,
            clips: falloff.clip,
        }))
    }
}
