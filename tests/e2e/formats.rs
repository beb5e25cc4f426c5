//! Data directories in each released format keep opening, whole.
//!
//! `tests/formats/<n>/data` is what a killed server left, with the unused end of its log cut
//! off, and `expected.json` is what that server showed. Never regenerate one: add another.

use std::fs;
use std::path::Path;

use scened_client::proto::{PatchMode, PatchSceneRequest};
use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::helpers::*;

#[tokio::test]
async fn format_1_opens() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/formats/1");
    let mut daemon = Daemon::on_files(&[]);
    for path in files_in(&source.join("data")) {
        let copy = daemon
            .data_dir()
            .join(path.strip_prefix(source.join("data")).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(path, copy).unwrap();
    }
    daemon.check();
    daemon.launch();

    let client = daemon.client().await;
    let mut found = json!({});
    for listed in client.sessions().await.unwrap() {
        let session = client.session(&listed.session_id);
        for handle in session.list().await.unwrap() {
            let (content, events) = (
                content(&session, &handle.id).await,
                session.history(&handle.id).await.unwrap(),
            );
            found[session.id()][&handle.id] =
                json!({"version": handle.version, "events": events.len(), "content": content});
        }
    }
    assert_eq!(
        found,
        parse(&fs::read_to_string(source.join("expected.json")).unwrap())
    );

    // What the notes hold: an answer, an undo step, and a deleted session's numbers.
    let session = client.session("Notes");
    let patch = session
        .patch_request("doc", PatchMode::Append, &json!({"/text": "b"}))
        .unwrap();
    let repeat = PatchSceneRequest {
        request_id: "once".into(),
        ..patch
    };
    assert_eq!(session.send_patch(repeat).await.unwrap().version, 2);
    let demo = client.session("demo");
    demo.undo("").await.unwrap();
    assert_eq!(
        demo.get::<Value>("comp-1").await.unwrap().content["clips"],
        json!({})
    );
    assert_eq!(
        client
            .session("gone")
            .create_as("doc", "", &())
            .await
            .unwrap()
            .version,
        3
    );
}
