//! Pictures and files of a timeline.

use crate::proto::{
    ExportTimelineRequest, ExportTimelineResponse, RenderFrameRequest, RenderFrameResponse,
};
use crate::{Error, Result, Session, retry};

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
        request: ExportTimelineRequest,
        mut on_progress: impl FnMut(f64),
    ) -> Result<Export> {
        let mut export = Export::default();
        self.export_pieces(request, |piece, is_first| {
            if is_first {
                export = Export::default();
            }
            export.data.extend(piece.data);
            export.not_drawn.extend(piece.not_drawn);
            on_progress(piece.progress);
            Ok::<_, Error>(())
        })
        .await?;
        Ok(export)
    }

    /// As [`export`](Self::export), without holding the file. `take` gets each piece, and whether
    /// it is the file's first. If so, it has to drop any that it got before.
    pub async fn export_pieces<E: From<Error>>(
        &self,
        mut request: ExportTimelineRequest,
        mut take: impl FnMut(ExportTimelineResponse, bool) -> Result<(), E>,
    ) -> Result<(), E> {
        request.session_id.clone_from(&self.session_id);
        let mut outage = self.client.outage();
        loop {
            // Only a failed call is tried again, and not a failure of `take`.
            let attempt = async {
                let mut stub = self.client.editor();
                let mut pieces = stub.export_timeline(request.clone()).await?.into_inner();
                outage.reopened();
                let mut is_first = true;
                loop {
                    let piece = pieces.message().await?.ok_or_else(retry::cut_short)?;
                    let is_last = piece.progress >= 1.0;
                    if is_last {
                        // To its end, or the server would count the call as cancelled.
                        pieces.message().await?;
                    }
                    let taken = take(piece, std::mem::take(&mut is_first));
                    if is_last || taken.is_err() {
                        return Ok(taken);
                    }
                }
            };
            match attempt.await {
                Ok(taken) => return taken,
                Err(status) => outage.wait_out(status).await.map_err(Error::from)?,
            }
        }
    }
}
