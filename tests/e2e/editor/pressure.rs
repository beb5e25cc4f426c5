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

#[tokio::test]
async fn a_flood_that_a_shutdown_ends_is_told_of_every_record_that_ran() {
    let mut daemon = Daemon::start();
    let records = (1..).map(|seq| record(seq, "addMarker", json!({"time": 1})));
    let deltas = tokio_stream::iter([begin("Flood")].into_iter().chain(records));
    let mut flood = daemon.session("s").await.stream(deltas).await.unwrap();
    let mut told = 0;
    let mut read = async |until| {
        while told < until {
            if let Event::Record(result) = next_event(&mut flood).await?.unwrap() {
                told = result.seq;
            }
        }
        Ok::<_, scened_client::Error>(())
    };
    read(1000).await.unwrap();
    let (ending, status) = tokio::join!(read(u64::MAX), daemon.terminate());
    refused(ending, Code::Unavailable, "SHUTTING_DOWN");
    assert!(status.success());

    daemon.launch();
    let timeline = content(&daemon.session("s").await, "comp-1").await;
    assert_eq!(timeline["markers"].as_object().unwrap().len() as u64, told);
}
