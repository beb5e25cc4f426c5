//! The JSON view of optional, shared, listed and keyed values.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use compact_str::CompactString;
use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::overlay::Run;
use super::reader::wrong_type;
use super::{Checked, Diff, Item, List, Overlay, Part, Range, Step, Within, Writer};
use crate::document::{Json, Pointer, Shape};

/// A value that is copied when it is written, and not before.
#[derive(Clone, Debug, Default)]
pub struct Shared<T>(Arc<T>);

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

impl<T: PartialEq> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

/// An object with keys of the user's choosing, in sorted order.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<V>(OrdMap<CompactString, V>);

impl<V> Table<V> {
    pub fn new() -> Self {
        Self(OrdMap::new())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(CompactString::as_str)
    }

    /// Sets or removes an entry, and returns its old value.
    pub fn put(&mut self, key: &str, value: Option<V>) -> Option<V>
    where
        V: Clone,
    {
        match value {
            Some(value) => self.0.insert(key.into(), value),
            None => self.0.remove(key),
        }
    }
}

impl<V> Default for Table<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V> Deref for Table<V> {
    type Target = OrdMap<CompactString, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<V> DerefMut for Table<V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The entries that differ: each key with its old and its new value.
pub fn changed_entries<'a, V: PartialEq>(
    old: &'a Table<V>,
    new: &'a Table<V>,
) -> impl Iterator<Item = (&'a CompactString, Option<&'a V>, Option<&'a V>)> {
    let differences = (!old.ptr_eq(new)).then(|| old.0.diff(new));
    differences.into_iter().flatten().map(|item| match item {
        DiffItem::Add(key, value) => (key, None, Some(value)),
        DiffItem::Update { old, new } => (old.0, Some(old.1), Some(new.1)),
        DiffItem::Remove(key, value) => (key, Some(value), None),
    })
}

fn read_new<T: Part + Default>(json: &Json) -> Checked<T> {
    let mut value = T::default();
    value.read(json).map(|()| value)
}

impl<T: Part + Default> Part for Option<T> {
    fn write(&self, out: &mut Writer) {
        match self {
            Some(value) => value.write(out),
            None => out.raw("null"),
        }
    }

    fn read(&mut self, json: &Json) -> Checked {
        self.get_or_insert_default().read(json)
    }

    fn shape(&self) -> Shape {
        self.as_ref().map_or(Shape::Scalar, T::shape)
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }

    fn child_count(&self) -> usize {
        self.as_ref().map_or(0, T::child_count)
    }

    fn child(&self, token: &str) -> Option<&dyn Part> {
        self.as_ref()?.child(token)
    }

    fn child_mut(&mut self, token: &str) -> Option<&mut dyn Part> {
        self.as_mut()?.child_mut(token)
    }

    fn absorb(&mut self, overlay: &Overlay) -> Checked {
        self.get_or_insert_default().absorb(overlay)
    }

    fn number(&self) -> Option<(f64, Range)> {
        self.as_ref()?.number()
    }

    fn set_number(&mut self, value: f64) {
        self.get_or_insert_default().set_number(value);
    }

    fn diff(&self, new: &Self, diff: &mut Diff) {
        if let (Some(old), Some(new)) = (self, new) {
            old.diff(new, diff);
        }
    }
}

impl<T: Part + Clone> Part for Shared<T> {
    fn write(&self, out: &mut Writer) {
        T::write(self, out);
    }

    fn read(&mut self, json: &Json) -> Checked {
        T::read(self, json)
    }

    fn shape(&self) -> Shape {
        T::shape(self)
    }

    fn child_count(&self) -> usize {
        T::child_count(self)
    }

    fn child(&self, token: &str) -> Option<&dyn Part> {
        T::child(self, token)
    }

    fn child_mut(&mut self, token: &str) -> Option<&mut dyn Part> {
        T::child_mut(self, token)
    }

    fn absorb(&mut self, overlay: &Overlay) -> Checked {
        T::absorb(self, overlay)
    }

    fn diff(&self, new: &Self, diff: &mut Diff) {
        T::diff(self, new, diff);
    }
}

impl<T: Part + Item + Default> Part for List<T> {
    fn write(&self, out: &mut Writer) {
        out.raw("[");
        for item in self.iter() {
            item.write(out);
            out.raw(",");
        }
        out.close(b']');
    }

    fn read(&mut self, json: &Json) -> Checked {
        let items = json.as_array();
        let items = items.ok_or_else(|| wrong_type(json, "an array"))?.iter();
        let items = items.enumerate().map(|(at, item)| read_new(item).item(at));
        items.collect::<Checked<_>>().map(|list| *self = list)
    }

    fn shape(&self) -> Shape {
        Shape::Array { len: self.len() }
    }

    fn child_count(&self) -> usize {
        self.len()
    }

    fn child(&self, token: &str) -> Option<&dyn Part> {
        Some(self.get(Pointer::array_index(token)?)?)
    }

    fn child_mut(&mut self, token: &str) -> Option<&mut dyn Part> {
        Some(self.get_mut(Pointer::array_index(token)?)?)
    }

    fn is_list(&self) -> bool {
        true
    }

    fn position_of(&self, id: &str) -> Option<usize> {
        self.position(id)
    }

    fn absorb(&mut self, overlay: &Overlay) -> Checked {
        if let Overlay::Raw(json) = overlay {
            return self.read(json);
        }
        // `next` is the old index of the element that now stands at `at`.
        let (mut at, mut next) = (0, 0);
        for run in overlay.runs() {
            if let Some(origin) = run.origin() {
                (next..origin).for_each(|_| drop(self.remove(at)));
                next = origin + run.len();
            }
            match run {
                Run::Kept(_) => {}
                Run::New(json) => self.insert(at, read_new(json).item(at)?),
                Run::Changed(_, change) => {
                    let item = self.get_mut(at);
                    item.map_or(Ok(()), |item| item.absorb(change)).item(at)?;
                }
            }
            at += run.len();
        }
        while self.remove(at).is_some() {}
        Ok(())
    }

    fn diff(&self, new: &Self, diff: &mut Diff) {
        diff.count_commas(self.len(), new.len());
        self.steps_to(new)
            .for_each(|step: Step<T>| diff.element(step.index(), step.before(), step.after()));
    }
}

impl<V: Part + Clone + PartialEq + Default> Part for Table<V> {
    fn write(&self, out: &mut Writer) {
        out.raw("{");
        for (key, value) in self.iter() {
            key.write(out);
            out.raw(":");
            value.write(out);
            out.raw(",");
        }
        out.close(b'}');
    }

    fn read(&mut self, json: &Json) -> Checked {
        let members = json.as_object();
        let members = members.ok_or_else(|| wrong_type(json, "an object"))?;
        self.clear();
        for (key, value) in members.iter() {
            self.insert(key.into(), read_new(value).under(key)?);
        }
        Ok(())
    }

    fn shape(&self) -> Shape {
        Shape::Object
    }

    fn child_count(&self) -> usize {
        self.len()
    }

    fn child(&self, token: &str) -> Option<&dyn Part> {
        Some(self.get(token)?)
    }

    fn child_mut(&mut self, token: &str) -> Option<&mut dyn Part> {
        Some(self.get_mut(token)?)
    }

    fn absorb(&mut self, overlay: &Overlay) -> Checked {
        if let Overlay::Raw(json) = overlay {
            return self.read(json);
        }
        for (key, change) in overlay.members() {
            match change {
                None => drop(self.remove(key)),
                Some(change) => {
                    let value = self.entry(key.into()).or_default();
                    value.absorb(change).under(key)?;
                }
            }
        }
        Ok(())
    }

    fn diff(&self, new: &Self, diff: &mut Diff) {
        diff.count_commas(self.len(), new.len());
        changed_entries(self, new).for_each(|(key, old, new)| diff.member(key, old, new));
    }
}

macro_rules! inline_schema {
    ($container:ident, |$inner:ident| $schema:expr) => {
        impl<T: JsonSchema> JsonSchema for $container<T> {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                format!("{}<{}>", stringify!($container), T::schema_id()).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let $inner = generator.subschema_for::<T>();
                $schema
            }
        }
    };
}

inline_schema!(Shared, |value| value);
inline_schema!(
    List,
    |item| json_schema!({ "type": "array", "items": item })
);
inline_schema!(
    Table,
    |value| json_schema!({ "type": "object", "additionalProperties": value })
);
