//! Fits to some of the rows, which measure the explanation on the others.

use super::calendar::Part;
use super::columns::Column;
use super::effect::importances;
use super::explanation::Explanation;
use super::fit::{Fit, Problem};
use super::link::Link;
use super::sample::Sample;
use crate::base::area::{ScoredRow, area};
use crate::base::error::{Error, Result};
use crate::base::moments::Moments;
use crate::input::observations::Observations;
use crate::input::table::Table;
use crate::resample::folds::{Folds, TestErrors};

/// The share of the rows that the check in time holds back.
const LATEST: f64 = 0.2;

/// A fit for each fold, and then one to the earlier rows if there is a date.
pub(super) struct Checks<'a> {
    folds: Option<Folds<'a>>,
    /// The first column of dates, and whether each row is among its latest.
    latest: Option<(String, Vec<bool>)>,
}

pub(super) enum Outcome {
    Fold(FoldOutcome),
    /// The share on the latest rows, unless they are all equal.
    Latest(Option<f64>),
}

pub(super) struct FoldOutcome {
    errors: TestErrors,
    /// The errors of the training rows' mean alone.
    errors_of_mean: TestErrors,
    /// The test rows with their guesses, if the response is 0 or 1.
    scored: Vec<ScoredRow>,
    /// Each effect's column names, in the order given, and its importance.
    importances: Vec<(Vec<String>, f64)>,
}

impl<'a> Checks<'a> {
    pub(super) fn new(
        observations: Observations<'a>,
        sample: &Sample,
        columns: &[Column<'_>],
        table: &Table,
        seed: u64,
    ) -> Result<Self> {
        let folds = match Folds::few(observations, sample.whole, seed) {
            Err(Error::Unsupported { .. }) => None,
            folds => Some(folds?),
        };
        let mut latest = None;
        if let Some(date) = columns.iter().find(|column| column.part == Part::Trend) {
            let rows = latest_rows(&table.column(date.source)?.values, &sample.weights);
            latest = rows.map(|rows| (date.name(), rows));
        }
        Ok(Self { folds, latest })
    }

    pub(super) fn len(&self) -> usize {
        self.folds.as_ref().map_or(0, Folds::len) + usize::from(self.latest.is_some())
    }

    pub(super) fn run(&self, index: usize, problem: &Problem<'_>, link: Link) -> Result<Outcome> {
        let sample = &problem.sample;
        let Some(folds) = self.folds.as_ref().filter(|folds| index < folds.len()) else {
            let (_, is_latest) = self.latest.as_ref().expect("the last check");
            return share_on_latest(problem, link, is_latest).map(Outcome::Latest);
        };
        let fold = folds.get(index);
        let fit = Fit::new(problem, link, fold.training_weights())?;
        let scored = |&(row, weight): &(usize, f64)| ScoredRow {
            score: fit.sums[row],
            is_positive: sample.values[row] > 0.0,
            weight,
            fit: index as u32,
            cluster: sample.clusters.as_ref().map(|clusters| clusters.get(row) as u32),
        };
        let names = fit.tables.iter().map(|table| {
            let mut columns = table.columns.clone();
            columns.sort_unstable();
            columns.into_iter().map(|column| problem.columns[column].name()).collect()
        });
        Ok(Outcome::Fold(FoldOutcome {
            errors: fold.errors(|row| fit.residual(sample, row)),
            scored: fold.test_rows().iter().take_while(|_| sample.is_binary).map(scored).collect(),
            errors_of_mean: fold.errors(|row| sample.unit * (sample.values[row] - fit.mean)),
            importances: names
                .zip(importances(fit.tables.iter().map(|table| table.variance)))
                .collect(),
        }))
    }

    /// Gives `found` the figures that the `outcomes` of all the checks make.
    pub(super) fn record(&self, outcomes: Vec<Outcome>, found: &mut Explanation) -> Result<()> {
        let mut of_folds = Vec::new();
        for outcome in outcomes {
            match outcome {
                Outcome::Fold(fold) => of_folds.push(fold),
                Outcome::Latest(share) => {
                    found.on_new_rows.latest =
                        self.latest.as_ref().map(|(name, _)| name.clone()).zip(share);
                }
            }
        }
        let Some(folds) = &self.folds else { return Ok(()) };
        // Whatever the folds chose, the share must be that of the guesses that the user gets.
        let errors = |fold: &FoldOutcome| {
            if found.effects.is_empty() { fold.errors_of_mean } else { fold.errors }
        };
        let (share, error) = folds.share(&Vec::from_iter(of_folds.iter().map(errors)))?;
        found.on_new_rows.share = Some(share);
        let scored = Vec::from_iter(of_folds.iter().flat_map(|fold| &fold.scored).copied());
        found.on_new_rows.area =
            area(&scored).map(|area| if found.effects.is_empty() { 0.5 } else { area });
        if !folds.give_standard_errors() {
            return Ok(());
        }
        found.on_new_rows.standard_error = Some(error);
        for effect in &mut found.effects {
            let importance = |fold: &FoldOutcome| {
                let same = fold.importances.iter().find(|(columns, _)| *columns == effect.columns);
                same.map_or(0.0, |(_, importance)| *importance)
            };
            let error = folds.jackknife(&Vec::from_iter(of_folds.iter().map(importance)));
            // The jackknife overshoots where a fold swaps one column for another. No figure from
            // 0 to 1 with mean p can have a variance above p·(1 − p).
            effect.standard_error =
                Some(error.min((effect.importance * (1.0 - effect.importance)).sqrt()));
        }
        Ok(())
    }
}

/// Whether each row is in the latest fifth of the weight. Rows of one time stay together, and a
/// row without one counts as earlier. `None` if that leaves either side empty.
fn latest_rows(times: &[f64], weights: &[f64]) -> Option<Vec<bool>> {
    let rows = times.iter().copied().zip(weights.iter().copied());
    let mut rows = Vec::from_iter(rows.filter(|&(time, weight)| !time.is_nan() && weight > 0.0));
    rows.sort_unstable_by(|left, right| right.0.total_cmp(&left.0));
    let mut wanted = LATEST * (1.0 - 1e-9) * rows.iter().map(|(_, weight)| weight).sum::<f64>();
    let &(first, _) = rows.iter().find(|(_, weight)| {
        wanted -= weight;
        wanted <= 0.0
    })?;
    (rows.last()?.0 < first).then(|| times.iter().map(|&time| time >= first).collect())
}

/// R² of the latest rows about their own mean, from a fit to the others.
fn share_on_latest(problem: &Problem<'_>, link: Link, is_latest: &[bool]) -> Result<Option<f64>> {
    let sample @ Sample { values, weights, inner_variances, .. } = &problem.sample;
    let earlier = weights.iter().zip(is_latest).map(|(&weight, &is)| if is { 0.0 } else { weight });
    let fit = Fit::new(problem, link, &Vec::from_iter(earlier))?;
    let (mut latest, mut errors) = (Moments::default(), 0.0);
    for row in (0..values.len()).filter(|&row| is_latest[row]) {
        let squares = weights[row] * inner_variances.get(row).unwrap_or(&0.0);
        latest.merge(Moments { squares, ..Moments::point(values[row], weights[row]) });
        errors += squares + weights[row] * (fit.residual(sample, row) / sample.unit).powi(2);
    }
    Ok(Some(1.0 - errors / latest.squares).filter(|share| share.is_finite()))
}
