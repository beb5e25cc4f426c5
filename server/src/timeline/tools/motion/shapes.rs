//! Creating shapes, and setting their properties.

use std::collections::BTreeSet;

use super::appearances::{FillArgs, StrokeArgs, new_appearance, paint};
use super::*;
use crate::timeline::catalog::properties;
use crate::timeline::rules::check_shape;
use crate::timeline::tools::keyframes::stored_value;
use crate::timeline::tools::paths::PointArgs;
use crate::timeline::view::Part;

numbers! {
    Extent: real(1, 100_000) => Side;
    Radius: real(1, 100_000) => NonNegative;
    InnerRadius: real(0.5, 100_000) => NonNegative;
    Rounding: real(0, 100_000) => NonNegative;
}

tool! {
    /// Adds a vector shape with a white fill. Lengths are pixels.
    /// Returns `clipId`, `trackId`, `startTime`, `duration`, `name`, `sourceType`.
    pub struct CreateMotionShapeClip {
        /// Default: the top visible, unlocked video track.
        track_id: Option<Id>,
        /// Timeline seconds. Default: the playhead.
        #[serde(alias = "start", alias = "newStartTime")]
        start_time: Option<Time>,
        /// Default: 5.
        duration: Option<Duration>,
        name: Option<Str>,
        primitive: Option<Primitive>,
        /// Of its centre, from the frame's centre.
        x: Option<Coordinate>,
        /// Positive is down.
        y: Option<Coordinate>,
        /// Default: 320.
        width: Option<Extent>,
        /// Default: 180.
        height: Option<Extent>,
        fill: Option<FillArgs>,
        stroke: Option<StrokeArgs>,
        /// Rectangle, polygon and star.
        corner_radius: Option<Rounding>,
        /// Polygon and star.
        points: Option<Corners>,
        /// Polygon.
        radius: Option<Radius>,
        /// Star.
        outer_radius: Option<Radius>,
        inner_radius: Option<InnerRadius>,
        /// Path: 2 to 128, from the shape's centre. The rest are a path's too.
        vertices: Option<Vec<PointArgs>>,
        closed: Option<bool>,
        trim_start: Option<Unit>,
        trim_end: Option<Unit>,
        trim_offset: Option<Unit>,
        dash_length: Option<NonNegative>,
        dash_gap: Option<NonNegative>,
        dash_offset: Option<NonNegative>,
    }

    /// Sets static properties of a shape clip, in order.
    /// Returns `clipId`, `trackId`, `startTime`, `duration`, `name`, `sourceType`.
    pub struct UpdateMotionProperties {
        clip_id: Id,
        /// 1 to 50.
        updates: Vec<Update>,
    }
}

arguments! {
    pub struct Update {
        /// Such as position.x, blendMode, shape.size.w, shape.cornerRadius, shape.star.points,
        /// shape.path.trim.end or replicator.count.x.
        path: Str,
        value: Scalar,
    }
}

impl CreateMotionShapeClip {
    fn geometry(&self) -> Checked<Geometry> {
        let mut shape = Geometry::default();
        assign!(self => shape; primitive, width => size.w, height => size.h);
        let radius = shape.size.w.0.min(shape.size.h.0) / 2.0;
        let allowed = match shape.primitive {
            Primitive::Rectangle => {
                let rounding = self.corner_radius.map(NonNegative::from);
                shape.corner_radius = Some(rounding.unwrap_or_default());
                &["cornerRadius"][..]
            }
            Primitive::Ellipse => &[],
            Primitive::Polygon => {
                let polygon = shape.polygon.get_or_insert_default();
                polygon.radius.0 = radius;
                assign!(self => polygon; points, radius, corner_radius);
                &["points", "radius", "cornerRadius"]
            }
            Primitive::Star => {
                let star = shape.star.get_or_insert_default();
                star.outer_radius.0 = self.outer_radius.map_or(radius, f64::from);
                star.inner_radius.0 = (radius / 2.0).min(star.outer_radius.0);
                assign!(self => star; points, inner_radius, corner_radius);
                &["points", "outerRadius", "innerRadius", "cornerRadius"]
            }
            Primitive::Path => {
                let count = required(self.vertices.as_ref(), "vertices")?.len();
                check_count(count, 2, 128).under("vertices")?;
                let path = shape.path.get_or_insert_default();
                assign!(self => path;
                    vertices, closed, trim_start => trim.start, trim_end => trim.end,
                    trim_offset => trim.offset, dash_length => dash.length, dash_gap => dash.gap,
                    dash_offset => dash.offset,
                );
                &[
                    "vertices",
                    "closed",
                    "trimStart",
                    "trimEnd",
                    "trimOffset",
                    "dashLength",
                    "dashGap",
                    "dashOffset",
                ]
            }
        };
        let given = given!(self;
            corner_radius, points, radius, outer_radius, inner_radius, vertices, closed,
            trim_start, trim_end, trim_offset, dash_length, dash_gap, dash_offset,
        );
        allow_only(shape.primitive.as_str(), &given, allowed)?;
        let culprit = if shape.star.is_some() {
            "innerRadius"
        } else {
            "trimStart"
        };
        check_shape(&shape).under(culprit).map(|()| shape)
    }
}

impl Run for CreateMotionShapeClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let mut motion = Motion {
            shape: self.geometry()?,
            ..Motion::default()
        };
        (motion.appearances).push(new_appearance(tx, AppearanceKind::ColorFill));
        paint(tx, &mut motion.appearances, self.fill, self.stroke)?;
        let (track, start) = (
            tx.visible_track_for(self.track_id)?,
            tx.start_at(self.start_time),
        );
        let mut clip = clips::new_clip(ClipKind::MotionShape, track, start, self.duration);
        clip.name = name_or(&self.name, "Motion Shape", 1000).under("name")?;
        clip.position.x.0 = self.x.unwrap_or_default().0 / tx.half_size()[0];
        clip.position.y.0 = self.y.unwrap_or_default().0 / tx.half_size()[1];
        clip.motion = Some(motion.into());
        let id = tx.add_clip(clip);
        summary(tx, &id)
    }
}

impl Update {
    fn apply(&self, tx: &Transaction, clip: &mut Clip) -> Checked {
        let value = match (&self.value, properties::number(clip, &self.path)) {
            (Scalar::Number(value), Some(_)) => stored_value(tx, clip, &self.path, *value)
                .under("value")?
                .into(),
            (other, _) => other.to_json(),
        };
        match properties::field_mut(clip, &self.path) {
            Some(field) => field.read(&value).under("value")?,
            None => return Err(properties::unknown(clip, &self.path, true).under("path")),
        }
        let motion = motion_of(clip)?;
        let section = self.path.strip_prefix("replicator.");
        motion.replicator.layout = match section.and_then(|rest| rest.split('.').next()) {
            Some("count" | "spacing" | "patternOffset") => Layout::Grid,
            Some("linear") => Layout::Linear,
            Some("radial") => Layout::Radial,
            _ => motion.replicator.layout,
        };
        check_shape(&motion.shape).under("value")
    }
}

impl Run for UpdateMotionProperties {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        check_count(self.updates.len(), 1, 50).under("updates")?;
        tx.reshape_clip(&self.clip_id, |clip, tx| {
            let before = motion_of(clip)?.replicator.clone();
            let mut seen = BTreeSet::new();
            for (index, update) in self.updates.iter().enumerate() {
                let applied = match seen.insert(&update.path) {
                    true => update.apply(tx, clip),
                    false => Err(Fault::invalid("this is set twice; keep one").under("path")),
                };
                applied.item(index).under("updates")?;
            }
            replicators::count_revisions(&before, &mut motion_of(clip)?.replicator);
            Ok(())
        })?;
        summary(tx, &self.clip_id)
    }
}
