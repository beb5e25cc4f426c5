//! What can go wrong, with a stable reason for programs and a message for people.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::fmt;

use tonic::{Code, Status};
use tonic_types::StatusExt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The server refused or failed the call, or went away and did not come back in time.
    Call(Status),
    /// No server has ever answered at this address.
    Connect {
        url: String,
        cause: Box<dyn StdError + Send + Sync>,
    },
    /// The address, the CA file or the token cannot be used.
    Config(String),
    /// A value has no JSON form, or content does not fit the type that was asked for.
    Json(serde_json::Error),
}

impl Error {
    pub fn code(&self) -> Code {
        match self {
            Self::Call(status) => status.code(),
            Self::Connect { .. } => Code::Unavailable,
            Self::Config(_) | Self::Json(_) => Code::InvalidArgument,
        }
    }

    /// The server's stable name for the cause, such as `VERSION_MISMATCH`. `None` if the error
    /// did not come from a server.
    pub fn reason(&self) -> Option<String> {
        Some(self.info()?.reason)
    }

    /// The [`reason`](Self::reason), or else gRPC's name for the code, such as `UNAVAILABLE`.
    pub fn reason_or_code(&self) -> String {
        self.reason().unwrap_or_else(|| {
            let mut name = String::new();
            for letter in format!("{:?}", self.code()).chars() {
                if letter.is_ascii_uppercase() && !name.is_empty() {
                    name.push('_');
                }
                name.push(letter.to_ascii_uppercase());
            }
            name
        })
    }

    /// The place, the problem and the fix.
    pub fn message(&self) -> String {
        match self {
            Self::Call(status) => status.message().to_owned(),
            Self::Connect { url, cause } => {
                let cause = root_cause(cause.as_ref()).to_string();
                if cause.contains("CaUsedAsEndEntity") {
                    format!(
                        "cannot trust {url}: its certificate is marked as a CA; make one with \
                         `-addext basicConstraints=critical,CA:FALSE`"
                    )
                } else if cause.contains("certificate") {
                    format!("cannot trust {url}: {cause}; check the host name and the CA file")
                } else {
                    format!(
                        "no server answers at {url}: {cause}; start one with `scened serve`, or \
                         check the address and whether it needs https"
                    )
                }
            }
            Self::Config(message) => message.clone(),
            Self::Json(error) => error.to_string(),
        }
    }

    /// A variable part of the message, such as `path` or `version`.
    pub fn detail(&self, key: &str) -> Option<String> {
        self.details().remove(key)
    }

    pub fn details(&self) -> HashMap<String, String> {
        self.info().map_or_default(|info| info.metadata)
    }

    fn info(&self) -> Option<tonic_types::ErrorInfo> {
        match self {
            Self::Call(status) => status.get_details_error_info(),
            _ => None,
        }
    }
}

/// The outer errors of a transport say only that it failed.
pub(crate) fn root_cause<'a>(error: &'a (dyn StdError + 'static)) -> &'a (dyn StdError + 'static) {
    error.source().map_or(error, root_cause)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(status) => write!(f, "{:?}: {}", status.code(), status.message()),
            _ => f.write_str(&self.message()),
        }
    }
}

impl StdError for Error {}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Self::Call(status)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Json(error)
    }
}
