//! Why a subcommand failed, whether here or at the server.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;

use super::output::{note, object, plain};

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    reason: String,
    message: String,
    metadata: BTreeMap<String, String>,
}

impl Failure {
    pub fn new(reason: &str, message: impl Into<String>) -> Self {
        Self {
            reason: reason.to_owned(),
            message: message.into(),
            metadata: BTreeMap::new(),
        }
    }

    pub fn io(attempt: impl Display, error: io::Error) -> Self {
        Self::new("IO_FAILED", format!("{attempt}: {error}"))
    }

    pub fn report(&self, json: bool) {
        let (reason, message) = (&self.reason, &self.message);
        if json {
            let error = object! {"reason": reason, "message": message, "metadata": self.metadata};
            note(object! {"error": error}.get());
        } else {
            note(format_args!("scened: {} ({reason})", plain(message)));
        }
    }
}

impl From<crate::error::Error> for Failure {
    fn from(error: crate::error::Error) -> Self {
        let metadata = error.metadata();
        Self {
            metadata: (metadata.map(|(key, value)| (key.into(), value.into()))).collect(),
            ..Self::new(error.reason(), error.message())
        }
    }
}

impl From<scened_client::Error> for Failure {
    fn from(error: scened_client::Error) -> Self {
        Self {
            metadata: error.details().into_iter().collect(),
            ..Self::new(&error.reason_or_code(), error.message())
        }
    }
}
