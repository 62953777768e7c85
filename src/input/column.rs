//! The forms in which a column may come.

use std::borrow::Cow;

use crate::base::error::{Error, Result};
use crate::base::hints::on_huge_pages;
use crate::base::real::{Floats, MaybeReal};

/// A column of values, one per row: any iterator or collection, such as a `Vec`, a slice or an nalgebra
/// vector.
///
/// It is [`IntoIterator`], extended to `&&[T]`, which is what a loop over a list of slices yields.
/// `Form` tells the two cases apart, and is always inferred.
///
/// ```
/// let ages = [31_u8, 58];
/// let heights = [1.62, 1.85];
/// let table = condmean::Table::new()
///     .with_numbers("age", &ages)?
///     .with_numbers("centimetres", heights.iter().map(|metres| 100.0 * metres))?;
/// assert_eq!(table.numbers("age")?, [31.0, 58.0]);
/// # Ok::<(), condmean::Error>(())
/// ```
pub trait IntoColumn<Form> {
    /// What one row holds.
    type Cell;

    /// The cells, in the order of the rows.
    fn into_cells(self) -> impl Iterator<Item = Self::Cell>;
}

#[derive(Debug)]
pub enum Iterated {}

#[derive(Debug)]
pub enum Reborrowed {}

impl<I: IntoIterator> IntoColumn<Iterated> for I {
    type Cell = I::Item;

    fn into_cells(self) -> impl Iterator<Item = I::Item> {
        self.into_iter()
    }
}

impl<'a, C: ?Sized> IntoColumn<Reborrowed> for &&'a C
where
    &'a C: IntoIterator,
{
    type Cell = <&'a C as IntoIterator>::Item;

    fn into_cells(self) -> impl Iterator<Item = Self::Cell> {
        (*self).into_iter()
    }
}

/// An integer of type `I`, an `Option` of one, or a reference to either. Naming the type is what
/// makes a literal count of seconds an `i64`.
pub trait MaybeCount<I>: MaybeReal {
    /// The count, or NaN if missing.
    fn count(self) -> f64 {
        self.to_cell().map_or(f64::NAN, |count| count.unwrap_or_else(|large| large as f64))
    }
}

impl MaybeCount<i32> for i32 {}
impl MaybeCount<i64> for i64 {}
impl MaybeCount<i32> for Option<i32> {}
impl MaybeCount<i64> for Option<i64> {}
impl<I, C: MaybeCount<I>> MaybeCount<I> for &C {}

/// The `cells` as finite numbers, with NaN if missing.
pub(super) fn read_numbers<V: MaybeReal>(
    column: &str,
    cells: impl Iterator<Item = V>,
) -> Result<Vec<f64>> {
    let mut numbers = on_huge_pages(Vec::with_capacity(cells.size_hint().0));
    let mut first_refused = None;
    numbers.extend(cells.enumerate().map(|(row, cell)| match cell.to_cell() {
        None => f64::NAN,
        Some(Ok(number)) if number.is_finite() => number,
        Some(refused) => {
            first_refused.get_or_insert((row, refused));
            f64::NAN
        }
    }));
    match first_refused {
        None => Ok(numbers),
        Some((row, Ok(number))) => Err(Error::not_finite(column, row, number)),
        Some((row, Err(integer))) => Err(Error::invalid("number", rounded(column, integer, row))),
    }
}

/// As [`read_numbers`], with no copy if the `cells` are `f64` already.
pub(super) fn borrow_numbers<'a, V: MaybeReal>(
    column: &str,
    cells: &'a [V],
) -> Result<Cow<'a, [f64]>> {
    match V::as_doubles(cells) {
        Some(numbers) if Floats::Double(numbers).first_not_finite().is_none() => Ok(numbers.into()),
        _ => read_numbers(column, cells.iter()).map(Cow::Owned),
    }
}

/// Why a large whole `number` is refused.
pub(crate) fn rounded(column: &str, number: impl std::fmt::Display, row: usize) -> String {
    format!(
        "`{column}` is {number} at row index {row}, which an `f64` would round; \
         subtract an offset, or cast the column to floats"
    )
}
