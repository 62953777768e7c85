//! Columns from Arrow record batches.

mod classes;
mod labels;
mod numbers;
mod times;

use arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};

use crate::base::error::{Error, Result, check_rows, find_name};
use crate::base::parallel::{self, GRAIN};
use crate::base::real::HALF_EPSILON;
use crate::input::table::Table;

impl Table {
    /// Reads the named columns of an Arrow 60 `batch`. Nulls are missing values. A `Float64` column
    /// that has none is shared, and the others are copied.
    ///
    /// `numbers` may be floats, integers, decimals or booleans (as 0 and 1). They may also be
    /// dates or timestamps, which become [time columns](Self::with_times). A timestamp with a zone
    /// is read on that zone's clock, so that its weekday and hour are the local ones.
    ///
    /// `characters` may be any of those, or strings, bytes, times of day and durations. A number
    /// has one label whatever its type: `17` for 17 and 17.0, and `0` for both zeros. A time in a
    /// named zone is labelled in UTC, and bytes that are not text in hexadecimal. Durations are
    /// listed by their length, and the values of an ordered dictionary in its order.
    ///
    /// Either kind may be dictionary- or run-end-encoded.
    ///
    /// # Errors
    /// An unknown or repeated name, a column of an unsuitable type, no rows, NaN, or a time too
    /// large to print. Among `numbers`, also an infinity, a number beyond 2⁵³ that an `f64` would
    /// round, an unknown zone, or a time outside the years 0 to 9999.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use arrow_array::{ArrayRef, Int32Array, RecordBatch, StringArray};
    /// use condmean::{Table, VarianceDecomposition};
    ///
    /// let batch = RecordBatch::try_from_iter([
    ///     ("income", Arc::new(Int32Array::from(vec![1, 3, 5, 7])) as ArrayRef),
    ///     ("region", Arc::new(StringArray::from(vec![Some("n"), Some("n"), None, None]))),
    /// ])?;
    /// let table = Table::from_arrow(&batch, &["income"], &["region"])?;
    /// let parts = VarianceDecomposition::new(table.numbers("income")?, &table.characters(["region"])?)?;
    /// assert_eq!(parts.terms()[0].share(), Some(0.8));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_arrow(batch: &RecordBatch, numbers: &[&str], characters: &[&str]) -> Result<Self> {
        Self::from_arrow_batches(std::slice::from_ref(batch), numbers, characters)
    }

    /// As [`from_arrow`](Self::from_arrow), for the rows of several batches, as a Parquet
    /// reader or a database delivers them. Each batch may have dictionaries of its own, and
    /// errors count rows from the start of the first.
    ///
    /// # Errors
    /// Also a column whose type differs between the batches. One of type `Null` is all missing.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use arrow_array::{ArrayRef, Int32Array, RecordBatch};
    ///
    /// let batch = |years: Vec<i32>| {
    ///     RecordBatch::try_from_iter([("year", Arc::new(Int32Array::from(years)) as ArrayRef)])
    /// };
    /// let batches = [batch(vec![2007, 2008])?, batch(vec![2008])?];
    /// let table = condmean::Table::from_arrow_batches(&batches, &[], &["year"])?;
    /// assert_eq!(table.character("year")?.partition().class_sizes(), [1, 2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_arrow_batches(
        batches: &[RecordBatch],
        numbers: &[&str],
        characters: &[&str],
    ) -> Result<Self> {
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        let grain = GRAIN.div_ceil(rows.max(1));
        let columns =
            parallel::map(numbers.len(), grain, |at| Chunks::new(batches, numbers[at])?.numbers());
        let table = columns
            .into_iter()
            .try_fold(Self::new(), |table, column| table.with_column(column?))?;
        parallel::map(characters.len(), grain, |at| {
            Chunks::new(batches, characters[at])?.character()
        })
        .into_iter()
        .try_fold(table, |table, character| table.with_character(character?))
    }
}

/// One column of all the batches: at least one array, all of one type, and none run-end-encoded.
struct Chunks<'a> {
    name: &'a str,
    arrays: Vec<ArrayRef>,
    rows: usize,
    /// Whether the arrays are dictionaries whose values come in a meaningful order.
    is_ordered: bool,
}

impl<'a> Chunks<'a> {
    fn new(batches: &[RecordBatch], name: &'a str) -> Result<Self> {
        let mut column = Self { name, arrays: vec![], rows: 0, is_ordered: false };
        // The first batch that has a type. A reader may give `Null` to one that has no value.
        let mut typed: Option<usize> = None;
        for (index, batch) in batches.iter().enumerate() {
            let fields = batch.schema_ref().fields();
            let position = find_name("column", name, fields.iter().map(|f| f.name().as_str()))?;
            let array = column.decoded(batch.column(position))?;
            let found = array.data_type();
            match typed {
                _ if *found == DataType::Null => {}
                Some(first) if column.arrays[first].data_type() != found => {
                    let known = column.arrays[first].data_type();
                    return Err(column.refusal(format!(
                        "holds {known} in batch {first}, but {found} in batch {index}"
                    )));
                }
                _ => typed = typed.or(Some(index)),
            }
            column.is_ordered |= fields[position].dict_is_ordered() == Some(true);
            column.rows += array.len();
            column.arrays.push(array);
        }
        check_rows(name, column.rows)?;
        let shared = column.arrays[typed.unwrap_or(0)].data_type().clone();
        for untyped in column.arrays.iter_mut().filter(|array| *array.data_type() != shared) {
            *untyped = new_null_array(&shared, untyped.len());
        }
        Ok(column)
    }

    /// An array with one stored value or dictionary key a row.
    fn decoded(&self, array: &ArrayRef) -> Result<ArrayRef> {
        match (array.data_type(), value_type(array.data_type())) {
            // Different lists or unions can print alike, so their text could not be a label.
            (_, nested) if nested.is_nested() => {
                Err(self.refusal(format!("holds {nested}, not one plain value a row")))
            }
            (_, DataType::Null) => Ok(new_null_array(&DataType::Null, array.len())),
            (DataType::RunEndEncoded(..), plain) => self.cast(array, plain),
            _ => Ok(array.clone()),
        }
    }

    fn value_type(&self) -> &DataType {
        value_type(self.arrays[0].data_type())
    }

    fn cast(&self, array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        cast_with_options(array, to, &strict).map_err(|error| self.unreadable(&error))
    }

    fn unreadable(&self, error: &ArrowError) -> Error {
        self.refusal(format!("cannot be read: {error}"))
    }

    fn refusal(&self, why: String) -> Error {
        Error::invalid("Arrow column", format!("`{}` {why}", self.name))
    }
}

/// The type of the values, whatever their encoding.
fn value_type(stored: &DataType) -> &DataType {
    match stored {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        plain => plain,
    }
}

/// The precision that values of a type come with.
fn epsilon(value_type: &DataType) -> f64 {
    match value_type {
        DataType::Float16 => HALF_EPSILON,
        DataType::Float32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}
