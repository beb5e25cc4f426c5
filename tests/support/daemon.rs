//! The real binary, running on a free port and storage of its own.
//!
//! That is a data directory, or a schema in the database that `SCENED_TEST_DATABASE_URL` names.

#![allow(dead_code, reason = "each test target and benchmark uses a part")]

#[path = "database.rs"]
pub mod database;

use std::fs::File;
use std::io::{BufRead, BufReader, Lines};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use scened_client::{Client, Session};
use tempfile::TempDir;

use database::{Database, output_of};

const BINARY: &str = env!("CARGO_BIN_EXE_scened");

pub fn command() -> Command {
    Command::new(BINARY)
}

pub struct Daemon {
    pub address: String,
    /// What it printed after its address.
    pub output: Option<Lines<BufReader<ChildStdout>>>,
    /// `None` if it runs on files.
    pub database: Option<Database>,
    /// A command that later launches go through, and that has to become the server.
    pub launcher: String,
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
        Self::stopped(flags).launched()
    }

    pub fn start_under(launcher: &str) -> Self {
        let mut daemon = Self::stopped(&[]);
        daemon.launcher = launcher.to_owned();
        daemon.launched()
    }

    /// One that is not running yet.
    pub fn stopped(flags: &[&str]) -> Self {
        Self::on(Database::of_environment(), flags)
    }

    /// One that is not running yet, for a test that is about files.
    pub fn on_files(flags: &[&str]) -> Self {
        Self::on(None, flags)
    }

    /// As [`on_files`](Self::on_files), and running.
    pub fn start_on_files() -> Self {
        Self::on_files(&[]).launched()
    }

    pub fn replica(database: &Database) -> Self {
        Self::on(Some(database.clone()), &[]).launched()
    }

    fn launched(mut self) -> Self {
        self.launch();
        self
    }

    pub fn on(database: Option<Database>, flags: &[&str]) -> Self {
        Self {
            database,
            address: String::new(),
            output: None,
            process: None,
            // Not the system's temporary directory, which may be in memory.
            home: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            flags: flags.iter().map(|flag| flag.to_string()).collect(),
            ulimits: String::new(),
            launcher: String::new(),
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
        let script = format!("{}exec {} \"$@\"", self.ulimits, self.launcher);
        let mut process = Command::new("sh")
            .args(["-c", &script, "sh", BINARY])
            .args(["serve", "--listen", address])
            .arg(
                self.database
                    .as_ref()
                    .map_or("--data-dir", |_| "--database-url"),
            )
            .arg(self.storage())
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

    /// The database's URL, or else the data directory.
    pub fn storage(&self) -> String {
        match &self.database {
            Some(database) => database.url.clone(),
            None => self.data_dir().display().to_string(),
        }
    }

    pub fn data_dir(&self) -> PathBuf {
        assert!(self.database.is_none(), "a test of files needs `on_files`");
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
        let mut command = command();
        command
            .args(arguments)
            .arg("--data-dir")
            .arg(self.data_dir());
        command.output().unwrap()
    }

    /// Verifies all that is stored. A database is copied to files for that.
    pub fn check(&self) {
        let mut data_dir = self.storage();
        let copy = Self::on_files(&[]);
        if let Some(Database { url, .. }) = &self.database {
            data_dir = copy.storage();
            output_of(command().args(["migrate", "--from", url, "--to", &data_dir]));
        }
        output_of(command().args(["check", "--data-dir", &data_dir]));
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
