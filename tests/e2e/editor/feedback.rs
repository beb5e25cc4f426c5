//! What the model and the person are told.

use super::*;

fn flawed_records() -> String {
    let solid = json!({"trackId": from(1, "trackId"), "colour": "red"});
    record(1, "createTrack", json!({"type": "video"})) + &record(2, "createSolidClip", solid)
}

fn adding_to(scene: &str) -> String {
    begin_with(json!({"scene": scene, "replace": false}))
}

async fn pending(session: &Session) -> String {
    let answer = session.call::<Value>("getTimelineState", &json!({})).await;
    answer.unwrap().feedback
}

#[tokio::test]
async fn feedback_names_the_cause_the_fix_and_the_ids() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let transcript = stream(&session, begin("A") + &flawed_records() + "{broken\n" + END).await;
    let track = field(&transcript.records[0], "trackId");
    let RunSummary {
        feedback, warning, ..
    } = transcript.summary;
    for part in [
        "record 2",
        "did you mean \"color\"",
        "Scene \"A\", line 5: ",
        "invalid JSON",
        &track,
        "whole block again",
    ] {
        assert!(feedback.contains(part), "{part} is not in {feedback}");
    }
    assert!(
        warning.starts_with("2 steps did not run (Scene \"A\")"),
        "{warning}"
    );
    assert_eq!(pending(&session).await, "");
}

#[tokio::test]
async fn a_warning_stands_until_a_clean_block_of_that_scene() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let flawed = begin("A") + &flawed_records() + END;
    for (after, stands) in [
        (small_scene("B", "b"), true),
        (small_scene("A", "a").replace(END, ""), true),
        (block(adding_to("A"), &small_calls("a")), true),
        (small_scene("A", "a"), false),
    ] {
        let summary = stream(&session, flawed.clone() + &after).await.summary;
        assert_eq!(!summary.warning.is_empty(), stands, "{after}");
    }
}

#[tokio::test]
async fn what_no_summary_delivered_rides_on_the_next_call_once() {
    let mut daemon = Daemon::start();
    for ending in ["open", "cancelled", "crashed"] {
        let mut session = daemon.session("s").await.agent("me");
        let mut live = Live::open(&session).await;
        live.write(begin("A") + &flawed_records()).await;
        live.next_record().await;
        if ending == "cancelled" {
            drop(live.run);
            live.deltas.closed().await;
        }
        if ending == "crashed" {
            daemon.crash_and_restart();
            session = daemon.session("s").await.agent("me");
        }
        assert_eq!(pending(&session.clone().agent("other")).await, "");
        assert!(pending(&session).await.contains("colour"), "{ending}");
        assert_eq!(pending(&session).await, "");
    }
}

#[tokio::test]
async fn a_block_that_owns_nothing_repairs_nothing() {
    let daemon = Daemon::start();
    let scenes = |tool, args| block(begin_with(json!({})), &[(tool, args)]);
    let text = scenes("scene_patch", json!({"scene_id": "none", "patch": {}}))
        + &scenes("scene_create", json!({"schema": "chart"}));
    let summary = stream(&daemon.session("s").await, text).await.summary;
    assert_eq!((summary.executed, summary.failed), (1, 1));
    assert!(summary.warning.starts_with("1 step did not run"));
    assert!(!summary.feedback.contains("repaired"), "{summary:?}");
}

#[tokio::test]
async fn the_advice_never_makes_a_record_run_twice() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let create = record(
        1,
        "scene_create",
        json!({"schema": "chart", "scene_id": "sales"}),
    );
    let nothing = block(adding_to("B"), &[("addMarker", json!({}))]);
    for (text, part) in [
        (
            adding_to("A") + &flawed_records() + END,
            "again with \"replace\":false",
        ),
        (begin_with(json!({})) + &create, "s1: scene_id=\"sales\""),
        (nothing, "0 records ran"),
    ] {
        let feedback = stream(&session, text).await.summary.feedback;
        assert!(feedback.contains(part), "{part} is not in {feedback}");
        assert!(!feedback.contains("whole block"), "{feedback}");
    }

    let mut live = Live::open(&session).await;
    live.write(begin("C") + &flawed_records()).await;
    live.next_record().await;
    run(&session, small_scene("C", "c")).await;
    let late = record(3, "addMarker", json!({"time": 1})) + END;
    let feedback = live.finish(late).await.summary.feedback;
    assert!(
        feedback.contains("Leave a scene") && !feedback.contains("whole block"),
        "{feedback}"
    );
}

#[tokio::test]
async fn the_model_is_told_why_no_block_ran() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let quoted = small_scene("A", "a").replace("ms-scene-v1", "json");
    let feedback = stream(&session, quoted.clone()).await.summary.feedback;
    assert!(feedback.contains("only fences named"), "{feedback}");
    let summary = stream(&session, quoted + &small_scene("A", "a"))
        .await
        .summary;
    assert_eq!(summary.feedback, "");
}

#[tokio::test]
async fn repaired_failures_are_no_longer_listed() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await.agent("me");
    let other = block(begin("B"), &[("addMarker", json!({}))]);
    let text = begin("A") + &flawed_records() + END + &other + &small_scene("A", "a");
    let feedback = stream(&session, text).await.summary.feedback;
    assert!(
        feedback.contains("1 problem:\n- Scene \"B\", addMarker in record 1"),
        "{feedback}"
    );
    assert!(!feedback.contains("trackId"), "{feedback}");

    let mut live = Live::open(&session).await;
    live.write(other + &begin("A") + &flawed_records()).await;
    live.next_record().await;
    live.next_record().await;
    drop(live.run);
    live.deltas.closed().await;
    stream(&session, small_scene("A", "a")).await;
    let feedback = pending(&session).await;
    assert!(
        feedback.contains("Scene \"B\"") && !feedback.contains("Scene \"A\""),
        "{feedback}"
    );
}

#[tokio::test]
async fn feedback_stays_short_however_much_fails() {
    let daemon = Daemon::start();
    let calls = vec![("addMarker", json!({})); 2000];
    let summary = stream(&daemon.session("s").await, block(begin("A"), &calls))
        .await
        .summary;
    assert_eq!(summary.failed, 2000);
    assert!(summary.feedback.len() < 10_000 && summary.feedback.contains("and 1960 more"));
}
