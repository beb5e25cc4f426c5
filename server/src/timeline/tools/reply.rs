//! A tool's result.

use super::{Str, Transaction};
use crate::document::{Array, Json, Object};

#[derive(Default)]
pub struct Reply(Object);

/// `reply! { "clipId": id, "start": 1.5 }`.
macro_rules! reply {
    ($($name:literal: $value:expr),* $(,)?) => { Reply::default()$(.with($name, $value))* };
}
pub(super) use reply;

impl Reply {
    #[must_use]
    pub fn with(mut self, name: &'static str, value: impl Into<Json>) -> Self {
        self.0.insert(Str::const_new(name), value.into());
        self
    }

    /// Adds the scene's version before and after the call.
    #[must_use]
    pub fn with_revisions(self, tx: &Transaction) -> Self {
        let before = tx.context.revision;
        self.with("stateRevisionBefore", before)
            .with("stateRevisionAfter", before + u64::from(tx.has_changed()))
    }

    /// Adds the revisions, and the entities that the call touched.
    #[must_use]
    pub fn with_changes(self, tx: &Transaction) -> Self {
        if tx.context.scalars_only {
            return self.with_revisions(tx);
        }
        let [created, updated, deleted] = tx.entities().map(|ids| {
            let kinds = [
                ("track", ids.tracks),
                ("clip", ids.clips),
                ("marker", ids.markers),
            ];
            list(kinds.into_iter().flat_map(|(kind, ids)| {
                (ids.into_iter()).map(move |id| reply! { "kind": kind, "id": &*id })
            }))
        });
        let entities = reply! { "created": created, "updated": updated, "deleted": deleted };
        self.with_revisions(tx).with("entities", entities)
    }
}

impl From<Reply> for Json {
    fn from(reply: Reply) -> Self {
        reply.0.into()
    }
}

pub fn list(items: impl IntoIterator<Item = impl Into<Json>>) -> Json {
    items.into_iter().map(Into::into).collect::<Array>().into()
}

pub fn or_null(value: Option<impl Into<Json>>) -> Json {
    value.map_or(Json::Null, Into::into)
}
