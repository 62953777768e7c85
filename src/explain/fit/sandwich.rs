//! The sandwich variance, which corrects a Bayes factor for noise that is uneven or dependent.
//!
//! A Bayes factor takes the noise to be independent, and equal in all rows. Along a term's fitted pattern
//! d, the score Σ w·d·r then has the variance noise × Σ w·d². The sandwich estimates it from the residuals
//! instead, as Σ (w·d·r / (1 − h))² for the leverages h (HC3; HC2 for a smooth term). With clusters or blocks of time, it also
//! sums within those before squaring, and takes the larger. Where it exceeds the model's variance, the
//! Bayes factor is discounted.

use super::residuals::{Residuals, View};
use crate::explain::constants::{DF_OF_A_ROW, NULL_LOG_BAYES_FACTOR};
use crate::explain::totals::{cell_sums, dot, squares, sum_over, tabulate, times};

/// Sums over the rows, along a pattern d.
#[derive(Default)]
pub(super) struct Sandwich {
    /// Σ w·d².
    pub(super) information: f64,
    /// Σ (w·d²)², which is large if a few rows carry the pattern.
    pub(super) concentration: f64,
    /// Σ (w·d·r / (1 − h))².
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

impl Sandwich {
    /// `of_rows` gives each row's d and w·d·r, and is called only if there are clusters or blocks of time.
    pub(super) fn discount(
        self,
        view: &View<'_>,
        residuals: &Residuals<'_>,
        of_rows: impl FnOnce() -> (Vec<f64>, Vec<f64>),
    ) -> Discount {
        let mut variance = self.variance;
        let mut overlap = 1.0;
        if let Some(blocks) = &residuals.sample.blocks {
            let (pattern, scores) = of_rows();
            let sums = cell_sums(blocks, &scores);
            let count = sums.iter().filter(|&&sum| sum != 0.0).count() as f64;
            variance = variance.max(dot(&sums, &sums) * count / (count - 1.0).max(1.0));
            // A trend that follows the wandering noise hides it from the residuals. It could as well follow
            // a pattern that wanders, so only what it leaves of the pattern is information.
            if let Some(cells) = view.trend_cells {
                let totals = tabulate(cells, &residuals.weights, &pattern);
                overlap = 1.0 / (1.0 - totals.explained_squares() / self.information).max(1e-6);
            }
        }
        let carrying_rows = self.information.powi(2) / self.concentration;
        // `max` and `min` pass over the NaN that a pattern of 0 gives.
        Discount {
            inflation: overlap * (variance / self.information / view.resolution.noise).max(1.0),
            df: ((carrying_rows + 1.0) * DF_OF_A_ROW).min(view.df).max(1.0),
        }
    }
}

impl Discount {
    /// Along a centred `pattern`, given in each row. The residuals are taken as if the pattern had been
    /// fitted in full, so the result is the same however far the term is shrunk at present.
    pub(super) fn along(pattern: &[f64], view: &View<'_>, residuals: &Residuals<'_>) -> Self {
        let information = squares(pattern, &residuals.weights);
        let per_information = 1.0 / information;
        let per_weight = 1.0 / residuals.weight;
        let slope = dot(pattern, &view.scores) * per_information;
        let single_weights = residuals.of_one_row(&residuals.weights);
        let rows = pattern.iter().zip(&residuals.weights).zip(&*view.scores).zip(&*single_weights);
        let left_out = rows.map(|(((d, weight), score), single_weight)| {
            let leverage = single_weight * (d * d * per_information + per_weight);
            let score = (score - slope * weight * d) * d / (1.0 - leverage);
            // A row that alone makes the pattern has nothing to be checked against, and so drowns it.
            if leverage < 1.0 - 1e-9 { score } else { 1e100 }
        });
        let scores = Vec::from_iter(left_out);
        let sandwich = Sandwich {
            information,
            concentration: sum_over(
                &times(&residuals.weights, &single_weights),
                pattern,
                |weights, d| weights * d.powi(4),
            ),
            variance: residuals.sum_of_squares(&scores)
                + squares(pattern, &residuals.inner_squares),
        };
        sandwich.discount(view, residuals, || (pattern.to_vec(), scores))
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
