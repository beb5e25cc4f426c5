//! Shorthands that the tests share.

use std::fmt::Debug;
use std::time::Duration;

use scened_client::proto::watch_scenes_response::{Commit, Snapshot, Update};
use scened_client::proto::{GetSceneRequest, Scene, WatchScenesResponse};
use scened_client::{Client, Error};
use serde_json::Value;
use tonic::{Code, Streaming};

/// Only so that a test that hangs fails instead.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub type Updates = Streaming<WatchScenesResponse>;

/// Asserts that a call failed with this code and reason, and returns the error.
#[track_caller]
pub fn refused<T: Debug>(outcome: Result<T, impl Into<Error>>, code: Code, reason: &str) -> Error {
    let error = outcome.map_err(Into::into).unwrap_err();
    assert_eq!(
        (error.code(), error.reason().as_deref()),
        (code, Some(reason)),
        "{error}"
    );
    error
}

pub fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub fn get_request(session_id: &str, scene_id: &str) -> GetSceneRequest {
    GetSceneRequest {
        session_id: session_id.into(),
        scene_id: scene_id.into(),
        ..Default::default()
    }
}

/// A scene with its default history.
pub async fn full_scene(client: &Client, session_id: &str, scene_id: &str) -> Scene {
    let response = client
        .scenes()
        .get_scene(get_request(session_id, scene_id))
        .await;
    response.unwrap().into_inner().scene.unwrap()
}

pub async fn next_update(updates: &mut Updates) -> Result<Update, tonic::Status> {
    let message = tokio::time::timeout(PATIENCE, updates.message())
        .await
        .unwrap()?;
    Ok(message.expect("the watch ended").update.unwrap())
}

pub async fn next_commit(updates: &mut Updates) -> Commit {
    match next_update(updates).await.unwrap() {
        Update::Commit(commit) => commit,
        other => panic!("expected a commit, got {other:?}"),
    }
}

pub async fn next_snapshot(updates: &mut Updates) -> Snapshot {
    match next_update(updates).await.unwrap() {
        Update::Snapshot(snapshot) => snapshot,
        other => panic!("expected a snapshot, got {other:?}"),
    }
}
