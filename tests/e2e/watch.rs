//! Watching: views, filters, resuming, and readers that are slow.

use std::assert_matches;
use std::time::Duration;

use scened_client::proto::watch_scenes_response::Update;
use scened_client::proto::*;
use serde_json::json;
use tokio::time::timeout;
use tonic::{Code, Streaming};

use crate::daemon::Daemon;
use crate::helpers::*;

async fn watch(daemon: &Daemon, request: WatchScenesRequest) -> Streaming<WatchScenesResponse> {
    let request = WatchScenesRequest {
        session_id: "s".into(),
        ..request
    };
    default_stub(daemon)
        .await
        .watch_scenes(request)
        .await
        .unwrap()
        .into_inner()
}

fn after(revision: u64) -> WatchScenesRequest {
    WatchScenesRequest {
        after_revision: Some(revision),
        ..Default::default()
    }
}

#[tokio::test]
async fn each_view_is_the_same_live_and_from_the_journal() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await;
    session
        .create_as("x", "", &json!({"t": "a"}))
        .await
        .unwrap();
    let views = [
        (WatchView::Patch, false, PatchMode::Append, r#"{"/t":"b"}"#),
        (
            WatchView::Delta,
            false,
            PatchMode::JsonPatch,
            r#"[{"op":"replace","path":"/t","value":"ab"}]"#,
        ),
        (
            WatchView::Delta,
            true,
            PatchMode::JsonPatch,
            r#"[{"op":"append","path":"/t","value":"b"}]"#,
        ),
        (
            WatchView::Content,
            false,
            PatchMode::Replace,
            r#"{"t":"ab"}"#,
        ),
    ];
    let requests = views.map(|(view, string_appends, ..)| WatchScenesRequest {
        view: view.into(),
        string_appends,
        ..after(1)
    });
    let mut watches = Vec::new();
    for request in &requests {
        watches.push(watch(&daemon, request.clone()).await);
    }
    session
        .patch("x", PatchMode::Append, &json!({"/t": "b"}))
        .await
        .unwrap();

    let mut live = Vec::new();
    for (mut updates, (.., mode, payload)) in watches.into_iter().zip(views) {
        let commit = next_commit(&mut updates).await;
        assert_eq!(
            (commit.events[0].mode(), commit.events[0].payload_json()),
            (mode, payload)
        );
        live.push(commit);
    }
    daemon.crash_and_restart();
    for (request, commit) in requests.into_iter().zip(live) {
        assert_eq!(
            next_commit(&mut watch(&daemon, request).await).await,
            commit
        );
    }
}

#[tokio::test]
async fn a_filter_hides_other_scenes_and_progress_marks_how_far() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    count_to(&session, 1).await;
    let mut updates = watch(
        &daemon,
        WatchScenesRequest {
            scene_ids: vec!["later".into()],
            ..Default::default()
        },
    )
    .await;
    assert_eq!(next_snapshot(&mut updates).await.scenes, []);
    session.create("", &()).await.unwrap();
    session.create_as("later", "", &()).await.unwrap();
    session.create("", &()).await.unwrap();
    assert_eq!(next_commit(&mut updates).await.revision, 3);
    let progress = watch_scenes_response::Progress { revision: 4 };
    assert_eq!(
        next_update(&mut updates).await.unwrap(),
        Update::Progress(progress)
    );
}

#[tokio::test]
async fn prompt_progress_follows_the_commits_of_other_scenes_once() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    count_to(&session, 3).await;
    let request = WatchScenesRequest {
        scene_ids: vec!["mine".into()],
        prompt_progress: true,
        ..after(1)
    };
    let mut updates = watch(&daemon, request).await;
    // Less than the silence after which any watch gets a mark.
    let mut next = async || timeout(Duration::from_secs(25), next_update(&mut updates)).await;
    let progress = |revision| Update::Progress(watch_scenes_response::Progress { revision });

    assert_eq!(next().await.unwrap().unwrap(), progress(3));
    tokio::time::sleep(Duration::from_millis(200)).await;
    session.create_as("mine", "", &()).await.unwrap();
    assert_matches!(next().await, Ok(Ok(Update::Commit(commit))) if commit.revision == 4);
    tokio::time::sleep(Duration::from_millis(200)).await;
    session.create("", &()).await.unwrap();
    assert_eq!(next().await.unwrap().unwrap(), progress(5));
}

#[tokio::test]
async fn watchers_of_one_commit_each_get_their_own_scenes_and_form() {
    let daemon = Daemon::start();
    let mut watches = Vec::new();
    for (only, as_value) in [
        (Some("a"), false),
        (None, false),
        (None, true),
        (Some("b"), true),
    ] {
        let request = WatchScenesRequest {
            scene_ids: Vec::from_iter(only.map(str::to_owned)),
            as_value,
            ..Default::default()
        };
        let mut updates = watch(&daemon, request).await;
        next_snapshot(&mut updates).await;
        watches.push((
            updates,
            only.map_or(vec!["a", "b"], |id| vec![id]),
            as_value,
        ));
    }
    let create = |scene_id: &str| Change {
        kind: Some(change::Kind::Create(change::Create {
            scene_id: scene_id.into(),
            ..Default::default()
        })),
    };
    let request = ApplyChangesRequest {
        session_id: "s".into(),
        changes: vec![create("a"), create("b")],
        ..Default::default()
    };
    default_stub(&daemon)
        .await
        .apply_changes(request)
        .await
        .unwrap();

    for (mut updates, scene_ids, as_value) in watches {
        let events = next_commit(&mut updates).await.events;
        let seen = events
            .iter()
            .map(|event| &event.handle.as_ref().unwrap().id);
        assert_eq!(Vec::from_iter(seen), scene_ids);
        assert_eq!(events[0].payload_json().is_empty(), as_value);
    }
}

#[tokio::test]
async fn a_cursor_that_cannot_be_served_gets_a_snapshot() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let _keeps_commits_in_memory = watch(&daemon, after(0)).await;
    count_to(&session, 5).await;
    daemon.session("s").await.compact(Some(4)).await.unwrap();
    assert_eq!(
        next_commit(&mut watch(&daemon, after(3)).await)
            .await
            .revision,
        4
    );
    for cursor in [2, 6] {
        let snapshot = next_snapshot(&mut watch(&daemon, after(cursor)).await).await;
        assert_eq!(
            (snapshot.revision, snapshot.scenes[0].content_json()),
            (5, "5")
        );
    }
}

#[tokio::test]
async fn a_large_snapshot_comes_in_parts() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    for _ in 0..30 {
        session.create("", &"-".repeat(200_000)).await.unwrap();
    }
    let mut updates = watch(&daemon, WatchScenesRequest::default()).await;
    let mut parts = vec![next_snapshot(&mut updates).await];
    session.create("", &()).await.unwrap();
    while parts.last().unwrap().more {
        parts.push(next_snapshot(&mut updates).await);
    }
    assert!(parts.iter().all(|part| part.revision == 30));
    assert_eq!(
        parts.iter().map(|part| part.scenes.len()).sum::<usize>(),
        30
    );
    assert_eq!(next_commit(&mut updates).await.revision, 31);
}

#[tokio::test]
async fn a_reader_that_stalls_misses_nothing() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    session.create_as("x", "", &json!({})).await.unwrap();
    let mut stalled = Vec::new();
    for view in [WatchView::Patch, WatchView::Content] {
        stalled.push(
            watch(
                &daemon,
                WatchScenesRequest {
                    view: view.into(),
                    ..after(1)
                },
            )
            .await,
        );
    }
    // Several times what the connection and the server's recent commits hold.
    let filler = "-".repeat(40_000);
    for revision in 2..400 {
        session
            .patch(
                "x",
                PatchMode::ShallowMerge,
                &json!({"n": revision, "filler": filler}),
            )
            .await
            .unwrap();
    }
    for mut updates in stalled {
        for revision in 2..400 {
            let commit = next_commit(&mut updates).await;
            assert_eq!(commit.revision, revision);
            assert!(
                commit.events[0]
                    .payload_json()
                    .starts_with(&format!("{{\"n\":{revision},"))
            );
        }
    }
}

#[tokio::test]
async fn watchers_share_views_that_are_too_large_for_the_writer_to_make() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    session
        .create_as("x", "", &"-".repeat(600_000))
        .await
        .unwrap();
    let mut watches = Vec::new();
    for _ in 0..4 {
        watches.push(session.watch(WatchView::Content, Some(1)).await.unwrap());
    }
    for round in 0..3 {
        for _ in 0..2 {
            session
                .patch("x", PatchMode::Append, &json!({"": "+"}))
                .await
                .unwrap();
        }
        for updates in &mut watches {
            for added in [round * 2 + 1, round * 2 + 2] {
                let commit = next_commit(updates).await;
                assert_eq!(commit.events[0].payload_json().len(), 600_002 + added);
            }
        }
    }
}

#[tokio::test]
async fn one_connection_carries_more_than_a_thousand_watches() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let watches = (0..1200).map(|_| session.watch(WatchView::Patch, Some(0)));
    let watches = futures_util::future::try_join_all(watches).await.unwrap();
    count_to(&session, 1).await;
    for mut updates in watches {
        assert_eq!(next_commit(&mut updates).await.revision, 1);
    }
    assert_eq!(content(&session, "n").await, 1);
}

#[tokio::test]
async fn shutdown_ends_watches_even_if_one_is_never_read() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await;
    let _never_read = watch(&daemon, after(0)).await;
    for _ in 0..8 {
        session.create("", &"-".repeat(1 << 20)).await.unwrap();
    }
    let mut updates = watch(&daemon, after(8)).await;
    // It would exit with a failure, had it needed its ten seconds.
    daemon.stop().await;
    refused(
        next_update(&mut updates).await,
        Code::Unavailable,
        "SHUTTING_DOWN",
    );
}
