//! Whether a commit should wait a moment for more appends.
//!
//! Callers that write again as soon as they are answered fall into two groups, each of which
//! waits through the other's sync. On a slow disk it is quicker to let one group join the other.

use std::mem;
use std::time::{Duration, Instant};

use super::frame::SMALL_LEN;

/// Below this, callers take longer to come back than a sync does.
const SLOW_COMMIT: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_millis(5);
/// In commits. Waits that are this rare do not show in a p99.
const LONGEST_REST: u32 = 256;

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    /// Those that a commit held, and those that queued behind it.
    pub appends: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Goal {
    pub appends: usize,
    pub deadline: Instant,
}

#[derive(Default)]
pub(super) struct Gathering {
    goal: Option<Goal>,
    last_took: Duration,
    /// How many commits go without a wait after one that was in vain, and how many still do.
    rest: u32,
    rest_left: u32,
}

impl Gathering {
    pub fn note_commit(&mut self, Load { appends, bytes }: Load, took: Duration, now: Instant) {
        // The quicker of two, since a fast disk has slow moments.
        let usual = took.min(mem::replace(&mut self.last_took, took));
        let deadline = now + (usual * 3 / 4).min(LONGEST_WAIT);
        // A larger commit may be slow for its bytes, which sharing a sync does not make fewer.
        let is_worth_it = usual >= SLOW_COMMIT && bytes <= SMALL_LEN && self.rest_left == 0;
        self.goal = is_worth_it.then_some(Goal { appends, deadline });
        self.rest_left = self.rest_left.saturating_sub(1);
    }

    /// What to wait for, with `queued` appends at hand.
    pub fn goal(&self, queued: usize, now: Instant) -> Option<Goal> {
        self.goal
            .filter(|goal| queued < goal.appends && now < goal.deadline)
    }

    pub fn note_wait(&mut self, was_in_vain: bool) {
        if was_in_vain {
            self.rest = (self.rest * 2 + 2).min(LONGEST_REST);
            self.rest_left = self.rest;
        } else {
            // Slowly: where only every other wait pays, there are enough callers for two groups.
            self.rest = self.rest.saturating_sub(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLOW: Duration = Duration::from_millis(4);

    fn small(appends: usize) -> Load {
        let bytes = 400 * appends;
        Load { appends, bytes }
    }

    fn after(appends: usize, commits: [Duration; 2], now: Instant) -> Gathering {
        let mut gathering = Gathering::default();
        for took in commits {
            gathering.note_commit(small(appends), took, now);
        }
        gathering
    }

    #[test]
    fn it_waits_only_on_a_slow_disk_and_for_callers_that_are_missing() {
        let now = Instant::now();
        let (appends, deadline) = (64, now + Duration::from_millis(3));
        let crowd = after(appends, [SLOW; 2], now);
        assert_eq!(crowd.goal(30, now), Some(Goal { appends, deadline }));
        assert_eq!(crowd.goal(64, now), None);
        assert_eq!(crowd.goal(30, deadline), None);
        assert_eq!(after(1, [SLOW; 2], now).goal(1, now), None);
        assert_eq!(after(64, [SLOW / 10, SLOW], now).goal(30, now), None);
        assert_eq!(after(1000, [SLOW; 2], now).goal(30, now), None);
        let stalled = after(64, [SLOW * 1000; 2], now).goal(30, now);
        assert_eq!(stalled.unwrap().deadline, now + LONGEST_WAIT);
    }

    #[test]
    fn waits_in_vain_become_rare_until_one_pays() {
        let now = Instant::now();
        let mut gathering = after(64, [SLOW; 2], now);
        let mut waits_in = |commits, was_in_vain| {
            let has_waited = |_: &u32| {
                let waits = gathering.goal(30, now).is_some();
                if waits {
                    gathering.note_wait(was_in_vain);
                }
                gathering.note_commit(small(64), SLOW, now);
                waits
            };
            (0..commits).filter(has_waited).count()
        };
        assert_eq!(waits_in(1000, true), 9);
        assert!(waits_in(1000, false) >= 1000 - LONGEST_REST as usize);
    }
}
