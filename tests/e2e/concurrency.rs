//! What lets agents work in parallel: version checks, request ids and atomic changes.

use scened_client::Session;
use scened_client::proto::change::{self, Kind};
use scened_client::proto::*;
use serde_json::{Value, json};
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

use PatchMode::{Append, JsonPatch, MergePatch, Replace, ShallowMerge};

async fn patch_from(
    session: &Session,
    id: &str,
    base: u64,
    (mode, patch): &(PatchMode, Value),
) -> scened_client::Result<SceneHandle> {
    let request = session.patch_request(id, *mode, patch).unwrap();
    session
        .send_patch(PatchSceneRequest {
            base_version: Some(base),
            ..request
        })
        .await
}

#[tokio::test]
async fn of_racing_writers_with_one_expected_version_one_wins() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    count_to(&session, 1).await;
    let racers = (0..20).map(|racer| {
        let request = session.patch_request("n", Replace, &racer).unwrap();
        session.send_patch(PatchSceneRequest {
            expected_version: Some(1),
            ..request
        })
    });
    let outcomes = futures_util::future::join_all(racers).await;
    let (won, lost): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
    assert_eq!(won.len(), 1);
    for outcome in lost {
        assert_eq!(
            refused(outcome, Code::Aborted, "VERSION_MISMATCH")
                .detail("version")
                .unwrap(),
            "2"
        );
    }
    let stale = DeleteSceneRequest {
        session_id: "s".into(),
        scene_id: "n".into(),
        expected_version: Some(1),
        ..Default::default()
    };
    refused(
        daemon.client().await.scenes().delete_scene(stale).await,
        Code::Aborted,
        "VERSION_MISMATCH",
    );
}

#[tokio::test]
async fn a_base_version_refuses_only_patches_that_clash() {
    let operation =
        |op: &str, path: &str| (JsonPatch, json!([{"op": op, "path": path, "value": 0}]));
    let cases = [
        (
            (ShallowMerge, json!({"a": 1})),
            (ShallowMerge, json!({"ab": 1})),
            None,
        ),
        (
            (ShallowMerge, json!({"a": 1})),
            (ShallowMerge, json!({"a": 2})),
            Some("/a"),
        ),
        (
            (MergePatch, json!({"new": {"x": 1}})),
            (MergePatch, json!({"new": {"y": 1}})),
            None,
        ),
        (
            (MergePatch, json!({"o": {"x": 1}})),
            (ShallowMerge, json!({"o": {}})),
            Some("/o/x"),
        ),
        (
            (MergePatch, json!({"o": null})),
            operation("replace", "/o/x"),
            Some("/o"),
        ),
        (
            operation("replace", "/list/0"),
            operation("replace", "/list/1"),
            None,
        ),
        (
            operation("remove", "/list/0"),
            operation("replace", "/list/1"),
            Some("/list"),
        ),
        (operation("add", "/o/0"), operation("add", "/o/1"), None),
        (
            operation("add", "/list/-"),
            (Append, json!({"/list": [1]})),
            None,
        ),
        (
            (Append, json!({"/log": "a"})),
            (Append, json!({"/log": "b"})),
            None,
        ),
        (
            (Append, json!({"/list": [1]})),
            operation("add", "/list/0"),
            Some("/list"),
        ),
        (
            (Replace, json!({"a": 0})),
            (ShallowMerge, json!({"b": 1})),
            Some(""),
        ),
    ];
    let mut daemon = Daemon::start();
    let original = json!({"a": 0, "o": {"x": 0}, "list": [0, 0, 0]});
    // Once against what the server remembers, and once against its journal.
    for restart in [false, true] {
        let first = daemon.session("s").await.agent("first");
        let mut ids = Vec::new();
        for (theirs, ..) in &cases {
            ids.push(first.create("", &original).await.unwrap().id);
            patch_from(&first, ids.last().unwrap(), 1, theirs)
                .await
                .unwrap();
        }
        if restart {
            daemon.crash_and_restart();
        }
        let second = daemon.session("s").await.agent("second");
        for (id, (_, ours, clash)) in ids.iter().zip(&cases) {
            let outcome = patch_from(&second, id, 1, ours).await;
            match clash {
                None => assert_eq!(outcome.unwrap().version, 3),
                Some(path) => {
                    let error = refused(outcome, Code::Aborted, "PATH_CONFLICT");
                    assert_eq!(
                        [
                            error.detail("path").unwrap(),
                            error.detail("agent_id").unwrap()
                        ],
                        [*path, "first"]
                    );
                }
            }
        }
    }
}

#[tokio::test]
async fn a_base_version_reaches_a_thousand_back_and_ignores_its_own_agent() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await.agent("only");
    session.create_as("x", "", &json!({})).await.unwrap();
    let patch = (ShallowMerge, json!({"a": 1}));
    for _ in 0..1001 {
        patch_from(&session, "x", 1, &patch).await.unwrap();
    }
    refused(
        patch_from(&session, "x", 1, &patch).await,
        Code::OutOfRange,
        "BASE_VERSION_TOO_OLD",
    );
    refused(
        patch_from(&session, "x", 5000, &patch).await,
        Code::Aborted,
        "VERSION_MISMATCH",
    );
    daemon.session("s").await.compact(None).await.unwrap();
    refused(
        patch_from(&session, "x", 1001, &patch).await,
        Code::OutOfRange,
        "BASE_VERSION_TOO_OLD",
    );
    patch_from(&session, "x", 1002, &patch).await.unwrap();
}

#[tokio::test]
async fn a_repeated_request_gets_its_first_answer() {
    let mut daemon = Daemon::start();
    let create = CreateSceneRequest {
        session_id: "s".into(),
        request_id: "r1".into(),
        ..Default::default()
    };
    let created = daemon
        .client()
        .await
        .scenes()
        .create_scene(create.clone())
        .await
        .unwrap()
        .into_inner();
    let id = &created.handle.as_ref().unwrap().id;
    let session = daemon.session("s").await;
    let patch = session
        .patch_request(id, Append, &json!({"": "once"}))
        .unwrap();
    let patch = PatchSceneRequest {
        request_id: "r2".into(),
        expected_version: Some(1),
        ..patch
    };
    let (first, twin) = tokio::join!(
        session.send_patch(patch.clone()),
        session.send_patch(patch.clone())
    );
    assert_eq!((first.unwrap().version, twin.unwrap().version), (2, 2));

    daemon.crash_and_restart();
    daemon.session("s").await.compact(None).await.unwrap();
    daemon.restart().await;
    let client = daemon.client().await;
    let session = client.session("s");
    assert_eq!(
        client
            .scenes()
            .create_scene(create.clone())
            .await
            .unwrap()
            .into_inner(),
        created
    );
    assert_eq!(session.send_patch(patch.clone()).await.unwrap().version, 2);
    let other = PatchSceneRequest {
        expected_version: None,
        ..patch
    };
    refused(
        session.send_patch(other).await,
        Code::InvalidArgument,
        "REQUEST_ID_REUSED",
    );
    let scene = session.get::<Value>(id).await.unwrap();
    assert_eq!((scene.content, scene.revision), (json!("once"), 2));

    let fork = ForkSessionRequest {
        session_id: "s".into(),
        new_session_id: "f".into(),
        request_id: "r3".into(),
        ..Default::default()
    };
    for _ in 0..2 {
        assert_eq!(
            client
                .scenes()
                .fork_session(fork.clone())
                .await
                .unwrap()
                .into_inner()
                .revision,
            2
        );
    }
    let in_fork = CreateSceneRequest {
        session_id: "f".into(),
        ..create
    };
    assert_eq!(
        client
            .scenes()
            .create_scene(in_fork)
            .await
            .unwrap()
            .into_inner()
            .revision,
        3
    );

    // A late repeat of a deletion must not delete the session's next life.
    let delete = DeleteSessionRequest {
        session_id: "s".into(),
        request_id: "r4".into(),
        ..Default::default()
    };
    assert!(
        client
            .scenes()
            .delete_session(delete.clone())
            .await
            .unwrap()
            .into_inner()
            .deleted
    );
    count_to(&session, 1).await;
    client.session("s").delete_session().await.unwrap();
    count_to(&client.session("young"), 1).await;
    client.session("young").fork("s", None).await.unwrap();
    assert!(
        client
            .scenes()
            .delete_session(delete)
            .await
            .unwrap()
            .into_inner()
            .deleted
    );
    assert_eq!(content(&session, "n").await, 1);
}

#[tokio::test]
async fn the_last_ten_thousand_request_ids_are_remembered() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await;
    count_to(&session, 1).await;
    let template = session.patch_request("n", Replace, &0).unwrap();
    let request = |n: usize| PatchSceneRequest {
        request_id: n.to_string(),
        ..template.clone()
    };
    session.send_patch(request(0)).await.unwrap();
    for batch in Vec::from_iter(1..10_000).chunks(500) {
        let patches = batch.iter().map(|n| session.send_patch(request(*n)));
        futures_util::future::try_join_all(patches).await.unwrap();
    }
    daemon.crash_and_restart();
    assert_eq!(
        daemon
            .session("s")
            .await
            .send_patch(request(0))
            .await
            .unwrap()
            .version,
        2
    );
}

#[tokio::test]
async fn changes_apply_in_one_commit_or_not_at_all() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let session = client.session("s");
    count_to(&session, 1).await;
    let mut updates = session.watch(WatchView::Content, Some(1)).await.unwrap();
    let create = |id: &str| {
        Kind::Create(change::Create {
            scene_id: id.into(),
            ..Default::default()
        })
    };
    let delete = |id: &str| {
        Kind::Delete(change::Delete {
            scene_id: id.into(),
            expected_version: None,
        })
    };
    let append = |id: &str| {
        Kind::Patch(change::Patch {
            scene_id: id.into(),
            mode: Append.into(),
            base_version: Some(1),
            patch_form: Some(change::patch::PatchForm::PatchJson(r#"{"":"+"}"#.into())),
            ..Default::default()
        })
    };
    let apply = async |kinds: Vec<Kind>| {
        let changes = kinds
            .into_iter()
            .map(|kind| Change { kind: Some(kind) })
            .collect();
        let request = ApplyChangesRequest {
            session_id: "s".into(),
            changes,
            ..Default::default()
        };
        client.scenes().apply_changes(request).await
    };

    let good = vec![
        create("a"),
        append("a"),
        append("a"),
        delete("n"),
        create("n"),
    ];
    let failed = apply([good.clone(), vec![append("missing")]].concat()).await;
    assert_eq!(
        refused(failed, Code::NotFound, "SCENE_NOT_FOUND")
            .detail("change")
            .unwrap(),
        "5"
    );
    refused(
        apply(vec![]).await,
        Code::InvalidArgument,
        "INVALID_CHANGES",
    );
    assert_eq!(
        (
            session.list().await.unwrap().len(),
            content(&session, "n").await
        ),
        (1, json!(1))
    );

    let applied = apply(good).await.unwrap().into_inner();
    assert_eq!(
        Vec::from_iter(applied.handles.iter().map(|handle| handle.version)),
        [1, 2, 3, 2, 3]
    );
    let commit = next_commit(&mut updates).await;
    assert_eq!((commit.revision, applied.revision), (2, 2));
    assert_eq!(
        Vec::from_iter(commit.events.iter().map(BusEvent::payload_json)),
        ["null", "\"+\"", "\"++\"", "", "null"]
    );
    assert_eq!(session.get_at::<Value>("a", 2).await.unwrap().content, "+");
}
