//! Sending a stream again under its `stream_id`.

use super::*;

#[tokio::test]
async fn a_resumed_stream_runs_nothing_twice() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await;
    run(&session, small_scene("A", "old")).await;
    let lines = [
        begin("A") + &record(1, "createTrack", json!({"type": "video"})),
        record(2, "renameTrack", json!({"trackId": "gone", "name": "x"})),
        record(
            3,
            "createSolidClip",
            json!({"trackId": from(1, "trackId"), "name": "new"}),
        ),
        record(
            4,
            "setTransform",
            json!({"clipId": from(3, "clipId"), "x": 5}),
        ),
    ];

    // Each call gets one record further, and ends in another way.
    let (mut first_results, mut step_id) = (Vec::new(), None);
    for count in 1..=3 {
        let mut live = Live::resumable(&daemon.session("s").await, "turn-1").await;
        assert_eq!(step_id.get_or_insert(live.step_id.clone()), &live.step_id);
        let mut results = Vec::new();
        for line in &lines[..count] {
            results.push(live.write(line.clone()).await);
        }
        assert_eq!(results[..count - 1], first_results);
        first_results = results;
        match count {
            1 => drop(live),
            2 => daemon.crash_and_restart(),
            _ => assert!(!live.close().await.unwrap().blocks[0].complete),
        }
    }

    let session = daemon.session("s").await;
    let text = lines.concat() + END;
    let whole = Live::resumable(&session, "turn-1")
        .await
        .finish(text.clone())
        .await;
    assert_eq!(whole.outcomes(), ["ok", "TRACK_NOT_FOUND", "ok", "ok"]);
    assert_eq!(whole.records[..3], first_results);
    let removed = whole.blocks[0].removed.as_ref().unwrap();
    assert!(whole.blocks[0].complete && removed.clips.len() == 1);
    assert_eq!(clip_names(&session).await, ["new"]);
    assert_eq!(counts(&timeline(&session).await), [4, 1, 0]);

    assert_eq!(
        Live::resumable(&session, "turn-1").await.finish(text).await,
        whole
    );
    session.undo(&whole.summary.step_id).await.unwrap();
    assert_eq!(clip_names(&session).await, ["old"]);
}

#[tokio::test]
async fn resuming_ends_the_old_call() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let start = begin("A") + &record(1, "createTrack", json!({"type": "video"}));
    let mut old = Live::resumable(&session, "t").await;
    let track = field(&old.write(start.clone()).await, "trackId");

    let new = Live::resumable(&session, "t").await;
    refused(
        next_event(&mut old.run).await,
        Code::Aborted,
        "STREAM_RESUMED",
    );
    assert_eq!(
        field(&new.finish(start + END).await.records[0], "trackId"),
        track
    );
    assert_eq!(
        call(&session, "listScenes", json!({})).await["scenes"][0]["tracks"],
        1
    );
}

#[tokio::test]
async fn text_that_differs_or_has_been_compacted_cannot_resume() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let session = client.session("s");
    let text = small_scene("A", "a");
    Live::resumable(&session, "t")
        .await
        .finish(text.clone())
        .await;
    let before = timeline(&session).await;

    for other in [small_scene("A", "b"), small_scene("B", "a"), begin("A")] {
        let live = Live::resumable(&session, "t").await;
        live.send(other);
        refused(live.close().await, Code::Aborted, "STREAM_DIFFERS");
    }
    assert_eq!(timeline(&session).await, before);

    client.session("s").compact(None).await.unwrap();
    let first = StreamEditorRequest {
        stream_id: "t".into(),
        ..Default::default()
    };
    let run = session
        .stream_with(first, tokio_stream::once(text))
        .await
        .unwrap();
    refused(run.finish().await, Code::OutOfRange, "HISTORY_COMPACTED");
}
