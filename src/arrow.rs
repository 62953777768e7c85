//! Columns from an Arrow record batch.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};

use crate::error::{Error, Result, find_name};
use crate::input::character::Character;
use crate::input::table::Table;

const STRICT: CastOptions<'static> =
    CastOptions { safe: false, format_options: arrow_cast::display::FormatOptions::new() };

impl Table {
    /// Copies the named columns of an Arrow 60 `batch`. Nulls are gaps.
    ///
    /// `numbers` may be floats, integers, decimals or booleans (as 0 and 1). `characters`
    /// may be anything that Arrow can write as text: strings, booleans, integers, dates and
    /// so on. Either may be dictionary-encoded; unused dictionary values form no level.
    ///
    /// # Errors
    /// An unknown or repeated name, a column of an unsuitable type, no rows, or a number
    /// that is not finite.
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
        let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        let column = |name| find_name("column", name, names.clone()).map(|at| batch.column(at));
        let mut table = Self::new();
        for name in numbers {
            table = with_numbers(table, name, column(name)?)?;
        }
        for name in characters {
            table = table.with_character(character(name, column(name)?)?)?;
        }
        Ok(table)
    }
}

fn refusal(name: &str) -> impl Fn(ArrowError) -> Error {
    move |error| Error::invalid("Arrow column", format!("`{name}`: {error}"))
}

fn with_numbers(table: Table, name: &str, array: &dyn Array) -> Result<Table> {
    let kind = match array.data_type() {
        DataType::Dictionary(_, values) => values,
        kind => kind,
    };
    if !(kind.is_numeric() || matches!(kind, DataType::Boolean | DataType::Null)) {
        return Err(Error::invalid("Arrow column", format!("`{name}` holds {kind}, not numbers")));
    }
    let cast = |to| cast_with_options(array, &to, &STRICT).map_err(refusal(name));
    // Single precision is kept, since it sets the tolerance for dependent features.
    if matches!(kind, DataType::Float16 | DataType::Float32) {
        table.with_numbers(
            name,
            &Vec::from_iter(cast(DataType::Float32)?.as_primitive::<Float32Type>()),
        )
    } else {
        table.with_numbers(
            name,
            &Vec::from_iter(cast(DataType::Float64)?.as_primitive::<Float64Type>()),
        )
    }
}

/// Going through text merges repeated dictionary values, and turns null ones into gaps.
fn character(name: &str, array: &dyn Array) -> Result<Character> {
    let text = cast_with_options(array, &DataType::LargeUtf8, &STRICT).map_err(refusal(name))?;
    Character::from_keys(name.into(), text.as_string::<i64>(), |label| label.map(String::from))
}
