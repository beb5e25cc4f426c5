//! Transitions between two layers.

use std::f64::consts::{PI, SQRT_2, TAU};

use kurbo::{Affine, BezPath, Circle, Point, Rect, Shape, Vec2};

use super::filter::Filter;
use super::markup::{color, faded};
use super::picture::{Picture, outside};
use super::{BLACK, Painter, Sheet, WHITE};
use crate::error::Result;
use crate::timeline::evaluate::frame::{Content, Layer};

impl Painter<'_> {
    pub(super) fn transition(
        &mut self,
        beneath: &mut Sheet,
        name: &str,
        progress: f64,
        layers: &[Layer; 2],
        area: Rect,
    ) -> Result<()> {
        let [from, to] = layers;
        let mut is_drawn = name == "crossfade";
        let adjusts = |layer: &Layer| matches!(layer.content, Content::Adjustment);
        if layers.iter().any(adjusts) || from.blend_mode != to.blend_mode {
            // Each acts on what is beneath in its own way, so they cannot be mixed first.
            self.stack(beneath, from, area, 1.0 - progress)?;
            self.stack(beneath, to, area, progress)?;
        } else {
            let [old, new] = [from, to].map(|layer| self.layer(layer, area, layer.opacity));
            let sheets = [old?, new?];
            let was_opaque = sheets.iter().all(|sheet| sheet.is_opaque);
            let mixed;
            (mixed, is_drawn) = self.mix(name, progress, sheets, area);
            beneath.picture.push(mixed.blended(self.blend_mode(from)));
            beneath.is_opaque |= was_opaque && name == "crossfade";
        }
        if !is_drawn {
            let what = format_args!("transition {name}, drawn as crossfade");
            self.omissions.of_clip(&from.clip_id, what);
        }
        Ok(())
    }

    /// Also says whether the transition is known.
    fn mix(
        &mut self,
        name: &str,
        progress: f64,
        sheets: [Sheet; 2],
        area: Rect,
    ) -> (Picture, bool) {
        let stay_opaque = sheets.each_ref().map(|sheet| sheet.is_opaque);
        let [old, new] = sheets.map(|sheet| sheet.picture);
        let crossfade =
            |old: Picture, new: Picture| (old.faded(1.0 - progress)).plus(new.faded(progress));
        // From 0 at either end to 1 in the middle.
        let peak = 1.0 - (2.0 * progress - 1.0).abs();
        let definitions = &mut self.definitions;
        let picture = if let Some(opening) = opening(name, progress, area) {
            let closed = outside(&opening, area);
            (definitions.clipped(old, &closed)).plus(definitions.clipped(new, &opening))
        } else if let Some((verb @ ("slide" | "push"), way)) = name.split_once('-')
            && let Some(travel) = travel(way, area)
        {
            let [old, new] = [old, new].map(|picture| definitions.cropped(picture, area));
            let to_go = travel * (progress - 1.0);
            let old = match verb {
                "slide" => definitions.clipped(old, &outside(&(area + to_go).to_path(0.0), area)),
                _ => old.transformed(Affine::translate(travel * progress)),
            };
            old.plus(new.transformed(Affine::translate(to_go)))
        } else {
            match name {
                "crossfade" => crossfade(old, new),
                "additive-dissolve" => {
                    let [out, back] = [1.0 - progress, progress].map(|share| 2.0 * share);
                    old.faded(out).plus(new.faded(back))
                }
                "dip-to-black" | "dip-to-color" | "dip-to-white" | "flash" => {
                    let (fill, opacity) = match name {
                        "flash" => (WHITE, peak * peak),
                        "dip-to-white" => (WHITE, peak),
                        _ => (BLACK, peak),
                    };
                    let shown = if progress < 0.5 { old } else { new };
                    let paint = color("fill", faded(fill, opacity));
                    shown.under(Picture::rect(area, paint))
                }
                "zoom-in" | "zoom-out" => {
                    // Neither is ever smaller than the frame, whose border would show.
                    let [first, second] = match name {
                        "zoom-in" => [1.0 + progress, 1.0],
                        _ => [1.0, 2.0 - progress],
                    };
                    let zoom = |factor| Affine::scale_about(factor, area.center());
                    crossfade(old.transformed(zoom(first)), new.transformed(zoom(second)))
                }
                "blur-dissolve" => {
                    let mut filter = Filter::default();
                    filter.blur([peak * area.height() / 60.0; 2]);
                    if stay_opaque == [true; 2] {
                        filter.make_opaque();
                    }
                    filter.apply_in(crossfade(old, new), area, definitions)
                }
                _ => return (crossfade(old, new), false),
            }
        };
        (picture, true)
    }
}

/// The whole way across the frame in a direction.
fn travel(way: &str, area: Rect) -> Option<Vec2> {
    Some(match way {
        "left" => Vec2::new(-area.width(), 0.0),
        "right" => Vec2::new(area.width(), 0.0),
        "up" => Vec2::new(0.0, -area.height()),
        "down" => Vec2::new(0.0, area.height()),
        _ => return None,
    })
}

/// Where the incoming layer shows, for the transitions that only uncover it.
fn opening(name: &str, progress: f64, area: Rect) -> Option<BezPath> {
    let (half, center) = (area.size().to_vec2() / 2.0, area.center().to_vec2());
    if let Some(travel) = name.strip_prefix("wipe-").and_then(|way| travel(way, area)) {
        return Some((area + travel * (progress - 1.0)).to_path(0.0));
    }
    // Shapes around (0, 0): the frame runs from -1 to 1 when `stretched`, and has its corners
    // on the unit circle when `round`.
    let stretched = Affine::new([half.x, 0.0, 0.0, half.y, center.x, center.y]);
    let round = Affine::scale(half.length()).then_translate(center);
    let grown = |place: Affine, factor: f64| place.pre_scale(factor * progress);
    let bar = |x: f64, y: f64| Rect::new(-x, -y, x, y).to_path(0.0);
    let disc = || Circle::new(Point::ZERO, 1.0).to_path(1e-4);
    let blinds = || -> BezPath {
        let tops = (0..10).map(|slat| f64::from(slat) / 5.0 - 1.0);
        let slats = tops.map(|top| Rect::new(-1.0, top, 1.0, top + progress / 5.0));
        slats.flat_map(|slat| slat.path_elements(0.0)).collect()
    };
    Some(match name {
        "center-wipe" | "barn-door-horizontal" => stretched * bar(progress, 1.0),
        "barn-door-vertical" => stretched * bar(1.0, progress),
        "venetian-blinds-horizontal" => stretched * blinds(),
        "venetian-blinds-vertical" => stretched * Affine::rotate(-PI / 2.0) * blinds(),
        "circle-iris" => grown(round, 1.0) * disc(),
        "oval-iris" => grown(stretched, SQRT_2) * disc(),
        "square-iris" => grown(round, half.x.max(half.y) / half.length()) * bar(1.0, 1.0),
        "diamond-iris" => grown(stretched, 2.0) * spokes(4, &[1.0]),
        "triangle-iris" => grown(round, 2.0) * spokes(3, &[1.0]),
        "star-iris" => grown(round, 1.0) * spokes(5, &[2.2, 1.0]),
        "cross-iris" => {
            let arm = [(-progress, -1.0), (progress, -1.0), (progress, -progress)];
            let turns = (0..4).map(|quarter| Affine::rotate(f64::from(quarter) * PI / 2.0));
            stretched * polygon(turns.flat_map(|turn| arm.map(|at| turn * Point::from(at))))
        }
        "clock-wipe" => {
            let rim = (0..=8).map(|step| clockwise(progress * f64::from(step) / 8.0, 2.0));
            round * polygon(rim.chain([Point::ZERO]))
        }
        _ => return None,
    })
}

/// From the top.
fn clockwise(turns: f64, radius: f64) -> Point {
    (Vec2::from_angle(TAU * (turns - 0.25)) * radius).to_point()
}

fn spokes(points: usize, radii: &[f64]) -> BezPath {
    let count = points * radii.len();
    let corners = (0..count).zip(radii.iter().cycle());
    polygon(corners.map(|(index, radius)| clockwise(index as f64 / count as f64, *radius)))
}

fn polygon(mut corners: impl Iterator<Item = Point>) -> BezPath {
    let mut path = BezPath::new();
    path.move_to(corners.next().unwrap_or_default());
    corners.for_each(|corner| path.line_to(corner));
    path.close_path();
    path
}
