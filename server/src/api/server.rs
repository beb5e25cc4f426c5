//! A running server: its store, its services and its port.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use scened_proto::editor_service_server::EditorServiceServer;
use scened_proto::scene_service_server::SceneServiceServer;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use super::scene_service::Scenes;
use super::workers::Workers;
use crate::editor::{self, Editor};
use crate::error::{Code, Error, Result};
use crate::journal::files::{FileJournal, SystemDisk};
use crate::store::{self, Store, blocking};

/// The names that health checks can ask about. The empty one is the whole server.
const SERVICES: &[&str] = &[
    "",
    scened_proto::scene_service_server::SERVICE_NAME,
    scened_proto::editor_service_server::SERVICE_NAME,
];

/// How long calls under way get to finish at shutdown.
const CALL_GRACE: Duration = Duration::from_secs(2);
/// When a shutdown gives up on writing `scenes.json` files.
const EXPORT_DEADLINE: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct Config {
    /// Port 0 picks a free one.
    pub listen: SocketAddr,
    pub data_dir: PathBuf,
    /// The threads that serve connections.
    pub threads: NonZero<usize>,
    pub max_request_bytes: usize,
    /// The most bytes that one stream record may take.
    pub max_record_bytes: usize,
    /// The calls that one connection may have open.
    pub max_streams: u32,
    /// Add patchers to `store.rules`; the default has the editor's schemas.
    pub store: store::Options,
}

impl Default for Config {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            listen: (Ipv4Addr::LOCALHOST, 50051).into(),
            data_dir: "scened-data".into(),
            // One core is left for the journal's upkeep and for heavy work.
            threads: NonZero::new(cores - 1).unwrap_or(NonZero::<usize>::MIN),
            max_request_bytes: 64 << 20,
            max_record_bytes: crate::stream::Options::default().record_limit,
            max_streams: 4096,
            store: store::Options {
                rules: editor::rules(),
                ..store::Options::default()
            },
        }
    }
}

pub struct Server {
    address: SocketAddr,
    store: Store,
    health: HealthReporter,
    workers: Arc<Workers>,
    accepting: JoinHandle<()>,
}

impl Server {
    /// Returns once the server is ready for calls.
    pub async fn start(config: Config) -> Result<Self> {
        let data_dir = config.data_dir.clone();
        let journal = blocking(move || FileJournal::open(Arc::new(SystemDisk), &data_dir)).await?;
        let cannot_listen = |error| {
            let message = format!(
                "cannot listen on {}: {error}; choose another --listen",
                config.listen
            );
            Error::new(Code::Unavailable, "CANNOT_LISTEN", message)
        };
        let listener = TcpListener::bind(config.listen)
            .await
            .map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let store = Store::new(Arc::new(journal), config.store.clone());
        let (routes, health) = routes(&store, &config)?;
        let workers = Workers::start(config.threads.get(), config.max_streams, routes);
        let workers = Arc::new(workers.map_err(cannot_listen)?);
        let accepting = tokio::spawn(accept(listener, workers.clone()));
        let server = Self {
            address,
            store,
            health,
            workers,
            accepting,
        };
        server.report(ServingStatus::Serving).await;
        Ok(server)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// For an embedding program that wants to skip the network.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Ends open streams, lets other calls finish, and leaves the session folders complete.
    pub async fn stop(self) -> Result<()> {
        let deadline = Instant::now() + EXPORT_DEADLINE;
        self.report(ServingStatus::NotServing).await;
        self.accepting.abort();
        self.store.end_streams();
        self.workers.drain(CALL_GRACE).await;
        self.store.close(deadline).await
    }

    async fn report(&self, status: ServingStatus) {
        for service in SERVICES {
            self.health.set_service_status(service, status).await;
        }
    }
}

fn routes(store: &Store, config: &Config) -> Result<(Routes, HealthReporter)> {
    let scenes = SceneServiceServer::new(Scenes {
        store: store.clone(),
    });
    let editor = EditorServiceServer::new(Editor::new(store.clone(), config.max_record_bytes));
    let (reporter, health) = tonic_health::server::health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(scened_proto::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(
                tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
            )
            // So that clients can print the details of an error.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let unreadable = |error: tonic_reflection::server::Error| {
        Error::new(Code::Internal, "INTERNAL", error.to_string())
    };
    let routes = Routes::new(scenes.max_decoding_message_size(config.max_request_bytes))
        .add_service(editor.max_decoding_message_size(config.max_request_bytes))
        .add_service(health)
        .add_service(reflection().build_v1().map_err(unreadable)?)
        .add_service(reflection().build_v1alpha().map_err(unreadable)?);
    Ok((routes, reporter))
}

async fn accept(listener: TcpListener, workers: Arc<Workers>) {
    loop {
        match listener
            .accept()
            .await
            .and_then(|(socket, _)| socket.into_std())
        {
            Ok(socket) => workers.serve(socket),
            Err(error) => {
                // Most likely out of file descriptors, which only time can mend.
                tracing::warn!(%error, "could not accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
