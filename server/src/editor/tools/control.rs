//! The editor's own calls as tools, for an agent that has nothing but tools.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Editor, RequestTool, Scope};
use crate::editor::{Direction, Protocol, Source};
use crate::error::Result;
use crate::store::Caller;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RunEditorStream {
    /// Prose and any number of fenced blocks.
    #[serde(alias = "stream")]
    text: Option<String>,
    /// Instead of text: the name of a stored scene stream to run again.
    scene: Option<String>,
    /// Only report what would happen.
    #[serde(alias = "dry_run")]
    dry_run: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetStreamProtocol {
    /// ms-scene-v1 (the default), ms-nodegraph-v1 or scened-v1.
    format: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListScenes {}

/// The arguments of `undo`, and of `redo`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Reverse<const BACK: bool> {
    /// Default: your latest.
    #[serde(alias = "step_id")]
    step_id: Option<String>,
    /// Go ahead even if that loses later edits to the same things.
    force: Option<bool>,
}

pub type Undo = Reverse<true>;
pub type Redo = Reverse<false>;

impl RequestTool for RunEditorStream {
    const DESCRIPTION: &str = "Runs many tool calls at once, written as fenced blocks of records \
        (see getStreamProtocol). The text is checked first, and nothing runs if it is malformed. \
        Returns `accepted`, `problems`, `records`, `blocks`, `summary`.";

    async fn run(self, editor: Editor, scope: Arc<Scope>, caller: Caller) -> Result<Answer> {
        let (source, dry_run) = (
            Source::one_of(self.text, self.scene)?,
            self.dry_run == Some(true),
        );
        let report = editor
            .run(Scope::clone(&scope), caller, source, dry_run)
            .await?;
        Ok(Answer {
            revision: report.summary.revision,
            step_id: report.summary.step_id.clone(),
            ..Answer::of(&report)
        })
    }
}

impl RequestTool for GetStreamProtocol {
    const DESCRIPTION: &str = "Explains how to write a block for runEditorStream, with every \
        tool that it may call. Returns `format`, `allowedTools`, `prompt`, `example`.";

    async fn run(self, _: Editor, _: Arc<Scope>, _: Caller) -> Result<Answer> {
        let protocol = Protocol::named(&self.format.unwrap_or_default())?;
        Ok(Answer::of(&json!({
            "format": protocol.format.name(),
            "allowedTools": protocol.allowed_tools,
            "prompt": protocol.prompt,
            "example": protocol.example,
        })))
    }
}

impl RequestTool for ListScenes {
    const DESCRIPTION: &str = "Lists the stored scene streams. Returns `scenes`, each with \
        `scene`, `documentId`, `compositionId`, how many `tracks`, `clips` and `markers` it \
        owns, and `complete`, `failed`, `skipped` for its latest run.";

    async fn run(self, editor: Editor, scope: Arc<Scope>, _: Caller) -> Result<Answer> {
        let streams = editor.list_streams(&scope.session_id).await?;
        Ok(Answer::of(&json!({ "scenes": streams })))
    }
}

impl<const BACK: bool> RequestTool for Reverse<BACK> {
    const DESCRIPTION: &str = if BACK {
        "Takes back one step: a whole stream, or one tool call. Returns `stepId`, `revision`."
    } else {
        "Brings back a step that was undone. Returns `stepId`, `revision`."
    };

    async fn run(self, editor: Editor, scope: Arc<Scope>, caller: Caller) -> Result<Answer> {
        let direction = if BACK {
            Direction::Undo
        } else {
            Direction::Redo
        };
        let (step_id, force) = (self.step_id.unwrap_or_default(), self.force == Some(true));
        let reversal = editor.reverse(&scope.session_id, caller, direction, &step_id, force);
        let reversal = reversal.await?;
        Ok(Answer {
            revision: reversal.revision,
            step_id: reversal.step_id.clone(),
            ..Answer::of(&reversal)
        })
    }
}
