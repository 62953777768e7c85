//! The floating-point types that the crate accepts.

use std::fmt::Debug;

use num_traits::Float;

use super::text::round;

/// `f32` or `f64`. Sums run in `f64` for both.
///
/// The trait is sealed: it exists so that your own code can be generic too.
///
/// ```
/// use condmean::{Real, VarianceDecomposition};
///
/// fn variance<T: Real>(values: &[T]) -> f64 {
///     VarianceDecomposition::new(values, &[]).unwrap().total()
/// }
/// assert_eq!(variance(&[1.0_f32, 3.0]), variance(&[1.0_f64, 3.0]));
/// ```
pub trait Real: Float + Into<f64> + Debug + Send + Sync + Sealed + 'static {}

impl Real for f32 {}
impl Real for f64 {}

pub trait Sealed: Sized {
    fn floats(values: &[Self]) -> Floats<'_>;
    fn narrow(value: f64) -> Self;
}

impl Sealed for f32 {
    fn floats(values: &[Self]) -> Floats<'_> {
        Floats::Single(values)
    }
    #[inline]
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Sealed for f64 {
    fn floats(values: &[Self]) -> Floats<'_> {
        Floats::Double(values)
    }
    #[inline]
    fn narrow(value: f64) -> Self {
        value
    }
}

/// A column of either type, so that the kernels are compiled once, in this crate.
#[derive(Clone, Copy, Debug)]
pub enum Floats<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

impl Floats<'_> {
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Single(values) => values.len(),
            Self::Double(values) => values.len(),
        }
    }

    #[inline]
    pub(crate) fn get(self, index: usize) -> f64 {
        match self {
            Self::Single(values) => values[index].into(),
            Self::Double(values) => values[index],
        }
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// The index of the first value that `is_sought`, where usually none is.
    pub(crate) fn position(self, is_sought: impl Fn(f64) -> bool) -> Option<usize> {
        fn find<T: Real>(values: &[T], is_sought: impl Fn(f64) -> bool) -> Option<usize> {
            // The first scan never stops early, which lets the compiler vectorise it.
            let is_any = values.iter().fold(false, |any, &value| any | is_sought(value.into()));
            is_any.then(|| values.iter().position(|&value| is_sought(value.into())))?
        }
        match self {
            Self::Single(values) => find(values, is_sought),
            Self::Double(values) => find(values, is_sought),
        }
    }

    pub(crate) fn first_not_finite(self) -> Option<usize> {
        self.position(|value| !value.is_finite())
    }

    pub(crate) fn epsilon(self) -> f64 {
        match self {
            Self::Single(_) => f32::EPSILON.into(),
            Self::Double(_) => f64::EPSILON,
        }
    }
}

/// A cell of a numeric column that may have gaps: `f32`, `f64`, or an `Option` of either.
///
/// The trait is sealed.
///
/// ```
/// use condmean::Bins;
///
/// assert_eq!(Bins::quantiles(&[1.0, 2.0], 2)?, Bins::quantiles(&[Some(1.0), None, Some(2.0)], 2)?);
/// # Ok::<(), condmean::Error>(())
/// ```
pub trait MaybeReal: Copy + SealedMaybe {}

impl<T: Real> MaybeReal for T {}
impl<T: Real> MaybeReal for Option<T> {}

pub trait SealedMaybe {
    type Present: Real;
    fn present(self) -> Option<Self::Present>;
}

impl<T: Real> SealedMaybe for T {
    type Present = T;
    fn present(self) -> Option<T> {
        Some(self)
    }
}

impl<T: Real> SealedMaybe for Option<T> {
    type Present = T;
    fn present(self) -> Option<T> {
        self
    }
}

/// The gap between 1 and the next 16-bit float.
pub(crate) const HALF_EPSILON: f64 = 1.0 / 1024.0;

/// The precision of a column's type.
pub(crate) fn epsilon_of<V: MaybeReal>() -> f64 {
    V::Present::floats(&[]).epsilon()
}

/// The nearest float of precision `epsilon`, which is that of 16, 32 or 64 bits.
pub(crate) fn narrow(value: f64, epsilon: f64) -> f64 {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    const SMALLEST_NORMAL_HALF: f64 = 1.0 / 16384.0;
    if epsilon == HALF_EPSILON {
        let step =
            f64::from_bits(value.to_bits() & EXPONENT_BITS).max(SMALLEST_NORMAL_HALF) * epsilon;
        (value / step).round_ties_even() * step
    } else if epsilon > f64::EPSILON {
        f64::from(value as f32)
    } else {
        value
    }
}

/// The decimal that a float of precision `epsilon` prints as: 4.1 for `4.1_f32`, which
/// widens to 4.099999904….
pub(crate) fn shortest(value: f64, epsilon: f64) -> f64 {
    if epsilon == HALF_EPSILON {
        let mut decimals = (1..=5).map(|digits| round(value, digits));
        decimals.find(|&decimal| narrow(decimal, epsilon) == value).unwrap_or(value)
    } else if epsilon > f64::EPSILON {
        (value as f32).to_string().parse().unwrap_or(value)
    } else {
        value
    }
}

/// The signed count of floats from 0 to `number`: an integer that sorts as the number does.
pub(crate) fn ordinal(number: f64) -> i64 {
    number.abs().to_bits() as i64 * number.signum() as i64
}

/// Below this a variance has lost digits to gradual underflow.
pub(crate) const SMALLEST_VARIANCE: f64 = 1e-300;

/// `part / whole`, which is undefined for an empty whole.
pub(crate) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole).filter(|ratio| ratio.is_finite())
}
