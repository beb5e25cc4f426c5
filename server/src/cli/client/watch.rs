//! `scened watch`.

use clap::{Args, ValueEnum};
use scened_client::Session;
use scened_proto::watch_scenes_response::{Commit, Snapshot, Update};
use scened_proto::{BusEvent, Scene, WatchScenesRequest, WatchView};

use super::output::{self, Text, object};
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Watch {
    /// The scenes to follow [default: all]
    scenes: Vec<String>,

    /// Start with the commit after this revision, instead of a snapshot
    #[arg(long, value_name = "N")]
    after: Option<u64>,

    /// What to show of each patch
    #[arg(long, value_enum, ignore_case = true, default_value_t = View::Patch)]
    view: View,
}

#[derive(Clone, Copy, ValueEnum)]
enum View {
    /// The patch as it was written
    Patch,
    /// An RFC 6902 patch from the previous version
    Delta,
    /// The whole content afterwards
    Content,
}

impl Action for Watch {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let view = match self.view {
            View::Patch => WatchView::Patch,
            View::Delta => WatchView::Delta,
            View::Content => WatchView::Content,
        };
        let request = WatchScenesRequest {
            scene_ids: self.scenes,
            after_revision: self.after,
            view: view.into(),
            ..Default::default()
        };
        let mut watch = session.watch_with(request).await?;
        while !output.is_closed() {
            match watch.next().await? {
                Update::Snapshot(snapshot) => print_snapshot(&snapshot, output)?,
                Update::Commit(commit) => print_commit(&commit, output)?,
                Update::Progress(_) => {}
            }
        }
        Ok(())
    }
}

fn print_snapshot(snapshot: &Snapshot, output: &Output) -> Result<()> {
    let revision = snapshot.revision;
    if output.json {
        let scenes = Vec::from_iter(snapshot.scenes.iter().map(scene_value));
        return output.value(object! {"type": "snapshot", "revision": revision, "scenes": scenes});
    }
    output.line(format_args!("{revision:>5}  snapshot"))?;
    snapshot.scenes.iter().try_for_each(|scene| {
        let handle = scene.handle.clone().unwrap_or_default();
        let (id, version) = (handle.id, handle.version);
        let content = output::excerpt(scene.content_json());
        output.line(format_args!("       {id} v{version}  {content}"))
    })
}

fn print_commit(commit: &Commit, output: &Output) -> Result<()> {
    let revision = commit.revision;
    if output.json {
        let events = Vec::from_iter(commit.events.iter().map(event_value));
        return output.value(object! {"type": "commit", "revision": revision, "events": events});
    }
    commit.events.iter().try_for_each(|event| {
        let handle = event.handle.clone().unwrap_or_default();
        let change = match event.r#type.trim_start_matches("scene.") {
            "patched" => output::means(event.origin.as_ref(), event.mode()),
            other => other.to_owned(),
        };
        let line = format!(
            "{revision:>5}  {} v{}  {}  {change}  {}",
            handle.id,
            handle.version,
            event.agent_id,
            output::excerpt(event.payload_json()),
        );
        output.line(line.trim_end())
    })
}

fn scene_value(scene: &Scene) -> Text {
    object! {
        "handle": scene.handle.as_ref().map(output::handle),
        "content": output::raw(scene.content_json()),
    }
}

fn event_value(event: &BusEvent) -> Text {
    object! {
        "type": event.r#type,
        "handle": event.handle.as_ref().map(output::handle),
        "agent_id": event.agent_id,
        "timestamp": output::time(event.timestamp),
        "origin": output::origin(event.origin.as_ref()),
        "mode": output::mode(event.mode()),
        "payload": output::raw(event.payload_json()),
    }
}
