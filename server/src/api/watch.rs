//! `WatchScenes`: a store's watch as a stream of messages, made only as the client reads.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{BoxStream, StreamExt, try_unfold};
use prost::Message;
use scened_proto::watch_scenes_response::{self as response, Progress, Snapshot};
use scened_proto::{EncodedUpdate, WatchScenesResponse};
use tonic::Status;

use super::encode::Encoder;
use crate::error::Result;
use crate::store::{Commit, HEAVY_BYTES, Interest, Scene, Update, View, Watch, weighed};

/// The JSON text in one part of a snapshot. As a `Value` it can take seven times as much.
const PART_BYTES: usize = 512 << 10;

pub(super) type Updates = BoxStream<'static, Result<EncodedUpdate, Status>>;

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
        Ok(Some((EncodedUpdate(watcher.next().await?), watcher)))
    })
    .boxed()
}

fn encode(update: response::Update) -> Bytes {
    let update = Some(update);
    WatchScenesResponse { update }.encode_to_vec().into()
}

impl Watcher {
    async fn next(&mut self) -> Result<Bytes> {
        if self.snapshot.0.is_empty() {
            match self.watch.next().await? {
                Update::Snapshot { revision, scenes } => self.snapshot = (scenes.into(), revision),
                Update::Commit(commit) => return self.commit(commit).await,
                Update::Progress { revision } => {
                    return Ok(encode(response::Update::Progress(Progress { revision })));
                }
            }
        }
        Box::pin(self.snapshot_part()).await
    }

    async fn commit(&mut self, commit: Arc<Commit>) -> Result<Bytes> {
        let (view, interest) = (self.view, self.watch.interest());
        let encode = move |commit: &Commit, interest: &Interest, encoder: &Encoder| {
            let events = interest.events(&commit.events);
            encode(response::Update::Commit(response::Commit {
                revision: commit.revision(),
                events: events.map(|event| encoder.bus_event(event, view)).collect(),
            }))
        };
        // Watchers that see all of a commit share its encoding, unless that is too large to keep.
        let bytes = commit.bytes();
        if bytes <= HEAVY_BYTES && interest.events(&commit.events).count() == commit.events.len() {
            let shared = commit.encoding(view, self.encoder.as_value);
            return Ok(shared
                .get_or_init(|| encode(&commit, interest, &self.encoder))
                .clone());
        }
        let (encoder, interest) = (self.encoder.clone(), interest.clone());
        weighed(bytes, move || Ok(encode(&commit, &interest, &encoder))).await
    }

    async fn snapshot_part(&mut self) -> Result<Bytes> {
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
            Ok(encode(response::Update::Snapshot(Snapshot {
                revision,
                scenes,
                more,
            })))
        })
        .await
    }
}
