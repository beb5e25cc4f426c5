//! Motion shapes and stick figures.

use kurbo::{Affine, BezPath, Circle, Shape as _, Vec2};

use super::markup::{Length, color, faded, path_of, point};
use super::picture::{Picture, check_parts, outside};
use super::{ADD, Painter, Site};
use crate::error::Result;
use crate::timeline::evaluate::frame::{Figure, Ink, Paint, Shape};
use crate::timeline::model::{Alignment, Joint, PaintBlend};

/// SVG's default: a corner's tip lies within this many half widths of it.
const MITER_LIMIT: f64 = 4.0;

impl Painter<'_> {
    pub(super) fn shape(&mut self, site: &Site, shape: &Shape) -> Result<Picture> {
        let outline = path_of([&shape.outline]);
        let mut one = Picture::default();
        // A fill that is covered would still show as a fringe, in the pixels along its edge.
        let cover = shape.paints.iter().rposition(is_opaque_fill).unwrap_or(0);
        for (index, paint) in shape.paints.iter().enumerate() {
            if index < cover && !matches!(paint.ink, Ink::Stroke { .. }) {
                continue;
            }
            let mode = match paint.blend_mode {
                PaintBlend::Normal => None,
                PaintBlend::Add => Some(ADD),
                mode => Some(mode.as_str()),
            };
            one.push(self.paint(site, shape, &outline, paint).blended(mode));
        }
        one = self.bounded(site, one).isolated();
        if shape.instances.len() > 1 {
            one = self.definitions.shared(one);
        }
        let placed = shape.instances.iter().filter_map(|instance| {
            let transform = Affine::new(instance.transform.0);
            let bounds = transform.transform_rect_bbox(one.bounds);
            let shows = instance.opacity > 0.0 && bounds.intersect(site.view).area() > 0.0;
            shows.then_some((transform, instance.opacity))
        });
        check_parts(placed.clone().count().saturating_mul(one.parts))?;
        let mut all = Picture::default();
        for (transform, opacity) in placed {
            all.push(one.clone().faded(opacity).transformed(transform));
        }
        Ok(all)
    }

    fn paint(&mut self, site: &Site, shape: &Shape, outline: &BezPath, paint: &Paint) -> Picture {
        let opacity = paint.opacity;
        let dimmed = |stops: &[_]| -> Vec<_> {
            let dim = |&(offset, rgba)| (offset, faded(rgba, opacity));
            stops.iter().map(dim).collect()
        };
        let gradient = match &paint.ink {
            Ink::Color(rgba) => {
                return Picture::path(outline, 0.0, color("fill", faded(*rgba, opacity)));
            }
            &Ink::Stroke {
                color: rgba,
                width,
                alignment,
            } => {
                let ink = color("stroke", faded(rgba, opacity)).to_string();
                return self.stroke(shape, outline, &ink, width, alignment);
            }
            Ink::Linear { stops, start, end } => {
                let along = point(*end) - point(*start);
                // One of no length would have no direction.
                let along = match along.length() < 0.01 {
                    true => Vec2::new(0.01, 0.0),
                    false => along,
                };
                let place = [along.x, along.y, -along.y, along.x, start[0], start[1]];
                self.definitions.linear(Affine::new(place), &dimmed(stops))
            }
            Ink::Radial {
                stops,
                center: [x, y],
                radii,
            } => {
                let place = Affine::new([radii[0], 0.0, 0.0, radii[1], *x, *y]);
                self.definitions.radial(place, &dimmed(stops))
            }
            Ink::Texture(_) => {
                self.omit(site, "texture fill");
                return Picture::default();
            }
        };
        Picture::path(outline, 0.0, format_args!(r#"fill="{gradient}""#))
    }

    fn stroke(
        &mut self,
        shape: &Shape,
        outline: &BezPath,
        ink: &str,
        width: f64,
        alignment: Alignment,
    ) -> Picture {
        // A stroke on one side is half of one twice as wide. An open path has no sides.
        let is_centered = alignment == Alignment::Center || !shape.outline.closed;
        let width = if is_centered { width } else { 2.0 * width };
        let line = path_of(&shape.stroked);
        let mut style = format!(r#"fill="none" {ink} stroke-width="{}""#, Length(width));
        let mut dashes = 0.0;
        if let Some([length, gap, offset]) = shape.dash {
            dashes = line.perimeter(1.0) / (length + gap);
            let [length, gap, offset] = [length, gap, offset % (length + gap)].map(Length);
            style += &format!(r#" stroke-dasharray="{length} {gap}" stroke-dashoffset="{offset}""#);
        }
        let mut stroke = Picture::path(&line, width / 2.0 * MITER_LIMIT, style);
        stroke.parts = stroke.parts.saturating_add(dashes as usize);
        match alignment {
            _ if is_centered => stroke,
            Alignment::Inside => self.definitions.clipped(stroke, outline),
            _ => {
                let around = outside(outline, stroke.bounds);
                self.definitions.clipped(stroke, &around)
            }
        }
    }
}

fn is_opaque_fill(paint: &Paint) -> bool {
    let is_opaque = match &paint.ink {
        Ink::Color(rgba) => rgba[3] >= 1.0,
        Ink::Linear { stops, .. } | Ink::Radial { stops, .. } => {
            stops.iter().all(|(_, rgba)| rgba[3] >= 1.0)
        }
        Ink::Stroke { .. } | Ink::Texture(_) => false,
    };
    is_opaque && paint.opacity >= 1.0 && paint.blend_mode == PaintBlend::Normal
}

pub fn figure(figure: &Figure) -> Picture {
    let mut bones = BezPath::new();
    for chain in Figure::BONES {
        bones.move_to(point(figure.joint(chain[0])));
        for joint in &chain[1..] {
            bones.line_to(point(figure.joint(*joint)));
        }
    }
    let [red, green, blue, alpha] = figure.color;
    let (opaque, half) = ([red, green, blue, 1.0], figure.thickness / 2.0);
    let pen = format!(
        r#"fill="none" {} stroke-width="{}" stroke-linecap="round" stroke-linejoin="round""#,
        color("stroke", opaque),
        Length(figure.thickness)
    );
    let circle = |radius| Circle::new(point(figure.joint(Joint::Head)), radius).to_path(0.01);
    let head = match figure.ring_head && figure.head_radius > figure.thickness {
        true => Picture::path(&circle(figure.head_radius - half), half, &pen),
        false => Picture::path(&circle(figure.head_radius), 0.0, color("fill", opaque)),
    };
    // As a whole, so that its joints do not show through.
    let body = Picture::path(&bones, half, &pen).under(head);
    body.faded(alpha * figure.opacity)
}
