//! Takes the snapshots that are drawn and exported.

use super::{Editor, compositions};
use crate::error::{Code, Error, Result};
use crate::id;
use crate::render::Reel;
use crate::store::{State, blocking};
use crate::timeline::Timeline;

impl Editor {
    /// A composition with those nested in it: as they are, or as they were when `version` was
    /// made. An empty id stands for the session's first composition.
    pub async fn reel(&self, session_id: &str, id: &str, version: Option<u64>) -> Result<Reel> {
        let id = if id.is_empty() {
            compositions::FIRST
        } else {
            id
        };
        id::check("composition_id", id)?;
        let Some(version) = version else {
            let turn = self.store.look(session_id).await?;
            return Ok(turn.read(|state| reel_in(state, id)).await?.0);
        };
        let past = self.store.get_scene(session_id, id, Some(version), Some(0));
        let scene = past.await?.scene;
        // Most nest nothing, and need no replay of the other scenes.
        if let Some(reel) = scene.document().and_then(|root| Reel::new(root, |_| None)) {
            return Ok(reel);
        }
        let ((), history) = self.store.look(session_id).await?.read(|_| Ok(())).await?;
        blocking(move || reel_in(&history.state_at(scene.revision)?, &scene.id)).await
    }
}

fn reel_in(state: &State, id: &str) -> Result<Reel> {
    let root = compositions::find(state, id)?;
    let root = root.cloned().unwrap_or_else(Timeline::first);
    Reel::new(&root, |id| state.get(id)?.document()).ok_or_else(|| {
        let message = format!("composition \"{id}\" nests one that does not exist");
        Error::new(Code::NotFound, "COMPOSITION_NOT_FOUND", message)
    })
}
