//! What the effects leave of each row, and the shrunk effect of its cluster.

use super::estimate::{Estimate, Resolution, Totals, dot, variance_ratio};
use crate::explain::sample::Sample;
use crate::input::codes::{Codes, with_codes};

/// The noise is taken to be at least this part of the variance, so that evidence stays finite.
const LEAST_NOISE: f64 = 1e-12;
/// An effect of less than this part of the variance is too small to list. With enough rows nearly
/// everything is real, and nobody could read it all.
const LEAST_SHARE: f64 = 2e-4;

/// The comparisons by which an effect is fitted and judged. Without clusters, all are `Within`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stratum {
    /// Those of rows, once each cluster's own effect is taken off.
    Within,
    /// Those of clusters, each weighted by the precision of its mean.
    Between,
}

pub(super) struct Residuals<'a> {
    pub(super) sample: &'a Sample<'a>,
    /// Sampling weights are scaled to add up to Kish's effective sample size.
    pub(super) weights: Vec<f64>,
    /// The response less its mean and the effects. Rows of no weight are kept up to date too.
    values: Vec<f64>,
    weight: f64,
    /// The number of rows, each counted with its frequency.
    row_count: f64,
    pub(super) mean: f64,
    pub(super) variance: f64,
    /// The sum of squares inside summarised rows.
    inner_squares: f64,
    noise: f64,
    /// The degrees of freedom that the noise is estimated from.
    freedom: f64,
    clusters: Option<ClusterEffect>,
}

/// A random intercept for each cluster. New rows come from new clusters, so no guess uses it.
struct ClusterEffect {
    /// The number of clusters that have weight.
    count: usize,
    /// The residuals less that intercept.
    within: Vec<f64>,
    /// Each row's part of the precision of its cluster's mean.
    precisions: Vec<f64>,
}

impl<'a> Residuals<'a> {
    /// `weights` are the rows' own, or 0 for those that this fit must not see.
    pub(super) fn new(sample: &'a Sample<'a>, weights: &[f64]) -> Self {
        let row_count = weights.iter().map(|&weight| sample.row_count(weight)).sum();
        let mut weights = weights.to_vec();
        if sample.is_sampled {
            let largest = weights.iter().copied().fold(0.0, f64::max);
            weights.iter_mut().for_each(|weight| *weight /= largest);
            let scale =
                sum_over(&weights, &weights, |w, _| w) / sum_over(&weights, &weights, |w, _| w * w);
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        let weight = sum_over(&weights, &weights, |w, _| w);
        let mean = sum_over(&weights, &sample.values, |w, value| w * value) / weight;
        let values = Vec::from_iter(sample.values.iter().map(|value| value - mean));
        let inner_squares = sum_over(&weights, &sample.inner_variances, |w, variance| w * variance);
        let variance = (inner_squares + sum_over(&weights, &values, |w, r| w * r * r)) / weight;
        let mut new = Self {
            sample,
            weights,
            values,
            weight,
            row_count,
            mean,
            variance,
            inner_squares,
            noise: variance,
            freedom: weight,
            clusters: None,
        };
        // The variances within and between clusters are each estimated given the other.
        for _ in 0..if sample.clusters.is_some() { 5 } else { 1 } {
            new.refit_noise(0.0);
        }
        new
    }

    pub(super) fn resolution(&self) -> Resolution {
        Resolution {
            noise: self.noise,
            least_variance: LEAST_SHARE * self.variance,
            row_count: self.row_count,
        }
    }

    /// The standard deviation of the noise, which is 0 for a perfect fit.
    pub(super) fn deviation(&self) -> f64 {
        (self.noise - LEAST_NOISE * self.variance).max(0.0).sqrt()
    }

    /// Whether the rows are all equal, or so nearly that squares of their differences underflow.
    /// Over all the rows, the variance is 1.
    pub(super) fn is_constant(&self) -> bool {
        self.variance < 1e-100
    }

    /// The number of rows in each of the cells that the rows fall in, given the cells' `weights`.
    pub(super) fn row_counts(&self, cells: &Codes, weights: &[f64]) -> Vec<f64> {
        if !self.sample.is_sampled {
            return weights.to_vec();
        }
        let counts = Vec::from_iter(self.weights.iter().map(|&w| self.sample.row_count(w)));
        tabulate(cells, &counts, &counts).weights
    }

    /// The weights and the residuals of the rows in a stratum.
    pub(super) fn rows(&self, stratum: Stratum) -> (&[f64], &[f64]) {
        match (&self.clusters, stratum) {
            (None, _) => (&self.weights, &self.values),
            (Some(effect), Stratum::Within) => (&self.weights, &effect.within),
            (Some(effect), Stratum::Between) => (&effect.precisions, &self.values),
        }
    }

    /// The centred totals of the residuals in the cells that the rows fall in.
    pub(super) fn totals(&self, cells: &Codes, stratum: Stratum) -> Totals {
        let (weights, values) = self.rows(stratum);
        let mut totals = tabulate(cells, weights, values);
        totals.centre();
        totals
    }

    /// Takes from each residual the shift of its cell.
    pub(super) fn subtract(&mut self, cells: &Codes, shifts: &[f64]) {
        with_codes!(cells, cells => {
            self.values.iter_mut().zip(cells).for_each(|(value, &cell)| *value -= shifts[cell as usize]);
        });
        self.refit_clusters();
    }

    /// Returns the degrees of freedom that the clusters' effect takes.
    fn refit_clusters(&mut self) -> f64 {
        let Some(clusters) = self.sample.clusters else { return 0.0 };
        let mut totals = tabulate(clusters, &self.weights, &self.values);
        totals.centre();
        let ratio = variance_ratio(&totals, self.noise);
        let intercepts = Estimate::independent(&totals, ratio, self.noise);
        let rows = || (0..self.values.len()).map(|row| (row, clusters.get(row)));
        let precision = |(row, cluster): (usize, usize)| {
            self.weights[row] / (1.0 + ratio * totals.weights[cluster])
        };
        self.clusters = Some(ClusterEffect {
            count: totals.weights.iter().filter(|&&weight| weight > 0.0).count(),
            within: rows()
                .map(|(row, cluster)| self.values[row] - intercepts.shifts[cluster])
                .collect(),
            precisions: rows().map(precision).collect(),
        });
        dot(&intercepts.leverages, &totals.weights)
    }

    pub(super) fn cluster_count(&self) -> usize {
        self.clusters.as_ref().map_or(0, |effect| effect.count)
    }

    /// The degrees of freedom of the residuals in a stratum.
    pub(super) fn freedom(&self, stratum: Stratum) -> f64 {
        match stratum {
            Stratum::Within => self.freedom,
            Stratum::Between => (self.cluster_count() as f64 - 1.0).max(1.0),
        }
    }

    /// Estimates the noise again, given the degrees of freedom that the effects have `taken`.
    pub(super) fn refit_noise(&mut self, taken: f64) {
        self.freedom = (self.weight - 1.0 - taken - self.refit_clusters()).max(1.0);
        let (weights, values) = self.rows(Stratum::Within);
        let squares = self.inner_squares + sum_over(weights, values, |w, r| w * r * r);
        self.noise = (squares / self.freedom).max(LEAST_NOISE * self.variance);
    }
}

/// Σ w and Σ w·value in each cell.
///
/// Neighbouring rows often share a cell, and each addition would then wait for the last. So a table
/// that is small beside the rows has four copies of each cell, which take the rows in turn.
pub(super) fn tabulate(cells: &Codes, weights: &[f64], values: &[f64]) -> Totals {
    match cells.levels <= weights.len() / 16 {
        true => tabulate_in::<4>(cells, weights, values),
        false => tabulate_in::<1>(cells, weights, values),
    }
}

fn tabulate_in<const COPIES: usize>(cells: &Codes, weights: &[f64], values: &[f64]) -> Totals {
    let mut table = vec![[[0.0; 2]; COPIES]; cells.levels];
    let mut add = |cell: usize, copy: usize, weight: f64, value: f64| {
        let totals = &mut table[cell][copy];
        *totals = [totals[0] + weight, totals[1] + weight * value];
    };
    with_codes!(cells, cells => {
        let turns = cells.as_chunks::<COPIES>().0.iter().zip(weights.as_chunks::<COPIES>().0);
        for ((cells, weights), values) in turns.zip(values.as_chunks::<COPIES>().0) {
            (0..COPIES).for_each(|copy| add(cells[copy] as usize, copy, weights[copy], values[copy]));
        }
        for row in cells.len() / COPIES * COPIES..cells.len() {
            add(cells[row] as usize, 0, weights[row], values[row]);
        }
    });
    let merged = |at: usize| table.iter().map(|all| all.iter().map(|one| one[at]).sum()).collect();
    Totals { weights: merged(0), sums: merged(1) }
}

/// Σ term(weight, value), in eight running sums that do not wait for each other.
fn sum_over(weights: &[f64], values: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (mut sums, whole) = ([0.0; 8], values.len() / 8 * 8);
    for (weights, values) in weights.as_chunks::<8>().0.iter().zip(values.as_chunks::<8>().0) {
        sums = std::array::from_fn(|at| sums[at] + term(weights[at], values[at]));
    }
    (whole..values.len()).map(|row| term(weights[row], values[row])).chain(sums).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn sums_in_turns_are_the_plain_sums(
            rows in prop::collection::vec((0..5_u32, 0..4_u8, -9..9_i8), 1..200),
        ) {
            let cells = Codes::new(rows.iter().map(|row| row.0), 5);
            let (weights, values): (Vec<f64>, Vec<f64>) = rows.iter().map(|row| (f64::from(row.1), f64::from(row.2))).unzip();
            let mut plain = [(0.0, 0.0); 5];
            for (row, (weight, value)) in weights.iter().zip(&values).enumerate() {
                plain[cells.get(row)].0 += weight;
                plain[cells.get(row)].1 += weight * value;
            }
            prop_assert_eq!(Vec::from_iter(tabulate(&cells, &weights, &values).cells()), plain);
            prop_assert_eq!(sum_over(&weights, &values, |w, value| w * value), dot(&weights, &values));
        }
    }
}
