//! A request's body on its way to a handler: weighed, and held until it has been checked.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::{Bytes, BytesMut};
use http_body::Frame;
use tokio::time::{Instant, Sleep};
use tonic::Status;
use tonic::body::Body;

use super::{Call, SMALL_BYTES};
use crate::api::access::{self, Need};
use crate::error::{Code, Error, Result};

/// Before each gRPC message: a flag for compression, which is refused, and its length.
const PREFIX_BYTES: usize = 5;

/// The longest id that is valid, and so worth logging whole.
const LOGGED_BYTES: usize = 256;

pub(super) struct Inbound {
    body: Body,
    call: Arc<Call>,
    /// All that has arrived, while the first message is still to be looked at.
    held: Option<BytesMut>,
    prefix: [u8; PREFIX_BYTES],
    /// How much of the current message has arrived, its prefix included.
    arrived: usize,
    /// Runs while the sender owes more.
    stall: Option<Pin<Box<Sleep>>>,
}

impl Inbound {
    pub fn new(body: Body, call: Arc<Call>) -> Self {
        // A stranger's message is never held, so that its own small limit applies at once.
        let is_logged = !call.span.is_disabled() && call.rpc.need != Need::Nothing;
        let must_look = call.token.is_some() || is_logged;
        Self {
            body,
            call,
            held: must_look.then(BytesMut::new),
            prefix: [0; PREFIX_BYTES],
            arrived: 0,
            stall: None,
        }
    }

    /// What the handler may see, now that `data` has arrived.
    fn receive(&mut self, data: Bytes) -> Result<Option<Bytes>> {
        self.stall = None;
        if self
            .call
            .token
            .as_ref()
            .is_some_and(|token| token.expiry <= Instant::now())
        {
            return Err(access::expired());
        }
        self.weigh(&data)?;
        let Some(held) = &mut self.held else {
            return Ok(Some(data));
        };
        held.extend_from_slice(&data);
        let first = held.split_first_chunk();
        let Some(message) = first.and_then(|(prefix, rest)| rest.get(..length(prefix))) else {
            return Ok(None);
        };
        self.call.look_at(message)?;
        Ok(self.held.take().map(BytesMut::freeze))
    }

    /// Gives up on a sender that stops partway, since it holds bytes and a connection.
    fn poll_stall(&mut self, context: &mut Context<'_>) -> Poll<Error> {
        if self.call.rpc.reads_a_stream && self.arrived == 0 {
            return Poll::Pending;
        }
        let patience = self.call.gate.0.patience;
        let stall = self
            .stall
            .get_or_insert_with(|| Box::pin(tokio::time::sleep(patience)));
        ready!(stall.as_mut().poll(context));
        let message = format!("no more of the request came for {patience:?}; send it again");
        Poll::Ready(Error::new(Code::Unavailable, "REQUEST_STALLED", message))
    }

    /// Follows the framing, and charges the bytes of a large message until the next begins.
    fn weigh(&mut self, mut data: &[u8]) -> Result<()> {
        let share = &self.call.request_bytes;
        while !data.is_empty() {
            let taken;
            if let Some(missing @ [_, ..]) = self.prefix.get_mut(self.arrived..) {
                taken = missing.len().min(data.len());
                missing[..taken].copy_from_slice(&data[..taken]);
                if taken < missing.len() {
                    self.arrived += taken;
                    break;
                }
                share.release();
                self.call.expect(length(&self.prefix))?;
            } else {
                let length = length(&self.prefix);
                taken = (PREFIX_BYTES + length - self.arrived).min(data.len());
                if length > SMALL_BYTES {
                    share.grow(taken)?;
                }
            }
            self.arrived = (self.arrived + taken) % (PREFIX_BYTES + length(&self.prefix));
            data = &data[taken..];
        }
        Ok(())
    }
}

fn length(&[_, length @ ..]: &[u8; PREFIX_BYTES]) -> usize {
    u32::from_be_bytes(length) as usize
}

impl Call {
    /// Refuses a message by its length alone, so that its sender need not finish.
    fn expect(&self, bytes: usize) -> Result<()> {
        let limit = self.gate.0.max_request_bytes;
        if bytes > limit {
            let message = format!(
                "the request has {bytes} bytes, and the limit is {limit}; send it in parts"
            );
            let error = Error::new(Code::ResourceExhausted, "REQUEST_TOO_LARGE", message);
            return Err(error.with("limit", limit));
        }
        if bytes > SMALL_BYTES {
            self.request_bytes.check_room(bytes)?;
        }
        Ok(())
    }

    fn look_at(&self, first_message: &[u8]) -> Result<()> {
        let names = self.rpc.names(first_message)?;
        let ids = [
            ("session", names.session),
            ("agent", names.agent),
            ("request", names.request),
        ];
        for (field, id) in ids.into_iter().filter(|(_, id)| !id.is_empty()) {
            self.span
                .record(field, &id[..id.floor_char_boundary(LOGGED_BYTES)]);
        }
        let check = |token: &access::Token| token.check(self.rpc.need, names.session, names.tool);
        self.token.as_ref().map_or(Ok(()), check)
    }
}

impl http_body::Body for Inbound {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        loop {
            let frame = Pin::new(&mut self.body).poll_frame(context)?;
            let received = match frame.map(|frame| frame.map(Frame::into_data)) {
                Poll::Pending => Err(ready!(self.poll_stall(context))),
                Poll::Ready(Some(Ok(data))) => self.receive(data),
                _ if self.arrived > 0 => {
                    let message = "the request ends in the middle of a message";
                    Err(Error::invalid("MALFORMED_REQUEST", message))
                }
                Poll::Ready(end) => return Poll::Ready(end.and_then(Result::err).map(Ok)),
            };
            match received {
                Ok(None) => {}
                Ok(Some(data)) => return Poll::Ready(Some(Ok(Frame::data(data)))),
                Err(error) => {
                    // Nothing more gets through, whether or not the handler asks again.
                    (self.body, self.arrived) = (Body::empty(), 0);
                    return Poll::Ready(Some(Err(error.into())));
                }
            }
        }
    }
}
