//! The tools as an `ms-nodegraph-v1` block sees them: pinned to one clip, and narrower.

use serde_json::Value;

use super::arguments::{refuse_given, required};
use super::effects::Params;
use super::keyframes::NamedValue;
use super::lookup::item;
use super::reply::list;
use super::*;
use crate::document::Object;
use crate::error::Error;
use crate::timeline::Timeline;
use crate::timeline::catalog::effects;
use crate::timeline::rules::{check_id, check_param};
use crate::timeline::view::read;

arguments! {
    pub struct NodeKeyframes {
        /// With `param` and `keys`: animates a parameter of this effect.
        effect_id: Option<Id>,
        param: Option<Str>,
        /// Times are seconds from the clip's start.
        keys: Option<Vec<NamedValue>>,
        /// With `value`: one key for any property of the clip.
        property: Option<Str>,
        value: Option<Real>,
        time: Option<Real>,
        easing: Option<Str>,
    }
}

/// The state of one block: its clip, and the graph that `editOperatorGraph` means by default.
#[derive(Clone, Debug)]
pub struct NodeBlock {
    clip_id: Id,
    effect_id: Option<Id>,
}

impl NodeBlock {
    /// What a node block may call.
    pub const TOOLS: [&str; 6] = [
        "addEffect",
        "updateEffect",
        "removeEffect",
        "addKeyframe",
        "createImageNodeGraph",
        "editOperatorGraph",
    ];

    pub fn new(clip_id: &str) -> Self {
        Self {
            clip_id: clip_id.into(),
            effect_id: None,
        }
    }

    /// Fails if the block cannot go on: its clip is gone, or locked.
    pub fn check_clip(&self, timeline: &Timeline) -> Result<()> {
        let checked = timeline.editable_clip(&self.clip_id);
        checked.map(drop).map_err(Fault::into_error)
    }

    /// The arguments of one of [`Self::TOOLS`] in a node block.
    pub fn input_schema(tool: &Tool) -> Value {
        if tool.name == "addKeyframe" {
            return schema_of::<NodeKeyframes>();
        }
        let mut schema = (tool.input_schema)();
        if let Some(properties) = schema["properties"].as_object_mut() {
            properties.shift_remove("clipId");
        }
        if let Some(required) = schema["required"].as_array_mut() {
            let has_default = tool.name == "editOperatorGraph";
            required.retain(|name| name != "clipId" && !(has_default && name == "effectId"));
        }
        schema
    }

    /// Runs one record, whose references are resolved.
    pub fn run(&mut self, tx: &mut Transaction, tool: &Tool, args: &Json) -> Result<Json> {
        let result = self
            .widen(tx, tool.name, args)
            .and_then(|args| (tool.run)(tx, &args));
        let result = result.map_err(|error| match args.child("keys") {
            Some(_) => as_given(&error),
            None => error,
        });
        self.observe(tool.name, args, result.as_ref().ok());
        result
    }

    /// Notes which graph a record made or named. Only records that do not go through
    /// [`Self::run`] need this, such as those that a resumed stream has already handled.
    pub fn observe(&mut self, tool: &str, args: &Json, result: Option<&Json>) {
        let source = match tool {
            "createImageNodeGraph" => result,
            "editOperatorGraph" => Some(args),
            _ => None,
        };
        if let Some(id) = source.and_then(|json| json.child("effectId")?.as_str()) {
            self.effect_id = Some(id.into());
        }
    }

    /// Checks a record's arguments, and returns those that the tool itself takes.
    pub fn widen(&self, timeline: &Timeline, tool: &str, args: &Json) -> Result<Json> {
        self.check_clip(timeline)?;
        self.arguments(timeline, tool, args)
            .map_err(Fault::in_arguments)
    }

    fn arguments(&self, timeline: &Timeline, tool: &str, args: &Json) -> Checked<Json> {
        let mut all: Object = args.as_object().cloned().unwrap_or_default();
        let stray = [("clipId", all.get("clipId").is_some())];
        refuse_given("a node block, whose begin record names the clip", &stray)?;
        let effects = &timeline.find_clip(&self.clip_id)?.effects;
        let text = |name| args.child(name).and_then(Json::as_str);
        match tool {
            "addEffect" => {
                let r#type = text("effectType").unwrap_or_default();
                check_declared(r#type.trim_prefix("effect:"), args)?;
            }
            "updateEffect" => {
                if let Some(effect) = text("effectId").and_then(|id| effects.find(id)) {
                    check_declared(&effect.r#type, args)?;
                }
            }
            "editOperatorGraph" => {
                if let (None | Some(Json::Null), Some(id)) =
                    (args.child("effectId"), &self.effect_id)
                {
                    all.insert("effectId", id.as_str().into());
                }
            }
            "addKeyframe" => {
                let given: NodeKeyframes = read(args)?;
                if given.property.is_none() {
                    return self.sequence(effects, given);
                }
                refuse_given(
                    "a call with `property`",
                    &given!(given; effect_id, param, keys),
                )?;
            }
            _ => {}
        }
        all.insert("clipId", self.clip_id.as_str().into());
        Ok(all.into())
    }

    fn sequence(&self, effects: &List<Effect>, given: NodeKeyframes) -> Checked<Json> {
        refuse_given(
            "a call without `property`",
            &given!(given; value, time, easing),
        )?;
        let effect = item(effects, "effect", &required(given.effect_id, "effectId")?);
        let (effect, param) = (effect.under("effectId")?, required(given.param, "param")?);
        check_id(&param, &['.']).under("param")?;
        let property = format!("effect.{}.{param}", effect.id);
        let keys = required(given.keys, "keys")?.into_iter().map(|key| {
            reply! {
                "clipId": &*self.clip_id, "property": &*property, "time": key.time,
                "value": key.value, "easing": reply::or_null(key.easing.as_deref()),
            }
        });
        Ok(reply! { "sequence": list(keys) }.into())
    }
}

/// Places an error about the `sequence` that `keys` became back among the `keys`.
fn as_given(error: &Error) -> Error {
    let rename = |text: &str| text.replacen("args.sequence", "args.keys", 1);
    let renamed = Error::new(error.code(), error.reason(), rename(error.message()));
    (error.metadata()).fold(renamed, |renamed, (key, value)| {
        renamed.with(key, rename(value))
    })
}

/// A node block sets only the parameters that an effect's type declares, with their own types.
fn check_declared(r#type: &str, args: &Json) -> Checked {
    let (Some(kind), Some(params)) = (effects::find(r#type), args.child("params")) else {
        return Ok(());
    };
    let params: Option<Params> = read(params).under("params")?;
    for (name, value) in params.into_iter().flat_map(|params| params.0) {
        let without_graph = Effect::default();
        let check = |value| check_param(kind, &without_graph, &name, &value);
        value.map_or(Ok(()), check).under("params")?;
    }
    Ok(())
}
