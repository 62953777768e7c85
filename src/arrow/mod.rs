//! Columns from Arrow record batches.

mod classes;
mod labels;
mod numbers;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};

use crate::base::error::{Error, Result, check_rows, find_name};
use crate::base::parallel::{self, GRAIN};
use crate::base::real::HALF_EPSILON;
use crate::input::table::Table;

impl Table {
    /// Copies the named columns of an Arrow 60 `batch`. Nulls are gaps.
    ///
    /// `numbers` may be floats, integers, decimals or booleans (as 0 and 1). `characters` may
    /// also be strings, bytes, dates and times. Either may be dictionary- or run-end-encoded.
    ///
    /// A number has one label whatever its type: `17` for 17 and 17.0, and `0` for both zeros.
    /// A time in a named zone is labelled in UTC, and bytes that are not text in hexadecimal.
    ///
    /// # Errors
    /// An unknown or repeated name, a column of an unsuitable type, no rows, or NaN. Among
    /// `numbers`, also an infinity, or a number beyond 2⁵³ that an `f64` would round.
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
    /// Also a column whose type differs between the batches.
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
    /// assert_eq!(table.characters(["year"])?[0].partition().class_sizes(), [1, 2]);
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
        let mut table = Self::new();
        for (&name, column) in numbers.iter().zip(columns) {
            let (values, epsilon) = column?;
            table = table.with_column(name.into(), values, epsilon)?;
        }
        parallel::map(characters.len(), grain, |at| {
            Chunks::new(batches, characters[at])?.character()
        })
        .into_iter()
        .try_fold(table, |table, character| table.with_character(character?))
    }
}

/// One column of all the batches: at least one array, and all of one type.
struct Chunks<'a> {
    name: &'a str,
    arrays: Vec<ArrayRef>,
    rows: usize,
}

impl<'a> Chunks<'a> {
    fn new(batches: &[RecordBatch], name: &'a str) -> Result<Self> {
        let mut column = Self { name, arrays: vec![], rows: 0 };
        for (index, batch) in batches.iter().enumerate() {
            let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
            let array = batch.column(find_name("column", name, names)?);
            let found = array.data_type();
            if let Some(first) =
                column.arrays.first().map(Array::data_type).filter(|&first| first != found)
            {
                return Err(column
                    .refusal(format!("holds {first} in batch 0, but {found} in batch {index}")));
            }
            column.rows += array.len();
            column.arrays.push(array.clone());
        }
        check_rows(name, column.rows)?;
        Ok(column)
    }

    /// The type of the values, whatever their encoding.
    fn value_type(&self) -> &DataType {
        let mut found = self.arrays[0].data_type();
        loop {
            found = match found {
                DataType::Dictionary(_, values) => values,
                DataType::RunEndEncoded(_, values) => values.data_type(),
                plain => return plain,
            };
        }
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

/// The precision that values of a type come with.
fn epsilon(value_type: &DataType) -> f64 {
    match value_type {
        DataType::Float16 => HALF_EPSILON,
        DataType::Float32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}
