//! The scened server as a library. `docs/architecture.md` is the map of these modules.

pub mod document;
pub mod error;
pub mod stream;
pub mod timeline;
