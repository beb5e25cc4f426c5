//! A mirror against what the server holds.

use scened_client::Mirror;
use serde_json::value::RawValue;

use super::*;

async fn catch_up(mirror: &mut Mirror, session: &Session) {
    let listed = session.send(ListScenesRequest::default()).await.unwrap();
    soon(mirror.reach(listed.revision)).await.unwrap();
    let mut expected = listed.handles;
    expected.sort_by(|a, b| a.id.cmp(&b.id));
    assert!(mirror.scenes().map(|scene| &scene.handle).eq(&expected));
}

/// As text, so that key order and the form of numbers count.
async fn assert_identical(mirror: &mut Mirror, session: &Session) {
    catch_up(mirror, session).await;
    for scene in mirror.scenes() {
        let theirs = session.get::<Box<RawValue>>(&scene.handle.id).await;
        assert_eq!(scene.content.to_string(), theirs.unwrap().content.get());
    }
}

fn random_patch(random: &mut fastrand::Rng) -> (PatchMode, Value) {
    let keys = ["z", "a/b", "m~n", "é", "0", ""];
    let key = random.choice(keys).unwrap();
    let values = [
        json!(u64::MAX),
        json!(0.1),
        json!("text"),
        json!({"y": 1, "x": [2]}),
    ];
    let value = random.choice(values).unwrap();
    let path = format!("/{}", key.replace('~', "~0").replace('/', "~1"));
    let operation = |operation: Value| (PatchMode::JsonPatch, json!([operation]));
    match random.u8(0..9) {
        0 | 1 => (PatchMode::ShallowMerge, json!({key: value})),
        2 => (PatchMode::MergePatch, json!({key: null})),
        3 => (PatchMode::MergePatch, json!({"deep": {key: value}})),
        4 => (
            PatchMode::Append,
            json!({"/log/text": "✨ ", "/rows": [value]}),
        ),
        5 => operation(json!({"op": "add", "path": "/rows/0", "value": value})),
        6 => operation(json!({"op": "move", "from": "/rows/0", "path": path})),
        7 => operation(json!({"op": "copy", "from": "/log", "path": "/rows/-"})),
        _ => (PatchMode::Replace, json!({"rows": [1], "log": {}})),
    }
}

#[tokio::test]
async fn a_mirror_is_identical_through_random_changes_and_restarts() {
    let mut daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    session.create_as("doc", "any", &json!({})).await.unwrap();
    let mut mirror = session.mirror(&[]).await.unwrap();
    let (mut random, mut applied) = (fastrand::Rng::with_seed(7), 0);
    for round in 1..=300 {
        let (mode, patch) = random_patch(&mut random);
        let args = json!({"scene_id": "doc", "patch": patch, "mode": mode.as_str_name()});
        let outcome = session.call::<Value>("scene_patch", &args).await;
        applied += usize::from(outcome.is_ok());
        match round % 100 {
            _ if round % 7 == 0 && outcome.is_ok() => drop(session.undo("").await.unwrap()),
            25 => drop(session.create("other", &round).await.unwrap()),
            50 => daemon.restart_in_place(),
            75 => drop(session.revert_session(round / 2).await.unwrap()),
            _ => {}
        }
        if round % 3 == 0 {
            assert_identical(&mut mirror, &session).await;
        }
    }
    assert!(applied > 250);
}

#[tokio::test]
async fn a_mirror_that_compaction_overtakes_starts_afresh() {
    let mut daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    session.create_as("gone", "any", &1).await.unwrap();
    let mut mirror = session.mirror(&[]).await.unwrap();
    daemon.restart_in_place();
    session.delete("gone").await.unwrap();
    count_to(&session, 3).await;
    session.compact(None).await.unwrap();
    let changed = soon(mirror.changed()).await.unwrap();
    assert!(changed.iter().eq(["gone", "n"]));
    assert_identical(&mut mirror, &session).await;
}

#[tokio::test]
async fn a_mirror_follows_a_timeline() {
    let daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    let mut mirror = session.mirror(&["comp-1"]).await.unwrap();
    let text = include_str!("../../../server/src/cli/demo/scene.md");
    session.run(text).await.unwrap();
    session.run(text).await.unwrap();
    let undone = session.undo("").await.unwrap();
    soon(mirror.reach(undone.revision)).await.unwrap();
    assert_eq!(mirror.scenes().len(), 1);
    let timeline = &mirror.get("comp-1").unwrap().content;
    assert_eq!(*timeline, content(&session, "comp-1").await);
    assert!(timeline["clips"].as_object().unwrap().len() > 1);
}

#[tokio::test]
async fn a_mirror_of_some_scenes_reaches_the_revisions_of_others() {
    let daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    session.create_as("log", "text", &"a").await.unwrap();
    let mut mirror = session.mirror(&["log"]).await.unwrap();
    let append = async |text: &str| {
        let patch = json!({"": text});
        session
            .patch("log", PatchMode::Append, &patch)
            .await
            .unwrap();
    };
    // Less than the silence after which the server would name its revision unasked.
    let limit = Duration::from_secs(25);

    count_to(&session, 2).await;
    let reached = tokio::time::timeout(limit, mirror.reach(3)).await;
    reached.unwrap().unwrap();
    assert_eq!((mirror.revision(), mirror.scenes().len()), (3, 1));

    let write = async {
        tokio::time::sleep(Duration::from_millis(400)).await;
        append("b").await;
        session.delete("n").await.unwrap();
        append("c").await;
    };
    let (reached, ()) = tokio::join!(tokio::time::timeout(limit, mirror.reach(5)), write);
    reached.unwrap().unwrap();
    assert!(mirror.revision() >= 5);
    soon(mirror.reach(6)).await.unwrap();
    assert_eq!(mirror.get("log").unwrap().content, "abc");
}

#[tokio::test]
async fn a_mirror_gives_no_key_a_meaning() {
    let daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    let content = json!({"$serde_json::private::RawValue": "[1]"});
    session.create_as("odd", "any", &content).await.unwrap();
    let mirror = session.mirror(&[]).await.unwrap();
    assert_eq!(mirror.get("odd").unwrap().content, content);
}
