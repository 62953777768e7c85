//! A response's values in the caller's own type, floats or integers, read as `f64` without a copy.

use super::column::rounded;
use crate::base::error::{Error, Result};
use crate::base::real::{Floats, Real, SealedMaybe};

/// A type that a [`Response`](crate::Response) may hold: `f32`, `f64`, or an integer of up to 64
/// bits. `T` is the type of results that have a value for each row. For an integer it is `f64`.
///
/// An integer that an `f64` would round is refused. The trait is sealed.
///
/// ```
/// use condmean::{ConditionalMean, Partition};
///
/// let score: Vec<u32> = vec![12, 15];
/// assert_eq!(ConditionalMean::new(Partition::trivial(2)?).apply(&score)?, [13.5, 13.5]);
/// # Ok::<(), condmean::Error>(())
/// ```
pub trait Numeric<T>: Sized {
    #[doc(hidden)]
    fn column(values: &[Self]) -> NumericColumn<'_>;
}

impl<T: Real> Numeric<T> for T {
    fn column(values: &[T]) -> NumericColumn<'_> {
        NumericColumn::Floats(T::floats(values))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum NumericColumn<'a> {
    Floats(Floats<'a>),
    Integers(Integers<'a>),
}

impl NumericColumn<'_> {
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Floats(floats) => floats.len(),
            Self::Integers(integers) => integers.len(),
        }
    }

    #[inline]
    pub(crate) fn get(self, row: usize) -> f64 {
        match self {
            Self::Floats(floats) => floats.get(row),
            Self::Integers(integers) => integers.get(row).unwrap_or(f64::NAN),
        }
    }

    /// Refuses a float that is not finite, or an integer that an `f64` would round. The latter is
    /// [read](Self::get) as NaN, so that either shows in any sum.
    pub(super) fn check_finite(self) -> Result<()> {
        match self {
            Self::Floats(floats) => match floats.first_not_finite() {
                Some(row) => Err(Error::not_finite("response", row, floats.get(row))),
                None => Ok(()),
            },
            Self::Integers(integers) => (0..integers.len()).try_for_each(|row| {
                let refusal = |integer| Error::invalid("number", rounded("response", integer, row));
                integers.get(row).map(drop).map_err(refusal)
            }),
        }
    }
}

macro_rules! integers {
    ($($variant:ident $integer:ty),*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Integers<'a> {
            $($variant(&'a [$integer])),*
        }

        impl Integers<'_> {
            fn len(self) -> usize {
                match self {
                    $(Self::$variant(all) => all.len()),*
                }
            }

            /// The value, or the integer that has no exact `f64`. It is kept out of line, so that
            /// loops over floats stay short.
            #[cold]
            fn get(&self, row: usize) -> Result<f64, i128> {
                match self {
                    $(Self::$variant(all) => all[row].to_cell().expect("it is no `Option`")),*
                }
            }
        }

        $(impl Numeric<f64> for $integer {
            fn column(values: &[Self]) -> NumericColumn<'_> {
                NumericColumn::Integers(Integers::$variant(values))
            }
        })*
    };
}
integers!(U8 u8, U16 u16, U32 u32, U64 u64, Usize usize, I8 i8, I16 i16, I32 i32, I64 i64, Isize isize);
