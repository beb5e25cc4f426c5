//! The real binary, running on a free port and a data directory of its own.

#![allow(dead_code, reason = "each test target and benchmark uses a part")]

use std::fs::File;
use std::io::{BufRead, BufReader, Lines};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use scened_client::{Client, Session};
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_scened");

pub struct Daemon {
    pub address: String,
    /// What it printed after its address.
    pub output: Option<Lines<BufReader<ChildStdout>>>,
    process: Option<Child>,
    home: TempDir,
    flags: Vec<String>,
    ulimits: String,
}

impl Daemon {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(flags: &[&str]) -> Self {
        let mut daemon = Self::stopped(flags);
        daemon.launch();
        daemon
    }

    /// One that is not running yet, so that its data directory can be prepared.
    pub fn stopped(flags: &[&str]) -> Self {
        Self {
            address: String::new(),
            output: None,
            process: None,
            // Not the system's temporary directory, which may be in memory.
            home: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            flags: flags.iter().map(|flag| flag.to_string()).collect(),
            ulimits: String::new(),
        }
    }

    /// Applies to later launches, as in `ulimit("-n 1024")`.
    pub fn ulimit(&mut self, option: &str) {
        self.ulimits += &format!("ulimit {option} && ");
    }

    pub fn launch(&mut self) {
        self.launch_at("127.0.0.1:0");
    }

    /// `kill -9` if it is running, and a start at the same address.
    pub fn restart_in_place(&mut self) {
        self.kill();
        self.launch_at(&self.address.clone());
    }

    fn launch_at(&mut self, address: &str) {
        assert!(self.process.is_none(), "it is running");
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.home.path().join("log"));
        let mut process = Command::new("sh")
            .args(["-c", &format!("{}exec \"$@\"", self.ulimits), "sh", BINARY])
            .args(["serve", "--listen", address, "--data-dir"])
            .arg(self.data_dir())
            .args(&self.flags)
            .stdout(Stdio::piped())
            .stderr(log.unwrap())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap()).lines();
        self.process = Some(process);
        let line = output
            .next()
            .unwrap_or_else(|| panic!("it did not start: {}", self.log()));
        self.address = line
            .unwrap()
            .strip_prefix("listening on ")
            .unwrap()
            .to_owned();
        self.output = Some(output);
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("it is not running").id()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home.path().join("data")
    }

    /// A file of a session whose id needs no escapes.
    pub fn session_file(&self, session: &str, name: &str) -> PathBuf {
        self.data_dir()
            .join(session)
            .join("plugins/nexus.scene")
            .join(name)
    }

    /// All that it has logged.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.home.path().join("log")).unwrap_or_default()
    }

    /// Without retries and their ids, so that a test sees the server as it is.
    pub async fn client(&self) -> Client {
        Client::connect(format!("http://{}", self.address))
            .await
            .unwrap()
            .retry_for(std::time::Duration::ZERO)
    }

    /// On a new connection.
    pub async fn session(&self, session_id: &str) -> Session {
        self.client().await.session(session_id)
    }

    /// Runs another subcommand on the same data directory.
    pub fn run(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(BINARY);
        command
            .args(arguments)
            .arg("--data-dir")
            .arg(self.data_dir());
        command.output().unwrap()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    /// Asks it to shut down, and waits while the test's connections go on running.
    pub async fn terminate(&mut self) -> ExitStatus {
        let mut process = self.process.take().expect("it is not running");
        kill_process(Pid::from_child(&process), Signal::TERM).unwrap();
        tokio::task::spawn_blocking(move || process.wait().unwrap())
            .await
            .unwrap()
    }

    /// A clean shutdown.
    pub async fn stop(&mut self) {
        assert!(self.terminate().await.success(), "{}", self.log());
    }

    /// A clean shutdown and a start. The address changes.
    pub async fn restart(&mut self) {
        self.stop().await;
        self.launch();
    }

    /// `kill -9` and a start. The address changes.
    pub fn crash_and_restart(&mut self) {
        self.kill();
        self.launch();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- server log ---\n{}", self.log());
        }
    }
}
