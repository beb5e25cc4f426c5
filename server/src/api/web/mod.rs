//! One port for every protocol: gRPC, gRPC-Web, and the plain HTTP routes.

mod assets;
mod origin;
mod pages;

use std::sync::Arc;
use std::task::{Context, Poll};

use axum::Router;
use axum::http::{Request, Response, StatusCode, Version, header};
use bytes::Bytes;
use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, TryFutureExt};
use tonic::Status;
use tonic::body::Body;
use tonic_web::GrpcWebLayer;
use tower::util::BoxCloneSyncService;
use tower::{Layer, ServiceBuilder, ServiceExt, service_fn};

pub use origin::AllowedOrigin;
pub(super) use pages::refusal;

use self::origin::Origins;
use super::{Config, Gate, Service};

#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    Grpc,
    GrpcWeb,
    Http,
}

impl Protocol {
    fn of<B>(request: &Request<B>) -> Self {
        let content_type = request.headers().get(header::CONTENT_TYPE);
        match content_type.and_then(|it| it.as_bytes().strip_prefix(b"application/grpc")) {
            Some([b'-', ..]) => Self::GrpcWeb,
            // HTTP/1 has no trailers to carry a status.
            Some(_) if request.version() == Version::HTTP_2 => Self::Grpc,
            _ => Self::Http,
        }
    }
}

/// What a connection serves.
#[derive(Clone)]
pub(super) struct Routes(Arc<Shared>);

struct Shared {
    origins: Origins,
    grpc: Gate,
    /// All that a browser can reach.
    web: BoxCloneSyncService<Request<Body>, Response<Body>, !>,
}

impl Routes {
    pub fn new(service: &Service, config: &Config) -> Self {
        let origins = Origins::new(config);
        let grpc_web = GrpcWebLayer::new().layer(service.grpc());
        let pages: Router = pages::router(service, config);
        let either = service_fn(move |request: Request<Body>| match Protocol::of(&request) {
            Protocol::GrpcWeb => grpc_web.clone().oneshot(request).boxed(),
            _ => {
                let response = pages.clone().oneshot(request);
                response.map_ok(|it| it.map(Body::new)).boxed()
            }
        });
        let web = ServiceBuilder::new().layer(origins.cors()).service(either);
        Self(Arc::new(Shared {
            origins,
            grpc: service.grpc(),
            web: BoxCloneSyncService::new(web),
        }))
    }
}

impl<B> tower::Service<Request<B>> for Routes
where
    B: http_body::Body<Data = Bytes> + Send + 'static,
    B::Error: Into<tower::BoxError>,
{
    type Response = Response<Body>;
    type Error = !;
    type Future = BoxFuture<'static, Result<Response<Body>, !>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), !>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let Shared { origins, grpc, web } = &*self.0;
        let protocol = Protocol::of(&request);
        if let Err(error) = origins.check(&request, protocol) {
            let mut response = match protocol {
                // So that a gRPC client can show the reason.
                Protocol::Grpc => Status::from(error).into_http(),
                _ => pages::refusal(error).map(Body::new),
            };
            *response.status_mut() = StatusCode::FORBIDDEN;
            return ready(Ok(response)).boxed();
        }
        match protocol {
            Protocol::Grpc => grpc.clone().call(request),
            _ => web.clone().oneshot(request.map(Body::new)).boxed(),
        }
    }
}
