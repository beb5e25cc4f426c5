//! What `stream` and `run` print of a text's events, and when they fail.

use scened_proto::stream_editor_response::Event;
use scened_proto::{BlockSummary, Entities, Problem, RecordResult, RecordStatus, RunSummary};

use super::output::{self, Text, object};
use super::{Failure, Output, Result};

pub fn print(event: &Event, output: &Output) -> Result<()> {
    if output.json {
        return output.value(match event {
            Event::Started(it) => object! {"started": object! {"step_id": it.step_id}},
            Event::BlockStarted(it) => object! {"block_started": block(it)},
            Event::Record(it) => object! {"record": record(it)},
            Event::Problem(it) => object! {"problem": problem(it)},
            Event::BlockFinished(it) => object! {"block_finished": block(it)},
            Event::Chat(text) => object! {"chat": text},
            Event::Finished(it) => object! {"finished": summary(it)},
        });
    }
    match event {
        Event::Started(_) | Event::BlockFinished(_) => Ok(()),
        Event::BlockStarted(block) => {
            output.line(format!("{} {}", block.format, block.scene).trim_end())
        }
        Event::Record(record) => {
            let outcome = match &record.problem {
                Some(problem) => problem.message.clone(),
                None => output::excerpt(record.result_json()),
            };
            let (seq, status, tool) = (record.seq, status(record.status()), &record.tool);
            output.line(format_args!("{seq:>4}  {status:<8}  {tool:<25}  {outcome}"))
        }
        Event::Problem(problem) => {
            let weight = if problem.fatal { "error" } else { "note" };
            output.line(format_args!("{weight}: {}", problem.message))
        }
        Event::Chat(text) => output.prose(text),
        Event::Finished(summary) => output.line(counts(summary)),
    }
}

pub fn counts(summary: &RunSummary) -> String {
    format!(
        "{} executed, {} failed, {} skipped",
        summary.executed, summary.failed, summary.skipped
    )
}

/// Fails unless all that the text asked for ran.
pub fn verdict(summary: &RunSummary, has_fatal_problem: bool) -> Result<()> {
    let message = match summary.failed.saturating_add(summary.skipped) {
        0 if !has_fatal_problem => return Ok(()),
        0 => "part of the text did not run".into(),
        1 => "1 record did not run".into(),
        count => format!("{count} records did not run"),
    };
    Err(Failure::new("RECORDS_FAILED", message))
}

fn status(status: RecordStatus) -> String {
    let name = status.as_str_name().trim_start_matches("RECORD_STATUS_");
    name.to_lowercase()
}

pub fn record(record: &RecordResult) -> Text {
    object! {
        "block": record.block,
        "seq": record.seq,
        "ref": record.r#ref,
        "tool": record.tool,
        "status": status(record.status()),
        "result": output::raw(record.result_json()),
        "problem": record.problem.as_ref().map(problem),
        "created": record.created.as_ref().map(entities),
        "revision": record.revision,
    }
}

pub fn problem(problem: &Problem) -> Text {
    object! {
        "reason": problem.reason,
        "message": problem.message,
        "fatal": problem.fatal,
        "block": problem.block,
        "seq": problem.seq,
        "line": problem.line,
        "path": problem.path,
    }
}

pub fn block(block: &BlockSummary) -> Text {
    object! {
        "block": block.block,
        "format": block.format,
        "scene": block.scene,
        "composition_id": block.composition_id,
        "document_id": block.document_id,
        "executed": block.executed,
        "failed": block.failed,
        "skipped": block.skipped,
        "removed": block.removed.as_ref().map(entities),
        "created": block.created.as_ref().map(entities),
        "overwritten": block.overwritten.as_ref().map(entities),
        "entities_truncated": block.entities_truncated,
        "complete": block.complete,
        "chat_line": block.chat_line,
    }
}

pub fn summary(summary: &RunSummary) -> Text {
    object! {
        "step_id": summary.step_id,
        "executed": summary.executed,
        "failed": summary.failed,
        "skipped": summary.skipped,
        "revision": summary.revision,
        "feedback": summary.feedback,
        "warning": summary.warning,
    }
}

fn entities(ids: &Entities) -> Text {
    object! {"tracks": ids.tracks, "clips": ids.clips, "markers": ids.markers}
}
