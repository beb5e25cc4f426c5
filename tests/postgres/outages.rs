//! The database, or the way to it, fails.

use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use tonic_health::ServingStatus;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::proxy::MARKED;
use crate::*;

async fn await_health(lists: &Lists, status: ServingStatus) {
    let mut health = HealthClient::new(lists.0.clone());
    eventually(async || {
        let answer = health.check(HealthCheckRequest::default()).await.unwrap();
        answer.get_ref().status() == status.into()
    })
    .await;
}

/// Checks a replica while its database is away, and after it is back.
async fn outlasts(database: &Database, fail: impl AsyncFnOnce(), mend: impl AsyncFnOnce()) {
    let daemon = Daemon::replica(database);
    let lists = Lists::create(&daemon).await;
    let mut updates = lists.watch(1).await.unwrap();
    let mut live = lists.stream("").await.unwrap();
    live.send(record("live", 1));
    live.executed().await.unwrap();

    fail().await;
    // Were they to time out one after the other, the last would outlast the test's patience.
    let writes = join_all((1..=100).map(|number| lists.push("lost", number)));
    let (writes, read) = tokio::join!(writes, lists.read());
    let listing = lists
        .scenes()
        .list_sessions(ListSessionsRequest::default())
        .await;
    let errors = writes.into_iter().map(Result::unwrap_err);
    for status in errors.chain([read.unwrap_err(), listing.unwrap_err()]) {
        assert_eq!(status.code(), Code::Unavailable, "{status}");
    }
    await_health(&lists, ServingStatus::NotServing).await;

    mend().await;
    await_health(&lists, ServingStatus::Serving).await;
    live.send(record("live", 2));
    assert_eq!(live.executed().await.unwrap(), 3);
    assert_eq!(lists.read().await.unwrap(), (json!({"live": [1, 2]}), 3));
    for revision in [2, 3] {
        assert_eq!(next_commit(&mut updates).await.revision, revision);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_stopped_database_is_unavailable_until_it_starts() {
    let (cluster, database) = Cluster::start();
    let stop = async || cluster.control("stop --mode fast").await;
    outlasts(&database, stop, async || cluster.control("start").await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_hung_database_is_unavailable_until_it_answers() {
    let (_, database) = Cluster::start();
    let (proxied, faults) = proxy::before(&database);
    let freeze = async |frozen| _ = faults.frozen.send_replace(frozen);
    outlasts(&proxied, || freeze(true), || freeze(false)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_connection_is_cut_is_stored_once_and_acknowledged() {
    let (_, database) = Cluster::start();
    let (proxied, faults) = proxy::before(&database);
    let daemon = Daemon::replica(&proxied);
    let lists = Lists::create(&daemon).await;
    for (fault, number) in [(&faults.lose_answer, 1), (&faults.lose_statement, 2)] {
        fault.store(true, Ordering::Relaxed);
        assert_eq!(lists.push(MARKED, number).await.unwrap(), number + 1);
        assert!(!fault.load(Ordering::Relaxed), "the fault did not strike");
    }
    let [other] = replicas(&database);
    let stored = Lists::on(&other).read().await.unwrap();
    assert_eq!(stored, (json!({MARKED: [1, 2]}), 3));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_that_is_cut_off_loses_its_lease_and_its_unstored_work() {
    const RECORDS: u64 = 3000;
    let (_, database) = Cluster::start();
    let (proxied, faults) = proxy::before(&database);
    let (one, two) = (Daemon::replica(&proxied), Daemon::replica(&database));
    let (cut_off, other) = (Lists::create(&one).await, Lists::on(&two));
    let mut updates = cut_off.watch(1).await.unwrap();
    let mut live = cut_off.stream("").await.unwrap();
    (1..=RECORDS).for_each(|seq| live.send(record("live", seq)));
    live.executed().await.unwrap();

    faults.frozen.send_replace(true);
    other.push("other", 1).await.unwrap();
    let mut acknowledged = 1;
    let status = loop {
        match live.executed().await {
            Ok(_) => acknowledged += 1,
            Err(status) => break status,
        }
    };
    assert_eq!(status.code(), Code::Unavailable, "{status}");
    faults.frozen.send_replace(false);

    eventually(async || cut_off.push("other", 2).await.is_ok()).await;
    let (content, revision) = other.read().await.unwrap();
    assert!(revision - 3 >= acknowledged);
    assert_eq!(
        content,
        json!({"live": up_to(revision - 3), "other": [1, 2]})
    );
    let mut mirror = json!({});
    for expected in 2..=revision {
        assert_eq!(
            chaos::apply(&mut mirror, next_commit(&mut updates).await),
            expected
        );
    }
    assert_eq!(mirror, content);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn missing_rows_are_damage_and_not_an_older_session() {
    let (_, database) = Cluster::start();
    let mut daemon = Daemon::replica(&database);
    Lists::create(&daemon).await.push("x", 1).await.unwrap();
    database.sql("delete from scened_chunks where start > 0");
    daemon.restart().await;
    refused(
        Lists::on(&daemon).read().await,
        Code::DataLoss,
        "DATA_DAMAGED",
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_run_that_another_replica_finished_does_not_go_on_when_its_own_wakes() {
    const RECORDS: u64 = 4000;
    let (_, database) = Cluster::start();
    let [sleeper, other] = replicas(&database);
    let (first, second) = (Lists::create(&sleeper).await, Lists::on(&other));
    let signal = |signal| kill_process(Pid::from_raw(sleeper.pid() as i32).unwrap(), signal);
    let run = async |lists: &Lists| lists.run("once", block("run", RECORDS)).await;
    let take_over = async {
        let mut updates = second.watch(1).await.unwrap();
        next_commit(&mut updates).await;
        // Another writer makes it let go of the session, so that it hangs between two turns.
        second.push("other", 1).await.unwrap();
        signal(Signal::STOP).unwrap();
        eventually(async || run(&second).await.is_ok()).await;
        signal(Signal::CONT).unwrap();
    };
    let (woken, ()) = tokio::join!(run(&first), take_over);
    if let Err(status) = woken {
        assert_eq!(status.code(), Code::Unavailable, "{status}");
    }
    eventually(async || run(&first).await.is_ok()).await;
    assert_eq!(second.read().await.unwrap().0["run"], up_to(RECORDS));
}
