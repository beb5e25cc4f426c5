//! The `scened` command line: one file a subcommand.

mod check;
mod demo;
mod serve;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Versioned JSON scenes that AI agents patch, UIs watch and a journal keeps.
#[derive(Parser)]
#[command(name = "scened", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// What to log to standard error: a level, or a list such as `warn,scened=debug`
    #[arg(
        long,
        global = true,
        env = "SCENED_LOG",
        default_value = "info",
        value_name = "FILTER"
    )]
    log: Targets,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(serve::Serve),
    /// Verify a data directory while no server uses it, and repair it if asked
    Check(check::Check),
}

/// Runs the program with the arguments of this process.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let logs = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        // A closed or full standard error must not stop the server.
        .log_internal_errors(false);
    tracing_subscriber::registry()
        .with(logs)
        .with(cli.log)
        .init();

    let outcome = match cli.command {
        Command::Serve(serve) => serve.run(),
        Command::Check(check) => check.run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("scened: {error}");
        ExitCode::FAILURE
    })
}

/// Prints a line to standard output, whose reader may have left.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stdout(), $($argument)*);
    }};
}
use say;
