//! The shape in which a few cells stand out from a baseline, as holidays do from the season.
//!
//! One cell is expected to, by the heavy-tailed quasi-Cauchy prior of Johnstone and Silverman (2004).
//! That needs no size, and with t = z²/2 a cell's Bayes factor is (eᵗ − 1) / 2t. The baseline is a factor's
//! mean, or a number's line, which is as likely as not to have a random walk beside it.

use super::{Input, Shape};
use crate::explain::fit::estimate::{Estimate, less_one, optional};
use crate::explain::totals::centre;

pub(super) struct Spikes;

impl Shape for Spikes {
    fn estimate(&self, input: &Input<'_>, earlier: &[Option<Estimate>]) -> Option<Estimate> {
        if !input.may_be_unordered() {
            return None;
        }
        let Input { totals, curve, resolution } = input;
        // A point of one row that stands out is only an outlier. A factor's rare levels are pooled.
        let may_stand_out = |&cell: &usize| {
            totals.weights[cell] > 0.0
                && curve.is_none_or(|curve| curve.grid.row_counts[cell] > 1.0)
        };
        let cells = Vec::from_iter((0..totals.sums.len()).filter(may_stand_out));
        if cells.len() < 3 {
            return None;
        }
        let odds_against = cells.len() as f64 - 1.0;
        let mut found = Estimate::zero(totals.sums.len());
        if let Some(walk) = &earlier[0] {
            let probability;
            (found.log_bayes_factor, probability) = optional(walk.log_bayes_factor);
            found.add(probability, walk);
        }
        // The logarithm of the product of all the cells' 1 + odds. Logarithms are slow, so the factors
        // wait in `product` until that is about to overflow.
        let mut logarithm = 0.0;
        let mut product = 1.0;
        for cell in cells {
            let weight = totals.weights[cell];
            let excess = totals.sums[cell] / weight - found.shifts[cell];
            let t = (weight * excess * excess / resolution.noise / 2.0).max(1e-4);
            // Beyond 30, the rest of t only multiplies the odds, and would overflow them.
            let growth = t.min(30.0).exp() - 1.0;
            let odds = growth / (2.0 * t * odds_against);
            logarithm += (t - 30.0).max(0.0);
            product *= 1.0 + odds;
            if product > 1e200 {
                logarithm += std::mem::replace(&mut product, 1.0).ln();
            }
            let probability = if t < 30.0 { odds / (1.0 + odds) } else { 1.0 };
            if probability > 0.5 {
                found.jumps.extend([cell, cell + 1]);
            }
            let kept = probability * (1.0 + 1.0 / growth - 1.0 / t);
            found.leverages[cell] += kept * (1.0 / weight - found.leverages[cell]);
            found.shifts[cell] += kept * excess;
        }
        // The case that no cell stands out is another shape, and is taken out of prior and posterior.
        let prior = (odds_against + 1.0) * odds_against.recip().ln_1p();
        found.log_bayes_factor += less_one(logarithm + product.ln()) - less_one(prior);
        centre(&mut found.shifts, &totals.weights);
        Some(found)
    }
}
