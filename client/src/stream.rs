//! A model's text in, results out, across lost connections.
//!
//! Invariant: the caller sees each event once. A resumed call sends the text again from its
//! start, the server answers with the same events, and those already seen are passed over.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream, Fuse, Stream, StreamExt};
use tokio::sync::oneshot;
use tonic::{Status, Streaming};

use crate::proto::stream_editor_request::Delta;
use crate::proto::stream_editor_response::Event;
use crate::proto::{RunSummary, StreamEditorRequest, StreamEditorResponse};
use crate::retry::{self, Outage};
use crate::{Client, Result, Session};

/// Deltas that are ready together travel in one message, up to this size.
const MESSAGE_BYTES: usize = 16 << 10;

/// The events of a stream. Dropping it cancels the stream, and keeps what has run.
pub struct Run(Fuse<BoxStream<'static, Result<Event>>>);

impl Session {
    /// Runs a model's text as it is generated. The deltas are strings or bytes, cut anywhere.
    ///
    /// The text stays in memory until the [`Run`] ends, to be sent again if the connection is lost.
    ///
    /// ```no_run
    /// use scened_client::proto::stream_editor_response::Event;
    ///
    /// # async fn example(session: scened_client::Session) -> scened_client::Result<()> {
    /// let deltas = tokio_stream::iter(["Here it is:\n```ms-sc", "ene-v1\n{\"op\":\"beg"]);
    /// let mut run = session.stream(deltas).await?;
    /// while let Some(event) = run.next().await? {
    ///     if let Event::Record(record) = event {
    ///         println!("{} {:?}", record.tool, record.status());
    ///     }
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub async fn stream(
        &self,
        deltas: impl Stream<Item = impl Into<Vec<u8>>> + Send + 'static,
    ) -> Result<Run> {
        self.stream_with(StreamEditorRequest::default(), deltas)
            .await
    }

    /// As [`stream`](Self::stream), with the options of `first`, such as `echo_chat`.
    pub async fn stream_with(
        &self,
        mut first: StreamEditorRequest,
        deltas: impl Stream<Item = impl Into<Vec<u8>>> + Send + 'static,
    ) -> Result<Run> {
        (first.session_id, first.agent_id) = (self.session_id.clone(), self.agent_id.clone());
        if self.client.retries() && first.stream_id.is_empty() {
            first.stream_id = retry::new_id();
        }
        let text = Text {
            deltas: deltas.map(|delta| delta.into()).boxed().fuse(),
            bytes: Vec::new(),
            sent: 0,
            keep: self.client.retries(),
            call: 0,
        };
        let mut runner = Box::new(Runner {
            client: self.client.clone(),
            first,
            text: Arc::new(Mutex::new(text)),
            outage: self.client.outage(),
            seen: Position::default(),
        });
        let call = Box::new(runner.open().await?);
        let events = stream::try_unfold(Some((runner, call)), |state| async {
            let Some((mut runner, mut call)) = state else {
                return Ok(None);
            };
            let event = runner.next(&mut call).await?;
            let is_last = matches!(event, Event::Finished(_));
            if is_last {
                // To its end, or the server would count the call as cancelled.
                let _ = call.responses.message().await;
            }
            Ok(Some((event, (!is_last).then_some((runner, call)))))
        });
        Ok(Run(events.boxed().fuse()))
    }
}

impl Run {
    /// `None` after [`Event::Finished`] or an error. It may be cancelled without losing an event.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        self.0.next().await.transpose()
    }

    /// Passes over the remaining events, and returns the summary.
    pub async fn finish(mut self) -> Result<RunSummary> {
        while let Some(event) = self.0.next().await {
            if let Event::Finished(summary) = event? {
                return Ok(summary);
            }
        }
        Err(Status::failed_precondition("the stream's last event has already been read").into())
    }
}

impl Stream for Run {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}

/// What outlives the calls of one run.
struct Runner {
    client: Client,
    first: StreamEditorRequest,
    text: Arc<Mutex<Text>>,
    outage: Outage,
    seen: Position,
}

struct Call {
    responses: Streaming<StreamEditorResponse>,
    received: Position,
    /// Dropping the responses alone would leave the text flowing.
    _sending: oneshot::Sender<()>,
}

/// A place among a text's events. Chat is counted in bytes, since it is cut as the text was.
#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    events: u64,
    chat_bytes: usize,
}

impl Runner {
    async fn open(&mut self) -> Result<Call> {
        loop {
            let call = lock(&self.text)?.rewind();
            let text = self.text.clone();
            let rest = stream::poll_fn(move |context| match lock(&text) {
                Ok(mut text) if text.call == call => text.poll_message(context),
                _ => Poll::Ready(None),
            });
            let (_sending, dropped) = oneshot::channel();
            let requests = stream::iter([self.first.clone()]).chain(rest);
            let mut stub = self.client.editor();
            match stub.stream_editor(requests.take_until(dropped)).await {
                Ok(responses) => {
                    return Ok(Call {
                        responses: responses.into_inner(),
                        received: Position::default(),
                        _sending,
                    });
                }
                Err(status) => self.outage.wait_out(status).await?,
            }
        }
    }

    async fn next(&mut self, call: &mut Call) -> Result<Event> {
        loop {
            let response = call.responses.message().await;
            match response.and_then(|response| response.ok_or_else(retry::cut_short)) {
                // An event that only a newer server knows decodes as none.
                Ok(StreamEditorResponse { event: None }) => {}
                Ok(StreamEditorResponse { event: Some(event) }) => {
                    if let Some(event) = self.unseen(event, &mut call.received) {
                        self.seen = call.received;
                        self.outage.end();
                        return Ok(event);
                    }
                    if call.received == self.seen {
                        self.outage.reopened();
                    }
                }
                Err(status) => {
                    self.outage.wait_out(status).await?;
                    // Boxed, since this is rare, and the future for each event would hold it.
                    *call = Box::pin(self.open()).await?;
                }
            }
        }
    }

    /// Counts an event, and returns what the caller has not seen of it.
    fn unseen(&mut self, event: Event, received: &mut Position) -> Option<Event> {
        if let Event::Chat(mut chat) = event {
            let known = self.seen.chat_bytes.saturating_sub(received.chat_bytes);
            received.chat_bytes += chat.len();
            chat.drain(..chat.floor_char_boundary(known));
            return (!chat.is_empty()).then_some(Event::Chat(chat));
        }
        if let Event::Started(started) = &event {
            // The server forgets the step of a stream that is lost before its first record.
            self.first.step_id.clone_from(&started.step_id);
        }
        received.events += 1;
        (received.events > self.seen.events).then_some(event)
    }
}

/// The text so far, and the source of the rest.
struct Text {
    deltas: Fuse<BoxStream<'static, Vec<u8>>>,
    bytes: Vec<u8>,
    /// How many of the bytes the latest call has sent.
    sent: usize,
    keep: bool,
    /// Only the latest call may poll the deltas, since they wake only their last reader.
    call: u64,
}

impl Text {
    /// Starts over for a new call, and returns its number.
    fn rewind(&mut self) -> u64 {
        (self.call, self.sent) = (self.call + 1, 0);
        self.call
    }

    fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Option<StreamEditorRequest>> {
        if !self.keep && self.sent == self.bytes.len() {
            self.bytes.clear();
            self.sent = 0;
        }
        // Bounded by their number too, as deltas may be empty.
        for _ in 0..MESSAGE_BYTES {
            let unsent = self.bytes.len() - self.sent;
            if unsent >= MESSAGE_BYTES {
                break;
            }
            match self.deltas.poll_next_unpin(context) {
                Poll::Ready(Some(delta)) => self.bytes.extend(delta),
                _ if unsent > 0 => break,
                Poll::Ready(None) => return Poll::Ready(None),
                Poll::Pending => return Poll::Pending,
            }
        }
        let start = self.sent;
        self.sent = self.bytes.len().min(start + MESSAGE_BYTES);
        Poll::Ready(Some(StreamEditorRequest {
            delta: Some(Delta::Data(self.bytes[start..self.sent].to_vec())),
            ..Default::default()
        }))
    }
}

fn lock(text: &Mutex<Text>) -> Result<std::sync::MutexGuard<'_, Text>, Status> {
    (text.lock()).map_err(|_| Status::cancelled("the stream of deltas panicked"))
}
