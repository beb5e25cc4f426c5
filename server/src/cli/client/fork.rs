//! `scened fork`.

use clap::Args;
use scened_client::Session;

use super::output::object;
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Fork {
    /// The id of the copy
    new_session: String,

    /// Copy the session as it was at this revision
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
}

impl Action for Fork {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let (from, to) = (session.id(), &self.new_session);
        let revision = session.fork(to, self.revision).await?;
        output.either(
            object! {"session_id": to, "revision": revision},
            format_args!("copied {from} to {to}, which is at revision {revision}"),
        )
    }
}
