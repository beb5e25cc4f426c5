//! RFC 6902, lowered to edits.

use super::edit::path_not_found;
use super::{Draft, Edit, Json, Object, Pointer, Shape};
use crate::error::{Code, Error, Result, quoted};

const OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Standard,
    /// Also `append` and `truncate`, as serialized [`Edit`]s have them.
    Journal,
}

pub(super) fn apply(draft: &mut Draft, patch: &Json, dialect: Dialect) -> Result<()> {
    let operations = patch.as_array().ok_or_else(|| {
        let kind = patch.kind();
        invalid(format!(
            "a JSON Patch is an array of operations, not {kind}"
        ))
    })?;
    for (index, operation) in operations.iter().enumerate() {
        apply_one(draft, operation, dialect)
            .map_err(|error| error.at(format!("patch[{index}]")).with("operation", index))?;
    }
    Ok(())
}

fn apply_one(draft: &mut Draft, operation: &Json, dialect: Dialect) -> Result<()> {
    let operation = operation.as_object().ok_or_else(|| {
        let kind = operation.kind();
        invalid(format!("an operation is an object, not {kind}"))
    })?;
    let name = text_field(operation, "op")?;
    let path = Pointer::parse(text_field(operation, "path")?)?;
    let value = || field(operation, "value");
    let from = || Pointer::parse(text_field(operation, "from")?);
    let read = |draft: &Draft, path: &Pointer| draft.get(path).ok_or_else(|| path_not_found(path));

    match (name, dialect) {
        ("add", _) => add(draft, path, value()?.clone()),
        ("remove", _) => draft.apply(Edit::Remove(path)),
        ("replace", _) => draft.apply(Edit::Set(path, value()?.clone())),
        ("copy", _) => add(draft, path, read(draft, &from()?)?),
        ("move", _) => {
            let from = from()?;
            let moved = read(draft, &from)?;
            if path == from {
                return draft.charge(moved.text_len());
            }
            if path.starts_with(&from) {
                return Err(invalid(format!(
                    "cannot move {from} into itself, at {path}"
                )));
            }
            draft.apply(Edit::Remove(from))?;
            add(draft, path, moved)
        }
        ("test", _) => test(draft, &path, value()?),
        ("append", Dialect::Journal) => {
            draft.apply(Edit::Append(path, text_field(operation, "value")?.into()))
        }
        ("truncate", Dialect::Journal) => {
            let len = value()?
                .as_f64()
                .ok_or_else(|| invalid("\"value\" must be a number"))?;
            draft.apply(Edit::Truncate(path, len as usize))
        }
        _ => {
            let known = OPERATIONS.join(", ");
            let message = format!("unknown op {} (the ops are {known})", quoted(name));
            Err(invalid(message).suggest(name, OPERATIONS))
        }
    }
}

fn add(draft: &mut Draft, path: Pointer, value: Json) -> Result<()> {
    if let Some((parent, last)) = path.split_last()
        && let Some(Shape::Array { len }) = draft.shape(&parent)
    {
        let path = if last == "-" {
            parent.index(len)
        } else {
            path.clone()
        };
        return draft.apply(Edit::insert(path, value));
    }
    draft.put(path, value)
}

fn test(draft: &Draft, path: &Pointer, expected: &Json) -> Result<()> {
    let message = match draft.get(path) {
        Some(actual) if actual == *expected => return Ok(()),
        Some(_) => format!("test failed: the value at {path} is different; read the scene again"),
        None => format!("test failed: there is no value at {path}; read the scene again"),
    };
    Err(Error::new(Code::FailedPrecondition, "TEST_FAILED", message).with("path", path.as_str()))
}

fn field<'a>(operation: &'a Object, name: &str) -> Result<&'a Json> {
    let value = operation.get(name);
    value.ok_or_else(|| invalid(format!("the operation needs \"{name}\"")))
}

fn text_field<'a>(operation: &'a Object, name: &str) -> Result<&'a str> {
    let text = field(operation, name)?.as_str();
    text.ok_or_else(|| invalid(format!("\"{name}\" must be a string")))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("INVALID_PATCH", message)
}
