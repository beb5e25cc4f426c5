//! The editor's calls on one session, other than live streams.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, Session, proto};

/// What a tool returned.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolAnswer<T> {
    pub result: T,
    pub revision: u64,
    /// Empty if the call changed nothing.
    pub step_id: String,
    /// For the model: failures in its streams that it has not been told of.
    pub feedback: String,
}

impl Session {
    /// Checks a complete text, and runs it unless it is malformed.
    pub async fn run(&self, text: impl Into<String>) -> Result<proto::RunEditorStreamResponse> {
        self.run_with(proto::RunEditorStreamRequest {
            source: Some(proto::run_editor_stream_request::Source::Text(text.into())),
            ..Default::default()
        })
        .await
    }

    /// As [`run`](Self::run), with any source and options.
    pub async fn run_with(
        &self,
        request: proto::RunEditorStreamRequest,
    ) -> Result<proto::RunEditorStreamResponse> {
        self.send(request).await
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        tool: &str,
        args: &impl Serialize,
    ) -> Result<ToolAnswer<T>> {
        self.call_with(proto::CallToolRequest::default(), tool, args)
            .await
    }

    /// As [`call`](Self::call), with the options of `request`, such as its `composition_id`.
    pub async fn call_with<T: DeserializeOwned>(
        &self,
        mut request: proto::CallToolRequest,
        tool: &str,
        args: &impl Serialize,
    ) -> Result<ToolAnswer<T>> {
        use proto::call_tool_request::ArgsForm;
        (request.tool, request.as_value) = (tool.to_owned(), false);
        request.args_form = Some(ArgsForm::ArgsJson(serde_json::to_string(args)?));
        let response = self.send(request).await?;
        Ok(ToolAnswer {
            result: serde_json::from_str(response.result_json())?,
            revision: response.revision,
            step_id: response.step_id,
            feedback: response.feedback,
        })
    }

    /// The stored scene streams, oldest first.
    pub async fn streams(&self) -> Result<Vec<proto::SceneStream>> {
        self.all(proto::ListSceneStreamsRequest::default()).await
    }

    /// Takes a step back. An empty id stands for this agent's latest step.
    pub async fn undo(&self, step_id: &str) -> Result<proto::UndoResponse> {
        let request = proto::UndoRequest {
            step_id: step_id.to_owned(),
            ..Default::default()
        };
        self.send(request).await
    }

    /// Brings a step back. An empty id stands for this agent's step that was undone last.
    pub async fn redo(&self, step_id: &str) -> Result<proto::RedoResponse> {
        let request = proto::RedoRequest {
            step_id: step_id.to_owned(),
            ..Default::default()
        };
        self.send(request).await
    }
}
