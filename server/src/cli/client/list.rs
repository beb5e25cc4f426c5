//! `scened list`.

use clap::Args;
use scened_client::Session;
use scened_proto::{ListScenesRequest, SceneStream};

use super::output::{self, Text, object};
use super::{Action, Output, Result};

#[derive(Args)]
pub struct List {
    /// Only scenes with this schema
    #[arg(long)]
    schema: Option<String>,

    /// The scenes as they were at this revision
    #[arg(long, value_name = "N")]
    revision: Option<u64>,

    /// List the stored scene streams instead, with what each owns
    #[arg(long, conflicts_with_all = ["schema", "revision"])]
    streams: bool,
}

impl Action for List {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        if self.streams {
            let headings = [
                "SCENE",
                "COMPOSITION",
                "TRACKS",
                "CLIPS",
                "MARKERS",
                "LAST RUN",
            ];
            return output.list(
                &session.streams().await?,
                stream_value,
                headings,
                stream_row,
            );
        }
        let request = ListScenesRequest {
            schema: self.schema.unwrap_or_default(),
            revision: self.revision,
            ..Default::default()
        };
        let scenes = session.all(request).await?;
        output.list(&scenes, output::handle, ["ID", "VERSION", "SCHEMA"], |it| {
            [it.id.clone(), it.version.to_string(), it.schema.clone()]
        })
    }
}

fn stream_value(stream: &SceneStream) -> Text {
    object! {
        "scene": stream.scene,
        "document_id": stream.document_id,
        "composition_id": stream.composition_id,
        "tracks": stream.tracks,
        "clips": stream.clips,
        "markers": stream.markers,
        "complete": stream.complete,
        "failed": stream.failed,
        "skipped": stream.skipped,
    }
}

fn stream_row(stream: &SceneStream) -> [String; 6] {
    let last_run = match (
        stream.complete,
        stream.failed.saturating_add(stream.skipped),
    ) {
        (false, _) => "incomplete".into(),
        (true, 0) => "clean".into(),
        (true, count) => format!("{count} did not run"),
    };
    [
        stream.scene.clone(),
        stream.composition_id.clone(),
        stream.tracks.to_string(),
        stream.clips.to_string(),
        stream.markers.to_string(),
        last_run,
    ]
}
