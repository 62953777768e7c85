//! A component's estimate from the present residuals, and how far it can be trusted.
//!
//! Cells that are noisier than the rest differ by more than the common noise allows, and so pass for
//! an effect. An estimate is therefore made under the noise of the cells that carry it. That depends
//! on the estimate, so each one passes it on to the next.

use super::bend::SHAPES;
use super::component::{Component, Smoother};
use super::estimate::{Estimate, Resolution, SIZES};
use super::levels::all_differ;
use super::prior::{Doubt, Prior};
use super::residuals::{Residuals, View};
use super::spikes::{few_stand_out, level};
use super::totals::{Totals, dot, squares, tabulate};
use crate::explain::constants::{EVIDENCE_OF_NOTHING, IMAGINED_EVEN_ROWS};
use crate::input::codes::with_codes;

/// An estimate is made again if its noise proves to be off by this factor.
const STALE: f64 = 1.25;

/// An estimate from the present residuals, which nothing allows for yet.
pub(super) struct Proposal {
    /// Its evidence is discounted.
    pub(super) estimate: Estimate,
    /// The posterior chances of its shapes, of which labels have two.
    pub(super) shapes: [f64; SHAPES],
    /// The mean of the residuals without the component.
    pub(super) mean: f64,
    pub(super) noise: f64,
    pub(super) least_variance: f64,
}

/// What the other effects leave in each cell.
struct Left {
    /// They are centred.
    totals: Totals,
    /// The mean that centring took.
    mean: f64,
    /// The squared scores about the cell's own mean, which no shift changes.
    scatter: Vec<f64>,
}

impl Component<'_> {
    /// Fits what the other effects leave. `None` if these cells can hold no effect.
    pub(super) fn propose(
        &mut self,
        residuals: &Residuals<'_>,
        prior: &Prior,
        is_control: bool,
    ) -> Option<Proposal> {
        let view = residuals.view(self.grouping);
        let Resolution { noise, least_variance, .. } = view.resolution;
        let (left, mut is_second) = (self.left(&view, residuals), false);
        loop {
            let resolution = residuals.resolution_at(noise * self.inflation);
            let (mut estimate, shapes) = self.estimate(&left, &resolution, prior, is_control)?;
            if estimate.evidence > EVIDENCE_OF_NOTHING || self.inflation > 1.0 {
                let mut doubt = self.doubt(&estimate, &left, &view, residuals);
                let inflation = match &self.smoother {
                    Smoother::Joint(_) => doubt.inflation,
                    _ => self.pure_error(&estimate.shifts, &left.scatter, noise).max(1.0),
                };
                if !is_second && (inflation / self.inflation).ln().abs() > STALE.ln() {
                    (self.inflation, is_second) = (inflation, true);
                    continue;
                }
                doubt.inflation = (doubt.inflation / self.inflation).max(1.0);
                estimate.evidence = doubt.discounted(estimate.evidence);
            }
            // An estimate that overshoots the least-squares fit along its own direction is scaled back.
            let along = dot(&estimate.shifts, &left.totals.sums);
            let squares = squares(&estimate.shifts, &self.weights);
            if along < squares {
                for shift in &mut estimate.shifts {
                    *shift *= along.max(0.0) / squares;
                }
            }
            let proposal = Proposal { estimate, shapes, mean: left.mean, noise, least_variance };
            return proposal.estimate.evidence.is_finite().then_some(proposal);
        }
    }

    fn left(&self, view: &View<'_>, residuals: &Residuals<'_>) -> Left {
        let [sums, mut scatter] = residuals.sums_and_squares(&self.cell_of_row, &view.scores);
        let mut totals = Totals { weights: self.weights.clone(), sums };
        let cells = totals.cells().zip(&self.typical_weights).zip(&self.inner_squares);
        for (squares, (((weight, sum), typical), inner)) in scatter.iter_mut().zip(cells) {
            *squares = (*squares + inner - sum * sum * typical / weight).max(0.0);
        }
        totals.add(&self.shifts, 1.0);
        Left { mean: totals.centre(), totals, scatter }
    }

    /// The evidence for a joint table that is not fitted yet, with no doubt and under the common noise.
    pub(super) fn face_value(&self, residuals: &Residuals<'_>) -> Option<f64> {
        let Smoother::Joint(joint) = &self.smoother else { return None };
        let view = residuals.view(self.grouping);
        let sums = tabulate(&self.cell_of_row, &view.scores, &view.scores).weights;
        let mut totals = Totals { weights: self.weights.clone(), sums };
        totals.centre();
        Some(joint.estimate(&totals, &view.resolution).evidence)
    }

    /// The squared scores in each cell about some `shifts`.
    fn squares(&self, left: &Left, shifts: &[f64]) -> Vec<f64> {
        let mut squares = left.scatter.clone();
        let cells = left.totals.cells().zip(shifts).zip(&self.typical_weights);
        for (squares, (((weight, sum), shift), typical)) in squares.iter_mut().zip(cells) {
            *squares += (sum - weight * shift).powi(2) * typical / weight.max(f64::MIN_POSITIVE);
        }
        squares
    }

    /// The noise within the cells over the common `noise`, where each cell counts by its squared shift.
    /// Unlike a sandwich variance, it holds nothing of the effect. Few rows leave it near 1.
    fn pure_error(&self, shifts: &[f64], scatter: &[f64], noise: f64) -> f64 {
        let [mut observed, mut expected, mut concentration] = [0.0; 3];
        for (cell, shift) in shifts.iter().enumerate() {
            let (square, typical) = (shift * shift, self.typical_weights[cell]);
            let spare = (self.weights[cell] - typical).max(0.0);
            observed += square * scatter[cell];
            expected += square * spare;
            concentration += square * square * spare * typical;
        }
        let freedom = expected * expected / concentration;
        (freedom * observed / expected / noise + IMAGINED_EVEN_ROWS)
            / (freedom + IMAGINED_EVEN_ROWS)
    }

    /// The posterior mean, and the chance of each shape.
    fn estimate(
        &mut self,
        Left { totals, scatter, .. }: &Left,
        resolution: &Resolution,
        prior: &Prior,
        is_control: bool,
    ) -> Option<(Estimate, [f64; SHAPES])> {
        let (weights, typical_weights) = (&self.weights, &self.typical_weights);
        // The variance of each cell's sum, by the noise or by its own rows. One row has none.
        let variances = || {
            let variance = |((weight, typical), scatter): ((&f64, &f64), &f64)| {
                let others = 1.0 - typical / weight;
                let variance = (scatter / others).max(resolution.noise * weight);
                if others > 0.1 { variance } else { 0.0 }
            };
            Vec::from_iter(weights.iter().zip(typical_weights).zip(scatter).map(variance))
        };
        Some(match &mut self.smoother {
            Smoother::Labels if is_control => {
                let largest =
                    std::array::from_fn(|size| if size + 1 == SIZES { 1.0 } else { 1e-300 });
                (all_differ(totals, resolution, largest), [0.0; SHAPES])
            }
            Smoother::Labels => {
                let shapes = [
                    all_differ(totals, resolution, prior.sizes.without(&self.counted.sizes)),
                    few_stand_out(totals, &variances(), resolution.noise, level(totals), &level).0,
                ];
                let (estimate, [all, few]) = Estimate::average(
                    shapes,
                    prior.label_shapes.without(&self.counted.label_shapes),
                );
                (estimate, [all, few, 0.0, 0.0, 0.0])
            }
            Smoother::Bend(grid, _, bend) => {
                let shapes = prior.bend_shapes.without(&self.counted.bend_shapes);
                let sizes = prior.bend_sizes.without(&self.counted.sizes);
                let variances =
                    if grid.may_be_codes { variances() } else { vec![0.0; weights.len()] };
                bend.as_mut()?.estimate(totals, &variances, resolution, (shapes, sizes))
            }
            Smoother::Joint(joint) => (joint.estimate(totals, resolution), [0.0; SHAPES]),
        })
    }

    /// The sandwich variance along an estimate, with each row's residual as if it had been left out.
    fn doubt(
        &self,
        estimate: &Estimate,
        left: &Left,
        view: &View<'_>,
        residuals: &Residuals<'_>,
    ) -> Doubt {
        let [mut information, mut concentration, mut sandwich] = [0.0; 3];
        for (cell, squares) in self.squares(left, &estimate.shifts).into_iter().enumerate() {
            let (shift, weight, typical) =
                (estimate.shifts[cell], self.weights[cell], self.typical_weights[cell]);
            // A row that all but fits itself must not drown the others by a rounding error.
            let left_out = (1.0 - typical * estimate.leverages[cell]).max(0.01);
            information += weight * shift * shift;
            concentration += weight * typical * shift.powi(4);
            sandwich += squares * (shift / left_out).powi(2);
        }
        if let Some(clusters) = &residuals.clusters {
            let (scores, pattern): (Vec<f64>, Vec<f64>) = with_codes!(self.cell_of_row, cells => {
                let rows = view.scores.iter().zip(&residuals.weights).zip(cells);
                rows.map(|((score, weight), &cell)| {
                    let (old, new) = (self.shifts[cell as usize], estimate.shifts[cell as usize]);
                    (score + weight * (old - new), new)
                }).unzip()
            });
            sandwich = sandwich.max(clusters.sandwich(&scores, &pattern));
        }
        view.doubt([information, concentration, sandwich])
    }
}
