//! A JSON value made for patching.
//!
//! Unlike `serde_json::Value`, it clones in constant time (containers are shared until
//! written), removes a key without shifting the rest, and knows its own size.

use std::collections::VecDeque;
use std::sync::Arc;

use compact_str::CompactString;
use serde_json::Number;

use super::text::{number_len, string_len};
use super::{Object, Pointer};

#[derive(Clone, Debug, Default)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(CompactString),
    Array(Arc<Array>),
    Object(Arc<Object>),
}

/// What a patch mode needs to know about a value to choose its edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Object,
    Array { len: usize },
    String,
    Scalar,
}

impl Json {
    pub fn shape(&self) -> Shape {
        match self {
            Self::Object(_) => Shape::Object,
            Self::Array(array) => Shape::Array { len: array.len() },
            Self::String(_) => Shape::String,
            _ => Shape::Scalar,
        }
    }

    /// "an object", "a number" and so on, for messages.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Array(_) => "an array",
            Self::Object(_) => "an object",
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Number(number) => number.as_f64(),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&Object> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The member or element that one pointer token names.
    pub fn child(&self, token: &str) -> Option<&Self> {
        match self {
            Self::Object(object) => object.get(token),
            Self::Array(array) => array.get(Pointer::array_index(token)?),
            _ => None,
        }
    }

    pub fn at(&self, path: &Pointer) -> Option<&Self> {
        path.tokens()
            .try_fold(self, |value, token| value.child(&token))
    }

    /// The exact length of its compact text. Constant time for containers.
    pub fn text_len(&self) -> usize {
        match self {
            Self::Null | Self::Bool(true) => 4,
            Self::Bool(false) => 5,
            Self::Number(number) => number_len(number),
            Self::String(text) => string_len(text),
            Self::Array(array) => array.extent.text_len(array.len()),
            Self::Object(object) => object.extent.text_len(object.len()),
        }
    }

    /// Whether containers nest more than `levels` deep. A scalar has depth 0.
    pub fn nests_deeper_than(&self, levels: usize) -> bool {
        if self.depth_bound() <= levels {
            return false;
        }
        let Some(below) = levels.checked_sub(1) else {
            return true;
        };
        match self {
            Self::Array(array) => array.iter().any(|item| item.nests_deeper_than(below)),
            Self::Object(object) => object.iter().any(|(_, v)| v.nests_deeper_than(below)),
            _ => false,
        }
    }

    fn depth_bound(&self) -> usize {
        match self {
            Self::Array(array) => array.extent.depth + 1,
            Self::Object(object) => object.extent.depth + 1,
            _ => 0,
        }
    }

    /// Equal, and written the same: key order and the form of numbers count.
    pub fn is_identical(&self, other: &Self) -> bool {
        self.text_len() == other.text_len() && super::to_text(self) == super::to_text(other)
    }
}

/// The running size and depth of a container's children.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    bytes: usize,
    /// An upper bound: removing the deepest child does not lower it.
    depth: usize,
}

impl Extent {
    /// `framing` is the length of a member's key and colon.
    pub(super) fn add(&mut self, framing: usize, child: &Json) {
        self.bytes += framing + child.text_len();
        self.depth = self.depth.max(child.depth_bound());
    }

    pub(super) fn subtract(&mut self, framing: usize, child: &Json) {
        self.bytes -= framing + child.text_len();
    }

    /// Accounts for `child` having changed in place.
    pub(super) fn resize(&mut self, growth: isize, child: &Json) {
        self.bytes = self.bytes.saturating_add_signed(growth);
        self.depth = self.depth.max(child.depth_bound());
    }

    fn text_len(self, children: usize) -> usize {
        2 + self.bytes + children.saturating_sub(1)
    }
}

/// A double-ended list, so that a sliding window of rows is cheap at both ends.
#[derive(Clone, Debug, Default)]
pub struct Array {
    items: VecDeque<Json>,
    extent: Extent,
}

impl Array {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn get(&self, index: usize) -> Option<&Json> {
        self.items.get(index)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Json> + DoubleEndedIterator {
        self.items.iter()
    }

    pub fn push(&mut self, value: Json) {
        self.insert(self.len(), value);
    }

    pub(super) fn insert(&mut self, index: usize, value: Json) {
        self.extent.add(0, &value);
        self.items.insert(index.min(self.len()), value);
    }

    pub(super) fn remove(&mut self, index: usize) -> Option<Json> {
        let value = self.items.remove(index)?;
        self.extent.subtract(0, &value);
        Some(value)
    }

    /// The caller reports any change through [`Extent::resize`].
    pub(super) fn slot(&mut self, index: usize) -> Option<(&mut Json, &mut Extent)> {
        Some((self.items.get_mut(index)?, &mut self.extent))
    }
}

impl FromIterator<Json> for Array {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Self {
        let mut array = Self::default();
        items.into_iter().for_each(|item| array.push(item));
        array
    }
}

/// Equality as RFC 6902 defines it: key order does not count, and 1 equals 1.0.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => same_number(a, b),
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => Arc::ptr_eq(a, b) || a.items == b.items,
            (Self::Object(a), Self::Object(b)) => {
                Arc::ptr_eq(a, b)
                    || a.len() == b.len() && a.iter().all(|(key, value)| b.get(key) == Some(value))
            }
            _ => false,
        }
    }
}

fn same_number(a: &Number, b: &Number) -> bool {
    // Compared as integers where possible, since doubles cannot tell large ones apart.
    let whole = |number: &Number| {
        let double = number
            .as_f64()
            .filter(|n| n.fract() == 0.0 && n.abs() < 1e30);
        number.as_i128().or(double.map(|n| n as i128))
    };
    match (whole(a), whole(b)) {
        (None, None) => a == b,
        (a, b) => a == b,
    }
}

impl From<Array> for Json {
    fn from(array: Array) -> Self {
        Self::Array(Arc::new(array))
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        Self::Object(Arc::new(object))
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<u64> for Json {
    fn from(value: u64) -> Self {
        Self::Number(value.into())
    }
}

/// A whole number becomes an integer. JSON has no infinity or NaN, so those become null.
impl From<f64> for Json {
    fn from(value: f64) -> Self {
        const TWO_TO_THE_63: f64 = 9_223_372_036_854_775_808.0;
        let whole = value.fract() == 0.0 && value.to_bits() != (-0.0_f64).to_bits();
        if whole && (0.0..2.0 * TWO_TO_THE_63).contains(&value) {
            Self::Number((value as u64).into())
        } else if whole && (-TWO_TO_THE_63..0.0).contains(&value) {
            Self::Number((value as i64).into())
        } else {
            Number::from_f64(value).map_or(Self::Null, Self::Number)
        }
    }
}
