//! `Undo` and `Redo`.

use scened_client::proto::{CallToolRequest, UndoRequest};

use super::*;

/// The content of every scene, by id.
async fn everything(session: &Session) -> Value {
    let mut all = json!({});
    for handle in session.list().await.unwrap() {
        all[&handle.id] = content(session, &handle.id).await;
    }
    all
}

async fn force(daemon: &Daemon, step_id: &str) {
    let request = UndoRequest {
        session_id: "s".into(),
        step_id: step_id.into(),
        force: true,
        ..Default::default()
    };
    daemon.client().await.editor().undo(request).await.unwrap();
}

#[tokio::test]
async fn steps_go_back_and_forth_one_commit_each_also_after_a_restart() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await;
    call(&session, "createTrack", json!({"type": "audio"})).await;
    let mut states = vec![everything(&session).await];
    let adding = block(
        begin_with(json!({"scene": "A", "replace": false})),
        &small_calls("c"),
    );
    for text in [
        small_scene("A", "a"),
        INTRO.into(),
        small_scene("A", "b"),
        adding,
    ] {
        run(&session, text).await;
        states.push(everything(&session).await);
    }
    let stored = &session.list().await.unwrap()[1].id;
    for (tool, args) in [
        ("scene_delete", json!({"scene_id": stored})),
        ("createComposition", json!({})),
        (
            "scene_patch",
            json!({"scene_id": "comp-1", "patch": {"name": "Film", "duration": 12}}),
        ),
        (
            "scene_create",
            json!({"scene_id": "n", "schema": "", "content": {"a": [1], "b": "x"}}),
        ),
        (
            "scene_patch",
            json!({"scene_id": "n", "patch": {"/a": [2], "/b": "y"}, "mode": "append"}),
        ),
        (
            "scene_patch",
            json!({"scene_id": "n", "patch": {"a": null}, "mode": "merge_patch"}),
        ),
    ] {
        call(&session, tool, args).await;
        states.push(everything(&session).await);
    }

    daemon.crash_and_restart();
    let session = daemon.session("s").await;
    let mut revision = session.get::<Value>("comp-1").await.unwrap().revision;
    // A plain patch has no inverse, so after one a step has to be found by replay.
    for patches in [false, true] {
        for state in states.iter().rev().skip(1) {
            for handle in session.list().await.unwrap().iter().filter(|_| patches) {
                session
                    .patch(&handle.id, PatchMode::JsonPatch, &json!([]))
                    .await
                    .unwrap();
                revision += 1;
            }
            revision += 1;
            assert_eq!(session.undo("").await.unwrap().revision, revision);
            assert_eq!(everything(&session).await, *state);
        }
        for state in &states[1..] {
            revision += 1;
            assert_eq!(session.redo("").await.unwrap().revision, revision);
            assert_eq!(everything(&session).await, *state);
        }
    }
    refused(
        session.redo("").await,
        Code::FailedPrecondition,
        "NOTHING_TO_REDO",
    );
    refused(session.undo("nope").await, Code::NotFound, "STEP_NOT_FOUND");
    daemon.session("s").await.compact(None).await.unwrap();
    refused(
        session.undo("").await,
        Code::OutOfRange,
        "HISTORY_COMPACTED",
    );
}

#[tokio::test]
async fn a_run_that_was_cut_off_is_undone_without_the_edits_of_others() {
    let mut daemon = Daemon::start();
    let session = daemon.session("s").await.agent("me");
    let other = session.clone().agent("other");
    let old_track = field(
        &run(&session, small_scene("A", "old")).await.records[0],
        "trackId",
    );
    let text = stored_text(&session).await;

    let mut live = Live::open(&session).await;
    let mut foreign = Vec::new();
    live.send(begin("A"));
    for ((tool, args), seq) in small_calls("new").into_iter().zip(1..) {
        live.write(record(seq, tool, args)).await;
        foreign.insert(
            0,
            call(&other, "createTrack", json!({"type": "video"})).await["trackId"].clone(),
        );
    }
    call(
        &other,
        "createSolidClip",
        json!({"name": "theirs", "start": 100}),
    )
    .await;
    daemon.crash_and_restart();

    let session = daemon.session("s").await.agent("me");
    assert_eq!(session.undo("").await.unwrap().step_id, live.step_id);
    assert_eq!(clip_names(&session).await, ["old", "theirs"]);
    assert_eq!(stored_text(&session).await, text);
    let after = timeline(&session).await;
    let order = after["trackOrder"].as_array().unwrap();
    let (theirs, ours): (Vec<_>, Vec<_>) =
        order.iter().cloned().partition(|id| foreign.contains(id));
    assert_eq!(
        (theirs, json!(ours)),
        (foreign, json!([old_track, "video-2", "video-1", "audio-1"]))
    );
    assert_eq!(after["duration"], 115);

    // What came back is owned again.
    run(&session, small_scene("A", "next")).await;
    assert_eq!(clip_names(&session).await, ["next", "theirs"]);
}

#[tokio::test]
async fn a_later_change_to_a_step_needs_force() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    for (later, survivors) in [
        ("edit", 0),
        ("neighbour", 1),
        ("transition", 1),
        ("link", 1),
    ] {
        let first = run(&session, small_scene("A", "a")).await;
        let (track, clip) = (
            field(&first.records[0], "trackId"),
            field(&first.records[1], "clipId"),
        );
        let mut guest = json!({"trackId": track, "start": 5});
        if later == "link" {
            guest["trackId"] = json!("video-1");
        }
        if later != "edit" {
            guest = call(&session, "createSolidClip", guest).await["clipId"].clone();
        }
        match later {
            "edit" => _ = call(&session, "setTransform", json!({"clipId": clip, "x": 1})).await,
            "transition" => {
                _ = call(
                    &session,
                    "addTransition",
                    json!({"clipAId": clip, "clipBId": guest}),
                )
                .await
            }
            "link" => {
                let patch = json!({"clips": {guest.as_str().unwrap(): {"parentClipId": clip}}});
                session
                    .patch("comp-1", PatchMode::MergePatch, &patch)
                    .await
                    .unwrap();
            }
            _ => {}
        }
        let (step_id, before) = (first.summary.unwrap().step_id, everything(&session).await);
        refused(
            session.undo(&step_id).await,
            Code::FailedPrecondition,
            "STEP_CONFLICT",
        );
        assert_eq!(everything(&session).await, before);

        force(&daemon, &step_id).await;
        let after = timeline(&session).await;
        assert_eq!(counts(&after)[1..], [survivors, 0], "{later}");
        assert!(!after.to_string().contains(&clip), "{later}");
        refused(
            session.undo(&step_id).await,
            Code::FailedPrecondition,
            "NOTHING_TO_UNDO",
        );
        if survivors > 0 {
            call(&session, "deleteClip", json!({"clipId": guest})).await;
        }
    }
}

#[tokio::test]
async fn calls_with_one_step_id_are_undone_together() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let clip = call(&session, "createSolidClip", json!({})).await["clipId"].clone();
    let before = timeline(&session).await;
    let drag = CallToolRequest {
        step_id: "drag".into(),
        ..Default::default()
    };
    for _ in 0..2 {
        for start in 1..=5 {
            let args = json!({"clipId": clip, "start": start});
            session
                .call_with::<Value>(drag.clone(), "moveClip", &args)
                .await
                .unwrap();
        }
        assert_eq!(session.undo("").await.unwrap().step_id, "drag");
        assert_eq!(timeline(&session).await, before);
    }
}

#[tokio::test]
async fn undoing_a_patch_keeps_later_patches_to_other_paths() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let (me, other) = (session.clone().agent("me"), session.clone().agent("other"));
    session
        .create_as("n", "", &json!({"rows": [0], "text": "a"}))
        .await
        .unwrap();
    let patch = |patch: Value, mode: &str| json!({"scene_id": "n", "patch": patch, "mode": mode});
    call(
        &me,
        "scene_patch",
        patch(json!({"/rows": [1], "/text": "b", "/mine": "m"}), "append"),
    )
    .await;
    call(
        &other,
        "scene_patch",
        patch(
            json!({"/rows": [2], "/text": "c", "/theirs": "t"}),
            "append",
        ),
    )
    .await;
    me.undo("").await.unwrap();
    assert_eq!(
        content(&session, "n").await,
        json!({"rows": [0, 2], "text": "ac", "theirs": "t"})
    );

    call(&me, "scene_patch", patch(json!({"text": 1}), "")).await;
    call(&other, "scene_patch", patch(json!({"text": 2}), "")).await;
    let error = refused(me.undo("").await, Code::FailedPrecondition, "STEP_CONFLICT");
    assert!(error.to_string().contains("/text"), "{error}");
}

/// Two agents take turns at random, each within one step and on clips of its own.
#[tokio::test]
async fn undoing_one_of_two_interleaved_steps_leaves_the_other() {
    let daemon = Daemon::start();
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let both = daemon.session(&format!("both-{seed}")).await;
        let alone = daemon.session(&format!("alone-{seed}")).await;
        let mut workers =
            [(&both, "gone"), (&both, "kept"), (&alone, "kept")].map(|it| (it, Value::Null));
        for round in 0..30 {
            let (chosen, choice) = (
                if rng.bool() || round == 0 { 0..1 } else { 1..3 },
                rng.u8(..5),
            );
            for ((session, step_id), clip) in &mut workers[chosen] {
                let (tool, args) = match if clip.is_null() { 0 } else { choice } {
                    0 => (
                        "createSolidClip",
                        json!({"trackId": "video-1", "start": round * 9}),
                    ),
                    1 => (
                        "createTrack",
                        json!({"type": "video", "name": round.to_string()}),
                    ),
                    2 => (
                        "addKeyframe",
                        json!({"clipId": clip, "keys": {"opacity": [[round % 4, 1]]}}),
                    ),
                    3 => (
                        "addEffect",
                        json!({"clipId": clip, "effectType": "vignette"}),
                    ),
                    _ => ("deleteClip", json!({"clipId": clip.take()})),
                };
                let request = CallToolRequest {
                    step_id: step_id.to_string(),
                    ..Default::default()
                };
                let answer = session
                    .call_with::<Value>(request, tool, &args)
                    .await
                    .unwrap();
                if tool == "createSolidClip" {
                    *clip = answer.result["clipId"].clone();
                }
            }
        }
        if seed % 2 == 0 {
            both.patch("comp-1", PatchMode::JsonPatch, &json!([]))
                .await
                .unwrap();
        }
        let before = timeline(&both).await;
        both.undo("gone").await.unwrap();
        let outline = async |session| {
            let mut lines = without_ids(&timeline(session).await);
            // Stacking numbers count the clips that are gone.
            lines.retain(|line| !line.contains("order="));
            lines
        };
        assert_eq!(outline(&both).await, outline(&alone).await, "seed {seed}");
        both.redo("gone").await.unwrap();
        assert_eq!(
            without_ids(&timeline(&both).await),
            without_ids(&before),
            "seed {seed}"
        );
    }
}

#[tokio::test]
async fn a_later_rewrite_is_not_taken_for_an_append_or_for_the_same_element() {
    use PatchMode::{JsonPatch, MergePatch};
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let original = json!({"t": "", "r": [{"n": "a", "done": false}, {"n": "b", "done": true}]});
    let rotate = json!([
        {"op": "remove", "path": "/r/0"},
        {"op": "add", "path": "/r/-", "value": {"n": "c", "done": false}},
    ]);
    let tick = json!([{"op": "replace", "path": "/r/0/done", "value": true}]);
    for (mode, ours, their_mode, theirs) in [
        (
            "merge_patch",
            json!({"t": "Sales"}),
            MergePatch,
            json!({"t": "Salesforce"}),
        ),
        ("json_patch", tick, JsonPatch, rotate),
    ] {
        let id = session.create("", &original).await.unwrap().id;
        call(
            &session,
            "scene_patch",
            json!({"scene_id": id, "mode": mode, "patch": ours}),
        )
        .await;
        session.patch(&id, their_mode, &theirs).await.unwrap();
        refused(
            session.undo("").await,
            Code::FailedPrecondition,
            "STEP_CONFLICT",
        );
    }
}

#[tokio::test]
async fn tokens_that_alternate_with_anothers_go_back_in_one_event() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    // Others' tool calls leave a trail of inverses, and their plain patches do not.
    for (id, by_tool) in [("x", false), ("y", true)] {
        session
            .create_as(id, "", &json!({"t": ">", "rows": []}))
            .await
            .unwrap();
        let append = |token: &str| json!({"/t": token, "/rows": [token]});
        let args = |token| json!({"scene_id": id, "mode": "append", "patch": append(token)});
        for _ in 0..3 {
            let step = CallToolRequest {
                step_id: id.into(),
                ..Default::default()
            };
            session
                .call_with::<Value>(step, "scene_patch", &args("a"))
                .await
                .unwrap();
            if by_tool {
                call(&session, "scene_patch", args("b")).await;
            } else {
                session
                    .patch(id, PatchMode::Append, &append("b"))
                    .await
                    .unwrap();
            }
        }
        session.undo(id).await.unwrap();
        let scene = session.get::<Value>(id).await.unwrap();
        assert_eq!(
            (scene.content, scene.handle.version),
            (json!({"t": ">bbb", "rows": ["b", "b", "b"]}), 8)
        );
    }
}

#[tokio::test]
async fn steps_and_ownership_follow_a_fork_and_a_revert() {
    let daemon = Daemon::start();
    let client = daemon.client().await;
    let (session, copy) = (client.session("s"), client.session("copy"));
    let first = run(&session, small_scene("A", "a")).await.summary.unwrap();
    run(&session, small_scene("A", "b") + &small_scene("B", "c")).await;

    client.session("s").fork("copy", None).await.unwrap();
    copy.undo("").await.unwrap();
    client
        .session("s")
        .revert_session(first.revision)
        .await
        .unwrap();
    assert_eq!(everything(&session).await, everything(&copy).await);
    for session in [session, copy] {
        run(&session, small_scene("A", "d")).await;
        assert_eq!(clip_names(&session).await, ["d"]);
    }
}

#[tokio::test]
async fn a_composition_is_not_undone_while_another_nests_it() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let made = session
        .call::<Value>("createComposition", &json!({}))
        .await
        .unwrap();
    let nesting = json!({"compositionId": made.result["compositionId"]});
    call(&session, "addCompositionClip", nesting).await;
    refused(
        session.undo(&made.step_id).await,
        Code::FailedPrecondition,
        "STEP_CONFLICT",
    );

    session.undo("").await.unwrap();
    session.undo(&made.step_id).await.unwrap();
    assert_eq!(session.list().await.unwrap().len(), 1);
}
