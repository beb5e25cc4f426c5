//! Moving, trimming, splitting, speed, transforms and transitions.

use super::*;

/// Two clips that touch at 4 s, with a crossfade.
fn crossfaded() -> (Bench, String, String) {
    let mut bench = Bench::new();
    let (a, b) = (bench.solid(0.0, 4.0), bench.solid(4.0, 4.0));
    bench.call(
        "addTransition",
        json!({ "clipAId": a, "clipBId": b, "duration": 0 }),
    );
    (bench, a, b)
}

fn with_nested_pair() -> (Bench, String, String) {
    let mut bench = Bench::new();
    bench
        .others
        .push(("inner", basics::composition(json!({ "duration": 4 }))));
    let video = bench.clip(
        "addCompositionClip",
        json!({ "compositionId": "inner", "start": 1 }),
    );
    let audio = text(&bench.json_of(&video)["linkedClipId"]).into();
    (bench, video, audio)
}

#[test]
fn transitions() {
    let (mut bench, a, b) = crossfaded();
    let expected = json!({ "type": "crossfade", "duration": 2, "linkedClipId": a });
    assert_has(&bench.json_of(&b)["transitionIn"], expected);
    let c = bench.solid(4.0, 1.0);
    bench.call(
        "addTransition",
        json!({ "clipAId": a, "clipBId": c, "type": "flash" }),
    );
    assert_has(&bench.json_of(&b), json!({ "transitionIn": null }));
    bench.on(&c, "removeTransition", json!({ "edge": "in" }));
    assert_has(&bench.json_of(&a), json!({ "transitionOut": null }));

    bench.fails_on(
        &c,
        "removeTransition",
        json!({ "edge": "in" }),
        "NO_TRANSITION args.edge",
    );
    for (from, to) in [(&a, &a), (&b, &a)] {
        let args = json!({ "clipAId": from, "clipBId": to });
        bench.fails("addTransition", args, "INVALID_TRANSITION args.clipBId");
    }
    let args = json!({ "clipAId": a, "clipBId": b, "type": "cross-fade" });
    let error = bench.fails("addTransition", args, "UNKNOWN_TRANSITION args.type");
    assert_eq!(error.detail("suggestion"), Some("crossfade"));
}

#[test]
fn pulling_clips_apart_drops_their_transition() {
    for (tool, args) in [
        ("moveClip", json!({ "start": 0.5 })),
        ("moveClip", json!({ "start": 0, "trackId": "video-1" })),
        ("trimClip", json!({ "inPoint": 0, "outPoint": 3 })),
        ("setClipSpeed", json!({ "speed": 2 })),
        ("deleteClip", json!({})),
    ] {
        let (mut bench, a, b) = crossfaded();
        bench.on(&a, tool, args);
        assert_has(&bench.json_of(&b), json!({ "transitionIn": null }));
    }
}

#[test]
fn moving() {
    let (mut bench, video, audio) = with_nested_pair();
    bench.on(
        &video,
        "moveClip",
        json!({ "newStartTime": 3, "newTrackId": "video-1" }),
    );
    assert_has(
        &bench.json_of(&video),
        json!({ "start": 3, "trackId": "video-1" }),
    );
    assert_has(
        &bench.json_of(&audio),
        json!({ "start": 3, "trackId": "audio-1" }),
    );
    bench.on(
        &video,
        "moveClip",
        json!({ "newStartTime": -1, "withLinked": false }),
    );
    assert_eq!(
        [&video, &audio].map(|id| bench.json_of(id)["start"].take()),
        [0, 3]
    );
    bench.on(&video, "moveClip", json!({ "newStartTime": 0 }));
    assert!(bench.last.is_empty());
    let args = json!({ "newStartTime": 0, "newTrackId": "audio-1" });
    bench.fails_on(&video, "moveClip", args, "WRONG_TRACK_TYPE args.newTrackId");
    bench.fails_on(
        &video,
        "moveClip",
        json!({}),
        "MISSING_FIELD args.newStartTime",
    );
}

#[test]
fn trimming_keeps_a_fade_out_at_the_end() {
    let mut bench = Bench::new();
    let clip = bench.solid(2.0, 5.0);
    let keys = json!({ "opacity": [[0, 0], [1, 1], [4, 1], [5, 0]] });
    bench.on(&clip, "addKeyframe", json!({ "keys": keys }));
    let result = bench.on(&clip, "trimClip", json!({ "inPoint": 1, "outPoint": 9 }));
    assert_eq!(result["newDuration"], 8);
    let keys = json!({ "opacity": [{ "time": 0 }, { "time": 1 }, { "time": 7 }, { "time": 8 }] });
    assert_has(
        &bench.json_of(&clip),
        json!({ "start": 2, "duration": 8, "keyframes": keys }),
    );
    let args = json!({ "inPoint": 1, "outPoint": 1.01 });
    bench.fails_on(&clip, "trimClip", args, "OUT_OF_RANGE args.outPoint");
}

#[test]
fn speed_and_transform() {
    let mut bench = Bench::new();
    let clip = bench.solid(0.0, 4.0);
    let result = bench.on(
        &clip,
        "setClipSpeed",
        json!({ "speed": 2, "reverse": true }),
    );
    assert_has(
        &result,
        json!({ "speed": 2, "reversed": true, "preservesPitch": true }),
    );
    assert_has(
        &bench.json_of(&clip),
        json!({ "duration": 2, "outPoint": 4 }),
    );
    bench.fails_on(
        &clip,
        "setClipSpeed",
        json!({ "speed": 11 }),
        "OUT_OF_RANGE args.speed",
    );

    let args = json!({ "x": 480, "y": -540, "scale": 2, "rotation": 1, "rotationZ": 30, "blendMode": "add" });
    bench.on(&clip, "setTransform", args);
    let expected = json!({
        "position": { "x": 0.5, "y": -1 }, "scale": { "all": 2, "x": 1 }, "rotation": { "z": 30 },
        "blendMode": "add",
    });
    assert_has(&bench.json_of(&clip), expected);
    bench.fails_on(&clip, "setTransform", json!({}), "MISSING_FIELD args");
    bench.fails_on(
        &clip,
        "setTransform",
        json!({ "x": 1, "opacity": 2 }),
        "OUT_OF_RANGE args.opacity",
    );
}

fn split(bench: &mut Bench, clip: &str, time: f64) -> [String; 2] {
    let result = bench.on(clip, "splitClip", json!({ "splitTime": time }));
    ["leftClipId", "rightClipId"].map(|part| text(&result[part]).into())
}

#[test]
fn the_parts_of_a_split_play_like_the_whole() {
    let mut bench = Bench::new();
    bench.owner = Some("maker");
    let whole = bench.clip("createRig", json!({ "start": 1, "duration": 4 }));
    bench.call(
        "addActionClip",
        json!({ "figure": whole, "action": "walk", "start": 0.5 }),
    );
    let keys = json!({ "position.x": [[0, 0, "expo-out"], [4, 400]] });
    bench.on(&whole, "addKeyframe", json!({ "keys": keys }));
    let pictures = |bench: &Bench| {
        [1.5, 2.0, 2.5, 4.5]
            .map(|time| bench.layer(time))
            .map(|l| (l.transform, l.effects))
    };
    let before = pictures(&bench);
    bench.owner = Some("splitter");
    let [left, right] = split(&mut bench, &whole, 2.0);
    assert_eq!(pictures(&bench), before);
    assert_has(
        &bench.json_of(&left),
        json!({ "duration": 1, "outPoint": 1, "owner": "maker" }),
    );
    assert_has(
        &bench.json_of(&right),
        json!({ "start": 2, "inPoint": 1, "owner": "maker" }),
    );
    bench.fails_on(
        &right,
        "splitClip",
        json!({ "splitTime": 2 }),
        "OUT_OF_RANGE args.splitTime",
    );
    bench.call(
        "setTrackVisibility",
        json!({ "trackId": "video-2", "visible": false }),
    );
    bench.fails_on(
        &right,
        "splitClip",
        json!({ "splitTime": 3 }),
        "TRACK_HIDDEN args.clipId",
    );
}

#[test]
fn a_split_hands_on_transitions_and_links() {
    let (mut bench, a, b) = crossfaded();
    let [_, tail] = split(&mut bench, &a, 2.0);
    let [head, _] = split(&mut bench, &b, 6.0);
    assert_eq!(bench.json_of(&tail)["transitionOut"]["linkedClipId"], head);

    let (mut bench, video, _) = with_nested_pair();
    for part in split(&mut bench, &video, 2.0) {
        let video = bench.json_of(&part);
        let expected = json!({ "kind": "audio", "start": video["start"], "linkedClipId": part });
        assert_has(&bench.json_of(text(&video["linkedClipId"])), expected);
    }
}

#[test]
fn a_split_divides_notes() {
    let mut bench = Bench::new();
    bench.call("createTrack", json!({ "type": "midi" }));
    let notes = json!([{ "time": 0.5, "pitch": 1, "duration": 1 }, { "time": 1.25, "pitch": 2 }]);
    let clip = bench.clip("createMidiClip", json!({ "notes": notes }));
    let [left, right] = split(&mut bench, &clip, 1.0);
    assert_has(
        &bench.json_of(&left)["notes"],
        json!([{ "pitch": 1, "duration": 0.5 }]),
    );
    assert_has(
        &bench.json_of(&right)["notes"],
        json!([{ "pitch": 2, "time": 0.25 }]),
    );
}

#[test]
fn a_part_past_the_end_of_a_sped_up_source_can_be_retimed() {
    let mut bench = Bench::new();
    bench
        .others
        .push(("inner", basics::composition(json!({ "duration": 5 }))));
    let solid = bench.solid(0.0, 5.0);
    let nested = bench.clip("addCompositionClip", json!({ "compositionId": "inner" }));
    for (clip, duration) in [(solid, 1), (nested, 2)] {
        bench.on(
            &clip,
            "addKeyframe",
            json!({ "keys": { "speed": [[0, 2]] } }),
        );
        let parts = bench.on(&clip, "splitClip", json!({ "splitTime": 3 }));
        let right = text(&parts["rightClipId"]);
        bench.on(right, "setClipSpeed", json!({ "speed": 2 }));
        assert_has(&bench.json_of(right), json!({ "duration": duration }));
    }
}
