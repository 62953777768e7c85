//! The sequential analysis of variance, with fixed groups here and random ones in the submodules.

// `crossed` has the constructor, and rustdoc lists methods in the order of these modules.
mod crossed;

mod components;
mod equations;
mod nested;

use std::fmt;

pub use self::components::{VarianceComponent, VarianceComponents};
use super::{Term, VarianceDecomposition};
use crate::base::error::{Error, Result};
use crate::base::f_test::FTest;
use crate::base::real::ratio;
use crate::base::text::{TextTable, figure, optional};

/// A sequential (type I) ANOVA table, from [`VarianceDecomposition::anova`].
///
/// Its tests take the groups as fixed. For random groups, see [`VarianceComponents`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Anova {
    /// One row for each character.
    pub rows: Vec<AnovaRow>,
    /// The variation within the finest classes. It has no test and no ω².
    pub residual: AnovaRow,
}

/// One source of variation in an [`Anova`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct AnovaRow {
    /// The character's name.
    pub name: String,
    /// The number of observed classes that it adds; for the residual, N − classes.
    pub degrees_of_freedom: u64,
    /// SS = N × the term.
    pub sum_of_squares: f64,
    /// MS = SS / df, if df > 0.
    pub mean_square: Option<f64>,
    /// F = MS / MS of the residual, if both exist and the latter is not 0.
    pub test: Option<FTest>,
    /// ω² = (SS − df × residual MS) / (total SS + residual MS): the share of the variance,
    /// less what chance would give. It can be negative.
    pub omega_squared: Option<f64>,
}

impl VarianceDecomposition {
    /// The ANOVA table, as R gives it for `aov(x ~ a/b/c)`.
    ///
    /// The tests take the groups as fixed, such as doses: each term is tested against the
    /// residual. Groups that are a sample of possible ones, such as days and runs, need
    /// [`variance_components`](Self::variance_components). Both assume an order fixed before
    /// seeing the data, and independent normal errors of equal variance.
    ///
    /// # Errors
    /// [`Error::Unsupported`] under sampling weights or clusters, and for the decomposition of
    /// a [`Ranking`](crate::Ranking), whose order was chosen on the same rows.
    /// [`Error::Overflow`] if the sum of squares is beyond `f64`.
    ///
    /// ```
    /// use condmean::{Character, VarianceDecomposition};
    ///
    /// let dose = Character::new("dose", ["low", "low", "high", "high"])?;
    /// let anova = VarianceDecomposition::new(&[1.0, 3.0, 5.0, 7.0], &[dose])?.anova()?;
    /// assert_eq!((anova.rows[0].mean_square, anova.residual.mean_square), (Some(16.0), Some(2.0)));
    /// assert_eq!(anova.rows[0].omega_squared, Some(14.0 / 22.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn anova(&self) -> Result<Anova> {
        self.mean_squares("an ANOVA table")
    }

    /// The ANOVA table, or the refusal of `what`, which rests on it.
    fn mean_squares(&self, what: &'static str) -> Result<Anova> {
        let refusal = |reason| Error::Unsupported { what, reason };
        let count = self.observations.ok_or(refusal(
            "F tests do not hold under sampling weights or clusters; use `Audit::shuffle_baseline`",
        ))?;
        if self.ranked {
            return Err(refusal(
                "F tests do not hold for an order chosen on the same rows; \
                 use `Audit::shuffle_baseline`",
            ));
        }
        // Twice the sum of squares bounds the denominator of ω².
        if !(self.total * count as f64 * 2.0).is_finite() {
            return Err(Error::Overflow { what: "the sum of squares".into() });
        }
        let source = |name: &str, variance: f64, degrees_of_freedom: u64| AnovaRow {
            name: name.into(),
            degrees_of_freedom,
            sum_of_squares: variance * count as f64,
            mean_square: ratio(variance * count as f64, degrees_of_freedom as f64),
            test: None,
            omega_squared: None,
        };
        let residual = source("residual", self.remainder, count - self.class_count() as u64);
        let tested = |term: &Term| {
            let mut row = source(&term.name, term.variance, term.degrees_of_freedom as u64);
            if let Some(noise) = residual.mean_square {
                let df = (row.degrees_of_freedom as f64, residual.degrees_of_freedom as f64);
                row.test = row.mean_square.and_then(|square| FTest::new(square / noise, df));
                row.omega_squared =
                    ratio(row.sum_of_squares - df.0 * noise, self.total * count as f64 + noise);
            }
            row
        };
        Ok(Anova { rows: self.terms.iter().map(tested).collect(), residual })
    }
}

impl fmt::Display for Anova {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid =
            TextTable::new(["<source", "df", "sum of squares", "mean square", "F", "p", "ω²"]);
        for row in self.rows.iter().chain([&self.residual]) {
            grid.row([
                row.name.clone(),
                row.degrees_of_freedom.to_string(),
                figure(row.sum_of_squares),
                optional(row.mean_square),
                optional(row.test.map(|test| test.f)),
                optional(row.test.map(|test| test.p_value)),
                optional(row.omega_squared),
            ]);
        }
        write!(
            out,
            "{grid}\nThe tests take the groups as fixed; for random ones, use `variance_components`."
        )
    }
}
