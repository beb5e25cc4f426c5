//! `{"$ref": name, "field": field}`: a value taken from the result of an earlier record.

use std::collections::VecDeque;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;

use super::Format;
use super::members::Members;
use super::scanner::Scanner;
use crate::document::{Json, Object, Raw};
use crate::error::{Error, Result, quoted};

/// No more names than this are searched for a suggestion, so a failure costs the same in a
/// block of any length.
const RECENT_NAMES: usize = 64;
const NAMES_FOR_REPAIR: usize = 6;

/// The outcomes of a block's records so far, by name.
#[derive(Debug)]
pub struct Results {
    format: Format,
    /// The JSON text of each result, which is far smaller than its value. `None` for a record
    /// that did not succeed.
    by_name: HashMap<CompactString, Option<Raw<Arc<str>>>>,
    recent: VecDeque<CompactString>,
}

impl Results {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            by_name: HashMap::default(),
            recent: VecDeque::new(),
        }
    }

    /// `result` is a JSON object.
    pub fn succeeded(&mut self, name: &str, result: Raw<Arc<str>>) {
        self.by_name.insert(name.into(), Some(result));
        if self.recent.len() == RECENT_NAMES {
            self.recent.pop_front();
        }
        self.recent.push_back(name.into());
    }

    /// Leaves alone an earlier record of the same name.
    pub fn failed(&mut self, name: &str) {
        self.by_name.entry(name.into()).or_default();
    }

    /// The names and results that the repair of a record may need: those that its `args` refer
    /// to, and the latest few.
    pub fn behind<'a>(
        &'a self,
        args: Option<&'a Json>,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut waiting = Vec::from_iter(args);
        let values = std::iter::from_fn(move || {
            let value = waiting.pop()?;
            match value {
                Json::Array(items) => waiting.extend(items.iter()),
                Json::Object(members) => waiting.extend(members.iter().map(|(_, value)| value)),
                _ => {}
            }
            Some(value)
        });
        let referred = values.filter_map(|value| value.child("$ref")?.as_str());
        let latest = self.recent.iter().rev().take(NAMES_FOR_REPAIR).rev();
        let names = referred
            .take(NAMES_FOR_REPAIR)
            .chain(latest.map(CompactString::as_str));
        names.filter_map(|name| Some((name, self.by_name.get(name)?.as_ref()?.get())))
    }

    /// `args` with each reference replaced by its value.
    pub fn resolve(&self, args: Json) -> Result<Json> {
        match self.substitute(&args) {
            Ok(resolved) => Ok(resolved.unwrap_or(args)),
            Err((error, path)) => {
                let path = format!("args{path}");
                Err(error.at(&path).with("path", path))
            }
        }
    }

    /// `None` if there is no reference in `value`. An error comes with its path below `value`.
    fn substitute(&self, value: &Json) -> Result<Option<Json>, (Error, String)> {
        match value {
            Json::Object(object) => {
                if let Some(found) = self.follow(object) {
                    return found.map(Some).map_err(|error| (error, String::new()));
                }
                let mut copy: Option<Object> = None;
                for (key, member) in object.iter() {
                    let below = |(error, path)| (error, format!(".{key:.64}{path}"));
                    if let Some(new) = self.substitute(member).map_err(below)? {
                        let copy = copy.get_or_insert_with(|| Object::clone(object));
                        copy.insert(key, new);
                    }
                }
                Ok(copy.map(Json::from))
            }
            Json::Array(array) => {
                let mut copy: Option<Vec<Json>> = None;
                for (index, item) in array.iter().enumerate() {
                    let below = |(error, path)| (error, format!("[{index}]{path}"));
                    if let Some(new) = self.substitute(item).map_err(below)? {
                        copy.get_or_insert_with(|| array.iter().cloned().collect())[index] = new;
                    }
                }
                Ok(copy.map(|items| Json::Array(Arc::new(items.into_iter().collect()))))
            }
            _ => Ok(None),
        }
    }

    /// `None` if `object` is plain data.
    fn follow(&self, object: &Object) -> Option<Result<Json>> {
        let name = object.get("$ref")?;
        let field = object.get("field").filter(|_| object.len() == 2);
        match (name.as_str(), field.map(Json::as_str)) {
            (Some(name), Some(Some(field))) => Some(self.field(name, field)),
            // JSON Schema and OpenAPI documents are full of such objects.
            (_, None) if self.format == Format::Scened => None,
            _ => Some(Err(Error::invalid(
                "INVALID_REFERENCE",
                r#"a reference is exactly {"$ref":"<an earlier ref>","field":"<result field>"}"#,
            ))),
        }
    }

    fn field(&self, name: &str, field: &str) -> Result<Json> {
        let result = match self.by_name.get(name) {
            Some(Some(result)) => result.get(),
            Some(None) => {
                let message = format!("the record {} did not run; repair it first", quoted(name));
                return Err(Error::invalid("REF_FAILED", message).with("ref", name));
            }
            None => {
                let message = format!(
                    "no earlier record of this block has the ref {}",
                    quoted(name)
                );
                let known = self.recent.iter().map(CompactString::as_str);
                return Err(Error::invalid("UNKNOWN_REF", message).suggest(name, known));
            }
        };
        // Results are flat, so the scanner finds a member without building the others.
        let mut scanner = Scanner::default();
        scanner.scan(result.as_bytes());
        let found = Members::new(result.as_bytes(), &scanner.spans).raw(field);
        let found = found.and_then(|json| Json::parse(json).ok());
        let readable = |(key, value): &(&str, &Json)| {
            matches!(value, Json::Bool(_) | Json::Number(_) | Json::String(_))
                // The clip of a node block is fixed by its begin record.
                && (self.format != Format::NodeGraph || *key != "clipId")
        };
        if let Some(value) = found.filter(|value| readable(&(field, value))) {
            return Ok(value);
        }
        let result = Json::parse(result)?;
        let fields = result.as_object().into_iter().flat_map(Object::iter);
        let known: Vec<_> = fields.filter(readable).map(|(key, _)| key).collect();
        let (name, wanted, list) = (quoted(name), quoted(field), known.join(", "));
        let message = format!("the result of {name} has no field {wanted} (it has {list})");
        Err(Error::invalid("UNKNOWN_RESULT_FIELD", message).suggest(field, known))
    }
}
