//! The editor's calls on one session: a model's text in, results out.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;
use tokio_stream::{Stream, StreamExt};
use tonic::transport::Channel;
use tonic::{Status, Streaming};

use crate::proto::editor_service_client::EditorServiceClient;
use crate::proto::stream_editor_request::Delta;
use crate::proto::stream_editor_response::Event;
use crate::proto::{self, RunSummary, StreamEditorRequest, StreamEditorResponse};
use crate::{Client, Result, Session};

/// The events of a stream. Dropping it cancels the stream, and keeps what has run.
#[derive(Debug)]
pub struct Run {
    responses: Streaming<StreamEditorResponse>,
    /// Dropping the responses alone would leave the text flowing.
    _sending: oneshot::Sender<()>,
}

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

impl Client {
    /// The generated stub, for whatever [`Session`] does not cover.
    pub fn editor(&self) -> EditorServiceClient<Channel> {
        EditorServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }
}

impl Session {
    /// Runs a model's text as it is generated. The deltas are strings or bytes, cut anywhere.
    ///
    /// ```no_run
    /// use scened_client::proto::stream_editor_response::Event;
    ///
    /// # async fn example(session: scened_client::Session) -> scened_client::Result<()> {
    /// let deltas = tokio_stream::iter(["Here it is:\n```ms-sc", "ene-v1\n{\"op\":\"beg"]);
    /// let mut run = session.stream(deltas).await?;
    /// while let Some(event) = run.next().await? {
    ///     if let Event::Record(record) = event {
    ///         println!("{} {:?}", record.tool, record.status());
    ///     }
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub async fn stream(
        &self,
        deltas: impl Stream<Item = impl Into<Vec<u8>>> + Send + 'static,
    ) -> Result<Run> {
        self.stream_with(StreamEditorRequest::default(), deltas)
            .await
    }

    /// As [`stream`](Self::stream), with the options of `first`, such as its `stream_id`.
    pub async fn stream_with(
        &self,
        mut first: StreamEditorRequest,
        deltas: impl Stream<Item = impl Into<Vec<u8>>> + Send + 'static,
    ) -> Result<Run> {
        (first.session_id, first.agent_id) = (self.session_id.clone(), self.agent_id.clone());
        let rest = deltas.map(|delta| StreamEditorRequest {
            delta: Some(Delta::Data(delta.into())),
            ..Default::default()
        });
        let (_sending, dropped) = oneshot::channel();
        let requests =
            futures_util::StreamExt::take_until(tokio_stream::once(first).chain(rest), dropped);
        let responses = self.client.editor().stream_editor(requests).await?;
        let responses = responses.into_inner();
        Ok(Run {
            responses,
            _sending,
        })
    }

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
        mut request: proto::RunEditorStreamRequest,
    ) -> Result<proto::RunEditorStreamResponse> {
        (request.session_id, request.agent_id) = (self.session_id.clone(), self.agent_id.clone());
        Ok(self
            .client
            .editor()
            .run_editor_stream(request)
            .await?
            .into_inner())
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
        (request.session_id, request.agent_id) = (self.session_id.clone(), self.agent_id.clone());
        (request.tool, request.as_value) = (tool.to_owned(), false);
        request.args_form = Some(ArgsForm::ArgsJson(serde_json::to_string(args)?));
        let response = self.client.editor().call_tool(request).await?.into_inner();
        Ok(ToolAnswer {
            result: serde_json::from_str(response.result_json())?,
            revision: response.revision,
            step_id: response.step_id,
            feedback: response.feedback,
        })
    }

    /// Takes a step back. An empty id stands for this agent's latest step.
    pub async fn undo(&self, step_id: &str) -> Result<proto::UndoResponse> {
        let request = proto::UndoRequest {
            session_id: self.session_id.clone(),
            agent_id: self.agent_id.clone(),
            step_id: step_id.to_owned(),
            ..Default::default()
        };
        Ok(self.client.editor().undo(request).await?.into_inner())
    }

    /// Brings a step back. An empty id stands for this agent's step that was undone last.
    pub async fn redo(&self, step_id: &str) -> Result<proto::RedoResponse> {
        let request = proto::RedoRequest {
            session_id: self.session_id.clone(),
            agent_id: self.agent_id.clone(),
            step_id: step_id.to_owned(),
            ..Default::default()
        };
        Ok(self.client.editor().redo(request).await?.into_inner())
    }
}

impl Run {
    /// `None` after [`Event::Finished`].
    pub async fn next(&mut self) -> Result<Option<Event>> {
        while let Some(response) = self.responses.message().await? {
            // An event that only a newer server knows decodes as none.
            if response.event.is_some() {
                return Ok(response.event);
            }
        }
        Ok(None)
    }

    /// Passes over the remaining events, and returns the summary.
    pub async fn finish(mut self) -> Result<RunSummary> {
        while let Some(event) = self.next().await? {
            if let Event::Finished(summary) = event {
                return Ok(summary);
            }
        }
        Err(Status::unknown("the stream ended without a summary").into())
    }
}
