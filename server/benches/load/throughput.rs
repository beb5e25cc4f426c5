//! How much the server does in a second.

use std::time::{Duration, Instant};

use scened_client::proto::WatchView;
use scened_client::proto::stream_editor_response::Event;
use serde_json::json;
use tokio::task::JoinSet;
use tokio_stream::wrappers::ReceiverStream;

use crate::daemon::Daemon;
use crate::measure::*;

pub async fn patches() {
    for (callers, sessions) in [(1, 1), (64, 64), (64, 1), (256, 256), (256, 1)] {
        let daemon = Daemon::start();
        let client = daemon.client().await;
        let seeded = seed(&client, "s", sessions, &json!({})).await;
        let figures = median_rate(async || patch(&daemon, &client, &seeded, callers, BRIEF).await);
        println!(
            "  {callers:>3} callers, {sessions:>3} sessions  {}",
            figures.await
        );
    }
}

pub async fn reads() {
    let daemon = Daemon::start();
    println!("  idle memory {:.1} MiB", memory(daemon.pid(), "VmRSS"));
    let client = daemon.client().await;
    seed(&client, "s", 64, &json!({"status": "-".repeat(187)})).await;
    let stub = client.scenes();
    let read = move |caller, _| {
        let request = read_request(&format!("s-{caller}"));
        let mut stub = stub.clone();
        async move { drop(stub.get_scene(request).await.unwrap()) }
    };
    let figures = median_rate(async || drive(daemon.pid(), 64, BRIEF, read.clone()).await).await;
    println!("   64 callers, no history    {figures}");
}

pub async fn watchers() {
    const WATCHERS: usize = 1000;
    const COMMITS: usize = 1000;
    let run = async || {
        let daemon = Daemon::start();
        let (writer, readers) = (daemon.client().await, daemon.client().await);
        let sessions = seed(&writer, "s", 1, &json!({})).await;
        let mut watchers = JoinSet::new();
        for _ in 0..WATCHERS {
            let mut updates = readers
                .session("s-0")
                .watch(WatchView::Patch, Some(1))
                .await
                .unwrap();
            watchers.spawn(async move {
                for _ in 0..COMMITS {
                    updates.next().await.unwrap();
                }
            });
        }
        let started = Instant::now();
        patch(&daemon, &writer, &sessions, 8, Length::Calls(COMMITS)).await;
        watchers.join_all().await;
        (WATCHERS * COMMITS) as f64 / started.elapsed().as_secs_f64()
    };
    println!(
        "  {WATCHERS} watchers, 8 writers  {:.0} deliveries/s",
        median(|rate| *rate, run).await
    );
}

/// A block of `count` records that make clips, animate them and mark them.
pub fn block(count: usize) -> Vec<String> {
    let record = |seq: usize| {
        let (clip, time) = (seq - (seq - 1) % 4, seq as f64 / 8.0);
        let clip = format!(r#""clipId":{{"$ref":"s{clip}","field":"clipId"}}"#);
        let (tool, args) = match seq % 4 {
            1 => (
                "createSolidClip",
                format!(r##""start":{time},"duration":2,"color":"#336699","name":"Shot {seq}""##),
            ),
            2 => (
                "addKeyframe",
                format!(r#"{clip},"keys":{{"opacity":[[0,0,"ease-out"],[0.5,1]]}}"#),
            ),
            3 => (
                "addKeyframe",
                format!(r#"{clip},"property":"position.x","time":1,"value":120"#),
            ),
            _ => (
                "addMarker",
                format!(r#""time":{time},"label":"Beat {seq}""#),
            ),
        };
        format!(r#"{{"op":"tool","seq":{seq},"tool":"{tool}","args":{{{args}}}}}"#) + "\n"
    };
    let begin = "```ms-scene-v1\n{\"op\":\"begin\",\"schemaVersion\":1,\"scene\":\"Bench\"}\n";
    let end = format!("{{\"op\":\"end\",\"lastSeq\":{count}}}\n```\n");
    [begin.to_owned()]
        .into_iter()
        .chain((1..=count).map(record))
        .chain([end])
        .collect()
}

/// One long stream's records a second, and the server's processor time for each. A delta has
/// so many `bytes`, or else a record.
pub async fn record_rate(daemon: &Daemon, bytes: Option<usize>) -> (f64, Duration) {
    const RECORDS: usize = 100_000;
    let (session, lines) = (daemon.session("s").await, block(RECORDS));
    let deltas: Vec<Vec<u8>> = match bytes {
        Some(bytes) => lines
            .concat()
            .as_bytes()
            .chunks(bytes)
            .map(Vec::from)
            .collect(),
        None => lines.into_iter().map(String::into_bytes).collect(),
    };
    let started = Instant::now();
    let run = session.stream(tokio_stream::iter(deltas)).await.unwrap();
    assert_eq!(run.finish().await.unwrap().executed as usize, RECORDS);
    (
        RECORDS as f64 / started.elapsed().as_secs_f64(),
        cpu_time(daemon.pid()) / RECORDS as u32,
    )
}

pub async fn records() {
    for (name, bytes) in [("a record", None), ("4 bytes", Some(4))] {
        let run = async || record_rate(&Daemon::start(), bytes).await;
        let (rate, cpu) = median(|run: &(f64, _)| run.0, run).await;
        println!("  one stream, {name:<8} a delta  {rate:>7.0} records/s  server cpu {cpu:.1?}");
    }

    let daemon = Daemon::start();
    let (deltas, receiver) = tokio::sync::mpsc::channel(1);
    let session = daemon.session("s").await;
    let mut run = session.stream(ReceiverStream::new(receiver)).await.unwrap();
    let mut waits = Vec::new();
    for line in block(5000) {
        let (is_record, sent) = (line.starts_with(r#"{"op":"tool""#), Instant::now());
        deltas.send(line).await.unwrap();
        if is_record {
            while !matches!(run.next().await.unwrap().unwrap(), Event::Record(_)) {}
            waits.push(sent.elapsed());
        }
    }
    waits.sort_unstable();
    let [p50, p99] = [50, 99].map(|percent| waits[waits.len() * percent / 100]);
    println!("  closing brace to durable result  p50 {p50:.0?}  p99 {p99:.0?}");
}
