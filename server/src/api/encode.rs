//! Responses, from the store's types to protobuf.

use jiff::Timestamp;
use prost::Message;
use scened_proto as proto;

use super::json::Form;
use crate::document::PatchMode;
use crate::store::{Event, EventKind, Handle, Origin, Scene, SessionListing, View};

/// What a list may take of the 4 MiB that clients accept by default.
pub(super) const MESSAGE_BYTES: usize = (4 << 20) - (8 << 10);

/// Encodes for one request.
#[derive(Clone)]
pub(super) struct Encoder {
    pub session_id: String,
    pub as_value: bool,
}

impl Encoder {
    /// Without history.
    pub fn scene(&self, scene: &Scene) -> proto::Scene {
        proto::Scene {
            handle: Some(handle(self.session_id.clone(), &scene.handle())),
            content_form: Some(Form::encode(scene.content.to_text(), self.as_value)),
            created_at: Some(timestamp(scene.created_at)),
            updated_at: Some(timestamp(scene.updated_at)),
            history: Vec::new(),
            history_truncated: true,
        }
    }

    pub fn event(&self, event: Event) -> proto::SceneEvent {
        proto::SceneEvent {
            sequence: event.handle.version,
            timestamp: Some(timestamp(event.timestamp)),
            agent_id: event.agent_id.into(),
            patch_form: Some(Form::encode(event.patch, self.as_value)),
            initial: event.kind == EventKind::Created,
            mode: mode(event.mode).into(),
            revision: event.revision,
            origin: event.origin.as_deref().map(origin),
            deleted: event.kind == EventKind::Deleted,
        }
    }

    pub fn bus_event(&self, event: &Event, view: View) -> proto::BusEvent {
        let (payload, payload_mode) = event.payload(view).unwrap_or_default();
        let kind = match event.kind {
            EventKind::Created => "scene.created",
            EventKind::Patched => "scene.patched",
            EventKind::Deleted => "scene.deleted",
        };
        proto::BusEvent {
            r#type: kind.to_owned(),
            handle: Some(handle(self.session_id.clone(), &event.handle)),
            agent_id: event.agent_id.as_str().to_owned(),
            timestamp: Some(timestamp(event.timestamp)),
            origin: event.origin.as_deref().map(origin),
            payload_form: payload.map(|text| Form::encode(text.to_owned(), self.as_value)),
            mode: mode(payload_mode).into(),
        }
    }
}

/// The leading `items` that fit in `room` bytes of a repeated field.
pub(super) fn fitting<M: Message>(
    items: impl Iterator<Item = M>,
    mut room: usize,
) -> impl Iterator<Item = M> {
    const FRAMING: usize = 6;
    items.take_while(move |item| {
        room.checked_sub(item.encoded_len() + FRAMING)
            .map(|left| room = left)
            .is_some()
    })
}

pub(super) fn handle(session_id: String, handle: &Handle) -> proto::SceneHandle {
    proto::SceneHandle {
        id: handle.id.as_str().to_owned(),
        session_id,
        schema: handle.schema.as_str().to_owned(),
        version: handle.version,
    }
}

pub(super) fn session(
    SessionListing {
        session_id,
        summary,
    }: SessionListing,
) -> proto::SessionSummary {
    match summary {
        Ok(summary) => proto::SessionSummary {
            session_id,
            revision: summary.revision,
            scene_count: summary.scenes,
            updated_at: Some(timestamp(summary.updated_at)),
            problem: String::new(),
        },
        Err(error) => proto::SessionSummary {
            session_id,
            problem: error.to_string(),
            ..Default::default()
        },
    }
}

fn origin(origin: &Origin) -> proto::Origin {
    proto::Origin {
        step_id: origin.step_id.as_str().to_owned(),
        tool: origin.tool.as_str().to_owned(),
        scene: origin.scene.as_str().to_owned(),
        seq: origin.seq,
    }
}

fn timestamp(time: Timestamp) -> prost_types::Timestamp {
    prost_types::Timestamp {
        seconds: time.as_second(),
        nanos: time.subsec_nanosecond(),
    }
}

fn mode(mode: Option<PatchMode>) -> proto::PatchMode {
    match mode {
        None => proto::PatchMode::Unspecified,
        Some(PatchMode::ShallowMerge) => proto::PatchMode::ShallowMerge,
        Some(PatchMode::MergePatch) => proto::PatchMode::MergePatch,
        Some(PatchMode::JsonPatch) => proto::PatchMode::JsonPatch,
        Some(PatchMode::Replace) => proto::PatchMode::Replace,
        Some(PatchMode::Append) => proto::PatchMode::Append,
    }
}
