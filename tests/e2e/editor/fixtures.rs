//! Whole replies that a model wrote.

use super::*;

#[tokio::test]
#[ignore = "needs SCENED_FIXTURES"]
async fn model_written_replies_run_clean_in_any_encoding() {
    let read = |name: &str| std::fs::read_to_string(fixture("streams").join(name)).unwrap();
    let daemon = Daemon::start();
    let expected = parse(&read("expected.json"));
    for name in ["dashboard.md", "fight.md", "lower-third.md"] {
        let (text, expected) = (read(name), &expected[name]);
        let variants = [
            text.clone(),
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
        ];
        let mut results = Vec::new();
        for (number, text) in variants.iter().enumerate() {
            for is_live in [true, false] {
                let session = daemon.session(&format!("{name}-{number}-{is_live}")).await;
                let (blocks, summary) = if is_live {
                    let live = Live::open(&session).await;
                    text.as_bytes().chunks(7).for_each(|delta| live.send(delta));
                    let transcript = live.close().await.unwrap();
                    assert_eq!(transcript.problems, []);
                    (transcript.blocks, transcript.summary)
                } else {
                    let response = run(&session, text).await;
                    (response.blocks, response.summary.unwrap())
                };
                assert_eq!(summary.feedback, "", "{name}");
                assert_eq!(expected["records"], summary.executed, "{name}");
                results.push(built(&session, &blocks[0], expected).await);
                session.undo("").await.unwrap();
                session.redo("").await.unwrap();
                assert_eq!(
                    built(&session, &blocks[0], expected).await,
                    results[0],
                    "{name}"
                );
            }
        }
        assert!(results.iter().all(|result| *result == results[0]), "{name}");
    }
}

/// Checks the counts of what a block built, and returns that without its ids.
async fn built(session: &Session, block: &BlockSummary, expected: &Value) -> Vec<String> {
    if let Some(created) = &block.created {
        let counts =
            [&created.tracks, &created.clips, &created.markers].map(|ids| json!(ids.len()));
        assert_eq!(
            counts,
            ["tracks", "clips", "markers"].map(|kind| expected[kind].clone())
        );
        let mut lines = without_ids(&timeline(session).await);
        lines.push(stored_text(session).await);
        return lines;
    }
    let handles = session.list().await.unwrap();
    assert_eq!(expected["scenes"], handles.len());
    let mut contents = Vec::new();
    for handle in &handles {
        let text = content(session, &handle.id).await.to_string();
        contents.push(
            handles
                .iter()
                .fold(text, |text, other| text.replace(&other.id, "")),
        );
    }
    contents.sort();
    contents
}
