//! What carries calls: a connection to a server, or a service in this process.

use std::error::Error as _;
use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::task::{Context, Poll};
use std::time::Duration;

use tonic::body::Body;
use tonic::codegen::http::header::AUTHORIZATION;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::codegen::http::{HeaderValue, Request, Response};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic_prost::ProstCodec;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service};

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that has vanished without closing its connections is noticed after twice this.
const PING_INTERVAL: Duration = Duration::from_secs(30);
/// Far above a stream's window, which keeps one unread stream from blocking others.
const CONNECTION_WINDOW: u32 = 1 << 30;

pub(crate) type Carrier = BoxCloneSyncService<Request<Body>, Response<Body>, BoxError>;

/// The service under a [`Client`](crate::Client)'s stubs. It adds the credential to each call.
#[derive(Clone)]
pub struct Transport {
    pub(crate) carrier: Carrier,
    pub(crate) authorization: Option<HeaderValue>,
}

impl Service<Request<Body>> for Transport {
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = <Carrier as Service<Request<Body>>>::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.carrier.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        if let Some(authorization) = &self.authorization {
            let header = request.headers_mut().entry(AUTHORIZATION);
            header.or_insert_with(|| authorization.clone());
        }
        self.carrier.call(request)
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

/// A connection that a gRPC server has answered on. It is made again whenever it is lost.
pub(crate) async fn connect(address: &str, ca_file: Option<&Path>) -> Result<Channel> {
    let endpoint = endpoint(address.trim(), ca_file)?;
    let greeted = async {
        let channel = endpoint.connect().await?;
        greet(channel.clone()).await?;
        Ok(channel)
    };
    let outcome = tokio::time::timeout(CONNECT_TIMEOUT, greeted).await;
    let outcome = outcome.unwrap_or_else(|_| Err(io::Error::from(ErrorKind::TimedOut).into()));
    outcome.map_err(|cause| Error::Connect {
        url: endpoint.uri().to_string().trim_end_matches('/').to_owned(),
        cause,
    })
}

fn endpoint(address: &str, ca_file: Option<&Path>) -> Result<Endpoint> {
    let malformed = || {
        Error::Config(format!(
            "{address:?} is not a server's address; write HOST:PORT, http://HOST:PORT or \
             https://HOST:PORT"
        ))
    };
    // Whoever names a certificate authority means to use TLS.
    let implied = if ca_file.is_some() { "https" } else { "http" };
    let (scheme, host) = address.split_once("://").unwrap_or((implied, address));
    // Resolvers read a bare number as an IP address, though a port was meant.
    if host.starts_with(':')
        || host
            .trim_end_matches('/')
            .bytes()
            .all(|byte| byte.is_ascii_digit())
    {
        return Err(malformed());
    }
    let scheme = scheme.to_ascii_lowercase();
    let endpoint = Endpoint::from_shared(format!("{scheme}://{host}"))
        .map_err(|_| malformed())?
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_INTERVAL)
        .initial_connection_window_size(CONNECTION_WINDOW);
    let tls = match (scheme.as_str(), ca_file) {
        ("http", None) => return Ok(endpoint),
        ("http", Some(_)) => {
            let message = format!("{address} is not encrypted, but a CA file is given; use https");
            return Err(Error::Config(message));
        }
        ("https", None) => ClientTlsConfig::new().with_native_roots(),
        ("https", Some(path)) => {
            let pem = std::fs::read(path).map_err(|error| {
                Error::Config(format!("cannot read {}: {error}", path.display()))
            })?;
            ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem))
        }
        _ => return Err(malformed()),
    };
    endpoint.tls_config(tls).map_err(|error| {
        let cause = crate::error::root_cause(&error);
        Error::Config(format!("cannot set up TLS for {address}: {cause}"))
    })
}

/// An open socket proves nothing: without this, calls to a port that speaks another protocol
/// would look like lost connections, and be retried. Any gRPC answer will do, a refusal too.
async fn greet(channel: Channel) -> Result<(), BoxError> {
    let mut grpc = tonic::client::Grpc::new(channel);
    grpc.ready().await?;
    let path = PathAndQuery::from_static("/grpc.health.v1.Health/Check");
    let codec = ProstCodec::<(), ()>::default();
    match grpc.unary(tonic::Request::new(()), path, codec).await {
        Err(status) if status.source().is_some() => Err(status.into()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    #[test]
    fn a_port_alone_is_not_an_address() {
        for address in ["50051", ":50051", "http://50051/", ""] {
            assert_matches!(endpoint(address, None), Err(Error::Config(_)));
        }
        endpoint("localhost:50051", None).unwrap();
    }
}
