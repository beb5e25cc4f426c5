//! `scened undo` and `scened redo`.

use clap::Args;
use scened_client::Session;
use scened_proto::{RedoRequest, UndoRequest};

use super::output::object;
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Reverse<const BACK: bool> {
    /// The step's id [default: the agent's latest, or with --agent '' anyone's]
    step: Option<String>,

    /// Go ahead even if that loses later edits to the same things
    #[arg(long)]
    force: bool,
}

impl<const BACK: bool> Action for Reverse<BACK> {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let (step_id, force) = (self.step.unwrap_or_default(), self.force);
        let (verb, step_id, revision) = if BACK {
            let request = UndoRequest {
                step_id,
                force,
                ..Default::default()
            };
            let undone = session.send(request).await?;
            ("undid", undone.step_id, undone.revision)
        } else {
            let request = RedoRequest {
                step_id,
                force,
                ..Default::default()
            };
            let redone = session.send(request).await?;
            ("redid", redone.step_id, redone.revision)
        };
        output.either(
            object! {"step_id": step_id, "revision": revision},
            format_args!("{verb} {step_id} in revision {revision}"),
        )
    }
}
