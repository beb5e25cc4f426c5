//! `scened revert`.

use clap::Args;
use scened_client::Session;

use super::output::{self, object};
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Revert {
    /// The scene's id, also of a deleted one
    #[arg(requires = "version", required_unless_present = "revision")]
    scene: Option<String>,

    /// The version of the scene to bring back
    #[arg(long, value_name = "N", requires = "scene")]
    version: Option<u64>,

    /// Instead, put every scene back as it was at this revision
    #[arg(long, value_name = "N", conflicts_with_all = ["scene", "version"])]
    revision: Option<u64>,
}

impl Action for Revert {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        match self.revision {
            Some(earlier) => {
                let revision = session.revert_session(earlier).await?;
                let line = format_args!("revision {revision} is as {earlier} was");
                output.either(object! {"revision": revision}, line)
            }
            None => {
                let (scene_id, version) = self.scene.zip(self.version).unwrap_or_default();
                output::changed(output, Some(session.revert(&scene_id, version).await?))
            }
        }
    }
}
