//! The threads that draw and export.
//!
//! Invariant: they are few, hold no lock of the store, and never wait for a client. An export
//! queues one step at a time, so a single frame waits for steps and not for whole files.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use super::{Wanted, failed};
use crate::error::Result;

/// Parsing and painting an SVG both recurse. Only the pages that are touched take memory.
const STACK_BYTES: usize = 32 << 20;

type Job = Box<dyn FnOnce() + Send>;

static QUEUE: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
    let (queue, jobs) = mpsc::channel();
    let jobs = Arc::new(Mutex::new(jobs));
    for _ in 0..threads() {
        let jobs = jobs.clone();
        let builder = thread::Builder::new().name("render".into());
        if let Err(error) = builder.stack_size(STACK_BYTES).spawn(move || work(&jobs)) {
            tracing::error!(%error, "could not start a render thread");
        }
    }
    queue
});

/// Exports keep their threads busy, so they leave one to single frames. On two cores, that also
/// leaves a core to writes.
static EXPORTING: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(threads() - 1));

/// At least two, so that one slow frame does not hold up all others.
fn threads() -> usize {
    (thread::available_parallelism().map_or(1, usize::from) / 2).max(2)
}

fn work(jobs: &Mutex<mpsc::Receiver<Job>>) {
    // Elsewhere a priority belongs to the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
    for job in std::iter::from_fn(|| jobs.lock().recv().ok()) {
        // The job's caller learns of a panic from its closed channel.
        let _ = catch_unwind(AssertUnwindSafe(job));
    }
}

/// Runs `job` when a thread is free, unless this future has been dropped by then.
pub async fn run<T: Send + 'static>(
    job: impl FnOnce(Wanted) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (answer, answered) = oneshot::channel();
    let queued = QUEUE.send(Box::new(move || {
        if !answer.is_closed() {
            let outcome = job(&|| !answer.is_closed());
            let _ = answer.send(outcome);
        }
    }));
    queued.map_err(|_| failed("there is no thread for it"))?;
    answered.await.map_err(|_| failed("its thread panicked"))?
}

/// As [`run`], for one step of an export.
pub async fn run_step<T: Send + 'static>(
    job: impl FnOnce(Wanted) -> Result<T> + Send + 'static,
) -> Result<T> {
    let place = EXPORTING.acquire().await;
    run(move |wanted| {
        let _place = place;
        job(wanted)
    })
    .await
}
