//! Connections to the database, and the thread that drives them.
//!
//! Invariant: nothing waits for a database that is known to be down, and a connection whose
//! work was given up is never used again.

use std::time::Duration;

use deadpool_postgres::{ClientWrapper, Connect, Manager, ManagerConfig, Object, Pool};
use futures_util::future::BoxFuture;
use tokio::runtime::{Builder, Handle};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::DatabaseUrl;
use super::fault::timed_out;
use crate::error::{Error, Result};

const READERS: usize = 8;
/// A pool apart, since a fork reads while its transaction is open.
const REWRITERS: usize = 2;

/// Every statement goes by primary key, and is planned once, perhaps while the tables are
/// still empty. A stronger `synchronous_commit` than `on` is kept.
const SETTINGS: &str = "
    set plan_cache_mode = force_generic_plan;
    set enable_seqscan = off;
    set enable_bitmapscan = off;
    set enable_hashjoin = off;
    set enable_mergejoin = off;
    set jit = off;
    set default_transaction_isolation = 'read committed';
    set lock_timeout = '5s';
    set idle_session_timeout = 0;
    set idle_in_transaction_session_timeout = '30s';
    select set_config('synchronous_commit', 'on', false)
    where current_setting('synchronous_commit') <> 'remote_apply'";

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Database {
    pub runtime: Handle,
    pub connector: Connector,
    readers: Pool,
    rewriters: Pool,
    /// Why it is down. The gate keeps this current.
    outage: watch::Sender<Option<Error>>,
    _running: DropGuard,
}

#[derive(Clone)]
pub(super) struct Connector {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Connect for Connector {
    fn connect(
        &self,
        _: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        Box::pin(async {
            let (client, mut connection) = self.config.connect(self.tls.clone()).await?;
            // In place until it is ready, so that giving up on it closes it.
            tokio::select! {
                biased;
                set = client.batch_execute(SETTINGS) => set?,
                ended = &mut connection => ended?,
            }
            // Whoever is using it gets the error.
            Ok((client, tokio::spawn(async { drop(connection.await) })))
        })
    }
}

impl Database {
    /// Connects to nothing yet.
    pub fn new(url: &DatabaseUrl) -> Result<Self> {
        let connector = Connector {
            config: url.config.clone(),
            tls: url.tls()?,
        };
        let pool = |size| {
            let (config, connector) = (connector.config.clone(), connector.clone());
            let manager = Manager::from_connect(config, connector, ManagerConfig::default());
            let pool = Pool::builder(manager).max_size(size).build();
            pool.map_err(std::io::Error::other)
        };
        let (readers, rewriters) = (pool(READERS)?, pool(REWRITERS)?);

        // A thread of its own, so that no work elsewhere delays the heartbeat.
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, stopped) = (runtime.handle().clone(), CancellationToken::new());
        let running = stopped.clone().drop_guard();
        std::thread::Builder::new()
            .name("postgres".into())
            .spawn(move || {
                runtime.block_on(stopped.cancelled());
                runtime.shutdown_background();
            })?;
        Ok(Self {
            runtime: handle,
            connector,
            readers,
            rewriters,
            outage: watch::Sender::default(),
            _running: running,
        })
    }

    /// A connection outside the pools.
    pub async fn connect(&self) -> Result<ClientWrapper> {
        let (client, task) = self.connector.connect(&self.connector.config).await?;
        Ok(ClientWrapper::new(client, task))
    }

    pub fn check_up(&self) -> Result<()> {
        self.outage.borrow().clone().map_or(Ok(()), Err)
    }

    /// Returns whether it was down before.
    pub fn set_outage(&self, outage: Option<Error>) -> bool {
        for pool in [&self.readers, &self.rewriters] {
            pool.retain(|_, _| false);
        }
        self.outage.send_replace(outage).is_some()
    }

    /// Blocks on work for as long as the database is up.
    fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut outage = self.outage.subscribe();
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                outage = outage.wait_for(Option::is_some) => {
                    Err(outage.ok().and_then(|it| it.clone()).unwrap_or_else(timed_out))
                }
                outcome = work => outcome,
            }
        })
    }

    fn borrow(&self, pool: &Pool) -> Result<Borrowed<'_>> {
        Ok(Borrowed {
            database: self,
            client: Some(self.wait(async { Ok(pool.get().await?) })?),
        })
    }

    /// Blocks on one statement that only reads.
    pub fn read(&self, sql: &str, parameters: Parameters) -> Result<Vec<Row>> {
        let borrowed = self.borrow(&self.readers)?;
        let rows = borrowed.query(sql, parameters)?;
        borrowed.give_back();
        Ok(rows)
    }

    /// Blocks on a transaction, which is committed if `work` says so.
    pub fn transact(&self, work: impl FnOnce(&Borrowed) -> Result<bool>) -> Result<bool> {
        let borrowed = self.borrow(&self.rewriters)?;
        borrowed.query("begin", &[])?;
        let commits = work(&borrowed)?;
        borrowed.query(if commits { "commit" } else { "rollback" }, &[])?;
        borrowed.give_back();
        Ok(commits)
    }
}

/// A connection of a pool, which is closed unless it is given back.
pub(super) struct Borrowed<'a> {
    database: &'a Database,
    client: Option<Object>,
}

impl Borrowed<'_> {
    pub fn query(&self, sql: &str, parameters: Parameters) -> Result<Vec<Row>> {
        let client = self.client.as_ref().ok_or_else(timed_out)?;
        self.database.wait(query(client, sql, parameters))
    }

    fn give_back(mut self) {
        self.client.take();
    }
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        self.client.take().map(Object::take);
    }
}

pub(super) async fn query(
    client: &ClientWrapper,
    sql: &str,
    parameters: Parameters<'_>,
) -> Result<Vec<Row>> {
    let statement = client.prepare_cached(sql).await?;
    Ok(client.query(&statement, parameters).await?)
}

pub(super) async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(limit, work).await;
    outcome.unwrap_or_else(|_| Err(timed_out()))
}

/// A column that holds a position or a count.
pub(super) fn unsigned(row: &Row, column: usize) -> Result<u64> {
    Ok(row.try_get::<_, i64>(column)? as u64)
}
