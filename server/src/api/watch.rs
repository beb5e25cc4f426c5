//! `WatchScenes`: a store's watch as a stream of messages, made only as the client reads.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::stream::{BoxStream, StreamExt, try_unfold};
use scened_proto::WatchScenesResponse;
use scened_proto::watch_scenes_response::{self as response, Progress, Snapshot};
use tonic::Status;

use super::encode::Encoder;
use crate::error::Result;
use crate::store::{Commit, Scene, Update, View, Watch, weighed};

/// The JSON text in one part of a snapshot. As a `Value` it can take seven times as much.
const PART_BYTES: usize = 512 << 10;

pub(super) type Updates = BoxStream<'static, Result<WatchScenesResponse, Status>>;

struct Watcher {
    watch: Watch,
    view: View,
    encoder: Arc<Encoder>,
    /// What is left of the snapshot being sent, and its revision.
    snapshot: (VecDeque<Arc<Scene>>, u64),
}

pub(super) fn updates(watch: Watch, view: View, encoder: Encoder) -> Updates {
    let encoder = Arc::new(encoder);
    let watcher = Box::new(Watcher {
        watch,
        view,
        encoder,
        snapshot: Default::default(),
    });
    try_unfold(watcher, |mut watcher| async move {
        let update = Some(watcher.next().await?);
        Ok(Some((WatchScenesResponse { update }, watcher)))
    })
    .boxed()
}

impl Watcher {
    async fn next(&mut self) -> Result<response::Update> {
        if self.snapshot.0.is_empty() {
            match self.watch.next().await? {
                Update::Snapshot { revision, scenes } => self.snapshot = (scenes.into(), revision),
                Update::Commit(commit) => return self.commit(commit).await,
                Update::Progress { revision } => {
                    return Ok(response::Update::Progress(Progress { revision }));
                }
            }
        }
        self.snapshot_part().await
    }

    async fn commit(&mut self, commit: Arc<Commit>) -> Result<response::Update> {
        let (encoder, view, interest) = (
            self.encoder.clone(),
            self.view,
            self.watch.interest().clone(),
        );
        weighed(commit.bytes(), move || {
            let events = interest
                .events(&commit.events)
                .map(|event| encoder.bus_event(event, view));
            let commit = response::Commit {
                revision: commit.revision(),
                events: events.collect(),
            };
            Ok(response::Update::Commit(commit))
        })
        .await
    }

    async fn snapshot_part(&mut self) -> Result<response::Update> {
        let (rest, revision) = &mut self.snapshot;
        let size = |scene: &Scene| scene.content.size() + scene.schema.len() + 300;
        let (mut part, mut bytes) = (Vec::new(), 0);
        while let Some(scene) =
            rest.pop_front_if(|next| part.is_empty() || bytes + size(next) <= PART_BYTES)
        {
            bytes += size(&scene);
            part.push(scene);
        }
        let (encoder, revision, more) = (self.encoder.clone(), *revision, !rest.is_empty());
        weighed(bytes, move || {
            let scenes = part.iter().map(|scene| encoder.scene(scene)).collect();
            Ok(response::Update::Snapshot(Snapshot {
                revision,
                scenes,
                more,
            }))
        })
        .await
    }
}
