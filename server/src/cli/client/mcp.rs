//! `scened mcp`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use scened_client::Client;
use tokio::signal::unix::{SignalKind, signal};

use super::options::{Composition, Remote, variable};
use super::{Failure, Result};
use crate::api::{self, Config, Service};

#[derive(Args)]
#[command(mut_arg("server", |server| {
    server.help("The server's URL or HOST:PORT [default: $SCENED_SERVER, else none: see --data-dir]")
}))]
pub struct Mcp {
    /// With no server, where this process keeps the sessions itself [default: $SCENED_DATA_DIR,
    /// else scened-data]
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    data_dir: Option<PathBuf>,

    #[command(flatten)]
    composition: Composition,

    #[command(flatten)]
    remote: Remote,
}

impl Mcp {
    pub async fn run(self) -> Result<()> {
        crate::id::check("--session", self.remote.session_id())?;
        let listen = |kind| signal(kind).map_err(|error| Failure::io("cannot start", error));
        let mut interrupt = listen(SignalKind::interrupt())?;
        let mut terminate = listen(SignalKind::terminate())?;
        let mut hangup = listen(SignalKind::hangup())?;

        let embedded = self.open_store().await?;
        let client = match &embedded {
            Some(service) => Client::new(service.grpc()).retry_for(Duration::ZERO),
            None => self.remote.connect().await?,
        };
        let session = self.remote.session(client, api::Mcp::AGENT);
        let outcome = tokio::select! {
            outcome = api::Mcp::new(session, self.composition.id()).serve_stdio() => outcome,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
            _ = hangup.recv() => Ok(()),
        };
        if let Some(service) = embedded {
            service.close().await?;
        }
        Ok(outcome?)
    }

    /// `None` if a server is to be used instead.
    async fn open_store(&self) -> Result<Option<Service>> {
        if self.data_dir.is_none() && self.remote.server().is_some() {
            return Ok(None);
        }
        let mut config = Config::default();
        let inherited = || variable("SCENED_DATA_DIR").map(PathBuf::from);
        if let Some(data_dir) = self.data_dir.clone().or_else(inherited) {
            config.data_dir = data_dir;
        }
        if config.data_dir.starts_with("~") {
            let message = "MCP hosts run no shell to expand ~; give --data-dir as a full path";
            return Err(Failure::new("INVALID_FLAG", message));
        }
        let service = Service::open(&config).await?;
        tracing::info!(data_dir = %config.data_dir.display(), "using an embedded store");
        Ok(Some(service))
    }
}
