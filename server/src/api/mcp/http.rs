//! `/mcp?session=ID&agent=ID`: the streamable HTTP transport.
//!
//! Invariant: nothing is kept between requests, so any replica can serve any of them.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, Request};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use http_body::Body;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use scened_client::Client;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::{Catalog, Mcp};
use crate::api::{Config, Gate, Service, web};
use crate::error::{Error, Result};
use crate::id;

/// Far more than a model writes in one call. A body takes many times its size once it is parsed.
const BODY_BYTES: usize = 8 << 20;
/// Rides out a hiccup of the storage, but not a shutdown.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Target {
    #[serde(default)]
    session: String,
    agent: Option<String>,
    #[serde(default)]
    composition: String,
}

#[derive(Clone)]
struct Endpoint {
    gate: Gate,
    client: Client,
    catalog: Arc<OnceCell<Catalog>>,
    transport: StreamableHttpServerConfig,
}

pub(in crate::api) fn route<S>(service: &Service, config: &Config) -> MethodRouter<S>
where
    S: Clone + Send + Sync + 'static,
{
    let endpoint = Endpoint {
        gate: service.grpc(),
        client: Client::new(service.grpc()).retry_for(PATIENCE),
        catalog: Arc::default(),
        transport: StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            // Host and Origin have been checked, by the rules that all routes share.
            .disable_allowed_hosts()
            .with_max_request_body_bytes(BODY_BYTES.min(config.max_request_bytes)),
    };
    any(async move |request: Request| endpoint.serve(request).await)
}

impl Endpoint {
    async fn serve(self, request: Request) -> Response {
        let length = request.body().size_hint().upper().unwrap_or(u64::MAX);
        let room = self.gate.reserve(length.min(BODY_BYTES as u64) as usize);
        let (_room, mcp) = match room.and_then(|room| Ok((room, self.server_for(&request)?))) {
            Ok(admitted) => admitted,
            Err(error) => return web::refusal(error),
        };
        let sessions = Arc::new(NeverSessionManager::default());
        let transport =
            StreamableHttpService::new(move || Ok(mcp.clone()), sessions, self.transport);
        transport.handle(request).await.into_response()
    }

    fn server_for(&self, request: &Request) -> Result<Mcp> {
        let place = |error: Error| error.at("in /mcp?session=ID&agent=ID");
        let Query::<Target>(target) = Query::try_from_uri(request.uri())
            .map_err(|rejection| place(Error::invalid("INVALID_ID", rejection.body_text())))?;
        id::check("session", &target.session).map_err(place)?;
        let client = match request.headers().get(header::AUTHORIZATION) {
            Some(credential) => self.client.clone().authorization(credential.clone()),
            None => self.client.clone(),
        };
        let agent = target.agent.unwrap_or_else(|| Mcp::AGENT.into());
        Ok(Mcp {
            session: client.session(target.session).agent(agent),
            composition_id: target.composition,
            catalog: self.catalog.clone(),
        })
    }
}
