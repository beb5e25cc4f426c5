//! The built-in patch modes, and the trait for bringing your own.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::json_patch::{self, Dialect};
use super::{Draft, Edit, Json, Object, Pointer, Shape};
use crate::error::{Error, Result, quoted};

/// Turns a patch into edits.
///
/// The engine does the rest: limits, rollback, conflict detection and the DELTA view. A
/// custom patcher's edits are journaled, so stored scenes open without it.
pub trait Patcher: Send + Sync {
    fn patch(&self, draft: &mut Draft, patch: &Json) -> Result<()>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PatchMode {
    /// An object's keys overwrite those of an object; anything else replaces.
    #[default]
    ShallowMerge,
    /// RFC 7396.
    MergePatch,
    /// RFC 6902.
    JsonPatch,
    Replace,
    /// Extends the strings and arrays at the patch's JSON Pointers.
    Append,
}

impl PatchMode {
    pub const NAMES: [(&str, Self); 5] = [
        ("shallow_merge", Self::ShallowMerge),
        ("merge_patch", Self::MergePatch),
        ("json_patch", Self::JsonPatch),
        ("replace", Self::Replace),
        ("append", Self::Append),
    ];
}

/// Takes a name in any case, with `-` or `_`, with or without the proto's `PATCH_MODE_`.
impl FromStr for PatchMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase().replace('-', "_");
        let name = name.trim_prefix("patch_mode_");
        let known = Self::NAMES.iter().find(|(known, _)| *known == name);
        known.map(|(_, mode)| *mode).ok_or_else(|| {
            let names = Self::NAMES.map(|(name, _)| name);
            let list = names.join(", ");
            let message = format!("unknown patch mode {} (the modes are {list})", quoted(text));
            Error::invalid("UNKNOWN_PATCH_MODE", message).suggest(name, names)
        })
    }
}

impl Patcher for PatchMode {
    fn patch(&self, draft: &mut Draft, patch: &Json) -> Result<()> {
        match (self, patch) {
            (Self::ShallowMerge, Json::Object(members))
                if draft.shape(&Pointer::ROOT) == Some(Shape::Object) =>
            {
                let mut members = members.iter();
                members
                    .try_for_each(|(key, value)| draft.put(Pointer::ROOT.key(key), value.clone()))
            }
            (Self::ShallowMerge | Self::Replace, _) => {
                draft.apply(Edit::Set(Pointer::ROOT, patch.clone()))
            }
            (Self::MergePatch, _) => merge(draft, Pointer::ROOT, patch),
            (Self::JsonPatch, _) => json_patch::apply(draft, patch, Dialect::Standard),
            (Self::Append, Json::Object(tails)) => tails
                .iter()
                .try_for_each(|(path, tail)| append(draft, Pointer::parse(path)?, tail)),
            (Self::Append, _) => Err(Error::invalid(
                "INVALID_PATCH",
                format!(
                    "an append patch is an object such as {{\"/text\":\"more\"}}, not {}",
                    patch.kind()
                ),
            )),
        }
    }
}

fn merge(draft: &mut Draft, path: Pointer, patch: &Json) -> Result<()> {
    let (Json::Object(members), Some(Shape::Object)) = (patch, draft.shape(&path)) else {
        return draft.put(path, without_null_members(patch));
    };
    for (key, value) in members.iter() {
        let path = path.key(key);
        draft.charge(path.as_str().len())?;
        match value {
            Json::Null if draft.shape(&path).is_some() => draft.apply(Edit::Remove(path))?,
            Json::Null => {}
            _ => merge(draft, path, value)?,
        }
    }
    Ok(())
}

/// What a merge patch makes of a target that is not an object.
fn without_null_members(patch: &Json) -> Json {
    let Json::Object(members) = patch else {
        return patch.clone();
    };
    let kept = members.iter().filter(|(_, value)| **value != Json::Null);
    Object::from_iter(kept.map(|(key, value)| (key, without_null_members(value)))).into()
}

fn append(draft: &mut Draft, path: Pointer, tail: &Json) -> Result<()> {
    let problem = match (draft.shape(&path), tail) {
        (Some(Shape::String), Json::String(text)) => {
            return draft.apply(Edit::Append(path, text.clone()));
        }
        (Some(Shape::Array { len }), Json::Array(items)) => {
            let mut items = items.iter().zip(len..);
            return items.try_for_each(|(item, at)| {
                draft.apply(Edit::insert(path.index(at), item.clone()))
            });
        }
        (_, Json::String(_) | Json::Array(_)) if is_vacant(draft, &path) => {
            return create_with_parents(draft, path, tail.clone());
        }
        (_, Json::String(_)) => "the value there is not a string",
        (_, Json::Array(_)) => "the value there is not an array",
        _ => "send a string to extend a string, or an array to extend an array",
    };
    let message = format!("cannot append {} at {path}: {problem}", tail.kind());
    Err(Error::invalid("INVALID_PATCH", message).with("path", path.as_str()))
}

/// Null counts as absent, since it is what a scene created without content holds.
fn is_vacant(draft: &Draft, path: &Pointer) -> bool {
    match draft.shape(path) {
        None => true,
        Some(Shape::Scalar) => draft.get(path) == Some(Json::Null),
        Some(_) => false,
    }
}

fn create_with_parents(draft: &mut Draft, mut path: Pointer, mut value: Json) -> Result<()> {
    // First, because wrapping a value in a million parents would overflow the stack.
    draft.limits().check_depth(&path, &value)?;
    while let Some((parent, key)) = path.split_last()
        && is_vacant(draft, &parent)
    {
        value = Object::from_iter([(key, value)]).into();
        path = parent;
    }
    draft.put(path, value)
}
