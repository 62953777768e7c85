//! A term that is a shift for each cell: a number's curve, a large factor, or an interaction.
//!
//! One pass over the rows gives the partial residuals' totals in the cells. The term's smoother turns
//! those into its posterior mean.

use super::estimate::{Estimate, Resolution, optional};
use super::interaction::Interaction;
use super::prior::{Evidence, Prior, Status};
use super::residuals::{Design, Residuals};
use super::sandwich::{Discount, Sums};
use super::shapes;
use crate::explain::grid::Grid;
use crate::explain::grouping::Grouping;
use crate::explain::totals::{
    Totals, add_times, cell_sums, dot, midranks, minus, occupied_count, scale, squares, tabulate,
    times,
};
use crate::input::codes::Codes;

/// An estimate is made again if its sandwich variance is this many times the model's.
const NOISIER: f64 = 1.25;

pub(crate) enum Smoother<'a> {
    Factor,
    /// A number's grid, and its linear term at each point.
    Curve(&'a Grid, &'a [f64]),
    Interaction(Interaction),
}

pub(crate) struct SmoothTerm<'a> {
    /// Its effect's position in the prior.
    pub(crate) effect: usize,
    pub(crate) smoother: Smoother<'a>,
    pub(crate) cell_of_row: Codes,
    pub(crate) grouping: Grouping,
    /// Σ w in each cell, when it was last refitted.
    pub(crate) weights: Vec<f64>,
    /// The posterior mean, which the residuals allow for.
    pub(crate) shifts: Vec<f64>,
    /// The points below which a curve jumps, in its likeliest shape.
    pub(crate) jumps: Vec<usize>,
    evidence: Evidence,
    /// The posterior probability that this term is there.
    pub(crate) probability: f64,
    /// Its effective degrees of freedom.
    pub(crate) df: f64,
    /// How far the model had [moved](super::model::Model::moved) when this term settled.
    pub(super) settled_at: Option<f64>,
}

impl<'a> SmoothTerm<'a> {
    pub(super) fn new(
        effect: usize,
        smoother: Smoother<'a>,
        cell_of_row: Codes,
        grouping: Grouping,
    ) -> Self {
        Self {
            effect,
            smoother,
            shifts: vec![0.0; cell_of_row.levels],
            cell_of_row,
            grouping,
            weights: vec![],
            jumps: vec![],
            evidence: Evidence::default(),
            probability: 0.0,
            df: 0.0,
            settled_at: None,
        }
    }

    /// Groups of rows whose means take about as much of any pattern as this term's smoother does: as many as
    /// it has degrees of freedom, of neighbouring cells and of equal weight. An unshrunk factor keeps its levels.
    pub(super) fn coarse_cells(&self) -> Codes {
        if self.df + 1.0 >= occupied_count(&self.weights) as f64 {
            return self.cell_of_row.clone();
        }
        let bins = midranks(&self.weights).into_iter().map(|rank| (rank * (self.df + 1.0)) as u32);
        self.cell_of_row.then(&Codes::new(bins, self.df as usize + 2))
    }

    /// The totals of what the other terms leave in its cells.
    pub(super) fn partial_residuals(&self, residuals: &Residuals) -> Totals {
        let mut totals =
            tabulate(&self.cell_of_row, &residuals.weights, &residuals.seen_along(self.grouping));
        totals.add(&self.shifts, 1.0);
        totals
    }

    /// Fits some `totals` of its cells. `None` if these cells can hold no effect.
    pub(super) fn estimate(&self, mut totals: Totals, resolution: &Resolution) -> Option<Estimate> {
        totals.centre();
        match self.smoother {
            Smoother::Interaction(ref cells) => cells.estimate(totals, resolution),
            Smoother::Factor => shapes::average(totals, None, resolution),
            Smoother::Curve(grid, line) => {
                let curve = shapes::Curve::new(grid, line, &totals.weights)?;
                shapes::average(totals, Some(&curve), resolution)
            }
        }
    }

    /// The sandwich along an `estimate` from these `totals`. Its sums over the rows follow from those in the cells.
    fn discount(&self, estimate: &Estimate, totals: &Totals, residuals: &Residuals) -> Discount {
        let cells = &self.cell_of_row;
        let working = residuals.seen_along(self.grouping);
        let Totals { weights: squared_weights, sums: mut squared_scores } =
            tabulate(cells, &residuals.squared_weights, &times(&working, &working));
        add_times(&mut squared_scores, 1.0, &cell_sums(cells, &residuals.inner_squares));
        for (cell, mean) in totals.means().into_iter().enumerate() {
            // The residuals' mean in the cell changes with the shift, and their scatter about it does not.
            let [before, after] =
                [&self.shifts, &estimate.shifts].map(|shifts| (mean - shifts[cell]).powi(2));
            let scatter = (squared_scores[cell] - squared_weights[cell] * before).max(0.0);
            // A row that all but fits itself must not drown the others by a rounding error.
            let leverage = estimate.leverages[cell] * squared_weights[cell] / totals.weights[cell];
            squared_scores[cell] =
                (scatter + squared_weights[cell] * after) / (1.0 - leverage).max(0.01);
        }
        let pattern = &estimate.shifts;
        let sums = Sums {
            pattern,
            weights: &totals.weights,
            squared_weights: &squared_weights,
            variance: squares(pattern, &squared_scores),
        };
        Discount::new(sums, self.grouping, residuals, || {
            let pattern = cells.spread(pattern);
            let errors = minus(&working, &minus(&pattern, &cells.spread(&self.shifts)));
            let scores = times(&times(&pattern, &residuals.weights), &errors);
            [pattern, scores]
        })
    }

    /// The [`estimate`](Self::estimate), with its Bayes factor discounted.
    ///
    /// Cells that are noisier than the rest differ by more than the common noise allows, and so pass for an
    /// effect. If the sandwich variance shows that, the term is estimated once more under its own noise,
    /// which shrinks it as a whole.
    fn discounted(&self, totals: &Totals, residuals: &Residuals) -> Option<Estimate> {
        let mut resolution = residuals.resolution(self.grouping);
        let mut estimate = self.estimate(totals.clone(), &resolution)?;
        if let Some(mut discount) = self
            .evidence
            .discount_for(estimate.log_bayes_factor, || self.discount(&estimate, totals, residuals))
        {
            // For a strong term, a large sandwich variance mostly reflects signal that is not fitted yet, so it is not
            // shrunk further. A factor of many small levels is always like that. An interaction has more cells in
            // which noise can show than a curve. The log Bayes factors are by trial.
            let strong = match self.smoother {
                Smoother::Factor => f64::NEG_INFINITY,
                Smoother::Curve(..) => 10.0,
                Smoother::Interaction(_) => 50.0,
            };
            if discount.applied_to(estimate.log_bayes_factor) < strong
                && discount.inflation > NOISIER
            {
                resolution.noise *= std::mem::replace(&mut discount.inflation, 1.0);
                estimate = self.estimate(totals.clone(), &resolution)?;
            }
            estimate.log_bayes_factor = discount.applied_to(estimate.log_bayes_factor);
        }
        estimate.log_bayes_factor.is_finite().then_some(estimate)
    }

    /// One step of backfitting, which returns the squares of the change. A term that is `on_trial` is fitted as if it were certain to be there.
    pub(super) fn refit(
        &mut self,
        residuals: &mut Residuals,
        prior: &mut Prior,
        on_trial: bool,
    ) -> f64 {
        let mut totals = self.partial_residuals(residuals);
        let mean = totals.centre();
        self.weights = totals.weights.clone();
        let estimate = self.discounted(&totals, residuals);
        let mut estimate = estimate.unwrap_or_else(|| Estimate::zero(self.shifts.len()));
        // A number that has an effect is as likely to have a straight line as a curve.
        let (log_bayes_factor, given_effect) = match self.smoother {
            Smoother::Curve(..) => optional(estimate.log_bayes_factor),
            _ => (estimate.log_bayes_factor, 1.0),
        };
        let of_effect = prior.revise(self.effect, &mut self.evidence, log_bayes_factor);
        self.probability = if on_trial { 1.0 } else { of_effect * given_effect };
        self.df = self.probability * dot(&self.weights, &estimate.leverages);
        if matches!(self.smoother, Smoother::Factor) && prior.status(self.effect) == Status::Forced
        {
            estimate.shifts = totals.means();
            self.df = occupied_count(&self.weights) as f64 - 1.0;
        }
        self.jumps = estimate.jumps;
        scale(&mut estimate.shifts, self.probability);

        // The intercept takes the mean of the partial residuals in the same step.
        let current = Vec::from_iter(self.shifts.iter().map(|shift| shift - mean));
        let moved = self.squares(&minus(&estimate.shifts, &current));
        if !residuals.is_negligible(moved) {
            self.shifts = residuals.update(self, &current, estimate.shifts, &totals.sums);
        }
        moved
    }

    /// Makes the term a `multiple` of itself, as far as [`Residuals::update`] allows.
    pub(super) fn multiply(&mut self, multiple: f64, residuals: &mut Residuals) {
        let shifts = self.shifts.iter().map(|shift| multiple * shift).collect();
        // A term of 0 cannot overshoot, whatever the scores are.
        let scores = if multiple == 0.0 { vec![] } else { self.partial_residuals(residuals).sums };
        self.shifts = residuals.update(self, &self.shifts, shifts, &scores);
    }
}

impl Design for SmoothTerm<'_> {
    fn squares(&self, shifts: &[f64]) -> f64 {
        squares(shifts, &self.weights)
    }

    fn subtract(&self, shifts: &[f64], values: &mut [f64]) {
        self.cell_of_row.subtract(shifts, values);
    }
}
