//! Caps on what callers may hold at once. Past one, the answer is a refusal, never a wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use prometheus::{IntCounter, IntGauge};

use crate::error::{Code, Error, Result};
use crate::metrics;

pub(super) struct Cap {
    /// Its flag is `--max-` and this, with dashes.
    name: &'static str,
    limit: usize,
    used: AtomicUsize,
    gauge: IntGauge,
    refusals: IntCounter,
}

impl Cap {
    pub fn new(name: &'static str, limit: usize) -> Arc<Self> {
        let size = limit.try_into().unwrap_or(i64::MAX);
        metrics::CAPS.with_label_values(&[name]).set(size);
        Arc::new(Self {
            name,
            limit,
            used: AtomicUsize::new(0),
            gauge: metrics::IN_USE.with_label_values(&[name]),
            refusals: metrics::REFUSALS.with_label_values(&[name]),
        })
    }

    pub fn take(self: &Arc<Self>, amount: usize) -> Result<Share> {
        let share = self.empty_share();
        share.grow(amount).map(|()| share)
    }

    /// Takes `amount` even past the limit, for what can no longer be refused.
    pub fn force(self: &Arc<Self>, amount: usize) -> Share {
        let share = self.empty_share();
        self.used.fetch_add(amount, Ordering::Relaxed);
        share.note(amount);
        share
    }

    pub fn empty_share(self: &Arc<Self>) -> Share {
        Share {
            cap: self.clone(),
            amount: AtomicUsize::new(0),
        }
    }

    fn refusal(&self) -> Error {
        self.refusals.inc();
        let (limit, name) = (self.limit, self.name);
        let message = format!(
            "the server is at its cap of {limit} {}; try again later, or raise --max-{}",
            name.replace('_', " "),
            name.replace('_', "-")
        );
        let error = Error::new(Code::ResourceExhausted, "SERVER_BUSY", message);
        error.with("cap", name).with("limit", limit)
    }
}

/// A part of a [`Cap`], given back when this is dropped.
pub(super) struct Share {
    cap: Arc<Cap>,
    amount: AtomicUsize,
}

impl Share {
    /// Fails if `amount` more would not fit just now.
    pub fn check_room(&self, amount: usize) -> Result<()> {
        let used = self.cap.used.load(Ordering::Relaxed);
        let fits = self.fits(used, amount);
        fits.ok_or_else(|| self.cap.refusal())
    }

    pub fn grow(&self, amount: usize) -> Result<()> {
        let add = |used| self.fits(used, amount).then(|| used + amount);
        let used = &self.cap.used;
        used.try_update(Ordering::Relaxed, Ordering::Relaxed, add)
            .map_err(|_| self.cap.refusal())?;
        self.note(amount);
        Ok(())
    }

    pub fn release(&self) {
        let amount = self.amount.swap(0, Ordering::Relaxed);
        if amount > 0 {
            self.cap.used.fetch_sub(amount, Ordering::Relaxed);
            self.cap.gauge.sub(amount as i64);
        }
    }

    /// A sole holder may pass the limit, or a message above it could never go through.
    fn fits(&self, used: usize, amount: usize) -> bool {
        used + amount <= self.cap.limit || used == self.amount.load(Ordering::Relaxed)
    }

    fn note(&self, amount: usize) {
        self.amount.fetch_add(amount, Ordering::Relaxed);
        self.cap.gauge.add(amount as i64);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.release();
    }
}
