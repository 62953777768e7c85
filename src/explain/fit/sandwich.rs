//! The sandwich variance, which corrects a Bayes factor for noise that is uneven or dependent.
//!
//! A Bayes factor takes the noise to be independent, and equal in all rows. Along a term's fitted pattern
//! d, the score Σ w·d·r then has the variance noise × Σ w·d². The sandwich estimates it from the residuals
//! instead, as Σ (w·d·r / (1 − h))² for the leverages h (HC3; HC2 for a smooth term). With clusters or blocks of time, it also
//! sums within those before squaring, and takes the larger. Where it exceeds the model's variance, the
//! Bayes factor is discounted.

use super::residuals::Residuals;
use crate::explain::constants::{DF_OF_A_ROW, NULL_LOG_BAYES_FACTOR};
use crate::explain::grouping::Grouping;
use crate::explain::totals::{cell_sums, dot, occupied_count, squares, sum_over, tabulate, times};

/// What the sandwich is summed from, in each row or in each cell.
pub(super) struct Sums<'a> {
    pub(super) pattern: &'a [f64],
    pub(super) weights: &'a [f64],
    pub(super) squared_weights: &'a [f64],
    /// Σ (w·d·r)² over all the rows, corrected for their leverages.
    pub(super) variance: f64,
}

/// How far a term's Bayes factor can be trusted.
#[derive(Clone, Copy)]
pub(super) struct Discount {
    /// The sandwich variance over the model's, or 1 if it is less.
    pub(super) inflation: f64,
    /// The degrees of freedom of the sandwich, by Satterthwaite's rule.
    df: f64,
}

impl Discount {
    /// For a linear term's centred `pattern`, given in each row. The residuals are taken as if the pattern had been
    /// fitted in full, so the result is the same however far the term is shrunk at present.
    pub(super) fn of_slope(pattern: &[f64], grouping: Grouping, residuals: &Residuals) -> Self {
        let Residuals { weights, squared_weights, weight, .. } = residuals;
        let working = residuals.seen_along(grouping);
        let mut scores = times(weights, pattern);
        let per_information = 1.0 / dot(&scores, pattern);
        let per_weight = 1.0 / weight;
        let slope = dot(&scores, &working) * per_information;
        let singles = residuals.of_one_row(weights);
        for (((score, d), r), single) in
            scores.iter_mut().zip(pattern).zip(&*working).zip(&*singles)
        {
            let left = 1.0 - single * (d * d * per_information + per_weight);
            // A row that alone makes the pattern has nothing to be checked against, and so drowns it.
            *score = if left > 1e-9 { *score * (r - slope * d) / left } else { 1e100 };
        }
        let variance = dot(&scores, &residuals.of_one_row(&scores))
            + squares(pattern, &residuals.inner_squares);
        let sums = Sums { pattern, weights, squared_weights, variance };
        Self::new(sums, grouping, residuals, || [pattern.to_vec(), scores])
    }

    /// `of_rows` gives each row's d and w·d·r, and is called only if there are clusters or blocks of time.
    pub(super) fn new(
        sums: Sums<'_>,
        grouping: Grouping,
        residuals: &Residuals,
        of_rows: impl FnOnce() -> [Vec<f64>; 2],
    ) -> Self {
        let information = squares(sums.pattern, sums.weights);
        let mut variance = sums.variance;
        let mut overlap = 1.0;
        if let Some(blocks) = &residuals.sample.blocks {
            let [pattern, scores] = of_rows();
            let sums = cell_sums(blocks, &scores);
            let count = occupied_count(&times(&sums, &sums)) as f64;
            variance = variance.max(dot(&sums, &sums) * count / (count - 1.0).max(1.0));
            // A trend that follows the wandering noise hides it from the residuals. It could as well follow
            // a pattern that wanders, so only what it leaves of the pattern is information.
            if let Some(cells) = residuals.trend_cells.as_ref().filter(|_| !grouping.is_of_date) {
                let totals = tabulate(cells, &residuals.weights, &pattern);
                overlap = 1.0 / (1.0 - totals.explained_squares() / information).max(1e-6);
            }
        }
        let concentration = sum_over(sums.squared_weights, sums.pattern, |ww, d| ww * d.powi(4));
        let carrying_rows = information * information / concentration;
        let resolution = residuals.resolution(grouping);
        // `max` and `min` pass over the NaN that a pattern of 0 gives.
        Self {
            inflation: overlap * (variance / information / resolution.noise).max(1.0),
            df: ((carrying_rows + 1.0) * DF_OF_A_ROW).min(resolution.df).max(1.0),
        }
    }

    /// The log Bayes factor as it would be if the noise had to be estimated from the rows that carry the
    /// term: z²/2 becomes (ν/2)·ln(1 + z²/ν), as for Student's t. So a few wild rows can show little,
    /// however wild they are.
    pub(super) fn applied_to(self, log_bayes_factor: f64) -> f64 {
        let z_squared = 2.0 * (log_bayes_factor - NULL_LOG_BAYES_FACTOR) / self.inflation;
        if z_squared > 0.0 {
            NULL_LOG_BAYES_FACTOR + self.df / 2.0 * (z_squared / self.df).ln_1p()
        } else {
            log_bayes_factor
        }
    }
}
