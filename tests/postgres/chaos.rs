//! Three replicas write one session while they are killed and the database is restarted.
//!
//! `SCENED_KILL_ROUNDS=200` makes it a long run.

use std::assert_matches;
use std::cell::{Cell, RefCell};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use scened_client::proto::watch_scenes_response::{Commit, Update};
use tokio::time::sleep;

use crate::*;

const RECORDS: u64 = 30;

/// Applies a commit in the DELTA view, and returns its revision.
pub fn apply(mirror: &mut Value, commit: Commit) -> u64 {
    for event in &commit.events {
        let delta: json_patch::Patch = serde_json::from_str(event.payload_json()).unwrap();
        json_patch::patch(mirror, &delta).unwrap();
    }
    commit.revision
}

struct Clients {
    replicas: RefCell<[Lists; 3]>,
    rng: RefCell<Rng>,
    /// The highest revision that any answer has shown.
    seen: Cell<u64>,
    failures: Cell<u64>,
    is_over: Cell<bool>,
}

impl Clients {
    /// Calls one replica after another until one answers.
    async fn persist<T>(&self, mut call: impl AsyncFnMut(Lists) -> Result<T, Status>) -> T {
        loop {
            let replica = self.replicas.borrow()[self.rng.borrow_mut().usize(..3)].clone();
            let status = match call(replica).await {
                Ok(answer) => return answer,
                Err(status) => status,
            };
            // An error without details is the connection's.
            let is_expected = status.details().is_empty() || status.code() == Code::Unavailable;
            assert!(is_expected, "{status}");
            self.failures.set(self.failures.get() + 1);
            sleep(Duration::from_millis(20)).await;
        }
    }

    fn saw(&self, revision: u64) {
        self.seen.set(self.seen.get().max(revision));
    }

    /// Returns the list that it has written, and the revisions that it was told.
    async fn patch(&self, name: String) -> Vec<(String, Vec<u64>)> {
        let mut revisions = Vec::new();
        while !self.is_over.get() {
            let number = revisions.len() as u64 + 1;
            let push = async |lists: Lists| lists.push(&name, number).await;
            revisions.push(self.persist(push).await);
            self.saw(revisions[revisions.len() - 1]);
        }
        vec![(name, revisions)]
    }

    /// As `patch`, for one stream after another, each sent again from its start until it is through.
    async fn stream(&self, prefix: String) -> Vec<(String, Vec<u64>)> {
        let mut written = Vec::new();
        while !self.is_over.get() {
            let (name, mut revisions) = (format!("{prefix}-{}", written.len()), Vec::new());
            self.persist(async |lists: Lists| {
                let mut live = lists.stream(&name).await?;
                for seq in 1..=RECORDS {
                    if seq % 5 == 1 {
                        (seq..seq + 5).for_each(|seq| live.send(record(&name, seq)));
                    }
                    let revision = live.executed().await?;
                    match revisions.get(seq as usize - 1) {
                        Some(&first) => assert_eq!(revision, first),
                        None => revisions.push(revision),
                    }
                    self.saw(revision);
                }
                Ok(())
            })
            .await;
            written.push((name, revisions));
        }
        written
    }

    async fn read(&self) {
        while !self.is_over.get() {
            let seen = self.seen.get();
            let (_, revision) = self.persist(async |lists: Lists| lists.read().await).await;
            assert!(revision >= seen, "read {revision} after {seen}");
            self.saw(revision);
        }
    }

    /// Returns the content, and each commit's delta, up to the one that makes the list "last".
    async fn watch(&self) -> (Value, Vec<String>) {
        let (mut mirror, mut deltas) = (json!({}), Vec::new());
        self.persist(async |lists: Lists| {
            let mut updates = lists.watch(deltas.len() as u64 + 1).await?;
            while mirror.get("last").is_none() {
                let message = updates.message().await?;
                match message.ok_or_else(|| Status::unknown("cut off"))?.update {
                    Some(Update::Commit(commit)) => {
                        deltas.push(commit.events[0].payload_json().to_owned());
                        assert_eq!(apply(&mut mirror, commit), deltas.len() as u64 + 1);
                        self.saw(deltas.len() as u64 + 1);
                    }
                    other => assert_matches!(other, Some(Update::Progress(_))),
                }
            }
            Ok(())
        })
        .await;
        (mirror, deltas)
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_lost_doubled_stale_or_skipped() {
    let rounds = std::env::var("SCENED_KILL_ROUNDS").map_or(16, |rounds| rounds.parse().unwrap());
    let (cluster, database) = Cluster::start();
    let mut daemons = replicas::<3>(&database);
    Lists::create(&daemons[0]).await;
    let clients = Clients {
        replicas: daemons.each_ref().map(Lists::on).into(),
        rng: Rng::with_seed(1).into(),
        seen: 1.into(),
        failures: 0.into(),
        is_over: false.into(),
    };

    let havoc = async {
        let rng = &mut Rng::with_seed(2);
        for round in 0..rounds {
            let goal = clients.seen.get() + rng.u64(50..400);
            eventually(async || clients.seen.get() > goal).await;
            match round % 8 {
                2 => cluster.control("restart --mode immediate").await,
                4 => drop(database.sql(
                    "select pg_terminate_backend(pid) from pg_stat_activity \
                     where application_name = 'scened'",
                )),
                6 => cluster.control("restart --mode fast").await,
                _ => {
                    let index = rng.usize(..3);
                    daemons[index].crash_and_restart();
                    clients.replicas.borrow_mut()[index] = Lists::on(&daemons[index]);
                }
            }
        }
        clients.is_over.set(true);
    };
    let write = async {
        let patches = join_all((0..6).map(|n| clients.patch(format!("patch{n}"))));
        let streams = join_all((0..3).map(|n| clients.stream(format!("stream{n}"))));
        let (patches, streams) = tokio::join!(patches, streams);
        let last = async |lists: Lists| lists.push("last", 1).await;
        let last = ("last".to_owned(), vec![clients.persist(last).await]);
        [patches.concat(), streams.concat(), vec![last]].concat()
    };
    let watch = join_all((0..3).map(|_| clients.watch()));
    let ((), written, watched, ()) = tokio::join!(havoc, write, watch, clients.read());

    let lists = written
        .iter()
        .map(|(name, revisions)| (name, up_to(revisions.len() as u64)));
    let expected = Value::from_iter(lists);
    let commits: usize = written.iter().map(|(_, revisions)| revisions.len()).sum();
    for daemon in &daemons {
        let read = Lists::on(daemon).read().await.unwrap();
        assert_eq!(read, (expected.clone(), commits as u64 + 1));
    }
    for (mirror, deltas) in &watched {
        assert_eq!((mirror, deltas), (&expected, &watched[0].1));
    }
    // Each write is in the very commit that its answer named.
    for (name, revisions) in &written {
        assert!(revisions.is_sorted());
        for &revision in revisions {
            let delta = parse(&watched[0].1[revision as usize - 2]);
            let path = delta[0]["path"].as_str().unwrap();
            assert_eq!(path.split('/').nth(1), Some(name.as_str()));
        }
    }
    let failures = clients.failures.get();
    println!("{commits} commits survived {rounds} faults and {failures} failed calls");
    assert!(failures > 0);
    daemons[0].check();
}
