//! Editing a timeline's JSON directly.

use super::*;

/// Two clips, `child` following `parent`.
fn family() -> Bench {
    let mut bench = Bench::new();
    let clip = json!({ "trackId": "video-1", "kind": "solid", "start": 0.0, "duration": 2 });
    bench.merge(json!({ "clips": { "parent": clip, "child": clip } }));
    let keys = json!({ "opacity": [{ "time": 0, "value": 0 }, { "time": 1, "value": 1 }] });
    bench.merge(json!({ "clips": { "child": { "parentClipId": "parent", "keyframes": keys } } }));
    bench
}

#[test]
fn defaults_and_derived_values_come_back_as_edits() {
    let mut bench = family();
    assert_has(
        &bench.json_of("parent"),
        json!({ "color": "#ffffff", "order": 1, "outPoint": 2 }),
    );
    bench.merge(json!({
        "tracks": { "synth": { "type": "midi" }, "audio-1": null },
        "clips": { "child": { "start": 100, "scale": null, "effects": [{ "id": "e", "type": "glow" }] } },
    }));
    let child = json!({ "scale": { "all": 1 }, "effects": [{ "params": { "radius": 40 } }] });
    let expected = json!({
        "duration": 112, "trackOrder": ["video-2", "video-1", "synth"], "clips": { "child": child },
        "tracks": { "synth": { "instrument": { "kind": "gm" } } },
    });
    assert_has(&bench.view(), expected);
}

#[test]
fn a_stated_duration_is_kept() {
    let mut bench = family();
    bench.merge(json!({ "duration": 5 }));
    assert_has(
        &bench.view(),
        json!({ "duration": 5, "fixedDuration": true }),
    );
    bench.merge(json!({ "fixedDuration": false }));
    assert_eq!(bench.view()["duration"], 60);
    assert_eq!(
        view(&Timeline::open(&to_json(&json!({ "duration": 3 }))).unwrap())["duration"],
        3
    );
    assert_sound(&Timeline::open(&Json::Null).unwrap());
}

#[test]
fn a_timeline_may_be_invalid_between_edits() {
    let mut bench = family();
    let patch = json!([
        { "op": "replace", "path": "/clips/child/opacity", "value": { "not": "yet" } },
        { "op": "test", "path": "/clips/child/opacity/not", "value": "yet" },
        { "op": "copy", "from": "/clips/child/keyframes/opacity/0/value", "path": "/clips/child/opacity" },
        { "op": "add", "path": "/clips/child/keyframes/opacity/1", "value": {} },
        { "op": "add", "path": "/clips/child/keyframes/opacity/1/time", "value": 0.5 },
        { "op": "add", "path": "/clips/child/keyframes/opacity/1/value", "value": 0.25 },
        { "op": "move", "from": "/clips/parent", "path": "/clips/root" },
        { "op": "replace", "path": "/clips/child/parentClipId", "value": "root" },
    ]);
    bench.try_patch(PatchMode::JsonPatch, &patch).unwrap();
    let keys = json!({ "opacity": [{}, { "value": 0.25, "easing": "ease-in-out" }, {}] });
    assert_has(
        &bench.json_of("child"),
        json!({ "opacity": 0, "keyframes": keys }),
    );
    bench
        .try_patch(PatchMode::Append, &json!({ "/name": " (cut)" }))
        .unwrap();
    assert_eq!(bench.view()["name"], "Comp 1 (cut)");
}

#[test]
fn invalid_results_are_refused_with_their_path() {
    let child = |members: Value| json!({ "clips": { "child": members } });
    let keys = |name: &str, keys: Value| child(json!({ "keyframes": { name: keys } }));
    let key = |time, value| json!({ "time": time, "value": value });
    for (patch, expected) in [
        (
            json!({ "clips": { "parent": null } }),
            "DANGLING_REFERENCE /clips/child/parentClipId",
        ),
        (
            json!({ "tracks": { "video-1": null } }),
            "DANGLING_REFERENCE /tracks/video-1",
        ),
        (
            json!({ "trackOrder": ["video-1"] }),
            "INVALID_VALUE /trackOrder",
        ),
        (
            json!({ "clips": { "parent": { "parentClipId": "child" } } }),
            "CYCLE /clips/parent/parentClipId",
        ),
        (
            json!({ "markers": { "m": {} } }),
            "MISSING_FIELD /markers/m/time",
        ),
        (json!([]), "WRONG_TYPE "),
        (
            child(json!({ "trackId": "nope" })),
            "DANGLING_REFERENCE /clips/child/trackId",
        ),
        (
            child(json!({ "opacity": 2 })),
            "OUT_OF_RANGE /clips/child/opacity",
        ),
        (
            child(json!({ "opactiy": 1 })),
            "UNKNOWN_FIELD /clips/child/opactiy",
        ),
        (
            child(json!({ "start": null })),
            "MISSING_FIELD /clips/child/start",
        ),
        (
            child(json!({ "notes": [] })),
            "UNKNOWN_FIELD /clips/child/notes",
        ),
        (
            child(json!({ "masks": [{ "id": "m" }, { "id": "m" }] })),
            "DUPLICATE_ID /clips/child/masks/1/id",
        ),
        (
            keys("size", json!([])),
            "UNKNOWN_PROPERTY /clips/child/keyframes/size",
        ),
        (
            keys("opacity", json!([key(0, 2)])),
            "OUT_OF_RANGE /clips/child/keyframes/opacity/0/value",
        ),
        (
            keys("speed", json!([key(1, 1), key(0, 1)])),
            "OUT_OF_ORDER /clips/child/keyframes/speed/0/time",
        ),
    ] {
        let error = family()
            .try_patch(PatchMode::MergePatch, &patch)
            .unwrap_err();
        assert_eq!(
            format!("{} {}", error.reason(), error.detail("path").unwrap()),
            expected
        );
    }
}

#[test]
fn keys_must_go_with_their_property() {
    let mut bench = family();
    let keys = json!([{ "time": 0, "value": 40 }]);
    bench.merge(json!({ "clips": { "child": {
        "effects": [{ "id": "e", "type": "gaussian-blur" }], "masks": [{ "id": "m" }],
        "keyframes": { "effect.e.radius": keys, "mask.m.feather": keys },
    } } }));
    for (members, reason) in [
        (json!({ "effects": [] }), "UNKNOWN_PROPERTY"),
        (
            json!({ "masks": [{ "id": "renamed" }] }),
            "UNKNOWN_PROPERTY",
        ),
        (
            json!({ "effects": [{ "id": "e", "type": "box-blur" }] }),
            "OUT_OF_RANGE",
        ),
    ] {
        let patch = json!({ "clips": { "child": members } });
        let error = bench.try_patch(PatchMode::MergePatch, &patch).unwrap_err();
        assert_eq!(error.reason(), reason);
    }
}

#[test]
fn a_chain_of_parents_is_limited_wherever_it_is_joined() {
    let mut bench = Bench::new();
    let mut clips = json!({});
    for n in 0..300 {
        let parent = (n % 150 > 0).then(|| (n - 1).to_string());
        clips[n.to_string()] = json!({
            "trackId": "video-1", "kind": "motion-null", "start": 0, "duration": 1, "parentClipId": parent,
        });
    }
    bench.merge(json!({ "clips": clips }));
    let join = |parent| json!({ "operation": "set", "childClipId": "150", "parentClipId": parent });
    bench.fails(
        "setMotionParent",
        join("106"),
        "CHAIN_TOO_LONG args.parentClipId",
    );
    bench.call("setMotionParent", join("105"));
}

#[test]
fn a_tool_cannot_store_what_would_not_replay() {
    let mut bench = Bench::new();
    bench.playhead = 1e12;
    let error = bench.try_call("createSolidClip", &json!({})).unwrap_err();
    assert_eq!(error.reason(), "OUT_OF_RANGE");
}

#[test]
fn the_out_point_follows_a_retiming_patch() {
    let mut bench = Bench::new();
    let id = bench.solid(0.0, 4.0);
    for (members, out_point) in [
        (json!({ "duration": 8 }), 8),
        (json!({ "inPoint": 1 }), 9),
        (json!({ "speed": -2 }), 17),
        (json!({ "duration": 3, "outPoint": 9 }), 9),
        // Taking this one back must not move the out point either.
        (json!({ "duration": 4 }), 9),
        (json!({ "duration": 8, "speed": 1, "inPoint": 0 }), 8),
    ] {
        bench.merge(json!({ "clips": { &id: members } }));
        assert_eq!(bench.json_of(&id)["outPoint"], out_point, "{members}");
    }
    bench.on(&id, "setClipSpeed", json!({ "speed": 1 }));
    assert_eq!(bench.json_of(&id)["duration"], 8);

    bench.merge(json!({ "clips": { &id: { "outPoint": 5 } } }));
    bench.on(&id, "setClipSpeed", json!({ "speed": 1 }));
    assert_has(&bench.json_of(&id), json!({ "duration": 5, "outPoint": 5 }));
}

#[test]
fn a_duration_beside_clips_is_kept_if_it_is_neither_old_nor_derived() {
    for (given, duration, fixed) in [(20, 20, true), (60, 112, false), (112, 112, false)] {
        let mut bench = family();
        bench.merge(json!({ "duration": given, "clips": { "child": { "start": 100 } } }));
        assert_has(
            &bench.view(),
            json!({ "duration": duration, "fixedDuration": fixed }),
        );
    }
}

#[test]
fn transitions_and_speed_keys_keep_the_rules_of_the_tools() {
    let mut bench = Bench::new();
    let (a, b) = (bench.solid(0.0, 4.0), bench.solid(4.0, 4.0));
    bench.call("addTransition", json!({ "clipAId": a, "clipBId": b }));
    let speed = json!({ "speed": [{ "time": 0, "value": 10 }] });
    for (members, reason) in [
        (json!({ "trackId": "audio-1" }), "INVALID_TRANSITION"),
        (
            json!({ "transitionOut": { "type": "flash" } }),
            "INVALID_TRANSITION",
        ),
        (
            json!({ "transitionOut": { "duration": 1 } }),
            "INVALID_TRANSITION",
        ),
        (json!({ "keyframes": speed }), "OUT_OF_RANGE"),
    ] {
        let outcome = bench.try_patch(PatchMode::MergePatch, &json!({ "clips": { &a: members } }));
        assert_eq!(outcome.unwrap_err().reason(), reason);
    }
    let half = json!({ "duration": 1 });
    bench
        .merge(json!({ "clips": { &a: { "transitionOut": half }, &b: { "transitionIn": half } } }));
    bench.on(&a, "addKeyframe", json!({ "keys": { "speed": [[0, 2]] } }));
    bench.fails_on(
        &a,
        "setClipSpeed",
        json!({ "speed": 10 }),
        "OUT_OF_RANGE args.speed",
    );
}
