//! A store and its gRPC services, with no port: a server's inside, and an embedded store.

use std::time::{Duration, Instant};

use super::health::Health;
use super::{Config, Gate};
use crate::error::Result;
use crate::store::{Store, blocking};

/// When a shutdown gives up on writing `scenes.json` files.
const EXPORT_DEADLINE: Duration = Duration::from_secs(8);

pub struct Service {
    store: Store,
    health: Health,
    gate: Gate,
}

impl Service {
    /// Opens the storage, and recovers what a crash left.
    pub async fn open(config: &Config) -> Result<Self> {
        let location = config.location()?;
        let journal = blocking(move || location.open()).await?;
        let store = Store::new(journal, config.store.clone());
        let health = Health::follow(&store).await;
        let gate = Gate::new(&store, &health, config)?;
        Ok(Self {
            store,
            health,
            gate,
        })
    }

    /// All gRPC services, behind access control and the caps. A client can sit on this.
    pub fn grpc(&self) -> Gate {
        self.gate.clone()
    }

    /// For an embedding program that wants to skip gRPC.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Ends open streams, and leaves the session folders complete.
    pub async fn close(self) -> Result<()> {
        self.close_after(async {}).await
    }

    /// As [`close`](Self::close), with time for the calls under way to finish.
    pub(super) async fn close_after(self, calls: impl Future<Output = ()>) -> Result<()> {
        let deadline = Instant::now() + EXPORT_DEADLINE;
        self.store.end_streams();
        self.health.refresh().await;
        calls.await;
        self.store.close(deadline).await
    }
}
