//! What a scene stream owns, and running it again.

use scened_client::proto::{Entities, ListSceneStreamsRequest, SceneStream};

use super::*;

async fn listing(daemon: &Daemon) -> Vec<SceneStream> {
    let mut request = ListSceneStreamsRequest {
        session_id: "s".into(),
        page_size: 1,
        ..Default::default()
    };
    let (mut stub, mut streams) = (daemon.client().await.editor(), Vec::new());
    loop {
        let page = stub
            .list_scene_streams(request.clone())
            .await
            .unwrap()
            .into_inner();
        streams.extend(page.streams);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return streams;
        }
    }
}

#[tokio::test]
async fn a_hundred_runs_leave_what_one_does() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let mut created = stream(&session, INTRO).await.blocks[0].created.clone();
    let (once, text) = (
        without_ids(&timeline(&session).await),
        stored_text(&session).await,
    );
    assert!(INTRO.contains(&text) && text.starts_with("```") && text.ends_with("```\n"));

    for round in 1..100 {
        let block = match round % 3 {
            0 => stream(&session, INTRO).await.blocks,
            1 => run(&session, INTRO).await.blocks,
            _ => session.run_with(by_name("Intro")).await.unwrap().blocks,
        }
        .remove(0);
        assert_eq!((block.removed, block.overwritten), (created, None));
        created = block.created;
    }
    assert_eq!(without_ids(&timeline(&session).await), once);
    assert_eq!(stored_text(&session).await, text);
    assert_eq!(session.list().await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_rerun_spares_what_others_made() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let other = session.clone().agent("other");
    let foreign = call(&other, "createSolidClip", json!({"name": "whole"})).await;
    let split = (
        "splitClip",
        json!({"clipId": foreign["clipId"], "splitTime": 2}),
    );
    let calls = [&small_calls("own")[..], &[split]].concat();
    let first = run(&session, block(begin("A"), &calls)).await;
    let (track, own) = (
        field(&first.records[0], "trackId"),
        field(&first.records[1], "clipId"),
    );

    let guest = json!({"trackId": track, "start": 5, "name": "guest"});
    let guest = call(&other, "createSolidClip", guest).await["clipId"].clone();
    call(
        &other,
        "addTransition",
        json!({"clipAId": own, "clipBId": guest}),
    )
    .await;

    let second = run(&session, small_scene("A", "new")).await;
    assert_eq!(
        clip_names(&session).await,
        ["guest", "new", "whole", "whole"]
    );
    let after = timeline(&session).await;
    assert!(after["tracks"][&track].is_object() && !after.to_string().contains(&own));
    assert_eq!(second.blocks[0].removed.as_ref().unwrap().clips, [own]);
}

#[tokio::test]
async fn a_rerun_lists_what_others_had_edited() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let solid = ("createSolidClip", json!({}));
    let mut live = Live::open(&session).await;
    live.send(begin("A"));
    let mut clips = Vec::new();
    for seq in 1..=4 {
        clips.push(field(
            &live.write(record(seq, solid.0, json!({}))).await,
            "clipId",
        ));
    }
    let edit =
        async |clip: &str| call(&session, "setTransform", json!({"clipId": clip, "x": 9})).await;
    edit(&clips[0]).await;
    live.finish(record(5, "setTransform", json!({"clipId": clips[3], "y": 1})) + END)
        .await;
    let patch = json!({"clips": {&clips[1]: {"name": "mine"}}});
    session
        .patch("comp-1", PatchMode::MergePatch, &patch)
        .await
        .unwrap();
    run(
        &session,
        block(
            begin_with(json!({"scene": "A", "replace": false})),
            &[solid],
        ),
    )
    .await;
    edit(&clips[2]).await;

    let rerun = run(&session, block(begin("A"), &[])).await.blocks.remove(0);
    assert_eq!(rerun.removed.unwrap().clips.len(), 5);
    let mut overwritten = rerun.overwritten.unwrap();
    overwritten
        .clips
        .sort_by_key(|id| clips.iter().position(|clip| clip == id));
    assert_eq!(
        overwritten,
        Entities {
            clips: clips[..3].to_vec(),
            ..Default::default()
        }
    );
}

#[tokio::test]
async fn a_block_that_does_not_replace_adds_to_the_scene_and_its_text() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    for clip in ["a", "b"] {
        let adding = begin_with(json!({"scene": "A", "replace": false}));
        run(&session, block(adding, &small_calls(clip))).await;
    }
    assert_eq!(clip_names(&session).await, ["a", "b"]);
    let listed = &listing(&daemon).await[0];
    assert_eq!(
        (listed.tracks, listed.clips, listed.markers, listed.complete),
        (2, 2, 2, true)
    );

    assert_eq!(
        session.run_with(by_name("A")).await.unwrap().blocks.len(),
        2
    );
    assert_eq!(clip_names(&session).await, ["a", "b"]);
    run(&session, small_scene("A", "c")).await;
    assert_eq!(clip_names(&session).await, ["c"]);
}

#[tokio::test]
async fn a_stored_stream_is_edited_run_and_deleted_like_any_scene() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let id = run(&session, small_scene("A", "old"))
        .await
        .blocks
        .remove(0)
        .document_id;
    let stored = content(&session, &id).await;
    assert_eq!(
        (&stored["title"], &stored["compositionId"]),
        (&json!("Scene: A"), &json!("comp-1"))
    );

    let edited = format!(
        "A remark.\n{}",
        stored_text(&session).await.replace("old", "new")
    );
    let patch = async |patch| session.patch(&id, PatchMode::Unspecified, &patch).await;
    refused(
        patch(json!({"stream": 5})).await,
        Code::InvalidArgument,
        "INVALID_STORED_STREAM",
    );
    patch(json!({"stream": edited})).await.unwrap();
    session.run_with(by_name("A")).await.unwrap();
    assert_eq!(clip_names(&session).await, ["new"]);
    assert_eq!(stored_text(&session).await, edited);
    refused(
        session.run_with(by_name("B")).await,
        Code::NotFound,
        "SCENE_STREAM_NOT_FOUND",
    );

    session.delete(&id).await.unwrap();
    run(&session, small_scene("A", "next")).await;
    assert_eq!(clip_names(&session).await, ["new", "next"]);
}

#[tokio::test]
async fn a_scene_stays_in_its_composition_until_it_names_another() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let made = call(&session, "createComposition", json!({"name": "Titles"})).await;
    let titles = made["compositionId"].as_str().unwrap();
    let request = RunEditorStreamRequest {
        composition_id: titles.into(),
        ..of_text(small_scene("A", "a"))
    };
    session.run_with(request).await.unwrap();
    run(&session, small_scene("A", "b") + &small_scene("B", "c")).await;
    let homes: Vec<_> = listing(&daemon)
        .await
        .into_iter()
        .map(|it| it.composition_id)
        .collect();
    assert_eq!(homes, [titles, "comp-1"]);
    assert_eq!(counts(&content(&session, titles).await), [3, 1, 1]);

    let moving = begin_with(json!({"scene": "A", "compositionId": "comp-1"}));
    run(&session, block(moving, &small_calls("d"))).await;
    assert_eq!(counts(&content(&session, titles).await), [2, 0, 0]);
    assert_eq!(clip_names(&session).await, ["c", "d"]);
}

#[tokio::test]
async fn an_interrupted_run_owns_what_it_built_and_keeps_the_last_good_text() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await;
    run(&session, small_scene("A", "good")).await;
    let text = stored_text(&session).await;

    stream(&session, begin("A") + "{\"op\":\"tool\",\"se").await;
    assert_eq!(clip_names(&session).await, ["good"]);

    let mut live = Live::open(&session).await;
    live.write(begin("A") + &record(1, "createSolidClip", json!({"name": "half"})))
        .await;
    daemon.crash_and_restart();
    let session = daemon.session("s").await;
    assert_eq!(clip_names(&session).await, ["half"]);
    assert_eq!(stored_text(&session).await, text);
    let listed = &listing(&daemon).await[0];
    assert_eq!((listed.clips, listed.complete), (1, false));

    let again = session.run_with(by_name("A")).await.unwrap();
    assert_eq!(again.blocks[0].overwritten, None);
    assert_eq!(clip_names(&session).await, ["good"]);
}

#[tokio::test]
async fn a_newer_run_takes_over_from_open_ones() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let solid = |seq| record(seq, "createSolidClip", json!({"name": "stale"}));
    let (mut working, mut idle) = (Live::open(&session).await, Live::open(&session).await);
    working.write(begin("A") + &solid(1)).await;
    idle.send(begin("A"));
    next_event(&mut idle.run).await.unwrap();

    run(&session, small_scene("A", "newer")).await;
    for older in [working, idle] {
        let transcript = older.finish(solid(2) + END).await;
        assert_eq!(transcript.outcomes(), ["RUN_SUPERSEDED"]);
        assert!(!transcript.blocks[0].complete);
    }
    assert_eq!(clip_names(&session).await, ["newer"]);
    assert!(stored_text(&session).await.contains("newer"));
}

#[tokio::test]
async fn a_block_of_nothing_but_malformed_records_leaves_the_scene_alone() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    run(&session, small_scene("A", "a")).await;
    let before = (timeline(&session).await, stored_text(&session).await);
    let text = begin("A") + "{'op':'tool','seq':1}\n{\"op\":\"end\",\"lastSeq\":1}\n```\n";
    stream(&session, text).await;
    assert_eq!(
        (timeline(&session).await, stored_text(&session).await),
        before
    );
}

#[tokio::test]
async fn a_block_that_adds_elsewhere_does_not_move_the_scene() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    run(&session, small_scene("A", "a")).await;
    let other = call(&session, "createComposition", json!({})).await["compositionId"].clone();
    let adding = begin_with(json!({"scene": "A", "replace": false, "compositionId": other}));
    run(&session, block(adding, &small_calls("b"))).await;
    session.run_with(by_name("A")).await.unwrap();
    assert_eq!(clip_names(&session).await, ["a"]);
}

#[tokio::test]
async fn blocks_that_add_to_a_scene_keep_track_of_who_edited_what() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let solids = vec![("createSolidClip", json!({})); 5];
    let first = run(&session, block(begin("A"), &solids)).await;
    let clips = Vec::from_iter(first.records.iter().map(|it| field(it, "clipId")));
    let shift = |clip: usize, x| json!({"clipId": clips[clip], "x": x});
    for clip in [0, 1] {
        call(&session, "setTransform", shift(clip, 1)).await;
    }
    let adding = || begin_with(json!({"scene": "A", "replace": false}));
    let calls = [
        ("setTransform", shift(1, 2)),
        ("setTransform", shift(2, 2)),
        ("splitClip", json!({"clipId": clips[3], "splitTime": 2})),
    ];
    run(&session, block(adding(), &calls)).await;
    let mut live = Live::open(&session).await;
    live.write(adding() + &record(1, "addMarker", json!({"time": 1})))
        .await;
    call(&session, "setTransform", shift(4, 1)).await;
    live.finish(END.to_owned()).await;

    let stored = content(&session, &first.blocks[0].document_id).await;
    let registered = stored["msSceneRegistry"]["clips"].as_object().unwrap();
    assert!(registered.len() == 6 && !registered.contains_key(&clips[3]));
    let rerun = run(&session, block(begin("A"), &[])).await.blocks.remove(0);
    let mut overwritten = rerun.overwritten.unwrap();
    (overwritten.clips).sort_by_key(|id| clips.iter().position(|clip| clip == id));
    assert_eq!(overwritten.clips, [0, 1, 4].map(|clip| &*clips[clip]));
    assert!(overwritten.markers.is_empty());
}
