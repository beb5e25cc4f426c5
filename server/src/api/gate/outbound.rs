//! A response's body on its way out: weighed, and ended when its token expires.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body as _, Frame};
use tokio::time::Sleep;
use tonic::Status;
use tonic::body::Body;

use super::{Call, Outcome, SMALL_BYTES};
use crate::api::access::{self, Need};
use crate::api::caps::Share;
use crate::error::{Code, Error, Result};

pub(super) struct Outbound {
    body: Body,
    call: Arc<Call>,
    outcome: Outcome,
    expiry: Option<Pin<Box<Sleep>>>,
    _seat: Option<Share>,
}

/// Bytes that count as in flight until the connection has sent them.
struct Charged {
    data: Bytes,
    _share: Share,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

impl Outbound {
    pub fn new(body: Body, call: Arc<Call>, outcome: Outcome, seat: Option<Share>) -> Self {
        // A unary call has had its effect by now, so its answer always goes out.
        let token = call.token.as_ref().filter(|_| call.rpc.answers_with_stream);
        let expiry = token.map(|token| token.expiry);
        Self {
            body,
            call,
            outcome,
            expiry: expiry.map(|expiry| Box::pin(tokio::time::sleep_until(expiry))),
            _seat: seat,
        }
    }

    fn charge(&self, data: Bytes) -> Result<Bytes> {
        if data.len() <= SMALL_BYTES {
            return Ok(data);
        }
        let cap = &self.call.gate.0.bytes;
        let _share = match self.call.rpc.need {
            // Not an answer to the request, but a reason for a watch to come back.
            Need::Read if self.call.rpc.answers_with_stream => cap
                .take(data.len())
                .map_err(|busy| Error::new(Code::Unavailable, busy.reason(), busy.message()))?,
            Need::Read => cap.take(data.len())?,
            // A refusal would say that nothing has changed.
            _ => cap.force(data.len()),
        };
        Ok(Bytes::from_owner(Charged { data, _share }))
    }

    /// Drops the handler's stream, whose frames end between messages, and says why.
    fn cut(&mut self, error: Error) -> Result<Frame<Bytes>, Status> {
        (self.body, self.expiry) = (Body::empty(), None);
        let mut trailers = Default::default();
        Status::from(error).add_header(&mut trailers)?;
        Ok(Frame::trailers(trailers))
    }

    fn next(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let expiry = self.expiry.as_mut();
        if expiry.is_some_and(|expiry| expiry.as_mut().poll(context).is_ready()) {
            return Poll::Ready(Some(self.cut(access::expired())));
        }
        let frame = {
            let _entered = self.call.span.enter();
            ready!(Pin::new(&mut self.body).poll_frame(context)?)
        };
        Poll::Ready(frame.map(|frame| {
            match frame.into_data() {
                Ok(data) => self
                    .charge(data)
                    .map(Frame::data)
                    .or_else(|it| self.cut(it)),
                Err(trailers) => Ok(trailers),
            }
        }))
    }
}

impl http_body::Body for Outbound {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(self.next(context)?);
        if let Some(trailers) = frame.as_ref().and_then(Frame::trailers_ref) {
            self.outcome.note(trailers);
            self.expiry = None;
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
