//! `scened tool`.

use clap::Args;
use scened_client::Session;
use scened_proto::RunSummary;
use serde::Deserialize;

use super::options::{Scope, scoped};
use super::output::{self, Text, object};
use super::{Action, Output, Result, events, input};

#[derive(Args)]
pub struct Tool {
    /// The tool to call [default: list them all, and with --json their schemas]
    name: Option<String>,

    /// A JSON object, @FILE, or - for standard input
    #[arg(default_value = "{}")]
    args: String,

    #[command(flatten)]
    scope: Scope,
}

impl Action for Tool {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let Some(name) = self.name else {
            return list(&session, output).await;
        };
        let (request, args) = (
            scoped!(self.scope, CallToolRequest {}),
            input::json(&self.args)?,
        );
        let answer = session.call_with::<Text>(request, &name, &args).await?;
        if output.json {
            output.value(object! {
                "result": answer.result,
                "revision": answer.revision,
                "step_id": answer.step_id,
                "feedback": answer.feedback,
            })?;
        } else {
            output.pretty(answer.result.get())?;
            if !answer.feedback.is_empty() {
                output::note(output::prose(&answer.feedback));
            }
        }
        match serde_json::from_str::<Report>(answer.result.get()) {
            Ok(report) if name == "runEditorStream" => report.verdict(),
            _ => Ok(()),
        }
    }
}

/// The part of what `runEditorStream` returns that tells whether all its records ran.
#[derive(Deserialize)]
struct Report {
    accepted: bool,
    summary: Counts,
}

#[derive(Deserialize)]
struct Counts {
    failed: u32,
    skipped: u32,
}

impl Report {
    fn verdict(self) -> Result<()> {
        let summary = RunSummary {
            failed: self.summary.failed,
            skipped: self.summary.skipped,
            ..Default::default()
        };
        events::verdict(&summary, !self.accepted)
    }
}

async fn list(session: &Session, output: &Output) -> Result<()> {
    let value = |tool: &scened_proto::Tool| {
        object! {
            "name": tool.name,
            "description": tool.description,
            "streamable": tool.streamable,
            "input_schema": output::raw(&tool.input_schema_json),
        }
    };
    let tools = session.client().tools().await?;
    output.list(&tools, value, ["NAME", "DESCRIPTION"], |tool| {
        let first_sentence = tool.description.split(". ").next().unwrap_or_default();
        [tool.name.clone(), first_sentence.to_owned()]
    })
}
