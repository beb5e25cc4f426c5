//! The Rust client's layer: what it adds to the stubs, and what it rides out.

mod connecting;
mod manual;
mod mirror;
pub mod relay;
mod resuming;

use std::time::Duration;

use scened_client::proto::*;
use scened_client::{Client, Session};
use serde_json::{Value, json};
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;
use relay::Relay;

/// Unlike the daemon's own client, it retries.
async fn patient(address: &str) -> Session {
    let client = Client::connect(address).await.unwrap();
    client.retry_for(PATIENCE).session("s").agent("tester")
}

async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.unwrap()
}

#[tokio::test]
async fn lists_follow_their_pages() {
    let daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    count_to(&session, 5).await;
    let create = |n| Change {
        kind: Some(change::Kind::Create(change::Create {
            scene_id: format!("c{n}"),
            ..Default::default()
        })),
    };
    assert_eq!(
        session.apply((0..2500).map(create)).await.unwrap().len(),
        2500
    );
    let scenes = session.list().await.unwrap();
    assert_eq!((scenes.len(), scenes[2500].id.as_str()), (2501, "c2499"));

    let events = session.all(ListSceneEventsRequest {
        scene_id: "n".into(),
        page_size: 2,
        ..Default::default()
    });
    let events = events.await.unwrap();
    assert!(events.iter().map(|event| event.sequence).eq(1..=5));
    assert!(events.iter().all(|event| event.agent_id == "tester"));

    session.fork("t", Some(3)).await.unwrap();
    let sessions = session.client().all(ListSessionsRequest {
        page_size: 1,
        ..Default::default()
    });
    let sessions = sessions.await.unwrap();
    assert!(sessions.iter().map(|it| it.revision).eq([6, 3]));
}

#[tokio::test]
async fn a_scene_above_the_usual_message_limit_is_read() {
    let daemon = Daemon::start();
    let session = patient(&daemon.address).await;
    let text = "-".repeat(5 << 20);
    session.create_as("big", "text", &text).await.unwrap();
    assert!(session.get::<String>("big").await.unwrap().content == text);
}
