//! The shape of an effect whose cells all differ, in no order.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::estimate::{BySize, Estimate, OccamFactors, Resolution, posterior, total};
use super::totals::{Totals, dot};

/// Shifts that are independent under the prior, as in a one-way random-effects model.
/// `totals` must be centred.
pub(super) fn all_differ(totals: &Totals, resolution: &Resolution, prior: BySize) -> Estimate {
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
    // The part of each cell's own mean that is given up.
    let (mut shrinkages, mut occam) = (vec![[0.0; 8]; totals.sums.len()], OccamFactors::new());
    for ((weight, sum), shrinkage) in totals.cells().zip(&mut shrinkages) {
        let own = 1.0 / (ratios * weight + 1.0);
        (precision, score, explained) =
            (precision + own * weight, score + own * sum, explained + own * (sum * sum));
        *shrinkage = own.into();
        occam.multiply(shrinkage);
    }
    // The mean that the cells are shrunk towards, and its variance.
    let (mean, variance) = (score / precision, 1.0 / precision);
    let explained = (ratios * explained + mean * score) / resolution.noise;
    let mut found = Estimate::impossible(shrinkages.len());
    (found.evidence, found.sizes) =
        posterior(prior, occam.evidence(explained.into(), (variance * weight).into()));

    let (chances, of_mean) = (f64x8::simd_from(simd, found.sizes), 1.0 / weight);
    for (cell, (&own, &sum)) in shrinkages.iter().zip(&totals.sums).enumerate() {
        let own = f64x8::simd_from(simd, own);
        found.shifts[cell] = total((chances * own * (mean + ratios * sum)).into());
        found.leverages[cell] = total((chances * own * (ratios + own * variance)).into()) - of_mean;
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
            let resolution = Resolution { noise: 0.5, ratios: [ratio; SIZES], least_variance: 0.0, row_count: 0.0 };
            let found = all_differ(&totals, &resolution, EVEN_SIZES);

            let (count, shares) = (weights.len(), DVector::from_vec(weights.clone()) / totals.weight());
            let centring = DMatrix::from_fn(count, count, |i, j| f64::from(i == j) - shares[j]);
            let covariance = &centring * centring.transpose() * ratio / (1.0 - shares.norm_squared());
            let system = DMatrix::from_fn(count, count, |i, j| f64::from(i == j) + covariance[(i, j)] * weights[j]).lu();
            let (posterior, sums) = (system.solve(&covariance).unwrap(), DVector::from_vec(totals.sums.clone()));
            let shifts = &posterior * &sums;
            prop_assert!((DVector::from_vec(found.shifts) - &shifts).amax() < 1e-7);
            prop_assert!((DVector::from_vec(found.leverages) - posterior.diagonal()).amax() < 1e-7);
            let occam: f64 = system.u().diagonal().iter().map(|pivot| pivot.abs().ln()).sum();
            prop_assert!((found.evidence - (shifts.dot(&sums) / 0.5 - occam) / 2.0).abs() < 1e-5);
        }
    }
}
