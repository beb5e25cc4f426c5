//! The network face of the store: gRPC handlers decode, call and encode.
//!
//! Invariant: protobuf types stop here, errors become statuses in one place, and every call
//! of every protocol reaches its handler through the [`Gate`].

mod access;
mod caps;
mod config;
mod connection;
mod decode;
mod editor;
mod encode;
mod gate;
mod health;
mod json;
mod mcp;

mod scene_service;
mod server;
mod service;
mod socket;
mod status;
mod tls;
mod watch;
mod web;
mod workers;

pub use access::Secret;
pub use config::Config;
pub use gate::Gate;
pub use mcp::Mcp;
pub use server::Server;
pub use service::Service;
pub use tls::Tls;
pub use web::AllowedOrigin;
