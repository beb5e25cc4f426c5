//! The data directory: its files, its lock, damage to it, and `scened check`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use scened_client::proto::PatchMode;
use serde_json::{Value, json};
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

/// A stopped server with sessions `s` and `other`, each counted to 5.
async fn stopped_with_data() -> Daemon {
    let mut daemon = Daemon::start_on_files();
    for id in ["s", "other"] {
        count_to(&daemon.session(id).await.agent("counter"), 5).await;
    }
    daemon.stop().await;
    daemon
}

fn rewrite(path: &Path, change: impl FnOnce(String) -> String) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}

/// Whether `scened check` succeeded, and what it printed.
fn check(daemon: &Daemon, flags: &[&str]) -> (bool, String) {
    let output = daemon.run(&[&["check"], flags].concat());
    (
        output.status.success(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[tokio::test]
async fn a_session_folder_is_readable_private_and_complete() {
    let source = stopped_with_data().await;
    let journal = fs::read_to_string(source.session_file("s", "scenes.jsonl")).unwrap();
    let lines = Vec::from_iter(journal.lines().map(parse));
    let fields =
        ["kind", "scene_id", "schema", "version", "agent_id", "patch"].map(|name| &lines[1][name]);
    assert_eq!(
        (lines.len(), json!(fields)),
        (5, json!(["patched", "n", "counter", 2, "counter", 2]))
    );
    let export = parse(&fs::read_to_string(source.session_file("s", "scenes.json")).unwrap());
    assert_eq!(
        export[0]["handle"],
        json!({"id": "n", "session_id": "s", "schema": "counter", "version": 5})
    );
    assert_eq!(
        (&export[0]["content"], &export[0]["history"][4]["patch"]),
        (&json!(5), &json!(5))
    );
    for file in files_in(&source.data_dir()) {
        assert_eq!(
            file.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{file:?}"
        );
    }

    let mut target = Daemon::on_files(&[]);
    fs::create_dir(target.data_dir()).unwrap();
    fs::rename(source.data_dir().join("s"), target.data_dir().join("Moved")).unwrap();
    target.launch();
    assert_eq!(
        target
            .session("Moved")
            .await
            .history("n")
            .await
            .unwrap()
            .len(),
        5
    );
}

#[tokio::test]
async fn scenes_json_is_rewritten_only_for_sessions_that_changed() {
    let mut daemon = stopped_with_data().await;
    let modified = |daemon: &Daemon| {
        daemon
            .session_file("other", "scenes.json")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = modified(&daemon);
    daemon.launch();
    assert_eq!(content(&daemon.session("other").await, "n").await, 5);
    daemon
        .session("s")
        .await
        .patch("n", PatchMode::Replace, &6)
        .await
        .unwrap();
    daemon.crash_and_restart();
    daemon.stop().await;
    assert_eq!(modified(&daemon), before);
    assert_eq!(
        parse(&fs::read_to_string(daemon.session_file("s", "scenes.json")).unwrap())[0]["content"],
        6
    );
}

#[tokio::test]
async fn a_data_directory_has_one_user_at_a_time() {
    let daemon = Daemon::start_on_files();
    for arguments in [&["serve", "--listen", "127.0.0.1:0"][..], &["check"]] {
        let output = daemon.run(arguments);
        assert!(!output.status.success());
        assert!(String::from_utf8_lossy(&output.stderr).contains("another scened is using it"));
    }
}

#[tokio::test]
async fn a_torn_last_line_is_cut() {
    let mut daemon = stopped_with_data().await;
    rewrite(&daemon.session_file("s", "scenes.jsonl"), |text| {
        text + r#"{"format":1,"revision":6,"ver"#
    });
    let (sound, report) = check(&daemon, &[]);
    assert!(sound && report.contains("will be cut"), "{report}");
    daemon.launch();
    assert_eq!(
        daemon
            .session("s")
            .await
            .patch("n", PatchMode::Replace, &6)
            .await
            .unwrap()
            .version,
        6
    );
    daemon.restart().await;
    assert_eq!(
        daemon.session("s").await.history("n").await.unwrap().len(),
        6
    );
}

#[tokio::test]
async fn damage_is_reported_kept_and_repairable() {
    type Damage = fn(String) -> String;
    fn without_line(text: String, number: usize) -> String {
        let lines = text.split_inclusive('\n').zip(1..);
        lines
            .filter(|(_, at)| *at != number)
            .map(|(line, _)| line)
            .collect()
    }
    let cases: [(Damage, u64); 5] = [
        (|text| text.replace(r#""patch":3"#, r#""patch":7"#), 2),
        (|text| without_line(text, 2), 1),
        (|text| without_line(text, 5), 4),
        (|text| text.replacen('{', "x", 1), 0),
        (|_| String::new(), 0),
    ];
    for (damage, sound) in cases {
        let mut daemon = stopped_with_data().await;
        let journal = daemon.session_file("s", "scenes.jsonl");
        rewrite(&journal, damage);
        let damaged = fs::read(&journal).unwrap();

        daemon.launch();
        let client = daemon.client().await;
        refused(
            client.session("s").list().await,
            Code::DataLoss,
            "DATA_DAMAGED",
        );
        refused(
            client.session("s").create("", &()).await,
            Code::DataLoss,
            "DATA_DAMAGED",
        );
        assert_eq!(content(&client.session("other"), "n").await, 5);
        assert_eq!(client.sessions().await.unwrap().len(), 2);
        daemon.stop().await;

        let (passed, report) = check(&daemon, &[]);
        assert!(!passed && report.contains("other: ok"), "{report}");
        assert!(
            report.contains(&format!("scenes.jsonl, line {}\n", sound + 1)),
            "{report}"
        );
        assert_eq!(fs::read(&journal).unwrap(), damaged);

        assert!(check(&daemon, &["--repair"]).0 && check(&daemon, &[]).0);
        let files = files_in(journal.parent().unwrap());
        let rest = files
            .iter()
            .find(|path| path.to_str().unwrap().contains("scenes.jsonl.damaged"));
        let parts = [Some(&journal), rest].map(|path| {
            path.and_then(|path| fs::read(path).ok())
                .unwrap_or_default()
        });
        assert_eq!(parts.concat(), damaged);
        daemon.launch();
        let session = daemon.session("s").await;
        assert_eq!(
            session
                .get::<Value>("n")
                .await
                .map_or(0, |scene| scene.handle.version),
            sound
        );
        session.create("", &()).await.unwrap();
    }
}

#[tokio::test]
async fn damage_inside_the_write_ahead_log_stops_the_start() {
    let mut daemon = Daemon::start_on_files();
    count_to(&daemon.session("s").await, 5).await;
    daemon.kill();
    for path in files_in(&daemon.data_dir().join(".wal")) {
        let mut bytes = fs::read(&path).unwrap();
        if let Some(at) = memchr::memmem::find(&bytes, br#""patch":3"#) {
            bytes[at] ^= 1;
            fs::write(path, bytes).unwrap();
        }
    }
    let refusal = daemon.run(&["serve", "--listen", "127.0.0.1:0"]);
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("has a bad frame"));
    assert!(!check(&daemon, &[]).0 && check(&daemon, &["--repair"]).0);
    daemon.launch();
    assert_eq!(content(&daemon.session("s").await, "n").await, 2);
}

#[tokio::test]
async fn logged_commits_are_kept_when_their_session_file_is_gone() {
    let mut daemon = stopped_with_data().await;
    daemon.launch();
    daemon
        .session("s")
        .await
        .patch("n", PatchMode::Replace, &"only in the log")
        .await
        .unwrap();
    daemon.kill();
    fs::remove_dir_all(daemon.data_dir().join("s")).unwrap();
    for _ in 0..2 {
        daemon.launch();
        refused(
            daemon.session("s").await.list().await,
            Code::DataLoss,
            "DATA_DAMAGED",
        );
        daemon.stop().await;
    }
    let files = files_in(&daemon.data_dir().join("s"));
    assert!(files.iter().any(|path| {
        fs::read_to_string(path)
            .unwrap()
            .contains("only in the log")
    }));
}

#[tokio::test]
async fn trouble_with_one_sessions_files_stops_no_other() {
    let mut daemon = stopped_with_data().await;
    fs::write(daemon.data_dir().join("stray"), "a note").unwrap();
    daemon.launch();
    let client = daemon.client().await;
    refused(
        client.session("stray").create("", &()).await,
        Code::FailedPrecondition,
        "SESSION_PATH_TAKEN",
    );

    let session = client.session("s");
    assert_eq!(content(&session, "n").await, 5);
    fs::remove_dir_all(daemon.data_dir().join("s")).unwrap();
    let patch = async || session.patch("n", PatchMode::Replace, &6).await;
    eventually(async || patch().await.is_err()).await;
    refused(patch().await, Code::DataLoss, "DATA_DAMAGED");
    client
        .session("other")
        .patch("n", PatchMode::Replace, &6)
        .await
        .unwrap();
    daemon.stop().await;
}

#[tokio::test]
async fn the_key_that_serde_json_reserves_is_content_like_any_other() {
    let mut daemon = Daemon::start();
    let text = r#"{"$serde_json::private::RawValue":"[1]"}"#;
    let client = daemon.client().await;
    create_text(&client, "s", "odd", text).await.unwrap();
    let session = client.session("s");
    let delete = session
        .call::<Value>("scene_delete", &json!({"scene_id": "odd"}))
        .await;
    delete.unwrap();
    session.undo("").await.unwrap();
    // From the journal, and then from a snapshot.
    for events in [3, 0] {
        daemon.restart().await;
        let client = daemon.client().await;
        let scene = full_scene(&client, "s", "odd").await;
        assert_eq!((scene.content_json(), scene.history.len()), (text, events));
        client.session("s").compact(None).await.unwrap();
    }
}
