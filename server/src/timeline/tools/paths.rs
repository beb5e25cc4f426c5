//! Points and paths as arguments, for text, masks and shapes alike.

use super::keyframes::{key_id, parse_easing, write_handles, write_key};
use super::*;
use crate::timeline::catalog::easings::Ease;
use crate::timeline::view::Part;

arguments! {
    #[derive(Clone, Copy)]
    pub struct Xy {
        pub x: Real,
        pub y: Real,
    }

    /// Handles are offsets from their point.
    #[derive(Clone)]
    pub struct PointArgs {
        x: Real,
        y: Real,
        handle_in: Option<Xy>,
        handle_out: Option<Xy>,
    }
}

impl From<Xy> for Point {
    fn from(Xy { x, y }: Xy) -> Self {
        Self { x, y }
    }
}

impl From<Vec<PointArgs>> for List<PathPoint> {
    fn from(points: Vec<PointArgs>) -> Self {
        let points = points.into_iter().map(|given| PathPoint {
            x: given.x,
            y: given.y,
            handle_in: given.handle_in.map_or_default(Point::from),
            handle_out: given.handle_out.map_or_default(Point::from),
        });
        points.collect()
    }
}

/// The corners of `[x, y, width, height]`, clockwise from the top left.
pub fn rectangle([x, y, width, height]: [f64; 4], id: impl Fn(usize) -> Id) -> List<Vertex> {
    let (right, bottom) = (x + width, y + height);
    let corners = [[x, y], [right, y], [right, bottom], [x, bottom]].into_iter();
    let vertices = corners.enumerate().map(|(index, [x, y])| Vertex {
        id: id(index),
        x: Real(x),
        y: Real(y),
        ..Vertex::default()
    });
    vertices.collect()
}

/// A key for a property whose values are paths.
pub struct PathKey<'a> {
    pub clip_id: &'a Id,
    pub property: &'a str,
    /// Default: the playhead.
    pub time: Option<f64>,
    pub easing: &'a Option<Str>,
}

impl PathKey<'_> {
    pub fn write(self, tx: &mut Transaction, path: Path) -> Checked<Reply> {
        let ease = parse_easing(self.easing, Easing::Linear).under("easing")?;
        let shown = path.to_json();
        let time = tx.edit_clip(self.clip_id, |clip, tx| {
            let time = clip.clamp(self.time.unwrap_or(tx.context.playhead - clip.start.0));
            let (time, _) = write_key(clip, self.property, time, KeyValue::Path(path), ease);
            if let (Ease::Curve(curve), Some(keys)) = (ease, clip.keyframes.get_mut(self.property))
            {
                write_handles(keys, time, curve);
            }
            Ok(time)
        })?;
        Ok(reply! {
            "clipId": &**self.clip_id, "keyframeId": &*key_id(self.clip_id, self.property, time),
            "property": self.property, "time": time, "easing": ease.canonical(), "pathValue": shown,
        })
    }
}
