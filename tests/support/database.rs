//! PostgreSQL for tests and benchmarks, through its own programs.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/support/cluster.sh");

#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {complaint}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Where the tables of one installation go.
#[derive(Clone)]
pub struct Database {
    pub url: String,
    _cluster: Option<Arc<Cluster>>,
}

impl Database {
    /// A new schema in the database that `SCENED_TEST_DATABASE_URL` names, if it is set.
    pub fn of_environment() -> Option<Self> {
        let url = std::env::var("SCENED_TEST_DATABASE_URL").ok()?;
        let _cluster = None;
        Some(Self { url, _cluster }.new_schema())
    }

    pub fn new_schema(&self) -> Self {
        let name = format!("test_{:016x}", fastrand::u64(..));
        self.sql(&format!("create schema {name}"));
        self.with(&format!("options=-csearch_path%3D{name}"))
    }

    /// With one more parameter in its URL.
    pub fn with(&self, parameter: &str) -> Self {
        let joint = if self.url.contains('?') { '&' } else { '?' };
        self.at(format!("{}{joint}{parameter}", self.url))
    }

    /// The same one, by another URL.
    pub fn at(&self, url: String) -> Self {
        Self {
            url,
            ..self.clone()
        }
    }

    #[track_caller]
    pub fn sql(&self, statement: &str) -> String {
        output_of(Command::new("psql").args(["-XAtqc", statement, &self.url]))
    }
}

/// A throwaway cluster, which lasts as long as its [`Database`]s.
pub struct Cluster {
    pub folder: PathBuf,
}

impl Cluster {
    pub fn start() -> (Arc<Self>, Database) {
        let started = output_of(Command::new(SCRIPT).arg("new"));
        let (folder, url) = started.split_once(' ').unwrap();
        let (folder, url) = (folder.into(), url.to_owned());
        let cluster = Arc::new(Self { folder });
        let _cluster = Some(cluster.clone());
        (cluster, Database { url, _cluster })
    }

    /// Runs `pg_ctl`, while the test's other tasks go on.
    pub async fn control(&self, arguments: &str) {
        let mut command = Command::new(SCRIPT);
        command.arg("ctl").arg(&self.folder);
        command.args(arguments.split(' '));
        let run = tokio::task::spawn_blocking(move || output_of(&mut command));
        run.await.unwrap();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let removal = Command::new(SCRIPT)
            .arg("remove")
            .arg(&self.folder)
            .status();
        assert!(removal.unwrap().success() || std::thread::panicking());
    }
}
