//! Applies the DELTA view: RFC 6902's `add`, `remove` and `replace`, and `append` for strings.
//!
//! Invariant: keys keep the order that they have on the server, which JSON Patch libraries lose.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// `None` if an operation does not fit.
pub(crate) fn apply(mut content: Value, operations: Value) -> Option<Value> {
    let Value::Array(operations) = operations else {
        return None;
    };
    for mut operation in operations {
        let value = operation.get_mut("value").map(Value::take);
        let path = operation["path"].as_str()?;
        match (operation["op"].as_str()?, path.rsplit_once('/')) {
            ("replace", _) | ("add", None) => *content.pointer_mut(path)? = value?,
            ("append", _) => match content.pointer_mut(path)? {
                Value::String(text) => text.push_str(value?.as_str()?),
                _ => return None,
            },
            ("add", Some((parent, key))) => add(content.pointer_mut(parent)?, key, value?)?,
            ("remove", Some((parent, key))) => drop(remove(content.pointer_mut(parent)?, key)?),
            _ => return None,
        }
    }
    Some(content)
}

fn add(parent: &mut Value, token: &str, value: Value) -> Option<()> {
    match parent {
        Value::Object(members) => drop(members.insert(unescape(token), value)),
        Value::Array(items) if token == "-" => items.push(value),
        Value::Array(items) => {
            let index = token.parse().ok().filter(|&index| index <= items.len())?;
            items.insert(index, value);
        }
        _ => return None,
    }
    Some(())
}

fn remove(parent: &mut Value, token: &str) -> Option<Value> {
    match parent {
        Value::Object(members) => members.shift_remove(&unescape(token)),
        Value::Array(items) => {
            let index = token.parse().ok().filter(|&index| index < items.len())?;
            Some(items.remove(index))
        }
        _ => None,
    }
}

fn unescape(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}

/// Reads any JSON as it is. `Value`'s own reader gives the key `$serde_json::private::RawValue`
/// a meaning, so one scene that held it would stop every mirror of its session.
pub(crate) fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).map(|Literal(value)| value)
}

struct Literal(Value);

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Reader).map(Self)
    }
}

struct Reader;

macro_rules! scalars {
    ($($visit:ident($scalar:ty)),*) => {$(
        fn $visit<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    scalars! { visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str) }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.map(|item| item.map(|Literal(value)| value)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let members = std::iter::from_fn(|| members.next_entry::<String, _>().transpose());
        let members = members.map(|member| member.map(|(key, Literal(value))| (key, value)));
        members.collect()
    }
}
