//! Where a journal is kept.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::Journal;
use super::files::{FileJournal, SystemDisk};
use super::postgres::{DatabaseUrl, PostgresJournal};
use crate::error::Result;

#[derive(Clone)]
pub enum Location {
    Directory(PathBuf),
    Database(Box<DatabaseUrl>),
}

impl Location {
    pub fn database(url: &str) -> Result<Self> {
        Ok(Self::Database(Box::new(url.parse()?)))
    }

    /// Blocks until the journal is ready.
    pub fn open(&self) -> Result<Arc<dyn Journal>> {
        Ok(match self {
            Self::Directory(path) => Arc::new(FileJournal::open(Arc::new(SystemDisk), path)?),
            Self::Database(url) => {
                Arc::new(PostgresJournal::open(url).map_err(|error| error.at(self))?)
            }
        })
    }
}

/// Never shows a password.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directory(path) => write!(f, "data directory {}", path.display()),
            Self::Database(url) => url.fmt(f),
        }
    }
}
