//! Where a clip stands in the plane, through all its parents.

use super::curves;
use crate::timeline::Timeline;
use crate::timeline::model::{Clip, Composition};

/// What a child inherits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// In pixels from the frame's centre.
    pub position: [f64; 2],
    /// All, x and y.
    pub scale: [f64; 3],
    /// In degrees, counter-clockwise.
    pub rotation: f64,
}

/// Turns counter-clockwise on a screen whose y points down.
fn turn([x, y]: [f64; 2], degrees: f64) -> [f64; 2] {
    let (sin, cos) = degrees.to_radians().sin_cos();
    [x * cos + y * sin, -x * sin + y * cos]
}

impl Placement {
    /// Relative to the clip's parent, at a time of the timeline.
    fn local(composition: &Composition, clip: &Clip, time: f64) -> Self {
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
        let parent_of = |clip: &Clip| timeline.clip(clip.parent_clip_id.as_ref()?);
        let parents = std::iter::successors(parent_of(clip), |clip| parent_of(clip));
        let mut chain: Vec<_> = parents.collect();
        chain.reverse();
        let locals = chain
            .into_iter()
            .chain([clip])
            .map(|clip| Self::local(timeline, clip, time));
        locals.fold(Self::FRAME, Self::of_child)
    }

    pub const FRAME: Self = Self {
        position: [0.0; 2],
        scale: [1.0; 3],
        rotation: 0.0,
    };

    fn of_child(self, local: Self) -> Self {
        let offset = turn(local.position.map(|n| n * self.scale[0]), self.rotation);
        Self {
            position: [0, 1].map(|i| self.position[i] + offset[i]),
            scale: [0, 1, 2].map(|i| self.scale[i] * local.scale[i]),
            rotation: self.rotation + local.rotation,
        }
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
