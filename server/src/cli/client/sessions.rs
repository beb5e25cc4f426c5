//! `scened sessions`.

use clap::Args;
use scened_client::Session;
use scened_proto::SessionSummary;

use super::output::{self, Text, object};
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Sessions {}

impl Action for Sessions {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let sessions = session.client().sessions().await?;
        output.list(
            &sessions,
            value,
            ["ID", "REVISION", "SCENES", "UPDATED"],
            row,
        )
    }
}

fn value(session: &SessionSummary) -> Text {
    object! {
        "session_id": session.session_id,
        "revision": session.revision,
        "scene_count": session.scene_count,
        "updated_at": output::time(session.updated_at),
        "problem": session.problem,
    }
}

fn row(session: &SessionSummary) -> [String; 4] {
    let id = session.session_id.clone();
    if !session.problem.is_empty() {
        return [id, "?".into(), "?".into(), session.problem.clone()];
    }
    [
        id,
        session.revision.to_string(),
        session.scene_count.to_string(),
        output::short_time(session.updated_at),
    ]
}
