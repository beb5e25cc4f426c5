//! Converts a session that Nexus wrote.
//!
//! When Nexus restarts, it loads `scenes.json` under new ids and versions without journaling
//! that, and a crash leaves the file stale or absent. So the truth is that file, plus the
//! journal lines after the last one whose id and version it holds.

use std::collections::{BTreeMap, HashMap};

use compact_str::CompactString;
use jiff::Timestamp;
use serde::Deserialize;

use super::view::{Capture, Views};
use super::{Event, EventKind, Handle, Rules, State};
use crate::document::{Draft, Edit, Json, Limits, PatchMode, Patcher, Pointer, to_text};
use crate::error::Result;
use crate::id;
use crate::journal::{Log, NexusFiles, Snapshot, damaged, line};

#[derive(Deserialize)]
struct SavedScene {
    handle: SavedHandle,
    #[serde(default)]
    content: Json,
    created_at: Timestamp,
    updated_at: Timestamp,
    history: Option<Vec<SavedEvent>>,
}

#[derive(Deserialize)]
struct SavedHandle {
    id: CompactString,
    #[serde(default)]
    schema: CompactString,
    version: u64,
}

#[derive(Deserialize)]
struct SavedEvent {
    sequence: u64,
    timestamp: Timestamp,
    #[serde(default)]
    agent_id: CompactString,
    #[serde(default)]
    patch: Json,
}

#[derive(Deserialize)]
struct JournalLine {
    kind: EventKind,
    scene_id: CompactString,
    #[serde(default)]
    schema: CompactString,
    version: u64,
    #[serde(default)]
    agent_id: CompactString,
    #[serde(default)]
    patch: Json,
}

/// A Nexus session as journal entries.
pub(super) struct Converted {
    pub state: State,
    entries: Vec<u8>,
    /// The numbers of the journal lines that were left out, each with the reason.
    pub unplaced: BTreeMap<usize, &'static str>,
}

/// Replaces a session's Nexus files with a journal of ours. The log keeps the originals.
pub(super) fn adopt(session: &str, files: &NexusFiles, rules: &Rules, log: &dyn Log) -> Result<()> {
    let Converted {
        state,
        entries,
        unplaced,
    } = convert(files, rules)?;
    for (line, reason) in &unplaced {
        tracing::warn!(
            session,
            line,
            reason,
            "left out a line of the Nexus journal"
        );
    }
    log.install(
        &Snapshot::default(),
        &mut [Ok(entries)].into_iter(),
        state.summary(),
    )?;
    tracing::info!(
        session,
        scenes = state.summary().scenes,
        "converted a Nexus session"
    );
    Ok(())
}

pub(super) fn convert(files: &NexusFiles, rules: &Rules) -> Result<Converted> {
    let saved = files
        .state
        .as_deref()
        .map(read_saved)
        .transpose()?
        .flatten();
    let mut unplaced = BTreeMap::new();
    let lines = read_journal(&files.journal, &mut unplaced)?;
    if saved.is_none() && lines.is_empty() && !unplaced.is_empty() {
        return Err(damaged(
            "scenes.jsonl has no line that scened or Nexus would write",
        ));
    }

    let start = saved.as_ref().map_or(0, |saved| {
        let held: HashMap<_, _> = saved
            .iter()
            .map(|scene| (&scene.handle.id, scene.handle.version))
            .collect();
        let is_held = |line: &JournalLine| held.get(&line.scene_id) == Some(&line.version);
        lines
            .iter()
            .rposition(|(_, line)| is_held(line))
            .map_or(lines.len(), |last| last + 1)
    });
    let mut timeline = Vec::new();
    for scene in saved.into_iter().flatten() {
        timeline.extend(saved_events(scene)?);
    }
    timeline.sort_by_key(|event| event.timestamp);
    let events = place_lines(timeline, lines.into_iter().skip(start), &mut unplaced);

    let (mut state, mut entries) = (State::default(), Vec::new());
    for mut event in events {
        event.revision = state.revision() + 1;
        state.apply(&mut event, rules, &mut Capture::default())?;
        state.record(&mut [event], &[], &mut entries);
    }
    if entries.is_empty() {
        state.record(&mut [], &[], &mut entries);
    }
    Ok(Converted {
        state,
        entries,
        unplaced,
    })
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.trim_prefix("\u{feff}".as_bytes())
}

/// `None` for an empty file, which is what a crash while writing it can leave.
fn read_saved(bytes: &[u8]) -> Result<Option<Vec<SavedScene>>> {
    let text = without_bom(bytes).trim_ascii();
    if text.is_empty() {
        return Ok(None);
    }
    // Go writes an empty list as null.
    let scenes: Option<Vec<SavedScene>> = serde_json::from_slice(text).map_err(|error| {
        damaged(format!(
            "Nexus' scenes.json is unreadable ({error}); without it, scenes.jsonl alone is used"
        ))
    })?;
    Ok(Some(scenes.unwrap_or_default()))
}

fn read_journal(
    bytes: &[u8],
    unplaced: &mut BTreeMap<usize, &'static str>,
) -> Result<Vec<(usize, JournalLine)>> {
    let mut lines = Vec::new();
    for (text, number) in without_bom(bytes).split(|&byte| byte == b'\n').zip(1..) {
        if line::is_sealed(text) || text.starts_with(line::SIGNATURE) {
            return Err(damaged(
                "the first line of scenes.jsonl is not as scened wrote it",
            ));
        }
        match serde_json::from_slice::<JournalLine>(text) {
            Ok(line) if id::is_valid(&line.scene_id) => lines.push((number, line)),
            Ok(_) => drop(unplaced.insert(number, "its scene id is not valid")),
            Err(_) if text.trim_ascii().is_empty() => {}
            Err(_) => drop(unplaced.insert(number, "it is not a whole journal line")),
        }
    }
    Ok(lines)
}

fn event(
    kind: EventKind,
    handle: Handle,
    agent_id: CompactString,
    timestamp: Timestamp,
    patch: &Json,
) -> Event {
    Event {
        kind,
        handle,
        revision: 0,
        agent_id,
        timestamp,
        origin: None,
        mode: (kind == EventKind::Patched).then_some(PatchMode::ShallowMerge),
        patch: to_text(patch),
        edits: None,
        position: 0,
        views: Views::default(),
    }
}

/// Events that end in the saved content and version, with the saved history if it is whole.
fn saved_events(scene: SavedScene) -> Result<Vec<Event>> {
    let SavedHandle {
        id,
        schema,
        version,
    } = scene.handle;
    id::check("the id", &id).map_err(|error| damaged(format!("in Nexus' scenes.json, {error}")))?;
    let handle = |version| Handle {
        id: id.clone(),
        schema: schema.clone(),
        version,
    };
    let history = scene.history.unwrap_or_default();
    let is_whole = history.iter().map(|event| event.sequence).eq(1..=version);
    if !is_whole || history.len() < 2 {
        let agent_id = history
            .last()
            .map(|event| event.agent_id.clone())
            .unwrap_or_default();
        let handle = handle(version.max(1));
        let timestamp = if version > 1 {
            scene.updated_at
        } else {
            scene.created_at
        };
        return Ok(vec![event(
            EventKind::Created,
            handle,
            agent_id,
            timestamp,
            &scene.content,
        )]);
    }

    let (mut events, mut content, mut timestamp) = (Vec::new(), Json::Null, Timestamp::MIN);
    for saved in history {
        let kind = if saved.sequence == 1 {
            EventKind::Created
        } else {
            EventKind::Patched
        };
        Draft::run(&mut content, Limits::NONE, |draft| {
            PatchMode::ShallowMerge.patch(draft, &saved.patch)
        })?;
        // Events are sorted by time later, which a clock that stepped back must not upset.
        timestamp = timestamp.max(saved.timestamp);
        events.push(event(
            kind,
            handle(saved.sequence),
            saved.agent_id,
            timestamp,
            &saved.patch,
        ));
    }
    // The two differ in key order, which Nexus sorts, and wherever it ran a custom patcher.
    if let Some(last) = events
        .last_mut()
        .filter(|_| !content.is_identical(&scene.content))
    {
        last.edits = Some(to_text(&[Edit::Set(Pointer::ROOT, scene.content)]));
    }
    Ok(events)
}

/// Adds journal lines to the saved events, so that each scene's versions follow each other.
fn place_lines(
    mut events: Vec<Event>,
    lines: impl Iterator<Item = (usize, JournalLine)>,
    unplaced: &mut BTreeMap<usize, &'static str>,
) -> Vec<Event> {
    // Journal lines carry no time.
    let now = Timestamp::now();
    let mut live: HashMap<_, _> = events
        .iter()
        .map(|event| (event.handle.id.clone(), event.handle.clone()))
        .collect();
    // Where each id's present life starts. Nexus counts from 1 again when an id is reused,
    // so earlier lives cannot be kept beside it.
    let mut born: HashMap<CompactString, usize> = HashMap::new();
    // Concurrent patches can be journaled out of order.
    let mut early = HashMap::new();

    for (number, line) in lines {
        let id = line.scene_id.clone();
        let mut next = Some((number, line));
        while let Some((number, line)) = next.take() {
            let handle = match (line.kind, live.get(&id)) {
                (EventKind::Created, _) => {
                    born.insert(id.clone(), events.len());
                    Handle {
                        id: id.clone(),
                        schema: line.schema,
                        version: line.version.max(1),
                    }
                }
                (kind, Some(last))
                    if kind == EventKind::Deleted || line.version == last.version + 1 =>
                {
                    Handle {
                        version: last.version + 1,
                        ..last.clone()
                    }
                }
                _ => {
                    unplaced.insert(number, "it does not follow any known version of its scene");
                    early.insert((id.clone(), line.version), (number, line));
                    break;
                }
            };
            unplaced.remove(&number);
            if line.kind == EventKind::Deleted {
                live.remove(&id);
                early.retain(|(waiting, _), _| *waiting != id);
            } else {
                next = early.remove(&(id.clone(), handle.version + 1));
                live.insert(id.clone(), handle.clone());
            }
            events.push(event(line.kind, handle, line.agent_id, now, &line.patch));
        }
    }
    let is_current = |(index, event): &(usize, Event)| {
        born.get(&event.handle.id).is_none_or(|born| index >= born)
    };
    events
        .into_iter()
        .enumerate()
        .filter(is_current)
        .map(|(_, event)| event)
        .collect()
}
