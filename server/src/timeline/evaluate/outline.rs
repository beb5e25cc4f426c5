//! Building and cutting outlines.

use std::f64::consts::{PI, TAU};

use super::curves::lerp;
use super::frame::{Affine, Outline, Point};
use crate::timeline::model::{self, List, PathPoint, Real};

/// The control point before a point, the point, and the control point after it.
pub type Anchor = [Point; 3];

fn between(a: Point, b: Point, share: f64) -> Point {
    [0, 1].map(|i| lerp(a[i], b[i], share))
}

pub fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

pub fn anchor(x: Real, y: Real, before: &model::Point, after: &model::Point) -> Anchor {
    [before.xy(), [0.0; 2], after.xy()].map(|[dx, dy]| [x.0 + dx, y.0 + dy])
}

pub fn through(anchors: impl IntoIterator<Item = Anchor>, closed: bool) -> Outline {
    let mut anchors: Vec<_> = anchors.into_iter().collect();
    anchors.extend(anchors.first().copied().filter(|_| closed));
    Outline {
        start: anchors.first().map_or([0.0; 2], |first| first[1]),
        curves: anchors
            .array_windows()
            .map(|[a, b]| [a[2], b[0], b[1]])
            .collect(),
        closed,
    }
}

pub fn along(points: &List<PathPoint>, closed: bool) -> Outline {
    through(
        points
            .iter()
            .map(|p| anchor(p.x, p.y, &p.handle_in, &p.handle_out)),
        closed,
    )
}

/// How far along its tangents the controls of a circular arc lie, in radii.
fn arc_handle(sweep: f64) -> f64 {
    4.0 / 3.0 * (sweep / 4.0).tan()
}

/// Clockwise from the top.
pub fn ellipse(radii: Point) -> Outline {
    let handle = arc_handle(PI / 2.0);
    let quarters = [[0.0, -1.0], [1.0, 0.0], [0.0, 1.0], [-1.0, 0.0]];
    let anchors =
        quarters.map(|[x, y]: Point| [-handle, 0.0, handle].map(|h| [x - h * y, y + h * x]));
    through(anchors, true).transformed(Affine::scale(radii))
}

/// Corners spread evenly, clockwise from the top, at each of `radii` in turn.
pub fn spokes(points: f64, radii: &[f64]) -> Vec<Point> {
    let count = points as usize * radii.len();
    let corners = radii.iter().cycle().zip(0..count).map(|(radius, index)| {
        let (sin, cos) = (TAU * index as f64 / count as f64).sin_cos();
        [radius * sin, -radius * cos]
    });
    corners.collect()
}

/// A polygon whose corners are arcs of `radius`, or as large as their edges allow.
pub fn rounded(corners: &[Point], radius: f64) -> Outline {
    let mut anchors = Vec::new();
    for (index, &corner) in corners.iter().enumerate() {
        let sides = [corners.len() - 1, 1].map(|step| corners[(index + step) % corners.len()]);
        let [a, b] = sides.map(|side| distance(corner, side));
        let opening =
            ((a * a + b * b - distance(sides[0], sides[1]).powi(2)) / (2.0 * a * b)).acos();
        if !(radius > 0.0 && opening > 1e-6 && opening < PI - 1e-6) {
            anchors.push([corner; 3]);
            continue;
        }
        let cut = (radius / (opening / 2.0).tan()).min(a.min(b) / 2.0);
        let control = cut - arc_handle(PI - opening) * cut * (opening / 2.0).tan();
        let [enter, enter_control] = [cut, control].map(|far| between(corner, sides[0], far / a));
        let [leave, leave_control] = [cut, control].map(|far| between(corner, sides[1], far / b));
        anchors.extend([[enter, enter, enter_control], [leave_control, leave, leave]]);
    }
    through(anchors, true)
}

/// The blossom of a cubic: with equal parameters, its point there.
fn blossom(cubic: [Point; 4], [r, s, t]: [f64; 3]) -> Point {
    let [a, b, c] = [0, 1, 2].map(|i| between(cubic[i], cubic[i + 1], r));
    between(between(a, b, s), between(b, c, s), t)
}

/// The chords by which a curve's length is measured.
pub const CHORDS: usize = 32;

impl Outline {
    pub(super) fn transformed(mut self, transform: Affine) -> Self {
        for point in self.curves.iter_mut().flatten().chain([&mut self.start]) {
            *point = transform.apply(*point);
        }
        self
    }

    /// The pieces from one share of its length to another, wrapping around its end.
    pub(super) fn trimmed(&self, from: f64, to: f64) -> Vec<Self> {
        let starts = [self.start]
            .into_iter()
            .chain(self.curves.iter().map(|curve| curve[2]));
        let cubics: Vec<_> = starts
            .zip(&self.curves)
            .map(|(a, &[b, c, d])| [a, b, c, d])
            .collect();
        let mut lengths = vec![0.0];
        for (cubic, chord) in cubics
            .iter()
            .flat_map(|cubic| (0..CHORDS).map(move |n| (cubic, n)))
        {
            let [a, b] = [chord, chord + 1].map(|n| blossom(*cubic, [n as f64 / CHORDS as f64; 3]));
            lengths.push(lengths[lengths.len() - 1] + distance(a, b));
        }
        let total = lengths[lengths.len() - 1];
        if total == 0.0 {
            return Vec::new();
        }
        // A place on the outline: the number of whole curves, and the parameter on the next.
        let place = |share: f64| {
            let chord = lengths
                .partition_point(|length| *length < share * total)
                .clamp(1, lengths.len() - 1);
            let (before, after) = (lengths[chord - 1], lengths[chord]);
            let within = (share * total - before) / (after - before).max(f64::MIN_POSITIVE);
            ((chord - 1) as f64 + within) / CHORDS as f64
        };
        let piece = |(from, to): (f64, f64)| {
            let (from, to) = (place(from), place(to));
            let mut piece = Self::default();
            for (cubic, index) in cubics.iter().zip((0..).map(f64::from)) {
                let [s, t] = [from, to].map(|at| (at - index).clamp(0.0, 1.0));
                if s < t {
                    if piece.curves.is_empty() {
                        piece.start = blossom(*cubic, [s; 3]);
                    }
                    piece
                        .curves
                        .push([[s, s, t], [s, t, t], [t; 3]].map(|at| blossom(*cubic, at)));
                }
            }
            piece
        };
        let spans = [0.0, 1.0].map(|lap| ((from - lap).max(0.0), (to - lap).min(1.0)));
        let mut pieces: Vec<_> = spans
            .into_iter()
            .filter(|(a, b)| a < b)
            .map(piece)
            .collect();
        if let (true, [first, second]) = (self.closed, &mut pieces[..]) {
            first.curves.append(&mut second.curves);
        }
        pieces.retain(|piece| !piece.curves.is_empty());
        pieces
    }
}
