//! `scened create`.

use clap::Args;
use scened_client::Session;

use super::{Action, Output, Result, input, output};

#[derive(Args)]
pub struct Create {
    /// A label for the kind of content, such as chart.vega-lite
    schema: String,

    /// JSON, @FILE, or - for standard input
    #[arg(allow_negative_numbers = true)]
    content: String,

    /// The scene's id [default: a new one]
    #[arg(long)]
    id: Option<String>,
}

impl Action for Create {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let (id, content) = (self.id.unwrap_or_default(), input::json(&self.content)?);
        let scene = session.create_as(&id, &self.schema, &content).await?;
        output.either(output::handle(&scene), &scene.id)
    }
}
