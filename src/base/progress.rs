//! Progress reports and cancellation.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result};

type Report = dyn Fn(u64, u64) -> ControlFlow<()> + Send + Sync;

/// A user's callback, if any.
#[derive(Clone, Default)]
pub(crate) struct Callback(Option<Arc<Report>>);

impl Callback {
    pub(crate) fn new(
        report: impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self(Some(Arc::new(report)))
    }

    pub(crate) fn start(&self, total: u64) -> Progress<'_> {
        Progress {
            report: self.0.as_deref(),
            total,
            done: AtomicU64::new(0),
            reported: Mutex::new(0),
            cancelled: AtomicBool::new(false),
        }
    }
}

impl fmt::Debug for Callback {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}

/// One job's count of finished work, shared by its threads.
pub(crate) struct Progress<'a> {
    report: Option<&'a Report>,
    total: u64,
    done: AtomicU64,
    reported: Mutex<u64>,
    cancelled: AtomicBool,
}

impl Progress<'_> {
    /// Fails once the job is cancelled, so that work not yet begun is skipped.
    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn advance(&self, amount: u64) -> Result<()> {
        let Some(report) = self.report else { return Ok(()) };
        let before = self.done.fetch_add(amount, Relaxed);
        let (done, stride) = (before + amount, (self.total / 10_000).max(1));
        if done / stride > before / stride || done == self.total {
            // The lock makes calls come one at a time, with a rising count.
            let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
            self.check()?;
            if done > *reported {
                *reported = done;
                self.cancelled.store(report(done, self.total).is_break(), Relaxed);
            }
        }
        self.check()
    }
}
