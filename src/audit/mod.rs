//! Checks on a ranking.

mod best_subset;
pub(crate) mod checks;
mod cross_validation;
mod null;
mod shapley;
pub(crate) mod shuffle;
mod stability;

pub use self::best_subset::Subset;
pub use self::checks::{Omission, RandomSubsets};
pub use self::cross_validation::CrossValidation;
pub use self::shapley::Shapley;
pub use self::shuffle::{Baseline, BaselineStep};
pub use self::stability::Stability;

use std::ops::ControlFlow;

use crate::base::error::{Error, Result, check_limit};
use crate::base::progress::{Callback, Progress};
use crate::base::real::Real;
use crate::engine::{Classes, Objective};
use crate::input::character::{Character, columns_of};
use crate::input::observations::Observations;
use crate::input::response::Response;
use crate::resample::jobs::{Random, generator, run_jobs};
use crate::resample::units::SamplingUnits;
use crate::soo::SooRanker;
use crate::soo::ranking::Ranking;

const MOST_REPEATS: f64 = 1e6;
/// Shuffles and resamples write out each row as often as its frequency says.
const MOST_RESAMPLED_ROWS: f64 = 2e7;

/// Asks how far a ranking can be trusted.
///
/// | question | method |
/// | --- | --- |
/// | What share holds on new rows? | [`cross_validate`](Self::cross_validate) |
/// | Which steps beat chance? | [`shuffle_baseline`](Self::shuffle_baseline) |
/// | The same, when the response is the sum of the characters | [`item_baseline`](Self::item_baseline) |
/// | Would another sample give this order? | [`stability`](Self::stability) |
/// | Does the order hang on one character? | [`drop_one`](Self::drop_one) |
/// | Is the choice better than a random one? | [`random_subsets`](Self::random_subsets) |
/// | Is there a better set of k? | [`best_subset`](Self::best_subset) |
/// | What is each character worth, in any order? | [`shapley`](Self::shapley) |
///
/// Random checks are seeded, and give the same bits on any number of threads. A frequency
/// counts as that many rows, and a [cluster](Response::clusters) is always taken whole.
///
/// # Errors
/// Beside its own, a method that ranks fails as [`SooRanker::rank`] does; a random one
/// refuses 0 repeats or more than a million; and any can be [`Error::Cancelled`].
///
/// ```
/// use condmean::{Audit, Character, SooRanker};
///
/// let x: Vec<f64> = (0..60).map(|row| f64::from(10 * (row % 2) + row % 7)).collect();
/// let characters = [
///     Character::new("noise", (0..60).map(|row| row % 3))?,
///     Character::new("cause", (0..60).map(|row| row % 2))?,
/// ];
/// let audit = Audit::new(&x, &characters)?.ranker(SooRanker::new().max_steps(2)).repeats(99);
/// let steps = audit.shuffle_baseline()?.steps;
/// assert_eq!((steps[0].name.as_str(), steps[0].p_value), ("cause", Some(0.01)));
/// assert!(steps[1].p_value > Some(0.05));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Audit<'a> {
    observations: Observations<'a>,
    characters: &'a [Character],
    /// All the rows in one class.
    root: Classes,
    ranker: SooRanker,
    seed: u64,
    repeats: usize,
    callback: Callback,
}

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
        let (ranker, callback) = Default::default();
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

    fn name(&self, character: usize) -> String {
        self.characters[character].name().into()
    }

    /// The audited ranking in words, for the first line of a printed result.
    fn description(&self) -> String {
        match self.root.cluster_count() {
            Some(count) => format!("{}, on {count} clusters", self.ranker),
            None => self.ranker.to_string(),
        }
    }

    /// Marks every character as available to a ranking.
    fn all_characters(&self) -> Vec<bool> {
        vec![true; self.characters.len()]
    }

    /// The ranking of the data as it is.
    fn observe(&self) -> Result<Ranking> {
        self.ranker.rank_classes(self.root.clone(), self.characters, &self.all_characters())
    }

    /// Checks the number of repeats, and starts the progress count for `rounds` rounds of them.
    fn start(&self, rounds: usize) -> Result<Progress<'_>> {
        if self.repeats == 0 {
            return Err(Error::invalid("number of repeats", "it must be at least 1"));
        }
        check_limit("repeats", self.repeats as f64, MOST_REPEATS)?;
        Ok(self.callback.start(self.repeats as u64 * rounds as u64))
    }

    /// Runs `draw`, which copies `rows` rows, once for each repeat. Its generator depends only on
    /// the seed, the round and the repeat.
    fn repeat<T: Send>(
        &self,
        round: usize,
        rows: usize,
        progress: &Progress<'_>,
        draw: impl Fn(&mut Random) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        run_jobs(self.repeats, rows, progress, |repeat| {
            draw(&mut generator(self.seed, round as u64, repeat as u64))
        })
    }

    /// The rows in one class, not merged into cells, and the units by which to draw them.
    fn rows_to_resample(&self, what: &'static str) -> Result<(Classes, SamplingUnits<'a>)> {
        self.observations.require_rows(what)?;
        let units = SamplingUnits::new(self.observations);
        self.check_resampled_rows(units.count as f64)?;
        Ok((Classes::of_rows(&self.observations, columns_of(self.characters))?, units))
    }

    fn check_resampled_rows(&self, count: f64) -> Result<()> {
        check_limit(
            "resampled rows",
            count,
            MOST_RESAMPLED_ROWS.max(self.observations.len() as f64),
        )
    }

    fn check_size(&self, size: usize) -> Result<()> {
        let count = self.characters.len();
        if (1..=count).contains(&size) {
            return Ok(());
        }
        Err(Error::invalid(
            "subset size",
            format!("{size} is not from 1 to the {count} characters"),
        ))
    }
}

/// The value below which `fraction` of the sorted, non-empty `values` lie, interpolated.
fn quantile(values: &[f64], fraction: f64) -> f64 {
    let position = fraction * (values.len() - 1) as f64;
    let (low, high) = (values[position.floor() as usize], values[position.ceil() as usize]);
    low + (high - low) * position.fract()
}
