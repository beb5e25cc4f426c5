//! Shorthands that the tests share.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::Duration;

use scened_client::proto::scene_service_client::SceneServiceClient;
use scened_client::proto::watch_scenes_response::{Commit, Snapshot, Update};
use scened_client::proto::*;
use scened_client::{Client, Error, Session, Watch};
use serde_json::Value;
use tonic::transport::Channel;
use tonic::{Code, Status, Streaming};

use crate::daemon::Daemon;

/// Only so that a test that hangs fails instead.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// A watch, made by the client's layer or by a bare stub.
pub trait Updates {
    async fn update(&mut self) -> Result<Update, Error>;
}

impl Updates for Watch {
    async fn update(&mut self) -> Result<Update, Error> {
        self.next().await
    }
}

impl Updates for Streaming<WatchScenesResponse> {
    async fn update(&mut self) -> Result<Update, Error> {
        let message = self.message().await?;
        Ok(message.expect("the watch ended").update.unwrap())
    }
}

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

pub async fn next_update(updates: &mut impl Updates) -> Result<Update, Error> {
    tokio::time::timeout(PATIENCE, updates.update())
        .await
        .unwrap()
}

pub async fn next_commit(updates: &mut impl Updates) -> Commit {
    match next_update(updates).await.unwrap() {
        Update::Commit(commit) => commit,
        other => panic!("expected a commit, got {other:?}"),
    }
}

pub async fn next_snapshot(updates: &mut impl Updates) -> Snapshot {
    match next_update(updates).await.unwrap() {
        Update::Snapshot(snapshot) => snapshot,
        other => panic!("expected a snapshot, got {other:?}"),
    }
}

/// Waits for something that the server does in the background.
pub async fn eventually(mut has_happened: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !has_happened().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap();
}

/// A scene `n` whose content is its version, after `versions` commits.
pub async fn count_to(session: &Session, versions: u64) {
    session.create_as("n", "counter", &1).await.unwrap();
    for version in 2..=versions {
        session
            .patch("n", PatchMode::Replace, &version)
            .await
            .unwrap();
    }
}

pub async fn content(session: &Session, scene_id: &str) -> Value {
    session.get(scene_id).await.unwrap().content
}

pub async fn revert_scene(
    client: &Client,
    session_id: &str,
    scene_id: &str,
    version: u64,
) -> Result<RevertSceneResponse, Status> {
    let request = RevertSceneRequest {
        session_id: session_id.into(),
        scene_id: scene_id.into(),
        version,
        ..Default::default()
    };
    Ok(client.scenes().revert_scene(request).await?.into_inner())
}

/// Creates a scene from JSON text exactly as given.
pub async fn create_text(
    client: &Client,
    session_id: &str,
    scene_id: &str,
    text: &str,
) -> Result<CreateSceneResponse, Status> {
    let request = CreateSceneRequest {
        session_id: session_id.into(),
        scene_id: scene_id.into(),
        content_form: Some(create_scene_request::ContentForm::ContentJson(text.into())),
        ..Default::default()
    };
    Ok(client.scenes().create_scene(request).await?.into_inner())
}

/// The stub as most languages make it, which accepts messages of up to 4 MiB.
pub async fn default_stub(daemon: &Daemon) -> SceneServiceClient<Channel> {
    SceneServiceClient::connect(format!("http://{}", daemon.address))
        .await
        .unwrap()
}

/// The code blocks of one language in a page of the manual.
pub fn examples(page: &str, language: &str) -> Vec<String> {
    let (mut lines, mut blocks) = (page.lines(), Vec::new());
    while let Some(line) = lines.next() {
        if let Some(fence @ ("```" | "````")) = line.strip_suffix(language) {
            let block = lines.by_ref().take_while(|line| *line != fence);
            blocks.push(block.flat_map(|line| [line, "\n"]).collect());
        }
    }
    blocks
}

/// Every file below a directory.
pub fn files_in(directory: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// A file or folder of the public test data, which is not part of this repository.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(&std::env::var("SCENED_FIXTURES").expect("SCENED_FIXTURES is not set")).join(name)
}
