//! A session's past, read from its journal. Every method blocks.
//!
//! Invariant: the cost of a read follows what it returns and the distance to the nearest
//! snapshot, never the length of the history.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::reader::{Reader, ends_early, locate};
use super::scene::{Links, Scene};
use super::snapshot::Part;
use super::view::Capture;
use super::{Entry, Event, EventKind, Noted, Rules, Space, State, snapshot};
use crate::document::{Json, Raw};
use crate::error::{Code, Error, Result};
use crate::journal::{Log, Mark, Position, Snapshot, compacted, damaged};

/// Past states kept for readers that move forward: slow watchers, and history sliders.
const STATES_KEPT: usize = 4;
const STATES_KEPT_FOR: Duration = Duration::from_secs(3);

pub struct History {
    pub(super) log: Arc<dyn Log>,
    pub(super) rules: Arc<Rules>,
    states: Recent,
    /// States without content.
    outlines: Recent,
}

#[derive(Default)]
struct Recent(Mutex<Vec<(State, Instant)>>);

impl Recent {
    /// The latest that lies from `nearest` up to `revision`.
    fn take(&self, nearest: Mark, revision: u64) -> Option<State> {
        let mut recent = self.0.lock();
        let marks = recent.iter().map(|(state, _)| state.mark).enumerate();
        let closest = marks
            .filter(|(_, mark)| mark.revision <= revision && *mark >= nearest)
            .max_by_key(|(_, mark)| *mark);
        closest.map(|(index, _)| recent.remove(index).0)
    }

    fn keep(&self, state: State) {
        let mut recent = self.0.lock();
        recent.push((state, Instant::now()));
        let dropped = (recent.len() > STATES_KEPT).then(|| recent.remove(0));
        drop((recent, dropped));
    }

    fn drop_unused(&self) {
        let mut recent = self.0.lock();
        let unused = recent.partition_point(|(_, kept)| kept.elapsed() > STATES_KEPT_FOR);
        let dropped: Vec<_> = recent.drain(..unused).collect();
        drop((recent, dropped));
    }
}

impl History {
    pub(super) fn new(log: Arc<dyn Log>, rules: Arc<Rules>) -> Self {
        Self {
            log,
            rules,
            states: Recent::default(),
            outlines: Recent::default(),
        }
    }

    /// The durable entries that start from `first` up to and including `last`.
    pub fn entries(&self, first: Position, last: Position) -> impl Iterator<Item = Result<Entry>> {
        let mut reader = Reader::new(&*self.log);
        let mut next = Some(first);
        std::iter::from_fn(move || {
            let entry = reader.whole_entry(next.take().filter(|&next| next <= last)?);
            next = entry.as_ref().ok().map(|entry| entry.end);
            Some(entry)
        })
    }

    /// The details of the notes under a key, oldest first.
    pub fn details(&self, space: Space, noted: &Noted) -> Result<Vec<Raw>> {
        let mut details = Vec::new();
        for entry in self.entries(noted.first, noted.last) {
            let notes = entry?.notes.into_iter();
            let notes = notes.filter(|it| it.space == space && it.key.as_ref() == Some(&noted.key));
            details.extend(notes.filter_map(|note| note.detail));
        }
        Ok(details)
    }

    /// Shows `each` the same entries as [`entries`](Self::entries), with the state before
    /// each one. Returns the state after the last. Only the `chosen` scenes have their content.
    pub fn retrace(
        &self,
        first: Position,
        last: Position,
        chosen: &dyn Fn(&str) -> bool,
        mut each: impl FnMut(&State, &Entry),
    ) -> Result<State> {
        let part = Some(Part::Contents(chosen));
        let mut state = self.nearest_state(|mark| mark.position <= first, part)?;
        for entry in self.entries(state.mark.position, last) {
            let entry = entry?;
            if entry.start >= first {
                each(&state, &entry);
            }
            self.replay_chosen(&mut state, entry, chosen)?;
        }
        Ok(state)
    }

    /// Reads again if a compaction took away what `read` had started from. What it is after
    /// may well be kept.
    pub(super) fn steadily<T>(&self, read: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            let base = self.log.base();
            let outcome = read();
            if outcome.is_ok() || self.log.base() == base {
                return outcome;
            }
        }
    }

    /// The marks that have a snapshot, newest first, down to the base.
    fn marks(&self) -> Result<impl Iterator<Item = Mark>> {
        let snapshots = self.log.snapshots()?;
        Ok(snapshots.into_iter().rev().chain([self.log.base()]))
    }

    fn open_snapshot(&self, mark: Mark, part: Option<Part>) -> Result<State> {
        let bytes = self.log.load_snapshot(mark)?;
        snapshot::decode(&Snapshot { mark, bytes }, &self.rules, part)
    }

    /// The state of the newest sound snapshot that `accept` takes.
    pub(super) fn nearest_state(
        &self,
        accept: impl Fn(Mark) -> bool,
        part: Option<Part>,
    ) -> Result<State> {
        for mark in self.marks()?.filter(|mark| accept(*mark)) {
            match self.open_snapshot(mark, part) {
                Err(error) if error.code() == Code::DataLoss && mark != self.log.base() => {
                    tracing::warn!(revision = mark.revision, "passing over an unsound snapshot");
                }
                state => return state,
            }
        }
        Err(compacted(self.log.base()))
    }

    /// Replays every whole entry after `state`, and shows `each` the state after it.
    pub(super) fn replay_rest(
        &self,
        state: &mut State,
        mut each: impl FnMut(&State),
    ) -> Result<()> {
        let mut reader = Reader::new(&*self.log);
        while let Some(mut entry) = reader.entry(state.mark.position)? {
            self.replay(state, &mut entry)?;
            each(state);
        }
        Ok(())
    }

    pub(super) fn replay(&self, state: &mut State, entry: &mut Entry) -> Result<()> {
        let replayed = state.replay(entry, &self.rules, Capture::default(), |_| false);
        replayed.map_err(|error| locate(error, entry.start))
    }

    /// As [`replay`](Self::replay), for a state that is only [`Part::Contents`].
    fn replay_chosen(
        &self,
        state: &mut State,
        mut entry: Entry,
        chosen: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let revision = entry.events.last().map(|event| event.revision);
        for event in entry.events.extract_if(.., |it| !chosen(&it.handle.id)) {
            if event.kind == EventKind::Patched {
                let stamp = |scene: &mut Scene| {
                    scene.stamp(event.handle.version, event.revision, event.timestamp);
                    Ok(())
                };
                let stamped = state.modify(&event.handle.id, stamp);
                stamped.map_err(|error| locate(damaged(error), event.position))?;
            } else {
                state.replace(&event, Box::new(Json::Null));
            }
        }
        entry.notes.clear();
        self.replay(state, &mut entry)?;
        state.mark.revision = revision.unwrap_or(state.mark.revision);
        Ok(())
    }

    /// The state after the durable commit `revision`.
    pub fn state_at(&self, revision: u64) -> Result<State> {
        let reader = || Reader::new(&*self.log);
        self.steadily(|| self.replay_to(revision, reader(), Some(&self.states), None))
    }

    /// Shows `look` that state without any content or times, which then need not be read.
    pub(super) fn outline_at<T>(&self, revision: u64, look: impl FnOnce(&State) -> T) -> Result<T> {
        let outline = self.steadily(|| {
            let reader = Reader::skimming(&*self.log);
            self.replay_to(revision, reader, Some(&self.outlines), Some(&|_| false))
        })?;
        let seen = look(&outline);
        self.outlines.keep(outline);
        Ok(seen)
    }

    /// That state without its notes. What has not changed since is taken from `now`.
    pub(super) fn scenes_at(&self, revision: u64, now: &State) -> Result<State> {
        let is_unchanged = |scene: &&Arc<Scene>| scene.revision <= revision;
        let has_changed = |id: &str| now.get(id).filter(is_unchanged).is_none();
        let reader = || Reader::new(&*self.log);
        let mut past =
            self.steadily(|| self.replay_to(revision, reader(), None, Some(&has_changed)))?;
        for scene in now.scenes().filter(is_unchanged) {
            // The content alone: ordinals of the two states need not agree.
            past.modify(&scene.id, |then| {
                then.content = scene.content.clone();
                Ok(())
            })?;
        }
        Ok(past)
    }

    fn replay_to(
        &self,
        revision: u64,
        mut reader: Reader,
        recent: Option<&Recent>,
        chosen: Option<&dyn Fn(&str) -> bool>,
    ) -> Result<State> {
        let usable = |mark: Mark| mark.revision <= revision;
        let nearest = self.marks()?.find(|mark| usable(*mark));
        let nearest = nearest.ok_or_else(|| compacted(self.log.base()))?;
        let mut state = match recent.and_then(|recent| recent.take(nearest, revision)) {
            Some(kept) => kept,
            None => self.nearest_state(usable, chosen.map(Part::Contents))?,
        };
        while state.revision() < revision {
            let mut entry = reader.whole_entry(state.mark.position)?;
            match chosen {
                Some(chosen) => self.replay_chosen(&mut state, entry, chosen)?,
                None => self.replay(&mut state, &mut entry)?,
            }
        }
        Ok(state)
    }

    /// Keeps a state for a while, in case its reader comes back for a later one.
    pub(super) fn keep(&self, state: State) {
        self.states.keep(state);
    }

    pub(super) fn drop_unused_states(&self) {
        self.states.drop_unused();
        self.outlines.drop_unused();
    }

    /// Where to read from for the commits after `revision`. There must be a durable one.
    pub(super) fn position_after(&self, revision: u64) -> Result<Position> {
        let nearest = self.marks()?.find(|mark| mark.revision <= revision);
        let mut position = nearest.ok_or_else(|| compacted(self.log.base()))?.position;
        let mut reader = Reader::new(&*self.log);
        while reader.signpost(position)?.revision <= revision {
            position += reader
                .line(position)?
                .ok_or_else(|| ends_early(position))?
                .len() as u64;
        }
        Ok(position)
    }

    pub(super) fn walk<'a>(&'a self, scene: &'a Scene) -> Walk<'a> {
        let reader = Reader::new(&*self.log);
        let position = scene
            .links
            .latest()
            .filter(|&position| position >= reader.floor);
        Walk {
            reader,
            scene_id: &scene.id,
            version: scene.version,
            position,
        }
    }

    /// A scene's events from `position` on, newest first.
    pub fn events_since<'a>(
        &'a self,
        scene: &'a Scene,
        position: Position,
    ) -> impl Iterator<Item = Result<Event>> {
        let mut walk = self.walk(scene);
        std::iter::from_fn(move || {
            walk.position
                .filter(|&at| at >= position)
                .and_then(|_| walk.next())
        })
    }

    /// The scene as it was at `version`, which may be that of a deletion.
    pub fn scene_at(&self, scene: &Arc<Scene>, version: u64) -> Result<Arc<Scene>> {
        let id = &scene.id;
        if version == scene.version {
            return Ok(scene.clone());
        }
        if version == 0 || version > scene.version {
            let latest = scene.version;
            let message =
                format!("scene \"{id}\" has versions 1 to {latest}, and no version {version}");
            return Err(
                Error::new(Code::OutOfRange, "NO_SUCH_VERSION", message).with("version", latest)
            );
        }
        self.steadily(|| self.replay_scene(scene, version))
    }

    fn replay_scene(&self, scene: &Scene, version: u64) -> Result<Arc<Scene>> {
        let id = &scene.id;
        let mut walk = self.walk(scene);
        walk.seek(version)?;
        let floor = walk.reader.floor;
        let line = walk.position;
        let mut state = self.nearest_state(
            |mark| mark.position <= line.unwrap_or(floor),
            Some(Part::Scene(id)),
        )?;

        let mut events = Vec::new();
        while walk
            .position
            .is_some_and(|position| position >= state.mark.position)
        {
            events.extend(walk.next().transpose()?);
        }
        for event in events.iter_mut().rev() {
            state.apply(event, &self.rules, &mut Capture::default())?;
        }
        let past = state.slot(id).filter(|past| past.version == version);
        let mut past = Scene::clone(past.ok_or_else(|| compacted(self.log.base()))?);
        past.links = line
            .map(|line| Links::only(version, line))
            .unwrap_or_default();
        Ok(Arc::new(past))
    }

    /// The newest events of a scene that fit both bounds, oldest first.
    pub(super) fn newest_events(
        &self,
        scene: &Scene,
        count: usize,
        mut bytes: usize,
    ) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for event in self.walk(scene).take(count) {
            let event = match event {
                // A compaction overtook the walk.
                Err(error) if error.code() == Code::OutOfRange => break,
                event => event?,
            };
            let Some(left) = bytes.checked_sub(event.size()) else {
                break;
            };
            bytes = left;
            events.push(event);
        }
        events.reverse();
        Ok(events)
    }
}

/// Goes back through one scene's events, by the links in their lines.
pub(super) struct Walk<'a> {
    reader: Reader<'a>,
    scene_id: &'a str,
    /// The version that the walk is at.
    pub version: u64,
    /// Its line, or `None` once the kept history is exhausted.
    pub position: Option<Position>,
}

impl Walk<'_> {
    fn go_back(&mut self, distance: Option<u64>, version: u64) {
        let position = self
            .position
            .zip(distance)
            .and_then(|(from, distance)| from.checked_sub(distance));
        self.position = position.filter(|&position| position >= self.reader.floor);
        self.version = version;
    }

    /// Moves back to `version` without reading the events on the way.
    pub fn seek(&mut self, version: u64) -> Result<()> {
        while let Some(position) = self.position.filter(|_| self.version > version) {
            let signpost = self.reader.signpost(position)?;
            if signpost.version != self.version {
                return Err(self.astray(position));
            }
            let far = Links::skip_target(self.version);
            match signpost.skip.filter(|_| far >= version) {
                Some(skip) => self.go_back(Some(skip), far),
                None => self.go_back(signpost.prev, self.version - 1),
            }
        }
        Ok(())
    }

    /// Reads the event of `version`, whose line is at `position`, and stands on the one before.
    pub fn read(&mut self, version: u64, position: Position) -> Result<Event> {
        let (line, _) = self
            .reader
            .decode(position)?
            .ok_or_else(|| ends_early(position))?;
        let event = line
            .event
            .filter(|event| event.handle.id == self.scene_id && event.handle.version == version);
        let event = event.ok_or_else(|| self.astray(position))?;
        self.position = Some(position);
        self.go_back(line.back.prev, version - 1);
        Ok(event)
    }

    fn astray(&self, position: Position) -> Error {
        let problem = format!(
            "a link in the history of scene \"{}\" leads astray",
            self.scene_id
        );
        locate(damaged(problem), position)
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Result<Event>> {
        let position = self.position.take()?;
        Some(self.read(self.version, position))
    }
}

impl Scene {
    /// Fails if this version is the scene's deletion.
    pub(super) fn alive(self: Arc<Self>) -> Result<Arc<Self>> {
        if !self.deleted {
            return Ok(self);
        }
        let Self { id, version, .. } = &*self;
        let message =
            format!("version {version} of scene \"{id}\" is its deletion; ask for the one before");
        Err(Error::new(Code::NotFound, "SCENE_NOT_FOUND", message).with("scene_id", id))
    }
}
