//! Motion Design: its tools, and their evaluation.

use super::*;
use crate::timeline::evaluate::frame::{Ink, Shape};
use crate::timeline::expression::{Formula, Variables};

fn with_shape(args: Value) -> (Bench, String) {
    let mut bench = Bench::new();
    let clip = bench.clip("createMotionShapeClip", args);
    (bench, clip)
}

fn shape(bench: &Bench, time: f64) -> Shape {
    match bench.layer(time).content {
        Content::Shape(shape) => shape,
        other => panic!("{other:?}"),
    }
}

/// Of the instances of a 320 by 180 shape, from its centre.
fn places<const N: usize>(bench: &Bench, time: f64) -> [[f64; N]; 2] {
    let instances: [_; N] = shape(bench, time).instances.try_into().unwrap();
    [(4, 160.0), (5, 90.0)].map(|(axis, half)| instances.map(|i| i.transform.0[axis] - half))
}

fn row_of(count: u32) -> (Bench, String) {
    let (mut bench, clip) = with_shape(json!({}));
    let args = json!({ "enabled": true, "layoutMode": "linear", "count": count, "stepX": 100 });
    bench.on(&clip, "configureMotionReplicator", args);
    (bench, clip)
}

fn modify(bench: &mut Bench, clip: &str, mut args: Value) -> Value {
    (args["operation"], args["targetPath"]) = ("add".into(), "replicator.offset.position.y".into());
    (args["targetOperation"], args["targetAmount"]) = ("add".into(), 10.into());
    bench.on(clip, "editMotionModifier", args)
}

#[test]
fn shapes() {
    let args = json!({ "primitive": "star", "x": 96, "fill": { "color": "#f00" }, "stroke": { "width": 2 } });
    let (mut bench, clip) = with_shape(args);
    let motion = json!({
        "shape": { "star": { "points": 5, "outerRadius": 90, "innerRadius": 45 } },
        "appearances": [{ "color": { "r": 1, "g": 0 } }, { "kind": "stroke", "stroke": { "width": 2 } }],
    });
    assert_has(
        &bench.json_of(&clip),
        json!({ "position": { "x": 0.1 }, "motion": motion }),
    );
    let outline = shape(&bench, 0.0).outline;
    assert_eq!(outline.curves.len(), 10);
    assert_near(outline.start, [0.0, -90.0]);
    assert_near(outline.curves[4][2], [0.0, 45.0]);

    for (args, expected) in [
        (json!({ "radius": 5 }), "UNKNOWN_FIELD args.radius"),
        (
            json!({ "primitive": "path" }),
            "MISSING_FIELD args.vertices",
        ),
        (
            json!({ "primitive": "star", "innerRadius": 91 }),
            "INVALID_VALUE args.innerRadius",
        ),
        (json!({ "fill": {} }), "MISSING_FIELD args.fill"),
    ] {
        bench.fails("createMotionShapeClip", args, expected);
    }
}

#[test]
fn rounded_corners_and_trims() {
    let (bench, _) = with_shape(json!({ "width": 200, "height": 100, "cornerRadius": 999 }));
    let outline = shape(&bench, 0.0).outline;
    assert_near(outline.start, [-100.0, 0.0]);
    assert_near(outline.curves[0][0], [-100.0, -50.0 * 0.55228]);
    assert_near(outline.curves[0][2], [-50.0, -50.0]);

    let vertices = json!([{ "x": 0, "y": 0 }, { "x": 100, "y": 0 }, { "x": 100, "y": 100 }]);
    let (bench, _) = with_shape(json!({
        "primitive": "path", "vertices": vertices, "stroke": { "width": 1 },
        "trimEnd": 0.5, "trimOffset": 0.75,
    }));
    let shape = shape(&bench, 0.0);
    assert_eq!(shape.paints.len(), 1, "an open path has no fill");
    assert_near(shape.stroked[0].start, [100.0, 50.0]);
    assert_near(shape.stroked[1].curves[0][2], [50.0, 0.0]);
}

#[test]
fn properties() {
    let (mut bench, clip) = with_shape(json!({ "primitive": "star" }));
    let updates = |all: &[(&str, Value)]| {
        let all = all
            .iter()
            .map(|(path, value)| json!({ "path": path, "value": value }));
        json!({ "updates": all.collect::<Vec<_>>() })
    };
    let (outer, inner) = (
        ("shape.star.outerRadius", json!(200)),
        ("shape.star.innerRadius", json!(150)),
    );
    let expected = "INVALID_VALUE args.updates[0].value";
    bench.fails_on(
        &clip,
        "updateMotionProperties",
        updates(&[inner.clone(), outer.clone()]),
        expected,
    );
    let rest = [
        ("position.y", json!(270)),
        ("blendMode", json!("screen")),
        ("replicator.radial.count", json!(4)),
    ];
    bench.on(
        &clip,
        "updateMotionProperties",
        updates(&[&[outer, inner], &rest[..]].concat()),
    );
    let motion =
        json!({ "replicator": { "layout": "radial", "revision": 1, "radial": { "count": 4 } } });
    assert_has(
        &bench.json_of(&clip),
        json!({ "position": { "y": 0.5 }, "blendMode": "screen", "motion": motion }),
    );
    for (update, expected) in [
        (
            ("shape.cornerRadius", json!(1)),
            "UNKNOWN_PROPERTY args.updates[0].path",
        ),
        (
            ("shape.star.points", json!(4.5)),
            "OUT_OF_RANGE args.updates[0].value",
        ),
        (
            ("replicator.enabled", json!(1)),
            "WRONG_TYPE args.updates[0].value",
        ),
    ] {
        bench.fails_on(
            &clip,
            "updateMotionProperties",
            updates(&[update]),
            expected,
        );
    }
}

#[test]
fn appearances() {
    let (mut bench, clip) = with_shape(json!({}));
    let stops = json!([{ "offset": 1, "color": "white" }, { "offset": 0, "color": "black" }]);
    let add =
        json!({ "operation": "add", "kind": "linear-gradient", "stops": stops, "end": { "y": 1 } });
    let result = bench.on(
        &clip,
        "updateMotionAppearances",
        json!({ "operations": [add] }),
    );
    let (id, stop) = (
        &result["createdAppearanceIds"][0],
        &result["createdGradientStopIds"][0],
    );
    let red = format!(
        "appearance.{}.gradient.stop.{}.color.r",
        text(id),
        text(stop)
    );
    bench.on(
        &clip,
        "addKeyframe",
        json!({ "property": red, "value": 0.5 }),
    );
    let expected = Ink::Linear {
        stops: vec![(0.0, [0.5, 0.0, 0.0, 1.0]), (1.0, [1.0; 4])],
        start: [-160.0, 0.0],
        end: [160.0, 90.0],
    };
    assert_eq!(shape(&bench, 0.0).paints[1].ink, expected);

    let step = |operation| json!({ "operation": operation, "itemId": id });
    let mut first = step("move");
    first["index"] = 0.into();
    bench.on(
        &clip,
        "updateMotionAppearances",
        json!({ "operations": [step("duplicate"), first, step("hide")] }),
    );
    let expected = json!([{ "id": id, "visible": false }, { "name": "Fill" }, { "name": "Linear Gradient Copy" }]);
    assert_has(&bench.json_of(&clip)["motion"]["appearances"], expected);
    let args = json!({ "operations": [{ "operation": "update", "itemId": id, "width": 1 }] });
    bench.fails_on(
        &clip,
        "updateMotionAppearances",
        args,
        "UNKNOWN_FIELD args.operations[0].width",
    );
    let args = json!({ "operations": vec![step("duplicate"); 6] });
    bench.fails_on(
        &clip,
        "updateMotionAppearances",
        args,
        "OUT_OF_RANGE args.operations",
    );
    bench.on(
        &clip,
        "updateMotionAppearances",
        json!({ "operations": [step("remove")] }),
    );
    assert_eq!(bench.json_of(&clip)["keyframes"], json!({}));
}

#[test]
fn parents() {
    let (mut bench, child) = with_shape(json!({ "x": 100, "start": 1 }));
    let null = bench.call(
        "createMotionNullAndParent",
        json!({ "clipIds": [child], "duration": 2 }),
    );
    assert_has(
        &null,
        json!({ "name": "Null", "startTime": 0, "duration": 6 }),
    );
    let null = text(&null["clipId"]);
    bench.on(
        null,
        "setTransform",
        json!({ "y": 50, "scale": 2, "rotation": 90 }),
    );
    let placed = bench.layer(1.0).transform;
    assert_near(placed.apply([160.0, 90.0]), [960.0, 540.0 + 50.0 - 200.0]);

    let other = bench.clip("createMotionNull", json!({ "name": "Other" }));
    bench.on(
        &other,
        "setTransform",
        json!({ "x": -30, "scale": 0.5, "scaleX": 3, "rotation": 20 }),
    );
    let set =
        |child, parent| json!({ "operation": "set", "childClipId": child, "parentClipId": parent });
    bench.call("setMotionParent", set(&*child, &*other));
    assert_near(bench.layer(1.0).transform.0, placed.0);
    bench.fails(
        "setMotionParent",
        set(&*other, &*child),
        "CYCLE args.parentClipId",
    );

    bench.on(
        &child,
        "addKeyframe",
        json!({ "property": "opacity", "value": 0.5 }),
    );
    bench.call(
        "setMotionParent",
        json!({ "operation": "clear", "childClipId": child }),
    );
    assert_eq!(bench.timeline.clips[&*child].keyframes.len(), 7);
    assert_near(bench.layer(1.0).transform.0, placed.0);

    bench.on(null, "setTransform", json!({ "scaleY": 0 }));
    bench.fails(
        "setMotionParent",
        set(&*child, null),
        "PARENT_SCALE_ZERO args.parentClipId",
    );
    let args = json!({ "clipIds": [child, child] });
    bench.fails(
        "createMotionNullAndParent",
        args,
        "INVALID_VALUE args.clipIds[1]",
    );
    bench.fails(
        "createMotionNull",
        json!({ "name": " " }),
        "INVALID_VALUE args.name",
    );
}

#[test]
fn replicator_layouts() {
    let (mut bench, clip) = with_shape(json!({}));
    let args =
        json!({ "enabled": true, "countX": 2, "countY": 2, "patternOffsetX": 5, "count": 99 });
    bench.on(&clip, "configureMotionReplicator", args);
    assert_eq!(
        places(&bench, 0.0),
        [[-60., 60., -55., 65.], [-60., -60., 60., 60.]]
    );
    let args = json!({ "layoutMode": "radial", "userLimit": 3, "offsetX": 70, "fade": 0.3, "expectedRevision": 2 });
    bench.on(&clip, "configureMotionReplicator", args);
    let [xs, ys] = places(&bench, 0.0);
    assert_near(xs, [180.0, 127.279 + 10.0, 20.0]);
    assert_near(ys, [0.0, 127.279, 180.0]);
    assert_near([shape(&bench, 0.0).instances[2].opacity], [0.8]);
    let args = json!({ "enabled": false, "expectedRevision": 2 });
    bench.fails_on(
        &clip,
        "configureMotionReplicator",
        args,
        "STALE_REVISION args.expectedRevision",
    );
    bench.fails_on(
        &clip,
        "configureMotionReplicator",
        json!({}),
        "MISSING_FIELD args",
    );
}

#[test]
fn modifier_signals() {
    for (fields, expected) in [
        (
            json!({ "kind": "oscillator", "cyclesAcrossInstances": 0.5 }),
            [10.0, 0.0, -10.0],
        ),
        (
            json!({ "kind": "oscillator", "waveform": "triangle", "phaseDegrees": 45 }),
            [5.0; 3],
        ),
        (
            json!({ "kind": "oscillator", "waveform": "square", "frequencyHz": 3 }),
            [-10.0; 3],
        ),
        (
            json!({ "kind": "field", "radius": 200, "exponent": 2 }),
            [10.0, 2.5, 0.0],
        ),
        (
            json!({ "kind": "random", "seed": 7 }),
            [-3.5211, 2.1832, -1.5958],
        ),
        (
            json!({ "kind": "noise", "seed": 7, "timeFrequencyHz": 1, "octaves": 2 }),
            [-1.8885, -2.9339, -4.6794],
        ),
    ] {
        let (mut bench, clip) = row_of(3);
        assert_eq!(
            modify(&mut bench, &clip, fields)["modifierId"],
            "modifier-1-0"
        );
        assert_near(places(&bench, 0.25)[1], expected);
    }
}

#[test]
fn the_modifier_stack_and_its_falloff() {
    let (mut bench, clip) = row_of(4);
    let steady = json!({ "kind": "oscillator", "frequencyHz": 0, "phaseDegrees": 90 });
    let first = modify(&mut bench, &clip, steady.clone())["modifierId"].take();
    let second = modify(&mut bench, &clip, steady)["modifierId"].take();
    let mut edit = |args| bench.on(&clip, "editMotionModifier", args);
    edit(json!({ "operation": "reorder", "modifierId": second, "newIndex": 0 }));
    edit(json!({
        "operation": "update", "modifierId": first, "targetPath": "replicator.offset.position.y",
        "targetOperation": "multiply", "targetAmount": 2,
    }));
    assert_near(places(&bench, 0.0)[1], [30.0; 4]);
    bench.on(
        &clip,
        "editMotionModifier",
        json!({ "operation": "remove", "modifierId": first }),
    );

    let args = json!({ "trackId": "video-1", "primitive": "ellipse", "width": 200, "x": 50 });
    let area = bench.clip("createMotionShapeClip", args);
    let args = json!({
        "operation": "set-falloff", "falloffShapeClipId": area, "falloffFeather": 1, "falloffClip": true,
    });
    bench.on(&clip, "editMotionModifier", args);
    assert_near(places(&bench, 0.0)[1], [10.0, 10.0, 5.0]);
    bench.on(&area, "deleteClip", json!({}));
    assert_near(places(&bench, 0.0)[1], [10.0; 4]);

    let args = json!({ "operation": "update", "modifierId": second, "seed": 1 });
    bench.fails_on(&clip, "editMotionModifier", args, "UNKNOWN_FIELD args.seed");
    let args = json!({ "operation": "add", "kind": "random" });
    bench.fails_on(
        &clip,
        "editMotionModifier",
        args,
        "MISSING_FIELD args.targetPath",
    );
}

#[test]
fn expressions() {
    let (time, index, count) = (2.0, 3, 5);
    let value = |source| Formula::parse(source).map(|f| f.value(Variables { time, index, count }));
    assert_eq!(
        value("-7 % count + 1e-1*(time+.5) / 1. - cos(0)").unwrap(),
        Some(-2.75)
    );
    assert_eq!(
        value("random(42, index)").unwrap(),
        Some(1_672_009_168.0 / 2_f64.powi(32))
    );
    assert_eq!(value("1 / (1 / 0)").unwrap(), None);
    let (deep, long) = ("-".repeat(30) + "1", "1+".repeat(70) + "1");
    for source in [
        "",
        "1 2",
        "Time",
        "sin 1",
        "(1",
        "random(1.5, index)",
        "1e999",
        "é",
        &deep,
        &long,
    ] {
        assert!(value(source).is_err(), "{source}");
    }

    let (mut bench, clip) = row_of(3);
    let path = "replicator.offset.position.y";
    let args =
        json!({ "operation": "set", "path": path, "source": " time / index ", "fallback": 9 });
    bench.on(&clip, "setMotionExpression", args);
    assert_near(places(&bench, 4.0)[1], [9.0, 4.0, 2.0]);
    let args = json!({ "operation": "set", "path": path, "source": "tan(1)" });
    bench.fails_on(
        &clip,
        "setMotionExpression",
        args,
        "INVALID_EXPRESSION args.source",
    );
    let remove = json!({ "operation": "remove", "path": path });
    bench.on(&clip, "setMotionExpression", remove.clone());
    bench.fails_on(
        &clip,
        "setMotionExpression",
        remove,
        "NO_EXPRESSION args.path",
    );
}

#[test]
fn adjustments() {
    const TOOL: &str = "editMotionAdjustment";
    let mut bench = Bench::new();
    let effects = json!([{ "type": "brightness", "id": "dim", "parameters": { "amount": -0.5 } }]);
    let clip = bench.clip(TOOL, json!({ "operation": "create", "effects": effects }));
    bench.on(
        &clip,
        TOOL,
        json!({ "operation": "configure", "blendMode": "screen" }),
    );
    bench.on(
        &clip,
        TOOL,
        json!({ "operation": "move", "trackId": "video-1", "startTime": 1 }),
    );
    bench.on(
        &clip,
        TOOL,
        json!({ "operation": "trim", "duration": 2, "expectedRevision": 4 }),
    );
    let expected =
        json!({ "trackId": "video-1", "start": 1, "outPoint": 2, "blendMode": "screen" });
    assert_has(&bench.json_of(&clip), expected);
    assert_eq!(bench.layer(1.0).content, Content::Adjustment);

    bench.on(
        &clip,
        "addKeyframe",
        json!({ "property": "effect.dim.amount", "value": 1 }),
    );
    let args = json!({ "operation": "configure", "effects": [] });
    bench.fails_on(&clip, TOOL, args, "PROPERTY_IS_KEYED args.effects");
    bench.fails_on(
        &clip,
        TOOL,
        json!({ "operation": "move", "opacity": 1 }),
        "UNKNOWN_FIELD args.opacity",
    );
    bench.fails_on(
        &clip,
        "addEffect",
        json!({ "effectType": "weave" }),
        "WRONG_CLIP_KIND args.effectType",
    );
    bench.owner = Some("a stream");
    bench.fails_on(
        &clip,
        TOOL,
        json!({ "operation": "remove" }),
        "NOT_IN_STREAMS args.operation",
    );
    bench.owner = None;
    bench.on(&clip, TOOL, json!({ "operation": "remove" }));
    assert!(bench.timeline.clips.is_empty());
}
