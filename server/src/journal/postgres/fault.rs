//! What goes wrong with the database, as errors for callers.

use deadpool_postgres::PoolError;
use tokio_postgres::error::{Severity, SqlState};
use tokio_rustls::rustls;

use crate::error::{Code, Error};

const LOST: &str = "DATABASE_UNREACHABLE";

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let message = format!(
                "cannot reach the database ({}); {}",
                causes(&error),
                advice(&error)
            );
            return Self::new(Code::Unavailable, LOST, message);
        };
        let (code, reason) = match refusal.parsed_severity() {
            Some(Severity::Fatal | Severity::Panic) => (Code::Unavailable, LOST),
            _ if *refusal.code() == SqlState::DISK_FULL => (Code::ResourceExhausted, "DISK_FULL"),
            _ => (Code::Unavailable, "DATABASE_REFUSED"),
        };
        // Without its detail, which may quote a row.
        let message = format!("the database refused: {}", refusal.message());
        Self::new(code, reason, message).with("sqlstate", refusal.code().code())
    }
}

impl From<PoolError> for Error {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => error.into(),
            // The pools have no timeouts or hooks, so this one has been closed.
            _ => crate::journal::shutting_down(),
        }
    }
}

/// An error's text and that of its cause, which the driver keeps apart.
pub(super) fn causes(error: &tokio_postgres::Error) -> String {
    match std::error::Error::source(error) {
        Some(cause) => format!("{error}: {cause}"),
        None => error.to_string(),
    }
}

fn advice(error: &tokio_postgres::Error) -> &'static str {
    let cause = std::error::Error::source(error);
    let inner = cause.and_then(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref());
    if inner.is_some_and(|inner| inner.is::<rustls::Error>()) {
        "use the name on its certificate, and give its CA as sslrootcert=FILE"
    } else if cause.is_some_and(|cause| cause.to_string().contains("does not support TLS")) {
        "turn TLS on there, or on a trusted network add sslmode=disable"
    } else {
        "try again once it is up"
    }
}

/// Whether the connection ended, so that the same work may succeed on a new one.
pub(super) fn is_lost(error: &Error) -> bool {
    error.reason() == LOST
}

pub(super) fn timed_out() -> Error {
    let message = "the database is not answering; try again";
    Error::new(Code::Unavailable, "DATABASE_TIMEOUT", message)
}

/// The head was not the one expected.
pub(super) fn overtaken() -> Error {
    let message = "another replica changed the session while this one was cut off from the \
                   database; send the request again";
    Error::new(Code::Unavailable, "JOURNAL_MOVED", message)
}
