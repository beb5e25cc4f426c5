//! A running server: a [`Service`] on a port.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::web::Routes;
use super::workers::Workers;
use super::{Config, Gate, Service};
use crate::error::{Code, Error, Result};
use crate::store::Store;

/// How long calls under way get to finish at shutdown.
const CALL_GRACE: Duration = Duration::from_secs(2);

pub struct Server {
    address: SocketAddr,
    service: Service,
    workers: Arc<Workers>,
    accepting: JoinHandle<()>,
}

impl Server {
    /// Returns once the server is ready for calls.
    pub async fn start(config: Config) -> Result<Self> {
        check_exposure(&config)?;
        let service = Service::open(&config).await?;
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
        let workers = Workers::start(&config, Routes::new(&service, &config));
        let workers = Arc::new(workers.map_err(cannot_listen)?);
        Ok(Self {
            address,
            service,
            accepting: tokio::spawn(accept(listener, workers.clone())),
            workers,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// As [`Service::grpc`].
    pub fn grpc(&self) -> Gate {
        self.service.grpc()
    }

    /// For an embedding program that wants to skip the network.
    pub fn store(&self) -> &Store {
        self.service.store()
    }

    /// Ends open streams, lets other calls finish, and leaves the session folders complete.
    pub async fn stop(self) -> Result<()> {
        self.accepting.abort();
        let calls = self.workers.drain(CALL_GRACE);
        self.service.close_after(calls).await
    }
}

/// Refuses to serve other machines by accident.
fn check_exposure(config: &Config) -> Result<()> {
    let listen = config.listen;
    if listen.ip().to_canonical().is_loopback() {
        return Ok(());
    }
    if config.secret.is_none() && !config.allow_anonymous {
        let message = format!(
            "on {listen}, anyone who can reach this machine could read and change every \
             session; set SCENED_SECRET, or pass --allow-anonymous"
        );
        return Err(Error::invalid("SECRET_REQUIRED", message));
    }
    if config.secret.is_some() && config.tls.is_none() {
        tracing::warn!("credentials travel in the clear; use --tls-cert, or a proxy with TLS");
    }
    Ok(())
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
