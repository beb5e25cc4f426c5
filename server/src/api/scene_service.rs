//! `SceneService`.

use std::mem::take;

use prost::Message;
use scened_proto::scene_service_server::SceneService;
use scened_proto::{self as proto, SceneHandle};
use tonic::{Request, Response, Status};

use super::decode::{self, Write};
use super::encode::{self, Encoder, MESSAGE_BYTES, fitting};
use super::watch;
use crate::error::Result;
use crate::store::{Caller, Change, Event, SceneRead, Store, WatchOptions, weighed};

pub(super) struct Scenes {
    pub store: Store,
}

type Answer<T> = Result<Response<T>, Status>;

fn answer<T>(message: T) -> Answer<T> {
    Ok(Response::new(message))
}

impl Scenes {
    /// Decodes a write into its session and changes, and commits them.
    async fn apply<W: Write + 'static>(
        &self,
        request: Request<W>,
        decode: fn(W) -> Result<(String, Vec<Change>)>,
    ) -> Result<(Vec<SceneHandle>, u64)> {
        let request = request.into_inner();
        let decode = move |request: W| Ok::<(Caller, _), _>((request.caller()?, decode(request)?));
        let (caller, (session_id, changes)) =
            weighed(request.encoded_len(), move || decode(request)).await?;
        let (handles, revision) = self.store.apply(&session_id, caller, changes).await?;
        let handles = handles
            .iter()
            .map(|handle| encode::handle(session_id.clone(), handle));
        Ok((handles.collect(), revision))
    }
}

#[tonic::async_trait]
impl SceneService for Scenes {
    async fn create_scene(
        &self,
        request: Request<proto::CreateSceneRequest>,
    ) -> Answer<proto::CreateSceneResponse> {
        let applied = self.apply(request, |request| {
            let change = decode::create(request.scene_id, request.schema, request.content_form)?;
            Ok((request.session_id, vec![change]))
        });
        let (mut handles, revision) = applied.await?;
        answer(proto::CreateSceneResponse {
            handle: handles.pop(),
            revision,
        })
    }

    async fn patch_scene(
        &self,
        request: Request<proto::PatchSceneRequest>,
    ) -> Answer<proto::PatchSceneResponse> {
        let applied = self.apply(request, |request| {
            let (expected, base) = (request.expected_version, request.base_version);
            let change = decode::patch(
                request.scene_id,
                request.patch_form,
                request.mode,
                expected,
                base,
            )?;
            Ok((request.session_id, vec![change]))
        });
        let (mut handles, revision) = applied.await?;
        answer(proto::PatchSceneResponse {
            handle: handles.pop(),
            revision,
        })
    }

    async fn delete_scene(
        &self,
        request: Request<proto::DeleteSceneRequest>,
    ) -> Answer<proto::DeleteSceneResponse> {
        let applied = self.apply(request, |request| {
            let (scene_id, expected_version) = (request.scene_id, request.expected_version);
            Ok((
                request.session_id,
                vec![Change::Delete {
                    scene_id,
                    expected_version,
                }],
            ))
        });
        let (_, revision) = applied.await?;
        answer(proto::DeleteSceneResponse {
            deleted: true,
            revision,
        })
    }

    async fn apply_changes(
        &self,
        request: Request<proto::ApplyChangesRequest>,
    ) -> Answer<proto::ApplyChangesResponse> {
        let applied = self.apply(request, |request| {
            Ok((request.session_id, decode::changes(request.changes)?))
        });
        let (handles, revision) = applied.await?;
        answer(proto::ApplyChangesResponse { handles, revision })
    }

    async fn get_scene(
        &self,
        request: Request<proto::GetSceneRequest>,
    ) -> Answer<proto::GetSceneResponse> {
        let proto::GetSceneRequest {
            session_id,
            scene_id,
            version,
            history_limit,
            as_value,
        } = request.into_inner();
        let limit = history_limit.map(|limit| limit as usize);
        let SceneRead {
            scene,
            history,
            revision,
        } = self
            .store
            .get_scene(&session_id, &scene_id, version, limit)
            .await?;
        let encoder = Encoder {
            session_id,
            as_value,
        };
        let bytes = scene.content.size() + history.iter().map(Event::size).sum::<usize>();
        let scene = weighed(bytes, move || {
            let mut message = encoder.scene(&scene);
            // A client that can read a scene above the default limit has raised its own.
            let room = MESSAGE_BYTES
                .checked_sub(message.encoded_len())
                .unwrap_or(MESSAGE_BYTES);
            let newest_first = history.into_iter().rev().map(|event| encoder.event(event));
            message.history = fitting(newest_first, room).collect();
            message.history.reverse();
            message.history_truncated = (message.history.len() as u64) < scene.version;
            Ok(message)
        });
        answer(proto::GetSceneResponse {
            scene: Some(scene.await?),
            revision,
        })
    }

    async fn list_scenes(
        &self,
        request: Request<proto::ListScenesRequest>,
    ) -> Answer<proto::ListScenesResponse> {
        let mut request = request.into_inner();
        let schema = Some(take(&mut request.schema)).filter(|schema| !schema.is_empty());
        let after = decode::page_token(&request.page_token)?.unwrap_or(0);
        let (session_id, count) = (request.session_id, decode::page_size(request.page_size));
        let page = self
            .store
            .list_scenes(&session_id, schema, request.revision, after, count)
            .await?;
        answer(proto::ListScenesResponse {
            handles: page
                .handles
                .iter()
                .map(|handle| encode::handle(session_id.clone(), handle))
                .collect(),
            revision: page.revision,
            next_page_token: page.next.map_or_default(|next| next.to_string()),
        })
    }

    async fn list_scene_events(
        &self,
        request: Request<proto::ListSceneEventsRequest>,
    ) -> Answer<proto::ListSceneEventsResponse> {
        let request = request.into_inner();
        let after = decode::page_token(&request.page_token)?.unwrap_or(request.after_sequence);
        let count = decode::page_size(request.page_size);
        let page = self
            .store
            .list_events(&request.session_id, &request.scene_id, after, count)
            .await?;
        let encoder = Encoder {
            session_id: request.session_id,
            as_value: request.as_value,
        };
        let response = weighed(page.events.iter().map(Event::size).sum(), move || {
            let mut rest = page.events.into_iter().map(|event| encoder.event(event));
            // The first goes whatever its size, or there would be no way past it.
            let mut events = Vec::from_iter(rest.next());
            let room = MESSAGE_BYTES.saturating_sub(events.iter().map(Message::encoded_len).sum());
            events.extend(fitting(rest, room));
            let last = events
                .last()
                .map(|event| event.sequence)
                .filter(|&last| last < page.version);
            let next_page_token = last.map_or_default(|last| last.to_string());
            Ok(proto::ListSceneEventsResponse {
                events,
                next_page_token,
            })
        });
        answer(response.await?)
    }

    async fn revert_scene(
        &self,
        request: Request<proto::RevertSceneRequest>,
    ) -> Answer<proto::RevertSceneResponse> {
        let request = request.into_inner();
        let reverted = self.store.revert_scene(
            &request.session_id,
            request.caller()?,
            &request.scene_id,
            request.version,
        );
        let (handle, revision) = reverted.await?;
        answer(proto::RevertSceneResponse {
            handle: Some(encode::handle(request.session_id, &handle)),
            revision,
        })
    }

    async fn revert_session(
        &self,
        request: Request<proto::RevertSessionRequest>,
    ) -> Answer<proto::RevertSessionResponse> {
        let request = request.into_inner();
        let revision = self
            .store
            .revert_session(&request.session_id, request.caller()?, request.revision)
            .await?;
        answer(proto::RevertSessionResponse { revision })
    }

    type WatchScenesStream = watch::Updates;

    async fn watch_scenes(
        &self,
        request: Request<proto::WatchScenesRequest>,
    ) -> Answer<watch::Updates> {
        let request = request.into_inner();
        let view = decode::view(request.view, request.string_appends)?;
        let options = WatchOptions {
            scene_ids: request.scene_ids,
            after_revision: request.after_revision,
            view,
            prompt_progress: request.prompt_progress,
        };
        let watch = self.store.watch(&request.session_id, options).await?;
        let encoder = Encoder {
            session_id: request.session_id,
            as_value: request.as_value,
        };
        answer(watch::updates(watch, view, encoder))
    }

    async fn list_sessions(
        &self,
        request: Request<proto::ListSessionsRequest>,
    ) -> Answer<proto::ListSessionsResponse> {
        let request = request.into_inner();
        let (listings, more) = self
            .store
            .list_sessions(request.page_token, decode::page_size(request.page_size))
            .await?;
        let count = listings.len();
        let sessions: Vec<_> =
            fitting(listings.into_iter().map(encode::session), MESSAGE_BYTES).collect();
        let last = sessions.last().filter(|_| more || sessions.len() < count);
        let next_page_token = last.map_or_default(|last| last.session_id.clone());
        answer(proto::ListSessionsResponse {
            sessions,
            next_page_token,
        })
    }

    async fn fork_session(
        &self,
        request: Request<proto::ForkSessionRequest>,
    ) -> Answer<proto::ForkSessionResponse> {
        let request = request.into_inner();
        let forked = self.store.fork_session(
            &request.session_id,
            request.caller()?,
            &request.new_session_id,
            request.revision,
        );
        answer(proto::ForkSessionResponse {
            revision: forked.await?,
        })
    }

    async fn compact_session(
        &self,
        request: Request<proto::CompactSessionRequest>,
    ) -> Answer<proto::CompactSessionResponse> {
        let request = request.into_inner();
        let compacted = self.store.compact_session(
            &request.session_id,
            request.caller()?,
            request.before_revision,
        );
        answer(proto::CompactSessionResponse {
            revision: compacted.await?,
        })
    }

    async fn delete_session(
        &self,
        request: Request<proto::DeleteSessionRequest>,
    ) -> Answer<proto::DeleteSessionResponse> {
        let request = request.into_inner();
        let deleted = self
            .store
            .delete_session(&request.session_id, request.caller()?)
            .await?;
        answer(proto::DeleteSessionResponse { deleted })
    }
}
