//! Linear terms that are solved jointly, since backfitting crawls where columns go closely together.
//!
//! The coefficients are those of a ridge regression, β = (XᵀWX + Λ)⁻¹·XᵀWr, with one penalty λ for each
//! term. To revise a term, its penalty is lifted. That leaves what the rows say about it when the other
//! terms are free to adjust (the cavity distribution of expectation propagation), which is weighed by the
//! mixture prior. The new penalty is the one that gives the posterior mean. So a column gets no credit for
//! what another could do as well, and a slope is judged within the levels of the small factors.

use std::ops::Range;

use nalgebra::{DMatrix, DVector, SymmetricEigen};

use super::estimate::Direction;
use super::linear::{LEAST_PENALTY, LinearTerm, MOST_PENALTY};
use super::prior::{Prior, Status};
use super::residuals::{Design, Residuals};
use super::sandwich::Discount;
use crate::base::cholesky::inverse_factor;
use crate::base::gram::{BLOCK, Block, LANES};
use crate::explain::totals::{add_times, dot, minus, times};

/// The penalty at the start and for controls, which only keeps equal columns from being singular.
const FAINT_PENALTY: f64 = 1e-8;
/// A penalty that would change by less than this fraction stays, which spares an update of the inverse.
const SAME_PENALTY: f64 = 0.01;
/// A combination of regressors with less than this fraction of their information counts as constant.
const COLLINEAR: f64 = 1e-3;

/// Terms that are solved jointly. The weakest come first, so that of twins the stronger stays.
#[derive(Clone, Default)]
pub(super) struct Ridge {
    pub(super) terms: Vec<LinearTerm>,
    /// How far the model had [moved](super::model::Model::moved) when these terms settled.
    pub(super) settled_at: Option<f64>,
    /// XᵀWX.
    gram: DMatrix<f64>,
    /// XᵀWr, for the residuals r without any of these terms.
    scores: DVector<f64>,
    /// (XᵀWX + Λ)⁻¹, and the coefficients that it gives.
    pub(super) inverse: DMatrix<f64>,
    pub(super) solution: DVector<f64>,
}

/// What the rows say about one term without its penalty, along the eigenvectors of its posterior covariance.
pub(super) struct Cavity {
    eigenvectors: DMatrix<f64>,
    /// The eigenvalues: the posterior variance along each, over the noise.
    variances: DVector<f64>,
    /// The posterior mean along each.
    means: DVector<f64>,
    /// Each as a regressor, at the scale where the whole term has the variance 1.
    pub(super) directions: Vec<Direction>,
}

impl Ridge {
    pub(super) fn new(terms: Vec<LinearTerm>, residuals: &Residuals) -> Self {
        let mut new = Self { terms, ..Self::default() };
        new.compute_gram(residuals);
        new
    }

    /// Takes in the present working weights.
    pub(super) fn reweight(&mut self, residuals: &Residuals) {
        for term in &mut self.terms {
            term.reweight(residuals);
        }
        self.compute_gram(residuals);
    }

    fn compute_gram(&mut self, residuals: &Residuals) {
        let count = self.width();
        if count == 1 {
            self.gram = DMatrix::from_element(1, 1, self.terms[0].information);
            return;
        }
        let mut regressors = Vec::new();
        for term in &self.terms {
            regressors.extend(term.unit_vectors().map(|unit| term.combination(&unit)));
        }
        self.gram = DMatrix::zeros(count, count);
        let mut block = Block::new(count);
        for (weights, start) in residuals.weights.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            let roots = Vec::from_iter(weights.iter().map(|weight| weight.sqrt()));
            for (panel, regressors) in block.refill(roots.len()).zip(regressors.chunks(LANES)) {
                for (lane, regressor) in regressors.iter().enumerate() {
                    regressor.for_rows(
                        start,
                        panel.iter_mut().zip(&roots),
                        |(row, root), value| row.0[lane] = root * value,
                    );
                }
            }
            block.add_products(&mut self.gram, 0, 1.0);
        }
        self.gram.fill_upper_triangle_with_lower_triangle();
    }

    /// The number of coefficients.
    pub(super) fn width(&self) -> usize {
        self.terms.iter().map(LinearTerm::width).sum()
    }

    /// The positions of one term's coefficients among all.
    pub(super) fn span(&self, at: usize) -> Range<usize> {
        let start = self.terms[..at].iter().map(LinearTerm::width).sum();
        start..start + self.terms[at].width()
    }

    /// One figure for each coefficient, from those of each term.
    fn joined(&self, of_term: &dyn Fn(&LinearTerm) -> Vec<f64>) -> DVector<f64> {
        DVector::from_vec(self.terms.iter().flat_map(of_term).collect())
    }

    /// F such that FᵀF is the inverse of XᵀWX plus a `penalty` for each term, as a multiple of its information.
    pub(super) fn inverse_factor(&self, penalty: fn(&LinearTerm) -> f64) -> DMatrix<f64> {
        let diagonal = self.joined(&|term| vec![penalty(term) * term.information; term.width()]);
        inverse_factor((&self.gram + DMatrix::from_diagonal(&diagonal)).as_view(), diagonal.min())
    }

    /// Solves with the present penalties, from the present residuals.
    fn solve(&mut self, residuals: &Residuals) {
        let of_rows = times(&residuals.weights, &residuals.working);
        let mut scores = self.joined(&|term| term.sums(&of_rows));
        // With clusters each term sees its own residuals, so two equal columns could be given different
        // scores, which no finite coefficients satisfy. What they differ by is projected away.
        if residuals.clusters.is_some() {
            let factor = self.inverse_factor(|_| COLLINEAR);
            let own = self.joined(&|term| {
                term.sums(&times(&residuals.weights, &residuals.seen_along(term.grouping)))
            });
            scores += &self.gram * factor.tr_mul(&(&factor * (own - &scores)));
        }
        self.scores = scores + &self.gram * self.joined(&|term| term.coefficients.clone());
        let factor = self.inverse_factor(|term| term.penalty);
        self.solution = factor.tr_mul(&(&factor * &self.scores));
        self.inverse = factor.transpose() * factor;
    }

    /// Solves with next to no penalty on the first `count` terms.
    pub(super) fn solve_unshrunk(&mut self, count: usize, residuals: &Residuals) {
        for term in &mut self.terms[..count] {
            term.penalty = FAINT_PENALTY;
        }
        self.solve(residuals);
    }

    /// One step of backfitting. Returns the squares of the change.
    pub(super) fn refit(&mut self, residuals: &mut Residuals, prior: &mut Prior) -> f64 {
        self.solve(residuals);
        for at in 0..self.terms.len() {
            self.revise(at, residuals, prior);
        }
        self.apply(residuals)
    }

    pub(super) fn cavity(&self, at: usize) -> Cavity {
        let term = &self.terms[at];
        let start = self.span(at).start;
        let width = term.width();
        // Scaled to the order of 1, so that no square of an entry overflows.
        let penalty = term.penalty * term.information;
        let covariance = self.inverse.view((start, start), (width, width)) * penalty;
        let eigen = (width > 1).then(|| SymmetricEigen::try_new(covariance.clone(), 1e-15, 1000));
        let (eigenvectors, eigenvalues) = match eigen.flatten() {
            Some(eigen) => (eigen.eigenvectors, eigen.eigenvalues),
            None => (DMatrix::identity(width, width), covariance.diagonal()),
        };
        let least = 1.0 / (penalty + term.information * width as f64);
        let variances = eigenvalues.map(|value| (value / penalty).max(least));
        let means = eigenvectors.tr_mul(&self.solution.rows(start, width));
        let direction = |(mean, variance): (&f64, &f64)| Direction {
            score: mean / variance / term.variance.sqrt(),
            information: (1.0 / variance - penalty).max(1e-13 * term.information) / term.variance,
        };
        let directions = means.iter().zip(&variances).map(direction).collect();
        Cavity { eigenvectors, variances, means, directions }
    }

    /// Renews one term's Bayes factor, and with it the penalty.
    ///
    /// A direction of information I keeps the fraction k = I / (I + λ) of its unshrunk estimate. So the
    /// penalty that gives the posterior mean is λ = I·(1 − k)/k, for k averaged over the sizes and over the
    /// effect's absence. A factor has one penalty, that of a direction of its average information.
    pub(super) fn revise(&mut self, at: usize, residuals: &Residuals, prior: &mut Prior) {
        let cavity = self.cavity(at);
        let term = &mut self.terms[at];
        let resolution = residuals.resolution(term.grouping);
        let (mut log_bayes_factor, sizes) =
            Direction::weigh(&cavity.directions, &resolution, prior.sizes(&term.counted_sizes));
        let along = || {
            let mean = |one: &Direction| one.score * one.leverage(&resolution, &sizes);
            let means = DVector::from_iterator(term.width(), cavity.directions.iter().map(mean));
            let pattern = term.values((&cavity.eigenvectors * means).as_slice(), residuals);
            Discount::of_slope(&pattern, term.grouping, residuals)
        };
        if let Some(mut discount) = term.evidence.discount_for(log_bayes_factor, along) {
            discount.inflation *= term.overlap;
            log_bayes_factor = discount.applied_to(log_bayes_factor);
        }
        let probability = prior.revise(term.effect, &mut term.evidence, log_bayes_factor);
        add_times(&mut prior.size_counts, -1.0, &term.counted_sizes);
        term.counted_sizes = sizes.map(|size| probability * size);
        add_times(&mut prior.size_counts, 1.0, &term.counted_sizes);

        let information = cavity.information();
        let kept =
            Direction { score: 0.0, information }.leverage(&resolution, &sizes) * information;
        let penalty = if prior.status(term.effect) == Status::Forced {
            FAINT_PENALTY
        } else {
            let odds = 1.0 / (probability * kept) - 1.0;
            odds * information * term.variance / term.information
        };
        self.set_penalty(at, &cavity, penalty.clamp(LEAST_PENALTY, MOST_PENALTY));
    }

    /// Updates the solution and the inverse by the Woodbury identity, one eigenvector at a time.
    fn set_penalty(&mut self, at: usize, cavity: &Cavity, penalty: f64) {
        let Range { start, end } = self.span(at);
        let term = &mut self.terms[at];
        if (penalty / term.penalty - 1.0).abs() < SAME_PENALTY {
            return;
        }
        term.penalty = penalty;
        // Each coefficient's posterior covariance with each eigenvector. A new penalty rescales the variance along
        // an eigenvector, but leaves the other coefficients' regression on it as it is.
        let covariances = self.inverse.columns_range(start..end) * &cavity.eigenvectors;
        let size = covariances.nrows();
        // The term's own entries are built up from 0, since an update would cancel most of their digits.
        let mut own_columns = DMatrix::zeros(size, end - start);
        let mut own_solution = DVector::zeros(end - start);
        for (at, covariance) in covariances.column_iter().enumerate() {
            let old = cavity.variances[at];
            let information = cavity.directions[at].information * term.variance;
            let ratio = 1.0 / (information + penalty * term.information) / old;
            self.solution.axpy(cavity.means[at] * (ratio - 1.0) / old, &covariance, 1.0);
            for (column, own) in self.inverse.as_mut_slice().chunks_mut(size).zip(&covariance) {
                add_times(column, own * (ratio - 1.0) / old, covariance.as_slice());
            }
            own_solution.axpy(cavity.means[at] * ratio, &cavity.eigenvectors.column(at), 1.0);
            own_columns.ger(ratio, &covariance, &cavity.eigenvectors.column(at), 1.0);
        }
        self.solution.rows_range_mut(start..end).copy_from(&own_solution);
        self.inverse.rows_range_mut(start..end).tr_copy_from(&own_columns);
        self.inverse.columns_range_mut(start..end).copy_from(&own_columns);
    }

    /// Takes a term out of the solution, and lets the others make up for it.
    pub(super) fn leave_out(&mut self, at: usize) {
        self.set_penalty(at, &self.cavity(at), MOST_PENALTY);
    }

    /// The sum of squares of the change in the predictions that leaving out a term would make.
    pub(super) fn squares_at_stake(&self, at: usize) -> f64 {
        let Cavity { means, directions, .. } = self.cavity(at);
        self.terms[at].variance
            * means
                .iter()
                .zip(directions)
                .map(|(mean, one)| mean * mean * one.information)
                .sum::<f64>()
    }

    /// Makes the residuals allow for the solution, and returns the squares of the change.
    pub(super) fn apply(&mut self, residuals: &mut Residuals) -> f64 {
        let mut proposed = Vec::new();
        for (at, term) in self.terms.iter().enumerate() {
            let mut own = self.solution.as_slice()[self.span(at)].to_vec();
            let change = minus(&own, &term.coefficients);
            if term.penalty > MOST_PENALTY / 2.0 {
                own.fill(0.0);
            } else if residuals.is_negligible(dot(&change, &change) * term.information) {
                own.clone_from(&term.coefficients);
            }
            proposed.extend(own);
        }
        let current = self.joined(&|term| term.coefficients.clone());
        let new = residuals.update(self, current.as_slice(), proposed, self.scores.as_slice());
        for at in 0..self.terms.len() {
            let span = self.span(at);
            let term = &mut self.terms[at];
            let shrinkage = |at: usize| term.penalty * term.information * self.inverse[(at, at)];
            term.df = span.clone().map(|at| (1.0 - shrinkage(at)).max(0.0)).sum();
            term.coefficients.copy_from_slice(&new[span]);
        }
        self.squares((DVector::from_vec(new) - current).as_slice())
    }

    /// Forgets the terms that are not kept, which must have been left out.
    pub(super) fn retain(&mut self, is_kept: &dyn Fn(&LinearTerm) -> bool) {
        let terms = (0..self.terms.len()).filter(|&at| is_kept(&self.terms[at]));
        let kept = Vec::from_iter(terms.flat_map(|at| self.span(at)));
        self.gram = self.gram.select_rows(&kept).select_columns(&kept);
        self.inverse = self.inverse.select_rows(&kept).select_columns(&kept);
        self.solution = self.solution.select_rows(&kept);
        self.scores = self.scores.select_rows(&kept);
        self.terms.retain(|term| is_kept(term));
    }
}

impl Cavity {
    /// The information about the term that the others leave, on average over its directions.
    pub(super) fn information(&self) -> f64 {
        self.directions.iter().map(|one| one.information).sum::<f64>()
            / self.directions.len() as f64
    }
}

impl Design for Ridge {
    fn squares(&self, coefficients: &[f64]) -> f64 {
        let coefficients = DVector::from_column_slice(coefficients);
        coefficients.dot(&(&self.gram * &coefficients))
    }

    fn subtract(&self, coefficients: &[f64], values: &mut [f64]) {
        for (at, term) in self.terms.iter().enumerate() {
            let own = &coefficients[self.span(at)];
            if own.iter().any(|&coefficient| coefficient != 0.0) {
                term.combination(own).for_rows(0, values.iter_mut(), |own, value| *own -= value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::explain::fit::linear::{Regressors, helmert};
    use crate::explain::grouping::Grouping;
    use crate::explain::line::Line;
    use crate::explain::link::Link;
    use crate::explain::sample::Sample;
    use crate::input::codes::Codes;

    proptest! {
        #![proptest_config(crate::base::seeded(32))]

        /// The rows fill several blocks and end in a fraction of one. The plain version has an indicator for
        /// each level of the factor, in place of its contrasts.
        #[test]
        fn updated_penalties_give_the_plain_ridge_regression(
            rows in prop::collection::vec(prop::array::uniform5(0.1..2.0_f32), 30..700),
            penalties in prop::collection::vec((0..3_usize, -7..7), 0..9),
        ) {
            let column = |at: usize| Vec::from_iter(rows.iter().map(|row| f64::from(row[at])));
            let values = column(3);
            let weights = column(4);
            let sample = Sample::weighted(&values, &weights);
            let residuals = Residuals::new(sample.into(), Link::Identity, &weights);

            let number = |row: usize, at: usize| rows[row][at] + rows[row][0];
            let level = |row: usize| (2.0 * rows[row][0]) as usize;
            let line = |at| Line { of_rows: (0..rows.len()).map(|row| number(row, at)).collect(), of_codes: vec![] };
            let factor = Regressors::Contrasts {
                levels: Codes::new((0..rows.len()).map(|row| level(row) as u32), 4),
                contrasts: helmert(&[0, 1, 2, 3], 4),
                numbers: None,
            };
            let grouping = Grouping::default();
            let all = [Regressors::Line(line(0).into()), Regressors::Line(line(1).into()), factor];
            let terms = all.map(|one| LinearTerm::new(0, one, grouping, &residuals).unwrap());
            let mut ridge = Ridge::new(terms.into(), &residuals);
            ridge.solve(&residuals);
            for (at, power) in penalties {
                ridge.set_penalty(at, &ridge.cavity(at), 10_f64.powi(power));
            }

            let weights = DVector::from_vec(residuals.weights.clone());
            let x = DMatrix::from_fn(rows.len(), 6, |row, at| {
                if at < 2 { f64::from(number(row, at)) } else { f64::from(level(row) == at - 2) }
            });
            let means = x.tr_mul(&weights) / weights.sum();
            let x = DMatrix::from_fn(rows.len(), 6, |row, at| x[(row, at)] - means[at]);
            let mut system = x.tr_mul(&DMatrix::from_fn(rows.len(), 6, |row, at| weights[row] * x[(row, at)]));
            for at in 0..6 {
                let term = &ridge.terms[at.min(2)];
                system[(at, at)] += term.penalty * term.information;
            }
            let plain = &x * system.try_inverse().unwrap() * x.tr_mul(&DVector::from_vec(times(&residuals.weights, &residuals.working)));
            let found = DVector::from_vec(residuals.values(&ridge, ridge.solution.as_slice()));
            prop_assert!((found - &plain).amax() < 1e-6 * plain.amax().max(1.0));
        }
    }
}
