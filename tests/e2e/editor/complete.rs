//! `RunEditorStream`: a complete text.

use scened_client::proto::editor_service_client::EditorServiceClient;

use super::*;

fn reasons(response: &RunEditorStreamResponse) -> Vec<&str> {
    response
        .problems
        .iter()
        .map(|problem| &*problem.reason)
        .collect()
}

#[tokio::test]
async fn a_malformed_text_lists_all_its_problems_and_runs_nothing() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let text = [
        small_scene("A", "a"),
        block(begin_with(json!({"clipId": "gone"})), &[]),
        begin("B") + "{oops}\n" + &record(2, "deleteClip", json!({})) + "Hm.\n",
    ];
    let response = session.run(text.concat()).await.unwrap();
    assert!(!response.accepted && response.records.is_empty());
    let expected = [
        "CLIP_NOT_FOUND",
        "INVALID_JSON",
        "TOOL_NOT_ALLOWED",
        "TEXT_IN_BLOCK",
        "UNFINISHED_BLOCK",
    ];
    assert_eq!(reasons(&response), expected);
    assert!(response.summary.unwrap().feedback.contains("deleteClip"));

    assert_eq!(
        reasons(&session.run("Just prose.").await.unwrap()),
        ["NO_BLOCK"]
    );
    refused(
        session.run_with(Default::default()).await,
        Code::InvalidArgument,
        "INVALID_SOURCE",
    );
    assert_eq!(daemon.client().await.sessions().await.unwrap(), []);
}

fn mixed_text() -> String {
    let id = || from(1, "scene_id");
    let patch = |version: u64| json!({"scene_id": id(), "mode": "APPEND", "patch": {"/rows": [1.0]}, "base_version": version});
    let calls = [
        (
            "scene_create",
            json!({"schema": "table", "scene_id": "t", "content": {"$ref": "#/x"}}),
        ),
        ("scene_patch", patch(1)),
        ("scene_patch", json!({"scene_id": "gone", "patch": {}})),
        ("scene_patch", patch(1)),
    ];
    small_scene("A", "a") + "Now the data.\n" + &block(begin_with(json!({})), &calls)
}

#[tokio::test]
async fn blocks_run_in_text_order_and_a_dry_run_says_the_same() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await.agent("me");
    let expected = ["ok", "ok", "ok", "ok", "ok", "SCENE_NOT_FOUND", "ok"];
    for dry_run in [true, false] {
        assert_eq!(session.list().await.unwrap(), []);
        let request = RunEditorStreamRequest {
            dry_run,
            ..of_text(mixed_text())
        };
        let response = session.run_with(request).await.unwrap();
        assert_eq!(
            response.records.iter().map(outcome).collect::<Vec<_>>(),
            expected
        );
        let formats: Vec<_> = response.blocks.iter().map(|block| &*block.format).collect();
        assert_eq!(formats, ["ms-scene-v1", "scened-v1"]);
        assert_eq!(
            response.summary.unwrap().revision,
            if dry_run { 0 } else { 7 }
        );
    }
    let table = full_scene(&daemon.client().await, "s", "t").await;
    assert_eq!(table.content_json(), r##"{"$ref":"#/x","rows":[1.0,1.0]}"##);
}

#[tokio::test]
async fn a_repeated_request_gets_its_first_answer() {
    let mut daemon = Daemon::start();
    let markers = vec![("addMarker", json!({"time": 1})); 300];
    let texts = [mixed_text(), block(begin("Long"), &markers)];
    let request = |n: usize| RunEditorStreamRequest {
        request_id: n.to_string(),
        ..of_text(&texts[n])
    };
    let mut answers = Vec::new();
    for n in 0..2 {
        let session = daemon.session("s").await;
        let (first, second) =
            tokio::join!(session.run_with(request(n)), session.run_with(request(n)));
        answers.push(first.unwrap());
        assert_eq!(second.unwrap(), answers[n]);
        daemon.crash_and_restart();
        assert_eq!(
            daemon
                .session("s")
                .await
                .run_with(request(n))
                .await
                .unwrap(),
            answers[n]
        );
    }

    let session = daemon.session("s").await;
    let revision = daemon.session("s").await.compact(None).await.unwrap();
    assert_eq!(session.run_with(request(0)).await.unwrap(), answers[0]);
    let long = session.run_with(request(1)).await.unwrap();
    assert_eq!(
        (long.summary, long.records_truncated),
        (answers[1].summary.clone(), true)
    );
    assert_eq!(revision, answers[1].summary.as_ref().unwrap().revision);

    let other = RunEditorStreamRequest {
        request_id: "0".into(),
        ..of_text(INTRO)
    };
    refused(
        session.run_with(other).await,
        Code::InvalidArgument,
        "REQUEST_ID_REUSED",
    );
}

#[tokio::test]
async fn a_long_answer_leaves_out_the_executed_records() {
    let daemon = Daemon::start();
    let mut calls = vec![("addMarker", json!({"time": 1, "label": "x".repeat(900)})); 4000];
    calls[2000].1 = json!({});
    let request = RunEditorStreamRequest {
        session_id: "s".into(),
        ..of_text(block(begin("A"), &calls))
    };
    let stub = EditorServiceClient::connect(format!("http://{}", daemon.address)).await;
    let response = stub
        .unwrap()
        .run_editor_stream(request)
        .await
        .unwrap()
        .into_inner();
    assert!(response.records_truncated);
    assert_eq!(
        response
            .records
            .iter()
            .map(|record| record.seq)
            .collect::<Vec<_>>(),
        [2001]
    );
    assert_eq!(response.summary.unwrap().executed, 3999);
}

#[tokio::test]
async fn the_example_of_the_manual_runs() {
    let page = include_str!("../../../docs/streams.md");
    let example = page
        .split("````text\n")
        .nth(1)
        .unwrap()
        .split("````")
        .next()
        .unwrap();
    let daemon = Daemon::start();
    assert_eq!(
        run(&daemon.session("s").await, example).await.records.len(),
        3
    );
}
