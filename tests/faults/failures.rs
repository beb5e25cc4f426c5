//! A disk that fails a sync, or is full.

use std::time::Duration;

use fastrand::Rng;
use scened::error::{Code, Error, Result};
use scened::store::{Caller, Update, WatchOptions};

use crate::machine::{Crash, Machine};
use crate::{FaultyDisk, Rig};

fn cause(error: Error) -> (Code, &'static str) {
    (error.code(), error.reason())
}

fn power_cut(rig: &Rig) -> Rig {
    Rig::boot(
        rig.machine()
            .after(Crash::DropUnsynced, &mut Rng::with_seed(0)),
    )
}

async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Result<T>) -> T {
    for _ in 0..2000 {
        match attempt().await {
            Ok(value) => return value,
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
    attempt().await.unwrap()
}

#[tokio::test]
async fn a_failed_log_sync_is_not_acknowledged_shown_or_retried() {
    let rig = Rig::boot(Machine::new());
    rig.create("a", &["x"], "kept").await.unwrap();
    let before = rig.contents().await;
    let options = WatchOptions {
        after_revision: Some(1),
        ..WatchOptions::default()
    };
    let mut watch = rig.store.watch("a", options).await.unwrap();

    rig.disk.inner().failing_sync = Some(".wal/");
    let (first, dependent, clash, read) = tokio::join!(
        rig.create("a", &["y"], "lost"),
        rig.append("a", "y", "lost"),
        rig.create("a", &["y"], "taken"),
        async {
            rig.store
                .get_scene("a", "y", None, Some(0))
                .await
                .map(|read| read.revision)
        },
    );
    // Not even the error that the id is taken may tell of the lost write.
    for outcome in [first, dependent, clash, read] {
        assert_eq!(
            cause(outcome.unwrap_err()),
            (Code::Unavailable, "SYNC_FAILED")
        );
    }

    assert_eq!(rig.store.health().unwrap_err().reason(), "SYNC_FAILED");
    let later = rig.create("b", &["x"], "the next sync would succeed").await;
    assert_eq!(
        cause(later.unwrap_err()),
        (Code::Unavailable, "SYNC_FAILED")
    );
    assert_eq!(rig.contents().await, before);
    let update = tokio::time::timeout(Duration::from_millis(200), watch.next()).await;
    assert!(!matches!(update, Ok(Ok(Update::Commit(_)))));
    assert_eq!(power_cut(&rig).contents().await, before);

    // A restart sees the write in the page cache. Having shown it, it must keep it.
    let restarted = Rig::boot(rig.machine());
    restarted.append("a", "x", "more").await.unwrap();
    assert_eq!(
        power_cut(&restarted).contents().await,
        restarted.contents().await
    );
}

#[tokio::test]
async fn a_failed_checkpoint_sync_leaves_the_log_to_replay() {
    let rig = Rig::boot(Machine::new());
    rig.create("a", &["x"], "kept").await.unwrap();
    let before = rig.contents().await;
    rig.disk.inner().failing_sync = Some("scenes.jsonl");
    for _ in 0..2 {
        assert_eq!(
            rig.journal.checkpoint().unwrap_err().reason(),
            "SYNC_FAILED"
        );
    }
    assert_eq!(power_cut(&rig).contents().await, before);

    let restarted = Rig::boot(rig.machine());
    restarted.journal.checkpoint().unwrap();
    assert_eq!(power_cut(&restarted).contents().await, before);
}

#[tokio::test]
async fn a_full_disk_refuses_writes_and_allows_reads_and_deletion() {
    let rig = Rig::boot(Machine::new());
    rig.create("large", &["x"], &"secret".repeat(20_000))
        .await
        .unwrap();
    rig.create("a", &["x"], "").await.unwrap();
    rig.journal.checkpoint().unwrap();
    let capacity = Some(rig.disk.inner().used() + 100);
    rig.disk.inner().capacity = capacity;

    // Too large for the log's own room, so it fails on the spot and harms nothing.
    let before = rig.contents().await;
    let huge = rig.append("a", "x", &"-".repeat(3 << 20)).await;
    assert_eq!(
        cause(huge.unwrap_err()),
        (Code::ResourceExhausted, "DISK_FULL")
    );
    assert_eq!(rig.contents().await, before);

    // This one is durable in the log, though its session's file cannot take it.
    rig.append("a", "x", "acknowledged").await.unwrap();
    assert_eq!(rig.journal.checkpoint().unwrap_err().reason(), "DISK_FULL");
    let before = rig.contents().await;
    assert_eq!(before["a"].1[0].2, "\"acknowledged\"");
    assert_eq!(rig.store.health().unwrap_err().reason(), "DISK_FULL");
    let refused = rig.append("a", "x", "refused").await;
    assert_eq!(
        cause(refused.unwrap_err()),
        (Code::ResourceExhausted, "DISK_FULL")
    );
    assert_eq!(rig.contents().await, before);

    let disk = FaultyDisk::new(
        rig.machine()
            .after(Crash::DropUnsynced, &mut Rng::with_seed(0)),
    );
    let capacity = Some(disk.inner().used());
    disk.inner().capacity = capacity;
    for rig in [Rig::on(disk), rig] {
        assert_eq!(rig.contents().await, before);
        assert!(
            rig.store
                .delete_session("large", Caller::default())
                .await
                .unwrap()
        );
        eventually(async || rig.append("a", "x", " again").await).await;
        rig.store.health().unwrap();
        rig.journal.checkpoint().unwrap();
        let after = power_cut(&rig).contents().await;
        assert_eq!(
            (after.len(), &*after["a"].1[0].2),
            (1, "\"acknowledged again\"")
        );
        let has_secret = |file: &&[u8]| memchr::memmem::find(file, b"secretsecret").is_some();
        assert!(!rig.machine().files().iter().any(has_secret));
    }
}

#[tokio::test]
async fn a_commit_too_large_for_the_disk_leaves_its_room_to_others() {
    let rig = Rig::boot(Machine::new());
    let capacity = Some(rig.disk.inner().used() + 100_000);
    rig.disk.inner().capacity = capacity;
    let huge = rig.create("a", &["x"], &"-".repeat(2 << 20)).await;
    assert_eq!(huge.unwrap_err().reason(), "DISK_FULL");
    rig.create("a", &["x"], "small").await.unwrap();
    rig.journal.checkpoint().unwrap();
}
