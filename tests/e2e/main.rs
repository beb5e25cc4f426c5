//! End-to-end tests: the real binary, driven through the client crate.

#[path = "../support/daemon.rs"]
mod daemon;
mod helpers;

mod scenes;
