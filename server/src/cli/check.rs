//! `scened check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;

use super::say;
use crate::api::Config;
use crate::error::{Code, Error, Result};
use crate::journal::files::{FileJournal, Inspection, SystemDisk};
use crate::journal::{Journal, Mark, Summary};
use crate::store::{Verdict, verify};

#[derive(Args)]
pub struct Check {
    /// Where sessions are kept
    #[arg(long, env = "SCENED_DATA_DIR", value_name = "DIR", default_value_os_t = Config::default().data_dir)]
    data_dir: PathBuf,

    /// Keep the sound start of each damaged file, and move the rest into a file beside it
    #[arg(long)]
    repair: bool,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let place = |error: Error| error.at(format!("data directory {}", self.data_dir.display()));
        if !self.data_dir.is_dir() {
            let message = "it does not exist; name the right one with --data-dir";
            return Err(place(Error::new(Code::NotFound, "NO_DATA_DIR", message)));
        }
        let open = || Inspection::open(Arc::new(SystemDisk), &self.data_dir).map_err(place);
        let mut inspection = open()?;
        let mut damaged = 0;

        let log_damage = inspection.log_damage();
        if let Some(error) = &log_damage {
            damaged += 1;
            say!("write-ahead log: DAMAGED: {}", problem(error));
        }
        if self.repair && (log_damage.is_some() || inspection.needs_recovery()) {
            report_set_aside(&inspection.repair_log()?);
            // Sessions can be cut only once the log has no more to add to them.
            drop(inspection);
            FileJournal::open(Arc::new(SystemDisk), &self.data_dir)?.close()?;
            inspection = open()?;
        }

        let rules = Arc::new(Config::default().store.rules);
        let sessions = inspection.sessions()?;
        for session in &sessions {
            match verify(inspection.log(session), &rules).map_err(|error| error.at(session))? {
                Verdict::Sound {
                    summary,
                    torn_bytes,
                } => {
                    say!("{session}: ok, {}", describe(summary));
                    if torn_bytes > 0 {
                        say!("  {torn_bytes} bytes of an unfinished entry at the end will be cut");
                    }
                }
                Verdict::Nexus { summary, unplaced } => {
                    say!("{session}: ok, written by Nexus, {}", describe(summary));
                    for (line, reason) in unplaced {
                        say!("  line {line} of scenes.jsonl will be left out: {reason}");
                    }
                }
                Verdict::Damaged { error, sound } => {
                    damaged += 1;
                    self.handle_damage(&inspection, session, &error, sound)?;
                }
            }
        }

        let checked = counted(sessions.len() as u64, "session");
        match (damaged, self.repair) {
            (0, _) => say!("{checked} checked, no damage"),
            (_, true) => say!("{checked} checked, {damaged} repaired"),
            (_, false) => {
                say!(
                    "{checked} checked, {damaged} damaged; restore a backup, or run again with --repair"
                );
                return Ok(ExitCode::FAILURE);
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn handle_damage(
        &self,
        inspection: &Inspection,
        session: &str,
        error: &Error,
        sound: Option<Mark>,
    ) -> Result<()> {
        let end = sound.map(|mark| mark.position);
        let position = error.detail("position").and_then(|text| text.parse().ok());
        let (path, line) = inspection.locate(session, position.or(end))?;
        say!("{session}: DAMAGED: {}", problem(error));
        say!("  at {}, line {line}", path.display());
        match sound {
            Some(mark) => say!("  sound up to revision {}", mark.revision),
            None => say!("  nothing before that is sound"),
        }
        if self.repair {
            report_set_aside(&inspection.repair_session(session, end)?);
        }
        Ok(())
    }
}

/// The damage, without the advice to run this very command.
fn problem(error: &Error) -> &str {
    error.detail("problem").unwrap_or(error.message())
}

fn report_set_aside(paths: &[impl AsRef<Path>]) {
    for path in paths {
        say!("  set aside: {}", path.as_ref().display());
    }
}

fn describe(summary: Summary) -> String {
    format!(
        "revision {}, {}",
        summary.revision,
        counted(summary.scenes.into(), "scene")
    )
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
