//! The tool boundary: every stream record and every call goes through one registry, one
//! policy and one audit trail.
//!
//! Invariant: the editor has no storage of its own. Timelines and stored streams are scenes,
//! and steps, resume points and undelivered feedback are notes in the commits they belong to.

mod answers;
mod call;
mod compositions;
mod feedback;
mod look;
mod protocol;
mod rendering;
mod report;
mod run;
mod scope;
mod stored;
mod tools;
mod undo;

use std::sync::Arc;

pub use call::Answer;
pub use look::only_reads;
pub use protocol::Protocol;
pub use report::{BlockSummary, Output, Problem, RecordResult, Report, RunSummary, Status};
pub use run::{Source, StreamOptions};
pub use scope::Scope;
pub use stored::StreamListing;
pub use tools::{Tool, tools};
pub use undo::{Direction, Reversal};

use crate::store::{Rules, Store};

/// A handle to the editor; clones share it.
#[derive(Clone)]
pub struct Editor {
    store: Store,
    /// The most bytes that one stream record may take.
    record_limit: usize,
    open_runs: Arc<run::OpenRuns>,
}

impl Editor {
    /// The store must have the editor's [`rules`].
    pub fn new(store: Store, record_limit: usize) -> Self {
        Self {
            store,
            record_limit,
            open_runs: Arc::default(),
        }
    }
}

/// The store's default rules, with the editor's two schemas.
pub fn rules() -> Rules {
    let mut rules = Rules::default();
    rules.add_schema(crate::timeline::SCHEMA, compositions::TimelineSchema);
    rules.add_schema(stored::SCHEMA, stored::StreamSchema);
    rules
}
