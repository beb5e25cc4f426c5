//! Finds fenced tool records in a model's raw text. `docs/streams.md` describes the formats.
//!
//! Invariant: no I/O, and no knowledge of tools beyond the caller's [`Policy`]. The same text
//! gives the same events however it is cut, in time linear in its length. A bad record is an
//! event, not an `Err`, and nothing half-written is ever a [`Record`].

mod block;
mod canonical;
mod event;
mod fence;
mod members;
mod parser;
mod prose;
mod reference;
mod scanner;
mod sighting;

#[cfg(test)]
mod tests;

pub use block::is_scene_name;
pub use canonical::Canonical;
pub use event::{Begin, Event, Place, Problem, Record, Skipped, Target};
pub use fence::Format;
pub use parser::{Options, Parser, Policy};
pub use reference::Results;
