//! The shape of an effect whose cells all differ, in no order.

use super::estimate::{BySize, Estimate, OccamFactors, Resolution, SIZES};
use super::estimate::{over_sizes, posterior};
use super::totals::{Totals, dot};

/// Shifts that are independent under the prior, as in a one-way random-effects model.
/// `totals` must be centred.
pub(super) fn all_differ(totals: &Totals, resolution: &Resolution, prior: BySize) -> Estimate {
    let weight = totals.weight();
    // Centring takes this much of the variance of independent shifts, which the prior makes up for.
    let same_cell = dot(&totals.weights, &totals.weights) / weight / weight;
    let ratios = resolution.ratios.map(|ratio| ratio / (1.0 - same_cell).max(1e-9));
    let [mut precisions, mut scores, mut explained] = [[0.0; SIZES]; 3];
    let mut occam = OccamFactors::new();
    // The part of each cell's own mean that is given up.
    let mut shrinkages = Vec::with_capacity(totals.sums.len());
    for (weight, sum) in totals.cells() {
        let own = ratios.map(|ratio| 1.0 / (1.0 + ratio * weight));
        for size in 0..SIZES {
            precisions[size] += own[size] * weight;
            scores[size] += own[size] * sum;
            explained[size] += own[size] * (sum * sum);
        }
        occam.multiply(&own);
        shrinkages.push(own);
    }
    // The mean that the cells are shrunk towards, and its variance.
    let variances = precisions.map(f64::recip);
    let means: BySize = std::array::from_fn(|size| scores[size] * variances[size]);
    let occam = occam.logarithms();
    let evidence = std::array::from_fn(|size| {
        let explained = ratios[size] * explained[size] + means[size] * scores[size];
        (explained / resolution.noise + occam[size] + (weight * variances[size]).ln()) / 2.0
    });

    let (evidence, sizes) = posterior(prior, evidence);
    let shift = |(own, sum): (&BySize, &f64)| {
        over_sizes(&sizes, |size| own[size] * (means[size] + ratios[size] * sum))
    };
    let of_mean = 1.0 / weight;
    let leverage = |own: &BySize| {
        over_sizes(&sizes, |size| own[size] * (ratios[size] + own[size] * variances[size]))
            - of_mean
    };
    Estimate {
        evidence,
        shifts: shrinkages.iter().zip(&totals.sums).map(shift).collect(),
        leverages: shrinkages.iter().map(leverage).collect(),
        sizes,
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use proptest::prelude::*;

    use super::*;
    use crate::explain::fit::estimate::EVEN_SIZES;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::with_cases(32) })]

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
