//! Runs of text: parser events in, commits and results out.
//!
//! Invariant: each record is a commit of its own, and runs without waiting for the sync of the
//! last. The session's turn is held for one slice of text at a time, and never while waiting
//! for a client.

mod block;
mod complete;
mod ledger;
mod live;
mod open;
mod ownership;
mod runner;
mod slices;

use std::collections::VecDeque;
use std::sync::Arc;

pub use complete::Source;
pub use live::StreamOptions;
pub(super) use open::OpenRuns;

use super::{Editor, Output, Scope, tools};
use crate::error::{Code, Error, Result};
use crate::journal::Ticket;
use crate::store::{HEAVY_BYTES, Lifetime, Scratch, Session, State, Transaction, Turn, weighed};
use crate::stream::{Event, Options, Parser};
use ledger::Hold;
use open::Entry;
use runner::Runner;
use slices::{Slice, Slices};

/// The text that one turn works through: about two hundred records.
const SLICE_BYTES: usize = 32 << 10;

/// What running a record weighs, besides its text.
const RECORD_WEIGHT: usize = 4 << 10;

/// Where a run's transactions go.
enum Desk {
    Session(Turn),
    DryRun(Box<Scratch>),
}

impl Desk {
    fn state(&self) -> &State {
        match self {
            Self::Session(turn) => turn.state(),
            Self::DryRun(scratch) => scratch.state(),
        }
    }

    fn transact<T>(
        &mut self,
        agent_id: &str,
        change: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Session(turn) => turn.transact(agent_id, change),
            Self::DryRun(scratch) => scratch.transact(agent_id, change),
        }
    }
}

/// Outputs that may be shown once their ticket is durable.
#[derive(Default)]
struct Batch {
    ticket: Ticket,
    outputs: Vec<Output>,
}

/// Feeds a [`Runner`], and gets it a [`Desk`] whenever it needs one.
struct Driver {
    session: Arc<Session>,
    lifetime: Lifetime,
    /// Set if another call can take the run over.
    entry: Option<Entry>,
    hold: Option<Hold>,
    /// Of the last turn. Nothing more may run if that failed.
    ticket: Ticket,
    /// Out only while it works, perhaps on another thread.
    runner: Option<Box<Runner>>,
    scratch: Option<Box<Scratch>>,
    /// What has not been handed on yet. It holds what ran even after an error.
    batch: Batch,
}

impl Editor {
    fn parser(&self, scope: &Arc<Scope>, prose: bool) -> Parser {
        let (scope, record_limit) = (scope.clone(), self.record_limit);
        let policy = move |format, tool: &str| {
            tools::permitted(tool, Some(format), &scope.allowed_tools).map(drop)
        };
        Parser::new(
            Options {
                record_limit,
                prose,
            },
            Box::new(policy),
        )
    }
}

impl Driver {
    fn new(session: Arc<Session>, runner: Runner, entry: Option<Entry>) -> Self {
        Self {
            lifetime: session.lifetime(),
            session,
            entry,
            hold: runner.ledger.hold.clone(),
            ticket: Ticket::default(),
            runner: Some(Box::new(runner)),
            scratch: None,
            batch: Batch::default(),
        }
    }

    async fn desk(&mut self) -> Result<Desk> {
        if let Some(scratch) = self.scratch.take() {
            return Ok(Desk::DryRun(scratch));
        }
        let turn = self.session.clone().turn().await?;
        self.lifetime.check()?;
        self.ticket.outcome().unwrap_or(Ok(()))?;
        self.entry.as_ref().map_or(Ok(()), Entry::check)?;
        if let Some(hold) = &self.hold {
            hold.check(turn.state())?;
        }
        Ok(Desk::Session(turn))
    }

    fn put_away(&mut self, desk: Desk) {
        match desk {
            Desk::Session(turn) => {
                self.ticket = turn.ticket();
                self.batch.ticket = turn.ticket();
            }
            Desk::DryRun(scratch) => self.scratch = Some(scratch),
        }
    }

    /// Runs a slice. If more text is waiting, that is parsed meanwhile, and others get the thread.
    async fn work<E>(&mut self, slice: Slice, slices: &mut Slices<E>) -> Result<()> {
        if !slice.is_full() {
            return self.advance(slice.events).await;
        }
        let read_ahead = async {
            slices.read_ahead();
            tokio::task::yield_now().await;
        };
        tokio::join!(biased; self.advance(slice.events), read_ahead).0
    }

    /// Runs `events` in one turn.
    async fn advance(&mut self, events: Vec<Event>) -> Result<()> {
        let mut events = VecDeque::from(events);
        // Prose needs no turn.
        let is_prose = |event: &mut Event| matches!(event, Event::Prose(_));
        while let Some(Event::Prose(text)) = events.pop_front_if(is_prose) {
            self.batch.outputs.push(Output::Chat(text));
        }
        if events.is_empty() {
            return Ok(());
        }
        let mut desk = self.desk().await?;
        let mut runner = self.take_runner()?;
        runner.return_to(desk.state());
        let mut outcome = Ok(());
        while let Some(event) = events.pop_front().filter(|_| outcome.is_ok()) {
            if let (Desk::Session(turn), Some((scene_id, base))) =
                (&mut desk, runner.base_of(&event))
                && let Err(error) = turn.recall(&scene_id, base).await
                // Any other failure is the record's, which then says why.
                && error.code() == Code::Unavailable
            {
                outcome = Err(error);
                break;
            }
            let bytes = runner.weight(desk.state(), &event) + events.len() * RECORD_WEIGHT;
            (runner, desk, events, outcome) = weighed(bytes, move || {
                let outcome = if bytes > HEAVY_BYTES {
                    runner.handle_burst(&mut desk, event, &mut events)
                } else {
                    runner.handle(&mut desk, event)
                };
                Ok((runner, desk, events, outcome))
            })
            .await?;
        }
        runner.leave(desk.state());
        self.batch.outputs.append(&mut runner.outputs);
        self.runner = Some(runner);
        self.put_away(desk);
        outcome
    }

    /// Lets `conclude` end the run, in a last transaction.
    async fn conclude<T>(
        &mut self,
        conclude: impl FnOnce(&Runner, &mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let runner = self.take_runner()?;
        runner.ledger.check_caught_up()?;
        let mut desk = self.desk().await?;
        let agent_id = &runner.ledger.scope.agent_id;
        let outcome = desk.transact(agent_id, |transaction| conclude(&runner, transaction));
        self.put_away(desk);
        outcome
    }

    fn take_runner(&mut self) -> Result<Box<Runner>> {
        let ended = || Error::new(Code::Internal, "INTERNAL", "the run has ended");
        self.runner.take().ok_or_else(ended)
    }
}
