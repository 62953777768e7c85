//! One whole fit, to all the rows or to some: its finished tables, and its prediction for every row.

use std::collections::BTreeSet;

use super::calendar::Field;
use super::fit::model::Model;
use super::fit::prior::Status;
use super::link::{InverseLink, Link};
use super::problem::Problem;
use super::sample::Sample;
use super::simplify::table::FittedTable;
use super::totals::{add_times, dot, shares, squares, sum_of, sum_over};
use crate::base::error::Result;

/// Under a logit link, predictions keep this far from 0 and 1.
const NEAREST_TO_CERTAIN: f64 = 1e-12;

/// The effects, in the response's own units or on the scale of the link.
pub(super) struct Fit {
    pub(super) inverse: InverseLink,
    /// The mean of its rows, in the units of the [`Sample`].
    pub(super) mean: f64,
    pub(super) tables: Vec<FittedTable>,
    /// The sum of the terms in every row, after any cap, whether the fit saw the row or not.
    pub(super) sums: Vec<f64>,
    /// Under a link, what turns each row's terms into its contributions.
    pub(super) chords: Vec<f64>,
    /// The effective degrees of freedom of all the terms.
    pub(super) df: f64,
    /// The columns that it would have used too, but for the limit.
    pub(super) over_limit: Vec<usize>,
    /// Those that have a clear effect, which is too small to list.
    pub(super) too_small: Vec<usize>,
}

impl Fit {
    /// Fits the rows with these `weights`, which are 0 for those that it must not see. If that takes too many columns,
    /// it fits those that a forward selection chooses.
    pub(super) fn new(problem: &Problem<'_>, link: Link, weights: &[f64]) -> Result<Self> {
        let all = Vec::from_iter(0..problem.columns.len());
        let fit = Self::of_columns(problem, link, weights, &all)?;
        let mut used = fit.columns();
        let Some(most) = problem.max_columns.filter(|&most| problem.source_count(&used) > most)
        else {
            return Ok(fit);
        };
        let chosen =
            Model::new(problem, link, weights, &all, Status::Waiting).choose_columns(most)?;
        used.retain(|column| !chosen.contains(column));
        Ok(Self {
            over_limit: used,
            too_small: fit.too_small,
            ..Self::of_columns(problem, link, weights, &chosen)?
        })
    }

    /// Each table's share of the variance of them all.
    pub(super) fn importances(&self) -> Vec<f64> {
        shares(self.tables.iter().map(|table| table.variance))
    }

    /// The columns that are in some effect, in order.
    pub(super) fn columns(&self) -> Vec<usize> {
        Vec::from_iter(BTreeSet::from_iter(
            self.tables.iter().flat_map(|table| table.columns.clone()),
        ))
    }

    fn of_columns(
        problem: &Problem<'_>,
        link: Link,
        weights: &[f64],
        columns: &[usize],
    ) -> Result<Self> {
        let sample = &problem.sample;
        let is_of_all_rows = weights == sample.weights;
        // A mean of all the rows is 0 but for rounding, and the exact one is known.
        let mean = if is_of_all_rows { 0.0 } else { sample.mean_and_variance(weights).0 };
        let mut fit = Self {
            inverse: inverse_link(sample, link, sample.whole.mean() + sample.unit * mean),
            mean,
            tables: vec![],
            sums: vec![0.0; weights.len()],
            chords: vec![],
            df: 0.0,
            over_limit: vec![],
            too_small: vec![],
        };
        if sample.is_constant(weights) {
            return Ok(fit);
        }
        let mut model = Model::new(problem, link, weights, columns, Status::Free);
        model.fit_single_columns()?;
        model.fit_interactions()?;
        let is_clear = model.select()?;
        for (effect, &column) in model.columns.iter().enumerate() {
            if model.prior.probability(effect) == 0.0 && model.prior.is_clear(effect) {
                fit.too_small.push(column);
            }
        }
        fit.df = model.residuals.row_count - model.residuals.df;
        fit.tables = model.into_tables(&is_clear, is_of_all_rows)?;
        fit.add_up(problem, weights);
        Ok(fit)
    }

    /// Adds the tables up, and moves them so that the predictions add up to the response's total.
    fn add_up(&mut self, problem: &Problem<'_>, weights: &[f64]) {
        let sample = &problem.sample;
        let link = self.inverse.link;
        let unit = if link == Link::Identity { sample.unit } else { 1.0 };
        let weight = sum_of(weights);
        for table in &mut self.tables {
            let values = table.values_of_rows(problem);
            add_times(&mut self.sums, unit, &values);
            table.variance = squares(&values, weights) / weight;
        }
        // A curved link needs an offset, which grows with the variance of the sum. So each effect
        // takes its share of that, and no prediction needs an intercept beside the mean.
        let offset = offset(&self.inverse, &self.sums, weights, unit);
        let importances = self.importances();
        for (table, share) in self.tables.iter_mut().zip(importances) {
            table.rescale(unit, offset * share);
        }
        if offset != 0.0 {
            self.sums.fill(0.0);
            for table in &self.tables {
                add_times(&mut self.sums, 1.0, &table.values_of_rows(problem));
            }
        }
        if link == Link::Log {
            self.cap(problem, weights);
        }
        if link != Link::Identity {
            self.chords = self.sums.iter().map(|&sum| self.inverse.chord(sum)).collect();
            let in_units = |(chord, weight): (&f64, &f64)| weight * (chord / sample.unit).powi(2);
            let weights = Vec::from_iter(self.chords.iter().zip(weights).map(in_units));
            for table in &mut self.tables {
                table.variance = squares(&table.values_of_rows(problem), &weights) / weight;
            }
        }
    }

    /// Finds the highest sum of the fitted rows apart from the trends, and caps the other rows' sums by it.
    fn cap(&mut self, problem: &Problem<'_>, weights: &[f64]) {
        let mut trends = vec![0.0; weights.len()];
        let mut beyond = vec![0.0; weights.len()];
        for table in &self.tables {
            let [column] = table.columns[..] else { continue };
            let column = &problem.columns[column];
            if column.field == Field::Trend {
                add_times(&mut trends, 1.0, &table.values_of_rows(problem));
            } else if let Some((slopes, grid)) = table.slopes.as_ref().zip(column.grid()) {
                slopes.add_rises_beyond(&mut beyond, &grid.numbers);
            }
        }
        let fitted = (0..weights.len()).filter(|&row| weights[row] > 0.0);
        self.inverse.highest_sum = fitted.map(|row| self.sums[row] - trends[row]).reduce(f64::max);
        self.inverse.cap(&mut self.sums, &trends, &beyond, false);
    }

    /// The mean squared residual of the rows with these `weights`, in units of the response's variance.
    pub(super) fn error(&self, sample: &Sample, weights: &[f64]) -> f64 {
        let residual =
            |row| if weights[row] > 0.0 { self.residual(sample, row) / sample.unit } else { 0.0 };
        let residuals = Vec::from_iter((0..weights.len()).map(residual));
        (squares(&residuals, weights) + dot(weights, &sample.inner_variances)) / sum_of(weights)
    }

    /// A row's value less its prediction, in the response's own units.
    pub(super) fn residual(&self, sample: &Sample, row: usize) -> f64 {
        sample.unit * (sample.values[row] - self.mean) - self.inverse.deviation(self.sums[row])
    }
}

/// Predictions are possible values: they keep the response's sign, and a proportion stays one.
fn inverse_link(sample: &Sample, link: Link, mean: f64) -> InverseLink {
    let (low, high) = match (link, sample.range) {
        (Link::Logit, _) => (NEAREST_TO_CERTAIN, 1.0 - NEAREST_TO_CERTAIN),
        (_, [low, high]) if low >= 0.0 => (0.0, if high <= 1.0 { 1.0 } else { f64::MAX }),
        (_, [_, high]) if high <= 0.0 => (f64::MIN, 0.0),
        _ => (f64::MIN, f64::MAX),
    };
    InverseLink { link, mean, limits: (low.min(mean), high.max(mean)), highest_sum: None }
}

/// What must be added to every sum for the predictions to have the mean, by Newton's method. The sums
/// are of the order of `unit`.
fn offset(inverse: &InverseLink, sums: &[f64], weights: &[f64], unit: f64) -> f64 {
    let (low, high) = inverse.limits;
    let slope = |deviation: f64| {
        let prediction = inverse.mean + deviation;
        if low < prediction && prediction < high { inverse.link.slope_at(prediction) } else { 0.0 }
    };
    let mut offset = 0.0;
    for _ in 0..50 {
        let deviation = |(sum, &weight): (&f64, &f64)| {
            if weight > 0.0 { inverse.deviation(sum + offset) } else { 0.0 }
        };
        let deviations = Vec::from_iter(sums.iter().zip(weights).map(deviation));
        let step = dot(weights, &deviations)
            / sum_over(weights, &deviations, |weight, own| weight * slope(own));
        if step.is_nan() || step.abs() < 1e-11 * unit {
            break;
        }
        offset -= step.clamp(-2.0 * unit, 2.0 * unit);
    }
    offset
}
