//! `scened completions`.

use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, say};

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> ExitCode {
        // Not straight to standard output, where it would panic if the reader had left.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "scened", &mut script);
        say!("{}", String::from_utf8_lossy(&script).trim_end());
        ExitCode::SUCCESS
    }
}
