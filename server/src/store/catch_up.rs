//! Serves watchers from the journal, when the feed lacks their commit or their view of it.
//!
//! Invariant: a session reads one page at a time, and watchers at the same place share it.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::reader::{Reader, locate};
use super::view::Capture;
use super::watch::{Cursor, Interest};
use super::{Commit, History, Session, View, blocking, detached};
use crate::error::{Code, Error, Result};
use crate::journal::{Mark, compacted};

/// How much a watcher that is behind reads at a time.
const PAGE_BYTES: u64 = 256 << 10;
/// The most that the views of one commit may take.
const COMMIT_BYTES: usize = 256 << 20;
/// The pages kept besides the newest.
const KEPT_BYTES: u64 = 8 << 20;

/// The commits of some interest, from after one revision up to a later one.
pub(super) struct Page {
    interest: Interest,
    after: u64,
    pub commits: Vec<Arc<Commit>>,
    pub end: Cursor,
    bytes: u64,
}

#[derive(Default)]
pub(super) struct Pages {
    reading: tokio::sync::Mutex<()>,
    recent: Mutex<VecDeque<Arc<Page>>>,
}

impl Pages {
    fn find(&self, revision: u64, interest: &Interest) -> Option<Arc<Page>> {
        let covers = |page: &&Arc<Page>| {
            (page.after..page.end.revision).contains(&revision) && page.interest == *interest
        };
        self.recent.lock().iter().rfind(covers).cloned()
    }

    fn keep(&self, page: Arc<Page>) {
        const KEPT_PAGES: usize = 64;
        let mut recent = self.recent.lock();
        while recent.len() >= KEPT_PAGES
            || recent.iter().map(|page| page.bytes).sum::<u64>() > KEPT_BYTES
        {
            recent.pop_front();
        }
        recent.push_back(page);
    }

    pub fn forget(&self) {
        self.recent.lock().clear();
    }
}

impl Session {
    /// A page with the commit after `cursor`, and none after `durable` unless that is durable too.
    pub(super) async fn page(
        self: &Arc<Self>,
        cursor: Cursor,
        durable: u64,
        interest: &Interest,
    ) -> Result<Arc<Page>> {
        if let Some(page) = self.pages.find(cursor.revision, interest) {
            return Ok(page);
        }
        let (session, interest) = (self.clone(), interest.clone());
        // A task of its own: a watch that its client stops reading is not polled, and must
        // not be waiting for a lock then.
        detached(async move {
            let _reading = session.pages.reading.lock().await;
            if let Some(page) = session.pages.find(cursor.revision, &interest) {
                return Ok(page);
            }
            let history = session.clone().look().await?.loaded.history.clone();
            let read = move || history.steadily(|| history.page(cursor, durable, &interest));
            let page = Arc::new(blocking(read).await?);
            session.pages.keep(page.clone());
            Ok(page)
        })
        .await
    }
}

impl History {
    fn page(&self, cursor: Cursor, durable: u64, interest: &Interest) -> Result<Page> {
        let base = self.log.base();
        if cursor.revision < base.revision {
            return Err(compacted(base));
        }
        // Any view but the patch itself needs the content that the patch was applied to.
        let needs_state = interest.view != View::Patch;
        let mut state = needs_state
            .then(|| self.state_at(cursor.revision))
            .transpose()?;
        let mut position = match (&state, cursor.position) {
            (Some(state), _) => state.mark.position,
            (None, Some(position)) => position.max(base.position),
            (None, None) => self.position_after(cursor.revision)?,
        };

        let mut reader = Reader::new(&*self.log);
        let (mut commits, mut revision, mut bytes) = (Vec::new(), cursor.revision, 0);
        while revision < durable && (bytes < PAGE_BYTES || revision == cursor.revision) {
            let mut entry = reader.whole_entry(position)?;
            if let Some(state) = &mut state {
                let capture = Capture::new([interest.view], COMMIT_BYTES);
                let replayed =
                    state.replay(&mut entry, &self.rules, capture, |id| interest.includes(id));
                replayed.map_err(|error| locate(error, position))?;
            }
            bytes += entry.end - position;
            position = entry.end;
            revision = entry.events.last().map_or(revision, |event| event.revision);
            if !interest.has_views(&entry.events) {
                let message = format!(
                    "commit {revision} takes more than {COMMIT_BYTES} bytes in this view; \
                     watch again without after_revision, or in the PATCH view"
                );
                return Err(Error::new(
                    Code::ResourceExhausted,
                    "COMMIT_TOO_LARGE",
                    message,
                ));
            }
            if interest.events(&entry.events).next().is_some() {
                bytes += entry
                    .events
                    .iter()
                    .map(|event| event.views.bytes() as u64)
                    .sum::<u64>();
                let mark = Mark { position, revision };
                commits.push(Arc::new(Commit::new(entry.events, mark)));
            }
        }
        state.into_iter().for_each(|state| self.keep(state));
        let (interest, position) = (interest.clone(), Some(position));
        Ok(Page {
            interest,
            after: cursor.revision,
            commits,
            end: Cursor { revision, position },
            bytes,
        })
    }
}
