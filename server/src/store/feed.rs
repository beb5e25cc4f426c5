//! A shortcut for watchers that keep up: a session's last few commits, in memory.
//!
//! Invariant: it is bounded, and never needed. A watcher that does not find its commit here
//! reads the journal.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::view::Capture;
use super::{Event, View};
use crate::journal::{Mark, Ticket};

const RECENT_BYTES: usize = 2 << 20;
/// The most that a writer spends on views for watchers. Larger ones they make themselves.
const CAPTURE_BYTES: usize = 512 << 10;

#[derive(Debug)]
pub struct Commit {
    pub events: Vec<Event>,
    /// Its revision, and where it ends.
    pub(super) mark: Mark,
    encodings: [[OnceLock<Bytes>; 2]; View::ALL.len()],
}

impl Commit {
    pub(super) fn new(events: Vec<Event>, mark: Mark) -> Self {
        Self {
            events,
            mark,
            encodings: Default::default(),
        }
    }

    /// Where the first watcher of a view leaves the commit encoded, for the others.
    pub fn encoding(&self, view: View, as_value: bool) -> &OnceLock<Bytes> {
        &self.encodings[view as usize][usize::from(as_value)]
    }

    pub fn revision(&self) -> u64 {
        self.mark.revision
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let bytes = |event: &Event| size_of::<Event>() + event.size() + event.views.bytes();
        self.events.iter().map(bytes).sum()
    }
}

#[derive(Default)]
pub(super) struct Feed {
    /// The latest durable revision, kept current only while someone watches.
    durable: watch::Sender<u64>,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    /// Consecutive commits, of which the last may not be durable.
    recent: VecDeque<Arc<Commit>>,
    bytes: usize,
    /// The last commit that was dropped or never kept.
    missed: u64,
    /// For each view, how far its foremost watcher has come.
    foremost: [Option<u64>; View::ALL.len()],
    /// The last revision of each sync that is still awaited.
    awaited: VecDeque<(Ticket, u64)>,
    announcing: bool,
}

impl Inner {
    fn drop_while(&mut self, unwanted: impl Fn(&Self, &Commit) -> bool) {
        while let Some(oldest) = self.recent.front().filter(|oldest| unwanted(self, oldest)) {
            (self.bytes, self.missed) = (self.bytes - oldest.bytes(), oldest.revision());
            self.recent.pop_front();
        }
    }
}

impl Feed {
    pub fn is_watched(&self) -> bool {
        self.durable.receiver_count() > 0
    }

    /// Call this with the session's turn, so that no later commit goes unannounced.
    pub fn subscribe(&self) -> watch::Receiver<u64> {
        self.durable.subscribe()
    }

    /// Whether there are watchers, and they have yet to hear of `revision`.
    pub fn awaits(&self, revision: u64) -> bool {
        self.is_watched() && *self.durable.borrow() < revision
    }

    /// Announces that a revision is durable.
    pub fn advance(&self, revision: u64) {
        self.durable.send_if_modified(|durable| {
            let is_news = revision > *durable;
            *durable = revision.max(*durable);
            is_news
        });
    }

    /// Says that a watcher has come to `revision`, and returns the next commit if it is here.
    pub fn after(&self, revision: u64, view: View) -> Option<Arc<Commit>> {
        let mut inner = self.inner.lock();
        let foremost = &mut inner.foremost[view as usize];
        *foremost = Some(revision).max(*foremost);
        let index = (revision + 1).checked_sub(inner.recent.front()?.revision())?;
        inner.recent.get(index as usize).cloned()
    }

    /// The views to make of the next commit. A watcher that has fallen behind what is kept
    /// here has no use for one, so it costs writers nothing.
    pub fn capture(&self) -> Capture {
        if !self.is_watched() {
            return Capture::default();
        }
        let inner = self.inner.lock();
        let keeps_up = |view: &View| inner.foremost[*view as usize] >= Some(inner.missed);
        Capture::new(View::ALL.into_iter().filter(keeps_up), CAPTURE_BYTES)
    }

    /// Takes in an entry that has just been appended.
    pub fn push(
        self: &Arc<Self>,
        events: Vec<Event>,
        mark: Mark,
        ticket: &Ticket,
        capture: Capture,
    ) {
        if events.is_empty() {
            return;
        }
        let mut inner = self.inner.lock();
        if capture.is_wanted() {
            inner.drop_while(|inner, _| inner.bytes > RECENT_BYTES);
            let commit = Commit::new(events, mark);
            inner.bytes += commit.bytes();
            inner.recent.push_back(Arc::new(commit));
        } else {
            inner.drop_while(|_, _| true);
            inner.missed = mark.revision;
        }
        if !self.is_watched() {
            return;
        }
        match inner.awaited.back_mut() {
            Some((last, revision)) if last.is_same(ticket) => *revision = mark.revision,
            _ => inner.awaited.push_back((ticket.clone(), mark.revision)),
        }
        if !std::mem::replace(&mut inner.announcing, true) {
            tokio::spawn(self.clone().announce());
        }
    }

    async fn announce(self: Arc<Self>) {
        loop {
            let next = {
                let mut inner = self.inner.lock();
                let next = inner.awaited.pop_front();
                inner.announcing = next.is_some();
                next
            };
            let Some((ticket, revision)) = next else {
                return;
            };
            if ticket.durable().await.is_ok() {
                self.advance(revision);
            }
        }
    }

    /// Drops the commits up to and including `revision`.
    pub fn forget_through(&self, revision: u64) {
        self.inner
            .lock()
            .drop_while(|_, commit| commit.revision() <= revision);
    }

    /// Drops all commits, of which some may never have become durable.
    pub fn forget(&self) {
        self.forget_through(u64::MAX);
    }
}
