//! gRPC-Web, and which pages and host names are let in.

use std::assert_matches;

use axum::http::StatusCode;
use prost::Message;
use scened_client::proto::*;
use tonic::Code;

use super::wire::{self, Answer, Protocol, SCENES};
use super::{complaint, guarded};
use crate::daemon::Daemon;
use crate::helpers::*;

/// Whether requests with this header get past the guard: plain HTTP, gRPC-Web, and gRPC.
async fn admitted(daemon: &Daemon, header: &str, value: &str) -> [bool; 3] {
    let check = "/grpc.health.v1.Health/Check";
    let mut admitted = Vec::new();
    for request in [
        wire::request(daemon, "/healthz", None),
        Protocol::GrpcWeb.request(daemon, check, None),
        Protocol::Grpc.request(daemon, check, None),
    ] {
        let status = wire::send(request.header(header, value), wire::body(&()))
            .await
            .status();
        assert!([StatusCode::OK, StatusCode::FORBIDDEN].contains(&status));
        admitted.push(status == StatusCode::OK);
    }
    admitted.try_into().unwrap()
}

#[tokio::test]
async fn grpc_web_reaches_the_same_handlers() {
    let daemon = Daemon::start();
    let call = async |method: &str| {
        let request = Protocol::GrpcWeb.request(&daemon, &format!("{SCENES}/{method}"), None);
        let message = WatchScenesRequest {
            session_id: "s".into(),
            scene_ids: vec!["n".into()],
            ..Default::default()
        };
        Answer::to(request, wire::body(&message)).await
    };
    // The same bytes ask GetScene for scene "n".
    refused(
        call("GetScene").await.finish().await,
        Code::NotFound,
        "SCENE_NOT_FOUND",
    );
    assert_eq!(
        call("Nothing").await.finish().await.unwrap_err().code(),
        Code::Unimplemented
    );

    let mut watch = call("WatchScenes").await;
    watch.next().await.unwrap().unwrap();
    count_to(&daemon.session("s").await, 1).await;
    let update = WatchScenesResponse::decode(&*watch.next().await.unwrap().unwrap()).unwrap();
    assert_matches!(
        update.update,
        Some(watch_scenes_response::Update::Commit(_))
    );
    let (status, ..) = wire::fetch(wire::request(&daemon, "/nothing", None)).await;
    assert_eq!(status, StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn only_its_own_pages_and_the_allowed_ones_may_call() {
    let flags = [
        "--allow-origin",
        "HTTPS://App.example:443/,http://localhost:5173",
    ];
    for daemon in [Daemon::start_with(&flags), guarded(&flags)] {
        let own = format!("http://{}", daemon.address);
        for origin in [&own, "https://app.example", "http://localhost:5173"] {
            assert_eq!(
                admitted(&daemon, "origin", origin).await,
                [true; 3],
                "{origin}"
            );
        }
        let longer = format!("{own}.example");
        for origin in [
            "http://app.example",
            "http://localhost:5174",
            "null",
            "",
            &longer,
        ] {
            assert_eq!(
                admitted(&daemon, "origin", origin).await,
                [false; 3],
                "{origin}"
            );
        }

        let preflight = |origin| {
            let request = wire::request(&daemon, &format!("{SCENES}/GetScene"), None);
            let request = request.method("OPTIONS").header("origin", origin);
            wire::fetch(request.header("access-control-request-headers", "authorization"))
        };
        let (_, headers, _) = preflight("https://app.example").await;
        assert_eq!(
            headers["access-control-allow-origin"],
            "https://app.example"
        );
        assert_eq!(headers["access-control-allow-headers"], "authorization");
        let (status, headers, text) = preflight("https://other.example").await;
        assert!(status == StatusCode::FORBIDDEN && text.contains("--allow-origin"));
        assert!(!headers.contains_key("access-control-allow-origin"));
    }
    for origin in [
        "*",
        "app.example",
        "https://app.example/page",
        "https://*.example",
    ] {
        let error = complaint(
            None,
            &["serve", "--listen", "127.0.0.1:0", "--allow-origin", origin],
        );
        assert!(error.contains("a scheme, a host"), "{error}");
    }
}

#[tokio::test]
async fn without_a_secret_only_local_host_names_are_served() {
    let daemon = Daemon::start();
    for host in [
        "localhost",
        "LocalHost:80",
        "app.localhost:1",
        "127.0.0.2:1",
        "[::1]:1",
        "[::1]",
    ] {
        assert_eq!(admitted(&daemon, "host", host).await, [true; 3], "{host}");
    }
    for host in [
        "a.example",
        "localhost.example",
        "127.0.0.1.example:1",
        "192.0.2.1",
    ] {
        assert_eq!(admitted(&daemon, "host", host).await, [false; 3], "{host}");
    }
    assert_eq!(
        admitted(&guarded(&[]), "host", "a.example").await,
        [true; 3]
    );

    let open = Daemon::start_with(&["--allow-anonymous", "--allow-origin", "http://scened:50051"]);
    assert_eq!(admitted(&open, "host", "192.0.2.1:50051").await, [true; 3]);
    assert_eq!(admitted(&open, "host", "scened:50051").await, [true; 3]);
    assert_eq!(
        admitted(&open, "host", "a.example").await,
        [false, false, true]
    );
}
