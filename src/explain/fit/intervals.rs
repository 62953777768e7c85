//! The coefficients of the controls, with 95% intervals from the sandwich variance of the joint solve.
//!
//! A contrast cᵀβ is a weighted sum Σ w·d·y of the responses, for the influence d = X·(XᵀWX + Λ)⁻¹·c. Its
//! variance is estimated by Σ (w·d·r / (1 − h))², where r are the residuals and h the leverages (HC3). With
//! clusters or blocks of time, the sums and the leverages are those of whole units. Student's t gives the
//! quantile, with one degree of freedom less than there are units that carry d.
//!
//! Beside smooth terms, d is first residualised on their cells, and their degrees of freedom are allowed for (HC1).
//! The squared bias from shrinking other terms is added, and under a link the variance is at least the model's.

use nalgebra::DVector;

use super::estimate::Resolution;
use super::linear::Regressors;
use super::model::{MOST_SWEEPS, Model, SMALL_CONTROL};
use super::prior::Status;
use super::residuals::Design;
use super::smooth::SmoothTerm;
use crate::base::error::Result;
use crate::base::f_test::t_quantile;
use crate::explain::coefficient::Coefficient;
use crate::explain::link::Link;
use crate::explain::totals::{cell_sums, centre_within, dot, squares, sum_of, times};

/// Backfitting stops at changes of about one standard error, which do no harm to a prediction. A control's
/// coefficient is read by itself, so its fit goes on until they are a thousandth of that.
const TIGHT_TOLERANCE: f64 = 1e-6;

impl Model<'_> {
    /// Lets a control keep its curve only if that is likelier than not, and fits to a tight tolerance.
    pub(crate) fn settle_controls(&mut self) -> Result<()> {
        let is_unlikely = |term: &mut SmoothTerm<'_>| {
            self.prior.status(term.effect) == Status::Forced && term.probability <= 0.5
        };
        for mut term in self.smooth_terms.extract_if(.., is_unlikely) {
            term.multiply(0.0, &mut self.residuals);
        }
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
        let Some(ridge) = self.ridges.first() else { return all };
        let leverages = self.unit_leverages();
        for (at, term) in ridge.terms.iter().enumerate() {
            if self.prior.status(term.effect) != Status::Forced {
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
            let present =
                column.present_levels(&cell_sums(&column.codes, &self.residuals.weights), 0.0);
            let name = |code| Some(column.label(code)?.unwrap_or("(missing)").into());
            // A larger factor's linear term holds only its levels' means of other terms.
            if column.label(present[0]).is_some() && present.len() <= SMALL_CONTROL {
                for &code in present[1..].iter().filter(|&&code| column.label(code).is_some()) {
                    let contrast = coefficient(of_code(code) - of_code(present[0]));
                    all[term.effect].extend(contrast.map(|contrast| Coefficient {
                        level: name(code),
                        baseline: name(present[0]),
                        ..contrast
                    }));
                }
            } else if let Some(grid) = column.grid().filter(|_| !column.field.is_cycle())
                && of_code(0)[0] < 0.0
                && let Some(rise) = coefficient(DVector::from_element(1, 1.0))
            {
                // Only a slope's regressor is below 0 at the lowest point, which tells it from the indicator of
                // missing values. It rises by 1 over the column's width.
                all[term.effect].push(rise.map(&|figure| figure / 2.0 / grid.half_width));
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

    /// The `values` of single units. Without blocks, a row of frequency n is n units, which share its value.
    fn of_one_unit(&self, values: &[f64]) -> Vec<f64> {
        if self.problem.sample.blocks.is_some() {
            values.into()
        } else {
            self.residuals.of_one_row(values).into()
        }
    }

    /// The leverage of each unit's mean, W·(1/Σw + x̄ᵀ·(XᵀWX + Λ)⁻¹·x̄), for a unit of weight W.
    ///
    /// With the inverse written as FᵀF, the quadratic form is the sum of the squares of F·x̄.
    fn unit_leverages(&self) -> Vec<f64> {
        let Self { residuals, ridges, .. } = self;
        let weights = self.by_unit(residuals.weights.clone());
        let mut leverages = Vec::from_iter(weights.iter().map(|weight| weight / residuals.weight));
        let factor = ridges[0].inverse_factor(|term| term.penalty).transpose();
        for column in factor.as_slice().chunks(factor.nrows()) {
            let sums =
                self.by_unit(times(&residuals.values(&ridges[0], column), &residuals.weights));
            for ((leverage, sum), weight) in leverages.iter_mut().zip(sums).zip(&weights) {
                *leverage += sum * sum / (weight + f64::MIN_POSITIVE);
            }
        }
        self.of_one_unit(&leverages)
    }

    /// Half the width of the interval for a `contrast` of the coefficients of the term `at` this position.
    /// `None` if the smooth terms leave nothing of it, as a clinic does of a treatment that all its patients get.
    fn margin(&self, at: usize, contrast: &DVector<f64>, leverages: &[f64]) -> Option<f64> {
        let residuals = &self.residuals;
        let ridge = &self.ridges[0];
        let grouping = ridge.terms[at].grouping;
        let Resolution { noise, df, .. } = residuals.resolution(grouping);
        let direction = ridge.inverse.columns_range(ridge.span(at)) * contrast;
        let of_model = noise * direction.rows_range(ridge.span(at)).dot(contrast);

        // Only what the smooth terms leave of the influence is information (Frisch–Waugh–Lovell).
        let mut influence = residuals.values(ridge, direction.as_slice());
        let whole = ridge.squares(direction.as_slice());
        let mut smooth_df = 0.0;
        for term in self.smooth_terms.iter().filter(|term| term.df > 1.0) {
            centre_within(&term.coarse_cells(), &mut influence, &residuals.weights);
            smooth_df += term.df;
        }
        let weighted = times(&influence, &residuals.weights);
        let information = self.by_unit(times(&weighted, &influence));
        let kept = sum_of(&information) / (whole + 1e-300);

        let mut scores = self.by_unit(times(&weighted, &residuals.seen_along(grouping)));
        for ((score, leverage), information) in scores.iter_mut().zip(leverages).zip(&information) {
            // A unit that fits itself has no residual to go by, and takes the model's noise.
            *score = if *leverage < 1.0 - 1e-6 {
                *score / (1.0 - leverage)
            } else {
                (noise * information).sqrt()
            };
        }
        let mut variance = dot(&scores, &self.of_one_unit(&scores));
        if self.problem.sample.blocks.is_none() {
            // The residuals have also lost the smooth terms' degrees of freedom (HC1).
            variance += squares(&influence, &residuals.inner_squares);
            variance *= 1.0 + smooth_df / residuals.df;
        }
        // What the model's variance has beyond that of the influence is the bias from shrinking other terms.
        variance = variance / (kept * kept) + (of_model - noise * whole).max(0.0);
        if residuals.link != Link::Identity {
            // A level without any event has no residuals, though its ratio is all but unknown.
            variance = variance.max(of_model);
        }
        let carrying_units =
            sum_of(&information).powi(2) / dot(&information, &self.of_one_unit(&information));
        (kept > 1e-6).then(|| t_quantile((carrying_units - 1.0).min(df).max(1.0)) * variance.sqrt())
    }
}
