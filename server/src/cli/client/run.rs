//! `scened run`.

use std::path::PathBuf;

use clap::Args;
use scened_client::Session;
use scened_proto::RunEditorStreamResponse;
use scened_proto::run_editor_stream_request::Source;
use scened_proto::stream_editor_response::Event;

use super::options::{Scope, scoped};
use super::output::{Text, object};
use super::{Action, Failure, Output, Result, events, input};

#[derive(Args)]
pub struct Run {
    /// A text with fenced blocks, or - for standard input
    #[arg(required_unless_present = "scene")]
    file: Option<PathBuf>,

    /// Instead of a file, run the stored scene stream of this name again
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    scene: Option<String>,

    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    scope: Scope,
}

impl Action for Run {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let source = match self.file {
            Some(file) => Some(Source::Text(input::text(&file)?)),
            None => self.scene.map(Source::Scene),
        };
        let request = scoped!(
            self.scope,
            RunEditorStreamRequest {
                source: source,
                dry_run: self.dry_run,
            }
        );
        let report = session.send(request).await?;
        let (accepted, summary) = (report.accepted, report.summary.clone().unwrap_or_default());
        let has_fatal_problem = report.problems.iter().any(|problem| problem.fatal);
        if output.json {
            output.value(value(&report))?;
        } else {
            print(report, self.dry_run, output)?;
        }
        if !accepted {
            return Err(Failure::new("TEXT_REFUSED", "nothing ran; mend the text"));
        }
        events::verdict(&summary, has_fatal_problem)
    }
}

fn print(report: RunEditorStreamResponse, dry_run: bool, output: &Output) -> Result<()> {
    let mut blocks = report.blocks.into_iter().peekable();
    for record in report.records {
        while let Some(block) = blocks.next_if(|block| block.block <= record.block) {
            events::print(&Event::BlockStarted(block), output)?;
        }
        events::print(&Event::Record(record), output)?;
    }
    for problem in report.problems {
        events::print(&Event::Problem(problem), output)?;
    }
    if report.records_truncated || report.truncated {
        output.line("note: the report was too long to list everything")?;
    }
    match report.summary.filter(|_| report.accepted) {
        Some(summary) if dry_run => output.line(format!("dry run: {}", events::counts(&summary))),
        Some(summary) => output.line(events::counts(&summary)),
        None => Ok(()),
    }
}

fn value(report: &RunEditorStreamResponse) -> Text {
    object! {
        "accepted": report.accepted,
        "problems": Vec::from_iter(report.problems.iter().map(events::problem)),
        "records": Vec::from_iter(report.records.iter().map(events::record)),
        "blocks": Vec::from_iter(report.blocks.iter().map(events::block)),
        "summary": report.summary.as_ref().map(events::summary),
        "records_truncated": report.records_truncated,
        "truncated": report.truncated,
    }
}
