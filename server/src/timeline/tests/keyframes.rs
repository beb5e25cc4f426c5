//! Keyframes and effects.

use super::*;

fn with_clip() -> (Bench, String) {
    let mut bench = Bench::new();
    let clip = bench.solid(1.0, 4.0);
    (bench, clip)
}

#[test]
fn one_key() {
    let (mut bench, clip) = with_clip();
    bench.playhead = 3.0;
    let first = bench.on(
        &clip,
        "addKeyframe",
        json!({ "property": "position.x", "value": 480 }),
    );
    let expected = json!({
        "time": 2, "value": 480, "storedValue": 0.5, "easing": "ease-in-out", "status": "created",
    });
    assert_has(&first, expected);

    let args = json!({ "property": "position.x", "value": 0, "time": 2.005, "easing": "STEP" });
    let again = bench.on(&clip, "addKeyframe", args);
    let expected = json!({ "keyframeId": first["keyframeId"], "time": 2, "easing": "hold" });
    assert_has(&again, expected);
    let args = json!({ "property": "position.x", "value": 96, "time": 9, "easing": "easeOut" });
    let late = bench.on(&clip, "addKeyframe", args);
    assert_has(
        &late,
        json!({ "requestedTime": 9, "resolvedTime": 4, "created": true }),
    );
    let keys = json!([
        { "time": 2, "value": 0, "easing": "linear", "hold": true },
        { "time": 4, "value": 0.1, "easing": "ease-out" },
    ]);
    assert_eq!(bench.json_of(&clip)["keyframes"]["position.x"], keys);

    for key in [&first, &late] {
        bench.call("removeKeyframe", json!({ "keyframeId": key["keyframeId"] }));
    }
    assert_eq!(bench.json_of(&clip)["keyframes"], json!({}));
    let args = json!({ "keyframeId": late["keyframeId"] });
    bench.fails("removeKeyframe", args, "ID_NOT_FOUND args.keyframeId");
}

#[test]
fn curves_become_handles() {
    let (mut bench, clip) = with_clip();
    let keys = json!({ "rotation.z": [[0, 0, "Back Out"], { "time": 2, "value": 10 }] });
    let result = bench.on(&clip, "addKeyframe", json!({ "keys": keys }));
    assert_has(
        &result,
        json!({ "mode": "sequence", "createdCount": 2, "clipId": null }),
    );
    let expected = json!([
        { "easing": "bezier", "handleOut": { "x": 0.68, "y": 15.6 } },
        { "handleIn": { "x": -0.72, "y": 0 } },
    ]);
    assert_has(&bench.json_of(&clip)["keyframes"]["rotation.z"], expected);

    bench.on(
        &clip,
        "addKeyframe",
        json!({ "keys": { "rotation.z": [[0, 0, "linear"]] } }),
    );
    let expected = json!([{ "handleOut": null }, { "handleIn": null }]);
    assert_has(&bench.json_of(&clip)["keyframes"]["rotation.z"], expected);
}

#[test]
fn a_sequence_spans_clips() {
    let (mut bench, a) = with_clip();
    let b = bench.solid(0.0, 1.0);
    let key =
        |clip, time| json!({ "clipId": clip, "property": "opacity", "value": 1, "time": time });
    bench.call(
        "addKeyframe",
        json!({ "sequence": [key(&a, 0.0), key(&b, 0.0), key(&a, 0.01)] }),
    );
    assert_eq!(bench.last.updated.clips.len(), 2);
    let args = json!({ "sequence": [key(&b, 1.0), key(&b, 2.0)] });
    bench.fails("addKeyframe", args, "KEYS_TOO_CLOSE args.sequence[1].time");
    let args = json!({ "sequence": [key(&b, 1.0)], "time": 1 });
    bench.fails("addKeyframe", args, "UNKNOWN_FIELD args.time");
    bench.fails(
        "addKeyframe",
        json!({ "sequence": [] }),
        "INVALID_VALUE args.sequence",
    );
}

#[test]
fn bad_keys_name_their_place_and_the_nearest_name() {
    let (mut bench, clip) = with_clip();
    for (keys, expected, suggestion) in [
        (
            json!({ "opactiy": [[0, 1]] }),
            "UNKNOWN_PROPERTY args.keys",
            Some("opacity"),
        ),
        (
            json!({ "scale": [[0, 1]] }),
            "UNKNOWN_PROPERTY args.keys",
            Some("scale.all"),
        ),
        (
            json!({ "text.reveal": [[0, 1]] }),
            "UNKNOWN_PROPERTY args.keys",
            None,
        ),
        (
            json!({ "opacity": [[0, 1], [1, 2]] }),
            "OUT_OF_RANGE args.keys.opacity[1]",
            None,
        ),
        (
            json!({ "speed": [[0, 0.05]] }),
            "OUT_OF_RANGE args.keys.speed[0]",
            None,
        ),
        (
            json!({ "opacity": [[0, "1"]] }),
            "WRONG_TYPE args.keys.opacity[0][1]",
            None,
        ),
        (
            json!({ "opacity": [[0]] }),
            "INVALID_VALUE args.keys.opacity[0]",
            None,
        ),
        (
            json!({ "opacity": [] }),
            "INVALID_VALUE args.keys.opacity",
            None,
        ),
        (
            json!({ "opacity": [[0, 1, "expoOut"]] }),
            "UNKNOWN_EASING args.keys.opacity[0]",
            Some("expo-out"),
        ),
        (
            json!({ "opacity": [[0, 1, "cubic-bezier(2,0,0,0)"]] }),
            "INVALID_VALUE args.keys.opacity[0]",
            None,
        ),
    ] {
        let error = bench.fails_on(&clip, "addKeyframe", json!({ "keys": keys }), expected);
        assert_eq!(error.detail("suggestion"), suggestion, "{error}");
    }
    bench.fails_on(
        &clip,
        "addKeyframe",
        json!({ "property": "opacity" }),
        "MISSING_FIELD args.value",
    );
}

#[test]
fn effects() {
    let (mut bench, clip) = with_clip();
    let args = json!({ "effectType": "effect:gaussian-blur", "params": { "radius": "20" } });
    let added = bench.on(&clip, "addEffect", args);
    assert_has(
        &added,
        json!({ "effectType": "gaussian-blur", "params": { "radius": 20, "samples": 5 } }),
    );
    let id = text(&added["effectId"]);
    bench.on(
        &clip,
        "updateEffect",
        json!({ "effectId": id, "params": { "samples": 9 } }),
    );
    assert_has(
        &bench.json_of(&clip)["effects"],
        json!([{ "params": { "radius": 20, "samples": 9 } }]),
    );

    let keys = json!({ "radius": [[0, 50]], "scale.x": [[0, 2]] });
    bench.on(
        &clip,
        "addKeyframe",
        json!({ "effectId": id, "keys": keys }),
    );
    let args = json!({ "effectId": id, "keys": { "samples": [[0, 2]] } });
    let error = bench.fails_on(&clip, "addKeyframe", args, "UNKNOWN_PROPERTY args.keys");
    assert!(error.message().contains("cannot be keyed"), "{error}");
    let args = json!({ "effectId": id, "params": { "raduis": 1 } });
    let error = bench.fails_on(
        &clip,
        "updateEffect",
        args,
        "UNKNOWN_PARAMETER args.params.raduis",
    );
    assert_eq!(error.detail("suggestion"), Some("radius"));
    let args = json!({ "effectType": "gaussianBlur" });
    let error = bench.fails_on(&clip, "addEffect", args, "UNKNOWN_EFFECT args.effectType");
    assert_eq!(error.detail("suggestion"), Some("gaussian-blur"));
    let args = json!({ "effectType": "glow", "params": { "radius": 301 } });
    bench.fails_on(&clip, "addEffect", args, "OUT_OF_RANGE args.params.radius");

    bench.on(&clip, "removeEffect", json!({ "effectId": id }));
    let left = bench.timeline.clips[&*clip]
        .keyframes
        .names()
        .collect::<Vec<_>>();
    assert_eq!(left, ["scale.x"]);
    bench.fails_on(
        &clip,
        "removeEffect",
        json!({ "effectId": id }),
        "ID_NOT_FOUND args.effectId",
    );
}

#[test]
fn an_effect_without_listed_parameters_takes_any() {
    let (mut bench, clip) = with_clip();
    let args = json!({ "effectType": "ascii", "params": { "charset": "01" } });
    let id = bench.on(&clip, "addEffect", args)["effectId"].take();
    bench.on(
        &clip,
        "addKeyframe",
        json!({ "effectId": id, "keys": { "size": [[0, 8]] } }),
    );
    assert_eq!(
        bench.json_of(&clip)["effects"][0]["params"],
        json!({ "charset": "01", "size": 8 })
    );
}

#[test]
fn the_journal_follows_the_edit_on_a_long_curve() {
    let (mut bench, clip) = with_clip();
    let keys = (0..10_000).map(|n| json!({ "time": f64::from(n) * 0.04, "value": 0.5 }));
    let clip_json =
        json!({ "duration": 400, "keyframes": { "opacity": keys.collect::<Vec<_>>() } });
    bench.merge(json!({ "clips": { &clip: clip_json } }));
    let keys = json!({ "opacity": [[0.02, 1], [200, 0], [399.9, 1]] });
    bench.on(&clip, "addKeyframe", json!({ "keys": keys }));
    let at = |index| format!("/clips/{clip}/keyframes/opacity/{index}");
    let expected = json!([
        { "op": "add", "path": at("1") },
        { "op": "replace", "path": at("5001/value"), "value": 0 },
        { "op": "add", "path": at("9999") },
    ]);
    assert_has(&serde_json::from_str(&bench.last.patch).unwrap(), expected);
}
