//! Logging to standard error.

use std::io::IsTerminal;

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::prelude::*;

use crate::error::Error;

#[derive(Args)]
#[command(next_help_heading = "Logging")]
pub struct Logs {
    /// What to log to standard error: a level, or a list such as `warn,scened=debug`
    #[arg(
        long,
        global = true,
        env = "SCENED_LOG",
        default_value = "info",
        value_name = "FILTER",
        value_parser = filter
    )]
    log: Targets,

    /// Lines for people, or one JSON object a line
    #[arg(
        long,
        global = true,
        env = "SCENED_LOG_FORMAT",
        default_value = "text",
        value_name = "FORMAT",
        ignore_case = true
    )]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// `Targets` would take a mistyped level for the name of a module, and log nothing else.
fn filter(text: &str) -> Result<Targets, String> {
    // It would also take the space after a comma for part of a name.
    let text = text.replace(' ', "");
    let is_unknown = |part: &&str| !part.contains('=') && part.parse::<LevelFilter>().is_err();
    match text.split(',').find(is_unknown) {
        Some(word) => Err(format!(
            "{word:?} is not off, error, warn, info, debug or trace"
        )),
        None => text.parse().map_err(|error| format!("{error}")),
    }
}

impl Logs {
    /// Says why the program stops, in the form of its logs.
    pub fn report(&self, error: &Error) {
        match self.log_format {
            Format::Text => eprintln!("scened: {error}"),
            Format::Json => tracing::error!(reason = error.reason(), "{error}"),
        }
    }

    pub fn start(&self) {
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_target(false)
            // A closed or full standard error must not stop the server.
            .log_internal_errors(false);
        let lines = match self.log_format {
            Format::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
            Format::Json => lines
                .json()
                .flatten_event(true)
                .with_span_list(false)
                .boxed(),
        };
        // Libraries' details quote headers and messages, and so credentials and content.
        let discreet =
            filter_fn(|it| it.target().starts_with("scened") || *it.level() <= Level::WARN);
        let logs = tracing_subscriber::registry().with(lines);
        logs.with(self.log.clone()).with(discreet).init();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_may_have_spaces() {
        let targets = filter("warn, scened = debug").unwrap();
        assert!(targets.would_enable("scened::api", &Level::DEBUG));
        assert!(!targets.would_enable("other", &Level::INFO));
    }
}
