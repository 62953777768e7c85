//! Progress reports and cancellation.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::base::error::{Error, Result};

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
            turn: Mutex::default(),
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
    turn: Mutex<Turn>,
    cancelled: AtomicBool,
}

/// Makes calls come one at a time, with a rising count.
#[derive(Default)]
struct Turn {
    is_taken: bool,
    reported: u64,
}

impl Progress<'_> {
    /// Fails once the job is cancelled, so that work not yet begun is skipped.
    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn advance(&self, amount: u64) -> Result<()> {
        let Some(report) = self.report else { return Ok(()) };
        let before = self.done.fetch_add(amount, Relaxed);
        let done = before + amount;
        let stride = (self.total / 10_000).max(1);
        if done / stride > before / stride || done == self.total {
            self.take_turn(report);
        }
        self.check()
    }

    /// Reports the count, unless a call is under way.
    ///
    /// Nobody waits for the callback. If it uses rayon, its thread takes up other pieces of this
    /// job meanwhile, and would wait for itself. So a report that finds the turn taken is
    /// skipped, and the thread that has the turn makes up for a skipped final one.
    fn take_turn(&self, report: &Report) {
        let mut turn = self.lock();
        while !turn.is_taken && self.check().is_ok() {
            let done = self.done.load(Relaxed);
            if done <= turn.reported {
                break;
            }
            *turn = Turn { is_taken: true, reported: done };
            drop(turn);
            self.cancelled.store(report(done, self.total).is_break(), Relaxed);
            turn = self.lock();
            turn.is_taken = false;
            if self.done.load(Relaxed) < self.total {
                break;
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Turn> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn a_callback_may_use_rayon() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
        for _ in 0..20 {
            let counts = Arc::new(Mutex::new(Vec::new()));
            let seen = Arc::clone(&counts);
            let callback = Callback::new(move |done, _| {
                let mut seen = seen.try_lock().expect("calls come one at a time");
                seen.push(done);
                (0..64).into_par_iter().for_each(|_| std::thread::yield_now());
                // Take up a waiting piece of the job, as any wait in rayon may.
                rayon::yield_now();
                ControlFlow::Continue(())
            });
            let progress = callback.start(200);
            pool.install(|| (0..200).into_par_iter().try_for_each(|_| progress.advance(1)))
                .unwrap();
            let counts = counts.lock().unwrap();
            assert!(counts.is_sorted_by(|a, b| a < b) && counts.last() == Some(&200), "{counts:?}");
        }
    }

    #[test]
    fn a_cancelled_job_reports_no_more() {
        let callback = Callback::new(|done, _| {
            assert_eq!(done, 1);
            ControlFlow::Break(())
        });
        let progress = callback.start(2);
        assert_eq!(
            [progress.advance(1), progress.advance(1)],
            [const { Err(Error::Cancelled) }; 2]
        );
    }
}
