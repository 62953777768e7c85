//! Whether a ranking holds: on new rows, against chance, and in another sample.
//!
//! A ranking's in-sample R², its *share* of the variance, is too high for two reasons: small classes
//! overfit, and each step picks the luckiest candidate. The leave-one-out R² beside each term
//! corrects only the first. So these checks repeat the whole selection on other data:
//!
//! - **Cross-validation** ranks without each fold, and predicts that fold. The cross-validated R² is
//!   1 − Σ w·(x − prediction)² / Σ w·(x − mean)².
//! - **A Monte Carlo test** draws B data sets in which no character matters beyond the earlier steps.
//!   If the best candidate gains as much as the step did in b of them, p = (1 + b) / (1 + B).
//! - **The bootstrap** counts how often each character takes each rank.
//!
//! Two exhaustive searches ask what the greedy order misses: the best set of k characters, and each
//! character's Shapley value, which is its gain averaged over all orders.
//!
//! ```
//! use condmean::{Audit, Character};
//!
//! // Simulated: the machine adds 10, and the shift nothing.
//! let x: Vec<f64> = (0..60).map(|row| f64::from(10 * (row % 2) + row % 7)).collect();
//! let characters = [
//!     Character::new("shift", (0..60).map(|row| row % 3))?,
//!     Character::new("machine", (0..60).map(|row| row % 2))?,
//! ];
//! let audit = Audit::new(&x, &characters)?;
//! assert_eq!(audit.cross_validate()?.best_length, 1);
//! let steps = audit.shuffle_baseline()?.steps;
//! assert!(steps[0].p_value == Some(0.001) && steps[1].p_value > Some(0.05));
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! Start with [`Audit`], which has a method for each check. The other types are their results,
//! which have public fields and print. The module needs the `audit` feature, which is on by default.

// The reference lists `Audit`'s methods in the order of these modules.
mod setup;

mod cross_validation;
mod null;
mod shuffle;
mod stability;

mod best_subset;
mod checks;
mod shapley;

pub use self::best_subset::Subset;
pub use self::checks::{Omission, RandomSubsets};
pub use self::cross_validation::CrossValidation;
pub use self::shapley::Shapley;
pub use self::shuffle::{Baseline, BaselineStep};
pub use self::stability::Stability;

use crate::base::error::{Error, Result, check_limit};
use crate::base::progress::{Callback, Progress};
use crate::engine::Classes;
use crate::input::character::{Character, columns_of};
use crate::input::observations::Observations;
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
/// | What R² holds on new rows? | [`cross_validate`](Self::cross_validate) |
/// | Which steps beat chance? | [`shuffle_baseline`](Self::shuffle_baseline) |
/// | The same, when the response is the sum of the characters | [`item_baseline`](Self::item_baseline) |
/// | Would another sample give this order? | [`stability`](Self::stability) |
/// | Does the order hang on one character? | [`drop_one`](Self::drop_one) |
/// | Is the choice better than a random one? | [`random_subsets`](Self::random_subsets) |
/// | Is there a better set of k? | [`best_subset`](Self::best_subset) |
/// | What is each character worth, in any order? | [`shapley`](Self::shapley) |
///
/// Random checks are seeded, and give the same bits on any number of threads. A frequency
/// counts as that many rows, and a [cluster](crate::Response::clusters) is always taken whole.
///
/// # Errors
/// Beside its own, a method that ranks fails as [`SooRanker::rank`] does; a random one
/// refuses 0 repeats or more than a million; and any can be [`Error::Cancelled`].
///
/// The [module](self) has an example.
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
    let low = values[position.floor() as usize];
    let high = values[position.ceil() as usize];
    low + (high - low) * position.fract()
}
