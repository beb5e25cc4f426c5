//! What only PostgreSQL has: replicas, outages, TLS and migrating. Each test starts a cluster.
//!
//! `tests/interop/postgres.sh` runs these, and the end-to-end suite on PostgreSQL.

#[path = "../support/daemon.rs"]
mod daemon;
#[allow(dead_code, reason = "the end-to-end suite uses the rest")]
#[path = "../e2e/helpers.rs"]
mod helpers;

mod chaos;
mod connecting;
mod migrate;
mod outages;
mod proxy;
mod replicas;

use std::assert_matches;

use scened_client::proto::editor_service_client::EditorServiceClient;
use scened_client::proto::patch_scene_request::PatchForm;
use scened_client::proto::scene_service_client::SceneServiceClient;
use scened_client::proto::stream_editor_request::Delta;
use scened_client::proto::stream_editor_response::Event;
use scened_client::proto::*;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status, Streaming};

use daemon::Daemon;
use daemon::database::{Cluster, Database};
use helpers::*;

const BEGIN: &str = "```scened-v1\n{\"op\":\"begin\",\"schemaVersion\":1}\n";
const END: &str = "{\"op\":\"end\"}\n```\n";

fn replicas<const N: usize>(database: &Database) -> [Daemon; N] {
    std::array::from_fn(|_| Daemon::replica(database))
}

/// A record that adds `seq` to the list `name` of the scene "lists".
fn record(name: &str, seq: u64) -> String {
    let args = json!({"scene_id": "lists", "mode": "append", "patch": {format!("/{name}"): [seq]}});
    let record = json!({"op": "tool", "seq": seq, "tool": "scene_patch", "args": args});
    format!("{record}\n")
}

fn block(name: &str, count: u64) -> String {
    let records: String = (1..=count).map(|seq| record(name, seq)).collect();
    format!("{BEGIN}{records}{END}")
}

/// The scene "lists" of the session "s" on one replica, by stubs that never retry.
#[derive(Clone)]
struct Lists(Channel);

impl Lists {
    fn on(daemon: &Daemon) -> Self {
        let endpoint = Endpoint::from_shared(format!("http://{}", daemon.address));
        Self(endpoint.unwrap().timeout(PATIENCE).connect_lazy())
    }

    async fn create(daemon: &Daemon) -> Self {
        let client = daemon.client().await;
        create_text(&client, "s", "lists", "{}").await.unwrap();
        Self::on(daemon)
    }

    fn scenes(&self) -> SceneServiceClient<Channel> {
        SceneServiceClient::new(self.0.clone())
    }

    fn editor(&self) -> EditorServiceClient<Channel> {
        EditorServiceClient::new(self.0.clone())
    }

    /// Adds a number to a list, once however often it is sent. Returns its revision.
    async fn push(&self, name: &str, number: u64) -> Result<u64, Status> {
        let patch = json!({format!("/{name}"): [number]});
        let request = PatchSceneRequest {
            session_id: "s".into(),
            scene_id: "lists".into(),
            request_id: format!("{name}-{number}"),
            mode: PatchMode::Append.into(),
            patch_form: Some(PatchForm::PatchJson(patch.to_string())),
            ..Default::default()
        };
        Ok(self.scenes().patch_scene(request).await?.get_ref().revision)
    }

    /// The content and the revision.
    async fn read(&self) -> Result<(Value, u64), Status> {
        let request = GetSceneRequest {
            history_limit: Some(0),
            ..get_request("s", "lists")
        };
        let read = self.scenes().get_scene(request).await?.into_inner();
        Ok((parse(read.scene.unwrap().content_json()), read.revision))
    }

    async fn watch(&self, after_revision: u64) -> Result<Streaming<WatchScenesResponse>, Status> {
        let request = WatchScenesRequest {
            session_id: "s".into(),
            after_revision: Some(after_revision),
            view: WatchView::Delta.into(),
            ..Default::default()
        };
        Ok(self.scenes().watch_scenes(request).await?.into_inner())
    }

    async fn run(&self, request_id: &str, text: String) -> Result<RunSummary, Status> {
        let request = RunEditorStreamRequest {
            session_id: "s".into(),
            request_id: request_id.into(),
            source: Some(run_editor_stream_request::Source::Text(text)),
            ..Default::default()
        };
        let response = self.editor().run_editor_stream(request).await?;
        Ok(response.into_inner().summary.unwrap())
    }

    /// A stream that has started, and has been sent the beginning of a block.
    async fn stream(&self, stream_id: &str) -> Result<Live, Status> {
        let live = self.stream_without_text(stream_id).await?;
        live.send(BEGIN.into());
        Ok(live)
    }

    async fn stream_without_text(&self, stream_id: &str) -> Result<Live, Status> {
        let (requests, receiver) = mpsc::unbounded_channel();
        let first = StreamEditorRequest {
            session_id: "s".into(),
            stream_id: stream_id.into(),
            ..Default::default()
        };
        requests.send(first).unwrap();
        let receiver = UnboundedReceiverStream::new(receiver);
        let events = self.editor().stream_editor(receiver).await?.into_inner();
        let mut live = Live { requests, events };
        assert_matches!(live.next().await?, Event::Started(_));
        Ok(live)
    }
}

struct Live {
    requests: mpsc::UnboundedSender<StreamEditorRequest>,
    events: Streaming<StreamEditorResponse>,
}

impl Live {
    fn send(&self, text: String) {
        // A stream that has failed takes no more, and its next event says so.
        let _ = self.requests.send(StreamEditorRequest {
            delta: Some(Delta::Text(text)),
            ..Default::default()
        });
    }

    async fn next(&mut self) -> Result<Event, Status> {
        let message = tokio::time::timeout(PATIENCE, self.events.message()).await;
        let message = message.unwrap()?.ok_or_else(|| Status::unknown("cut off"));
        Ok(message?.event.unwrap())
    }

    /// The revision of the next record, which must have been executed.
    async fn executed(&mut self) -> Result<u64, Status> {
        loop {
            if let Event::Record(record) = self.next().await? {
                assert_eq!(record.problem, None);
                return Ok(record.revision);
            }
        }
    }
}

fn up_to(count: u64) -> Value {
    json!(Vec::from_iter(1..=count))
}
