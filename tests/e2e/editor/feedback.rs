//! What the model and the person are told.

use super::*;

fn flawed_records() -> String {
    let solid = json!({"trackId": from(1, "trackId"), "colour": "red"});
    record(1, "createTrack", json!({"type": "video"})) + &record(2, "createSolidClip", solid)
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
        "line 5",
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
async fn feedback_stays_short_however_much_fails() {
    let daemon = Daemon::start();
    let calls = vec![("addMarker", json!({})); 2000];
    let summary = stream(&daemon.session("s").await, block(begin("A"), &calls))
        .await
        .summary;
    assert_eq!(summary.failed, 2000);
    assert!(summary.feedback.len() < 10_000 && summary.feedback.contains("and 1960 more"));
}
