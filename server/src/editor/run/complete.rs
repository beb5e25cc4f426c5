//! A run on a complete text, which is checked before any of it runs.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;

use compact_str::CompactString;

use super::ledger::{Ledger, REQUEST_KEY};
use super::runner::{Mode, Runner};
use super::slices::Slices;
use super::{Driver, SLICE_BYTES, block};
use crate::document::Json;
use crate::editor::answers::{self, Abridge};
use crate::editor::feedback::Feedback;
use crate::editor::{Editor, Output, Problem, Report, RunSummary, Scope, Status, stored, tools};
use crate::error::{Error, Result};
use crate::journal::Ticket;
use crate::store::{self, Caller, weighed};
use crate::stream::{Begin, Event, Parser, Target};

/// What an answer may hold, below the 4 MiB that gRPC clients accept by default.
const ANSWER_BYTES: usize = (4 << 20) - (256 << 10);
const RECORD_BYTES: usize = 3 << 20;

#[derive(Clone, Debug)]
pub enum Source {
    Text(String),
    /// The name of a stored stream.
    Scene(String),
}

impl Source {
    pub fn one_of(text: Option<String>, scene: Option<String>) -> Result<Self> {
        match (text, scene) {
            (Some(text), None) => Ok(Self::Text(text)),
            (None, Some(name)) => Ok(Self::Scene(name)),
            _ => {
                let message = "give either text, or the name of a stored scene stream as scene";
                Err(Error::invalid("INVALID_SOURCE", message))
            }
        }
    }
}

impl Editor {
    pub async fn run(
        &self,
        scope: Scope,
        caller: Caller,
        source: Source,
        dry_run: bool,
    ) -> Result<Report> {
        let run = self
            .clone()
            .run_text(scope.settled()?, caller, source, dry_run);
        if dry_run {
            return run.await;
        }
        // An accepted text runs to its end even if its caller leaves.
        tokio::spawn(run).await.map_err(store::interrupted)?
    }

    async fn run_text(
        self,
        scope: Arc<Scope>,
        caller: Caller,
        source: Source,
        dry_run: bool,
    ) -> Result<Report> {
        let session = self.store.session(&scope.session_id)?;
        // A repeat waits for the first call's answer, and after a crash resumes its work.
        let key = caller
            .request_id()
            .filter(|_| !dry_run)
            .map(|id| format!("{REQUEST_KEY}{id}"));
        let (mut entry, mut _alone) = (None, None);
        if let Some(key) = &key {
            let (own, previous) = self.open_runs.enter(&scope.session_id, key);
            entry = Some(own);
            if let Some(previous) = previous {
                previous.gone.cancelled().await;
            }
            _alone = session.exclude(key).await?;
        }

        let mut turn = session.clone().look().await?;
        if let Some(earlier) = answers::recall(&mut turn, &caller).await.transpose() {
            return turn.finish(earlier).await;
        }
        let text = match source {
            Source::Text(text) => Ok((text, Mode::Text)),
            Source::Scene(name) => {
                let (name, begun) = (name.trim().to_owned(), false);
                let text = stored::text_of(turn.state(), &name);
                text.map(|text| (text.to_owned(), Mode::Stored { name, begun }))
            }
        };
        let (text, mode) = turn.finish(text).await?;
        let parser = self.parser(&scope, false);
        let active = scope.composition_id.clone();
        let (mut check, text) = weighed(text.len(), move || {
            Ok((Check::of(parser, &text, &active), text))
        })
        .await?;

        let mut turn = session.clone().turn().await?;
        // Had this server hung since its first look, another would have taken the request.
        if let Some(earlier) = answers::recall(&mut turn, &caller).await.transpose() {
            return turn.finish(earlier).await;
        }
        let revision = turn.state().revision();
        for begin in take(&mut check.begins) {
            let unbound = block::bind(turn.state(), &begin, &scope).err();
            unbound.into_iter().for_each(|problem| check.add(*problem));
        }
        if check.fatal {
            return turn.finish(Ok(check.refusal(revision))).await;
        }
        let mut scratch = None;
        if dry_run {
            for (scene_id, base_version) in &check.bases {
                // If this fails, so does the record, which then says why.
                let _ = turn.recall(scene_id, *base_version).await;
            }
            scratch = Some(Box::new(turn.scratch()));
        }
        let ledger = match key {
            Some(key) => Ledger::resumable(scope, turn, key).await?,
            None => turn.finish(Ok(Ledger::new(scope))).await?,
        };
        let text = futures_util::stream::iter([Ok(text.into_bytes())]);
        let slices = Slices::new(Box::pin(text), self.parser(&ledger.scope, false));
        let runner = Runner::new(ledger, mode, self.store.rules().limits);
        let mut driver = Driver::new(session, runner, entry);
        driver.scratch = scratch;
        let report = driver.run_all(slices, (!dry_run).then_some(&caller)).await;
        driver.batch.ticket.durable().await?;
        let mut report = report?;
        if dry_run {
            // There is no step to undo, and no revision but the real one.
            (report.summary.step_id, report.summary.revision) = ("".into(), revision);
            report
                .records
                .iter_mut()
                .for_each(|record| record.revision = revision);
        }
        Ok(report)
    }
}

impl Driver {
    async fn run_all(
        &mut self,
        mut slices: Slices<Error>,
        caller: Option<&Caller>,
    ) -> Result<Report> {
        let mut collected = Collected::default();
        let mut behind = Ticket::default();
        while let Some(slice) = slices.next().await? {
            self.work(slice, &mut slices).await?;
            self.batch
                .outputs
                .drain(..)
                .for_each(|output| collected.add(output));
            // One slice syncs while the next runs, and the run gets no further ahead.
            std::mem::replace(&mut behind, self.batch.ticket.clone())
                .durable()
                .await?;
        }
        self.advance(slices.finish()).await?;
        self.batch
            .outputs
            .drain(..)
            .for_each(|output| collected.add(output));
        self.conclude(|runner, transaction| {
            let report = collected.finish(true, runner.summary(transaction.revision()));
            if let Some(caller) = caller {
                answers::remember(transaction, caller, &report);
                runner.ledger.close(transaction);
            }
            Ok(report)
        })
        .await
    }
}

/// What reading a text through finds, without running it.
#[derive(Default)]
struct Check {
    fatal: bool,
    skipped: u32,
    problems: Collected,
    feedback: Feedback,
    /// The blocks whose targets have to exist already.
    begins: Vec<Begin>,
    /// See [`tools::base_of`].
    bases: Vec<(CompactString, u64)>,
}

impl Check {
    fn of(mut parser: Parser, text: &str, active: &str) -> Self {
        let mut check = Self::default();
        // An earlier record may make the composition that a block names.
        let mut made = HashSet::new();
        for slice in text.as_bytes().chunks(SLICE_BYTES).map(Some).chain([None]) {
            match slice {
                Some(slice) => parser.feed(slice),
                None => parser.finish(),
            }
            for event in &mut parser {
                match event {
                    Event::Begin(begin) => {
                        check.feedback.begin_block();
                        let is_excused = match &begin.target {
                            Target::Scene {
                                composition_id: Some(id),
                                ..
                            } => made.contains(&**id),
                            Target::Scene { .. } => made.contains(active),
                            Target::Clip { .. } => !made.is_empty(),
                            Target::Session => false,
                        };
                        check.begins.extend((!is_excused).then_some(begin));
                    }
                    Event::Record(record) if record.tool == "scene_create" => {
                        let args = record.args().unwrap_or_default();
                        made.extend(
                            args.child("scene_id")
                                .and_then(Json::as_str)
                                .map(str::to_owned),
                        );
                    }
                    Event::Record(record) => {
                        let args = tools::args_with_base(&record).unwrap_or_default();
                        let base = tools::base_of(&record.tool, &args);
                        check.bases.extend(base.map(|(id, base)| (id.into(), base)));
                    }
                    Event::Skipped(skipped) => {
                        check.skipped = check.skipped.saturating_add(1);
                        check.add(skipped.problem.into());
                    }
                    Event::Problem(problem) => check.add(problem.into()),
                    _ => {}
                }
            }
        }
        parser
            .missing_block()
            .into_iter()
            .for_each(|problem| check.add(problem.into()));
        check
    }

    fn add(&mut self, problem: Problem) {
        if problem.fatal {
            self.fatal = true;
            self.feedback
                .add(0, None, format_args!("{}", problem.message), []);
        } else {
            self.feedback.note(&problem);
        }
        self.problems.add(Output::Problem(problem));
    }

    fn refusal(self, revision: u64) -> Report {
        let mut summary = RunSummary {
            revision,
            feedback: self.feedback.for_refused_text(),
            warning: "The text was malformed, so none of it ran. Ask for a repair.".to_owned(),
            ..RunSummary::default()
        };
        summary.counts.skipped = self.skipped;
        let mut report = self.problems.finish(false, summary);
        report.problems.sort_by_key(|problem| problem.line);
        report
    }
}

/// A report in the making, which never grows far past what an answer can hold.
#[derive(Default)]
struct Collected {
    report: Report,
    record_bytes: usize,
    other_bytes: usize,
}

impl Collected {
    fn add(&mut self, output: Output) {
        let report = &mut self.report;
        let room = ANSWER_BYTES.saturating_sub(self.other_bytes);
        match output {
            Output::Record(record) => {
                if self.record_bytes + record.size() > RECORD_BYTES {
                    self.leave_out_executed();
                }
                let is_wanted = record.status != Status::Executed || !self.report.records_truncated;
                if is_wanted && self.record_bytes + record.size() <= RECORD_BYTES {
                    self.record_bytes += record.size();
                    self.report.records.push(record);
                }
            }
            Output::Problem(problem) if problem.size() <= room => {
                self.other_bytes += problem.size();
                report.problems.push(problem);
            }
            Output::BlockFinished(mut block) if room > 0 => {
                block.fit(room / 2);
                self.other_bytes += block.size();
                report.blocks.push(*block);
            }
            Output::Problem(_) | Output::BlockFinished(_) => report.truncated = true,
            _ => {}
        }
    }

    fn leave_out_executed(&mut self) {
        let report = &mut self.report;
        if !report.records_truncated {
            report.records_truncated = true;
            report
                .records
                .retain(|record| record.status != Status::Executed);
            self.record_bytes = report.records.iter().map(|record| record.size()).sum();
        }
    }

    fn finish(mut self, accepted: bool, summary: RunSummary) -> Report {
        let room = ANSWER_BYTES.saturating_sub(self.other_bytes);
        if self.record_bytes > room {
            self.leave_out_executed();
        }
        while self.record_bytes > room
            && let Some(last) = self.report.records.pop()
        {
            self.record_bytes -= last.size();
        }
        Report {
            accepted,
            summary,
            ..self.report
        }
    }
}

impl Abridge for Report {
    fn abridged(&self) -> Self {
        Self {
            accepted: self.accepted,
            summary: self.summary.clone(),
            records_truncated: true,
            truncated: true,
            ..Self::default()
        }
    }
}
