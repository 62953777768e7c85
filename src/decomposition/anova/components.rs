//! Variance components of nested random groups, by the method of moments.
//!
//! A level's mean square has an expected value that is a known sum of its own component and
//! those of the finer levels. Solving these equations from the residual upwards writes each
//! component as a weighted sum of mean squares. So are the total and the denominator of each
//! test, and Satterthwaite's rule gives any such sum its degrees of freedom.

use std::fmt;

use nalgebra::{DMatrix, DVector};

use super::{AnovaRow, VarianceDecomposition};
use crate::base::error::{Error, Result, check_limit};
use crate::base::f_test::{FTest, mean_square_quantile};
use crate::base::real::ratio;
use crate::base::text::{Grid, UNDEFINED, figure, optional, percent, printable, significant};
use crate::decomposition::nesting::MOST_NESTED_TERMS;

/// The variance that each level of nested random groups adds to one measurement, from
/// [`VarianceDecomposition::variance_components`]. `Display` prints a precision report.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct VarianceComponents {
    mean: f64,
    terms: Vec<VarianceComponent>,
    residual: VarianceComponent,
    total: VarianceComponent,
    #[cfg_attr(feature = "serde", serde(skip))]
    variances: Vec<f64>,
}

/// One row of [`VarianceComponents`]: a character, the residual or the total.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct VarianceComponent {
    /// The character's name, `residual` or `total`.
    pub name: String,
    /// As in the ANOVA. The total has Satterthwaite's, unless it is 0.
    pub degrees_of_freedom: Option<f64>,
    /// The unbiased estimate, which can be negative. The total's is the sum of the others.
    pub estimate: f64,
    /// The estimate, or 0 if that is negative. The total's is the sum of the others.
    pub variance: f64,
    /// The variance over the total variance, unless that is 0.
    pub share: Option<f64>,
    /// The square root of the variance.
    pub standard_deviation: f64,
    /// The standard deviation over the size of the mean, unless that is 0.
    pub coefficient_of_variation: Option<f64>,
    /// For a character, the test that its component is 0: its mean square over the sum of
    /// finer ones that would then have the same expected value, if that sum is positive.
    pub test: Option<FTest>,
    /// For a positive residual or total, the 95% confidence interval of the variance:
    /// df × variance over the 97.5% and the 2.5% points of χ² with df degrees of freedom.
    pub interval: Option<(f64, f64)>,
}

impl VarianceComponents {
    /// The variance of each character's level, then the residual variance. None is negative.
    #[must_use]
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// A row for each character.
    #[must_use]
    pub fn terms(&self) -> &[VarianceComponent] {
        &self.terms
    }

    /// The variation within the finest groups: a laboratory's repeatability.
    #[must_use]
    pub fn residual(&self) -> &VarianceComponent {
        &self.residual
    }

    /// The variation of one measurement from new groups: within-laboratory precision, when
    /// the groups are days and runs.
    #[must_use]
    pub fn total(&self) -> &VarianceComponent {
        &self.total
    }

    /// The mean of all rows, to which the coefficients of variation refer.
    #[must_use]
    pub fn mean(&self) -> f64 {
        self.mean
    }
}

impl VarianceDecomposition {
    /// The variance components, taking each character's groups as a random sample nested in
    /// those before it: days, then runs within a day.
    ///
    /// The model is x = μ + a + b + … + e, with an independent effect for each group of each
    /// level. The estimates equate each mean square to its expected value (Henderson's first
    /// method), so they are unbiased whether or not the groups are of equal size. Tests and
    /// intervals also assume normal effects. In an unbalanced design the tests are
    /// approximate, and the total's interval always is.
    ///
    /// # Errors
    /// As for [`anova`](Self::anova). [`Error::Invalid`] if a character divides no group, or
    /// no group has two rows, since two components then cannot be told apart.
    /// [`Error::TooLarge`] beyond 12 characters.
    ///
    /// ```
    /// use condmean::{Character, VarianceDecomposition};
    ///
    /// // The mean squares are 16 between days and 2 within, and a day has two rows.
    /// let day = Character::new("day", [1, 1, 2, 2])?;
    /// let parts = VarianceDecomposition::new(&[1.0, 3.0, 5.0, 7.0], &[day])?;
    /// let components = parts.variance_components()?;
    /// assert_eq!(components.variances(), [(16.0 - 2.0) / 2.0, 2.0]);
    /// assert_eq!(components.total().standard_deviation, 3.0);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn variance_components(&self) -> Result<VarianceComponents> {
        let anova = self.mean_squares("a table of variance components")?;
        let sources: Vec<&AnovaRow> = anova.rows.iter().chain([&anova.residual]).collect();
        check_limit(
            "levels of variance components",
            anova.rows.len() as f64,
            MOST_NESTED_TERMS as f64,
        )?;
        let coefficients = self.mean_square_coefficients().expect("an ANOVA of few terms has them");
        let equations = Equations::new(&sources, coefficients)?;
        let estimates = &equations.inverse * &equations.mean_squares;
        let variances = estimates.map(|estimate| estimate.max(0.0));
        let total = variances.sum();
        if !(total + estimates.sum()).is_finite() {
            return Err(Error::Overflow { what: "a variance component".into() });
        }

        let row = |name: &str, degrees_of_freedom, estimate, variance: f64| VarianceComponent {
            name: name.into(),
            degrees_of_freedom,
            estimate,
            variance,
            share: ratio(variance, total),
            standard_deviation: variance.sqrt(),
            coefficient_of_variation: ratio(variance.sqrt(), self.mean.abs()),
            test: None,
            interval: None,
        };
        let level = |at: usize| {
            row(&sources[at].name, Some(equations.df[at]), estimates[at], variances[at])
        };
        let tested = |at| VarianceComponent { test: equations.test(at), ..level(at) };
        let total = row("total", equations.total_df(&variances), estimates.sum(), total);
        Ok(VarianceComponents {
            mean: self.mean,
            terms: (0..anova.rows.len()).map(tested).collect(),
            residual: level(anova.rows.len()).with_interval(),
            total: total.with_interval(),
            variances: variances.as_slice().into(),
        })
    }
}

impl VarianceComponent {
    fn with_interval(self) -> Self {
        let limit = |chance| {
            let df = self.degrees_of_freedom.filter(|_| self.variance > 0.0)?;
            ratio(self.variance, mean_square_quantile(chance, df))
        };
        Self { interval: limit(0.025).zip(limit(0.975)), ..self }
    }
}

/// E[mean squares] = `expected` × components, over the characters and then the residual.
struct Equations {
    mean_squares: DVector<f64>,
    df: DVector<f64>,
    /// Upper triangular, since a mean square holds nothing of the coarser levels.
    expected: DMatrix<f64>,
    inverse: DMatrix<f64>,
}

impl Equations {
    /// `coefficients[j][i]` is what the component at depth j adds to the expected value of
    /// Σ size × mean² over the classes at depth i. A sum of squares is the difference of two
    /// such sums, and level k lies between depths k and k + 1.
    fn new(sources: &[&AnovaRow], coefficients: &[Vec<f64>]) -> Result<Self> {
        let (size, residual) = (sources.len(), sources.len() - 1);
        if let Some(at) = sources.iter().position(|source| source.degrees_of_freedom == 0) {
            let reason = if at < residual {
                format!(
                    "`{}` divides no group before it; leave it out, or put it before the finer ones",
                    printable(&sources[at].name)
                )
            } else {
                "no group has two rows; leave out a character that tells all rows apart".into()
            };
            return Err(Error::invalid("design", reason));
        }
        let df = DVector::from_fn(size, |at, _| sources[at].degrees_of_freedom as f64);
        let mean_squares = DVector::from_fn(size, |at, _| sources[at].sum_of_squares / df[at]);
        let expected = DMatrix::from_fn(size, size, |level, component| {
            if component < level || component == residual {
                return f64::from(component == residual);
            }
            let added = coefficients[component + 1][level + 1] - coefficients[component + 1][level];
            // A level's own coefficient is at least 1, which rounding can hide in huge counts.
            (added / df[level]).max(f64::from(component == level))
        });
        let mut inverse = DMatrix::identity(size, size);
        let is_solved = expected.solve_upper_triangular_mut(&mut inverse);
        debug_assert!(is_solved, "the diagonal is positive");
        Ok(Self { mean_squares, df, expected, inverse })
    }

    /// Row `level` of `expected` × `inverse` picks out that level's mean square. Without the
    /// level's own component, what is left of it weighs the finer mean squares.
    fn test(&self, level: usize) -> Option<FTest> {
        // In a balanced design one weight is 1, and rounding is all that the others hold.
        const ROUNDING: f64 = 1e-12;
        let part = |finer: usize| {
            let weight = -self.expected[(level, level)] * self.inverse[(level, finer)];
            if finer > level && weight.abs() > ROUNDING {
                weight * self.mean_squares[finer]
            } else {
                0.0
            }
        };
        let parts = DVector::from_fn(self.df.len(), |finer, _| part(finer));
        let df = (self.df[level], self.satterthwaite(&parts)?);
        FTest::new(self.mean_squares[level] / parts.sum(), df)
    }

    /// The total adds up `variances`, in which negative estimates are 0. It is thus a sum of
    /// the mean squares that those variances imply, and not of the observed ones.
    fn total_df(&self, variances: &DVector<f64>) -> Option<f64> {
        self.satterthwaite(&self.inverse.row_sum_tr().component_mul(&(&self.expected * variances)))
    }

    /// (Σ part)² / Σ (part² / df), for a positive sum with a part from each mean square.
    fn satterthwaite(&self, parts: &DVector<f64>) -> Option<f64> {
        let sum = Some(parts.sum()).filter(|&sum| sum > 0.0)?;
        ratio(1.0, parts.iter().zip(&self.df).map(|(part, df)| (part / sum).powi(2) / df).sum())
    }
}

impl fmt::Display for VarianceComponents {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |value: f64| significant(value, 4);
        let relative = |cv: Option<f64>| cv.map_or(UNDEFINED.into(), |cv| short(100.0 * cv) + "%");
        let df = |df: Option<f64>| {
            df.map_or(UNDEFINED.into(), |df| ((df * 100.0).round() / 100.0).to_string())
        };
        let is_negative = |row: &VarianceComponent| row.estimate < 0.0 && row.variance == 0.0;

        let mut table =
            Grid::new(["<source", "df", "variance", "share", "SD", "CV", "F", "against df", "p"]);
        for row in self.terms.iter().chain([&self.residual, &self.total]) {
            table.row([
                row.name.clone(),
                df(row.degrees_of_freedom),
                figure(row.variance) + if is_negative(row) { "*" } else { "" },
                percent(row.share),
                short(row.standard_deviation),
                relative(row.coefficient_of_variation),
                optional(row.test.map(|test| test.f)),
                df(row.test.map(|test| test.df.1)),
                optional(row.test.map(|test| test.p_value)),
            ]);
        }
        write!(out, "variance components about the mean {}\n\n{table}", figure(self.mean))?;
        if self.terms.iter().any(is_negative) {
            out.write_str("\n* a negative estimate, shown as 0")?;
        }

        let mut intervals = Grid::new(["<95% interval", "variance", "SD", "CV"]);
        for row in [&self.residual, &self.total] {
            let range = |show: &dyn Fn(f64) -> String| {
                row.interval
                    .map_or(UNDEFINED.into(), |(low, high)| show(low) + " to " + &show(high))
            };
            intervals.row([
                row.name.clone(),
                range(&figure),
                range(&|variance| short(variance.sqrt())),
                range(&|variance| relative(ratio(variance.sqrt(), self.mean.abs()))),
            ]);
        }
        write!(out, "\n\n{intervals}")
    }
}
