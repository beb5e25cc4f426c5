//! The calls on one session and its scenes, with serde values in and out.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::proto::{self, PatchMode, SceneEvent, SceneHandle};
use crate::{Client, Paged, Request, Result};

/// One agent's handle on one session.
#[derive(Clone, Debug)]
pub struct Session {
    pub(crate) client: Client,
    pub(crate) session_id: String,
    pub(crate) agent_id: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scene<T> {
    pub handle: SceneHandle,
    pub content: T,
    /// The revision that was read.
    pub revision: u64,
}

impl Session {
    pub(crate) fn new(client: Client, session_id: String) -> Self {
        Self {
            client,
            session_id,
            agent_id: String::new(),
        }
    }

    /// Names the agent that history and watchers will show for its writes.
    #[must_use]
    pub fn agent(mut self, agent_id: impl Into<String>) -> Self {
        self.agent_id = agent_id.into();
        self
    }

    pub fn id(&self) -> &str {
        &self.session_id
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// As [`Client::send`], with this session and agent where the request names none. It reaches
    /// every option that the other methods leave out.
    pub fn send<R: Request>(&self, request: R) -> impl Future<Output = Result<R::Response>> {
        self.client.send(self.address(request))
    }

    /// As [`Client::all`], with this session where the request names none.
    pub async fn all<R: Paged>(&self, request: R) -> Result<Vec<R::Item>> {
        self.client.all(self.address(request)).await
    }

    fn address<R: Request>(&self, mut request: R) -> R {
        if let Some(session_id) = request.session_id().filter(|id| id.is_empty()) {
            session_id.clone_from(&self.session_id);
        }
        if let Some(agent_id) = request.agent_id().filter(|id| id.is_empty()) {
            agent_id.clone_from(&self.agent_id);
        }
        request
    }

    /// Creates a scene under an id that the server makes up.
    pub async fn create(&self, schema: &str, content: &impl Serialize) -> Result<SceneHandle> {
        self.create_as("", schema, content).await
    }

    pub async fn create_as(
        &self,
        scene_id: &str,
        schema: &str,
        content: &impl Serialize,
    ) -> Result<SceneHandle> {
        use proto::create_scene_request::ContentForm;
        let request = proto::CreateSceneRequest {
            scene_id: scene_id.to_owned(),
            schema: schema.to_owned(),
            content_form: Some(ContentForm::ContentJson(serde_json::to_string(content)?)),
            ..Default::default()
        };
        Ok(self.send(request).await?.handle.unwrap_or_default())
    }

    pub async fn patch(
        &self,
        scene_id: &str,
        mode: PatchMode,
        patch: &impl Serialize,
    ) -> Result<SceneHandle> {
        self.send_patch(self.patch_request(scene_id, mode, patch)?)
            .await
    }

    /// The request that [`patch`](Self::patch) sends, to add a version check or a request id to.
    pub fn patch_request(
        &self,
        scene_id: &str,
        mode: PatchMode,
        patch: &impl Serialize,
    ) -> Result<proto::PatchSceneRequest> {
        use proto::patch_scene_request::PatchForm;
        Ok(self.address(proto::PatchSceneRequest {
            scene_id: scene_id.to_owned(),
            mode: mode.into(),
            patch_form: Some(PatchForm::PatchJson(serde_json::to_string(patch)?)),
            ..Default::default()
        }))
    }

    pub async fn send_patch(&self, request: proto::PatchSceneRequest) -> Result<SceneHandle> {
        Ok(self.send(request).await?.handle.unwrap_or_default())
    }

    /// Makes several changes in one commit, all or nothing. Returns a handle for each.
    pub async fn apply(
        &self,
        changes: impl IntoIterator<Item = proto::Change>,
    ) -> Result<Vec<SceneHandle>> {
        let request = proto::ApplyChangesRequest {
            changes: changes.into_iter().collect(),
            ..Default::default()
        };
        Ok(self.send(request).await?.handles)
    }

    pub async fn get<T: DeserializeOwned>(&self, scene_id: &str) -> Result<Scene<T>> {
        self.read(scene_id, None).await
    }

    /// The scene as it was at `version`.
    pub async fn get_at<T: DeserializeOwned>(
        &self,
        scene_id: &str,
        version: u64,
    ) -> Result<Scene<T>> {
        self.read(scene_id, Some(version)).await
    }

    async fn read<T: DeserializeOwned>(
        &self,
        scene_id: &str,
        version: Option<u64>,
    ) -> Result<Scene<T>> {
        let request = proto::GetSceneRequest {
            scene_id: scene_id.to_owned(),
            version,
            history_limit: Some(0),
            ..Default::default()
        };
        let response = self.send(request).await?;
        let scene = response.scene.unwrap_or_default();
        Ok(Scene {
            content: serde_json::from_str(scene.content_json())?,
            handle: scene.handle.unwrap_or_default(),
            revision: response.revision,
        })
    }

    /// All scenes as of one revision, oldest first.
    pub async fn list(&self) -> Result<Vec<SceneHandle>> {
        self.all(proto::ListScenesRequest::default()).await
    }

    /// All of a scene's events that are kept, oldest first.
    pub async fn history(&self, scene_id: &str) -> Result<Vec<SceneEvent>> {
        let request = proto::ListSceneEventsRequest {
            scene_id: scene_id.to_owned(),
            ..Default::default()
        };
        self.all(request).await
    }

    /// Returns the revision of the deletion.
    pub async fn delete(&self, scene_id: &str) -> Result<u64> {
        let request = proto::DeleteSceneRequest {
            scene_id: scene_id.to_owned(),
            ..Default::default()
        };
        Ok(self.send(request).await?.revision)
    }

    /// Restores the content of an earlier version as a new one, also for a deleted scene.
    pub async fn revert(&self, scene_id: &str, version: u64) -> Result<SceneHandle> {
        let request = proto::RevertSceneRequest {
            scene_id: scene_id.to_owned(),
            version,
            ..Default::default()
        };
        Ok(self.send(request).await?.handle.unwrap_or_default())
    }

    /// Puts every scene back as it was at `revision`. Returns the revision that did so.
    pub async fn revert_session(&self, revision: u64) -> Result<u64> {
        let request = proto::RevertSessionRequest {
            revision,
            ..Default::default()
        };
        Ok(self.send(request).await?.revision)
    }

    /// Makes an independent copy, as it is or as it was at `revision`. Returns its revision.
    pub async fn fork(&self, new_session_id: &str, revision: Option<u64>) -> Result<u64> {
        let request = proto::ForkSessionRequest {
            new_session_id: new_session_id.to_owned(),
            revision,
            ..Default::default()
        };
        Ok(self.send(request).await?.revision)
    }

    /// Drops the history before a revision, or all of it. Returns the latest revision.
    pub async fn compact(&self, before_revision: Option<u64>) -> Result<u64> {
        let request = proto::CompactSessionRequest {
            before_revision,
            ..Default::default()
        };
        Ok(self.send(request).await?.revision)
    }

    /// Removes the session's data for good. Returns whether there was any.
    pub async fn delete_session(&self) -> Result<bool> {
        let request = proto::DeleteSessionRequest::default();
        Ok(self.send(request).await?.deleted)
    }
}
