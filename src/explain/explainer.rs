//! The options, and the course of one call.

use std::ops::ControlFlow;

use super::calendar::Field;
use super::checks::{Checks, Outcome};
use super::columns::Column;
use super::constants::{TIME_BLOCKS, WILD_SHARE};
use super::explanation::Explanation;
use super::fitted::Fit;
use super::link::Link;
use super::link_choice::better_fit;
use super::problem::Problem;
use super::replicates::repeated_rows;
use super::sample::Sample;
use super::soundness::checked;
use super::totals::{cell_sums, occupied_count};
use crate::base::error::{Error, Result};
use crate::base::moments::Moments;
use crate::base::progress::Callback;
use crate::base::real::Real;
use crate::engine::Classes;
use crate::input::codes::Codes;
use crate::input::observations::{Observations, Values};
use crate::input::response::Response;
use crate::input::table::Table;
use crate::resample::jobs::run_jobs;

/// One fit holds about as much as this many copies of the rows.
const COPIES_IN_A_FIT: usize = 4;

/// Explains a number by the columns of a [`Table`], and says how much of that holds on new rows.
///
/// A prediction comes from the mean and a few [`Effect`](crate::Effect)s, which are lookup tables by one, two
/// or three columns. The [module's page](crate::explain) has the model. The whole fit is repeated in each
/// fold of a cross-validation, which measures the result but does not change it.
///
/// Any [`Response`] will do. [Clusters](Response::clusters) decide how sure each effect is, and the
/// share is then that on new clusters. A column of [dates](Table::with_dates) gives a trend, and
/// each cycle that the dates can show.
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
#[doc(alias = "GAM")]
#[must_use]
pub struct Explainer {
    seed: u64,
    controls: Vec<String>,
    max_columns: Option<usize>,
    link: Option<Link>,
    callback: Callback,
}

impl Explainer {
    /// An explainer with seed 0, no controls and no limit on the columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Explains `response` by the named `columns` of `table`. A name that is both a character and
    /// a numeric column means the character.
    ///
    /// Time follows rows × columns, and so does memory.
    ///
    /// # Errors
    /// An invalid [`Response`], or one of another length than the table; a name that is unknown
    /// or repeated; a value that a fixed [`link`](Self::link) cannot take; more than 10¹⁰ rows × columns; or
    /// a fit with a figure that is not finite.
    pub fn explain<'a, T: Real>(
        &self,
        response: impl Into<Response<'a, T>>,
        table: &Table,
        columns: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Explanation> {
        self.explain_observations(response.into().validate(&[])?, table, owned(columns))
    }

    /// Seeds the folds. It moves the cross-validated share and the standard errors a little, and
    /// changes no effect.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Controls: columns that are always in, always shown, and not shrunk. The others must add to them.
    /// Each gets its [coefficients](crate::Coefficient) with 95% intervals, so name here the effect whose size
    /// you want, and its confounders.
    ///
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
    /// value gets the log if that has a clearly lower deviance on new rows, or a lower one and fewer
    /// interactions. Any other gets the identity.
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
    /// `Break` ends the work with [`Error::Cancelled`].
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
        let others = self.explain_without_wild_row(&sample, observations, table, &names)?;
        let found =
            others.map_or_else(|| self.explain_sample(sample, observations, table, &names), Ok)?;
        checked(found).map_err(|what| Error::Overflow { what: format!("the explanation's {what}") })
    }

    /// The explanation of all the rows but a wild one, which is so far out that it would hide every effect among
    /// the others. `None` if there is no such row, or if the others predict much of its distance from the mean.
    fn explain_without_wild_row(
        &self,
        all: &Sample,
        observations: Observations<'_>,
        table: &Table,
        names: &[String],
    ) -> Result<Option<Explanation>> {
        let dominant_row = all.dominant_row();
        let Some((row, _)) = dominant_row.filter(|&(_, share)| share > WILD_SHARE) else {
            return Ok(None);
        };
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
        // The others must vary, and by enough to be squared.
        let whole = Classes::new(&others, vec![]).ok().map(|classes| classes.whole());
        let Some(whole) = whole.filter(|whole| whole.squares > 0.0) else { return Ok(None) };
        let mut found = self.explain_sample(Sample::new(&others, whole), others, table, names)?;
        let value = observations.get(row).mean();
        let missed = (value - found.predict(table)?[row].mean) / (value - found.mean());
        found.remarks.dominant_row = dominant_row;
        found.remarks.is_set_aside = true;
        Ok((missed > WILD_SHARE).then_some(found))
    }

    fn explain_sample(
        &self,
        mut sample: Sample,
        observations: Observations<'_>,
        table: &Table,
        names: &[String],
    ) -> Result<Explanation> {
        sample.check_spread()?;
        let copies = match observations.clusters {
            None => repeated_rows(&sample, table, names)?,
            Some(_) => None,
        };
        let units = match &copies {
            Some(copies) => Observations { clusters: Some(&copies.groups), ..observations },
            None => observations,
        };
        sample.clusters = units.cluster_codes();
        let columns = Column::read_all(&sample, table, names, &self.controls)?;
        let trend = columns.iter().find(|column| column.field == Field::Trend);
        let date = trend.and_then(|trend| {
            Some((trend.source.clone(), trend.grid()?.time_blocks(&sample.weights)))
        });
        // One cluster leaves nothing to compare it with, and a few dates show no drift.
        let are_enough =
            |blocks: &Codes| 2 * occupied_count(&cell_sums(blocks, &sample.weights)) >= TIME_BLOCKS;
        let of_time = date.clone().map(|(_, blocks)| blocks).filter(are_enough);
        sample.blocks = sample.clusters.clone().filter(|clusters| clusters.levels > 1).or(of_time);
        let checks = Checks::new(units, &sample, columns.len(), date, self.seed);

        let progress = self.callback.start(1 + checks.len() as u64);
        let problem = Problem {
            sample: sample.into(),
            columns,
            max_columns: self.max_columns,
            progress: &progress,
        };
        // The folds keep the link that all the rows choose. If there is no choice, they need not wait for it.
        let (link, fitted) = match self.link.or(problem.sample.only_link()) {
            Some(link) => (link, None),
            None => better_fit(&problem).map(|fit| (fit.inverse.link, Some(fit)))?,
        };
        let of_all_rows = |fit: &Fit| {
            Ok(Outcome::AllRows(Box::new(Explanation::new(&problem, fit, &observations, table)?)))
        };
        let job = |index: usize| match (index.checked_sub(1), &fitted) {
            (Some(check), _) => checks.run(check, &problem, link),
            (None, Some(fit)) => of_all_rows(fit),
            (None, None) => of_all_rows(&Fit::new(&problem, link, &problem.sample.weights)?),
        };
        let rows = COPIES_IN_A_FIT * observations.len();
        let mut found = checks.record(run_jobs(1 + checks.len(), rows, &progress, job)?)?;
        found.remarks.copies = copies.as_ref().map_or(0, |copies| copies.count);
        Ok(found)
    }
}

fn owned(names: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().into()).collect()
}
