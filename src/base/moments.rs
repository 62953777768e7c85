//! Weight, mean and squared deviations: all that the variance needs from a set of rows.

/// The moments of a set of rows. Rows, threads, chunks and database summaries all combine
/// through [`Moments::merge`].
///
/// The mean is `anchor + offset`, where the anchor is a number near the data. Differences
/// of means then keep their digits under a large common offset, and equal values give
/// exactly 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Moments {
    pub(crate) weight: f64,
    pub(crate) anchor: f64,
    pub(crate) offset: f64,
    /// Σ w·(x − mean)².
    pub(crate) squares: f64,
}

impl Moments {
    #[inline]
    pub(crate) fn point(value: f64, weight: f64) -> Self {
        Self { weight, anchor: value, offset: 0.0, squares: 0.0 }
    }

    #[inline]
    pub(crate) fn mean(&self) -> f64 {
        self.anchor + self.offset
    }

    /// This mean minus that of `other`.
    #[inline]
    pub(crate) fn mean_difference(&self, other: &Self) -> f64 {
        Centre::from(*self).mean_difference(Centre::from(*other))
    }

    /// Takes in the rows of `other`, by the pairwise update of Chan, Golub and LeVeque.
    #[inline(always)]
    pub(crate) fn merge(&mut self, mut other: Self) {
        // The heavier side keeps its anchor, so an outlier of little weight costs no digits.
        if other.weight > self.weight {
            std::mem::swap(self, &mut other);
        }
        if other.weight == 0.0 {
            return;
        }
        let difference = other.mean_difference(self);
        let shift = difference * (other.weight / (self.weight + other.weight));
        let between = difference * shift * self.weight;
        self.weight += other.weight;
        self.offset += shift;
        self.squares += other.squares + between;
    }

    #[inline]
    pub(crate) fn merged(mut self, other: Self) -> Self {
        self.merge(other);
        self
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.mean().is_finite() && self.squares.is_finite()
    }
}

/// The mean of some [`Moments`], still as an anchor and an offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Centre {
    pub(crate) anchor: f64,
    pub(crate) offset: f64,
}

impl Centre {
    #[inline]
    pub(crate) fn mean(self) -> f64 {
        self.anchor + self.offset
    }

    /// This mean minus `other`.
    #[inline]
    pub(crate) fn mean_difference(self, other: Self) -> f64 {
        (self.anchor - other.anchor) + (self.offset - other.offset)
    }
}

impl From<Moments> for Centre {
    #[inline]
    fn from(moments: Moments) -> Self {
        Self { anchor: moments.anchor, offset: moments.offset }
    }
}
