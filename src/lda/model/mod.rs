//! The fitted model: how it is made, what it predicts, and how it describes itself.

// The reference lists the methods in this order.
mod fit;

pub(super) mod predict;

pub(super) mod decision;
pub(super) mod rule;

mod choice;
mod posteriors;
pub(super) mod projection;
pub(super) mod report;

use std::fmt::Debug;

use nalgebra::{DMatrix, DVector};

use crate::base::error::{Error, Result, check_length};
use crate::input::AsLabel;
use crate::input::table::Table;
use crate::lda::input::encoding::Unusual;
use crate::lda::input::features::Features;
use crate::lda::scatter::Scatter;
use crate::lda::solve::Solution;
use crate::lda::solve::shrinkage::Shrinkage;

/// An error lists at most this many labels.
pub(super) const MOST_NAMED: usize = 10;

/// Fisher's linear discriminant for classes labelled by `L`.
///
/// The leading axis w maximises wᵀ·Sb·w / wᵀ·Sw·w: the scatter between the classes against
/// that within them (see [`Scatter`]). A row goes to the class with the highest posterior
/// under normal classes with one pooled covariance, Sw / (N − K). Classes are sorted by
/// label, and priors are equal until [changed](Self::with_priors). `Display` prints a summary.
///
/// With enough rows the fit is *exact*: it uses that covariance as it is. The fewer the rows per
/// feature, the more the covariance is [shrunk](Shrinkage::WhenNeeded). Constant and dependent features
/// do no harm, and are reported. Where the classes differ in a direction with no spread inside them,
/// the model uses that direction and [says so](Self::is_regularised).
///
/// ```
/// let heights = vec![[0.0], [1.0], [4.0], [5.0]];
/// let lda = condmean::Lda::fit(&heights, &["short", "short", "tall", "tall"])?;
/// assert_eq!((lda.weights()[0], lda.cutoff()), (1.0, Some(2.5)));
/// assert_eq!(lda.predict_row(&[3.0])?, "tall");
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[doc(alias("LinearDiscriminantAnalysis", "Fisher", "classifier"))]
pub struct Lda<L> {
    pub(super) scatter: Scatter<L>,
    /// The setting that the caller chose, which leave-one-out uses again in each refit.
    pub(super) shrinkage: Shrinkage,
    pub(super) solution: Solution,
    pub(super) classes: Vec<L>,
    pub(super) weights: DVector<f64>,
    /// The length of the leading axis, which `weights` divides out.
    pub(super) length: f64,
    pub(super) priors: Vec<f64>,
    pub(super) costs: Option<[f64; 2]>,
    /// The cutoff of [`Lda::with_cutoff`], which overrides that of the priors and costs.
    pub(super) set_cutoff: Option<f64>,
}

impl<L> Lda<L> {
    /// The features' names.
    #[must_use]
    pub fn feature_names(&self) -> Vec<String> {
        (0..self.weights.len()).map(|feature| self.scatter.schema.name(feature)).collect()
    }

    /// The columns that the model needs. Those of a [table](Table::features) may have several features.
    #[must_use]
    pub fn column_names(&self) -> Vec<String> {
        let schema = &self.scatter.schema;
        (0..schema.columns().len()).map(|column| schema.column_name(column)).collect()
    }

    /// The rows of `table` that have a missing value in any of the model's columns. [`Table::features`] says how
    /// they are scored, and has an example.
    ///
    /// # Errors
    /// A column is absent, or its labels cannot match the fitted ones.
    #[doc(alias = "missing")]
    pub fn rows_with_gaps(&self, table: &Table) -> Result<Vec<usize>> {
        self.scatter.schema.unusual_rows(table, Unusual::Missing)
    }

    /// [`rows_with_gaps`](Self::rows_with_gaps) for labels that the fit never saw, with the same errors.
    pub fn rows_with_new_labels(&self, table: &Table) -> Result<Vec<usize>> {
        self.scatter.schema.unusual_rows(table, Unusual::NewLabel)
    }

    /// The class sizes, class means, Sw and Sb of the training rows.
    #[must_use]
    pub fn scatter(&self) -> &Scatter<L> {
        &self.scatter
    }

    /// The discriminant axes: one row a feature and one column an axis, at most K − 1 of
    /// them, by falling eigenvalue.
    ///
    /// Each has unit pooled within-class variance, after any shrinkage. With two classes, its sign puts
    /// the [positive](Self::with_positive) one above the other. With more, it puts the last class above
    /// the first, skipping any class whose mean coincides with the first's on that axis. An axis of
    /// eigenvalue 0 is arbitrary, and affects no prediction.
    #[must_use]
    pub fn axes(&self) -> &DMatrix<f64> {
        &self.solution.axes
    }

    /// The class means on the axes: one row a class and one column an axis.
    #[must_use]
    pub fn centres(&self) -> DMatrix<f64> {
        self.solution.centres.transpose()
    }

    /// Each axis's scatter between the classes over that within them, in falling order.
    #[must_use]
    pub fn eigenvalues(&self) -> &[f64] {
        &self.solution.eigenvalues
    }

    /// Whether the model departs from the plain pooled covariance, by
    /// [`shrinkage`](Self::shrinkage) or for [`separators`](Self::separators).
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// // A perfect separator, an ordinary feature, twice that feature, and a constant.
    /// let rows = [[0., 1., 2., 7.], [0., 2., 4., 7.], [0., 3., 6., 7.], [1., 1., 2., 7.], [1., 4., 8., 7.]];
    /// let lda = Lda::fit(Features::row_major(rows.as_flattened(), 4), &[0, 0, 0, 1, 1])?;
    /// assert!(lda.is_regularised() && lda.shrinkage() == 0.0 && lda.rank() == 1);
    /// assert_eq!([lda.separators(), lda.dependent_features(), lda.constant_features()], [[0], [2], [3]]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn is_regularised(&self) -> bool {
        self.shrinkage() > 0.0 || !self.separators().is_empty()
    }

    /// The γ of [`Shrinkage`] that was used.
    #[must_use]
    pub fn shrinkage(&self) -> f64 {
        self.solution.diagnosis.shrinkage
    }

    /// What the log-likelihoods are multiplied by in posteriors and decisions: 1 for an exact fit.
    ///
    /// With few rows per feature, the classes look further apart than they are, and plain posteriors would
    /// be near 0 or 1 even where they are wrong. Let S be the pooled covariance, H the inverse of the
    /// shrunk one, n = N − K and t = (1 − γ)·tr(S·H). For two classes of n₁ and n₂ rows, let d be the
    /// difference of their means, and w = H·d. The factor is
    ///
    /// (w·d − (1/n₁ + 1/n₂)·tr(S·H) / (1 − t/n))·(1 − t/n)² / wᵀ·S·w.
    ///
    /// The numerator and the denominator are each summed over the pairs of classes with weights n₁·n₂, and
    /// the difference is kept above 1% of w·d. [`Shrinkage::WhenNeeded`] raises the factor to the
    /// power of the scarcity f, so that it fades with the shrinkage. Under equal priors and costs it
    /// changes no prediction.
    ///
    /// The noise in a class's mean also adds tr(S·H) / (1 − t/n) / nₖ to its squared distance from
    /// any row. With many features, every row would go to the largest class. So a shrunk model
    /// subtracts f times that amount, as a bias correction.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let rows = [[0., 1., 5., 2.], [2., 3., 1., 1.], [1., 4., 4., 0.], [3., 2., 2., 4.]];
    /// let lda = Lda::fit(Features::row_major(rows.as_flattened(), 4), &[0, 0, 1, 1])?;
    /// assert!(lda.shrinkage() > 0.0 && lda.calibration() < 1.0);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn calibration(&self) -> f64 {
        self.solution.calibration
    }

    /// The features that, alone or with others, separate classes with no spread inside them. Each
    /// such direction is given 10⁻⁸ of its between-class scatter as its spread, so it dominates the
    /// other features. In a shrunk model, a separating combination of features has the spread that
    /// shrinkage gives it. Check that a separator does not leak the label.
    #[must_use]
    pub fn separators(&self) -> &[usize] {
        &self.solution.diagnosis.separators
    }

    /// The features that never vary. Their weight is 0.
    #[must_use]
    pub fn constant_features(&self) -> &[usize] {
        &self.solution.diagnosis.constant
    }

    /// The features that are linear combinations of others, up to the rounding of values written to a file.
    ///
    /// A feature is regressed, within the classes, on those already taken. It is dependent if its
    /// residual sum of squares is under 10⁻⁶ of the scatter of the regression's largest term, itself
    /// included, unless its F-to-enter has p < 0.001. Measuring against the largest term gives a total
    /// and its parts the same rank in any order of the columns. Under `Shrinkage::Fixed(0.0)` a
    /// combination must hold to the precision of the input type. With fewer rows than features, only
    /// copies count.
    ///
    /// An exact model gives these features weight 0. A shrunk one spreads the weight over a
    /// combination's features, and equally over copies.
    #[must_use]
    pub fn dependent_features(&self) -> &[usize] {
        &self.solution.diagnosis.dependent
    }

    /// The rank of Sw, by the rule of [`dependent_features`](Self::dependent_features).
    #[must_use]
    pub fn rank(&self) -> usize {
        self.solution.diagnosis.rank
    }

    /// `features` arranged to match the fitted ones, or an error that says how they differ.
    pub(crate) fn arrange<'a>(&self, features: Features<'a>) -> Result<Features<'a>> {
        features.arranged_for(&self.scatter.schema, self.scatter.choice.as_deref())
    }

    /// The position of each row's label among the classes. A row of frequency 0 may have an unknown
    /// label, and then gets 0.
    pub(crate) fn class_indexes(&self, features: &Features<'_>, labels: &[L]) -> Result<Vec<usize>>
    where
        L: Ord,
    {
        check_length("labels", labels.len(), features.validate()?)?;
        let index = |(row, label): (usize, &L)| match self.classes.binary_search(label) {
            Ok(class) => Ok(class),
            Err(_) if features.frequency(row) == 0.0 => Ok(0),
            Err(_) => Err(Error::invalid(
                "labels",
                format!("row index {row} has a class that the model lacks"),
            )),
        };
        labels.iter().enumerate().map(index).collect()
    }
}

/// The position of the first of `labels` that is `class`, or an error that names the known classes.
pub(super) fn find_class<L: AsLabel<Q>, Q: PartialEq + Debug + ?Sized>(
    labels: &[L],
    class: &Q,
) -> Result<usize> {
    labels.iter().position(|label| label.as_label() == class).ok_or_else(|| {
        let mut known = Vec::new();
        for label in labels.iter().map(L::as_label) {
            if known.len() < MOST_NAMED && !known.contains(&label) {
                known.push(label);
            }
        }
        Error::invalid("class", format!("no row is {class:?}; the labels include {known:?}"))
    })
}
