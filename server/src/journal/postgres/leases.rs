//! Which leases this replica holds and waits for. No I/O: the gate makes the moves.
//!
//! A lease is an advisory lock, with a second one in front of it as a turnstile. A replica
//! keeps the turnstile while it waits for the lock. The holder has to pass it again for each
//! new caller, so it notices a waiter, lets go, and cannot get back in before that one.
//!
//! Invariant: the locks are held for no longer than their users need them, and are bounded in
//! number, since PostgreSQL has one table of fixed size for all.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

use compact_str::CompactString;
use foldhash::HashMap;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use crate::error::{Error, Result};
use crate::journal::peers::{Lease, Visit};

/// Takes names with their [`Place`]s and whether they are wanted, and gives their new places.
/// The table's id keeps apart the locks of installations that share a database.
pub(super) const MOVE: &str = "
    select case
        when not wanted then 0 * pg_advisory_unlock(case place when 1 then turnstile else lock end)::int
        when case place when 1 then false else not pg_try_advisory_lock(turnstile) end
            then case place when 2 then 3 else 0 end
        when case place when 2 then false else not pg_try_advisory_lock(lock) end then 1
        when pg_advisory_unlock(turnstile) then 2
    end
    from unnest($1::text[], $2::int[], $3::bool[]) as moves (name, place, wanted),
        lateral (select hashtextextended(name, 'scened_sessions'::regclass::oid::int8) as lock) as locks,
        lateral (select ~lock as turnstile) as turnstiles";

/// The longest pause between two tries for a lease.
const SLOWEST_RETRY: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Place {
    #[default]
    Outside = 0,
    AtTurnstile = 1,
    Holding = 2,
    /// Holding, but for no new callers, since another replica waits.
    Yielding = 3,
}

impl Place {
    pub fn numbered(number: i32) -> Self {
        match number {
            1 => Self::AtTurnstile,
            2 => Self::Holding,
            3 => Self::Yielding,
            _ => Self::Outside,
        }
    }
}

pub(super) type Reply = oneshot::Sender<Result<Visit>>;

pub(super) struct Move {
    pub name: CompactString,
    pub from: Place,
    pub wanted: bool,
}

pub(super) struct Leases {
    entries: HashMap<CompactString, Entry>,
    most: usize,
    /// Callers that wait, in order, for there to be fewer entries.
    overflow: VecDeque<(CompactString, Reply)>,
    /// Told when the last user of a lease is gone.
    released: Arc<Notify>,
}

#[derive(Default)]
struct Entry {
    place: Place,
    waiting: Vec<Reply>,
    users: Weak<Users>,
    /// When it was first refused, and when to try again.
    refused: Option<(Instant, Instant)>,
}

struct Users(Arc<Notify>);

impl Drop for Users {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}

impl Leases {
    pub fn new(most: usize, released: Arc<Notify>) -> Self {
        Self {
            entries: HashMap::default(),
            most,
            overflow: VecDeque::new(),
            released,
        }
    }

    pub fn ask(&mut self, name: CompactString, reply: Reply) {
        self.overflow.push_back((name, reply));
    }

    /// What to do in the next round.
    pub fn moves(&mut self, now: Instant) -> Vec<Move> {
        self.entries.retain(|_, entry| {
            entry.waiting.retain(|reply| !reply.is_closed());
            entry.place != Place::Outside || !entry.waiting.is_empty()
        });
        while let Some((name, reply)) = self.overflow.pop_front_if(|(name, _)| {
            self.entries.len() < self.most || self.entries.contains_key(name)
        }) {
            self.entries.entry(name).or_default().waiting.push(reply);
        }
        let moves = self.entries.iter().filter_map(|(name, entry)| {
            let (is_wanted, is_used) = (!entry.waiting.is_empty(), entry.users.strong_count() > 0);
            let wanted = match entry.place {
                Place::Holding if is_wanted => true,
                Place::Holding | Place::Yielding if is_used => return None,
                Place::Holding | Place::Yielding => false,
                _ if is_wanted && entry.refused.is_some_and(|(_, due)| now < due) => return None,
                _ => is_wanted,
            };
            let (name, from) = (name.clone(), entry.place);
            Some(Move { name, from, wanted })
        });
        moves.collect()
    }

    /// Takes in where a move has led. Returns the callers that now have their lease.
    pub fn moved(&mut self, name: &str, to: Place, now: Instant) -> Option<(Lease, Vec<Reply>)> {
        let entry = self.entries.get_mut(name)?;
        entry.place = to;
        if to != Place::Holding {
            let since = entry.refused.map_or(now, |(since, _)| since);
            let pause = ((now - since) / 16).clamp(Duration::from_micros(100), SLOWEST_RETRY);
            entry.refused = Some((since, now + pause));
            return None;
        }
        let users = entry.users.upgrade();
        let users = users.unwrap_or_else(|| Arc::new(Users(self.released.clone())));
        (entry.users, entry.refused) = (Arc::downgrade(&users), None);
        Some((users, std::mem::take(&mut entry.waiting)))
    }

    /// When a lease that was refused is to be tried again.
    pub fn next_try(&self) -> Option<Instant> {
        let outside = |entry: &&Entry| matches!(entry.place, Place::Outside | Place::AtTurnstile);
        let refused = self.entries.values().filter(outside);
        refused.filter_map(|entry| Some(entry.refused?.1)).min()
    }

    /// The locks have ended with their connection. Those who wait go on waiting.
    pub fn lapse(&mut self) {
        for entry in self.entries.values_mut() {
            (entry.place, entry.refused) = (Place::Outside, None);
        }
    }

    pub fn refuse_all(&mut self, error: &Error) {
        let waiting = self.entries.drain().flat_map(|(_, entry)| entry.waiting);
        for reply in waiting.chain(self.overflow.drain(..).map(|(_, reply)| reply)) {
            let _ = reply.send(Err(error.clone()));
        }
    }
}
