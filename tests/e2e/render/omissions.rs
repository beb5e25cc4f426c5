//! Whatever a clip asks for and the picture lacks is named.

use super::*;

async fn assert_named(studio: &Studio, time: f64, expected: &[&str]) {
    let lines = studio.render(svg_at(time)).await.unwrap().not_drawn;
    let fits = |(line, part): (&String, &&str)| line.contains(part);
    let all_fit = lines.len() == expected.len() && lines.iter().zip(expected).all(fits);
    assert!(all_fit, "{lines:?}, not {expected:?}");
}

#[tokio::test]
async fn a_clip_that_another_of_its_track_hides() {
    let daemon = Daemon::start();
    let timeline = stacked([
        json!({"order": 0, "duration": 0.1 + 0.2}),
        json!({"order": 1, "trackId": "c0", "start": 0.3}),
        json!({"order": 2, "trackId": "c0", "start": 1, "opacity": 0}),
    ]);
    let studio = Studio::open(&daemon, "s", timeline).await;
    assert_named(&studio, 0.3, &[]).await;
    let hidden = r#"clip "c1": all of it, since its track shows clip "c2""#;
    assert_named(&studio, 1.0, &[hidden]).await;
}

#[tokio::test]
async fn masks_and_effects_that_do_nothing() {
    let daemon = Daemon::start();
    let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]];
    let (mut open, mut faint) = (mask(&corners), mask(&corners));
    (open["closed"], faint["opacity"]) = (json!(false), json!(0.2));
    let [figure, vignette] = ["stick-figure", "vignette"].map(|name| effect(name, json!({})));
    let timeline = stacked([
        json!({"masks": [open]}),
        json!({"masks": [mask(&corners[..2])]}),
        json!({"masks": [faint]}),
        json!({"color": "transparent", "effects": [vignette]}),
        json!({"color": "transparent", "effects": [figure, vignette]}),
    ]);
    let expected = [
        r#"clip "c0": mask "m", which must be closed"#,
        r#"clip "c1": mask "m", which must be closed and have three vertices"#,
        r#"clip "c2": a mask's opacity"#,
        r#"clip "c3": effect vignette, which has no pixels to change"#,
    ];
    assert_named(&Studio::open(&daemon, "s", timeline).await, 0.0, &expected).await;
}

#[tokio::test]
async fn an_incomplete_graph_and_the_fill_of_an_open_path() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", stacked([json!({})])).await;
    let made = studio.call("createImageNodeGraph", json!({"clipId": "c0"}));
    let effect_id = made.await.unwrap()["effectId"].take();
    for mut edit in [
        json!({"action": "add", "operatorId": "image.sample", "nodeId": "n"}),
        json!({"action": "connect", "fromNodeId": "n", "toNodeId": "output"}),
    ] {
        (edit["clipId"], edit["effectId"]) = (json!("c0"), effect_id.clone());
        studio.call("editOperatorGraph", edit).await.unwrap();
    }
    assert_named(&studio, 0.0, &["is not connected"]).await;

    let studio = Studio::open(&daemon, "path", stacked([json!({"start": 1})])).await;
    let vertices = json!([{"x": -30, "y": 20}, {"x": 0, "y": -20}, {"x": 30, "y": 20}]);
    let path = json!({"primitive": "path", "vertices": vertices, "fill": {"color": "red"}});
    studio.call("createMotionShapeClip", path).await.unwrap();
    assert_named(&studio, 0.0, &["the fill of an open path"]).await;
}

#[tokio::test]
async fn an_unknown_effect_gets_its_hint_before_the_list() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", stacked([json!({})])).await;
    let args = json!({"clipId": "c0", "effectType": "blur"});
    let error = studio.call("addEffect", args).await.unwrap_err();
    let expected = r#""blur"; did you mean "gaussian-blur"? (allowed: "#;
    assert!(error.message().contains(expected), "{error}");
}
