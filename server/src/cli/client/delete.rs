//! `scened delete`.

use clap::Args;
use scened_client::Session;
use scened_proto::DeleteSceneRequest;

use super::output::object;
use super::{Action, Failure, Output, Result};

#[derive(Args)]
pub struct Delete {
    /// The scene's id. `scened revert` can bring it back
    #[arg(required_unless_present = "whole_session")]
    scene: Option<String>,

    /// Refuse if the scene is at any other version
    #[arg(long, value_name = "N")]
    expected_version: Option<u64>,

    /// Remove the session with all its scenes and history, for good
    #[arg(long, conflicts_with_all = ["scene", "expected_version"])]
    whole_session: bool,
}

impl Action for Delete {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let Some(scene_id) = self.scene else {
            let id = session.id();
            if !session.delete_session().await? {
                let message = format!("there is no session {id}; `scened sessions` lists them");
                return Err(Failure::new("SESSION_NOT_FOUND", message));
            }
            let line = format_args!("deleted session {id}");
            return output.either(object! {"deleted": true}, line);
        };
        let request = DeleteSceneRequest {
            scene_id: scene_id.clone(),
            expected_version: self.expected_version,
            ..Default::default()
        };
        let revision = session.send(request).await?.revision;
        output.either(
            object! {"deleted": true, "revision": revision},
            format_args!("deleted {scene_id}"),
        )
    }
}
