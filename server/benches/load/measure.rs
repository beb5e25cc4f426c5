//! The load generator, and readings of the server process.

use std::fmt;
use std::time::{Duration, Instant};

use scened_client::proto::patch_scene_request::PatchForm;
use scened_client::proto::{GetSceneRequest, PatchMode, PatchSceneRequest};
use scened_client::{Client, Session};
use tokio::task::JoinSet;

use crate::daemon::Daemon;

pub const SCENE: &str = "scene";
const RUNS: usize = 5;

#[derive(Clone, Copy)]
pub enum Length {
    Time(Duration),
    Calls(usize),
}

pub const BRIEF: Length = Length::Time(Duration::from_secs(2));

pub struct Figures {
    pub per_second: f64,
    pub p50: Duration,
    pub p99: Duration,
    /// The server's processor time for one call.
    pub cpu: Duration,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            per_second,
            p50,
            p99,
            cpu,
        } = self;
        write!(
            f,
            "{per_second:>7.0}/s  p50 {p50:>8.2?}  p99 {p99:>8.2?}  server cpu {cpu:>7.1?}"
        )
    }
}

#[derive(Clone, Copy)]
pub struct Stopwatch {
    server_pid: u32,
    started: Instant,
    cpu_before: Duration,
}

impl Stopwatch {
    pub fn start(server_pid: u32) -> Self {
        Self {
            server_pid,
            cpu_before: cpu_time(server_pid),
            started: Instant::now(),
        }
    }

    /// The figures of calls that took these times.
    pub fn stop(self, mut latencies: Vec<Duration>) -> Figures {
        let (elapsed, calls) = (self.started.elapsed(), latencies.len());
        let cpu = (cpu_time(self.server_pid) - self.cpu_before) / calls as u32;
        latencies.sort_unstable();
        Figures {
            per_second: calls as f64 / elapsed.as_secs_f64(),
            p50: latencies[calls / 2],
            p99: latencies[calls * 99 / 100],
            cpu,
        }
    }
}

/// Runs `callers` loops of `call(caller, round)`, each waiting for its last answer.
pub async fn drive<F>(
    server_pid: u32,
    callers: usize,
    length: Length,
    call: impl Fn(usize, usize) -> F + Clone + Send + 'static,
) -> Figures
where
    F: Future<Output = ()> + Send,
{
    let stopwatch = Stopwatch::start(server_pid);
    let mut loops = JoinSet::new();
    for caller in 0..callers {
        let call = call.clone();
        loops.spawn(async move {
            let mut latencies = Vec::new();
            while match length {
                Length::Time(time) => stopwatch.started.elapsed() < time,
                Length::Calls(calls) => latencies.len() * callers + caller < calls,
            } {
                let sent = Instant::now();
                call(caller, latencies.len()).await;
                latencies.push(sent.elapsed());
            }
            latencies
        });
    }
    stopwatch.stop(loops.join_all().await.concat())
}

/// The middle one of several runs, by `rank`.
pub async fn median<T>(rank: impl Fn(&T) -> f64, mut run: impl AsyncFnMut() -> T) -> T {
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        runs.push(run().await);
    }
    runs.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    runs.swap_remove(RUNS / 2)
}

pub async fn median_rate(run: impl AsyncFnMut() -> Figures) -> Figures {
    median(|figures: &Figures| figures.per_second, run).await
}

/// 200 bytes of JSON.
pub fn payload(round: usize) -> String {
    let status = "-".repeat(165);
    format!(
        r#"{{"progress":{},"status":"{status}"}}"#,
        1_000_000_000 + round
    )
}

pub fn patch_request(session_id: &str, round: usize) -> PatchSceneRequest {
    PatchSceneRequest {
        session_id: session_id.to_owned(),
        scene_id: SCENE.to_owned(),
        agent_id: "agent".to_owned(),
        mode: PatchMode::ShallowMerge.into(),
        patch_form: Some(PatchForm::PatchJson(payload(round))),
        ..Default::default()
    }
}

pub fn read_request(session_id: &str) -> GetSceneRequest {
    GetSceneRequest {
        session_id: session_id.to_owned(),
        scene_id: SCENE.to_owned(),
        history_limit: Some(0),
        ..Default::default()
    }
}

/// Patches the scene of each caller's session.
pub async fn patch(
    daemon: &Daemon,
    client: &Client,
    sessions: &[Session],
    callers: usize,
    length: Length,
) -> Figures {
    let ids: std::sync::Arc<[String]> = sessions
        .iter()
        .map(|session| session.id().to_owned())
        .collect();
    let stub = client.scenes();
    drive(daemon.pid(), callers, length, move |caller, round| {
        let request = patch_request(&ids[(caller + round * callers) % ids.len()], round);
        let mut stub = stub.clone();
        async move { drop(stub.patch_scene(request).await.unwrap()) }
    })
    .await
}

/// Sessions named `prefix` and a number, each with one scene.
pub async fn seed(
    client: &Client,
    prefix: &str,
    count: usize,
    content: &serde_json::Value,
) -> Vec<Session> {
    let sessions: Vec<_> = (0..count)
        .map(|n| client.session(format!("{prefix}-{n}")))
        .collect();
    for batch in sessions.chunks(64) {
        let creations = batch
            .iter()
            .map(|session| session.create_as(SCENE, "bench", content));
        futures_util::future::try_join_all(creations).await.unwrap();
    }
    sessions
}

/// A line of the kernel's status of the server, such as `VmRSS`, in MiB.
pub fn memory(pid: u32, name: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

pub fn cpu_time(pid: u32) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let ticks = stat
        .split_whitespace()
        .skip(13)
        .take(2)
        .map(|n| n.parse::<u64>().unwrap());
    Duration::from_millis(ticks.sum::<u64>() * 10)
}
