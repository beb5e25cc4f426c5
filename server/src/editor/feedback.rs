//! Tells the model what did not run, and the person whether that still matters.
//!
//! Invariant: its size is bounded, however many records fail.

use std::fmt::Write;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::report::counted;
use crate::document::Json;
use crate::error::Result;
use crate::store::{Note, Space, Transaction};
use crate::stream::Format;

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
    /// It is in a block that replaces what it built when it is written again.
    rebuilds: bool,
}

/// The block that a failure is in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub format: Format,
    /// The scene's name, or the clip's id.
    pub name: CompactString,
    /// Such as `Scene "Intro"`.
    pub label: String,
}

/// The failures of one run.
#[derive(Default)]
pub struct Feedback {
    listed: Vec<Failure>,
    total: u64,
    ids_listed: HashSet<String>,
    /// How many are still unrepaired, by their subject if they have one.
    standing: HashMap<Option<Subject>, u64>,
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
        *self.standing.entry(subject.cloned()).or_default() += 1;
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
            rebuilds: subject.is_some_and(|subject| subject.format == Format::Scene),
        });
        true
    }

    pub fn latest(&self) -> Option<&Failure> {
        self.listed.last()
    }

    /// Notes that a block has run to its end with nothing amiss.
    pub fn repair(&mut self, subject: Subject) {
        self.standing.remove(&Some(subject));
    }

    pub fn for_model(&self) -> String {
        match describe(&self.listed, self.total) {
            None => String::new(),
            Some(list) if self.standing.is_empty() => {
                list + "A later block has repaired all of this, so there is nothing to do."
            }
            Some(list) => list + &advice(&self.listed),
        }
    }

    /// For a text that was refused as a whole.
    pub fn for_refused_text(&self) -> String {
        let list = describe(&self.listed, self.total).unwrap_or_default();
        list + "Nothing ran. Fix all of these and send the whole text again."
    }

    pub fn for_person(&self) -> String {
        let count: u64 = self.standing.values().sum();
        if count == 0 {
            return String::new();
        }
        let subjects = self.standing.keys().flatten();
        let mut labels: Vec<_> = subjects.map(|subject| &*subject.label).collect();
        labels.sort_unstable();
        labels.dedup();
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
    failures.first()?;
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
    let mut text = "The other records ran.".to_owned();
    if failures.iter().any(|failure| failure.rebuilds) {
        text += " To repair a scene, write its whole block again under the same name, with the \
                 fixes; that replaces what it built.";
    }
    if failures.iter().any(|failure| !failure.rebuilds) {
        text += " Put what else did not run in a new block. A $ref reaches only its own block, \
                 so name what exists by its id.";
    }
    text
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

    /// The text for the model, which is empty if there are none.
    pub fn take(&mut self) -> String {
        let failures = std::mem::take(&mut self.0);
        let list = describe(&failures, failures.len() as u64);
        list.map(|list| list + &advice(&failures))
            .unwrap_or_default()
    }
}
