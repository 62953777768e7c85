//! A random walk along the grid, beside a free line.
//!
//! The posterior precision of a random walk is tridiagonal, so one pass of elimination from the
//! left gives the likelihood, and one pass back gives the curve. That is a Kalman filter and
//! smoother in information form. The line's slope is a generalised least-squares estimate, for which
//! the line goes through the same passes as the residuals.

use super::estimate::{BySize, Estimate, OccamFactors, Resolution, SIZES, over_sizes, posterior};
use super::totals::{Totals, squares};
use crate::explain::grid::Grid;

/// A walk over the distance 1 strays from its best line by a fifteenth of its variance.
const STRAYING: f64 = 1.0 / 15.0;

/// What the points so far say about the current one, for each size: a weight, and sums of the
/// residuals r and of the line x.
#[derive(Clone, Copy, Default)]
struct State {
    weight: BySize,
    r: BySize,
    x: BySize,
}

/// `line` is centred, and `totals` are orthogonal to it and to a constant.
pub(super) fn walk(
    grid: &Grid,
    line: &[f64],
    totals: &Totals,
    resolution: &Resolution,
    prior: BySize,
) -> Estimate {
    let variances = resolution.ratios.map(|ratio| ratio / STRAYING);
    // The sums of squares and products that the walk explains.
    let [mut rr, mut rx, mut xx] = [[0.0; SIZES]; 3];
    let (mut state, mut occam) = (State::default(), OccamFactors::new());
    // For each point, the state of the one before and the shrinkage between them.
    let mut passed = Vec::with_capacity(line.len());
    for (point, (weight, sum)) in totals.cells().enumerate() {
        let (distance, line_sum, before) = (grid.distance_to(point), weight * line[point], state);
        let mut shrinkages = [0.0; SIZES];
        for size in 0..SIZES {
            let step = variances[size] * distance;
            let shrinkage = 1.0 / (1.0 + step * before.weight[size]);
            let (r, x) = (before.r[size], before.x[size]);
            rr[size] += step * shrinkage * r * r;
            rx[size] += step * shrinkage * r * x;
            xx[size] += step * shrinkage * x * x;
            state.weight[size] = shrinkage * before.weight[size] + weight;
            state.r[size] = shrinkage * r + sum;
            state.x[size] = shrinkage * x + line_sum;
            shrinkages[size] = shrinkage;
        }
        occam.multiply(&shrinkages);
        passed.push((before.r, before.x, shrinkages));
    }

    let (weight, information) = (totals.weight(), squares(line, &totals.weights));
    let by_size = |of_size: &dyn Fn(usize) -> f64| -> BySize { std::array::from_fn(of_size) };
    // The posterior means at the last point, and their variance.
    let mut variance = state.weight.map(f64::recip);
    let mut r = by_size(&|size| state.r[size] * variance[size]);
    let mut x = by_size(&|size| state.x[size] * variance[size]);
    let slope_variance = by_size(&|size| {
        1.0 / (information - xx[size] - x[size] * state.x[size]).max(1e-9 * information)
    });
    let slope = by_size(&|size| -(rx[size] + r[size] * state.x[size]) * slope_variance[size]);
    let occam = occam.logarithms();
    let evidence = by_size(&|size| {
        let explained =
            rr[size] + r[size] * state.r[size] + slope[size].powi(2) / slope_variance[size];
        let of_line = weight * variance[size] * information * slope_variance[size];
        (explained / resolution.noise + occam[size] + of_line.ln()) / 2.0
    });

    let mut found = Estimate::impossible(line.len());
    (found.evidence, found.sizes) = posterior(prior, evidence);
    let (of_mean, of_slope) = (1.0 / weight, 1.0 / information);
    for (point, (r_before, x_before, shrinkages)) in passed.iter().enumerate().rev() {
        let beyond_walk = x.map(|followed| line[point] - followed);
        found.shifts[point] =
            over_sizes(&found.sizes, |size| r[size] + slope[size] * beyond_walk[size]);
        found.leverages[point] = over_sizes(&found.sizes, |size| {
            variance[size] + slope_variance[size] * beyond_walk[size] * beyond_walk[size]
        }) - (of_mean + of_slope * line[point] * line[point]);
        // The point before is its shrinkage times this one, plus a part of its own.
        let distance = grid.distance_to(point);
        for size in 0..SIZES {
            let (step, shrinkage) = (variances[size] * distance, shrinkages[size]);
            r[size] = shrinkage * (r[size] + step * r_before[size]);
            x[size] = shrinkage * (x[size] + step * x_before[size]);
            variance[size] = shrinkage * (step + shrinkage * variance[size]);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use proptest::prelude::*;

    use super::*;
    use crate::explain::calendar::Part;
    use crate::explain::fit::estimate::EVEN_SIZES;
    use crate::explain::fit::totals::{centre, dot};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::with_cases(16) })]

        /// The plain version projects the line out of the walk's covariance, and inverts the result.
        #[test]
        fn the_filter_is_the_dense_solve(
            points in prop::collection::vec((1.0..9.0, -3.0..3.0), 3..60),
            ratio in prop::sample::select(vec![0.01, 1.0, 1e4]),
        ) {
            let (weights, means): (Vec<f64>, Vec<f64>) = points.into_iter().unzip();
            let count = weights.len();
            let numbers = Vec::from_iter((0..count).map(|point| (point * point) as f64));
            let grid = Grid::new(numbers.into(), &weights, 1.0, f64::EPSILON, Part::Value);
            let (mut line, mut totals) = (grid.values.clone(), Totals::of_values(&means, &weights));
            centre(&mut line, &weights);
            totals.centre();
            let information = squares(&line, &weights);
            totals.add(&line, -dot(&line, &totals.sums) / information);
            let resolution = Resolution { noise: 0.5, ratios: [ratio; SIZES], least_variance: 0.0, row_count: 0.0 };
            let found = walk(&grid, &line, &totals, &resolution, EVEN_SIZES);

            let square = |entry: &dyn Fn(usize, usize) -> f64| DMatrix::from_fn(count, count, entry);
            let projection = square(&|i, j| {
                f64::from(i == j) - weights[j] * (1.0 / totals.weight() + line[i] * line[j] / information)
            });
            let covariance = square(&|i, j| ratio / STRAYING * grid.positions[i.min(j)]);
            let covariance = &projection * covariance * projection.transpose();
            let system = square(&|i, j| f64::from(i == j) + covariance[(i, j)] * weights[j]);
            let posterior = system.clone().try_inverse().unwrap() * covariance;
            let sums = DVector::from_vec(totals.sums.clone());
            let shifts = &posterior * &sums;
            prop_assert!((DVector::from_vec(found.shifts) - &shifts).amax() < 1e-6);
            prop_assert!((DVector::from_vec(found.leverages) - posterior.diagonal()).amax() < 1e-6);
            let evidence = (shifts.dot(&sums) / 0.5 - system.determinant().ln()) / 2.0;
            prop_assert!((found.evidence - evidence).abs() < 1e-6 * evidence.abs().max(1.0));
        }
    }
}
