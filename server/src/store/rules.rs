//! What a schema name means to the store: a patcher, and perhaps a typed document.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Scene, Transaction};
use crate::document::{Document, Json, Limits, PatchMode, Patcher};
use crate::error::Result;

/// A schema whose content is a typed [`Document`].
pub trait Schema: Send + Sync {
    /// Checks content, and builds the document.
    fn open(&self, content: Json) -> Result<Box<dyn Document>>;

    /// Runs in the transaction that has just deleted `scene`.
    fn on_delete(&self, _transaction: &mut Transaction, _scene: &Scene) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Default)]
pub struct Rules {
    pub limits: Limits,
    schemas: HashMap<String, Arc<dyn Schema>>,
    patchers: HashMap<String, Patching>,
}

#[derive(Clone)]
pub(super) enum Patching {
    Mode(PatchMode),
    Custom(Arc<dyn Patcher>),
}

impl Rules {
    pub fn add_schema(&mut self, name: &str, schema: impl Schema + 'static) {
        self.schemas.insert(name.to_owned(), Arc::new(schema));
    }

    /// The mode for patches to scenes of `schema` that name none.
    pub fn set_mode(&mut self, schema: &str, mode: PatchMode) {
        self.patchers
            .insert(schema.to_owned(), Patching::Mode(mode));
    }

    /// The patcher for patches to scenes of `schema` that name no mode.
    pub fn set_patcher(&mut self, schema: &str, patcher: impl Patcher + 'static) {
        self.patchers
            .insert(schema.to_owned(), Patching::Custom(Arc::new(patcher)));
    }

    pub(super) fn schema(&self, name: &str) -> Option<&dyn Schema> {
        self.schemas.get(name).map(|schema| &**schema)
    }

    pub(super) fn open(&self, schema: &str, content: Json) -> Result<Box<dyn Document>> {
        match self.schema(schema) {
            Some(schema) => schema.open(content),
            None => Ok(Box::new(content)),
        }
    }

    pub(super) fn patching(&self, schema: &str, mode: Option<PatchMode>) -> Patching {
        let chosen = mode.map(Patching::Mode);
        let chosen = chosen.or_else(|| self.patchers.get(schema).cloned());
        chosen.unwrap_or(Patching::Mode(PatchMode::default()))
    }
}
