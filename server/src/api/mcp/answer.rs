//! A tool's answer or error, as a model gets to see it.

use rmcp::model::{CallToolResult, ContentBlock};
use scened_client::{Error, ToolAnswer};
use serde::{Deserialize, Serialize};

use crate::document::{Raw, to_text};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Frame {
    #[serde(skip_serializing)]
    mime_type: String,
    #[serde(skip_serializing)]
    data: String,
    width: u32,
    height: u32,
    not_drawn: Vec<String>,
}

#[derive(Deserialize)]
struct Report {
    accepted: bool,
}

/// All of it is content, since some hosts show a model nothing else once there is structured
/// content too.
pub(super) fn success(tool: &str, answer: ToolAnswer<Raw>) -> serde_json::Result<CallToolResult> {
    let result = answer.result.get();
    let mut content = if tool == "renderFrame" {
        let frame: Frame = serde_json::from_str(result)?;
        let facts = ContentBlock::text(to_text(&frame));
        vec![ContentBlock::image(frame.data, frame.mime_type), facts]
    } else {
        vec![ContentBlock::text(result)]
    };
    if !answer.feedback.is_empty() {
        content.push(ContentBlock::text(answer.feedback));
    }
    if tool == "runEditorStream" && !serde_json::from_str::<Report>(result)?.accepted {
        return Ok(CallToolResult::error(content));
    }
    Ok(CallToolResult::success(content))
}

/// A result and not a protocol error, so that the model can read it and try again.
pub(super) fn failure(error: Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(describe(&error))])
}

pub(super) fn describe(error: &Error) -> String {
    format!("{}: {}", error.reason_or_code(), error.message())
}
