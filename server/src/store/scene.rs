//! One scene's current state.

use std::any::Any;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::document::{Document, Json};
use crate::error::{Code, Error, Result};
use crate::journal::Position;

#[derive(Clone)]
pub struct Scene {
    pub id: CompactString,
    pub schema: CompactString,
    pub version: u64,
    /// The commit that made this version.
    pub revision: u64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// Null once the scene is deleted.
    pub content: Box<dyn Document>,
    /// A deleted scene stays, so that its id goes on counting if it is used again.
    pub(super) deleted: bool,
    /// Its place in the session's order of creation.
    pub(super) ordinal: u64,
    pub(super) links: Links,
}

/// Names a scene at one version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handle {
    pub id: CompactString,
    pub schema: CompactString,
    pub version: u64,
}

impl Scene {
    pub fn handle(&self) -> Handle {
        Handle {
            id: self.id.clone(),
            schema: self.schema.clone(),
            version: self.version,
        }
    }

    /// All but the content, which a reader of history would only keep writers from owning.
    pub(super) fn outline(&self) -> Self {
        Self {
            content: Box::new(Json::Null),
            ..self.clone()
        }
    }

    /// The content, if it is a `D`.
    pub fn document<D: Document>(&self) -> Option<&D> {
        (&*self.content as &dyn Any).downcast_ref()
    }

    pub(super) fn stamp(&mut self, version: u64, revision: u64, updated_at: Timestamp) {
        (self.version, self.revision, self.updated_at) = (version, revision, updated_at);
    }

    pub(super) fn check_version(&self, expected: Option<u64>) -> Result<()> {
        let Some(expected) = expected.filter(|&expected| expected != self.version) else {
            return Ok(());
        };
        let Self { id, version, .. } = self;
        let message = format!(
            "scene \"{id}\" is at version {version}, not {expected}; read it again and retry"
        );
        Err(Error::new(Code::Aborted, "VERSION_MISMATCH", message)
            .with("scene_id", id)
            .with("version", version)
            .with("expected_version", expected))
    }
}

/// Where in the journal a few of a scene's events are: its latest, and the ones reached by
/// clearing the lowest set bit of that version, again and again.
///
/// Each journal line points back to its scene's previous event and to the event one such
/// step away. That finds any version in O(log² n) reads, with no index to hold in memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Links(Vec<(u64, Position)>);

/// The distances in bytes from a line back to two earlier events of its scene.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Back {
    pub prev: Option<u64>,
    pub skip: Option<u64>,
}

impl Links {
    pub fn only(version: u64, position: Position) -> Self {
        Self(vec![(version, position)])
    }

    /// The version that a line's `skip` leads to.
    pub fn skip_target(version: u64) -> u64 {
        version & version.saturating_sub(1)
    }

    pub fn latest(&self) -> Option<Position> {
        self.0.last().map(|(_, position)| *position)
    }

    /// Notes the line of a new version, and returns what that line should point back to.
    pub fn push(&mut self, version: u64, position: Position) -> Back {
        let prev = self.latest();
        let target = Self::skip_target(version);
        self.0
            .truncate(self.0.partition_point(|(known, _)| *known <= target));
        let skip = self
            .0
            .last()
            .filter(|(known, _)| *known == target && target + 1 < version);
        let distance = |earlier: Position| position.saturating_sub(earlier);
        let back = Back {
            prev: prev.map(distance),
            skip: skip.map(|(_, earlier)| distance(*earlier)),
        };
        self.0.push((version, position));
        back
    }
}
