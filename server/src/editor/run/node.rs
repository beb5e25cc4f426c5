//! What a node block adds to its records: the clip, and the graph that it is working on.

use serde_json::{Value, json};

use crate::document::{Json, Object};
use crate::editor::Tool;
use crate::error::{Error, Result, quoted};

pub struct PinnedClip {
    clip_id: Json,
    /// The graph that `editOperatorGraph` edits unless it names one.
    effect_id: Option<Json>,
}

impl PinnedClip {
    pub fn new(clip_id: &str) -> Self {
        Self {
            clip_id: clip_id.into(),
            effect_id: None,
        }
    }

    /// Turns a record's arguments into those of its tool.
    pub fn complete(&mut self, tool: &str, args: &Json) -> Result<Json> {
        let mut args = args.as_object().cloned().unwrap_or_default();
        match (tool, args.get("effectId")) {
            ("editOperatorGraph", Some(id @ Json::String(_))) => self.effect_id = Some(id.clone()),
            ("editOperatorGraph", None | Some(Json::Null)) => {
                args.insert("effectId", self.effect_id.clone().ok_or_else(no_graph)?);
            }
            ("addKeyframe", _) => args = keyframe_args(args)?,
            _ => {}
        }
        args.insert("clipId", self.clip_id.clone());
        Ok(args.into())
    }

    pub fn note_result(&mut self, tool: &str, result: &str) {
        if tool == "createImageNodeGraph" {
            let result = Json::parse(result).unwrap_or_default();
            self.effect_id = result.child("effectId").cloned();
        }
    }
}

fn no_graph() -> Error {
    let message = "args.effectId: there is no graph to edit; call createImageNodeGraph first, \
                   or name an effect that has one";
    Error::invalid("MISSING_FIELD", message).with("path", "args.effectId")
}

fn keyframe_args(args: Object) -> Result<Object> {
    let one_key = args.get("property").is_some();
    let known: &[&str] = match one_key {
        true => &["property", "value", "time", "easing"],
        false => &["effectId", "param", "keys"],
    };
    let refuse = |reason, key: &str, problem: &str| {
        let path = format!("args.{key:.64}");
        let message = format!(
            "{path}: {problem}; in a node block, addKeyframe takes property, value, time and \
             easing, or else effectId, param and a list of keys"
        );
        Error::invalid(reason, message).with("path", path)
    };
    if let Some((key, _)) = args.iter().find(|(key, _)| !known.contains(key)) {
        let error = refuse(
            "UNKNOWN_FIELD",
            key,
            &format!("unknown argument {}", quoted(key)),
        );
        return Err(error.suggest(key, known.iter().copied()));
    }
    if one_key {
        return Ok(args);
    }
    let name = |key| {
        let name = args.get(key).and_then(Json::as_str);
        name.ok_or_else(|| refuse("INVALID_VALUE", key, "this must be a string"))
    };
    let property = format!("effect.{}.{}", name("effectId")?, name("param")?);
    let keys = args
        .get("keys")
        .filter(|keys| keys.as_array().is_some_and(|keys| !keys.is_empty()));
    let keys = keys.ok_or_else(|| refuse("INVALID_VALUE", "keys", "this must list some keys"))?;
    let curves = Object::from_iter([(property, keys.clone())]);
    Ok(Object::from_iter([("keys", Json::from(curves))]))
}

/// The description and the schema of a tool, as a node block calls it.
pub fn input_schema(tool: &Tool) -> (&'static str, Value) {
    let mut schema = (tool.input_schema)();
    if tool.name == "addKeyframe" {
        let of = |name: &str| schema["properties"][name].clone();
        let (number, text) = (json!({"type": "number"}), json!({"type": "string"}));
        let key = json!({
            "type": "object",
            "properties": {"time": number, "value": number, "easing": text},
            "required": ["time", "value"],
        });
        let properties = json!({
            "property": of("property"), "value": of("value"), "time": of("time"),
            "easing": of("easing"), "effectId": text, "param": text,
            "keys": {"type": "array", "items": key, "minItems": 1},
        });
        let description = "Animates a number. Give `effectId`, `param` and `keys` for a \
            parameter of an effect, or `property` and `value` for one key of the clip, such as \
            opacity. Times are seconds from the clip's start. One key returns `keyframeId`.";
        let schema =
            json!({"type": "object", "properties": properties, "additionalProperties": false});
        return (description, schema);
    }
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.shift_remove("clipId");
    }
    if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
        required.retain(|name| {
            name != "clipId" && (name != "effectId" || tool.name != "editOperatorGraph")
        });
    }
    (tool.description, schema)
}
