//! The search for the columns and cuts that explain a number.

mod columns;
mod explanation;
mod grid;
mod main_effects;
mod model;
mod pooling;
mod residuals;
mod search;
#[cfg(feature = "serde")]
mod stored;

use std::ops::ControlFlow;

use self::columns::Columns;
pub use self::explanation::Explanation;
use self::pooling::Fit;
use crate::base::error::{Error, Result};
use crate::base::progress::Callback;
use crate::base::real::Real;
use crate::input::observations::Observations;
use crate::input::response::Response;
use crate::input::table::Table;
use crate::resample::folds::{Folds, TestErrors};
use crate::resample::jobs::run_jobs;

/// About how many copies of the rows one search holds.
const CHAINS_ALIVE: usize = 8;

/// Finds which columns of a [`Table`] explain a number, where to cut the numeric ones, and how
/// much of that holds on new rows.
///
/// 1. A numeric column becomes a grid of up to 255 places, chosen without the response. Its gaps
///    are a level of their own. A character in which most rows are alone is an identifier, and is
///    left out.
/// 2. A step divides every class by a character, or by cuts of a numeric column. The search keeps
///    the chain with the least held-out error for each band of class counts, so a column of many
///    levels cannot use up the rows before the cheap ones are tried. Each step pays for the number
///    of its rivals, so noise is left out.
/// 3. Further columns and cuts join if they pay as main effects.
/// 4. Each class is guessed by those main effects, plus as much of what sets it apart as its
///    rows can show.
/// 5. All of this is repeated in each fold of a cross-validation, as in
///    [`Audit::cross_validate`](crate::Audit::cross_validate). If that does no better than the
///    overall mean, nothing is chosen.
///
/// For the paper's ranking of given characters, use [`SooRanker`](crate::SooRanker). Results have
/// the same bits on any number of threads.
///
/// ```
/// use condmean::{Character, Explainer, Table};
///
/// // Simulated fares: dearer from the age of 18, and in the first class.
/// let age: Vec<f64> = (0..200).map(|row| f64::from(row % 50)).collect();
/// let fare = |row: i32| 10 * i32::from(row % 50 >= 18) + 5 * i32::from(row % 3 == 0) + row % 7 / 3;
/// let fares: Vec<f64> = (0..200).map(|row| fare(row).into()).collect();
/// let table = Table::new()
///     .with_numbers("age", &age)?
///     .with_character(Character::new("first", (0..200).map(|row| row % 3 == 0))?)?
///     .with_character(Character::new("ticket", 0..200)?)?;
///
/// let found = Explainer::new().explain(&fares, &table, ["ticket", "first", "age"])?;
/// println!("{found}");
/// assert_eq!(found.bins("age").unwrap().edges(), [18.0]);
/// assert_eq!(found.left_out(), ["ticket"]);
/// assert!(found.cross_validated_share() > Some(0.95));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Explainer {
    seed: u64,
    callback: Callback,
}

/// What one of the parallel jobs gives.
enum Outcome {
    AllRows(Fit),
    /// The errors of the fold's fit, and those of its mean alone.
    Fold(TestErrors, TestErrors),
}

impl Explainer {
    /// An explainer with seed 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Seeds the folds. It moves the cross-validated share a little, but plays no part in the search.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Calls `report(done, total)` after each search: one for each fold, and one on all the rows.
    /// Calls come from any thread, but one at a time. `Break` ends the work with
    /// [`Error::Cancelled`].
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use condmean::{Error, Explainer, Table};
    ///
    /// let table = Table::new().with_numbers("age", &[30.0, 50.0, 70.0])?;
    /// let explainer = Explainer::new().on_progress(|_done, _total| ControlFlow::Break(()));
    /// assert_eq!(explainer.explain(&[1.0, 2.0, 4.0], &table, ["age"]), Err(Error::Cancelled));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn on_progress(
        self,
        report: impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { callback: Callback::new(report), ..self }
    }

    /// Explains `response` by the named `columns` of `table`. A name that is both a character and
    /// a numeric column means the character.
    ///
    /// Time follows rows × columns, and so does memory.
    ///
    /// # Errors
    /// An invalid [`Response`], or one of another length than the table; a name that is unknown
    /// or repeated; or more than 10¹⁰ rows × columns.
    pub fn explain<'a, T: Real>(
        &self,
        response: impl Into<Response<'a, T>>,
        table: &Table,
        columns: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Explanation> {
        let names: Vec<String> = columns.into_iter().map(|name| name.as_ref().into()).collect();
        self.explain_observations(response.into().validate(&[])?, table, names)
    }

    fn explain_observations(
        &self,
        observations: Observations<'_>,
        table: &Table,
        names: Vec<String>,
    ) -> Result<Explanation> {
        let columns = Columns::new(&observations, table, names)?;
        let root = columns.root(&observations)?;
        let folds = match Folds::new(observations, root.whole(), self.seed) {
            Err(Error::Unsupported { .. }) => None,
            folds => Some(folds?),
        };
        let count = 1 + folds.as_ref().map_or(0, Folds::len);
        let progress = self.callback.start(count as u64);
        let job = |index: usize| {
            let Some((folds, index)) = folds.as_ref().zip(index.checked_sub(1)) else {
                return Fit::new(&observations, &columns, root.clone(), &progress)
                    .map(Outcome::AllRows);
            };
            let fold = folds.get(index);
            let training = fold.training();
            let fit = Fit::new(&training, &columns, root.with_response(&training)?, &progress)?;
            let of_fit = fold.errors(|row| fit.miss(&training, row));
            Ok(Outcome::Fold(of_fit, fold.errors(|row| training.get(row).gap(&fit.whole))))
        };
        let (mut fit, mut of_fits, mut of_means) = (None, Vec::new(), Vec::new());
        for outcome in run_jobs(count, CHAINS_ALIVE * observations.len(), &progress, job)? {
            match outcome {
                Outcome::AllRows(found) => fit = Some(found),
                Outcome::Fold(of_fit, of_mean) => {
                    of_fits.push(of_fit);
                    of_means.push(of_mean);
                }
            }
        }
        let share_of = |errors| folds.as_ref().map(|folds| folds.share(errors)).transpose();
        let (mut fit, mut share) = (fit.expect("the first job"), share_of(&of_fits)?);
        // Whatever the folds chose, the share must be that of the guesses that the user gets.
        if fit.effects.is_empty() || share.is_some_and(|(share, _)| share <= 0.0) {
            (fit, share) = (fit.with_nothing_chosen(), share_of(&of_means)?);
        }
        Explanation::new(&observations, &columns, &fit, share)
    }
}
