//! `scened migrate`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Args;
use futures_util::StreamExt;

use super::say;
use crate::api::Config;
use crate::error::{Code, Error, Result};
use crate::journal::Location;
use crate::store::{Store, Transfer, blocking};

const AT_ONCE: usize = 8;
/// The time that a data directory gets to write its `scenes.json` files.
const EXPORT_TIME: Duration = Duration::from_mins(10);

#[derive(Args)]
pub struct Migrate {
    /// The data directory or postgres:// URL to copy from
    #[arg(
        long,
        env = "SCENED_FROM",
        value_name = "DIR|URL",
        hide_env_values = true
    )]
    from: String,

    /// The data directory or postgres:// URL to copy to
    #[arg(
        long,
        env = "SCENED_TO",
        value_name = "DIR|URL",
        hide_env_values = true
    )]
    to: String,

    /// Copy only this session. May be repeated [default: all]
    #[arg(long, value_name = "ID")]
    session: Vec<String>,
}

fn locate(flag: &str, text: &str) -> Result<Location> {
    // Whatever was meant for a database must not become a folder with a password in its name.
    if text.contains(":/") || text.contains("password=") {
        return Location::database(text).map_err(|error| error.at(flag));
    }
    Ok(Location::Directory(text.into()))
}

async fn open(location: Location) -> Result<Store> {
    let journal = blocking(move || location.open()).await?;
    Ok(Store::new(journal, Config::default().store))
}

impl Migrate {
    pub fn run(self) -> Result<ExitCode> {
        let (from, to) = (locate("--from", &self.from)?, locate("--to", &self.to)?);
        if matches!(&from, Location::Directory(path) if !path.is_dir()) {
            let message = "it does not exist; name the right one with --from";
            return Err(Error::new(Code::NotFound, "NO_DATA_DIR", message).at(from));
        }
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build()?.block_on(async {
            let (source, target) = (open(from).await?, open(to).await?);
            let outcome = self.copy(&source, &target).await;
            for store in [target, source] {
                store.close(Instant::now() + EXPORT_TIME).await?;
            }
            outcome
        })
    }

    async fn copy(self, source: &Store, target: &Store) -> Result<ExitCode> {
        let ids = match self.session {
            chosen if chosen.is_empty() => source.used_ids().await?,
            chosen => chosen,
        };
        if ids.is_empty() {
            let message =
                "--from holds no sessions; name the data directory itself, or the database";
            return Err(Error::new(Code::NotFound, "NO_SESSIONS", message));
        }
        let transfers = futures_util::stream::iter(&ids)
            .map(|id| async move { (id, source.transfer(id, target).await) });
        let mut transfers = transfers.buffered(AT_ONCE);
        let (mut copied, mut present, mut failed) = (0, 0, 0);
        while let Some((id, outcome)) = transfers.next().await {
            let (count, what) = match outcome {
                Ok(Transfer::Copied) => (&mut copied, "copied".to_owned()),
                Ok(Transfer::Extended) => (&mut copied, "brought up to date".to_owned()),
                Ok(Transfer::Present) => (&mut present, "already there".to_owned()),
                Err(error) => (&mut failed, format!("NOT COPIED: {error}")),
            };
            *count += 1;
            say!("{id}: {what}");
        }
        say!("{copied} copied, {present} already there, {failed} not copied");
        Ok(ExitCode::from(u8::from(failed > 0)))
    }
}
