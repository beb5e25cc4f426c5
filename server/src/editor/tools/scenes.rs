//! The tools for JSON scenes of any schema.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Answer, Call, ChangeTool, Editor, RequestTool, Scope};
use crate::document::{Json, Object, Raw, to_text};
use crate::error::{Error, Result};
use crate::store::{self, Caller, Event, EventKind, Handle, SceneRead, Transaction, weighed};
use crate::stream::Record;

/// A model pays for each event that it is shown.
const DEFAULT_HISTORY: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    /// A label for the kind of content, such as chart.vega-lite or doc.markdown.
    schema: String,
    /// Any JSON value.
    #[serde(default, rename = "content")]
    #[schemars(with = "serde_json::Value")]
    _content: IgnoredAny,
    /// Default: a new id.
    scene_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    scene_id: String,
    /// What to change, written as the mode says.
    #[serde(default, rename = "patch")]
    #[schemars(with = "serde_json::Value", !default)]
    _patch: IgnoredAny,
    /// shallow_merge (the default): the patch's keys overwrite. merge_patch: RFC 7396.
    /// json_patch: RFC 6902. replace: the patch becomes the content. append: the patch maps
    /// JSON Pointers to strings or arrays that extend what is there.
    mode: Option<String>,
    /// Refuse if another agent has changed the same paths since this version.
    base_version: Option<u64>,
    /// Refuse if the scene is at any other version.
    expected_version: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    scene_id: String,
    /// Default: the latest.
    version: Option<u64>,
    /// How many of the newest events to include. Default: 20.
    history_limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// Only scenes of this schema.
    schema: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    scene_id: String,
    /// Refuse if the scene is at any other version.
    expected_version: Option<u64>,
}

impl ChangeTool for Create {
    const DESCRIPTION: &str = "Creates a scene: a versioned JSON document that people watch as \
        it changes. Returns `id`, `session_id`, `schema`, `version`.";

    fn run(self, transaction: &mut Transaction, call: Call, args: &Json) -> Result<Json> {
        // Taken as it is, since reading it as an argument would turn 3.0 into 3.
        let content = args.child("content").cloned().unwrap_or_default();
        let scene_id = self.scene_id.as_deref().filter(|id| !id.is_empty());
        let handle = transaction.create(scene_id, &self.schema, content)?;
        Ok(describe(call.session_id, &handle))
    }
}

impl ChangeTool for Patch {
    const DESCRIPTION: &str =
        "Changes a scene's content. Returns `id`, `session_id`, `schema`, `version`.";

    fn run(self, transaction: &mut Transaction, call: Call, args: &Json) -> Result<Json> {
        let under = |path| move |error: Error| error.at(path).with("path", path);
        let missing = || Error::invalid("PATCH_MISSING", "there is no patch; add one");
        let patch = args.child("patch").cloned().ok_or_else(missing);
        let mode = self
            .mode
            .filter(|mode| !mode.is_empty())
            .map(|mode| mode.parse());
        let patch = store::Patch {
            patch: patch.map_err(under("args.patch"))?,
            mode: mode.transpose().map_err(under("args.mode"))?,
            expected_version: self.expected_version,
            base_version: self.base_version,
        };
        let handle = transaction.patch(&self.scene_id, &patch)?;
        Ok(describe(call.session_id, &handle))
    }
}

/// The scene and version for which a call needs [`Turn::recall`](store::Turn::recall) first.
pub fn base_of<'a>(tool: &str, args: &'a Json) -> Option<(&'a str, u64)> {
    let base_version = args
        .child("base_version")
        .filter(|_| tool == "scene_patch")?;
    Some((
        args.child("scene_id")?.as_str()?,
        base_version.as_f64()? as u64,
    ))
}

/// A record's arguments, if [`base_of`] may find something in them.
pub fn args_with_base(record: &Record) -> Option<Json> {
    let may_have_base = record.tool == "scene_patch" && record.text().contains("base_version");
    may_have_base.then(|| record.args().ok())?
}

impl ChangeTool for Delete {
    const DESCRIPTION: &str = "Deletes a scene. Returns `deleted`.";

    fn run(self, transaction: &mut Transaction, _: Call, _: &Json) -> Result<Json> {
        transaction.delete(&self.scene_id, self.expected_version)?;
        Ok(Object::from_iter([("deleted", Json::Bool(true))]).into())
    }
}

impl RequestTool for Get {
    const DESCRIPTION: &str = "Reads a scene. Returns `handle`, `content`, `created_at`, \
        `updated_at`, `history` (who changed what, oldest first), `history_truncated`.";

    async fn run(self, editor: Editor, scope: Arc<Scope>, _: Caller) -> Result<Answer> {
        let limit = Some(self.history_limit.unwrap_or(DEFAULT_HISTORY));
        let read = (editor.store).get_scene(&scope.session_id, &self.scene_id, self.version, limit);
        let SceneRead { scene, history, .. } = read.await?;
        weighed(scene.content.size(), move || {
            // Joined as text, since a large timeline takes far more memory as a value.
            let events: Vec<_> = history.iter().map(event_text).collect();
            let result = format!(
                r#"{{"handle":{},"content":{},"created_at":"{}","updated_at":"{}","history":[{}],"history_truncated":{}}}"#,
                to_text(&describe(&scope.session_id, &scene.handle())),
                scene.content.to_text(),
                scene.created_at,
                scene.updated_at,
                events.join(","),
                (history.len() as u64) < scene.version,
            );
            Ok(Answer {
                result,
                ..Answer::default()
            })
        })
        .await
    }
}

fn event_text(event: &Event) -> String {
    #[derive(Serialize)]
    struct Described<'a> {
        sequence: u64,
        timestamp: jiff::Timestamp,
        agent_id: &'a str,
        patch: Raw<&'a str>,
        initial: bool,
        mode: Option<crate::document::PatchMode>,
        revision: u64,
        origin: Option<&'a store::Origin>,
    }
    to_text(&Described {
        sequence: event.handle.version,
        timestamp: event.timestamp,
        agent_id: &event.agent_id,
        patch: Raw::from_json(&*event.patch),
        initial: event.kind == EventKind::Created,
        mode: event.mode,
        revision: event.revision,
        origin: event.origin.as_deref(),
    })
}

impl RequestTool for List {
    const DESCRIPTION: &str = "Lists the session's scenes, oldest first. Returns an array of \
        objects with `id`, `session_id`, `schema`, `version`.";

    async fn run(self, editor: Editor, scope: Arc<Scope>, _: Caller) -> Result<Answer> {
        let schema = self.schema.filter(|schema| !schema.is_empty());
        let turn = editor.store.look(&scope.session_id).await?;
        let handles = turn.read(|state| {
            let scenes = state.scenes().map(|scene| scene.handle());
            let wanted = |handle: &Handle| schema.as_ref().is_none_or(|it| handle.schema == it);
            Ok(scenes.filter(wanted).collect::<Vec<_>>())
        });
        let (handles, _) = handles.await?;
        weighed(handles.len() * 100, move || {
            let handles = handles
                .iter()
                .map(|handle| describe(&scope.session_id, handle));
            Ok(Answer::of(&handles.collect::<Vec<_>>()))
        })
        .await
    }
}

fn describe(session_id: &str, handle: &Handle) -> Json {
    let members = [
        ("id", Json::from(&*handle.id)),
        ("session_id", session_id.into()),
        ("schema", Json::from(&*handle.schema)),
        ("version", handle.version.into()),
    ];
    Object::from_iter(members).into()
}
