//! Keeps references between scenes sound: what a scene embeds exists, never embeds it back, and
//! lies no deeper than a frame can be drawn.

use foldhash::{HashMap, HashSet};

use super::{Event, EventKind, Rules, Scene, State};
use crate::document::DEEPEST_NESTING;
use crate::error::{Code, Error, Result};

/// Checks the scenes that `events` changed, as they are in `state`.
pub(super) fn check(state: &State, rules: &Rules, events: &[Event]) -> Result<()> {
    let mut linking = Vec::new();
    for event in events {
        if let Some(scene) = state.get(&event.handle.id) {
            check_embedded(state, scene)?;
            if may_add_link(event, scene) {
                linking.push(&*scene.id);
            }
        }
        if event.kind == EventKind::Deleted && rules.schema(&event.handle.schema).is_some() {
            check_unused(state, event)?;
        }
    }
    check_depth(state, &linking)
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

/// A tool's patch spells out each id that it embeds, while another may copy or append to one.
fn may_add_link(event: &Event, scene: &Scene) -> bool {
    let is_by_hand = event.origin.is_none();
    let embedded = scene.content.nested_scenes();
    embedded
        .iter()
        .any(|id| is_by_hand || event.patch.contains(id))
}

/// Measures the longest chain through each of `ids`, which takes a look at every scene.
fn check_depth(state: &State, ids: &[&str]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let [mut inner, mut outer] = <[Links; 2]>::default();
    for user in state.scenes() {
        for id in user.content.nested_scenes() {
            inner.entry(&user.id).or_default().push(id);
            outer.entry(id).or_default().push(&user.id);
        }
    }
    let is_too_deep = |id: &&str| reach(&outer, id) + reach(&inner, id) > DEEPEST_NESTING;
    let Some(id) = ids.iter().copied().find(is_too_deep) else {
        return Ok(());
    };
    let message = format!(
        "scenes would nest more than {DEEPEST_NESTING} deep through \"{id}\"; flatten some"
    );
    let error = Error::invalid("NESTING_TOO_DEEP", message);
    Err(error.with("scene_id", id).with("limit", DEEPEST_NESTING))
}

type Links<'a> = HashMap<&'a str, Vec<&'a str>>;

/// How many links in a row lead on from a scene, counted to one past the limit.
fn reach<'a>(links: &Links<'a>, from: &'a str) -> usize {
    let next = |level: &HashSet<&'a str>| {
        let linked = level.iter().filter_map(|id| links.get(id)).flatten();
        Some(linked.copied().collect::<HashSet<_>>()).filter(|level| !level.is_empty())
    };
    let levels = std::iter::successors(Some(HashSet::from_iter([from])), next);
    levels.skip(1).take(DEEPEST_NESTING + 1).count()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::{Json, PatchMode};
    use crate::store::{Origin, Patch, Transaction};
    use crate::timeline::{SCHEMA, Timeline};

    fn embed(transaction: &mut Transaction, outer: usize, inner: usize) -> Result<()> {
        let clip = serde_json::json!({
            "trackId": "video-1", "kind": "composition", "start": 0, "duration": 1,
            "compositionId": format!("c{inner}"),
        });
        let patch = Patch {
            patch: Json::parse(&format!(r#"{{"clips": {{"nested": {clip}}}}}"#))?,
            mode: Some(PatchMode::MergePatch),
            ..Patch::default()
        };
        transaction.attempt(|it| it.patch(&format!("c{outer}"), &patch).map(drop))
    }

    #[test]
    fn a_chain_of_timelines_is_limited_wherever_it_is_joined() {
        for (last, by_tool) in [(0, false), (4, false), (8, false), (4, true), (8, true)] {
            let (mut state, rules, claims) = Default::default();
            let mut it = Transaction::begin(&mut state, &rules, &claims, Default::default(), "a");
            if by_tool {
                it.set_origin(Origin::default());
            }
            for n in 0..=DEEPEST_NESTING + 1 {
                let (id, content) = (format!("c{n}"), Box::new(Timeline::first()));
                it.create_document(Some(&id), SCHEMA, content).unwrap();
            }
            for n in (0..=DEEPEST_NESTING).filter(|n| *n != last) {
                embed(&mut it, n, n + 1).unwrap();
            }
            let error = embed(&mut it, last, last + 1).unwrap_err();
            assert_eq!(error.reason(), "NESTING_TOO_DEEP");
        }
    }
}
