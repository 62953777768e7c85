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
    let penalty = 2.0 * (grid.order.points as f64).ln() + 0.0;
    let (mut positions, mut evidence) = (Vec::new(), 0.0);
    for cut in cutter.best_first() {
        let more = Slope::new(cut.gain.sqrt(), 1.0, resolution.noise).evidence - penalty;
        if more <= 0.0 {
            break;
        }
        positions.push(cut.position);
        evidence += more;
    }
    let division = cutter.division(positions);
    let bins = division.gather_totals(totals);
    let leverages = Vec::from_iter(bins.weights.iter().map(|w| 1.0 / w - 1.0 / bins.weight()));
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
    // Each point is its shrinkage times the next point, plus a part of its own.
    let (mut shrinkages, mut means, mut variances) = (Vec::new(), Vec::new(), Vec::new());
    let (mut weight, mut sum) = (totals.weights[0], totals.sums[0]);
    for point in 1..totals.sums.len() {
        let step = variance * grid.distance_to(point);
        let shrinkage = 1.0 / (1.0 + step * weight);
        shrinkages.push(shrinkage);
        means.push(step * shrinkage * sum);
        variances.push(step * shrinkage);
        weight = shrinkage * weight + totals.weights[point];
        sum = shrinkage * sum + totals.sums[point];
    }
    means.push(sum / weight);
    variances.push(1.0 / weight);
    for (point, shrinkage) in shrinkages.into_iter().enumerate().rev() {
        means[point] += shrinkage * means[point + 1];
        variances[point] += shrinkage * shrinkage * variances[point + 1];
    }
    let of_mean = 1.0 / totals.weight();
    (means, variances.into_iter().map(|variance| variance - of_mean).collect())
}
