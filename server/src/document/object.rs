//! A JSON object that keeps its key order and stays quick to edit at any width.

use std::collections::BTreeMap;

use compact_str::CompactString;
use foldhash::HashMap;

use super::Json;
use super::json::Extent;
use super::text::string_len;

/// Up to this many members, a scan beats an index.
const WIDE: usize = 32;

type Member = (CompactString, Json);

#[derive(Clone, Debug, Default)]
pub struct Object {
    members: Members,
    pub(super) extent: Extent,
}

/// A member's *rank* gives its place in the order: its position in a narrow object, and a
/// number that only grows in a wide one.
#[derive(Clone, Debug)]
enum Members {
    Narrow(Vec<Member>),
    Wide(Box<Wide>),
}

impl Default for Members {
    fn default() -> Self {
        Self::Narrow(Vec::new())
    }
}

#[derive(Clone, Debug)]
struct Wide {
    by_rank: BTreeMap<usize, Member>,
    ranks: HashMap<CompactString, usize>,
}

impl Members {
    fn wide(members: Vec<Member>) -> Self {
        let keys = members.iter().map(|(key, _)| key.clone());
        Self::Wide(Box::new(Wide {
            ranks: keys.zip(0..).collect(),
            by_rank: members.into_iter().enumerate().collect(),
        }))
    }
}

impl Object {
    pub fn len(&self) -> usize {
        match &self.members {
            Members::Narrow(members) => members.len(),
            Members::Wide(wide) => wide.by_rank.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        let member = match &self.members {
            Members::Narrow(members) => members.iter().find(|(known, _)| known == key),
            Members::Wide(wide) => wide.by_rank.get(wide.ranks.get(key)?),
        };
        member.map(|(_, value)| value)
    }

    /// The members in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        let (narrow, wide) = match &self.members {
            Members::Narrow(members) => (members.as_slice(), None),
            Members::Wide(wide) => (&[][..], Some(wide.by_rank.values())),
        };
        let members = narrow.iter().chain(wide.into_iter().flatten());
        members.map(|(key, value)| (key.as_str(), value))
    }

    /// A new key goes last; a known one keeps its place and returns its old value.
    pub fn insert(&mut self, key: impl Into<CompactString>, value: Json) -> Option<Json> {
        let key = key.into();
        if let Some((slot, extent)) = self.slot(&key) {
            extent.subtract(0, slot);
            extent.add(0, &value);
            return Some(std::mem::replace(slot, value));
        }
        self.insert_new(key, value, None);
        None
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.remove_ranked(key).map(|(value, _)| value)
    }

    /// Adds a key that is known to be absent: last, or back at the rank it was removed from.
    pub(super) fn insert_new(&mut self, key: CompactString, value: Json, rank: Option<usize>) {
        self.extent.add(framing(&key), &value);
        let mut members = match &mut self.members {
            Members::Narrow(members) if rank.is_none() && members.len() < WIDE => {
                return members.push((key, value));
            }
            Members::Narrow(members) => std::mem::take(members),
            Members::Wide(wide) => {
                let last = wide.by_rank.last_key_value();
                let rank = rank.unwrap_or(last.map_or(0, |(rank, _)| rank + 1));
                if !wide.by_rank.contains_key(&rank) {
                    wide.ranks.insert(key.clone(), rank);
                    wide.by_rank.insert(rank, (key, value));
                    return;
                }
                // The rank dates from when the object was narrow, so it is a position.
                std::mem::take(&mut wide.by_rank).into_values().collect()
            }
        };
        members.insert(rank.unwrap_or(usize::MAX).min(members.len()), (key, value));
        self.members = if members.len() > WIDE {
            Members::wide(members)
        } else {
            Members::Narrow(members)
        };
    }

    pub(super) fn remove_ranked(&mut self, key: &str) -> Option<(Json, usize)> {
        let ((_, value), rank) = match &mut self.members {
            Members::Narrow(members) => {
                let rank = members.iter().position(|(known, _)| known == key)?;
                (members.remove(rank), rank)
            }
            Members::Wide(wide) => {
                let rank = wide.ranks.remove(key)?;
                (wide.by_rank.remove(&rank)?, rank)
            }
        };
        self.extent.subtract(framing(key), &value);
        Some((value, rank))
    }

    /// The caller reports any change to the [`Extent`].
    pub(super) fn slot(&mut self, key: &str) -> Option<(&mut Json, &mut Extent)> {
        let (_, value) = match &mut self.members {
            Members::Narrow(members) => members.iter_mut().find(|(known, _)| known == key),
            Members::Wide(wide) => wide.by_rank.get_mut(wide.ranks.get(key)?),
        }?;
        Some((value, &mut self.extent))
    }
}

fn framing(key: &str) -> usize {
    string_len(key) + ":".len()
}

impl<K: Into<CompactString>> FromIterator<(K, Json)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(members: I) -> Self {
        let mut object = Self::default();
        for (key, value) in members {
            object.insert(key, value);
        }
        object
    }
}
