//! Creating, patching, reading and deleting scenes.

use scened_client::proto::{PatchMode, WatchView};
use serde_json::{Value, json};
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

#[tokio::test]
async fn a_scene_is_created_patched_watched_and_deleted() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await;
    let mut updates = session.watch(WatchView::Patch, None).await.unwrap();
    assert_eq!(next_snapshot(&mut updates).await.scenes, []);

    let planner = session.clone().agent("planner");
    let handle = planner
        .create("chart", &json!({"title": "Rain", "mark": "bar"}))
        .await
        .unwrap();
    assert_eq!(
        (handle.version, &*handle.session_id, handle.id.len()),
        (1, "s", 18)
    );
    let analyst = session.clone().agent("analyst");
    let patch = json!({"mark": "line", "note": null});
    analyst
        .patch(&handle.id, PatchMode::Unspecified, &patch)
        .await
        .unwrap();

    for (revision, kind, agent) in [
        (1, "scene.created", "planner"),
        (2, "scene.patched", "analyst"),
    ] {
        let commit = next_commit(&mut updates).await;
        let event = &commit.events[0];
        assert_eq!(
            (commit.revision, &*event.r#type, &*event.agent_id),
            (revision, kind, agent)
        );
    }
    let scene = full_scene(&daemon.client().await, "s", &handle.id).await;
    assert_eq!(
        scene.content_json(),
        r#"{"title":"Rain","mark":"line","note":null}"#
    );
    let [first, second] = &scene.history[..] else {
        panic!("{scene:?}")
    };
    assert!(first.initial && !second.initial && !scene.history_truncated);
    assert_eq!(
        (parse(second.patch_json()), second.mode()),
        (patch, PatchMode::ShallowMerge)
    );

    daemon.crash_and_restart();
    assert_eq!(
        full_scene(&daemon.client().await, "s", &handle.id).await,
        scene
    );
    daemon.restart().await;
    assert_eq!(
        full_scene(&daemon.client().await, "s", &handle.id).await,
        scene
    );

    let session = daemon.session("s").await;
    assert_eq!(session.delete(&handle.id).await.unwrap(), 3);
    refused(
        session.get::<Value>(&handle.id).await,
        Code::NotFound,
        "SCENE_NOT_FOUND",
    );
    assert_eq!(session.list().await.unwrap(), []);
}
