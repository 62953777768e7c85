//! The part of an effect that is a shift for each cell, while it is being fitted.

use super::bend::{Bend, SHAPES};
use super::estimate::{BySize, Estimate, Resolution, SIZES, optional};
use super::joint::Joint;
use super::levels::all_differ;
use super::prior::{Doubt, Prior, Standing};
use super::residuals::{Residuals, View};
use super::spikes::{few_stand_out, level};
use super::totals::{Totals, dot, squares, sum_of, tabulate};
use crate::explain::constants::{EVIDENCE_OF_NOTHING, IMAGINED_EVEN_ROWS};
use crate::explain::grid::Grid;
use crate::explain::grouping::Grouping;
use crate::input::codes::{Codes, with_codes};

/// An estimate is made again if its noise proves to be off by this factor.
const STALE: f64 = 1.25;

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
    typical_weights: Vec<f64>,
    inner_squares: Vec<f64>,
    /// The posterior mean, which the residuals allow for.
    pub(super) shifts: Vec<f64>,
    pub(super) evidence: f64,
    /// The posterior chance that this part is there.
    pub(super) chance: f64,
    /// Its effective degrees of freedom.
    pub(super) freedom: f64,
    /// The noise that it is estimated under, over that of all the rows.
    pub(super) inflation: f64,
    counted: Counted,
}

/// What a component has added to the shared weights.
#[derive(Default)]
struct Counted {
    sizes: BySize,
    label_shapes: [f64; 2],
    bent: [f64; 2],
    bend_shapes: [f64; SHAPES],
}

/// An estimate from the present residuals, which nothing allows for yet.
pub(super) struct Proposal {
    /// Its evidence is discounted.
    pub(super) estimate: Estimate,
    /// The posterior chances of its shapes, of which labels have two.
    shapes: [f64; SHAPES],
    /// The mean of the residuals without the component.
    mean: f64,
    noise: f64,
    pub(super) least_variance: f64,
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

    /// Fits what the other effects leave. `None` if these cells can hold no effect.
    ///
    /// Cells that are noisier than the rest differ by more than the common noise allows, and so pass
    /// for an effect. An estimate is therefore made under the noise of the cells that carry it. That
    /// depends on the estimate, so it is passed on from each call to the next.
    pub(super) fn propose(
        &mut self,
        residuals: &Residuals<'_>,
        prior: &Prior,
        is_control: bool,
    ) -> Option<Proposal> {
        let view = residuals.view(self.grouping);
        let [sums, mut scatter] = residuals.sums_and_squares(&self.cell_of_row, &view.scores);
        let mut totals = Totals { weights: self.weights.clone(), sums };
        // The squared scores about each cell's own mean, which no shift changes.
        let cells = totals.cells().zip(&self.typical_weights).zip(&self.inner_squares);
        for (squares, (((weight, sum), typical), inner)) in scatter.iter_mut().zip(cells) {
            *squares = (*squares + inner - sum * sum * typical / weight).max(0.0);
        }
        totals.add(&self.shifts, 1.0);
        let mean = totals.centre();

        let noise = view.resolution.noise;
        let unevenness = match &self.smoother {
            Smoother::Joint(joint) => joint.unevenness(
                &self.squares(&totals, &scatter, &self.shifts),
                &self.weights,
                residuals.row_count,
            ),
            _ => vec![],
        };
        let mut is_last = false;
        loop {
            let resolution = residuals.resolution_at(noise * self.inflation);
            let (mut estimate, shapes) = match &self.smoother {
                Smoother::Joint(joint) => {
                    (joint.estimate(&totals, &unevenness, &resolution), [0.0; SHAPES])
                }
                _ => self.estimate(&totals, &scatter, &resolution, prior, is_control)?,
            };
            if estimate.evidence > EVIDENCE_OF_NOTHING || self.inflation > 1.0 {
                let mut doubt = self.doubt(&estimate, &totals, &scatter, &view, residuals);
                // A joint table has allowed for its noisy cells already, but not for the clusters.
                let of_cells = Totals::of_values(&unevenness, &self.weights).sums;
                let allowed = (squares(&estimate.shifts, &of_cells)
                    / squares(&estimate.shifts, &self.weights))
                .max(1.0);
                let inflation = match (&self.smoother, &residuals.clusters) {
                    (Smoother::Joint(_), None) => 1.0,
                    (Smoother::Joint(_), Some(_)) => doubt.inflation / allowed,
                    _ => self.pure_error(&estimate.shifts, &scatter, noise),
                }
                .max(1.0);
                if !is_last && (inflation / self.inflation).ln().abs() > STALE.ln() {
                    (self.inflation, is_last) = (inflation, true);
                    continue;
                }
                doubt.inflation = (doubt.inflation / allowed / self.inflation).max(1.0);
                estimate.evidence = doubt.discounted(estimate.evidence);
            }
            let least_variance = view.resolution.least_variance;
            let proposal = Proposal { estimate, shapes, mean, noise, least_variance };
            return proposal.estimate.evidence.is_finite().then_some(proposal);
        }
    }

    /// The evidence for a joint table that is not fitted yet, with no doubt and under the common noise.
    pub(super) fn face_value(&self, residuals: &Residuals<'_>) -> Option<f64> {
        let Smoother::Joint(joint) = &self.smoother else { return None };
        let view = residuals.view(self.grouping);
        let sums = tabulate(&self.cell_of_row, &view.scores, &view.scores).weights;
        let mut totals = Totals { weights: self.weights.clone(), sums };
        totals.centre();
        Some(joint.estimate(&totals, &vec![1.0; self.weights.len()], &view.resolution).evidence)
    }

    /// The squared scores in each cell about some `shifts`.
    fn squares(&self, totals: &Totals, scatter: &[f64], shifts: &[f64]) -> Vec<f64> {
        let cells = totals.cells().zip(shifts).zip(&self.typical_weights).zip(scatter);
        let squares =
            |((((weight, sum), shift), typical), scatter): ((((f64, f64), &f64), &f64), &f64)| {
                scatter + (sum - weight * shift).powi(2) * typical / weight.max(f64::MIN_POSITIVE)
            };
        cells.map(squares).collect()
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

    /// The posterior mean of one column's part, and the chance of each shape. `scatter` holds the
    /// squared scores about each cell's mean.
    fn estimate(
        &mut self,
        totals: &Totals,
        scatter: &[f64],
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
            Smoother::Joint(_) => return None,
        })
    }

    /// The sandwich variance along an estimate, with each row's residual as if it had been left out.
    fn doubt(
        &self,
        estimate: &Estimate,
        totals: &Totals,
        scatter: &[f64],
        view: &View<'_>,
        residuals: &Residuals<'_>,
    ) -> Doubt {
        let [mut information, mut concentration, mut sandwich] = [0.0; 3];
        for (cell, squares) in
            self.squares(totals, scatter, &estimate.shifts).into_iter().enumerate()
        {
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
