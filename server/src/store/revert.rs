//! Going back, by moving forward: a revert is a new commit that restores old content.

use super::{Caller, Handle, Patch, Scene, State, Store, Transaction, blocking};
use crate::document::{PatchMode, Pointer};
use crate::error::Result;

impl Store {
    /// Restores a scene's content as of `version`. Returns its handle and the revision.
    pub async fn revert_scene(
        &self,
        session_id: &str,
        caller: Caller,
        scene_id: &str,
        version: u64,
    ) -> Result<(Handle, u64)> {
        let mut turn = self.turn(session_id).await?;
        let history = turn.history().await?;
        if let Some(answer) = caller.earlier_answer(turn.state())? {
            return Ok(answer);
        }
        let scene = turn.state().ever(scene_id)?.clone();
        let past = blocking(move || history.scene_at(&scene, version)?.alive()).await?;
        turn.write(caller, past.content.size(), move |transaction| {
            transaction.make_room_for(&past)?;
            Ok((transaction.restore(&past)?, transaction.revision()))
        })
        .await
    }

    /// Restores every scene as of `revision`. Returns the session's revision afterwards.
    pub async fn revert_session(
        &self,
        session_id: &str,
        caller: Caller,
        revision: u64,
    ) -> Result<u64> {
        let mut turn = self.turn(session_id).await?;
        let history = turn.history().await?;
        if let Some(answer) = caller.earlier_answer(turn.state())? {
            return Ok(answer);
        }
        turn.state().check_exists(session_id)?;
        turn.state().check_reached(revision)?;
        let now = turn.state().clone();
        let past = blocking(move || history.scenes_at(revision, &now)).await?;
        let bytes = past.bytes() + turn.state().bytes();
        turn.write(caller, bytes, move |transaction| {
            transaction.restore_all(&past)?;
            Ok(transaction.revision())
        })
        .await
    }
}

impl Transaction<'_> {
    fn restore_all(&mut self, past: &State) -> Result<()> {
        // Deletions first, since a schema's hook may change other scenes.
        let present: Vec<_> = self
            .state()
            .scenes()
            .map(|scene| scene.id.clone())
            .collect();
        for id in present {
            match past.get(&id) {
                Some(scene) => self.make_room_for(scene)?,
                None if self.state().get(&id).is_some() => drop(self.delete(&id, None)?),
                None => {}
            }
        }
        for scene in past.scenes() {
            let is_same = self.state().get(&scene.id).is_some_and(|now| {
                now.version == scene.version || now.content.to_text() == scene.content.to_text()
            });
            if !is_same {
                self.restore(scene)?;
            }
        }
        Ok(())
    }

    /// Deletes a scene that has taken the id of `past` with another schema.
    fn make_room_for(&mut self, past: &Scene) -> Result<()> {
        if self
            .state()
            .get(&past.id)
            .is_some_and(|now| now.schema != past.schema)
        {
            self.delete(&past.id, None)?;
        }
        Ok(())
    }

    fn restore(&mut self, past: &Scene) -> Result<Handle> {
        if self.state().get(&past.id).is_none() {
            return self.create_document(Some(&past.id), &past.schema, past.content.clone());
        }
        let patch = Patch {
            patch: past.content.get(&Pointer::ROOT).unwrap_or_default(),
            mode: Some(PatchMode::Replace),
            ..Patch::default()
        };
        self.patch(&past.id, &patch)
    }
}
