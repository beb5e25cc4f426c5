//! Edits that lie over a typed value without being part of it yet.
//!
//! Between the edits of a patch the JSON may be anything, which no typed value can hold. An
//! overlay keeps just the edited places as JSON, until the typed value absorbs it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use compact_str::{CompactString, ToCompactString};

use super::Part;
use crate::document::{Array, Edit, Json, Object, Pointer, Shape};
use crate::error::Result;

#[derive(Clone, Debug)]
pub enum Overlay {
    /// The whole value.
    Raw(Json),
    /// An object's changed members (`None`: removed), and how many it has now.
    Members(BTreeMap<CompactString, Option<Overlay>>, usize),
    /// An array's elements.
    Items(Vec<Run>),
}

/// Indexes are those of the typed list.
#[derive(Clone, Debug)]
pub enum Run {
    Kept(Range<usize>),
    Changed(usize, Overlay),
    New(Json),
}

impl Run {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Kept(range) => range.len(),
            _ => 1,
        }
    }

    pub(super) fn origin(&self) -> Option<usize> {
        match self {
            Self::Kept(range) => Some(range.start),
            Self::Changed(index, _) => Some(*index),
            Self::New(_) => None,
        }
    }
}

/// A value as the edits so far have left it.
#[derive(Clone, Copy)]
pub enum Seen<'a> {
    Typed(&'a dyn Part),
    Raw(&'a Json),
    Edited(&'a dyn Part, &'a Overlay),
}

fn element(list: &dyn Part, index: usize) -> Option<&dyn Part> {
    list.child(&index.to_compact_string())
}

/// The run that holds `index`, and the offset into it.
fn locate(runs: &[Run], mut index: usize) -> Option<(usize, usize)> {
    for (slot, run) in runs.iter().enumerate() {
        match index.checked_sub(run.len()) {
            Some(rest) => index = rest,
            None => return Some((slot, index)),
        }
    }
    None
}

/// Makes a run begin at `index`, and returns its slot.
fn cut(runs: &mut Vec<Run>, index: usize) -> usize {
    let Some((slot, offset)) = locate(runs, index) else {
        return runs.len();
    };
    if let (Run::Kept(range), 1..) = (&mut runs[slot], offset) {
        let rest = range.start + offset..range.end;
        range.end = rest.start;
        runs.insert(slot + 1, Run::Kept(rest));
        return slot + 1;
    }
    slot
}

impl<'a> Seen<'a> {
    fn new(base: Option<&'a dyn Part>, overlay: &'a Overlay) -> Option<Self> {
        match overlay {
            Overlay::Raw(json) => Some(Self::Raw(json)),
            _ => Some(Self::Edited(base?, overlay)),
        }
    }

    fn child(self, token: &str) -> Option<Self> {
        match self {
            Self::Typed(base) => base.child(token).map(Self::Typed),
            Self::Raw(json) | Self::Edited(_, Overlay::Raw(json)) => {
                json.child(token).map(Self::Raw)
            }
            Self::Edited(base, Overlay::Members(members, _)) => match members.get(token) {
                Some(change) => Self::new(base.child(token), change.as_ref()?),
                None => Self::Typed(base).child(token),
            },
            Self::Edited(base, Overlay::Items(runs)) => {
                let (slot, offset) = locate(runs, Pointer::array_index(token)?)?;
                Self::in_run(base, &runs[slot], offset)
            }
        }
    }

    fn in_run(list: &'a dyn Part, run: &'a Run, offset: usize) -> Option<Self> {
        match run {
            Run::Kept(range) => element(list, range.start + offset).map(Self::Typed),
            Run::Changed(index, change) => Self::new(element(list, *index), change),
            Run::New(json) => Some(Self::Raw(json)),
        }
    }

    pub fn shape(self) -> Shape {
        match self {
            Self::Typed(base) => base.shape(),
            Self::Raw(json) | Self::Edited(_, Overlay::Raw(json)) => json.shape(),
            Self::Edited(_, Overlay::Members(..)) => Shape::Object,
            Self::Edited(_, Overlay::Items(runs)) => Shape::Array {
                len: runs.iter().map(Run::len).sum(),
            },
        }
    }

    pub fn to_json(self) -> Json {
        match self {
            Self::Typed(base) => base.to_json(),
            Self::Raw(json) | Self::Edited(_, Overlay::Raw(json)) => json.clone(),
            Self::Edited(base, Overlay::Members(members, _)) => {
                let mut object = base.to_json().as_object().cloned().unwrap_or_default();
                for key in members.keys() {
                    match self.child(key) {
                        Some(member) => object.insert(key.clone(), member.to_json()),
                        None => object.remove(key),
                    };
                }
                object.into()
            }
            Self::Edited(base, Overlay::Items(runs)) => {
                let items = runs.iter().flat_map(|run| {
                    (0..run.len()).filter_map(move |offset| Self::in_run(base, run, offset))
                });
                items.map(Self::to_json).collect::<Array>().into()
            }
        }
    }
}

impl Overlay {
    /// No changes yet.
    pub fn over(base: &dyn Part) -> Self {
        match base.shape() {
            Shape::Object => Self::Members(BTreeMap::new(), base.child_count()),
            Shape::Array { len: 0 } => Self::Items(Vec::new()),
            Shape::Array { len } => Self::Items(vec![Run::Kept(0..len)]),
            _ => Self::Raw(base.to_json()),
        }
    }

    pub fn see<'a>(
        overlay: Option<&'a Self>,
        base: &'a dyn Part,
        path: &Pointer,
    ) -> Option<Seen<'a>> {
        let root = overlay.map_or(Seen::Typed(base), |overlay| Seen::Edited(base, overlay));
        path.tokens().try_fold(root, |seen, key| seen.child(&key))
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, Option<&Self>)> {
        let members = match self {
            Self::Members(members, _) => Some(members),
            _ => None,
        };
        let members = members.into_iter().flatten();
        members.map(|(key, change)| (key.as_str(), change.as_ref()))
    }

    pub(super) fn runs(&self) -> &[Run] {
        match self {
            Self::Items(runs) => runs,
            _ => &[],
        }
    }

    /// Applies an edit. Returns its inverse, and the bytes by which the text grew.
    pub fn apply(&mut self, base: &dyn Part, edit: Edit) -> Result<(Edit, isize)> {
        let path = edit.path().clone();
        let tokens: Vec<_> = path.tokens().collect();
        self.descend(base, &tokens, 0, edit)
    }

    fn descend(
        &mut self,
        base: &dyn Part,
        tokens: &[Cow<str>],
        depth: usize,
        edit: Edit,
    ) -> Result<(Edit, isize)> {
        // Finding a place among many runs is slow, and by then they have paid for a copy.
        let scattered = self.runs().len() > 64 && self.runs().len() > base.child_count() / 32;
        if (depth == tokens.len() || scattered) && !matches!(self, Self::Raw(_)) {
            *self = Self::Raw(Seen::Edited(base, self).to_json());
        }
        let token = tokens.get(depth).map_or("", |token| token);
        let moves_child =
            depth + 1 == tokens.len() && matches!(edit, Edit::Insert { .. } | Edit::Remove(_));
        match self {
            Self::Raw(json) => apply_to_json(json, depth, edit),
            _ if moves_child => self.add_or_remove(base, token, depth, edit),
            Self::Members(members, _) => {
                let child = base.child(token);
                if let (false, Some(child)) = (members.contains_key(token), child) {
                    members.insert(token.into(), Some(Self::over(child)));
                }
                match members.get_mut(token) {
                    // A member with no typed value below it is raw, and ignores its base.
                    Some(Some(change)) => {
                        change.descend(child.unwrap_or(base), tokens, depth + 1, edit)
                    }
                    _ => Err(edit.nowhere()),
                }
            }
            Self::Items(runs) => {
                let index = Pointer::array_index(token).filter(|at| locate(runs, *at).is_some());
                let index = index.ok_or_else(|| edit.nowhere())?;
                let slot = cut(runs, index);
                cut(runs, index + 1);
                let run = &mut runs[slot];
                let child = run.origin().and_then(|origin| element(base, origin));
                if let (Run::Kept(range), Some(child)) = (&*run, child) {
                    *run = Run::Changed(range.start, Self::over(child));
                }
                match (run, child) {
                    (Run::New(json), _) => apply_to_json(json, depth + 1, edit),
                    (Run::Changed(_, change), Some(child)) => {
                        change.descend(child, tokens, depth + 1, edit)
                    }
                    _ => Err(edit.nowhere()),
                }
            }
        }
    }

    fn add_or_remove(
        &mut self,
        base: &dyn Part,
        token: &str,
        depth: usize,
        edit: Edit,
    ) -> Result<(Edit, isize)> {
        let old = || Seen::Edited(base, self).child(token).map(Seen::to_json);
        let index = Pointer::array_index(token);
        let path = edit.path().clone();
        let (value, adds) = match (&edit, &*self) {
            (Edit::Insert { .. }, Self::Members(..)) if let Some(old) = old() => {
                // Plain JSON words the refusal.
                let mut parent = Object::from_iter([(token, old)]).into();
                return apply_to_json(&mut parent, depth, edit);
            }
            (Edit::Insert { value, .. }, _) => (value.clone(), true),
            _ => (old().ok_or_else(|| edit.nowhere())?, false),
        };
        let (framing, siblings) = match self {
            Self::Members(members, len) => {
                members.insert(token.into(), adds.then(|| Self::Raw(value.clone())));
                *len = if adds { *len + 1 } else { *len - 1 };
                let framing = Json::from(token).text_len() + ":".len();
                (framing, *len - usize::from(adds))
            }
            Self::Items(runs) => {
                let len: usize = runs.iter().map(Run::len).sum();
                let index = index.filter(|index| *index <= len);
                let index = index.ok_or_else(|| edit.nowhere())?;
                let slot = cut(runs, index);
                if adds {
                    runs.insert(slot, Run::New(value.clone()));
                } else {
                    cut(runs, index + 1);
                    runs.remove(slot);
                }
                (0, len - usize::from(!adds))
            }
            Self::Raw(json) => return apply_to_json(json, depth, edit),
        };
        let bytes = (framing + value.text_len() + siblings.min(1)) as isize;
        Ok(match adds {
            true => (Edit::Remove(path), bytes),
            false => (Edit::insert(path, value), -bytes),
        })
    }

    /// The edits that turn what this overlay shows into the JSON of `absorbed`, the typed
    /// value that absorbed it: defaults, dropped nulls and the form of numbers.
    pub fn corrections(&self, absorbed: &dyn Part, path: &Pointer, edits: &mut Vec<Edit>) {
        if let Self::Raw(json) = self {
            return correct_raw(json, absorbed, path, edits);
        }
        for (key, change) in self.members() {
            match (change, absorbed.child(key)) {
                (Some(change), Some(child)) => change.corrections(child, &path.key(key), edits),
                (Some(_), None) => edits.push(Edit::Remove(path.key(key))),
                (None, Some(child)) => edits.push(Edit::insert(path.key(key), child.to_json())),
                (None, None) => {}
            }
        }
        let mut at = 0;
        for run in self.runs() {
            match (run, element(absorbed, at)) {
                (Run::New(json), Some(item)) => correct_raw(json, item, &path.index(at), edits),
                (Run::Changed(_, change), Some(item)) => {
                    change.corrections(item, &path.index(at), edits);
                }
                _ => {}
            }
            at += run.len();
        }
    }
}

fn apply_to_json(json: &mut Json, depth: usize, edit: Edit) -> Result<(Edit, isize)> {
    let before = json.text_len() as isize;
    let inverse = edit.apply_below(json, depth)?;
    Ok((inverse, json.text_len() as isize - before))
}

fn correct_raw(given: &Json, absorbed: &dyn Part, path: &Pointer, edits: &mut Vec<Edit>) {
    if !is_view_of(given, absorbed) {
        edits.push(Edit::Set(path.clone(), absorbed.to_json()));
    }
}

/// Key order aside.
fn is_view_of(json: &Json, part: &dyn Part) -> bool {
    let matches = |json, child: Option<&dyn Part>| child.is_some_and(|part| is_view_of(json, part));
    match json {
        Json::Object(members) => {
            members.len() == part.child_count()
                && (members.iter()).all(|(key, member)| matches(member, part.child(key)))
        }
        Json::Array(items) => {
            (items.iter().zip(0..)).all(|(item, index)| matches(item, element(part, index)))
        }
        Json::Number(number) => {
            let normal = part.number().map(|(value, _)| Json::from(value));
            matches!(normal, Some(Json::Number(normal)) if normal == *number)
        }
        // Strings and booleans are stored as they are given.
        Json::String(_) | Json::Bool(_) => true,
        Json::Null => false,
    }
}
