//! Lets an agent look at its own work.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Editor, RequestTool, Scope};
use crate::error::Result;
use crate::render::{self, ImageFormat, Still};
use crate::store::{Caller, weighed};

/// Enough for a model to read small text, at a quarter of the pixels of a full frame.
const USUAL_WIDTH: u32 = 960;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RenderFrame {
    /// Seconds of the timeline. Default: the playhead.
    time: Option<f64>,
    /// In pixels. Default: the composition's own, but at most 960.
    width: Option<u32>,
    /// Default: png.
    format: Option<ImageFormat>,
    /// Default: the active composition.
    #[serde(alias = "composition_id")]
    composition_id: Option<String>,
    /// An earlier version of the composition.
    version: Option<u64>,
}

impl RequestTool for RenderFrame {
    const DESCRIPTION: &str = "Draws the timeline at a time, so that you can check your work. \
        Returns `mimeType`, `data` (base64), `width`, `height`, and `notDrawn`: what the frame \
        holds that the picture lacks.";

    async fn run(self, editor: Editor, scope: Arc<Scope>, _: Caller) -> Result<Answer> {
        let id = self.composition_id.filter(|id| !id.is_empty());
        let id = id.as_ref().unwrap_or(&scope.composition_id);
        let reel = editor.reel(&scope.session_id, id, self.version).await?;
        let still = Still {
            time: self.time.unwrap_or(scope.playhead),
            format: self.format.unwrap_or_default(),
            width: Some(self.width.unwrap_or(reel.width().min(USUAL_WIDTH))),
        };
        let image = render::image(reel, still).await?;
        weighed(image.data.len(), move || {
            Ok(Answer::of(&json!({
                "mimeType": still.format.mime_type(),
                "data": BASE64_STANDARD.encode(&image.data),
                "width": image.width,
                "height": image.height,
                "notDrawn": image.not_drawn,
            })))
        })
        .await
    }
}
