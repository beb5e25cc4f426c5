//! What the Rust client's layer costs over bare stubs, and how long a subcommand takes.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use scened_client::proto::editor_service_client::EditorServiceClient;
use scened_client::proto::patch_scene_request::PatchForm;
use scened_client::proto::scene_service_client::SceneServiceClient;
use scened_client::proto::stream_editor_request::Delta;
use scened_client::proto::stream_editor_response::Event;
use scened_client::proto::{GetSceneRequest, PatchMode, PatchSceneRequest, StreamEditorRequest};
use scened_client::{Client, Session};
use serde_json::{Value, json};
use tokio_stream::StreamExt;
use tonic::transport::Channel;

use crate::daemon::Daemon;
use crate::measure::{Length, SCENE, drive};
use crate::throughput::block;

/// The ways take turns, so that a change in the machine's mood falls on all alike.
const ROUNDS: usize = 15;
const RECORDS: usize = 5000;

/// Each does the same job, from a serde value to a serde value.
#[derive(Clone)]
enum Way {
    Stubs(Channel),
    /// With the ids that the layer sends, and that the server has to journal.
    StubsWithIds(Channel),
    Layer,
}

pub async fn layer() {
    println!(
        "  {:<26}{:>13}{:>19}{:>20}",
        "", "layer", "time over stubs", "over stubs with ids"
    );
    for callers in [1, 64] {
        let calls = if callers == 1 { 1000 } else { 8000 };
        let (patches, reads) = (
            format!("patches, {callers} callers"),
            format!("reads, {callers} callers"),
        );
        let repeat = Length::Calls(calls);
        compare(&patches, calls, async |daemon, way, session| {
            let patch = move |_, round| patch(way.clone(), session.clone(), round);
            drive(daemon.pid(), callers, repeat, patch).await;
        })
        .await;
        compare(&reads, calls, async |daemon, way, session| {
            let read = move |_, _| read(way.clone(), session.clone());
            drive(daemon.pid(), callers, repeat, read).await;
        })
        .await;
    }
    let lines = block(RECORDS);
    let records = Vec::from_iter(lines.iter().map(|line| line.clone().into_bytes()));
    let tokens = Vec::from_iter(lines.concat().as_bytes().chunks(4).map(Vec::from));
    for (name, deltas) in [
        ("stream, a record a delta", records),
        ("stream, 4 bytes a delta", tokens),
    ] {
        compare(name, RECORDS, async |_, way, session| {
            stream(way, session, deltas.clone()).await
        })
        .await;
    }
}

/// Prints the layer's rate, and the median of what it takes over each other way in a round.
async fn compare(name: &str, count: usize, work: impl AsyncFn(&Daemon, Way, Session)) {
    let daemon = Daemon::start();
    let url = format!("http://{}", daemon.address);
    let client = Client::connect(&url).await.unwrap();
    let channel = Channel::from_shared(url).unwrap().connect().await.unwrap();
    let ways = [
        Way::Stubs(channel.clone()),
        Way::StubsWithIds(channel),
        Way::Layer,
    ];
    let mut rounds = [[0.0; 3]; ROUNDS];
    for (round, seconds) in rounds.iter_mut().enumerate() {
        for way in (0..3).map(|turn| (round + turn) % 3) {
            let session = client.session(format!("s-{round}-{way}"));
            session
                .create_as(SCENE, "bench", &payload(0))
                .await
                .unwrap();
            let started = Instant::now();
            work(&daemon, ways[way].clone(), session.clone()).await;
            seconds[way] = started.elapsed().as_secs_f64();
            session.delete_session().await.unwrap();
        }
    }
    let median = |figure: &dyn Fn([f64; 3]) -> f64| {
        let mut figures = rounds.map(figure);
        figures.sort_by(f64::total_cmp);
        figures[ROUNDS / 2]
    };
    let rate = median(&|seconds| count as f64 / seconds[2]);
    let [bare, with_ids] = [0, 1].map(|way| median(&|it| (it[2] / it[way] - 1.0) * 100.0));
    println!("  {name:<26}{rate:>11.0}/s{bare:>+18.1}%{with_ids:>+19.1}%");
}

fn payload(round: usize) -> Value {
    json!({"progress": 1_000_000_000 + round, "status": "-".repeat(165)})
}

impl Way {
    fn id(&self) -> String {
        static IDS: AtomicU64 = AtomicU64::new(0);
        match self {
            Self::StubsWithIds(_) => format!("{:020x}", IDS.fetch_add(1, Ordering::Relaxed)),
            _ => String::new(),
        }
    }
}

async fn patch(way: Way, session: Session, round: usize) {
    let (mode, patch, request_id) = (PatchMode::ShallowMerge, payload(round), way.id());
    let (Way::Stubs(channel) | Way::StubsWithIds(channel)) = way else {
        return drop(session.patch(SCENE, mode, &patch).await.unwrap());
    };
    let request = PatchSceneRequest {
        session_id: session.id().into(),
        scene_id: SCENE.into(),
        mode: mode.into(),
        patch_form: Some(PatchForm::PatchJson(serde_json::to_string(&patch).unwrap())),
        request_id,
        ..Default::default()
    };
    SceneServiceClient::new(channel)
        .patch_scene(request)
        .await
        .unwrap();
}

async fn read(way: Way, session: Session) {
    let (Way::Stubs(channel) | Way::StubsWithIds(channel)) = way else {
        return drop(session.get::<Value>(SCENE).await.unwrap());
    };
    let request = GetSceneRequest {
        session_id: session.id().into(),
        scene_id: SCENE.into(),
        history_limit: Some(0),
        ..Default::default()
    };
    let response = SceneServiceClient::new(channel).get_scene(request).await;
    let scene = response.unwrap().into_inner().scene.unwrap();
    serde_json::from_str::<Value>(scene.content_json()).unwrap();
}

async fn stream(way: Way, session: Session, deltas: Vec<Vec<u8>>) {
    let (deltas, stream_id) = (tokio_stream::iter(deltas), way.id());
    let (Way::Stubs(channel) | Way::StubsWithIds(channel)) = way else {
        let summary = session.stream(deltas).await.unwrap().finish().await;
        return assert_eq!(summary.unwrap().executed as usize, RECORDS);
    };
    let first = StreamEditorRequest {
        session_id: session.id().into(),
        stream_id,
        ..Default::default()
    };
    let rest = deltas.map(|delta| StreamEditorRequest {
        delta: Some(Delta::Data(delta)),
        ..Default::default()
    });
    let mut stub = EditorServiceClient::new(channel);
    let events = stub
        .stream_editor(tokio_stream::once(first).chain(rest))
        .await;
    let (mut events, mut executed) = (events.unwrap().into_inner(), 0);
    while let Some(response) = events.message().await.unwrap() {
        if let Some(Event::Finished(summary)) = response.event {
            executed = summary.executed;
        }
    }
    assert_eq!(executed as usize, RECORDS);
}

/// From the start of the process to its end.
pub async fn subcommands() {
    const STARTS: usize = 200;
    let daemon = Daemon::start();
    let session = daemon.session("default").await;
    session
        .create_as(SCENE, "bench", &payload(0))
        .await
        .unwrap();
    for arguments in [
        &["get", SCENE][..],
        &["patch", SCENE, r#"{"progress":1}"#],
        &["list"],
        &["tool", "addMarker", r#"{"time":1}"#],
        &["stream"],
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scened"));
        command.env_clear().env("SCENED_SERVER", &daemon.address);
        command
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        let mut times: [Duration; STARTS] = std::array::from_fn(|_| {
            let started = Instant::now();
            assert!(command.status().unwrap().success());
            started.elapsed()
        });
        times.sort_unstable();
        let [p50, p99] = [50, 99].map(|percent| times[STARTS * percent / 100]);
        println!(
            "  scened {:<8} p50 {p50:>8.2?}  p99 {p99:>8.2?}",
            arguments[0]
        );
    }
}
