//! Random calls from concurrent clients, checked against a plain reference.
//!
//! The server's answers say in which order it took the calls. The reference applies them in
//! that order with an outside patch library, and everything read back has to agree with it.
//! `SCENED_SEEDS=100` makes it a long run.

use std::collections::BTreeMap;

use fastrand::Rng;
use scened_client::Client;
use scened_client::proto::watch_scenes_response::Update;
use scened_client::proto::*;
use serde_json::{Value, json};
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

const IDS: [&str; 3] = ["a", "b", "c"];

/// Each id that was ever used: its version, and its content unless it is deleted.
type Scenes = BTreeMap<String, (u64, Option<Value>)>;
type Contents = BTreeMap<String, Value>;

#[derive(Clone, Debug)]
enum Call {
    Create(&'static str, Value),
    Patch(&'static str, PatchMode, Value),
    Delete(&'static str),
    RevertScene(&'static str, u64),
}

#[derive(Clone, Default)]
struct Reference {
    /// By revision.
    states: Vec<Scenes>,
    /// The oldest revision that compaction has left.
    floor: usize,
    /// A watcher's copy, built from DELTA events alone, and its revision.
    mirror: (Contents, Option<u64>),
}

fn random_value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 3 } else { 6 }) {
        0 => json!(rng.u8(..)),
        1 => json!("é\n".repeat(if rng.u8(..12) == 0 { 30_000 } else { 1 })),
        2 => Value::Null,
        3 => json!([rng.u8(..)]),
        _ => (0..rng.u8(1..4))
            .map(|_| {
                (
                    rng.char('k'..='m').to_string(),
                    random_value(rng, depth - 1),
                )
            })
            .collect(),
    }
}

fn random_call(rng: &mut Rng, scenes: &Scenes) -> Call {
    let id = rng.choice(IDS).unwrap();
    let mut pointer = || ["/k", "/l", "/m", "/k/l", "/l/0", "/m/-"][rng.usize(..6)];
    let (path, from) = (pointer(), pointer());
    let op = rng
        .choice(["add", "add", "remove", "replace", "move", "copy"])
        .unwrap();
    match rng.u8(..16) {
        0..3 => Call::Create(id, json!({"k": {}, "l": [0], "m": []})),
        3 => Call::Delete(id),
        4 => Call::RevertScene(id, rng.u64(1..=scenes.get(id).map_or(1, |scene| scene.0))),
        5 => Call::Patch(id, PatchMode::Replace, random_value(rng, 2)),
        6..8 => Call::Patch(id, PatchMode::ShallowMerge, random_value(rng, 2)),
        8..11 => Call::Patch(id, PatchMode::MergePatch, random_value(rng, 3)),
        11..13 => Call::Patch(
            id,
            PatchMode::Append,
            json!({"/text": "ab", "/rows": [rng.u8(..)]}),
        ),
        _ => Call::Patch(
            id,
            PatchMode::JsonPatch,
            json!([{"op": op, "path": path, "from": from, "value": random_value(rng, 1)}]),
        ),
    }
}

/// `None` if the patch does not apply.
fn patched(mut content: Value, mode: PatchMode, patch: &Value) -> Option<Value> {
    match (mode, &mut content, patch) {
        (PatchMode::ShallowMerge, Value::Object(members), Value::Object(new)) => {
            members.extend(new.clone())
        }
        (PatchMode::MergePatch, ..) => json_patch::merge(&mut content, patch),
        (PatchMode::JsonPatch, ..) => {
            json_patch::patch(
                &mut content,
                &serde_json::from_value::<json_patch::Patch>(patch.clone()).unwrap(),
            )
            .ok()?;
        }
        (PatchMode::Append, Value::Object(_) | Value::Null, _) => {
            content["text"] = json!(content["text"].as_str().unwrap_or("").to_owned() + "ab");
            let rows = content["rows"].as_array().into_iter().flatten();
            content["rows"] = rows.chain([&patch["/rows"][0]]).cloned().collect();
        }
        (PatchMode::Append, ..) => return None,
        _ => content = patch.clone(),
    }
    Some(content)
}

fn live(scenes: &Scenes) -> Contents {
    scenes
        .iter()
        .filter_map(|(id, (_, content))| Some((id.clone(), content.clone()?)))
        .collect()
}

impl Reference {
    fn latest(&self) -> &Scenes {
        self.states.last().unwrap()
    }

    /// The state after `call`, were it made after `revision`; `None` if it would be refused.
    fn outcome(&self, revision: usize, call: &Call) -> Option<Scenes> {
        let mut scenes = self.states[revision].clone();
        let (Call::Create(id, _)
        | Call::Patch(id, ..)
        | Call::Delete(id)
        | Call::RevertScene(id, _)) = *call;
        let (version, content) = scenes.remove(id).unwrap_or_default();
        let content = match call {
            Call::Create(_, new) => content.is_none().then(|| Some(new.clone()))?,
            Call::Patch(_, mode, patch) => Some(patched(content?, *mode, patch)?),
            Call::Delete(_) => content.map(|_| None)?,
            Call::RevertScene(_, past) => {
                let mut kept = self.states[self.floor..=revision]
                    .iter()
                    .filter_map(|scenes| scenes.get(id));
                Some(kept.find(|(version, _)| version == past)?.1.clone()?)
            }
        };
        scenes.insert(id.to_owned(), (version + 1, content));
        Some(scenes)
    }
}

/// The revision of the commit, or `None` if the call was refused.
async fn send(client: &Client, session_id: &str, call: &Call) -> Option<u64> {
    let session = client.session(session_id);
    let outcome = match call {
        Call::Create(id, content) => create_text(client, session_id, id, &content.to_string())
            .await
            .map(|r| r.revision)
            .map_err(Into::into),
        Call::Patch(id, mode, patch) => {
            let request = session.patch_request(id, *mode, patch).unwrap();
            client
                .scenes()
                .patch_scene(request)
                .await
                .map(|r| r.into_inner().revision)
                .map_err(Into::into)
        }
        Call::Delete(id) => session.delete(id).await,
        Call::RevertScene(id, version) => revert_scene(client, session_id, id, *version)
            .await
            .map(|r| r.revision)
            .map_err(Into::into),
    };
    let refusals = [
        Code::InvalidArgument,
        Code::NotFound,
        Code::AlreadyExists,
        Code::OutOfRange,
    ];
    outcome
        .inspect_err(|error| assert!(refusals.contains(&error.code()), "{error}"))
        .ok()
}

async fn write_concurrently(
    daemon: &Daemon,
    session_id: &str,
    reference: &mut Reference,
    rng: &mut Rng,
) {
    let start = reference.states.len() - 1;
    let clients = (0..4).map(|_| {
        let calls = Vec::from_iter((0..15).map(|_| random_call(rng, reference.latest())));
        async move {
            let (client, mut answers) = (daemon.client().await, Vec::new());
            for call in calls {
                answers.push((send(&client, session_id, &call).await, call));
            }
            answers
        }
    });
    let clients = futures_util::future::join_all(Vec::from_iter(clients)).await;

    let mut commits = Vec::from_iter(
        clients
            .iter()
            .flatten()
            .filter_map(|(revision, call)| Some(((*revision)?, call))),
    );
    commits.sort_by_key(|(revision, _)| *revision);
    for (revision, call) in commits {
        assert_eq!(
            revision as usize,
            reference.states.len(),
            "revisions have a gap or a double"
        );
        let next = reference.outcome(revision as usize - 1, call);
        reference
            .states
            .push(next.unwrap_or_else(|| panic!("{call:?} should have been refused")));
    }
    // A refusal has to be right at some moment between its client's neighbouring commits.
    for answers in &clients {
        for (index, (_, call)) in answers
            .iter()
            .enumerate()
            .filter(|(_, answer)| answer.0.is_none())
        {
            let from = answers[..index]
                .iter()
                .rev()
                .find_map(|answer| answer.0)
                .map_or(start, |r| r as usize);
            let to = answers[index..]
                .iter()
                .find_map(|answer| answer.0)
                .map_or(reference.states.len(), |r| r as usize);
            assert!(
                (from..to).any(|at| reference.outcome(at, call).is_none()),
                "{call:?} should have been taken"
            );
        }
    }
}

/// Follows a watch up to the latest revision, checking the mirror at each step.
async fn follow(mut updates: impl Updates, reference: &mut Reference) {
    let (mirror, cursor) = &mut reference.mirror;
    while *cursor != Some(reference.states.len() as u64 - 1) {
        match next_update(&mut updates).await.unwrap() {
            Update::Snapshot(snapshot) => {
                assert!(
                    cursor.is_none_or(|cursor| (cursor as usize) < reference.floor),
                    "a needless snapshot"
                );
                let entry = |scene: &Scene| {
                    (
                        scene.handle.clone().unwrap().id,
                        parse(scene.content_json()),
                    )
                };
                (*mirror, *cursor) = (
                    snapshot.scenes.iter().map(entry).collect(),
                    Some(snapshot.revision),
                );
            }
            Update::Commit(commit) => {
                assert_eq!(
                    cursor.replace(commit.revision),
                    Some(commit.revision - 1),
                    "a skip or a repeat"
                );
                for event in commit.events {
                    let id = event.handle.clone().unwrap().id;
                    let content = match (&*event.r#type, mirror.remove(&id)) {
                        ("scene.created", None) => Some(parse(event.payload_json())),
                        ("scene.patched", Some(old)) => Some(
                            patched(old, PatchMode::JsonPatch, &parse(event.payload_json()))
                                .unwrap(),
                        ),
                        ("scene.deleted", Some(_)) => None,
                        other => panic!("{other:?}"),
                    };
                    mirror.extend(content.map(|content| (id, content)));
                }
            }
            Update::Progress(_) => continue,
        }
        assert_eq!(*mirror, live(&reference.states[cursor.unwrap() as usize]));
    }
}

async fn read_every_version(client: &Client, session_id: &str, reference: &Reference) {
    let session = client.session(session_id);
    let versions = |states: &[Scenes]| {
        let all = states.iter().flatten();
        BTreeMap::from_iter(
            all.map(|(id, (version, content))| ((id.clone(), *version), content.clone())),
        )
    };
    let kept = versions(&reference.states[reference.floor..]);
    for (key @ (id, version), content) in &versions(&reference.states) {
        let read = session
            .get_at::<Value>(id, *version)
            .await
            .map(|scene| scene.content);
        let expected = if kept.contains_key(key) {
            content.clone().ok_or(Code::NotFound)
        } else {
            Err(Code::OutOfRange)
        };
        assert_eq!(
            read.map_err(|error| error.code()),
            expected,
            "{session_id} {key:?}"
        );
    }
    for (id, (latest, _)) in reference.latest() {
        let dropped = reference.states[reference.floor]
            .get(id)
            .map_or(0, |scene| scene.0);
        let events = session.history(id).await.unwrap();
        assert!(
            events
                .iter()
                .map(|event| event.sequence)
                .eq(dropped + 1..=*latest),
            "{session_id} {id}"
        );
    }
}

async fn run(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let mut daemon = Daemon::start_with(&["--threads", "3", "--cache-bytes", "0"]);
    let mut sessions = vec![Reference {
        states: vec![Scenes::new()],
        ..Reference::default()
    }];
    for _ in 0..12 {
        let (index, next_id) = (rng.usize(..sessions.len()), format!("s{}", sessions.len()));
        let (session_id, reference) = (&format!("s{index}"), &mut sessions[index]);
        let client = daemon.client().await;
        // Half of the watchers are there for the writes, and half catch up afterwards.
        let (session, cursor) = (client.session(session_id), reference.mirror.1);
        let early = if rng.bool() {
            Some(session.watch(WatchView::Delta, cursor).await.unwrap())
        } else {
            None
        };
        write_concurrently(&daemon, session_id, reference, rng).await;
        if let Some(updates) = early {
            follow(updates, reference).await;
        }

        let past = rng.usize(reference.floor..reference.states.len());
        match rng.u8(..4) {
            0 => {
                client
                    .session(session_id)
                    .compact(Some(past as u64 + 1))
                    .await
                    .unwrap();
                reference.floor = past;
            }
            1 => {
                client
                    .session(session_id)
                    .fork(&next_id, Some(past as u64))
                    .await
                    .unwrap();
                let states = reference.states[..=past].to_vec();
                let forked = Reference {
                    states,
                    floor: reference.floor,
                    ..Reference::default()
                };
                sessions.push(forked);
            }
            2 => daemon.crash_and_restart(),
            _ => daemon.restart().await,
        }
        let reference = &mut sessions[index];
        let updates = daemon
            .session(session_id)
            .await
            .watch(WatchView::Delta, reference.mirror.1)
            .await;
        follow(updates.unwrap(), reference).await;
    }
    for (index, reference) in sessions.iter().enumerate() {
        read_every_version(&daemon.client().await, &format!("s{index}"), reference).await;
    }
    daemon.stop().await;
    daemon.check();
}

#[tokio::test]
async fn the_server_agrees_with_a_reference() {
    for seed in 0..std::env::var("SCENED_SEEDS").map_or(3, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        run(seed).await;
    }
}
