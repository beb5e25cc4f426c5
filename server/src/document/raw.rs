//! JSON text that serde_json reads and writes as it is.
//!
//! serde_json's own `RawValue` refuses any object whose first key is [`MARKER`], which users'
//! content may have. This speaks the same protocol without that check, and so also without a
//! second pass over the text.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::to_text;

/// The name by which serde_json knows that a value is text.
const MARKER: &str = "$serde_json::private::RawValue";

#[derive(Clone, Copy, Debug)]
pub struct Raw<Text = Box<str>>(Text);

impl<Text: AsRef<str>> Raw<Text> {
    /// `json` must be one valid value.
    pub fn from_json(json: impl Into<Text>) -> Self {
        Self(json.into())
    }

    pub fn of(value: &(impl Serialize + ?Sized)) -> Self
    where
        Text: From<String>,
    {
        Self::from_json(to_text(value))
    }

    pub fn get(&self) -> &str {
        self.0.as_ref()
    }
}

impl From<Raw> for String {
    fn from(raw: Raw) -> Self {
        raw.0.into()
    }
}

impl<Text: AsRef<str>> Serialize for Raw<Text> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut raw = serializer.serialize_struct(MARKER, 1)?;
        raw.serialize_field(MARKER, self.get())?;
        raw.end()
    }
}

fn borrow<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'de str, D::Error> {
    struct Text;

    impl<'de> Visitor<'de> for Text {
        type Value = &'de str;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a JSON value")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<&'de str, A::Error> {
            let entry = map.next_entry::<IgnoredAny, _>()?;
            entry
                .map(|(_, text)| text)
                .ok_or_else(|| de::Error::missing_field(MARKER))
        }
    }

    deserializer.deserialize_newtype_struct(MARKER, Text)
}

impl<'de: 'a, 'a> Deserialize<'de> for Raw<&'a str> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        borrow(deserializer).map(Self)
    }
}

impl<'de> Deserialize<'de> for Raw<Box<str>> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        borrow(deserializer).map(Self::from_json)
    }
}

impl<'de> Deserialize<'de> for Raw<Arc<str>> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        borrow(deserializer).map(Self::from_json)
    }
}
