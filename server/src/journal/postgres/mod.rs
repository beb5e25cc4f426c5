//! The journal in PostgreSQL, which any number of replicas share.
//!
//! A write takes two round trips, and shares each with all other callers: the `gate` wins the
//! session's lease and reads its head, and then the entry goes out in a batch (`commit`).

mod commit;
mod database;
mod fault;
mod gate;
mod hints;
mod leases;
mod log;
mod schema;
mod url;

use std::sync::Arc;
use std::time::Duration;

use compact_str::{CompactString, format_compact};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub use url::DatabaseUrl;

use self::commit::Committer;
use self::database::{Database, within};
use self::gate::{Gate, Want};
use self::hints::Hints;
use self::log::PostgresLog;
use super::peers::{Intent, Lease, Peers, Visit};
use super::{Journal, Log, Summary, shutting_down};
use crate::error::Result;

/// How long the database may take over something quick, before it counts as down.
const PATIENCE: Duration = Duration::from_secs(4);
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

pub struct PostgresJournal {
    shared: Arc<Shared>,
    gate: Gate,
    committing: Mutex<Option<JoinHandle<()>>>,
    released: CancellationToken,
}

/// What the logs need of their journal.
struct Shared {
    database: Arc<Database>,
    committer: Committer,
    hints: Hints,
}

impl PostgresJournal {
    /// Connects, and creates or updates the tables. Blocks.
    pub fn open(url: &DatabaseUrl) -> Result<Self> {
        let database = Arc::new(Database::new(url)?);
        let runtime = database.runtime.clone();
        let (gate, keep_gate) = runtime.block_on(async {
            let mut client = within(PATIENCE, database.connect()).await?;
            schema::migrate(&mut client).await?;
            if client
                .query_one("show fsync", &[])
                .await?
                .try_get::<_, &str>(0)?
                == "off"
            {
                tracing::warn!("the database runs with fsync off, so a crash can lose commits");
            }
            Gate::open(database.clone()).await
        })?;
        let shared = Arc::new(Shared {
            database,
            committer: Committer::default(),
            hints: Hints::default(),
        });

        let (released, own) = (CancellationToken::new(), shared.clone());
        let keep_links = async move {
            tokio::join!(keep_gate, own.hints.run(&own.database.connector));
        };
        runtime.spawn(released.clone().run_until_cancelled_owned(keep_links));
        let own = shared.clone();
        let commit = async move { own.committer.run(&own.database, &own.hints).await };
        Ok(Self {
            shared,
            gate,
            committing: Mutex::new(Some(runtime.spawn(commit))),
            released,
        })
    }
}

impl Journal for PostgresJournal {
    fn open(&self, session: &str) -> Result<Arc<dyn Log>> {
        let runtime = &self.shared.database.runtime;
        let Visit { head, .. } = runtime.block_on(self.gate.ask(Want::Head, session))?;
        let log = PostgresLog::new(self.shared.clone(), session, head);
        Ok(Arc::new(log))
    }

    fn list(&self, after: &str, count: usize) -> Result<Vec<(String, Option<Summary>)>> {
        const LIST: &str = "
            select id, revision, scenes, updated_ns from scened_sessions
            where id > $1 and live order by id limit $2";
        // Text cannot hold a NUL, and no id sorts between one and what precedes it.
        let after = after.split('\0').next();
        let rows = self
            .shared
            .database
            .read(LIST, &[&after, &(count as i64)])?;
        let listing = |row| {
            Ok((
                tokio_postgres::Row::try_get(row, 0)?,
                Some(gate::summary(row)?),
            ))
        };
        rows.iter().map(listing).collect()
    }

    fn used_ids(&self) -> Result<Vec<String>> {
        let database = &self.shared.database;
        let rows = database.read("select id from scened_sessions order by id", &[])?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    fn peers(&self) -> Option<&dyn Peers> {
        Some(self)
    }

    fn health(&self) -> Result<()> {
        self.shared.committer.admit()?;
        self.shared.database.check_up()?;
        self.shared.committer.health()
    }

    fn close(&self) -> Result<()> {
        self.shared.committer.close();
        let Some(committing) = self.committing.lock().take() else {
            return Ok(());
        };
        let runtime = &self.shared.database.runtime;
        runtime.block_on(committing).map_err(|_| shutting_down())
    }

    fn release(&self) {
        self.shared.committer.close();
        self.released.cancel();
        self.shared.database.set_outage(Some(shutting_down()));
    }
}

impl Drop for PostgresJournal {
    fn drop(&mut self) {
        self.release();
    }
}

impl Peers for PostgresJournal {
    fn visit(&self, session: &str, intent: Intent) -> BoxFuture<'static, Result<Visit>> {
        let want = match intent {
            Intent::Read => Want::Head,
            Intent::Write => Want::Session,
        };
        self.gate.ask(want, session).boxed()
    }

    fn exclude(&self, session: &str, task: &str) -> BoxFuture<'static, Result<Option<Lease>>> {
        // Escaped, since text cannot hold a NUL.
        let name = format_compact!("{session}/{}", task.escape_default());
        let visit = self.gate.ask(Want::Task, &name);
        visit.map_ok(|visit| visit.lease).boxed()
    }

    fn hints(&self) -> BoxFuture<'_, Vec<CompactString>> {
        self.shared.hints.heard().boxed()
    }
}
