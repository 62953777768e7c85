//! Slopes that are solved together, since backfitting crawls where columns go closely together.
//!
//! The slopes are those of a ridge regression with a penalty for each. To revise one, its penalty is
//! lifted. That leaves what the rows say about it when the other slopes are free to adjust (the
//! cavity of expectation propagation), which is weighed by the mixture prior. The new penalty is the
//! one that gives the posterior mean. So a column gets no credit for what another could do as well.

use nalgebra::{DMatrix, DVector};

use super::estimate::{BySize, Direction, SIZES, total};
use super::prior::{Prior, Standing};
use super::residuals::Residuals;
use super::slope::{PENALTIES, Slope};
use super::totals::dot;
use crate::base::simd::vectorised;
use crate::explain::constants::BEYOND_CHANCE;

/// The penalty at the start and for controls, which only keeps equal lines from being singular.
const FAINT_PENALTY: f64 = 1e-8;
/// With this much evidence, after its discount, a slope's doubt is not worth renewing.
const BEYOND_DOUBT: f64 = 100.0;
/// The rows whose products are taken at a time.
const BLOCK: usize = 256;

/// Adds the products of all pairs of `columns` below the diagonal of `sums`.
fn add_lower_triangle(columns: &[[f64; BLOCK]], sums: &mut DMatrix<f64>) {
    vectorised(
        #[inline(always)]
        || {
            for (at, column) in columns.iter().enumerate() {
                for (before, other) in columns[..at].iter().enumerate() {
                    let mut lanes = [0.0; 16];
                    for (left, right) in
                        column.as_chunks::<16>().0.iter().zip(other.as_chunks::<16>().0)
                    {
                        (0..16).for_each(|lane| lanes[lane] += left[lane] * right[lane]);
                    }
                    sums[(at, before)] += lanes.iter().sum::<f64>();
                }
            }
        },
    );
}

/// Slopes that are solved together. The weakest come first, so that of twins the stronger stays.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    pub(super) slopes: Vec<Slope<'a>>,
    /// The weighted sums of products of the centred lines.
    products: DMatrix<f64>,
    /// The inverse of the products plus the penalties, and the slopes that it gives.
    inverse: DMatrix<f64>,
    solution: DVector<f64>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(slopes: Vec<Slope<'a>>, residuals: &Residuals<'_>) -> Self {
        let (products, solution) = (DMatrix::zeros(0, 0), DVector::zeros(0));
        let mut new = Self { slopes, inverse: products.clone(), products, solution };
        new.weigh(residuals);
        new
    }

    /// Takes in the rows' present weights.
    pub(super) fn weigh(&mut self, residuals: &Residuals<'_>) {
        let count = self.slopes.len();
        let diagonal = DVector::from_iterator(
            count,
            self.slopes.iter_mut().map(|slope| slope.centre(residuals)),
        );
        self.products = DMatrix::zeros(count, count);
        if count > 1 {
            let mut block = DMatrix::zeros(BLOCK, count);
            for (weights, start) in residuals.weights.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
                let mut roots = [0.0; BLOCK];
                roots.iter_mut().zip(weights).for_each(|(root, weight)| *root = weight.sqrt());
                for (column, slope) in block.as_mut_slice().chunks_mut(BLOCK).zip(&self.slopes) {
                    column[weights.len()..].fill(0.0);
                    for ((entry, root), &x) in
                        column.iter_mut().zip(&roots).zip(&slope.line.of_rows[start..])
                    {
                        *entry = root * (f64::from(x) - slope.mean);
                    }
                }
                add_lower_triangle(block.as_slice().as_chunks().0, &mut self.products);
            }
        }
        self.products.fill_upper_triangle_with_lower_triangle();
        self.products.set_diagonal(&diagonal.map(|information| information.max(1e-300)));
    }

    /// Solves with the present penalties, from the present residuals.
    fn solve(&mut self, residuals: &Residuals<'_>) {
        let applied = DVector::from_iterator(
            self.slopes.len(),
            self.slopes.iter().map(|slope| slope.applied),
        );
        let (mut sums, mut system) = (&self.products * &applied, self.products.clone());
        for (at, slope) in self.slopes.iter_mut().enumerate() {
            slope.doubt.take_if(|_| slope.evidence < BEYOND_DOUBT);
            sums[at] += slope.moments(&residuals.view(slope.grouping).scores)[0];
            system[(at, at)] *= 1.0 + slope.penalty;
        }
        // Should rounding spoil the factorisation, each slope is fitted by itself this time.
        let alone = DMatrix::from_diagonal(&system.diagonal().map(f64::recip));
        (self.inverse, self.solution) = match system.cholesky() {
            Some(factor) => (factor.inverse(), factor.solve(&sums)),
            None => (alone, applied),
        };
    }

    /// Starts from a ridge regression with next to no penalty, in which every line is in.
    pub(super) fn start(&mut self, residuals: &mut Residuals<'_>) {
        self.slopes.iter_mut().for_each(|slope| slope.penalty = FAINT_PENALTY);
        self.solve(residuals);
        self.apply(residuals);
    }

    /// Lets in more `slopes` with next to no penalty. They count as the weakest.
    pub(super) fn add(&mut self, mut slopes: Vec<Slope<'a>>, residuals: &mut Residuals<'_>) {
        slopes.iter_mut().for_each(|slope| slope.penalty = FAINT_PENALTY);
        self.slopes.splice(0..0, slopes);
        self.weigh(residuals);
        self.solve(residuals);
        self.apply(residuals);
    }

    /// The evidence for each of some `new` slopes, at face value and discounted, when some other `lines`
    /// and the shifts of some `components` are free to adjust. Also gives how far each of those would.
    /// The `residuals` are left as they were.
    pub(super) fn trial(
        new: &mut [Slope<'a>],
        [components, lines]: [Vec<Slope<'a>>; 2],
        residuals: &mut Residuals<'_>,
        prior: &Prior,
    ) -> (Vec<[f64; 2]>, Vec<f64>) {
        let (count, first) = (components.len(), components.len() + lines.len());
        let free = |slope: Slope<'a>| Slope { applied: 0.0, penalty: FAINT_PENALTY, ..slope };
        let slopes = components.into_iter().chain(lines).chain(new.iter().cloned());
        let mut all = Self::new(slopes.map(free).collect(), residuals);
        all.solve(residuals);
        let (changes, scores) =
            (all.solution.as_slice()[..count].to_vec(), residuals.scores.clone());
        all.apply(residuals);
        let (mut evidence, mut held) = (Vec::new(), all.clone());
        (0..count).for_each(|at| held.silence(at));
        for (slope, at) in new.iter_mut().zip(first..) {
            evidence.push(all.evidence(at, residuals, prior.sizes.without(&[0.0; SIZES])).0);
            slope.overlap = (held.cavity(at).information / all.cavity(at).information).max(1.0);
        }
        residuals.scores = scores;
        (evidence, changes)
    }

    /// One step of backfitting. Returns the variance of the change, and the least worth listing.
    pub(super) fn refit(&mut self, residuals: &mut Residuals<'_>, prior: &mut Prior) -> [f64; 2] {
        self.solve(residuals);
        // A second pass lets the first slopes answer the last, and costs no pass over the rows.
        for _ in 0..self.slopes.len().min(2) {
            (0..self.slopes.len()).for_each(|at| self.revise(at, residuals, prior));
        }
        let least =
            self.slopes.iter().map(|slope| residuals.resolution(slope.grouping).least_variance);
        let least = least.fold(f64::INFINITY, f64::min);
        [self.apply(residuals), least]
    }

    /// What the rows say about one slope without its penalty, for a line of variance 1.
    fn cavity(&self, at: usize) -> Direction {
        let (own, precision) = (self.products[(at, at)], 1.0 / self.inverse[(at, at)]);
        let information = (precision - self.slopes[at].penalty * own).max(1e-13 * own);
        let variance = self.slopes[at].variance;
        Direction {
            score: self.solution[at] * precision / variance.sqrt(),
            information: information / variance,
        }
    }

    /// One slope's evidence, at face value and discounted, and the chance of each size.
    fn evidence(
        &mut self,
        at: usize,
        residuals: &Residuals<'_>,
        prior: BySize,
    ) -> ([f64; 2], BySize) {
        let resolution = residuals.resolution(self.slopes[at].grouping);
        let (evidence, sizes) = Direction::weigh(&[self.cavity(at)], &resolution, prior);
        (
            [evidence, self.slopes[at].discounted(evidence, self.products[(at, at)], residuals)],
            sizes,
        )
    }

    /// Renews the evidence for one slope, and with it the penalty.
    pub(super) fn revise(&mut self, at: usize, residuals: &Residuals<'_>, prior: &mut Prior) {
        let cavity = self.cavity(at);
        let ([_, evidence], sizes) =
            self.evidence(at, residuals, prior.sizes.without(&self.slopes[at].counted));
        let slope = &mut self.slopes[at];
        let resolution = residuals.resolution(slope.grouping);
        let chance = prior.revise(slope.effect, &mut slope.evidence, evidence);
        prior.sizes.recount(&mut slope.counted, chance, sizes);

        let lost = total(std::array::from_fn(|at| {
            sizes[at] / (1.0 + resolution.ratios[at] * cavity.information)
        }));
        let kept = cavity.leverage(&resolution, &sizes) * cavity.information;
        let penalty = match prior.beliefs[slope.effect].standing {
            Standing::Forced => FAINT_PENALTY,
            _ => {
                (1.0 - chance + chance * lost) / (chance * kept)
                    * cavity.information
                    * slope.variance
                    / self.products[(at, at)]
            }
        };
        self.set_penalty(at, penalty.clamp(PENALTIES[0], PENALTIES[1]));
    }

    /// Updates the solution by the formula of Sherman and Morrison.
    fn set_penalty(&mut self, at: usize, penalty: f64) {
        let (own, old) =
            (self.products[(at, at)], std::mem::replace(&mut self.slopes[at].penalty, penalty));
        let variance = self.inverse[(at, at)];
        let information = (1.0 / variance - old * own).max(1e-13 * own);
        let new_variance = 1.0 / (information + penalty * own);
        // The regression of every slope on this one, which the change leaves as it is.
        let along = self.inverse.column(at) / variance;
        let slope = self.solution[at];
        self.solution.axpy(slope * (new_variance / variance - 1.0), &along, 1.0);
        self.inverse.ger(new_variance - variance, &along, &along, 1.0);
        // Its own entries are set outright, since the update would cancel most of their digits.
        self.solution[at] = slope * new_variance / variance;
        for (other, coefficient) in along.iter().enumerate() {
            self.inverse[(at, other)] = new_variance * coefficient;
            self.inverse[(other, at)] = new_variance * coefficient;
        }
    }

    /// Takes a slope out of the solution, and lets the others make up for it.
    pub(super) fn silence(&mut self, at: usize) {
        self.set_penalty(at, PENALTIES[1]);
    }

    /// The variance of the change in the guesses that silencing a slope would make.
    pub(super) fn variance_at_stake(&self, at: usize, weight: f64) -> f64 {
        let change = self.inverse.column(at) * (self.solution[at] / self.inverse[(at, at)]);
        change.dot(&(&self.products * &change)) / weight
    }

    /// The largest variance that the rows claim for one line, less what chance would give it.
    pub(super) fn largest_variance(&self, residuals: &Residuals<'_>) -> f64 {
        let claimed = |at: usize| {
            let Direction { score, information } = self.cavity(at);
            let noise = residuals.resolution(self.slopes[at].grouping).noise;
            let claimed = (score * score - BEYOND_CHANCE.powi(2) * noise * information)
                / (information * information);
            // Only what other lines cancel can exceed the response's variance.
            claimed.min(
                residuals.variance * self.products[(at, at)]
                    / self.slopes[at].variance
                    / information,
            )
        };
        (0..self.slopes.len()).map(claimed).fold(0.0, f64::max)
    }

    /// Makes the residuals allow for the solution, and returns the variance of the change.
    pub(super) fn apply(&mut self, residuals: &mut Residuals<'_>) -> f64 {
        let mut changes = self.solution.clone();
        for (at, slope) in self.slopes.iter_mut().enumerate() {
            let own = self.products[(at, at)];
            slope.freedom = (1.0 - slope.penalty * own * self.inverse[(at, at)]).max(0.0);
            if slope.penalty == PENALTIES[1] {
                changes[at] = 0.0;
            }
            let change = changes[at] - std::mem::replace(&mut slope.applied, changes[at]);
            changes[at] = change;
            if change != 0.0 {
                let (mean, rows) =
                    (slope.mean, residuals.scores.iter_mut().zip(&residuals.weights));
                vectorised(
                    #[inline(always)]
                    || {
                        for ((score, weight), &x) in rows.zip(&slope.line.of_rows) {
                            *score -= weight * change * (f64::from(x) - mean);
                        }
                    },
                );
            }
        }
        dot(changes.as_slice(), (&self.products * &changes).as_slice()) / residuals.weight
    }

    /// Forgets the slopes that are not `kept`, which must be silent.
    pub(super) fn retain(&mut self, is_kept: impl Fn(&Slope<'_>) -> bool) {
        let kept = Vec::from_iter((0..self.slopes.len()).filter(|&at| is_kept(&self.slopes[at])));
        let part = |all: &DMatrix<f64>| {
            DMatrix::from_fn(kept.len(), kept.len(), |i, j| all[(kept[i], kept[j])])
        };
        (self.products, self.inverse) = (part(&self.products), part(&self.inverse));
        self.solution =
            DVector::from_iterator(kept.len(), kept.iter().map(|&at| self.solution[at]));
        self.slopes.retain(|slope| is_kept(slope));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::base::real::Floats;
    use crate::engine::Classes;
    use crate::explain::grouping::Grouping;
    use crate::explain::line::Line;
    use crate::explain::link::Link;
    use crate::explain::sample::Sample;
    use crate::input::observations::{Observations, Values};

    proptest! {
        #![proptest_config(crate::base::seeded(32))]

        /// The rows fill several blocks and end in part of one.
        #[test]
        fn updated_penalties_give_the_plain_ridge_regression(
            rows in prop::collection::vec(prop::array::uniform5(0.1..2.0_f32), 5..700),
            penalties in prop::collection::vec((0..3_usize, -9..7), 0..9),
        ) {
            let column = |at: usize| Vec::from_iter(rows.iter().map(|row| f64::from(row[at])));
            let (values, weights) = (column(3), column(4));
            let (values, weights) = (crate::Numeric::column(&values), Floats::Double(&weights));
            let observations = Observations::from(Values::Sampled { values, weights, unit: 2.0 });
            let sample = Sample::new(&observations, Classes::new(&observations, vec![]).unwrap().whole());
            let residuals = Residuals::new(&sample, Link::Identity, &sample.weights);
            let line = |at: usize| Line { of_rows: rows.iter().map(|row| row[at] + row[0]).collect(), of_codes: vec![] };
            let (all, grouping) = ([0, 1, 2].map(line).map(Arc::new), Grouping::default());
            let mut lines = Lines::new(all.iter().map(|line| Slope::new(0, line.clone(), &grouping)).collect(), &residuals);
            lines.solve(&residuals);
            penalties.into_iter().for_each(|(at, power)| lines.set_penalty(at, 10_f64.powi(power)));

            let weights = DVector::from_vec(residuals.weights.clone());
            let x = DMatrix::from_fn(rows.len(), 3, |row, at| f64::from(all[at].of_rows[row]));
            let means = x.tr_mul(&weights) / weights.sum();
            let x = DMatrix::from_fn(rows.len(), 3, |row, at| x[(row, at)] - means[at]);
            let mut system = x.tr_mul(&DMatrix::from_fn(rows.len(), 3, |row, at| weights[row] * x[(row, at)]));
            (0..3).for_each(|at| system[(at, at)] *= 1.0 + lines.slopes[at].penalty);
            let plain = system.try_inverse().unwrap() * x.tr_mul(&DVector::from_vec(residuals.scores.clone()));
            prop_assert!((&lines.solution - &plain).amax() < 1e-6 * plain.amax().max(1.0));
        }
    }
}
