//! Stick figures: their tools, and their evaluation.

use super::*;
use crate::timeline::catalog::actions::{ACTIONS, ANGLES};
use crate::timeline::evaluate::frame::Effect;
use crate::timeline::model::Joint;

/// A figure with every angle at 0.
fn upright(bench: &mut Bench, mut args: Value) -> String {
    for angle in ANGLES {
        args["params"][angle] = 0.into();
    }
    bench.clip("createRig", args)
}

/// A joint of the top figure, in pixels from the frame's centre.
fn joint(bench: &Bench, time: f64, joint: Joint) -> [f64; 2] {
    let layer = bench.layer(time);
    let [Effect::Figure(figure)] = &layer.effects[..] else {
        panic!("{layer:?}");
    };
    let [x, y] = layer.transform.apply(figure.joint(joint));
    [x - 960.0, y - 540.0]
}

fn act(bench: &mut Bench, figure: &str, action: &str, mut args: Value) -> Value {
    (args["figure"], args["action"]) = (figure.into(), action.into());
    bench.call("addActionClip", args)
}

#[test]
fn figure_tools() {
    let mut bench = Bench::new();
    let args =
        json!({ "duration": 0, "x": 5, "facing": "left", "params": { "rootX": 9, "scaleAll": 2 } });
    let rig = bench.call("createRig", args);
    let (clip, figure) = (text(&rig["clipId"]), text(&rig["figure"]));
    assert_eq!(figure, format!("{clip}|{}", text(&rig["effectId"])));
    act(&mut bench, figure, "walk", json!({ "start": 2 }));
    let punch = act(&mut bench, clip, "punch", json!({ "start": -1 }))["actionId"].take();
    let args = json!({ "figure": figure, "actionId": punch, "targetFigure": clip });
    bench.call("setActionTarget", args);
    let lane = json!([
        { "action": "punch", "start": 0, "duration": 0.55, "target": { "figure": figure, "joint": "head" } },
        { "action": "walk", "duration": 2 },
    ]);
    let effects =
        json!([{ "params": { "rootX": 5, "scale": 2, "facing": "left" }, "actions": lane }]);
    assert_has(
        &bench.json_of(clip),
        json!({ "duration": 0.1, "effects": effects }),
    );
    let args = json!({ "figure": figure, "actionId": punch, "targetFigure": "" });
    assert_has(
        &bench.call("setActionTarget", args),
        json!({ "action": { "target": null } }),
    );

    let args = json!({ "params": { "groundMode": "flor" } });
    bench.fails("createRig", args, "UNKNOWN_OPTION args.params.groundMode");
    let args = json!({ "figure": figure, "action": "pnuch", "start": 0 });
    let error = bench.fails("addActionClip", args, "UNKNOWN_OPTION args.action");
    assert_eq!(error.detail("suggestion"), Some("punch"));
    let args = json!({ "figure": bench.solid(0.0, 1.0), "action": "run", "start": 0 });
    bench.fails("addActionClip", args, "ID_NOT_FOUND args.figure");
    let args = json!({ "figure": figure, "actionId": "nope" });
    bench.fails("setActionTarget", args, "ID_NOT_FOUND args.actionId");
}

#[test]
fn the_skeleton_stands_on_the_ground() {
    let mut bench = Bench::new();
    let clip = upright(&mut bench, json!({ "x": 100, "facing": "left" }));
    // The feet are half a stroke above groundY, with 144 of leg and 110 of torso above them.
    assert_near(joint(&bench, 0.0, Joint::FootL), [100.0, 138.0]);
    assert_near(
        joint(&bench, 0.0, Joint::Head),
        [100.0, 138.0 - 144.0 - 110.0 - 14.0 - 26.0],
    );
    let effect = bench.json_of(&clip)["effects"][0]["id"].take();
    let params =
        json!({ "shoulderL": 90, "elbowL": 90, "groundMode": "off", "lift": -10, "scale": 2 });
    bench.on(
        &clip,
        "updateEffect",
        json!({ "effectId": effect, "params": params }),
    );
    assert_near(
        joint(&bench, 0.0, Joint::HandL),
        [100.0 - 124.0, -10.0 - 220.0 - 116.0],
    );
}

#[test]
fn travel_accumulates_and_grows_with_the_legs() {
    let mut bench = Bench::new();
    let clip = upright(
        &mut bench,
        json!({ "duration": 9, "facing": "left", "params": { "scale": 2 } }),
    );
    act(
        &mut bench,
        &clip,
        "walk",
        json!({ "start": 0, "duration": 4 }),
    );
    act(
        &mut bench,
        &clip,
        "jump",
        json!({ "start": 4, "duration": 4, "distance": -64 }),
    );
    let places = [1.0, 4.0, 5.0, 8.5].map(|time| joint(&bench, time, Joint::Pelvis)[0]);
    assert_near(places, [-110.0, -440.0, -440.0 + 10.0, -376.0]);
}

#[test]
fn actions_reach_their_poses() {
    let sin = |degrees: f64| degrees.to_radians().sin();
    let cos = |degrees: f64| degrees.to_radians().cos();
    let performing = |action, strength| {
        let mut bench = Bench::new();
        let clip = upright(&mut bench, json!({ "params": { "groundMode": "off" } }));
        act(
            &mut bench,
            &clip,
            action,
            json!({ "start": 0, "distance": 0, "strength": strength }),
        );
        bench
    };
    let hand = [
        110.0 * sin(12.0) + 62.0 * sin(76.0) + 58.0 * sin(81.0),
        -110.0 * cos(12.0) + 62.0 * cos(76.0) + 58.0 * cos(81.0),
    ];
    assert_near(joint(&performing("punch", 1.0), 0.25, Joint::HandL), hand);
    assert_near(
        joint(&performing("jump", 0.5), 0.55, Joint::Pelvis),
        [0.0, -65.0],
    );
    assert_near(
        joint(&performing("walk", 1.0), 1.25, Joint::KneeR),
        [-74.0 * sin(22.0), 74.0 * cos(22.0)],
    );
    assert_near(
        joint(&performing("fall", 1.0), 4.0, Joint::Neck),
        [-110.0, 0.0],
    );
    for action in &ACTIONS {
        let bench = performing(action.kind.as_str(), 1.0);
        let [start, middle, end] = [0.0, 0.3, 4.0].map(|time| joint(&bench, time, Joint::HandL));
        assert_ne!(start, middle, "{:?}", action.kind);
        assert_eq!(
            start == end,
            action.kind.as_str() != "fall",
            "{:?}",
            action.kind
        );
    }
}

#[test]
fn an_aimed_limb_meets_its_target_through_both_transforms() {
    for (action, contact, tip, aim) in [
        ("punch", 0.2, Joint::HandL, Joint::Head),
        ("kick", 0.27, Joint::FootL, Joint::Pelvis),
    ] {
        let mut bench = Bench::new();
        let target = upright(&mut bench, json!({ "trackId": "video-1" }));
        bench.on(&target, "setTransform", json!({ "x": -100, "rotation": 5 }));
        let goal = joint(&bench, 1.0, aim);
        let striker = upright(&mut bench, json!({ "facing": "left" }));
        bench.on(&striker, "setTransform", json!({ "scale": 1.2 }));
        let args = json!({ "start": 1, "targetFigure": target, "targetJoint": aim.as_str() });
        act(&mut bench, &striker, action, args);
        assert_near(joint(&bench, 1.0 + contact, tip), goal);
        // Aiming back closes a circle, which must end.
        act(
            &mut bench,
            &target,
            "punch",
            json!({ "start": contact + 0.8, "targetFigure": striker }),
        );
        assert_eq!(bench.frame(1.0 + contact).layers.len(), 2);
    }
}
