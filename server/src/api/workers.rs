//! The threads that serve connections.
//!
//! Each has a runtime of its own, and a connection stays on one. A call then runs from its
//! socket to its sync without changing threads, which is the largest cost that can be avoided.

use std::io;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::runtime::{Builder, Handle};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use tonic::service::Routes;
use tower::util::MapResponse;

use super::status;

/// How much a client may send on one stream before the server has read it.
const STREAM_WINDOW: u32 = 512 << 10;
/// Far above that, so that streams which are held back do not block their connection.
const CONNECTION_WINDOW: u32 = 1 << 30;

pub(super) struct Workers {
    workers: Vec<Worker>,
    http: Arc<auto::Builder<TokioExecutor>>,
    routes: Routes,
    draining: CancellationToken,
    cut_off: CancellationToken,
    _running: DropGuard,
}

struct Worker {
    runtime: Handle,
    connections: TaskTracker,
}

impl Workers {
    pub fn start(count: usize, max_streams: u32, routes: Routes) -> io::Result<Self> {
        let stopped = CancellationToken::new();
        let running = stopped.clone().drop_guard();
        let mut workers = Vec::new();
        for _ in 0..count {
            let runtime = Builder::new_current_thread()
                .enable_all()
                .max_blocking_threads(64)
                .build()?;
            workers.push(Worker {
                runtime: runtime.handle().clone(),
                connections: TaskTracker::new(),
            });
            let stopped = stopped.clone();
            std::thread::Builder::new()
                .name("worker".into())
                .spawn(move || {
                    runtime.block_on(stopped.cancelled());
                    runtime.shutdown_background();
                })?;
        }
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http2()
            .timer(TokioTimer::new())
            .max_concurrent_streams(max_streams)
            // A client may cancel all of its streams at once without being taken for an attacker.
            .max_pending_accept_reset_streams(max_streams as usize)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .auto_date_header(false);
        Ok(Self {
            workers,
            http: Arc::new(http),
            routes: routes.prepare(),
            draining: CancellationToken::new(),
            cut_off: CancellationToken::new(),
            _running: running,
        })
    }

    /// Hands a connection to the worker that has the fewest.
    pub fn serve(&self, socket: TcpStream) {
        let Some(worker) = self
            .workers
            .iter()
            .min_by_key(|worker| worker.connections.len())
        else {
            return;
        };
        let service = MapResponse::new(self.routes.clone(), status::explain_response);
        let service = TowerToHyperService::new(service);
        let (http, draining) = (self.http.clone(), self.draining.clone());
        let serve = async move {
            socket.set_nodelay(true)?;
            let socket = TokioIo::new(tokio::net::TcpStream::from_std(socket)?);
            let mut connection = std::pin::pin!(http.serve_connection(socket, service));
            if let Some(outcome) = draining.run_until_cancelled(connection.as_mut()).await {
                return outcome;
            }
            connection.as_mut().graceful_shutdown();
            connection.await
        };
        let serve = self.cut_off.clone().run_until_cancelled_owned(serve);
        let logged = async move {
            if let Some(Err(error)) = serve.await {
                tracing::debug!(%error, "a connection failed");
            }
        };
        worker.connections.spawn_on(logged, &worker.runtime);
    }

    /// Lets calls under way finish for `grace`, then closes every connection. The threads
    /// stay until this is dropped, for the writes that those calls began.
    pub async fn drain(&self, grace: Duration) {
        self.draining.cancel();
        let all_closed = async {
            for worker in &self.workers {
                worker.connections.close();
                worker.connections.wait().await;
            }
        };
        if tokio::time::timeout(grace, all_closed).await.is_err() {
            tracing::info!("closing connections whose clients are not reading");
        }
        self.cut_off.cancel();
    }
}
