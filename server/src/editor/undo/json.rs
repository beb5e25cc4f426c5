//! Takes changes to plain JSON back, and keeps the changes made elsewhere in it since.
//!
//! A change is kept as the pieces that differ, so that a long step costs what it changed.
//! Values alone cannot tell a later append from a rewrite that starts the same, or an element
//! from another that took its index; for that there is [`Rewrites`].

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::document::{Array, Document, Edit, Json, Pointer, Shape};

/// One part of a change.
pub struct Piece {
    path: Pointer,
    /// The revision at which it was made, or one of the same stretch.
    revision: u64,
    kind: Kind,
}

enum Kind {
    Changed {
        before: Option<Json>,
        after: Option<Json>,
    },
    /// A string or an array that had `offset` bytes or elements got this `tail`.
    Extended {
        offset: usize,
        tail: Json,
        /// What a forced undo puts back. Only a step's first extension of a path needs it.
        before: Option<Json>,
    },
    /// An object lost members. They are added back last, so only this has the old order.
    Ordered(Json),
}

impl Piece {
    /// Lets go of what the `earlier` pieces make needless.
    pub fn follow(later: &mut [Self], earlier: &[Self]) {
        let earlier = BTreeSet::from_iter(earlier.iter().map(|piece| &piece.path));
        for piece in later
            .iter_mut()
            .filter(|piece| earlier.contains(&piece.path))
        {
            if let Kind::Extended { before, .. } = &mut piece.kind {
                *before = None;
            }
        }
    }
}

/// The pieces of the change from `before` to `after`, in the order to take them back in.
pub fn pieces(before: &Json, after: &Json, revision: u64) -> Vec<Piece> {
    let mut found = Vec::new();
    let mut add = |path, kind| {
        found.push(Piece {
            path,
            revision,
            kind,
        })
    };
    compare(Pointer::ROOT, Some(before), Some(after), &mut add);
    found
}

fn compare(
    path: Pointer,
    before: Option<&Json>,
    after: Option<&Json>,
    add: &mut impl FnMut(Pointer, Kind),
) {
    let extended = |offset, tail| Kind::Extended {
        offset,
        tail,
        before: before.cloned(),
    };
    match (before, after) {
        _ if before == after => {}
        (Some(whole @ Json::Object(old)), Some(Json::Object(new))) => {
            let added = new.iter().filter(|(key, _)| old.get(key).is_none());
            for (key, _) in old.iter().chain(added) {
                compare(path.key(key), old.get(key), new.get(key), add);
            }
            if old.iter().any(|(key, _)| new.get(key).is_none()) {
                add(path, Kind::Ordered(whole.clone()));
            }
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) if old.len() == new.len() => {
            for index in 0..old.len() {
                compare(path.index(index), old.get(index), new.get(index), add);
            }
        }
        (Some(Json::Array(old)), Some(Json::Array(new)))
            if new.iter().take(old.len()).eq(old.iter()) =>
        {
            let tail: Array = new.iter().skip(old.len()).cloned().collect();
            add(path, extended(old.len(), tail.into()));
        }
        (Some(Json::String(old)), Some(Json::String(new))) if new.starts_with(&**old) => {
            add(path, extended(old.len(), new[old.len()..].into()));
        }
        _ => add(
            path,
            Kind::Changed {
                before: before.cloned(),
                after: after.cloned(),
            },
        ),
    }
}

/// The paths that others have written other than by appending, each with its latest revision.
#[derive(Default)]
pub struct Rewrites(pub HashMap<Pointer, u64>);

impl Rewrites {
    pub fn of(pieces: Vec<Piece>) -> Self {
        Self(
            pieces
                .into_iter()
                .map(|piece| (piece.path, piece.revision))
                .collect(),
        )
    }

    /// Whether `path` or anything that holds it was rewritten after `revision`.
    fn reach(&self, path: &Pointer, revision: u64) -> bool {
        lineage(path).any(|path| self.0.get(&path).is_some_and(|&at| at > revision))
    }
}

/// The path, its parent, and so on up to the root.
fn lineage(path: &Pointer) -> impl Iterator<Item = Pointer> {
    std::iter::successors(Some(path.clone()), |path| Some(path.split_last()?.0))
}

/// The edits to `now` that take the pieces back. Unless they are `forced`, the error is a
/// path that was changed again since.
pub fn reversal<'a>(
    pieces: impl IntoIterator<Item = &'a Piece>,
    now: Json,
    rewrites: &Rewrites,
    forced: bool,
) -> Result<Vec<Edit>, Pointer> {
    let mut reversal = Reversal {
        content: now,
        edits: Vec::new(),
        cut_strings: BTreeSet::new(),
    };
    for piece in pieces {
        if !reversal.take_back(piece, rewrites) {
            if !forced {
                return Err(piece.path.clone());
            }
            match &piece.kind {
                Kind::Changed { before, .. } => reversal.put(&piece.path, before.clone()),
                Kind::Extended {
                    before: before @ Some(_),
                    ..
                } => reversal.put(&piece.path, before.clone()),
                _ => {}
            }
        }
    }
    reversal.write_strings(&Pointer::ROOT);
    Ok(reversal.edits)
}

struct Reversal {
    /// With the pieces so far taken back.
    content: Json,
    edits: Vec<Edit>,
    /// Each is written once, however many tokens are cut out of it.
    cut_strings: BTreeSet<Pointer>,
}

impl Reversal {
    /// False if the piece is no longer there as it was made.
    fn take_back(
        &mut self,
        Piece {
            path,
            revision,
            kind,
        }: &Piece,
        rewrites: &Rewrites,
    ) -> bool {
        let now = self.content.at(path);
        let is_array = |path: &Pointer| {
            matches!(
                self.content.at(path).map(Json::shape),
                Some(Shape::Array { .. })
            )
        };
        // An index names the same element only while its array has merely grown.
        let array = lineage(path).skip(1).find(is_array);
        let has_parent = path
            .split_last()
            .is_none_or(|(parent, _)| self.content.at(&parent).is_some());
        let displaced = array.is_some_and(|array| rewrites.reach(&array, *revision));
        match (kind, now) {
            (Kind::Ordered(before), _) => {
                if now == Some(before) {
                    self.put(path, Some(before.clone()));
                }
            }
            _ if displaced => return false,
            (Kind::Changed { before, after }, _) if now == after.as_ref() && has_parent => {
                self.put(path, before.clone())
            }
            (Kind::Extended { .. }, _) if rewrites.reach(path, *revision) => return false,
            (
                Kind::Extended {
                    offset,
                    tail: Json::String(tail),
                    ..
                },
                Some(Json::String(text)),
            ) => {
                let split = text.split_at_checked(*offset);
                let Some((head, later)) =
                    split.and_then(|(head, rest)| Some((head, rest.strip_prefix(&**tail)?)))
                else {
                    return false;
                };
                let rest = Json::from(&*[head, later].concat());
                if self.content.apply(Edit::Set(path.clone(), rest)).is_ok() {
                    self.cut_strings.insert(path.clone());
                }
            }
            (
                Kind::Extended {
                    offset,
                    tail: Json::Array(tail),
                    ..
                },
                Some(Json::Array(items)),
            ) => {
                let indexes = *offset..offset + tail.len();
                if !indexes
                    .clone()
                    .filter_map(|index| items.get(index))
                    .eq(tail.iter())
                {
                    return false;
                }
                self.write_strings(path);
                indexes
                    .rev()
                    .for_each(|index| self.put(&path.index(index), None));
            }
            _ => return false,
        }
        true
    }

    fn put(&mut self, path: &Pointer, value: Option<Json>) {
        let edit = match (value, self.content.at(path)) {
            (Some(value), Some(_)) => Edit::Set(path.clone(), value),
            (Some(value), None) => Edit::insert(path.clone(), value),
            (None, _) => Edit::Remove(path.clone()),
        };
        // It fails only where someone has removed what held the value, and that stands.
        if self.content.apply(edit.clone()).is_ok() {
            self.edits.push(edit);
        }
    }

    fn write_strings(&mut self, below: &Pointer) {
        for path in self
            .cut_strings
            .extract_if(.., |path| path.starts_with(below))
        {
            let text = self.content.at(&path).cloned();
            self.edits.extend(text.map(|text| Edit::Set(path, text)));
        }
    }
}
