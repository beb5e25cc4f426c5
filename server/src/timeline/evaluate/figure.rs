//! Stick figures: actions, the skeleton, and limbs that aim.
//!
//! A [`Body`] faces +x and measures in pixels of a 1080-high frame, from the layer's centre.

use std::f64::consts::{PI, TAU};

use super::curves::{self, lerp, smoothstep};
use super::frame::{Affine, Figure, Point};
use super::outline::distance;
use super::{Cost, Moment, Scene};
use crate::error::Result;
use crate::timeline::catalog::actions::{
    self, ANGLES, HEAD, HIP_L, HIP_R, Movement, Pose, SHOULDER_L, SHOULDER_R, SPINE, STAND,
};
use crate::timeline::model::{Action, ActionKind, Color, Effect, Id, Joint, List, Scalar, Target};

/// The most figures that may aim at one another in a row.
const LONGEST_AIM: usize = 8;

/// The legs for which the catalogue's travels and lifts are given.
const STANDARD_LEGS: f64 = 144.0;

#[derive(Clone, Copy)]
struct Body<'a> {
    effect: &'a Effect,
    pose: Pose,
    root_x: f64,
    lift: f64,
    /// Scales x around the root: -1 faces left.
    mirror: f64,
}

fn number(effect: &Effect, name: &str) -> f64 {
    effect
        .params
        .get(name)
        .and_then(Scalar::as_f64)
        .unwrap_or_default()
}

fn word<'a>(effect: &'a Effect, name: &str) -> &'a str {
    effect
        .params
        .get(name)
        .and_then(Scalar::as_str)
        .unwrap_or_default()
}

/// Along the shorter arc.
fn turn_toward(from: Pose, to: Pose, share: f64) -> Pose {
    std::array::from_fn(|i| from[i] + ((to[i] - from[i] + 180.0).rem_euclid(360.0) - 180.0) * share)
}

/// The pose and lift at a time of the catalogue's own duration.
fn sample(movement: &Movement, time: f64) -> (Pose, f64) {
    let keys = match movement {
        Movement::Gait(rate, pose) => return (pose(TAU * rate * time), 0.0),
        Movement::Keys(keys) => keys,
    };
    let next = keys
        .partition_point(|key| key.0 <= time)
        .clamp(1, keys.len() - 1);
    let (from, to) = (&keys[next - 1], &keys[next]);
    let share = smoothstep((time - from.0) / (to.0 - from.0));
    (
        std::array::from_fn(|i| lerp(from.1[i], to.1[i], share)),
        lerp(from.2, to.2, share),
    )
}

impl<'a> Body<'a> {
    fn new(effect: &'a Effect) -> Self {
        let facing = if word(effect, "facing") == "left" {
            -1.0
        } else {
            1.0
        };
        Self {
            effect,
            pose: ANGLES.map(|name| number(effect, name)),
            root_x: number(effect, "rootX"),
            lift: number(effect, "lift"),
            mirror: facing * number(effect, "turn"),
        }
    }

    fn length(&self, name: &str) -> f64 {
        number(self.effect, name) * number(self.effect, "scale")
    }

    /// Plays an action that began `elapsed` ago, when the legs were `build` times the standard.
    fn perform(&mut self, action: &Action, elapsed: f64, build: f64) {
        let kind = actions::of(action.action);
        let (duration, strength) = (action.duration.0, action.strength.0);
        let progress = (elapsed / duration).min(1.0);
        let travelled = match kind.movement {
            Movement::Gait(..) => progress,
            Movement::Keys(_) => smoothstep(progress),
        };
        let travel = action.distance.map_or(kind.travel * build, f64::from) * travelled;
        self.root_x += if self.mirror < 0.0 { -travel } else { travel };

        let blend = kind.blend.min(duration / 2.0);
        let weight = match action.action {
            ActionKind::Fall => smoothstep(elapsed / blend),
            _ => smoothstep(elapsed.min(duration - elapsed) / blend),
        };
        if weight > 0.0 {
            let (pose, lift) = sample(&kind.movement, progress * kind.duration);
            let pose = std::array::from_fn(|i| lerp(STAND[i], pose[i], strength));
            self.pose = turn_toward(self.pose, pose, weight);
            self.lift = lerp(self.lift, lift * strength * build, weight);
        }
    }

    /// In the order of [`Joint`], with x from the root and not yet mirrored.
    fn joints(&self) -> [Point; 12] {
        let pose = self.pose;
        // An angle of 0 points down, and a positive one forward.
        let reach = |[x, y]: Point, length: f64, degrees: f64| {
            let (sin, cos) = degrees.to_radians().sin_cos();
            [x + length * sin, y + length * cos]
        };
        let (head_radius, nod) = (self.length("headRadius"), 180.0 - pose[SPINE] - pose[HEAD]);
        let pelvis = [0.0, number(self.effect, "rootY")];
        let neck = reach(pelvis, self.length("torso"), 180.0 - pose[SPINE]);
        let head_base = reach(neck, self.length("neck"), nod);
        let head = reach(head_base, head_radius, nod);
        let [[elbow_l, hand_l], [elbow_r, hand_r]] = [SHOULDER_L, SHOULDER_R].map(|shoulder| {
            let upper = pose[shoulder] - pose[SPINE];
            let elbow = reach(neck, self.length("upperArm"), upper);
            [
                elbow,
                reach(elbow, self.length("forearm"), upper + pose[shoulder + 1]),
            ]
        });
        let [[knee_l, foot_l], [knee_r, foot_r]] = [HIP_L, HIP_R].map(|hip| {
            let knee = reach(pelvis, self.length("thigh"), pose[hip]);
            [
                knee,
                reach(knee, self.length("shin"), pose[hip] - pose[hip + 1]),
            ]
        });
        let joints = [
            pelvis, neck, head_base, head, elbow_l, hand_l, elbow_r, hand_r, knee_l, foot_l,
            knee_r, foot_r,
        ];
        let margin = self.length("thickness") / 2.0;
        let others =
            (joints.iter().enumerate()).filter(|(index, _)| *index != Joint::Head as usize);
        let lowest = others.fold(head[1] + head_radius, |low, (_, [_, y])| {
            low.max(y + margin)
        });
        let to_ground = number(self.effect, "groundY") - lowest;
        let shift = match word(self.effect, "groundMode") {
            "plant" => to_ground,
            "floor" => to_ground.min(0.0),
            _ => 0.0,
        };
        joints.map(|[x, y]| [x, y + shift + self.lift])
    }

    /// From the coordinates of [`Self::joints`] to the layer's pixels.
    fn onto_layer(&self, size: Point, unit: f64) -> Affine {
        Affine::shift(size.map(|side| side / 2.0))
            * Affine::scale([unit; 2])
            * Affine([self.mirror, 0.0, 0.0, 1.0, self.root_x, 0.0])
    }

    /// The pose in which a hand or foot comes closest to `goal`: knees forward, elbows back.
    fn reaching(mut self, tip: Joint, goal: Point) -> Pose {
        let (base, first, bones) = match tip {
            Joint::HandL => (Joint::Neck, SHOULDER_L, ["upperArm", "forearm"]),
            Joint::HandR => (Joint::Neck, SHOULDER_R, ["upperArm", "forearm"]),
            _ => (Joint::Pelvis, HIP_L, ["thigh", "shin"]),
        };
        let [a, b] = bones.map(|bone| self.length(bone));
        // The angle between two sides of a triangle. One with no area counts as straight.
        let angle = |a: f64, b: f64, opposite: f64| {
            let cosine = (a * a + b * b - opposite * opposite) / (2.0 * a * b).max(1e-12);
            cosine.clamp(-1.0, 1.0).acos()
        };
        // Moving a limb can change the lowest point, and with it where the body stands.
        for _ in 0..3 {
            let from = self.joints()[base as usize];
            let far = distance(from, goal).min(a + b);
            let heading = (goal[0] - from[0]).atan2(goal[1] - from[1]).to_degrees();
            let lead = angle(a, far, b).to_degrees();
            self.pose[first + 1] = (PI - angle(a, b, far)).to_degrees();
            self.pose[first] = match base {
                Joint::Neck => heading - lead + self.pose[SPINE],
                _ => heading + lead,
            };
        }
        self.pose
    }
}

impl Scene<'_, '_> {
    /// `waiting` are the figures whose aim depends on this one.
    pub(super) fn figure(
        &mut self,
        clip_id: &Id,
        moment: &Moment,
        effect: &Effect,
        waiting: &mut Vec<[Id; 2]>,
    ) -> Result<Figure> {
        let no_actions = List::new();
        let lane = effect.actions.as_ref().unwrap_or(&no_actions);
        let begun = lane.partition_point(|action| action.start.0 <= moment.time);
        self.budget.spend(Cost::Details, begun + 100)?;
        let mut body = Body::new(effect);
        let legs = ["scale", "thigh", "shin"].map(|name| {
            (
                number(effect, name),
                moment
                    .posed
                    .keyframes
                    .get(&*format!("effect.{}.{name}", effect.id)),
            )
        });
        for action in lane.iter().take(begun) {
            let at_start = |keys| curves::number(keys, action.start.0);
            let [scale, thigh, shin] =
                legs.map(|(fixed, keys)| keys.and_then(at_start).unwrap_or(fixed));
            let build = scale * (thigh + shin) / STANDARD_LEGS;
            body.perform(action, moment.time - action.start.0, build);
        }

        let unit = self.timeline.height.0 / 1080.0;
        let to_layer = body.onto_layer(moment.size, unit);
        waiting.push([clip_id.clone(), effect.id.clone()]);
        for action in lane.iter().take(begun) {
            let kind = actions::of(action.action);
            let (Some((contact, tip)), Some(target)) = (kind.strike, &action.target) else {
                continue;
            };
            let contact = action.start.0 + contact * action.duration.0 / kind.duration;
            let window = (action.duration.0 / 3.0).min(0.15);
            let weight = smoothstep(1.0 - (moment.time - contact).abs() / window);
            if weight > 0.0
                && let Some(from_frame) = (moment.transform * to_layer).inverse()
                && let Some(goal) = self.goal(target, moment.timeline_time(), waiting)?
            {
                let aimed = body.reaching(tip, from_frame.apply(goal));
                if aimed.iter().all(|angle| angle.is_finite()) {
                    body.pose = turn_toward(body.pose, aimed, weight);
                }
            }
        }
        waiting.pop();
        Ok(Figure {
            joints: body.joints().map(|joint| to_layer.apply(joint)),
            thickness: body.length("thickness") * unit,
            head_radius: body.length("headRadius") * unit,
            ring_head: word(effect, "headStyle") == "ring",
            color: Color::parse(word(effect, "color")).unwrap_or_default(),
            opacity: number(effect, "opacity"),
        })
    }

    /// Where a target is in the frame, unless that depends on who aims at it.
    fn goal(
        &mut self,
        target: &Target,
        time: f64,
        waiting: &mut Vec<[Id; 2]>,
    ) -> Result<Option<Point>> {
        let (clip_id, effect_id) = target.ids();
        let ids = [clip_id, effect_id].map(Id::from);
        let is_free = waiting.len() < LONGEST_AIM && !waiting.contains(&ids);
        let Some(clip) = self.timeline.clip(clip_id).filter(|_| is_free) else {
            return Ok(None);
        };
        let moment = self.moment(clip, time - clip.start.0)?;
        let Some(effect) = moment.posed.effects.find(effect_id) else {
            return Ok(None);
        };
        let figure = self.figure(&ids[0], &moment, effect, waiting)?;
        Ok(Some(moment.transform.apply(figure.joint(target.joint))))
    }
}
