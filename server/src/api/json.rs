//! JSON on the wire: `oneof { string x_json; google.protobuf.Value x }`.

use prost_types::value::Kind;
use prost_types::{ListValue, Struct, Value};
use scened_proto as proto;

use crate::document::{Array, Json, Object};
use crate::error::{Error, Result};

/// Protobuf runtimes decode 100 nested messages, and each level of an object takes three.
const VALUE_DEPTH: usize = 30;
/// Beyond this, a double no longer tells neighbouring integers apart.
const LARGEST_EXACT_INTEGER: u128 = 1 << 53;

/// One of the generated `x_form` enums.
pub(super) trait Form: Sized {
    const TEXT_FIELD: &str;
    const VALUE_FIELD: &str;

    fn from_text(text: String) -> Self;
    fn from_value(value: Value) -> Self;
    fn text_or_value(&self) -> Result<&str, &Value>;

    fn decode(&self) -> Result<Json> {
        let (field, json) = match self.text_or_value() {
            Ok(text) => (Self::TEXT_FIELD, Json::parse(text)),
            Err(value) => (Self::VALUE_FIELD, json_of(value)),
        };
        json.map_err(|error| error.at(field).with("field", field))
    }

    /// The text, or the `Value` if one is asked for and says exactly the same.
    fn encode(text: String, as_value: bool) -> Self {
        let json = as_value.then(|| Json::parse(&text).ok()).flatten();
        let value = json.filter(|json| !json.nests_deeper_than(VALUE_DEPTH));
        value
            .as_ref()
            .and_then(value_of)
            .map_or_else(|| Self::from_text(text), Self::from_value)
    }
}

/// Implements [`Form`] for an enum, given the name of its `Value` field and its two variants.
macro_rules! form {
    ($form:ty, $field:literal, $text:ident, $value:ident) => {
        impl $crate::api::json::Form for $form {
            const TEXT_FIELD: &str = concat!($field, "_json");
            const VALUE_FIELD: &str = $field;

            fn from_text(text: String) -> Self {
                Self::$text(text)
            }

            fn from_value(value: prost_types::Value) -> Self {
                Self::$value(value)
            }

            fn text_or_value(&self) -> Result<&str, &prost_types::Value> {
                match self {
                    Self::$text(text) => Ok(text),
                    Self::$value(value) => Err(value),
                }
            }
        }
    };
}
pub(super) use form;

form!(proto::scene::ContentForm, "content", ContentJson, Content);
form!(
    proto::create_scene_request::ContentForm,
    "content",
    ContentJson,
    Content
);
form!(
    proto::change::create::ContentForm,
    "content",
    ContentJson,
    Content
);
form!(proto::scene_event::PatchForm, "patch", PatchJson, Patch);
form!(
    proto::patch_scene_request::PatchForm,
    "patch",
    PatchJson,
    Patch
);
form!(proto::change::patch::PatchForm, "patch", PatchJson, Patch);
form!(
    proto::bus_event::PayloadForm,
    "payload",
    PayloadJson,
    Payload
);

fn json_of(value: &Value) -> Result<Json> {
    let invalid = |message: &str| Err(Error::invalid("INVALID_JSON", message));
    Ok(match &value.kind {
        None => return invalid("a Value has no kind; for null, set null_value"),
        Some(Kind::NullValue(_)) => Json::Null,
        Some(Kind::BoolValue(value)) => Json::from(*value),
        Some(Kind::NumberValue(number)) if number.is_finite() => Json::from(*number),
        Some(Kind::NumberValue(_)) => {
            return invalid("JSON has no NaN or infinity; send null or a string");
        }
        Some(Kind::StringValue(text)) => Json::from(text.as_str()),
        Some(Kind::ListValue(list)) => list
            .values
            .iter()
            .map(json_of)
            .collect::<Result<Array>>()?
            .into(),
        Some(Kind::StructValue(object)) => {
            let members = object
                .fields
                .iter()
                .map(|(key, value)| Ok((key, json_of(value)?)));
            members.collect::<Result<Object>>()?.into()
        }
    })
}

/// `None` if a number would change.
fn value_of(json: &Json) -> Option<Value> {
    let kind = match json {
        Json::Null => Kind::NullValue(0),
        Json::Bool(value) => Kind::BoolValue(*value),
        Json::Number(number)
            if number
                .as_i128()
                .is_some_and(|n| n.unsigned_abs() > LARGEST_EXACT_INTEGER) =>
        {
            return None;
        }
        Json::Number(number) => Kind::NumberValue(number.as_f64()?),
        Json::String(text) => Kind::StringValue(text.to_string()),
        Json::Array(array) => Kind::ListValue(ListValue {
            values: array.iter().map(value_of).collect::<Option<_>>()?,
        }),
        Json::Object(object) => {
            let fields = object
                .iter()
                .map(|(key, value)| Some((key.to_owned(), value_of(value)?)));
            Kind::StructValue(Struct {
                fields: fields.collect::<Option<_>>()?,
            })
        }
    };
    Some(Value { kind: Some(kind) })
}
