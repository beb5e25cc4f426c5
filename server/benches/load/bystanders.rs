//! What heavy work in one session does to the writes of another.

use std::cell::Cell;
use std::time::Instant;

use futures_util::future::join_all;
use scened_client::proto::{ExportFormat, ExportTimelineRequest};
use serde_json::json;

use crate::daemon::Daemon;
use crate::measure::*;
use crate::throughput::block;

/// One caller patches its own session for as long as `work` lasts.
async fn beside(daemon: &Daemon, name: &str, work: impl Future) {
    let (mut scenes, is_done) = (daemon.client().await.scenes(), Cell::new(false));
    let stopwatch = Stopwatch::start(daemon.pid());
    let patches = async {
        let mut waits = Vec::new();
        while !is_done.get() {
            let (request, sent) = (patch_request("s-0", waits.len()), Instant::now());
            scenes.patch_scene(request).await.unwrap();
            waits.push(sent.elapsed());
        }
        waits
    };
    let (waits, ()) = tokio::join!(biased; patches, async {
        work.await;
        is_done.set(true);
    });
    let (slowest, Figures { p50, p99, .. }) = (waits.iter().copied().max(), stopwatch.stop(waits));
    let slowest = slowest.unwrap();
    println!("  {name:<28} p50 {p50:>9.2?}  p99 {p99:>9.2?}  slowest {slowest:>9.2?}");
}

pub async fn bystanders() {
    let daemon = Daemon::start();
    seed(&daemon.client().await, "s", 1, &json!({})).await;
    let (film, large) = (daemon.session("film").await, daemon.session("large").await);
    film.run(include_str!("../../src/cli/demo/scene.md"))
        .await
        .unwrap();
    let gif = ExportTimelineRequest {
        format: ExportFormat::Gif.into(),
        end: Some(1.0),
        ..Default::default()
    };
    let exports = join_all((0..8).map(|_| async { film.export(gif.clone(), drop).await.unwrap() }));
    let text = block(100_000).concat();

    beside(
        &daemon,
        "nothing",
        tokio::time::sleep(std::time::Duration::from_secs(2)),
    )
    .await;
    beside(&daemon, "eight GIF exports", exports).await;
    beside(&daemon, "a run of 100,000 records", async {
        large.run(text).await.unwrap()
    })
    .await;
    beside(&daemon, "forking that session", async {
        large.fork("copy", None).await.unwrap()
    })
    .await;
    beside(&daemon, "compacting it", async {
        large.compact(None).await.unwrap()
    })
    .await;
}
