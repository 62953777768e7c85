//! Fisher's linear discriminant. This file holds the third layer: the fitted model.

mod accumulate;
mod block;
pub(crate) mod confusion;
mod factor;
pub(crate) mod features;
mod leave_one_out;
pub(crate) mod options;
mod predict;
mod report;
pub(crate) mod rule;
mod scaled;
pub(crate) mod scatter;
mod solve;
pub(crate) mod stepwise;
#[cfg(feature = "serde")]
mod stored;
mod table;
mod whitening;

pub use self::confusion::Confusion;
pub use self::features::Features;
pub use self::options::{Priors, Shrinkage};
pub use self::rule::Rule;
pub use self::scatter::Scatter;
pub use self::stepwise::WilksStep;

use nalgebra::{DMatrix, DVector};

use self::features::name_of;
use self::options::check_positive;
use self::solve::{Solution, solve};
use crate::error::{Error, Result, check_length};

/// Fisher's linear discriminant for classes labelled by `L`.
///
/// The leading axis w maximises wᵀ·Sb·w / wᵀ·Sw·w: the scatter between the classes against
/// that within them (see [`Scatter`]). A row goes to the class with the highest posterior
/// under normal classes with one pooled covariance, Sw / (N − K). Classes are sorted by
/// label, and priors are equal until [changed](Self::with_priors). `Display` prints a summary.
///
/// A well-posed problem gets the exact discriminant. Constant and dependent features get
/// weight 0 and are reported. Where the classes differ in a direction with no spread inside
/// them, the model uses that direction and [says so](Self::is_regularised).
///
/// ```
/// use condmean::{Lda, nalgebra::DMatrix};
///
/// let features = DMatrix::from_row_slice(4, 1, &[0.0, 1.0, 4.0, 5.0]);
/// let lda = Lda::fit(&features, &["short", "short", "tall", "tall"])?;
/// assert_eq!((lda.weights()[0], lda.cutoff()), (1.0, Some(2.5)));
/// assert_eq!(lda.predict_row(&[3.0])?, "tall");
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Lda<L> {
    scatter: Scatter<L>,
    shrinkage: Shrinkage,
    solution: Solution,
    classes: Vec<L>,
    weights: DVector<f64>,
    /// The length of the leading axis, which `weights` divides out.
    length: f64,
    priors: Vec<f64>,
    costs: Option<[f64; 2]>,
}

impl<L: Ord + Clone> Lda<L> {
    /// Fits `features`, one row for each individual, to `labels`, in one pass.
    ///
    /// # Errors
    /// Invalid [`Features`]; labels of another length; a variance beyond the range of
    /// `f64`; or [`Error::NoDiscriminant`] for one class, one row in every class, or equal
    /// class means.
    pub fn fit<'a>(features: impl Into<Features<'a>>, labels: &[L]) -> Result<Self>
    where
        L: Sync,
    {
        Self::fit_with(features, labels, Shrinkage::WhenNeeded)
    }

    /// [`fit`](Self::fit) with a chosen [`Shrinkage`], which has an example.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit), or a shrinkage outside 0 to 1.
    pub fn fit_with<'a>(
        features: impl Into<Features<'a>>,
        labels: &[L],
        shrinkage: Shrinkage,
    ) -> Result<Self>
    where
        L: Sync,
    {
        let mut scatter = Scatter::new();
        scatter.push(features, labels)?;
        Self::from_scatter(scatter, shrinkage)
    }

    /// Solves a [`Scatter`] gathered from chunks or summaries, which has an example.
    ///
    /// # Errors
    /// As for [`fit_with`](Self::fit_with).
    pub fn from_scatter(scatter: Scatter<L>, shrinkage: Shrinkage) -> Result<Self> {
        let solution = solve(&scatter, shrinkage)?;
        let classes: Vec<L> = scatter.classes.keys().cloned().collect();
        // Dividing by the largest entry first keeps the squares in range.
        let largest = solution.axes.column(0).amax();
        let mut weights = solution.axes.column(0) / largest;
        let length = largest * weights.normalize_mut();
        let priors = vec![1.0 / classes.len() as f64; classes.len()];
        Ok(Self { scatter, shrinkage, solution, classes, weights, length, priors, costs: None })
    }
}

impl<L> Lda<L> {
    /// The same fit under other priors. Cutoff and posteriors move; the axes do not.
    ///
    /// # Errors
    /// Given priors that are not one positive number for each class.
    ///
    /// ```
    /// use condmean::{Features, Lda, Priors};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &[0, 0, 1, 1])?;
    /// let wary = lda.with_priors(Priors::Given(vec![0.9, 0.1]))?;
    /// assert!((wary.cutoff().unwrap() - (2.5 + 9.0_f64.ln() / 8.0)).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn with_priors(&self, priors: Priors) -> Result<Self>
    where
        L: Clone,
    {
        let mut priors = match priors {
            Priors::Equal => vec![1.0; self.classes.len()],
            Priors::Proportional => {
                self.scatter.classes.values().map(|class| class.count).collect()
            }
            Priors::Given(priors) => priors,
        };
        check_positive("priors", &priors, self.classes.len())?;
        let total: f64 = priors.iter().sum();
        priors.iter_mut().for_each(|prior| *prior /= total);
        check_positive("priors", &priors, self.classes.len())?;
        Ok(Self { priors, ..self.clone() })
    }

    /// The same two-class fit, where `costs[k]` is the cost of misclassifying a member of
    /// class k. Predictions then minimise the expected cost; posteriors do not change.
    ///
    /// # Errors
    /// More than two classes, or a cost that is not positive.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &["fine", "fine", "ill", "ill"])?;
    /// assert_eq!(lda.predict_row(&[2.3])?, "fine");
    /// assert_eq!(lda.with_costs([1.0, 10.0])?.predict_row(&[2.3])?, "ill");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn with_costs(&self, costs: [f64; 2]) -> Result<Self>
    where
        L: Clone,
    {
        check_positive("costs", &costs, self.classes.len())?;
        Ok(Self { costs: Some(costs), ..self.clone() })
    }

    /// The labels, sorted. Everything that has one entry a class follows this order.
    #[must_use]
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// Each class's prior probability.
    #[must_use]
    pub fn priors(&self) -> &[f64] {
        &self.priors
    }

    /// The costs of [`with_costs`](Self::with_costs), if any were set.
    #[must_use]
    pub fn costs(&self) -> Option<[f64; 2]> {
        self.costs
    }

    /// The features' names.
    #[must_use]
    pub fn feature_names(&self) -> Vec<String> {
        (0..self.weights.len()).map(|feature| name_of(&self.scatter.names, feature)).collect()
    }

    /// The class sizes, class means, Sw and Sb of the training rows.
    #[must_use]
    pub fn scatter(&self) -> &Scatter<L> {
        &self.scatter
    }

    /// The leading axis at unit length, in the features' units.
    #[must_use]
    pub fn weights(&self) -> &DVector<f64> {
        &self.weights
    }

    /// With two classes, the number that `weights`·x must exceed for the later label.
    /// It is the midpoint of the class means, moved by the priors and costs. With more
    /// classes there is none.
    #[must_use]
    pub fn cutoff(&self) -> Option<f64> {
        let (&[earlier, later], 2) = (self.solution.centres.as_slice(), self.classes.len()) else {
            return None;
        };
        let means = self.scatter.class_means();
        let midpoint = means.column_iter().map(|mean| mean[0].midpoint(mean[1]));
        let midpoint: f64 = midpoint.zip(&self.weights).map(|(mean, weight)| mean * weight).sum();
        Some(midpoint + (self.log_stake(0) - self.log_stake(1)) / (later - earlier) / self.length)
    }

    /// ln(prior × cost): what a class adds to its log-likelihood in a decision.
    fn log_stake(&self, class: usize) -> f64 {
        self.priors[class].ln() + self.costs.map_or(0.0, |costs| costs[class].ln())
    }

    /// The discriminant axes: one row a feature and one column an axis, min(K − 1, rank) of
    /// them, by falling eigenvalue.
    ///
    /// Each has unit pooled within-class variance. Its sign puts the last class above the
    /// first; if those two coincide, the latest class that does not. An axis of eigenvalue
    /// 0 is arbitrary, and affects no prediction.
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

    /// The features that, alone or with others, separate classes with no spread inside
    /// them. Each such direction is given 10⁻⁸ of its between-class scatter as its spread,
    /// so it decides wherever it can. Check that it does not leak the label.
    #[must_use]
    pub fn separators(&self) -> &[usize] {
        &self.solution.diagnosis.separators
    }

    /// The features that never vary. Their weight is 0.
    #[must_use]
    pub fn constant_features(&self) -> &[usize] {
        &self.solution.diagnosis.constant
    }

    /// The features that are combinations of others. Their weight is 0.
    #[must_use]
    pub fn dependent_features(&self) -> &[usize] {
        &self.solution.diagnosis.dependent
    }

    /// The rank of Sw, at the precision of the input type.
    #[must_use]
    pub fn rank(&self) -> usize {
        self.solution.diagnosis.rank
    }

    /// Checks `features` against the fitted ones, and returns the number of rows.
    pub(crate) fn check(&self, features: &Features<'_>) -> Result<usize> {
        self.scatter.schema().check(features.schema())?;
        features.validate()
    }

    /// The position of each row's label among the classes; any for a row of frequency 0.
    pub(crate) fn class_indexes(&self, features: &Features<'_>, labels: &[L]) -> Result<Vec<usize>>
    where
        L: Ord,
    {
        check_length("labels", labels.len(), self.check(features)?)?;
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
