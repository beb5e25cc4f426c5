//! A connection, its settings, and the calls that concern no one session.

use std::path::Path;
use std::time::Duration;

use tonic::body::Body;
use tonic::codegen::http::{self, HeaderValue};
use tonic::codegen::{Body as HttpBody, Bytes};
use tower::{BoxError, Service, ServiceExt};

use crate::proto::editor_service_client::EditorServiceClient;
use crate::proto::scene_service_client::SceneServiceClient;
use crate::retry::{self, Outage};
use crate::transport::{self, Carrier, Transport};
use crate::{Error, Paged, Request, Result, Session, proto};

/// Where `scened serve` listens unless it is told otherwise.
pub const DEFAULT_SERVER: &str = "http://127.0.0.1:50051";
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

/// A connection to a server. Clones share it.
#[derive(Clone, Debug)]
pub struct Client {
    transport: Transport,
    patience: Duration,
}

impl Client {
    /// Connects to `SCENED_SERVER`, or else to [`DEFAULT_SERVER`].
    pub async fn from_env() -> Result<Self> {
        Self::connect(variable("SCENED_SERVER").unwrap_or_else(|| DEFAULT_SERVER.into())).await
    }

    /// Connects to `HOST:PORT` or a URL. With `https://` it trusts the system's roots. The
    /// credential is `SCENED_TOKEN`, if that is set.
    pub async fn connect(url: impl Into<String>) -> Result<Self> {
        Self::dial(&url.into(), None).await
    }

    /// As [`connect`](Self::connect), but over TLS that trusts only the certificates in a PEM file.
    pub async fn connect_trusting(
        url: impl Into<String>,
        ca_file: impl AsRef<Path>,
    ) -> Result<Self> {
        Self::dial(&url.into(), Some(ca_file.as_ref())).await
    }

    async fn dial(url: &str, ca_file: Option<&Path>) -> Result<Self> {
        let client = Self::new(transport::connect(url, ca_file).await?);
        match variable("SCENED_TOKEN") {
            Some(token) => client.token(&token),
            None => Ok(client),
        }
    }

    /// Calls any tower service that speaks gRPC: a tonic `Channel`, or a server's own routes.
    pub fn new<S, B>(service: S) -> Self
    where
        S: Service<http::Request<Body>, Response = http::Response<B>>,
        S: Clone + Send + Sync + 'static,
        S::Future: Send + 'static,
        S::Error: Into<BoxError>,
        B: HttpBody<Data = Bytes> + Send + 'static,
        B::Error: Into<BoxError>,
    {
        let service = service.map_response(|response| response.map(Body::new));
        Self {
            transport: Transport {
                carrier: Carrier::new(service.map_err(Into::into)),
                authorization: None,
            },
            patience: DEFAULT_PATIENCE,
        }
    }

    /// Presents the server's secret, or a token made from it, with every call.
    pub fn token(self, token: &str) -> Result<Self> {
        let header = HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| {
            Error::Config("the token holds a control character; copy it again".into())
        })?;
        Ok(self.authorization(header))
    }

    /// As [`token`](Self::token), given a whole `authorization` header to pass on.
    #[must_use]
    pub fn authorization(mut self, mut header: HeaderValue) -> Self {
        header.set_sensitive(true);
        self.transport.authorization = Some(header);
        self
    }

    /// How long to keep trying while the server is away. The default is 30 seconds.
    ///
    /// Zero turns retries off, and with them the request and stream ids that make them safe.
    #[must_use]
    pub fn retry_for(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    pub fn session(&self, session_id: impl Into<String>) -> Session {
        Session::new(self.clone(), session_id.into())
    }

    /// Makes any unary call. A write without a `request_id` gets one, so that a retry cannot
    /// apply it twice.
    pub async fn send<R: Request>(&self, mut request: R) -> Result<R::Response> {
        if !self.retries() {
            return Ok(request.call(self).await?);
        }
        if let Some(request_id) = request.request_id().filter(|id| id.is_empty()) {
            *request_id = retry::new_id();
        }
        let mut outage = self.outage();
        loop {
            match request.clone().call(self).await {
                Ok(response) => return Ok(response),
                Err(status) => outage.wait_out(status).await?,
            }
        }
    }

    /// The items on all pages of a list.
    pub async fn all<R: Paged>(&self, mut request: R) -> Result<Vec<R::Item>> {
        let mut items = Vec::new();
        loop {
            let page = self.send(request.clone()).await?;
            if !request.advance(page, &mut items) {
                return Ok(items);
            }
        }
    }

    /// All sessions, in order of id.
    pub async fn sessions(&self) -> Result<Vec<proto::SessionSummary>> {
        self.all(proto::ListSessionsRequest::default()).await
    }

    /// Every tool, with the schema of its arguments.
    pub async fn tools(&self) -> Result<Vec<proto::Tool>> {
        Ok(self.send(proto::ListToolsRequest {}).await?.tools)
    }

    /// What to tell a model about a stream format. An empty name stands for `ms-scene-v1`.
    pub async fn protocol(&self, format: &str) -> Result<proto::GetStreamProtocolResponse> {
        let format = format.to_owned();
        self.send(proto::GetStreamProtocolRequest { format }).await
    }

    /// The generated stub, with the credential but no retries. It accepts any scene that the
    /// server does.
    pub fn scenes(&self) -> SceneServiceClient<Transport> {
        SceneServiceClient::new(self.transport.clone()).max_decoding_message_size(usize::MAX)
    }

    /// As [`scenes`](Self::scenes), for the editor.
    pub fn editor(&self) -> EditorServiceClient<Transport> {
        EditorServiceClient::new(self.transport.clone()).max_decoding_message_size(usize::MAX)
    }

    pub(crate) fn retries(&self) -> bool {
        !self.patience.is_zero()
    }

    pub(crate) fn outage(&self) -> Outage {
        Outage::new(self.patience)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
