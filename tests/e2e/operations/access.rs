//! Every RPC and route, with every kind of credential.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use prost::Message;
use prost_types::FileDescriptorSet;
use scened_client::proto::*;
use serde_json::json;
use tonic::Code;

use super::tokens::sign;
use super::wire::{self, Answer, EDITOR, Protocol, SCENES};
use super::{SECRET, guarded, token};
use crate::helpers::refused;

/// From the least to the most that a caller can show.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Rank {
    Stranger,
    OtherSession,
    Reader,
    Writer,
    Owner,
}
use Rank::*;

/// The least rank that each RPC admits.
const RPCS: &[(&str, Rank)] = &[
    ("/grpc.health.v1.Health/Check", Stranger),
    ("/grpc.health.v1.Health/Watch", Stranger),
    (
        "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
        OtherSession,
    ),
    (
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
        OtherSession,
    ),
    ("/scened.v1.EditorService/CallTool", Writer),
    ("/scened.v1.EditorService/ExportTimeline", Reader),
    ("/scened.v1.EditorService/GetStreamProtocol", OtherSession),
    ("/scened.v1.EditorService/ListSceneStreams", Reader),
    ("/scened.v1.EditorService/ListTools", OtherSession),
    ("/scened.v1.EditorService/Redo", Writer),
    ("/scened.v1.EditorService/RenderFrame", Reader),
    ("/scened.v1.EditorService/RunEditorStream", Writer),
    ("/scened.v1.EditorService/StreamEditor", Writer),
    ("/scened.v1.EditorService/Undo", Writer),
    ("/scened.v1.SceneService/ApplyChanges", Writer),
    ("/scened.v1.SceneService/CompactSession", Writer),
    ("/scened.v1.SceneService/CreateScene", Writer),
    ("/scened.v1.SceneService/DeleteScene", Writer),
    ("/scened.v1.SceneService/DeleteSession", Writer),
    ("/scened.v1.SceneService/ForkSession", Owner),
    ("/scened.v1.SceneService/GetScene", Reader),
    ("/scened.v1.SceneService/ListSceneEvents", Reader),
    ("/scened.v1.SceneService/ListScenes", Reader),
    ("/scened.v1.SceneService/ListSessions", Owner),
    ("/scened.v1.SceneService/PatchScene", Writer),
    ("/scened.v1.SceneService/RevertScene", Writer),
    ("/scened.v1.SceneService/RevertSession", Writer),
    ("/scened.v1.SceneService/WatchScenes", Reader),
];

const ROUTES: &[(&str, Rank)] = &[
    ("/", Stranger),
    ("/healthz", Stranger),
    ("/mcp?session=ours", Reader),
    ("/mcp", Owner),
    ("/metrics", Owner),
    ("/metrics?session=ours", Owner),
];

fn callers() -> [(Option<String>, Rank); 8] {
    let claims = |exp: u64| json!({"session": "ours", "exp": exp});
    [
        (None, Stranger),
        (Some(SECRET[1..].into()), Stranger),
        (
            Some(sign("another secret", &claims(u32::MAX.into()))),
            Stranger,
        ),
        (Some(sign(SECRET, &claims(1))), Stranger),
        (Some(token(&["--session", "theirs"])), OtherSession),
        (Some(token(&["--session", "ours", "--read-only"])), Reader),
        (Some(token(&["--session", "ours"])), Writer),
        (Some(SECRET.into()), Owner),
    ]
}

/// A request of any type that names a session, since each has that as its first field.
fn naming(session_id: &str) -> ListScenesRequest {
    ListScenesRequest {
        session_id: session_id.into(),
        ..Default::default()
    }
}

#[test]
fn the_table_has_every_rpc_and_no_request_names_a_second_session_unchecked() {
    let files = FileDescriptorSet::decode(FILE_DESCRIPTOR_SET).unwrap().file;
    let services = files.iter().flat_map(|file| &file.service);
    let paths = services.flat_map(|service| {
        let methods = service.method.iter();
        methods.map(|method| format!("/scened.v1.{}/{}", service.name(), method.name()))
    });
    let listed = RPCS.iter().map(|(path, _)| path.to_string());
    let listed = listed.filter(|path| path.starts_with("/scened"));
    assert_eq!(BTreeSet::from_iter(paths), BTreeSet::from_iter(listed));

    let messages = files.iter().flat_map(|file| &file.message_type);
    for request in messages.filter(|it| it.name().ends_with("Request")) {
        for field in request
            .field
            .iter()
            .filter(|it| it.name().contains("session"))
        {
            let is_first = (field.name(), field.number()) == ("session_id", 1);
            assert!(
                is_first || request.name() == "ForkSessionRequest",
                "{field:?}"
            );
        }
    }
}

#[tokio::test]
async fn each_rpc_admits_only_its_callers_in_both_protocols() {
    let daemon = guarded(&[]);
    for (credential, rank) in callers() {
        for (protocol, &(path, least)) in Protocol::ALL
            .into_iter()
            .flat_map(|it| RPCS.iter().map(move |rpc| (it, rpc)))
        {
            let request = protocol.request(&daemon, path, credential.as_deref());
            let mut answer = Answer::to(request, wire::body(&naming("ours"))).await;
            // A handler may well refuse such a bare request, but not in these two ways.
            let code = answer.next().await.err().map(|error| error.code());
            let refusal =
                code.filter(|it| matches!(it, Code::Unauthenticated | Code::PermissionDenied));
            let expected = (rank < least).then_some(match rank {
                Stranger => Code::Unauthenticated,
                _ => Code::PermissionDenied,
            });
            assert_eq!(refusal, expected, "{path} by {rank:?} in {protocol:?}");
            assert_ne!(code, Some(Code::Unimplemented), "{path}");
        }
    }
}

#[tokio::test]
async fn each_route_admits_only_its_callers() {
    let daemon = guarded(&[]);
    for (credential, rank) in callers() {
        for &(path, least) in ROUTES {
            let (status, ..) =
                wire::fetch(wire::request(&daemon, path, credential.as_deref())).await;
            let refusals = [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN];
            let expected = (rank < least).then_some(refusals[usize::from(rank != Stranger)]);
            let refusal = Some(status).filter(|it| refusals.contains(it));
            assert_eq!(refusal, expected, "{path} by {rank:?}");
            assert_ne!(status, StatusCode::NOT_FOUND, "{path}");
        }
    }
}

#[tokio::test]
async fn the_session_that_is_checked_is_the_one_that_the_handler_reads() {
    let daemon = guarded(&[]);
    let ours = token(&["--session", "ours"]);
    let path = format!("{SCENES}/CreateScene");
    let request = || Protocol::Grpc.request(&daemon, &path, Some(&ours));
    let (own, other) = (
        naming("ours").encode_to_vec(),
        naming("theirs").encode_to_vec(),
    );

    // Of a field that comes twice, protobuf takes the last.
    let twice = wire::framed(&[own.clone(), other.clone()].concat());
    let (sender, body) = wire::open_body();
    twice
        .iter()
        .for_each(|&byte| sender.send(vec![byte]).unwrap());
    let answer = Answer::to(request(), body).await.finish().await;
    refused(answer, Code::PermissionDenied, "WRONG_SESSION");

    let two_messages = [wire::framed(&own), wire::framed(&other)].concat();
    let answer = Answer::to(request(), wire::bytes(two_messages)).await;
    answer.finish().await.unwrap_err();
    let answer = Answer::to(request(), wire::body(&naming("ours"))).await;
    answer.finish().await.unwrap();
    let cut = wire::framed(&[own, other].concat())[..13].to_vec();
    let answer = Answer::to(request(), wire::bytes(cut)).await.finish().await;
    refused(answer, Code::InvalidArgument, "MALFORMED_REQUEST");

    let list = Protocol::Grpc.request(&daemon, &format!("{SCENES}/ListSessions"), Some(SECRET));
    let mut answer = Answer::to(list, wire::body(&())).await;
    let listed = ListSessionsResponse::decode(&*answer.next().await.unwrap().unwrap()).unwrap();
    let listed = Vec::from_iter(
        listed
            .sessions
            .iter()
            .map(|it| (&*it.session_id, it.revision)),
    );
    assert_eq!(listed, [("ours", 1)]);
}

#[tokio::test]
async fn a_reader_may_call_the_tools_that_read_and_leaves_no_trace() {
    let daemon = guarded(&[]);
    let reader = token(&["--session", "ours", "--read-only"]);
    let call = async |credential: &str, tool: &str, args: &str| {
        let message = CallToolRequest {
            session_id: "ours".into(),
            agent_id: "model".into(),
            request_id: tool.into(),
            tool: tool.into(),
            args_form: Some(call_tool_request::ArgsForm::ArgsJson(args.into())),
            ..Default::default()
        };
        let request =
            Protocol::Grpc.request(&daemon, &format!("{EDITOR}/CallTool"), Some(credential));
        let answer = Answer::to(request, wire::body(&message)).await.next().await;
        answer.map(|message| CallToolResponse::decode(&*message.unwrap()).unwrap())
    };
    call(SECRET, "createSolidClip", r#"{"name":"Sky"}"#)
        .await
        .unwrap();

    // A stream that is still open has feedback waiting for its agent's next call.
    let text = "```scened-v1\n{\"op\":\"begin\",\"schemaVersion\":1}\n\
                {\"op\":\"tool\",\"seq\":1,\"tool\":\"scene_patch\",\"args\":{}}\n";
    let first = StreamEditorRequest {
        session_id: "ours".into(),
        agent_id: "model".into(),
        delta: Some(stream_editor_request::Delta::Text(text.into())),
        ..Default::default()
    };
    let (sender, body) = wire::open_body();
    sender.send(wire::framed(&first.encode_to_vec())).unwrap();
    let request = Protocol::Grpc.request(&daemon, &format!("{EDITOR}/StreamEditor"), Some(SECRET));
    let mut stream = Answer::to(request, body).await;
    for _event in ["started", "block_started", "record"] {
        stream.next().await.unwrap().unwrap();
    }

    let state = call(&reader, "getTimelineState", "{}").await.unwrap();
    assert!(state.result_json().contains("Sky") && state.feedback.is_empty());
    for tool in ["scene_list", "listScenes", "getStreamProtocol"] {
        let answer = call(&reader, tool, "{}").await.unwrap();
        assert_eq!((answer.revision, &*answer.feedback), (state.revision, ""));
    }
    for tool in [
        "createTrack",
        "scene_create",
        "runEditorStream",
        "undo",
        "noSuchTool",
    ] {
        refused(
            call(&reader, tool, "{}").await,
            Code::PermissionDenied,
            "READ_ONLY",
        );
    }
    // Neither the feedback nor the request id has been used up.
    let own = call(SECRET, "getTimelineState", "{ }").await.unwrap();
    assert!(own.feedback.contains("scene_patch"), "{own:?}");
}
