//! Applies the edits of one patch within limits, all or nothing.

use super::{Document, Edit, Json, Pointer, Shape, json_patch, to_text};
use crate::error::{Code, Error, Result};

/// Bounds on a document, which hold after every edit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The length of its compact JSON.
    pub bytes: usize,
    /// How deep objects and arrays may nest.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            bytes: 64 << 20,
            depth: 100,
        }
    }
}

impl Limits {
    /// For replay and rollback, which must succeed even if the limits have been lowered.
    pub const NONE: Self = Self {
        bytes: usize::MAX,
        depth: usize::MAX,
    };

    pub fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes <= self.bytes {
            return Ok(());
        }
        let message = format!(
            "the scene would take {bytes} bytes, and the limit is {}; split it into several scenes",
            self.bytes
        );
        Err(
            Error::new(Code::ResourceExhausted, "SCENE_TOO_LARGE", message)
                .with("limit", self.bytes),
        )
    }

    /// Bounds the work of patches that are small themselves.
    pub fn check_written(&self, bytes: usize) -> Result<()> {
        let allowance = self.bytes.saturating_mul(3);
        if bytes <= allowance {
            return Ok(());
        }
        let message =
            format!("this would write more than {allowance} bytes in all; send it in parts");
        Err(
            Error::new(Code::ResourceExhausted, "PATCH_TOO_LARGE", message)
                .with("limit", allowance),
        )
    }

    /// Checks `value` as if it stood at `path`.
    pub fn check_depth(&self, path: &Pointer, value: &Json) -> Result<()> {
        let room = self.depth.checked_sub(path.depth());
        if room.is_some_and(|room| !value.nests_deeper_than(room)) {
            return Ok(());
        }
        let message = format!(
            "the value at {path} would nest deeper than the limit of {}; flatten it",
            self.depth
        );
        Err(Error::invalid("NESTING_TOO_DEEP", message).with("limit", self.depth))
    }
}

/// A document in the middle of a patch. This is all that a [`Patcher`](super::Patcher) sees.
pub struct Draft<'a> {
    document: &'a mut dyn Document,
    limits: Limits,
    trail: Trail,
}

/// The edits that one patch made.
#[derive(Debug, Default)]
pub struct Trail {
    edits: Vec<Edit>,
    inverses: Vec<Edit>,
    normalized: bool,
    /// A few bytes of `copy` can write a great many.
    written: usize,
}

impl<'a> Draft<'a> {
    /// Runs `change` on the document. If it fails, or leaves the document invalid, every
    /// edit is taken back.
    pub fn run(
        document: &'a mut dyn Document,
        limits: Limits,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Trail> {
        let mut draft = Self {
            document,
            limits,
            trail: Trail::default(),
        };
        match change(&mut draft).and_then(|()| draft.settle()) {
            Ok(()) => Ok(draft.trail),
            Err(error) => {
                draft.trail.take_back(draft.document)?;
                Err(error)
            }
        }
    }

    fn settle(&mut self) -> Result<()> {
        // One round should reach the normal form; the bound guards against a faulty document.
        for _ in 0..4 {
            let edits = self.document.settle()?;
            if edits.is_empty() {
                return Ok(());
            }
            self.trail.normalized = true;
            edits.into_iter().try_for_each(|edit| self.apply(edit))?;
        }
        let message = "the document did not reach a normal form";
        Err(Error::new(Code::Internal, "INTERNAL", message))
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn shape(&self, path: &Pointer) -> Option<Shape> {
        self.document.shape(path)
    }

    pub fn get(&self, path: &Pointer) -> Option<Json> {
        self.document.get(path)
    }

    pub fn apply(&mut self, edit: Edit) -> Result<()> {
        if let Some(value) = edit.value() {
            self.limits.check_depth(edit.path(), value)?;
            self.charge(value.text_len())?;
        } else if let Edit::Append(_, text) = &edit {
            self.charge(text.len())?;
        }
        // Paths count too: each edit below a long key repeats it.
        self.charge(edit.path().as_str().len())?;
        let before = self.document.size();
        let inverse = self.document.apply(edit.clone())?;
        self.trail.edits.push(edit);
        self.trail.inverses.push(inverse);
        // A scene that is over a lowered limit may still shrink.
        match self.document.size() {
            after if after > before => self.limits.check_size(after),
            _ => Ok(()),
        }
    }

    /// Replaces the value at `path`, or adds it as a new member.
    pub fn put(&mut self, path: Pointer, value: Json) -> Result<()> {
        match self.shape(&path) {
            Some(_) => self.apply(Edit::Set(path, value)),
            None => self.apply(Edit::insert(path, value)),
        }
    }

    /// Applies a serialized list of [`Edit`]s.
    pub fn replay(&mut self, edits: &Json) -> Result<()> {
        json_patch::apply(self, edits, json_patch::Dialect::Journal)
    }

    /// Counts bytes that the patch writes or compares against what one patch may.
    pub(super) fn charge(&mut self, bytes: usize) -> Result<()> {
        self.trail.written = self.trail.written.saturating_add(bytes);
        self.limits.check_written(self.trail.written)
    }
}

impl Trail {
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// About the bytes of the paths and values in the edits.
    pub fn written(&self) -> usize {
        self.written
    }

    /// Whether the document added edits of its own, which the patch does not imply.
    pub fn was_normalized(&self) -> bool {
        self.normalized
    }

    /// The serialized edits that take the patch back, for [`Draft::replay`].
    pub fn inverse_text(&self) -> String {
        to_text(&self.inverses.iter().rev().collect::<Vec<_>>())
    }

    /// Takes the patch back. Nothing else may have changed the document since.
    pub fn take_back(self, document: &mut dyn Document) -> Result<()> {
        for inverse in self.inverses.into_iter().rev() {
            document.apply(inverse)?;
        }
        document.settle().map(drop)
    }

    /// The patch in strict RFC 6902, given the document as the patch left it.
    pub fn strict_delta(&self, after: &dyn Document) -> String {
        let Some(first) = self.edits.iter().position(Edit::is_on_text) else {
            return to_text(&self.edits);
        };
        // The standard can only replace a whole string, so each is read as its edit left
        // it, by walking a copy of the document backwards.
        let mut document = after.share();
        let mut delta = self.edits.clone();
        for (index, edit) in delta.iter_mut().enumerate().skip(first).rev() {
            if edit.is_on_text() {
                let whole = document.get(edit.path()).unwrap_or_default();
                *edit = Edit::Set(edit.path().clone(), whole);
            }
            if index > first {
                // Inverses applied newest first always succeed.
                let _ = document.apply(self.inverses[index].clone());
            }
        }
        to_text(&delta)
    }
}
