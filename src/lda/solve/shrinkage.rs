//! The choice of how far to shrink the covariance.

use super::scaled::TOLERANCE;
use crate::base::error::{Error, Result};

/// How far the pooled covariance S is pulled towards its own diagonal:
/// (1 − γ)·S + γ·diag(S). The features' units play no part.
///
/// Features that are shifted multiples of each other count as one, and share its weight equally.
/// So neither a copy nor the order of the columns changes a prediction. The posteriors of a
/// shrunk model are [calibrated](crate::Lda::calibration).
///
/// ```
/// use condmean::{Features, Lda, Shrinkage};
///
/// let features = Features::row_major(&[0.0, 1.0, 1.0, 3.0, 4.0, 2.0, 5.0, 1.0], 2);
/// let lda = Lda::fit_with(features, &[0, 0, 1, 1], Shrinkage::Fixed(0.25))?;
/// assert!(lda.is_regularised() && lda.shrinkage() == 0.25);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
#[doc(alias("regularization", "OAS"))]
pub enum Shrinkage {
    /// The γ of `Automatic` times a factor f, the *scarcity* of the rows, which falls from 1 at about
    /// five rows per feature to 0 at about fifteen. From there on the fit is exact, that is, not
    /// shrunk.
    ///
    /// With r = (N − K) / (p − 3), f = (15 − r) / 10, kept within 0 and 1. Here p counts the features
    /// that vary within the classes, without copies. For three or fewer, f is 0. It is always 1
    /// if N − K < p, or if there are fewer distinct rows than features.
    #[default]
    WhenNeeded,
    /// The oracle approximating shrinkage (OAS) of the pooled correlation matrix R, with
    /// n = N − K: γ = min(1, ((1 − 2/p)·tr R² + p²) / ((n + 1 − 2/p)·(tr R² − p))).
    ///
    /// This is not scikit-learn's `shrinkage="auto"`, which takes Ledoit and Wolf's estimate for each
    /// class by itself, so their predictions can differ.
    Automatic,
    /// A given γ, from 0 to 1. `Fixed(0.0)` is the textbook's fit, however few the rows. It also
    /// keeps the features that others [nearly explain](crate::Lda::dependent_features).
    Fixed(f64),
}

impl Shrinkage {
    pub(crate) const TEXTBOOK: Self = Self::Fixed(0.0);

    pub(crate) fn validate(self) -> Result<()> {
        match self {
            Self::Fixed(amount) if !(0.0..=1.0).contains(&amount) => {
                Err(Error::invalid("shrinkage", format!("{amount} is not from 0 to 1")))
            }
            _ => Ok(()),
        }
    }

    /// The fraction of its within-class scatter that a feature needs to count towards the rank.
    pub(super) fn tolerance(self) -> f64 {
        if self == Self::TEXTBOOK { 0.0 } else { TOLERANCE }
    }
}

/// The f of [`Shrinkage::WhenNeeded`], for N − K degrees of freedom.
pub(super) fn scarcity(degrees_of_freedom: f64, features: f64) -> f64 {
    /// With this many rows a feature, a covariance is too noisy to invert as it is.
    const SCARCE: f64 = 5.0;
    /// With this many, shrinking no longer improves the posteriors on new rows.
    const AMPLE: f64 = 15.0;
    /// So few features have hardly any correlations to get wrong.
    const FEW_FEATURES: f64 = 3.0;
    if degrees_of_freedom < features {
        return 1.0;
    }
    let rows_a_feature = degrees_of_freedom / (features - FEW_FEATURES).max(0.0);
    ((AMPLE - rows_a_feature) / (AMPLE - SCARCE)).clamp(0.0, 1.0)
}
