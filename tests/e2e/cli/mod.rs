//! The client subcommands, through the real binary.

mod access;
mod files;
mod input;
mod scenes;
mod streams;

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::daemon::Daemon;
use crate::helpers::*;

const BINARY: &str = env!("CARGO_BIN_EXE_scened");

const BEGIN: &str = "```ms-scene-v1\n{\"op\":\"begin\",\"schemaVersion\":1,\"scene\":\"Café\"}\n";
const END: &str = "{\"op\":\"end\"}\n```\n";

fn marker(seq: u32) -> String {
    let args = json!({"time": seq, "label": "拍 ✨"});
    format!(
        "{}\n",
        json!({"op": "tool", "seq": seq, "tool": "addMarker", "args": args})
    )
}

/// A person's shell: a folder, and a server of its own.
struct Shell {
    daemon: Daemon,
    folder: TempDir,
}

impl Shell {
    fn new() -> Self {
        Self::with(Daemon::start())
    }

    fn with(daemon: Daemon) -> Self {
        let folder = TempDir::new().unwrap();
        Self { daemon, folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear();
        command.env("SCENED_SERVER", &self.daemon.address);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(line.split(' '));
        command
    }

    fn spawn(&self, line: &str) -> Child {
        self.command(line).stdin(Stdio::piped()).spawn().unwrap()
    }

    fn pipe(&self, input: impl AsRef<[u8]>, line: &str) -> Output {
        let mut child = self.spawn(line);
        feed(&mut child, input);
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        succeeded(self.pipe("", line))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        parse(&self.ok(&format!("{line} --json")))
    }

    #[track_caller]
    fn fails(&self, line: &str) -> String {
        failed(self.pipe("", line)).1
    }
}

fn feed(child: &mut Child, input: impl AsRef<[u8]>) {
    let stdin = child.stdin.as_mut().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
}

fn lines(child: &mut Child) -> Lines<BufReader<ChildStdout>> {
    BufReader::new(child.stdout.take().unwrap()).lines()
}

fn texts(output: Output) -> (String, String) {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(output.stdout), text(output.stderr))
}

/// Its standard output. It must have had nothing else to say.
#[track_caller]
fn succeeded(output: Output) -> String {
    let (status, (stdout, stderr)) = (output.status, texts(output));
    assert!(
        status.success() && stderr.is_empty(),
        "{status}: {stdout}{stderr}"
    );
    stdout
}

/// Its standard output and error.
#[track_caller]
fn failed(output: Output) -> (String, String) {
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    texts(output)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[test]
fn the_examples_of_the_manual_run_and_use_every_subcommand() {
    let shell = Shell::new();
    let page = include_str!("../../../docs/cli.md");
    let script = examples(page, "sh").concat();
    let path = format!(
        "{}:/usr/bin:/bin",
        Path::new(BINARY).parent().unwrap().display()
    );
    let mut bash = shell.program("/bin/bash");
    bash.env("PATH", path)
        .args(["-euo", "pipefail", "-c", &script]);
    let output = bash.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_has(&texts(output).0, "Hello, world");

    let help = shell.ok("--help");
    let commands = help
        .split("\n\n")
        .find(|part| part.starts_with("Commands:"));
    for line in commands.unwrap().lines().skip(1) {
        let name = line.split_whitespace().next().unwrap();
        if !["serve", "token", "check", "migrate", "mcp", "help"].contains(&name) {
            assert_has(&script, &format!("scened {name}"));
        }
    }
}

#[test]
fn completions_know_the_subcommands_and_their_flags() {
    let shell = Shell::new();
    for name in ["bash", "zsh", "fish"] {
        let script = shell.ok(&format!("completions {name}"));
        assert!(script.contains("history") && script.contains("dry-run"));
    }
}
