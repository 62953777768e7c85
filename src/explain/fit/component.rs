//! The part of an effect that is a shift for each cell, while it is being fitted.

use super::bend::{Bend, SHAPES};
use super::estimate::{BySize, optional};
use super::joint::Joint;
use super::prior::{Prior, Standing};
use super::proposal::Proposal;
use super::residuals::Residuals;
use super::totals::{Totals, dot, squares, sum_of, tabulate};
use crate::explain::grid::Grid;
use crate::explain::grouping::Grouping;
use crate::input::codes::Codes;

/// How the residuals' totals in the cells become shifts.
pub(super) enum Smoother<'a> {
    Labels,
    /// A column's grid and its line at each point. The bend depends on the weights too.
    Bend(&'a Grid, &'a [f64], Option<Bend<'a>>),
    Joint(Joint),
}

pub(super) struct Component<'a> {
    /// The position of its belief.
    pub(super) effect: usize,
    pub(super) smoother: Smoother<'a>,
    pub(super) cell_of_row: Codes,
    pub(super) grouping: &'a Grouping,
    /// Σ w in each cell.
    pub(super) weights: Vec<f64>,
    /// Σ w² over Σ w in each cell.
    pub(super) typical_weights: Vec<f64>,
    pub(super) inner_squares: Vec<f64>,
    /// The posterior mean, which the residuals allow for.
    pub(super) shifts: Vec<f64>,
    pub(super) evidence: f64,
    /// The posterior chance that this part is there.
    pub(super) chance: f64,
    /// Its effective degrees of freedom.
    pub(super) freedom: f64,
    /// The noise that it is estimated under, over that of all the rows.
    pub(super) inflation: f64,
    pub(super) counted: Counted,
}

/// What a component has added to the shared weights.
#[derive(Default)]
pub(super) struct Counted {
    pub(super) sizes: BySize,
    pub(super) label_shapes: [f64; 2],
    bent: [f64; 2],
    pub(super) bend_shapes: [f64; SHAPES],
}

impl<'a> Component<'a> {
    pub(super) fn new(
        effect: usize,
        smoother: Smoother<'a>,
        cell_of_row: Codes,
        grouping: &'a Grouping,
        residuals: &Residuals<'_>,
    ) -> Self {
        let mut new = Self {
            effect,
            smoother,
            shifts: vec![0.0; cell_of_row.levels],
            cell_of_row,
            grouping,
            weights: vec![],
            typical_weights: vec![],
            inner_squares: vec![],
            evidence: 0.0,
            chance: 0.0,
            freedom: 0.0,
            inflation: 1.0,
            counted: Counted::default(),
        };
        new.weigh(residuals);
        new
    }

    /// Takes in the rows' present weights.
    pub(super) fn weigh(&mut self, residuals: &Residuals<'_>) {
        let [weights, sums] = residuals.sums_and_squares(&self.cell_of_row, &residuals.weights);
        let totals = Totals { weights, sums };
        (self.typical_weights, self.weights) = (totals.means(), totals.weights);
        self.inner_squares = match &residuals.inner_squares[..] {
            [] => vec![0.0; self.weights.len()],
            inner => tabulate(&self.cell_of_row, inner, inner).weights,
        };
        if let Smoother::Bend(grid, line, bend) = &mut self.smoother {
            let jumps = bend.take().map_or(vec![], |old| old.jumps);
            *bend = Bend::new(grid, line, &self.weights);
            bend.iter_mut().for_each(|new| new.jumps.clone_from(&jumps));
        }
    }

    /// Under new weights, a bend is no longer orthogonal to its line. It must give that part back
    /// before the lines are refitted, or the two would chase each other.
    pub(super) fn yield_to_line(&mut self, residuals: &mut Residuals<'_>) {
        if let Smoother::Bend(_, _, Some(bend)) = &self.smoother {
            self.replace(bend.beyond_line(&self.shifts, &self.weights), residuals);
        }
    }

    pub(super) fn has_several_cells(&self) -> bool {
        self.weights.iter().filter(|&&weight| weight > 0.0).count() > 1
    }

    /// Its evidence for each degree of freedom, if it were fitted now.
    pub(super) fn strength(&mut self, residuals: &Residuals<'_>, prior: &Prior) -> f64 {
        self.propose(residuals, prior, false).map_or(f64::MIN, |Proposal { estimate, .. }| {
            estimate.evidence / (1.0 + dot(&self.weights, &estimate.leverages))
        })
    }

    /// The squared residuals over the noise, and the bend's degrees of freedom, if this bend and its
    /// line were fitted now. It changes nothing.
    pub(super) fn error_and_freedom(
        &mut self,
        residuals: &Residuals<'_>,
        prior: &Prior,
    ) -> Option<[f64; 2]> {
        let Smoother::Bend(_, _, Some(bend)) = &self.smoother else { return None };
        let (jumps, inflation) = (bend.jumps.clone(), self.inflation);
        let proposal = self.propose(residuals, prior, false);
        let Smoother::Bend(_, _, Some(bend)) = &mut self.smoother else { return None };
        (bend.jumps, self.inflation) = (jumps, inflation);
        let Proposal { estimate, noise, .. } = proposal?;

        let means = tabulate(&self.cell_of_row, &residuals.weights, &residuals.scores).means();
        let rows = residuals.scores.iter().zip(&residuals.weights).enumerate();
        let within =
            rows.filter(|(_, (_, weight))| **weight > 0.0).map(|(row, (score, weight))| {
                weight * (score / weight - means[self.cell_of_row.get(row)]).powi(2)
            });
        let missed = |cell: usize| means[cell] + self.shifts[cell] - estimate.shifts[cell];
        let missed = bend.beyond_line(&Vec::from_iter((0..means.len()).map(missed)), &self.weights);
        let error = within.sum::<f64>() + squares(&missed, &self.weights);
        Some([error / noise, dot(&self.weights, &estimate.leverages)])
    }

    /// The variance of some `shifts` of its cells, which are centred.
    pub(super) fn variance_of(&self, shifts: &[f64]) -> f64 {
        squares(shifts, &self.weights) / sum_of(&self.weights)
    }

    /// One step of backfitting. Returns the variance of the change, and the least worth listing.
    /// A part that is `on_trial` is fitted as if it were certain to be there.
    pub(super) fn refit(
        &mut self,
        residuals: &mut Residuals<'_>,
        prior: &mut Prior,
        on_trial: bool,
    ) -> [f64; 2] {
        let is_control = prior.beliefs[self.effect].standing == Standing::Forced;
        let Some(Proposal { estimate, shapes, mean, noise, least_variance }) =
            self.propose(residuals, prior, is_control)
        else {
            prior.revise(self.effect, &mut self.evidence, 0.0);
            self.remove(residuals);
            return [0.0; 2];
        };
        let counted = &mut self.counted;
        if let Smoother::Bend(..) = self.smoother {
            let (evidence, bent) =
                optional(prior.bent.without(&counted.bent)[1], estimate.evidence);
            let chance = prior.revise(self.effect, &mut self.evidence, evidence);
            self.chance = chance * bent;
            prior.bent.recount(&mut counted.bent, chance, [1.0 - bent, bent]);
            prior.bend_shapes.recount(&mut counted.bend_shapes, self.chance, shapes);
            prior.bend_sizes.recount(&mut counted.sizes, self.chance, estimate.sizes);
        } else {
            self.chance = prior.revise(self.effect, &mut self.evidence, estimate.evidence);
            prior.label_shapes.recount(
                &mut counted.label_shapes,
                self.chance,
                [shapes[0], shapes[1]],
            );
            prior.sizes.recount(&mut counted.sizes, self.chance * shapes[0].ceil(), estimate.sizes);
        }
        if on_trial {
            self.chance = 1.0;
        }
        // Not knowing whether the part is there takes freedom too.
        let in_doubt = (1.0 - self.chance) * squares(&estimate.shifts, &self.weights) / noise;
        self.freedom = self.chance * (dot(&self.weights, &estimate.leverages) + in_doubt.min(1.0));

        let shifts = Vec::from_iter(estimate.shifts.iter().map(|shift| self.chance * shift));
        let change =
            Vec::from_iter(shifts.iter().zip(&self.shifts).map(|(new, old)| new - old + mean));
        let moved = self.variance_of(&change);
        // A change that nothing could notice is not worth a pass over the rows.
        if moved > 0.01 * noise / residuals.weight {
            residuals.subtract(&self.cell_of_row, &change);
            self.shifts = shifts;
        }
        [moved, least_variance]
    }

    /// Makes the `residuals` allow for other `shifts`.
    pub(super) fn replace(&mut self, shifts: Vec<f64>, residuals: &mut Residuals<'_>) {
        let change = Vec::from_iter(shifts.iter().zip(&self.shifts).map(|(new, old)| new - old));
        if change.iter().any(|&change| change != 0.0) {
            residuals.subtract(&self.cell_of_row, &change);
        }
        self.shifts = shifts;
    }

    pub(super) fn remove(&mut self, residuals: &mut Residuals<'_>) {
        self.replace(vec![0.0; self.shifts.len()], residuals);
        (self.chance, self.freedom) = (0.0, 0.0);
    }
}
