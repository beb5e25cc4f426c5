//! The threads that serve connections.
//!
//! Each has a runtime of its own, and a connection stays on one. A call then never changes
//! threads, which is the largest cost that can be avoided.

use std::io;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::Config;
use super::caps::Cap;
use super::connection::Connector;
use super::web::Routes;

pub(super) struct Workers {
    workers: Vec<Worker>,
    cap: Arc<Cap>,
    connector: Arc<Connector>,
    cut_off: CancellationToken,
    _running: DropGuard,
}

struct Worker {
    runtime: Handle,
    connections: TaskTracker,
}

impl Workers {
    pub fn start(config: &Config, routes: Routes) -> io::Result<Self> {
        let stopped = CancellationToken::new();
        let running = stopped.clone().drop_guard();
        let mut workers = Vec::new();
        for _ in 0..config.threads.get() {
            let runtime = Builder::new_current_thread()
                .enable_all()
                // Answers whose sync has ended take turns with new calls, and leave a few dozen
                // at a time, so that their clients go on while the rest are made.
                .global_queue_interval(2)
                .event_interval(24)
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
        Ok(Self {
            workers,
            cap: Cap::new("connections", config.max_connections),
            connector: Arc::new(Connector::new(config, routes)),
            cut_off: CancellationToken::new(),
            _running: running,
        })
    }

    /// Hands a connection to the worker that has the fewest, or closes it if there is no room.
    pub fn serve(&self, socket: TcpStream) {
        let workers = self.workers.iter();
        let worker = workers.min_by_key(|worker| worker.connections.len());
        let (Some(worker), Ok(seat)) = (worker, self.cap.take(1)) else {
            return;
        };
        let (connector, cut_off) = (self.connector.clone(), self.cut_off.clone());
        let serve = async move {
            if let Some(Err(error)) = cut_off.run_until_cancelled(connector.serve(socket)).await {
                tracing::debug!(%error, "a connection failed");
            }
            drop(seat);
        };
        worker.connections.spawn_on(serve, &worker.runtime);
    }

    /// Lets calls under way finish for `grace`, then closes every connection. The threads
    /// stay until this is dropped, for the writes that those calls began.
    pub async fn drain(&self, grace: Duration) {
        self.connector.draining.cancel();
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
