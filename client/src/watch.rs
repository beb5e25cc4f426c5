//! Following a session across lost connections.
//!
//! Invariant: the cursor names only what the caller has been given whole, so a new call from
//! there skips and repeats nothing.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream, Fuse, Stream, StreamExt};
use tonic::{Status, Streaming};

use crate::proto::watch_scenes_response::{Snapshot, Update};
use crate::proto::{WatchScenesRequest, WatchScenesResponse, WatchView};
use crate::retry::{self, Outage};
use crate::{Client, Result, Session};

/// A session's updates, in order and each once. A snapshot comes whole, never in parts.
pub struct Watch(Fuse<BoxStream<'static, Result<Update>>>);

impl Session {
    /// Follows the session from the commit after `after_revision`, or from a snapshot.
    pub async fn watch(&self, view: WatchView, after_revision: Option<u64>) -> Result<Watch> {
        let request = WatchScenesRequest {
            view: view.into(),
            after_revision,
            ..Default::default()
        };
        self.watch_with(request).await
    }

    /// As [`watch`](Self::watch), with the options of `request`, such as its `scene_ids`.
    pub async fn watch_with(&self, mut request: WatchScenesRequest) -> Result<Watch> {
        request.session_id.clone_from(&self.session_id);
        let mut watcher = Watcher {
            client: self.client.clone(),
            request,
            outage: self.client.outage(),
        };
        let responses = watcher.open().await?;
        let updates = stream::try_unfold(Box::new((watcher, responses)), |mut state| async {
            let (watcher, responses) = &mut *state;
            Ok(Some((watcher.next(responses).await?, state)))
        });
        Ok(Watch(updates.boxed().fuse()))
    }
}

impl Watch {
    /// Waits for the next update. It may be cancelled without losing one. Only an error ends a
    /// watch, such as `NOT_FOUND` when its session is deleted.
    pub async fn next(&mut self) -> Result<Update> {
        let ended = || Err(Status::failed_precondition("the watch has already ended").into());
        self.0.next().await.unwrap_or_else(ended)
    }
}

impl Stream for Watch {
    type Item = Result<Update>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}

type Responses = Streaming<WatchScenesResponse>;

struct Watcher {
    client: Client,
    /// Its `after_revision` is the cursor.
    request: WatchScenesRequest,
    outage: Outage,
}

impl Watcher {
    async fn open(&mut self) -> Result<Responses> {
        loop {
            let mut stub = self.client.scenes();
            match stub.watch_scenes(self.request.clone()).await {
                Ok(responses) => {
                    self.outage.reopened();
                    return Ok(responses.into_inner());
                }
                Err(status) => self.outage.wait_out(status).await?,
            }
        }
    }

    async fn next(&mut self, responses: &mut Responses) -> Result<Update> {
        loop {
            match whole_update(responses).await {
                Ok(update) => {
                    self.request.after_revision = Some(revision_of(&update));
                    self.outage.end();
                    return Ok(update);
                }
                Err(status) => {
                    self.outage.wait_out(status).await?;
                    // Boxed, since this is rare, and the future for each update would hold it.
                    *responses = Box::pin(self.open()).await?;
                }
            }
        }
    }
}

async fn whole_update(responses: &mut Responses) -> Result<Update, Status> {
    let mut scenes = Vec::new();
    loop {
        let response = responses.message().await?.ok_or_else(retry::cut_short)?;
        match response.update {
            Some(Update::Snapshot(mut part)) => {
                scenes.append(&mut part.scenes);
                if !part.more {
                    return Ok(Update::Snapshot(Snapshot { scenes, ..part }));
                }
            }
            Some(update) => return Ok(update),
            // An update that only a newer server knows decodes as none.
            None => {}
        }
    }
}

pub(crate) fn revision_of(update: &Update) -> u64 {
    match update {
        Update::Snapshot(snapshot) => snapshot.revision,
        Update::Commit(commit) => commit.revision,
        Update::Progress(progress) => progress.revision,
    }
}
