//! [`Json`] to and from text, with every number exact.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::io;

use compact_str::CompactString;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;

use super::{Array, Json, Object};
use crate::error::{Error, Result, quoted};

/// The compact JSON of one of our own types.
pub fn to_text(value: &(impl Serialize + ?Sized)) -> String {
    // serde_json refuses only map keys that are not strings, which is a matter of the type
    // and not of any input.
    serde_json::to_string(value).expect("the type has a JSON form")
}

impl Json {
    /// Reads one JSON value. An integer that would be rounded is refused.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_prefix('\u{feff}');
        let saw_huge_number = Cell::new(false);
        let mut reader = serde_json::Deserializer::from_str(text);
        let value = Builder(&saw_huge_number)
            .deserialize(&mut reader)
            .and_then(|value| reader.end().map(|()| value))
            .map_err(syntax_error)?;
        if saw_huge_number.get() {
            refuse_rounded_integers(text)?;
        }
        Ok(value)
    }

    /// The JSON form of one of our own types.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        serde_json::from_str(&to_text(value)).unwrap_or_default()
    }
}

fn syntax_error(error: serde_json::Error) -> Error {
    let (line, column) = (error.line(), error.column());
    let error = if error.to_string().starts_with("recursion limit") {
        let message = format!("JSON nests too deeply at line {line} column {column}; flatten it");
        Error::invalid("NESTING_TOO_DEEP", message)
    } else {
        Error::invalid("INVALID_JSON", format!("invalid JSON: {error}"))
    };
    error.with("line", line).with("column", column)
}

/// serde_json turns an integer beyond 64 bits into a double without saying so. That is exact
/// only if the double is that integer, and is also written with the same digits.
fn refuse_rounded_integers(valid_json: &str) -> Result<()> {
    let (mut in_string, mut escaped) = (false, false);
    let tokens = valid_json.split(|c: char| {
        let was_in_string = in_string;
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        was_in_string || !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')
    });
    for token in tokens.filter(|token| token.len() > 18 && !token.contains(['.', 'e', 'E'])) {
        let exact = token.parse::<i64>().is_ok()
            || token.parse::<u64>().is_ok()
            || token
                .parse::<f64>()
                .is_ok_and(|n| n.to_string() == token && format!("{n:.0}") == token);
        if !exact {
            let before =
                &valid_json[..valid_json.substr_range(token).map_or_default(|at| at.start)];
            let line = before.matches('\n').count() + 1;
            let column = before.rsplit('\n').next().unwrap_or_default().len() + 1;
            let message = format!(
                "the integer {} at line {line} column {column} does not fit 64 bits and would be \
                 rounded; send it as a string",
                quoted(token)
            );
            let error = Error::invalid("NUMBER_NOT_EXACT", message);
            return Err(error.with("line", line).with("column", column));
        }
    }
    Ok(())
}

/// Builds a [`Json`], and notes whether any double lay beyond the 64-bit integers.
#[derive(Clone, Copy)]
struct Builder<'a>(&'a Cell<bool>);

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(Json::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Json, E> {
        if value.abs() >= i64::MAX as f64 {
            self.0.set(true);
        }
        let number = Number::from_f64(value).ok_or_else(|| E::custom("number is not finite"))?;
        Ok(Json::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        let mut array = Array::default();
        while let Some(item) = items.next_element_seed(self)? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Json, A::Error> {
        let mut object = Object::default();
        while let Some(key) = members.next_key::<CompactString>()? {
            object.insert(key, members.next_value_seed(self)?);
        }
        Ok(object.into())
    }
}

/// For text that scened wrote. Users' text goes through [`Json::parse`].
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Builder(&Cell::new(false)).deserialize(deserializer)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(array) => serializer.collect_seq(array.iter()),
            Self::Object(object) => serializer.collect_map(object.iter()),
        }
    }
}

impl Json {
    /// Adds what [`to_text`] gives. serde_json would go through each string byte by byte.
    pub(super) fn write(&self, out: &mut String) {
        let separate = |out: &mut String, index| out.extend((index > 0).then_some(','));
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            // Writing to a string cannot fail.
            Self::Number(number) => _ = write!(out, "{number}"),
            Self::String(text) => write_string(text, out),
            Self::Array(array) => {
                out.push('[');
                for (index, item) in array.iter().enumerate() {
                    separate(out, index);
                    item.write(out);
                }
                out.push(']');
            }
            Self::Object(object) => {
                out.push('{');
                for (index, (key, value)) in object.iter().enumerate() {
                    separate(out, index);
                    write_string(key, out);
                    out.push(':');
                    value.write(out);
                }
                out.push('}');
            }
        }
    }
}

fn write_string(text: &str, out: &mut String) {
    if needs_escapes(text) {
        out.push_str(&to_text(text));
    } else {
        out.extend(["\"", text, "\""]);
    }
}

fn needs_escape(byte: u8) -> bool {
    (byte < 0x20) | (byte == b'"') | (byte == b'\\')
}

fn needs_escapes(text: &str) -> bool {
    // A fold without an early exit vectorises.
    text.bytes()
        .fold(false, |any, byte| any | needs_escape(byte))
}

/// The length of `text` as a JSON string, quotes included.
pub(super) fn string_len(text: &str) -> usize {
    if !needs_escapes(text) {
        return text.len() + 2;
    }
    // Without branches, and in sums that fit a byte, this vectorises.
    let growth = |byte: u8| {
        let has_letter = (8..=13).contains(&byte) & (byte != 11);
        let hex_digits = 4 * u8::from((byte < 0x20) & !has_letter);
        u8::from(needs_escape(byte)) + hex_digits
    };
    let sum = |bytes: &[u8]| usize::from(bytes.iter().copied().map(growth).sum::<u8>());
    let (chunks, rest) = text.as_bytes().as_chunks::<32>();
    text.len() + 2 + chunks.iter().map(|chunk| sum(chunk)).sum::<usize>() + sum(rest)
}

pub(super) fn number_len(number: &Number) -> usize {
    match number.as_u64() {
        Some(natural) => natural.checked_ilog10().unwrap_or(0) as usize + 1,
        None => written_len(number),
    }
}

fn written_len(value: &Number) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    // The counter accepts every write.
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}
