//! A session's state at one point of its journal, and how an entry moves it on.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use jiff::Timestamp;

use super::Rules;
use super::entry::{self, Entry, Event, EventKind};
use super::notes::{Note, Noted, Notes, Space};
use super::scene::{Back, Scene};
use super::view::{Capture, Made};
use crate::document::{Document, Draft, Json, Limits, Patcher};
use crate::error::{Code, Error, Result};
use crate::id;
use crate::journal::{Mark, Position, Summary, damaged};

/// Clones share their scenes until one is written.
#[derive(Clone, Default)]
pub struct State {
    pub(super) mark: Mark,
    pub(super) updated_at: Timestamp,
    /// False before the first entry, and after the session's deletion.
    pub(super) exists: bool,
    /// It may differ from what the journal says, and has to be loaded again.
    pub(super) unsound: bool,
    pub(super) notes: Notes,
    /// Deleted ones too.
    scenes: HashMap<CompactString, Arc<Scene>>,
    /// The live scenes by ordinal.
    order: BTreeMap<u64, CompactString>,

    content_bytes: usize,
}

impl State {
    /// The latest commit.
    pub fn revision(&self) -> u64 {
        self.mark.revision
    }

    /// Whether the session has begun, and not been deleted since.
    pub fn exists(&self) -> bool {
        self.exists
    }

    /// Where its journal ends.
    pub fn position(&self) -> Position {
        self.mark.position
    }

    pub fn get(&self, scene_id: &str) -> Option<&Arc<Scene>> {
        self.scenes.get(scene_id).filter(|scene| !scene.deleted)
    }

    pub fn scene(&self, scene_id: &str) -> Result<&Arc<Scene>> {
        self.get(scene_id).ok_or_else(|| self.not_found(scene_id))
    }

    /// The live scenes, oldest first.
    pub fn scenes(&self) -> impl Iterator<Item = &Arc<Scene>> {
        self.scenes_after(0)
    }

    pub fn note(&self, space: Space, key: &str) -> Option<&Noted> {
        self.notes.get(space, key)
    }

    /// The keys of a space, the least recently written first.
    pub fn notes(&self, space: Space) -> impl DoubleEndedIterator<Item = &Noted> {
        self.notes.of(space)
    }

    pub(super) fn scenes_after(&self, ordinal: u64) -> impl Iterator<Item = &Arc<Scene>> {
        let ids = self.order.range(ordinal.saturating_add(1)..);
        ids.filter_map(|(_, id)| self.scenes.get(id))
    }

    /// Live or deleted, in no order.
    pub(super) fn all_scenes(&self) -> impl ExactSizeIterator<Item = &Arc<Scene>> {
        self.scenes.values()
    }

    /// The scene under an id, live or deleted.
    pub(super) fn slot(&self, scene_id: &str) -> Option<&Arc<Scene>> {
        self.scenes.get(scene_id)
    }

    /// A scene that is live or ever was.
    pub(super) fn ever(&self, scene_id: &str) -> Result<&Arc<Scene>> {
        self.remembered(scene_id)
            .ok_or_else(|| self.not_found(scene_id))
    }

    /// Not one from before the session's deletion, of which only the version is left.
    fn remembered(&self, scene_id: &str) -> Option<&Arc<Scene>> {
        self.slot(scene_id)
            .filter(|scene| !scene.deleted || scene.links.latest().is_some())
    }

    fn not_found(&self, scene_id: &str) -> Error {
        if let Err(invalid) = id::check("scene_id", scene_id) {
            return invalid;
        }
        let message = match self.remembered(scene_id) {
            Some(scene) => format!(
                "scene \"{scene_id}\" was deleted; RevertScene to version {} brings it back, \
                 unless that has been compacted",
                scene.version - 1
            ),
            None => format!(
                "this session has no scene \"{scene_id}\"; list its scenes to see their ids"
            ),
        };
        Error::new(Code::NotFound, "SCENE_NOT_FOUND", message).with("scene_id", scene_id)
    }

    pub(super) fn summary(&self) -> Summary {
        Summary {
            revision: self.mark.revision,
            scenes: self.order.len() as u32,
            updated_at: self.updated_at,
        }
    }

    /// About the size of its snapshot.
    pub(super) fn bytes(&self) -> usize {
        self.content_bytes + self.scenes.len() * 200 + self.notes.bytes()
    }

    /// Puts a scene in its slot or empties the slot, and returns what was there.
    pub(super) fn swap(&mut self, scene_id: &str, scene: Option<Arc<Scene>>) -> Option<Arc<Scene>> {
        let previous = self.scenes.remove(scene_id);
        if let Some(previous) = &previous {
            if !previous.deleted {
                self.order.remove(&previous.ordinal);
            }
            self.content_bytes = self.content_bytes.saturating_sub(previous.content.size());
        }
        if let Some(scene) = scene {
            if !scene.deleted {
                self.order.insert(scene.ordinal, scene.id.clone());
            }

            self.content_bytes += scene.content.size();
            self.scenes.insert(scene.id.clone(), scene);
        }
        previous
    }

    /// Applies a creation or a deletion, and returns the scene that it displaced.
    pub(super) fn replace(
        &mut self,
        event: &Event,
        content: Box<dyn Document>,
    ) -> Option<Arc<Scene>> {
        let previous = self.scenes.get(&event.handle.id);
        let deleted = event.kind == EventKind::Deleted;
        let (created_at, ordinal) = match previous.filter(|_| deleted) {
            Some(previous) => (previous.created_at, previous.ordinal),
            // From the live scenes alone, so that a replay gives the same page tokens.
            None => (
                event.timestamp,
                self.order.keys().next_back().unwrap_or(&0) + 1,
            ),
        };
        let scene = Scene {
            id: event.handle.id.clone(),
            schema: event.handle.schema.clone(),
            version: event.handle.version,
            revision: event.revision,
            created_at,
            updated_at: event.timestamp,
            content,
            deleted,
            ordinal,
            links: previous
                .map(|scene| scene.links.clone())
                .unwrap_or_default(),
        };
        self.swap(&event.handle.id, Some(Arc::new(scene)))
    }

    /// Changes a live scene in place.
    pub(super) fn modify<T>(
        &mut self,
        scene_id: &str,
        change: impl FnOnce(&mut Scene) -> Result<T>,
    ) -> Result<T> {
        let Some(scene) = self.scenes.get_mut(scene_id).filter(|scene| !scene.deleted) else {
            return Err(self.not_found(scene_id));
        };
        let scene = Arc::make_mut(scene);
        let before = scene.content.size();
        let outcome = change(scene);
        self.content_bytes = (self.content_bytes + scene.content.size()).saturating_sub(before);
        outcome
    }

    /// Applies a journaled event to its scene.
    pub(super) fn apply(
        &mut self,
        event: &mut Event,
        rules: &Rules,
        capture: &mut Capture,
    ) -> Result<()> {
        let id = &event.handle.id;
        let known = self.scenes.get(id);
        let follows = known.is_none_or(|scene| scene.version + 1 == event.handle.version)
            && known.is_none_or(|scene| scene.deleted) == (event.kind == EventKind::Created);
        if !follows {
            return Err(damaged(format!(
                "an event of scene \"{id}\" is out of order"
            )));
        }
        let applied = Json::parse(event.edits.as_ref().unwrap_or(&event.patch)).and_then(|patch| {
            match event.kind {
                EventKind::Created => {
                    drop(self.replace(event, rules.open(&event.handle.schema, patch)?))
                }
                EventKind::Deleted => drop(self.replace(event, Box::new(Json::Null))),
                EventKind::Patched => {
                    event.views = self.modify(&event.handle.id, |scene| {
                        let trail = Draft::run(&mut *scene.content, Limits::NONE, |draft| {
                            match event.mode.filter(|_| event.edits.is_none()) {
                                Some(mode) => mode.patch(draft, &patch),
                                None => draft.replay(&patch),
                            }
                        })?;
                        scene.stamp(event.handle.version, event.revision, event.timestamp);
                        Ok(capture.views(Made::Edits(&trail), &*scene.content))
                    })?;
                }
            }
            Ok(())
        });
        applied.map_err(|error| damaged(format!("an event does not apply ({error})")))
    }

    /// Applies the entry that follows this state, and captures views of the `watched` scenes.
    pub(super) fn replay(
        &mut self,
        entry: &mut Entry,
        rules: &Rules,
        mut capture: Capture,
        watched: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for event in &mut entry.events {
            if event.revision != self.mark.revision + 1 {
                let (found, last) = (event.revision, self.mark.revision);
                return Err(damaged(format!("revision {found} follows revision {last}")));
            }
            let none = &mut Capture::default();
            let capture = if watched(&event.handle.id) {
                &mut capture
            } else {
                none
            };
            self.apply(event, rules, capture)?;
            self.link(event);
        }
        self.advance(entry.events.last(), &entry.notes, entry.end);
        Ok(())
    }

    /// Encodes events that have been applied, and notes, as the next entry.
    pub(super) fn record(&mut self, events: &mut [Event], notes: &[Note], out: &mut Vec<u8>) {
        let (offset, count) = (out.len(), events.len());
        let position = |state: &Self, out: &[u8]| state.mark.position + (out.len() - offset) as u64;
        for (index, event) in events.iter_mut().enumerate() {
            event.position = position(self, out);
            let back = self.link(event);
            entry::write_event(out, event, back, (index + 1 == count).then_some(notes));
        }
        if events.is_empty() {
            entry::write_notes(out, self.mark.revision, notes);
        }
        self.advance(events.last(), notes, position(self, out));
    }

    fn link(&mut self, event: &Event) -> Back {
        let scene = self.scenes.get_mut(&event.handle.id).map(Arc::make_mut);
        let back = scene.map(|scene| scene.links.push(event.handle.version, event.position));
        back.unwrap_or_default()
    }

    fn advance(&mut self, last_event: Option<&Event>, notes: &[Note], end: Position) {
        for note in notes {
            self.notes.apply(note, self.mark.position);
        }
        if let Some(event) = last_event {
            (self.mark.revision, self.updated_at) = (event.revision, event.timestamp);
        }
        (self.mark.position, self.exists) = (end, true);
    }
}
