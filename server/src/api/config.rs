//! What a server can be told. `scened serve --help` describes each setting.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use super::{AllowedOrigin, Secret, Tls};
use crate::error::Result;
use crate::journal::Location;
use crate::{editor, store};

#[derive(Clone)]
pub struct Config {
    /// Port 0 picks a free one.
    pub listen: SocketAddr,
    pub data_dir: PathBuf,
    /// A PostgreSQL database to use in place of the data directory.
    pub database_url: Option<String>,
    /// If set, callers need it or a token signed with it.
    pub secret: Option<Secret>,
    /// Serve other machines without a secret.
    pub allow_anonymous: bool,
    /// The web pages, besides the server's own, that may call it.
    pub allowed_origins: Vec<AllowedOrigin>,
    pub tls: Option<Tls>,
    /// The threads that serve connections.
    pub threads: NonZero<usize>,
    /// A connection that is silent for this long is pinged, and has as long again to answer.
    pub keep_alive: Duration,
    pub max_request_bytes: usize,
    /// The most bytes that one stream record may take.
    pub max_record_bytes: usize,
    pub max_connections: usize,
    /// The calls that one connection may have open.
    pub max_streams: u32,
    /// The `StreamEditor` calls that may be open in all.
    pub max_editor_streams: usize,
    pub max_watches: usize,
    /// The bytes of large messages that are being received, worked on or sent.
    pub max_bytes_in_flight: usize,
    /// Add patchers to `store.rules`; the default has the editor's schemas.
    pub store: store::Options,
}

impl Config {
    /// Where sessions are kept.
    pub fn location(&self) -> Result<Location> {
        match &self.database_url {
            Some(url) => Location::database(url),
            None => Ok(Location::Directory(self.data_dir.clone())),
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 50051).into(),
            data_dir: "scened-data".into(),
            database_url: None,
            secret: None,
            allow_anonymous: false,
            allowed_origins: Vec::new(),
            tls: None,
            threads: std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            keep_alive: Duration::from_secs(30),
            max_request_bytes: 64 << 20,
            max_record_bytes: crate::stream::Options::default().record_limit,
            max_connections: 20_000,
            max_streams: 4096,
            max_editor_streams: 20_000,
            max_watches: 100_000,
            max_bytes_in_flight: 1 << 30,
            store: store::Options {
                rules: editor::rules(),
                ..store::Options::default()
            },
        }
    }
}
