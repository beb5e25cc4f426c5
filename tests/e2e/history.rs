//! History, time travel and reverts.

use scened_client::proto::*;
use serde_json::{Value, json};
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

fn sequences(events: &[SceneEvent]) -> Vec<u64> {
    events.iter().map(|event| event.sequence).collect()
}

#[tokio::test]
async fn every_version_reads_back_across_snapshots() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await;
    session
        .create_as("log", "", &json!({"rows": []}))
        .await
        .unwrap();
    session.create_as("noise", "", &()).await.unwrap();
    for row in 0..70 {
        session
            .patch("log", PatchMode::Append, &json!({"/rows": [row]}))
            .await
            .unwrap();
        session
            .patch("noise", PatchMode::Replace, &"-".repeat(50_000))
            .await
            .unwrap();
    }
    daemon.stop().await;
    // Snapshots only save time, so a damaged one costs nothing else.
    if let Some(database) = &daemon.database {
        let positions = database.sql("select position from scened_snapshots order by 1");
        let (first, _) = positions.split_once('\n').expect("two snapshots");
        database.sql(&format!(
            "update scened_snapshots set bytes = 'torn' where position = {first}"
        ));
    } else {
        let snapshots = files_in(&daemon.session_file("s", "snapshots"));
        assert!(snapshots.len() >= 2, "{snapshots:?}");
        std::fs::write(&snapshots[0], "torn").unwrap();
    }
    daemon.launch();

    let session = daemon.session("s").await;
    for version in 1..=71 {
        let scene = session.get_at::<Value>("log", version).await.unwrap();
        assert_eq!(
            scene.content,
            json!({"rows": Vec::from_iter(0..version - 1)})
        );
        assert_eq!(
            (scene.handle.version, scene.revision),
            (version, version * 2 - 1)
        );
    }
    for version in [0, 72] {
        refused(
            session.get_at::<Value>("log", version).await,
            Code::OutOfRange,
            "NO_SUCH_VERSION",
        );
    }
}

#[tokio::test]
async fn history_is_limited_by_count_and_by_bytes() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    session.create_as("x", "", &()).await.unwrap();
    for _ in 2..=21 {
        // As a `Value`, this takes more than five times its text.
        session
            .patch("x", PatchMode::Replace, &vec![0; 150_000])
            .await
            .unwrap();
    }
    let mut stub = default_stub(&daemon).await;
    for (version, history_limit, expected) in [
        (None, None, vec![19, 20, 21]),
        (None, Some(0), vec![]),
        (None, Some(2), vec![20, 21]),
        (None, Some(1000), (12..=21).collect()),
        (Some(2), None, vec![1, 2]),
    ] {
        let request = GetSceneRequest {
            version,
            history_limit,
            ..get_request("s", "x")
        };
        let scene = stub
            .get_scene(request)
            .await
            .unwrap()
            .into_inner()
            .scene
            .unwrap();
        assert_eq!(
            (scene.history_truncated, sequences(&scene.history)),
            (version.is_none(), expected)
        );
    }

    let mut request = ListSceneEventsRequest {
        session_id: "s".into(),
        scene_id: "x".into(),
        after_sequence: 15,
        as_value: true,
        ..Default::default()
    };
    let mut pages = Vec::new();
    while pages.is_empty() || !request.page_token.is_empty() {
        let page = stub
            .list_scene_events(request.clone())
            .await
            .unwrap()
            .into_inner();
        pages.push(sequences(&page.events));
        request.page_token = page.next_page_token;
    }
    assert_eq!(pages, [[16, 17], [18, 19], [20, 21]]);
}

#[tokio::test]
async fn a_revert_is_a_new_event_and_undoes_a_deletion() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let session = client.session("s");
    count_to(&session, 3).await;
    assert_eq!(
        revert_scene(&client, "s", "n", 2)
            .await
            .unwrap()
            .handle
            .unwrap()
            .version,
        4
    );
    assert_eq!(content(&session, "n").await, 2);

    session.delete("n").await.unwrap();
    assert_eq!(session.get_at::<u64>("n", 3).await.unwrap().content, 3);
    refused(
        revert_scene(&client, "s", "n", 5).await,
        Code::NotFound,
        "SCENE_NOT_FOUND",
    );
    let handle = revert_scene(&client, "s", "n", 3)
        .await
        .unwrap()
        .handle
        .unwrap();
    assert_eq!(
        (
            handle.version,
            &*handle.schema,
            content(&session, "n").await
        ),
        (6, "counter", json!(3))
    );
    let events = session.history("n").await.unwrap();
    assert_eq!(sequences(&events), [1, 2, 3, 4, 5, 6]);
    assert!(events[4].deleted && events[5].initial);
}

#[tokio::test]
async fn a_session_reverts_in_one_commit() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let session = client.session("s");
    for id in ["same", "patched", "deleted", "retyped"] {
        session.create_as(id, "old", &id).await.unwrap();
    }
    let then = session.list().await.unwrap();
    session
        .patch("patched", PatchMode::Replace, &0)
        .await
        .unwrap();
    session.delete("deleted").await.unwrap();
    session.delete("retyped").await.unwrap();
    session.create_as("retyped", "new", &0).await.unwrap();
    session.create_as("added", "new", &0).await.unwrap();

    let past = |revision| ListScenesRequest {
        session_id: "s".into(),
        revision: Some(revision),
        ..Default::default()
    };
    assert_eq!(
        client
            .scenes()
            .list_scenes(past(4))
            .await
            .unwrap()
            .into_inner()
            .handles,
        then
    );
    refused(
        client.scenes().list_scenes(past(10)).await,
        Code::OutOfRange,
        "NO_SUCH_REVISION",
    );

    for _ in 0..2 {
        assert_eq!(client.session("s").revert_session(4).await.unwrap(), 10);
    }
    let now = session.list().await.unwrap();
    assert_eq!(
        Vec::from_iter(now.iter().map(|handle| handle.version)),
        [1, 3, 3, 5]
    );
    for (now, then) in now.iter().zip(&then) {
        assert_eq!(
            (&now.schema, content(&session, &now.id).await),
            (&then.schema, json!(then.id))
        );
    }
    client.session("s").revert_session(0).await.unwrap();
    assert_eq!(session.list().await.unwrap(), []);
}

#[tokio::test]
async fn a_session_is_listed_and_reverted_across_snapshots() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let everything = async || {
        let mut contents = std::collections::BTreeMap::new();
        for SceneHandle { id, .. } in session.list().await.unwrap() {
            contents.insert(id.clone(), content(&session, &id).await);
        }
        contents
    };
    for id in ["still", "log", "noise", "fickle"] {
        session.create_as(id, "", &json!({"id": id})).await.unwrap();
    }
    let mut past = Vec::new();
    for round in 0..8 {
        let (noise, row) = (round.to_string().repeat(300_000), json!({"/rows": [round]}));
        (session.patch("noise", PatchMode::Replace, &noise).await).unwrap();
        session.patch("log", PatchMode::Append, &row).await.unwrap();
        let revision = session.delete("fickle").await.unwrap();
        past.push((revision, session.list().await.unwrap(), everything().await));
        session.create_as("fickle", "", &round).await.unwrap();
    }
    for (revision, handles, contents) in past {
        let request = ListScenesRequest {
            revision: Some(revision),
            page_size: 2,
            ..Default::default()
        };
        assert_eq!(session.all(request).await.unwrap(), handles);
        session.revert_session(revision).await.unwrap();
        assert!(everything().await == contents, "at revision {revision}");
    }
}
