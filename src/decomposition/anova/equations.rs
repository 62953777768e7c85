//! The method of moments, which nested and crossed designs share.
//!
//! Each source of variation has a mean square, whose expected value is a known sum of its own
//! component and those of later sources. Solving these equations from the residual upwards writes
//! each component as a weighted sum of mean squares. So is any sum of components, and the
//! denominator of each test.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use crate::base::f_test::{FTest, mean_square_quantile};
use crate::base::real::ratio;

/// The chances that χ² exceeds the two points that bound a 95% interval.
const TAILS: [f64; 2] = [0.025, 0.975];

/// E[mean squares] = `expected` × components, over the terms and then the residual.
pub(super) struct Equations {
    mean_squares: DVector<f64>,
    pub(super) df: DVector<f64>,
    /// Upper triangular, since a mean square holds nothing of the sources before it.
    expected: DMatrix<f64>,
    inverse: DMatrix<f64>,
}

impl Equations {
    /// `sources` holds each sum of squares with its degrees of freedom, and the residual's last.
    /// `coefficient(source, term)` is what one unit of a term's component adds to the expected
    /// sum of squares of that term or an earlier one.
    pub(super) fn new(sources: &[(f64, u64)], coefficient: impl Fn(usize, usize) -> f64) -> Self {
        debug_assert!(sources.iter().all(|&(_, df)| df > 0));
        let size = sources.len();
        let residual = sources.len() - 1;
        let df = DVector::from_fn(size, |source, _| sources[source].1 as f64);
        let mean_squares = DVector::from_fn(size, |source, _| sources[source].0 / df[source]);
        let expected = DMatrix::from_fn(size, size, |source, term| {
            if term < source || term == residual {
                return f64::from(term == residual);
            }
            // A source's own coefficient is at least 1, which rounding can hide in huge counts.
            (coefficient(source, term) / df[source]).max(f64::from(term == source))
        });
        let mut inverse = DMatrix::identity(size, size);
        let is_solved = expected.solve_upper_triangular_mut(&mut inverse);
        debug_assert!(is_solved, "the diagonal is positive");
        Self { mean_squares, df, expected, inverse }
    }

    /// The unbiased estimate of each component.
    pub(super) fn estimates(&self) -> DVector<f64> {
        &self.inverse * &self.mean_squares
    }

    /// The F test that a term's component is 0. Its denominator is the sum of later mean squares
    /// that would then have the same expected value as the term's own (a synthetic error term).
    pub(super) fn test(&self, term: usize) -> Option<FTest> {
        // In a balanced design one weight is 1, and the others are 0 but for rounding.
        const ROUNDING: f64 = 1e-12;
        let summand = |source: usize| {
            let weight = -self.expected[(term, term)] * self.inverse[(term, source)];
            if source > term && weight.abs() > ROUNDING {
                weight * self.mean_squares[source]
            } else {
                0.0
            }
        };
        let summands = DVector::from_fn(self.df.len(), |source, _| summand(source));
        let df = (self.df[term], self.satterthwaite(&summands)?);
        FTest::new(self.mean_squares[term] / summands.sum(), df)
    }

    /// Satterthwaite's degrees of freedom for the sum of `variances`. Negative estimates are 0 in
    /// those, so it takes the mean squares that they imply, and not the observed ones.
    pub(super) fn total_df(&self, variances: &[f64]) -> Option<f64> {
        let implied = &self.expected * DVector::from_column_slice(variances);
        self.satterthwaite(&self.inverse.row_sum_tr().component_mul(&implied))
    }

    /// (Σ s)² / Σ (s² / df), for a positive sum with a summand s from each mean square.
    fn satterthwaite(&self, summands: &DVector<f64>) -> Option<f64> {
        let sum = Some(summands.sum()).filter(|&sum| sum > 0.0)?;
        ratio(1.0, summands.iter().zip(&self.df).map(|(s, df)| (s / sum).powi(2) / df).sum())
    }

    /// The interval for the sum of some components, by the method of variance estimates recovery
    /// (MOVER). Each mean square is taken for a multiple of χ² with its entry of `df`.
    ///
    /// The sum has a summand from each mean square, and each summand has a χ² interval. The
    /// distances from the summands to their limits add as standard errors do, in squares. If no
    /// summand is negative, this is Graybill and Wang's modified large-sample interval. Unlike
    /// Satterthwaite's, it holds when a summand has few degrees of freedom, as that of three
    /// operators has.
    pub(super) fn interval_of_sum(
        &self,
        components: Range<usize>,
        df: &[f64],
    ) -> Option<(f64, f64)> {
        let weights = self.inverse.rows_range(components).row_sum_tr();
        let summands = weights.component_mul(&self.mean_squares);
        let mut below = 0.0_f64;
        let mut above = 0.0_f64;
        for (&summand, &df) in summands.iter().zip(df) {
            // A negative summand has its limits the other way round.
            let (one, other) = chi_squared_interval(summand, df)?;
            below = below.hypot(summand - one.min(other));
            above = above.hypot(one.max(other) - summand);
        }
        let low = summands.sum() - below;
        let high = summands.sum() + above;
        (high.is_finite() && above > 0.0).then_some((low.max(0.0), high.max(0.0)))
    }
}

/// The 95% interval for a variance whose estimate is a multiple of χ² with `df` degrees of freedom.
pub(super) fn chi_squared_interval(variance: f64, df: f64) -> Option<(f64, f64)> {
    let [low, high] = TAILS.map(|chance| ratio(variance, mean_square_quantile(chance, df)));
    low.zip(high)
}
