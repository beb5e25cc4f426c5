//! The server as a library, with a custom patcher.

use scened::api::{Config, Server};
use scened::document::{Draft, Edit, Json, Patcher, Pointer};
use scened::error::{Error, Result};
use scened_client::Client;
use scened_client::proto::{PatchMode, PatchSceneRequest, WatchView};
use serde_json::json;
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

/// Adds a line to `/log` and keeps it in `/last`.
struct Logbook;

impl Patcher for Logbook {
    fn patch(&self, draft: &mut Draft, patch: &Json) -> Result<()> {
        draft.put(Pointer::ROOT.key("last"), patch.clone())?;
        let line = patch
            .as_str()
            .ok_or_else(|| Error::invalid("NOT_A_LINE", "send a string"))?;
        assert_ne!(line, "panic", "a fault in the patcher");
        draft.apply(Edit::Append(Pointer::ROOT.key("log"), line.into()))
    }
}

#[tokio::test]
async fn a_custom_patcher_gets_the_engines_guarantees_and_is_not_needed_for_replay() {
    let mut daemon = Daemon::stopped(&[]);
    let listen = "127.0.0.1:0".parse().unwrap();
    let mut config = Config {
        listen,
        ..Config::default()
    };
    match &daemon.database {
        Some(database) => config.database_url = Some(database.url.clone()),
        None => config.data_dir = daemon.data_dir(),
    }
    config.store.rules.set_patcher("logbook", Logbook);
    let server = Server::start(config).await.unwrap();
    let client = Client::connect(format!("http://{}", server.address()))
        .await
        .unwrap();
    let session = client.session("s");
    session
        .create_as("x", "logbook", &json!({"log": "a"}))
        .await
        .unwrap();
    session
        .patch("x", PatchMode::Unspecified, &"b")
        .await
        .unwrap();

    refused(
        session.patch("x", PatchMode::Unspecified, &5).await,
        Code::InvalidArgument,
        "NOT_A_LINE",
    );
    let stale = session
        .patch_request("x", PatchMode::Unspecified, &"c")
        .unwrap();
    refused(
        session
            .send_patch(PatchSceneRequest {
                base_version: Some(1),
                ..stale
            })
            .await,
        Code::Aborted,
        "PATH_CONFLICT",
    );
    session
        .patch("x", PatchMode::Unspecified, &"panic")
        .await
        .unwrap_err();
    let expected = json!({"log": "ab", "last": "b"});
    assert_eq!(content(&session, "x").await, expected);
    server.stop().await.unwrap();

    // The plain binary knows nothing of the patcher.
    daemon.launch();
    let session = daemon.session("s").await;
    assert_eq!(content(&session, "x").await, expected);
    assert_eq!(session.history("x").await.unwrap()[1].patch_json(), "\"b\"");
    let commit = next_commit(&mut session.watch(WatchView::Delta, Some(1)).await.unwrap()).await;
    let delta = json!([{"op": "add", "path": "/last", "value": "b"}, {"op": "replace", "path": "/log", "value": "ab"}]);
    assert_eq!(parse(commit.events[0].payload_json()), delta);
}
