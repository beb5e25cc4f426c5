//! Session folders that Nexus wrote.

use std::fs;

use scened_client::proto::PatchMode;
use serde_json::{Map, Value, json};

use crate::daemon::Daemon;
use crate::helpers::*;

/// Starts a server on a Nexus session `s`.
fn open(journal: &str, state: Option<&str>) -> Daemon {
    let mut daemon = Daemon::on_files(&[]);
    fs::create_dir_all(daemon.session_file("s", "")).unwrap();
    fs::write(daemon.session_file("s", "scenes.jsonl"), journal).unwrap();
    if let Some(state) = state {
        fs::write(daemon.session_file("s", "scenes.json"), state).unwrap();
    }
    daemon.check();
    daemon.launch();
    daemon
}

async fn scenes(daemon: &Daemon) -> Value {
    let (session, mut scenes) = (daemon.session("s").await, Map::new());
    for handle in session.list().await.unwrap() {
        let content = content(&session, &handle.id).await;
        scenes.insert(
            handle.id,
            json!({"schema": handle.schema, "version": handle.version, "content": content}),
        );
    }
    scenes.into()
}

fn journal(lines: &[(&str, &str, u64, Value)]) -> String {
    let line = |(kind, id, version, patch): &(_, _, _, _)| {
        let line = json!({"agent_id": "a", "kind": kind, "patch": patch, "scene_id": id, "schema": "", "version": version});
        format!("{line}\n")
    };
    lines.iter().map(line).collect()
}

fn state(id: &str, content: Value) -> String {
    let time = "2026-05-01T10:00:00+02:00";
    let handle = json!({"id": id, "session_id": "s", "schema": "", "version": 1});
    json!([{"handle": handle, "content": content, "created_at": time, "updated_at": time, "history": null}]).to_string()
}

fn scene(version: u64, content: Value) -> Value {
    json!({"schema": "", "version": version, "content": content})
}

#[tokio::test]
async fn a_stale_state_file_is_completed_from_the_journal() {
    let lines = journal(&[
        ("created", "x", 1, json!({"a": 1})),
        ("patched", "x", 3, json!({"c": 3})),
        ("patched", "x", 2, json!({"b": 2})),
        ("patched", "renamed-on-restart", 2, json!({"lost": true})),
        ("created", "y", 1, json!("first life")),
        ("deleted", "y", 0, json!(null)),
        ("created", "y", 1, json!("second life")),
    ]);
    let lines = format!(
        "\u{feff}{}\r\n{{\"agent_id\":\"torn",
        lines.replace('\n', "\r\n")
    );
    let daemon = open(&lines, Some(&state("x", json!({"a": "saved"}))));
    let expected = json!({"x": scene(3, json!({"a": "saved", "b": 2, "c": 3})), "y": scene(1, json!("second life"))});
    assert_eq!(scenes(&daemon).await, expected);
    let log = daemon.log();
    assert!(
        log.contains("line=4") && log.contains("line=9") && !log.contains("line=2"),
        "{log}"
    );
}

#[tokio::test]
async fn a_state_file_under_new_ids_outranks_the_whole_journal() {
    let daemon = open(
        &journal(&[("created", "old", 1, json!(1))]),
        Some(&state("new", json!(2))),
    );
    assert_eq!(scenes(&daemon).await, json!({"new": scene(1, json!(2))}));
}

#[tokio::test]
#[ignore = "needs SCENED_FIXTURES"]
async fn a_real_session_opens_with_and_without_its_state_file() {
    let files = files_in(&fixture("nexus-session"));
    let read =
        |name| fs::read_to_string(files.iter().find(|path| path.ends_with(name)).unwrap()).unwrap();
    let (journal, state, expected) = (
        read("scenes.jsonl"),
        read("scenes.json"),
        parse(&read("expected.json")),
    );
    for state in [Some(&*state), None] {
        let mut daemon = open(&journal, state);
        assert_eq!(scenes(&daemon).await, expected);
        let session = daemon.session("s").await;
        assert_eq!(
            session.history("scene_6c37737a1b8f").await.unwrap()[1].agent_id,
            "analyst-1"
        );
        assert_eq!(
            session.get_at::<Value>("filters", 1).await.unwrap().content,
            json!({"region": "north"})
        );
        session
            .patch("filters", PatchMode::Unspecified, &json!({"year": 2026}))
            .await
            .unwrap();

        daemon.restart().await;
        assert_eq!(
            scenes(&daemon).await["filters"],
            scene(3, json!({"region": "north", "year": 2026}))
        );
        let original = |name| fs::read_to_string(daemon.session_file("s", name)).ok();
        assert_eq!(original("scenes.jsonl.nexus").unwrap(), journal);
        assert_eq!(original("scenes.json.nexus").as_deref(), state);
    }
}
