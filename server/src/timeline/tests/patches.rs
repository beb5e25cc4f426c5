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
