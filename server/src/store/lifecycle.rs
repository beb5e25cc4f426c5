//! Whole sessions: listing, forking, compacting and deleting them.
//!
//! Each runs in a task of its own, so that a caller who leaves cannot stop it halfway.

use std::ops::Range;
use std::sync::Arc;

use super::scene::{Links, Scene};
use super::{Caller, History, Note, Session, Space, State, Store, blocking, detached, snapshot};

use crate::error::{Code, Error, Result};
use crate::id;
use crate::journal::{Log, Mark, Position, Snapshot, Summary};

const COPY_CHUNK: u64 = 1 << 20;

pub struct SessionListing {
    pub session_id: String,
    /// An error if the session cannot be opened.
    pub summary: Result<Summary>,
}

impl State {
    pub(super) fn check_exists(&self, session_id: &str) -> Result<()> {
        if self.exists {
            return Ok(());
        }
        let message = format!("there is no session \"{session_id}\"; ListSessions shows the ids");
        Err(Error::new(Code::NotFound, "SESSION_NOT_FOUND", message).with("session_id", session_id))
    }

    /// What outlives the session's deletion: the numbers that its ids would go on from.
    fn remains(&self) -> Self {
        let mut remains = Self::default();
        remains.mark = Mark {
            position: self.mark.position + 1,
            revision: self.revision() + 1,
        };
        for scene in self
            .all_scenes()
            .filter(|scene| !id::looks_generated(&scene.id))
        {
            let scene = Scene {
                schema: "".into(),
                version: scene.version + u64::from(!scene.deleted),
                deleted: true,
                links: Links::default(),
                ..scene.outline()
            };
            remains.swap(&scene.id.clone(), Some(Arc::new(scene)));
        }
        for noted in self.notes(Space::Deletion) {
            remains.notes.push(Space::Deletion, noted.clone());
        }
        remains
    }
}

impl Store {
    /// Up to `count` sessions whose ids sort after `after`, and whether there are more.
    pub async fn list_sessions(
        &self,
        after: String,
        count: usize,
    ) -> Result<(Vec<SessionListing>, bool)> {
        let journal = self.context.journal.clone();
        let mut found = blocking(move || journal.list(&after, count + 1)).await?;
        let more = found.len() > count;
        found.truncate(count);

        let mut listings = Vec::with_capacity(found.len());
        for (session_id, known) in found {
            let summary = match known {
                Some(summary) => Ok(summary),
                None => self.load_summary(&session_id).await,
            };
            listings.push(SessionListing {
                session_id,
                summary,
            });
        }
        Ok((listings, more))
    }

    async fn load_summary(&self, session_id: &str) -> Result<Summary> {
        let turn = self.look(session_id).await?;
        Ok(turn.read(|state| Ok(state.summary())).await?.0)
    }

    /// Copies a session as of `revision`, or as it is. Returns the copy's revision.
    pub async fn fork_session(
        &self,
        session_id: &str,
        caller: Caller,
        new_session_id: &str,
        revision: Option<u64>,
    ) -> Result<u64> {
        id::check("new_session_id", new_session_id)?;
        let (source, target) = (self.session(session_id)?, self.session(new_session_id)?);
        detached(fork(source, target, caller, revision)).await
    }

    /// Drops the commits before `before`, or all. Returns the session's revision.
    pub async fn compact_session(
        &self,
        session_id: &str,
        caller: Caller,
        before: Option<u64>,
    ) -> Result<u64> {
        detached(compact(self.session(session_id)?, caller, before)).await
    }

    /// Returns whether there was such a session.
    pub async fn delete_session(&self, session_id: &str, caller: Caller) -> Result<bool> {
        detached(delete(self.session(session_id)?, caller)).await
    }
}

/// A session's state as of `revision`, or as it is.
enum Point {
    Now(Box<State>),
    Past(u64),
}

impl Point {
    fn of(state: &State, revision: Option<u64>) -> Result<Self> {
        match revision.filter(|&revision| revision != state.revision()) {
            Some(revision) => state.check_reached(revision).map(|()| Self::Past(revision)),
            None => Ok(Self::Now(Box::new(state.clone()))),
        }
    }

    fn state(self, history: &History) -> Result<State> {
        match self {
            Self::Now(state) => Ok(*state),
            Self::Past(revision) => history.state_at(revision),
        }
    }
}

async fn fork(
    source: Arc<Session>,
    target: Arc<Session>,
    caller: Caller,
    revision: Option<u64>,
) -> Result<u64> {
    let _rewriting = source.rewrite().await?;
    let mut turn = source.clone().look().await?;
    let history = turn.history().await?;
    if let Some(answer) = caller.earlier_answer(turn.state())? {
        return Ok(answer);
    }
    turn.state().check_exists(&source.id)?;
    let point = Point::of(turn.state(), revision)?;
    drop(turn);

    let mut turn = target.clone().turn().await?;
    let target_log = turn.history().await?.log.clone();
    let forker = caller.scoped(&format!("fork/{}", source.id));
    let forked = if turn.state().exists {
        // The fork may be this request's own, if the server stopped before it could answer.
        forker
            .earlier_answer(turn.state())
            .ok()
            .flatten()
            .ok_or_else(|| {
                let message = format!(
                    "session \"{}\" already exists; choose another id",
                    target.id
                );
                Error::new(Code::AlreadyExists, "SESSION_EXISTS", message)
                    .with("session_id", &target.id)
            })?
    } else {
        let remains = turn.state().clone();
        turn.loaded.state.unsound = true;
        blocking(move || {
            copy(
                point.state(&history)?,
                &*history.log,
                (&*target_log, &remains),
                &forker,
            )
        })
        .await?
    };
    drop(turn);
    if target.feed.is_watched() {
        target.look().await?;
    }
    source
        .clone()
        .turn()
        .await?
        .write(caller, 0, move |_| Ok(forked))
        .await
}

/// Fills `target` with the history of `source` that leads to `state`. `remains` is what
/// earlier sessions with the target's id have left.
fn copy(
    mut state: State,
    source: &dyn Log,
    (target, remains): (&dyn Log, &State),
    caller: &Caller,
) -> Result<u64> {
    let end = state.mark.position;
    let base = if remains.mark == Mark::default() {
        let mark = source.base();
        Snapshot {
            mark,
            bytes: source.load_snapshot(mark)?,
        }
    } else {
        // The id has been used before. Its old cursors must not match the copied history,
        // so there is none, and the numbers go on from whichever is higher.
        state.mark = Mark {
            position: end.max(remains.mark.position + 1),
            revision: state.revision().max(remains.revision() + 1),
        };
        for scene in remains.all_scenes() {
            if state.slot(&scene.id).is_none() {
                state.swap(&scene.id, Some(scene.clone()));
            }
        }
        snapshot::encode(&state)
    };
    let revision = state.revision();
    let mut notes = Vec::from(Space::NOT_FORKED.map(Note::clear));
    let deletions = remains.notes(Space::Deletion);
    notes.extend(deletions.map(|noted| Note::new(Space::Deletion, &noted.key, &noted.value)));
    notes.extend(caller.remember(&revision));
    let mut last_entry = Vec::new();
    state.record(&mut [], &notes, &mut last_entry);

    let copied = base.mark.position..end;
    let entries = &mut chunks(source, copied.clone()).chain([Ok(last_entry)]);
    target.install(&base, entries, state.summary())?;
    copy_snapshots(source, target, copied);
    Ok(revision)
}

pub(super) fn chunks(
    log: &dyn Log,
    Range { start, end }: Range<Position>,
) -> impl Iterator<Item = Result<Vec<u8>>> {
    let starts = (start..end).step_by(COPY_CHUNK as usize);
    starts.map(move |start| log.read(start, COPY_CHUNK.min(end - start) as usize))
}

/// Those that follow the `copied` entries. They only save time, so a failure is only logged.
pub(super) fn copy_snapshots(source: &dyn Log, target: &dyn Log, copied: Range<Position>) {
    let marks = source.snapshots().unwrap_or_default().into_iter();
    for mark in marks.filter(|mark| (copied.start + 1..=copied.end).contains(&mark.position)) {
        let saved = source
            .load_snapshot(mark)
            .and_then(|bytes| target.save_snapshot(&Snapshot { mark, bytes }));
        if let Err(error) = saved {
            tracing::warn!(%error, "could not copy a snapshot");
        }
    }
}

pub(super) async fn compact(
    session: Arc<Session>,
    caller: Caller,
    before: Option<u64>,
) -> Result<u64> {
    let _rewriting = session.rewrite().await?;
    let mut turn = session.clone().look().await?;
    let history = turn.history().await?;
    if let Some(answer) = caller.earlier_answer(turn.state())? {
        return Ok(answer);
    }
    turn.state().check_exists(&session.id)?;
    let last_dropped = before.map(|before| before.saturating_sub(1));
    let point = Point::of(turn.state(), last_dropped);
    let point = point.map_err(|error| error.at("cannot drop all commits up to before_revision"))?;
    drop(turn);

    let base = blocking(move || {
        let base = history.log.base();
        let has_work = match &point {
            Point::Now(state) => state.mark > base,
            Point::Past(revision) => *revision > base.revision,
        };
        if has_work {
            history
                .log
                .compact(&snapshot::encode(&point.state(&history)?))?;
        }
        Ok(history.log.base())
    })
    .await?;

    let mut turn = session.clone().turn().await?;
    turn.forget_before(base);
    turn.write(caller, 0, |transaction| Ok(transaction.revision()))
        .await
}

async fn delete(session: Arc<Session>, caller: Caller) -> Result<bool> {
    let _rewriting = session.rewrite().await?;
    let mut turn = session.clone().turn().await?;
    let history = turn.history().await?;
    if let Some(answer) = caller.earlier_answer(turn.state())? {
        return Ok(answer);
    }
    if !turn.state().exists {
        return Ok(false);
    }
    let session = session.clone();
    blocking(move || {
        let mut remains = turn.state().remains();
        if let Some(note) = caller.remember(&true) {
            let note = Note {
                space: Space::Deletion,
                ..note
            };
            remains.notes.apply(&note, remains.mark.position);
        }
        history.log.erase(&snapshot::encode(&remains))?;
        session.end_lifetime();
        remains.unsound = true;
        turn.loaded.state = remains;
        Ok(true)
    })
    .await
}
