//! `scened history`.

use clap::Args;
use scened_client::Session;
use scened_proto::{ListSceneEventsRequest, SceneEvent};

use super::output::{self, Text, object};
use super::{Action, Output, Result};

#[derive(Args)]
pub struct History {
    /// The scene's id
    scene: String,

    /// Only the changes after this version
    #[arg(long, value_name = "N")]
    after: Option<u64>,
}

impl Action for History {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let request = ListSceneEventsRequest {
            scene_id: self.scene,
            after_sequence: self.after.unwrap_or_default(),
            ..Default::default()
        };
        let headings = ["VERSION", "REVISION", "TIME", "AGENT", "CHANGE", "PATCH"];
        output.list(&session.all(request).await?, value, headings, row)
    }
}

fn value(event: &SceneEvent) -> Text {
    object! {
        "sequence": event.sequence,
        "revision": event.revision,
        "timestamp": output::time(event.timestamp),
        "agent_id": event.agent_id,
        "initial": event.initial,
        "deleted": event.deleted,
        "mode": output::mode(event.mode()),
        "origin": output::origin(event.origin.as_ref()),
        "patch": output::raw(event.patch_json()),
    }
}

fn row(event: &SceneEvent) -> [String; 6] {
    let patch = output::excerpt(event.patch_json());
    let (change, patch) = match event {
        SceneEvent { initial: true, .. } => ("created".into(), patch),
        SceneEvent { deleted: true, .. } => ("deleted".into(), String::new()),
        _ => (output::means(event.origin.as_ref(), event.mode()), patch),
    };
    [
        event.sequence.to_string(),
        event.revision.to_string(),
        output::short_time(event.timestamp),
        event.agent_id.clone(),
        change,
        patch,
    ]
}
