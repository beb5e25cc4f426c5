//! `scened serve`.

use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;
use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use tokio::signal::unix::{SignalKind, signal};

use super::secret::SecretSource;
use super::{demo, say};
use crate::api::{AllowedOrigin, Config, Server, Tls};
use crate::document::PatchMode;
use crate::error::{Code, Error, Result};

/// Whatever is left then is in the write-ahead log, for the next start to finish.
const SHUTDOWN_LIMIT: Duration = Duration::from_millis(9500);

#[derive(Args)]
pub struct Serve {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, env = "SCENED_LISTEN", value_name = "HOST:PORT", value_parser = resolve, default_value_t = Config::default().listen)]
    listen: SocketAddr,

    /// Where sessions are kept
    #[arg(long, env = "SCENED_DATA_DIR", value_name = "DIR", default_value_os_t = Config::default().data_dir)]
    data_dir: PathBuf,

    /// Keep sessions in PostgreSQL instead, where any number of replicas can share them
    #[arg(
        long,
        env = "SCENED_DATABASE_URL",
        value_name = "URL",
        hide_env_values = true
    )]
    database_url: Option<String>,

    /// Stream a sample scene into session "demo", showing each record's result, and keep serving
    #[arg(long, env = "SCENED_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,

    /// The mode for patches to a schema's scenes that name none: shallow_merge, merge_patch,
    /// json_patch, replace or append. May be repeated
    #[arg(long, env = "SCENED_PATCHER", value_name = "SCHEMA=MODE", value_delimiter = ',', value_parser = schema_mode)]
    patcher: Vec<(String, PatchMode)>,

    /// Compact each session down to about its last N commits [default: keep all]
    #[arg(long, env = "SCENED_KEEP_HISTORY", value_name = "N")]
    keep_history: Option<u64>,

    /// The threads that serve connections
    #[arg(long, env = "SCENED_THREADS", value_name = "N", default_value_t = Config::default().threads)]
    threads: NonZero<usize>,

    /// Roughly the memory that idle sessions may keep
    #[arg(long, env = "SCENED_CACHE_BYTES", value_name = "SIZE", default_value_t = size(Config::default().store.cache_bytes))]
    cache_bytes: ByteSize,

    /// Ping a connection that has been silent for this long, and close it after as long again
    #[arg(long, env = "SCENED_KEEP_ALIVE", value_name = "TIME", value_parser = interval, default_value_t = Config::default().keep_alive.into())]
    keep_alive: humantime::Duration,

    #[command(flatten, next_help_heading = "Access")]
    secret: SecretSource,

    /// Serve other machines without a secret
    #[arg(long, env = "SCENED_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new())]
    allow_anonymous: bool,

    /// Let the pages of this origin, such as `http://localhost:5173`, call the server. May be repeated
    #[arg(
        long,
        env = "SCENED_ALLOW_ORIGIN",
        value_name = "ORIGIN",
        value_delimiter = ','
    )]
    allow_origin: Vec<AllowedOrigin>,

    /// Serve TLS only, with this certificate chain in PEM
    #[arg(
        long,
        env = "SCENED_TLS_CERT",
        value_name = "FILE",
        requires = "tls_key"
    )]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key in PEM
    #[arg(
        long,
        env = "SCENED_TLS_KEY",
        value_name = "FILE",
        requires = "tls_cert"
    )]
    tls_key: Option<PathBuf>,

    /// The largest scene, as compact JSON
    #[arg(long, env = "SCENED_MAX_SCENE_BYTES", value_name = "SIZE", help_heading = "Limits", default_value_t = size(Config::default().store.rules.limits.bytes))]
    max_scene_bytes: ByteSize,

    /// The largest request
    #[arg(long, env = "SCENED_MAX_REQUEST_BYTES", value_name = "SIZE", help_heading = "Limits", default_value_t = size(Config::default().max_request_bytes))]
    max_request_bytes: ByteSize,

    /// The largest record in a stream
    #[arg(long, env = "SCENED_MAX_RECORD_BYTES", value_name = "SIZE", help_heading = "Limits", default_value_t = size(Config::default().max_record_bytes))]
    max_record_bytes: ByteSize,

    /// How deep a scene's objects and arrays may nest, at most 120
    #[arg(long, env = "SCENED_MAX_NESTING", value_name = "N", help_heading = "Limits", value_parser = clap::value_parser!(u8).range(1..=120), default_value_t = Config::default().store.rules.limits.depth as u8)]
    max_nesting: u8,

    /// The calls that one connection may have open
    #[arg(long, env = "SCENED_MAX_STREAMS", value_name = "N", help_heading = "Limits", value_parser = clap::value_parser!(u32).range(1..), default_value_t = Config::default().max_streams)]
    max_streams: u32,

    /// The connections that may be open
    #[arg(long, env = "SCENED_MAX_CONNECTIONS", value_name = "N", help_heading = "Limits", value_parser = positive(), default_value_t = Config::default().max_connections)]
    max_connections: usize,

    /// The StreamEditor calls that may be open
    #[arg(long, env = "SCENED_MAX_EDITOR_STREAMS", value_name = "N", help_heading = "Limits", value_parser = positive(), default_value_t = Config::default().max_editor_streams)]
    max_editor_streams: usize,

    /// The watches that may be open
    #[arg(long, env = "SCENED_MAX_WATCHES", value_name = "N", help_heading = "Limits", value_parser = positive(), default_value_t = Config::default().max_watches)]
    max_watches: usize,

    /// The total size of the messages above 64 KiB that are being received, worked on or sent
    #[arg(long, env = "SCENED_MAX_BYTES_IN_FLIGHT", value_name = "SIZE", help_heading = "Limits", default_value_t = size(Config::default().max_bytes_in_flight))]
    max_bytes_in_flight: ByteSize,
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

fn interval(text: &str) -> Result<humantime::Duration> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(24 * 60 * 60);
    let interval = humantime::parse_duration(text)
        .ok()
        .filter(|it| allowed.contains(it));
    let unusable = || {
        Error::invalid(
            "INVALID_FLAG",
            "write a time from 100ms to 24h, such as 30s",
        )
    };
    interval.map(Into::into).ok_or_else(unusable)
}

fn size(bytes: usize) -> ByteSize {
    ByteSize::b(bytes as u64)
}

fn resolve(address: &str) -> std::io::Result<SocketAddr> {
    let mut addresses = std::net::ToSocketAddrs::to_socket_addrs(address)?;
    addresses
        .next()
        .ok_or_else(|| std::io::Error::other("the host has no address"))
}

fn schema_mode(text: &str) -> Result<(String, PatchMode)> {
    let malformed = || {
        Error::invalid(
            "INVALID_FLAG",
            "write SCHEMA=MODE, such as chart=merge_patch",
        )
    };
    let (schema, mode) = text.rsplit_once('=').ok_or_else(malformed)?;
    Ok((schema.trim().to_owned(), mode.parse()?))
}

impl Serve {
    pub fn run(self) -> Result<ExitCode> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let outcome = runtime.block_on(self.serve());
        runtime.shutdown_background();
        outcome.map(|()| ExitCode::SUCCESS)
    }

    async fn serve(self) -> Result<()> {
        // Before the address is printed, after which a signal may come at any moment.
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;

        let config = self.config()?;
        let storage = config.location()?;
        let server = Server::start(config.clone()).await?;
        tracing::info!(%storage, "serving");
        say!("listening on {}", server.address());
        let demo = self
            .demo
            .then(|| demo::play(&server, &config))
            .transpose()?;

        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        tracing::info!("shutting down");
        demo.inspect(|demo| demo.abort());
        tokio::time::timeout(SHUTDOWN_LIMIT, server.stop())
            .await
            .map_err(|_| {
                let message = "stopped before the session folders were complete; \
                           nothing is lost, and the next start completes them";
                Error::new(Code::Unavailable, "SHUTDOWN_UNFINISHED", message)
            })?
    }

    fn config(&self) -> Result<Config> {
        let tls = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        let bytes = |size: ByteSize| usize::try_from(size.as_u64()).unwrap_or(usize::MAX);
        let mut config = Config {
            listen: self.listen,
            data_dir: self.data_dir.clone(),
            database_url: self.database_url.clone(),
            secret: self.secret.read()?,
            allow_anonymous: self.allow_anonymous,
            allowed_origins: self.allow_origin.clone(),
            tls: tls.map(|(chain, key)| Tls::load(chain, key)).transpose()?,
            threads: self.threads,
            keep_alive: self.keep_alive.into(),
            max_request_bytes: bytes(self.max_request_bytes),
            max_record_bytes: bytes(self.max_record_bytes),
            max_connections: self.max_connections,
            max_streams: self.max_streams,
            max_editor_streams: self.max_editor_streams,
            max_watches: self.max_watches,
            max_bytes_in_flight: bytes(self.max_bytes_in_flight),
            ..Config::default()
        };
        let store = &mut config.store;
        store.keep_history = self.keep_history;
        store.cache_bytes = bytes(self.cache_bytes);
        store.rules.limits.bytes = bytes(self.max_scene_bytes);
        store.rules.limits.depth = self.max_nesting.into();
        for (schema, mode) in &self.patcher {
            store.rules.set_mode(schema, *mode);
        }
        Ok(config)
    }
}
