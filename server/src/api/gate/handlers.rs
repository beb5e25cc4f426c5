//! The gRPC services behind the gate.

use axum::http::{Request, Response};
use futures_util::future::BoxFuture;
use scened_proto::editor_service_server::EditorServiceServer;
use scened_proto::scene_service_server::SceneServiceServer;
use tonic::body::Body;
use tonic::server::NamedService;

use super::inbound::Inbound;
use super::rpc::DESCRIPTORS;
use crate::api::Config;
use crate::api::health::Health;
use crate::api::scene_service::Scenes;
use crate::editor::Editor;
use crate::error::{Code, Error, Result};
use crate::store::Store;

pub(super) type Answering = BoxFuture<'static, Result<Response<Body>, !>>;

pub(super) struct Handler {
    pub service: &'static str,
    pub answer: Box<dyn Fn(Request<Inbound>) -> Answering + Send + Sync>,
}

pub(super) fn all(store: &Store, health: &Health, config: &Config) -> Result<[Handler; 5]> {
    let scenes = SceneServiceServer::new(Scenes {
        store: store.clone(),
    });
    let editor = EditorServiceServer::new(Editor::new(store.clone(), config.max_record_bytes));
    let reflection = || {
        // With the details of an error, so that clients can print them.
        let sets = DESCRIPTORS
            .iter()
            .chain([&tonic_types::pb::FILE_DESCRIPTOR_SET]);
        let builder = tonic_reflection::server::Builder::configure();
        sets.fold(builder, |builder, set| {
            builder.register_encoded_file_descriptor_set(set)
        })
    };
    let unreadable = |error: tonic_reflection::server::Error| {
        Error::new(Code::Internal, "INTERNAL", error.to_string())
    };
    Ok([
        handler(scenes.max_decoding_message_size(config.max_request_bytes)),
        handler(editor.max_decoding_message_size(config.max_request_bytes)),
        handler(health.service()),
        handler(reflection().build_v1().map_err(unreadable)?),
        handler(reflection().build_v1alpha().map_err(unreadable)?),
    ])
}

fn handler<S>(service: S) -> Handler
where
    S: tower::Service<Request<Inbound>, Future = Answering>,
    S: NamedService + Clone + Send + Sync + 'static,
{
    Handler {
        service: S::NAME,
        // A generated service is always ready.
        answer: Box::new(move |request| service.clone().call(request)),
    }
}
