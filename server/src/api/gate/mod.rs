//! The one way to a handler: access control, caps, metrics and a span for every call.
//!
//! Invariant: under a token, a handler sees no byte of a request whose session and tool have
//! not been checked.

mod handlers;
mod inbound;
mod outbound;
mod rpc;

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, Request, Response};
use bytes::Bytes;
use futures_util::FutureExt;
use tonic::Status;
use tonic::body::Body;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use self::handlers::{Answering, Handler};
use self::inbound::Inbound;
use self::outbound::Outbound;
use self::rpc::Rpc;
use super::access::{self, Token};
use super::caps::{Cap, Share};
use super::health::Health;
use super::{Config, Secret, status};
use crate::error::{Result, quoted};
use crate::store::Store;

/// Messages up to this size do not count as bytes in flight, so that large ones cannot crowd
/// out everyday calls. The caps on connections and their streams bound them.
const SMALL_BYTES: usize = 64 << 10;

/// All gRPC services as one tower service. Clones share the caps.
#[derive(Clone)]
pub struct Gate(Arc<Shared>);

struct Shared {
    handlers: [Handler; 5],
    secret: Option<Secret>,
    max_request_bytes: usize,
    /// How long a request may pause before it is whole.
    patience: Duration,
    bytes: Arc<Cap>,
    watches: Arc<Cap>,
    editor_streams: Arc<Cap>,
}

/// Marks a request that must leave no trace.
#[derive(Clone, Copy)]
pub(super) struct ReadOnly;

/// One call, for as long as either of its bodies lives.
struct Call {
    gate: Gate,
    rpc: &'static Rpc,
    token: Option<Token>,
    span: Span,
    /// The request message that is being received or worked on.
    request_bytes: Share,
}

/// Counts and logs a call when it is dropped, however it ended.
struct Outcome {
    rpc: &'static Rpc,
    span: Span,
    started: Instant,
    code: tonic::Code,
}

impl Gate {
    pub(super) fn new(store: &Store, health: &Health, config: &Config) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            handlers: handlers::all(store, health, config)?,
            secret: config.secret.clone(),
            max_request_bytes: config.max_request_bytes,
            patience: config.keep_alive,
            bytes: Cap::new("bytes_in_flight", config.max_bytes_in_flight),
            watches: Cap::new("watches", config.max_watches),
            editor_streams: Cap::new("editor_streams", config.max_editor_streams),
        })))
    }

    /// Counts a body that is read outside the gate as in flight.
    pub(super) fn reserve(&self, bytes: usize) -> Result<Option<Share>> {
        (bytes > SMALL_BYTES)
            .then(|| self.0.bytes.take(bytes))
            .transpose()
    }

    fn pass(&self, mut request: Request<Body>) -> Result<Answering, Status> {
        let (rpc, handler) = self.route(request.uri().path())?;
        let mut outcome = Outcome::begin(rpc);
        // Access first, so that strangers take up no room and learn nothing of the load.
        let admitted = access::admit(self.0.secret.as_ref(), request.headers(), rpc.need)
            .and_then(|token| Ok((token, self.seat(rpc)?)));
        let (token, seat) = admitted.map_err(|error| {
            let status = outcome.span.in_scope(|| Status::from(error));
            outcome.code = status.code();
            status
        })?;
        if token.as_ref().is_some_and(|token| token.read_only) {
            request.extensions_mut().insert(ReadOnly);
        }
        let call = Arc::new(Call {
            gate: self.clone(),
            rpc,
            token,
            span: outcome.span.clone(),
            request_bytes: self.0.bytes.empty_share(),
        });
        let answer = (handler.answer)(request.map(|body| Inbound::new(body, call.clone())));
        Ok(Box::pin(async move {
            let response = status::explain_response(answer.instrument(call.span.clone()).await?);
            outcome.note(response.headers());
            if !call.rpc.reads_a_stream {
                call.request_bytes.release();
            }
            Ok(response.map(|body| Body::new(Outbound::new(body, call, outcome, seat))))
        }))
    }

    fn route(&self, path: &str) -> Result<(&'static Rpc, &Handler), Status> {
        let found = Rpc::at(path).and_then(|rpc| {
            let mut handlers = self.0.handlers.iter();
            Some((
                rpc,
                handlers.find(|handler| handler.service == rpc.service)?,
            ))
        });
        let unknown = || format!("there is no RPC {}", quoted(path));
        found.ok_or_else(|| Status::new(tonic::Code::Unimplemented, unknown()))
    }

    /// The place that a long call takes for as long as it is open.
    fn seat(&self, rpc: &Rpc) -> Result<Option<Share>> {
        match rpc.method.as_str() {
            "WatchScenes" => self.0.watches.take(1).map(Some),
            "StreamEditor" => self.0.editor_streams.take(1).map(Some),
            _ => Ok(None),
        }
    }
}

impl<B> tower::Service<Request<B>> for Gate
where
    B: http_body::Body<Data = Bytes> + Send + 'static,
    B::Error: Into<tower::BoxError>,
{
    type Response = Response<Body>;
    type Error = !;
    type Future = Answering;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), !>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Answering {
        self.pass(request.map(Body::new))
            .unwrap_or_else(|status| std::future::ready(Ok(status.into_http())).boxed())
    }
}

impl Outcome {
    fn begin(rpc: &'static Rpc) -> Self {
        let method = rpc.method.as_str();
        Self {
            rpc,
            span: tracing::debug_span!(
                "call",
                method,
                session = Empty,
                agent = Empty,
                request = Empty
            ),
            started: Instant::now(),
            code: tonic::Code::Cancelled,
        }
    }

    /// Takes the status from the headers or trailers that have it.
    fn note(&mut self, headers: &HeaderMap) {
        if let Some(code) = headers.get(Status::GRPC_STATUS) {
            self.code = tonic::Code::from_bytes(code.as_bytes());
        }
    }
}

impl Drop for Outcome {
    fn drop(&mut self) {
        let seconds = self.started.elapsed().as_secs_f64();
        self.rpc.count(self.code);
        if let Some(histogram) = &self.rpc.seconds {
            histogram.observe(seconds);
        }
        tracing::debug!(parent: &self.span, code = ?self.code, seconds, "finished a call");
    }
}
