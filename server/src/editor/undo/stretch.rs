//! A step as stretches: for each scene, its runs of events that no one else's interrupts.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;

use super::json::{self, Piece, Rewrites};
use crate::document::{Document, Edit, Json, Object, Pointer};
use crate::editor::compositions::{FIRST, Site};
use crate::error::{Code, Error, Result};
use crate::store::{Scene, State, Transaction};
use crate::timeline::Timeline;

/// The members of a timeline that no tool changes, but a patch may.
const SETTINGS: [&str; 6] = [
    "name",
    "width",
    "height",
    "frameRate",
    "background",
    "fixedDuration",
];

/// A scene before and after some events. `None`: it did not exist.
pub struct Stretch {
    pub scene_id: CompactString,
    pub before: Option<Arc<Scene>>,
    pub after: Option<Arc<Scene>>,
    /// That of one of its events.
    pub revision: u64,
    /// In place of `before` and `after`, for plain JSON that stayed: its schema, and what differs.
    pub pieces: Option<(CompactString, Vec<Piece>)>,
}

pub fn take_back(
    transaction: &mut Transaction,
    stretches: &[Stretch],
    rewrites: &HashMap<CompactString, Rewrites>,
    force: bool,
) -> Result<()> {
    // Deletions last: deleting a stored stream changes the timelines in which it owns anything.
    let deletes = |stretch: &&Stretch| {
        stretch.pieces.is_none() && stretch.before.is_none() && !stretch.is_first_composition()
    };
    let (deletions, others): (Vec<_>, Vec<_>) = stretches.iter().rev().partition(deletes);
    // A scene's pieces go back together, in one event.
    let mut waiting: BTreeMap<&CompactString, Vec<&Stretch>> = BTreeMap::new();
    let together = |transaction: &mut Transaction, id: &CompactString, stretches: &[&Stretch]| {
        take_back_pieces(transaction, id, stretches, rewrites.get(id), force)
    };
    for stretch in others {
        let id = &stretch.scene_id;
        if stretch.pieces.is_some() {
            waiting.entry(id).or_default().push(stretch);
        } else {
            waiting
                .remove(id)
                .map_or(Ok(()), |later| together(transaction, id, &later))?;
            stretch.take_back(transaction, force)?;
        }
    }
    waiting
        .iter()
        .try_for_each(|(id, stretches)| together(transaction, id, stretches))?;
    deletions
        .into_iter()
        .try_for_each(|stretch| stretch.take_back(transaction, force))
}

fn take_back_pieces(
    transaction: &mut Transaction,
    id: &str,
    stretches: &[&Stretch],
    rewrites: Option<&Rewrites>,
    force: bool,
) -> Result<()> {
    let changes = stretches
        .iter()
        .filter_map(|stretch| stretch.pieces.as_ref());
    let now = transaction.state().get(id);
    let Some(now) = now.filter(|now| changes.clone().all(|(schema, _)| *schema == now.schema))
    else {
        // Someone has deleted it since, and that stands.
        return force.ok_or_else(|| conflict(format!("scene \"{id}\" has been deleted since")));
    };
    let (pieces, none) = (changes.flat_map(|(_, pieces)| pieces), Rewrites::default());
    let edits = json::reversal(
        pieces,
        whole(&*now.content),
        rewrites.unwrap_or(&none),
        force,
    );
    apply(transaction, id, edits)
}

fn apply(transaction: &mut Transaction, id: &str, edits: Result<Vec<Edit>, Pointer>) -> Result<()> {
    let edits =
        edits.map_err(|path| conflict(format!("{path} of scene \"{id}\" has changed since")))?;
    if !edits.is_empty() {
        transaction.draft(id, |draft| {
            edits.into_iter().try_for_each(|edit| draft.apply(edit))
        })?;
    }
    Ok(())
}

impl Stretch {
    /// Keeps only what differs, if it is plain JSON. Timelines share what they have in common.
    pub fn reduce(&mut self) {
        if let (Some(before), Some(after)) = (&self.before, &self.after)
            && before.schema == after.schema
            && after.document::<Timeline>().is_none()
        {
            let pieces = json::pieces(
                &whole(&*before.content),
                &whole(&*after.content),
                self.revision,
            );
            self.pieces = Some((after.schema.clone(), pieces));
            (self.before, self.after) = (None, None);
        }
    }

    /// About the bytes that taking it back works through.
    pub fn size(&self, state: &State) -> usize {
        let scenes = self
            .before
            .iter()
            .chain(&self.after)
            .chain(state.get(&self.scene_id));
        scenes.map(|scene| scene.content.size()).sum()
    }

    /// That one is shared by all who edit in the session, so it stays once it has been made.
    fn is_first_composition(&self) -> bool {
        self.scene_id == FIRST
            && self
                .after
                .as_ref()
                .is_some_and(|it| it.document::<Timeline>().is_some())
    }

    fn take_back(&self, transaction: &mut Transaction, force: bool) -> Result<()> {
        let id = &self.scene_id;
        let now = transaction.state().get(id).cloned();
        let blank;
        let before = match &self.before {
            None if self.is_first_composition() => {
                blank = Timeline::first();
                Some((crate::timeline::SCHEMA, &blank as &dyn Document))
            }
            before => before
                .as_ref()
                .map(|scene| (&*scene.schema, &*scene.content)),
        };
        if let (Some((_, before)), Some(after), Some(now)) = (before, &self.after, &now)
            && let Some(before) = (before as &dyn Any).downcast_ref()
            && let (Some(after), Some(_)) = (after.document(), now.document::<Timeline>())
        {
            return take_back_timeline(transaction, id, [before, after], force);
        }

        // The scene came, went or changed its schema, so it is judged and put back as a whole.
        let untouched = match (&self.after, &now) {
            (Some(after), Some(now)) => {
                Arc::ptr_eq(after, now)
                    || after.schema == now.schema && whole(&*after.content) == whole(&*now.content)
            }
            (after, now) => after.is_none() && now.is_none(),
        };
        match (before, &self.after, &now) {
            (None, None, _) => return Ok(()),
            _ if untouched => {}
            _ if !force => return Err(conflict(format!("scene \"{id}\" has changed since"))),
            // Someone has deleted it since, and that stands.
            (_, Some(_), None) => return Ok(()),
            _ => {}
        }
        if now.is_some() {
            transaction.delete(id, None)?;
        }
        if let Some((schema, before)) = before {
            transaction.create_document(Some(id), schema, before.share())?;
        }
        Ok(())
    }
}

fn take_back_timeline(
    transaction: &mut Transaction,
    id: &str,
    [before, after]: [&Timeline; 2],
    force: bool,
) -> Result<()> {
    Site::of(id).edit(transaction, |timeline| {
        timeline.revert(before, after, force)
    })?;
    // Unless it is fixed, the duration follows from the clips.
    let keys = SETTINGS
        .into_iter()
        .chain(before.fixed_duration.then_some("duration"));
    let settings = |document: &dyn Document| {
        let member = |key| Some((key, document.get(&Pointer::ROOT.key(key))?));
        Json::from(Object::from_iter(keys.clone().filter_map(member)))
    };
    let pieces = json::pieces(&settings(before), &settings(after), 0);
    // Settings are never appended to, so any difference is a rewrite.
    let now = settings(&*transaction.state().scene(id)?.content);
    let differing = json::pieces(&settings(after), &now, 1);
    apply(
        transaction,
        id,
        json::reversal(&pieces, now, &Rewrites::of(differing), force),
    )
}

fn whole(document: &dyn Document) -> Json {
    document.get(&Pointer::ROOT).unwrap_or_default()
}

fn conflict(message: String) -> Error {
    Error::new(Code::FailedPrecondition, "STEP_CONFLICT", message)
}
