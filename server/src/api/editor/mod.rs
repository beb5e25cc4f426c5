//! `EditorService`.

mod encode;

use std::mem::take;
use std::sync::LazyLock;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use prost::Message;
use scened_proto::editor_service_server::EditorService;
use scened_proto::stream_editor_request::Delta;
use scened_proto::{self as proto, run_editor_stream_request};
use tonic::{Request, Response, Status, Streaming};

use super::decode::{self, Write, writes};
use super::encode::{MESSAGE_BYTES, fitting};
use super::gate::ReadOnly;
use super::json::{Form, form};
use super::status;
use crate::editor::{self, Direction, Editor, Protocol, Scope, Source, StreamOptions};
use crate::render::{self, Export, ExportFormat, ImageFormat, Still};
use crate::store::weighed;

writes!(
    RunEditorStreamRequest,
    CallToolRequest,
    UndoRequest,
    RedoRequest
);

form!(proto::call_tool_request::ArgsForm, "args", ArgsJson, Args);
form!(
    proto::call_tool_response::ResultForm,
    "result",
    ResultJson,
    Result
);
form!(
    proto::record_result::ResultForm,
    "result",
    ResultJson,
    Result
);

type Answer<T> = Result<Response<T>, Status>;

/// Takes the [`Scope`] out of any request that has its fields.
macro_rules! scope {
    ($request:expr) => {
        Scope {
            session_id: take(&mut $request.session_id),
            agent_id: take(&mut $request.agent_id),
            composition_id: take(&mut $request.composition_id),
            playhead: $request.playhead,
            allowed_tools: take(&mut $request.allowed_tools),
            step_id: take(&mut $request.step_id).into(),
        }
    };
}

#[tonic::async_trait]
impl EditorService for Editor {
    type StreamEditorStream = BoxStream<'static, Result<proto::StreamEditorResponse, Status>>;

    async fn stream_editor(
        &self,
        request: Request<Streaming<proto::StreamEditorRequest>>,
    ) -> Answer<Self::StreamEditorStream> {
        let (editor, mut requests) = (self.clone(), request.into_inner().map_err(status::explain));
        // Inside the response, since a client may wait for its headers before it sends anything.
        let events = async move {
            let mut first = requests.try_next().await?.unwrap_or_default();
            let (scope, as_value) = (scope!(first), first.as_value);
            let options = StreamOptions {
                stream_id: take(&mut first.stream_id),
                echo_chat: first.echo_chat,
            };
            let text =
                stream::iter([Ok(first)])
                    .chain(requests)
                    .map_ok(|request| match request.delta {
                        Some(Delta::Text(text)) => text.into_bytes(),
                        Some(Delta::Data(bytes)) => bytes,
                        None => Vec::new(),
                    });
            let outputs = editor.stream(scope, options, text.boxed())?;
            Ok::<_, Status>(outputs.map_ok(move |output| encode::output(output, as_value)))
        };
        Ok(Response::new(stream::once(events).try_flatten().boxed()))
    }

    async fn run_editor_stream(
        &self,
        request: Request<proto::RunEditorStreamRequest>,
    ) -> Answer<proto::RunEditorStreamResponse> {
        let request = request.into_inner();
        let (caller, mut request) =
            weighed(request.encoded_len(), || Ok((request.caller()?, request))).await?;
        let scope = scope!(request);
        let source = match request.source {
            Some(run_editor_stream_request::Source::Text(text)) => Source::Text(text),
            Some(run_editor_stream_request::Source::Scene(name)) => Source::Scene(name),
            None => Source::one_of(None, None)?,
        };
        let report = self.run(scope, caller, source, request.dry_run).await?;
        let bytes = report.records.len() * 200;
        let response = weighed(bytes, move || Ok(encode::report(report, request.as_value)));
        Ok(Response::new(response.await?))
    }

    async fn call_tool(
        &self,
        request: Request<proto::CallToolRequest>,
    ) -> Answer<proto::CallToolResponse> {
        let read_only = request.extensions().get::<ReadOnly>().is_some();
        let request = request.into_inner();
        let (caller, args, mut request) = weighed(request.encoded_len(), || {
            let args = request.args_form.as_ref().map(Form::decode).transpose()?;
            Ok((request.caller()?, args.unwrap_or_default(), request))
        })
        .await?;
        let (scope, tool) = (scope!(request), &request.tool);
        let answer = if read_only {
            self.look(scope, tool, args).await?
        } else {
            self.call(scope, caller, tool, args).await?
        };
        let response = weighed(answer.result.len(), move || {
            Ok(proto::CallToolResponse {
                result_form: Some(Form::encode(answer.result, request.as_value)),
                revision: answer.revision,
                step_id: answer.step_id.into(),
                feedback: answer.feedback,
            })
        });
        Ok(Response::new(response.await?))
    }

    async fn list_tools(
        &self,
        _: Request<proto::ListToolsRequest>,
    ) -> Answer<proto::ListToolsResponse> {
        static TOOLS: LazyLock<Vec<proto::Tool>> =
            LazyLock::new(|| editor::tools().iter().map(encode::tool).collect());
        let tools = TOOLS.clone();
        Ok(Response::new(proto::ListToolsResponse { tools }))
    }

    async fn get_stream_protocol(
        &self,
        request: Request<proto::GetStreamProtocolRequest>,
    ) -> Answer<proto::GetStreamProtocolResponse> {
        let protocol = Protocol::named(&request.get_ref().format)?;
        Ok(Response::new(proto::GetStreamProtocolResponse {
            contract_json: protocol.contract.clone(),
            prompt: protocol.prompt.clone(),
            pointer: protocol.pointer.clone(),
        }))
    }

    async fn list_scene_streams(
        &self,
        request: Request<proto::ListSceneStreamsRequest>,
    ) -> Answer<proto::ListSceneStreamsResponse> {
        let request = request.into_inner();
        let passed = decode::page_token(&request.page_token)?.unwrap_or(0) as usize;
        let all = self.list_streams(&request.session_id).await?;
        let left = all.len().saturating_sub(passed);
        let page = all
            .into_iter()
            .skip(passed)
            .take(decode::page_size(request.page_size));
        let streams: Vec<_> = fitting(page.map(encode::listing), MESSAGE_BYTES).collect();
        let next = (streams.len() < left).then(|| (passed + streams.len()).to_string());
        Ok(Response::new(proto::ListSceneStreamsResponse {
            streams,
            next_page_token: next.unwrap_or_default(),
        }))
    }

    async fn undo(&self, request: Request<proto::UndoRequest>) -> Answer<proto::UndoResponse> {
        let it = request.get_ref();
        let undone = self.reverse(
            &it.session_id,
            it.caller()?,
            Direction::Undo,
            &it.step_id,
            it.force,
        );
        let undone = undone.await?;
        Ok(Response::new(proto::UndoResponse {
            step_id: undone.step_id.into(),
            revision: undone.revision,
        }))
    }

    async fn redo(&self, request: Request<proto::RedoRequest>) -> Answer<proto::RedoResponse> {
        let it = request.get_ref();
        let redone = self.reverse(
            &it.session_id,
            it.caller()?,
            Direction::Redo,
            &it.step_id,
            it.force,
        );
        let redone = redone.await?;
        Ok(Response::new(proto::RedoResponse {
            step_id: redone.step_id.into(),
            revision: redone.revision,
        }))
    }

    async fn render_frame(
        &self,
        request: Request<proto::RenderFrameRequest>,
    ) -> Answer<proto::RenderFrameResponse> {
        let it = request.get_ref();
        let still = Still {
            time: it.time,
            format: match decode::known_enum("format", it.format)? {
                proto::ImageFormat::Unspecified | proto::ImageFormat::Png => ImageFormat::Png,
                proto::ImageFormat::Svg => ImageFormat::Svg,
            },
            width: (it.width > 0).then_some(it.width),
        };
        let reel = self.reel(&it.session_id, &it.composition_id, it.version);
        let image = render::image(reel.await?, still).await?;
        Ok(Response::new(proto::RenderFrameResponse {
            image: image.data,
            not_drawn: image.not_drawn,
            width: image.width,
            height: image.height,
        }))
    }

    type ExportTimelineStream = BoxStream<'static, Result<proto::ExportTimelineResponse, Status>>;

    async fn export_timeline(
        &self,
        request: Request<proto::ExportTimelineRequest>,
    ) -> Answer<Self::ExportTimelineStream> {
        let it = request.get_ref();
        let export = Export {
            format: match decode::known_enum("format", it.format)? {
                proto::ExportFormat::Unspecified | proto::ExportFormat::Otio => ExportFormat::Otio,
                proto::ExportFormat::Midi => ExportFormat::Midi,
                proto::ExportFormat::Gif => ExportFormat::Gif,
            },
            width: (it.width > 0).then_some(it.width),
            fps: (it.fps != 0.0).then_some(it.fps),
            start: it.start,
            end: it.end,
        };
        let reel = self.reel(&it.session_id, &it.composition_id, it.version);
        let pieces = render::export(reel.await?, export)?;
        let responses = pieces.map_ok(|piece| proto::ExportTimelineResponse {
            data: piece.data,
            progress: piece.progress,
            not_drawn: piece.not_drawn,
        });
        Ok(Response::new(responses.err_into().boxed()))
    }
}
