//! gRPC's health service, which says whether storage takes writes.

use std::time::Duration;

use tokio_util::sync::{CancellationToken, DropGuard};
use tonic_health::ServingStatus;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};

use crate::store::Store;

/// The names that health checks can ask about. The empty one is the whole server.
const SERVICES: &[&str] = &[
    "",
    scened_proto::scene_service_server::SERVICE_NAME,
    scened_proto::editor_service_server::SERVICE_NAME,
];

const INTERVAL: Duration = Duration::from_millis(250);

/// Anyone may ask, so nobody may ask at length.
const REQUEST_BYTES: usize = 1024;

pub(super) struct Health {
    reporter: HealthReporter,
    store: Store,
    _following: DropGuard,
}

impl Health {
    pub async fn follow(store: &Store) -> Self {
        let dropped = CancellationToken::new();
        let health = Self {
            reporter: HealthReporter::new(),
            store: store.clone(),
            _following: dropped.clone().drop_guard(),
        };
        let (reporter, store) = (health.reporter.clone(), store.clone());
        let mut reported = report(&reporter, &store, None).await;
        tokio::spawn(dropped.run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(INTERVAL).await;
                reported = report(&reporter, &store, reported).await;
            }
        }));
        health
    }

    pub fn service(&self) -> HealthServer<HealthService> {
        HealthServer::new(HealthService::from_health_reporter(self.reporter.clone()))
            .max_decoding_message_size(REQUEST_BYTES)
    }

    /// Reports a change at once.
    pub async fn refresh(&self) {
        report(&self.reporter, &self.store, None).await;
    }
}

/// Every report is a message to those who watch, so an unchanged status is not reported again.
async fn report(
    reporter: &HealthReporter,
    store: &Store,
    reported: Option<ServingStatus>,
) -> Option<ServingStatus> {
    let status = match store.health() {
        Ok(()) => ServingStatus::Serving,
        Err(_) => ServingStatus::NotServing,
    };
    if reported != Some(status) {
        for service in SERVICES {
            reporter.set_service_status(service, status).await;
        }
    }
    Some(status)
}
