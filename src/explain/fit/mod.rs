//! One fit of the effects, to all the rows or to some of them.
//!
//! A `model` backfits every column against the `residuals`, under a `prior` that the columns share,
//! on the scale of the `link_choice`. Each `slope` is solved with the other `lines`, and with the labels
//! that it goes with (`confounding`). All else is a `component`, whose `proposal` turns the `totals` in
//! its cells into an `estimate`: by `levels` and `spikes` for labels, by a `bend` for what a number has
//! beyond its line (a `spline`, a `walk`, `steps` or those two), and by `joint` for the candidates of
//! `pairs`, whose `products` are more lines. After the `selection`, which also sees through a
//! `disguise`, each effect becomes a `table`, and that of a number a few straight `pieces`.

mod bend;
mod cells;
mod clusters;
mod component;
mod confounding;
mod cuts;
mod disguise;
mod division;
mod estimate;
mod joint;
mod levels;
mod lines;
mod link_choice;
mod model;
mod pairs;
mod pieces;
mod prior;
mod products;
mod proposal;
mod reasons;
mod residuals;
mod selection;
mod slope;
mod spikes;
mod spline;
mod steps;
mod table;
mod totals;
mod walk;

use std::collections::BTreeSet;

use self::estimate::add_times;
pub(super) use self::link_choice::best_link;
use self::model::Model;
use self::prior::Standing;
pub(super) use self::reasons::reasons;
use self::residuals::mean_and_variance;
pub(super) use self::table::{Cutting, FittedTable};
pub(super) use self::totals::tabulate;
use self::totals::{squares, sum_of, sum_over};
use super::columns::Column;
use super::link::{InverseLink, Link};
use super::sample::Sample;
use crate::base::error::Result;
use crate::base::progress::Progress;

/// Under a logit link, guesses keep this far from 0 and 1.
const NEAREST_TO_CERTAIN: f64 = 1e-12;

/// What all the fits of one call share.
pub(super) struct Problem<'a> {
    pub(super) sample: Sample,
    pub(super) columns: Vec<Column<'a>>,
    pub(super) max_columns: Option<usize>,
    pub(super) progress: &'a Progress<'a>,
}

impl Problem<'_> {
    /// How many of the table's columns some rising `columns` are read from.
    fn source_count(&self, columns: &[usize]) -> usize {
        columns
            .chunk_by(|&left, &right| self.columns[left].source == self.columns[right].source)
            .count()
    }

    /// Whether the rows of these `weights` are all equal, or so nearly that the squares of their
    /// differences underflow. Over all the rows, the variance is 1.
    fn is_constant(&self, weights: &[f64]) -> bool {
        let (mean, variance) = mean_and_variance(&self.sample, weights);
        variance < 1e-100 + 1e-24 * mean * mean
    }
}

/// The effects, in the response's own units or on the scale of the link.
pub(super) struct Fit {
    pub(super) inverse: InverseLink,
    /// The mean of its rows, in the units of the [`Sample`].
    pub(super) mean: f64,
    pub(super) tables: Vec<FittedTable>,
    /// The sum of the parts of every row, whether the fit saw it or not.
    pub(super) sums: Vec<f64>,
    /// Under a link, what turns each row's parts into its contributions.
    pub(super) chords: Vec<f64>,
    /// The columns that it would have used too, but for the limit.
    over_limit: Vec<usize>,
    /// Those that have a clear effect, which is too small to list.
    too_small: Vec<usize>,
}

impl Fit {
    /// Fits the rows with these `weights`, which are 0 for those that it must not see.
    pub(super) fn new(problem: &Problem<'_>, link: Link, weights: &[f64]) -> Result<Self> {
        let all = Vec::from_iter(0..problem.columns.len());
        let (mut tables, too_small) = tables(problem, link, weights, &all)?;
        let used = BTreeSet::from_iter(tables.iter().flat_map(|table| table.columns.clone()));
        let used = Vec::from_iter(used);
        let mut over_limit = Vec::new();
        if let Some(most) = problem.max_columns.filter(|&most| problem.source_count(&used) > most) {
            let chosen =
                Model::new(problem, link, weights, &all, Standing::Waiting).choose_columns(most)?;
            (tables, _) = self::tables(problem, link, weights, &chosen)?;
            over_limit.extend(used.into_iter().filter(|column| !chosen.contains(column)));
        }
        Ok(Self { over_limit, too_small, ..Self::of_tables(problem, link, weights, tables) })
    }

    /// Adds the `tables` up, and moves them so that the guesses add up to the response's total.
    fn of_tables(
        problem: &Problem<'_>,
        link: Link,
        weights: &[f64],
        mut tables: Vec<FittedTable>,
    ) -> Self {
        let (sample, columns) = (&problem.sample, &problem.columns[..]);
        // A mean of all the rows is 0 but for rounding, and the exact one is known.
        let mean =
            if weights == sample.weights { 0.0 } else { mean_and_variance(sample, weights).0 };
        let mut inverse = inverse_link(sample, link, sample.whole.mean() + sample.unit * mean);
        let unit = if link == Link::Identity { sample.unit } else { 1.0 };
        let (mut sums, weight) = (vec![0.0; weights.len()], sum_of(weights));
        for table in &mut tables {
            let parts = table.parts_of_rows(columns);
            add_times(&mut sums, unit, &parts);
            table.variance = squares(&parts, weights) / weight;
        }
        // A curved link needs an offset, which grows with the variance of the sum. So each effect
        // takes its share of that, and no guess needs an intercept beside the mean.
        let all: f64 = tables.iter().map(|table| table.variance).sum();
        let offset = if all > 0.0 { offset(&inverse, &sums, weights, unit) } else { 0.0 };
        for table in &mut tables {
            table.rescale(unit, offset * table.variance / all.max(f64::MIN_POSITIVE));
        }
        let is_seen = |table: &FittedTable| table.weights.iter().all(|&weight| weight > 0.0);
        if tables.iter().all(is_seen) || offset == 0.0 {
            sums.iter_mut().for_each(|sum| *sum += offset);
        } else {
            sums.fill(0.0);
            tables
                .iter()
                .for_each(|table| add_times(&mut sums, 1.0, &table.parts_of_rows(columns)));
        }
        if link == Link::Log {
            let seen = sums.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
            inverse.highest_sum = seen.map(|(&sum, _)| sum).reduce(f64::max);
            let sloped = tables
                .iter()
                .filter_map(|table| table.slopes.as_ref().zip(columns[table.columns[0]].grid()));
            for (row, sum) in
                sums.iter_mut().enumerate().filter(|(_, sum)| Some(**sum) > inverse.highest_sum)
            {
                *sum = inverse.capped(
                    *sum,
                    sloped
                        .clone()
                        .map(|(slopes, grid)| slopes.rise_beyond(grid.numbers[row]))
                        .sum(),
                );
            }
        }
        let mut chords = Vec::new();
        if link != Link::Identity {
            chords.extend(sums.iter().map(|&sum| inverse.chord(sum)));
            let in_units = |(chord, weight): (&f64, &f64)| weight * (chord / sample.unit).powi(2);
            let weights = Vec::from_iter(chords.iter().zip(weights).map(in_units));
            for table in &mut tables {
                table.variance = squares(&table.parts_of_rows(columns), &weights) / weight;
            }
        }
        Self { inverse, mean, tables, sums, chords, over_limit: vec![], too_small: vec![] }
    }

    /// A row's value less its guess, in the response's own units.
    pub(super) fn residual(&self, sample: &Sample, row: usize) -> f64 {
        sample.unit * (sample.values[row] - self.mean) - self.inverse.gap(self.sums[row])
    }
}

/// The finished effects of some `columns`, and the columns whose effects are too small.
fn tables(
    problem: &Problem<'_>,
    link: Link,
    weights: &[f64],
    columns: &[usize],
) -> Result<(Vec<FittedTable>, Vec<usize>)> {
    if problem.is_constant(weights) {
        return Ok((vec![], vec![]));
    }
    let mut model = Model::new(problem, link, weights, columns, Standing::Free);
    model.fit_single_columns()?;
    model.fit_joint_tables()?;
    let is_clear = model.select()?;
    let is_too_small =
        |&effect: &usize| model.prior.chance(effect) == 0.0 && model.prior.is_clear(effect);
    let too_small =
        (0..model.offers.len()).filter(is_too_small).map(|effect| model.offers[effect]).collect();
    Ok((model.finish(&is_clear)?, too_small))
}

/// Guesses are possible values: they keep the response's sign, and a share stays a share.
fn inverse_link(sample: &Sample, link: Link, mean: f64) -> InverseLink {
    let (low, high) = match (link, sample.range) {
        (Link::Logit, _) => (NEAREST_TO_CERTAIN, 1.0 - NEAREST_TO_CERTAIN),
        (_, [low, high]) if low >= 0.0 && high == 1.0 => (0.0, 1.0),
        (_, [low, _]) if low >= 0.0 => (0.0, f64::MAX),
        (_, [_, high]) if high <= 0.0 => (f64::MIN, 0.0),
        _ => (f64::MIN, f64::MAX),
    };
    InverseLink { link, mean, limits: (low.min(mean), high.max(mean)), highest_sum: None }
}

/// What must be added to every sum for the guesses to have the mean, by Newton's method. The sums
/// are of the order of `unit`.
fn offset(inverse: &InverseLink, sums: &[f64], weights: &[f64], unit: f64) -> f64 {
    let mut offset = 0.0;
    for _ in 0..50 {
        let gaps = Vec::from_iter(sums.iter().map(|sum| inverse.gap(sum + offset)));
        let slope = |gap: f64| match (inverse.link, inverse.mean + gap) {
            (Link::Identity, guess) => {
                f64::from(inverse.limits.0 < guess && guess < inverse.limits.1)
            }
            (Link::Log, guess) => guess,
            (Link::Logit, guess) => guess * (1.0 - guess),
        };
        let excess = sum_over(weights, &gaps, |weight, gap| weight * gap);
        let step = excess / sum_over(weights, &gaps, |weight, gap| weight * slope(gap));
        if step.is_nan() || step.abs() < 1e-11 * unit {
            break;
        }
        offset -= step.clamp(-2.0 * unit, 2.0 * unit);
    }
    offset
}
