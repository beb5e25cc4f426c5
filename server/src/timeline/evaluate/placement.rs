//! Where a clip stands in the plane, through all its parents.

use super::curves;
use super::frame::{Affine, Point};
use crate::timeline::Timeline;
use crate::timeline::model::{Clip, Composition};

/// What a child inherits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// In pixels from the frame's centre.
    pub position: Point,
    /// All, x and y.
    pub scale: [f64; 3],
    /// In degrees, counter-clockwise.
    pub rotation: f64,
}

fn turn(point: Point, degrees: f64) -> Point {
    Affine::clockwise(-degrees).apply(point)
}

impl Placement {
    /// Relative to the clip's parent, at a time of the timeline.
    pub(super) fn local(composition: &Composition, clip: &Clip, time: f64) -> Self {
        let at = |name, fixed| curves::keyed(clip, name, time - clip.start.0).unwrap_or(fixed);
        let (position, scale, half) = (&clip.position, &clip.scale, composition.half_size());
        Self {
            position: [
                at("position.x", position.x.0) * half[0],
                at("position.y", position.y.0) * half[1],
            ],
            scale: [
                at("scale.all", scale.all.0),
                at("scale.x", scale.x.0),
                at("scale.y", scale.y.0),
            ],
            rotation: at("rotation.z", clip.rotation.z.0),
        }
    }

    /// Relative to the frame, at a time of the timeline.
    pub fn world(timeline: &Timeline, clip: &Clip, time: f64) -> Self {
        Self::inherited(timeline, clip, time).of_child(Self::local(timeline, clip, time))
    }

    /// Where the clip's parent stands in the frame, at a time of the timeline.
    pub(super) fn inherited(timeline: &Timeline, clip: &Clip, time: f64) -> Self {
        let parent_of = |clip: &Clip| timeline.clip(clip.parent_clip_id.as_ref()?);
        let parents = std::iter::successors(parent_of(clip), |clip| parent_of(clip));
        let mut chain: Vec<_> = parents.collect();
        chain.reverse();
        let locals = chain
            .into_iter()
            .map(|clip| Self::local(timeline, clip, time));
        locals.fold(Self::FRAME, Self::of_child)
    }

    pub const FRAME: Self = Self {
        position: [0.0; 2],
        scale: [1.0; 3],
        rotation: 0.0,
    };

    pub(super) fn of_child(self, local: Self) -> Self {
        let offset = turn(local.position.map(|n| n * self.scale[0]), self.rotation);
        Self {
            position: [0, 1].map(|i| self.position[i] + offset[i]),
            scale: [0, 1, 2].map(|i| self.scale[i] * local.scale[i]),
            rotation: self.rotation + local.rotation,
        }
    }

    /// From the pixels of a layer that stands here to the frame's: anchor, scale, rotation,
    /// position. `posed` gives what is not inherited.
    pub fn transform(self, composition: &Composition, posed: &Clip, size: Point) -> Affine {
        let (anchor, center) = (
            [posed.anchor.x.0, posed.anchor.y.0],
            composition.half_size(),
        );
        let [(sin_x, cos_x), (sin_y, cos_y)] =
            [posed.rotation.x, posed.rotation.y].map(|angle| angle.0.to_radians().sin_cos());
        let [all, x, y] = self.scale;
        let transform = Affine::shift([0, 1].map(|i| center[i] + self.position[i]))
            * Affine::clockwise(-self.rotation)
            * Affine([cos_y, 0.0, sin_x * sin_y, cos_x, 0.0, 0.0])
            * Affine::scale([all * x, all * y])
            * Affine::shift([0, 1].map(|i| -(0.5 + anchor[i]) * size[i]));
        transform.finite()
    }

    /// The local placement that a child of this one needs to stand at `world`, unless this
    /// one is scaled to nothing.
    pub fn local_for(self, world: Self) -> Option<Self> {
        let offset = [0, 1].map(|i| world.position[i] - self.position[i]);
        (self.scale.iter().all(|factor| factor.abs() > 1e-12)).then(|| Self {
            position: turn(offset, -self.rotation).map(|n| n / self.scale[0]),
            scale: [0, 1, 2].map(|i| world.scale[i] / self.scale[i]),
            rotation: world.rotation - self.rotation,
        })
    }
}
