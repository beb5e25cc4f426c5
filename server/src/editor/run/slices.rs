//! Text as it arrives, parsed into the events that one turn works through.

use std::future::poll_fn;
use std::mem::take;
use std::task::{Context, Poll, Waker};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use super::SLICE_BYTES;
use crate::stream::{Event, Parser};

#[derive(Default)]
pub struct Slice {
    pub events: Vec<Event>,
    bytes: usize,
}

impl Slice {
    /// Whether more text was waiting than a turn takes.
    pub fn is_full(&self) -> bool {
        self.bytes >= SLICE_BYTES
    }
}

pub struct Slices<E> {
    text: BoxStream<'static, Result<Vec<u8>, E>>,
    parser: Parser,
    /// The latest delta, and how much of it the parser has had.
    delta: (Vec<u8>, usize),
    next: Slice,
    ending: Option<Result<(), E>>,
}

impl<E> Slices<E> {
    pub fn new(text: BoxStream<'static, Result<Vec<u8>, E>>, parser: Parser) -> Self {
        Self {
            text,
            parser,
            delta: Default::default(),
            next: Slice::default(),
            ending: None,
        }
    }

    /// Waits until the text completes an event or fills a slice. An error in the text comes after
    /// all that was before it. Nothing is lost if the wait is given up.
    pub async fn next(&mut self) -> Result<Option<Slice>, E> {
        poll_fn(|context| {
            self.fill(context);
            if !self.next.events.is_empty() || self.next.is_full() {
                return Poll::Ready(Ok(Some(take(&mut self.next))));
            }
            let ending = self.ending.take();
            ending.map_or(Poll::Pending, |ending| Poll::Ready(ending.map(|()| None)))
        })
        .await
    }

    /// Parses what has arrived of the next slice.
    pub fn read_ahead(&mut self) {
        self.fill(&mut Context::from_waker(Waker::noop()));
    }

    /// The events that the end of the text completes.
    pub fn finish(mut self) -> Vec<Event> {
        self.parser.finish();
        self.parser.collect()
    }

    /// Deltas that have already arrived share a slice, and so a turn and a sync.
    fn fill(&mut self, context: &mut Context) {
        while !self.next.is_full() && self.ending.is_none() {
            let (delta, fed) = &mut self.delta;
            let piece = &delta[*fed..delta.len().min(*fed + SLICE_BYTES)];
            if !piece.is_empty() {
                self.parser.feed(piece);
                *fed += piece.len();
                self.next.bytes += piece.len();
                continue;
            }
            self.delta = Default::default();
            match self.text.poll_next_unpin(context) {
                Poll::Ready(Some(Ok(delta))) => {
                    self.delta.0 = delta;
                    // An empty delta counts too, so that a flood of them cannot keep the thread.
                    self.next.bytes += 1;
                }
                Poll::Ready(Some(Err(error))) => self.ending = Some(Err(error)),
                Poll::Ready(None) => self.ending = Some(Ok(())),
                Poll::Pending => break,
            }
        }
        self.next.events.extend(&mut self.parser);
    }
}
