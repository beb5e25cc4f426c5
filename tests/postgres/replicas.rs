//! Several healthy replicas serve one session as one server would, and refuse nothing.

use std::assert_matches;
use std::sync::atomic::Ordering;

use futures_util::future::join_all;

use crate::*;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn writers_of_every_kind_share_a_session() {
    const COUNT: u64 = 40;
    const RECORDS: u64 = 600;
    let (_, database) = Cluster::start();
    let daemons = replicas::<3>(&database);
    Lists::create(&daemons[0]).await;
    let all = daemons.each_ref().map(Lists::on);
    let mut updates = all[1].watch(1).await.unwrap();

    let patches = (0..9).map(async |writer| {
        for number in 1..=COUNT {
            let name = format!("patch{writer}");
            let revision = all[writer % 3].push(&name, number).await.unwrap();
            assert!(all[(writer + 1) % 3].read().await.unwrap().1 >= revision);
            assert_eq!(
                all[(writer + 2) % 3].push(&name, number).await.unwrap(),
                revision
            );
        }
    });
    let streams = all.iter().zip(0..).map(async |(lists, index)| {
        let mut live = lists.stream("").await.unwrap();
        (1..=RECORDS).for_each(|seq| live.send(record(&format!("live{index}"), seq)));
        for _ in 0..RECORDS {
            live.executed().await.unwrap();
        }
    });
    // The same request on all three at once.
    let runs = all
        .iter()
        .map(|lists| lists.run("r", block("run", RECORDS)));
    let (_, _, runs) = tokio::join!(join_all(patches), join_all(streams), join_all(runs));
    let runs = Vec::from_iter(runs.into_iter().map(Result::unwrap));
    assert!(runs.iter().all(|run| *run == runs[0]), "{runs:?}");

    let (content, revision) = all[2].read().await.unwrap();
    assert_eq!(revision, 1 + 9 * COUNT + 4 * RECORDS);
    for (name, list) in content.as_object().unwrap() {
        let count = if name.starts_with("patch") {
            COUNT
        } else {
            RECORDS
        };
        assert_eq!(*list, up_to(count), "{name}");
    }
    for expected in 2..=revision {
        assert_eq!(next_commit(&mut updates).await.revision, expected);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn refusals_and_undo_follow_what_other_replicas_did() {
    let (_, database) = Cluster::start();
    let [one, two] = replicas(&database);
    let (a, b) = (one.session("s").await, two.session("s").await);
    refused(b.get::<Value>("n").await, Code::NotFound, "SCENE_NOT_FOUND");
    a.create_as("n", "", &json!({})).await.unwrap();
    refused(
        b.create_as("n", "", &1).await,
        Code::AlreadyExists,
        "SCENE_EXISTS",
    );

    let based = async |session: &scened_client::Session, key: &str| {
        let request = session.patch_request("n", PatchMode::MergePatch, &json!({key: 1}));
        let request = PatchSceneRequest {
            base_version: Some(1),
            ..request.unwrap()
        };
        session.send_patch(request).await
    };
    based(&b, "x").await.unwrap();
    based(&a, "y").await.unwrap();
    refused(based(&b, "y").await, Code::Aborted, "PATH_CONFLICT");

    let markers = async |session| content(session, "comp-1").await["markers"].clone();
    a.call::<Value>("addMarker", &json!({"time": 1}))
        .await
        .unwrap();
    let before = markers(&b).await;
    a.call::<Value>("addMarker", &json!({"time": 2}))
        .await
        .unwrap();
    b.undo("").await.unwrap();
    assert_eq!(markers(&a).await, before);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_stream_resumed_on_another_replica_ends_there_and_runs_nothing_twice() {
    const RECORDS: u64 = 1500;
    let (_, database) = Cluster::start();
    let [one, two] = replicas(&database);
    let (a, b) = (Lists::create(&one).await, Lists::on(&two));
    let ended = async |mut live: Live| loop {
        if let Err(status) = live.next().await {
            break refused(Err::<(), _>(status), Code::Aborted, "STREAM_RESUMED");
        }
    };

    // The first call is waiting for text when it is replaced, and the second is hard at work.
    let mut idle = a.stream("t").await.unwrap();
    idle.send(record("x", 1));
    assert_eq!(idle.executed().await.unwrap(), 2);
    let mut busy = b.stream("t").await.unwrap();
    ended(idle).await;
    (1..=RECORDS).for_each(|seq| busy.send(record("x", seq)));
    for revision in 2..10 {
        assert_eq!(busy.executed().await.unwrap(), revision);
    }
    let mut last = a.stream("t").await.unwrap();
    (1..=RECORDS).for_each(|seq| last.send(record("x", seq)));
    for seq in 1..=RECORDS {
        assert_eq!(last.executed().await.unwrap(), seq + 1);
    }
    ended(busy).await;
    assert_eq!(b.read().await.unwrap().0["x"], up_to(RECORDS));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn forks_compactions_and_deletions_reach_every_replica() {
    let (_, database) = Cluster::start();
    let [one, two] = replicas(&database);
    let (a, b) = (one.client().await, two.client().await);
    let (source, copy) = (b.session("s"), b.session("copy"));
    count_to(&a.session("s"), 20).await;
    assert_eq!(source.get_at::<u64>("n", 5).await.unwrap().content, 5);

    let mut copied = copy.watch(WatchView::Patch, Some(0)).await.unwrap();
    assert_eq!(a.session("s").fork("copy", Some(3)).await.unwrap(), 3);
    for revision in 1..=3 {
        assert_eq!(next_commit(&mut copied).await.revision, revision);
    }
    let again = b.session("s").fork("copy", None).await;
    refused(again, Code::AlreadyExists, "SESSION_EXISTS");

    a.session("s").compact(Some(11)).await.unwrap();
    let gone = source.get_at::<u64>("n", 5).await;
    refused(gone, Code::OutOfRange, "HISTORY_COMPACTED");
    assert_eq!(source.get_at::<u64>("n", 15).await.unwrap().content, 15);
    // Past the point to which the other replica has come.
    a.session("s")
        .patch("n", PatchMode::Replace, &21)
        .await
        .unwrap();
    a.session("s").compact(None).await.unwrap();
    assert_eq!(content(&source, "n").await, 21);

    let mut updates = Lists::on(&two).watch(21).await.unwrap();
    let mut live = Lists::on(&two).stream("").await.unwrap();
    assert_matches!(live.next().await, Ok(Event::BlockStarted(_)));
    assert!(a.session("s").delete_session().await.unwrap());
    count_to(&a.session("s"), 1).await;
    refused(
        next_update(&mut updates).await,
        Code::NotFound,
        "SESSION_DELETED",
    );
    refused(live.next().await, Code::NotFound, "SESSION_DELETED");
    assert_eq!(source.get::<u64>("n").await.unwrap().handle.version, 23);

    // A deletion that a replica has not heard of does not end a stream that begins later.
    assert!(a.session("s").delete_session().await.unwrap());
    Lists::create(&one).await;
    let mut live = Lists::on(&two).stream("").await.unwrap();
    live.send(record("x", 1));
    live.executed().await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn watchers_need_no_hints() {
    let (_, database) = Cluster::start();
    let (proxied, faults) = proxy::before(&database);
    faults.deaf.store(true, Ordering::Relaxed);
    let (writer, deaf) = (Daemon::replica(&database), Daemon::replica(&proxied));
    let lists = Lists::create(&writer).await;
    let mut updates = Lists::on(&deaf).watch(1).await.unwrap();
    for number in 1..=2 {
        let revision = lists.push("x", number).await.unwrap();
        assert_eq!(next_commit(&mut updates).await.revision, revision);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn more_sessions_are_written_at_once_than_a_replica_may_lease() {
    let (_, database) = Cluster::start();
    let clients = replicas::<2>(&database);
    let writes = clients.iter().zip(["a", "b"]).map(async |(daemon, scene)| {
        let client = daemon.client().await;
        let create = async |n| create_text(&client, &format!("s{n}"), scene, "1").await;
        let created = join_all((0..1500).map(create)).await.into_iter();
        Vec::from_iter(created.map(|it| it.unwrap().revision))
    });
    let revisions = join_all(writes).await;
    assert!(
        revisions[0]
            .iter()
            .zip(&revisions[1])
            .all(|(a, b)| a + b == 3)
    );
    let locks = "select count(*) from pg_locks where locktype = 'advisory'";
    eventually(async || database.sql(locks) == "0").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_stream_resumes_after_a_compaction_that_came_before_its_first_record() {
    let (_, database) = Cluster::start();
    let [one, two] = replicas(&database);
    let (first, second) = (Lists::create(&one).await, Lists::on(&two));

    let mut early = first.stream_without_text("late").await.unwrap();
    first.push("other", 1).await.unwrap();
    one.session("s").await.compact(None).await.unwrap();
    early.send(format!("{BEGIN}{}", record("late", 1)));
    let revision = early.executed().await.unwrap();

    let mut resumed = second.stream("late").await.unwrap();
    resumed.send(record("late", 1));
    assert_eq!(resumed.executed().await.unwrap(), revision);
}
