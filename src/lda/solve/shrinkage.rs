//! The choice of how far to shrink the covariance.

use crate::base::error::{Error, Result};

/// How far the pooled covariance S is pulled towards its own diagonal:
/// (1 − γ)·S + γ·diag(S). The features' units play no part.
///
/// A feature that is a shifted multiple of another is left out first, so that a copy changes
/// nothing. All others take part, so the order of the columns does not matter. The posteriors
/// of a shrunk model are [calibrated](crate::Lda::calibration).
///
/// ```
/// use condmean::{Features, Lda, Shrinkage};
///
/// let features = Features::row_major(&[0.0, 1.0, 1.0, 3.0, 4.0, 2.0, 5.0, 1.0], 2);
/// let lda = Lda::fit_with(features, &[0, 0, 1, 1], Shrinkage::Fixed(0.25))?;
/// assert!(lda.is_regularised() && lda.shrinkage() == 0.25 && lda.wilks_test().is_none());
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Shrinkage {
    /// As `Automatic` where rows are scarce, and otherwise none.
    ///
    /// Rows are scarce if N − K is below p, or below five for each feature after the third:
    /// N − K < max(p, 5·(p − 3)). Here p counts the features that vary within the classes,
    /// without copies. They are scarce too if they only repeat fewer rows than there are features.
    #[default]
    WhenNeeded,
    /// The oracle approximating shrinkage (OAS) of the pooled correlation matrix R, with
    /// n = N − K: γ = min(1, ((1 − 2/p)·tr R² + p²) / ((n + 1 − 2/p)·(tr R² − p))).
    Automatic,
    /// A given γ, from 0 to 1. `Fixed(0.0)` asks for the exact fit, however few the rows.
    Fixed(f64),
}

impl Shrinkage {
    pub(crate) fn validate(self) -> Result<()> {
        match self {
            Self::Fixed(amount) if !(0.0..=1.0).contains(&amount) => {
                Err(Error::invalid("shrinkage", format!("{amount} is not from 0 to 1")))
            }
            _ => Ok(()),
        }
    }

    /// The choice that fits other rows as this one fitted those that it shrank by `amount`.
    pub(crate) fn settled(self, amount: f64) -> Self {
        match self {
            Self::WhenNeeded if amount > 0.0 => Self::Automatic,
            Self::WhenNeeded => Self::Fixed(0.0),
            chosen => chosen,
        }
    }
}
