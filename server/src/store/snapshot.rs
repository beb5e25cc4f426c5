//! A session's state as checksummed lines: a header, one line a scene, one a space of notes.

use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::Deserialize;

use super::notes::{Noted, Space};
use super::scene::{Links, Scene};
use super::{Rules, State};
use crate::document::Json;
use crate::error::Result;
use crate::journal::line::{self, Line};
use crate::journal::{Mark, Snapshot, damaged};

#[derive(Deserialize)]
struct Header {
    mark: Mark,
    updated_at: Timestamp,
    exists: bool,
    scenes: usize,
    spaces: usize,
}

/// The fields before `content`, which ends the line.
#[derive(Deserialize)]
struct SceneLine {
    scene_id: CompactString,
    schema: CompactString,
    version: u64,
    revision: u64,
    created_at: Timestamp,
    updated_at: Timestamp,
    #[serde(default)]
    deleted: bool,
    ordinal: u64,
    links: Links,
}

#[derive(Deserialize)]
struct NotesLine {
    space: Space,
    notes: Vec<Noted>,
}

pub(super) fn encode(state: &State) -> Snapshot {
    let mark = state.mark;
    let mut bytes = Vec::with_capacity(state.bytes());
    if mark == Mark::default() {
        return Snapshot { mark, bytes };
    }
    Line::begin(&mut bytes)
        .field("kind", "state")
        .field("mark", &mark)
        .field("updated_at", &state.updated_at)
        .field("exists", &state.exists)
        .field("scenes", &state.all_scenes().len())
        .field("spaces", &state.notes.spaces().len())
        .seal();
    for scene in state.all_scenes() {
        Line::begin(&mut bytes)
            .field("kind", "scene")
            .field("scene_id", &scene.id)
            .field("schema", &scene.schema)
            .field("version", &scene.version)
            .field("revision", &scene.revision)
            .field("created_at", &scene.created_at)
            .field("updated_at", &scene.updated_at)
            .optional("deleted", scene.deleted.then_some(true))
            .field("ordinal", &scene.ordinal)
            .field("links", &scene.links)
            .raw("content", &scene.content.to_text())
            .seal();
    }
    for space in state.notes.spaces() {
        Line::begin(&mut bytes)
            .field("kind", "notes")
            .field("space", &space)
            .field("notes", &Vec::from_iter(state.notes(space)))
            .seal();
    }
    Snapshot { mark, bytes }
}

/// What is wanted of a state, where that is not all of it. It then has no notes.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    /// This scene alone. The others cost next to nothing.
    Scene(&'a str),
    /// All scenes, but with null for the content of those that are not chosen.
    Contents(&'a dyn Fn(&str) -> bool),
}

pub(super) fn decode(snapshot: &Snapshot, rules: &Rules, part: Option<Part>) -> Result<State> {
    let mut state = State::default();
    if snapshot.mark == Mark::default() {
        return Ok(state);
    }
    let mut rest = snapshot.bytes.as_slice();
    let mut next_line = || {
        let line = memchr::memchr(b'\n', rest).and_then(|end| rest.split_off(..=end));
        line.ok_or_else(|| damaged("a snapshot is cut short"))
    };
    let header: Header = line::parse(next_line()?)?;
    if header.mark != snapshot.mark {
        return Err(damaged(
            "a snapshot is not of the revision that its name says",
        ));
    }
    (state.mark, state.updated_at, state.exists) = (header.mark, header.updated_at, header.exists);

    let lines = (0..header.scenes).map(|_| next_line());
    let mut lines = lines.collect::<Result<Vec<_>>>()?;
    if let Some(Part::Scene(id)) = part {
        let start = format!(r#"{{"format":1,"kind":"scene","scene_id":"{id}","#);
        match lines.iter().find(|line| line.starts_with(start.as_bytes())) {
            Some(&line) => lines = vec![line],
            // A damaged line may have been the scene's.
            None => lines.retain(|line| !line::is_sealed(line)),
        }
    }
    for line in lines {
        let (line, content) = line::parse_until::<SceneLine>(line, &[r#","content":"#])?;
        let is_left_out = matches!(part, Some(Part::Contents(chosen)) if !chosen(&line.scene_id));
        let scene = decode_scene(line, (!is_left_out).then_some(content), rules)?;
        state.swap(&scene.id.clone(), Some(Arc::new(scene)));
    }
    for _ in (0..header.spaces).filter(|_| part.is_none()) {
        let NotesLine { space, notes } = line::parse(next_line()?)?;
        notes
            .into_iter()
            .for_each(|noted| state.notes.push(space, noted));
    }
    Ok(state)
}

fn decode_scene(line: SceneLine, content: Option<&[u8]>, rules: &Rules) -> Result<Scene> {
    let (schema, content) = match content.filter(|_| !line.deleted) {
        Some(content) => (&*line.schema, str::from_utf8(content).map_err(damaged)?),
        None => ("", "null"),
    };
    let content = Json::parse(content)
        .and_then(|content| rules.open(schema, content))
        .map_err(|error| {
            damaged(format!(
                "scene \"{}\" does not open ({error})",
                line.scene_id
            ))
        })?;
    Ok(Scene {
        id: line.scene_id,
        schema: line.schema,
        version: line.version,
        revision: line.revision,
        created_at: line.created_at,
        updated_at: line.updated_at,
        content,
        deleted: line.deleted,
        ordinal: line.ordinal,
        links: line.links,
    })
}
