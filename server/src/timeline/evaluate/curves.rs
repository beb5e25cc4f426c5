//! The values of animated properties.

use std::borrow::Cow;

use crate::timeline::catalog::properties;
use crate::timeline::model::{Clip, Easing, Key, KeyValue, List, Path, Point};

pub fn lerp(from: f64, to: f64, share: f64) -> f64 {
    from + (to - from) * share
}

pub fn smoothstep(x: f64) -> f64 {
    let x = x.clamp(0.0, 1.0);
    x * x * (3.0 - 2.0 * x)
}

/// The keys on both sides of `time`, and the share of the time between them that has
/// passed. Outside the keys, both are the nearest one.
fn segment(keys: &List<Key>, time: f64) -> Option<(&Key, &Key, f64)> {
    let next = keys.partition_point(|key| key.time.0 <= time);
    let from = keys.get(next.saturating_sub(1))?;
    Some(match keys.get(next) {
        Some(to) if next > 0 && from.hold != Some(true) => {
            (from, to, (time - from.time.0) / (to.time.0 - from.time.0))
        }
        _ => (from, from, 0.0),
    })
}

fn ease(easing: Easing, t: f64) -> f64 {
    match easing {
        Easing::Linear | Easing::Bezier => t,
        Easing::EaseIn => t * t,
        Easing::EaseOut => t * (2.0 - t),
        Easing::EaseInOut if t < 0.5 => 2.0 * t * t,
        Easing::EaseInOut => 1.0 - 2.0 * (1.0 - t) * (1.0 - t),
    }
}

/// A cubic Bézier that starts at 0.
fn cubic([first, second, end]: [f64; 3], s: f64) -> f64 {
    3.0 * (1.0 - s) * s * ((1.0 - s) * first + s * second) + s * s * s * end
}

/// How far a value that rises by `rise` from one key to the next has risen at `share`.
fn risen(from: &Key, to: &Key, rise: f64, share: f64) -> f64 {
    if share == 0.0 || from.handle_out.is_none() && to.handle_in.is_none() {
        return rise * ease(from.easing, share);
    }
    let span = to.time.0 - from.time.0;
    let third = [span / 3.0, rise / 3.0];
    let [out_x, out_y] = from.handle_out.as_ref().map_or(third, Point::xy);
    let [in_x, in_y] = to.handle_in.as_ref().map_or(third.map(|n| -n), Point::xy);
    let xs = [out_x / span, 1.0 + in_x / span, 1.0].map(|x| x.clamp(0.0, 1.0));
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..40 {
        let middle = f64::midpoint(low, high);
        *(if cubic(xs, middle) < share {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    cubic([out_y, rise + in_y, rise], high)
}

pub fn number(keys: &List<Key>, time: f64) -> Option<f64> {
    let (from, to, share) = segment(keys, time)?;
    let (start, end) = (from.value.as_f64()?, to.value.as_f64()?);
    Some(start + risen(from, to, end - start, share))
}

/// Paths with different numbers of vertices cannot blend, so the earlier one holds.
pub fn path(keys: &List<Key>, time: f64) -> Option<Path> {
    let (from, to, share) = segment(keys, time)?;
    let (KeyValue::Path(start), KeyValue::Path(end)) = (&from.value, &to.value) else {
        return None;
    };
    let mut path = start.clone();
    if share > 0.0 && start.vertices.len() == end.vertices.len() {
        let share = risen(from, to, 1.0, share);
        let blend = |a: [f64; 2], b: [f64; 2]| [0, 1].map(|i| lerp(a[i], b[i], share));
        let pairs = start.vertices.iter().zip(end.vertices.iter());
        let vertices = pairs.map(|(a, b)| {
            let mut vertex = a.clone();
            [vertex.x.0, vertex.y.0] = blend([a.x.0, a.y.0], [b.x.0, b.y.0]);
            vertex.handle_in = blend(a.handle_in.xy(), b.handle_in.xy()).into();
            vertex.handle_out = blend(a.handle_out.xy(), b.handle_out.xy()).into();
            vertex
        });
        path.vertices = vertices.collect();
    }
    Some(path)
}

/// The keyed value of a property at a time of the clip, if it has keys.
pub fn keyed(clip: &Clip, property: &str, time: f64) -> Option<f64> {
    number(clip.keyframes.get(property)?, time)
}

/// The clip with every keyed number set to its value at a time of the clip. An easing that
/// overshoots stops at the property's range.
pub fn posed(clip: &Clip, time: f64) -> Cow<'_, Clip> {
    let mut posed = Cow::Borrowed(clip);
    for (name, keys) in clip.keyframes.iter() {
        if let Some((value, (_, range))) = number(keys, time).zip(properties::number(clip, name))
            && let Some(field) = properties::field_mut(posed.to_mut(), name)
        {
            field.set_number(range.nearest(value));
        }
    }
    posed
}

/// The source seconds that pass from the clip's start to a time of the clip, with the sign
/// of its speed.
pub fn played(clip: &Clip, time: f64) -> f64 {
    const STRIPS: usize = 16;
    let Some(keys) = clip.keyframes.get("speed").filter(|keys| !keys.is_empty()) else {
        return clip.speed.0 * time;
    };
    let inner = keys
        .iter()
        .map(|key| key.time.0)
        .skip_while(|at| *at <= 0.0);
    let (mut from, mut sum) = (0.0, 0.0);
    for to in inner.take_while(|at| *at < time).chain([time]) {
        // Two-point Gauss on each strip: exact for the quadratic eases, and never on a key.
        let width = (to - from) / STRIPS as f64;
        let offsets = [-0.5, 0.5].map(|side| 0.5 + side / 3_f64.sqrt());
        let places = (0..STRIPS).flat_map(|strip| offsets.map(|offset| strip as f64 + offset));
        let speeds = places.filter_map(|place| number(keys, from + place * width));
        sum += speeds.sum::<f64>() * width / 2.0;
        from = to;
    }
    sum
}

/// The time in its source that a clip shows at a time of the clip. Outside its span, it
/// plays on at the speed of that edge, perhaps past the ends of the source.
pub fn source_time(clip: &Clip, time: f64) -> f64 {
    let (first, last) = (clip.in_point.0, clip.out_point());
    let origin = if velocity(clip, 0.0) < 0.0 {
        last
    } else {
        first
    };
    let inside = clip.clamp(time);
    let reached = origin + direction(clip) * played(clip, inside);
    reached.min(last).max(first) + velocity(clip, inside) * (time - inside)
}

/// Source seconds per second at a time of the clip, negative while it plays backwards.
pub fn velocity(clip: &Clip, time: f64) -> f64 {
    direction(clip) * keyed(clip, "speed", time).unwrap_or(clip.speed.0)
}

fn direction(clip: &Clip) -> f64 {
    match clip.reversed {
        Some(true) => -1.0,
        _ => 1.0,
    }
}
