//! Text and masks: their tools, and their evaluation.

use super::*;
use crate::timeline::evaluate::frame::Text;

fn shown(bench: &Bench, time: f64) -> Text {
    match bench.layer(time).content {
        Content::Text(text) => text,
        other => panic!("{other:?}"),
    }
}

#[test]
fn text_tools() {
    let mut bench = Bench::new();
    bench.call(
        "setTrackVisibility",
        json!({ "trackId": "video-2", "visible": false }),
    );
    let args =
        json!({ "text": "Twenty-one characters", "fontWeight": 700.0, "boxY": 80, "color": null });
    let clip = bench.clip("createTextClip", args);
    let style = json!({ "fontSize": 72, "fontWeight": 700, "boxY": 80, "boxWidth": 1920 });
    let expected = json!({ "trackId": "video-1", "name": "Twenty-one character", "text": style });
    assert_has(&bench.json_of(&clip), expected);
    let result = bench.on(
        &clip,
        "updateTextProperties",
        json!({ "text": "", "boxEnabled": false }),
    );
    assert_eq!(result["updatedProperties"], json!(["text", "boxEnabled"]));
    let result = bench.on(&clip, "setTextBox", json!({ "x": 10, "height": 50 }));
    let expected = json!({ "enabled": false, "x": 10, "y": 80, "width": 1920, "height": 50 });
    assert_eq!(result["textBox"], expected);

    bench.fails(
        "createTextClip",
        json!({ "text": "" }),
        "INVALID_VALUE args.text",
    );
    bench.fails(
        "createTextClip",
        json!({ "text": "a", "fontSize": 7 }),
        "OUT_OF_RANGE args.fontSize",
    );
    bench.fails_on(
        &clip,
        "updateTextProperties",
        json!({}),
        "MISSING_FIELD args",
    );
    let args = json!({ "pathEnabled": true });
    bench.fails_on(
        &clip,
        "updateTextProperties",
        args,
        "INVALID_VALUE args.pathEnabled",
    );
    bench.fails_on(
        &clip,
        "setTextBox",
        json!({ "width": 23 }),
        "OUT_OF_RANGE args.width",
    );
    let solid = bench.solid(0.0, 1.0);
    bench.fails_on(
        &solid,
        "addTextBoundsKeyframe",
        json!({}),
        "WRONG_CLIP_KIND args.clipId",
    );
}

#[test]
fn the_box_animates() {
    let mut bench = Bench::new();
    let clip = bench.clip("createTextClip", json!({ "text": "a", "boxHeight": 100 }));
    bench.on(
        &clip,
        "addTextBoundsKeyframe",
        json!({ "time": 0, "width": 200 }),
    );
    let result = bench.on(
        &clip,
        "addTextBoundsKeyframe",
        json!({ "time": 9, "x": 50, "width": 700 }),
    );
    assert_has(
        &result,
        json!({ "property": "textBounds.path", "time": 5, "easing": "linear" }),
    );
    assert_near(
        shown(&bench, 1.0).bounds.unwrap(),
        [10.0, 0.0, 300.0, 100.0],
    );
}

#[test]
fn tokens_and_linked_values() {
    let mut bench = Bench::new();
    let source = bench.solid(1.0, 4.0);
    bench.on(
        &source,
        "addKeyframe",
        json!({ "keys": { "position.x": [[0, 0, "linear"], [4, 10]] } }),
    );
    let template = "{value} {value:0} {value*100:1}% {time:2} {other} {{value";
    let clip = bench.clip(
        "createTextClip",
        json!({ "text": template, "value": 0.126 }),
    );
    assert_eq!(shown(&bench, 2.0).text, "0.13 0 12.6% 2.00 {other} {{value");
    let link = |clip, property| json!({ "valueLink": { "clipId": clip, "property": property } });
    bench.on(&clip, "updateTextProperties", link(&source, "position.x"));
    assert!(shown(&bench, 2.0).text.starts_with("2.5 3 250.0%"));
    bench.fails_on(
        &clip,
        "updateTextProperties",
        link(&clip, "text.value"),
        "CYCLE args.valueLink",
    );
    let expected = "UNKNOWN_PROPERTY args.valueLink.property";
    bench.fails_on(&clip, "updateTextProperties", link(&source, "x"), expected);
    bench.on(&clip, "updateTextProperties", json!({ "valueLink": null }));
    assert!(shown(&bench, 2.0).text.starts_with("0.13"));
}

#[test]
fn reveals() {
    let mut bench = Bench::new();
    let args = json!({ "text": "ab\ncdef", "reveal": 0.5, "revealSpread": 2, "fontSize": 100, "revealCursor": true });
    let clip = bench.clip("createTextClip", args);
    assert_eq!(shown(&bench, 0.0).cursor, Some(4));
    let mut glyphs = |mode| {
        bench.on(&clip, "updateTextProperties", json!({ "revealMode": mode }));
        let glyphs = shown(&bench, 0.0).glyphs.unwrap();
        [0, 1, 3, 4, 5, 6].map(|index| glyphs[index])
    };
    assert_near(
        glyphs("typewriter").map(|g| g.opacity),
        [1., 1., 1., 0., 0., 0.],
    );
    assert_near(glyphs("fade").map(|g| g.opacity), [1., 1., 1., 0.5, 0., 0.]);
    assert_near(
        glyphs("rise").map(|g| g.drop),
        [0., 0., 0., 11.25, 45., 45.],
    );
    let decoding = glyphs("decode");
    assert_near(decoding.map(|g| g.opacity), [1., 1., 1., 1., 1., 0.]);
    assert_eq!(
        decoding.map(|g| g.shown.is_lowercase()),
        [true, true, true, false, false, true]
    );
}

#[test]
fn mask_tools() {
    let mut bench = Bench::new();
    let clip = bench.solid(0.0, 4.0);
    bench.on(&clip, "addEllipseMask", json!({}));
    let vertices = json!([{ "x": 0, "y": 0 }, { "x": 1, "y": 0, "handleOut": { "x": 0, "y": 1 } }]);
    let mask = bench.on(&clip, "addMask", json!({ "vertices": vertices }))["maskId"].take();
    assert_eq!(
        bench.layer(0.0).masks.len(),
        1,
        "two vertices enclose nothing"
    );
    let args = json!({ "maskId": mask, "x": 0.5, "y": 1, "index": 1 });
    let vertex = bench.on(&clip, "addVertex", args)["vertexId"].take();
    let args = json!({ "maskId": mask, "vertexId": vertex, "handleInX": 0.1, "handleOutX": -0.1 });
    bench.on(&clip, "updateVertex", args);
    bench.on(
        &clip,
        "updateMask",
        json!({ "maskId": mask, "mode": "subtract", "positionX": 0.25 }),
    );
    let top = json!({ "x": 0.5, "y": 0.1, "handleOut": { "x": 0.22092, "y": 0 } });
    let modes = ["none", "mirrored", "split"].map(|mode| json!({ "handleMode": mode }));
    let expected = json!([
        { "name": "Ellipse Mask", "vertices": [top, {}, {}, {}] },
        { "name": "Mask 2", "mode": "subtract", "vertices": modes },
    ]);
    assert_has(&bench.json_of(&clip)["masks"], expected);
    assert_near(bench.layer(0.0).masks[1].outline.start, [480.0, 0.0]);

    let args = json!({ "vertices": [{ "x": 0 }] });
    bench.fails_on(&clip, "addMask", args, "MISSING_FIELD args.vertices[0].y");
    bench.fails_on(
        &clip,
        "updateMask",
        json!({ "maskId": mask }),
        "MISSING_FIELD args",
    );
    let args = json!({ "maskId": mask, "x": 0, "y": 0, "index": 4 });
    bench.fails_on(&clip, "addVertex", args, "OUT_OF_RANGE args.index");
    let args = json!({ "maskId": mask, "vertexId": "nope", "x": 0 });
    bench.fails_on(&clip, "updateVertex", args, "ID_NOT_FOUND args.vertexId");
    for tool in ["addMaskPathKeyframe", "removeMask"] {
        bench.fails_on(
            &clip,
            tool,
            json!({ "maskId": "nope" }),
            "ID_NOT_FOUND args.maskId",
        );
    }
    for tool in ["addRectangleMask", "addEllipseMask"] {
        bench.fails_on("nope", tool, json!({}), "CLIP_NOT_FOUND args.clipId");
    }
}

#[test]
fn masks_animate() {
    let mut bench = Bench::new();
    let clip = bench.solid(0.0, 4.0);
    let mask = bench.on(&clip, "addRectangleMask", json!({}))["maskId"].take();
    bench.on(&clip, "addMaskPathKeyframe", json!({ "maskId": mask }));
    let path = json!({ "vertices": [{ "x": 0.5 }, {}, {}, {}] });
    bench.on(
        &clip,
        "addMaskPathKeyframe",
        json!({ "maskId": mask, "time": 2, "pathValue": path }),
    );
    let keys = json!({ "feather": [[0, 0, "linear"], [2, 10]], "position.y": [[0, 0.1]] });
    bench.on(
        &clip,
        "addKeyframe",
        json!({ "maskId": mask, "keys": keys }),
    );
    let halfway = &bench.layer(1.0).masks[0];
    assert_near(halfway.outline.start, [0.3 * 1920.0, 0.2 * 1080.0]);
    assert_eq!(halfway.feather, 5.0);
    bench.on(&clip, "removeMask", json!({ "maskId": mask }));
    assert_eq!(bench.json_of(&clip)["keyframes"], json!({}));
}

#[test]
fn path_keys_take_curves() {
    let mut bench = Bench::new();
    let clip = bench.clip("createTextClip", json!({ "text": "Hi" }));
    for (time, width) in [(2, 300), (0, 100)] {
        let args =
            json!({ "time": time, "width": width, "easing": "cubic-bezier(0.5, 1, 0.5, 1)" });
        bench.on(&clip, "addTextBoundsKeyframe", args);
    }
    assert_near([shown(&bench, 1.0).bounds.unwrap()[2]], [275.0]);
    bench.on(
        &clip,
        "addTextBoundsKeyframe",
        json!({ "easing": "expo-out" }),
    );
}
