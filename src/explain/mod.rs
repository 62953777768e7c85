//! Explains a number by its mean and a few small lookup tables.
//!
//! `sample` and `columns` prepare the input once, with a `grid`, a `line` and a `grouping` for each
//! column, and the `calendar` for dates. `fit` fits the effects, to all the rows and again for each of
//! the `checks`. `explanation`, `effect`, `axis`, `slopes`, `product` and `link` are the result, with
//! its `nested` view, and `report`, `words` and `digits` print it. `constants` holds the statistical settings.

mod axis;
mod calendar;
mod checks;
mod columns;
mod constants;
mod curve;
mod digits;
mod effect;
mod explanation;
mod fit;
mod grid;
mod grouping;
mod line;
mod link;
mod nested;
mod product;
mod reason;
mod report;
mod sample;
mod slopes;
#[cfg(feature = "serde")]
mod stored;
mod words;

use std::ops::ControlFlow;

use self::checks::{Checks, Outcome};
use self::columns::Column;
use self::constants::WILD_SHARE;
#[cfg(feature = "plot")]
pub(crate) use self::effect::Entry;
pub use self::effect::{Effect, EffectCell};
pub use self::explanation::Explanation;
use self::fit::{Problem, best_link};
pub use self::link::Link;
pub use self::reason::Reason;
use self::sample::Sample;
#[cfg(feature = "plot")]
pub(crate) use self::{
    calendar::Part,
    digits::{Digits, importance_text},
    words::{FEWEST_TO_QUOTE, squares},
};
use crate::base::error::{Error, Result};
use crate::base::moments::Moments;
use crate::base::progress::Callback;
use crate::base::real::Real;
use crate::engine::Classes;
use crate::input::copies::{CopiedRows, KeyedRows, find_copies, key_of};
use crate::input::observations::{Observations, Values};
use crate::input::response::Response;
use crate::input::table::Table;
use crate::resample::jobs::run_jobs;

/// One fit holds about as much as this many copies of the rows.
const COPIES_IN_A_FIT: usize = 4;

/// Explains a number by the columns of a [`Table`], and says how much of that holds on new rows.
///
/// A guess comes from the mean and a few [`Effect`]s, which are lookup tables by one, two or three
/// columns. They add up on the scale of a [`Link`] g, which is chosen from the rows:
///
/// g(guess) = g(mean) + f(a) + f(b) + f(a, b) + …
///
/// Every column is in from the start. Its prior is a mixture of no effect and of a few shapes at a
/// few sizes, whose weights the columns share and learn. Each effect is its posterior mean, given
/// what the others leave (backfitting). It stays if it is likelier than not, and is
/// [clear](Effect::is_clear) if its evidence pays for its rivals. If none is clear, none is chosen.
/// The whole fit is then repeated in each fold of a cross-validation, which measures the result but
/// does not change it.
///
/// Any [`Response`] will do. [Clusters](Response::clusters) decide how sure each effect is, and the
/// share is then that on new clusters. For a column of [dates](Table::with_dates), the trend and
/// each cycle that the dates can show are on offer.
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
    link: Option<Link>,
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
    /// Their slopes are not shrunk, and their labels no more than the largest effect would be.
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

    /// Fixes the [`Link`]. By default it is the logit for a response of 0 and 1. One with no negative
    /// value gets the log if that fits clearly better, and any other the identity.
    ///
    /// ```
    /// use condmean::{Explainer, Link, Table};
    ///
    /// let table = Table::new().with_numbers("day", &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0])?;
    /// let explainer = Explainer::new().link(Link::Log);
    /// assert_eq!(explainer.explain(&[1.0, 2.0, 4.0, 8.0, 16.0, 32.0], &table, ["day"])?.link(), Link::Log);
    /// assert!(explainer.explain(&[-1.0, 2.0, 4.0, 8.0, 16.0, 32.0], &table, ["day"]).is_err());
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn link(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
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
    /// or repeated; a value that a fixed [`link`](Self::link) cannot take; or more than 10¹⁰ rows × columns.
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
        Column::check_all(table, &names, observations.len())?;
        let whole = Classes::new(&observations, vec![])?.whole();
        self.link.map_or(Ok(()), |link| Sample::check_link(link, &observations))?;
        let sample = Sample::new(&observations, whole);
        let others = match sample.wild_row() {
            Some(row) => self.explain_without(row, &sample, observations, table, &names)?,
            None => None,
        };
        others.map_or_else(|| self.explain_sample(sample, observations, table, &names), Ok)
    }

    /// The explanation of all the rows but a wild one, unless it guesses a good part of that too.
    fn explain_without(
        &self,
        row: usize,
        all: &Sample,
        observations: Observations<'_>,
        table: &Table,
        names: &[String],
    ) -> Result<Option<Explanation>> {
        let mut weights = all.weights.clone();
        weights[row] = 0.0;
        let summary = |at: usize| Moments { weight: weights[at], ..observations.get(at) };
        let summaries = observations
            .require_rows("")
            .is_err()
            .then(|| Vec::from_iter((0..weights.len()).map(summary)));
        let others = match &summaries {
            Some(summaries) => Values::Cells(summaries).into(),
            None => observations.reweighted(&weights),
        };
        let whole = match Classes::new(&others, vec![]) {
            Err(Error::Underflow { .. }) => return Ok(None),
            classes => classes?.whole(),
        };
        let mut found = self.explain_sample(Sample::new(&others, whole), others, table, names)?;
        let value = observations.get(row).mean();
        let missed = (value - found.predict(table)?[row].mean) / (value - found.mean());
        found.remarks.dominant_row = all.dominant_row();
        found.remarks.is_set_aside = true;
        Ok((missed > WILD_SHARE).then_some(found))
    }

    fn explain_sample(
        &self,
        sample: Sample,
        observations: Observations<'_>,
        table: &Table,
        names: &[String],
    ) -> Result<Explanation> {
        sample.check_spread()?;
        let copies = match observations.clusters {
            None => copies(&sample, table, names)?,
            Some(_) => None,
        };
        let units = match &copies {
            Some(copies) => Observations { clusters: Some(&copies.groups), ..observations },
            None => observations,
        };
        let sample = sample.clustered(units.cluster_codes());
        let columns = Column::read_all(&sample, table, names, &self.controls)?;
        let checks = Checks::new(units, &sample, &columns, table, self.seed)?;

        let progress = self.callback.start(1 + checks.len() as u64);
        let problem =
            Problem { sample, columns, max_columns: self.max_columns, progress: &progress };
        let link = self.link.map_or_else(|| best_link(&problem), Ok)?;
        let job = |index: usize| match index.checked_sub(1) {
            None => Explanation::new(&problem, link, &observations, table)
                .map(Box::new)
                .map(Job::AllRows),
            Some(check) => checks.run(check, &problem, link).map(Job::Check),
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
        found.remarks.copies = copies.as_ref().map_or(0, |copies| copies.count);
        Ok(found)
    }
}

/// The rows that are copies in the response and in all the `names`, unless the rows
/// are summaries of several values. A label for every row is no part of what was copied.
fn copies(sample: &Sample, table: &Table, names: &[String]) -> Result<Option<CopiedRows>> {
    if !sample.inner_variances.is_empty() {
        return Ok(None);
    }
    let (rows, mut numbers, mut labels) =
        (sample.values.len(), vec![&sample.values[..]], Vec::new());
    for name in names {
        match table.either(name)? {
            (_, Some(character)) => labels.push(&character.partition().codes),
            (column, None) => numbers.extend(column.map(|column| &column.values[..])),
        }
    }
    labels.retain(|codes| codes.levels < rows);
    Ok(find_copies(&KeyedRows {
        rows,
        columns: numbers.len() + labels.len(),
        key: &|row, column| match numbers.get(column) {
            Some(numbers) => key_of(numbers[row]),
            None => labels[column - numbers.len()].get(row) as u64,
        },
        frequency: &|row| sample.count_of(sample.weights[row]),
    }))
}

fn owned(names: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().into()).collect()
}
