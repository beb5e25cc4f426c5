//! Makes a run's commits, and for a resumable run, makes each exactly once.
//!
//! Invariant: an outcome is journaled in the very entry that holds its changes, with a
//! checksum of the text that caused it.

use std::collections::VecDeque;
use std::sync::Arc;

use compact_str::CompactString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Desk;
use super::open::resumed_elsewhere;
use crate::document::Raw;
use crate::editor::{Scope, undo};
use crate::error::{Code, Error, Result};
use crate::journal::damaged;
use crate::store::{Note, Space, State, Transaction, Turn, blocking};
use crate::stream::Place;

/// With its request id, the key of a complete text's run.
pub const REQUEST_KEY: &str = "request:";

pub struct Ledger {
    pub scope: Arc<Scope>,
    /// The same each time the run is resumed.
    pub run_id: u64,
    /// Its key among the resume notes, if it is resumable.
    key: Option<String>,
    /// Set if a call to another server can resume it.
    pub hold: Option<Hold>,
    /// How many outcomes the journal has.
    journaled: u64,
    /// Those of them that the text has not reached again.
    earlier: VecDeque<Raw>,
    /// The latest outcome was one of those.
    replayed: bool,
}

/// The value of a resume note.
#[derive(Serialize, Deserialize)]
struct Progress {
    step: CompactString,
    run: u64,
    outcomes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    holder: Option<u32>,
}

/// One call's right to go on with a run, until another call puts its own in the run's note.
#[derive(Clone)]
pub struct Hold {
    key: String,
    holder: u32,
}

impl Hold {
    pub fn check(&self, state: &State) -> Result<()> {
        let request_id = self.key.strip_prefix(REQUEST_KEY);
        let is_lost = match state.note(Space::Resume, &self.key) {
            Some(noted) => noted.read::<Progress>()?.holder != Some(self.holder),
            // A complete text's run drops its note as it answers.
            None => request_id.is_some_and(|id| state.note(Space::Request, id).is_some()),
        };
        match request_id {
            _ if !is_lost => Ok(()),
            None => Err(resumed_elsewhere()),
            Some(_) => {
                let message = "another server took this request over; send it again for its answer";
                Err(Error::new(Code::Unavailable, "REQUEST_MOVED", message))
            }
        }
    }
}

impl Ledger {
    pub fn new(scope: Arc<Scope>) -> Self {
        Self {
            scope,
            run_id: fastrand::u64(..u64::from(u32::MAX)),
            key: None,
            hold: None,
            journaled: 0,
            earlier: VecDeque::new(),
            replayed: false,
        }
    }

    /// The ledger of the run under `key`, which goes on in its first step if it has begun.
    pub async fn resumable(scope: Arc<Scope>, mut turn: Turn, key: String) -> Result<Self> {
        let noted = turn.state().note(Space::Resume, &key).cloned();
        let mut ledger = Self::new(scope);
        if let Some(noted) = &noted {
            let progress: Progress = noted.read()?;
            Arc::make_mut(&mut ledger.scope).step_id = progress.step;
            (ledger.run_id, ledger.journaled) = (progress.run, progress.outcomes);
        }
        if turn.session().is_shared() {
            ledger.take_hold(&mut turn, &key)?;
        }
        ledger.key = Some(key);
        let ((), history) = turn.read(|_| Ok(())).await?;
        if let Some(noted) = noted.filter(|_| ledger.journaled > 0) {
            ledger.earlier = blocking(move || history.details(Space::Resume, &noted))
                .await?
                .into();
            // The index drops its oldest key, even if that run is only slow.
            if ledger.earlier.len() as u64 != ledger.journaled {
                let message = "the start of this stream is too far back to resume; use a new id";
                return Err(Error::new(Code::OutOfRange, "STREAM_TOO_OLD", message));
            }
        }
        Ok(ledger)
    }

    /// Stops any call on another server from adding to the run after this turn.
    fn take_hold(&mut self, turn: &mut Turn, key: &str) -> Result<()> {
        let (key, holder) = (key.to_owned(), fastrand::u32(..));
        self.hold = Some(Hold {
            key: key.clone(),
            holder,
        });
        // A note would begin the session. Without one, the first call to run a record holds it.
        if !turn.state().exists() {
            return Ok(());
        }
        turn.transact(&self.scope.agent_id, |transaction| {
            let progress = self.progress(self.journaled);
            transaction.note(Note::new(Space::Resume, &key, &progress));
            Ok(())
        })
    }

    fn progress(&self, outcomes: u64) -> Progress {
        Progress {
            step: self.scope.step_id.clone(),
            run: self.run_id,
            outcomes,
            holder: self.hold.as_ref().map(|hold| hold.holder),
        }
    }

    /// Whether the text is still one that has been handled before.
    pub fn is_replaying(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Whether nothing has happened yet that did not happen before.
    pub fn has_replayed(&self) -> bool {
        self.replayed
    }

    /// Commits `work` as part of the run's undo step.
    pub fn commit<T>(
        &self,
        desk: &mut Desk,
        work: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        desk.transact(&self.scope.agent_id, |transaction| {
            let value = work(transaction)?;
            undo::extend_step(transaction, &self.scope.step_id)?;
            Ok(value)
        })
    }

    /// Commits `work`, which `text` asks for, or gives the outcome that it had before.
    pub fn once<T: Serialize + DeserializeOwned>(
        &mut self,
        desk: &mut Desk,
        (place, text): (Place, &str),
        work: impl FnOnce(&mut Transaction) -> T,
    ) -> Result<T> {
        let Some(key) = &self.key else {
            return self.commit(desk, |transaction| Ok(work(transaction)));
        };
        let checksum = crc32fast::hash(text.as_bytes());
        self.replayed = self.is_replaying();
        if let Some(earlier) = self.earlier.pop_front() {
            let (then, outcome): (u32, Raw<&str>) =
                serde_json::from_str(earlier.get()).map_err(damaged)?;
            if then != checksum {
                return Err(differs().at(place));
            }
            return serde_json::from_str(outcome.get()).map_err(damaged);
        }
        let noted = desk.state().note(Space::Resume, key);
        let progress = noted.map(|noted| noted.read::<Progress>()).transpose()?;
        if progress.is_some_and(|progress| progress.outcomes != self.journaled) {
            return Err(resumed_elsewhere());
        }
        let progress = self.progress(self.journaled + 1);
        let outcome = self.commit(desk, |transaction| {
            let outcome = work(transaction);
            if self.journaled == 0 && self.hold.is_some() {
                // Resuming then needs no history from before the first outcome.
                transaction.note(Note::forget(Space::Resume, key));
            }
            let note = Note::new(Space::Resume, key, &progress);
            transaction.note(note.with_detail(&(checksum, &outcome)));
            Ok(outcome)
        })?;
        self.journaled += 1;
        Ok(outcome)
    }

    /// Fails if the text has ended before all that ran the first time.
    pub fn check_caught_up(&self) -> Result<()> {
        if self.is_replaying() {
            return Err(differs().at("the text ends early"));
        }
        Ok(())
    }

    /// Lets go of the resume note, once nothing can ask for it again.
    pub fn close(&self, transaction: &mut Transaction) {
        if let Some(key) = &self.key {
            transaction.note(Note::forget(Space::Resume, key));
        }
    }
}

fn differs() -> Error {
    let message = "this is not the text that ran under this id; send the same text again from \
                   its start, or use a new id";
    Error::new(Code::Aborted, "STREAM_DIFFERS", message)
}
