//! Keeps other sites' pages out. A browser lets any page send requests to localhost, and DNS
//! rebinding makes them look like the page's own, though under the page's host name.

use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, Method, Request, Uri, header};
use tonic::Status;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::Protocol;
use crate::api::Config;
use crate::error::{Code, Error, Result, quoted};

const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(2 * 60 * 60);

/// An origin as browsers send it, such as `https://app.example.com`.
#[derive(Clone, Debug)]
pub struct AllowedOrigin {
    text: String,
    host: String,
}

impl FromStr for AllowedOrigin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let uri = text.trim().to_ascii_lowercase().parse::<Uri>().ok();
        let parts = uri.as_ref().and_then(|uri| {
            let is_bare = uri.path() == "/" && uri.query().is_none() && !text.contains(['*', '@']);
            is_bare.then_some((uri.scheme_str()?, uri.host()?, uri.port_u16()))
        });
        let Some((scheme, host, port)) = parts else {
            let message = "write a scheme, a host and perhaps a port: http://localhost:5173";
            return Err(Error::invalid("INVALID_ORIGIN", message));
        };
        let text = match (scheme, port) {
            (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
            (_, Some(port)) => format!("{scheme}://{host}:{port}"),
        };
        let host = host.to_owned();
        Ok(Self { text, host })
    }
}

pub(super) struct Origins {
    allowed: Vec<AllowedOrigin>,
    has_secret: bool,
    allow_anonymous: bool,
}

impl Origins {
    pub fn new(config: &Config) -> Self {
        Self {
            allowed: config.allowed_origins.clone(),
            has_secret: config.secret.is_some(),
            allow_anonymous: config.allow_anonymous,
        }
    }

    pub fn check<B>(&self, request: &Request<B>, protocol: Protocol) -> Result<()> {
        fn text(value: &HeaderValue) -> &str {
            value.to_str().unwrap_or_default()
        }
        let headers = request.headers();
        // A `Host` header beside HTTP/2's authority has to pass too.
        let authority = request.uri().authority().map(Authority::as_str);
        let mut hosts = authority
            .into_iter()
            .chain(headers.get(header::HOST).map(text));
        let own = hosts.clone().next().unwrap_or_default();

        if let Some(origin) = headers.get(header::ORIGIN).map(text)
            && !self.is_allowed(origin, own)
        {
            let message = format!(
                "pages of {} may not call this server; name them with --allow-origin",
                quoted(origin)
            );
            return Err(Error::new(
                Code::PermissionDenied,
                "ORIGIN_NOT_ALLOWED",
                message,
            ));
        }
        // No page has a secret's credentials by accident, and none can speak plain gRPC.
        if self.has_secret || (self.allow_anonymous && protocol == Protocol::Grpc) {
            return Ok(());
        }
        hosts
            .find(|host| !self.is_trusted(host))
            .map_or(Ok(()), |host| {
                let message = format!(
                    "without a secret this server answers only to local names, not to {}; set \
                 SCENED_SECRET, or pass --allow-anonymous and name it with --allow-origin",
                    quoted(host)
                );
                Err(Error::new(
                    Code::PermissionDenied,
                    "HOST_NOT_ALLOWED",
                    message,
                ))
            })
    }

    /// The scheme of its own pages is not compared, as a proxy in front may have added TLS.
    fn is_allowed(&self, origin: &str, own_host: &str) -> bool {
        let host = origin
            .strip_prefix("http://")
            .or(origin.strip_prefix("https://"));
        host.is_some_and(|host| host.eq_ignore_ascii_case(own_host))
            || self
                .allowed
                .iter()
                .any(|it| it.text.eq_ignore_ascii_case(origin))
    }

    /// Whether a stranger cannot point this name at the server.
    fn is_trusted(&self, authority: &str) -> bool {
        let host = match authority.rsplit_once(':') {
            Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
            _ => authority,
        };
        if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
            return address.to_canonical().is_loopback() || self.allow_anonymous;
        }
        let last_label = host.rsplit('.').next().unwrap_or_default();
        let is_named = || {
            self.allowed
                .iter()
                .any(|it| it.host.eq_ignore_ascii_case(host))
        };
        last_label.eq_ignore_ascii_case("localhost") || (self.allow_anonymous && is_named())
    }

    /// Lets a page read the answers to whatever [`check`](Self::check) has let in.
    pub fn cors(&self) -> CorsLayer {
        CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers::<[HeaderName; 3]>([
                Status::GRPC_STATUS,
                Status::GRPC_MESSAGE,
                Status::GRPC_STATUS_DETAILS,
            ])
            .max_age(PREFLIGHT_LIFETIME)
    }
}
