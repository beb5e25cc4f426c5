//! The network face of the store: gRPC handlers decode, call and encode.
//!
//! Invariant: protobuf types stop here, and errors become statuses in one place.

mod decode;
mod editor;
mod encode;
mod json;
mod scene_service;
mod server;
mod status;
mod watch;
mod workers;

pub use server::{Config, Server};
