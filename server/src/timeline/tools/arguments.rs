//! From a struct to a tool's parsing and schema, and arguments that several tools share.

use std::fmt;
use std::marker::PhantomData;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::{Checked, Fault, Str};
use crate::document::{Json, Object};
use crate::error::{Error, Result};
use crate::timeline::view::{one_of, read};

/// Reads a tool's arguments. `3.0` passes for an integer, and null for an omitted option. A
/// failure names its `path` (`args.notes[2].pitch`), what is allowed, and the nearest name.
pub fn parse_args<T: DeserializeOwned>(args: &Json) -> Result<T> {
    let parsed = match args {
        Json::Null => read(&Object::default().into()),
        _ => read(args),
    };
    parsed
        .map_err(Fault::in_arguments)
        .map_err(point_to_actions)
}

/// A figure's actions look like one of its parameters, but have tools of their own.
fn point_to_actions(error: Error) -> Error {
    if error.detail("path") != Some("args.params.actions") {
        return error;
    }
    let fault = Fault::new(
        "UNKNOWN_PARAMETER",
        "this is no parameter; add each action with addActionClip",
    );
    fault.under("actions").under("params").in_arguments()
}

/// The JSON Schema of a tool's arguments: compact, and with no references.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(tidy));
    let mut schema = generator.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    // Model APIs want this even where there are no arguments.
    let properties = schema.ensure_object().entry("properties");
    properties.or_insert(serde_json::Map::new().into());
    schema.into()
}

/// Leaves out what costs a model tokens and tells it nothing: that an option may be null.
pub(in crate::timeline) fn tidy(schema: &mut Schema) {
    let is_null = |value: &Value| value.is_null() || value == "null" || value["type"] == "null";
    for keyword in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(options)) = schema.get_mut(keyword) {
            options.retain(|option| !is_null(option));
        }
    }
    let only = |value: Option<&Value>| match value?.as_array()?.as_slice() {
        [only] => Some(only.clone()),
        _ => None,
    };
    if let Some(only) = only(schema.get("type")) {
        schema.insert("type".into(), only);
    }
    if let Some(Value::Object(only)) = only(schema.get("anyOf")) {
        let members = schema.ensure_object();
        members.shift_remove("anyOf");
        for (keyword, value) in only {
            members.entry(keyword).or_insert(value);
        }
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
}

/// Declares structs of arguments. Optional ones are `Option`s.
macro_rules! arguments {
    ($($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name { $($fields)* }
    )*};
}
pub(super) use arguments;

/// Declares the arguments of tools. Each doc comment is that tool's description.
macro_rules! tool {
    ($($(#[doc = $doc:literal])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        arguments! { $(#[doc = $doc])* pub struct $name { $($fields)* } }

        impl Described for $name {
            const DESCRIPTION: &str = concat!($($doc),*).trim_ascii();
        }
    )*};
}
pub(super) use tool;

/// Stores the arguments that were given, and returns their names:
/// `assign!(args => mask; feather, position_x => position.x)`.
macro_rules! assign {
    (@place $target:expr, $field:ident) => { $target.$field };
    (@place $target:expr, $field:ident, $($place:ident).+) => { $target.$($place).+ };
    ($args:expr => $target:expr; $($field:ident $(=> $($place:ident).+)?),* $(,)?) => {{
        let mut given: Vec<&'static str> = Vec::new();
        $(if let Some(value) = $args.$field.clone() {
            assign!(@place $target, $field $(, $($place).+)?) = value.into();
            given.push($crate::timeline::view::record!(@name $field, true));
        })*
        given
    }};
}
pub(super) use assign;

/// The trimmed text, unless it is blank.
pub fn non_blank(text: &Option<Str>) -> Option<&str> {
    Some(text.as_ref()?.trim()).filter(|text| !text.is_empty())
}

/// Refuses arguments that were given (`true`) but do not apply to `what`.
pub fn refuse_given(what: impl fmt::Display, arguments: &[(&str, bool)]) -> Checked {
    match arguments.iter().find(|(_, given)| *given) {
        None => Ok(()),
        Some((name, _)) => {
            let message = format!("this does not apply to {what}; remove it");
            Err(Fault::new("UNKNOWN_FIELD", message).under(name))
        }
    }
}

/// Refuses a call that gives none of the arguments that it could change.
pub fn require_any(given: bool, what: &str) -> Checked {
    let message = || format!("nothing to do; give at least one {what}");
    given.ok_or_else(|| Fault::new("MISSING_FIELD", message()))
}

/// Lists optional arguments for [`refuse_given`]: `given!(args; start_time, name)`.
macro_rules! given {
    ($args:expr; $($field:ident),* $(,)?) => {
        [$(($crate::timeline::view::record!(@name $field, true), $args.$field.is_some())),*]
    };
}
pub(super) use given;

/// Refuses the arguments that were given but are not among those that `what` takes.
pub fn allow_only(what: &str, arguments: &[(&str, bool)], allowed: &[&str]) -> Checked {
    match (arguments.iter()).find(|(name, given)| *given && !allowed.contains(name)) {
        Some(stray) => refuse_given(
            format!("\"{what}\" (allowed: {})", one_of(allowed)),
            &[*stray],
        ),
        None => Ok(()),
    }
}

/// A trimmed name of at most `longest` characters, or `default`.
pub fn name_or(name: &Option<Str>, default: &str, longest: usize) -> Checked<Str> {
    match name.as_deref().map(str::trim) {
        None => Ok(default.into()),
        Some(name) if (1..=longest).contains(&name.chars().count()) => Ok(name.into()),
        Some(_) => Err(Fault::invalid(format!(
            "expected 1 to {longest} characters, not all blank"
        ))),
    }
}

/// An argument that the others make necessary.
pub fn required<T>(value: Option<T>, name: &str) -> Checked<T> {
    value.ok_or_else(|| Fault::missing(name))
}

/// An object with keys of the caller's choosing, in the order given.
pub struct Members<V>(pub Vec<(Str, V)>);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Members<V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Entries<V>(PhantomData<V>);

        impl<'de, V: Deserialize<'de>> Visitor<'de> for Entries<V> {
            type Value = Members<V>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let entries = std::iter::from_fn(|| map.next_entry().transpose());
                entries.collect::<Result<_, _>>().map(Members)
            }
        }

        from.deserialize_map(Entries(PhantomData))
    }
}

impl<V: JsonSchema> JsonSchema for Members<V> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Members<{}>", V::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        super::Table::<V>::json_schema(generator)
    }
}
