//! The noise that the rows of a cluster share: a random intercept, estimated by analysis of variance.
//!
//! New rows come from new clusters, so no prediction uses it. It sets the noise that each term meets, by
//! how far the term's [`Grouping`] exposes it to the intercepts.

use std::borrow::Cow;

use crate::explain::grouping::Grouping;
use crate::explain::sample::Sample;
use crate::explain::totals::{cell_sums, dot, occupied_count, sum_of, tabulate};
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
    /// The noise within the clusters, the variance of their intercepts, and the degrees of freedom of each.
    within: f64,
    between: f64,
    df_within: f64,
    df_between: f64,
    /// The fraction of a cluster's mean residual that is its intercept, on average.
    reliability: f64,
}

impl<'a> Clusters<'a> {
    /// `None` unless the rows of these `weights` are in several clusters, and some share one.
    pub(super) fn new(sample: &'a Sample, weights: &[f64], row_count: f64) -> Option<Self> {
        let codes = sample.clusters.as_ref()?;
        let sizes = cell_sums(codes, weights);
        let count = occupied_count(&sizes) as f64;
        (1.0 < count && count < row_count).then_some(Self {
            codes,
            count,
            row_count,
            weights: sizes,
            squared_weights: vec![],
            single_weights: vec![],
            within: 0.0,
            between: 0.0,
            df_within: 1.0,
            df_between: 1.0,
            reliability: 0.0,
        })
    }

    /// `single_weights` are those of one of the rows that each row stands for.
    pub(super) fn reweight(&mut self, weights: &[f64], single_weights: Vec<f64>) {
        self.single_weights = single_weights;
        let totals = tabulate(self.codes, weights, &self.single_weights);
        self.weights = totals.weights;
        self.squared_weights = totals.sums;
    }

    /// Estimates both variances from the `scores`, whose squares add up to `squares`. The terms
    /// have taken degrees of freedom within the clusters and between them, and have `absorbed`
    /// some of the squares between them.
    pub(super) fn refit(
        &mut self,
        scores: &[f64],
        squares: f64,
        taken_within: f64,
        taken_between: f64,
        absorbed: f64,
    ) {
        let totals = tabulate(self.codes, scores, &self.single_weights);
        let mut within = squares;
        let mut between = absorbed;
        let mut of_means = 0.0;
        for (cluster, &weight) in
            self.weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0)
        {
            let sum = totals.weights[cluster];
            let squared_weights = self.squared_weights[cluster];
            let mean = sum / weight;
            within -= mean * (2.0 * totals.sums[cluster] - mean * squared_weights);
            between += mean * sum;
            of_means += squared_weights / weight;
        }
        let weight = sum_of(&self.weights);
        let df_within = self.row_count - self.count;
        let df_between = self.count - 1.0;
        self.df_within = (df_within - taken_within).max(1.0);
        self.df_between = (df_between - taken_between).max(1.0);
        let within_weight = (weight - of_means).max(1e-9 * weight);
        self.within = within.max(0.0) / within_weight * df_within / self.df_within;
        let per_intercept = weight - dot(&self.weights, &self.weights) / weight;
        self.between = ((between - df_between * self.within) / per_intercept).max(0.0);
        let reliabilities = self.weights.iter().map(|&own| own * self.reliability_at(own));
        self.reliability = reliabilities.sum::<f64>() / weight;
    }

    fn reliability_at(&self, weight: f64) -> f64 {
        let shared = self.between * weight;
        if shared > 0.0 { shared / (shared + self.within) } else { 0.0 }
    }

    /// The fraction of a column's information that is left once its chance imbalance is taken out.
    fn information_left(&self, grouping: &Grouping) -> f64 {
        1.0 - (1.0 - grouping.reliability) * self.reliability * grouping.between
    }

    /// The noise of a term with this grouping, and its degrees of freedom by Satterthwaite's rule.
    pub(super) fn noise_along(&self, grouping: &Grouping) -> (f64, f64) {
        let left = self.information_left(grouping).max(1e-3);
        let weight_of_row = sum_of(&self.weights) / self.row_count;
        let exposure = grouping.reliability.powi(2) * grouping.sharing * weight_of_row;
        let own = self.within / left;
        let shared = exposure * self.between / (left * left);
        let shared_fraction = if shared > 0.0 { shared / (own + shared) } else { 0.0 };
        let spread = (1.0 - shared_fraction).powi(2) / self.df_within
            + shared_fraction.powi(2) / self.df_between;
        (own + shared, 1.0 / spread)
    }

    /// The `scores` without the fraction of the intercepts that this grouping meets only by chance.
    pub(super) fn scores_along<'s>(
        &self,
        grouping: &Grouping,
        scores: &'s [f64],
        weights: &[f64],
    ) -> Cow<'s, [f64]> {
        if grouping.reliability > 0.999 || self.between == 0.0 {
            return Cow::Borrowed(scores);
        }
        let sums = cell_sums(self.codes, scores);
        let removed = |(sum, &weight): (&f64, &f64)| {
            (1.0 - grouping.reliability) * self.reliability_at(weight) * sum
                / weight.max(f64::MIN_POSITIVE)
        };
        let removed = Vec::from_iter(sums.iter().zip(&self.weights).map(removed));
        let scale = 1.0 / self.information_left(grouping).max(1e-3);
        with_codes!(self.codes, codes => {
            let rows = scores.iter().zip(weights).zip(codes);
            rows.map(|((score, weight), &code)| scale * (score - weight * removed[code as usize])).collect()
        })
    }
}
