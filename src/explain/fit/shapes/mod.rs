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
use super::estimate::{BySize, Estimate, Resolution, posterior};
use crate::explain::grid::Grid;
use crate::explain::totals::{Totals, add_times, centre, dot, squares};

pub(super) const SHAPES: usize = 4;
/// In the order of their pseudo-counts.
const ALL: [&dyn Shape; SHAPES] =
    [&walk::RandomWalk, &steps::Steps, &levels::IndependentLevels, &spikes::Spikes];

trait Shape {
    /// `None` if these cells cannot have this shape. It may build on the estimates of the `earlier` shapes.
    fn estimate(&self, input: &Input<'_>, earlier: &[Option<Estimate>]) -> Option<Estimate>;
}

pub(super) struct Input<'a> {
    /// The partial residuals, which are centred. A shape gets them orthogonal to the line too.
    pub(super) totals: Totals,
    /// The variance of a cell's sum, or 0 for a cell of one row.
    pub(super) variance: &'a dyn Fn(usize) -> f64,
    /// `None` for a factor.
    pub(super) curve: Option<&'a Curve<'a>>,
    pub(super) resolution: &'a Resolution,
    /// The prior probability of each size.
    pub(super) sizes: BySize,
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
        let weights = &weights[..grid.order.points];
        let mut line = line[..weights.len()].to_vec();
        centre(&mut line, weights);
        let has_three = weights.iter().filter(|&&weight| weight > 0.0).nth(2).is_some();
        (has_three && squares(&line, weights) > 0.0).then_some(Self { grid, line })
    }

    /// The `shifts` without what a line could hold.
    pub(super) fn beyond_line(&self, shifts: &[f64], weights: &[f64]) -> Vec<f64> {
        let points = self.line.len();
        let line = self.take_line(&mut Totals::of_values(&shifts[..points], &weights[..points]));
        let mut shifts = shifts.to_vec();
        add_times(&mut shifts, -1.0, &line);
        shifts
    }

    /// Takes the best line from some `totals`, and returns it.
    fn take_line(&self, totals: &mut Totals) -> Vec<f64> {
        let mean = totals.centre();
        let slope = dot(&self.line, &totals.sums) / squares(&self.line, &totals.weights);
        totals.add(&self.line, -slope);
        self.line.iter().map(|x| mean + slope * x).collect()
    }
}

/// The average of all the shapes. Their `prior` is rescaled to those that are possible.
/// A number's cell of missing values gets 0.
pub(super) fn average(mut input: Input<'_>, prior: [f64; SHAPES]) -> Option<Estimate> {
    let mut all = Estimate::zero(input.totals.sums.len());
    if let Some(curve) = input.curve {
        input.totals.weights.truncate(curve.line.len());
        input.totals.sums.truncate(curve.line.len());
        curve.take_line(&mut input.totals);
    }
    let mut estimates = Vec::new();
    for shape in ALL {
        let estimate = shape.estimate(&input, &estimates);
        estimates.push(estimate.filter(|estimate| estimate.log_bayes_factor.is_finite()));
    }
    let possible = (0..SHAPES)
        .filter(|&at| estimates[at].is_some())
        .map(|at| prior[at])
        .reduce(|a, b| a + b)?;
    let log_bayes_factor =
        |at: usize| estimates[at].as_ref().map_or(f64::NEG_INFINITY, |one| one.log_bayes_factor);
    (all.log_bayes_factor, all.shapes) =
        posterior(prior.map(|weight| weight / possible), std::array::from_fn(log_bayes_factor));
    for (estimate, probability) in estimates.into_iter().zip(all.shapes) {
        let Some(estimate) = estimate else { continue };
        add_times(&mut all.shifts, probability, &estimate.shifts);
        add_times(&mut all.leverages, probability, &estimate.leverages);
        add_times(&mut all.sizes, probability, &estimate.sizes);
        if probability > 0.5 {
            all.jumps = estimate.jumps;
        }
    }
    if let Some(curve) = input.curve {
        all.shifts = curve.beyond_line(&all.shifts, &input.totals.weights);
    }
    Some(all)
}
