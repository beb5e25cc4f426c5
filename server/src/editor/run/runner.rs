//! Turns each parser event into commits and outputs. It never waits.

use std::collections::VecDeque;

use compact_str::CompactString;

use super::Desk;
use super::block::{self, Block};
use super::ledger::Ledger;
use crate::document::Limits;
use crate::editor::feedback::{Feedback, Remedy, Subject, Undelivered};
use crate::editor::report::Counts;
use crate::editor::{Output, Problem, RecordResult, RunSummary, Status, tools};
use crate::error::Result;
use crate::store::State;
use crate::stream::{Begin, Event, Record, Skipped, Target};
use crate::timeline::Entities;

pub struct Runner {
    pub ledger: Ledger,
    pub outputs: Vec<Output>,
    mode: Mode,
    limits: Limits,
    /// `None` between blocks, and in one that found nothing to work on.
    block: Option<Box<Block>>,
    counts: Counts,
    feedback: Feedback,
}

pub enum Mode {
    /// The caller may never see the summary, so failures are kept for the agent's next call.
    Live {
        echo_chat: bool,
    },
    Text,
    /// The text of the stored stream `name`.
    Stored {
        name: String,
        begun: bool,
    },
}

impl Runner {
    pub fn new(ledger: Ledger, mode: Mode, limits: Limits) -> Self {
        Self {
            ledger,
            outputs: Vec::new(),
            mode,
            limits,
            block: None,
            counts: Counts::default(),
            feedback: Feedback::default(),
        }
    }

    /// Call this on getting the turn, and [`leave`](Self::leave) before giving it up.
    pub fn return_to(&mut self, state: &State) {
        let ownership = self.block.iter_mut().flat_map(|block| &mut block.ownership);
        ownership.for_each(|ownership| ownership.return_to(state));
    }

    pub fn leave(&mut self, state: &State) {
        let ownership = self.block.iter_mut().flat_map(|block| &mut block.ownership);
        ownership.for_each(|ownership| ownership.leave(state));
    }

    /// About the bytes that handling `event` works through.
    pub fn weight(&self, state: &State, event: &Event) -> usize {
        let ownership = self
            .block
            .as_ref()
            .and_then(|block| block.ownership.as_ref());
        match event {
            Event::Record(record) => {
                let claim = ownership.filter(|ownership| !ownership.claimed);
                record.text().len() + claim.map_or(0, |ownership| ownership.weight(state))
            }
            Event::End { .. } => ownership.map_or(0, |ownership| ownership.weight(state)),
            _ => 0,
        }
    }

    /// What [`tools::base_of`] says of a record.
    pub fn base_of(&self, event: &Event) -> Option<(CompactString, u64)> {
        let Event::Record(record) = event else {
            return None;
        };
        let args = tools::args_with_base(record)?;
        let args = self.block.as_ref()?.results.resolve(args).ok()?;
        tools::base_of(&record.tool, &args).map(|(scene_id, base)| (scene_id.into(), base))
    }

    /// Handles `first` and then `rest`, up to an event that has a [base](Self::base_of) to recall.
    pub fn handle_burst(
        &mut self,
        desk: &mut Desk,
        first: Event,
        rest: &mut VecDeque<Event>,
    ) -> Result<()> {
        let _burst = match desk {
            Desk::Session(turn) => Some(turn.burst()),
            Desk::DryRun(_) => None,
        };
        self.handle(desk, first)?;
        while let Some(event) = rest.pop_front_if(|event| self.base_of(event).is_none()) {
            self.handle(desk, event)?;
        }
        Ok(())
    }

    /// An error ends the run. What goes wrong with the text is only output.
    pub fn handle(&mut self, desk: &mut Desk, event: Event) -> Result<()> {
        match event {
            Event::Prose(text) => {
                self.outputs.push(Output::Chat(text));
                Ok(())
            }
            Event::Begin(begin) => self.begin(desk, begin),
            Event::Record(record) => match &mut self.block {
                Some(block) => {
                    let result = block.run(&mut self.ledger, desk, &record)?;
                    self.report(desk, result, Some(&record))
                }
                None => Ok(()),
            },
            Event::Skipped(skipped) => self.report(desk, skipped.into(), None),
            Event::Problem(problem) => {
                let subject = self.block.as_ref().map(|block| block.subject.clone());
                self.problem(
                    desk,
                    subject.filter(|_| problem.place.block > 0),
                    problem.into(),
                )
            }
            Event::End { complete } => self.end(desk, complete),
        }
    }

    fn begin(&mut self, desk: &mut Desk, mut begin: Begin) -> Result<()> {
        let scope = self.ledger.scope.clone();
        let binding = self
            .ledger
            .once(desk, (begin.place, begin.text()), |transaction| {
                block::bind(transaction.state(), &begin, &scope)
            })?;
        let binding = match binding {
            Ok(binding) => binding,
            Err(problem) => return self.problem(desk, Some(Subject::of(&begin.target)), *problem),
        };
        let mut stores_text = true;
        if let Mode::Stored {
            name: stored,
            begun,
        } = &mut self.mode
            && let Target::Scene { name, replace, .. } = &mut begin.target
            && name == stored
        {
            // The stored text is the whole scene, even if its first block only added to it.
            *replace |= !*begun;
            (*begun, stores_text) = (true, false);
        }
        let block = Block::new(&begin, binding, stores_text, self.limits);
        self.outputs
            .push(Output::BlockStarted(Box::new(block.summary.clone())));
        self.block = Some(Box::new(block));
        self.feedback.begin_block();
        Ok(())
    }

    fn report(
        &mut self,
        desk: &mut Desk,
        result: RecordResult,
        record: Option<&Record>,
    ) -> Result<()> {
        let Some(block) = &mut self.block else {
            return Ok(());
        };
        block.summary.counts.add(result.status);
        self.counts.add(result.status);
        if matches!(desk, Desk::Session(_)) && !self.ledger.has_replayed() {
            result.status.count();
        }
        if let Some(problem) = &result.problem {
            if result.status == Status::Skipped {
                block.results.failed(&result.name);
            }
            let args = record
                .filter(|_| self.feedback.has_room())
                .and_then(|it| it.args().ok());
            let results = block.results.behind(args.as_ref());
            let joint = if result.tool.is_empty() { "" } else { " in " };
            let what = format_args!("{}{joint}{}", result.tool, problem.message);
            let subject = block.subject.given(problem);
            let listed = self
                .feedback
                .add(self.ledger.run_id, Some(&subject), what, results);
            if listed {
                self.keep_failure(desk)?;
            }
        }
        self.outputs.push(Output::Record(result));
        Ok(())
    }

    fn problem(
        &mut self,
        desk: &mut Desk,
        subject: Option<Subject>,
        problem: Problem,
    ) -> Result<()> {
        let what = format_args!("{}", problem.message);
        let subject = subject.map(|subject| subject.given(&problem));
        let results = self
            .block
            .iter()
            .flat_map(|block| block.results.behind(None));
        if !problem.fatal {
            self.feedback.note(&problem);
        } else if self
            .feedback
            .add(self.ledger.run_id, subject.as_ref(), what, results)
        {
            self.keep_failure(desk)?;
        }
        self.outputs.push(Output::Problem(problem));
        Ok(())
    }

    /// Keeps the latest failure for the agent's next call.
    fn keep_failure(&self, desk: &mut Desk) -> Result<()> {
        let is_new = matches!(self.mode, Mode::Live { .. }) && !self.ledger.has_replayed();
        let Some(failure) = self.feedback.latest().filter(|_| is_new) else {
            return Ok(());
        };
        desk.transact(&self.ledger.scope.agent_id, |transaction| {
            Undelivered::update(transaction, |undelivered| undelivered.add(failure))
        })
    }

    /// Drops the failures of a scene that a clean block has replaced, also those of earlier runs.
    fn repair(&mut self, desk: &mut Desk, subject: &Subject) -> Result<()> {
        self.feedback.repair(subject);
        if self.ledger.has_replayed() {
            return Ok(());
        }
        desk.transact(&self.ledger.scope.agent_id, |transaction| {
            Undelivered::update(transaction, |undelivered| undelivered.repair(subject))
        })
    }

    fn end(&mut self, desk: &mut Desk, complete: bool) -> Result<()> {
        let Some(mut block) = self.block.take() else {
            return Ok(());
        };
        if let Some(problem) = block.end(&mut self.ledger, desk, complete)? {
            self.problem(desk, Some(block.subject.clone()), problem)?;
        }
        let Block {
            subject, summary, ..
        } = *block;
        if summary.complete && summary.counts.not_run() == 0 && subject.remedy == Remedy::Rewrite {
            self.repair(desk, &subject)?;
        }
        let chat = matches!(self.mode, Mode::Live { echo_chat: true });
        let chat = chat.then(|| Output::Chat(format!("{}\n", summary.chat_line)));
        self.outputs.push(Output::BlockFinished(Box::new(summary)));
        self.outputs.extend(chat);
        Ok(())
    }

    pub fn summary(&self, revision: u64) -> RunSummary {
        RunSummary {
            step_id: self.ledger.scope.step_id.clone(),
            counts: self.counts,
            revision,
            feedback: self.feedback.for_model(self.counts.executed),
            warning: self.feedback.for_person(),
        }
    }
}

impl From<Skipped> for RecordResult {
    fn from(
        Skipped {
            name,
            tool,
            problem,
        }: Skipped,
    ) -> Self {
        Self {
            block: problem.place.block,
            seq: problem.place.seq,
            name,
            tool,
            status: Status::Skipped,
            result: None,
            problem: Some(Box::new(problem.into())),
            created: Entities::default(),
            revision: 0,
        }
    }
}
