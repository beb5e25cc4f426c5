//! When to try a call again, and the ids that make it safe.

use std::error::Error as _;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;
use tonic::{Code, Status};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A stream that stays open this long has found a sound server, even if it brings no news.
const SETTLED: Duration = Duration::from_secs(2);

/// A run of failures, which is borne for a limited time.
#[derive(Debug)]
pub(crate) struct Outage {
    patience: Duration,
    began: Option<Instant>,
    reopened: Option<Instant>,
}

impl Outage {
    pub fn new(patience: Duration) -> Self {
        Self {
            patience,
            began: None,
            reopened: None,
        }
    }

    /// Waits until it is time for another attempt, or gives the failure back if that is no use.
    pub async fn wait_out(&mut self, failure: Status) -> Result<(), Status> {
        let failure = name_lost_connection(failure);
        if (self.reopened.take()).is_some_and(|reopened| reopened.elapsed() >= SETTLED) {
            self.end();
        }
        let lasted = self.began.get_or_insert_with(Instant::now).elapsed();
        if failure.code() != Code::Unavailable || lasted >= self.patience {
            return Err(failure);
        }
        // Random, so that a server's clients do not all come back at once.
        let pause = lasted.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        Ok(())
    }

    /// A stream is open again. That alone ends no outage, since it may fail at once.
    pub fn reopened(&mut self) {
        self.reopened = Some(Instant::now());
    }

    pub fn end(&mut self) {
        self.began = None;
    }
}

/// tonic gives a broken connection one of four codes, by the moment at which it broke. Only a
/// status that was made on this side has a source, and scened never answers UNKNOWN.
fn name_lost_connection(failure: Status) -> Status {
    if failure.source().is_none() && failure.code() != Code::Unknown {
        return failure;
    }
    let cause = failure.source().map(crate::error::root_cause);
    let cause = cause.map_or_else(|| failure.message().to_owned(), ToString::to_string);
    Status::unavailable(format!("lost the connection to the server: {cause}"))
}

/// For a stream that ended before its last message.
pub(crate) fn cut_short() -> Status {
    Status::unavailable("the server ended the stream early")
}

/// An id that no other call has. Not from fastrand, which the program may have seeded.
pub(crate) fn new_id() -> String {
    static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let call = CALLS.fetch_add(1, Ordering::Relaxed);
    format!("{:016x}{call:x}", *PROCESS)
}
