//! Where the commands that need the server's secret find it.

use std::path::PathBuf;

use clap::Args;

use crate::api::Secret;
use crate::error::{Error, Result};

/// There is no flag for the secret itself, since other users can read a command line.
const VARIABLE: &str = "SCENED_SECRET";
const FILE_VARIABLE: &str = "SCENED_SECRET_FILE";

#[derive(Args)]
pub struct SecretSource {
    /// Read the secret from this file instead of from SCENED_SECRET
    #[arg(long, env = FILE_VARIABLE, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

impl SecretSource {
    /// For a command that has no flag for it.
    pub fn from_env() -> Self {
        Self {
            secret_file: std::env::var_os(FILE_VARIABLE).map(PathBuf::from),
        }
    }

    /// The secret's text, if there is one.
    pub fn text(&self) -> Result<Option<String>> {
        let Some(file) = &self.secret_file else {
            return Ok(std::env::var_os(VARIABLE).map(|text| text.to_string_lossy().into_owned()));
        };
        std::fs::read_to_string(file).map(Some).map_err(|error| {
            let message = format!("cannot read the secret from {}: {error}", file.display());
            Error::invalid("INVALID_SECRET", message)
        })
    }

    pub fn read(&self) -> Result<Option<Secret>> {
        self.text()?.as_deref().map(Secret::new).transpose()
    }
}
