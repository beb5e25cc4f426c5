//! The typed timeline.
