//! Explains a number as its mean plus a few small lookup tables.
//!
//! `sample`, `columns`, `grid` and `calendar` prepare the input once. `fit` fits the effects, to
//! all the rows and again for each of the `checks`. `explanation`, `effect` and `axis` are the
//! result, with its `nested` view, and `report` and `words` print it.

mod axis;
mod calendar;
mod checks;
mod columns;
mod effect;
mod explanation;
mod fit;
mod grid;
mod nested;
mod reason;
mod report;
mod sample;
#[cfg(feature = "serde")]
mod stored;
mod words;

use std::ops::ControlFlow;

use self::checks::{Checks, Outcome};
use self::columns::Column;
#[cfg(feature = "plot")]
pub(crate) use self::effect::Entry;
pub use self::effect::{Effect, EffectCell};
pub use self::explanation::Explanation;
use self::fit::Problem;
pub use self::reason::Reason;
use self::sample::Sample;
#[cfg(feature = "plot")]
pub(crate) use self::words::{Digits, FEWEST_TO_QUOTE};
use crate::base::error::{Result, check_length};
use crate::base::progress::Callback;
use crate::base::real::Real;
use crate::engine::Classes;
use crate::input::observations::Observations;
use crate::input::response::Response;
use crate::input::table::Table;
use crate::resample::jobs::run_jobs;

/// One fit holds about as much as this many copies of the rows.
const COPIES_IN_A_FIT: usize = 4;

/// Explains a number by the columns of a [`Table`], and says how much of that holds on new rows.
///
/// A guess is the mean plus one shift from each of a few [`Effect`]s, which are lookup tables by
/// one, two or three columns:
///
/// guess = mean + f(a) + g(b) + h(a, b) + …
///
/// Each table is the conditional mean of what the others leave (backfitting), shrunk towards 0 as
/// far as its rows call for. A table enters if its evidence is more than the best of its rivals
/// would have by chance, and more than a few outliers bear it out. Numeric columns are cut into as
/// few bins as lose nothing real. The whole fit is then repeated in each fold of a cross-validation,
/// which measures the result but does not change it.
///
/// Any [`Response`] will do. With [clusters](Response::clusters), a column that varies within them
/// is judged within them, and one that does not is judged by the clusters. For a column of
/// [dates](Table::with_dates), the trend, the weekday, the day of the year and the hour are each
/// on offer.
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
/// assert_eq!(found.effects()[0].columns(), ["age"]);
/// assert_eq!(found.bins("age").unwrap().edges(), [18.0]);
/// assert_eq!(found.left_out(), ["ticket"]);
/// assert!(found.cross_validated_share() > Some(0.95));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Explainer {
    seed: u64,
    controls: Vec<String>,
    max_columns: Option<usize>,
    callback: Callback,
}

/// What one of the parallel jobs gives.
enum Job {
    AllRows(Box<Explanation>),
    Check(Outcome),
}

impl Explainer {
    /// An explainer with seed 0, no controls and no limit on the columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Seeds the folds. It moves the cross-validated share and the standard errors a little, and
    /// changes no effect.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Controls: columns that are always in, whatever their evidence. The others must add to them.
    /// Their shifts are shrunk as any others are, so those of a useless control may all be 0.
    /// They need not be named again in [`explain`](Self::explain).
    ///
    /// ```
    /// use condmean::{Character, Explainer, Table};
    ///
    /// let side = |name| Character::new(name, (0..100).map(|row| row % 2));
    /// let table = Table::new().with_character(side("drug")?)?.with_character(side("clinic")?)?;
    /// let x: Vec<f64> = (0..100).map(|row| f64::from(5 * (row % 2) + row % 3)).collect();
    /// // Each clinic gave one drug, so the drug adds nothing to the clinic.
    /// let found = Explainer::new().start_with(["clinic"]).explain(&x, &table, ["drug"])?;
    /// assert_eq!(found.left_out(), ["drug"]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn start_with(self, columns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { controls: owned(columns), ..self }
    }

    /// Uses at most `count` of the table's columns, the controls included. All the controls stay
    /// in, though, if they alone are more.
    ///
    /// ```
    /// use condmean::{Character, Explainer, Reason, Table};
    ///
    /// let bit = |name, bit: u32| Character::new(name, (0..400).map(|row| row >> bit & 1));
    /// let table = Table::new().with_character(bit("ones", 0)?)?.with_character(bit("twos", 1)?)?;
    /// let x: Vec<f64> = (0..400).map(|row| f64::from(row % 4)).collect();
    /// let found = Explainer::new().max_columns(1).explain(&x, &table, ["ones", "twos"])?;
    /// assert_eq!(found.reason("ones"), Some(Reason::OverLimit));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn max_columns(self, count: usize) -> Self {
        Self { max_columns: Some(count), ..self }
    }

    /// Calls `report(done, total)` after each fit: one to all the rows, one for each fold, and one
    /// to the earlier rows if there is a date. Calls come from any thread, but one at a time.
    /// `Break` ends the work with [`Error::Cancelled`](crate::Error::Cancelled).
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
        self.explain_observations(response.into().validate(&[])?, table, owned(columns))
    }

    fn explain_observations(
        &self,
        observations: Observations<'_>,
        table: &Table,
        mut names: Vec<String>,
    ) -> Result<Explanation> {
        names.extend(Vec::from_iter(
            self.controls.iter().filter(|name| !names.contains(name)).cloned(),
        ));
        if table.row_count() > 0 && names.is_empty() {
            check_length("table", table.row_count(), observations.len())?;
        }
        let whole = Classes::new(&observations, vec![])?.whole();
        let sample = Sample::new(&observations, whole);
        let columns = Column::read_all(&sample, table, &names, &self.controls)?;
        let checks = Checks::new(observations, &sample, &columns, table, self.seed)?;

        let progress = self.callback.start(1 + checks.len() as u64);
        let problem =
            Problem { sample, columns, max_columns: self.max_columns, progress: &progress };
        let job = |index: usize| match index.checked_sub(1) {
            None => {
                Explanation::new(&problem, &observations, table).map(Box::new).map(Job::AllRows)
            }
            Some(check) => checks.run(check, &problem).map(Job::Check),
        };
        let (mut found, mut outcomes) = (None, Vec::new());
        for job in run_jobs(1 + checks.len(), COPIES_IN_A_FIT * observations.len(), &progress, job)?
        {
            match job {
                Job::AllRows(explanation) => found = Some(*explanation),
                Job::Check(outcome) => outcomes.push(outcome),
            }
        }
        let mut found = found.expect("the first job");
        checks.record(outcomes, &mut found)?;
        Ok(found)
    }
}

fn owned(names: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().into()).collect()
}
