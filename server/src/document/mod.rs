//! What a scene's content is, and the one engine that changes it.
//!
//! Every patch mode lowers to a few [`Edit`]s, which a [`Draft`] applies in place to a
//! [`Document`], keeping their inverses.
//!
//! Invariant: no I/O. A patch costs what it changes, not what the document holds, and a
//! patch that fails leaves the document as it was, key order included.

mod draft;
mod edit;
mod json;
mod json_patch;
mod modes;
mod object;
mod pointer;
mod raw;
mod text;
mod touch;

#[cfg(test)]
mod tests;

use std::any::Any;

pub use draft::{Draft, Limits, Trail};
pub use edit::Edit;
pub use json::{Array, Json, Shape};
pub use modes::{PatchMode, Patcher};
pub use object::Object;
pub use pointer::Pointer;
pub use raw::Raw;
pub use text::to_text;
pub use touch::{Touch, touches};

use crate::error::Result;

/// How many scenes may lie below another that embeds them.
pub const DEEPEST_NESTING: usize = 8;

/// A scene's content. Plain [`Json`] is the default; a schema may choose a typed document
/// whose JSON is a view.
pub trait Document: Any + Send + Sync {
    /// What is at `path`, without building it.
    fn shape(&self, path: &Pointer) -> Option<Shape>;

    fn get(&self, path: &Pointer) -> Option<Json>;

    /// Applies one edit and returns the edit that takes it back. On failure nothing changes.
    ///
    /// The document may be invalid between edits; only [`settle`](Self::settle) judges it.
    /// Inverses applied newest first must always succeed.
    fn apply(&mut self, edit: Edit) -> Result<Edit>;

    /// Ends a patch: checks what the edits since the last call left behind. If it fails,
    /// those edits are taken back and it is called again.
    ///
    /// A document that is not yet in its normal form (a default is missing, say) stays
    /// unsettled and returns the edits that get it there. They are applied and journaled
    /// like any others, and then it is called again.
    fn settle(&mut self) -> Result<Vec<Edit>> {
        Ok(Vec::new())
    }

    /// The ids of the scenes of its own schema that it embeds. The store keeps those from
    /// being deleted and from embedding it in turn.
    fn nested_scenes(&self) -> Vec<&str> {
        Vec::new()
    }

    /// The bytes of its compact JSON, or a close estimate, in constant time.
    fn size(&self) -> usize;

    /// Compact JSON.
    fn to_text(&self) -> String;

    /// An independent copy that shares structure, so that it is cheap at any size.
    fn share(&self) -> Box<dyn Document>;
}

impl Clone for Box<dyn Document> {
    fn clone(&self) -> Self {
        self.share()
    }
}

impl Document for Json {
    fn shape(&self, path: &Pointer) -> Option<Shape> {
        self.at(path).map(Json::shape)
    }

    fn get(&self, path: &Pointer) -> Option<Json> {
        self.at(path).cloned()
    }

    fn apply(&mut self, edit: Edit) -> Result<Edit> {
        edit.apply_below(self, 0)
    }

    fn size(&self) -> usize {
        self.text_len()
    }

    fn to_text(&self) -> String {
        let mut text = String::with_capacity(self.text_len());
        self.write(&mut text);
        text
    }

    fn share(&self) -> Box<dyn Document> {
        Box::new(self.clone())
    }
}
