//! The paths that a patch lays claim to, for deciding whether two patches clash.
//!
//! Claims come from the patch and not from its edits: creating `/a` on the way to `/a/x`
//! must not block another agent's `/a/y`.

use super::{Document, Json, PatchMode, Pointer, Shape};

/// Past this many bytes, a path is claimed by its ancestor, so that claims stay in
/// proportion to the patch.
const LONGEST_PATH: usize = 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Touch {
    pub path: Pointer,
    /// Appends to the same place never clash with each other.
    pub appends: bool,
}

impl Touch {
    pub fn whole(path: Pointer) -> Self {
        let appends = false;
        Self { path, appends }
    }

    fn append(path: Pointer) -> Self {
        let appends = true;
        Self { path, appends }
    }
}

/// What `patch` touches. `document` only tells arrays from objects, and the malformed parts
/// of a patch touch nothing.
pub fn touches(mode: PatchMode, patch: &Json, document: &dyn Document) -> Vec<Touch> {
    let mut found = Vec::new();
    match (mode, patch) {
        (PatchMode::ShallowMerge, Json::Object(members)) => {
            found.extend(
                members
                    .iter()
                    .map(|(key, _)| Touch::whole(Pointer::ROOT.key(key))),
            );
        }
        (PatchMode::MergePatch, _) => leaves(Pointer::ROOT, patch, &mut found),
        (PatchMode::Append, Json::Object(tails)) => {
            let paths = tails
                .iter()
                .filter_map(|(path, _)| Pointer::parse(path).ok());
            found.extend(paths.map(Touch::append));
        }
        (PatchMode::JsonPatch, Json::Array(operations)) => {
            for operation in operations.iter() {
                let field = |name| operation.child(name).and_then(Json::as_str);
                let pointer = |name| Pointer::parse(field(name)?).ok();
                let Some(path) = pointer("path") else {
                    continue;
                };
                match field("op") {
                    Some("replace" | "truncate") => found.push(Touch::whole(path)),
                    Some("append") => found.push(Touch::append(path)),
                    Some("add" | "remove" | "copy") => found.push(membership(path, document)),
                    Some("move") => {
                        let ends = [Some(path), pointer("from")].into_iter().flatten();
                        found.extend(ends.map(|end| membership(end, document)));
                    }
                    _ => {}
                }
            }
        }
        (PatchMode::Append | PatchMode::JsonPatch, _) => {}
        (PatchMode::ShallowMerge | PatchMode::Replace, _) => {
            found.push(Touch::whole(Pointer::ROOT));
        }
    }
    found
}

fn leaves(path: Pointer, patch: &Json, found: &mut Vec<Touch>) {
    match patch {
        Json::Object(members)
            if path.is_root() || !members.is_empty() && path.as_str().len() < LONGEST_PATH =>
        {
            for (key, value) in members.iter() {
                leaves(path.key(key), value, found);
            }
        }
        _ => found.push(Touch::whole(path)),
    }
}

/// Adding to or removing from an array shifts its other elements, so it touches them all.
fn membership(path: Pointer, document: &dyn Document) -> Touch {
    match path.split_last() {
        Some((parent, last)) if matches!(document.shape(&parent), Some(Shape::Array { .. })) => {
            Touch {
                path: parent,
                appends: last == "-",
            }
        }
        _ => Touch::whole(path.clone()),
    }
}
