//! Requests made by hand, so that any RPC can be called and any header sent.

use axum::http::{HeaderMap, Request, Response, StatusCode, Version, request};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use prost::Message;
use scened_client::Error;
use tonic::body::Body;
use tonic::{Code, Status};

use crate::daemon::Daemon;
use crate::helpers::PATIENCE;

pub const SCENES: &str = "/scened.v1.SceneService";
pub const EDITOR: &str = "/scened.v1.EditorService";

#[derive(Clone, Copy, Debug)]
pub enum Protocol {
    Grpc,
    GrpcWeb,
}

pub fn request(daemon: &Daemon, path: &str, credential: Option<&str>) -> request::Builder {
    let request = Request::get(format!("http://{}{path}", daemon.address));
    match credential {
        Some(credential) => request.header("authorization", format!("Bearer {credential}")),
        None => request,
    }
}

impl Protocol {
    pub const ALL: [Self; 2] = [Self::Grpc, Self::GrpcWeb];

    pub fn request(
        self,
        daemon: &Daemon,
        path: &str,
        credential: Option<&str>,
    ) -> request::Builder {
        let (version, content_type) = match self {
            Self::Grpc => (Version::HTTP_2, "application/grpc"),
            Self::GrpcWeb => (Version::HTTP_11, "application/grpc-web+proto"),
        };
        let request = request(daemon, path, credential).method("POST");
        request
            .version(version)
            .header("content-type", content_type)
    }
}

/// A message with gRPC's prefix.
pub fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

pub fn body(message: &impl Message) -> Body {
    bytes(framed(&message.encode_to_vec()))
}

pub fn bytes(bytes: impl Into<Bytes>) -> Body {
    Body::new(Full::new(bytes.into()))
}

/// On a connection of its own.
pub async fn send(request: request::Builder, body: Body) -> Response<Body> {
    let request = request.body(body).unwrap();
    let mut client = Client::builder(TokioExecutor::new());
    let client = client.http2_only(request.version() == Version::HTTP_2);
    let response = tokio::time::timeout(PATIENCE, client.build_http().request(request));
    response.await.unwrap().unwrap().map(Body::new)
}

pub async fn fetch(request: request::Builder) -> (StatusCode, HeaderMap, String) {
    let (parts, body) = send(request, Body::empty()).await.into_parts();
    let text = body.collect().await.unwrap().to_bytes();
    let text = String::from_utf8_lossy_owned(text.into());
    (parts.status, parts.headers, text)
}

/// The answer to a call, in either protocol.
pub struct Answer {
    status: Option<Status>,
    body: Body,
    unread: Vec<u8>,
}

impl Answer {
    pub async fn to(request: request::Builder, body: Body) -> Self {
        let (parts, body) = send(request, body).await.into_parts();
        assert_eq!(parts.status, StatusCode::OK);
        Self {
            status: Status::from_header_map(&parts.headers),
            body,
            unread: Vec::new(),
        }
    }

    /// The next message, or `None` after the last.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        loop {
            match &self.status {
                Some(status) if status.code() == Code::Ok => return Ok(None),
                Some(status) => return Err(status.clone().into()),
                None => {}
            }
            if let Some((&[flags, length @ ..], rest)) = self.unread.split_first_chunk::<5>()
                && let Some(message) = rest.get(..u32::from_be_bytes(length) as usize)
            {
                let message = message.to_vec();
                self.unread.drain(..5 + message.len());
                if flags == 0 {
                    return Ok(Some(message));
                }
                let lines = str::from_utf8(&message).unwrap().lines();
                let trailers = lines.map(|line| line.split_once(':').unwrap());
                let trailers =
                    trailers.map(|(name, it)| (name.parse().unwrap(), it.parse().unwrap()));
                self.status = Status::from_header_map(&trailers.collect());
                continue;
            }
            let frame = tokio::time::timeout(PATIENCE, self.body.frame()).await;
            match frame.unwrap().expect("it has no status")?.into_data() {
                Ok(data) => self.unread.extend(data),
                Err(frame) => self.status = Status::from_header_map(frame.trailers_ref().unwrap()),
            }
        }
    }

    pub async fn finish(mut self) -> Result<(), Error> {
        while self.next().await?.is_some() {}
        Ok(())
    }
}

/// A request body that stays open for as long as its sender lives.
pub fn open_body() -> (tokio::sync::mpsc::UnboundedSender<Vec<u8>>, Body) {
    let (sender, mut chunks) = tokio::sync::mpsc::unbounded_channel::<Vec<u8>>();
    let frames = futures_util::stream::poll_fn(move |context| {
        let frame = |chunk: Vec<u8>| Ok::<_, Status>(http_body::Frame::data(Bytes::from(chunk)));
        chunks.poll_recv(context).map(|chunk| chunk.map(frame))
    });
    (sender, Body::new(http_body_util::StreamBody::new(frames)))
}

/// The value of one line of `/metrics`.
pub async fn metric(daemon: &Daemon, series: &str) -> f64 {
    let (_, _, text) = fetch(request(daemon, "/metrics", None)).await;
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value
        .unwrap_or_else(|| panic!("no {series} in {text}"))
        .parse()
        .unwrap()
}
