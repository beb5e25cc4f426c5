//! Verifies a session by replaying all of its journal, without changing anything.

use std::sync::Arc;

use super::{History, Rules, nexus};
use crate::error::{Code, Error, Result};
use crate::journal::{Log, Mark, Summary};

pub enum Verdict {
    Sound {
        summary: Summary,
        /// The bytes of an unfinished last entry, which the server will cut.
        torn_bytes: u64,
    },
    /// Not converted yet. Lists the journal lines that cannot be placed, with the reasons.
    Nexus {
        summary: Summary,
        unplaced: Vec<(usize, &'static str)>,
    },
    Damaged {
        error: Error,
        /// Where the sound prefix ends; `None` if not even the start is sound.
        sound: Option<Mark>,
    },
}

pub fn verify(log: Result<Arc<dyn Log>>, rules: &Arc<Rules>) -> Result<Verdict> {
    let mut sound = None;
    let verdict = log.and_then(|log| {
        if let Some(files) = log.nexus_files()? {
            let converted = nexus::convert(&files, rules)?;
            let unplaced = converted.unplaced.into_iter().collect();
            return Ok(Verdict::Nexus {
                summary: converted.state.summary(),
                unplaced,
            });
        }
        let (base, end) = (log.base(), log.end());
        let history = History::new(log.clone(), rules.clone());
        let mut state = history.nearest_state(|mark| mark == base, None)?;
        sound = Some(base);
        history.replay_rest(&mut state, |state| sound = Some(state.mark))?;
        log.resume(state.mark.position)?;
        Ok(Verdict::Sound {
            summary: state.summary(),
            torn_bytes: end - state.mark.position,
        })
    });
    match verdict {
        Err(error) if error.code() == Code::DataLoss => Ok(Verdict::Damaged { error, sound }),
        verdict => verdict,
    }
}
