//! Streams that never end, never close a record, or are never read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::*;

#[tokio::test]
async fn endless_prose_and_an_endless_record_cost_only_themselves() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let megabyte = "words ".repeat((1 << 20) / 6);
    let mut live = Live::open(&session).await;
    (0..64).for_each(|_| live.send(megabyte.clone()));
    live.send(format!(
        "\n{}{{\"op\":\"tool\",\"seq\":1,\"args\":\"",
        begin("A")
    ));
    (0..64).for_each(|_| live.send(megabyte.clone()));

    assert_eq!(stream(&session, INTRO).await.summary.executed, 4);
    assert_eq!(outcome(&live.next_record().await), "RECORD_TOO_LARGE");
    let next = record(2, "addMarker", json!({"time": 1}));
    assert_eq!(
        live.finish(format!("\n{next}{END}")).await.outcomes(),
        ["ok"]
    );
}

#[tokio::test]
async fn a_client_that_never_reads_holds_back_only_its_own_stream() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let sent = Arc::new(AtomicUsize::new(0));
    let counter = sent.clone();
    let records = (1..).map(move |seq| {
        counter.store(seq, Ordering::Relaxed);
        record(
            seq,
            "addMarker",
            json!({"time": 1, "label": "x".repeat(2000)}),
        )
    });
    let deltas = tokio_stream::iter([begin("Unread")].into_iter().chain(records.take(20_000)));
    let mut unread = session.stream(deltas).await.unwrap();

    let sent = || sent.load(Ordering::Relaxed);
    eventually(async || {
        let before = sent();
        tokio::time::sleep(Duration::from_millis(500)).await;
        before > 0 && sent() == before
    })
    .await;
    let stalled_at = sent();
    assert!(stalled_at < 10_000, "the server took {stalled_at} records");
    // On the same connection, and in the same session.
    assert_eq!(stream(&session, INTRO).await.summary.executed, 4);

    while sent() < stalled_at + 100 {
        next_event(&mut unread).await.unwrap().unwrap();
    }
}
