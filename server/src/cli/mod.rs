//! The `scened` command line: one file a subcommand.

mod check;
mod client;
mod completions;
mod demo;
mod logs;
mod migrate;
mod secret;
mod serve;
mod token;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Versioned JSON scenes that AI agents patch, UIs watch and a journal keeps.
#[derive(Parser)]
#[command(name = "scened", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    logs: logs::Logs,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Box<serve::Serve>),
    /// Make a token that opens one session of a server with a secret
    Token(token::Token),
    /// Verify a data directory while no server uses it, and repair it if asked
    Check(check::Check),
    /// Copy sessions, with their history, between data directories and databases
    Migrate(migrate::Migrate),
    #[command(flatten)]
    Client(Box<client::Command>),
    /// Print a script that completes these commands in a shell
    Completions(completions::Completions),
}

/// Runs the program with the arguments of this process.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.logs.start();

    let outcome = match cli.command {
        Command::Serve(serve) => serve.run(),
        Command::Token(token) => token.run(),
        Command::Check(check) => check.run(),
        Command::Migrate(migrate) => migrate.run(),
        Command::Client(command) => Ok(command.run()),
        Command::Completions(completions) => Ok(completions.run()),
    };
    outcome.unwrap_or_else(|error| {
        cli.logs.report(&error);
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
