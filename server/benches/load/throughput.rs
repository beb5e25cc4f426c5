//! How much the server does in a second.

use std::time::Instant;

use scened_client::proto::{GetSceneRequest, WatchView};
use serde_json::json;
use tokio::task::JoinSet;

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
    println!("  idle memory {:.1} MiB", memory(&daemon, "VmRSS"));
    let client = daemon.client().await;
    seed(&client, "s", 64, &json!({"status": "-".repeat(187)})).await;
    let stub = client.scenes();
    let read = move |caller, _| {
        let request = GetSceneRequest {
            session_id: format!("s-{caller}"),
            scene_id: SCENE.to_owned(),
            history_limit: Some(0),
            ..Default::default()
        };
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
                    updates.message().await.unwrap().unwrap();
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
