//! The floating-point types that the crate accepts.

use std::fmt::Debug;

use num_traits::Float;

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

/// Below this a variance has lost digits to gradual underflow.
pub(crate) const SMALLEST_VARIANCE: f64 = 1e-300;

/// `part / whole`, which is undefined for an empty whole.
pub(crate) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole).filter(|ratio| ratio.is_finite())
}
