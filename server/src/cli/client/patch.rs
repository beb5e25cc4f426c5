//! `scened patch`.

use clap::Args;
use scened_client::Session;
use scened_proto::PatchMode;

use super::{Action, Failure, Output, Result, input, output};
use crate::document;

#[derive(Args)]
pub struct Patch {
    /// The scene's id
    scene: String,

    /// JSON, @FILE, or - for standard input
    #[arg(allow_negative_numbers = true)]
    patch: String,

    /// shallow_merge, merge_patch, json_patch, replace or append [default: the schema's]
    #[arg(long, value_parser = mode)]
    mode: Option<PatchMode>,

    /// Refuse if the scene is at any other version
    #[arg(long, value_name = "N")]
    expected_version: Option<u64>,

    /// Refuse if another agent has changed the same paths since this version
    #[arg(long, value_name = "N")]
    base_version: Option<u64>,
}

fn mode(name: &str) -> crate::error::Result<PatchMode> {
    Ok(match name.parse()? {
        document::PatchMode::ShallowMerge => PatchMode::ShallowMerge,
        document::PatchMode::MergePatch => PatchMode::MergePatch,
        document::PatchMode::JsonPatch => PatchMode::JsonPatch,
        document::PatchMode::Replace => PatchMode::Replace,
        document::PatchMode::Append => PatchMode::Append,
    })
}

impl Action for Patch {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let (mode, patch) = (self.mode.unwrap_or_default(), input::json(&self.patch)?);
        let first = patch.as_array().and_then(|list| list.iter().next());
        if self.mode.is_none() && first.is_some_and(|first| first.child("op").is_some()) {
            let message = "the patch is a list of operations, which a merge would take for the new \
                           content; add --mode json_patch";
            return Err(Failure::new("MODE_REQUIRED", message));
        }
        let mut request = session.patch_request(&self.scene, mode, &patch)?;
        request.expected_version = self.expected_version;
        request.base_version = self.base_version;
        output::changed(output, session.send(request).await?.handle)
    }
}
