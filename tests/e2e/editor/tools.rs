//! `CallTool`, `ListTools` and `GetStreamProtocol`.

use scened_client::proto::{CallToolRequest, GetStreamProtocolRequest, ListToolsRequest};

use super::*;

#[tokio::test]
async fn a_call_is_one_commit_with_its_origin() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await.agent("me");
    let state = session
        .call::<Value>("getTimelineState", &json!({}))
        .await
        .unwrap();
    assert_eq!(
        (state.revision, &*state.step_id, &state.result["totalClips"]),
        (0, "", &json!(0))
    );

    let once = CallToolRequest {
        request_id: "r".into(),
        playhead: 3.0,
        ..Default::default()
    };
    let solid = async || {
        session
            .call_with::<Value>(once.clone(), "createSolidClip", &json!({}))
            .await
    };
    let made = solid().await.unwrap();
    assert_eq!((made.revision, &made.result["start"]), (1, &json!(3)));
    assert_eq!(solid().await.unwrap(), made);

    let event = session.history("comp-1").await.unwrap().pop().unwrap();
    let origin = event.origin.unwrap();
    assert_eq!(
        (&*event.agent_id, &*origin.tool, origin.step_id),
        ("me", "createSolidClip", made.step_id)
    );
    assert_eq!(counts(&timeline(&session).await), [3, 1, 0]);
}

#[tokio::test]
async fn a_failed_call_is_an_error_and_changes_nothing() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let plain = CallToolRequest::default;
    let narrow = CallToolRequest {
        allowed_tools: vec!["undo".into()],
        ..plain()
    };
    let elsewhere = CallToolRequest {
        composition_id: "gone".into(),
        ..plain()
    };
    for (request, tool, code, reason) in [
        (plain(), "addMarkr", Code::NotFound, "UNKNOWN_TOOL"),
        (
            plain(),
            "createCaptionClip",
            Code::NotFound,
            "TOOL_NOT_OFFERED",
        ),
        (
            plain(),
            "createTrack",
            Code::InvalidArgument,
            "UNKNOWN_FIELD",
        ),
        (
            narrow,
            "addMarker",
            Code::InvalidArgument,
            "TOOL_NOT_ALLOWED",
        ),
        (
            elsewhere,
            "addMarker",
            Code::NotFound,
            "COMPOSITION_NOT_FOUND",
        ),
    ] {
        refused(
            session
                .call_with::<Value>(request, tool, &json!({"time": 1}))
                .await,
            code,
            reason,
        );
    }
    assert_eq!(session.list().await.unwrap(), []);
}

#[tokio::test]
async fn the_scene_tools_create_patch_read_and_delete() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await.agent("me");
    let made = call(
        &session,
        "scene_create",
        json!({"schema": "note", "content": {"a": 1}}),
    )
    .await;
    let id = &made["id"];
    assert_eq!(
        made,
        json!({"id": id, "session_id": "s", "schema": "note", "version": 1})
    );

    let patch = json!({"scene_id": id, "patch": {"a": null, "b": 2}, "mode": "Merge_Patch", "base_version": 1});
    let handle = call(&session, "scene_patch", patch.clone()).await;
    let other = session.clone().agent("other");
    let clash = other
        .call::<Value>("scene_patch", &patch)
        .await
        .unwrap_err();
    assert_eq!(clash.code(), Code::Aborted);
    let bare = session
        .call::<Value>("scene_patch", &json!({"scene_id": id}))
        .await;
    refused(bare, Code::InvalidArgument, "PATCH_MISSING");

    let scene = call(&session, "scene_get", json!({"scene_id": id})).await;
    assert_eq!(
        (&scene["handle"], &scene["content"]),
        (&handle, &json!({"b": 2}))
    );
    assert_eq!(scene["history"][1]["agent_id"], "me");
    assert_eq!(
        call(&session, "scene_list", json!({})).await,
        json!([handle])
    );
    assert_eq!(
        call(&session, "scene_delete", json!({"scene_id": id})).await,
        json!({"deleted": true})
    );
    assert_eq!(call(&session, "scene_list", json!({})).await, json!([]));
}

#[tokio::test]
async fn an_agent_with_only_tools_can_run_and_undo_streams() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await.agent("me");
    let protocol = call(&session, "getStreamProtocol", json!({})).await;
    let report = call(
        &session,
        "runEditorStream",
        json!({"text": protocol["example"]}),
    )
    .await;
    assert_eq!(
        (&report["accepted"], &report["summary"]["executed"]),
        (&json!(true), &json!(6))
    );
    assert_eq!(
        call(&session, "listScenes", json!({})).await["scenes"][0]["clips"],
        2
    );

    assert_eq!(
        call(&session, "undo", json!({})).await["stepId"],
        report["summary"]["stepId"]
    );
    assert_eq!(
        call(&session, "listScenes", json!({})).await,
        json!({"scenes": []})
    );
    call(&session, "redo", json!({})).await;
    assert_eq!(clip_names(&session).await.len(), 2);
}

#[tokio::test]
async fn each_protocol_lists_its_tools_and_has_an_example_that_runs() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let mut stub = daemon.client().await.editor();
    let tools = stub
        .list_tools(ListToolsRequest {})
        .await
        .unwrap()
        .into_inner()
        .tools;
    for tool in &tools {
        assert_eq!(
            parse(&tool.input_schema_json)["type"],
            "object",
            "{}",
            tool.name
        );
    }
    let streamable = tools.iter().filter(|tool| tool.streamable).count();
    assert_eq!(streamable, 45);

    let clip = call(&session, "createSolidClip", json!({})).await["clipId"].clone();
    for (format, count) in [
        ("ms-scene-v1", streamable),
        ("ms-nodegraph-v1", 6),
        ("scened-v1", 2),
    ] {
        let request = GetStreamProtocolRequest {
            format: format.into(),
        };
        let protocol = stub
            .get_stream_protocol(request)
            .await
            .unwrap()
            .into_inner();
        let contract = parse(&protocol.contract_json);
        let names = contract["allowedTools"].as_array().unwrap();
        assert_eq!((names.len(), protocol.pointer.lines().count()), (count, 2));
        for name in names.iter().map(|name| name.as_str().unwrap()) {
            assert!(contract["tools"][name]["inputSchema"].is_object());
            assert!(protocol.prompt.contains(&format!("\n{name} {{")), "{name}");
        }
        let example = contract["example"].as_str().unwrap();
        assert!(protocol.prompt.contains(example));
        run(&session, example.replace("CLIP_ID", clip.as_str().unwrap())).await;
    }
    let request = GetStreamProtocolRequest {
        format: "ms-scene".into(),
    };
    refused(
        stub.get_stream_protocol(request).await,
        Code::InvalidArgument,
        "UNKNOWN_FORMAT",
    );
}
