//! Responses, from the editor's types to protobuf.

use scened_proto as proto;
use scened_proto::stream_editor_response::{Event, Started};

use crate::api::encode::MESSAGE_BYTES;
use crate::api::json::Form;
use crate::document::to_text;
use crate::editor::{
    BlockSummary, Output, Problem, RecordResult, Report, RunSummary, Status, StreamListing, Tool,
};
use crate::timeline::Entities;

pub fn output(output: Output, as_value: bool) -> proto::StreamEditorResponse {
    let event = match output {
        Output::Started { step_id } => Event::Started(Started {
            step_id: step_id.into(),
        }),
        Output::BlockStarted(summary) => Event::BlockStarted(block(*summary)),
        Output::Record(result) => Event::Record(record(result, as_value)),
        Output::Problem(found) => Event::Problem(problem(found)),
        Output::BlockFinished(summary) => Event::BlockFinished(block(*summary)),
        Output::Chat(text) => Event::Chat(text),
        Output::Finished(run) => Event::Finished(summary(run)),
    };
    proto::StreamEditorResponse { event: Some(event) }
}

pub fn report(report: Report, as_value: bool) -> proto::RunEditorStreamResponse {
    let records = report.records.into_iter();
    let mut response = proto::RunEditorStreamResponse {
        accepted: report.accepted,
        problems: report.problems.into_iter().map(problem).collect(),
        records: records.map(|result| record(result, as_value)).collect(),
        blocks: report.blocks.into_iter().map(block).collect(),
        summary: Some(summary(report.summary)),
        records_truncated: report.records_truncated,
        truncated: report.truncated,
    };
    // The report was cut to fit as text, and a `Value` takes more.
    if as_value && prost::Message::encoded_len(&response) > MESSAGE_BYTES {
        response
            .records
            .retain(|record| record.result_form.is_none());
        response.records_truncated = true;
    }
    response
}

pub fn tool(tool: &Tool) -> proto::Tool {
    proto::Tool {
        name: tool.name.to_owned(),
        description: tool.description.to_owned(),
        input_schema_json: to_text(&(tool.input_schema)()),
        streamable: tool.streamable,
    }
}

pub fn listing(stream: StreamListing) -> proto::SceneStream {
    proto::SceneStream {
        scene: stream.scene,
        document_id: stream.document_id,
        composition_id: stream.composition_id,
        tracks: count(stream.tracks),
        clips: count(stream.clips),
        markers: count(stream.markers),
        complete: stream.complete,
        failed: count(stream.failed),
        skipped: count(stream.skipped),
    }
}

fn record(record: RecordResult, as_value: bool) -> proto::RecordResult {
    let status = match record.status {
        Status::Executed => proto::RecordStatus::Executed,
        Status::Failed => proto::RecordStatus::Failed,
        Status::Skipped => proto::RecordStatus::Skipped,
    };
    proto::RecordResult {
        block: record.block,
        seq: record.seq,
        r#ref: record.name.into(),
        tool: record.tool.into(),
        status: status.into(),
        result_form: record
            .result
            .map(|json| Form::encode(json.get().to_owned(), as_value)),
        problem: record.problem.map(|found| problem(*found)),
        created: entities(record.created),
        revision: record.revision,
    }
}

fn problem(problem: Problem) -> proto::Problem {
    proto::Problem {
        reason: problem.reason.into(),
        message: problem.message,
        fatal: problem.fatal,
        block: problem.block,
        seq: problem.seq,
        line: count(problem.line),
        path: problem.path,
    }
}

fn block(block: BlockSummary) -> proto::BlockSummary {
    proto::BlockSummary {
        block: block.block,
        format: block.format.into(),
        scene: block.scene.into(),
        composition_id: block.composition_id.into(),
        document_id: block.document_id.into(),
        executed: block.counts.executed,
        failed: block.counts.failed,
        skipped: block.counts.skipped,
        removed: entities(block.removed),
        created: entities(block.created),
        overwritten: entities(block.overwritten),
        complete: block.complete,
        chat_line: block.chat_line,
        entities_truncated: block.entities_truncated,
    }
}

fn summary(run: RunSummary) -> proto::RunSummary {
    proto::RunSummary {
        step_id: run.step_id.into(),
        executed: run.counts.executed,
        failed: run.counts.failed,
        skipped: run.counts.skipped,
        revision: run.revision,
        feedback: run.feedback,
        warning: run.warning,
    }
}

/// Unset if there are none.
fn entities(entities: Entities) -> Option<proto::Entities> {
    let strings = |ids: Vec<_>| ids.into_iter().map(String::from).collect();
    (!entities.is_empty()).then(|| proto::Entities {
        tracks: strings(entities.tracks),
        clips: strings(entities.clips),
        markers: strings(entities.markers),
    })
}

fn count(number: impl TryInto<u32>) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}
