//! What a timeline looks like at a time: keyframes, parents, rigs and replicators settled
//! into a [`Frame`] that a renderer only has to paint.
//!
//! Invariant: the cost follows the clips that show, and is bounded for any timeline.

pub(super) mod curves;
mod figure;
pub mod frame;
mod instances;
mod outline;
pub(super) mod placement;
mod shape;
mod text;
mod track;

pub use curves::smoothstep;
pub use frame::Frame;

use super::Timeline;
use super::model::{self, Clip, Id, Track, TrackType};
use super::wiring::Wiring;
use crate::document::DEEPEST_NESTING;
use crate::error::{Code, Error, Result, quoted};
use frame::{Content, Effect, Layer, Mask};
use placement::Placement;

/// More than anyone is shown.
const MOST_OMITTED: usize = 256;

/// The picture of `timeline` at `time`, in seconds. `compositions` finds the nested ones.
pub fn evaluate<'a>(
    timeline: &'a Timeline,
    time: f64,
    compositions: &'a dyn Fn(&str) -> Option<&'a Timeline>,
) -> Result<Frame> {
    if !time.is_finite() {
        return Err(Error::invalid(
            "OUT_OF_RANGE",
            "the time must be a finite number",
        ));
    }
    let mut scene = Scene {
        timeline,
        time,
        compositions,
        depth: 0,
        budget: &mut Budget::default(),
        omitted: Vec::new(),
    };
    scene.frame()
}

/// What one frame may hold, its nested compositions included.
#[derive(Clone, Copy)]
enum Cost {
    Layers,
    Instances,
    /// Tracks, keyed properties, characters, vertices, actions and modifier samples.
    Details,
}

#[derive(Default)]
struct Budget([usize; 3]);

impl Budget {
    fn spend(&mut self, cost: Cost, amount: usize) -> Result<()> {
        let (limit, what) = match cost {
            Cost::Layers => (10_000, "layers"),
            Cost::Instances => (200_000, "shape instances"),
            Cost::Details => (
                4_000_000,
                "characters, vertices, actions and modifier samples",
            ),
        };
        let spent = &mut self.0[cost as usize];
        *spent = spent.saturating_add(amount);
        if *spent <= limit {
            return Ok(());
        }
        let message =
            format!("the frame has more than {limit} {what}; hide or simplify some clips");
        Err(Error::new(Code::ResourceExhausted, "FRAME_TOO_COMPLEX", message).with("limit", limit))
    }
}

/// One composition at one time.
struct Scene<'a, 'b> {
    timeline: &'a Timeline,
    time: f64,
    compositions: &'a dyn Fn(&str) -> Option<&'a Timeline>,
    depth: usize,
    budget: &'b mut Budget,
    omitted: Vec<(Id, String)>,
}

impl Scene<'_, '_> {
    fn frame(&mut self) -> Result<Frame> {
        let timeline = self.timeline;
        self.budget.spend(Cost::Details, timeline.tracks.len())?;
        let is_video = |(_, track): &(&Id, &Track)| track.r#type == TrackType::Video;
        let tracks: Vec<_> = timeline.ordered_tracks().filter(is_video).collect();
        let any_solo = tracks.iter().any(|(_, track)| track.solo);
        let mut layers = Vec::new();
        for (id, track) in tracks.into_iter().rev() {
            if track.visible && (track.solo || !any_solo) {
                layers.extend(self.track(id)?);
            }
        }
        Ok(Frame {
            size: [timeline.width.0, timeline.height.0],
            time: self.time,
            background: timeline.background.rgba(),
            layers,
            omitted: std::mem::take(&mut self.omitted),
        })
    }

    fn omit(&mut self, clip_id: &Id, what: impl std::fmt::Display) {
        if self.omitted.len() < MOST_OMITTED {
            self.omitted.push((clip_id.clone(), what.to_string()));
        }
    }

    /// Outside its span, as in a transition, a clip holds its own animation, while its
    /// parents and its source play on.
    fn layer(&mut self, (id, clip): (&Id, &Clip)) -> Result<Layer> {
        self.budget.spend(Cost::Layers, 1)?;
        let time = self.time - clip.start.0;
        let moment = self.held_moment(clip, clip.clamp(time), self.time)?;
        let posed = &*moment.posed;
        let content = match (
            &posed.text,
            &posed.motion,
            &posed.composition_id,
            &posed.color,
        ) {
            (Some(style), ..) => Content::Text(self.text(&moment, style)?),
            (_, Some(motion), ..) => Content::Shape(self.shape(id, &moment, motion)?),
            (_, _, Some(nested), _) => {
                let speeds = clip.keyframes.get("speed").map_or(0, |keys| keys.len());
                self.budget.spend(Cost::Details, speeds * 32)?;
                Content::Composition(self.nested(nested, curves::source_time(clip, time))?)
            }
            (.., Some(color)) => Content::Solid(color.rgba()),
            _ => Content::Adjustment,
        };
        let mut layer = Layer::plain(id, moment.size, content);
        (layer.transform, layer.time) = (moment.transform, moment.time);
        (layer.opacity, layer.blend_mode) = (posed.opacity.0, posed.blend_mode);
        let depth = [posed.position.z, posed.rotation.x, posed.rotation.y];
        layer.has_depth = depth.iter().any(|value| value.0 != 0.0);
        for effect in posed.effects.iter().filter(|effect| effect.enabled) {
            layer.effects.extend(self.effect(id, &moment, effect)?);
        }
        for mask in posed.masks.iter().filter(|mask| mask.enabled) {
            layer.masks.extend(self.mask(id, &moment, mask)?);
        }
        Ok(layer)
    }

    fn moment<'c>(&mut self, clip: &'c Clip, time: f64) -> Result<Moment<'c>> {
        self.held_moment(clip, time, clip.start.0 + time)
    }

    /// The clip at a time of its own, below its parents as they are at a time of the timeline.
    fn held_moment<'c>(
        &mut self,
        clip: &'c Clip,
        time: f64,
        parents_time: f64,
    ) -> Result<Moment<'c>> {
        let parts = clip.effects.len() + clip.masks.len();
        let searches = (clip.keyframes.len() + 1).saturating_mul(1 + parts / 16);
        self.budget.spend(Cost::Details, parts + searches)?;
        let posed = curves::posed(clip, time);
        let nested = clip
            .composition_id
            .as_ref()
            .and_then(|id| (self.compositions)(id));
        let frame = nested.unwrap_or(self.timeline);
        let size = match &posed.motion {
            Some(motion) => [motion.shape.size.w.0, motion.shape.size.h.0],
            None => [frame.width.0, frame.height.0],
        };
        let world = Placement::inherited(self.timeline, clip, parents_time)
            .of_child(Placement::local(self.timeline, clip, clip.start.0 + time));
        let transform = world.transform(self.timeline, &posed, size);
        Ok(Moment {
            posed,
            time,
            size,
            transform,
        })
    }

    fn nested(&mut self, id: &str, time: f64) -> Result<Frame> {
        if self.depth == DEEPEST_NESTING {
            let message =
                format!("compositions nest more than {DEEPEST_NESTING} deep; flatten some");
            return Err(Error::new(
                Code::ResourceExhausted,
                "FRAME_TOO_COMPLEX",
                message,
            ));
        }
        let timeline = (self.compositions)(id).ok_or_else(|| {
            let message = format!("the nested composition {} does not exist", quoted(id));
            Error::new(Code::NotFound, "COMPOSITION_NOT_FOUND", message)
        })?;
        let mut inner = Scene {
            timeline,
            // At the very end no clip covers the time any more, so hold the last frame.
            time: time.min(timeline.duration.0 - 1e-6).max(0.0),
            compositions: self.compositions,
            depth: self.depth + 1,
            budget: self.budget,
            omitted: Vec::new(),
        };
        inner.frame()
    }

    fn effect(
        &mut self,
        id: &Id,
        moment: &Moment,
        effect: &model::Effect,
    ) -> Result<Option<Effect>> {
        if let Some(graph) = &effect.operator_graph {
            self.budget.spend(Cost::Details, graph.nodes.len())?;
            let name = effect.name.clone().unwrap_or_else(|| effect.id.clone());
            if let Some(lack) = Wiring::new(graph).incomplete() {
                self.omit(
                    id,
                    format_args!("node graph {}, since {lack}", quoted(&name)),
                );
                return Ok(None);
            }
            return Ok(Some(Effect::Graph {
                name,
                graph: graph.clone(),
                params: effect.params.clone(),
            }));
        }
        Ok(Some(match effect.is_figure() {
            true => Effect::Figure(self.figure(id, moment, effect, &mut Vec::new())?.into()),
            false => Effect::Filter {
                r#type: effect.r#type.clone(),
                params: effect.params.clone(),
            },
        }))
    }

    fn mask(&mut self, id: &Id, moment: &Moment, mask: &model::Mask) -> Result<Option<Mask>> {
        let keyed = moment.path(&format!("mask.{}.path", mask.id));
        let (closed, vertices) = keyed
            .as_ref()
            .map_or((mask.closed, &mask.vertices), |path| {
                (path.closed, &path.vertices)
            });
        self.budget.spend(Cost::Details, vertices.len())?;
        if !closed || vertices.len() < 3 {
            let name = quoted(&mask.id);
            self.omit(
                id,
                format_args!("mask {name}, which must be closed and have three vertices"),
            );
            return Ok(None);
        }
        if mask.opacity.0 < 1.0 {
            self.omit(id, "a mask's opacity");
        }
        let [width, height] = moment.size;
        let to_layer =
            frame::Affine::scale([width, height]) * frame::Affine::shift(mask.position.xy());
        let anchors =
            (vertices.iter()).map(|v| outline::anchor(v.x, v.y, &v.handle_in, &v.handle_out));
        Ok(Some(Mask {
            outline: outline::through(anchors, true).transformed(to_layer),
            mode: mask.mode,
            inverted: mask.inverted,
            feather: mask.feather.0,
            feather_offset: mask.feather_offset.0,
            feather_balance: mask.feather_balance.0,
            edge_feathers: mask
                .vertices
                .iter()
                .map(|vertex| vertex.feather.0)
                .collect(),
        }))
    }
}

/// A clip at one time of its own.
struct Moment<'c> {
    /// With its keyed numbers set.
    posed: std::borrow::Cow<'c, Clip>,
    time: f64,
    size: [f64; 2],
    transform: frame::Affine,
}

impl Moment<'_> {
    fn path(&self, property: &str) -> Option<model::Path> {
        curves::path(self.posed.keyframes.get(property)?, self.time)
    }

    fn timeline_time(&self) -> f64 {
        self.posed.start.0 + self.time
    }
}
