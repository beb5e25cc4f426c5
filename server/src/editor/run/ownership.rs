//! What an `ms-scene-v1` block does to its stored stream, and to what that owns.
//!
//! The registry of a stored stream has a checksum of each entity as its run left it, which is
//! how the next run knows what someone has edited since. Its `run` names the newest block.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::document::{Draft, Edit, Json, Object, PatchMode, Pointer};
use crate::editor::compositions::{self, Site};
use crate::editor::report::Counts;
use crate::editor::stored::{self, COMPOSITION, REGISTRY, StoredStream, TEXT};
use crate::error::{Code, Error, Result, quoted};
use crate::journal::Position;
use crate::store::{Patch, Scene, State, Transaction};
use crate::timeline::model::Id;
use crate::timeline::{Entities, Timeline};

/// The keys of the registry's checksums, in the order of [`Entities::lists`].
const KINDS: [&str; 3] = ["tracks", "clips", "markers"];

/// In place of a checksum, for an entity that is already known to have been edited.
const EDITED: u64 = u64::MAX >> 16;

/// What a block settles on at its `begin`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Binding {
    pub composition_id: CompactString,
    pub document_id: CompactString,
    /// Greater than that of every block of the scene that began before.
    run: u64,
}

/// What a block removed to make room.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Cleared {
    pub removed: Entities,
    pub overwritten: Entities,
}

pub struct Ownership {
    name: String,
    binding: Binding,
    replace: bool,
    /// Whether the block has taken the scene over.
    pub claimed: bool,
    /// What it owns that someone else has edited, and that the registry cannot tell.
    edited: HashSet<Id>,
    /// The composition as the block left it, while others have the turn.
    left: Option<Arc<Scene>>,
    /// The composition as the block found it, if the registry only has to follow what changes.
    found: Option<Timeline>,
    /// Where the journal stood then, if all that is to be registered has been written since.
    start: Option<Position>,
}

impl Binding {
    pub fn of_clip(composition_id: &str) -> Self {
        Self {
            composition_id: composition_id.into(),
            ..Self::default()
        }
    }

    pub fn of_scene(state: &State, name: &str, named: Option<&str>, active: &str) -> Result<Self> {
        let (document_id, stream) = stored::locate(state, name);
        let previous = stream.map(StoredStream::composition_id);
        let previous = previous.filter(|id| compositions::find(state, id).is_ok());
        let composition_id = named.or(previous).unwrap_or(active);
        compositions::find(state, composition_id)?;
        let now = jiff::Timestamp::now().as_microsecond().unsigned_abs();
        Ok(Self {
            composition_id: composition_id.into(),
            document_id,
            run: now.max(stream.map_or(0, |stream| stream.number("run").saturating_add(1))),
        })
    }
}

impl Ownership {
    pub fn new(name: String, binding: Binding, replace: bool) -> Self {
        Self {
            name,
            binding,
            replace,
            claimed: false,
            edited: HashSet::default(),
            left: None,
            found: None,
            start: None,
        }
    }

    pub fn leave(&mut self, state: &State) {
        self.left = state
            .get(&self.binding.composition_id)
            .filter(|_| self.claimed)
            .cloned();
    }

    /// Notices what others did since [`leave`](Self::leave).
    pub fn return_to(&mut self, state: &State) {
        if let Some(left) = self.left.take()
            && let Some(now) = state
                .get(&left.id)
                .filter(|now| now.version != left.version)
            && let (Some(left), Some(now)) = (left.document(), now.document::<Timeline>())
        {
            let changed = now.owned_changed_since(left, &self.binding.document_id);
            self.edited.extend(changed.ids().cloned());
        }
    }

    /// About the bytes that claiming the scene or ending the block works through.
    pub fn weight(&self, state: &State) -> usize {
        let Binding {
            composition_id,
            document_id,
            ..
        } = &self.binding;
        let stream = stored::get(state, document_id);
        match self.start {
            Some(start) => state.position().saturating_sub(start) as usize,
            None if !self.claimed && stream.is_none_or(|it| self.only_adds_to(it)) => 0,
            None => {
                compositions::size(state, composition_id) + compositions::size(state, document_id)
            }
        }
    }

    /// Whether the block leaves a registry in place that lists all that the scene has built.
    fn only_adds_to(&self, stream: &StoredStream) -> bool {
        !self.replace && !stream.flag("open")
    }

    /// Checks that the scene is this block's. The first time, it takes the scene over and
    /// returns what that removed.
    pub fn hold(&mut self, transaction: &mut Transaction) -> Result<Option<Box<Cleared>>> {
        let stream = stored::get(transaction.state(), &self.binding.document_id);
        let newest = stream.map_or(0, |stream| stream.number("run"));
        if self.claimed && newest == self.binding.run {
            return Ok(None);
        }
        if self.claimed || newest > self.binding.run {
            let name = quoted(&self.name);
            let message = format!(
                "the scene {name} has been run again, undone or deleted since this block began"
            );
            return Err(Error::new(Code::Aborted, "RUN_SUPERSEDED", message));
        }
        let cleared = transaction.attempt(|transaction| self.claim(transaction))?;
        Ok(Some(Box::new(cleared)))
    }

    fn claim(&mut self, transaction: &mut Transaction) -> Result<Cleared> {
        let Binding {
            composition_id,
            document_id,
            run,
        } = &self.binding;
        compositions::ensure(transaction, composition_id)?;
        let mut cleared = Cleared::default();
        let (state, mut edited) = (transaction.state(), HashSet::default());
        let stream = stored::get(state, document_id);
        if stream.is_some_and(|stream| self.only_adds_to(stream)) {
            self.found = compositions::find(state, composition_id)?.cloned();
        } else if let Some(is_open) = stream.map(|stream| stream.flag("open")) {
            // A run that never ended has registered nothing of its own.
            for (_, timeline, owned) in stored::holdings(state, document_id) {
                edited.extend(edited_since_run(stream, !is_open, timeline, &owned));
            }
        }
        let follows_changes = self.replace || stream.is_none() || self.found.is_some();
        self.start = follows_changes.then(|| state.position());
        if self.replace {
            for holder in stored::holders(transaction.state(), document_id) {
                let ((), change) = Site::of(&holder).edit(transaction, |timeline| {
                    timeline.remove_owned(document_id);
                    Ok(())
                })?;
                cleared.removed.extend(&change.removed);
            }
            cleared.overwritten = cleared.removed.clone();
            cleared.overwritten.retain(|id| edited.remove(id));
        }
        self.edited = edited;

        let mut progress = Object::from_iter([
            ("run", Json::from(*run)),
            ("open", true.into()),
            ("complete", false.into()),
        ]);
        let Some(stream) = stored::get(transaction.state(), document_id) else {
            let blank = StoredStream::blank(&self.name, composition_id, progress);
            transaction.create(Some(document_id), stored::SCHEMA, blank)?;
            return Ok(cleared);
        };
        if self.replace {
            KINDS
                .iter()
                .for_each(|kind| _ = progress.insert(*kind, Object::default().into()));
        }
        // A block that only adds elsewhere leaves the earlier ones where they are.
        let moved = self.replace && stream.composition_id() != composition_id;
        transaction.draft(document_id, |draft| {
            if moved {
                draft.put(
                    Pointer::ROOT.key(COMPOSITION),
                    Json::from(&**composition_id),
                )?;
            }
            register(draft, &progress)
        })?;
        Ok(cleared)
    }

    /// Writes down how the block ended, and what the scene owns now.
    pub fn close(
        &self,
        transaction: &mut Transaction,
        counts: Counts,
        complete: bool,
    ) -> Result<()> {
        let (state, document_id) = (transaction.state(), &self.binding.document_id);
        let stream = stored::get(state, document_id);
        let (mut checksums, mut edited) = (<[Object; 3]>::default(), self.edited.clone());
        // What to take checksums of, and the ids whose entries go unless they get one.
        let (owned, known) = match &self.found {
            Some(found) => {
                let now = compositions::find(state, &self.binding.composition_id);
                let now = now.ok().flatten().unwrap_or(found);
                let known = found.owned_changed_since(now, document_id);
                edited.extend(edited_since_run(stream, true, found, &known));
                let owned = now.owned_changed_since(found, document_id);
                (vec![(now, owned)], known.lists().map(Vec::from))
            }
            None => {
                let holdings = stored::holdings(state, document_id);
                let known = KINDS.map(|kind| {
                    let entries = stream.and_then(|it| it.registered(kind)?.as_object());
                    let entries = entries.into_iter().flat_map(Object::iter);
                    entries.map(|(id, _)| Id::from(id)).collect()
                });
                (holdings.map(|(_, it, owned)| (it, owned)).collect(), known)
            }
        };
        for (timeline, owned) in &owned {
            for (kind, id, checksum) in timeline.checksums(owned) {
                let checksum = if edited.contains(id) {
                    EDITED
                } else {
                    checksum
                };
                checksums[kind].insert(id.clone(), checksum.into());
            }
        }
        let progress = Object::from_iter([
            ("open", Json::from(false)),
            ("complete", complete.into()),
            ("failed", u64::from(counts.failed).into()),
            ("skipped", u64::from(counts.skipped).into()),
        ]);
        transaction.draft(document_id, |draft| {
            register(draft, &progress)?;
            let mut kinds = KINDS.into_iter().zip(known).zip(checksums);
            kinds.try_for_each(|((kind, known), checksums)| update(draft, kind, &known, checksums))
        })?;
        Ok(())
    }

    /// Keeps the text of a complete block.
    pub fn store(&self, transaction: &mut Transaction, text: &str) -> Result<()> {
        let document_id = &self.binding.document_id;
        let known = stored::get(transaction.state(), document_id).map_or("", StoredStream::text);
        let (mode, key, text) = match self.replace {
            true if known == text => return Ok(()),
            true => (PatchMode::ShallowMerge, TEXT.to_owned(), text.into()),
            // An edited text may have lost its last line end.
            false if known.is_empty() || known.ends_with('\n') => {
                (PatchMode::Append, format!("/{TEXT}"), text.into())
            }
            false => (
                PatchMode::Append,
                format!("/{TEXT}"),
                Json::from(&*format!("\n{text}")),
            ),
        };
        let patch = Patch {
            patch: Object::from_iter([(key, text)]).into(),
            mode: Some(mode),
            ..Patch::default()
        };
        transaction.patch(document_id, &patch).map(drop)
    }
}

/// Those of `owned` that are not as the registry has them. If it `lists_all` that the scene's
/// runs built, then one that it lacks is someone else's work.
fn edited_since_run(
    stream: Option<&StoredStream>,
    lists_all: bool,
    timeline: &Timeline,
    owned: &Entities,
) -> Vec<Id> {
    let registered = KINDS.map(|kind| stream?.registered(kind));
    let edited = timeline.checksums(owned).filter(|(kind, id, checksum)| {
        let then = registered[*kind].and_then(|checksums| checksums.child(id));
        then.map_or(lists_all, |then| *then != Json::from(*checksum))
    });
    edited.map(|(_, id, _)| id.clone()).collect()
}

fn register(draft: &mut Draft, members: &Object) -> Result<()> {
    let registry = Pointer::ROOT.key(REGISTRY);
    if draft.shape(&registry).is_none() {
        return draft.put(registry, members.clone().into());
    }
    let mut members = members.iter();
    members.try_for_each(|(key, value)| draft.put(registry.key(key), value.clone()))
}

/// Puts `checksums` in place of the `known` entries of one kind, with edits that follow the change.
fn update(draft: &mut Draft, kind: &str, known: &[Id], checksums: Object) -> Result<()> {
    let path = Pointer::ROOT.key(REGISTRY).key(kind);
    // The entries are not held on to, or the first edit would have to copy them all.
    let has_entries = |entries: Json| entries.as_object().is_some_and(|it| !it.is_empty());
    if !draft.get(&path).is_some_and(has_entries) {
        return draft.put(path, checksums.into());
    }
    for id in known.iter().filter(|id| checksums.get(id).is_none()) {
        if draft.shape(&path.key(id)).is_some() {
            draft.apply(Edit::Remove(path.key(id)))?;
        }
    }
    for (id, checksum) in checksums.iter() {
        if draft.get(&path.key(id)).as_ref() != Some(checksum) {
            draft.put(path.key(id), checksum.clone())?;
        }
    }
    Ok(())
}
