//! Metrics, logs, and what is on disk for others to see.

use std::os::unix::fs::PermissionsExt;

use scened_client::proto::*;
use serde_json::{Value, json};

use super::wire::{self, Answer, EDITOR, Protocol, SCENES, metric};
use super::{SECRET, guarded, token};
use crate::daemon::Daemon;
use crate::helpers::*;

#[tokio::test]
async fn metrics_count_calls_syncs_and_records() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    count_to(&session, 3).await;
    session.get::<Value>("absent").await.unwrap_err();
    let text = r#"```scened-v1
        {"op":"begin","schemaVersion":1}
        {"op":"tool","seq":1,"tool":"scene_create","args":{"schema":"a"}}
        {"op":"tool","seq":2,"tool":"scene_create","args":{"schema":"b"}}
        {"op":"tool","seq":3,"tool":"scene_patch","args":{}}
        {"op":"end","lastSeq":3}"#;
    for dry_run in [true, false] {
        let run = RunEditorStreamRequest {
            session_id: "s".into(),
            source: Some(run_editor_stream_request::Source::Text(text.into())),
            dry_run,
            ..Default::default()
        };
        let request = Protocol::Grpc.request(&daemon, &format!("{EDITOR}/RunEditorStream"), None);
        Answer::to(request, wire::body(&run))
            .await
            .finish()
            .await
            .unwrap();
    }
    let live = StreamEditorRequest {
        session_id: "s".into(),
        delta: Some(stream_editor_request::Delta::Text(
            text.replace("scene_patch", "undo"),
        )),
        ..Default::default()
    };
    let request = Protocol::Grpc.request(&daemon, &format!("{EDITOR}/StreamEditor"), None);
    Answer::to(request, wire::body(&live))
        .await
        .finish()
        .await
        .unwrap();

    for (series, expected) in [
        (r#"scened_calls_total{code="Ok",method="PatchScene"}"#, 2.0),
        (
            r#"scened_calls_total{code="NotFound",method="GetScene"}"#,
            1.0,
        ),
        (
            r#"scened_call_duration_seconds_count{method="PatchScene"}"#,
            2.0,
        ),
        (r#"scened_records_total{status="executed"}"#, 4.0),
        (r#"scened_records_total{status="failed"}"#, 1.0),
        (r#"scened_records_total{status="skipped"}"#, 1.0),
    ] {
        assert_eq!(metric(&daemon, series).await, expected, "{series}");
    }
    assert!(metric(&daemon, "scened_sync_duration_seconds_count").await >= 5.0);
}

#[tokio::test]
async fn metrics_show_a_watcher_that_falls_behind() {
    let daemon = Daemon::start();
    let request = Protocol::Grpc.request(&daemon, &format!("{SCENES}/WatchScenes"), None);
    let mut watch = Answer::to(request, wire::body(&get_request("s", ""))).await;
    watch.next().await.unwrap().unwrap();
    let (session, commits) = (daemon.session("s").await, 40);
    for _ in 0..commits {
        session.create("text", &"x".repeat(400_000)).await.unwrap();
    }
    assert_eq!(metric(&daemon, "scened_watchers").await, 1.0);
    let lag = async || metric(&daemon, "scened_watcher_lag_commits").await;
    assert!((20.0..40.0).contains(&lag().await));
    for _ in 0..commits {
        watch.next().await.unwrap().unwrap();
    }
    eventually(async || lag().await == 0.0).await;
    drop(watch);
    eventually(async || metric(&daemon, "scened_watchers").await == 0.0).await;
}

#[tokio::test]
async fn logs_have_ids_but_no_content_and_no_credential() {
    let mut daemon = guarded(&["--log", "trace", "--log-format", "json"]);
    let ours = token(&["--session", "ours"]);
    for (credential, content) in [
        (SECRET, r#""confidential""#),
        (&ours, "{confidential"),
        ("a-mistyped-secret", "0"),
    ] {
        let message = CreateSceneRequest {
            session_id: "ours".into(),
            agent_id: "writer\n".into(),
            request_id: format!("request-{}", content.len()),
            content_form: Some(create_scene_request::ContentForm::ContentJson(
                content.into(),
            )),
            ..Default::default()
        };
        let request =
            Protocol::Grpc.request(&daemon, &format!("{SCENES}/CreateScene"), Some(credential));
        let _ = Answer::to(request, wire::body(&message))
            .await
            .finish()
            .await;
    }
    daemon.stop().await;

    let log = daemon.log();
    for private in [SECRET, &ours, "mistyped", "confidential"] {
        assert!(!log.contains(private), "{private} is in {log}");
    }
    let finished = log
        .lines()
        .map(parse)
        .filter(|line| line["message"] == "finished a call");
    let calls = Vec::from_iter(finished.map(|line| {
        let span = &line["span"];
        json!([
            span["method"],
            line["code"],
            span["session"],
            span["agent"],
            span["request"]
        ])
    }));
    let expected = json!([
        ["CreateScene", "Ok", "ours", "writer\n", "request-14"],
        [
            "CreateScene",
            "InvalidArgument",
            "ours",
            "writer\n",
            "request-13"
        ],
        ["CreateScene", "Unauthenticated", null, null, null],
    ]);
    assert_eq!(Value::from(calls), expected);
}

#[tokio::test]
async fn data_files_are_private_to_their_user() {
    let mut daemon = Daemon::start_on_files();
    count_to(&daemon.session("s").await, 2).await;
    daemon.stop().await;
    let files = files_in(&daemon.data_dir());
    assert!(files.contains(&daemon.session_file("s", "scenes.json")));
    let paths = files.iter().flat_map(|file| file.ancestors());
    for path in paths.filter(|path| path.starts_with(daemon.data_dir())) {
        let mode = path.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{}", path.display());
    }
}
