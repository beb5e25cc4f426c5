//! `scened stream`.

use std::io::{self, Read};
use std::thread;

use clap::Args;
use scened_client::Session;
use scened_proto::stream_editor_response::Event;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;

use super::options::{Scope, scoped};
use super::{Action, Failure, Output, Result, events, output};

const READ_BYTES: usize = 16 << 10;

#[derive(Args)]
pub struct Stream {
    /// Print the prose as it arrives and each block as one line, in place of the records that ran
    #[arg(long)]
    chat: bool,

    /// Go on from an earlier run of the same text under this id, running no record twice
    #[arg(long, value_name = "ID")]
    stream_id: Option<String>,

    #[command(flatten)]
    scope: Scope,
}

impl Action for Stream {
    async fn run(self, session: Session, output: &Output) -> Result<()> {
        let first = scoped!(
            self.scope,
            StreamEditorRequest {
                echo_chat: self.chat,
                stream_id: self.stream_id.unwrap_or_default(),
            }
        );
        let (deltas, mut read_error) = read_input();
        let mut run = session.stream_with(first, deltas).await?;
        let (mut has_fatal_problem, mut has_quoted_records) = (false, false);
        while let Some(event) = run.next().await? {
            match &event {
                _ if output.json || !self.chat => events::print(&event, output)?,
                Event::Chat(text) => output.prose(text)?,
                _ => note_problem(&event),
            }
            match event {
                Event::Problem(problem) => {
                    has_fatal_problem |= problem.fatal;
                    has_quoted_records |= problem.reason == "QUOTED_RECORD";
                }
                Event::Finished(summary) => {
                    if let Ok(error) = read_error.try_recv() {
                        return Err(Failure::io("cannot read standard input", error));
                    }
                    // Beside a block that ran, they are only an example.
                    let is_misfenced = has_quoted_records && summary.executed == 0;
                    events::verdict(&summary, has_fatal_problem || is_misfenced)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Keeps what went wrong out of the chat, but in view.
fn note_problem(event: &Event) {
    let problem = match event {
        Event::Record(record) => record.problem.as_ref(),
        Event::Problem(problem) => Some(problem),
        _ => None,
    };
    if let Some(problem) = problem {
        output::note(output::plain(&problem.message));
    }
}

/// Standard input as it arrives, and the error that ended it early, if any.
fn read_input() -> (ReceiverStream<Vec<u8>>, oneshot::Receiver<io::Error>) {
    let (deltas, receiver) = mpsc::channel(4);
    let (failed, read_error) = oneshot::channel();
    thread::spawn(move || {
        let mut buffer = [0; READ_BYTES];
        for read in 0_u64.. {
            match io::stdin().read(&mut buffer) {
                Ok(0) => return,
                // The server passes over bad bytes in prose, so it would find no block in UTF-16.
                Ok(count) if read == 0 && buffer[..count].contains(&0) => {
                    let message = "it has NUL bytes, so it is not text in UTF-8; save it as UTF-8";
                    return drop(failed.send(io::Error::new(io::ErrorKind::InvalidData, message)));
                }
                Ok(count) if deltas.blocking_send(buffer[..count].to_vec()).is_ok() => {}
                Ok(_) => return,
                Err(error) => return drop(failed.send(error)),
            }
        }
    });
    (ReceiverStream::new(receiver), read_error)
}
