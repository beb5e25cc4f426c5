//! Timelines as scenes: finding them in a session, and editing one in a commit.

use crate::document::{Document, Json};
use crate::error::{Code, Error, Result, quoted};
use crate::store::{Authored, Scene, Schema, State, Transaction};
use crate::timeline::{self, Change, Context, SCHEMA, Timeline};

/// The composition that is made on first use.
pub const FIRST: &str = "comp-1";

pub struct TimelineSchema;

impl Schema for TimelineSchema {
    fn open(&self, content: Json) -> Result<Box<dyn Document>> {
        Ok(Box::new(Timeline::open(&content)?))
    }
}

/// The session's compositions, oldest first.
pub fn all(state: &State) -> impl Iterator<Item = (&Scene, &Timeline)> {
    let scenes = state.scenes();
    scenes.filter_map(|scene| Some((&**scene, scene.document()?)))
}

/// `None` for the first composition, if it has not been made yet.
pub fn find<'a>(state: &'a State, id: &str) -> Result<Option<&'a Timeline>> {
    match state.get(id) {
        Some(scene) => scene.document().map(Some).ok_or_else(|| {
            let schema = quoted(&scene.schema);
            let message = format!("scene \"{id}\" has the schema {schema}, and is no composition");
            Error::new(Code::FailedPrecondition, "WRONG_SCHEMA", message).with("scene_id", id)
        }),
        None if id == FIRST => Ok(None),
        None => {
            let id = quoted(id);
            let message = format!("there is no composition {id}; createComposition makes one");
            Err(Error::new(Code::NotFound, "COMPOSITION_NOT_FOUND", message))
        }
    }
}

/// Checks that the composition is there, and makes it if it is the first.
pub fn ensure(transaction: &mut Transaction, id: &str) -> Result<()> {
    if find(transaction.state(), id)?.is_none() {
        transaction.create_document(Some(id), SCHEMA, Box::new(Timeline::first()))?;
    }
    Ok(())
}

/// The bytes of a composition's JSON, or 0.
pub fn size(state: &State, id: &str) -> usize {
    state.get(id).map_or(0, |scene| scene.content.size())
}

/// Where and for whom an edit is made.
#[derive(Clone, Copy, Default)]
pub struct Site<'a> {
    pub composition_id: &'a str,
    pub playhead: f64,
    /// The stored stream that owns what is created.
    pub owner: Option<&'a str>,
    /// See [`Context::scalars_only`].
    pub scalars_only: bool,
}

impl<'a> Site<'a> {
    pub fn of(composition_id: &'a str) -> Self {
        Self {
            composition_id,
            ..Self::default()
        }
    }

    /// Makes one event of `change`, unless it changes nothing. The patches are gone from the
    /// [`Change`] that is returned.
    pub fn edit<T>(
        self,
        transaction: &mut Transaction,
        change: impl FnOnce(&mut timeline::Transaction) -> Result<T>,
    ) -> Result<(T, Change)> {
        let id = self.composition_id;
        if find(transaction.state(), id)?.is_none() {
            // It comes to be only if there is something to keep.
            let mut first = Timeline::first();
            let (value, made) = self.apply(&mut first, 1, transaction.state(), change)?;
            if made.is_empty() {
                return Ok((value, made));
            }
            ensure(transaction, id)?;
            return transaction.edit(id, |timeline: &mut Timeline, _| {
                *timeline = first;
                Ok(authored(value, made))
            });
        }
        let version = transaction.state().scene(id)?.version;
        transaction.edit(id, |timeline, state| {
            let (value, made) = self.apply(timeline, version, state, change)?;
            Ok(authored(value, made))
        })
    }

    fn apply<T>(
        self,
        timeline: &mut Timeline,
        version: u64,
        state: &State,
        change: impl FnOnce(&mut timeline::Transaction) -> Result<T>,
    ) -> Result<(T, Change)> {
        let context = Context {
            composition_id: self.composition_id,
            playhead: self.playhead,
            owner: self.owner,
            revision: version,
            scalars_only: self.scalars_only,
            compositions: &|id| state.get(id)?.document(),
        };
        timeline.edit(context, change)
    }
}

fn authored<T>(value: T, mut made: Change) -> ((T, Change), Option<Authored>) {
    let authored = (!made.is_empty()).then(|| Authored {
        patch: std::mem::take(&mut made.patch),
        inverse: std::mem::take(&mut made.inverse),
    });
    ((value, made), authored)
}
