//! One fit of the effects, to all the rows or to some of them.
//!
//! `search` chooses the effects and backfits them against the `residuals`. Each is a `component`,
//! whose shifts come from `estimate` for labels, `curve` for a number, and `joint` for several
//! columns. It must pass the test of `agreement`. At the end each becomes a `table`, and the guesses get their `limits`.

mod agreement;
mod cells;
mod component;
mod curve;
mod cuts;
mod division;
mod estimate;
mod joint;
mod limits;
mod residuals;
mod search;
mod table;

use self::cells::ROUGH_SWEEPS;
pub(super) use self::division::Division;
use self::residuals::tabulate;
use self::search::Search;
pub(super) use self::table::FittedTable;
use super::columns::{Column, Kind};
use super::reason::Reason;
use super::sample::Sample;
use crate::base::error::Result;
use crate::base::progress::Progress;
use crate::input::codes::{Codes, with_codes};

/// In a column that mostly names single rows, a level needs this many to count as a group. Smaller
/// ones are likelier to be one row that was entered again.
const FEWEST_AMONG_SINGLES: f64 = 5.0;
/// The tables that are shown are purified in full. That takes many sweeps for columns that go
/// closely together, such as the two of a map.
const FULL_SWEEPS: usize = 200;

/// What all the fits of one call share.
pub(super) struct Problem<'a> {
    pub(super) sample: Sample<'a>,
    pub(super) columns: Vec<Column<'a>>,
    pub(super) max_columns: Option<usize>,
    pub(super) progress: &'a Progress<'a>,
}

/// The mean and the effects, in the units of the [`Sample`].
pub(super) struct Fit {
    pub(super) mean: f64,
    pub(super) limits: (f64, f64),
    pub(super) tables: Vec<FittedTable>,
    /// For each character that has rare levels, how they are pooled.
    pub(super) pools: Vec<Option<Division>>,
    /// For every row, whether the fit saw it or not.
    pub(super) guesses: Vec<f64>,
    /// For each column, why it is left out, if it is. Empty unless that was asked for.
    pub(super) reasons: Vec<Option<Reason>>,
}

impl Fit {
    /// Fits all the rows, and says why each column is left out.
    pub(super) fn with_reasons(problem: &Problem<'_>) -> Result<Self> {
        Self::new(problem, &problem.sample.weights, true)
    }

    /// Fits the rows with other `weights`, which are 0 for those that it must not see.
    pub(super) fn of_rows(problem: &Problem<'_>, weights: &[f64]) -> Result<Self> {
        Self::new(problem, weights, false)
    }

    fn new(problem: &Problem<'_>, weights: &[f64], is_shown: bool) -> Result<Self> {
        let row_counts =
            Vec::from_iter(weights.iter().map(|&weight| problem.sample.row_count(weight)));
        let (pools, codes): (Vec<Option<Division>>, Vec<Codes>) = problem
            .columns
            .iter()
            .map(|column| with_rare_levels_pooled(column, &row_counts))
            .unzip();
        let mut search = Search::new(problem, &codes, weights);
        search.run()?;
        let tables = search.finish(if is_shown { FULL_SWEEPS } else { ROUGH_SWEEPS });

        let mut reasons = Vec::new();
        if is_shown {
            let fresh = Search::new(problem, &codes, weights);
            for (column, pool) in pools.iter().enumerate() {
                problem.progress.check()?;
                let is_chosen = search.components.iter().any(|one| one.columns.contains(&column));
                reasons.push((!is_chosen).then(|| match pool {
                    Some(pool) if pool.bin_count == 1 => Reason::Identifier,
                    _ => search.reason(column, &fresh),
                }));
            }
        }

        let Search { residuals, components, .. } = search;
        let mut guesses = vec![residuals.mean; weights.len()];
        for component in &components {
            with_codes!(component.cell_of_row, cells => for (guess, &cell) in guesses.iter_mut().zip(cells) {
                *guess += component.estimate.shifts[cell as usize];
            });
        }
        let deviation = residuals.deviation();
        let limits =
            limits::limits(&guesses, &problem.sample.values, &residuals.weights, deviation);
        guesses.iter_mut().for_each(|guess| *guess = guess.clamp(limits.0, limits.1));
        Ok(Self { mean: residuals.mean, limits, tables, pools, guesses, reasons })
    }
}

/// A column's codes once a character's rare levels are one, the last, and how they were pooled.
///
/// A level of one row says nothing about its next row that the other such levels do not. Together
/// they are the best guide to a level that was never seen.
fn with_rare_levels_pooled(column: &Column<'_>, row_counts: &[f64]) -> (Option<Division>, Codes) {
    let codes = column.codes();
    if matches!(column.kind, Kind::Ordered(_)) {
        return (None, codes.clone());
    }
    let counts = tabulate(codes, row_counts, row_counts).weights;
    let singles = counts.iter().filter(|&&count| count == 1.0).count() as f64;
    let fewest = if 2.0 * singles > counts.iter().sum() { FEWEST_AMONG_SINGLES } else { 2.0 };
    let common = Vec::from_iter((0..counts.len()).filter(|&code| counts[code] >= fewest));
    if common.len() == counts.len() {
        return (None, codes.clone());
    }
    let mut pool =
        Division { bin_of: vec![common.len() as u32; counts.len()], bin_count: common.len() + 1 };
    common.into_iter().zip(0..).for_each(|(code, bin)| pool.bin_of[code] = bin);
    let pooled = with_codes!(codes, codes => {
        Codes::new(codes.iter().map(|&code| pool.bin_of[code as usize]), pool.bin_count)
    });
    (Some(pool), pooled)
}
