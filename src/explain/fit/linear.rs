//! A term that is linear in a few regressors, whose coefficients share one prior variance.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::estimate::BySize;
use super::prior::Evidence;
use super::residuals::Residuals;
use crate::explain::grouping::Grouping;
use crate::explain::line::Line;
use crate::explain::product::Scaling;
use crate::explain::totals::{
    Totals, add_times, cell_sums, dot, squares, sum_of, sum_over, tabulate, times,
};
use crate::input::codes::{Codes, with_codes};

/// A penalty stays within these multiples of its term's information, which keeps the solve stable.
/// At the first a coefficient is exact to that fraction, and at the second it is all but 0.
pub(super) const LEAST_PENALTY: f64 = 1e-11;
pub(super) const MOST_PENALTY: f64 = 1e7;

#[derive(Clone)]
pub(super) enum Regressors {
    /// One number in each row.
    Line(Arc<Line>),
    /// Some contrasts of each row's level. In a product, they are multiplied by the row's number.
    Contrasts {
        levels: Codes,
        /// A row for each level, and a column for each regressor.
        contrasts: DMatrix<f64>,
        numbers: Option<Arc<[f64]>>,
    },
}

/// Σ value and Σ value·number in each level. Without numbers, both are Σ value.
fn by_level(levels: &Codes, values: &[f64], numbers: &Option<Arc<[f64]>>) -> Totals {
    match numbers {
        Some(numbers) => tabulate(levels, values, numbers),
        None => {
            let sums = cell_sums(levels, values);
            Totals { weights: sums.clone(), sums }
        }
    }
}

/// Helmert's contrasts of the levels that are `present`, at unit length. They are orthogonal, so independent
/// coefficients of one variance are the same prior as independent levels of that variance.
pub(super) fn helmert(present: &[usize], level_count: usize) -> DMatrix<f64> {
    let mut contrasts = DMatrix::zeros(level_count, present.len().saturating_sub(1));
    for (at, mut contrast) in contrasts.column_iter_mut().enumerate() {
        for &level in &present[..=at] {
            contrast[level] = -1.0;
        }
        contrast[present[at + 1]] = at as f64 + 1.0;
        contrast.normalize_mut();
    }
    contrasts
}

/// What the linear term of a pair's product needs to become a table.
#[derive(Clone)]
pub(crate) struct Pair {
    /// One for each column, or `None` for a factor.
    pub(crate) scalings: [Option<Scaling>; 2],
    /// The bins that it is shown in, unless the pair gets a table too.
    pub(crate) halves: [Codes; 2],
}

#[derive(Clone)]
pub(crate) struct LinearTerm {
    /// Its effect's position in the prior.
    pub(crate) effect: usize,
    pub(super) regressors: Regressors,
    /// For a product of two columns.
    pub(crate) pair: Option<Pair>,
    pub(super) grouping: Grouping,
    /// The coefficients that the residuals allow for.
    pub(crate) coefficients: Vec<f64>,
    /// The regressors are centred on these.
    pub(super) means: Vec<f64>,
    /// Σ w·x² of a centred regressor, on average.
    pub(super) information: f64,
    /// The sum of the regressors' variances before a link has reweighted the rows. The sizes refer to it.
    pub(super) variance: f64,
    /// The ridge penalty, as a multiple of the `information`.
    pub(super) penalty: f64,
    pub(super) evidence: Evidence,
    /// What it has added to the prior's counts of the sizes.
    pub(super) counted_sizes: BySize,
    /// The factor by which its variance would grow if the curves that it overlaps were solved with it.
    pub(super) overlap: f64,
    /// Its effective degrees of freedom.
    pub(crate) df: f64,
}

/// One linear combination of a term's centred regressors, ready to be worked out in any rows.
pub(super) struct Combination<'t> {
    regressors: &'t Regressors,
    /// What the number is multiplied by: in each level, or for a line in all rows.
    multiples: Vec<f64>,
    mean: f64,
}

impl LinearTerm {
    /// A term whose coefficients are all 0, unless it is constant among the rows.
    pub(super) fn new(
        effect: usize,
        regressors: Regressors,
        grouping: Grouping,
        residuals: &Residuals,
    ) -> Option<Self> {
        let width = match &regressors {
            Regressors::Line(_) => 1,
            Regressors::Contrasts { contrasts, .. } => contrasts.ncols(),
        };
        let mut new = Self {
            effect,
            regressors,
            pair: None,
            grouping,
            coefficients: vec![0.0; width],
            means: vec![0.0; width],
            information: 0.0,
            variance: 0.0,
            penalty: MOST_PENALTY,
            evidence: Evidence::default(),
            counted_sizes: Default::default(),
            overlap: 1.0,
            df: 0.0,
        };
        if width == 0 {
            return None;
        }
        new.reweight(residuals);
        new.variance = new.information * width as f64 / residuals.weight;
        (new.variance > 1e-20 * dot(&new.means, &new.means) + 1e-290).then_some(new)
    }

    /// A term of some `contrasts` of the `levels` alone.
    pub(super) fn of_levels(
        effect: usize,
        levels: &Codes,
        contrasts: DMatrix<f64>,
        grouping: Grouping,
        residuals: &Residuals,
    ) -> Option<Self> {
        let regressors = Regressors::Contrasts { levels: levels.clone(), contrasts, numbers: None };
        Self::new(effect, regressors, grouping, residuals)
    }

    pub(super) fn width(&self) -> usize {
        self.means.len()
    }

    /// For each regressor, the coefficients that pick it out.
    pub(super) fn unit_vectors(&self) -> impl Iterator<Item = Vec<f64>> {
        (0..self.width()).map(|own| (0..self.width()).map(|at| f64::from(at == own)).collect())
    }

    /// Centres the regressors under the present working weights.
    pub(super) fn reweight(&mut self, residuals: &Residuals) {
        let weights = &residuals.weights;
        let squares = match &self.regressors {
            Regressors::Line(line) => {
                let mean =
                    sum_over(weights, &line.of_rows, |weight, x| weight * x) / residuals.weight;
                self.means[0] = mean;
                sum_over(weights, &line.of_rows, |weight, x| weight * (x - mean) * (x - mean))
            }
            Regressors::Contrasts { levels, contrasts, numbers } => {
                // Σ w·x and Σ w·x² in each level.
                let weighted = numbers.as_ref().map(|numbers| times(weights, numbers));
                let totals = by_level(levels, weighted.as_ref().unwrap_or(weights), numbers);
                let all = || contrasts.as_slice().chunks(levels.levels);
                self.means = all()
                    .map(|contrast| dot(contrast, &totals.weights) / residuals.weight)
                    .collect();
                all().map(|contrast| squares(contrast, &totals.sums)).sum::<f64>()
                    - residuals.weight * dot(&self.means, &self.means)
            }
        };
        self.information = (squares / self.width() as f64).max(1e-300);
    }

    /// Σ score·x for each centred regressor x.
    pub(super) fn sums(&self, scores: &[f64]) -> Vec<f64> {
        match &self.regressors {
            Regressors::Line(line) => {
                let mean = self.means[0];
                vec![sum_over(scores, &line.of_rows, |score, x| score * (x - mean))]
            }
            Regressors::Contrasts { levels, contrasts, numbers } => {
                let totals = by_level(levels, scores, numbers);
                let all = contrasts.as_slice().chunks(levels.levels);
                let mut sums = Vec::from_iter(all.map(|contrast| dot(contrast, &totals.sums)));
                add_times(&mut sums, -sum_of(&totals.weights), &self.means);
                sums
            }
        }
    }

    pub(super) fn combination(&self, coefficients: &[f64]) -> Combination<'_> {
        let multiples = match &self.regressors {
            Regressors::Line(_) => coefficients.to_vec(),
            Regressors::Contrasts { contrasts, .. } => {
                let mut multiples = vec![0.0; contrasts.nrows()];
                for (contrast, &coefficient) in
                    contrasts.as_slice().chunks(contrasts.nrows()).zip(coefficients)
                {
                    add_times(&mut multiples, coefficient, contrast);
                }
                multiples
            }
        };
        Combination {
            regressors: &self.regressors,
            multiples,
            mean: dot(coefficients, &self.means),
        }
    }

    /// Its fitted value at each code of its column, or for a product its slope in each level.
    pub(crate) fn at_codes(&self) -> Vec<f64> {
        match &self.regressors {
            Regressors::Line(line) => {
                line.of_codes.iter().map(|x| x * self.coefficients[0]).collect()
            }
            Regressors::Contrasts { .. } => self.combination(&self.coefficients).multiples,
        }
    }

    /// Each row's value under some `coefficients`.
    pub(crate) fn values(&self, coefficients: &[f64], residuals: &Residuals) -> Vec<f64> {
        let mut values = vec![0.0; residuals.weights.len()];
        self.combination(coefficients).for_rows(0, values.iter_mut(), |own, value| *own = value);
        values
    }
}

impl Combination<'_> {
    /// Calls `take(item, value)` for the rows from `start` on, each with one of the `items`.
    #[inline(always)]
    pub(super) fn for_rows<T>(
        &self,
        start: usize,
        items: impl Iterator<Item = T>,
        take: impl Fn(T, f64),
    ) {
        let mean = self.mean;
        let multiples = &self.multiples[..];
        match self.regressors {
            Regressors::Line(line) => {
                let slope = multiples[0];
                for (item, &x) in items.zip(&line.of_rows[start..]) {
                    take(item, slope * f64::from(x) - mean);
                }
            }
            Regressors::Contrasts { levels, numbers: None, .. } => with_codes!(levels, levels => {
                for (item, &level) in items.zip(&levels[start..]) {
                    take(item, multiples[level as usize] - mean);
                }
            }),
            Regressors::Contrasts { levels, numbers: Some(numbers), .. } => {
                with_codes!(levels, levels => {
                    for ((item, &level), x) in items.zip(&levels[start..]).zip(&numbers[start..]) {
                        take(item, multiples[level as usize] * x - mean);
                    }
                })
            }
        }
    }
}
