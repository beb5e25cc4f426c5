//! The examples of `docs/rust.md`, word for word.

use scened_client::proto::stream_editor_response::Event;

use super::*;

#[test]
fn each_example_is_run_below() {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let here = squeeze(include_str!("manual.rs"));
    let examples = examples(include_str!("../../../docs/rust.md"), "rust");
    assert!(!examples.is_empty());
    for example in examples {
        assert!(here.contains(&squeeze(&example)), "{example}");
    }
}

#[tokio::test]
async fn the_examples_run() -> Result<(), Box<dyn std::error::Error>> {
    use scened_client::Client;
    use scened_client::proto::{PatchMode, PatchSceneRequest};
    use serde_json::{Value, json};

    let daemon = Daemon::start();
    let url = &daemon.address;

    let client = Client::connect(url).await?;
    let session = client.session("chat-1").agent("analyst");

    let rain = json!({"title": "Rain", "rows": []});
    let chart = session.create("chart", &rain).await?;
    let rows = json!({"/rows": [78.5, 61]});
    session.patch(&chart.id, PatchMode::Append, &rows).await?;
    let scene = session.get::<Value>(&chart.id).await?;
    assert_eq!(scene.content["rows"][1], 61);

    let request = PatchSceneRequest {
        expected_version: Some(1),
        ..session.patch_request(&chart.id, PatchMode::Replace, &rain)?
    };
    let error = session.send(request).await.unwrap_err();
    assert_eq!(error.reason().as_deref(), Some("VERSION_MISMATCH"));

    let deltas = tokio_stream::iter([
        "Here it is.\n```ms-scene-v1\n",
        r#"{"op":"begin","schemaVersion":1,"scene":"Sky"}{"op":"tool","seq":1,"#,
        r#""tool":"createSolidClip","args":{"color":"navy"}}{"op":"end"}"#,
    ]);
    let mut run = session.stream(deltas).await?;
    while let Some(event) = run.next().await? {
        match event {
            Event::Record(record) => println!("{} {:?}", record.tool, record.status()),
            Event::Finished(summary) => assert_eq!(summary.feedback, ""),
            _ => {}
        }
    }

    let mut mirror = session.mirror(&[&chart.id]).await?;
    let more = json!({"/title": " in May"});
    session.patch(&chart.id, PatchMode::Append, &more).await?;
    for id in mirror.changed().await? {
        assert_eq!(mirror.get(&id).unwrap().content["title"], "Rain in May");
    }

    assert_eq!(session.streams().await?[0].clips, 1);
    assert!(session.render(0.0).await?.image.starts_with(b"\x89PNG"));
    Ok(())
}
