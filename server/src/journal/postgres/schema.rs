//! The tables, and their versions.
//!
//! Invariant: a released migration never changes; a new one is added to the list.

use tokio_postgres::Client;

use crate::error::{Code, Error, Result};

const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// Brings the tables up to date. The connection must be closed afterwards, to release its lock.
pub(super) async fn migrate(client: &mut Client) -> Result<()> {
    // Replicas that start together take turns, and the later ones find nothing to do.
    let lock = "
        set lock_timeout = 0;
        select pg_advisory_lock(hashtextextended('scened ' || current_schema(), 0))";
    client.batch_execute(lock).await?;
    let applied = version(client).await?;
    for (migration, version) in MIGRATIONS.iter().zip(1i32..).skip(applied) {
        let transaction = client.transaction().await?;
        transaction.batch_execute(migration).await?;
        let record = "insert into scened_schema (version) values ($1)";
        transaction.execute(record, &[&version]).await?;
        transaction.commit().await?;
        tracing::info!(version, "updated the database's schema");
    }
    Ok(())
}

/// The number of migrations applied. Fails if that includes one that is not known here.
pub(super) async fn version(client: &Client) -> Result<usize> {
    let is_new = "select to_regclass('scened_schema') is null";
    if client.query_one(is_new, &[]).await?.try_get(0)? {
        return Ok(0);
    }
    let latest = "select coalesce(max(version), 0) from scened_schema";
    let found = client.query_one(latest, &[]).await?.try_get::<_, i32>(0)? as usize;
    let known = MIGRATIONS.len();
    if found > known {
        let message = format!(
            "the database's schema is version {found}, and this scened knows only {known}; \
             upgrade scened"
        );
        return Err(Error::new(
            Code::FailedPrecondition,
            "FORMAT_TOO_NEW",
            message,
        ));
    }
    Ok(found)
}
