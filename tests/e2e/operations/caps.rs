//! Each cap refuses at once, and has room again once its holders leave.

use futures_util::future::join_all;
use prost::Message;
use scened_client::proto::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tonic::Code;

use super::wire::{self, Answer, EDITOR, Protocol, SCENES, metric};
use crate::daemon::Daemon;
use crate::helpers::*;

async fn until_used(daemon: &Daemon, cap: &str, is_reached: impl Fn(f64) -> bool) {
    let series = format!("scened_cap_used{{cap=\"{cap}\"}}");
    eventually(async || is_reached(metric(daemon, &series).await)).await;
}

async fn until_closed(socket: &mut TcpStream) {
    let mut rest = Vec::new();
    // A reset is as good as an end.
    let _ = tokio::time::timeout(PATIENCE, socket.read_to_end(&mut rest))
        .await
        .unwrap();
}

#[tokio::test]
async fn watches_and_editor_streams_are_capped_across_connections() {
    let daemon = Daemon::start_with(&["--max-watches", "2", "--max-editor-streams", "2"]);
    let first = StreamEditorRequest {
        session_id: "s".into(),
        ..Default::default()
    };
    for (cap, path) in [
        ("watches", format!("{SCENES}/WatchScenes")),
        ("editor_streams", format!("{EDITOR}/StreamEditor")),
    ] {
        let open = async || {
            let (sender, body) = wire::open_body();
            sender.send(wire::framed(&first.encode_to_vec())).unwrap();
            let sender = (cap != "watches").then_some(sender);
            let mut answer = Answer::to(Protocol::Grpc.request(&daemon, &path, None), body).await;
            answer.next().await.map(|_| (sender, answer))
        };
        let (one, _two) = (open().await.unwrap(), open().await.unwrap());
        let error = refused(
            open().await.map(drop),
            Code::ResourceExhausted,
            "SERVER_BUSY",
        );
        assert!(
            error
                .to_string()
                .contains(&format!("--max-{}", cap.replace('_', "-")))
        );
        drop(one);
        until_used(&daemon, cap, |used| used == 1.0).await;
        open().await.unwrap();
    }
}

#[tokio::test]
async fn large_messages_share_a_budget_and_small_ones_always_pass() {
    let daemon = Daemon::start_with(&["--max-bytes-in-flight", "1MiB"]);
    let client = daemon.client().await;
    let large = format!("\"{}\"", "x".repeat(700_000));
    // Alone, a message may be larger than the cap.
    create_text(&client, "s", "huge", &format!("[{large},{large}]"))
        .await
        .unwrap();

    let slow = CreateSceneRequest {
        session_id: "s".into(),
        content_form: Some(create_scene_request::ContentForm::ContentJson(
            large.clone(),
        )),
        ..Default::default()
    };
    let mut slow = wire::framed(&slow.encode_to_vec());
    let (sender, body) = wire::open_body();
    let rest = slow.split_off(600_000);
    sender.send(slow).unwrap();
    let request = Protocol::Grpc.request(&daemon, &format!("{SCENES}/CreateScene"), None);
    let upload = tokio::spawn(Answer::to(request, body));
    until_used(&daemon, "bytes_in_flight", |used| used > 590_000.0).await;

    let write = create_text(&client, "s", "large", &large).await;
    refused(write, Code::ResourceExhausted, "SERVER_BUSY");
    let read = client.scenes().get_scene(get_request("s", "huge")).await;
    refused(read, Code::ResourceExhausted, "SERVER_BUSY");
    let watch = Protocol::Grpc.request(&daemon, &format!("{SCENES}/WatchScenes"), None);
    let watch = Answer::to(watch, wire::body(&get_request("s", ""))).await;
    refused(watch.finish().await, Code::Unavailable, "SERVER_BUSY");
    let mcp = wire::request(&daemon, "/mcp?session=s", None).method("POST");
    let (_unfinished, body) = wire::open_body();
    assert_eq!(wire::send(mcp, body).await.status(), 429);
    create_text(&client, "s", "small", "1").await.unwrap();

    sender.send(rest).unwrap();
    drop(sender);
    upload.await.unwrap().finish().await.unwrap();
    create_text(&client, "s", "large", &large).await.unwrap();
    full_scene(&client, "s", "huge").await;
    until_used(&daemon, "bytes_in_flight", |used| used == 0.0).await;
}

#[tokio::test]
async fn a_connection_past_the_cap_is_closed() {
    let daemon = Daemon::start_with(&["--max-connections", "2", "--keep-alive", "1h"]);
    let connect = async || TcpStream::connect(&daemon.address).await.unwrap();
    let is_served = async |mut socket: TcpStream| {
        let request = b"GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n";
        let mut answer = String::new();
        let _ = (
            socket.write_all(request).await,
            socket.read_to_string(&mut answer).await,
        );
        answer.contains("SERVING")
    };
    let (one, _two) = (connect().await, connect().await);
    until_closed(&mut connect().await).await;
    assert!(is_served(one).await);
    eventually(async || is_served(connect().await).await).await;
}

#[tokio::test]
async fn peers_that_fall_silent_are_dropped_and_idle_ones_stay() {
    let daemon = Daemon::start_with(&["--keep-alive", "2s"]);
    let request = Protocol::Grpc.request(&daemon, &format!("{SCENES}/WatchScenes"), None);
    let mut watch = Answer::to(request, wire::body(&get_request("s", ""))).await;
    watch.next().await.unwrap().unwrap();

    let preface_and_settings = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
    let silent = [&b""[..], b"GET / HTTP/1.1\r\n", preface_and_settings].map(async |last_words| {
        let mut socket = TcpStream::connect(&daemon.address).await.unwrap();
        socket.write_all(last_words).await.unwrap();
        until_closed(&mut socket).await;
    });
    let stalled = Protocol::ALL.map(async |protocol| {
        let (sender, body) = wire::open_body();
        sender.send(vec![0, 0, 0, 0, 9]).unwrap();
        let request = protocol.request(&daemon, &format!("{SCENES}/GetScene"), None);
        refused(
            Answer::to(request, body).await.finish().await,
            Code::Unavailable,
            "REQUEST_STALLED",
        );
    });
    tokio::join!(join_all(silent), join_all(stalled));

    count_to(&daemon.session("s").await, 1).await;
    watch.next().await.unwrap().unwrap();
}
