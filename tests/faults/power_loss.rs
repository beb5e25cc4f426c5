//! Cuts the power at every step that the journal takes on its disk.

use std::time::{Duration, Instant};

use fastrand::Rng;
use scened::store::Caller;

use crate::machine::{Change, Crash, Machine, Step};
use crate::{Contents, Rig};

#[derive(Clone, Copy, Debug)]
enum Action {
    Create(&'static str, &'static [&'static str]),
    Append(&'static str, &'static str),
    Checkpoint,
    Compact(&'static str, Option<u64>),
    Fork(&'static str, &'static str, Option<u64>),
    Delete(&'static str),
    Close,
}

use Action::*;

impl Rig {
    async fn act(&self, action: Action) {
        let (store, caller) = (&self.store, Caller::default());
        // Longer than a sector, so that it can be torn.
        let text = format!("{action:?}").replace('"', "'").repeat(40);
        match action {
            Create(session, scenes) => self.create(session, scenes, &text).await.map(drop),
            Append(session, scene) => self.append(session, scene, &text).await.map(drop),
            Checkpoint => self.journal.checkpoint(),
            Compact(session, before) => store
                .compact_session(session, caller, before)
                .await
                .map(drop),
            Fork(from, to, at) => store.fork_session(from, caller, to, at).await.map(drop),
            Delete(session) => store.delete_session(session, caller).await.map(drop),
            Close => store.close(Instant::now() + Duration::from_mins(1)).await,
        }
        .unwrap_or_else(|error| panic!("{action:?}: {error}"));
    }
}

/// What a run did to its disk, and what had been acknowledged when.
struct Run {
    start: Machine,
    steps: Vec<Step>,
    /// The contents at first and after each action, with the steps taken by then.
    acknowledged: Vec<(usize, Contents)>,
}

impl Run {
    async fn of(start: Machine, actions: &[Action]) -> Self {
        let rig = Rig::boot(start.clone());
        let steps = || rig.disk.inner().steps.len();
        let contents = rig.contents().await;
        let mut acknowledged = vec![(steps(), contents)];
        for action in actions {
            rig.act(*action).await;
            acknowledged.push((steps(), rig.contents().await));
        }
        let steps = rig.disk.inner().steps.clone();
        Self {
            start,
            steps,
            acknowledged,
        }
    }

    /// What may be found after a crash: the last acknowledged contents, or the next.
    fn allowed_after(&self, steps: usize) -> Vec<&Contents> {
        let done = self
            .acknowledged
            .partition_point(|(taken, _)| *taken <= steps);
        let range = done.saturating_sub(1)..=done.min(self.acknowledged.len() - 1);
        self.acknowledged[range]
            .iter()
            .map(|(_, contents)| contents)
            .collect()
    }
}

/// Filling the log with zeros takes hundreds of steps that are all alike.
fn is_routine(step: &Step) -> bool {
    matches!(step, Step::Change(_, Change::Write(at, bytes)) if *at > 0 && bytes.len() == 4096 && bytes[..8] == [0; 8])
}

async fn crash_at_every_step(actions: &[Action]) {
    let run = Run::of(Machine::new(), actions).await;
    let mut machine = run.start.clone();
    let mut crashes = 0;
    for (step, taken) in run.steps.iter().zip(1..) {
        machine.take(step);
        if is_routine(step) || matches!(step, Step::Allocate { .. }) {
            continue;
        }
        let rng = &mut Rng::with_seed(taken as u64);
        for crash in [Crash::DropUnsynced, Crash::TearUnsynced, Crash::Kill] {
            crashes += 1;
            let place = format!("{crash:?} after step {taken} of {actions:?}");
            // It must recover, and go on from there without loss when the power fails again.
            let more = [Create("a", &["after"]), Create("b", &["after"]), Checkpoint];
            let second = Run::of(machine.after(crash, rng), &more[..rng.usize(2..=3)]).await;
            let recovered = &second.acknowledged[0].1;
            let allowed = run.allowed_after(taken);
            assert!(
                allowed.contains(&recovered),
                "{place}:\n{recovered:?}\nis none of\n{allowed:?}"
            );

            let booted = second.acknowledged[0].0;
            let taken = if rng.u8(..4) == 0 {
                rng.usize(..=booted)
            } else {
                rng.usize(booted..=second.steps.len())
            };
            let mut again = second.start.clone();
            second.steps[..taken]
                .iter()
                .for_each(|step| again.take(step));
            let cut = rng
                .choice([Crash::DropUnsynced, Crash::TearUnsynced])
                .unwrap();
            let found = Rig::boot(again.after(cut, rng)).contents().await;
            let mut allowed_again = second.allowed_after(taken);
            // Until the server has shown anything, what was never acknowledged may still go.
            allowed_again.extend(allowed.iter().filter(|_| taken < booted));
            assert!(
                allowed_again.contains(&&found),
                "{place}, then {taken}:\n{found:?}\nis none of\n{allowed_again:?}"
            );
        }
    }
    assert!(crashes > 100, "only {crashes} crashes were tried");
}

#[tokio::test]
async fn commits_and_checkpoints() {
    crash_at_every_step(&[
        Create("a", &["x", "y", "z"]),
        Append("a", "x"),
        Create("b", &["x"]),
        Checkpoint,
        Append("a", "y"),
        Checkpoint,
        Append("b", "x"),
        Append("a", "x"),
        Close,
    ])
    .await;
}

#[tokio::test]
async fn compaction() {
    crash_at_every_step(&[
        Create("a", &["x", "y"]),
        Append("a", "x"),
        Append("a", "y"),
        Compact("a", Some(3)),
        Append("a", "x"),
        Checkpoint,
        Append("a", "x"),
        Compact("a", None),
        Append("a", "y"),
    ])
    .await;
}

#[tokio::test]
async fn forks() {
    crash_at_every_step(&[
        Create("a", &["x"]),
        Append("a", "x"),
        Fork("a", "b", Some(1)),
        Append("b", "x"),
        Compact("a", None),
        Fork("a", "c", None),
        Checkpoint,
    ])
    .await;
}

#[tokio::test]
async fn deletion_and_reuse() {
    crash_at_every_step(&[
        Create("a", &["x"]),
        Create("b", &["x"]),
        Checkpoint,
        Append("a", "x"),
        Delete("a"),
        Create("a", &["y"]),
        Delete("b"),
        Fork("a", "b", None),
        Append("b", "y"),
    ])
    .await;
}
