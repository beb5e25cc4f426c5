//! One connection, from its TLS handshake to its last HTTP frame.

use std::net::TcpStream;
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{self, AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use super::socket::Socket;
use super::web::Routes;
use super::{Config, Tls};
use crate::metrics;

/// How much a client may send on one stream before the server has read it.
const STREAM_WINDOW: u32 = 512 << 10;
/// Far above that, so that streams which are held back do not block their connection.
const CONNECTION_WINDOW: u32 = 1 << 30;
/// How much of a streamed answer is made before the client has taken it.
const SEND_BUFFER: usize = 64 << 10;

pub(super) struct Connector {
    http: auto::Builder<TokioExecutor>,
    tls: Option<Tls>,
    routes: Routes,
    patience: Duration,
    /// Tells clients to start no more calls.
    pub draining: CancellationToken,
}

impl Connector {
    pub fn new(config: &Config, routes: Routes) -> Self {
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1()
            .timer(TokioTimer::new())
            .header_read_timeout(config.keep_alive);
        http.http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(config.keep_alive)
            .keep_alive_timeout(config.keep_alive)
            .max_concurrent_streams(config.max_streams)
            // A client may cancel all of its streams at once without being taken for an attacker.
            .max_pending_accept_reset_streams(config.max_streams as usize)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_send_buf_size(SEND_BUFFER)
            .auto_date_header(false);
        Self {
            http,
            tls: config.tls.clone(),
            routes,
            patience: config.keep_alive,
            draining: CancellationToken::new(),
        }
    }

    pub async fn serve(&self, socket: TcpStream) -> Result<(), BoxError> {
        socket.set_nodelay(true)?;
        let socket = tokio::net::TcpStream::from_std(socket)?;
        match &self.tls {
            Some(Tls(acceptor)) => {
                let mut socket = self.opening(acceptor.accept(socket)).await?;
                self.opening(io::AsyncBufReadExt::fill_buf(&mut socket))
                    .await?;
                Box::pin(self.speak_http(socket)).await
            }
            None => {
                self.opening(socket.peek(&mut [0])).await?;
                Box::pin(self.speak_http(socket)).await
            }
        }
    }

    /// Bounds a wait that comes before HTTP's own timers start.
    async fn opening<T>(&self, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let step = self.draining.run_until_cancelled(step);
        let outcome = tokio::time::timeout(self.patience, step)
            .await
            .ok()
            .flatten();
        let outcome = outcome.unwrap_or_else(|| Err(io::ErrorKind::TimedOut.into()));
        outcome.inspect_err(|_| metrics::HANDSHAKE_FAILURES.inc())
    }

    async fn speak_http(
        &self,
        socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result<(), BoxError> {
        let routes = TowerToHyperService::new(self.routes.clone());
        let socket = Socket::new(socket);
        let connection = self
            .http
            .serve_connection(TokioIo::new(socket.clone()), routes);
        let mut connection = std::pin::pin!(connection);
        let served = socket.drive(async {
            if let Some(outcome) = self.draining.run_until_cancelled(connection.as_mut()).await {
                return outcome;
            }
            connection.as_mut().graceful_shutdown();
            connection.await
        });
        served.await?
    }
}
