//! A random walk along the grid, beside a free line.
//!
//! The posterior precision of a random walk is tridiagonal, so one pass of elimination from the
//! left gives the likelihood, and one pass back gives the curve. That is a Kalman filter and
//! smoother in information form. The line's slope is a generalised least-squares estimate, for which
//! the line goes through the same passes as the residuals.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::{Curve, Input, Shape};
use crate::base::sums::total;
use crate::explain::constants::SIZE_PRIOR;
use crate::explain::fit::estimate::{Estimate, OccamFactors, Resolution, posterior};
use crate::explain::totals::{Totals, squares};

/// A walk over the distance 1 strays from its best line by a fifteenth of its variance.
const STRAYING: f64 = 1.0 / 15.0;

pub(super) struct RandomWalk;

impl Shape for RandomWalk {
    fn estimate(&self, input: &Input<'_>, _: &[Option<Estimate>]) -> Option<Estimate> {
        let Input { totals, curve, resolution } = input;
        let curve = (*curve)?;
        Some(dispatch!(Level::new(), simd => filter_and_smooth(simd, curve, totals, resolution)))
    }
}

/// Each vector holds one figure for each size.
#[inline(always)]
fn filter_and_smooth<S: Simd>(
    simd: S,
    Curve { grid, line }: &Curve<'_>,
    totals: &Totals,
    resolution: &Resolution,
) -> Estimate {
    let variances = f64x8::simd_from(simd, resolution.ratios) / STRAYING;
    // What the points so far say about the current one: a weight, and sums of the residuals r and of
    // the line x. Then the sums of squares and products that the walk explains.
    let [mut known, mut r, mut x, mut rr, mut rx, mut xx] = [f64x8::splat(simd, 0.0); 6];
    // For each point, the sums of the one before and the shrinkage between them.
    let mut passed = vec![[[0.0; 8]; 3]; line.len()];
    let mut occam = OccamFactors::new();
    for (point, ((weight, sum), passed)) in totals.cells().zip(&mut passed).enumerate() {
        let step = variances * grid.distance_to(point);
        let shrinkage = 1.0 / (step * known + 1.0);
        *passed = [r.into(), x.into(), shrinkage.into()];
        occam.multiply(&passed[2]);
        let of_r = shrinkage * r;
        let of_x = shrinkage * x;
        rr += step * of_r * r;
        rx += step * of_r * x;
        xx += step * of_x * x;
        known = shrinkage * known + weight;
        r = of_r + sum;
        x = of_x + weight * line[point];
    }

    let weight = totals.weight();
    let information = squares(line, &totals.weights);
    let mut variance = 1.0 / known;
    let slope_variance = 1.0 / (information - xx - variance * x * x).max(1e-9 * information);
    let slope = -(rx + variance * r * x) * slope_variance;
    let explained = (rr + variance * r * r + slope * slope / slope_variance) / resolution.noise;
    let of_line = variance * slope_variance * (weight * information);
    let mut found = Estimate::zero(line.len());
    let sizes;
    (found.log_bayes_factor, sizes) =
        posterior(SIZE_PRIOR, occam.log_bayes_factor(explained.into(), of_line.into()));

    // From here on, r and x are the posterior means at the current point, which have this variance.
    r *= variance;
    x *= variance;
    let probabilities = f64x8::simd_from(simd, sizes);
    let of_mean = 1.0 / weight;
    let of_slope = 1.0 / information;
    for (point, &[r_before, x_before, shrinkage]) in passed.iter().enumerate().rev() {
        let beyond_walk = line[point] - x;
        found.shifts[point] = total((probabilities * (r + slope * beyond_walk)).into());
        found.leverages[point] =
            total((probabilities * (variance + slope_variance * beyond_walk * beyond_walk)).into())
                - (of_mean + of_slope * line[point] * line[point]);
        // The point before is its shrinkage times this one, plus a term of its own.
        let step = variances * grid.distance_to(point);
        let shrinkage = f64x8::simd_from(simd, shrinkage);
        r = shrinkage * (r + step * f64x8::simd_from(simd, r_before));
        x = shrinkage * (x + step * f64x8::simd_from(simd, x_before));
        variance = shrinkage * (step + shrinkage * variance);
    }
    found
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use proptest::prelude::*;

    use super::*;
    use crate::explain::calendar::Field;
    use crate::explain::fit::estimate::SIZES;
    use crate::explain::grid::Grid;
    use crate::explain::sample::Sample;
    use crate::explain::totals::{centre, dot};

    proptest! {
        #![proptest_config(crate::base::seeded(16))]

        /// The plain version projects the line out of the walk's covariance, and inverts the result.
        #[test]
        fn the_filter_is_the_dense_solve(
            points in prop::collection::vec((1.0..9.0, -3.0..3.0), 3..60),
            ratio in prop::sample::select(vec![0.01, 1.0, 1e4]),
        ) {
            let (weights, means): (Vec<f64>, Vec<f64>) = points.into_iter().unzip();
            let count = weights.len();
            let numbers = Vec::from_iter((0..count).map(|point| (point * point) as f64));
            let grid = Grid::new(numbers.clone().into(), &Sample::weighted(&numbers, &weights), f64::EPSILON, Field::Value);
            let mut line = grid.values.clone();
            let mut totals = Totals::of_values(&means, &weights);
            centre(&mut line, &weights);
            totals.centre();
            let information = squares(&line, &weights);
            totals.add(&line, -dot(&line, &totals.sums) / information);
            let resolution = Resolution { noise: 0.5, ratios: [ratio; SIZES], df: 0.0, least_listed: 0.0, row_count: 0.0 };
            let curve = Curve { grid: &grid, line: line.clone() };
            let input = Input { totals: totals.clone(), curve: Some(&curve), resolution: &resolution };
            let found = RandomWalk.estimate(&input, &[]).unwrap();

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
            let log_bayes_factor = (shifts.dot(&sums) / 0.5 - system.determinant().ln()) / 2.0;
            prop_assert!((found.log_bayes_factor - log_bayes_factor).abs() < 1e-6 * log_bayes_factor.abs().max(1.0));
        }
    }
}
