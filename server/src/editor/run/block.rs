//! One running block: its records' results, and its summary so far.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Desk;
use super::ledger::Ledger;
use super::ownership::{Binding, Cleared, Ownership};
use crate::document::{Json, Limits, Raw};
use crate::editor::compositions::{self, Site};
use crate::editor::feedback::{Remedy, Subject};
use crate::editor::report::counted;
use crate::editor::tools::{self, Action, Call, Scalars};
use crate::editor::{BlockSummary, Problem, RecordResult, Scope, Status};
use crate::error::{Code, Error, Result, quoted};
use crate::store::{Origin, State, Transaction};
use crate::stream::{Begin, Canonical, Place, Record, Results, Target};
use crate::timeline::Entities;
use crate::timeline::tools::NodeBlock;

/// What the ids in a summary may take of a 4 MiB message.
const SUMMARY_BYTES: usize = 3 << 20;

pub struct Block {
    pub subject: Subject,
    pub summary: BlockSummary,
    pub results: Results,
    pub ownership: Option<Ownership>,
    node_block: Option<NodeBlock>,
    begun_at: Place,
    /// `None` if its text is not to be stored, and an error once it is too large to be.
    text: Option<Result<Canonical>>,
    limits: Limits,
}

/// What a record did, as it is journaled for resuming.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Raw<Arc<str>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<Box<Problem>>,
    #[serde(skip_serializing_if = "Entities::is_empty")]
    created: Entities,
    #[serde(skip_serializing_if = "Option::is_none")]
    cleared: Option<Box<Cleared>>,
    revision: u64,
}

/// What the end of a block did.
#[derive(Default, Serialize, Deserialize)]
struct Ending {
    cleared: Option<Box<Cleared>>,
    problem: Option<Problem>,
}

/// Finds what a block is to work on.
pub fn bind(state: &State, begin: &Begin, scope: &Scope) -> Result<Binding, Box<Problem>> {
    let active = &scope.composition_id;
    let binding = match &begin.target {
        Target::Session => Ok(Binding::default()),
        Target::Scene {
            name,
            composition_id,
            ..
        } => Binding::of_scene(state, name, composition_id.as_deref(), active),
        Target::Clip { id } => compositions::find(state, active).and_then(|timeline| {
            if timeline.is_some_and(|timeline| timeline.clip(id).is_some()) {
                return Ok(Binding::of_clip(active));
            }
            let id = quoted(id);
            let message =
                format!("\"{active}\" has no clip {id}; getTimelineState shows its clips");
            Err(Error::new(Code::NotFound, "CLIP_NOT_FOUND", message))
        }),
    };
    binding.map_err(|error| {
        Box::new(Problem::fatal(
            begin.place,
            error.at("the block was skipped"),
        ))
    })
}

impl Subject {
    pub fn of(target: &Target) -> Self {
        let (label, remedy) = match target {
            Target::Scene { name, replace, .. } => {
                let remedy = if *replace {
                    Remedy::Rewrite
                } else {
                    Remedy::Extend
                };
                (format!("Scene \"{name}\""), remedy)
            }
            Target::Clip { .. } => ("Node graph".to_owned(), Remedy::Continue),
            Target::Session => ("Scenes".to_owned(), Remedy::Continue),
        };
        Self { label, remedy }
    }
}

impl Block {
    /// `stores_text` is false when the text came from the stored stream.
    pub fn new(begin: &Begin, binding: Binding, stores_text: bool, limits: Limits) -> Self {
        let format = begin.target.format();
        let mut block = Self {
            subject: Subject::of(&begin.target),
            summary: BlockSummary {
                block: begin.place.block,
                format: format.name().into(),
                composition_id: binding.composition_id.clone(),
                document_id: binding.document_id.clone(),
                ..BlockSummary::default()
            },
            results: Results::new(format),
            ownership: None,
            node_block: None,
            begun_at: begin.place,
            text: None,
            limits,
        };
        match &begin.target {
            Target::Scene { name, replace, .. } => {
                block.summary.scene = name.into();
                block.ownership = Some(Ownership::new(name.clone(), binding, *replace));
                block.text = stores_text.then(|| Ok(Canonical::new(begin)));
            }
            Target::Clip { id } => block.node_block = Some(NodeBlock::new(id)),
            Target::Session => {}
        }
        block
    }

    pub fn run(
        &mut self,
        ledger: &mut Ledger,
        desk: &mut Desk,
        record: &Record,
    ) -> Result<RecordResult> {
        let scope = ledger.scope.clone();
        let args = self.arguments(record);
        let outcome = ledger.once(desk, (record.place, record.text()), |transaction| {
            let mut outcome = Outcome::default();
            if let Err(error) = self.execute(transaction, &scope, record, &args, &mut outcome) {
                outcome.problem = Some(Problem::failure(record.place, error));
            }
            outcome.revision = transaction.revision();
            outcome
        })?;

        self.note_cleared(outcome.cleared);
        self.add_to_text(record);
        if let (Some(block), Ok(args)) = (&mut self.node_block, &args) {
            let result = outcome
                .result
                .as_ref()
                .and_then(|it| Json::parse(it.get()).ok());
            block.observe(&record.tool, args, result.as_ref());
        }
        self.summary.created.extend(&outcome.created);
        let status = match &outcome.result {
            Some(result) => {
                self.results.succeeded(&record.name, result.clone());
                Status::Executed
            }
            None => {
                self.results.failed(&record.name);
                Status::Failed
            }
        };
        Ok(RecordResult {
            block: record.place.block,
            seq: record.place.seq,
            name: record.name.clone(),
            tool: record.tool.clone(),
            status,
            result: outcome.result,
            problem: outcome.problem,
            created: outcome.created,
            revision: outcome.revision,
        })
    }

    fn add_to_text(&mut self, record: &Record) {
        if let Some(Ok(text)) = &mut self.text {
            text.push(record);
            if let Err(too_large) = self.limits.check_size(text.size()) {
                self.text = Some(Err(too_large));
            }
        }
    }

    fn arguments(&self, record: &Record) -> Result<Json> {
        let args = self.results.resolve(record.args()?)?;
        let removes = |operation: &str| operation.trim().eq_ignore_ascii_case("remove");
        if record.tool == "editMotionAdjustment"
            && args
                .child("operation")
                .and_then(Json::as_str)
                .is_some_and(removes)
        {
            let message = "args.operation: a stream cannot remove clips; call the tool instead";
            return Err(Error::invalid("TOOL_NOT_ALLOWED", message).with("path", "args.operation"));
        }
        Ok(args)
    }

    fn execute(
        &mut self,
        transaction: &mut Transaction,
        scope: &Scope,
        record: &Record,
        args: &Result<Json>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        // In the first record's commit, so that no watcher sees the scene empty in between.
        outcome.cleared = self.hold(transaction, scope)?;
        let Action::Change(change) = tools::permitted(&record.tool, None, &[])?.action else {
            return Err(Error::invalid(
                "TOOL_NOT_ALLOWED",
                "a stream cannot call this tool",
            ));
        };
        transaction.set_origin(Origin {
            seq: record.place.seq,
            ..self.origin(scope, &record.tool)
        });
        let call = Call {
            session_id: &scope.session_id,
            site: Site {
                composition_id: &self.summary.composition_id,
                playhead: scope.playhead,
                scalars_only: true,
                owner: self.ownership.as_ref().map(|_| &*self.summary.document_id),
            },
            node_block: self.node_block.as_ref(),
        };
        let args = args.as_ref().map_err(Error::clone)?;
        let done = transaction.attempt(|transaction| change.run(transaction, call, args))?;
        outcome.result = Some(Raw::of(&Scalars(&done.result)));
        outcome.created = done.created;
        Ok(())
    }

    fn origin(&self, scope: &Scope, tool: &str) -> Origin {
        Origin {
            scene: self.summary.scene.clone(),
            ..scope.origin(tool)
        }
    }

    fn hold(
        &mut self,
        transaction: &mut Transaction,
        scope: &Scope,
    ) -> Result<Option<Box<Cleared>>> {
        if self
            .ownership
            .as_ref()
            .is_some_and(|ownership| !ownership.claimed)
        {
            transaction.set_origin(self.origin(scope, ""));
        }
        self.ownership
            .as_mut()
            .map_or(Ok(None), |ownership| ownership.hold(transaction))
    }

    fn note_cleared(&mut self, cleared: Option<Box<Cleared>>) {
        if let (Some(cleared), Some(ownership)) = (cleared, &mut self.ownership) {
            ownership.claimed = true;
            (self.summary.removed, self.summary.overwritten) =
                (cleared.removed, cleared.overwritten);
        }
    }

    /// Completes the summary. Returns what went wrong in storing the block, if anything did.
    pub fn end(
        &mut self,
        ledger: &mut Ledger,
        desk: &mut Desk,
        complete: bool,
    ) -> Result<Option<Problem>> {
        let scope = ledger.scope.clone();
        let (place, claimed) = (self.begun_at, self.ownership.as_ref().map(|it| it.claimed));
        let skipped = self.summary.counts.skipped;
        let mut work = |transaction: &mut Transaction| {
            let mut ending = Ending::default();
            let closed = self.close(transaction, &scope, complete, &mut ending);
            ending.problem = closed
                .err()
                .map(|error| Problem::fatal(place, error.at("the block was not stored")));
            ending
        };
        let ending = match claimed {
            // Malformed records cost only themselves, and not the scene's last good run.
            Some(false) if skipped > 0 => Ending::default(),
            Some(_) if complete => ledger.once(desk, (place, "end"), work)?,
            // Not journaled as an outcome, since a resumed text may go on where this one ends.
            Some(true) if !ledger.is_replaying() => ledger.commit(desk, |it| Ok(work(it)))?,
            _ => Ending::default(),
        };
        self.note_cleared(ending.cleared);
        let summary = &mut self.summary;
        summary.complete = complete && ending.problem.is_none();
        let steps = counted(
            u64::from(summary.counts.executed) + summary.counts.not_run(),
            "step",
        );
        summary.chat_line = format!("[{}: {steps}]", self.subject.label);
        summary.fit(SUMMARY_BYTES);
        Ok(ending.problem)
    }

    fn close(
        &mut self,
        transaction: &mut Transaction,
        scope: &Scope,
        complete: bool,
        ending: &mut Ending,
    ) -> Result<()> {
        ending.cleared = self.hold(transaction, scope)?;
        transaction.set_origin(self.origin(scope, ""));
        let Some(ownership) = &self.ownership else {
            return Ok(());
        };
        let text = self.text.take().filter(|_| complete);
        let stored = text.map_or(Ok(()), |text| ownership.store(transaction, &text?.finish()));
        ownership.close(transaction, self.summary.counts, complete && stored.is_ok())?;
        stored
    }
}
