//! The resumable runs that are under way, so that a repeat can end or await the one before it.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::error::{Code, Error, Result};

/// A session, and a key in its space of resume notes.
type Key = (String, String);

#[derive(Default)]
pub struct OpenRuns(Mutex<HashMap<Key, Arc<Signals>>>);

#[derive(Default)]
pub struct Signals {
    pub replaced: CancellationToken,
    pub gone: CancellationToken,
}

/// One call's place among the open runs, until it is dropped.
pub struct Entry {
    runs: Arc<OpenRuns>,
    key: Key,
    pub signals: Arc<Signals>,
}

impl OpenRuns {
    /// Also returns the signals of the call that had this key, if it is still there.
    pub(super) fn enter(
        self: &Arc<Self>,
        session_id: &str,
        key: &str,
    ) -> (Entry, Option<Arc<Signals>>) {
        let entry = Entry {
            runs: self.clone(),
            key: (session_id.to_owned(), key.to_owned()),
            signals: Arc::default(),
        };
        let previous = self
            .0
            .lock()
            .insert(entry.key.clone(), entry.signals.clone());
        (entry, previous)
    }
}

impl Entry {
    pub fn check(&self) -> Result<()> {
        if self.signals.replaced.is_cancelled() {
            return Err(resumed_elsewhere());
        }
        Ok(())
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut runs = self.runs.0.lock();
        if runs
            .get(&self.key)
            .is_some_and(|latest| Arc::ptr_eq(latest, &self.signals))
        {
            runs.remove(&self.key);
        }
        self.signals.gone.cancel();
    }
}

pub fn resumed_elsewhere() -> Error {
    let message = "another call has resumed this stream; read the results there";
    Error::new(Code::Aborted, "STREAM_RESUMED", message)
}
