//! Statistics that describe a fitted discriminant.

use std::fmt;

use nalgebra::DMatrix;

use super::Lda;
use crate::base::f_test::FTest;
use crate::base::real::ratio;
use crate::base::text::{TextTable, exact, figure, optional, percent, printable};
use crate::lda::solve::wilks::{exact_eigenvalues, rao_test};

/// The summary shows this many axes' coefficients.
const SHOWN_AXES: usize = 3;

/// Wilks' test that the class means differ on neither a given axis nor any later one.
/// See [`Lda::axis_tests`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct AxisTest {
    /// Π 1 / (1 + λ) over those axes.
    pub lambda: f64,
    /// Rao's F test of it.
    pub test: FTest,
}

impl<L> Lda<L> {
    /// Each axis's proportion of the trace, λ / Σλ.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &[0, 0, 1, 1])?;
    /// let close = |a: f64, b: f64| (a - b).abs() < 1e-12;
    /// assert_eq!(lda.eigenvalue_shares(), [1.0]);
    /// assert!(close(lda.canonical_correlations()[0].powi(2), 16.0 / 17.0));
    /// assert!(close(lda.wilks_lambda().unwrap(), 1.0 / 17.0));
    /// assert!(close(lda.wilks_test().unwrap().f, 32.0));
    /// assert!(close(lda.standardized_coefficients()[(0, 0)], 1.0));
    /// assert!(close(lda.structure_coefficients()[(0, 0)].unwrap(), 1.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn eigenvalue_shares(&self) -> Vec<f64> {
        let total: f64 = self.eigenvalues().iter().sum();
        self.eigenvalues().iter().map(|eigenvalue| eigenvalue / total).collect()
    }

    /// Each axis's correlation with the classes, √(λ / (1 + λ)).
    #[must_use]
    pub fn canonical_correlations(&self) -> Vec<f64> {
        self.eigenvalues()
            .iter()
            .map(|eigenvalue| (eigenvalue / (1.0 + eigenvalue)).sqrt())
            .collect()
    }

    /// Wilks' Λ = det Sw / det(Sw + Sb) = Π 1 / (1 + λ), for the eigenvalues of the exact
    /// discriminant, whatever the shrinkage. `None` if there are [separators](Self::separators), or too
    /// few rows for an exact fit.
    #[must_use]
    pub fn wilks_lambda(&self) -> Option<f64> {
        self.exact_eigenvalues().map(|eigenvalues| (-log_inverse_lambda(&eigenvalues)).exp())
    }

    /// Rao's F test that all class means are equal. `None` without a [lambda](Self::wilks_lambda), for
    /// rows in [clusters](crate::Features::clusters), which are not independent, and for columns that
    /// were [chosen](Self::stepwise).
    ///
    /// With p the [`rank`](Self::rank), q = K − 1 and s = √((p²q² − 4) / (p² + q² − 5)), or 1
    /// where that is undefined, F = (Λ^(−1/s) − 1)·d₂/d₁ on d₁ = p·q and
    /// d₂ = s·(N − K − (p − q + 1)/2) − d₁/2 + 1 degrees of freedom.
    #[must_use]
    #[doc(alias = "MANOVA")]
    pub fn wilks_test(&self) -> Option<FTest> {
        self.axis_tests().first().map(|first| first.test)
    }

    /// Sequential tests of dimensionality: for each axis, Wilks' test of it and all later ones
    /// together. Keep the axes before the first test that is not significant. Empty where there is no
    /// Wilks test.
    ///
    /// After k axes the test is [`wilks_test`](Self::wilks_test) with p − k and q − k.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// // Three classes that lie nearly on one line.
    /// let rows = [[0., 0.], [1., 2.], [2., 1.], [9., 2.], [10., 0.], [11., 2.], [19., 1.], [20., 2.], [21., 0.]];
    /// let lda = Lda::fit(Features::row_major(rows.as_flattened(), 2), &[0, 0, 0, 1, 1, 1, 2, 2, 2])?;
    /// let tests = lda.axis_tests();
    /// assert!(tests[0].test.p_value < 0.001 && tests[1].test.p_value > 0.5);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn axis_tests(&self) -> Vec<AxisTest> {
        let eigenvalues = self.scatter.is_testable().then(|| self.exact_eigenvalues()).flatten();
        let eigenvalues = eigenvalues.unwrap_or_default();
        let from_axis = |axis: usize| {
            let log = log_inverse_lambda(&eigenvalues[axis..]);
            let features = self.rank() as f64 - axis as f64;
            let contrasts = (self.classes.len() - 1 - axis) as f64;
            let test = rao_test(log, features, contrasts, self.scatter.degrees_of_freedom())?;
            Some(AxisTest { lambda: (-log).exp(), test })
        };
        (0..eigenvalues.len()).map_while(from_axis).collect()
    }

    fn exact_eigenvalues(&self) -> Option<Vec<f64>> {
        if !self.is_regularised() {
            return Some(self.eigenvalues().to_vec());
        }
        let has_spare_rows = (self.rank() as f64) < self.scatter.degrees_of_freedom();
        has_spare_rows.then(|| exact_eigenvalues(&self.scatter))?
    }

    /// The [`axes`](Self::axes) times each feature's pooled within-class standard deviation,
    /// so that features in different units compare.
    #[must_use]
    pub fn standardized_coefficients(&self) -> DMatrix<f64> {
        let within = self.scatter.within.diagonal();
        let df = self.scatter.degrees_of_freedom();
        self.axes().map_with_location(|feature, _, weight| weight * (within[feature] / df).sqrt())
    }

    /// Each feature's (row) pooled within-class correlation with each axis (column); `None`
    /// where either has no spread within the classes.
    #[must_use]
    pub fn structure_coefficients(&self) -> DMatrix<Option<f64>> {
        let products = self.scatter.within.times(self.axes());
        let within = self.scatter.within.diagonal();
        let spreads: Vec<f64> = (0..products.ncols())
            .map(|axis| products.column(axis).dot(&self.axes().column(axis)).sqrt())
            .collect();
        products.map_with_location(|feature, axis, product| {
            let spread = within[feature].sqrt() * spreads[axis];
            let correlation = ratio(product, spread)
                .filter(|_| self.constant_features().binary_search(&feature).is_err());
            correlation.map(|correlation| correlation.clamp(-1.0, 1.0))
        })
    }

    fn write_notes(&self, out: &mut fmt::Formatter<'_>, tests: &[AxisTest]) -> fmt::Result {
        let names = self.feature_names();
        let dependent = if self.shrinkage() > 0.0 {
            "dependent on others"
        } else {
            "dependent on others, weight 0"
        };
        for (note, features) in [
            ("constant, weight 0", self.constant_features()),
            (dependent, self.dependent_features()),
            ("regularised for a perfect separator", self.separators()),
        ] {
            let names: Vec<_> =
                features.iter().map(|&feature| printable(&names[feature])).collect();
            if !names.is_empty() {
                write!(out, "\n{note}: {}", names.join(", "))?;
            }
        }
        if self.shrinkage() > 0.0 {
            let [amount, factor] = [self.shrinkage(), self.calibration()].map(figure);
            write!(out, "\nregularised by shrinkage {amount}; log-likelihoods times {factor}")?;
        }
        if let Some(lambda) = tests.first().map(|all| all.lambda).or_else(|| self.wilks_lambda()) {
            write!(out, "\nWilks' lambda {}", figure(lambda))?;
            tests.first().map_or(Ok(()), |all| write!(out, "; {}", all.test))?;
        }
        if let Some(clusters) = self.scatter.cluster_count {
            write!(out, "\nno F tests, since the rows come in {clusters} clusters")?;
        }
        if let Some(choice) = &self.scatter.choice {
            let chosen = choice.columns.len();
            let all = choice.candidates.columns().len();
            write!(out, "\nno F tests, since {chosen} of {all} columns were chosen")?;
        }
        if let (Some([earlier, later]), None) = (self.costs, self.set_cutoff) {
            write!(
                out,
                "\ncosts of misclassifying each class {} and {}",
                exact(earlier),
                exact(later)
            )?;
        }
        Ok(())
    }
}

/// −ln Λ of the axes with these eigenvalues.
fn log_inverse_lambda(eigenvalues: &[f64]) -> f64 {
    eigenvalues.iter().map(|eigenvalue| eigenvalue.ln_1p()).sum()
}

impl<L: fmt::Display> fmt::Display for Lda<L> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.scatter.row_count;
        let classes = self.classes.len();
        let features = self.weights.len();
        write!(out, "{rows} rows, {classes} classes, {features} features of rank {}", self.rank())?;
        let tests = self.axis_tests();
        self.write_notes(out, &tests)?;
        if let Some(cutoff) = self.cutoff() {
            let positive = printable(&self.classes[self.positive()].to_string());
            write!(out, "\ncutoff {}, above which the class is {positive}", figure(cutoff))?;
        }
        let shown = 0..self.eigenvalues().len().min(SHOWN_AXES);
        let titles = |first: &[&str], each: &[&str]| -> Vec<String> {
            let numbered = shown
                .clone()
                .flat_map(|axis| each.iter().map(move |title| format!("{title} {}", axis + 1)));
            first.iter().copied().map(String::from).chain(numbered).collect()
        };

        let mut classes = TextTable::new(titles(&["<class", "rows", "prior"], &["centre"]));
        for (class, (label, size)) in self.scatter.class_sizes().enumerate() {
            let centre = shown.clone().map(|axis| figure(self.solution.centres[(axis, class)]));
            classes.row(
                [label.to_string(), size.to_string(), percent(Some(self.priors[class]))]
                    .into_iter()
                    .chain(centre),
            );
        }

        let columns = ["axis", "eigenvalue", "share", "correlation", "lambda from here", "F", "p"];
        let columns = &columns[..if tests.len() > 1 { 7 } else { 4 }];
        let mut axes = TextTable::new(columns);
        let shares = self.eigenvalue_shares();
        let correlations = self.canonical_correlations();
        for (axis, &eigenvalue) in self.eigenvalues().iter().enumerate() {
            let test = tests.get(axis);
            let cells = [
                (axis + 1).to_string(),
                figure(eigenvalue),
                percent(Some(shares[axis])),
                figure(correlations[axis]),
                optional(test.map(|from_here| from_here.lambda)),
                optional(test.map(|from_here| from_here.test.f)),
                optional(test.map(|from_here| from_here.test.p_value)),
            ];
            axes.row(&cells[..columns.len()]);
        }

        let mut features =
            TextTable::new(titles(&["<feature", "weight"], &["standardized", "structure"]));
        let standardized = self.standardized_coefficients();
        let structure = self.structure_coefficients();
        for (feature, name) in self.feature_names().into_iter().enumerate() {
            let pair = |axis| {
                [figure(standardized[(feature, axis)]), optional(structure[(feature, axis)])]
            };
            features.row(
                [name, figure(self.weights[feature])]
                    .into_iter()
                    .chain(shown.clone().flat_map(pair)),
            );
        }
        write!(out, "\n\n{classes}\n\n{axes}\n\n{features}")
    }
}
