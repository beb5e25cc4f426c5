//! The JSON view of typed values: writing, reading, walking and comparing them.
//!
//! Invariant: nothing here knows what a clip is. Work on two versions of a value skips
//! whatever they share.

mod containers;
mod diff;
mod fault;
mod leaf;
mod list;
mod overlay;
mod reader;
pub(super) mod record;

pub use containers::{Shared, Table, changed_entries};
pub use diff::Diff;
pub use fault::{Checked, Fault, Within, one_of};
pub use leaf::Range;
pub(super) use leaf::{choices, numbers};
pub use list::{Item, List, Step};
pub use overlay::Overlay;
pub use reader::read;
pub(super) use record::record;

use serde::Serialize;

use crate::document::{Json, Shape};

/// A typed value with a JSON form.
pub trait Part {
    fn write(&self, out: &mut Writer);

    /// Becomes `json`, with defaults for what it leaves out.
    fn read(&mut self, json: &Json) -> Checked;

    fn to_json(&self) -> Json {
        let mut out = Writer::default();
        self.write(&mut out);
        serde_json::from_slice(&out.bytes).unwrap_or_default()
    }

    fn shape(&self) -> Shape {
        self.to_json().shape()
    }

    /// Whether its parent leaves it out.
    fn is_absent(&self) -> bool {
        false
    }

    fn child_count(&self) -> usize {
        0
    }

    fn child(&self, _token: &str) -> Option<&dyn Part> {
        None
    }

    fn child_mut(&mut self, _token: &str) -> Option<&mut dyn Part> {
        None
    }

    fn is_list(&self) -> bool {
        false
    }

    /// The index of the element with this id.
    fn position_of(&self, _id: &str) -> Option<usize> {
        None
    }

    /// Takes on the changes that `overlay` holds for this value.
    fn absorb(&mut self, overlay: &Overlay) -> Checked {
        match overlay {
            Overlay::Raw(json) => self.read(json),
            // Only containers are ever opened, and they override this.
            _ => Ok(()),
        }
    }

    fn number(&self) -> Option<(f64, Range)> {
        None
    }

    /// Sets a number to the nearest value that it can hold.
    fn set_number(&mut self, _value: f64) {}

    /// Records the operations that turn this into `new`, which differs from it.
    fn diff(&self, new: &Self, diff: &mut Diff)
    where
        Self: Sized,
    {
        diff.replace(self, new);
    }
}

/// Compact JSON in the making.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    /// The first number written that could not be read back, with the range that it left.
    stray: Option<(f64, Range)>,
}

impl Writer {
    pub fn text_of(part: &dyn Part, capacity: usize) -> String {
        let mut out = Self::with_capacity(capacity);
        part.write(&mut out);
        out.into_text()
    }

    fn with_capacity(capacity: usize) -> Self {
        let bytes = Vec::with_capacity(capacity);
        Self { bytes, stray: None }
    }

    fn into_text(self) -> String {
        // Only whole strings are ever written.
        String::from_utf8(self.bytes).unwrap_or_default()
    }

    #[inline]
    pub fn raw(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    pub fn scalar(&mut self, value: &(impl Serialize + ?Sized)) {
        // Writing a scalar to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.bytes, value);
    }

    /// A whole number is written as an integer.
    #[inline]
    pub fn number(&mut self, value: f64, range: Range) {
        if !range.holds(value) {
            self.stray.get_or_insert((value, range));
        }
        match value as i64 {
            whole if whole as f64 != value => self.scalar(&value),
            digit @ 0..=9 => self.bytes.push(b'0' + digit as u8),
            whole => self.scalar(&whole),
        }
    }

    /// Ends a container, each of whose children was followed by a comma.
    #[inline]
    pub fn close(&mut self, bracket: u8) {
        self.bytes.pop_if(|last| *last == b',');
        self.bytes.push(bracket);
    }
}
