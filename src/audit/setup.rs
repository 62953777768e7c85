//! Starting an audit, and its options.

use std::ops::ControlFlow;

use super::Audit;
use crate::base::error::{Error, Result};
use crate::base::progress::Callback;
use crate::base::real::Real;
use crate::engine::{Classes, Objective};
use crate::input::character::{Character, columns_of};
use crate::input::response::Response;
use crate::soo::SooRanker;

impl<'a> Audit<'a> {
    /// An audit of the paper's full ranking, with 999 repeats and seed 0.
    ///
    /// # Errors
    /// An invalid [`Response`], a character of another length, a constant response, or a single
    /// cluster.
    pub fn new<T: Real>(
        response: impl Into<Response<'a, T>>,
        characters: &'a [Character],
    ) -> Result<Self> {
        let observations = response.into().validate(characters)?;
        let root = Classes::new(&observations, columns_of(characters))?;
        let refusal = |reason| Err(Error::Unsupported { what: "an audit", reason });
        if root.whole().squares == 0.0 {
            return refusal("the response is constant, so no share is defined");
        }
        if root.share(Objective::HeldOut).is_none() {
            return refusal("all the rows are in one cluster");
        }
        let ranker = SooRanker::new();
        let callback = Callback::default();
        Ok(Self { observations, characters, root, ranker, seed: 0, repeats: 999, callback })
    }

    /// Audits the ranking that `ranker` gives. Its own progress callback is not called.
    pub fn ranker(self, ranker: SooRanker) -> Self {
        Self { ranker: SooRanker { callback: Callback::default(), ..ranker }, ..self }
    }

    /// Seeds the random checks.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many shuffles, resamples or random subsets a check draws. The smallest
    /// p-value is 1 / (repeats + 1).
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// Calls `report(done, total)` as each check advances: from any thread, but one call at
    /// a time and with a rising count. `Break` ends the check with [`Error::Cancelled`].
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use condmean::{Audit, Character, Error};
    ///
    /// let characters = [Character::new("a", [0, 0, 1])?];
    /// let audit = Audit::new(&[1.0, 2.0, 4.0], &characters)?.on_progress(|done, total| {
    ///     if 2 * done < total { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    /// });
    /// assert_eq!(audit.stability(), Err(Error::Cancelled));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn on_progress(
        self,
        report: impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { callback: Callback::new(report), ..self }
    }
}
