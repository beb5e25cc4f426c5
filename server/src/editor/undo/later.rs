//! What has been written since a step began, in the scenes whose pieces depend on that.
//!
//! It is read in two parts, so that the session's turn is held only for what is newest.

use compact_str::CompactString;
use foldhash::HashMap;

use super::json::Rewrites;
use super::stretch::Stretch;
use super::{Direction, Step};
use crate::document::Pointer;
use crate::error::Result;
use crate::journal::Position;
use crate::store::{History, Noted, Space, State};

/// For each scene, how far the journal has been read for it, and the writes found.
pub struct Later(HashMap<CompactString, (Position, Steps)>);

/// Plain patches are in the step with an empty id.
type Steps = HashMap<CompactString, Writes>;

/// What one step has done to one scene.
#[derive(Default)]
struct Writes {
    /// The position of the reading that first met the step, and the tool of its oldest event.
    opener: (Position, CompactString),
    /// The latest revision at which each path was rewritten: by its tools, and by undo or redo.
    paths: [HashMap<Pointer, u64>; 2],
}

fn reverses(tool: &str) -> bool {
    tool == Direction::Undo.verb() || tool == Direction::Redo.verb()
}

impl Later {
    pub fn new(step: &Noted, stretches: &[Stretch]) -> Self {
        let plain = stretches.iter().filter(|it| it.pieces.is_some());
        let unread = |it: &Stretch| (it.scene_id.clone(), (step.first, Steps::default()));
        Self(plain.map(unread).collect())
    }

    /// Reads on to `state`, which must be durable.
    pub fn catch_up(&mut self, history: &History, state: &State) -> Result<()> {
        for (id, (position, steps)) in &mut self.0 {
            // If it has been deleted, it may yet come back.
            let Some(scene) = state.get(id) else { continue };
            let from = std::mem::replace(position, state.position());
            for event in history.events_since(scene, from) {
                let event = event?;
                let origin = event.origin.clone().unwrap_or_default();
                let writes = steps
                    .entry(origin.step_id.clone())
                    .or_insert_with(|| Writes {
                        opener: (from, "".into()),
                        ..Writes::default()
                    });
                // Events come newest first.
                if writes.opener.0 == from {
                    writes.opener.1 = origin.tool.clone();
                }
                let paths = &mut writes.paths[usize::from(reverses(&origin.tool))];
                for touch in event.touches(&*scene.content) {
                    if !touch.appends {
                        raise(paths, touch.path, event.revision);
                    }
                }
            }
        }
        Ok(())
    }

    /// What stands of the writes of all but `step_id`, for each scene.
    pub fn rewrites(self, state: &State, step_id: &str) -> HashMap<CompactString, Rewrites> {
        let of_scene = |steps: Steps| {
            let mut rewrites = Rewrites::default();
            for (
                other,
                Writes {
                    opener: (_, opener),
                    paths: [made, reversed],
                },
            ) in steps
            {
                let step = state.note(Space::Step, &other).map(Noted::read::<Step>);
                let is_undone = matches!(step, Some(Ok(Step { undone: true, .. })));
                // A step that stands as it stood has left nothing. One that is new counts as it
                // was first made, however often it has gone and come back.
                if other == step_id || (opener == Direction::Undo.verb()) != is_undone {
                    continue;
                }
                let reversed = reversed.into_iter().filter(|_| reverses(&opener));
                for (path, revision) in made.into_iter().chain(reversed) {
                    raise(&mut rewrites.0, path, revision);
                }
            }
            rewrites
        };
        let scenes = self.0.into_iter();
        scenes
            .map(|(id, (_, steps))| (id, of_scene(steps)))
            .collect()
    }
}

fn raise(revisions: &mut HashMap<Pointer, u64>, path: Pointer, revision: u64) {
    let latest = revisions.entry(path).or_default();
    *latest = revision.max(*latest);
}
