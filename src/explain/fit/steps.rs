//! A few steps beside a free line, found one after another as in forward regression.

use super::cuts::least_weight;
use super::estimate::{BySize, Direction, Estimate, Resolution};
use super::totals::{Totals, squares};

/// More steps than this are a walk's job, and the limit keeps the time linear in the points.
const MOST_STEPS: usize = 12;

/// Σ w, Σ w·line and Σ w·residual over some points.
#[derive(Clone, Copy, Default)]
struct LineSums {
    weight: f64,
    x: f64,
    r: f64,
}
crate::base::by_field!(LineSums: weight, x, r);

/// The estimate, and the first point above each step. `line` is centred, and `totals` are
/// orthogonal to it and to a constant.
pub(super) fn steps(
    line: &[f64],
    totals: &Totals,
    resolution: &Resolution,
    prior: BySize,
) -> (Estimate, Vec<usize>) {
    let mut below = vec![LineSums::default()];
    for ((weight, r), x) in totals.cells().zip(line) {
        below.push(below[below.len() - 1] + LineSums { weight, x: weight * x, r });
    }
    let (weight, information) = (totals.weight(), squares(line, &totals.weights));
    let least = least_weight(weight, resolution.row_count);
    // Every point is equally likely to have a step below it.
    let penalty = (totals.weights.iter().filter(|&&weight| weight > 0.0).count() as f64 - 1.0).ln();

    // The line's information and score within the stretches between the steps so far.
    let (mut xx, mut xr) = (information, 0.0);
    let (mut bounds, mut directions) = (vec![0, line.len()], Vec::new());
    let mut found = Estimate::impossible(line.len());
    while directions.len() < MOST_STEPS && xx > 1e-9 * information {
        let (mut gain, mut best) = (0.0, None);
        let (per_xx, slope) = (1.0 / xx, xr / xx);
        for stretch in bounds.windows(2) {
            let all = below[stretch[1]] - below[stretch[0]];
            let per_weight = 1.0 / all.weight;
            for cut in stretch[0] + 1..stretch[1] {
                let lower = below[cut] - below[stretch[0]];
                let share = lower.weight * per_weight;
                let contrast = LineSums {
                    weight: lower.weight * (1.0 - share),
                    x: lower.x - share * all.x,
                    r: lower.r - share * all.r,
                };
                let score = contrast.r - contrast.x * slope;
                let own = (contrast.weight - contrast.x * contrast.x * per_xx)
                    .max(1e-9 * contrast.weight);
                // Rounding must not decide between equal gains.
                if score * score > gain * (1.0 + 1e-9) * own
                    && lower.weight.min(all.weight - lower.weight) >= least
                {
                    (gain, best) = (score * score / own, Some((cut, contrast)));
                }
            }
        }
        let Some((cut, contrast)) = best else { break };
        directions.push(Direction { score: (gain * weight).sqrt(), information: weight });
        let (evidence, sizes) = Direction::weigh(&directions, resolution, prior);
        let evidence = evidence - penalty * directions.len() as f64;
        if evidence <= found.evidence {
            break;
        }
        (found.evidence, found.sizes) = (evidence, sizes);
        bounds.insert(bounds.partition_point(|&bound| bound < cut), cut);
        xx -= contrast.x * contrast.x / contrast.weight;
        xr -= contrast.x * contrast.r / contrast.weight;
    }
    let Some(first) = directions.first() else { return (found, vec![]) };

    let kept = weight * first.leverage(resolution, &found.sizes);
    let slope = if xx > 1e-9 * information { xr / xx } else { 0.0 };
    for stretch in bounds.windows(2) {
        let all = below[stretch[1]] - below[stretch[0]];
        let level = (all.r - slope * all.x) / all.weight;
        let points = stretch[0]..stretch[1];
        for (shift, x) in found.shifts[points.clone()].iter_mut().zip(&line[points.clone()]) {
            *shift = kept * (level + slope * x);
        }
        found.leverages[points].fill(kept * (1.0 / all.weight - 1.0 / weight));
    }
    (found, bounds[1..bounds.len() - 1].to_vec())
}
