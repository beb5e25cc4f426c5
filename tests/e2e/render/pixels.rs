//! Colours and edges, each worked out from its definition.

use super::*;

/// 204, 102 and 51 are 0.8, 0.4 and 0.2. Its luma is 0.4706, or 120.
const RUST: &str = "#cc6633";

async fn assert_centers(cases: Vec<(Value, f64, [u8; 3])>) {
    let daemon = Daemon::start();
    for (number, (timeline, time, [r, g, b])) in cases.into_iter().enumerate() {
        let studio = Studio::open(&daemon, &format!("s{number}"), timeline.clone()).await;
        let actual = studio.center(at(time)).await;
        let is_near = distance(&actual, &[r, g, b, 255]) <= 1;
        assert!(is_near, "{actual:?}, not {:?}, for {timeline}", [r, g, b]);
    }
}

#[tokio::test]
async fn colour_effects_follow_their_formulas() {
    let cases = [
        ("brightness", json!({"amount": 0.2}), [255, 153, 102]),
        ("contrast", json!({"amount": 1.5}), [242, 89, 13]),
        ("saturation", json!({"amount": 0}), [120, 120, 120]),
        ("saturation", json!({"amount": 1.5}), [246, 93, 17]),
        (
            "exposure",
            json!({"exposure": -1, "offset": 0.1}),
            [128, 77, 51],
        ),
        ("exposure", json!({"gamma": 2}), [228, 161, 114]),
        (
            "levels",
            json!({"inputBlack": 0.2, "inputWhite": 0.8}),
            [255, 85, 0],
        ),
        ("temperature", json!({"temperature": 1}), [245, 102, 41]),
        ("hue-shift", json!({"shift": 1.0 / 3.0}), [51, 204, 102]),
        ("invert", json!({}), [51, 153, 204]),
        ("threshold", json!({"level": 0.46}), [255; 3]),
        ("threshold", json!({"level": 0.48}), [0; 3]),
        ("posterize", json!({"levels": 3}), [255, 128, 0]),
        // All of it is bright enough, and half of it is added.
        (
            "glow",
            json!({"threshold": 0, "amount": 0.5, "radius": 4}),
            [255, 153, 77],
        ),
        ("sheen", json!({"intensity": 0.2}), [255, 153, 102]),
    ];
    let cases = cases.map(|(name, params, expected)| {
        let clip = json!({"color": RUST, "effects": [effect(name, params)]});
        (stacked([clip]), 0.0, expected)
    });
    assert_centers(cases.into()).await;
}

#[tokio::test]
async fn effects_apply_in_order() {
    let (brighten, invert) = (
        effect("brightness", json!({"amount": 0.2})),
        effect("invert", json!({})),
    );
    let with = |effects: [&Value; 2]| stacked([json!({"color": RUST, "effects": effects})]);
    assert_centers(vec![
        (with([&brighten, &invert]), 0.0, [0, 102, 153]),
        (with([&invert, &brighten]), 0.0, [102, 204, 255]),
    ])
    .await;
}

#[tokio::test]
async fn blend_modes_follow_their_formulas() {
    // On top is 0.4, 0.6 and 1.
    let cases = [
        ("normal", [102, 153, 255]),
        ("multiply", [82, 61, 51]),
        ("screen", [224, 194, 255]),
        ("add", [255, 255, 255]),
        ("darken", [102, 102, 51]),
        ("lighten", [204, 153, 255]),
        ("difference", [102, 51, 204]),
        ("exclusion", [143, 133, 204]),
        ("overlay", [194, 122, 102]),
        ("hard-light", [163, 133, 255]),
        ("color-burn", [128, 0, 51]),
    ];
    let cases = cases.map(|(mode, expected)| {
        let top = json!({"color": "#6699ff", "blendMode": mode});
        (stacked([json!({"color": RUST}), top]), 0.0, expected)
    });
    assert_centers(cases.into()).await;
}

#[tokio::test]
async fn opacity_mixes_layers_and_adjustments() {
    let fade = json!([{"time": 0, "value": 0, "easing": "linear"}, {"time": 4, "value": 1}]);
    let over = |mut top: Value| {
        top["keyframes"] = json!({"opacity": fade});
        stacked([json!({"color": RUST}), top])
    };
    let inverter = json!({"kind": "motion-adjustment", "effects": [effect("invert", json!({}))]});
    assert_centers(vec![
        (over(json!({"color": "blue"})), 1.0, [153, 77, 102]),
        (over(inverter), 1.0, [166, 115, 89]),
    ])
    .await;
}

#[tokio::test]
async fn transitions_mix_without_letting_the_background_through() {
    let daemon = Daemon::start();
    let cases = [
        ("crossfade", 1.5, 80, [191, 0, 64]),
        ("dip-to-white", 1.5, 80, [255, 128, 128]),
        ("dip-to-black", 2.5, 80, [0, 0, 128]),
        // A quarter of the way, the edge is at x = 40.
        ("wipe-right", 1.5, 39, [0, 0, 255]),
        ("wipe-right", 1.5, 40, [255, 0, 0]),
        ("push-left", 1.5, 119, [255, 0, 0]),
        ("push-left", 1.5, 120, [0, 0, 255]),
    ];
    for (number, (name, time, x, [r, g, b])) in cases.into_iter().enumerate() {
        let mut timeline = stacked([
            json!({"color": "red", "duration": 2}),
            json!({"color": "blue", "start": 2, "trackId": "c0"}),
        ]);
        timeline["background"] = json!("lime");
        let studio = Studio::open(&daemon, &format!("s{number}"), timeline).await;
        let args = json!({"clipAId": "c0", "clipBId": "c1", "type": name, "duration": 2});
        studio.call("addTransition", args).await.unwrap();
        let actual = pixel(&studio.render(at(time)).await.unwrap(), x, 45);
        assert!(
            distance(&actual, &[r, g, b, 255]) <= 1,
            "{name}: {actual:?}"
        );

        // The edge now runs through the middle of a pixel.
        let frame = studio.render(at(time + 1.0 / 160.0)).await.unwrap();
        let seam = pixel(&frame, x, 45);
        assert!(name == "dip-to-white" || seam[1] <= 4, "{name}: {seam:?}");
    }
}

#[tokio::test]
async fn a_shape_has_its_edges_where_its_numbers_say() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", stacked([json!({"color": "black"})])).await;
    let shape = json!({"x": 20, "y": -10, "width": 40, "height": 20});
    studio.call("createMotionShapeClip", shape).await.unwrap();
    // From (80, 25) to (120, 45), at twice the size.
    let frame = studio.render(RenderFrameRequest {
        width: 320,
        ..at(0.0)
    });
    let frame = frame.await.unwrap();
    assert_eq!((frame.width, frame.height), (320, 180));
    for (x, y) in [(160, 50), (239, 89)] {
        assert_eq!(pixel(&frame, x, y), [255; 4]);
    }
    for (x, y) in [(159, 50), (160, 49), (240, 89), (239, 90)] {
        assert_eq!(pixel(&frame, x, y), [0, 0, 0, 255]);
    }
}

#[tokio::test]
async fn transparency_survives_effects_and_a_full_frame_keeps_its_corners() {
    let daemon = Daemon::start();
    let vignette = effect("vignette", json!({"amount": 0.5}));
    let cases = [
        // The corner is at half the brightness, and as transparent as before.
        ("#ffffff80", &vignette, [128, 128, 128, 128]),
        ("#ffffff", &vignette, [128, 128, 128, 255]),
        ("#ffffff", &effect("gaussian-blur", json!({})), [255; 4]),
        (
            "#ffffff",
            &effect("motion-blur", json!({"angle": 1})),
            [255; 4],
        ),
    ];
    for (number, (color, effect, expected)) in cases.into_iter().enumerate() {
        let mut timeline = stacked([json!({"color": color, "effects": [effect]})]);
        timeline["background"] = json!("transparent");
        let studio = Studio::open(&daemon, &format!("s{number}"), timeline).await;
        let corner = pixel(&studio.render(at(0.0)).await.unwrap(), 0, 0);
        assert!(distance(&corner, &expected) <= 2, "{effect}: {corner:?}");
    }
}

#[tokio::test]
async fn a_nested_composition_has_its_own_size_time_and_blending() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", stacked([json!({"color": "blue"})])).await;
    let late = json!({"color": "red", "start": 1, "blendMode": "multiply", "scale": {"x": 3}});
    let mut inner = stacked([late]);
    (inner["width"], inner["height"]) = (json!(40), json!(40));
    studio.create("inner", &inner).await;
    let nest = json!({"compositionId": "inner", "startTime": 2});
    studio.call("addCompositionClip", nest).await.unwrap();

    let (red, blue) = ([255, 0, 0, 255], [0, 0, 255, 255]);
    assert_eq!(studio.center(at(2.5)).await, blue, "it has no background");
    let frame = studio.render(at(3.5)).await.unwrap();
    let row = [59, 60, 99, 100].map(|x| pixel(&frame, x, 45));
    assert_eq!(row, [blue, red, red, blue]);
}

#[tokio::test]
async fn transitions_of_overlapping_and_short_clips_do_not_jump() {
    let daemon = Daemon::start();
    let (red, blue) = ([255, 0, 0], [0, 0, 255]);
    let cases = [
        (
            vec![("red", 0.0, 4.0), ("blue", 3.0, 4.0)],
            1,
            vec![
                (3.2, red),
                (3.75, [191, 0, 64]),
                (4.25, [64, 0, 191]),
                (4.5, blue),
            ],
        ),
        // Each has room for one of its two seconds.
        (
            vec![("red", 0.0, 1.0), ("blue", 1.0, 1.0), ("lime", 2.0, 1.0)],
            2,
            vec![
                (0.5, red),
                (0.999, [128, 0, 127]),
                (1.0, [128, 0, 128]),
                (1.5, blue),
                (1.75, [0, 64, 191]),
            ],
        ),
        (
            vec![("red", 0.0, 4.0), ("blue", 4.00005, 4.0)],
            1,
            vec![(4.0, [128, 0, 128])],
        ),
    ];
    for (number, (clips, duration, probes)) in cases.into_iter().enumerate() {
        let timeline = stacked(clips.iter().map(|(color, start, duration)| {
            json!({"trackId": "c0", "color": color, "start": start, "duration": duration})
        }));
        let studio = Studio::open(&daemon, &format!("s{number}"), timeline).await;
        for next in 1..clips.len() {
            let [a, b] = [next - 1, next].map(|index| format!("c{index}"));
            let args = json!({"clipAId": a, "clipBId": b, "duration": duration});
            studio.call("addTransition", args).await.unwrap();
        }
        for (time, [r, g, b]) in probes {
            let actual = studio.center(at(time)).await;
            assert!(
                distance(&actual, &[r, g, b, 255]) <= 1,
                "{clips:?} at {time}: {actual:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_slide_takes_the_old_picture_away_where_the_new_one_is_clear() {
    let daemon = Daemon::start();
    let timeline = stacked([
        json!({"color": "red", "duration": 2}),
        json!({"color": "transparent", "start": 2, "trackId": "c0"}),
    ]);
    let studio = Studio::open(&daemon, "s", timeline).await;
    let args = json!({"clipAId": "c0", "clipBId": "c1", "type": "slide-left"});
    studio.call("addTransition", args).await.unwrap();
    let frame = studio.render(at(2.0)).await.unwrap();
    let row = [79, 80].map(|x| pixel(&frame, x, 45));
    assert_eq!(row, [[255, 0, 0, 255], [0, 0, 0, 255]]);
}

#[tokio::test]
async fn a_partial_adjustment_replaces_its_share_of_a_translucent_picture() {
    let daemon = Daemon::start();
    let left = mask(&[[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]]);
    // The red at the left and at the right, of white that is inverted.
    let cases = [
        (0.75, json!([]), [64, 64]),
        (1.0, json!([left]), [0, 255]),
        (0.75, json!([left]), [64, 255]),
    ];
    for (number, (opacity, masks, reds)) in cases.into_iter().enumerate() {
        let effects = [effect("invert", json!({}))];
        let mut timeline = stacked([
            json!({"color": "#ffffff80"}),
            json!({"kind": "motion-adjustment", "opacity": opacity, "masks": masks, "effects": effects}),
        ]);
        timeline["background"] = json!("transparent");
        let studio = Studio::open(&daemon, &format!("s{number}"), timeline).await;
        let frame = studio.render(at(0.0)).await.unwrap();
        for (x, red) in [40, 120].into_iter().zip(reds) {
            let actual = pixel(&frame, x, 45);
            assert!(
                distance(&actual, &[red, red, red, 128]) <= 3,
                "{number}, {x}: {actual:?}"
            );
        }
    }
}

#[tokio::test]
async fn an_even_backdrop_stays_even_through_a_blur_and_what_follows() {
    let daemon = Daemon::start();
    let glow = json!({"threshold": 0, "amount": 0.5, "radius": 8});
    for (name, params) in [
        ("glow", glow),
        ("rgb-split", json!({})),
        ("sharpen", json!({})),
    ] {
        let effects = [
            effect("gaussian-blur", json!({"radius": 10})),
            effect(name, params),
        ];
        let timeline = stacked([json!({"color": "gray", "effects": effects})]);
        let studio = Studio::open(&daemon, name, timeline).await;
        let frame = studio.render(at(0.0)).await.unwrap();
        let [edge, center] = [0, 80].map(|x| pixel(&frame, x, 45));
        assert!(
            distance(&edge, &center) <= 6,
            "{name}: {edge:?}, {center:?}"
        );
    }
}
