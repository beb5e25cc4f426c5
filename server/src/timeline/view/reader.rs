//! Reads typed values out of JSON as models write it, with errors that say where and why.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor,
};
use serde::forward_to_deserialize_any;

use super::{Checked, Fault, Within};
use crate::document::Json;

/// `3.0` passes for an integer, and a null member for one that is left out.
pub fn read<'a, T: Deserialize<'a>>(json: &'a Json) -> Checked<T> {
    let attempt = |skip_nulls| T::deserialize(Reader { json, skip_nulls });
    // Nulls are tried as values first, since a few fields give them a meaning.
    attempt(false).or_else(|_| attempt(true))
}

pub(super) fn wrong_type(json: &Json, expected: &str) -> Fault {
    let given = match json {
        Json::Null => Unexpected::Unit,
        Json::Bool(value) => Unexpected::Bool(*value),
        Json::Number(number) => Unexpected::Float(number.as_f64().unwrap_or_default()),
        Json::String(text) => Unexpected::Str(text),
        Json::Array(_) => Unexpected::Seq,
        Json::Object(_) => Unexpected::Map,
    };
    Fault::invalid_type(given, &expected)
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    json: &'a Json,
    skip_nulls: bool,
}

impl<'a> Reader<'a> {
    fn members(self, skip_nulls: bool) -> Checked<impl MapAccess<'a, Error = Fault>> {
        let object = self.json.as_object();
        let object = object.ok_or_else(|| wrong_type(self.json, "an object"))?;
        let kept = move |(_, json): &(_, &Json)| !(skip_nulls && matches!(json, Json::Null));
        Ok(Children {
            rest: object.iter().filter(kept),
            key: "",
            reader: self,
        })
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Checked<V::Value> {
            match self.json {
                Json::Number(number) if number.is_f64() => {
                    match number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 9e15) {
                        Some(whole) => visitor.visit_i64(whole as i64),
                        None => Err(wrong_type(self.json, "an integer")),
                    }
                }
                Json::Number(_) => self.deserialize_any(visitor),
                other => Err(wrong_type(other, "an integer")),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Checked<V::Value> {
        match self.json {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(*value),
            Json::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(natural), _) => visitor.visit_u64(natural),
                (_, Some(negative)) => visitor.visit_i64(negative),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => visitor.visit_borrowed_str(text),
            Json::Array(array) => visitor.visit_seq(Children {
                rest: array.iter().enumerate(),
                key: "",
                reader: self,
            }),
            Json::Object(_) => visitor.visit_map(self.members(false)?),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Checked<V::Value> {
        visitor.visit_map(self.members(self.skip_nulls)?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Checked<V::Value> {
        match self.json {
            Json::Array(_) => self.deserialize_any(visitor),
            other => Err(wrong_type(other, "an array")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Checked<V::Value> {
        match self.json {
            Json::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Checked<V::Value> {
        match self.json {
            Json::String(text) => visitor.visit_enum(BorrowedStrDeserializer::new(text)),
            other => {
                let expected = format!("one of {}", super::one_of(variants));
                Err(wrong_type(other, &expected))
            }
        }
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct map
        newtype_struct identifier ignored_any
    }
}

/// The rest of an object or array, and the child being read.
struct Children<'a, I> {
    rest: I,
    key: &'a str,
    reader: Reader<'a>,
}

impl<'de, I: Iterator<Item = (&'de str, &'de Json)>> MapAccess<'de> for Children<'de, I> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Checked<Option<K::Value>> {
        let Some(member) = self.rest.next() else {
            return Ok(None);
        };
        (self.key, self.reader.json) = member;
        let key = BorrowedStrDeserializer::new(self.key);
        seed.deserialize(key).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Checked<V::Value> {
        seed.deserialize(self.reader).under(self.key)
    }
}

impl<'de, I: Iterator<Item = (usize, &'de Json)>> SeqAccess<'de> for Children<'de, I> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Checked<Option<T::Value>> {
        let Some((index, json)) = self.rest.next() else {
            return Ok(None);
        };
        self.reader.json = json;
        seed.deserialize(self.reader).item(index).map(Some)
    }
}
