//! `scened serve --demo`: plays a bundled reply into the server, as a model's backend would.

use std::time::{Duration, Instant};

use scened_client::Client;
use scened_client::proto::RecordResult;
use scened_client::proto::stream_editor_response::Event;
use tokio::task::JoinHandle;
use tokio_stream::StreamExt;

use super::say;
use crate::api::{Config, Secret, Server};
use crate::document::{Json, to_text};
use crate::error::Result;

const REPLY: &str = include_str!("scene.md");
const SESSION: &str = "demo";
/// A quick model: 250 tokens a second, of four bytes each.
const TOKEN_BYTES: usize = 4;
const TOKEN_INTERVAL: Duration = Duration::from_millis(4);

/// Far longer than the reply takes.
const CREDENTIAL_LIFETIME: Duration = Duration::from_mins(10);

pub(super) fn play(server: &Server, config: &Config) -> Result<JoinHandle<()>> {
    let mint = |secret: &Secret| secret.mint(SESSION, false, CREDENTIAL_LIFETIME);
    let credential = config.secret.as_ref().map(mint).transpose()?;
    let scheme = if config.tls.is_some() {
        "https"
    } else {
        "http"
    };
    let viewer = format!("{scheme}://{}/#session={SESSION}", server.address());
    let client = Client::new(server.grpc());
    Ok(tokio::spawn(async move {
        if let Err(error) = stream_reply(client, credential, &viewer).await {
            tracing::error!(%error, "the demo failed");
        }
    }))
}

async fn stream_reply(
    mut client: Client,
    credential: Option<String>,
    viewer: &str,
) -> scened_client::Result<()> {
    if let Some(credential) = credential {
        client = client.token(&credential)?;
    }
    let session = client.session(SESSION).agent("demo");
    let tokens = Vec::from_iter(REPLY.as_bytes().chunks(TOKEN_BYTES).map(Vec::from));
    let tokens = tokio_stream::iter(tokens).throttle(TOKEN_INTERVAL);

    say!("\nWatch at {viewer}");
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
                say!("{time:>6.2}s  {seq:>2}  {tool:<23} revision {revision:<3} {outcome}");
            }
            Event::Problem(problem) => say!("{}", problem.message),
            Event::Finished(summary) => {
                let failed = summary.failed + summary.skipped;
                say!("\n{} records executed, {failed} failed.", summary.executed);
            }
            _ => {}
        }
    }
    say!("Still serving; Ctrl-C stops. Play it, and scrub its history, at {viewer}");
    Ok(())
}

/// The first field of a record's result, or what went wrong.
fn outcome(record: &RecordResult) -> String {
    if let Some(problem) = &record.problem {
        return problem.message.clone();
    }
    let result = Json::parse(record.result_json()).unwrap_or_default();
    let field = result.as_object().and_then(|fields| fields.iter().next());
    field.map_or_default(|(name, value)| format!("{name}: {}", to_text(value)))
}
