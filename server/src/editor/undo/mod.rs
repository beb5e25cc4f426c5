//! Steps, and taking them back.
//!
//! Undoing a step compares the scenes before and after its commits with the scenes now, so it
//! can keep what others have done since. A redo is the undoing of an undo's commit.

mod json;
mod later;
mod past;
mod stretch;
#[cfg(test)]
mod tests;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::Editor;
use crate::error::{Code, Error, Result, quoted};
use crate::id;
use crate::journal::Position;
use crate::store::{Caller, Note, Noted, Origin, Space, State, Transaction, blocking};
use later::Later;

/// How often a step is read again because it grew meanwhile.
const ATTEMPTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reversal {
    pub step_id: CompactString,
    pub revision: u64,
}

/// The value of a step's note.
#[derive(Serialize, Deserialize)]
struct Step {
    agent: CompactString,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    undone: bool,
}

/// Makes the transaction's events part of a step. Returns whether it has any.
pub fn extend_step(transaction: &mut Transaction, step_id: &str) -> Result<bool> {
    if transaction.events().is_empty() {
        return Ok(false);
    }
    let noted = transaction.state().note(Space::Step, step_id);
    let step = noted.map(Noted::read::<Step>).transpose()?;
    let start = noted
        .map(|noted| noted.first)
        .filter(|_| step.is_some_and(|step| !step.undone));
    let (agent, undone) = (transaction.agent_id().into(), false);
    note_step(transaction, step_id, &Step { agent, undone }, start)?;
    Ok(true)
}

/// `start` is where the step's commits begin. Without one, they begin with this commit.
fn note_step(
    transaction: &mut Transaction,
    step_id: &str,
    step: &Step,
    start: Option<Position>,
) -> Result<()> {
    if start.is_none() && transaction.state().note(Space::Step, step_id).is_some() {
        transaction.note(Note::forget(Space::Step, step_id));
    }
    let note = Note {
        detail: past::way_back(transaction, start),
        ..Note::new(Space::Step, step_id, step)
    };
    transaction.note(note);
    Ok(())
}

impl Direction {
    fn verb(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }

    fn applies_to(self, step: &Step) -> bool {
        step.undone == (self == Self::Redo)
    }

    /// The step `step_id`, or if that is empty, the agent's latest that this applies to.
    fn choose(self, state: &State, step_id: &str, agent_id: &str) -> Result<(Noted, Step)> {
        let nothing = |message: String| {
            let reason = match self {
                Self::Undo => "NOTHING_TO_UNDO",
                Self::Redo => "NOTHING_TO_REDO",
            };
            Err(Error::new(Code::FailedPrecondition, reason, message))
        };
        if step_id.is_empty() {
            for noted in state.notes(Space::Step).rev() {
                let step: Step = noted.read()?;
                if self.applies_to(&step) && (agent_id.is_empty() || step.agent == agent_id) {
                    return Ok((noted.clone(), step));
                }
            }
            let whose = match agent_id {
                "" => "this session".to_owned(),
                _ => format!("agent {}", quoted(agent_id)),
            };
            return nothing(format!("{whose} has no step to {}", self.verb()));
        }
        let name = quoted(step_id);
        let noted = state.note(Space::Step, step_id).ok_or_else(|| {
            let message = format!("there is no step {name}; it changed nothing, or is too old");
            Error::new(Code::NotFound, "STEP_NOT_FOUND", message)
        })?;
        match noted.read()? {
            step if self.applies_to(&step) => Ok((noted.clone(), step)),
            Step { undone: true, .. } => nothing(format!("step {name} is already undone")),
            Step { undone: false, .. } => nothing(format!("step {name} has not been undone")),
        }
    }
}

impl Editor {
    /// Undoes or redoes a step in one commit. An empty `step_id` is the caller's latest.
    pub async fn reverse(
        &self,
        session_id: &str,
        caller: Caller,
        direction: Direction,
        step_id: &str,
        force: bool,
    ) -> Result<Reversal> {
        id::check_label("step_id", step_id)?;
        let mut turn = self.store.turn(session_id).await?;
        let mut attempt = 0;
        loop {
            attempt += 1;
            let history = turn.history().await?;
            if let Some(answer) = caller.earlier_answer(turn.state())? {
                return Ok(answer);
            }
            let (noted, step) = direction.choose(turn.state(), step_id, caller.agent_id())?;
            let (key, last) = (noted.key.clone(), noted.last);
            let (scratch, now) = (turn.scratch(), turn.state().clone());
            let reading = blocking(move || {
                let stretches = past::stretches(&history, scratch, &noted)?;
                let mut later = Later::new(&noted, &stretches);
                later.catch_up(&history, &now)?;
                Ok((stretches, later))
            });
            let read_to = turn.state().position();
            // Others may write while the history is read, unless they keep adding to this step.
            let (stretches, mut later);
            if attempt < ATTEMPTS {
                drop(turn);
                (stretches, later) = reading.await?;
                turn = self.store.turn(session_id).await?;
                if turn
                    .state()
                    .note(Space::Step, &key)
                    .is_none_or(|noted| noted.last != last)
                {
                    continue;
                }
            } else {
                (stretches, later) = reading.await?;
            }
            let bytes = stretches.iter().map(|it| it.size(turn.state())).sum();
            // With the turn, so that nothing can be rewritten after it has been looked for.
            if turn.state().position() != read_to {
                let history = turn.history().await?;
                (turn, later) = blocking(move || {
                    later.catch_up(&history, turn.state())?;
                    Ok((turn, later))
                })
                .await?;
            }
            let reverse = move |transaction: &mut Transaction| {
                let rewrites = later.rewrites(transaction.state(), &key);
                let take_back = |transaction: &mut Transaction| {
                    stretch::take_back(transaction, &stretches, &rewrites, force)
                };
                commit(transaction, direction, (key, step), take_back, force)
            };
            return turn.write(caller, bytes, reverse).await;
        }
    }
}

fn commit(
    transaction: &mut Transaction,
    direction: Direction,
    (step_id, step): (CompactString, Step),
    take_back: impl FnOnce(&mut Transaction) -> Result<()>,
    force: bool,
) -> Result<Reversal> {
    transaction.set_origin(Origin {
        step_id: step_id.clone(),
        tool: direction.verb().into(),
        ..Origin::default()
    });
    let outcome = transaction.attempt(take_back);
    outcome.map_err(|error| {
        if !matches!(
            error.code(),
            Code::InvalidArgument | Code::FailedPrecondition
        ) {
            return error;
        }
        let fix = if force { "" } else { ", or use force" };
        let (verb, name) = (direction.verb(), quoted(&step_id));
        let message =
            format!("cannot {verb} step {name}: {error}. Undo the later change first{fix}");
        Error::new(Code::FailedPrecondition, "STEP_CONFLICT", message).with("step_id", &step_id)
    })?;
    let undone = direction == Direction::Undo;
    note_step(transaction, &step_id, &Step { undone, ..step }, None)?;
    let revision = transaction.revision();
    Ok(Reversal { step_id, revision })
}
