//! Checks on a ranking.

pub(crate) mod checks;
pub(crate) mod search;
pub(crate) mod shuffle;
pub(crate) mod stability;

pub use self::checks::{Omission, RandomSubsets};
pub use self::search::Subset;
pub use self::shuffle::{Baseline, BaselineStep};
pub use self::stability::Stability;

use std::ops::ControlFlow;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::base::parallel;
use crate::base::progress::{Callback, Progress};
use crate::base::real::Real;
use crate::engine::packs::Packs;
use crate::engine::population::Population;
use crate::engine::rows::Row;
use crate::error::{Error, Result, check_limit};
use crate::input::character::{Character, columns_of};
use crate::input::response::{Observations, Response};
use crate::soo::SooRanker;
use crate::soo::ranking::Ranking;

const MOST_REPEATS: f64 = 1e6;
/// Resampling writes out each row as often as its frequency says.
const MOST_RESAMPLED_ROWS: f64 = 2e8;

type Random = Xoshiro256PlusPlus;

/// Asks how far a ranking can be trusted.
///
/// | question | method |
/// | --- | --- |
/// | Which steps beat chance? | [`shuffle_baseline`](Self::shuffle_baseline) |
/// | The same, when the response is the sum of the characters | [`item_baseline`](Self::item_baseline) |
/// | Would another sample give this order? | [`stability`](Self::stability) |
/// | Does the order hang on one character? | [`drop_one`](Self::drop_one) |
/// | Is the choice better than a random one? | [`random_subsets`](Self::random_subsets) |
/// | Is there a better set of k? | [`best_subset`](Self::best_subset) |
/// | What is each character worth, in any order? | [`shapley_shares`](Self::shapley_shares) |
///
/// Random checks are seeded, and give the same bits on any number of threads. A frequency
/// counts as that many rows.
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
    population: Population,
    ranker: SooRanker,
    seed: u64,
    repeats: usize,
    callback: Callback,
}

impl<'a> Audit<'a> {
    /// An audit of the paper's full ranking, with 999 repeats and seed 0.
    ///
    /// # Errors
    /// An invalid [`Response`], a character of another length, or a constant response.
    pub fn new<T: Real>(
        response: impl Into<Response<'a, T>>,
        characters: &'a [Character],
    ) -> Result<Self> {
        let observations = response.into().validate(characters)?;
        let population = Population::new(&observations, columns_of(characters), Packs::new)?;
        if population.root.whole.squares == 0.0 {
            let reason = "the response is constant, so no share is defined";
            return Err(Error::Unsupported { what: "an audit", reason });
        }
        let (ranker, callback) = Default::default();
        Ok(Self { observations, characters, population, ranker, seed: 0, repeats: 999, callback })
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

    fn everyone(&self) -> Vec<bool> {
        vec![true; self.characters.len()]
    }

    /// The ranking of the data as it is.
    fn observe(&self) -> Result<Ranking> {
        let Population { packs, root } = &self.population;
        self.ranker.select(root.clone(), packs, self.characters, &self.everyone())
    }

    /// Checks the repeats, and counts `rounds` of them as one job.
    fn start(&self, rounds: usize) -> Result<Progress<'_>> {
        if self.repeats == 0 {
            return Err(Error::invalid("number of repeats", "it must be at least 1"));
        }
        check_limit("repeats", self.repeats as f64, MOST_REPEATS)?;
        Ok(self.callback.start(self.repeats as u64 * rounds as u64))
    }

    /// Runs `draw` once for each repeat, with a generator that depends only on the seed,
    /// the round and the repeat.
    fn repeat<T: Send>(
        &self,
        round: usize,
        progress: &Progress<'_>,
        draw: impl Fn(&mut Random) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let first = Random::seed_from_u64(self.seed).next_u64();
        let run = |repeat: usize| {
            progress.check()?;
            let stream = ((round as u64) << 32) + repeat as u64;
            let drawn = draw(&mut Random::seed_from_u64(first.wrapping_add(stream)))?;
            progress.advance(1).map(|()| drawn)
        };
        parallel::map(self.repeats, 1, run).into_iter().collect()
    }

    /// One record for each individual: a row appears as often as its frequency says.
    fn individuals(&self, what: &'static str) -> Result<(Vec<Row<f64>>, Packs)> {
        self.observations.require_rows(what)?;
        let rows = self.observations.len() as f64;
        check_limit(
            "resampled rows",
            self.population.root.whole.weight,
            MOST_RESAMPLED_ROWS.max(rows),
        )?;
        let packs = Packs::new(columns_of(self.characters));
        let copies = |index: usize| {
            let moments = self.observations.get(index);
            let row = Row::new(moments.anchor, index, &packs);
            // Sampling weights are at most 1 here, and so give one record.
            std::iter::repeat_n(row, moments.weight.ceil() as usize)
        };
        Ok(((0..self.observations.len()).flat_map(copies).collect(), packs))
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
