//! The plain HTTP routes. Each needs the secret unless it is listed here as needing less.

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde::Deserialize;
use tower_http::timeout::RequestBodyTimeoutLayer;

use super::assets;
use crate::api::access::{self, Need};
use crate::api::{Config, Secret, Service};
use crate::error::{Code, Error};
use crate::metrics;
use crate::store::Store;

pub(super) fn router(service: &Service, config: &Config) -> Router {
    let guarded = Router::new()
        .route("/metrics", get(scrape))
        .route("/mcp", crate::api::mcp::route(service, config))
        .route_layer(RequestBodyTimeoutLayer::new(config.keep_alive))
        .route_layer(middleware::from_fn_with_state(config.secret.clone(), guard));
    // The viewer's files hold no data, and a browser cannot send a credential for them.
    let open = assets::router().route("/healthz", get(health));
    let not_found = (
        StatusCode::NOT_FOUND,
        "there is nothing here; the viewer is at /\n",
    );
    guarded
        .merge(open)
        .fallback(async move || not_found)
        .with_state(service.store().clone())
}

#[derive(Default, Deserialize)]
struct Target {
    session: String,
}

async fn guard(State(secret): State<Option<Secret>>, request: Request, next: Next) -> Response {
    // MCP calls its tools through the gate, which checks each of them.
    let need = match request.uri().path() {
        "/mcp" => Need::Read,
        _ => Need::Secret,
    };
    let checked = access::admit(secret.as_ref(), request.headers(), need).and_then(|token| {
        let Query::<Target>(target) = Query::try_from_uri(request.uri()).unwrap_or_default();
        token.map_or(Ok(()), |token| token.check(need, &target.session, ""))
    });
    match checked {
        Ok(()) => next.run(request).await,
        Err(error) => refusal(error),
    }
}

async fn scrape(State(store): State<Store>) -> impl IntoResponse {
    let lags = store.watcher_lags();
    metrics::WATCHERS.set(lags.len() as i64);
    metrics::WATCHER_LAG.set(lags.into_iter().max().unwrap_or(0) as i64);
    (
        [(header::CONTENT_TYPE, metrics::CONTENT_TYPE)],
        metrics::text(),
    )
}

/// Anyone may ask, so the answer has only the reason.
async fn health(State(store): State<Store>) -> (StatusCode, String) {
    match store.health() {
        Ok(()) => (StatusCode::OK, "SERVING\n".to_owned()),
        Err(error) => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("{}\n", error.reason()),
        ),
    }
}

/// The answer to a request that is not served.
pub(in crate::api) fn refusal(error: Error) -> Response {
    tracing::debug!(reason = error.reason(), "refused a request");
    let status = match error.code() {
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        _ => StatusCode::BAD_REQUEST,
    };
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    let never_markup = [(header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    let text = format!("{}: {error}\n", error.reason());
    (status, challenge, never_markup, text).into_response()
}
