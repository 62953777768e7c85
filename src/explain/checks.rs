//! Cross-validation of the whole fit, and a forecast of the latest rows from the earlier ones.

use super::constants::TIME_BLOCKS;
use super::explanation::Explanation;
use super::fitted::Fit;
use super::link::Link;
use super::problem::Problem;
use super::sample::Sample;
use super::totals::{cell_sums, minus, sum_of, times};
use crate::base::area::{ScoredRow, area};
use crate::base::error::Result;
use crate::input::codes::Codes;
use crate::input::observations::Observations;
use crate::resample::folds::{Folds, TestErrors};

/// The blocks of time that the forecast holds back: a fifth of the rows.
const LATEST_BLOCKS: usize = TIME_BLOCKS / 5;

/// One row's error is worth a remark if it costs this much of the share.
const LARGE_ERROR: f64 = 0.1;

/// A fit for each fold, and then one to the earlier rows if there is a date.
pub(super) struct Checks<'a> {
    folds: Option<Folds<'a>>,
    /// The first column of dates, and the rows' weights with 0 for all but its latest.
    latest: Option<(String, Vec<f64>)>,
}

/// What one of the parallel fits gives.
pub(super) enum Outcome {
    AllRows(Box<Explanation>),
    Fold(FoldOutcome),
    /// The column of dates and the share on its latest rows, unless they are all equal.
    Latest(Option<(String, f64)>),
}

pub(super) struct FoldOutcome {
    errors: TestErrors,
    /// The errors of the training rows' mean alone.
    errors_of_mean: TestErrors,
    /// The test row with the largest squared error, and that as a fraction of the variance.
    worst: (usize, f64),
    /// The test rows with their predictions, if the response is 0 or 1.
    scored: Vec<ScoredRow>,
    /// Each effect's column names, in the order given, and its importance.
    importances: Vec<(Vec<String>, f64)>,
}

impl<'a> Checks<'a> {
    /// `date` is the first column of dates, with each row's [block of time](super::grid::Grid::time_blocks).
    pub(super) fn new(
        observations: Observations<'a>,
        sample: &Sample,
        column_count: usize,
        date: Option<(String, Codes)>,
        seed: u64,
    ) -> Self {
        // Summaries, a constant response and a single cluster give no folds.
        let folds = Folds::few(observations, sample.whole, column_count, seed).ok();
        let latest = date.and_then(|(name, blocks)| {
            let earlier = sum_of(&cell_sums(&blocks, &sample.weights)[LATEST_BLOCKS..TIME_BLOCKS]);
            let is_latest =
                Vec::from_iter((0..blocks.levels).map(|block| f64::from(block < LATEST_BLOCKS)));
            (earlier > 0.0).then(|| (name, times(&blocks.spread(&is_latest), &sample.weights)))
        });
        Self { folds, latest }
    }

    pub(super) fn len(&self) -> usize {
        self.folds.as_ref().map_or(0, Folds::len) + usize::from(self.latest.is_some())
    }

    pub(super) fn run(&self, index: usize, problem: &Problem<'_>, link: Link) -> Result<Outcome> {
        let sample = &problem.sample;
        let Some(folds) = self.folds.as_ref().filter(|folds| index < folds.len()) else {
            // R² of the latest rows about their own mean, from a fit to the others.
            let (date, latest) = self.latest.as_ref().expect("the last check");
            let fit = Fit::new(problem, link, &minus(&sample.weights, latest))?;
            let share = 1.0 - fit.error(sample, latest) / sample.mean_and_variance(latest).1;
            let varies = share.is_finite() && !sample.is_constant(latest);
            return Ok(Outcome::Latest(varies.then(|| (date.clone(), share))));
        };
        let fold = folds.get(index);
        let fit = Fit::new(problem, link, fold.training_weights())?;
        let error = |&(row, weight): &(usize, f64)| {
            let of_one = weight / sample.count_of(weight) / sample.whole.weight;
            (row, of_one * (fit.residual(sample, row) / sample.unit).powi(2))
        };
        let worst =
            fold.test_rows().iter().map(error).max_by(|left, right| left.1.total_cmp(&right.1));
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
            scored: if sample.is_binary {
                fold.test_rows().iter().map(scored).collect()
            } else {
                vec![]
            },
            worst: worst.unwrap_or_default(),
            errors_of_mean: fold.errors(|row| sample.unit * (sample.values[row] - fit.mean)),
            importances: names.zip(fit.importances()).collect(),
        }))
    }

    /// The explanation of all the rows, with the figures that the other `outcomes` make.
    pub(super) fn record(&self, outcomes: Vec<Outcome>) -> Result<Explanation> {
        let mut found = None;
        let mut of_folds = Vec::new();
        let mut latest = None;
        for outcome in outcomes {
            match outcome {
                Outcome::AllRows(explanation) => found = Some(*explanation),
                Outcome::Fold(fold) => of_folds.push(fold),
                Outcome::Latest(share) => latest = share,
            }
        }
        let mut found = found.expect("a fit to all the rows");
        found.on_new_rows.latest = latest;
        let Some(folds) = &self.folds else { return Ok(found) };
        // Whatever the folds chose, the share must be that of the predictions that the user gets.
        let errors = |fold: &FoldOutcome| {
            if found.effects.is_empty() { fold.errors_of_mean } else { fold.errors }
        };
        let (share, error) = folds.share(&Vec::from_iter(of_folds.iter().map(errors)))?;
        found.on_new_rows.share = Some(share);
        // A mistyped number sends its row's prediction far along a line, and so can decide the share.
        let worst =
            of_folds.iter().map(|fold| fold.worst).max_by(|left, right| left.1.total_cmp(&right.1));
        if let Some((row, _)) = worst.filter(|_| !found.effects.is_empty()) {
            let errors =
                of_folds.iter().filter(|fold| fold.worst.0 == row).map(|fold| fold.worst.1);
            let error = errors.sum::<f64>() / folds.repeats() as f64;
            let is_most = error > (1.0 - share) / 2.0 && error > LARGE_ERROR;
            found.remarks.worst_row = is_most.then_some((row, (share + error).min(1.0)));
        }
        let scored = Vec::from_iter(of_folds.iter().flat_map(|fold| &fold.scored).copied());
        found.on_new_rows.area =
            area(&scored).map(|area| if found.effects.is_empty() { 0.5 } else { area });
        if !folds.give_standard_errors() {
            return Ok(found);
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
        Ok(found)
    }
}
