//! `base_version`: who touched which paths of a scene lately.
//!
//! This is a cache of the journal, kept only for scenes that are patched with a base version.

use std::collections::{BTreeMap, VecDeque};

use compact_str::CompactString;
use foldhash::HashMap;

use super::{Event, EventKind, Scene, State};
use crate::document::{Document, Json, PatchMode, Pointer, Touch, touches};
use crate::error::{Code, Error, Result};

/// How many versions back a base may lie.
pub(super) const REACH: u64 = 1000;
/// Past this, a scene's older claims are dropped, and read again if they are needed.
const PATHS_KEPT: usize = 50_000;

#[derive(Clone, Default)]
pub(super) struct Claims(HashMap<CompactString, Recent>);

/// The claims of a scene's events after the version `since`, without gaps, oldest first.
#[derive(Clone, Default)]
struct Recent {
    since: u64,
    claims: VecDeque<Claim>,
    paths: usize,
}

#[derive(Clone)]
pub(super) struct Claim {
    agent_id: CompactString,
    touches: Vec<Touch>,
}

impl Event {
    /// The paths that it lays claim to. `document` only tells arrays from objects.
    pub fn touches(&self, document: &dyn Document) -> Vec<Touch> {
        let (mode, patch) = match (self.kind, self.mode, &self.edits) {
            (EventKind::Patched, Some(mode), _) => (mode, self.patch.as_str()),
            (EventKind::Patched, None, Some(edits)) => (PatchMode::JsonPatch, edits.as_str()),
            _ => (PatchMode::Replace, "null"),
        };
        match Json::parse(patch) {
            Ok(patch) => touches(mode, &patch, document),
            Err(_) => vec![Touch::whole(Pointer::ROOT)],
        }
    }
}

impl Claim {
    pub fn of(event: &Event, document: &dyn Document) -> Self {
        Self {
            agent_id: event.agent_id.clone(),
            touches: event.touches(document),
        }
    }
}

impl Claims {
    pub fn tracks(&self, scene_id: &str) -> bool {
        self.0.contains_key(scene_id)
    }

    /// The version after which the scene's claims are known.
    pub fn known_since(&self, scene: &Scene) -> u64 {
        self.0
            .get(&scene.id)
            .map_or(scene.version, |recent| recent.since)
    }

    /// Adds the claims just before the known ones, newest first, and tracks the scene from now.
    pub fn extend_back(&mut self, scene: &Scene, older: Vec<Claim>) {
        let new = || Recent {
            since: scene.version,
            ..Recent::default()
        };
        let recent = self.0.entry(scene.id.clone()).or_insert_with(new);
        for claim in older {
            recent.since -= 1;
            recent.paths += claim.touches.len();
            recent.claims.push_front(claim);
        }
    }

    pub fn note_commit(&mut self, events: &[Event], state: &State) {
        if self.0.is_empty() {
            return;
        }
        for event in events {
            let id = &event.handle.id;
            let (Some(recent), Some(scene)) = (self.0.get_mut(id), state.get(id)) else {
                self.0.remove(id);
                continue;
            };
            let claim = Claim::of(event, &*scene.content);
            recent.paths += claim.touches.len();
            recent.claims.push_back(claim);
            while (recent.claims.len() as u64 > REACH || recent.paths > PATHS_KEPT)
                && let Some(oldest) = recent.claims.pop_front()
            {
                recent.since += 1;
                recent.paths -= oldest.touches.len();
            }
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// About the memory that they take.
    pub fn bytes(&self) -> usize {
        let bytes = |recent: &Recent| recent.claims.len() * 64 + recent.paths * 48;
        self.0.values().map(bytes).sum()
    }

    /// Refuses a patch that touches what another agent has since `base`.
    pub fn check(
        &self,
        scene: &Scene,
        base: u64,
        agent_id: &str,
        mode: PatchMode,
        patch: &Json,
    ) -> Result<()> {
        let Scene { id, version, .. } = scene;
        if base > *version {
            return scene.check_version(Some(base));
        }
        if version - base > REACH || base < self.known_since(scene) {
            let message = format!(
                "base_version {base} of scene \"{id}\" is compacted or more than {REACH} versions \
                 behind version {version}; read the scene again and retry"
            );
            return Err(
                Error::new(Code::OutOfRange, "BASE_VERSION_TOO_OLD", message)
                    .with("version", version),
            );
        }
        let Some(recent) = self.0.get(id).filter(|_| base < *version) else {
            return Ok(());
        };
        let touched = touches(mode, patch, &*scene.content);
        let mine = Paths::of(&touched);
        let later = recent
            .claims
            .iter()
            .skip((base - recent.since) as usize)
            .zip(base + 1..);
        // Nameless callers cannot be told apart, so each counts as another agent.
        let others = later.filter(|(claim, _)| claim.agent_id != agent_id || agent_id.is_empty());
        for (claim, at) in others {
            if let Some(Touch { path, .. }) = claim.touches.iter().find(|theirs| mine.clash(theirs))
            {
                let agent = &claim.agent_id;
                let message = format!(
                    "agent {agent:?} changed {path} of scene \"{id}\" at version {at}, after \
                     base_version {base}; read the scene again and retry"
                );
                return Err(Error::new(Code::Aborted, "PATH_CONFLICT", message)
                    .with("path", path.as_str())
                    .with("agent_id", agent)
                    .with("version", version));
            }
        }
        Ok(())
    }
}

/// One patch's paths, each with whether it only appends there.
struct Paths<'a>(BTreeMap<&'a str, bool>);

impl<'a> Paths<'a> {
    fn of(touches: &'a [Touch]) -> Self {
        let mut paths = BTreeMap::new();
        for touch in touches {
            *paths.entry(touch.path.as_str()).or_insert(true) &= touch.appends;
        }
        Self(paths)
    }

    fn clash(&self, theirs: &Touch) -> bool {
        let path = theirs.path.as_str();
        let clashes = |appends: &bool| !(*appends && theirs.appends);
        let mut above = path
            .match_indices('/')
            .map(|(end, _)| &path[..end])
            .chain([path]);
        // "0" is the character after "/", so this range is everything below the path.
        let (from, to) = (
            compact_str::format_compact!("{path}/"),
            compact_str::format_compact!("{path}0"),
        );
        above.any(|path| self.0.get(path).is_some_and(clashes))
            || self
                .0
                .range(from.as_str()..to.as_str())
                .any(|(_, appends)| clashes(appends))
    }
}
