//! `scened serve --demo`: plays a bundled reply into the server, as a model's backend would.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use scened_client::Client;
use scened_client::proto::RecordResult;
use scened_client::proto::stream_editor_response::Event;
use tokio_stream::StreamExt;

use super::say;
use crate::document::{Json, to_text};

const REPLY: &str = include_str!("scene.md");
const SESSION: &str = "demo";
/// A quick model: 250 tokens a second, of four bytes each.
const TOKEN_BYTES: usize = 4;
const TOKEN_INTERVAL: Duration = Duration::from_millis(4);

pub(super) async fn play(address: SocketAddr) {
    if let Err(error) = stream_reply(address).await {
        tracing::error!(%error, "the demo failed");
    }
}

async fn stream_reply(address: SocketAddr) -> scened_client::Result<()> {
    let client = Client::connect(format!("http://{address}")).await?;
    let session = client.session(SESSION).agent("demo");
    let tokens = Vec::from_iter(REPLY.as_bytes().chunks(TOKEN_BYTES).map(Vec::from));
    let tokens = tokio_stream::iter(tokens).throttle(TOKEN_INTERVAL);

    say!(
        "\nStreaming a model's reply into session \"{SESSION}\", {TOKEN_BYTES} bytes at a time:\n"
    );
    let started = Instant::now();
    let mut run = session.stream(tokens).await?;
    while let Some(event) = run.next().await? {
        match event {
            Event::Record(record) => {
                let RecordResult {
                    seq,
                    tool,
                    revision,
                    ..
                } = &record;
                let (time, outcome) = (started.elapsed().as_secs_f64(), outcome(&record));
                say!("{time:>6.2}s  {seq:>2}  {tool:<16} revision {revision:<3} {outcome}");
            }
            Event::Problem(problem) => say!("{}", problem.message),
            Event::Finished(summary) => {
                let failed = summary.failed + summary.skipped;
                say!(
                    "\n{} records executed, {failed} failed. To read the timeline:\n",
                    summary.executed
                );
            }
            _ => {}
        }
    }
    let request = format!(
        r#"{{"session_id":"{SESSION}","scene_id":"comp-1","history_limit":0,"as_value":true}}"#
    );
    say!("  grpcurl -plaintext -d '{request}' \\\n    {address} scened.v1.SceneService/GetScene\n");
    say!("Still serving; Ctrl-C stops.");
    Ok(())
}

/// The first field of a record's result, or what went wrong.
fn outcome(record: &RecordResult) -> String {
    if let Some(problem) = &record.problem {
        return problem.message.clone();
    }
    let result = Json::parse(record.result_json()).unwrap_or_default();
    let field = result.as_object().and_then(|fields| fields.iter().next());
    field.map_or_else(String::new, |(name, value)| {
        format!("{name}: {}", to_text(value))
    })
}
