//! `scened token`.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::say;
use super::secret::SecretSource;
use crate::error::{Error, Result};

#[derive(Args)]
pub struct Token {
    /// The one session that the token opens
    #[arg(long, env = "SCENED_SESSION", value_name = "ID")]
    session: String,

    /// Let it read and watch, but change nothing
    #[arg(long)]
    read_only: bool,

    /// How long it lasts, such as 90s, 15m or 7d
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, default_value = "1h")]
    ttl: Duration,

    #[command(flatten)]
    secret: SecretSource,
}

impl Token {
    pub fn run(self) -> Result<ExitCode> {
        let secret = self.secret.read()?.ok_or_else(|| {
            let message = "a token is signed with the server's secret; set SCENED_SECRET";
            Error::invalid("SECRET_REQUIRED", message)
        })?;
        say!("{}", secret.mint(&self.session, self.read_only, self.ttl)?);
        Ok(ExitCode::SUCCESS)
    }
}
