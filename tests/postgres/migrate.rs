//! `scened migrate`.

use crate::*;

/// Its exit code, and what it printed.
fn migrate(from: &Daemon, to: &Daemon, more: &[&str]) -> (i32, String) {
    let mut command = daemon::command();
    command.args(["migrate", "--from", &from.storage(), "--to", &to.storage()]);
    let output = command.args(more).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

#[track_caller]
fn assert_prints((code, printed): (i32, String), expected_code: i32, lines: &[&str]) {
    let has_lines = lines.iter().all(|line| printed.contains(line));
    assert!(code == expected_code && has_lines, "{code}: {printed}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sessions_go_to_a_database_and_back_with_all_that_they_remember() {
    let (_, database) = Cluster::start();
    let mut files = Daemon::on_files(&[]);
    files.launch();
    let client = files.client().await;
    Lists::create(&files).await.push("x", 1).await.unwrap();
    let marker = json!({"time": 1});
    client
        .session("s")
        .call::<Value>("addMarker", &marker)
        .await
        .unwrap();
    count_to(&client.session("Gone:1"), 4).await;
    client.session("Gone:1").delete_session().await.unwrap();
    let long = client.session("long");
    count_to(&long, 30).await;
    for _ in 0..30 {
        let text = "\0".repeat(20_000);
        long.patch("n", PatchMode::Replace, &text).await.unwrap();
    }
    client.session("long").compact(Some(10)).await.unwrap();
    let before = (
        client.sessions().await.unwrap(),
        long.history("n").await.unwrap(),
    );
    files.kill();

    let mut replica = Daemon::on(Some(database.clone()), &[]);
    assert_prints(
        migrate(&files, &replica, &["--session", "s"]),
        0,
        &["1 copied"],
    );
    assert_prints(
        migrate(&files, &replica, &[]),
        0,
        &["2 copied, 1 already there"],
    );
    assert_ne!(
        database.sql("select count(*) from scened_snapshots where revision > 9"),
        "0"
    );
    let mut back = Daemon::on_files(&[]);
    assert_prints(migrate(&replica, &back, &[]), 0, &["3 copied"]);

    for daemon in [&mut replica, &mut back] {
        daemon.launch();
        let client = daemon.client().await;
        let history = client.session("long").history("n").await.unwrap();
        assert!((client.sessions().await.unwrap(), history) == before);
        assert_eq!(Lists::on(daemon).push("x", 1).await.unwrap(), 2);
        assert_eq!(client.session("s").undo("").await.unwrap().revision, 4);
        let reused = client.session("Gone:1").create_as("n", "", &()).await;
        assert_eq!(reused.unwrap().version, 6);
    }
    back.stop().await;
    back.check();

    // What has happened in the database since is added to the old directory.
    let lines = [
        "s: brought up to date",
        "Gone:1: brought up to date",
        "long: already there",
    ];
    assert_prints(migrate(&replica, &files, &[]), 0, &lines);
    files.check();
    files.launch();
    assert_eq!(
        files.client().await.sessions().await.unwrap(),
        replica.client().await.sessions().await.unwrap()
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_overwritten() {
    let (_, database) = Cluster::start();
    let (mut files, replica) = (Daemon::on_files(&[]), Daemon::replica(&database));
    assert_prints(migrate(&files, &replica, &[]), 1, &["does not exist"]);
    files.launch();
    // As long as each other, and at the same revision.
    Lists::create(&files).await.push("x", 1).await.unwrap();
    Lists::create(&replica).await.push("x", 2).await.unwrap();
    count_to(&files.session("other").await, 1).await;
    assert_prints(
        migrate(&files, &replica, &[]),
        1,
        &["another scened is using it"],
    );
    files.stop().await;

    assert_prints(
        migrate(&files, &replica, &[]),
        1,
        &["other: copied", "s: NOT COPIED"],
    );
    assert_eq!(
        Lists::on(&replica).read().await.unwrap().0,
        json!({"x": [2]})
    );
    let other = replica.session("other").await;
    other.patch("n", PatchMode::Replace, &2).await.unwrap();
    assert_prints(migrate(&files, &replica, &[]), 1, &["other: already there"]);
    assert_eq!(content(&other, "n").await, 2);
    let unknown = migrate(&files, &replica, &["--session", "typo"]);
    assert_prints(unknown, 1, &["there is no session"]);
}
