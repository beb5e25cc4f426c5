//! `StreamEditor`: a model's text as it is written.

use scened_client::proto::WatchView;

use super::*;

#[tokio::test]
async fn each_record_runs_at_its_closing_brace_and_survives_a_crash() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await.agent("director");
    let mut updates = session.watch(WatchView::Patch, Some(0)).await.unwrap();
    let mut live = Live::open(&session).await;

    let mut seq = 0;
    for line in INTRO.lines() {
        line.bytes().for_each(|byte| live.send([byte]));
        if line.starts_with(r#"{"op":"tool""#) {
            seq += 1;
            let result = live.next_record().await;
            assert_eq!(
                (result.seq, outcome(&result), result.revision),
                (seq, "ok", seq)
            );
            let commit = next_commit(&mut updates).await;
            let event = commit.events.last().unwrap();
            let origin = event.origin.as_ref().unwrap();
            assert_eq!((commit.revision, &*event.agent_id), (seq, "director"));
            assert_eq!((origin.seq, &origin.tool), (seq, &result.tool));
            assert_eq!((&*origin.scene, &origin.step_id), ("Intro", &live.step_id));
        }
        live.send("\n");
    }
    let transcript = live.close().await.unwrap();
    assert_eq!(
        (transcript.summary.executed, &*transcript.summary.feedback),
        (4, "")
    );
    assert!(transcript.problems.is_empty() && transcript.blocks[0].complete);
    assert_eq!(counts(&timeline(&session).await), [4, 1, 0]);

    let everything = async |daemon: &Daemon| {
        let (client, mut scenes) = (daemon.client().await, Vec::new());
        for handle in client.session("s").list().await.unwrap() {
            scenes.push(full_scene(&client, "s", &handle.id).await);
        }
        scenes
    };
    let before = everything(&daemon).await;
    assert_eq!(before.len(), 2);
    daemon.crash_and_restart();
    assert_eq!(everything(&daemon).await, before);
}

#[tokio::test]
async fn a_bad_record_names_its_cause_and_changes_nothing() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let mut live = Live::open(&session).await;
    live.send(begin("Slips"));
    let first = live.write(record(1, "addMarker", json!({"time": 1}))).await;
    let before = timeline(&session).await;

    let (failed, skipped) = (RecordStatus::Failed, RecordStatus::Skipped);
    let removal = json!({"operation": "remove", "clipId": "c"});
    for (text, status, reason, cause) in [
        (
            "{\"op\":\"tool\",\"seq\":2,}\n".into(),
            skipped,
            "INVALID_JSON",
            "line 4",
        ),
        (
            record(3, "createTrak", json!({})),
            skipped,
            "UNKNOWN_TOOL",
            "\"createTrack\"",
        ),
        (
            record(4, "deleteClip", json!({})),
            skipped,
            "TOOL_NOT_ALLOWED",
            "deleteClip",
        ),
        (
            record(5, "createFlockClip", json!({})),
            skipped,
            "TOOL_NOT_OFFERED",
            "simulation",
        ),
        (
            record(6, "createSolidClip", json!({"trackId": "gone"})),
            failed,
            "TRACK_NOT_FOUND",
            "gone",
        ),
        (
            record(7, "createSolidClip", json!({"colour": "red"})),
            failed,
            "UNKNOWN_FIELD",
            "\"color\"",
        ),
        (
            record(8, "setTransform", json!({"clipId": from(7, "clipId")})),
            failed,
            "REF_FAILED",
            "s7",
        ),
        (
            record(9, "editMotionAdjustment", removal),
            failed,
            "TOOL_NOT_ALLOWED",
            "args.operation",
        ),
    ] {
        let result = live.write(text).await;
        assert_eq!((result.status(), outcome(&result)), (status, reason));
        let problem = result.problem.unwrap();
        assert!(problem.message.contains(cause), "{}", problem.message);
    }
    assert_eq!(timeline(&session).await, before);

    let last = live
        .write(record(10, "addMarker", json!({"time": 2})))
        .await;
    assert_eq!(last.revision, first.revision + 1);
    let summary = live.finish(END).await.summary;
    assert_eq!(
        (summary.executed, summary.failed, summary.skipped),
        (2, 4, 4)
    );
}

#[tokio::test]
async fn a_bad_first_message_is_refused() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    for (session_id, playhead, reason) in
        [("", 0.0, "INVALID_ID"), ("s", f64::NAN, "INVALID_PLAYHEAD")]
    {
        let first = StreamEditorRequest {
            playhead,
            ..Default::default()
        };
        let session = client.session(session_id);
        let run = session
            .stream_with(first, tokio_stream::once(INTRO))
            .await
            .unwrap();
        refused(run.finish().await, Code::InvalidArgument, reason);
    }
}

#[tokio::test]
async fn the_first_message_sets_the_playhead_the_tools_and_the_chat() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let first = StreamEditorRequest {
        playhead: 2.5,
        allowed_tools: vec!["createTrack".into(), "createSolidClip".into()],
        echo_chat: true,
        ..Default::default()
    };
    let text = format!("Voilà:\n{}Done.", small_scene("A", "a"));
    let transcript = Live::open_with(&session, first).await.finish(text).await;
    assert_eq!(transcript.outcomes(), ["ok", "ok", "TOOL_NOT_ALLOWED"]);
    assert_eq!(parse(transcript.records[1].result_json())["start"], 2.5);
    assert_eq!(transcript.chat, "Voilà:\n[Scene \"A\": 3 steps]\nDone.");
}

#[tokio::test]
async fn a_block_with_nothing_to_work_on_is_skipped() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let lost = block(
        begin_with(json!({"scene": "A", "compositionId": "gone"})),
        &small_calls("a"),
    );
    let transcript = stream(&session, lost + &small_scene("B", "b")).await;
    let problem = &transcript.problems[0];
    assert_eq!(
        (&*problem.reason, problem.fatal, problem.block),
        ("COMPOSITION_NOT_FOUND", true, 1)
    );
    assert_eq!(clip_names(&session).await, ["b"]);
}

#[tokio::test]
async fn deleting_the_session_or_stopping_the_server_ends_a_stream() {
    let mut daemon = Daemon::start();
    let client = daemon.client().await;
    let mut deleted = Live::open(&client.session("a")).await;
    let mut stopped = Live::open(&client.session("b")).await;
    deleted
        .write(begin("A") + &record(1, "addMarker", json!({"time": 1})))
        .await;

    assert!(client.session("a").delete_session().await.unwrap());
    refused(
        next_event(&mut deleted.run).await,
        Code::NotFound,
        "SESSION_DELETED",
    );
    daemon.stop().await;
    refused(
        next_event(&mut stopped.run).await,
        Code::Unavailable,
        "SHUTTING_DOWN",
    );
}
