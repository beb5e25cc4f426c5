//! Keeps references between scenes sound: what a scene embeds exists, and never embeds it back.

use foldhash::HashSet;

use super::{Event, EventKind, Rules, Scene, State};
use crate::error::{Code, Error, Result};

/// Checks the scenes that `events` changed, as they are in `state`.
pub(super) fn check(state: &State, rules: &Rules, events: &[Event]) -> Result<()> {
    for event in events {
        if let Some(scene) = state.get(&event.handle.id) {
            check_embedded(state, scene)?;
        }
        if event.kind == EventKind::Deleted && rules.schema(&event.handle.schema).is_some() {
            check_unused(state, event)?;
        }
    }
    Ok(())
}

fn check_embedded(state: &State, root: &Scene) -> Result<()> {
    let mut waiting = root.content.nested_scenes();
    let mut seen = HashSet::default();
    while let Some(id) = waiting.pop() {
        if id == root.id {
            let message = format!("scene \"{id}\" would contain itself; remove one of the links");
            return Err(Error::invalid("NESTING_CYCLE", message).with("scene_id", id));
        }
        let Some(scene) = state.get(id).filter(|scene| scene.schema == root.schema) else {
            let Scene {
                id: root, schema, ..
            } = root;
            let message =
                format!("scene \"{root}\" embeds \"{id}\", but there is no such {schema}");
            return Err(Error::invalid("DANGLING_REFERENCE", message).with("scene_id", id));
        };
        if seen.insert(id) {
            waiting.extend(scene.content.nested_scenes());
        }
    }
    Ok(())
}

fn check_unused(state: &State, deletion: &Event) -> Result<()> {
    let (id, schema) = (&deletion.handle.id, &deletion.handle.schema);
    if state
        .get(id)
        .is_some_and(|successor| successor.schema == *schema)
    {
        return Ok(());
    }
    let embeds = |scene: &Scene| scene.content.nested_scenes().contains(&id.as_str());
    match state.scenes().find(|scene| embeds(scene)) {
        Some(user) => {
            let user = &user.id;
            let message =
                format!("scene \"{id}\" is embedded in \"{user}\"; remove it there first");
            Err(Error::new(Code::FailedPrecondition, "SCENE_IN_USE", message).with("used_by", user))
        }
        None => Ok(()),
    }
}
