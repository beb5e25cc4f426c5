//! The subcommands that call a server: one file each, on the Rust client.
//!
//! Invariant: standard output holds only the result, and with `--json` only JSON, a value a line.

mod compact;
mod create;
mod delete;
mod events;
mod export;
mod failure;
mod fork;
mod get;
mod history;
mod input;
mod list;
mod mcp;
mod options;
mod output;
mod patch;
mod protocol;
mod render;
mod revert;
mod run;
mod sessions;
mod stream;
mod tool;
mod undo;
mod watch;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use scened_client::Session;

use failure::{Failure, Result};
use options::Remote;
use output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Create a scene, and print its id
    Create(Call<create::Create>),
    /// Change a scene's content
    Patch(Call<patch::Patch>),
    /// Print a scene's content
    Get(Call<get::Get>),
    /// List a session's scenes
    List(Call<list::List>),
    /// Delete a scene, or a whole session
    Delete(Call<delete::Delete>),
    /// List a scene's changes
    History(Call<history::History>),
    /// Print a session's changes as they happen
    Watch(Call<watch::Watch>),
    /// Run a model's text from standard input, as it arrives
    Stream(Call<stream::Stream>),
    /// Check a complete text, and run it
    Run(Call<run::Run>),
    /// Call a tool, or list them all
    Tool(Call<tool::Tool>),
    /// Take back a stream, a run or a tool call
    Undo(Call<undo::Reverse<true>>),
    /// Bring back a step that was undone
    Redo(Call<undo::Reverse<false>>),
    /// Print the prompt that teaches a model a stream format
    Protocol(Call<protocol::Protocol>),
    /// Draw one frame of a timeline, as PNG or SVG
    Render(Call<render::Render>),
    /// Write a timeline as GIF, MIDI or OpenTimelineIO
    Export(Call<export::Export>),
    /// List the sessions
    Sessions(Call<sessions::Sessions>),
    /// Copy a session
    Fork(Call<fork::Fork>),
    /// Put a scene or a session back as it was
    Revert(Call<revert::Revert>),
    /// Drop a session's old history, for good
    Compact(Call<compact::Compact>),
    /// Serve the Model Context Protocol on standard input and output
    Mcp(mcp::Mcp),
}

impl Command {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Create(call) => call.run(),
            Self::Patch(call) => call.run(),
            Self::Get(call) => call.run(),
            Self::List(call) => call.run(),
            Self::Delete(call) => call.run(),
            Self::History(call) => call.run(),
            Self::Watch(call) => call.run(),
            Self::Stream(call) => call.run(),
            Self::Run(call) => call.run(),
            Self::Tool(call) => call.run(),
            Self::Undo(call) => call.run(),
            Self::Redo(call) => call.run(),
            Self::Protocol(call) => call.run(),
            Self::Render(call) => call.run(),
            Self::Export(call) => call.run(),
            Self::Sessions(call) => call.run(),
            Self::Fork(call) => call.run(),
            Self::Revert(call) => call.run(),
            Self::Compact(call) => call.run(),
            Self::Mcp(mcp) => execute(mcp.run(), false),
        }
    }
}

/// What a subcommand does once it is connected.
pub trait Action: Args {
    async fn run(self, session: Session, output: &Output) -> Result<()>;
}

#[derive(Args)]
pub struct Call<A: Action> {
    #[command(flatten)]
    action: A,

    /// Print JSON, a value a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    remote: Remote,
}

impl<A: Action> Call<A> {
    fn run(self) -> ExitCode {
        let work = async {
            let session = self.remote.session(self.remote.connect().await?, "cli");
            self.action.run(session, &Output::new(self.json)).await
        };
        execute(work, self.json)
    }
}

fn execute(work: impl Future<Output = Result<()>>, json: bool) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime = runtime.map_err(|error| Failure::io("cannot start", error));
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(work);
        // A read of standard input may still be waiting, and cannot be cancelled.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            failure.report(json);
            ExitCode::FAILURE
        }
    }
}
