//! A path that text runs along.

use kurbo::{Affine, BezPath, Line, ParamCurve};

/// How many straight pieces stand for one curve.
pub const CHORDS: usize = 32;

pub struct Baseline {
    /// Each with the length of those before it.
    chords: Vec<(f64, Line)>,
    pub length: f64,
}

impl Baseline {
    pub fn new(path: &BezPath) -> Self {
        let (mut chords, mut length) = (Vec::new(), 0.0);
        for (segment, step) in path
            .segments()
            .flat_map(|it| (0..CHORDS).map(move |n| (it, n)))
        {
            let [from, to] = [step, step + 1].map(|n| segment.eval(n as f64 / CHORDS as f64));
            if from != to {
                chords.push((length, Line::new(from, to)));
                length += from.distance(to);
            }
        }
        Self { chords, length }
    }

    /// Puts the origin this far along, with x pointing onward. Past its ends it goes straight on.
    pub fn frame_at(&self, distance: f64) -> Affine {
        let next = self.chords.partition_point(|(start, _)| *start <= distance);
        let Some((start, chord)) = self.chords.get(next.saturating_sub(1)) else {
            return Affine::translate((distance, 0.0));
        };
        Affine::translate(chord.p0.to_vec2())
            * Affine::rotate((chord.p1 - chord.p0).angle())
            * Affine::translate((distance - start, 0.0))
    }
}
