//! A few steps beside a free line, found one after another as in forward regression.

use super::{Input, Shape};
use crate::explain::constants::SIZE_PRIOR;
use crate::explain::fit::cuts::least_weight;
use crate::explain::fit::estimate::{Direction, Estimate};
use crate::explain::totals::{occupied_count, prefix_sums, squares};

/// More steps than this are a walk's job, and the limit keeps the time linear in the points.
const MOST_STEPS: usize = 12;

pub(super) struct Steps;

/// Σ w, Σ w·line and Σ w·residual over some points.
#[derive(Clone, Copy, Default)]
struct LineSums {
    weight: f64,
    x: f64,
    r: f64,
}
crate::base::by_field!(LineSums: weight, x, r);

impl Shape for Steps {
    fn estimate(&self, input: &Input<'_>, _: &[Option<Estimate>]) -> Option<Estimate> {
        let Input { totals, resolution, .. } = input;
        let line = &input.curve?.line;
        let of_point = |((weight, r), x): ((f64, f64), &f64)| LineSums { weight, x: weight * x, r };
        let below = prefix_sums(totals.cells().zip(line).map(of_point));
        let weight = totals.weight();
        let information = squares(line, &totals.weights);
        let least = least_weight(weight, resolution.row_count);
        // Every point is equally likely to have a step below it.
        let penalty = (occupied_count(&totals.weights) as f64 - 1.0).ln();

        // The line's information and score within the stretches between the steps so far.
        let mut xx = information;
        let mut xr = 0.0;
        let mut bounds = vec![0, line.len()];
        let mut directions = Vec::new();
        // The fraction of the least-squares steps that the posterior mean keeps.
        let mut kept = 0.0;
        let mut found = Estimate::zero(line.len());
        while directions.len() < MOST_STEPS && xx > 1e-9 * information {
            let mut gain = 0.0;
            let mut best = None;
            let per_xx = 1.0 / xx;
            let slope = xr / xx;
            for stretch in bounds.windows(2) {
                let all = below[stretch[1]] - below[stretch[0]];
                let per_weight = 1.0 / all.weight;
                for cut in stretch[0] + 1..stretch[1] {
                    // The indicator of the points below the cut, centred within the stretch.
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
                        gain = score * score / own;
                        best = Some((cut, contrast));
                    }
                }
            }
            let Some((cut, contrast)) = best else { break };
            directions.push(Direction { score: (gain * weight).sqrt(), information: weight });
            let (unpenalised, sizes) = Direction::weigh(&directions, resolution, SIZE_PRIOR);
            let log_bayes_factor = unpenalised - penalty * directions.len() as f64;
            if directions.len() > 1 && log_bayes_factor <= found.log_bayes_factor {
                break;
            }
            found.log_bayes_factor = log_bayes_factor;
            kept = weight * directions[0].leverage(resolution, &sizes);
            bounds.insert(bounds.partition_point(|&bound| bound < cut), cut);
            xx -= contrast.x * contrast.x / contrast.weight;
            xr -= contrast.x * contrast.r / contrast.weight;
        }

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
        found.jumps = bounds[1..bounds.len() - 1].to_vec();
        (bounds.len() > 2).then_some(found)
    }
}
