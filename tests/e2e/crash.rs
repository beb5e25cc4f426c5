//! `kill -9` under load loses no acknowledged write, and doubles none.
//!
//! `SCENED_KILL_ROUNDS=200` makes it a long run.

use std::time::Duration;

use fastrand::Rng;
use scened_client::Session;
use scened_client::proto::{PatchMode, PatchSceneRequest};
use serde_json::json;
use tokio::task::JoinSet;

use crate::daemon::Daemon;
use crate::helpers::*;

const WRITERS: usize = 12;
const SESSIONS: usize = 4;

/// Appends 0, 1, 2 and so on to its own scene until a call fails. Returns the number of that one.
async fn write_until_killed(session: Session, writer: usize, mut next: u64) -> u64 {
    loop {
        // The padding fills the log, so that kills also land in checkpoints and snapshots.
        let patch = json!([
            {"op": "add", "path": "/numbers/-", "value": next},
            {"op": "add", "path": "/padding", "value": "-".repeat(next as usize % 7 * 1500)},
        ]);
        let request = session
            .patch_request(&writer.to_string(), PatchMode::JsonPatch, &patch)
            .unwrap();
        let request = PatchSceneRequest {
            request_id: format!("{writer}-{next}"),
            ..request
        };
        match session.send_patch(request).await {
            Ok(handle) => assert_eq!(handle.version, next + 2),
            Err(error) => {
                assert_eq!(error.reason(), None, "{error}");
                return next;
            }
        }
        next += 1;
    }
}

#[tokio::test]
async fn no_acknowledged_write_is_lost() {
    let rounds = std::env::var("SCENED_KILL_ROUNDS").map_or(15, |rounds| rounds.parse().unwrap());
    let rng = &mut Rng::with_seed(9);
    let mut daemon = Daemon::start();
    let session_id = |writer| format!("s{}", writer % SESSIONS);
    for writer in 0..WRITERS {
        let session = daemon.session(&session_id(writer)).await;
        session
            .create_as(&writer.to_string(), "", &json!({"numbers": []}))
            .await
            .unwrap();
    }

    let mut acknowledged = [0; WRITERS];
    for round in 0..rounds {
        let client = daemon.client().await;
        let mut writers = JoinSet::new();
        for (writer, next) in acknowledged.into_iter().enumerate() {
            let session = client.session(session_id(writer));
            writers.spawn(async move { (writer, write_until_killed(session, writer, next).await) });
        }
        let compacting = client.clone();
        let compaction =
            tokio::spawn(async move { compacting.session(session_id(round)).compact(None).await });
        tokio::time::sleep(Duration::from_millis(rng.u64(5..400))).await;
        daemon.crash_and_restart();
        compaction.await.unwrap().ok();

        let client = daemon.client().await;
        for (writer, count) in writers.join_all().await {
            acknowledged[writer] = count;
            let scene = content(&client.session(session_id(writer)), &writer.to_string()).await;
            let numbers: Vec<u64> = serde_json::from_value(scene["numbers"].clone()).unwrap();
            let stored = numbers.len() as u64;
            assert!(
                (count..=count + 1).contains(&stored),
                "round {round}: {stored} of {count}"
            );
            assert!(numbers.into_iter().eq(0..stored), "round {round}");
        }
    }
    let writes: u64 = acknowledged.iter().sum();
    println!("{writes} acknowledged writes survived {rounds} kills");
    assert!(writes > rounds as u64);
    daemon.kill();
    daemon.check();
}
