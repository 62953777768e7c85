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
