//! Structs that are objects in JSON.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::Error;

use super::reader::wrong_type;
use super::{Checked, Fault, Overlay, Part, Within};
use crate::document::Json;

/// What [`record!`] tells about a struct. At least one of its fields is never absent.
pub trait Record: Default {
    const NAMES: &[&str];
    /// For each field, whether it states a default.
    const DEFAULTED: &[bool];

    fn field(&self, name: &str) -> Option<&dyn Part>;
    fn field_mut(&mut self, name: &str) -> Option<&mut dyn Part>;
    fn reset(&mut self, name: &str);
}

fn required<R: Record>(blank: &R) -> impl Iterator<Item = &'static str> {
    let fields = R::NAMES.iter().zip(R::DEFAULTED);
    let needed = |name| blank.field(name).is_some_and(|field| !field.is_absent());
    fields.filter_map(move |(name, defaulted)| (!defaulted && needed(name)).then_some(*name))
}

fn known_field<'a, R: Record>(record: &'a mut R, name: &str) -> Checked<&'a mut dyn Part> {
    let field = record.field_mut(name);
    field.ok_or_else(|| Fault::unknown_field(name, R::NAMES))
}

/// Members that `json` leaves out take the values of the record's default.
pub fn read<R: Record>(record: &mut R, json: &Json) -> Checked {
    let members = json.as_object();
    let members = members.ok_or_else(|| wrong_type(json, "an object"))?;
    *record = R::default();
    let given = |name: &&str| !matches!(members.get(name), None | Some(Json::Null));
    let missing = required(record).find(|name| !given(name));
    for (name, value) in members.iter() {
        let field = known_field(record, name)?;
        if !matches!(value, Json::Null) {
            field.read(value).under(name)?;
        }
    }
    missing.map_or(Ok(()), |name| Err(Fault::missing(name)))
}

pub fn absorb<R: Record>(record: &mut R, overlay: &Overlay) -> Checked {
    if let Overlay::Raw(json) = overlay {
        return read(record, json);
    }
    for (name, change) in overlay.members() {
        match change {
            None | Some(Overlay::Raw(Json::Null)) => {
                if change.is_some() {
                    known_field(record, name)?;
                }
                if required(&R::default()).any(|required| required == name) {
                    return Err(Fault::missing(name));
                }
                record.reset(name);
            }
            Some(change) => known_field(record, name)?.absorb(change).under(name)?,
        }
    }
    Ok(())
}

pub type FieldSchema = (&'static str, fn(&mut SchemaGenerator) -> Schema);

pub fn schema<R: Record>(
    generator: &mut SchemaGenerator,
    doc: &str,
    fields: &[FieldSchema],
) -> Schema {
    let blank = R::default();
    let describe = |schema: &mut Schema, doc: &str| {
        if !doc.is_empty() {
            schema.insert("description".into(), doc.trim().into());
        }
    };
    let mut properties = serde_json::Map::new();
    for ((name, defaulted), (doc, schema)) in R::NAMES.iter().zip(R::DEFAULTED).zip(fields) {
        let mut schema = schema(generator);
        describe(&mut schema, doc);
        if let Some(field) = blank.field(name).filter(|_| *defaulted) {
            schema.insert("default".into(), serde_json::json!(field.to_json()));
        }
        properties.insert((*name).into(), schema.into());
    }
    let mut schema = json_schema!({
        "type": "object",
        "properties": properties,
        "required": required(&blank).collect::<Vec<_>>(),
        "additionalProperties": false,
    });
    describe(&mut schema, doc);
    schema
}

/// `"camelCase":` for a field's name, and its length.
pub const fn label(field: &str) -> ([u8; 40], usize) {
    let mut source = field.as_bytes();
    if let [b'r', b'#', rest @ ..] = source {
        source = rest;
    }
    let (mut label, mut len) = ([b'"'; 40], 1);
    loop {
        (label[len], source) = match source {
            [b'_', letter, rest @ ..] => (letter.to_ascii_uppercase(), rest),
            [letter, rest @ ..] => (*letter, rest),
            [] => break,
        };
        len += 1;
    }
    label[len + 1] = b':';
    (label, len + 2)
}

pub const fn text(label: &'static ([u8; 40], usize), bare: bool) -> &'static str {
    let (start, end) = if bare { (1, label.1 - 2) } else { (0, label.1) };
    match str::from_utf8(label.0.split_at(end).0.split_at(start).1) {
        Ok(text) => text,
        Err(_) => panic!("field names are ASCII"),
    }
}

/// Declares structs together with their JSON view and schema. Names become camelCase. A
/// field is required unless it is an `Option` or states a default: `speed: Speed = 1.0`.
macro_rules! record {
    (@name $field:ident, $bare:literal) => {{
        use $crate::timeline::view::record::{label, text};
        const NAME: &str = text(&label(stringify!($field)), $bare);
        NAME
    }};
    (@default) => { Default::default() };
    (@default $value:expr) => { $value.into() };
    (@defaulted) => { false };
    (@defaulted $value:expr) => { true };
    ($(
        $(#[doc = $doc:literal])*
        pub struct $name:ident {
            $($(#[doc = $field_doc:literal])* $field:ident: $type:ty $(= $default:expr)?,)*
        }
    )*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[doc = $field_doc])* pub $field: $type,)*
        }

        const _: () = {
            use $crate::document::{Json, Shape};
            use $crate::timeline::view::record::{self as generic, Record};
            use $crate::timeline::view::{Checked, Diff, Overlay, Part, Writer};

            impl Default for $name {
                fn default() -> Self {
                    Self { $($field: record!(@default $($default)?),)* }
                }
            }

            impl Record for $name {
                const NAMES: &[&str] = &[$(record!(@name $field, true)),*];
                const DEFAULTED: &[bool] = &[$(record!(@defaulted $($default)?)),*];

                fn field(&self, name: &str) -> Option<&dyn Part> {
                    $(if name == record!(@name $field, true) { return Some(&self.$field); })*
                    None
                }

                fn field_mut(&mut self, name: &str) -> Option<&mut dyn Part> {
                    $(if name == record!(@name $field, true) { return Some(&mut self.$field); })*
                    None
                }

                fn reset(&mut self, name: &str) {
                    $(if name == record!(@name $field, true) {
                        self.$field = record!(@default $($default)?);
                    })*
                }
            }

            impl Part for $name {
                fn write(&self, out: &mut Writer) {
                    out.raw("{");
                    $(if !self.$field.is_absent() {
                        out.raw(record!(@name $field, false));
                        self.$field.write(out);
                        out.raw(",");
                    })*
                    out.close(b'}');
                }

                fn read(&mut self, json: &Json) -> Checked {
                    generic::read(self, json)
                }

                fn shape(&self) -> Shape {
                    Shape::Object
                }

                fn child_count(&self) -> usize {
                    [$(self.$field.is_absent()),*].iter().filter(|absent| !**absent).count()
                }

                fn child(&self, token: &str) -> Option<&dyn Part> {
                    self.field(token).filter(|field| !field.is_absent())
                }

                fn child_mut(&mut self, token: &str) -> Option<&mut dyn Part> {
                    self.field_mut(token).filter(|field| !field.is_absent())
                }

                fn absorb(&mut self, overlay: &Overlay) -> Checked {
                    generic::absorb(self, overlay)
                }

                fn diff(&self, new: &Self, diff: &mut Diff) {
                    $(if self.$field != new.$field {
                        diff.field(record!(@name $field, true), &self.$field, &new.$field);
                    })*
                }
            }

            impl schemars::JsonSchema for $name {
                fn schema_name() -> std::borrow::Cow<'static, str> {
                    stringify!($name).into()
                }

                fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    generic::schema::<Self>(generator, concat!($($doc),*), &[$((
                        concat!($($field_doc),*),
                        schemars::SchemaGenerator::subschema_for::<$type>,
                    )),*])
                }
            }
        };
    )*};
}
pub(in crate::timeline) use record;
