//! The scened server as a library. `docs/architecture.md` is the map of these modules.

pub mod api;
pub mod cli;
pub mod document;
pub mod editor;
pub mod error;
pub mod id;
pub mod journal;
pub mod metrics;
pub mod render;
pub mod store;
pub mod stream;
pub mod timeline;
