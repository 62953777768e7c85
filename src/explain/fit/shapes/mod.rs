//! The shapes that a smooth term of one column can have, and the average over them.
//!
//! Each shape is a prior on the cells' shifts, and gives their posterior mean and a Bayes factor. The
//! term is the average of the shapes by their posterior probabilities (Bayesian model averaging).
//!
//! A number's slope is solved with the other linear terms. So its shapes are orthogonal to that line, and
//! are fitted to the totals that the best line leaves.

mod levels;
mod spikes;
mod steps;
mod walk;

pub(super) use self::levels::shrunk_means;
use super::estimate::{Estimate, Resolution, posterior};
use crate::explain::constants::SHAPE_WEIGHTS;
use crate::explain::grid::Grid;
use crate::explain::totals::{Totals, add_times, centre, dot, occupied_count, squares, times};

/// In the order of their prior weights.
const ALL: [&dyn Shape; 4] =
    [&walk::RandomWalk, &steps::Steps, &levels::IndependentLevels, &spikes::Spikes];

trait Shape {
    /// `None` if these cells cannot have this shape. It may build on the estimates of the `earlier` shapes.
    fn estimate(&self, input: &Input<'_>, earlier: &[Option<Estimate>]) -> Option<Estimate>;
}

struct Input<'a> {
    /// The partial residuals, which are orthogonal to a constant and to the curve's line.
    totals: Totals,
    /// `None` for a factor.
    curve: Option<&'a Curve<'a>>,
    resolution: &'a Resolution,
}

impl Input<'_> {
    /// Whether the cells may be unrelated, as a factor's levels or the numbers of products are.
    fn may_be_unordered(&self) -> bool {
        self.curve.is_none_or(|curve| curve.grid.may_be_codes)
    }
}

/// The axis of a number's shapes.
pub(super) struct Curve<'a> {
    grid: &'a Grid,
    /// The linear term at each point, centred.
    line: Vec<f64>,
}

impl<'a> Curve<'a> {
    /// `None` unless three points have weight.
    pub(super) fn new(grid: &'a Grid, line: &[f64], weights: &[f64]) -> Option<Self> {
        let weights = &weights[..grid.points];
        let mut line = line[..weights.len()].to_vec();
        centre(&mut line, weights);
        (occupied_count(weights) > 2 && squares(&line, weights) > 0.0)
            .then_some(Self { grid, line })
    }

    /// Takes the best line from the `values` of the points.
    pub(super) fn take_line(&self, values: &mut [f64], weights: &[f64]) {
        let values = &mut values[..self.line.len()];
        centre(values, &weights[..self.line.len()]);
        let slope = dot(&self.line, &times(values, weights)) / squares(&self.line, weights);
        add_times(values, -slope, &self.line);
    }
}

/// The average of the shapes that are possible, given centred `totals`.
/// A number's cell of missing values gets 0.
pub(super) fn average(
    mut totals: Totals,
    curve: Option<&Curve<'_>>,
    resolution: &Resolution,
) -> Option<Estimate> {
    let mut all = Estimate::zero(totals.sums.len());
    if let Some(curve) = curve {
        let mut means = totals.means();
        curve.take_line(&mut means, &totals.weights);
        totals = Totals::of_values(&means, &totals.weights[..curve.line.len()]);
    }
    let input = Input { totals, curve, resolution };
    let mut estimates = Vec::new();
    let mut log_bayes_factors = [f64::NEG_INFINITY; ALL.len()];
    let mut possible = 0.0;
    for (at, shape) in ALL.iter().enumerate() {
        let estimate =
            shape.estimate(&input, &estimates).filter(|one| one.log_bayes_factor.is_finite());
        if let Some(estimate) = &estimate {
            log_bayes_factors[at] = estimate.log_bayes_factor;
            possible += SHAPE_WEIGHTS[at];
        }
        estimates.push(estimate);
    }
    let probabilities;
    (all.log_bayes_factor, probabilities) =
        posterior(SHAPE_WEIGHTS.map(|weight| weight / possible), log_bayes_factors);
    for (estimate, probability) in estimates.into_iter().zip(probabilities) {
        let Some(estimate) = estimate else { continue };
        all.add(probability, &estimate);
        if probability > 0.5 {
            all.jumps = estimate.jumps;
        }
    }
    if let Some(curve) = curve {
        curve.take_line(&mut all.shifts, &input.totals.weights);
    }
    (possible > 0.0).then_some(all)
}
