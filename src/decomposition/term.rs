//! One term of a decomposition, with its in-sample and leave-one-out R².

/// What one character adds to a [`VarianceDecomposition`](crate::VarianceDecomposition),
/// after those before it.
///
/// A share is an R²: a fraction of the total variance V. It is `None` when V is 0.
///
/// ```
/// use condmean::{Character, VarianceDecomposition};
///
/// let id = Character::new("id", [1, 2, 3, 4])?;
/// let parts = VarianceDecomposition::new(&[1.0, 3.0, 5.0, 7.0], &[id])?;
/// let term = &parts.terms()[0];
/// // An identifier explains everything in sample, and nothing held out.
/// assert_eq!((term.cumulative_share(), term.remainder_share()), (Some(1.0), Some(0.0)));
/// assert!(term.held_out_share().unwrap() < 0.0);
/// assert_eq!((term.class_count(), term.degrees_of_freedom()), (4, 3));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Term {
    pub(super) name: String,
    pub(super) variance: f64,
    /// The sum of the terms so far.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) explained: f64,
    /// The variance that the terms so far leave.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) remainder: f64,
    pub(super) share: Option<f64>,
    pub(super) cumulative_share: Option<f64>,
    pub(super) remainder_share: Option<f64>,
    pub(super) held_out_share: Option<f64>,
    pub(super) class_count: usize,
    pub(super) degrees_of_freedom: usize,
}

impl Term {
    /// The character's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// ‖Eⱼx − Eⱼ₋₁x‖², in the response's squared units.
    #[must_use]
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// This term / V, which is η².
    #[must_use]
    #[doc(alias = "eta squared")]
    pub fn share(&self) -> Option<f64> {
        self.share
    }

    /// The terms so far / V: the in-sample R² of the class means.
    #[must_use]
    #[doc(alias("R2", "R squared"))]
    pub fn cumulative_share(&self) -> Option<f64> {
        self.cumulative_share
    }

    /// ‖x − Eⱼx‖² / V, which the paper calls cₖ.
    #[must_use]
    pub fn remainder_share(&self) -> Option<f64> {
        self.remainder_share
    }

    /// The leave-one-out R² of the terms so far: 1 − Σ w·(x − prediction)² / (N·V).
    ///
    /// A row's prediction is the mean of the other rows in its class or, with
    /// [clusters](crate::Response::clusters), of the other clusters' rows. Where there are none, it
    /// comes from the nearest coarser class that has some. The share can be negative, and is
    /// `None` if all the rows are one cluster.
    ///
    /// It allows for small classes, but not for choosing the order on the same rows. The share on
    /// new rows is that of `Audit::cross_validate`.
    #[must_use]
    #[doc(alias("PRESS", "leave-one-out R2"))]
    pub fn held_out_share(&self) -> Option<f64> {
        self.held_out_share
    }

    /// The number of classes of positive weight that the characters so far form.
    #[must_use]
    pub fn class_count(&self) -> usize {
        self.class_count
    }

    /// The number of classes that this character adds.
    #[must_use]
    pub fn degrees_of_freedom(&self) -> usize {
        self.degrees_of_freedom
    }
}
