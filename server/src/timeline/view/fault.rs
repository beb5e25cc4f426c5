//! An error that gathers its path on the way up, so that success pays nothing for it.

use std::fmt::{self, Write};

use serde::de::{self, Expected, Unexpected};

use crate::document::Pointer;
use crate::error::{Error, nearest, quoted};

pub type Checked<T = ()> = Result<T, Fault>;

#[derive(Debug)]
pub struct Fault {
    error: Error,
    /// Innermost first.
    path: Vec<Token>,
}

#[derive(Debug)]
enum Token {
    Key(String),
    Index(usize),
}

impl Fault {
    pub fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Error::invalid(reason, message).into()
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new("INVALID_VALUE", message)
    }

    pub fn missing(name: &str) -> Self {
        Self::new("MISSING_FIELD", "this is required; add it").under(name)
    }

    /// `given` is none of the `known` names of a `what`.
    pub fn unknown<'a>(
        reason: &'static str,
        what: &str,
        given: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        Self::unknown_meaning(
            reason,
            what,
            given,
            &known,
            nearest(given, known.iter().copied()),
        )
    }

    /// The same, where the caller knows best which name was `meant`.
    pub fn unknown_meaning(
        reason: &'static str,
        what: &str,
        given: &str,
        known: &[&str],
        meant: Option<&str>,
    ) -> Self {
        let allowed = one_of(known);
        // The hint comes first, as the list can be long.
        let hint = meant.map(|name| format!("; did you mean \"{name}\"?"));
        let (given, hint) = (quoted(given), hint.unwrap_or_default());
        let message = format!("unknown {what} {given}{hint} (allowed: {allowed})");
        let error = Error::invalid(reason, message).with("allowed", allowed);
        match meant {
            Some(name) => error.with("suggestion", name).into(),
            None => error.into(),
        }
    }

    #[must_use]
    pub fn under(mut self, key: &str) -> Self {
        self.path.push(Token::Key(key.chars().take(240).collect()));
        self
    }

    #[must_use]
    pub fn item(mut self, index: usize) -> Self {
        self.path.push(Token::Index(index));
        self
    }

    /// Without its place.
    pub fn into_error(self) -> Error {
        self.error
    }

    /// Placed among a tool's arguments: `args.notes[2].pitch`.
    pub fn in_arguments(self) -> Error {
        if self.path.is_empty() && self.error.detail("path").is_some() {
            return self.error;
        }
        let mut path = String::from("args");
        for token in self.path.iter().rev() {
            // Writing to a string cannot fail.
            let _ = match token {
                Token::Key(key) => write!(path, ".{key}"),
                Token::Index(index) => write!(path, "[{index}]"),
            };
        }
        self.error.at(&path).with("path", path)
    }

    /// Placed in the timeline: `/clips/intro/notes/2/pitch`.
    pub fn in_timeline(self) -> Error {
        let tokens = self.path.iter().rev();
        let path = tokens.fold(Pointer::ROOT, |path, token| match token {
            Token::Key(key) => path.key(key),
            Token::Index(index) => path.index(*index),
        });
        let error = self.error.at(format_args!("the timeline at {path}"));
        error.with("path", path.as_str())
    }
}

/// A list of names for a message, cut short.
pub fn one_of(names: &[&str]) -> String {
    const SHOWN: usize = 48;
    match names.len() {
        0 => "none".into(),
        1..=SHOWN => names.join(", "),
        all => format!("{} and {} more", names[..SHOWN].join(", "), all - SHOWN),
    }
}

/// Adds one step to the path of a failure.
pub trait Within<T> {
    fn under(self, key: &str) -> Checked<T>;
    fn item(self, index: usize) -> Checked<T>;
}

impl<T> Within<T> for Checked<T> {
    fn under(self, key: &str) -> Self {
        self.map_err(|fault| fault.under(key))
    }

    fn item(self, index: usize) -> Self {
        self.map_err(|fault| fault.item(index))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let path = Vec::new();
        Self { error, path }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::invalid(message.to_string())
    }

    fn invalid_type(given: Unexpected, expected: &dyn Expected) -> Self {
        Self::new("WRONG_TYPE", mismatch(given, expected))
    }

    fn invalid_value(given: Unexpected, expected: &dyn Expected) -> Self {
        let reason = match given {
            Unexpected::Float(_) => "OUT_OF_RANGE",
            _ => "INVALID_VALUE",
        };
        Self::new(reason, mismatch(given, expected))
    }

    fn unknown_variant(given: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("UNKNOWN_OPTION", "option", given, known.iter().copied())
    }

    fn unknown_field(given: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("UNKNOWN_FIELD", "name", given, known.iter().copied()).under(given)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::missing(name)
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self::invalid("this is given twice, under two of its names; keep one").under(name)
    }
}

fn mismatch(given: Unexpected, expected: &dyn Expected) -> String {
    let given = match given {
        Unexpected::Str(text) => format!("the string {}", quoted(text)),
        Unexpected::Float(number) => format!("{number:?}").trim_end_matches(".0").into(),
        Unexpected::Signed(number) => number.to_string(),
        Unexpected::Unsigned(number) => number.to_string(),
        Unexpected::Bool(value) => value.to_string(),
        Unexpected::Unit => "null".into(),
        Unexpected::Seq => "an array".into(),
        Unexpected::Map => "an object".into(),
        other => other.to_string(),
    };
    format!("expected {expected}, not {given}")
}
