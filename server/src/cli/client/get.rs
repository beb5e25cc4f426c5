//! `scened get`.

use clap::Args;
use scened_client::Session;

use super::output::{self, Text, object};
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Get {
    /// The scene's id
    scene: String,

    /// The version to read [default: the latest]
    #[arg(long, value_name = "N")]
    version: Option<u64>,
}

impl Action for Get {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let scene = match self.version {
            Some(version) => session.get_at::<Text>(&self.scene, version).await?,
            None => session.get(&self.scene).await?,
        };
        if !output.json {
            return output.pretty(scene.content.get());
        }
        let handle = output::handle(&scene.handle);
        output
            .value(object! {"handle": handle, "revision": scene.revision, "content": scene.content})
    }
}
