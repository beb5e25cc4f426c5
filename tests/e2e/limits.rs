//! Input past a limit is refused, within a memory cap, and costs the session nothing.

use scened_client::proto::{ApplyChangesRequest, Change, PatchMode, change};
use serde_json::{Value, json};
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

#[tokio::test]
async fn runaway_patches_are_refused_under_a_memory_cap() {
    let mut daemon = Daemon::stopped(&["--threads", "1"]);
    daemon.ulimit("-d 500000");
    daemon.launch();
    let client = daemon.client().await;
    let session = client.session("s");
    let original = json!({"a": [1, 2, 3]});
    session.create_as("x", "", &original).await.unwrap();
    let copy = |from: &str, path: &str| json!({"op": "copy", "from": from, "path": path});
    let doubling = |times| (0..times).map(|_| copy("/a", "/a/-"));
    let json_patch = async |patch: Value| session.patch("x", PatchMode::JsonPatch, &patch).await;
    let (exhausted, invalid) = (Code::ResourceExhausted, Code::InvalidArgument);

    refused(
        json_patch(doubling(200).collect()).await,
        exhausted,
        "SCENE_TOO_LARGE",
    );
    let churn = doubling(21).chain((0..10_000).map(|_| copy("/a", "/b")));
    refused(
        json_patch(churn.collect()).await,
        exhausted,
        "PATCH_TOO_LARGE",
    );
    refused(
        json_patch((0..200).map(|_| copy("", "/a")).collect()).await,
        invalid,
        "NESTING_TOO_DEEP",
    );

    // Each of these is within the limits alone.
    let patch = change::Patch {
        scene_id: "x".into(),
        mode: PatchMode::JsonPatch.into(),
        patch_form: Some(change::patch::PatchForm::PatchJson(
            json!([copy("/a", "/b")]).to_string(),
        )),
        ..Default::default()
    };
    let grow = Some(change::patch::PatchForm::PatchJson(
        Value::from_iter(doubling(20)).to_string(),
    ));
    let patches = [change::Patch {
        patch_form: grow,
        ..patch.clone()
    }]
    .into_iter()
    .chain(vec![patch; 400]);
    let changes = patches
        .map(|patch| Change {
            kind: Some(change::Kind::Patch(patch)),
        })
        .collect();
    let request = ApplyChangesRequest {
        session_id: "s".into(),
        changes,
        ..Default::default()
    };
    refused(
        client.scenes().apply_changes(request).await,
        exhausted,
        "PATCH_TOO_LARGE",
    );

    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for depth in [101, 1_000_000] {
        refused(
            create_text(&client, "s", "deep", &nested(depth)).await,
            invalid,
            "NESTING_TOO_DEEP",
        );
    }
    create_text(&client, "s", "deep", &nested(100))
        .await
        .unwrap();
    refused(
        create_text(&client, "s", "huge", &" ".repeat(65 << 20)).await,
        exhausted,
        "REQUEST_TOO_LARGE",
    );

    daemon.crash_and_restart();
    let scene = daemon.session("s").await.get::<Value>("x").await.unwrap();
    assert_eq!((scene.content, scene.revision), (original, 2));
}

#[tokio::test]
async fn ids_cannot_leave_the_data_directory() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    count_to(&client.session("s"), 1).await;
    for id in [
        "../x",
        "a/b",
        ".wal",
        "..",
        "a b",
        "é",
        "a\0",
        "",
        &"x".repeat(129),
    ] {
        refused(
            create_text(&client, id, "x", "1").await,
            Code::InvalidArgument,
            "INVALID_ID",
        );
        refused(
            client.session("s").get::<Value>(id).await,
            Code::InvalidArgument,
            "INVALID_ID",
        );
        refused(
            client.session("s").fork(id, None).await,
            Code::InvalidArgument,
            "INVALID_ID",
        );
    }
    client
        .session("s")
        .fork(&"X:".repeat(64), None)
        .await
        .unwrap();
    assert_eq!(client.sessions().await.unwrap().len(), 2);
}

#[tokio::test]
async fn the_size_limit_binds_the_result_to_the_byte() {
    let daemon = Daemon::start_with(&["--max-scene-bytes", "100"]);
    let session = daemon.session("s").await;
    session.create_as("x", "", &"-".repeat(90)).await.unwrap();
    let append = async |text| {
        session
            .patch("x", PatchMode::Append, &json!({"": text}))
            .await
    };
    refused(
        append("123456789").await,
        Code::ResourceExhausted,
        "SCENE_TOO_LARGE",
    );
    assert_eq!(append("12345678").await.unwrap().version, 2);
}
