//! Listing, forking, compacting and deleting sessions.

use scened_client::proto::*;
use serde_json::Value;
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

#[tokio::test]
async fn sessions_list_in_pages_and_differ_by_case() {
    let mut daemon = Daemon::start();
    let ids = ["Chat", "a:b@c.", "chat"];
    for (id, versions) in ids.iter().zip(1..) {
        count_to(&daemon.session(id).await, versions).await;
    }
    daemon.session("only-read").await.list().await.unwrap();
    let listed = daemon.client().await.sessions().await.unwrap();
    let figures = listed
        .iter()
        .map(|session| (&*session.session_id, session.revision, session.scene_count));
    assert_eq!(
        Vec::from_iter(figures),
        [(ids[0], 1, 1), (ids[1], 2, 1), (ids[2], 3, 1)]
    );

    daemon.restart().await;
    let mut stub = daemon.client().await.scenes();
    let first = stub
        .list_sessions(ListSessionsRequest {
            page_size: 2,
            page_token: String::new(),
        })
        .await
        .unwrap()
        .into_inner();
    let second = stub
        .list_sessions(ListSessionsRequest {
            page_size: 2,
            page_token: first.next_page_token,
        })
        .await
        .unwrap()
        .into_inner();
    assert_eq!(
        (
            [first.sessions, second.sessions].concat(),
            &*second.next_page_token
        ),
        (listed, "")
    );
}

#[tokio::test]
async fn a_fork_has_the_history_and_its_own_future() {
    let mut daemon = Daemon::start();
    let client = daemon.client().await;
    count_to(&client.session("s"), 5).await;
    let mut early_watcher = client
        .session("f")
        .watch(WatchView::Patch, Some(0))
        .await
        .unwrap();
    assert_eq!(client.session("s").fork("f", Some(3)).await.unwrap(), 3);
    for revision in 1..=3 {
        assert_eq!(next_commit(&mut early_watcher).await.revision, revision);
    }
    for taken in ["f", "s"] {
        refused(
            client.session("s").fork(taken, None).await,
            Code::AlreadyExists,
            "SESSION_EXISTS",
        );
    }
    refused(
        client.session("none").fork("g", None).await,
        Code::NotFound,
        "SESSION_NOT_FOUND",
    );
    refused(
        client.session("s").fork("g", Some(6)).await,
        Code::OutOfRange,
        "NO_SUCH_REVISION",
    );

    client
        .session("f")
        .patch("n", PatchMode::Replace, &"forked")
        .await
        .unwrap();
    assert_eq!(content(&client.session("s"), "n").await, 5);
    client.session("s").delete_session().await.unwrap();
    daemon.crash_and_restart();
    let events = daemon.session("f").await.history("n").await.unwrap();
    assert_eq!(
        Vec::from_iter(events.iter().map(SceneEvent::patch_json)),
        ["1", "2", "3", "\"forked\""]
    );
}

#[tokio::test]
async fn compaction_frees_the_disk_and_says_what_is_gone() {
    let mut daemon = Daemon::start();
    let client = daemon.client().await;
    count_to(&client.session("s"), 40).await;
    assert_eq!(client.session("s").compact(Some(31)).await.unwrap(), 40);
    assert_eq!(client.session("s").compact(Some(5)).await.unwrap(), 40);
    refused(
        client.session("s").compact(Some(50)).await,
        Code::OutOfRange,
        "NO_SUCH_REVISION",
    );
    daemon.restart().await;
    let journal = match &daemon.database {
        Some(database) => {
            database.sql("select encode(string_agg(bytes, ''), 'escape') from scened_chunks")
        }
        None => std::fs::read_to_string(daemon.session_file("s", "scenes.jsonl")).unwrap(),
    };
    assert!((10..15).contains(&journal.lines().count()));

    let client = daemon.client().await;
    let session = client.session("s");
    assert_eq!(session.get_at::<u64>("n", 30).await.unwrap().content, 30);
    assert_eq!(
        Vec::from_iter(
            session
                .history("n")
                .await
                .unwrap()
                .iter()
                .map(|e| e.sequence)
        ),
        Vec::from_iter(31..=40)
    );
    assert!(full_scene(&client, "s", "n").await.history_truncated);

    let (code, reason) = (Code::OutOfRange, "HISTORY_COMPACTED");
    assert_eq!(
        refused(session.get_at::<u64>("n", 29).await, code, reason)
            .detail("oldest_revision")
            .unwrap(),
        "30"
    );
    refused(revert_scene(&client, "s", "n", 29).await, code, reason);
    refused(client.session("s").revert_session(29).await, code, reason);
    refused(client.session("s").fork("f", Some(29)).await, code, reason);
    let gap = ListSceneEventsRequest {
        session_id: "s".into(),
        scene_id: "n".into(),
        after_sequence: 29,
        ..Default::default()
    };
    refused(client.scenes().list_scene_events(gap).await, code, reason);
}

#[tokio::test]
async fn keep_history_compacts_by_itself() {
    let daemon = Daemon::start_with(&["--keep-history", "10"]);
    let session = daemon.session("s").await;
    count_to(&session, 60).await;
    eventually(async || {
        session
            .history("n")
            .await
            .is_ok_and(|events| events.len() < 15)
    })
    .await;
    assert_eq!(session.get_at::<u64>("n", 51).await.unwrap().content, 51);
}

#[tokio::test]
async fn a_deleted_session_is_gone_and_its_numbers_go_on() {
    let mut daemon = Daemon::start();
    let client = daemon.client().await;
    let session = client.session("s");
    count_to(&session, 2).await;
    session.create("", &"top secret").await.unwrap();
    let mut updates = session.watch(WatchView::Patch, Some(3)).await.unwrap();

    assert!(client.session("s").delete_session().await.unwrap());
    assert!(!client.session("s").delete_session().await.unwrap());
    refused(
        next_update(&mut updates).await,
        Code::NotFound,
        "SESSION_DELETED",
    );
    if let Some(database) = &daemon.database {
        let rows = "select bytes from scened_chunks union all select bytes from scened_snapshots";
        let secrets = format!("select count(*) from ({rows}) as rows where bytes like '%secret%'");
        assert_eq!(database.sql(&secrets), "0");
    } else {
        assert!(!daemon.data_dir().join("s").exists());
        let holds_secret = |path: &_| {
            std::fs::read(path)
                .is_ok_and(|bytes| memchr::memmem::find(&bytes, b"top secret").is_some())
        };
        eventually(async || !files_in(&daemon.data_dir()).iter().any(holds_secret)).await;
    }

    daemon.crash_and_restart();
    let client = daemon.client().await;
    let session = client.session("s");
    assert_eq!(
        (
            client.sessions().await.unwrap(),
            session.list().await.unwrap()
        ),
        (vec![], vec![])
    );
    assert_eq!(
        session.create_as("n", "", &"again").await.unwrap().version,
        4
    );
    refused(
        session.get_at::<Value>("n", 1).await,
        Code::OutOfRange,
        "HISTORY_COMPACTED",
    );
    let snapshot =
        next_snapshot(&mut session.watch(WatchView::Patch, Some(3)).await.unwrap()).await;
    assert_eq!((snapshot.revision, snapshot.scenes.len()), (5, 1));

    // Nor may a fork into the id take the revision back.
    client.session("s").delete_session().await.unwrap();
    count_to(&client.session("young"), 2).await;
    assert_eq!(client.session("young").fork("s", None).await.unwrap(), 7);
    assert_eq!(content(&session, "n").await, 2);
}

#[tokio::test]
async fn evicted_sessions_load_again() {
    let mut daemon = Daemon::stopped(&["--cache-bytes", "0"]);
    daemon.ulimit("-n 128");
    daemon.launch();
    let client = daemon.client().await;
    let sessions = Vec::from_iter((0..300).map(|n| client.session(format!("s{n}"))));
    for session in &sessions {
        count_to(session, 1).await;
    }
    for version in 2..5 {
        tokio::time::sleep(std::time::Duration::from_millis(600)).await;
        let patches = sessions
            .iter()
            .map(|session| session.patch("n", PatchMode::Replace, &0));
        let handles = futures_util::future::try_join_all(patches).await.unwrap();
        assert!(handles.iter().all(|handle| handle.version == version));
    }
}

#[tokio::test]
async fn kept_history_reads_back_while_compactions_run() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let session = client.session("s");
    count_to(&session, 300).await;
    let compactions = async {
        for before in (2..290).step_by(4) {
            client.session("s").compact(Some(before)).await.unwrap();
        }
    };
    let reads = async {
        loop {
            assert_eq!(session.get_at::<u64>("n", 295).await.unwrap().content, 295);
        }
    };
    tokio::select! { () = compactions => {}, () = reads => {} }
}
