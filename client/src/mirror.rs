//! A local copy of a session, kept by a watch.
//!
//! Invariant: between calls it shows the session exactly as it was at one revision.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tonic::Status;

use crate::proto::watch_scenes_response::Update;
use crate::proto::{BusEvent, SceneHandle, WatchScenesRequest, WatchView};
use crate::watch::revision_of;
use crate::{Result, Scene, Session, Watch, delta};

/// A copy of a session's scenes. It changes only in [`changed`](Self::changed) and
/// [`reach`](Self::reach), so it can be read without a lock.
#[derive(Debug)]
pub struct Mirror {
    watch: Watch,
    scenes: BTreeMap<String, Scene<Value>>,
    revision: u64,
}

impl Session {
    /// Copies the scenes with these ids, or all if none are named.
    pub async fn mirror(&self, scene_ids: &[&str]) -> Result<Mirror> {
        let request = WatchScenesRequest {
            scene_ids: scene_ids.iter().map(|&id| id.to_owned()).collect(),
            view: WatchView::Delta.into(),
            string_appends: true,
            prompt_progress: true,
            ..Default::default()
        };
        let mut mirror = Mirror {
            watch: self.watch_with(request).await?,
            scenes: BTreeMap::new(),
            revision: 0,
        };
        mirror.advance().await?;
        Ok(mirror)
    }
}

impl Mirror {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// A scene, whose `revision` is that of the commit or snapshot that brought it.
    pub fn get(&self, scene_id: &str) -> Option<&Scene<Value>> {
        self.scenes.get(scene_id)
    }

    /// In order of id.
    pub fn scenes(&self) -> impl ExactSizeIterator<Item = &Scene<Value>> {
        self.scenes.values()
    }

    /// Waits for the next commit and applies it. Returns the ids of the scenes that it created,
    /// patched or deleted. It may be cancelled without losing a commit.
    pub async fn changed(&mut self) -> Result<BTreeSet<String>> {
        loop {
            let changed = self.advance().await?;
            if !changed.is_empty() {
                return Ok(changed);
            }
        }
    }

    /// Applies commits until it has seen `revision`, such as that of a write just made.
    pub async fn reach(&mut self, revision: u64) -> Result<()> {
        while self.revision < revision {
            self.advance().await?;
        }
        Ok(())
    }

    async fn advance(&mut self) -> Result<BTreeSet<String>> {
        let update = self.watch.next().await?;
        self.revision = revision_of(&update);
        match update {
            Update::Snapshot(snapshot) => {
                let mut changed: BTreeSet<_> =
                    std::mem::take(&mut self.scenes).into_keys().collect();
                for scene in snapshot.scenes {
                    let content = delta::parse(scene.content_json())?;
                    changed.insert(self.put(scene.handle, content));
                }
                Ok(changed)
            }
            Update::Commit(commit) => {
                let events = commit.events.into_iter();
                events.map(|event| self.apply(event)).collect()
            }
            Update::Progress(_) => Ok(BTreeSet::new()),
        }
    }

    /// Returns the scene's id.
    fn apply(&mut self, event: BusEvent) -> Result<String> {
        let id = event.handle.as_ref().map_or("", |handle| &handle.id);
        let before = self.scenes.remove(id);
        let content = match event.r#type.as_str() {
            "scene.deleted" => return Ok(id.to_owned()),
            "scene.created" => delta::parse(event.payload_json())?,
            _ => {
                let operations = delta::parse(event.payload_json())?;
                let after = before.and_then(|scene| delta::apply(scene.content, operations));
                after.ok_or_else(|| {
                    Status::data_loss(format!("a change does not fit the copy of scene {id}"))
                })?
            }
        };
        Ok(self.put(event.handle, content))
    }

    fn put(&mut self, handle: Option<SceneHandle>, content: Value) -> String {
        let scene = Scene {
            handle: handle.unwrap_or_default(),
            content,
            revision: self.revision,
        };
        let id = scene.handle.id.clone();
        self.scenes.insert(id.clone(), scene);
        id
    }
}
