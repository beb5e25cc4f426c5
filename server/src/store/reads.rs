//! Reading scenes and their history. A read sees every write that was answered before it.

use std::sync::Arc;

use super::{Event, Handle, History, Scene, State, Store, Turn, blocking};
use crate::error::{Code, Error, Result};
use crate::journal::compacted;

/// The history that a read gives unless it asks for a number of events.
pub(super) const DEFAULT_HISTORY_BYTES: usize = 1 << 20;
/// What one answer may hold, below the 4 MiB that gRPC clients accept by default.
const ANSWER_BYTES: usize = 3 << 20;

pub struct SceneRead {
    pub scene: Arc<Scene>,
    /// The newest events, oldest first.
    pub history: Vec<Event>,
    pub revision: u64,
}

pub struct ScenePage {
    pub handles: Vec<Handle>,
    pub revision: u64,
    /// Where the next page starts, if there is one.
    pub next: Option<u64>,
}

pub struct EventPage {
    pub events: Vec<Event>,
    /// The scene's latest version.
    pub version: u64,
}

impl State {
    pub(super) fn check_reached(&self, revision: u64) -> Result<()> {
        let latest = self.revision();
        if revision <= latest {
            return Ok(());
        }
        let message =
            format!("the session is at revision {latest}, and has no revision {revision}");
        Err(Error::new(Code::OutOfRange, "NO_SUCH_REVISION", message).with("revision", latest))
    }
}

impl Turn {
    /// Takes what `look` picks from the state, ends the turn, and waits until that is durable.
    pub async fn read<T>(
        self,
        look: impl FnOnce(&State) -> Result<T>,
    ) -> Result<(T, Arc<History>)> {
        let outcome = look(self.state()).map(|value| (value, self.loaded.history.clone()));
        self.finish(outcome).await
    }
}

impl Store {
    pub async fn get_scene(
        &self,
        session_id: &str,
        scene_id: &str,
        version: Option<u64>,
        history_limit: Option<usize>,
    ) -> Result<SceneRead> {
        let look = |state: &State| {
            let scene = if version.is_some() {
                state.ever(scene_id)
            } else {
                state.scene(scene_id)
            };
            let scene = scene.map(|scene| match version {
                Some(version) if version != scene.version => Arc::new(scene.outline()),
                _ => scene.clone(),
            });
            Ok((scene?, state.revision()))
        };
        let ((scene, revision), history) = self.look(session_id).await?.read(look).await?;
        if version.is_none() && history_limit == Some(0) {
            return Ok(SceneRead {
                scene,
                history: Vec::new(),
                revision,
            });
        }
        blocking(move || {
            let past = version
                .map(|version| history.scene_at(&scene, version)?.alive())
                .transpose()?;
            let revision = past.as_ref().map_or(revision, |past| past.revision);
            let scene = past.unwrap_or(scene);
            let (count, bytes) = match history_limit {
                Some(count) => (count, ANSWER_BYTES),
                None => (usize::MAX, DEFAULT_HISTORY_BYTES),
            };
            let history = history.newest_events(&scene, count, bytes)?;
            Ok(SceneRead {
                scene,
                history,
                revision,
            })
        })
        .await
    }

    /// Up to `count` scenes, oldest first, from `after` on: 0, or the last page's `next`.
    pub async fn list_scenes(
        &self,
        session_id: &str,
        schema: Option<String>,
        revision: Option<u64>,
        after: u64,
        count: usize,
    ) -> Result<ScenePage> {
        let page = move |state: &State| {
            let scenes = state.scenes_after(after);
            let mut scenes =
                scenes.filter(|scene| schema.as_ref().is_none_or(|name| scene.schema == name));
            let (mut handles, mut last, mut bytes) = (Vec::new(), after, 0);
            while handles.len() < count
                && bytes < ANSWER_BYTES
                && let Some(scene) = scenes.next()
            {
                bytes += 150 + scene.id.len() + scene.schema.len();
                handles.push(scene.handle());
                last = scene.ordinal;
            }
            ScenePage {
                handles,
                revision: state.revision(),
                next: scenes.next().map(|_| last),
            }
        };
        let turn = self.look(session_id).await?;
        let Some(revision) = revision.filter(|&revision| revision != turn.state().revision())
        else {
            return Ok(turn.read(|state| Ok(page(state))).await?.0);
        };
        let ((), history) = turn.read(|state| state.check_reached(revision)).await?;
        blocking(move || history.outline_at(revision, page)).await
    }

    /// Up to `count` events after the version `after`, oldest first. 0 starts at the oldest
    /// that is kept.
    pub async fn list_events(
        &self,
        session_id: &str,
        scene_id: &str,
        after: u64,
        count: usize,
    ) -> Result<EventPage> {
        let turn = self.look(session_id).await?;
        let (scene, history) = turn
            .read(|state| state.ever(scene_id).map(|scene| scene.outline()))
            .await?;
        blocking(move || {
            let events = history.steadily(|| history.events_after(&scene, after, count as u64))?;
            Ok(EventPage {
                events,
                version: scene.version,
            })
        })
        .await
    }
}

impl History {
    fn events_after(&self, scene: &Scene, after: u64, count: u64) -> Result<Vec<Event>> {
        let is_kept = |version| {
            let mut walk = self.walk(scene);
            walk.seek(version).map(|()| walk.position.is_some())
        };
        let mut first = after.saturating_add(1);
        if first <= scene.version && !is_kept(first)? {
            if after > 0 {
                return Err(compacted(self.log.base()));
            }
            let mut kept = scene.version + 1;
            while first + 1 < kept {
                let middle = first.midpoint(kept);
                *(if is_kept(middle)? {
                    &mut kept
                } else {
                    &mut first
                }) = middle;
            }
            first = kept;
        }

        let mut walk = self.walk(scene);
        let mut lines = Vec::new();
        for version in (first..first.saturating_add(count).min(scene.version + 1)).rev() {
            walk.seek(version)?;
            lines.push((
                version,
                walk.position.ok_or_else(|| compacted(self.log.base()))?,
            ));
        }
        let (mut events, mut bytes) = (Vec::new(), 0);
        while bytes < ANSWER_BYTES
            && let Some((version, position)) = lines.pop()
        {
            let event = walk.read(version, position)?;
            bytes += event.size();
            events.push(event);
        }
        Ok(events)
    }
}
