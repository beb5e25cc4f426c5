//! The tools on offer, with schemas that every model provider accepts, and the way back from
//! what models send to what the tools take.
//!
//! Invariant: each published argument has exactly one scalar type. One that takes any JSON is
//! published as a string of JSON text, the only such type that can hold every value.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::document::{Json, Object, PatchMode};
use crate::editor;
use crate::error::{Code, Error, Result, quoted};

const OFFERED: [&str; 12] = [
    "scene_create",
    "scene_patch",
    "scene_get",
    "scene_list",
    "scene_delete",
    "runEditorStream",
    "getStreamProtocol",
    "listScenes",
    "getTimelineState",
    "undo",
    "redo",
    "renderFrame",
];

/// Models see only raster images, so this tool's format is always its default.
const WITHHELD: (&str, &str) = ("renderFrame", "format");

const AS_TEXT: &str = "Write it as JSON text, such as {\"title\":\"Rain\"}.";

pub(super) struct Catalog(Vec<Offer>);

struct Offer {
    tool: Tool,
    /// The schemas of its arguments, as the registry has them.
    properties: JsonObject,
}

impl Catalog {
    pub fn new(registry: Vec<scened_proto::Tool>) -> Self {
        let find = |name: &&str| registry.iter().find(|tool| tool.name == *name);
        Self(OFFERED.iter().filter_map(find).map(Offer::new).collect())
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.0.iter().map(|offer| offer.tool.clone()).collect()
    }

    /// A call's arguments as its tool takes them. The tool itself refuses what does not fit.
    pub fn arguments(&self, tool: &str, given: JsonObject) -> Result<Json> {
        let Some(offer) = self.0.iter().find(|offer| offer.tool.name == tool) else {
            let message = format!(
                "there is no tool {}; a timeline's tools go in a block for runEditorStream",
                quoted(tool)
            );
            return Err(Error::new(Code::NotFound, "UNKNOWN_TOOL", message).suggest(tool, OFFERED));
        };
        // Plain text in place of a patch would replace the content, so that must be asked for.
        let mode = given.get("mode").and_then(Value::as_str);
        let replaces = mode.is_some_and(|mode| mode.parse() == Ok(PatchMode::Replace));
        let has_mode = mode.is_some_and(|mode| !mode.is_empty());
        let given = given.iter().filter(|(name, value)| {
            // Models fill the arguments that they have no use for with "".
            let is_blank = *value == "" && !matches!(name.as_str(), "content" | "patch");
            !is_blank && (tool, name.as_str()) != WITHHELD
        });
        let read = given.map(|(name, value)| {
            let value = match (value, offer.properties.get(name).map(scalar_type)) {
                (Value::String(text), Some(None)) => any_json(text, name != "patch" || replaces)
                    .map_err(|error| error.at(format!("args.{name}")))?,
                (Value::String(text), Some(Some("integer" | "number" | "boolean"))) => {
                    Json::parse(text).unwrap_or_else(|_| text.as_str().into())
                }
                _ => Json::of(value),
            };
            if name == "patch" && !has_mode && value.as_object().is_none() {
let message = "args.patch is not an object, so it would replace the whole content; set \
                               mode to json_patch for a list of operations, or else to replace";
return Err(Error::invalid("MODE_REQUIRED", message));
}
Ok((name, value))
        });
        Ok(read.collect::<Result<Object>>()?.into())
    }
}

/// The value that JSON text stands for. Text that does not even begin as an object or an array
/// does is a string as it is, if `may_be_plain`.
fn any_json(text: &str, may_be_plain: bool) -> Result<Json> {
    Json::parse(text).or_else(|error| {
        let looks_structured = text.trim_start().starts_with(['{', '[']);
        match error.reason() {
            "INVALID_JSON" if may_be_plain && !looks_structured => Ok(text.into()),
            "INVALID_JSON" => {
                let message =
                    format!("{error}; mend it or, if a string is meant, put it in quotes");
                Err(Error::invalid(error.reason(), message))
            }
            _ => Err(error),
        }
    })
}

impl Offer {
    fn new(tool: &scened_proto::Tool) -> Self {
        let name = tool.name.as_str();
        let schema: Value = serde_json::from_str(&tool.input_schema_json).unwrap_or_default();
        let mut properties = schema["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        properties.retain(|property, _| (name, property.as_str()) != WITHHELD);
        let flat = (properties.iter()).map(|(name, schema)| (name.clone(), flatten(schema)));
        let mut published = JsonObject::new();
        published.insert("type".into(), json!("object"));
        published.insert("properties".into(), flat.collect());
        if let Some(required) = schema.get("required") {
            published.insert("required".into(), required.clone());
        }

        let description = match name {
            // The picture comes as an image, not as the fields that name it.
            "renderFrame" => tool
                .description
                .replace("`mimeType`, `data` (base64)", "the image"),
            _ => tool.description.clone(),
        };
        let only_reads = editor::only_reads(name);
        let annotations = ToolAnnotations::new()
            .read_only(only_reads)
            .destructive(!only_reads && name != "scene_create")
            .open_world(false);
        let mut tool = Tool::new(name.to_owned(), description, published);
        tool.annotations = Some(annotations);
        Self { tool, properties }
    }
}

fn scalar_type(schema: &Value) -> Option<&str> {
    let name = schema["type"].as_str();
    name.filter(|name| matches!(*name, "string" | "integer" | "number" | "boolean"))
}

/// Keeps only the keywords that every provider knows.
fn flatten(schema: &Value) -> Value {
    if scalar_type(schema).is_none() {
        let description = schema["description"].as_str().unwrap_or_default();
        return json!({"type": "string", "description": format!("{description} {AS_TEXT}").trim()});
    }
    let keywords = ["type", "description", "enum", "minimum", "maximum"].into_iter();
    let kept = keywords.filter_map(|keyword| Some((keyword, schema.get(keyword)?.clone())));
    kept.collect()
}
