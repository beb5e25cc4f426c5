//! Creating, patching, reading and deleting scenes.

use std::assert_matches;

use prost_types::value::Kind;
use scened_client::proto::*;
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

#[tokio::test]
async fn bad_input_names_its_cause_and_changes_nothing() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let session = client.session("s");
    session
        .create_as("a", "", &json!({"kept": true}))
        .await
        .unwrap();
    let invalid = Code::InvalidArgument;

    let error = refused(
        create_text(&client, "s", "b", "{\n  \"a\": 1,\n}").await,
        invalid,
        "INVALID_JSON",
    );
    assert!(
        error
            .to_string()
            .contains("content_json: invalid JSON: trailing comma at line 3"),
        "{error}"
    );
    refused(
        create_text(&client, "s", "b", "").await,
        invalid,
        "INVALID_JSON",
    );
    refused(
        create_text(&client, "s", "b", "[123456789012345678901234567890]").await,
        invalid,
        "NUMBER_NOT_EXACT",
    );
    refused(
        create_text(&client, "s", "a", "1").await,
        Code::AlreadyExists,
        "SCENE_EXISTS",
    );
    let error = refused(
        session.patch("typo", PatchMode::Replace, &1).await,
        Code::NotFound,
        "SCENE_NOT_FOUND",
    );
    assert_eq!(error.detail("scene_id").unwrap(), "typo");
    refused(
        session.delete("typo").await,
        Code::NotFound,
        "SCENE_NOT_FOUND",
    );

    let request = session.patch_request("a", PatchMode::Replace, &1).unwrap();
    let absent = PatchSceneRequest {
        patch_form: None,
        ..request.clone()
    };
    refused(session.send_patch(absent).await, invalid, "PATCH_MISSING");
    refused(
        session
            .send_patch(PatchSceneRequest {
                mode: 99,
                ..request
            })
            .await,
        invalid,
        "UNKNOWN_ENUM_VALUE",
    );

    let scene = session.get::<Value>("a").await.unwrap();
    assert_eq!((scene.content, scene.revision), (json!({"kept": true}), 1));
}

#[tokio::test]
async fn numbers_and_key_order_survive_patches_and_restarts() {
    let mut daemon = Daemon::start();
    let client = daemon.client().await;
    let text = r#"{"z":18446744073709551615,"gone":0,"m":-9007199254740993,"a":[0.1,5e-324,-0.0,1.0],"\u0000":"é😀"}"#;
    create_text(&client, "s", "a", &format!("\u{feff}{text}\r\n"))
        .await
        .unwrap();
    client
        .session("s")
        .patch("a", PatchMode::MergePatch, &json!({"gone": null}))
        .await
        .unwrap();
    client.session("s").compact(None).await.unwrap();
    daemon.restart().await;
    let scene = full_scene(&daemon.client().await, "s", "a").await;
    assert_eq!(scene.content_json(), text.replace(r#""gone":0,"#, ""));
}

#[tokio::test]
async fn values_are_taken_and_given_only_where_they_are_exact() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let number = |n| prost_types::Value {
        kind: Some(Kind::NumberValue(n)),
    };
    let list = |values| prost_types::Value {
        kind: Some(Kind::ListValue(prost_types::ListValue { values })),
    };
    let create = async |value| {
        let content_form = Some(create_scene_request::ContentForm::Content(value));
        let request = CreateSceneRequest {
            session_id: "s".into(),
            scene_id: "v".into(),
            content_form,
            ..Default::default()
        };
        client.scenes().create_scene(request).await
    };
    let as_value = async |id| {
        let request = GetSceneRequest {
            as_value: true,
            ..get_request("s", id)
        };
        client
            .scenes()
            .get_scene(request)
            .await
            .unwrap()
            .into_inner()
            .scene
            .unwrap()
            .content_form
            .unwrap()
    };

    refused(
        create(number(f64::NAN)).await,
        Code::InvalidArgument,
        "INVALID_JSON",
    );
    let deep = (0..80).fold(number(1.0), |value, _| list(vec![value]));
    refused(
        create(deep).await,
        Code::InvalidArgument,
        "NESTING_TOO_DEEP",
    );
    let value = list(vec![number(3.0), number(2.5)]);
    create(value.clone()).await.unwrap();
    assert_eq!(
        full_scene(&client, "s", "v").await.content_json(),
        "[3,2.5]"
    );
    assert_eq!(as_value("v").await, scene::ContentForm::Content(value));

    let nested = |depth| r#"{"a":"#.repeat(depth) + "1" + &"}".repeat(depth);
    for (id, text) in [
        ("large", "[9007199254740993]".to_owned()),
        ("deep", nested(31)),
    ] {
        create_text(&client, "s", id, &text).await.unwrap();
        assert_eq!(as_value(id).await, scene::ContentForm::ContentJson(text));
    }
    create_text(&client, "s", "deepest", &nested(30))
        .await
        .unwrap();
    assert_matches!(as_value("deepest").await, scene::ContentForm::Content(_));
}

#[tokio::test]
async fn scenes_list_oldest_first_in_pages() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let session = client.session("s");
    assert_eq!(session.list().await.unwrap(), []);
    for (id, schema) in [("e", "x"), ("d", "y"), ("c", "x"), ("b", "x"), ("a", "x")] {
        session.create_as(id, schema, &()).await.unwrap();
    }
    let mut request = ListScenesRequest {
        session_id: "s".into(),
        schema: "x".into(),
        page_size: 2,
        ..Default::default()
    };
    let page = async |request: &ListScenesRequest| {
        let page = client
            .scenes()
            .list_scenes(request.clone())
            .await
            .unwrap()
            .into_inner();
        (
            page.handles
                .into_iter()
                .map(|handle| handle.id)
                .collect::<String>(),
            page.next_page_token,
        )
    };
    let (ids, token) = page(&request).await;
    assert_eq!(ids, "ec");
    // A deletion between pages shifts nothing.
    session.delete("c").await.unwrap();
    request.page_token = token;
    assert_eq!(page(&request).await, ("ba".into(), String::new()));
    request.page_token = "nonsense".into();
    refused(
        client.scenes().list_scenes(request).await,
        Code::InvalidArgument,
        "INVALID_PAGE_TOKEN",
    );
}

#[tokio::test]
async fn pages_of_one_revision_are_whole_after_a_refused_creation() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let create = Change {
        kind: Some(change::Kind::Create(change::Create::default())),
    };
    let delete = Change {
        kind: Some(change::Kind::Delete(change::Delete::default())),
    };
    let apply = async |changes| {
        let request = ApplyChangesRequest {
            session_id: "s".into(),
            changes,
            ..Default::default()
        };
        client.scenes().apply_changes(request).await
    };
    apply(vec![create.clone(), create.clone(), delete])
        .await
        .unwrap_err();
    let handles = apply(vec![create.clone(); 5])
        .await
        .unwrap()
        .into_inner()
        .handles;

    let request = ListScenesRequest {
        session_id: "s".into(),
        revision: Some(1),
        page_size: 3,
        ..Default::default()
    };
    let first = client
        .scenes()
        .list_scenes(request.clone())
        .await
        .unwrap()
        .into_inner();
    apply(vec![create]).await.unwrap();
    let request = ListScenesRequest {
        page_token: first.next_page_token,
        ..request
    };
    let second = client
        .scenes()
        .list_scenes(request)
        .await
        .unwrap()
        .into_inner();
    assert_eq!([first.handles, second.handles].concat(), handles);
}
