//! `scened compact`.

use clap::Args;
use scened_client::Session;

use super::output::object;
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Compact {
    /// Drop only the commits before this revision [default: keep just the current state]
    #[arg(long, value_name = "N")]
    before: Option<u64>,
}

impl Action for Compact {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let (id, revision) = (session.id(), session.compact(self.before).await?);
        output.either(
            object! {"revision": revision},
            format_args!("compacted {id}, which is at revision {revision}"),
        )
    }
}
