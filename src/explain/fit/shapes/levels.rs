//! Independent levels, as in a one-way random-effects model: each cell's mean is shrunk towards the
//! common one, the more so the fewer rows it has.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::{Input, Shape};
use crate::base::sums::total;
use crate::explain::constants::SIZE_PRIOR;
use crate::explain::fit::estimate::{BySize, Estimate, OccamFactors, Resolution, posterior};
use crate::explain::totals::{Totals, dot};

pub(super) struct IndependentLevels;

impl Shape for IndependentLevels {
    fn estimate(&self, input: &Input<'_>, _: &[Option<Estimate>]) -> Option<Estimate> {
        input.may_be_unordered().then(|| Estimate {
            jumps: (1..input.totals.sums.len()).collect(),
            ..shrunk_means(&input.totals, input.resolution, SIZE_PRIOR)
        })
    }
}

/// `totals` must be centred.
pub(crate) fn shrunk_means(totals: &Totals, resolution: &Resolution, prior: BySize) -> Estimate {
    dispatch!(Level::new(), simd => shrink(simd, totals, resolution, prior))
}

/// Each vector holds one figure for each size.
#[inline(always)]
fn shrink<S: Simd>(simd: S, totals: &Totals, resolution: &Resolution, prior: BySize) -> Estimate {
    let weight = totals.weight();
    // Centring takes this much of the variance of independent shifts, which the prior makes up for.
    let same_cell = dot(&totals.weights, &totals.weights) / weight / weight;
    let ratios = f64x8::simd_from(simd, resolution.ratios) / (1.0 - same_cell).max(1e-9);
    let [mut precision, mut score, mut explained] = [f64x8::splat(simd, 0.0); 3];
    // The fraction of each cell's own mean that is given up.
    let mut shrinkages = vec![[0.0; 8]; totals.sums.len()];
    let mut occam = OccamFactors::new();
    for ((weight, sum), shrinkage) in totals.cells().zip(&mut shrinkages) {
        let own = 1.0 / (ratios * weight + 1.0);
        precision += own * weight;
        score += own * sum;
        explained += own * (sum * sum);
        *shrinkage = own.into();
        occam.multiply(shrinkage);
    }
    // The mean that the cells are shrunk towards, and its variance.
    let mean = score / precision;
    let variance = 1.0 / precision;
    let explained = (ratios * explained + mean * score) / resolution.noise;
    let mut found = Estimate::zero(shrinkages.len());
    let sizes;
    (found.log_bayes_factor, sizes) =
        posterior(prior, occam.log_bayes_factor(explained.into(), (variance * weight).into()));

    let probabilities = f64x8::simd_from(simd, sizes);
    let of_mean = 1.0 / weight;
    for (cell, (&own, &sum)) in shrinkages.iter().zip(&totals.sums).enumerate() {
        let own = f64x8::simd_from(simd, own);
        found.shifts[cell] = total((probabilities * own * (mean + ratios * sum)).into());
        found.leverages[cell] =
            total((probabilities * own * (ratios + own * variance)).into()) - of_mean;
    }
    found
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use proptest::prelude::*;

    use super::*;
    use crate::explain::fit::estimate::{EVEN_SIZES, SIZES};

    proptest! {
        #![proptest_config(crate::base::seeded(32))]

        /// The plain version inverts the covariance of centred shifts. The largest ratio makes the
        /// product of the shrinkages underflow.
        #[test]
        fn the_closed_form_is_the_dense_solve(
            cells in prop::collection::vec((1.0..9.0, -3.0..3.0), 2..90),
            ratio in prop::sample::select(vec![0.01, 1.0, 1e4]),
        ) {
            let (weights, means): (Vec<f64>, Vec<f64>) = cells.into_iter().unzip();
            let mut totals = Totals::of_values(&means, &weights);
            totals.centre();
            let resolution = Resolution { noise: 0.5, ratios: [ratio; SIZES], df: 0.0, least_listed: 0.0, row_count: 0.0 };
            let found = shrunk_means(&totals, &resolution, EVEN_SIZES);

            let count = weights.len();
            let shares = DVector::from_vec(weights.clone()) / totals.weight();
            let centring = DMatrix::from_fn(count, count, |i, j| f64::from(i == j) - shares[j]);
            let covariance = &centring * centring.transpose() * ratio / (1.0 - shares.norm_squared());
            let system = DMatrix::from_fn(count, count, |i, j| f64::from(i == j) + covariance[(i, j)] * weights[j]).lu();
            let posterior = system.solve(&covariance).unwrap();
            let sums = DVector::from_vec(totals.sums.clone());
            let shifts = &posterior * &sums;
            prop_assert!((DVector::from_vec(found.shifts) - &shifts).amax() < 1e-7);
            prop_assert!((DVector::from_vec(found.leverages) - posterior.diagonal()).amax() < 1e-7);
            let occam: f64 = system.u().diagonal().iter().map(|pivot| pivot.abs().ln()).sum();
            prop_assert!((found.log_bayes_factor - (shifts.dot(&sums) / 0.5 - occam) / 2.0).abs() < 1e-5);
        }
    }
}
