//! The everyday calls on one session, with serde values in and out.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tonic::Streaming;

use crate::proto::{self, PatchMode, SceneEvent, SceneHandle, WatchView};
use crate::{Client, Result};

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
            session_id: self.session_id.clone(),
            agent_id: self.agent_id.clone(),
            scene_id: scene_id.to_owned(),
            schema: schema.to_owned(),
            content_form: Some(ContentForm::ContentJson(serde_json::to_string(content)?)),
            ..Default::default()
        };
        let response = self.client.scenes().create_scene(request).await?;
        Ok(response.into_inner().handle.unwrap_or_default())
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
        Ok(proto::PatchSceneRequest {
            session_id: self.session_id.clone(),
            agent_id: self.agent_id.clone(),
            scene_id: scene_id.to_owned(),
            mode: mode.into(),
            patch_form: Some(PatchForm::PatchJson(serde_json::to_string(patch)?)),
            ..Default::default()
        })
    }

    pub async fn send_patch(&self, request: proto::PatchSceneRequest) -> Result<SceneHandle> {
        let response = self.client.scenes().patch_scene(request).await?;
        Ok(response.into_inner().handle.unwrap_or_default())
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
            session_id: self.session_id.clone(),
            scene_id: scene_id.to_owned(),
            version,
            history_limit: Some(0),
            as_value: false,
        };
        let response = self.client.scenes().get_scene(request).await?.into_inner();
        let scene = response.scene.unwrap_or_default();
        Ok(Scene {
            content: serde_json::from_str(scene.content_json())?,
            handle: scene.handle.unwrap_or_default(),
            revision: response.revision,
        })
    }

    /// All scenes as of one revision, oldest first.
    pub async fn list(&self) -> Result<Vec<SceneHandle>> {
        let mut request = proto::ListScenesRequest {
            session_id: self.session_id.clone(),
            ..Default::default()
        };
        let mut handles = Vec::new();
        loop {
            let page = self
                .client
                .scenes()
                .list_scenes(request.clone())
                .await?
                .into_inner();
            handles.extend(page.handles);
            if page.next_page_token.is_empty() {
                return Ok(handles);
            }
            (request.page_token, request.revision) = (page.next_page_token, Some(page.revision));
        }
    }

    /// All of a scene's events that are kept, oldest first.
    pub async fn history(&self, scene_id: &str) -> Result<Vec<SceneEvent>> {
        let mut request = proto::ListSceneEventsRequest {
            session_id: self.session_id.clone(),
            scene_id: scene_id.to_owned(),
            ..Default::default()
        };
        let mut events = Vec::new();
        loop {
            let page = self
                .client
                .scenes()
                .list_scene_events(request.clone())
                .await?
                .into_inner();
            events.extend(page.events);
            if page.next_page_token.is_empty() {
                return Ok(events);
            }
            request.page_token = page.next_page_token;
        }
    }

    /// Returns the revision of the deletion.
    pub async fn delete(&self, scene_id: &str) -> Result<u64> {
        let request = proto::DeleteSceneRequest {
            session_id: self.session_id.clone(),
            agent_id: self.agent_id.clone(),
            scene_id: scene_id.to_owned(),
            ..Default::default()
        };
        Ok(self
            .client
            .scenes()
            .delete_scene(request)
            .await?
            .into_inner()
            .revision)
    }

    /// Follows the session from the commit after `after_revision`, or from a snapshot.
    pub async fn watch(
        &self,
        view: WatchView,
        after_revision: Option<u64>,
    ) -> Result<Streaming<proto::WatchScenesResponse>> {
        let request = proto::WatchScenesRequest {
            session_id: self.session_id.clone(),
            view: view.into(),
            after_revision,
            ..Default::default()
        };
        Ok(self
            .client
            .scenes()
            .watch_scenes(request)
            .await?
            .into_inner())
    }
}
