//! The yardstick: etcd and scened in turn, from the same generator, with default settings and
//! every write synced. It needs `etcd` on the `PATH`, such as Debian's `etcd-server`.

mod rival;
mod streams;
mod wire;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use futures_util::future::join_all;
use prost::Message;
use scened_client::proto::WatchScenesRequest;
use serde_json::json;
use tokio::task::JoinSet;

use self::rival::{Etcd, Key};
use self::wire::Rpc;
use crate::daemon::Daemon;
use crate::measure::*;

const GET: &str = "/scened.v1.SceneService/GetScene";
const PATCH: &str = "/scened.v1.SceneService/PatchScene";

/// Both servers, each holding 200 bytes under each of `names`: keys there, sessions here.
struct Pair {
    etcd: Etcd,
    daemon: Daemon,
    names: Arc<[String]>,
    /// How many the callers share.
    connections: usize,
}

impl Pair {
    async fn start(names: usize) -> Self {
        Self::start_under("", names).await
    }

    /// `launcher` is a command that becomes the one after it.
    async fn start_under(launcher: &str, names: usize) -> Self {
        let (etcd, daemon) = (Etcd::start(launcher).await, Daemon::start_under(launcher));
        let content = json!({"progress": 1_000_000_000, "status": "-".repeat(165)});
        let sessions = seed(&daemon.client().await, "s", names, &content).await;
        let names: Arc<[_]> = sessions.iter().map(|it| it.id().to_owned()).collect();
        let put = Rpc::connect(&etcd.address, rival::PUT).await;
        for name in &*names {
            put.clone().call(rival::put(name, 0)).await;
        }
        Self {
            etcd,
            daemon,
            names,
            connections: 1,
        }
    }

    /// Each caller sends `request(its name, round)` again and again, for a moment.
    async fn calls<M: Message + 'static>(
        &self,
        (address, pid): (&str, u32),
        path: &str,
        callers: usize,
        request: fn(&str, usize) -> M,
    ) -> Figures {
        let rpcs = join_all((0..self.connections).map(|_| Rpc::connect(address, path))).await;
        let names = self.names.clone();
        let call = move |caller: usize, round| {
            let rpc = rpcs[caller % rpcs.len()].clone();
            rpc.call(request(&names[caller % names.len()], round))
        };
        drive(pid, callers, BRIEF, call).await
    }

    fn theirs(&self) -> (&str, u32) {
        (&self.etcd.address, self.etcd.pid())
    }

    fn ours(&self) -> (&str, u32) {
        (&self.daemon.address, self.daemon.pid())
    }

    async fn puts(&self, callers: usize) -> Figures {
        self.calls(self.theirs(), rival::PUT, callers, rival::put)
            .await
    }

    async fn patches(&self, callers: usize) -> Figures {
        self.calls(self.ours(), PATCH, callers, patch_request).await
    }

    async fn ranges(&self, callers: usize) -> Figures {
        let range = |key: &str, _| Key { key: key.into() };
        self.calls(self.theirs(), rival::RANGE, callers, range)
            .await
    }

    async fn gets(&self, callers: usize) -> Figures {
        self.calls(self.ours(), GET, callers, |session_id, _| {
            read_request(session_id)
        })
        .await
    }

    async fn compare_writes(&self, callers: usize) {
        let title = format!("Writes by {callers} to {}", self.names.len());
        compare(&title, async || {
            (self.puts(callers).await, self.patches(callers).await)
        })
        .await;
    }

    async fn compare_records(&self) {
        compare("Records on one stream, against writes by 64", async || {
            let daemon = Daemon::start_under(&self.daemon.launcher);
            (
                self.puts(64).await,
                streams::records(&daemon, 100_000, 2048).await,
            )
        })
        .await;
    }
}

/// Prints the middle one of several runs, by the ratio of its rates.
async fn compare(title: &str, in_turn: impl AsyncFnMut() -> (Figures, Figures)) {
    let ratio = |(theirs, ours): &(Figures, Figures)| ours.per_second / theirs.per_second;
    let run = median(ratio, in_turn).await;
    println!(
        "  {title}: {:.2}x\n    etcd    {}\n    scened  {}",
        ratio(&run),
        run.0,
        run.1
    );
}

pub async fn etcd_writes() {
    let pair = Pair::start(1).await;
    // The total varies with how the kernel has cached the program's file.
    for (title, field) in [("Idle memory", "VmRSS"), ("Of that, anonymous", "RssAnon")] {
        let [theirs, ours] = [pair.theirs(), pair.ours()].map(|(_, pid)| memory(pid, field));
        println!("  {title}: etcd {theirs:.1} MiB, scened {ours:.1} MiB");
    }
    drop(pair);

    for (callers, names) in [(1, 1), (64, 64), (64, 1), (256, 256), (256, 1)] {
        Pair::start(names).await.compare_writes(callers).await;
    }
}

pub async fn etcd_reads() {
    let pair = Pair::start(64).await;
    compare("Reads by 64", async || {
        (pair.ranges(64).await, pair.gets(64).await)
    })
    .await;
}

pub async fn etcd_watchers() {
    compare("Deliveries to 1,000 watchers", deliveries).await;
}

pub async fn etcd_streams() {
    let pair = Pair::start(64).await;
    pair.compare_records().await;
    compare(
        "Closing brace to durable result, against writes by 1",
        async || {
            (
                pair.puts(1).await,
                streams::records(&Daemon::start(), 5000, 1).await,
            )
        },
    )
    .await;
    drop(pair);
    crowd(Daemon::start).await;
}

async fn crowd(start: impl Fn() -> Daemon) {
    let crowd = median(
        |it: &Figures| it.p99.as_secs_f64(),
        async || streams::crowd(start(), 1000).await,
    )
    .await;
    let cores = crowd.per_second * crowd.cpu.as_secs_f64();
    println!("  1,000 streams of 100 tokens a second: {cores:.2} cores\n    scened  {crowd}");
}

/// A connection stays on one thread, so it takes several to use more.
pub async fn threads() {
    for threads in [1, 2, 4] {
        println!("  --threads {threads}, 8 connections");
        let mut pair = Pair::start_under(&format!("env SCENED_THREADS={threads}"), 256).await;
        pair.connections = 8;
        pair.compare_writes(256).await;
    }
}

/// As on a disk that takes 5 ms to sync. It needs `strace`.
pub async fn slow_disk() {
    const DELAYING: &str = "strace --daemonize --follow-forks --seccomp-bpf --output=/dev/null \
                            --trace=fsync,fdatasync --inject=fsync,fdatasync:delay_exit=5ms";
    for callers in [1, 64, 256] {
        Pair::start_under(DELAYING, callers)
            .await
            .compare_writes(callers)
            .await;
    }
    let pair = Pair::start_under(DELAYING, 64).await;
    pair.compare_records().await;
    // The writer has the first name, and the reader the second.
    let get = |_: &str, _| read_request("s-1");
    let range = |_: &str, _| Key { key: "s-1".into() };
    compare("Reads by 1, while another name is written", async || {
        (
            tokio::join!(
                pair.calls(pair.theirs(), rival::RANGE, 1, range),
                pair.puts(1)
            )
            .0,
            tokio::join!(pair.calls(pair.ours(), GET, 1, get), pair.patches(1)).0,
        )
    })
    .await;
    drop(pair);
    crowd(|| Daemon::start_under(DELAYING)).await;
}

async fn deliveries() -> (Figures, Figures) {
    let pair = Pair::start(1).await;
    let name = &pair.names[0];
    let their_watch = rival::WatchRequest {
        create: Some(Key { key: name.clone() }),
    };
    let our_watch = WatchScenesRequest {
        session_id: name.clone(),
        ..Default::default()
    };
    let their_events = |message| rival::WatchResponse::decode(message).unwrap().events.len();
    let watch = "/scened.v1.SceneService/WatchScenes";
    (
        fan_out(
            pair.theirs(),
            (rival::WATCH, their_watch),
            their_events,
            rival::PUT,
            |round| rival::put("s-0", round),
        )
        .await,
        fan_out(
            pair.ours(),
            (watch, our_watch),
            |_| 1,
            PATCH,
            |round| patch_request("s-0", round),
        )
        .await,
    )
}

/// Eight callers write one name that a thousand watch. The wait of a watcher's nth event
/// starts when the nth write was sent.
async fn fan_out<W: Message + 'static>(
    (address, pid): (&str, u32),
    (watch_path, watch): (&str, impl Message),
    events_in: fn(Bytes) -> usize,
    write_path: &str,
    write: fn(usize) -> W,
) -> Figures {
    const WATCHERS: usize = 1000;
    const WRITES: usize = 1000;
    let sent: Arc<[OnceLock<Instant>]> = (0..WRITES).map(|_| OnceLock::new()).collect();
    let (rpc, mut watchers) = (Rpc::connect(address, watch_path).await, JoinSet::new());
    for _ in 0..WATCHERS {
        let (mut requests, mut answers) = rpc.clone().open().await;
        requests.send_last(&watch);
        // etcd's confirmation, or scened's snapshot.
        answers.next().await.unwrap();
        let sent = sent.clone();
        watchers.spawn(async move {
            let mut waits = Vec::with_capacity(WRITES);
            while waits.len() < WRITES {
                for _ in 0..events_in(answers.next().await.unwrap()) {
                    waits.push(sent[waits.len()].get().unwrap().elapsed());
                }
            }
            waits
        });
    }
    let (rpc, stopwatch) = (
        Rpc::connect(address, write_path).await,
        Stopwatch::start(pid),
    );
    let call = move |_, round| {
        sent.iter().find(|time| time.set(Instant::now()).is_ok());
        rpc.clone().call(write(round))
    };
    drive(pid, 8, Length::Calls(WRITES), call).await;
    stopwatch.stop(watchers.join_all().await.concat())
}
