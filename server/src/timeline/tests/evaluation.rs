//! What shows when: stacking, easing, transforms, transitions, nesting and budgets.

use super::*;

fn shown(bench: &Bench, time: f64) -> Vec<String> {
    let layers = bench.frame(time).layers.into_iter();
    layers.map(|layer| layer.clip_id.into()).collect()
}

#[test]
fn a_track_shows_its_newest_clip() {
    let mut bench = Bench::new();
    let (long, short) = (bench.solid(0.0, 50.0), bench.solid(30.0, 1.0));
    let below = bench.clip(
        "createSolidClip",
        json!({ "trackId": "video-1", "start": 29 }),
    );
    bench.call("createMotionNull", json!({ "start": 30 }));
    assert_eq!(shown(&bench, 30.0), [&*below, &*short]);
    assert_eq!(shown(&bench, 31.0), [&*below, &*long]);
    assert!(shown(&bench, 50.0).is_empty() && shown(&bench, -1.0).is_empty());
    bench.merge(json!({ "tracks": { "video-1": { "solo": true } } }));
    assert_eq!(shown(&bench, 30.0), [below]);
    bench.merge(json!({ "tracks": { "video-1": { "visible": false } } }));
    assert!(shown(&bench, 30.0).is_empty());
}

#[test]
fn easings() {
    for (easing, expected) in [
        ("linear", [25.0, 50.0, 75.0]),
        ("ease-in", [6.25, 25.0, 56.25]),
        ("ease-out", [43.75, 75.0, 93.75]),
        ("ease-in-out", [12.5, 50.0, 87.5]),
        ("bezier", [25.0, 50.0, 75.0]),
        ("hold", [0.0; 3]),
        // These controls make x linear, and y the cubic 3t² - 2t³.
        (
            "cubic-bezier(0.33333333, 0, 0.66666667, 1)",
            [15.625, 50.0, 84.375],
        ),
        (
            "cubic-bezier(0.25, 0.1, 0.25, 1)",
            [40.8511, 80.2403, 96.0459],
        ),
    ] {
        let mut bench = Bench::new();
        let clip = bench.solid(10.0, 9.0);
        bench.on(
            &clip,
            "addKeyframe",
            json!({ "keys": { "position.x": [[1, 0, easing], [5, 100]] } }),
        );
        let x = |time| bench.layer(time).transform.0[4];
        assert_near([12.0, 13.0, 14.0].map(x), expected);
        assert_near([10.0, 15.0, 18.0].map(x), [0.0, 100.0, 100.0]);
    }
}

#[test]
fn an_overshoot_stops_at_the_range() {
    let mut bench = Bench::new();
    let clip = bench.solid(0.0, 2.0);
    let rise = json!([[0, 0, "back-out"], [1, 1]]);
    bench.on(
        &clip,
        "addKeyframe",
        json!({ "keys": { "opacity": rise, "scale.x": rise } }),
    );
    let layer = bench.layer(0.6);
    assert!(
        layer.opacity == 1.0 && layer.transform.0[0] > 1.09,
        "{layer:?}"
    );
}

#[test]
fn the_order_is_anchor_scale_rotation_position() {
    let mut bench = Bench::new();
    let clip = bench.solid(0.0, 1.0);
    bench.on(
        &clip,
        "setTransform",
        json!({ "x": 10, "scale": 0.5, "scaleX": 0.2, "rotation": 90 }),
    );
    bench.merge(json!({ "clips": { &clip: { "anchor": { "x": -0.5 } } } }));
    let transform = bench.layer(0.0).transform;
    assert_near(transform.apply([0.0, 540.0]), [970.0, 540.0]);
    assert_near(
        transform.apply([1920.0, 1080.0]),
        [970.0 + 270.0, 540.0 - 192.0],
    );
}

#[test]
fn a_transition_holds_edge_frames() {
    let mut bench = Bench::new();
    let (a, b) = (bench.solid(0.0, 4.0), bench.solid(4.0, 4.0));
    bench.call("addTransition", json!({ "clipAId": a, "clipBId": b }));
    for (time, expected) in [(3.5, [0.25, 3.5, 0.0]), (4.5, [0.75, 4.0, 0.5])] {
        let Content::Transition {
            progress, layers, ..
        } = bench.layer(time).content
        else {
            panic!("no transition at {time}");
        };
        assert_near([progress, layers[0].time, layers[1].time], expected);
    }
    assert_eq!(bench.layer(5.0).content, Content::Solid([1.0; 4]));
}

#[test]
fn a_nested_composition_plays_at_its_clips_speed() {
    let mut bench = Bench::new();
    bench.others.push((
        "inner",
        basics::composition(json!({ "width": 100, "height": 100, "duration": 8 })),
    ));
    let clip = bench.clip(
        "addCompositionClip",
        json!({ "compositionId": "inner", "start": 1 }),
    );
    assert_near(bench.layer(1.0).transform.apply([0.0; 2]), [910.0, 490.0]);
    let inner_time = |bench: &Bench| match bench.layer(2.0).content {
        Content::Composition(frame) => [frame.time],
        other => panic!("{other:?}"),
    };
    bench.on(&clip, "trimClip", json!({ "inPoint": 1, "outPoint": 7 }));
    bench.on(&clip, "setClipSpeed", json!({ "speed": 2 }));
    assert_near(inner_time(&bench), [3.0]);
    bench.on(&clip, "setClipSpeed", json!({ "reverse": true }));
    assert_near(inner_time(&bench), [5.0]);
    // The area under the speed: half a second that averages 2, and half a second at 3.
    bench.on(
        &clip,
        "addKeyframe",
        json!({ "keys": { "speed": [[0, 1], [0.5, 3]] } }),
    );
    assert_near(inner_time(&bench), [7.0 - 2.5]);
    bench.others.clear();
    assert_eq!(
        bench.try_frame(2.0).unwrap_err().reason(),
        "COMPOSITION_NOT_FOUND"
    );
}

#[test]
fn absurd_frames_are_refused() {
    let nesting = |tracks: usize, inner: &str| {
        let mut content = json!({});
        for id in (0..tracks).map(|n| n.to_string()) {
            content["tracks"][&id] = json!({ "type": "video" });
            content["clips"][&id] = json!({
                "trackId": id, "kind": "composition", "compositionId": inner, "start": 0, "duration": 9,
            });
        }
        Timeline::open(&to_json(&content)).unwrap()
    };
    let mut bench = Bench::new();
    bench.timeline = nesting(1, "loop");
    bench.others = vec![("loop", nesting(1, "loop"))];
    assert!(
        bench
            .try_frame(0.0)
            .unwrap_err()
            .message()
            .contains("8 deep")
    );
    bench.timeline = nesting(200, "wide");
    bench.others = vec![
        ("wide", nesting(200, "empty")),
        ("empty", Timeline::first()),
    ];
    assert!(
        bench
            .try_frame(0.0)
            .unwrap_err()
            .message()
            .contains("10000 layers")
    );

    let mut bench = Bench::new();
    for _ in 0..3 {
        bench.call("createTrack", json!({ "type": "video" }));
        let clip = bench.clip("createMotionShapeClip", json!({}));
        let args =
            json!({ "enabled": true, "countX": 10_000, "countY": 10_000, "userLimit": 100_000 });
        bench.on(&clip, "configureMotionReplicator", args);
    }
    assert_eq!(
        bench.try_frame(0.0).unwrap_err().reason(),
        "FRAME_TOO_COMPLEX"
    );
}

#[test]
fn sources_and_parents_play_on_through_a_transition() {
    let mut bench = Bench::new();
    bench
        .others
        .push(("inner", basics::composition(json!({ "duration": 8 }))));
    let part = |start: f64, in_point: f64| {
        json!({
            "trackId": "video-1", "kind": "composition", "compositionId": "inner", "start": start,
            "duration": 4, "inPoint": in_point, "parentClipId": "rig",
        })
    };
    let rig = json!({ "trackId": "video-2", "kind": "motion-null", "start": 0, "duration": 8 });
    bench.merge(json!({ "clips": { "a": part(0.0, 3.5), "b": part(4.0, 0.5), "rig": rig } }));
    let keys = json!({ "position.x": [[0, 0, "linear"], [8, 800]] });
    bench.on("rig", "addKeyframe", json!({ "keys": keys }));
    bench.call("addTransition", json!({ "clipAId": "a", "clipBId": "b" }));
    for (time, expected) in [
        (3.2, [6.7, 0.0]),
        (3.8, [7.3, 0.3]),
        (4.2, [7.7, 0.7]),
        (4.8, [8.0, 1.3]),
    ] {
        let Content::Transition { layers, .. } = bench.layer(time).content else {
            panic!("no transition at {time}");
        };
        for (layer, expected) in layers.iter().zip(expected) {
            let Content::Composition(frame) = &layer.content else {
                panic!("{layer:?}");
            };
            let [x, _] = layer.transform.apply([0.0; 2]);
            assert_near([frame.time, x], [expected, time * 100.0]);
        }
    }
}
