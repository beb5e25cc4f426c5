//! End-to-end tests: the real binary, driven through the client crate.

#[path = "../support/daemon.rs"]
mod daemon;
mod helpers;

mod cli;
mod client;
mod concurrency;
mod crash;
mod demo;
mod editor;
mod embedding;
mod formats;
mod history;
mod limits;
mod model;
mod nexus;
mod operations;
mod patches;
mod render;
mod scenes;
mod sessions;
mod storage;
mod watch;
