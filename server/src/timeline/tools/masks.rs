//! Masks and their vertices.

use compact_str::format_compact;

use super::arguments::{non_blank, require_any, required};
use super::lookup::{item, item_mut, position};
use super::paths::{PathKey, Xy, rectangle};
use super::reply::list;
use super::*;
use crate::timeline::rules::check_count;

tool! {
    /// Adds a mask. Vertices run from 0 to 1 across the layer, from its top left; it needs
    /// three to take effect. Returns `clipId`, `maskId`, `vertexCount`.
    pub struct AddMask {
        clip_id: Id,
        name: Option<Str>,
        vertices: Option<Vec<VertexArgs>>,
        closed: Option<bool>,
        /// Pixels.
        feather: Option<NonNegative>,
        opacity: Option<Unit>,
        inverted: Option<bool>,
        enabled: Option<bool>,
        visible: Option<bool>,
        mode: Option<MaskMode>,
    }

    /// Adds a rectangular mask over the middle 80% of a clip. Returns `clipId`, `maskId`, `type`.
    pub struct AddRectangleMask {
        clip_id: Id,
    }

    /// Adds an elliptical mask over the middle 80% of a clip. Returns `clipId`, `maskId`, `type`.
    pub struct AddEllipseMask {
        clip_id: Id,
    }

    /// Changes the given settings of a mask. Returns `clipId`, `maskId`, `updatedProperties`.
    pub struct UpdateMask {
        clip_id: Id,
        mask_id: Id,
        name: Option<Str>,
        /// Pixels.
        feather: Option<NonNegative>,
        feather_quality: Option<FeatherQuality>,
        opacity: Option<Unit>,
        inverted: Option<bool>,
        enabled: Option<bool>,
        mode: Option<MaskMode>,
        visible: Option<bool>,
        closed: Option<bool>,
        /// An offset, in layer widths.
        position_x: Option<Real>,
        position_y: Option<Real>,
    }

    /// Adds a vertex to a mask. Returns `clipId`, `maskId`, `vertexId`, `x`, `y`.
    pub struct AddVertex {
        clip_id: Id,
        mask_id: Id,
        x: Real,
        y: Real,
        handle_in_x: Option<Real>,
        handle_in_y: Option<Real>,
        handle_out_x: Option<Real>,
        handle_out_y: Option<Real>,
        handle_mode: Option<HandleMode>,
        /// The vertex to insert before. Default: after the last.
        index: Option<Natural>,
    }

    /// Changes a vertex of a mask. Returns `clipId`, `maskId`, `vertexId`, `updatedProperties`.
    pub struct UpdateVertex {
        clip_id: Id,
        mask_id: Id,
        vertex_id: Id,
        x: Option<Real>,
        y: Option<Real>,
        handle_in_x: Option<Real>,
        handle_in_y: Option<Real>,
        handle_out_x: Option<Real>,
        handle_out_y: Option<Real>,
        handle_mode: Option<HandleMode>,
    }

    /// Animates the outline of a mask. Returns `clipId`, `maskId`, `keyframeId`, `property`,
    /// `time`, `easing`, `vertexCount`, `pathValue`.
    pub struct AddMaskPathKeyframe {
        clip_id: Id,
        mask_id: Id,
        /// Seconds from the clip's start. Default: the playhead.
        time: Option<Real>,
        /// As in addKeyframe. Default: linear. A curve such as expo-out needs the next key
        /// to exist, and is linear otherwise.
        easing: Option<Str>,
        /// Default: the mask's outline. What a vertex omits comes from the mask's vertex with
        /// its id, or else at its index.
        path_value: Option<PathArgs>,
    }

    /// Removes a mask with its keyframes. Returns `clipId`, `removedMaskId`.
    pub struct RemoveMask {
        clip_id: Id,
        mask_id: Id,
    }
}

arguments! {
    pub struct VertexArgs {
        id: Option<Id>,
        x: Option<Real>,
        y: Option<Real>,
        handle_in: Option<Xy>,
        handle_out: Option<Xy>,
        handle_mode: Option<HandleMode>,
    }

    pub struct PathArgs {
        closed: Option<bool>,
        vertices: Vec<VertexArgs>,
    }
}

fn inferred_mode(vertex: &Vertex) -> HandleMode {
    match (vertex.handle_in.xy(), vertex.handle_out.xy()) {
        ([0.0, 0.0], [0.0, 0.0]) => HandleMode::None,
        (a, b) if (a[0] + b[0]).hypot(a[1] + b[1]) < 1e-6 => HandleMode::Mirrored,
        _ => HandleMode::Split,
    }
}

/// The given vertices, each completed from its counterpart among `known`.
fn vertices(
    tx: &Transaction,
    given: Vec<VertexArgs>,
    known: &List<Vertex>,
) -> Checked<List<Vertex>> {
    let complete = |(index, given): (usize, VertexArgs)| {
        let counterpart = given
            .id
            .as_ref()
            .map_or(known.get(index), |id| known.find(id));
        let mut vertex = match counterpart {
            Some(vertex) => vertex.clone(),
            None => Vertex {
                id: given.id.clone().unwrap_or_else(|| tx.new_id("vertex")),
                x: required(given.x, "x").item(index)?,
                y: required(given.y, "y").item(index)?,
                ..Vertex::default()
            },
        };
        assign!(given => vertex; x, y);
        if !assign!(given => vertex; handle_in, handle_out).is_empty() {
            vertex.handle_mode = inferred_mode(&vertex);
        }
        assign!(given => vertex; handle_mode);
        Ok(vertex)
    };
    check_count(given.len(), 0, 10_000).under("vertices")?;
    let vertices = given.into_iter().enumerate().map(complete);
    vertices.collect::<Checked<_>>().under("vertices")
}

/// Without a name, the mask is numbered.
fn add(tx: &mut Transaction, clip_id: &Id, name: Option<&str>, mut mask: Mask) -> Checked<Reply> {
    mask.id = tx.new_id("mask");
    let reply = reply! { "clipId": &**clip_id, "maskId": &*mask.id };
    tx.edit_clip(clip_id, |clip, _| {
        mask.name = name.map_or_else(
            || format_compact!("Mask {}", clip.masks.len() + 1),
            Str::from,
        );
        clip.masks.push(mask);
        Ok(reply)
    })
}

fn edit<T>(
    tx: &mut Transaction,
    [clip_id, mask_id]: [&Id; 2],
    change: impl FnOnce(&mut Mask) -> Checked<T>,
) -> Checked<(T, Reply)> {
    let value = tx.edit_clip(clip_id, |clip, _| {
        change(item_mut(&mut clip.masks, "mask", mask_id).under("maskId")?)
    })?;
    Ok((value, reply! { "clipId": &**clip_id, "maskId": &**mask_id }))
}

impl Run for AddMask {
    fn run(mut self, tx: &mut Transaction) -> Checked<Reply> {
        let mut mask = Mask::default();
        assign!(self => mask; closed, feather, opacity, inverted, enabled, visible, mode);
        mask.vertices = vertices(tx, self.vertices.take().unwrap_or_default(), &List::new())?;
        let count = mask.vertices.len() as u64;
        let reply = add(tx, &self.clip_id, non_blank(&self.name), mask)?;
        Ok(reply.with("vertexCount", count).with_changes(tx))
    }
}

impl Run for AddRectangleMask {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let mask = Mask {
            vertices: rectangle([0.1, 0.1, 0.8, 0.8], |_| tx.new_id("vertex")),
            ..Mask::default()
        };
        let reply = add(tx, &self.clip_id, Some("Rectangle Mask"), mask)?;
        Ok(reply.with("type", "rectangle").with_changes(tx))
    }
}

impl Run for AddEllipseMask {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        const HANDLE: f64 = 0.4 * 0.5523;
        let points = [
            ([0.5, 0.1], [HANDLE, 0.0]),
            ([0.9, 0.5], [0.0, HANDLE]),
            ([0.5, 0.9], [-HANDLE, 0.0]),
            ([0.1, 0.5], [0.0, -HANDLE]),
        ];
        let vertices = points.map(|([x, y], onward)| Vertex {
            id: tx.new_id("vertex"),
            x: Real(x),
            y: Real(y),
            handle_in: onward.map(|n| 0.0 - n).into(),
            handle_out: onward.into(),
            handle_mode: HandleMode::Mirrored,
            ..Vertex::default()
        });
        let mask = Mask {
            vertices: vertices.into_iter().collect(),
            ..Mask::default()
        };
        let reply = add(tx, &self.clip_id, Some("Ellipse Mask"), mask)?;
        Ok(reply.with("type", "ellipse").with_changes(tx))
    }
}

impl Run for UpdateMask {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let (given, reply) = edit(tx, [&self.clip_id, &self.mask_id], |mask| {
            Ok(assign!(self => mask;
                name, feather, feather_quality, opacity, inverted, enabled, mode, visible, closed,
                position_x => position.x, position_y => position.y,
            ))
        })?;
        require_any(!given.is_empty(), "setting")?;
        Ok(reply
            .with("updatedProperties", list(given))
            .with_changes(tx))
    }
}

/// Sets the handles that a tool's arguments give, and returns their names.
macro_rules! set_handles {
    ($args:expr, $vertex:expr) => {{
        let mut given = assign!($args => $vertex;
            handle_in_x => handle_in.x, handle_in_y => handle_in.y,
            handle_out_x => handle_out.x, handle_out_y => handle_out.y,
        );
        if !given.is_empty() {
            $vertex.handle_mode = inferred_mode(&$vertex);
        }
        given.extend(assign!($args => $vertex; handle_mode));
        given
    }};
}

impl Run for AddVertex {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let id = tx.new_id("vertex");
        let mut vertex = Vertex::default();
        (vertex.id, vertex.x, vertex.y) = (id.clone(), self.x, self.y);
        set_handles!(self, vertex);
        let ((), reply) = edit(tx, [&self.clip_id, &self.mask_id], |mask| {
            let index = lookup::index(self.index, mask.vertices.len()).under("index")?;
            mask.vertices.insert(index, vertex);
            Ok(())
        })?;
        let reply = reply
            .with("vertexId", &*id)
            .with("x", self.x)
            .with("y", self.y);
        Ok(reply.with_changes(tx))
    }
}

impl Run for UpdateVertex {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let (given, reply) = edit(tx, [&self.clip_id, &self.mask_id], |mask| {
            let vertex =
                item_mut(&mut mask.vertices, "vertex", &self.vertex_id).under("vertexId")?;
            Ok([assign!(self => vertex; x, y), set_handles!(self, *vertex)].concat())
        })?;
        require_any(!given.is_empty(), "coordinate or handle")?;
        let reply = reply.with("vertexId", &*self.vertex_id);
        Ok(reply
            .with("updatedProperties", list(given))
            .with_changes(tx))
    }
}

impl Run for AddMaskPathKeyframe {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let clip = tx.find_clip(&self.clip_id).under("clipId")?;
        let mask = item(&clip.masks, "mask", &self.mask_id).under("maskId")?;
        let mut path = Path {
            closed: mask.closed,
            vertices: mask.vertices.clone(),
        };
        if let Some(given) = self.path_value {
            assign!(given => path; closed);
            path.vertices = vertices(tx, given.vertices, &mask.vertices).under("pathValue")?;
        }
        let key = PathKey {
            clip_id: &self.clip_id,
            property: &format!("mask.{}.path", self.mask_id),
            time: self.time.map(f64::from),
            easing: &self.easing,
        };
        let count = path.vertices.len() as u64;
        let reply = key.write(tx, path)?.with("maskId", &*self.mask_id);
        Ok(reply.with("vertexCount", count).with_changes(tx))
    }
}

impl Run for RemoveMask {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        tx.reshape_clip(&self.clip_id, |clip, _| {
            let index = position(&clip.masks, "mask", &self.mask_id).under("maskId")?;
            Ok(clip.masks.remove(index))
        })?;
        let reply = reply! { "clipId": &*self.clip_id, "removedMaskId": &*self.mask_id };
        Ok(reply.with_changes(tx))
    }
}
