//! The noise that the rows of a cluster share: a random intercept, estimated by analysis of variance.
//!
//! New rows come from new clusters, so no prediction uses it. It sets the noise that each term meets, by
//! how far the term's [`Grouping`] exposes it to the intercepts.

use super::residuals::Residuals;
use crate::explain::grouping::Grouping;
use crate::explain::totals::{centre_within, dot, occupied_count, scale, sum_of, tabulate};
use crate::input::codes::Codes;

pub(super) struct Clusters {
    codes: Codes,
    /// The noise within the clusters, what their intercepts add to it, and the degrees of freedom of each.
    within: f64,
    between: f64,
    df_within: f64,
    df_between: f64,
    /// The fraction of a typical cluster's mean residual that is its intercept.
    reliability: f64,
}

impl Clusters {
    /// From the `residuals` of some `terms`, each with its degrees of freedom. `None` unless the rows are in
    /// several clusters, and some share one.
    pub(super) fn new(residuals: &Residuals, terms: &[(f64, Grouping)]) -> Option<Self> {
        let &Residuals { ref sample, ref weights, weight, row_count, .. } = residuals;
        let codes = sample.clusters.as_ref()?;
        let mut centred = residuals.working.clone();
        let totals = centre_within(codes, &mut centred, weights);
        let count = occupied_count(&totals.weights) as f64;
        if count <= 1.0 || row_count <= count {
            return None;
        }
        // A term that varies between the clusters takes its degrees of freedom there, and some squares too.
        let mut df_within = row_count - count;
        let mut df_between = count - 1.0;
        let mut squares_between = totals.explained_squares();
        for &(df, grouping) in terms {
            let taken_between = df * grouping.between * grouping.reliability;
            df_within -= df - taken_between;
            df_between -= taken_between;
            squares_between += taken_between * residuals.resolution(grouping).noise;
        }
        let df_within = df_within.max(1.0);
        let of_means = sum_of(&tabulate(codes, weights, &residuals.of_one_row(weights)).means());
        let within = residuals.squared_scores(&centred) / (weight - of_means).max(1e-9 * weight)
            * (row_count - count)
            / df_within;
        let typical_size = dot(&totals.weights, &totals.weights) / weight;
        let variance =
            ((squares_between - (count - 1.0) * within) / (weight - typical_size)).max(0.0);
        Some(Self {
            codes: codes.clone(),
            within,
            between: variance * weight / row_count,
            df_within,
            df_between: df_between.max(1.0),
            reliability: variance / (variance + within / typical_size + 1e-300),
        })
    }

    /// The fraction of a column's information that is left once its chance imbalance is taken out.
    fn information_left(&self, grouping: Grouping) -> f64 {
        (1.0 - (1.0 - grouping.reliability) * self.reliability * grouping.between).max(1e-3)
    }

    /// The noise of a term with this grouping, and its degrees of freedom by Satterthwaite's rule.
    pub(super) fn noise_along(&self, grouping: Grouping) -> (f64, f64) {
        let left = self.information_left(grouping);
        let shared = (grouping.reliability / left).powi(2) * grouping.sharing * self.between;
        let noise = self.within / left + shared;
        let fraction = shared / (noise + 1e-300);
        let spread = (1.0 - fraction).powi(2) / self.df_within + fraction.powi(2) / self.df_between;
        (noise, 1.0 / spread)
    }

    /// The working residuals without the fraction of the intercepts that this grouping meets only by chance,
    /// unless that is none.
    pub(super) fn seen_along(&self, grouping: Grouping, residuals: &Residuals) -> Option<Vec<f64>> {
        (grouping.reliability < 0.999 && self.between > 0.0).then(|| {
            let mut working = residuals.working.clone();
            let mut intercepts = tabulate(&self.codes, &residuals.weights, &working).means();
            scale(&mut intercepts, self.reliability * (1.0 - grouping.reliability));
            self.codes.subtract(&intercepts, &mut working);
            scale(&mut working, 1.0 / self.information_left(grouping));
            working
        })
    }
}
