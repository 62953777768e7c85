//! The variance components of a design, and their report.

use std::fmt;
use std::ops::Range;

use super::equations::{Equations, chi_squared_interval};
use crate::base::error::{Error, Result};
use crate::base::f_test::FTest;
use crate::base::real::ratio;
use crate::base::text::{TextTable, UNDEFINED, figure, optional, percent, significant};

/// The variance that each source of random variation adds to one measurement. Nested groups give
/// it through [`variance_components`](crate::VarianceDecomposition::variance_components), and two
/// crossed factors through [`crossed`](Self::crossed). `Display` prints a precision report.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[doc(alias("random effects", "gauge R&R", "repeatability"))]
pub struct VarianceComponents {
    mean: f64,
    pub(super) terms: Vec<VarianceComponent>,
    residual: VarianceComponent,
    pub(super) reproducibility: Option<VarianceComponent>,
    pub(super) gauge: Option<VarianceComponent>,
    pub(super) total: VarianceComponent,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) variances: Vec<f64>,
}

/// One row of [`VarianceComponents`]: a term, the residual, or a sum of those.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct VarianceComponent {
    /// A character's name, an interaction's such as `part × operator`, `residual`,
    /// `reproducibility`, `gauge R&R` or `total`.
    pub name: String,
    /// In a nested design, the character in whose groups this one is nested.
    pub within: Option<String>,
    /// As in the ANOVA. Among the rows that are sums, only the total of a nested design has them, if it
    /// is positive, by Satterthwaite's approximation.
    pub degrees_of_freedom: Option<f64>,
    /// The unbiased estimate, which can be negative. A sum adds up those of its components.
    pub estimate: f64,
    /// The estimate, or 0 if that is negative. A sum adds up those of its components.
    pub variance: f64,
    /// The variance over the total variance, unless that is 0.
    pub share: Option<f64>,
    /// The square root of the variance.
    pub standard_deviation: f64,
    /// The standard deviation over that of the total, unless that is 0: the square root of `share`.
    /// This is a gauge study's "% study variation", to which AIAG's limits of 10% and 30% apply.
    pub study_variation: Option<f64>,
    /// The standard deviation over the absolute value of the mean, unless that is 0.
    pub coefficient_of_variation: Option<f64>,
    /// For a term, the test that its component is 0: its mean square over the sum of later
    /// ones that would then have the same expected value, if that sum is positive.
    pub test: Option<FTest>,
    /// For the residual and the sums, the 95% confidence interval of the variance, unless the
    /// mean squares behind it are 0.
    ///
    /// For the residual and a nested design's total, it is df × variance over the 97.5% and the
    /// 2.5% points of χ². A sum of a crossed design joins the χ² intervals of its mean squares by
    /// the method of variance estimates recovery (MOVER).
    pub interval: Option<(f64, f64)>,
}

impl VarianceComponents {
    /// The variance of each term, then the residual variance. None is negative.
    #[must_use]
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// A row for each character, and for the interaction of crossed ones.
    #[must_use]
    pub fn terms(&self) -> &[VarianceComponent] {
        &self.terms
    }

    /// The variation within the finest groups: the repeatability of a laboratory or a gauge.
    #[must_use]
    pub fn residual(&self) -> &VarianceComponent {
        &self.residual
    }

    /// In a crossed design, the variation between operators who measure one part: the operator's
    /// component plus the interaction's.
    #[must_use]
    pub fn reproducibility(&self) -> Option<&VarianceComponent> {
        self.reproducibility.as_ref()
    }

    /// In a crossed design, repeatability plus reproducibility (gauge R&R): all the variation
    /// that comes from measuring.
    #[must_use]
    pub fn gauge(&self) -> Option<&VarianceComponent> {
        self.gauge.as_ref()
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

    /// Solves the equations of the terms with these `names` and the residual. The total is left
    /// without an interval, whose method depends on the design.
    pub(super) fn solve(mean: f64, names: &[String], equations: &Equations) -> Result<Self> {
        let estimates = equations.estimates();
        let variances = Vec::from_iter(estimates.iter().map(|estimate| estimate.max(0.0)));
        let total: f64 = variances.iter().sum();
        if !(total + estimates.sum()).is_finite() {
            return Err(Error::Overflow { what: "a variance component".into() });
        }
        let row = |name: &str, source: usize| VarianceComponent {
            degrees_of_freedom: Some(equations.df[source]),
            ..VarianceComponent::new(name, estimates[source], variances[source], total, mean)
        };
        let term =
            |term| VarianceComponent { test: equations.test(term), ..row(&names[term], term) };
        let mut residual = row("residual", names.len());
        if residual.variance > 0.0 {
            residual.interval = chi_squared_interval(residual.variance, equations.df[names.len()]);
        }
        Ok(Self {
            mean,
            terms: (0..names.len()).map(term).collect(),
            residual,
            reproducibility: None,
            gauge: None,
            total: VarianceComponent::new("total", estimates.sum(), total, total, mean),
            variances,
        })
    }

    /// The row that adds up some `components`, with its interval. `df` is as for
    /// [`Equations::interval_of_sum`].
    pub(super) fn sum(
        &self,
        name: &str,
        components: Range<usize>,
        equations: &Equations,
        df: &[f64],
    ) -> VarianceComponent {
        let estimate = equations.estimates().rows_range(components.clone()).sum();
        let variance: f64 = self.variances[components.clone()].iter().sum();
        // The interval surrounds the estimate, and negative components put the variance above that.
        let interval =
            equations.interval_of_sum(components, df).map(|(low, high)| (low, high.max(variance)));
        let row = VarianceComponent::new(name, estimate, variance, self.total.variance, self.mean);
        VarianceComponent { interval, ..row }
    }
}

impl VarianceComponent {
    fn new(name: &str, estimate: f64, variance: f64, total: f64, mean: f64) -> Self {
        Self {
            name: name.into(),
            within: None,
            degrees_of_freedom: None,
            estimate,
            variance,
            share: ratio(variance, total),
            standard_deviation: variance.sqrt(),
            study_variation: ratio(variance, total).map(f64::sqrt),
            coefficient_of_variation: ratio(variance.sqrt(), mean.abs()),
            test: None,
            interval: None,
        }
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

        let mut table = TextTable::new([
            "<source",
            "df",
            "variance",
            "share",
            "SD",
            "of total SD",
            "CV",
            "F",
            "against df",
            "p",
        ]);
        let cells = |row: &VarianceComponent| {
            [
                row.within
                    .iter()
                    .fold(row.name.clone(), |name, coarser| name + " within " + coarser),
                df(row.degrees_of_freedom),
                figure(row.variance) + if is_negative(row) { "*" } else { "" },
                percent(row.share),
                short(row.standard_deviation),
                percent(row.study_variation),
                relative(row.coefficient_of_variation),
                optional(row.test.map(|test| test.f)),
                df(row.test.map(|test| test.df.1)),
                optional(row.test.map(|test| test.p_value)),
            ]
        };
        for row in self.terms.iter().chain([&self.residual, &self.total]) {
            table.row(cells(row));
        }
        // A gauge study goes on to the figures that it is judged by.
        let mut summary = vec![self.residual.clone()];
        if let (Some(reproducibility), Some(gauge)) = (&self.reproducibility, &self.gauge) {
            summary[0].name = "repeatability".into();
            summary.extend([reproducibility.clone(), gauge.clone()]);
            table.row([""]);
            for row in &summary {
                table.row(cells(row));
            }
        }
        write!(out, "variance components about the mean {}\n\n{table}", figure(self.mean))?;
        if self.terms.iter().any(is_negative) {
            out.write_str("\n* a negative estimate, shown as 0")?;
        }
        if let Some(fraction) = self.gauge.as_ref().and_then(|gauge| gauge.study_variation) {
            let fraction = percent(Some(fraction));
            write!(
                out,
                "\nGauge R&R is {fraction} of the total SD. AIAG accepts under 10%, and rejects over 30%."
            )?;
        }
        if self.gauge.is_some() && self.terms.len() == 2 {
            out.write_str(
                "\nWith one reading in each cell, the interaction is part of the residual.",
            )?;
        }
        if self.terms.iter().any(|term| term.test.is_none()) {
            out.write_str("\nA term has no test if the cells are too unequal, or its error term is not positive.")?;
        }

        let mut intervals = TextTable::new(["<95% interval", "variance", "SD", "CV"]);
        for row in summary.iter().chain([&self.total]) {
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
