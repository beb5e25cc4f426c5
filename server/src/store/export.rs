//! `scenes.json`: a session's scenes with their recent history, for people and other programs.
//!
//! scened writes it at shutdown and never reads it back.

use std::time::Instant;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::Serialize;
use tokio::task::JoinSet;

use super::reads::DEFAULT_HISTORY_BYTES;
use super::{Event, EventKind, History, Origin, Scene, Store, blocking};
use crate::document::{PatchMode, Raw};
use crate::error::{Code, Error, Result};
use crate::journal::shutting_down;

#[derive(Serialize)]
struct Exported<'a> {
    handle: ExportedHandle<'a>,
    content: Raw<&'a str>,
    created_at: Timestamp,
    updated_at: Timestamp,
    history: Vec<ExportedEvent<'a>>,
    history_truncated: bool,
}

#[derive(Serialize)]
struct ExportedHandle<'a> {
    id: &'a str,
    session_id: &'a str,
    schema: &'a str,
    version: u64,
}

#[derive(Serialize)]
struct ExportedEvent<'a> {
    sequence: u64,
    timestamp: Timestamp,
    agent_id: &'a CompactString,
    patch: Raw<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    initial: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<PatchMode>,
    revision: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<&'a Origin>,
}

impl Store {
    pub(super) async fn export_changed(&self, deadline: Instant) -> Result<()> {
        const AT_ONCE: usize = 8;
        let journal = self.context.journal.clone();
        let mut sessions = blocking(move || journal.unexported()).await?;
        let mut running = JoinSet::new();
        while Instant::now() < deadline
            && let Some(session_id) = sessions.pop()
        {
            if running.len() == AT_ONCE {
                running.join_next().await;
            }
            let store = self.clone();
            running.spawn(async move {
                if let Err(error) = store.export(&session_id, deadline).await {
                    tracing::warn!(session = session_id, %error, "could not write scenes.json");
                }
                store.evict(&session_id);
            });
        }
        running.join_all().await;
        if !sessions.is_empty() {
            tracing::warn!(
                sessions = sessions.len(),
                "out of time for scenes.json; the next shutdown goes on"
            );
        }
        Ok(())
    }

    async fn export(&self, session_id: &str, deadline: Instant) -> Result<()> {
        let turn = self.look(session_id).await?;
        let read = turn.read(|state| Ok((state.mark, Vec::from_iter(state.scenes().cloned()))));
        let ((mark, scenes), history) = read.await?;
        let session_id = session_id.to_owned();
        blocking(move || {
            let elements = scenes.iter().enumerate().map(|(index, scene)| {
                if Instant::now() > deadline {
                    return Err(shutting_down());
                }
                let mut text = Vec::from(if index == 0 { "\n" } else { ",\n" });
                write_scene(&mut text, &session_id, scene, &history).map(|()| text)
            });
            let mut text = [Ok(b"[".to_vec())]
                .into_iter()
                .chain(elements)
                .chain([Ok(b"\n]\n".to_vec())]);
            history.log.export(mark.position, &mut text)
        })
        .await
    }
}

fn write_scene(
    out: &mut Vec<u8>,
    session_id: &str,
    scene: &Scene,
    history: &History,
) -> Result<()> {
    let events = history.newest_events(scene, usize::MAX, DEFAULT_HISTORY_BYTES)?;
    let content = scene.content.to_text();
    let exported = Exported {
        handle: ExportedHandle {
            id: &scene.id,
            session_id,
            schema: &scene.schema,
            version: scene.version,
        },
        content: Raw::from_json(&*content),
        created_at: scene.created_at,
        updated_at: scene.updated_at,
        history: events.iter().map(export_event).collect(),
        history_truncated: (events.len() as u64) < scene.version,
    };
    serde_json::to_writer(out, &exported)
        .map_err(|error| Error::new(Code::Internal, "INTERNAL", error.to_string()))
}

fn export_event(event: &Event) -> ExportedEvent<'_> {
    ExportedEvent {
        sequence: event.handle.version,
        timestamp: event.timestamp,
        agent_id: &event.agent_id,
        patch: Raw::from_json(&*event.patch),
        initial: event.kind == EventKind::Created,
        deleted: event.kind == EventKind::Deleted,
        mode: event.mode,
        revision: event.revision,
        origin: event.origin.as_deref(),
    }
}
