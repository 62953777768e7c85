//! A cutoff that knows which way its scores point.

use std::fmt;

use crate::base::error::{Error, Result};

/// The number that a score must exceed for a named class, in the sign of that class's
/// [`Rule`](crate::Rule).
///
/// A model's `weights`·x speaks for its later class, so the rule for the earlier one has the
/// opposite sign. A `Cutoff` remembers which it is for, and so means the same to
/// [`Lda::with_cutoff`](crate::Lda::with_cutoff) and to any [`Roc`](crate::Roc). A plain `f64` that
/// is given to those is in the model's sign, as [`Lda::cutoff`](crate::Lda::cutoff) is. It prints and
/// serialises as its [`value`](Self::value).
///
/// ```
/// use condmean::{Features, Lda};
///
/// let (features, labels) = (Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), ["bad", "bad", "good", "good"]);
/// let lda = Lda::fit(&features, &labels)?;
/// let cutoff = lda.rule("bad")?.cutoff();
/// assert_eq!(format!("{cutoff:.1}"), "-2.5");
/// assert_eq!(lda.with_cutoff(cutoff)?.cutoff(), Some(2.5));
/// assert_eq!(lda.roc(&features, &labels, "bad")?.at_cutoff(cutoff)?.specificity, 1.0);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(transparent))]
pub struct Cutoff {
    pub(crate) value: f64,
    /// Whether it is for the earlier class.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) is_reversed: bool,
}

impl Cutoff {
    /// The number, to compare with the weighted sum of that class's rule.
    #[must_use]
    pub fn value(self) -> f64 {
        self.value
    }

    /// The same division of the rows, for the earlier class or for the later one.
    pub(crate) fn with_sign(self, is_reversed: bool) -> Self {
        // A row on the model's cutoff belongs to the earlier class. Done twice, this changes nothing.
        let value =
            if is_reversed == self.is_reversed { self.value } else { (-self.value).next_down() };
        Self { value, is_reversed }
    }

    /// [`with_sign`](Self::with_sign) for a caller's cutoff, which must be finite.
    pub(crate) fn checked(self, is_reversed: bool) -> Result<Self> {
        let turned = self.with_sign(is_reversed);
        match self.value.is_finite() && turned.value.is_finite() {
            true => Ok(turned),
            false => Err(Error::invalid("cutoff", format!("{self} is not finite"))),
        }
    }
}

impl From<f64> for Cutoff {
    fn from(value: f64) -> Self {
        Self { value, is_reversed: false }
    }
}

impl PartialEq<f64> for Cutoff {
    fn eq(&self, value: &f64) -> bool {
        self.value == *value
    }
}

impl fmt::Display for Cutoff {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(out)
    }
}
