//! What is refused, and that nothing below the limits breaks the renderer.

use std::cell::Cell;

use scened::document::Json;
use scened::render::{Reel, Still};
use scened::timeline::Timeline;

use super::*;

#[tokio::test]
async fn absurd_requests_are_refused() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", stacked([json!({"duration": 1e9})])).await;
    for time in [-1.0, f64::NAN, f64::INFINITY] {
        refused(
            studio.render(at(time)).await,
            Code::InvalidArgument,
            "OUT_OF_RANGE",
        );
    }
    for width in [9000, u32::MAX] {
        let frame = studio.render(RenderFrameRequest { width, ..at(0.0) }).await;
        refused(frame, Code::InvalidArgument, "IMAGE_TOO_LARGE");
    }
    let short = || gif_of(0.0, Some(10.0), 0.0);
    let midi = ExportFormat::Midi.into();
    for (request, reason) in [
        (gif_of(0.0, None, 0.0), "EXPORT_TOO_LONG"),
        (
            ExportTimelineRequest {
                width: 7000,
                ..short()
            },
            "EXPORT_TOO_LONG",
        ),
        (
            ExportTimelineRequest {
                width: 70_000,
                ..short()
            },
            "IMAGE_TOO_LARGE",
        ),
        (
            ExportTimelineRequest {
                format: midi,
                ..Default::default()
            },
            "EXPORT_TOO_LONG",
        ),
        (gif_of(0.0, Some(1.0), 51.0), "OUT_OF_RANGE"),
        (gif_of(0.0, Some(1.0), f64::NAN), "OUT_OF_RANGE"),
        (gif_of(2.0, Some(2.0), 0.0), "OUT_OF_RANGE"),
        (gif_of(-1.0, Some(2.0), 0.0), "OUT_OF_RANGE"),
    ] {
        refused(studio.export(request).await, Code::InvalidArgument, reason);
    }
}

fn effects(name: &str, count: usize) -> Value {
    (0..count)
        .map(|id| json!({"id": format!("e{id}"), "type": name}))
        .collect()
}

fn shape(motion: Value) -> Value {
    let mut clip = json!({"kind": "motion-shape", "motion": motion});
    let white = json!({"r": 1, "g": 1, "b": 1});
    clip["motion"]["appearances"] = json!([{"id": "a", "kind": "stroke", "color": white}]);
    clip
}

#[tokio::test]
async fn absurd_frames_are_refused() {
    let daemon = Daemon::start();
    let pile = json!({"enabled": true, "count": {"x": 100, "y": 100}, "spacing": {"x": 0, "y": 0}});
    let line = json!({"vertices": [{"x": 0, "y": 0}, {"x": 1e4, "y": 0}], "dash": {"length": 0.002, "gap": 0.002}});
    let adjustment = |opacity: f64| json!({"kind": "motion-adjustment", "opacity": opacity, "effects": effects("invert", 1)});
    let cases = [
        ("instances", vec![shape(json!({"replicator": pile})); 21]),
        ("overdraw", vec![shape(json!({"replicator": pile}))]),
        (
            "dashes",
            vec![shape(json!({"shape": {"primitive": "path", "path": line}}))],
        ),
        ("filters", vec![json!({"effects": effects("glow", 500)})]),
        (
            "copies",
            vec![json!({"color": "#fff8", "effects": effects("sheen", 100)})],
        ),
        ("depth", vec![adjustment(1.0); 300]),
        ("doubling", vec![adjustment(0.5); 40]),
        (
            "text",
            vec![json!({"kind": "text", "text": {"text": "word ".repeat(50_000)}})],
        ),
    ];
    for (name, clips) in cases {
        let studio = Studio::open(&daemon, name, stacked(clips)).await;
        let frame = studio
            .render(RenderFrameRequest {
                width: 3840,
                ..at(0.0)
            })
            .await;
        let outcome = frame.map(|_| name);
        refused(outcome, Code::ResourceExhausted, "FRAME_TOO_COMPLEX");
    }

    let deep = Studio::open(&daemon, "deep", stacked(vec![adjustment(1.0); 198])).await;
    assert_eq!(deep.center(at(0.0)).await, [0, 0, 0, 255]);
}

fn reel(timeline: &Value) -> scened::error::Result<Reel> {
    let timeline = Timeline::open(&Json::parse(&timeline.to_string()).unwrap())?;
    Ok(Reel::new(&timeline, |_| None).unwrap())
}

#[test]
fn painting_stops_when_nobody_waits() {
    let asked = Cell::new(0);
    let wanted = || asked.replace(asked.get() + 1) < 3;
    let reel = reel(&stacked(vec![json!({"opacity": 0.5}); 50])).unwrap();
    let error = reel.image(Still::default(), &wanted).unwrap_err();
    assert_eq!((error.reason(), asked.get()), ("CALLER_LEFT", 4));
}

/// A clip whose numbers are ordinary, tiny or huge.
fn wild_clip(dice: &mut fastrand::Rng) -> Value {
    let mut inner = dice.fork();
    let mut size = move || match inner.bool() {
        true => 1.0 + inner.f64(),
        false => inner
            .choice([
                0.0, 1e-9, 1e-3, 30.0, 1e3, 1e4, 1e5, 4e5, 1e6, 3e7, 1e10, 1e15,
            ])
            .unwrap(),
    };
    let mut point = || json!({"x": size() - 1.0, "y": 1.0 - size()});
    let (position, scale, mut corners) = (point(), point(), [point(), point(), point()]);
    let path = json!({"closed": true, "vertices": corners});
    let (red, side) = (
        json!({"r": 1, "g": 0, "b": 0}),
        dice.choice(["center", "outside"]),
    );
    let stops = ["a", "b"].map(|id| json!({"id": id, "offset": dice.f64(), "color": red}));
    let gradient = json!({"stops": stops, "start": point(), "end": point()});
    let gradient = json!({"id": "g", "kind": "linear-gradient", "gradient": gradient});
    let pen = json!({"width": size(), "alignment": side});
    let paints = json!([gradient, {"id": "s", "kind": "stroke", "color": red, "stroke": pen}]);
    let text = json!({
        "text": "Wi שלום", "pathEnabled": dice.bool(), "pathPoints": corners,
        "strokeEnabled": dice.bool(), "shadowEnabled": dice.bool(),
    });
    let mut clip = match dice.u8(..5) {
        0 => json!({"color": dice.choice(["red", "#f008"])}),
        1 => json!({"kind": "text", "text": text}),
        2 => {
            json!({"kind": "motion-shape", "motion": {"appearances": paints, "shape": {"primitive": "path", "path": path}}})
        }
        3 => {
            json!({"kind": "motion-shape", "motion": {"appearances": paints, "shape": {"primitive": "ellipse", "size": {"w": size().max(1.0)}}}})
        }
        _ => json!({"kind": "motion-adjustment"}),
    };
    let names = [
        "glow",
        "vignette",
        "sheen",
        "mirror",
        "motion-blur",
        "rgb-split",
        "stick-figure",
    ];
    clip["effects"] = effects(dice.choice(names).unwrap(), dice.usize(..3));
    (corners.iter_mut().zip(["a", "b", "c"])).for_each(|(corner, id)| corner["id"] = json!(id));
    let mask = json!({"id": "m", "vertices": corners, "feather": size(), "inverted": dice.bool()});
    let extras = [
        ("position", position),
        ("scale", scale),
        ("rotation", json!({"z": size()})),
        ("masks", json!([mask])),
        ("opacity", json!(0.5)),
    ];
    for (name, value) in extras.into_iter().filter(|_| dice.bool()) {
        clip[name] = value;
    }
    clip
}

#[test]
fn wild_numbers_are_drawn_or_refused() {
    let seeds = std::env::var("SCENED_SEEDS").map_or(300, |count| count.parse().unwrap());
    let mut failed = Vec::new();
    for seed in 0..seeds {
        let mut dice = fastrand::Rng::with_seed(seed);
        let timeline = stacked([wild_clip(&mut dice)]);
        let (reel, width) = (reel(&timeline).unwrap(), Some(48));
        let draw = || {
            reel.image(
                Still {
                    width,
                    ..Still::default()
                },
                &|| true,
            )
        };
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(draw)) {
            Ok(Ok(_)) => {}
            Ok(Err(error)) if error.reason() == "FRAME_TOO_COMPLEX" => {}
            outcome => failed.push(format!("{seed}: {:?} {}", outcome.ok(), timeline["clips"])),
        }
    }
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}
