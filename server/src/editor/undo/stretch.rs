//! A step as stretches: for each scene, its runs of events that no one else's interrupts.

use std::any::Any;
use std::sync::Arc;

use compact_str::CompactString;

use super::json;
use crate::document::{Document, Json, Object, Pointer};
use crate::editor::compositions::{FIRST, Site};
use crate::error::{Code, Error, Result};
use crate::store::{Scene, Transaction};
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
}

pub fn take_back(transaction: &mut Transaction, stretches: &[Stretch], force: bool) -> Result<()> {
    // Deletions last: deleting a stored stream changes the timelines in which it owns anything.
    let deletes = |stretch: &&Stretch| stretch.before.is_none() && !stretch.is_first_composition();
    let (deletions, others): (Vec<_>, Vec<_>) = stretches.iter().rev().partition(deletes);
    let mut ordered = others.into_iter().chain(deletions);
    ordered.try_for_each(|stretch| stretch.take_back(transaction, force))
}

impl Stretch {
    /// About the bytes that taking it back works through.
    pub fn size(&self) -> usize {
        let scenes = self.before.iter().chain(&self.after);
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
        if let (Some((schema, before)), Some(after), Some(now)) = (before, &self.after, &now)
            && schema == after.schema
            && schema == now.schema
        {
            return take_back_edits(transaction, before, after, force);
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

fn take_back_edits(
    transaction: &mut Transaction,
    before: &dyn Document,
    after: &Scene,
    force: bool,
) -> Result<()> {
    let id = &after.id;
    let timelines = (before as &dyn Any)
        .downcast_ref::<Timeline>()
        .zip(after.document::<Timeline>());
    let mut keys = SETTINGS.to_vec();
    if let Some((before, after)) = timelines {
        Site::of(id).edit(transaction, |timeline| {
            timeline.revert(before, after, force)
        })?;
        // Unless it is fixed, the duration follows from the clips.
        keys.extend(before.fixed_duration.then_some("duration"));
    }
    let view = |document: &dyn Document| {
        let member = |key: &&'static str| Some((*key, document.get(&Pointer::ROOT.key(key))?));
        match timelines {
            Some(_) => Object::from_iter(keys.iter().filter_map(member)).into(),
            None => whole(document),
        }
    };
    let now = &*transaction.state().scene(id)?.content;
    let edits = json::reversal(&view(before), &view(&*after.content), &view(now), force);
    let edits =
        edits.map_err(|path| conflict(format!("{path} of scene \"{id}\" has changed since")))?;
    if !edits.is_empty() {
        transaction.draft(id, |draft| {
            edits.into_iter().try_for_each(|edit| draft.apply(edit))
        })?;
    }
    Ok(())
}

fn whole(document: &dyn Document) -> Json {
    document.get(&Pointer::ROOT).unwrap_or_default()
}

fn conflict(message: String) -> Error {
    Error::new(Code::FailedPrecondition, "STEP_CONFLICT", message)
}
