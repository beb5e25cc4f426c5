//! Pictures and files of a timeline.

use tonic::Status;

use crate::proto::{ExportTimelineRequest, RenderFrameRequest, RenderFrameResponse};
use crate::{Result, Session, retry};

/// A whole exported file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Export {
    pub data: Vec<u8>,
    /// What the file lacks or only approximates.
    pub not_drawn: Vec<String>,
}

impl Session {
    /// Draws the first composition at `time` seconds, as a PNG of its own size.
    pub async fn render(&self, time: f64) -> Result<RenderFrameResponse> {
        let request = RenderFrameRequest {
            time,
            ..Default::default()
        };
        self.send(request).await
    }

    /// Exports a timeline, and tells `on_progress` how far it is, from 0 to 1. After a lost
    /// connection it starts again, so that no file is pieced together from two versions.
    pub async fn export(
        &self,
        mut request: ExportTimelineRequest,
        mut on_progress: impl FnMut(f64),
    ) -> Result<Export> {
        request.session_id.clone_from(&self.session_id);
        let mut outage = self.client.outage();
        loop {
            let attempt = async {
                let mut stub = self.client.editor();
                let mut pieces = stub.export_timeline(request.clone()).await?.into_inner();
                outage.reopened();
                let mut export = Export::default();
                loop {
                    let piece = pieces.message().await?.ok_or_else(retry::cut_short)?;
                    export.data.extend(piece.data);
                    export.not_drawn.extend(piece.not_drawn);
                    on_progress(piece.progress);
                    if piece.progress >= 1.0 {
                        // To its end, or the server would count the call as cancelled.
                        pieces.message().await?;
                        return Ok::<_, Status>(export);
                    }
                }
            };
            match attempt.await {
                Ok(export) => return Ok(export),
                Err(status) => outage.wait_out(status).await?,
            }
        }
    }
}
