//! The outline and paints of a motion shape.

use super::frame::{Ink, Outline, Paint, Point, Shape};
use super::{Cost, Moment, Scene, outline};
use crate::error::Result;
use crate::timeline::model::{Appearance, Geometry, Id, Motion, Primitive};

impl Scene<'_, '_> {
    pub(super) fn shape(&mut self, id: &Id, moment: &Moment, motion: &Motion) -> Result<Shape> {
        let outline = outline_of(&motion.shape);
        self.budget
            .spend(Cost::Details, outline.curves.len() * outline::CHORDS)?;
        let path = motion.shape.path.as_ref();
        let [start, end, offset] = path.map_or([0.0, 1.0, 0.0], |path| {
            [path.trim.start, path.trim.end, path.trim.offset].map(f64::from)
        });
        let dash =
            path.map(|path| [path.dash.length, path.dash.gap, path.dash.offset].map(f64::from));
        let paints = motion.appearances.iter().filter(|item| item.visible);
        // A line with a stroke shows as meant, whatever its fill.
        let is_stroked = paints.clone().any(|item| item.stroke.is_some());
        if !outline.closed && !is_stroked && paints.clone().next().is_some() {
            self.omit(id, "the fill of an open path; close it or give it a stroke");
        }
        let paints = paints.filter(|item| outline.closed || item.stroke.is_some());
        Ok(Shape {
            stroked: match end - start {
                1.0.. => vec![outline.clone()],
                _ => outline.trimmed(start + offset, end + offset),
            },
            dash: dash.filter(|[length, gap, _]| *length > 0.0 && *gap > 0.0),
            paints: paints.filter_map(|item| paint(item, moment.size)).collect(),
            instances: self.instances(moment, motion)?,
            outline,
        })
    }
}

fn outline_of(shape: &Geometry) -> Outline {
    let [x, y] = [shape.size.w.0 / 2.0, shape.size.h.0 / 2.0];
    if let Some(polygon) = &shape.polygon {
        let corners = outline::spokes(polygon.points.0, &[polygon.radius.0]);
        outline::rounded(&corners, polygon.corner_radius.0)
    } else if let Some(star) = &shape.star {
        let corners = outline::spokes(star.points.0, &[star.outer_radius.0, star.inner_radius.0]);
        outline::rounded(&corners, star.corner_radius.0)
    } else if let Some(path) = &shape.path {
        outline::along(&path.vertices, path.closed)
    } else if shape.primitive == Primitive::Ellipse {
        outline::ellipse([x, y])
    } else {
        let radius = shape.corner_radius.unwrap_or_default();
        outline::rounded(&[[-x, -y], [x, -y], [x, y], [-x, y]], radius.0)
    }
}

fn paint(item: &Appearance, size: Point) -> Option<Paint> {
    let ink = if let Some(gradient) = &item.gradient {
        let stops = gradient
            .stops
            .iter()
            .map(|stop| (stop.offset.0, stop.color.channels()));
        let mut stops: Vec<_> = stops.collect();
        stops.sort_by(|a, b| a.0.total_cmp(&b.0));
        let in_pixels = |share: Point| [0, 1].map(|i| (share[i] - 0.5) * size[i]);
        match gradient.radius {
            Some(radius) => Ink::Radial {
                stops,
                center: in_pixels(gradient.center.as_ref()?.xy()),
                radii: size.map(|side| side * radius.0),
            },
            None => Ink::Linear {
                stops,
                start: in_pixels(gradient.start.as_ref()?.xy()),
                end: in_pixels(gradient.end.as_ref()?.xy()),
            },
        }
    } else if let Some(stroke) = &item.stroke {
        Ink::Stroke {
            color: item.color.as_ref()?.channels(),
            width: stroke.width.0,
            alignment: stroke.alignment,
        }
    } else if let Some(texture) = &item.texture {
        Ink::Texture(texture.clone())
    } else {
        Ink::Color(item.color.as_ref()?.channels())
    };
    Some(Paint {
        ink,
        opacity: item.opacity.0,
        blend_mode: item.blend_mode,
    })
}
