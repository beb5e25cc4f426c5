//! `scened protocol`.

use clap::Args;
use scened_client::Session;

use super::output::{self, object};
use super::{Action, Output, Result};

#[derive(Args)]
pub struct Protocol {
    /// ms-scene-v1, ms-nodegraph-v1 or scened-v1
    #[arg(default_value = "ms-scene-v1")]
    format: String,

    /// Print only the two lines that remind a model of it on later turns
    #[arg(long)]
    pointer: bool,
}

impl Action for Protocol {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let protocol = session.client().protocol(&self.format).await?;
        let (prompt, pointer) = (protocol.prompt, protocol.pointer);
        if output.json {
            let contract = output::raw(&protocol.contract_json);
            return output
                .value(object! {"prompt": prompt, "pointer": pointer, "contract": contract});
        }
        let text = if self.pointer { pointer } else { prompt };
        output.prose(&format!("{}\n", text.trim_end()))
    }
}
