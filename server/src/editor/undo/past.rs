//! Finds the scenes as they were before and after a step's commits.
//!
//! A recent step is reached backwards from the present, by the inverses in the notes of steps,
//! which costs what has changed since. Where that trail breaks off, at a plain patch or a very
//! large change, the journal is replayed from a snapshot instead.

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};

use super::json::Piece;
use super::stretch::Stretch;
use crate::document::Raw;
use crate::error::Result;
use crate::journal::{Position, damaged};
use crate::store::{Entry, Event, History, Inverse, Noted, Scratch, Space, State, Transaction};

/// How far back in the journal inverses are followed, and so how many a step keeps.
const REACH: u64 = 2 << 20;

/// The inverses of a commit of the step that began at `start`, if they are within reach.
pub fn way_back(transaction: &Transaction, start: Option<Position>) -> Option<Raw> {
    let so_far = start.map_or(0, |start| transaction.state().position() - start);
    let events = transaction.events().iter();
    if so_far + events.map(|event| event.patch.len() as u64).sum::<u64>() > REACH {
        return None;
    }
    let inverses: Raw = Raw::of(&transaction.inverses());
    (inverses.get().len() as u64 <= REACH).then_some(inverses)
}

/// The stretches of a step, each scene's oldest first. `now` is the durable present.
pub fn stretches(history: &History, now: Scratch, step: &Noted) -> Result<Vec<Stretch>> {
    match rewind(history, now, step)? {
        Some(stretches) => Ok(stretches),
        None => replay(history, step),
    }
}

fn is_of(step: &Noted, event: &Event) -> bool {
    let origin = event.origin.as_ref();
    origin.is_some_and(|origin| origin.step_id == step.key)
}

/// Cuts a step's events into stretches, whichever way they are gone through.
#[derive(Default)]
struct Cutter {
    backwards: bool,
    /// In the order in which they were reached.
    stretches: Vec<Stretch>,
    open: HashMap<CompactString, usize>,
    /// Each scene's last closed stretch.
    closed: HashMap<CompactString, usize>,
}

impl Cutter {
    /// `state` is on the near side of the entry.
    fn cross(&mut self, state: &State, entry: &Entry, step: &Noted) {
        for event in &entry.events {
            let scene_id = &event.handle.id;
            if is_of(step, event) {
                self.open.entry(scene_id.clone()).or_insert_with(|| {
                    self.stretches.push(Stretch {
                        scene_id: scene_id.clone(),
                        revision: event.revision,
                        before: state.get(scene_id).cloned(),
                        after: None,
                        pieces: None,
                    });
                    self.stretches.len() - 1
                });
            } else if let Some(index) = self.open.remove(scene_id) {
                self.close(index, state);
            }
        }
    }

    fn close(&mut self, index: usize, state: &State) {
        let stretch = &mut self.stretches[index];
        stretch.after = state.get(&stretch.scene_id).cloned();
        if self.backwards {
            std::mem::swap(&mut stretch.before, &mut stretch.after);
        }
        stretch.reduce();
        let Some(neighbour) = self.closed.insert(stretch.scene_id.clone(), index) else {
            return;
        };
        let pair = if self.backwards {
            [neighbour, index]
        } else {
            [index, neighbour]
        };
        if let Ok([later, earlier]) = self.stretches.get_disjoint_mut(pair)
            && let (Some((_, later)), Some((_, earlier))) = (&mut later.pieces, &earlier.pieces)
        {
            Piece::follow(later, earlier);
        }
    }

    fn finish(mut self, state: &State) -> Vec<Stretch> {
        for index in std::mem::take(&mut self.open).into_values() {
            self.close(index, state);
        }
        if self.backwards {
            self.stretches.reverse();
        }
        self.stretches
    }
}

fn scenes_of(step: &Noted, entry: &Entry) -> impl Iterator<Item = CompactString> {
    let own = entry.events.iter().filter(|event| is_of(step, event));
    own.map(|event| event.handle.id.clone())
}

fn replay(history: &History, step: &Noted) -> Result<Vec<Stretch>> {
    let mut scenes = HashSet::default();
    for entry in history.entries(step.first, step.last) {
        scenes.extend(scenes_of(step, &entry?));
    }
    let mut cutter = Cutter::default();
    let is_touched = |id: &str| scenes.contains(id);
    let end = history.retrace(step.first, step.last, &is_touched, |state, entry| {
        cutter.cross(state, entry, step)
    })?;
    Ok(cutter.finish(&end))
}

/// `None` if the inverses do not lead all the way back.
fn rewind(history: &History, mut scratch: Scratch, step: &Noted) -> Result<Option<Vec<Stretch>>> {
    let end = scratch.state().position();
    if end - step.first > REACH {
        return Ok(None);
    }
    let entries = history
        .entries(step.first, end - 1)
        .collect::<Result<Vec<_>>>()?;
    let scenes = HashSet::from_iter(entries.iter().flat_map(|entry| scenes_of(step, entry)));

    let mut cutter = Cutter {
        backwards: true,
        ..Cutter::default()
    };
    for entry in entries.iter().rev() {
        if !entry
            .events
            .iter()
            .any(|event| scenes.contains(&event.handle.id))
        {
            continue;
        }
        let mut notes = entry.notes.iter().filter(|note| note.space == Space::Step);
        let Some(detail) = notes.find_map(|note| note.detail.as_ref()) else {
            return Ok(None);
        };
        let inverses: Vec<Inverse> = serde_json::from_str(detail.get()).map_err(damaged)?;
        cutter.cross(scratch.state(), entry, step);
        let inverted = scratch.transact("", |transaction| {
            let pairs = inverses.iter().zip(&entry.events).rev();
            let mut pairs = pairs.filter(|(_, event)| scenes.contains(&event.handle.id));
            pairs.try_for_each(|(inverse, _)| transaction.invert(inverse).map(drop))
        });
        // It may clash with a scene that was left as it is now.
        if inverted.is_err() {
            return Ok(None);
        }
    }
    Ok(Some(cutter.finish(scratch.state())))
}
