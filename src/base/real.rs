//! The floating-point types that the crate accepts.

use std::fmt::Debug;
use std::ops::Range;

use num_traits::Float;

use super::parallel::{self, GRAIN};
use super::simd::vectorised;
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
pub trait Real: Float + Into<f64> + Debug + Send + Sync + MaybeReal + Sealed + 'static {}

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
    pub(crate) fn position(self, is_sought: impl Fn(f64) -> bool + Sync) -> Option<usize> {
        // The first scan never stops early, which lets the compiler vectorise it.
        let scan = |rows: Range<usize>| match self {
            Self::Single(all) => all[rows].iter().fold(false, |any, &v| any | is_sought(v.into())),
            Self::Double(all) => vectorised(
                #[inline(always)]
                || all[rows].iter().fold(false, |any, &v| any | is_sought(v)),
            ),
        };
        let is_any = parallel::reduce(0..self.len(), 4 * GRAIN, &scan, &|left, right| left | right);
        is_any.then(|| self.iter().position(&is_sought))?
    }

    /// Folds the values into `start` by `step`, which also merges partial results. It keeps several
    /// at once, so that the steps overlap and vectorise.
    pub(crate) fn fold(self, start: f64, step: impl Fn(f64, f64) -> f64 + Sync) -> f64 {
        fn in_lanes<T: Real>(values: &[T], start: f64, step: impl Fn(f64, f64) -> f64) -> f64 {
            let mut lanes = [start; 8];
            let (groups, rest) = values.as_chunks::<8>();
            for group in groups {
                for (lane, &value) in lanes.iter_mut().zip(group) {
                    *lane = step(*lane, value.into());
                }
            }
            rest.iter().map(|&value| value.into()).chain(lanes).fold(start, step)
        }
        let piece = |rows: Range<usize>| match self {
            Self::Single(values) => in_lanes(&values[rows], start, &step),
            Self::Double(values) => in_lanes(&values[rows], start, &step),
        };
        parallel::reduce(0..self.len(), 4 * GRAIN, &piece, &step)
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

/// A numeric cell that may be missing: a float, an integer of up to 64 bits, a boolean
/// (as 0 or 1), an `Option` of one of those, or a reference to any.
///
/// An integer that an `f64` would round is refused. The trait is sealed.
///
/// ```
/// use condmean::Bins;
///
/// assert_eq!(Bins::quantiles(&[1.0, 2.0], 2)?, Bins::quantiles(&[Some(1), None, Some(2)], 2)?);
/// # Ok::<(), condmean::Error>(())
/// ```
pub trait MaybeReal: Copy + SealedMaybe {}

impl<V: Copy + SealedMaybe> MaybeReal for V {}

pub trait SealedMaybe: Sized {
    /// The precision of the column.
    const CELL_EPSILON: f64 = f64::EPSILON;

    /// The number, or the integer that has no exact `f64`. `None` if it is missing.
    fn to_cell(self) -> Option<Result<f64, i128>>;

    fn as_doubles(_cells: &[Self]) -> Option<&[f64]> {
        None
    }
}

impl SealedMaybe for f64 {
    #[inline]
    fn to_cell(self) -> Option<Result<f64, i128>> {
        Some(Ok(self))
    }

    fn as_doubles(cells: &[f64]) -> Option<&[f64]> {
        Some(cells)
    }
}

impl SealedMaybe for f32 {
    const CELL_EPSILON: f64 = f32::EPSILON as f64;

    #[inline]
    fn to_cell(self) -> Option<Result<f64, i128>> {
        Some(Ok(self.into()))
    }
}

macro_rules! integer_cells {
    ($($integer:ty),*) => {$(
        impl SealedMaybe for $integer {
            #[inline]
            fn to_cell(self) -> Option<Result<f64, i128>> {
                let number = self as f64;
                let is_exact = number.abs() < EXACT_BELOW || number as i128 == self as i128;
                Some(if is_exact { Ok(number) } else { Err(self as i128) })
            }
        }
    )*};
}
integer_cells!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl SealedMaybe for bool {
    #[inline]
    fn to_cell(self) -> Option<Result<f64, i128>> {
        Some(Ok(self.into()))
    }
}

impl<V: MaybeReal> SealedMaybe for Option<V> {
    const CELL_EPSILON: f64 = V::CELL_EPSILON;

    #[inline]
    fn to_cell(self) -> Option<Result<f64, i128>> {
        self?.to_cell()
    }
}

impl<V: MaybeReal> SealedMaybe for &V {
    const CELL_EPSILON: f64 = V::CELL_EPSILON;

    #[inline]
    fn to_cell(self) -> Option<Result<f64, i128>> {
        (*self).to_cell()
    }
}

/// Below this, an `f64` holds every whole number.
pub(crate) const EXACT_BELOW: f64 = (1_u64 << 53) as f64;

/// Adding this, 2⁵², rounds a smaller positive number to a whole one. That is quicker than `round`
/// or a cast, and is vectorised.
pub(crate) const WHOLE: f64 = (1_u64 << 52) as f64;

/// The distance between 1 and the next 16-bit float.
pub(crate) const HALF_EPSILON: f64 = 1.0 / 1024.0;

/// The nearest float of precision `epsilon`, which is that of 16, 32 or 64 bits.
#[inline]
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
