//! `RenderFrame`, `ExportTimeline` and the `renderFrame` tool, and what their tests share.

mod frames;
mod gif;
mod golden;
mod limits;
mod omissions;
mod pixels;

use resvg::tiny_skia::Pixmap;
use scened_client::proto::editor_service_client::EditorServiceClient;
use scened_client::proto::*;
use serde_json::{Value, json};
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::daemon::Daemon;
use crate::helpers::*;

/// A session, through the generated stubs with their default limits.
#[derive(Clone)]
struct Studio {
    session: scened_client::Session,
    stub: EditorServiceClient<Channel>,
}

impl Studio {
    /// Its first composition has these `settings`, and is 160 by 90 unless they say otherwise.
    async fn open(daemon: &Daemon, session_id: &str, mut settings: Value) -> Self {
        let stub = EditorServiceClient::connect(format!("http://{}", daemon.address));
        let studio = Self {
            session: daemon.session(session_id).await,
            stub: stub.await.unwrap(),
        };
        if settings.get("width").is_none() {
            (settings["width"], settings["height"]) = (json!(160), json!(90));
        }
        studio.create("comp-1", &settings).await;
        studio
    }

    async fn create(&self, id: &str, timeline: &Value) {
        let created = self.session.create_as(id, "scened.timeline.v1", timeline);
        created.await.unwrap();
    }

    async fn merge(&self, id: &str, patch: Value) {
        let patched = self.session.patch(id, PatchMode::MergePatch, &patch);
        patched.await.unwrap();
    }

    async fn call(&self, tool: &str, args: Value) -> Result<Value, Status> {
        let request = CallToolRequest {
            session_id: self.session.id().into(),
            tool: tool.into(),
            args_form: Some(call_tool_request::ArgsForm::ArgsJson(args.to_string())),
            ..Default::default()
        };
        match self
            .stub
            .clone()
            .call_tool(request)
            .await?
            .into_inner()
            .result_form
        {
            Some(call_tool_response::ResultForm::ResultJson(text)) => Ok(parse(&text)),
            other => panic!("{other:?}"),
        }
    }

    async fn render(&self, mut request: RenderFrameRequest) -> Result<RenderFrameResponse, Status> {
        request.session_id = self.session.id().into();
        Ok(self.stub.clone().render_frame(request).await?.into_inner())
    }

    /// The colour of the pixel at the centre.
    async fn center(&self, request: RenderFrameRequest) -> [u8; 4] {
        let frame = self.render(request).await.unwrap();
        pixel(&frame, frame.width / 2, frame.height / 2)
    }

    async fn export(
        &self,
        mut request: ExportTimelineRequest,
    ) -> Result<tonic::Streaming<ExportTimelineResponse>, Status> {
        request.session_id = self.session.id().into();
        Ok(self
            .stub
            .clone()
            .export_timeline(request)
            .await?
            .into_inner())
    }
}

/// A timeline with each clip on a track of its own, bottom first. By default a clip is a solid
/// that lasts from 0 to 5 s.
fn stacked(clips: impl IntoIterator<Item = Value>) -> Value {
    let (mut timeline, mut order) = (json!({}), Vec::new());
    for (number, given) in clips.into_iter().enumerate() {
        let id = format!("c{number}");
        let mut clip = json!({"trackId": id, "kind": "solid", "start": 0, "duration": 5});
        json_patch::merge(&mut clip, &given);
        timeline["tracks"][&id] = json!({"type": "video"});
        timeline["clips"][&id] = clip;
        order.insert(0, id);
    }
    timeline["trackOrder"] = json!(order);
    timeline
}

fn effect(name: &str, params: Value) -> Value {
    json!({"id": name, "type": name, "params": params})
}

/// A mask through these shares of its layer.
fn mask(corners: &[[f64; 2]]) -> Value {
    let vertex =
        |[x, y]: &[f64; 2]| json!({"id": format!("v{x}-{y}").replace('.', "_"), "x": x, "y": y});
    json!({"id": "m", "vertices": Vec::from_iter(corners.iter().map(vertex))})
}

fn at(time: f64) -> RenderFrameRequest {
    RenderFrameRequest {
        time,
        ..Default::default()
    }
}

fn svg_at(time: f64) -> RenderFrameRequest {
    RenderFrameRequest {
        format: ImageFormat::Svg.into(),
        ..at(time)
    }
}

fn gif_of(start: f64, end: Option<f64>, fps: f64) -> ExportTimelineRequest {
    ExportTimelineRequest {
        format: ExportFormat::Gif.into(),
        start,
        end,
        fps,
        ..Default::default()
    }
}

fn pixel(frame: &RenderFrameResponse, x: u32, y: u32) -> [u8; 4] {
    let pixel = Pixmap::decode_png(&frame.image).unwrap().pixel(x, y);
    let color = pixel.unwrap().demultiply();
    [color.red(), color.green(), color.blue(), color.alpha()]
}

/// The largest difference in any channel.
fn distance(a: &[u8], b: &[u8]) -> u8 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}
