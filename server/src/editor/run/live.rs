//! A run on text that is still being written.
//!
//! The run has tasks of its own, since a response that its client does not read is never
//! polled, and must not be waiting for a turn. It hands its batches over a short queue, and
//! stops reading text while that is full.

use std::future::pending;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Stream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use tokio::sync::{Mutex, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::ledger::{Hold, Ledger};
use super::open::{Entry, resumed_elsewhere};
use super::runner::{Mode, Runner};
use super::slices::Slices;
use super::{Batch, Driver};
use crate::editor::feedback::Undelivered;
use crate::editor::{Editor, Output, Scope};
use crate::error::{Error, Result};
use crate::id;
use crate::store::{self, Session};
use crate::stream::Event;

/// How many slices may have run before their results are sent. Enough to keep working
/// through a slow sync.
const QUEUED_BATCHES: usize = 8;

/// How long a call that has to end waits for the results of what is running.
const LAST_RESULTS: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct StreamOptions {
    /// Empty if the stream cannot be resumed.
    pub stream_id: String,
    pub echo_chat: bool,
}

impl Editor {
    /// Runs `text` as it comes. Each output is durable, and dropping them ends the run. An
    /// error in `text` ends it too, and is passed on.
    pub fn stream<E: From<Error> + Send + 'static>(
        &self,
        scope: Scope,
        StreamOptions {
            stream_id,
            echo_chat,
        }: StreamOptions,
        text: BoxStream<'static, Result<Vec<u8>, E>>,
    ) -> Result<impl Stream<Item = Result<Output, E>> + Send + use<E>> {
        id::check_label("stream_id", &stream_id)?;
        let scope = scope.settled()?;
        let session = self.store.session(&scope.session_id)?;
        let key = (!stream_id.is_empty()).then(|| format!("stream:{stream_id}"));
        let entry = key.as_ref().map(|key| {
            let (entry, previous) = self.open_runs.enter(&scope.session_id, key);
            previous.inspect(|previous| previous.replaced.cancel());
            entry
        });
        let (sender, mut batches) = mpsc::channel(QUEUED_BATCHES);
        let (parser, limits) = (self.parser(&scope, echo_chat), self.store.rules().limits);
        let task = tokio::spawn(async move {
            let ledger = match key {
                Some(key) => {
                    let turn = session.clone().turn().await?;
                    entry.as_ref().map_or(Ok(()), Entry::check)?;
                    if sender.is_closed() {
                        // Its caller has left, and may have resumed on another server.
                        return Ok(());
                    }
                    Ledger::resumable(scope, turn, key).await?
                }
                None => {
                    if session.is_shared() {
                        // Or a deletion made elsewhere long ago would end it once it is noticed.
                        session.clone().look().await?;
                    }
                    Ledger::new(scope)
                }
            };
            let step_id = ledger.scope.step_id.clone();
            let runner = Runner::new(ledger, Mode::Live { echo_chat }, limits);
            let mut driver = Driver::new(session, runner, entry);
            driver.batch.outputs.push(Output::Started { step_id });
            driver.serve(Slices::new(text, parser), sender).await
        });

        let outputs = stream::poll_fn(move |context| batches.poll_recv(context))
            .then(|Batch { ticket, outputs }| async move {
                ticket.durable().await?;
                Ok::<_, E>(stream::iter(outputs).map(Ok))
            })
            .try_flatten();
        let ending = task.into_stream().filter_map(|ending| async {
            let ending = ending.unwrap_or_else(|panic| Err(store::interrupted(panic).into()));
            ending.err().map(Err)
        });
        Ok(outputs.chain(ending))
    }
}

/// Ends a call that is waiting for text, once a call to another server has resumed its run.
async fn lost_hold(session: Arc<Session>, hold: Option<Hold>) -> Error {
    let (mut ends, mut checked) = (session.ends(), 0);
    while let Some(hold) = &hold
        && ends.changed().await.is_ok()
    {
        let has_moved = *ends.borrow() > checked;
        // While the journal cannot be reached, nothing can run anywhere.
        if has_moved && let Ok(turn) = session.clone().look().await {
            match hold.check(turn.state()) {
                Ok(()) => checked = turn.state().position(),
                Err(error) => return error,
            }
        }
    }
    pending().await
}

impl Driver {
    async fn serve<E: From<Error> + Send + 'static>(
        self,
        slices: Slices<E>,
        sender: mpsc::Sender<Batch>,
    ) -> Result<(), E> {
        let lifetime = self.lifetime.clone();
        let signals = self.entry.as_ref().map(|entry| entry.signals.clone());
        let replaced = async {
            match &signals {
                Some(signals) => signals.replaced.cancelled().await,
                None => pending().await,
            }
        };
        let lost = lost_hold(self.session.clone(), self.hold.clone());
        let unreported = Arc::new(Mutex::new(()));
        let following = self.follow(slices, sender.clone(), unreported.clone());
        // A task apart, so that a delta does not have all of these looked at.
        let mut following = AbortOnDropHandle::new(tokio::spawn(following));
        tokio::select! {
            biased;
            () = replaced => Err(resumed_elsewhere().into()),
            error = lifetime.ended() => {
                let _ = tokio::time::timeout(LAST_RESULTS, unreported.lock()).await;
                Err(error.into())
            }
            outcome = &mut following => outcome.map_err(store::interrupted)?,
            error = lost => Err(error.into()),
            () = sender.closed() => Ok(()),
        }
    }

    /// Holds `unreported` from running records until their results are handed over.
    async fn follow<E: From<Error>>(
        mut self,
        mut slices: Slices<E>,
        sender: mpsc::Sender<Batch>,
        unreported: Arc<Mutex<()>>,
    ) -> Result<(), E> {
        self.hand_over(&sender).await;
        while let Some(slice) = slices.next().await? {
            if sender.is_closed() {
                return Ok(());
            }
            let _unreported = unreported.lock().await;
            let outcome = self.work(slice, &mut slices).await;
            self.hand_over(&sender).await;
            outcome?;
        }

        // A cancelled call ends its text as a finished one does, but its outputs are dropped.
        tokio::task::yield_now().await;
        if sender.is_closed() {
            return Ok(());
        }
        let _unreported = unreported.lock().await;
        let finished = self.finish(slices.finish()).await;
        self.hand_over(&sender).await;
        Ok(finished?)
    }

    async fn hand_over(&mut self, sender: &mpsc::Sender<Batch>) {
        if !self.batch.outputs.is_empty() {
            // If nobody is there to read it, the run is interrupted.
            let _ = sender.send(take(&mut self.batch)).await;
        }
    }

    async fn finish(&mut self, last: Vec<Event>) -> Result<()> {
        self.advance(last).await?;
        let summary = self.conclude(|runner, transaction| {
            let run_id = runner.ledger.run_id;
            Undelivered::update(transaction, |undelivered| undelivered.forget_run(run_id))?;
            Ok(runner.summary(transaction.revision()))
        });
        let summary = summary.await?;
        self.batch.outputs.push(Output::Finished(summary));
        Ok(())
    }
}
