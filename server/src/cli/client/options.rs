//! The flags that several subcommands share.

use std::path::{Path, PathBuf};

use clap::builder::{StringValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use scened_client::{Client, DEFAULT_SERVER, Session};

use super::{Failure, Result};
use crate::cli::secret::SecretSource;

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Remote {
    /// The server's URL or HOST:PORT [default: $SCENED_SERVER, else http://127.0.0.1:50051]
    #[arg(long, value_name = "URL")]
    server: Option<String>,

    /// The session to work in
    #[arg(
        long,
        env = "SCENED_SESSION",
        value_name = "ID",
        default_value = "default"
    )]
    session: String,

    /// The name that history shows for changes [default: cli, or mcp for MCP]
    #[arg(long, env = "SCENED_AGENT", value_name = "ID")]
    agent: Option<String>,

    /// The server's secret, or a token [default: $SCENED_TOKEN, else $SCENED_SECRET or its file]
    #[arg(long, allow_hyphen_values = true)]
    token: Option<String>,

    /// Use TLS, and trust only the certificates in this PEM file
    #[arg(long, env = "SCENED_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,

    /// How long to keep trying after a connection is lost
    #[arg(
        long,
        env = "SCENED_RETRY_FOR",
        value_name = "TIME",
        default_value = "30s"
    )]
    retry_for: humantime::Duration,
}

impl Remote {
    /// The server that the user named, if any.
    pub fn server(&self) -> Option<String> {
        self.server.clone().or_else(|| variable("SCENED_SERVER"))
    }

    pub async fn connect(&self) -> Result<Client> {
        let url = self.server().unwrap_or_else(|| DEFAULT_SERVER.into());
        let client = match &self.ca_cert {
            Some(ca_file) => Client::connect_trusting(url, ca_file).await?,
            None => Client::connect(url).await?,
        };
        let client = client.retry_for(self.retry_for.into());
        let token = (self.token.clone())
            .or_else(|| variable("SCENED_TOKEN"))
            .map_or_else(|| SecretSource::from_env().text(), |token| Ok(Some(token)))?;
        Ok(match token.filter(|token| !token.is_empty()) {
            Some(token) => client.token(token.trim_start_matches('\u{feff}'))?,
            None => client,
        })
    }

    pub fn session(&self, client: Client, default_agent: &str) -> Session {
        let agent = self.agent.as_deref().unwrap_or(default_agent);
        client.session(&self.session).agent(agent)
    }

    pub fn session_id(&self) -> &str {
        &self.session
    }
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

#[derive(Args)]
pub struct Composition {
    /// The timeline to work on [default: comp-1]
    #[arg(long, value_name = "ID")]
    composition: Option<String>,
}

impl Composition {
    pub fn id(self) -> String {
        self.composition.unwrap_or_default()
    }
}

/// The timeline that a file is made from.
#[derive(Args)]
pub struct Timeline {
    #[command(flatten)]
    pub composition: Composition,

    /// The version of the timeline [default: the latest]
    #[arg(long, value_name = "N")]
    pub version: Option<u64>,
}

/// The format that was `chosen`, or else the one that the file's extension names.
pub fn format_of<F: ValueEnum>(file: &Path, chosen: Option<F>) -> Result<F> {
    let by_extension = || F::from_str(file.extension()?.to_str()?, true).ok();
    chosen.or_else(by_extension).ok_or_else(|| {
        let names = F::value_variants().iter().filter_map(F::to_possible_value);
        let names = Vec::from_iter(names.map(|name| name.get_name().to_owned()));
        let (file, names) = (file.display(), names.join("|"));
        let message = format!("cannot tell the format of {file}; add --format {names}");
        Failure::new("UNKNOWN_FORMAT", message)
    })
}

/// Where tools run, and as part of what.
#[derive(Args)]
pub struct Scope {
    #[command(flatten)]
    pub composition: Composition,

    /// The time that tools use where they are given none
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    pub playhead: f64,

    /// Refuse any tool but these
    #[arg(long, value_name = "TOOL,...", value_delimiter = ',', value_parser = StringValueParser::new().map(|name| name.trim().to_owned()))]
    pub allowed_tools: Vec<String>,

    /// The undo step to add to [default: a new one]
    #[arg(long, value_name = "ID")]
    pub step: Option<String>,
}

/// Makes any request that has the fields of a [`Scope`].
macro_rules! scoped {
    ($scope:expr, $request:ident { $($field:ident: $value:expr),* $(,)? }) => {
        scened_proto::$request {
            $($field: $value,)*
            composition_id: $scope.composition.id(),
            playhead: $scope.playhead,
            allowed_tools: $scope.allowed_tools,
            step_id: $scope.step.unwrap_or_default(),
            ..Default::default()
        }
    };
}
pub(super) use scoped;
