//! What a run tells its caller. The protos describe each field.

use std::sync::{Arc, LazyLock};

use compact_str::CompactString;
use prometheus::IntCounter;
use serde::{Deserialize, Serialize};

use crate::document::Raw;
use crate::error::Error;
use crate::metrics;
use crate::stream::{self, Place};
use crate::timeline::Entities;

/// No input can make a message longer than this.
const MESSAGE_BYTES: usize = 4000;

/// One event of a run.
#[derive(Clone, Debug)]
pub enum Output {
    Started { step_id: CompactString },
    BlockStarted(Box<BlockSummary>),
    Record(RecordResult),
    Problem(Problem),
    BlockFinished(Box<BlockSummary>),
    Chat(String),
    Finished(RunSummary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Executed,
    Failed,
    Skipped,
}

impl Status {
    /// Adds one record to the metrics.
    pub(super) fn count(self) {
        static COUNTERS: LazyLock<[IntCounter; 3]> = LazyLock::new(|| {
            ["executed", "failed", "skipped"].map(|it| metrics::RECORDS.with_label_values(&[it]))
        });
        COUNTERS[self as usize].inc();
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordResult {
    pub block: u32,
    pub seq: u64,
    #[serde(rename = "ref")]
    pub name: CompactString,
    pub tool: CompactString,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Raw<Arc<str>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Box<Problem>>,
    #[serde(default, skip_serializing_if = "Entities::is_empty")]
    pub created: Entities,
    pub revision: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub reason: CompactString,
    pub message: String,
    pub fatal: bool,
    pub block: u32,
    pub seq: u64,
    pub line: u64,
    pub path: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BlockSummary {
    pub block: u32,
    pub format: CompactString,
    pub scene: CompactString,
    pub composition_id: CompactString,
    pub document_id: CompactString,
    #[serde(flatten)]
    pub counts: Counts,
    pub removed: Entities,
    pub created: Entities,
    pub overwritten: Entities,
    pub complete: bool,
    pub chat_line: String,
    pub entities_truncated: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub executed: u32,
    pub failed: u32,
    pub skipped: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub step_id: CompactString,
    #[serde(flatten)]
    pub counts: Counts,
    pub revision: u64,
    pub feedback: String,
    pub warning: String,
}

/// All that became of a complete text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub accepted: bool,
    pub problems: Vec<Problem>,
    pub records: Vec<RecordResult>,
    pub blocks: Vec<BlockSummary>,
    pub summary: RunSummary,
    pub records_truncated: bool,
    pub truncated: bool,
}

impl From<stream::Problem> for Problem {
    fn from(
        stream::Problem {
            place,
            error,
            fatal,
        }: stream::Problem,
    ) -> Self {
        let cut = |text: &str| text[..text.floor_char_boundary(MESSAGE_BYTES)].to_owned();
        Self {
            reason: error.reason().into(),
            message: cut(error.message()),
            fatal,
            block: place.block,
            seq: place.seq,
            line: place.line,
            path: cut(error.detail("path").unwrap_or_default()),
        }
    }
}

impl Problem {
    /// Why a well-formed record failed. That stops no other record, so it is not fatal.
    pub(super) fn failure(place: Place, error: Error) -> Box<Self> {
        Box::new(stream::Problem::note(place, error).into())
    }

    pub(super) fn fatal(place: Place, error: Error) -> Self {
        stream::Problem::fatal(place, error).into()
    }

    /// Like its siblings below, at least its size in an answer.
    pub(super) fn size(&self) -> usize {
        32 + self.reason.len() + self.message.len() + self.path.len()
    }
}

impl RecordResult {
    pub(super) fn size(&self) -> usize {
        let result = self.result.as_ref().map_or(0, |result| result.get().len());
        let problem = self.problem.as_ref().map_or(0, |problem| problem.size());
        32 + self.name.len() + self.tool.len() + result + problem + size_of_ids(&self.created)
    }
}

impl BlockSummary {
    pub(super) fn size(&self) -> usize {
        let names = self.scene.len() + self.composition_id.len() + self.document_id.len();
        let ids = [&self.removed, &self.created, &self.overwritten].map(size_of_ids);
        64 + names + self.chat_line.len() + ids.iter().sum::<usize>()
    }

    /// Leaves out the ids that do not fit in `room` bytes, the least telling ones first.
    pub(super) fn fit(&mut self, mut room: usize) {
        for entities in [&mut self.overwritten, &mut self.created, &mut self.removed] {
            for ids in [
                &mut entities.tracks,
                &mut entities.markers,
                &mut entities.clips,
            ] {
                ids.retain(|id| {
                    room = room.saturating_sub(id.len() + ID_FRAMING);
                    room > 0
                });
            }
        }
        self.entities_truncated |= room == 0;
    }
}

const ID_FRAMING: usize = 3;

fn size_of_ids(entities: &Entities) -> usize {
    entities.ids().map(|id| id.len() + ID_FRAMING).sum()
}

impl Counts {
    pub(super) fn add(&mut self, status: Status) {
        let count = match status {
            Status::Executed => &mut self.executed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
        };
        *count = count.saturating_add(1);
    }

    pub(super) fn not_run(self) -> u64 {
        u64::from(self.failed) + u64::from(self.skipped)
    }
}

/// "1 step", "2 steps".
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
