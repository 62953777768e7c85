//! The noise that the rows of a cluster share: a random intercept, estimated by analysis of variance.
//!
//! New rows come from new clusters, so no guess uses it. It sets how sure each effect is, by how far
//! that effect's [`Grouping`] exposes it.

use std::borrow::Cow;

use super::totals::{dot, sum_of, tabulate};
use crate::explain::grouping::Grouping;
use crate::explain::sample::Sample;
use crate::input::codes::{Codes, with_codes};

pub(super) struct Clusters<'a> {
    codes: &'a Codes,
    /// The number that have weight.
    count: f64,
    row_count: f64,
    /// Σ w and Σ w² in each cluster, and each row's weight for one of the rows that it stands for.
    weights: Vec<f64>,
    squared_weights: Vec<f64>,
    single_weights: Vec<f64>,
    /// The noise within the clusters, the variance of their intercepts, and the freedom of each.
    within: f64,
    between: f64,
    freedom: [f64; 2],
    /// The part of a cluster's mean residual that is its intercept, on average.
    reliability: f64,
}

impl<'a> Clusters<'a> {
    /// `None` unless the rows of these `weights` are in several clusters, and some share one.
    pub(super) fn new(sample: &'a Sample, weights: &[f64], row_count: f64) -> Option<Self> {
        let codes = sample.clusters.as_ref()?;
        let sizes = tabulate(codes, weights, weights).weights;
        let count = sizes.iter().filter(|&&size| size > 0.0).count() as f64;
        (1.0 < count && count < row_count).then_some(Self {
            codes,
            count,
            row_count,
            weights: sizes,
            squared_weights: vec![],
            single_weights: vec![],
            within: 0.0,
            between: 0.0,
            freedom: [1.0; 2],
            reliability: 0.0,
        })
    }

    /// `single_weights` are those of one of the rows that each row stands for.
    pub(super) fn weigh(&mut self, weights: &[f64], single_weights: Vec<f64>) {
        self.single_weights = single_weights;
        let totals = tabulate(self.codes, weights, &self.single_weights);
        (self.weights, self.squared_weights) = (totals.weights, totals.sums);
    }

    /// Estimates both variances from the `scores`, whose squares add up to `squares`. The effects
    /// have `taken` degrees of freedom within the clusters and between them, and have `absorbed`
    /// some of the squares between them.
    pub(super) fn refit(&mut self, scores: &[f64], squares: f64, taken: [f64; 2], absorbed: f64) {
        let totals = tabulate(self.codes, scores, &self.single_weights);
        let (mut within, mut between, mut of_means) = (squares, absorbed, 0.0);
        for (cluster, &weight) in
            self.weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0)
        {
            let (sum, squared_weights) = (totals.weights[cluster], self.squared_weights[cluster]);
            let mean = sum / weight;
            within -= mean * (2.0 * totals.sums[cluster] - mean * squared_weights);
            between += mean * sum;
            of_means += squared_weights / weight;
        }
        let weight = sum_of(&self.weights);
        let freedom = [self.row_count - self.count, self.count - 1.0];
        self.freedom = [0, 1].map(|at| (freedom[at] - taken[at]).max(1.0));
        let within_weight = (weight - of_means).max(1e-9 * weight);
        self.within = within.max(0.0) / within_weight * freedom[0] / self.freedom[0];
        let per_intercept = weight - dot(&self.weights, &self.weights) / weight;
        self.between = ((between - freedom[1] * self.within) / per_intercept).max(0.0);
        let reliabilities = self.weights.iter().map(|&own| own * self.reliability_at(own));
        self.reliability = reliabilities.sum::<f64>() / weight;
    }

    fn reliability_at(&self, weight: f64) -> f64 {
        let shared = self.between * weight;
        if shared > 0.0 { shared / (shared + self.within) } else { 0.0 }
    }

    /// The part of a column's information that is left once its chance imbalance is taken out.
    fn information_left(&self, grouping: &Grouping) -> f64 {
        1.0 - (1.0 - grouping.reliability) * self.reliability * grouping.between
    }

    /// The noise of an effect with this grouping, and its degrees of freedom by Satterthwaite's rule.
    pub(super) fn noise_along(&self, grouping: &Grouping) -> (f64, f64) {
        let left = self.information_left(grouping).max(1e-3);
        let weight_of_row = sum_of(&self.weights) / self.row_count;
        let exposure = grouping.reliability.powi(2) * grouping.sharing * weight_of_row;
        let (own, shared) = (self.within / left, exposure * self.between / (left * left));
        let part_shared = if shared > 0.0 { shared / (own + shared) } else { 0.0 };
        let spread =
            (1.0 - part_shared).powi(2) / self.freedom[0] + part_shared.powi(2) / self.freedom[1];
        (own + shared, 1.0 / spread)
    }

    /// The `scores` without the part of the intercepts that this grouping meets only by chance.
    pub(super) fn scores_along<'s>(
        &self,
        grouping: &Grouping,
        scores: &'s [f64],
        weights: &[f64],
    ) -> Cow<'s, [f64]> {
        if grouping.reliability > 0.999 || self.between == 0.0 {
            return Cow::Borrowed(scores);
        }
        let sums = tabulate(self.codes, scores, scores).weights;
        let removed = |(sum, &weight): (&f64, &f64)| match weight > 0.0 {
            true => (1.0 - grouping.reliability) * self.reliability_at(weight) * sum / weight,
            false => 0.0,
        };
        let removed = Vec::from_iter(sums.iter().zip(&self.weights).map(removed));
        let scale = 1.0 / self.information_left(grouping).max(1e-3);
        with_codes!(self.codes, codes => {
            let rows = scores.iter().zip(weights).zip(codes);
            rows.map(|((score, weight), &code)| scale * (score - weight * removed[code as usize])).collect()
        })
    }

    /// The sandwich variance of Σ score·pattern: the sum of the squares of its sums by cluster.
    pub(super) fn sandwich(&self, scores: &[f64], pattern: &[f64]) -> f64 {
        let sums = tabulate(self.codes, scores, pattern).sums;
        dot(&sums, &sums) * self.count / (self.count - 1.0)
    }
}
