//! Keyed data that is journaled with a commit, and that the store keeps but does not read.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::document::Raw;
use crate::error::Result;
use crate::journal::{Position, damaged};

/// A kind of note. Each has keys of its own, and an index of the most recently written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    /// Answers, by request id.
    Request,
    /// Answers to the deletions of this session, by request id. They outlive it.
    Deletion,
    /// How far a stream got, by stream id.
    Resume,
    /// Undo steps, by step id.
    Step,
    /// Feedback that has yet to be delivered, by agent id.
    Feedback,
}

impl Space {
    /// These belong to calls made to one session, so a fork starts without them.
    pub(super) const NOT_FORKED: [Self; 3] = [Self::Request, Self::Deletion, Self::Resume];

    fn keys_kept(self) -> usize {
        match self {
            Self::Request => 10_000,
            Self::Deletion | Self::Resume | Self::Step | Self::Feedback => 2_000,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub space: Space,
    /// Without a key, the whole space is forgotten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<CompactString>,
    /// Small, and held in memory. Without a value, the key is forgotten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Raw<Arc<str>>>,
    /// Of any size, and held only by the journal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Raw>,
}

impl Note {
    pub fn new(space: Space, key: &str, value: &impl Serialize) -> Self {
        let value = Some(Raw::of(value));
        Self {
            value,
            ..Self::forget(space, key)
        }
    }

    pub fn forget(space: Space, key: &str) -> Self {
        Self {
            key: Some(key.into()),
            ..Self::clear(space)
        }
    }

    pub(super) fn clear(space: Space) -> Self {
        Self {
            space,
            key: None,
            value: None,
            detail: None,
        }
    }

    #[must_use]
    pub fn with_detail(mut self, detail: &impl Serialize) -> Self {
        self.detail = Some(Raw::of(detail));
        self
    }
}

/// What the index knows of a key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Noted {
    pub key: CompactString,
    /// Where the first entry with a note under this key starts.
    pub first: Position,
    /// Where the latest such entry starts.
    pub last: Position,
    pub value: Raw<Arc<str>>,
}

impl Noted {
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(self.value.get())
            .map_err(|error| damaged(format!("a note is malformed: {error}")))
    }

    fn bytes(&self) -> usize {
        48 + self.key.len() + self.value.get().len()
    }
}

#[derive(Clone, Default)]
pub(super) struct Notes {
    spaces: BTreeMap<Space, Index>,
}

#[derive(Clone, Default)]
struct Index {
    by_age: BTreeMap<u64, Noted>,
    ages: HashMap<CompactString, u64>,
    bytes: usize,
}

impl Index {
    fn remove(&mut self, key: &str) -> Option<Noted> {
        let noted = self.by_age.remove(&self.ages.remove(key)?)?;
        self.bytes -= noted.bytes();
        Some(noted)
    }
}

impl Notes {
    pub fn get(&self, space: Space, key: &str) -> Option<&Noted> {
        let index = self.spaces.get(&space)?;
        index.by_age.get(index.ages.get(key)?)
    }

    /// The keys of a space, the least recently written first.
    pub fn of(&self, space: Space) -> impl DoubleEndedIterator<Item = &Noted> {
        let index = self.spaces.get(&space);
        index.into_iter().flat_map(|index| index.by_age.values())
    }

    pub fn spaces(&self) -> impl ExactSizeIterator<Item = Space> {
        self.spaces.keys().copied()
    }

    /// About the size of their text.
    pub fn bytes(&self) -> usize {
        self.spaces.values().map(|index| index.bytes).sum()
    }

    /// Takes in a note of the entry that starts at `position`.
    pub fn apply(&mut self, note: &Note, position: Position) {
        let Some(key) = &note.key else {
            self.spaces.remove(&note.space);
            return;
        };
        let earlier = self
            .spaces
            .get_mut(&note.space)
            .and_then(|index| index.remove(key));
        if let Some(value) = &note.value {
            let first = earlier.map_or(position, |earlier| earlier.first);
            let (key, value) = (key.clone(), value.clone());
            self.push(
                note.space,
                Noted {
                    key,
                    first,
                    last: position,
                    value,
                },
            );
        }
    }

    /// Adds a key that the space lacks, as its newest.
    pub fn push(&mut self, space: Space, noted: Noted) {
        let index = self.spaces.entry(space).or_default();
        let age = index.by_age.last_key_value().map_or(0, |(age, _)| age + 1);
        index.bytes += noted.bytes();
        index.ages.insert(noted.key.clone(), age);
        index.by_age.insert(age, noted);
        if index.by_age.len() > space.keys_kept()
            && let Some(oldest) = index.by_age.values().next()
        {
            index.remove(&oldest.key.clone());
        }
    }
}
