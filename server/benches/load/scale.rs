//! Whether cost follows the change, and not the history, the scene or the number of sessions.

use std::time::Instant;

use scened_client::proto::{
    CompactSessionRequest, ForkSessionRequest, GetSceneRequest, ListSceneEventsRequest,
    ListSessionsRequest, PatchMode, WatchView,
};
use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::measure::*;

const SAMPLE: Length = Length::Calls(3000);

async fn timed<T, E: std::fmt::Debug>(what: &str, work: impl Future<Output = Result<T, E>>) -> T {
    let started = Instant::now();
    let value = work.await.unwrap();
    println!("  {what:<44} {:.1?}", started.elapsed());
    value
}

pub async fn history() {
    let mut daemon = Daemon::start();
    let client = daemon.client().await;
    let sessions = seed(&client, "s", 1, &json!({})).await;
    let _never_read = daemon
        .session("s-0")
        .await
        .watch(WatchView::Content, None)
        .await
        .unwrap();

    let mut events = 1;
    for target in [100, 250_000, 1_000_000] {
        patch(
            &daemon,
            &client,
            &sessions,
            64,
            Length::Calls(target - events),
        )
        .await;
        let figures =
            median_rate(async || patch(&daemon, &client, &sessions, 1, SAMPLE).await).await;
        events = sessions[0]
            .get::<Value>(SCENE)
            .await
            .unwrap()
            .handle
            .version as usize;
        println!(
            "  from {target:>7} events  {figures}  memory {:.1} MiB",
            memory(daemon.pid(), "VmRSS")
        );
    }

    patch(&daemon, &client, &sessions, 64, BRIEF).await;
    daemon.kill();
    let first_answer = async {
        daemon.launch();
        daemon.session("s-0").await.get::<Value>(SCENE).await
    };
    timed("from start to first answer, after kill -9", first_answer).await;

    let client = daemon.client().await;
    let (session, mut stub) = (client.session("s-0"), client.scenes());
    let (session_id, scene_id) = (|| "s-0".to_owned(), || SCENE.to_owned());
    timed(
        "read version 500,000",
        session.get_at::<Value>(SCENE, 500_000),
    )
    .await;
    let request = GetSceneRequest {
        session_id: session_id(),
        scene_id: scene_id(),
        ..Default::default()
    };
    timed("read with 1 MiB of history", stub.get_scene(request)).await;
    let request = ListSceneEventsRequest {
        session_id: session_id(),
        scene_id: scene_id(),
        after_sequence: 500_000,
        ..Default::default()
    };
    timed(
        "list 1,000 events from the middle",
        stub.list_scene_events(request),
    )
    .await;
    let catch_up = async {
        let mut updates = session.watch(WatchView::Delta, Some(500_000)).await?;
        for _ in 0..100_000 {
            updates.next().await?;
        }
        Ok::<_, scened_client::Error>(())
    };
    timed("catch up on 100,000 commits as DELTA", catch_up).await;
    let request = ForkSessionRequest {
        session_id: session_id(),
        new_session_id: "fork".into(),
        ..Default::default()
    };
    timed("fork", stub.fork_session(request)).await;
    let request = CompactSessionRequest {
        session_id: session_id(),
        ..Default::default()
    };
    timed("compact", stub.compact_session(request)).await;
}

/// An object of about `bytes`, a third each in keys, rows and text.
fn content(bytes: usize) -> Value {
    let row = |n| json!({"id": n, "label": format!("row number {n}"), "value": n as f64 / 7.0});
    let mut content: Value = (0..bytes / 3 / 70)
        .map(|n| (format!("key-{n}"), row(n)))
        .collect();
    content["rows"] = (0..bytes / 3 / 60).map(row).collect();
    content["text"] = "lorem ".repeat(bytes / 18).into();
    content
}

pub async fn scene_size() {
    let patches = [
        (PatchMode::ShallowMerge, json!({"status": "-".repeat(187)})),
        (
            PatchMode::MergePatch,
            json!({"key-1": {"label": "new", "value": null}}),
        ),
        (PatchMode::Append, json!({"/text": "token ", "/rows": [1]})),
        (
            PatchMode::JsonPatch,
            json!([
                {"op": "move", "from": "/key-2", "path": "/moved"},
                {"op": "move", "from": "/moved", "path": "/key-2"},
                {"op": "move", "from": "/rows/0", "path": "/rows/-"},
            ]),
        ),
    ];
    let daemon = Daemon::start();
    let client = daemon.client().await;
    for (index, (mode, patch)) in patches.iter().enumerate() {
        for (name, bytes) in [("1 KB", 1000), ("10 MB", 10_000_000)] {
            let session = seed(&client, &format!("s{index}-{bytes}"), 1, &content(bytes))
                .await
                .remove(0);
            let request = session.patch_request(SCENE, *mode, patch).unwrap();
            let call = move |_, _| {
                let (session, request) = (session.clone(), request.clone());
                async move { drop(session.send_patch(request).await.unwrap()) }
            };
            let figures =
                median_rate(async || drive(daemon.pid(), 1, SAMPLE, call.clone()).await).await;
            println!("  {:<12} {name:>5}  {figures}", format!("{mode:?}"));
        }
    }
}

pub async fn sessions() {
    const SESSIONS: usize = 10_000;
    let mut daemon = Daemon::stopped(&[]);
    daemon.ulimit("-n 1024");
    daemon.launch();
    let client = daemon.client().await;
    let sessions = seed(&client, "s", SESSIONS, &content(2000)).await;
    let figures = patch(
        &daemon,
        &client,
        &sessions,
        64,
        Length::Calls(SESSIONS * 20),
    )
    .await;
    println!("  {SESSIONS} sessions of 2 KB in turn, 64 callers  {figures}");
    let list = ListSessionsRequest {
        page_size: SESSIONS as u32,
        ..Default::default()
    };
    timed("list them", client.scenes().list_sessions(list)).await;
    println!("  peak memory {:.1} MiB", memory(daemon.pid(), "VmHWM"));
    let stop = async {
        daemon.stop().await;
        Ok::<_, ()>(())
    };
    timed("shut down", stop).await;
    let exported = sessions
        .iter()
        .filter(|session| daemon.session_file(session.id(), "scenes.json").exists());
    println!("  {} have their scenes.json", exported.count());
}
