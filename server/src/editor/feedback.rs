//! Tells the model what did not run, and the person whether that still matters.
//!
//! Invariant: its size is bounded, however many records fail.

use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::report::{Problem, counted};
use crate::document::Json;
use crate::error::Result;
use crate::store::{Note, Space, Transaction};

/// More failures than this are only counted. A model repairs the first ones and tries again.
const MOST_LISTED: usize = 40;
const LINE_BYTES: usize = 1000;

/// One thing that did not run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The run whose summary would report it.
    run: u64,
    line: String,
    /// Earlier results that a repair may need, and that no earlier failure has listed.
    ids: Vec<String>,
    #[serde(default)]
    subject: Option<Subject>,
}

/// The block that a failure is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// Such as `Scene "Intro"`. Each scene has its own.
    pub label: String,
    pub remedy: Remedy,
}

/// How a failure is put right without anything running twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// The block replaces all that its scene has built.
    Rewrite,
    /// The block adds to its scene.
    Extend,
    /// The block owns nothing.
    Continue,
    /// Someone has moved on from the block, and a repair would overwrite their work.
    Leave,
}

impl Subject {
    /// The subject as it stands once it has `problem`.
    pub fn given(&self, problem: &Problem) -> Self {
        let mut subject = self.clone();
        if problem.reason == "RUN_SUPERSEDED" {
            subject.remedy = Remedy::Leave;
        }
        subject
    }
}

impl Failure {
    fn is_in(&self, subject: &Subject) -> bool {
        let own = self.subject.as_ref();
        own.is_some_and(|own| own.label == subject.label)
    }

    fn remedy(&self) -> Remedy {
        let subject = self.subject.as_ref();
        subject.map_or(Remedy::Continue, |subject| subject.remedy)
    }
}

/// The failures of one run.
#[derive(Default)]
pub struct Feedback {
    /// The first of those that are still unrepaired.
    listed: Vec<Failure>,
    /// How many are still unrepaired, by their subject's label if they have one.
    standing: HashMap<Option<String>, u64>,
    repaired: Vec<Failure>,
    total: u64,
    ids_listed: HashSet<String>,
    /// Notes about blocks and records that were taken for examples or thoughts.
    passed_over: Vec<String>,
    has_block: bool,
}

impl Feedback {
    pub fn has_room(&self) -> bool {
        self.listed.len() < MOST_LISTED
    }

    /// Returns whether it is listed. `results` are earlier records' names and results.
    pub fn add<'a>(
        &mut self,
        run: u64,
        subject: Option<&Subject>,
        what: std::fmt::Arguments,
        results: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> bool {
        self.total += 1;
        *self
            .standing
            .entry(subject.map(|it| it.label.clone()))
            .or_default() += 1;
        if !self.has_room() {
            return false;
        }
        let mut line = match subject {
            Some(subject) => format!("{}, {what}", subject.label),
            None => what.to_string(),
        };
        line.truncate(line.floor_char_boundary(LINE_BYTES));
        let ids = results
            .into_iter()
            .filter_map(|(name, result)| ids_in(name, result));
        self.listed.push(Failure {
            run,
            line,
            ids: ids
                .filter(|ids| self.ids_listed.insert(ids.clone()))
                .collect(),
            subject: subject.cloned(),
        });
        true
    }

    pub fn latest(&self) -> Option<&Failure> {
        self.listed.last()
    }

    /// Takes a problem that is not fatal. One in no block explains why none ran, if none does.
    pub fn note(&mut self, problem: &Problem) {
        if problem.block == 0 && self.passed_over.len() < MOST_LISTED {
            self.passed_over.push(problem.message.clone());
        }
    }

    pub fn begin_block(&mut self) {
        self.has_block = true;
    }

    /// Notes that a block has replaced its scene, with nothing amiss.
    pub fn repair(&mut self, subject: &Subject) {
        if self.standing.remove(&Some(subject.label.clone())).is_none() {
            return;
        }
        for mut failure in self.listed.extract_if(.., |it| it.is_in(subject)) {
            // What they named is gone.
            for ids in failure.ids.drain(..) {
                self.ids_listed.remove(&ids);
            }
            self.repaired.push(failure);
        }
        self.repaired.truncate(MOST_LISTED);
    }

    pub fn for_model(&self, executed: u32) -> String {
        let standing = self.standing.values().sum();
        let failures = if let Some(list) = describe(&self.listed, standing) {
            let ran = counted(executed.into(), "record");
            format!("{list}{ran} ran. {}", advice(&self.listed))
        } else if let Some(list) = describe(&self.repaired, self.total) {
            list + "A later block has repaired all of this, so there is nothing to do."
        } else {
            String::new()
        };
        self.why_no_block() + &failures
    }

    /// For a text that was refused as a whole.
    pub fn for_refused_text(&self) -> String {
        let list = describe(&self.listed, self.total).unwrap_or_default();
        self.why_no_block() + &list + "Nothing ran. Fix all of these and send the whole text again."
    }

    fn why_no_block(&self) -> String {
        if self.has_block || self.passed_over.is_empty() {
            return String::new();
        }
        format!("No block ran:\n- {}\n", self.passed_over.join("\n- "))
    }

    pub fn for_person(&self) -> String {
        let count: u64 = self.standing.values().sum();
        if count == 0 {
            return String::new();
        }
        let mut labels: Vec<_> = self.standing.keys().flatten().map(String::as_str).collect();
        labels.sort_unstable();
        labels.truncate(MOST_LISTED);
        let place = match labels.join(", ") {
            labels if labels.is_empty() => labels,
            labels => format!(" ({labels})"),
        };
        let steps = counted(count, "step");
        format!("{steps} did not run{place}, so the result is incomplete. Ask for a repair.")
    }
}

/// `hero: clipId="clip-1" figure="clip-1|fx"`, if the result has any ids.
fn ids_in(name: &str, result: &str) -> Option<String> {
    let result = Json::parse(result).ok()?;
    let is_id = |key: &str| key.ends_with("Id") || matches!(key, "scene_id" | "figure");
    let ids = result.as_object()?.iter().filter(|(key, _)| is_id(key));
    let ids: String = ids
        .filter_map(|(key, id)| Some(format!(" {key}={:?}", id.as_str()?)))
        .collect();
    (!ids.is_empty()).then(|| format!("{name}:{ids}"))
}

fn describe(failures: &[Failure], total: u64) -> Option<String> {
    if total == 0 {
        return None;
    }
    let mut text = format!("Your stream had {}:\n", counted(total, "problem"));
    // Writing to a string cannot fail.
    for failure in failures {
        let _ = writeln!(text, "- {}", failure.line);
    }
    if let left_out @ 1.. = total - failures.len() as u64 {
        let _ = writeln!(text, "- and {left_out} more");
    }
    let mut ids = failures.iter().flat_map(|failure| &failure.ids).peekable();
    if ids.peek().is_some() {
        text += "Ids from the records that ran, by ref:\n";
        ids.for_each(|ids| _ = writeln!(text, "- {ids}"));
    }
    Some(text)
}

fn advice(failures: &[Failure]) -> String {
    let remedy_of = |(index, failure): (usize, &Failure)| {
        let later = failures[index..]
            .iter()
            .filter_map(|it| it.subject.as_ref());
        let mut left = later.filter(|subject| subject.remedy == Remedy::Leave);
        if left.any(|subject| failure.is_in(subject)) {
            Remedy::Leave
        } else {
            failure.remedy()
        }
    };
    let needed: Vec<_> = failures.iter().enumerate().map(remedy_of).collect();
    let advice = [
        (
            Remedy::Rewrite,
            "To repair a block that replaces its scene, write the whole block again under the \
             same name, with the fixes; that replaces what it built.",
        ),
        (
            Remedy::Extend,
            "To repair a block with \"replace\":false, put only what did not run in a new block \
             of that scene, again with \"replace\":false, and name what exists by its id.",
        ),
        (
            Remedy::Continue,
            "Put only what did not run in a new block. A $ref reaches only its own block, so \
             name what exists by its id.",
        ),
        (
            Remedy::Leave,
            "Leave a scene that has been run again, undone or deleted as it is, unless you are \
             asked to change it.",
        ),
    ];
    let advice = advice.iter().filter(|(remedy, _)| needed.contains(remedy));
    Vec::from_iter(advice.map(|(_, text)| *text)).join(" ")
}

/// An agent's failures that no answer has told it of yet. They are kept in a note.
pub struct Undelivered(Vec<Failure>);

impl Undelivered {
    /// Lets `change` work on those of the transaction's agent.
    pub fn update<T>(
        transaction: &mut Transaction,
        change: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        let agent_id = transaction.agent_id();
        let noted = transaction.state().note(Space::Feedback, agent_id);
        let mut failures = Self(noted.map_or(Ok(Vec::new()), |noted| noted.read())?);
        let count = failures.0.len();
        let value = change(&mut failures);
        match failures.0.len() {
            same if same == count => {}
            0 => transaction.note(Note::forget(Space::Feedback, agent_id)),
            _ => transaction.note(Note::new(Space::Feedback, agent_id, &failures.0)),
        }
        Ok(value)
    }

    pub fn add(&mut self, failure: &Failure) {
        if self.0.len() < MOST_LISTED && !self.0.contains(failure) {
            self.0.push(failure.clone());
        }
    }

    /// Drops those that a run's summary reports.
    pub fn forget_run(&mut self, run: u64) {
        self.0.retain(|failure| failure.run != run);
    }

    /// Drops those of a scene that a clean block has replaced.
    pub fn repair(&mut self, subject: &Subject) {
        self.0.retain(|failure| !failure.is_in(subject));
    }

    /// The text for the model, which is empty if there are none.
    pub fn take(&mut self) -> String {
        let failures = std::mem::take(&mut self.0);
        let list = describe(&failures, failures.len() as u64);
        list.map(|list| list + &advice(&failures))
            .unwrap_or_default()
    }
}
