use std::fmt;

use tonic::{Code, Status};
use tonic_types::StatusExt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The server refused or failed the call, or the connection broke during it.
    Call(Status),
    Connect(tonic::transport::Error),
    /// A value has no JSON form, or content does not fit the type that was asked for.
    Json(serde_json::Error),
}

impl Error {
    pub fn code(&self) -> Code {
        match self {
            Self::Call(status) => status.code(),
            Self::Connect(_) => Code::Unavailable,
            Self::Json(_) => Code::InvalidArgument,
        }
    }

    /// The server's stable name for the cause, such as `VERSION_MISMATCH`.
    pub fn reason(&self) -> Option<String> {
        Some(self.info()?.reason)
    }

    /// A variable part of the message, such as `path` or `version`.
    pub fn detail(&self, key: &str) -> Option<String> {
        self.info()?.metadata.remove(key)
    }

    fn info(&self) -> Option<tonic_types::ErrorInfo> {
        match self {
            Self::Call(status) => status.get_details_error_info(),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(status) => write!(f, "{:?}: {}", status.code(), status.message()),
            Self::Connect(_) => f.write_str("cannot connect; is `scened serve` running there?"),
            Self::Json(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Connect(error) => Some(error),
            Self::Call(_) | Self::Json(_) => None,
        }
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Self::Call(status)
    }
}

impl From<tonic::transport::Error> for Error {
    fn from(error: tonic::transport::Error) -> Self {
        Self::Connect(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Json(error)
    }
}
