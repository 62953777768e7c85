//! The coefficients of the controls, with 95% intervals from the sandwich variance of the joint solve.
//!
//! A contrast cᵀβ is a weighted sum Σ w·d·y of the responses, for the influence d = X·(XᵀWX + Λ)⁻¹·c. Its
//! variance is estimated by Σ (w·d·r / (1 − h))², where r are the residuals and h the leverages (HC3). With
//! clusters or blocks of time, the sums and the leverages are those of whole units. Student's t gives the
//! quantile, with one degree of freedom less than there are units that carry d. The squared bias from shrinking
//! other terms is added, and under a link the variance is at least the model's.

use nalgebra::DVector;

use super::linear::Regressors;
use super::model::{MOST_SWEEPS, Model};
use super::prior::Status;
use super::products::centre_within;
use super::residuals::Design;
use super::smooth::{SmoothTerm, Smoother};
use crate::base::error::Result;
use crate::base::f_test::t_quantile;
use crate::explain::coefficient::Coefficient;
use crate::explain::link::Link;
use crate::explain::totals::{add_times, cell_sums, dot, scale, squares, sum_of, times};
use crate::input::codes::Codes;

/// Backfitting stops at changes of about one standard error, which do no harm to a prediction. A control's
/// coefficient is read by itself, so its fit goes on until they are a thousandth of that.
const TIGHT_TOLERANCE: f64 = 1e-6;

/// How far the fit follows its own rows, which is the same for every contrast.
struct Leverages<'m> {
    /// That of each unit in the joint solve.
    of_units: Vec<f64>,
    /// The smooth terms that take more than a slope would, each with its coarse cells.
    smooth_terms: Vec<(&'m SmoothTerm<'m>, Codes)>,
    /// The fraction of each row's noise variance that those leave in its residual.
    left_by_smooth_terms: Vec<f64>,
}

impl Model<'_> {
    fn has_controls(&self) -> bool {
        self.prior.effects.iter().any(|effect| effect.status == Status::Forced)
    }

    /// Lets a control keep its curve only if that is likelier than not, and fits to a tight tolerance.
    pub(crate) fn settle_controls(&mut self) -> Result<()> {
        if !self.has_controls() {
            return Ok(());
        }
        self.smooth_terms.retain_mut(|term| {
            let is_unlikely =
                self.prior.status(term.effect) == Status::Forced && term.probability <= 0.5;
            if is_unlikely {
                term.remove(&mut self.residuals);
            }
            !is_unlikely
        });
        // An interval allows only for the terms of the joint solve, which has room now for all that were chosen.
        if self.ridges.len() > 1 {
            let terms = self.ridges.drain(..).flat_map(|ridge| ridge.terms).collect();
            self.ridges = self.ridges_of(terms);
        }
        self.residuals.tolerance = TIGHT_TOLERANCE;
        self.wake();
        self.backfit(MOST_SWEEPS)
    }

    /// The coefficients of each main effect, on the scale of the link. Only controls have any.
    pub(crate) fn coefficients(&self) -> Vec<Vec<Coefficient>> {
        let mut all = vec![vec![]; self.columns.len()];
        let Some(ridge) = self.ridges.first().filter(|_| self.has_controls()) else { return all };
        let leverages = self.leverages();
        for (at, term) in ridge.terms.iter().enumerate() {
            let is_large_factor = |smooth: &SmoothTerm<'_>| {
                smooth.effect == term.effect && matches!(smooth.smoother, Smoother::Factor)
            };
            if self.prior.status(term.effect) != Status::Forced
                || self.smooth_terms.iter().any(is_large_factor)
            {
                continue;
            }
            let column = self.column_of(term.effect);
            let coefficient = |contrast: DVector<f64>| {
                let estimate = dot(contrast.as_slice(), &term.coefficients);
                let margin = self.margin(at, &contrast, &leverages)?;
                let interval = [estimate - margin, estimate + margin];
                Some(Coefficient { level: None, baseline: None, estimate, interval })
            };
            let of_code = |code: usize| match &term.regressors {
                Regressors::Line(line) => DVector::from_element(1, line.of_codes[code]),
                Regressors::Contrasts { contrasts, .. } => contrasts.row(code).transpose(),
            };
            if let [(first, baseline), others @ ..] =
                &column.named_levels(&self.residuals.weights)[..]
            {
                for (code, level) in others {
                    all[term.effect].extend(coefficient(of_code(*code) - of_code(*first)).map(
                        |contrast| Coefficient {
                            level: Some(level.clone()),
                            baseline: Some(baseline.clone()),
                            ..contrast
                        },
                    ));
                }
            } else if let Some(grid) = column.grid().filter(|_| !column.field.is_cycle())
                && of_code(0)[0] < 0.0
                && let Some(rise) = coefficient(DVector::from_element(1, 1.0))
            {
                // Of a number's two lines, only its slope is below 0 at the first point. That line rises by 1
                // over the column's width.
                all[term.effect].push(rise.map(&|figure| figure / 2.0 / grid.half_width()));
            }
        }
        all
    }

    /// Sums some `values` of the rows over each independent unit.
    fn by_unit(&self, values: Vec<f64>) -> Vec<f64> {
        match &self.problem.sample.blocks {
            Some(blocks) => cell_sums(blocks, &values),
            None => values,
        }
    }

    /// Σ value² over the units. Without blocks, a row of frequency n is n units.
    fn unit_squares(&self, values: &[f64]) -> f64 {
        if self.problem.sample.blocks.is_some() {
            dot(values, values)
        } else {
            self.residuals.sum_of_squares(values)
        }
    }

    fn leverages(&self) -> Leverages<'_> {
        let residuals = &self.residuals;
        let single_weights = residuals.of_one_row(&residuals.weights);
        let mut smooth_terms = Vec::new();
        let mut left_by_smooth_terms = vec![1.0; single_weights.len()];
        for term in self.smooth_terms.iter().filter(|term| term.df > 1.0) {
            let cells = term.coarse_cells();
            let weights = cell_sums(&cells, &residuals.weights);
            for (row, left) in left_by_smooth_terms.iter_mut().enumerate() {
                *left *= (1.0 - single_weights[row] / weights[cells.get(row)]).max(0.01);
            }
            smooth_terms.push((term, cells));
        }
        Leverages { of_units: self.unit_leverages(), smooth_terms, left_by_smooth_terms }
    }

    /// The leverage of each unit's mean, W·(1/Σw + x̄ᵀ·(XᵀWX + Λ)⁻¹·x̄), for a unit of weight W.
    ///
    /// With the inverse written as L·Lᵀ, the quadratic form is the sum of the squares of x̄ᵀ·L.
    fn unit_leverages(&self) -> Vec<f64> {
        let Self { residuals, ridges, .. } = self;
        let weights = self.by_unit(residuals.weights.clone());
        let mut leverages = Vec::from_iter(weights.iter().map(|weight| weight / residuals.weight));
        if let Some(factor) = ridges[0].inverse.clone().cholesky() {
            for column in factor.l().as_slice().chunks(ridges[0].width()) {
                let sums =
                    self.by_unit(times(&residuals.values(&ridges[0], column), &residuals.weights));
                for ((leverage, sum), weight) in leverages.iter_mut().zip(sums).zip(&weights) {
                    *leverage += sum * sum / (weight + f64::MIN_POSITIVE);
                }
            }
        }
        if self.problem.sample.blocks.is_some() {
            leverages
        } else {
            residuals.of_one_row(&leverages).into()
        }
    }

    /// Half the width of the interval for a `contrast` of the coefficients of the term `at` this position.
    /// `None` if the smooth terms leave nothing of it, as a clinic does of a treatment that all its patients get.
    fn margin(&self, at: usize, contrast: &DVector<f64>, leverages: &Leverages<'_>) -> Option<f64> {
        let Self { residuals, ridges, .. } = self;
        let view = residuals.view(ridges[0].terms[at].grouping);
        let direction = ridges[0].inverse.columns_range(ridges[0].span(at)) * contrast;
        let of_model =
            view.resolution.noise * direction.rows_range(ridges[0].span(at)).dot(contrast);
        // What the model's variance has beyond that of the influence is the bias from shrinking other terms.
        let of_shrinking =
            of_model - view.resolution.noise * ridges[0].squares(direction.as_slice());
        let influence = self
            .beyond_smooth_terms(residuals.values(&ridges[0], direction.as_slice()), leverages)?;

        let information = self.by_unit(times(&times(&influence, &influence), &residuals.weights));
        let mut scores = self.by_unit(times(&influence, &view.scores));
        for ((score, leverage), information) in
            scores.iter_mut().zip(&leverages.of_units).zip(&information)
        {
            // A unit that fits itself has no residual to go by, and takes the model's noise.
            *score = if *leverage < 1.0 - 1e-6 {
                *score / (1.0 - leverage)
            } else {
                (view.resolution.noise * information).sqrt()
            };
        }
        let mut variance = of_shrinking.max(0.0);
        if self.problem.sample.blocks.is_none() {
            variance += squares(&influence, &residuals.inner_squares);
            // A row's residual has also lost the row's own part in a smooth term. That part is made good
            // once (HC2), since in a level of two rows it is a half, and HC3 would double the variance.
            for (score, left) in scores.iter_mut().zip(&leverages.left_by_smooth_terms) {
                *score /= left.sqrt();
            }
        }
        variance += self.unit_squares(&scores);
        if residuals.link != Link::Identity {
            // A level without any event has no residuals, though its ratio is all but unknown.
            variance = variance.max(of_model);
        }
        let carrying_units = sum_of(&information).powi(2) / self.unit_squares(&information);
        let df = (carrying_units - 1.0).min(view.df).max(1.0);
        Some(t_quantile(df) * variance.sqrt())
    }

    /// The `influence`, residualised on the smooth terms and rescaled to keep its inner product with the original
    /// (Frisch–Waugh–Lovell). Each term takes a multiple of itself, and its coarse cells' means.
    fn beyond_smooth_terms(
        &self,
        mut influence: Vec<f64>,
        leverages: &Leverages<'_>,
    ) -> Option<Vec<f64>> {
        let weights = &self.residuals.weights;
        let before = influence.clone();
        for &(term, ref cells) in &leverages.smooth_terms {
            let values = self.residuals.values(term, &term.shifts);
            let multiple =
                dot(&times(&values, weights), &influence) / (term.squares(&term.shifts) + 1e-300);
            add_times(&mut influence, -multiple, &values);
            centre_within(cells, &mut influence, weights);
        }
        let kept = dot(&times(&before, weights), &influence) / squares(&before, weights);
        scale(&mut influence, 1.0 / kept);
        (kept > 1e-6).then_some(influence)
    }
}
