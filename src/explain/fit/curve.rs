//! The effect of one numeric column: a smooth curve or a few steps, whichever has more evidence.

use super::cuts::Cutter;
use super::estimate::{Estimate, Resolution, Slope, Totals, centre};
use crate::explain::grid::Grid;

/// How many variances of the random walk are tried: 0, and then each four times the last. The
/// largest leaves the means of noiseless rows as they are.
const VARIANCES: usize = 16;

/// `totals` are centred, with a cell for each point of the grid and then one for any gaps.
pub(super) fn estimate(grid: &Grid, totals: &Totals, resolution: Resolution) -> Estimate {
    let points = grid.order.points;
    let mut present =
        Totals { weights: totals.weights[..points].to_vec(), sums: totals.sums[..points].to_vec() };
    let mut found = Estimate::zero(points);
    if present.weights.iter().filter(|&&weight| weight > 0.0).count() > 1 {
        present.centre();
        let steps = steps(grid, &present, resolution);
        found = smooth(grid, &present, resolution.noise);
        if steps.evidence > found.evidence {
            found = steps;
        }
    }
    if grid.order.has_gaps {
        let mut is_gap = vec![0.0; points];
        [&mut found.shifts, &mut found.leverages].into_iter().for_each(|cells| cells.push(0.0));
        is_gap.push(1.0);
        centre(&mut is_gap, &totals.weights);
        found.add(&Estimate::along(&is_gap, totals, resolution.noise), &totals.weights);
    }
    found
}

/// The means between cuts, for as long as each further cut has more evidence than the best of as
/// many useless ones would.
fn steps(grid: &Grid, totals: &Totals, resolution: Resolution) -> Estimate {
    let cutter = Cutter::new(std::slice::from_ref(totals), grid.order.without_gaps(), resolution);
    let penalty = 2.0 * (grid.order.points as f64).ln();
    let (mut positions, mut evidence) = (Vec::new(), 0.0);
    for cut in cutter.best_first() {
        let more = Slope::new(cut.gain.sqrt(), 1.0, resolution.noise).evidence - penalty;
        if more <= 0.0 {
            break;
        }
        positions.push(cut.position);
        evidence += more;
    }
    if positions.is_empty() {
        return Estimate::zero(grid.order.points);
    }
    let division = cutter.division(positions);
    let (bins, of_mean) = (division.gather_totals(totals), 1.0 / totals.weight());
    let leverages = Vec::from_iter(bins.weights.iter().map(|weight| 1.0 / weight - of_mean));
    Estimate {
        evidence,
        shifts: division.spread(&bins.means()),
        leverages: division.spread(&leverages),
    }
}

/// A straight line plus a random walk along the grid.
///
/// The posterior precision of a random walk is tridiagonal, so one pass of elimination from the
/// left gives the likelihood, and one pass back gives the curve. That is a Kalman filter and
/// smoother in information form. The line's slope is then a generalised least-squares estimate,
/// for which the line goes through the same passes as the residuals.
fn smooth(grid: &Grid, totals: &Totals, noise: f64) -> Estimate {
    let mut line = grid.values.clone();
    centre(&mut line, &totals.weights);
    let of_line = Totals::of_values(&line, &totals.weights);
    let (variance, slope, evidence) = most_likely_walk(grid, totals, &line, noise);
    let (mut shifts, mut leverages) = walk(grid, totals, variance);
    if slope.value != 0.0 {
        for (point, followed) in walk(grid, &of_line, variance).0.into_iter().enumerate() {
            let beyond_walk = line[point] - followed;
            shifts[point] += slope.value * beyond_walk;
            leverages[point] += slope.leverage * beyond_walk * beyond_walk;
        }
    }
    Estimate { evidence, shifts, leverages }
}

/// The walk's variance over the noise's, the line's slope beside it, and their evidence.
fn most_likely_walk(grid: &Grid, totals: &Totals, line: &[f64], noise: f64) -> (f64, Slope, f64) {
    type Lanes = [f64; VARIANCES];
    let total_weight = totals.weight();
    let variances: Lanes =
        std::array::from_fn(|at| if at == 0 { 0.0 } else { 4_f64.powi(at as i32) / total_weight });
    // What the points so far say about the current one: a weight, and sums of the residuals r and
    // of the line x. All the variances are filtered side by side, which the compiler vectorises.
    let [mut weights, mut r, mut x]: [Lanes; 3] = [[0.0; VARIANCES]; 3];
    // The sums of squares and products that the walk explains, and the log of its Occam factor.
    let [mut rr, mut rx, mut xx, mut occam]: [Lanes; 4] = [[0.0; VARIANCES]; 4];
    let mut shrinkages: Lanes = [1.0; VARIANCES];
    let (mut score, mut information) = (0.0, 0.0);
    for (point, (weight, sum)) in totals.cells().enumerate() {
        let (distance, line_sum) = (grid.distance_to(point), weight * line[point]);
        for at in 0..VARIANCES {
            let step = variances[at] * distance;
            let shrinkage = 1.0 / (1.0 + step * weights[at]);
            rr[at] += step * shrinkage * r[at] * r[at];
            rx[at] += step * shrinkage * r[at] * x[at];
            xx[at] += step * shrinkage * x[at] * x[at];
            shrinkages[at] *= shrinkage;
            weights[at] = shrinkage * weights[at] + weight;
            r[at] = shrinkage * r[at] + sum;
            x[at] = shrinkage * x[at] + line_sum;
        }
        score += sum * line[point];
        information += line_sum * line[point];
        // Logarithms are slow, so they wait until a product is about to underflow.
        if shrinkages[VARIANCES - 1] < 1e-250 {
            (0..VARIANCES).for_each(|at| occam[at] += shrinkages[at].ln());
            shrinkages = [1.0; VARIANCES];
        }
    }
    let outcome = |at: usize| {
        let beyond_walk = information - xx[at] - x[at] * x[at] / weights[at];
        let slope = match beyond_walk > 1e-9 * information {
            true => Slope::new(score - rx[at] - r[at] * x[at] / weights[at], beyond_walk, noise),
            false => Slope::default(),
        };
        let occam = occam[at] + (shrinkages[at] * total_weight / weights[at]).ln();
        let explained = rr[at] + r[at] * r[at] / weights[at];
        (variances[at], slope, explained / noise + occam + slope.evidence)
    };
    (1..VARIANCES)
        .map(outcome)
        .fold(outcome(0), |best, next| if next.2 > best.2 { next } else { best })
}

/// The posterior means and leverages of a walk with this `variance` for each unit of distance.
fn walk(grid: &Grid, totals: &Totals, variance: f64) -> (Vec<f64>, Vec<f64>) {
    let [mut shrinkages, mut means, mut variances] = [0; 3].map(|_| vec![0.0; totals.sums.len()]);
    if variance == 0.0 {
        return (means, variances);
    }
    // Each point is its shrinkage times the next point, plus a part of its own.
    let (mut weight, mut sum, last) = (totals.weights[0], totals.sums[0], totals.sums.len() - 1);
    for point in 0..last {
        let step = variance * grid.distance_to(point + 1);
        let shrinkage = 1.0 / (1.0 + step * weight);
        (shrinkages[point], variances[point]) = (shrinkage, step * shrinkage);
        means[point] = step * shrinkage * sum;
        weight = shrinkage * weight + totals.weights[point + 1];
        sum = shrinkage * sum + totals.sums[point + 1];
    }
    (means[last], variances[last]) = (sum / weight, 1.0 / weight);
    for (point, shrinkage) in shrinkages[..last].iter().enumerate().rev() {
        means[point] += shrinkage * means[point + 1];
        variances[point] += shrinkage * shrinkage * variances[point + 1];
    }
    let of_mean = 1.0 / totals.weight();
    (means, variances.into_iter().map(|variance| variance - of_mean).collect())
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use proptest::prelude::*;

    use super::*;
    use crate::explain::calendar::Part;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::with_cases(32) })]

        /// The plain version inverts the whole posterior precision.
        #[test]
        fn the_filter_is_the_dense_solve(
            points in prop::collection::vec((1.0..9.0, -3.0..3.0), 3..120),
        ) {
            let (weights, means): (Vec<f64>, Vec<f64>) = points.into_iter().unzip();
            let numbers = Vec::from_iter((0..weights.len()).map(|point| (point * point) as f64));
            let grid = Grid::new(&numbers, &weights, f64::EPSILON, Part::Value);
            let mut totals = Totals::of_values(&means, &weights);
            totals.centre();
            let (variance, _, evidence) = most_likely_walk(&grid, &totals, &vec![0.0; means.len()], 0.01);
            prop_assume!(variance > 0.0);

            let mut precision = DMatrix::from_diagonal(&DVector::from_vec(weights));
            let mut occam_factor = totals.weight().ln();
            for point in 1..means.len() {
                let step = variance * grid.distance_to(point);
                let mut pair = precision.view_mut((point - 1, point - 1), (2, 2));
                pair += DMatrix::from_row_slice(2, 2, &[1.0, -1.0, -1.0, 1.0]) / step;
                occam_factor -= step.ln();
            }
            let (factor, sums) = (precision.cholesky().unwrap(), DVector::from_vec(totals.sums.clone()));
            let (shifts, leverages) = walk(&grid, &totals, variance);
            let expected = factor.solve(&sums);
            prop_assert!((DVector::from_vec(shifts) - &expected).amax() < 1e-9);
            let of_inverse = factor.inverse().diagonal().add_scalar(-1.0 / totals.weight());
            prop_assert!((DVector::from_vec(leverages) - of_inverse).amax() < 1e-9);
            let plain = expected.dot(&sums) / 0.01 + occam_factor - factor.ln_determinant();
            prop_assert!((evidence - plain).abs() < 1e-9 * plain.abs().max(1.0));
        }
    }
}
