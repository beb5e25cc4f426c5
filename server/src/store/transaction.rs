//! One commit in the making.
//!
//! Invariant: changes are made in place, and each leaves a way back. A transaction that is
//! dropped unfinished leaves the state as it found it.

use std::any::Any;
use std::mem;
use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::claims::Claims;
use super::rules::Patching;
use super::view::{Capture, Made, Views};
use super::{Event, EventKind, Handle, Note, Origin, Rules, Scene, State};
use crate::document::{
    Document, Draft, Json, Limits, PatchMode, Patcher, Pointer, Raw, Trail, to_text,
};
use crate::error::{Code, Error, Result};
use crate::id;

pub struct Transaction<'a> {
    state: &'a mut State,
    rules: &'a Rules,
    claims: &'a Claims,
    capture: Capture,
    agent_id: &'a str,
    timestamp: Timestamp,
    origin: Option<Arc<Origin>>,
    events: Vec<Event>,
    /// One for each event.
    ways_back: Vec<WayBack>,
    notes: Vec<Note>,
    /// What patches have written beyond their own text, as `copy` can.
    multiplied: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Patch {
    pub patch: Json,
    /// `None` for the patcher of the scene's schema.
    pub mode: Option<PatchMode>,
    pub expected_version: Option<u64>,
    /// Needs [`Turn::recall`](super::Turn::recall) before the transaction.
    pub base_version: Option<u64>,
}

/// A change made directly to a typed document, as strict RFC 6902 in both directions.
pub struct Authored {
    pub patch: String,
    pub inverse: String,
}

/// What takes one event back, for [`Transaction::invert`]. It can be stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inverse {
    Delete {
        scene_id: CompactString,
    },
    Create {
        scene_id: CompactString,
        schema: CompactString,
        content: Raw,
    },
    Edit {
        scene_id: CompactString,
        edits: Raw,
    },
}

enum WayBack {
    Slot(Option<Arc<Scene>>),
    Content {
        undo: Undo,
        revision: u64,
        updated_at: Timestamp,
    },
}

enum Undo {
    Trail(Trail),
    Text(String),
}

impl<'a> Transaction<'a> {
    pub(super) fn begin(
        state: &'a mut State,
        rules: &'a Rules,
        claims: &'a Claims,
        capture: Capture,
        agent_id: &'a str,
    ) -> Self {
        Self {
            state,
            rules,
            claims,
            capture,
            agent_id,
            timestamp: Timestamp::now(),
            origin: None,
            events: Vec::new(),
            ways_back: Vec::new(),
            notes: Vec::new(),
            multiplied: 0,
        }
    }

    /// The scenes with this transaction's changes, and the notes without.
    pub fn state(&self) -> &State {
        self.state
    }

    pub fn agent_id(&self) -> &str {
        self.agent_id
    }

    /// The session's revision, were the transaction to end now.
    pub fn revision(&self) -> u64 {
        self.state.revision() + u64::from(!self.events.is_empty())
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Marks the events from here on as a tool's.
    pub fn set_origin(&mut self, origin: Origin) {
        self.origin = Some(Arc::new(origin));
    }

    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
    }

    /// Runs part of the transaction. If that fails, it alone is taken back.
    pub fn attempt<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (events, notes) = (self.events.len(), self.notes.len());
        part(self)
            .and_then(|value| self.check_nesting(events).map(|()| value))
            .inspect_err(|_| {
                self.notes.truncate(notes);
                self.take_back(events);
            })
    }

    /// Creates a scene, under a new id unless one is given.
    pub fn create(
        &mut self,
        scene_id: Option<&str>,
        schema: &str,
        content: Json,
    ) -> Result<Handle> {
        id::check_label("schema", schema)?;
        let limits = self.rules.limits;
        limits.check_size(content.text_len())?;
        limits.check_depth(&Pointer::ROOT, &content)?;
        let content = self.rules.open(schema, content)?;
        self.create_document(scene_id, schema, content)
    }

    /// Creates a scene from a document of the type that its schema has.
    pub fn create_document(
        &mut self,
        scene_id: Option<&str>,
        schema: &str,
        content: Box<dyn Document>,
    ) -> Result<Handle> {
        let id = match scene_id {
            Some(id) => id::check("scene_id", id).map(|()| id.into())?,
            None => loop {
                let id = id::generate_scene_id();
                if self.state.slot(&id).is_none() {
                    break id;
                }
            },
        };
        if self.state.get(&id).is_some() {
            let message = format!("scene \"{id}\" already exists; patch it, or choose another id");
            return Err(
                Error::new(Code::AlreadyExists, "SCENE_EXISTS", message).with("scene_id", id)
            );
        }
        self.rules.limits.check_size(content.size())?;
        let version = self.state.slot(&id).map_or(0, |scene| scene.version) + 1;
        let handle = Handle {
            id,
            schema: schema.into(),
            version,
        };
        let event = self.event(EventKind::Created, handle, content.to_text());
        let previous = self.state.replace(&event, content);
        Ok(self.push(event, WayBack::Slot(previous)))
    }

    pub fn delete(&mut self, scene_id: &str, expected_version: Option<u64>) -> Result<Handle> {
        let scene = self.state.scene(scene_id)?.clone();
        scene.check_version(expected_version)?;
        let handle = Handle {
            version: scene.version + 1,
            ..scene.handle()
        };
        let event = self.event(EventKind::Deleted, handle, "null".to_owned());
        let previous = self.state.replace(&event, Box::new(Json::Null));
        let handle = self.push(event, WayBack::Slot(previous));
        if let Some(schema) = self.rules.schema(&scene.schema) {
            schema.on_delete(self, &scene)?;
        }
        Ok(handle)
    }

    pub fn patch(&mut self, scene_id: &str, patch: &Patch) -> Result<Handle> {
        let scene = self.state.scene(scene_id)?;
        scene.check_version(patch.expected_version)?;
        let patching = self.rules.patching(&scene.schema, patch.mode);
        let (patcher, mode): (&dyn Patcher, _) = match &patching {
            Patching::Mode(mode) => (mode, Some(*mode)),
            Patching::Custom(patcher) => (&**patcher, None),
        };
        // Whatever the mode makes of it, the patch itself has to be read back one day.
        Limits {
            depth: self.rules.limits.depth + 2,
            ..Limits::NONE
        }
        .check_depth(&Pointer::ROOT, &patch.patch)?;

        let (claims, agent_id) = (self.claims, self.agent_id);
        // Every version of a scene that this transaction created is its own.
        let is_new = scene.revision > self.state.revision() && !claims.tracks(scene_id);
        let check_claims = |scene: &Scene, mode, touching: &Json| match patch.base_version {
            Some(base) if !is_new => claims.check(scene, base, agent_id, mode, touching),
            _ => Ok(()),
        };
        // Before applying, since a clash is often why a patch no longer applies.
        if let Some(mode) = mode {
            check_claims(scene, mode, &patch.patch)?;
        }
        let limits = self.rules.limits;
        limits.check_written(self.multiplied)?;
        let trail = self.state.modify(scene_id, |scene| {
            let content = &mut *scene.content;
            let trail = Draft::run(content, limits, |draft| patcher.patch(draft, &patch.patch))?;
            if mode.is_none()
                && patch.base_version.is_some()
                && let Err(clash) =
                    check_claims(scene, PatchMode::JsonPatch, &Json::of(trail.edits()))
            {
                return trail.take_back(&mut *scene.content).and(Err(clash));
            }
            Ok(trail)
        })?;
        self.multiplied += trail.written().saturating_sub(patch.patch.text_len());
        let edits = (mode.is_none() || trail.was_normalized()).then(|| to_text(trail.edits()));
        self.patched(
            scene_id,
            mode,
            patch.patch.to_text(),
            edits,
            Undo::Trail(trail),
        )
    }

    /// Lets `change` work on a typed document in place. It must be all or nothing, and say
    /// what it did, if anything. It can read the other scenes.
    pub fn edit<D: Document, T>(
        &mut self,
        scene_id: &str,
        change: impl FnOnce(&mut D, &State) -> Result<(T, Option<Authored>)>,
    ) -> Result<T> {
        let swap = |state: &mut State, content: Box<dyn Document>| {
            state.modify(scene_id, |scene| {
                Ok(mem::replace(&mut scene.content, content))
            })
        };
        let mut content = swap(self.state, Box::new(Json::Null))?;
        let size = content.size();
        let outcome = match (&mut *content as &mut dyn Any).downcast_mut() {
            Some(document) => change(document, self.state),
            None => Err(Error::new(
                Code::FailedPrecondition,
                "WRONG_SCHEMA",
                format!("scene \"{scene_id}\" has another schema than this call works on"),
            )),
        };
        let grown = Some(content.size()).filter(|&after| after > size);
        swap(self.state, content)?;

        let (value, authored) = outcome?;
        if let Some(Authored { patch, inverse }) = authored {
            let events = self.events.len();
            self.patched(
                scene_id,
                Some(PatchMode::JsonPatch),
                patch,
                None,
                Undo::Text(inverse),
            )?;
            let within = grown.map_or(Ok(()), |size| self.rules.limits.check_size(size));
            within.inspect_err(|_| self.take_back(events))?;
        }
        Ok(value)
    }

    /// What takes back the events so far, to be applied last first.
    pub fn inverses(&self) -> Vec<Inverse> {
        let inverse = |(event, way_back): (&Event, &WayBack)| {
            let scene_id = event.handle.id.clone();
            match way_back {
                WayBack::Slot(Some(scene)) if !scene.deleted => Inverse::Create {
                    scene_id,
                    schema: scene.schema.clone(),
                    content: Raw::from_json(scene.content.to_text()),
                },
                WayBack::Slot(_) => Inverse::Delete { scene_id },
                WayBack::Content {
                    undo: Undo::Trail(trail),
                    ..
                } => Inverse::Edit {
                    scene_id,
                    edits: Raw::from_json(trail.inverse_text()),
                },
                WayBack::Content {
                    undo: Undo::Text(text),
                    ..
                } => Inverse::Edit {
                    scene_id,
                    edits: Raw::from_json(text.clone()),
                },
            }
        };
        self.events
            .iter()
            .zip(&self.ways_back)
            .map(inverse)
            .collect()
    }

    /// Applies an inverse as a new event.
    pub fn invert(&mut self, inverse: &Inverse) -> Result<Handle> {
        match inverse {
            Inverse::Delete { scene_id } => self.delete(scene_id, None),
            Inverse::Create {
                scene_id,
                schema,
                content,
            } => self.create(Some(scene_id), schema, Json::parse(content.get())?),
            Inverse::Edit { scene_id, edits } => {
                let edits = Json::parse(edits.get())?;
                self.draft(scene_id, |draft| draft.replay(&edits))
            }
        }
    }

    /// Lets `change` edit a scene through the patch engine, and journals that as RFC 6902.
    pub fn draft(
        &mut self,
        scene_id: &str,
        change: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<Handle> {
        let limits = self.rules.limits;
        let (delta, trail) = self.state.modify(scene_id, |scene| {
            let trail = Draft::run(&mut *scene.content, limits, change)?;
            Ok((trail.strict_delta(&*scene.content), trail))
        })?;
        self.patched(
            scene_id,
            Some(PatchMode::JsonPatch),
            delta,
            None,
            Undo::Trail(trail),
        )
    }

    /// Records a patch that has been applied.
    fn patched(
        &mut self,
        scene_id: &str,
        mode: Option<PatchMode>,
        patch: String,
        edits: Option<String>,
        undo: Undo,
    ) -> Result<Handle> {
        let (next, now, capture) = (self.state.revision() + 1, self.timestamp, &mut self.capture);
        let (handle, views, revision, updated_at) = self.state.modify(scene_id, |scene| {
            let made = match &undo {
                Undo::Trail(trail) => Made::Edits(trail),
                Undo::Text(_) => Made::Delta(&patch),
            };
            let views = capture.views(made, &*scene.content);
            let (revision, updated_at) = (scene.revision, scene.updated_at);
            scene.stamp(scene.version + 1, next, now);
            Ok((scene.handle(), views, revision, updated_at))
        })?;
        let event = Event {
            mode,
            edits,
            views,
            ..self.event(EventKind::Patched, handle, patch)
        };
        Ok(self.push(
            event,
            WayBack::Content {
                undo,
                revision,
                updated_at,
            },
        ))
    }

    fn event(&self, kind: EventKind, handle: Handle, patch: String) -> Event {
        Event {
            kind,
            handle,
            revision: self.state.revision() + 1,
            agent_id: self.agent_id.into(),
            timestamp: self.timestamp,
            origin: self.origin.clone(),
            mode: None,
            patch,
            edits: None,
            position: 0,
            views: Views::default(),
        }
    }

    fn push(&mut self, event: Event, way_back: WayBack) -> Handle {
        let handle = event.handle.clone();
        self.events.push(event);
        self.ways_back.push(way_back);
        handle
    }

    fn check_nesting(&self, from_event: usize) -> Result<()> {
        super::nesting::check(self.state, self.rules, &self.events[from_event..])
    }

    /// Takes back all but the first `keep` events.
    fn take_back(&mut self, keep: usize) {
        let undone = self.events.drain(keep..).zip(self.ways_back.drain(keep..));
        for (Event { handle, .. }, way_back) in undone.rev() {
            let outcome = match way_back {
                WayBack::Slot(previous) => {
                    self.state.swap(&handle.id, previous);
                    Ok(())
                }
                WayBack::Content {
                    undo,
                    revision,
                    updated_at,
                } => self.state.modify(&handle.id, |scene| {
                    scene.stamp(handle.version - 1, revision, updated_at);
                    undo.apply(&mut *scene.content)
                }),
            };
            if let Err(error) = outcome {
                tracing::error!(%error, scene = %handle.id, "a rollback failed");
                self.state.unsound = true;
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.events.is_empty() && self.notes.is_empty()
    }

    /// Keeps the changes, and encodes them as the next entry. Returns its events, and the
    /// content that they displaced, which may take a while to free.
    pub(super) fn finish(mut self, out: &mut Vec<u8>) -> (Vec<Event>, impl Send + use<>) {
        let mut events = mem::take(&mut self.events);
        self.state.record(&mut events, &self.notes, out);
        (events, mem::take(&mut self.ways_back))
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.take_back(0);
    }
}

impl Undo {
    fn apply(self, document: &mut dyn Document) -> Result<()> {
        match self {
            Self::Trail(trail) => trail.take_back(document),
            Self::Text(text) => {
                let edits = Json::parse(&text)?;
                Draft::run(document, Limits::NONE, |draft| draft.replay(&edits)).map(drop)
            }
        }
    }
}
