//! The one error type. Each front end translates it once.
//!
//! The reader is often a model with one chance to repair its call, so a message names the
//! place, the problem and the fix. Programs match on the reason, never on the wording.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an error. The names are gRPC's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidArgument,
    NotFound,
    AlreadyExists,
    FailedPrecondition,
    Aborted,
    OutOfRange,
    ResourceExhausted,
    Unavailable,
    DataLoss,
    Internal,
    Unauthenticated,
    PermissionDenied,
}

/// Boxed, so that a `Result` stays small on the hot path.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq)]
struct Details {
    code: Code,
    reason: &'static str,
    message: String,
    metadata: Vec<(&'static str, String)>,
}

impl Error {
    /// `reason` is stable UPPER_SNAKE_CASE.
    pub fn new(code: Code, reason: &'static str, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            code,
            reason,
            message: message.into(),
            metadata: Vec::new(),
        }))
    }

    pub fn invalid(reason: &'static str, message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, reason, message)
    }

    /// Repeats a variable part of the message for programs, replacing any earlier `key`.
    #[must_use]
    pub fn with(mut self, key: &'static str, value: impl fmt::Display) -> Self {
        self.0.metadata.retain(|(known, _)| *known != key);
        self.0.metadata.push((key, value.to_string()));
        self
    }

    /// Puts the place in front of the message.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Adds "did you mean" if one of `known` is close to `given`.
    #[must_use]
    pub fn suggest<'a>(mut self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(given, known) {
            Some(name) => {
                self.0.message += &format!("; did you mean \"{name}\"?");
                self.with("suggestion", name)
            }
            None => self,
        }
    }

    pub fn code(&self) -> Code {
        self.0.code
    }

    pub fn reason(&self) -> &'static str {
        self.0.reason
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn metadata(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.metadata.iter().map(|(key, value)| (*key, &**value))
    }

    /// The metadata value under `key`.
    pub fn detail(&self, key: &str) -> Option<&str> {
        self.metadata()
            .find_map(|(known, value)| (known == key).then_some(value))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

const QUOTED_CHARS: usize = 160;

/// A user's text in quotes, cut short, so that no input can make a message large.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// The known name that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if given.len() > QUOTED_CHARS {
        return None;
    }
    let given = given.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&given, &name.to_lowercase()), name))
        .filter(|(similarity, _)| *similarity >= 0.8)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, name)| name)
}
