//! Copying a session from one store to another, byte for byte.
//!
//! Invariant: the target only gains. It takes a session whose id it has never seen, or the rest
//! of one whose start it has, and is otherwise left as it is.

use std::sync::Arc;

use super::lifecycle::{chunks, copy_snapshots};
use super::reader::Reader;
use super::{History, State, Store, blocking, snapshot};
use crate::error::{Code, Error, Result};
use crate::journal::{Log, Mark, Position, Snapshot, Ticket, damaged};

/// What is appended before waiting for it to be durable.
const STRETCH_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Copied,
    /// The target had its start, and has been given the rest.
    Extended,
    /// The target has all of it already, and perhaps later commits too.
    Present,
}

/// One store's side of a transfer, all of which is durable.
#[derive(Clone)]
struct Side {
    state: State,
    history: Arc<History>,
}

impl Store {
    /// Every id that has been used, whether its session has been deleted or not.
    pub async fn used_ids(&self) -> Result<Vec<String>> {
        let journal = self.context.journal.clone();
        blocking(move || journal.used_ids()).await
    }

    /// Gives `target` a session with its history and notes, or what remains of a deleted one.
    pub async fn transfer(&self, session_id: &str, target: &Self) -> Result<Transfer> {
        let from = self.session(session_id)?;
        // Only the source's, since the two stores may turn out to be the same.
        let _rewriting = from.rewrite().await?;
        let turn = from.clone().look().await?;
        let (state, history) = turn.read(|state| Ok(state.clone())).await?;
        if state.mark == Mark::default() {
            state.check_exists(session_id)?;
        }
        let source = Side { state, history };

        let mut turn = target.turn(session_id).await?;
        let history = turn.history().await?;
        let state = turn.state().clone();
        turn.loaded.state.unsound = true;
        let (original, runtime) = (source.clone(), tokio::runtime::Handle::current());
        let durable = move |ticket: Ticket| runtime.block_on(ticket.durable());
        let transfer = blocking(move || source.give(&Side { state, history }, durable)).await?;
        drop(turn);

        if transfer != Transfer::Present {
            let turn = target.look(session_id).await?;
            let (state, history) = turn.read(|state| Ok(state.clone())).await?;
            let is_true = move || Side { state, history }.has_been(&original.state);
            if !blocking(is_true).await? {
                return Err(damaged("the copy does not read back as the original"));
            }
        }
        Ok(transfer)
    }
}

impl Side {
    fn give(&self, target: &Self, durable: impl Fn(Ticket) -> Result<()>) -> Result<Transfer> {
        let (from, to) = (&*self.history.log, &*target.history.log);
        let (start, end) = (target.state.position(), self.state.position());
        let transfer = if target.state.mark == Mark::default() {
            let mark = from.base();
            let bytes = from.load_snapshot(mark)?;
            let base = Snapshot { mark, bytes };
            if self.state.exists {
                let entries = &mut chunks(from, mark.position..end);
                to.install(&base, entries, self.state.summary())?;
            } else {
                to.erase(&base)?;
            }
            Transfer::Copied
        } else if start >= end && target.has_been(&self.state)? {
            return Ok(Transfer::Present);
        } else if start < end && self.has_been(&target.state)? {
            self.extend(to, target.state.clone(), durable)?;
            Transfer::Extended
        } else {
            let (ours, theirs) = (self.describe(), target.describe());
            let message = format!(
                "the destination has this id with another history ({theirs}; the source's is \
                 {ours}), and was left as it is; migrate to an empty destination instead"
            );
            return Err(Error::new(Code::AlreadyExists, "SESSION_EXISTS", message));
        };
        copy_snapshots(from, to, start.max(from.base().position)..end);
        Ok(transfer)
    }

    /// Appends the entries after `state` to `target`, in stretches of whole entries.
    fn extend(
        &self,
        target: &dyn Log,
        mut state: State,
        durable: impl Fn(Ticket) -> Result<()>,
    ) -> Result<()> {
        let (log, end) = (&*self.history.log, self.state.position());
        while state.position() < end {
            let start = state.position();
            self.replay(&mut state, end.min(start + STRETCH_BYTES))?;
            let bytes = log.read(start, (state.position() - start) as usize)?;
            durable(target.append(start, &bytes, state.summary())?)?;
        }
        Ok(())
    }

    /// Whether its kept history passes through this very state.
    fn has_been(&self, other: &State) -> Result<bool> {
        let position = other.position();
        if position == self.state.position() {
            return Ok(is_same(&self.state, other));
        }
        if !(self.history.log.base().position..self.state.position()).contains(&position) {
            return Ok(false);
        }
        let is_before = |mark: Mark| mark.position <= position;
        let mut state = self.history.nearest_state(is_before, None)?;
        self.replay(&mut state, position)?;
        Ok(is_same(&state, other))
    }

    /// Replays up to `position`, or to the end of the entry that holds it.
    fn replay(&self, state: &mut State, position: Position) -> Result<()> {
        let mut reader = Reader::new(&*self.history.log);
        while state.position() < position {
            let mut entry = reader.whole_entry(state.position())?;
            self.history.replay(state, &mut entry)?;
        }
        Ok(())
    }

    fn describe(&self) -> String {
        let status = if self.state.exists {
            "at"
        } else {
            "deleted at"
        };
        format!("{status} revision {}", self.state.revision())
    }
}

/// Compares everything that a snapshot holds, down to the time of each scene's last change.
fn is_same(one: &State, other: &State) -> bool {
    let snapshots = [one, other].map(snapshot::encode);
    let [one, other] = snapshots.each_ref().map(|snapshot| {
        let mut lines: Vec<_> = snapshot.bytes.split(|&byte| byte == b'\n').collect();
        lines.sort_unstable();
        lines
    });
    one == other
}
