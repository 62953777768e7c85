//! A term that is a shift for each cell: a number's curve, a large factor, or an interaction.
//!
//! One pass over the rows gives the partial residuals' totals in the cells. The term's smoother turns
//! those into its posterior mean.

use super::division::Division;
use super::estimate::{BySize, Estimate, Resolution, optional};
use super::interaction::Interaction;
use super::prior::{Prior, Status};
use super::residuals::{Design, Residuals, View};
use super::sandwich::{Discount, Sandwich};
use super::schedule::{Pace, Step};
use super::shapes::{self, Curve, SHAPES};
use crate::explain::constants::NULL_LOG_BAYES_FACTOR;
use crate::explain::grid::Grid;
use crate::explain::grouping::Grouping;
use crate::explain::totals::{
    Totals, add_times, cell_sums, dot, mean_square, occupied_count, scale, squares, sum_of,
    tabulate, times,
};
use crate::input::codes::{Codes, with_codes};

/// An estimate is made again if its sandwich variance is this many times the model's.
const NOISIER: f64 = 1.25;

pub(crate) enum Smoother<'a> {
    Factor,
    /// A number's grid, and its linear term at each point.
    Curve(&'a Grid, &'a [f64]),
    Interaction(Interaction),
}

impl Smoother<'_> {
    /// Below this discounted log Bayes factor, a term is estimated again under its sandwich variance. That of a clearer one
    /// holds mostly what it has not fitted yet, which more shrinking would only add to. For many small levels that
    /// is always so. An interaction has more cells in which noise can show than a curve. By trial.
    fn reestimate_below(&self) -> f64 {
        match self {
            Self::Factor => f64::NEG_INFINITY,
            Self::Curve(..) => 10.0,
            Self::Interaction(_) => 30.0,
        }
    }
}

pub(crate) struct SmoothTerm<'a> {
    /// Its effect's position in the prior.
    pub(crate) effect: usize,
    pub(crate) smoother: Smoother<'a>,
    pub(crate) cell_of_row: Codes,
    pub(crate) grouping: &'a Grouping,
    /// Σ w in each cell.
    pub(crate) weights: Vec<f64>,
    /// Σ w² over Σ w in each cell.
    typical_weights: Vec<f64>,
    inner_squares: Vec<f64>,
    /// The posterior mean, which the residuals allow for.
    pub(crate) shifts: Vec<f64>,
    /// The points below which a curve jumps, in its likeliest shape.
    pub(crate) jumps: Vec<usize>,
    log_bayes_factor: f64,
    /// The posterior probability that this term is there.
    pub(crate) probability: f64,
    /// Its effective degrees of freedom.
    pub(crate) df: f64,
    pub(super) pace: Pace,
    /// What it has added to the prior's mixture weights.
    counted_sizes: BySize,
    counted_shapes: [f64; SHAPES],
    counted_curvature: [f64; 2],
}

/// What the other terms leave in each cell.
struct PartialResiduals {
    /// They are centred.
    totals: Totals,
    /// The mean that centring took.
    mean: f64,
    /// The squared scores about the cell's own mean, which no shift changes.
    scatter: Vec<f64>,
}

/// An estimate from the present residuals, which nothing allows for yet.
pub(super) struct Proposal {
    /// Its Bayes factor is discounted.
    pub(super) estimate: Estimate,
    /// Its log Bayes factor under the model's variance.
    pub(super) undiscounted: f64,
    partial: PartialResiduals,
    pub(super) resolution: Resolution,
}

impl<'a> SmoothTerm<'a> {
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
            jumps: vec![],
            log_bayes_factor: 0.0,
            probability: 0.0,
            df: 0.0,
            pace: Pace::default(),
            counted_sizes: Default::default(),
            counted_shapes: Default::default(),
            counted_curvature: Default::default(),
        };
        new.reweight(residuals);
        new
    }

    /// Takes in the present working weights.
    pub(super) fn reweight(&mut self, residuals: &Residuals<'_>) {
        let totals = tabulate(
            &self.cell_of_row,
            &residuals.weights,
            &residuals.of_one_row(&residuals.weights),
        );
        self.typical_weights = totals.means();
        self.weights = totals.weights;
        self.inner_squares = match &residuals.inner_squares[..] {
            [] => vec![0.0; self.weights.len()],
            inner => cell_sums(&self.cell_of_row, inner),
        };
    }

    /// For a number, the line that its shapes are orthogonal to.
    pub(super) fn curve(&self) -> Option<Curve<'a>> {
        let Smoother::Curve(grid, line) = self.smoother else { return None };
        Curve::new(grid, line, &self.weights)
    }

    /// Groups of rows whose means take about as much of any pattern as this term's smoother does: as many as
    /// it has degrees of freedom, of neighbouring cells and of equal weight. An unshrunk factor keeps its levels.
    pub(super) fn coarse_cells(&self) -> Codes {
        if self.df + 1.0 >= occupied_count(&self.weights) as f64 {
            return self.cell_of_row.clone();
        }
        let bin_count = self.df as usize + 2;
        let of_bin = sum_of(&self.weights) / (self.df + 1.0);
        let mut below = 0.0;
        let bin = |weight: &f64| {
            below += weight;
            ((below - weight / 2.0) / of_bin) as u32
        };
        Division { bin_of: self.weights.iter().map(bin).collect(), bin_count }
            .of_codes(&self.cell_of_row)
    }

    /// The variance of some centred `shifts` of its cells.
    pub(super) fn variance_of(&self, shifts: &[f64]) -> f64 {
        mean_square(shifts, &self.weights)
    }

    /// The effective degrees of freedom of an estimate: the trace of its smoother.
    pub(super) fn df_of(&self, estimate: &Estimate) -> f64 {
        dot(&self.weights, &estimate.leverages)
    }

    fn partial_residuals(&self, view: &View<'_>, residuals: &Residuals<'_>) -> PartialResiduals {
        let Totals { weights: sums, sums: mut scatter } =
            tabulate(&self.cell_of_row, &view.scores, &residuals.of_one_row(&view.scores));
        for (cell, scatter) in scatter.iter_mut().enumerate() {
            let of_mean = sums[cell].powi(2) * self.typical_weights[cell] / self.weights[cell];
            *scatter = (*scatter + self.inner_squares[cell] - of_mean).max(0.0);
        }
        let mut totals = Totals { weights: self.weights.clone(), sums };
        totals.add(&self.shifts, 1.0);
        PartialResiduals { mean: totals.centre(), totals, scatter }
    }

    /// Fits what the other terms leave. `None` if these cells can hold no effect.
    ///
    /// Cells that are noisier than the rest differ by more than the common noise allows, and so pass for an
    /// effect. If the sandwich variance shows that, the term is estimated once more under its own noise,
    /// which shrinks it as a whole.
    pub(super) fn propose(&self, residuals: &Residuals<'_>, prior: &Prior) -> Option<Proposal> {
        let view = residuals.view(self.grouping);
        let partial = self.partial_residuals(&view, residuals);
        let mut estimate = self.estimate(&partial, &view.resolution, prior)?;
        let undiscounted = estimate.log_bayes_factor;
        if undiscounted > NULL_LOG_BAYES_FACTOR {
            let mut discount = self.discount(&estimate, &partial, &view, residuals);
            if discount.applied_to(undiscounted) < self.smoother.reestimate_below()
                && discount.inflation > NOISIER
            {
                let noisier = residuals.resolution_at(view.resolution.noise * discount.inflation);
                estimate = self.estimate(&partial, &noisier, prior)?;
                discount.inflation = 1.0;
            }
            estimate.log_bayes_factor = discount.applied_to(estimate.log_bayes_factor);
        }
        let is_finite = estimate.log_bayes_factor.is_finite();
        is_finite.then_some(Proposal {
            estimate,
            undiscounted,
            partial,
            resolution: view.resolution,
        })
    }

    fn estimate(
        &self,
        partial: &PartialResiduals,
        resolution: &Resolution,
        prior: &Prior,
    ) -> Option<Estimate> {
        // The variance of each cell's sum, by the noise or by its own rows. One row has none.
        let variance = |cell: usize| {
            let others = 1.0 - self.typical_weights[cell] / self.weights[cell];
            let variance =
                (partial.scatter[cell] / others).max(resolution.noise * self.weights[cell]);
            if others > 0.1 { variance } else { 0.0 }
        };
        let (curve, shapes, sizes) = match &self.smoother {
            Smoother::Interaction(cells) => return cells.estimate(&partial.totals, resolution),
            Smoother::Factor => (None, &prior.factor_shapes, &prior.sizes),
            Smoother::Curve(..) => (Some(self.curve()?), &prior.curve_shapes, &prior.curve_sizes),
        };
        let input = shapes::Input {
            totals: partial.totals.clone(),
            variance: &variance,
            curve: curve.as_ref(),
            resolution,
            sizes: sizes.without(&self.counted_sizes),
        };
        shapes::average(input, shapes.without(&self.counted_shapes))
    }

    /// The sandwich along an estimate. Its sums over the rows of a cell follow from the cell's totals.
    ///
    /// A squared residual is divided by 1 − h once (HC2), which is unbiased for a term that is shrunk.
    fn discount(
        &self,
        estimate: &Estimate,
        partial: &PartialResiduals,
        view: &View<'_>,
        residuals: &Residuals<'_>,
    ) -> Discount {
        let mut sandwich = Sandwich::default();
        for (cell, (weight, sum)) in partial.totals.cells().enumerate() {
            let shift = estimate.shifts[cell];
            let typical = self.typical_weights[cell];
            let misfit = (sum - weight * shift).powi(2) * typical / weight.max(f64::MIN_POSITIVE);
            // A row that all but fits itself must not drown the others by a rounding error.
            let left_out = (1.0 - typical * estimate.leverages[cell]).max(0.01);
            sandwich.information += weight * shift * shift;
            sandwich.concentration += weight * typical * shift.powi(4);
            sandwich.variance += (partial.scatter[cell] + misfit) * shift * shift / left_out;
        }
        sandwich.discount(view, residuals, || {
            let mut decrease = self.shifts.clone();
            add_times(&mut decrease, -1.0, &estimate.shifts);
            let mut scores = view.scores.to_vec();
            self.add_to(&mut scores, &residuals.weights, &decrease);
            let pattern = residuals.values(self, &estimate.shifts);
            let scores = times(&scores, &pattern);
            (pattern, scores)
        })
    }

    /// One step of backfitting. A term that is `on_trial` is fitted as if it were certain to be there.
    pub(super) fn refit(
        &mut self,
        residuals: &mut Residuals<'_>,
        prior: &mut Prior,
        on_trial: bool,
    ) -> Step {
        let Some(Proposal { mut estimate, partial, resolution, .. }) =
            self.propose(residuals, prior)
        else {
            prior.revise(self.effect, &mut self.log_bayes_factor, 0.0);
            self.remove(residuals);
            return Step::default();
        };
        self.revise_prior(&estimate, prior);
        if on_trial {
            self.probability = 1.0;
        }
        self.df = self.probability * self.df_of(&estimate);
        if matches!(self.smoother, Smoother::Factor) && prior.status(self.effect) == Status::Forced
        {
            estimate.shifts = partial.totals.means();
            self.df = occupied_count(&self.weights) as f64 - 1.0;
        }
        self.jumps = estimate.jumps;
        scale(&mut estimate.shifts, self.probability);

        // The intercept takes the mean of the partial residuals in the same step.
        let current = Vec::from_iter(self.shifts.iter().map(|shift| shift - partial.mean));
        let mut change = estimate.shifts.clone();
        add_times(&mut change, -1.0, &current);
        let moved = self.variance_of(&change);
        if !residuals.is_negligible(moved * residuals.weight) {
            self.shifts = residuals.update(self, &current, estimate.shifts, &partial.totals.sums);
        }
        Step { moved, least_variance: resolution.least_variance }
    }

    /// Counts the `estimate` in the prior, in place of the last one, and renews the term's probability.
    fn revise_prior(&mut self, estimate: &Estimate, prior: &mut Prior) {
        let (shapes, sizes) = if let Smoother::Curve(..) = self.smoother {
            // A number that has an effect may still have no curve.
            let curvature = prior.curvature.without(&self.counted_curvature)[1];
            let (log_bayes_factor, curved) = optional(curvature, estimate.log_bayes_factor);
            let of_effect = prior.revise(self.effect, &mut self.log_bayes_factor, log_bayes_factor);
            prior.curvature.recount(&mut self.counted_curvature, of_effect, [1.0 - curved, curved]);
            self.probability = of_effect * curved;
            (&mut prior.curve_shapes, &mut prior.curve_sizes)
        } else {
            self.probability =
                prior.revise(self.effect, &mut self.log_bayes_factor, estimate.log_bayes_factor);
            (&mut prior.factor_shapes, &mut prior.sizes)
        };
        shapes.recount(&mut self.counted_shapes, self.probability, estimate.shapes);
        sizes.recount(&mut self.counted_sizes, self.probability, estimate.sizes);
    }

    /// Gives the term other `shifts`, as far as [`Residuals::update`] allows.
    pub(crate) fn replace(&mut self, shifts: Vec<f64>, residuals: &mut Residuals<'_>) {
        if shifts != self.shifts {
            let partial = self.partial_residuals(&residuals.view(self.grouping), residuals);
            self.shifts = residuals.update(self, &self.shifts, shifts, &partial.totals.sums);
        }
    }

    pub(super) fn remove(&mut self, residuals: &mut Residuals<'_>) {
        self.replace(vec![0.0; self.shifts.len()], residuals);
        self.probability = 0.0;
        self.df = 0.0;
    }
}

impl Design for SmoothTerm<'_> {
    fn squares(&self, shifts: &[f64]) -> f64 {
        squares(shifts, &self.weights)
    }

    fn add_to(&self, sums: &mut [f64], weights: &[f64], shifts: &[f64]) {
        with_codes!(self.cell_of_row, cells => {
            for ((sum, weight), &cell) in sums.iter_mut().zip(weights).zip(cells) {
                *sum += weight * shifts[cell as usize];
            }
        });
    }
}
