//! Large scenes: running one again, undoing it, and what such work costs its neighbours.

use std::cell::Cell;
use std::fmt::Write;
use std::time::{Duration, Instant};

use scened_client::Session;
use scened_client::proto::{RunSummary, StreamEditorRequest};
use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::measure::{cpu_time, median, memory};

const CLIPS: usize = 50_000;
const BEGIN: &str = "```ms-scene-v1\n{\"op\":\"begin\",\"schemaVersion\":1,\"scene\":\"Big\"}\n";

/// A track, and `clips` solid clips on it.
fn scene(clips: usize) -> String {
    let mut text = BEGIN.to_owned();
    text += r#"{"op":"tool","seq":1,"ref":"t","tool":"createTrack","args":{"type":"video"}}"#;
    for seq in 2..clips + 2 {
        let track = json!({"$ref": "t", "field": "trackId"});
        let args = json!({"trackId": track, "start": seq, "duration": 1, "color": "#336699"});
        let record = json!({"op": "tool", "seq": seq, "tool": "createSolidClip", "args": args});
        write!(text, "\n{record}").unwrap();
    }
    text + "\n{\"op\":\"end\"}\n```\n"
}

async fn stream(session: &Session, stream_id: &str, text: &str) -> RunSummary {
    let deltas: Vec<_> = text.as_bytes().chunks(4096).map(<[u8]>::to_vec).collect();
    let first = StreamEditorRequest {
        stream_id: stream_id.into(),
        ..Default::default()
    };
    let run = session.stream_with(first, tokio_stream::iter(deltas));
    run.await.unwrap().finish().await.unwrap()
}

/// The time that `work` takes, and the server's processor time.
async fn timed<T>(daemon: &Daemon, work: impl Future<Output = T>) -> [Duration; 2] {
    let (started, cpu) = (Instant::now(), cpu_time(daemon.pid()));
    work.await;
    [started.elapsed(), cpu_time(daemon.pid()) - cpu]
}

pub async fn rerun() {
    let text = scene(CLIPS);
    let rank = |times: &[[Duration; 2]; 4]| times[1][0].as_secs_f64();
    let times = median(rank, async || {
        let daemon = Daemon::start();
        let session = daemon.session("s").await;
        let run = async |stream_id| {
            let summary = stream(&session, stream_id, &text).await;
            assert_eq!(summary.executed as usize, CLIPS + 1);
        };
        [
            timed(&daemon, run("")).await,
            timed(&daemon, run("")).await,
            timed(&daemon, run("resumable")).await,
            timed(&daemon, run("resumable")).await,
        ]
    });
    let names = [
        "first run",
        "second run",
        "with a stream_id",
        "resumed at its end",
    ];
    for (name, [time, cpu]) in names.into_iter().zip(times.await) {
        let rate = CLIPS as f64 / time.as_secs_f64();
        println!("  {name:<18} {time:>9.2?}  {rate:>7.0} records/s  server cpu {cpu:>7.2?}");
    }
}

pub async fn undo() {
    for clips in [100, CLIPS] {
        let daemon = Daemon::start();
        let session = daemon.session("s").await;
        stream(&session, "", &scene(clips)).await;
        let undo = async || session.undo("").await.unwrap();
        let args = json!({"time": 1});
        session.call::<Value>("addMarker", &args).await.unwrap();
        let [call, _] = timed(&daemon, undo()).await;
        let [run, _] = timed(&daemon, undo()).await;
        println!("  {clips:>6} clips: one call {call:>9.2?}, the whole run {run:>9.2?}");
    }
}

/// The server's peak memory under each load, and the slowest call made meanwhile by another
/// agent of the same session.
pub async fn neighbours() {
    let words = "words ".repeat((64 << 20) / 6);
    let open_record = format!("{BEGIN}{{\"op\":\"tool\",\"seq\":1,\"args\":\"{words}");
    for (name, text) in [
        ("50,000 records", scene(CLIPS)),
        ("64 MiB of prose", words),
        ("an endless record", open_record),
    ] {
        let daemon = Daemon::start();
        let (session, neighbour) = (daemon.session("s").await, daemon.session("s").await);
        let (mut slowest, running) = (Duration::ZERO, Cell::new(true));
        let run = async {
            stream(&session, "", &text).await;
            running.set(false);
        };
        // The last call is seen through, since it waits for the block to be stored.
        let calls = async {
            while running.get() {
                let args = json!({"time": 1});
                let call = async { neighbour.call::<Value>("addMarker", &args).await.unwrap() };
                slowest = slowest.max(timed(&daemon, call).await[0]);
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::join!(run, calls);
        let peak = memory(daemon.pid(), "VmHWM");
        println!("  {name:<18} peak {peak:>4.0} MiB  slowest other call {slowest:>8.2?}");
    }
}
