//! The smallest changes to a document, and how each applies to plain JSON.

use std::borrow::Cow;
use std::sync::Arc;

use compact_str::CompactString;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::text::string_len;
use super::{Json, Pointer};
use crate::error::{Error, Result};

/// One change at one path. It serializes as an RFC 6902 operation, or as `append` or
/// `truncate`, which that standard lacks.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Replaces a value that exists.
    Set(Pointer, Json),
    /// Adds a new member to an object, or an element before an array index.
    Insert {
        path: Pointer,
        value: Json,
        /// Only in the inverse of a removal: where the member stood among its siblings.
        rank: Option<usize>,
    },
    Remove(Pointer),
    /// Adds text to the end of a string.
    Append(Pointer, CompactString),
    /// Cuts a string to this many bytes: the inverse of `Append`.
    Truncate(Pointer, usize),
}

impl Edit {
    pub fn insert(path: Pointer, value: Json) -> Self {
        let rank = None;
        Self::Insert { path, value, rank }
    }

    pub fn path(&self) -> &Pointer {
        match self {
            Self::Set(path, _)
            | Self::Insert { path, .. }
            | Self::Remove(path)
            | Self::Append(path, _)
            | Self::Truncate(path, _) => path,
        }
    }

    /// The value that the edit puts at its path.
    pub fn value(&self) -> Option<&Json> {
        match self {
            Self::Set(_, value) | Self::Insert { value, .. } => Some(value),
            _ => None,
        }
    }

    /// Whether it changes part of a string, which RFC 6902 cannot express.
    pub fn is_on_text(&self) -> bool {
        matches!(self, Self::Append(..) | Self::Truncate(..))
    }

    /// Applies the edit to `part`, which is the value at the first `depth` tokens of its
    /// path, and returns the inverse. A typed document uses this for the part it holds as JSON.
    pub fn apply_below(self, part: &mut Json, depth: usize) -> Result<Self> {
        let path = self.path().clone();
        let tokens = &mut path.tokens().skip(depth).peekable();
        descend(part, tokens, self).map(|(inverse, _)| inverse)
    }

    /// The error for an edit whose path leads nowhere.
    pub fn nowhere(&self) -> Error {
        let path = self.path();
        let message = match self {
            Self::Insert { .. } => format!(
                "cannot add at {path}: its parent must be an object, or an array with that index"
            ),
            Self::Append(..) | Self::Truncate(..) => format!("there is no string at {path}"),
            Self::Set(..) | Self::Remove(_) => return path_not_found(path),
        };
        Error::invalid("PATH_NOT_FOUND", message).with("path", path.as_str())
    }
}

pub(super) fn path_not_found(path: &Pointer) -> Error {
    let message = format!("there is no value at {path}; read the scene to see its paths");
    Error::invalid("PATH_NOT_FOUND", message).with("path", path.as_str())
}

/// An inverse, and the bytes by which the text grew.
type Applied = Result<(Edit, isize)>;

fn descend<'a>(
    value: &mut Json,
    tokens: &mut std::iter::Peekable<impl Iterator<Item = Cow<'a, str>>>,
    edit: Edit,
) -> Applied {
    let Some(token) = tokens.next() else {
        return change_value(value, edit);
    };
    if tokens.peek().is_none() && matches!(edit, Edit::Insert { .. } | Edit::Remove(_)) {
        return change_children(value, &token, edit);
    }
    let slot = match value {
        Json::Object(object) => Arc::make_mut(object).slot(&token),
        Json::Array(array) => {
            Pointer::array_index(&token).and_then(|index| Arc::make_mut(array).slot(index))
        }
        _ => None,
    };
    let Some((child, extent)) = slot else {
        return Err(edit.nowhere());
    };
    let (inverse, growth) = descend(child, tokens, edit)?;
    extent.resize(growth, child);
    Ok((inverse, growth))
}

fn change_value(value: &mut Json, edit: Edit) -> Applied {
    let unquoted_len = |text: &str| string_len(text) as isize - 2;
    match (edit, value) {
        (Edit::Set(path, new), value) => {
            let growth = new.text_len() as isize - value.text_len() as isize;
            Ok((Edit::Set(path, std::mem::replace(value, new)), growth))
        }
        (Edit::Append(path, tail), Json::String(text)) => {
            let inverse = Edit::Truncate(path, text.len());
            text.push_str(&tail);
            Ok((inverse, unquoted_len(&tail)))
        }
        (Edit::Truncate(path, len), Json::String(text)) if text.is_char_boundary(len) => {
            let tail = text.split_off(len);
            let growth = -unquoted_len(&tail);
            Ok((Edit::Append(path, tail), growth))
        }
        (Edit::Remove(path), _) if path.is_root() => Err(Error::invalid(
            "INVALID_PATCH",
            "the whole content cannot be removed; replace it with null, or delete the scene",
        )),
        (edit, _) => Err(edit.nowhere()),
    }
}

fn change_children(parent: &mut Json, token: &str, edit: Edit) -> Applied {
    let before = parent.text_len() as isize;
    let index = Pointer::array_index(token);
    let inverse = match (edit, &mut *parent, index) {
        (Edit::Insert { path, value, rank }, Json::Object(object), _) => {
            if object.get(token).is_some() {
                let message = format!("cannot insert at {path}: a value is already there");
                return Err(Error::invalid("INVALID_PATCH", message));
            }
            Arc::make_mut(object).insert_new(token.into(), value, rank);
            Edit::Remove(path)
        }
        (Edit::Insert { path, value, .. }, Json::Array(array), Some(index))
            if index <= array.len() =>
        {
            Arc::make_mut(array).insert(index, value);
            Edit::Remove(path)
        }
        (Edit::Remove(path), Json::Object(object), _) => {
            let removed = Arc::make_mut(object).remove_ranked(token);
            let (value, rank) = removed.ok_or_else(|| path_not_found(&path))?;
            let rank = Some(rank);
            Edit::Insert { path, value, rank }
        }
        (Edit::Remove(path), Json::Array(array), Some(index)) => {
            let removed = Arc::make_mut(array).remove(index);
            let value = removed.ok_or_else(|| path_not_found(&path))?;
            Edit::insert(path, value)
        }
        (edit, ..) => return Err(edit.nowhere()),
    };
    Ok((inverse, parent.text_len() as isize - before))
}

impl Serialize for Edit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut operation = serializer.serialize_map(None)?;
        let name = match self {
            Self::Set(..) => "replace",
            Self::Insert { .. } => "add",
            Self::Remove(_) => "remove",
            Self::Append(..) => "append",
            Self::Truncate(..) => "truncate",
        };
        operation.serialize_entry("op", name)?;
        operation.serialize_entry("path", self.path())?;
        match self {
            Self::Set(_, value) | Self::Insert { value, .. } => {
                operation.serialize_entry("value", value)?;
            }
            Self::Append(_, text) => operation.serialize_entry("value", text)?,
            Self::Truncate(_, len) => operation.serialize_entry("value", len)?,
            Self::Remove(_) => {}
        }
        operation.end()
    }
}
