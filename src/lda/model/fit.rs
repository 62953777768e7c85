//! Fitting a model, and its main results: the classes, the weights and the cutoff.

use nalgebra::DVector;

use super::Lda;
use crate::base::error::Result;
use crate::lda::input::features::Features;
use crate::lda::scatter::Scatter;
use crate::lda::solve::shrinkage::Shrinkage;
use crate::lda::solve::{Solution, solve};

impl<L: Ord + Clone> Lda<L> {
    /// Fits `features`, one row for each individual, to `labels`, in one pass.
    ///
    /// The priors are equal, whatever the sizes of the classes: [`with_priors`](Self::with_priors) gives
    /// those of R and scikit-learn. With more than three features and fewer than about 15 rows per
    /// feature, the covariance is [shrunk](Shrinkage::WhenNeeded).
    ///
    /// # Errors
    /// Invalid [`Features`]; labels of another length; a variance beyond the range of
    /// `f64`; a [`Scatter`] that is too large; or [`NoDiscriminant`](crate::Error::NoDiscriminant) for one class, one
    /// row in every class, or equal class means.
    pub fn fit<'a>(features: impl Into<Features<'a>>, labels: &[L]) -> Result<Self>
    where
        L: Sync,
    {
        Self::fit_with(features, labels, Shrinkage::WhenNeeded)
    }

    /// [`fit`](Self::fit) with a chosen shrinkage. See [`Shrinkage`] for an example.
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

    /// Fits the rows that `scatter` has gathered from chunks or summaries. See [`Scatter`] for an example.
    ///
    /// # Errors
    /// As for [`fit_with`](Self::fit_with).
    pub fn from_scatter(scatter: Scatter<L>, shrinkage: Shrinkage) -> Result<Self> {
        let solution = solve(&scatter, shrinkage)?;
        Ok(Self::from_solution(scatter, shrinkage, solution))
    }

    pub(crate) fn from_solution(
        scatter: Scatter<L>,
        shrinkage: Shrinkage,
        solution: Solution,
    ) -> Self {
        let classes: Vec<L> = scatter.classes.keys().cloned().collect();
        // Dividing by the largest entry first keeps the squares in range.
        let largest = solution.axes.column(0).amax();
        let mut weights = solution.axes.column(0) / largest;
        let length = largest * weights.normalize_mut();
        let priors = vec![1.0 / classes.len() as f64; classes.len()];

        Self {
            scatter,
            shrinkage,
            solution,
            classes,
            weights,
            length,
            priors,
            costs: None,
            set_cutoff: None,
        }
    }
}

impl<L> Lda<L> {
    /// The leading axis at unit length, in the features' units. With two classes it points towards the
    /// [positive](Self::with_positive) one.
    #[must_use]
    #[doc(alias("coefficients", "coef"))]
    pub fn weights(&self) -> &DVector<f64> {
        &self.weights
    }

    /// With two classes, the number that `weights`·x must exceed for the
    /// [positive class](Self::with_positive).
    /// Unless it was [set](Self::with_cutoff), it is the midpoint of the class means, moved by
    /// the priors and costs, and by any bias correction for a [small class](Self::calibration). With
    /// more classes there is none.
    #[must_use]
    #[doc(alias("threshold", "intercept"))]
    pub fn cutoff(&self) -> Option<f64> {
        self.set_cutoff.or_else(|| self.bayes_cutoff())
    }

    /// The labels, sorted. Everything that has one entry a class follows this order.
    #[must_use]
    pub fn classes(&self) -> &[L] {
        &self.classes
    }
}
