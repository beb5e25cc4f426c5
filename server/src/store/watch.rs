//! A watcher is a cursor into a session's journal.
//!
//! Invariant: it sees only durable commits, each once and in order, and does no work and
//! holds at most one page while its reader is not asking.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use tokio::sync::watch;
use tokio::time::{Instant, Sleep};

use super::lag::Lag;
use super::{Commit, Event, Lifetime, Scene, Session, State, Store, View, detached};
use crate::error::{Code, Result};
use crate::id;
use crate::journal::Position;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(30);
/// The least time between an update and prompt progress, so that a busy session sends few.
const PROMPT_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct WatchOptions {
    /// Empty for all.
    pub scene_ids: Vec<String>,
    pub after_revision: Option<u64>,
    pub view: View,
    /// Whether commits to other scenes soon bring [`Update::Progress`].
    pub prompt_progress: bool,
}

pub enum Update {
    /// Replaces all that the watcher holds.
    Snapshot {
        revision: u64,
        scenes: Vec<Arc<Scene>>,
    },
    /// Only the events of the watch's [`Interest`] are sure to have the watch's view.
    Commit(Arc<Commit>),
    Progress {
        revision: u64,
    },
}

pub struct Watch {
    session: Arc<Session>,
    lifetime: Lifetime,
    durable: watch::Receiver<u64>,
    lag: Arc<Lag>,
    interest: Interest,
    /// `None` when a snapshot is due.
    cursor: Option<Cursor>,
    page: VecDeque<Arc<Commit>>,
    prompt_progress: bool,
    /// The revision that the reader knows of.
    told: u64,
    last_update: Instant,
    silence: Pin<Box<Sleep>>,
}

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub revision: u64,
    /// A point between that commit and the next, if one is known.
    pub position: Option<Position>,
}

/// What a watcher wants to see.
#[derive(Clone, PartialEq)]
pub struct Interest {
    scene_ids: Arc<HashSet<String>>,
    pub(super) view: View,
}

impl Interest {
    pub(super) fn includes(&self, scene_id: &str) -> bool {
        self.scene_ids.is_empty() || self.scene_ids.contains(scene_id)
    }

    /// Those of `events` that are of the watched scenes.
    pub fn events<'a>(&self, events: &'a [Event]) -> impl Iterator<Item = &'a Event> {
        events
            .iter()
            .filter(|event| self.includes(&event.handle.id))
    }

    pub(super) fn has_views(&self, events: &[Event]) -> bool {
        self.events(events)
            .all(|event| event.payload(self.view).is_some())
    }
}

impl Store {
    pub async fn watch(&self, session_id: &str, options: WatchOptions) -> Result<Watch> {
        options
            .scene_ids
            .iter()
            .try_for_each(|id| id::check("scene_ids", id))?;
        let session = self.session(session_id)?;
        let turn = session.clone().look().await?;
        let (durable, lifetime) = (session.feed.subscribe(), session.lifetime());
        let (latest, _) = turn.read(|state| Ok(state.revision())).await?;
        session.feed.advance(latest);
        let revision = options
            .after_revision
            .filter(|&revision| revision <= latest);
        Ok(Watch {
            session,
            lifetime,
            lag: self
                .context
                .lags
                .follow(durable.clone(), revision.unwrap_or(latest)),
            durable,
            interest: Interest {
                scene_ids: Arc::new(options.scene_ids.into_iter().collect()),
                view: options.view,
            },
            cursor: revision.map(|revision| Cursor {
                revision,
                position: None,
            }),
            page: VecDeque::new(),
            prompt_progress: options.prompt_progress,
            told: revision.unwrap_or(latest),
            last_update: Instant::now(),
            silence: Box::pin(tokio::time::sleep(PROGRESS_INTERVAL)),
        })
    }
}

impl Watch {
    pub fn interest(&self) -> &Interest {
        &self.interest
    }

    /// Fails for good once the session is deleted or the server stops.
    pub async fn next(&mut self) -> Result<Update> {
        let update = loop {
            if let Some(update) = self.step().await? {
                break update;
            }
        };
        self.last_update = Instant::now();
        self.told = match &update {
            Update::Commit(commit) => commit.revision(),
            Update::Snapshot { revision, .. } | Update::Progress { revision } => *revision,
        };
        Ok(update)
    }

    async fn step(&mut self) -> Result<Option<Update>> {
        self.lifetime.check()?;
        if let Some(commit) = self.page.pop_front() {
            self.lag.reach(commit.revision());
            return Ok(Some(Update::Commit(commit)));
        }
        let Some(Cursor { revision, .. }) = self.cursor else {
            return Box::pin(self.snapshot()).await.map(Some);
        };
        self.lag.reach(revision);
        let durable = *self.durable.borrow_and_update();
        let next = self.session.feed.after(revision, self.interest.view);
        if revision >= durable {
            return self.wait(revision).await;
        }
        let Some(commit) = next.filter(|commit| self.interest.has_views(&commit.events)) else {
            return Box::pin(self.catch_up(durable))
                .await
                .map(|()| self.overdue_progress());
        };
        self.cursor = Some(Cursor {
            revision: commit.revision(),
            position: Some(commit.mark.position),
        });
        let is_relevant = self.interest.events(&commit.events).next().is_some();
        Ok(is_relevant.then_some(Update::Commit(commit)))
    }

    fn progress_due(&self, revision: u64) -> Instant {
        match self.prompt_progress && revision > self.told {
            true => self.last_update + PROMPT_INTERVAL,
            false => self.last_update + PROGRESS_INTERVAL,
        }
    }

    /// For a watch that reads the journal: in a busy session it may never come to wait.
    fn overdue_progress(&self) -> Option<Update> {
        let Cursor { revision, .. } = self.cursor.filter(|_| self.page.is_empty())?;
        (Instant::now() >= self.progress_due(revision)).then_some(Update::Progress { revision })
    }

    async fn wait(&mut self, revision: u64) -> Result<Option<Update>> {
        let due = self.progress_due(revision);
        // The timer is put off only when it fires, which is cheaper than at every update.
        if due < self.silence.deadline() || self.silence.is_elapsed() {
            self.silence.as_mut().reset(due);
        }
        tokio::select! {
            biased;
            () = &mut self.silence => {
                Ok((self.silence.deadline() == due).then_some(Update::Progress { revision }))
            }
            _ = self.durable.changed() => Ok(None),
            error = self.lifetime.ended() => Err(error),
        }
    }

    async fn snapshot(&mut self) -> Result<Update> {
        let (session, scene_ids) = (self.session.clone(), self.interest.scene_ids.clone());
        let look = move |state: &State| {
            let mut scenes: Vec<_> = match scene_ids.len() {
                0 => state.scenes().cloned().collect(),
                _ => scene_ids
                    .iter()
                    .filter_map(|id| state.get(id))
                    .cloned()
                    .collect(),
            };
            scenes.sort_by_key(|scene| scene.ordinal);
            Ok((state.mark, scenes))
        };
        // Detached, since a watch that its client stops reading must not be waiting for the turn.
        let read = detached(async move { session.look().await?.read(look).await });
        let ((mark, scenes), _) = read.await?;
        self.lifetime.check()?;
        self.cursor = Some(Cursor {
            revision: mark.revision,
            position: Some(mark.position),
        });
        Ok(Update::Snapshot {
            revision: mark.revision,
            scenes,
        })
    }

    /// Reads the next page of commits, up to `durable`, from the journal.
    async fn catch_up(&mut self, durable: u64) -> Result<()> {
        let Some(cursor) = self.cursor else {
            return Ok(());
        };
        match self.session.page(cursor, durable, &self.interest).await {
            Ok(page) => {
                let unseen = page
                    .commits
                    .iter()
                    .filter(|it| it.revision() > cursor.revision);
                (self.page, self.cursor) = (unseen.cloned().collect(), Some(page.end));
            }
            Err(error) if error.code() == Code::OutOfRange => self.cursor = None,
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::journal::Location;
    use crate::store::{Caller, Change, Options};

    /// The first update of a watch that has not been read during three commits to other scenes.
    async fn progress_after_commits_of(bytes: usize, is_live: bool) -> u64 {
        let folder = tempfile::tempdir().unwrap();
        let journal = Location::Directory(folder.path().into()).open().unwrap();
        let store = Store::new(journal, Options::default());
        let commit = async || {
            let create = Change::Create {
                scene_id: None,
                schema: "text".into(),
                content: "x".repeat(bytes).as_str().into(),
            };
            let created = store.apply("s", Caller::default(), vec![create]);
            created.await.unwrap();
        };
        commit().await;
        let options = WatchOptions {
            scene_ids: vec!["mine".into()],
            after_revision: Some(1),
            prompt_progress: true,
            ..WatchOptions::default()
        };
        let mut watch = store.watch("s", options).await.unwrap();
        if is_live {
            assert!(watch.next().now_or_never().is_none());
        }
        for _ in 0..3 {
            commit().await;
        }
        tokio::time::sleep(PROMPT_INTERVAL).await;
        match watch.next().await.unwrap() {
            Update::Progress { revision } => revision,
            _ => panic!("no commit concerns the watch"),
        }
    }

    #[tokio::test]
    async fn prompt_progress_comes_while_a_watch_is_still_behind() {
        let more_than_a_page = 300_000;
        assert_eq!(progress_after_commits_of(more_than_a_page, false).await, 2);
    }

    #[tokio::test]
    async fn one_progress_covers_a_burst() {
        assert_eq!(progress_after_commits_of(1, true).await, 4);
    }
}
