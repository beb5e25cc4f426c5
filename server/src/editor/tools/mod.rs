//! The registry of all tools, and the policy on who may call which.
//!
//! The timeline's tools come from [`timeline::tools`]. The ones that work on a session are
//! here, each a struct of arguments and a line of [`session_tools`].

mod control;
mod render;
mod scenes;

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

pub(super) use scenes::{args_with_base, base_of};

use super::compositions::{self, Site};
use super::{Answer, Editor, Scope};
use crate::document::Json;
use crate::error::{Code, Error, Result, quoted};
use crate::store::{Caller, Transaction};
use crate::stream::Format;
use crate::timeline::tools::{CreateComposition, NodeBlock, parse_args, schema_of};
use crate::timeline::{self, Entities};

/// Tools of MasterSelects whose names hold one of these words need what scened does not have.
const NOT_OFFERED: [(&str, &str); 4] = [
    ("Flock", "a particle simulation"),
    ("Caption", "media with a transcript"),
    ("AppearancePreset", "a user's library"),
    ("MotionTemplate", "a user's library"),
];

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether a scene stream may call it.
    pub streamable: bool,
    /// It changes nothing, so a caller that may only read can call it.
    pub only_reads: bool,
    pub input_schema: fn() -> serde_json::Value,
    pub(super) action: Action,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Works within one transaction, so a record can do it.
    Change(Change),
    /// Takes turns as it needs them. An answer's revision of 0 stands for the current one.
    Request(fn(Editor, Arc<Scope>, Caller, Json) -> BoxFuture<'static, Result<Answer>>),
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    Timeline(&'static timeline::tools::Tool),
    Session(fn(&mut Transaction, Call, &Json) -> Result<Json>),
}

/// What a tool knows besides its arguments.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub session_id: &'a str,
    pub site: Site<'a>,
    /// Set in a node block, which pins its calls to a clip.
    pub node_block: Option<&'a NodeBlock>,
}

impl<'a> Call<'a> {
    /// Of a tool that is called directly, and not by a record.
    pub fn direct(scope: &'a Scope) -> Self {
        Self {
            session_id: &scope.session_id,
            site: Site {
                playhead: scope.playhead,
                ..Site::of(&scope.composition_id)
            },
            node_block: None,
        }
    }
}

pub(super) struct Done {
    pub result: Json,
    pub created: Entities,
}

impl Change {
    pub fn run(self, transaction: &mut Transaction, call: Call, args: &Json) -> Result<Done> {
        let (result, created) = match self {
            Self::Session(run) => (run(transaction, call, args)?, Entities::default()),
            Self::Timeline(tool) => {
                let (result, made) = call.site.edit(transaction, |edit| match call.node_block {
                    Some(block) => block.clone().run(edit, tool, args),
                    None => (tool.run)(edit, args),
                })?;
                (result, made.created)
            }
        };
        Ok(Done { result, created })
    }
}

trait ChangeTool: DeserializeOwned + JsonSchema {
    const DESCRIPTION: &str;

    fn run(self, transaction: &mut Transaction, call: Call, args: &Json) -> Result<Json>;
}

trait RequestTool: DeserializeOwned + JsonSchema + Send + 'static {
    const DESCRIPTION: &str;

    fn run(
        self,
        editor: Editor,
        scope: Arc<Scope>,
        caller: Caller,
    ) -> impl Future<Output = Result<Answer>> + Send;
}

fn session_tools() -> [Tool; 12] {
    [
        change::<CreateComposition>("createComposition"),
        change::<scenes::Create>("scene_create"),
        change::<scenes::Patch>("scene_patch"),
        read::<scenes::Get>("scene_get"),
        read::<scenes::List>("scene_list"),
        change::<scenes::Delete>("scene_delete"),
        request::<control::RunEditorStream>("runEditorStream"),
        read::<control::GetStreamProtocol>("getStreamProtocol"),
        read::<control::ListScenes>("listScenes"),
        request::<control::Undo>("undo"),
        request::<control::Redo>("redo"),
        read::<render::RenderFrame>("renderFrame"),
    ]
}

fn change<T: ChangeTool>(name: &'static str) -> Tool {
    let run = |transaction: &mut Transaction, call: Call, args: &Json| {
        parse_args::<T>(args)?.run(transaction, call, args)
    };
    Tool {
        name,
        description: T::DESCRIPTION,
        streamable: false,
        only_reads: false,
        input_schema: schema_of::<T>,
        action: Action::Change(Change::Session(run)),
    }
}

fn request<T: RequestTool>(name: &'static str) -> Tool {
    Tool {
        name,
        description: T::DESCRIPTION,
        streamable: false,
        only_reads: false,
        input_schema: schema_of::<T>,
        action: Action::Request(|editor, scope, caller, args| {
            async move { parse_args::<T>(&args)?.run(editor, scope, caller).await }.boxed()
        }),
    }
}

fn read<T: RequestTool>(name: &'static str) -> Tool {
    Tool {
        only_reads: true,
        ..request::<T>(name)
    }
}

impl ChangeTool for CreateComposition {
    const DESCRIPTION: &str = CreateComposition::DESCRIPTION;

    fn run(self, transaction: &mut Transaction, _: Call, _: &Json) -> Result<Json> {
        let id = format!("comp-{:012x}", fastrand::u64(..1 << 48));
        // The first composition counts even before its first use.
        let others = compositions::all(transaction.state());
        let existing = 1 + others
            .filter(|(scene, _)| scene.id != compositions::FIRST)
            .count();
        let (timeline, result) = self.build(&id, existing);
        transaction.create_document(Some(&id), timeline::SCHEMA, Box::new(timeline))?;
        Ok(result)
    }
}

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let timeline_tools = timeline::tools::TOOLS.iter().map(|tool| Tool {
        name: tool.name,
        description: tool.description,
        streamable: tool.streamable,
        only_reads: tool.name == "getTimelineState",
        input_schema: tool.input_schema,
        action: Action::Change(Change::Timeline(tool)),
    });
    timeline_tools.chain(session_tools()).collect()
});

static BY_NAME: LazyLock<HashMap<&str, &Tool>> =
    LazyLock::new(|| tools().iter().map(|tool| (tool.name, tool)).collect());

pub fn tools() -> &'static [Tool] {
    &TOOLS
}

pub(super) fn find(name: &str) -> Option<&'static Tool> {
    BY_NAME.get(name).copied()
}

impl Tool {
    /// The schema of its arguments in a block of this format.
    pub(super) fn schema_in(&self, format: Format) -> serde_json::Value {
        match (format, self.action) {
            (Format::NodeGraph, Action::Change(Change::Timeline(tool))) => {
                NodeBlock::input_schema(tool)
            }
            _ => (self.input_schema)(),
        }
    }

    /// Whether a block of this format may call it.
    pub fn is_in(&self, format: Format) -> bool {
        match format {
            Format::Scene => self.streamable,
            Format::NodeGraph => NodeBlock::TOOLS.contains(&self.name),
            Format::Scened => matches!(self.name, "scene_create" | "scene_patch"),
        }
    }
}

/// The tool of this name, if it may be called: directly, or from a block of some `format`.
pub(super) fn permitted(
    name: &str,
    format: Option<Format>,
    allowed_tools: &[String],
) -> Result<&'static Tool> {
    let fits = |tool: &Tool| format.is_none_or(|format| tool.is_in(format));
    let Some(tool) = find(name) else {
        let name_quoted = quoted(name);
        if let Some((_, need)) = NOT_OFFERED.iter().find(|(word, _)| name.contains(word)) {
            let message = format!("{name_quoted} is not offered, since it needs {need}");
            return Err(Error::new(Code::NotFound, "TOOL_NOT_OFFERED", message));
        }
        let names = tools()
            .iter()
            .filter(|tool| fits(tool))
            .map(|tool| tool.name);
        let message = format!("there is no tool {name_quoted}");
        return Err(Error::new(Code::NotFound, "UNKNOWN_TOOL", message).suggest(name, names));
    };
    let message = if let Some(format) = format.filter(|_| !fits(tool)) {
        let fix = match Format::ALL.into_iter().find(|other| tool.is_in(*other)) {
            Some(other) => format!("use a block of {}", other.name()),
            None => "call it as a tool instead".to_owned(),
        };
        format!("{name} is not allowed in {}; {fix}", format.name())
    } else if !allowed_tools.is_empty() && !allowed_tools.iter().any(|allowed| allowed == name) {
        let list = allowed_tools[..allowed_tools.len().min(tools().len())].join(", ");
        format!("{name} is not allowed here; use one of {list:.2000}")
    } else {
        return Ok(tool);
    };
    Err(Error::invalid("TOOL_NOT_ALLOWED", message))
}

/// The members of a result that a reference can read.
pub(super) struct Scalars<'a>(pub &'a Json);

impl Serialize for Scalars<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let members = self
            .0
            .as_object()
            .into_iter()
            .flat_map(|object| object.iter());
        let is_scalar =
            |value: &Json| matches!(value, Json::Bool(_) | Json::Number(_) | Json::String(_));
        // A scene's id can be read under the name that `scene_patch` takes it by.
        let alias = self.0.child("session_id").and(self.0.child("id"));
        let alias = alias.map(|id| ("scene_id", id));
        serializer.collect_map(members.filter(|(_, value)| is_scalar(value)).chain(alias))
    }
}

impl Answer {
    /// Of a tool that changes nothing.
    fn of(result: &impl Serialize) -> Self {
        Self {
            result: crate::document::to_text(result),
            ..Self::default()
        }
    }
}
