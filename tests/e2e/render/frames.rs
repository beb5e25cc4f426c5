//! The calls around a picture: versions, the tool, and what an SVG may hold.

use base64::prelude::{BASE64_STANDARD, Engine};
use resvg::usvg::roxmltree;

use super::*;

#[tokio::test]
async fn a_version_shows_nested_compositions_as_they_were() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", stacked([json!({"color": "red"})])).await;
    studio
        .create("inner", &stacked([json!({"color": "lime"})]))
        .await;
    let nest = json!({"kind": "composition", "compositionId": "inner", "color": null});
    studio.merge("comp-1", json!({"clips": {"c0": nest}})).await;
    studio
        .merge("inner", json!({"clips": {"c0": {"color": "blue"}}}))
        .await;

    let version = |version| RenderFrameRequest { version, ..at(0.0) };
    assert_eq!(studio.center(version(Some(1))).await, [255, 0, 0, 255]);
    assert_eq!(studio.center(version(Some(2))).await, [0, 255, 0, 255]);
    assert_eq!(studio.center(version(None)).await, [0, 0, 255, 255]);
    let ahead = studio.render(version(Some(3))).await;
    refused(ahead, Code::OutOfRange, "NO_SUCH_VERSION");
}

#[tokio::test]
async fn only_compositions_are_drawn() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", json!({})).await;
    let note = studio
        .session
        .create_as("note", "text", &"hi")
        .await
        .unwrap();
    for (id, version, code, reason) in [
        ("gone", None, Code::NotFound, "COMPOSITION_NOT_FOUND"),
        ("gone", Some(1), Code::NotFound, "SCENE_NOT_FOUND"),
        (&note.id, None, Code::FailedPrecondition, "WRONG_SCHEMA"),
        (&note.id, Some(1), Code::FailedPrecondition, "WRONG_SCHEMA"),
    ] {
        let request = RenderFrameRequest {
            composition_id: id.into(),
            version,
            ..at(0.0)
        };
        refused(studio.render(request).await, code, reason);
    }
}

#[tokio::test]
async fn the_tool_returns_the_same_picture_and_changes_nothing() {
    let daemon = Daemon::start();
    let mut timeline = stacked([json!({"effects": [{"id": "e", "type": "twirl"}]})]);
    (timeline["width"], timeline["height"]) = (json!(1920), json!(1080));
    let studio = Studio::open(&daemon, "s", timeline).await;
    studio
        .call("createImageNodeGraph", json!({"clipId": "c0"}))
        .await
        .unwrap();
    let before = daemon.client().await.sessions().await.unwrap();

    let mut result = studio
        .call("renderFrame", json!({"time": 1}))
        .await
        .unwrap();
    let frame = studio.render(RenderFrameRequest {
        width: 960,
        ..at(1.0)
    });
    let frame = frame.await.unwrap();
    let data = BASE64_STANDARD.decode(result["data"].take().as_str().unwrap());
    assert_eq!(data.unwrap(), frame.image);
    let expected = json!({
        "mimeType": "image/png", "data": null, "width": 960, "height": 540,
        "notDrawn": frame.not_drawn,
    });
    assert_eq!(result, expected);
    assert_eq!(frame.not_drawn[0], r#"clip "c0": effect twirl"#);
    assert!(frame.not_drawn[1].starts_with(r#"clip "c0": node graph"#));

    let svg = studio.call("renderFrame", json!({"format": "svg"})).await;
    assert_eq!(svg.unwrap()["mimeType"], "image/svg+xml");
    assert_eq!(daemon.client().await.sessions().await.unwrap(), before);
}

#[tokio::test]
async fn words_stay_text_in_an_svg() {
    let daemon = Daemon::start();
    let words =
        "</desc><script>go()</script><image href=\"a.png\"/> &lt; ]]> <!-- \0\u{1b}\u{ffff}";
    let style = json!({"text": words, "fontFamily": words, "fontSize": 8});
    let mut timeline = stacked([json!({"kind": "text", "name": words, "text": style})]);
    timeline["name"] = json!(words);
    let studio = Studio::open(&daemon, "s", timeline).await;

    let svg = String::from_utf8(studio.render(svg_at(0.0)).await.unwrap().image).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let mut texts = Vec::new();
    for node in document.descendants().skip(1) {
        texts.extend(node.text().filter(|_| node.is_text()));
        let tags = ["svg", "defs", "g", "path", "rect", "use", "desc"];
        assert!(
            node.is_text() || tags.contains(&node.tag_name().name()),
            "{node:?}"
        );
        assert!(
            node.attribute("href")
                .is_none_or(|link| link.starts_with('#'))
        );
    }
    assert_eq!(
        texts,
        [words.replace(['\0', '\u{1b}', '\u{ffff}'], "\u{fffd}")]
    );
}

#[tokio::test]
#[ignore = "needs SCENED_FIXTURES"]
async fn model_written_scenes_are_drawn_in_full() {
    let daemon = Daemon::start();
    // The roof, Kai's head as he stands at the start, the accent bar and the live dot.
    let roof = (0.0, [480, 500], [0x0b, 0x0d, 0x18]);
    let head = (0.0, [226, 186], [0x4c, 0xc9, 0xf0]);
    let bar = (3.0, [63, 445], [0xf5, 0x9e, 0x0b]);
    let dot = (3.0, [458, 422], [0xef, 0x44, 0x44]);
    for (name, probes) in [("fight.md", [roof, head]), ("lower-third.md", [bar, dot])] {
        let studio = Studio::open(&daemon, name, json!({"width": 1920, "height": 1080})).await;
        let text = std::fs::read_to_string(fixture("streams").join(name)).unwrap();
        studio
            .call("runEditorStream", json!({"text": text}))
            .await
            .unwrap();
        for (time, [x, y], [r, g, b]) in probes {
            let frame = studio.render(RenderFrameRequest {
                width: 960,
                ..at(time)
            });
            assert_eq!(pixel(&frame.await.unwrap(), x, y), [r, g, b, 255], "{name}");
        }
        for tenths in 0..100 {
            let frame = studio.render(svg_at(f64::from(tenths) / 10.0)).await;
            let not_drawn = frame.unwrap().not_drawn;
            let is_font = |line: &String| line.ends_with(r#"font "Inter", drawn in DejaVu Sans"#);
            assert!(not_drawn.iter().all(is_font), "{not_drawn:?}");
        }
    }
}
