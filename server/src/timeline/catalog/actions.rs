//! The poses and actions of stick figures.

use std::f64::consts::PI;

use crate::timeline::model::{ActionKind, Joint};

/// Degrees, in the order of [`ANGLES`].
pub type Pose = [f64; 10];

#[rustfmt::skip]
pub const ANGLES: [&str; 10] = [
    "spine", "head", "shoulderL", "elbowL", "shoulderR", "elbowR", "hipL", "kneeL", "hipR", "kneeR",
];
pub const SPINE: usize = 0;
pub const HEAD: usize = 1;
pub const SHOULDER_L: usize = 2;
const ELBOW_L: usize = 3;
pub const SHOULDER_R: usize = 4;
const ELBOW_R: usize = 5;
pub const HIP_L: usize = 6;
const KNEE_L: usize = 7;
pub const HIP_R: usize = 8;
const KNEE_R: usize = 9;

pub const STAND: Pose = [0., 0., 8., 10., -8., 10., 4., 0., -4., 0.];
const READY: Pose = [8., -6., 60., 100., 35., 110., 22., 25., -18., 20.];
const CROUCH: Pose = [25., -15., 40., 60., 30., 70., 75., 120., 60., 110.];
const AIR: Pose = [5., -5., 150., 20., 140., 25., 50., 90., 20., 70.];
const PUNCH: Pose = [12., -5., 88., 5., 30., 120., 25., 15., -20., 10.];
const KICK: Pose = [-20., 10., 30., 60., -30., 60., 95., 5., -5., 10.];
const DUCK: Pose = [50., -30., 70., 120., 60., 125., 80., 130., 70., 125.];
const WINDUP: Pose = [-10., 0., -120., 70., 60., 40., 20., 15., -20., 5.];
const HIT: Pose = [-25., 20., -30., 30., 40., 40., -10., 15., 15., 20.];
const FALL: Pose = [-70., 20., 120., 20., 160., 15., 40., 30., 10., 20.];
const LYING: Pose = [-90., 5., 10., 10., 175., 0., 92., 2., 96., 6.];
const RELEASE: Pose = [15., 0., -260., 10., -8., 10., 25., 15., -20., 0.];
const REACH: Pose = [15., 0., 8., 10., 80., 10., 4., 0., -4., 0.];

const fn with(mut pose: Pose, mut changes: &[(usize, f64)]) -> Pose {
    while let [(angle, degrees), rest @ ..] = changes {
        pose[*angle] = *degrees;
        changes = rest;
    }
    pose
}

pub struct ActionType {
    pub kind: ActionKind,
    pub duration: f64,
    /// In pixels of a 1080-high frame, for legs 144 long.
    pub travel: f64,
    /// The seconds over which it fades in and out.
    pub blend: f64,
    /// When it strikes, and the hand or foot that it can aim.
    pub strike: Option<(f64, Joint)>,
    pub movement: Movement,
}

pub enum Movement {
    /// Cycles a second, and the pose at a phase in radians.
    Gait(f64, fn(f64) -> Pose),
    /// Times, each with a pose and a lift.
    Keys(&'static [(f64, Pose, f64)]),
}

/// In the order of [`ActionKind`].
#[rustfmt::skip]
pub static ACTIONS: [ActionType; 12] = {
    use ActionKind::*;
    use Movement::{Gait, Keys};

    const fn action(
        kind: ActionKind, [duration, travel, blend]: [f64; 3], strike: Option<(f64, Joint)>,
        movement: Movement,
    ) -> ActionType {
        ActionType { kind, duration, travel, blend, strike, movement }
    }

    [
        action(Idle, [3., 0., 0.3], None, Gait(0.35, idle)),
        action(Walk, [2., 220., 0.25], None, Gait(1., walk)),
        action(Run, [1.5, 430., 0.2], None, Gait(1.6, run)),
        action(Jump, [1.1, 60., 0.12], None, Keys(&[
            (0., STAND, 0.), (0.22, CROUCH, 0.), (0.34, AIR, -60.), (0.55, AIR, -130.),
            (0.78, with(AIR, &[(KNEE_L, 40.), (KNEE_R, 30.)]), -55.),
            (0.9, CROUCH, 0.), (1.1, STAND, 0.),
        ])),
        action(Punch, [0.55, 25., 0.1], Some((0.2, Joint::HandL)), Keys(&[
            (0., READY, 0.),
            (0.12, with(READY, &[(SHOULDER_L, 30.), (ELBOW_L, 130.), (SPINE, 4.)]), 0.),
            (0.2, PUNCH, 0.), (0.32, PUNCH, 0.), (0.55, READY, 0.),
        ])),
        action(Kick, [0.7, 15., 0.1], Some((0.27, Joint::FootL)), Keys(&[
            (0., READY, 0.),
            (0.15, with(READY, &[(HIP_L, 90.), (KNEE_L, 110.), (SPINE, -5.)]), 0.),
            (0.27, KICK, 0.), (0.4, KICK, 0.), (0.7, READY, 0.),
        ])),
        action(Duck, [0.7, 0., 0.08], None, Keys(&[
            (0., STAND, 0.), (0.15, DUCK, 0.), (0.5, DUCK, 0.), (0.7, STAND, 0.),
        ])),
        action(HitReact, [0.7, -45., 0.05], None, Keys(&[
            (0., STAND, 0.), (0.06, HIT, 0.), (0.35, HIT, 0.), (0.7, STAND, 0.),
        ])),
        action(Throw, [0.8, 10., 0.1], Some((0.42, Joint::HandL)), Keys(&[
            (0., STAND, 0.), (0.3, WINDUP, 0.),
            (0.36, with(WINDUP, &[(SHOULDER_L, -190.), (ELBOW_L, 40.), (SPINE, 0.)]), 0.),
            (0.42, RELEASE, 0.),
            (0.55, with(RELEASE, &[(SHOULDER_L, -300.), (ELBOW_L, 20.), (SPINE, 20.)]), 0.),
            (0.8, with(STAND, &[(SHOULDER_L, -352.)]), 0.),
        ])),
        action(Grab, [0.6, 10., 0.1], Some((0.25, Joint::HandR)), Keys(&[
            (0., STAND, 0.), (0.25, REACH, 0.), (0.4, with(REACH, &[(ELBOW_R, 25.)]), 0.),
            (0.6, with(STAND, &[(SHOULDER_R, 30.), (ELBOW_R, 100.)]), 0.),
        ])),
        action(Land, [0.5, 0., 0.05], None, Keys(&[(0., CROUCH, 0.), (0.5, STAND, 0.)])),
        action(Fall, [1., -60., 0.08], None, Keys(&[
            (0., HIT, 0.), (0.4, FALL, 0.), (0.85, LYING, 0.), (1., LYING, 0.),
        ])),
    ]
};

pub fn of(kind: ActionKind) -> &'static ActionType {
    &ACTIONS[kind as usize]
}

fn idle(phase: f64) -> Pose {
    let sway = phase.sin();
    let (spine, head) = (2.0 + 1.5 * sway, -1.0 + 1.5 * (phase + 0.6).sin());
    let (shoulder, elbow) = (7.0 + 2.0 * sway, 12.0 + 3.0 * sway);
    let knee = 4.0 + 2.0 * sway.max(0.0);
    let left = [shoulder, elbow, 4.0, knee];
    assemble(spine, head, left, [-shoulder, elbow, -4.0, knee])
}

fn walk(phase: f64) -> Pose {
    let side = |phase: f64| {
        let swing = phase.sin();
        let lifted = (phase + 0.35).cos().max(0.0).powi(2);
        let loaded = (phase - 2.0).cos().max(0.0).powi(4);
        let elbow = 12.0 + 14.0 * (-swing).max(0.0);
        let knee = 6.0 + 40.0 * lifted + 8.0 * loaded;
        [-18.0 * swing, elbow, 22.0 * swing, knee]
    };
    let spine = 4.0 + 1.5 * (2.0 * phase).sin();
    assemble(spine, -2.0, side(phase), side(phase + PI))
}

fn run(phase: f64) -> Pose {
    let side = |phase: f64| {
        let swing = phase.sin();
        let lifted = (phase + 0.5).cos().max(0.0).powf(1.5);
        let knee = 18.0 + 80.0 * lifted + 12.0 * (-phase.cos()).max(0.0);
        let (shoulder, elbow) = (5.0 - 45.0 * swing, 85.0 + 10.0 * swing);
        [shoulder, elbow, 10.0 + 38.0 * swing, knee]
    };
    let spine = 14.0 + 2.0 * (2.0 * phase).sin();
    assemble(spine, -8.0, side(phase), side(phase + PI))
}

/// Each side is its shoulder, elbow, hip and knee.
fn assemble(spine: f64, head: f64, l: [f64; 4], r: [f64; 4]) -> Pose {
    [spine, head, l[0], l[1], r[0], r[1], l[2], l[3], r[2], r[3]]
}
