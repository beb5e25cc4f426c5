//! What running in production adds: access control, browsers, TLS, caps, metrics and logs.

mod access;
mod browsers;
mod caps;
mod observing;
mod tls;
mod tokens;
mod wire;

use std::process::{Command, Output};

use tempfile::NamedTempFile;

use crate::daemon::Daemon;

const SECRET: &str = "a secret that is long enough not to be guessed";

/// Runs the binary to its end, with this secret in its environment.
fn scened(secret: Option<&str>, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scened"));
    command
        .env_clear()
        .envs(secret.map(|it| ("SCENED_SECRET", it)));
    command.args(arguments).output().unwrap()
}

/// What the binary says as it refuses to do something.
#[track_caller]
fn complaint(secret: Option<&str>, arguments: &[&str]) -> String {
    let output = scened(secret, arguments);
    assert!(!output.status.success() && output.stdout.is_empty());
    String::from_utf8(output.stderr).unwrap()
}

/// A token from `scened token`.
fn token(flags: &[&str]) -> String {
    let output = scened(Some(SECRET), &[&["token"], flags].concat());
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// A server with [`SECRET`], in a file as an editor on Windows saves it.
fn guarded(flags: &[&str]) -> Daemon {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{feff}{SECRET}\r\n")).unwrap();
    Daemon::start_with(&[&["--secret-file", file.path().to_str().unwrap()], flags].concat())
}
