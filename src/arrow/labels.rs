//! An Arrow column as a character. Only the first row of each class is turned into text.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, UInt32Array};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::{Chunks, epsilon};
use crate::base::error::{Error, Result};
use crate::base::real::shortest;
use crate::base::text::exact;
use crate::input::character::Character;
use crate::input::meaning::{Kind, trim_zeros};

impl Chunks<'_> {
    pub(super) fn character(&self) -> Result<Character> {
        let partition = self.classes()?;
        let (mut labels, mut start) = (Vec::new(), 0);
        let mut first_rows = partition.first_rows().peekable();
        for array in &self.arrays {
            let rows = std::iter::from_fn(|| first_rows.next_if(|&row| row < start + array.len()));
            let rows = UInt32Array::from_iter_values(rows.map(|row| (row - start) as u32));
            if !rows.is_empty() {
                let cells = take(array, &rows, None).map_err(|error| self.unreadable(&error))?;
                labels.extend(self.labels(&self.cast(&cells, self.value_type())?)?);
            }
            start += array.len();
        }
        drop(first_rows);
        let is_nan = |(_, label): &(usize, &Option<String>)| label.as_deref() == Some("NaN");
        if self.value_type().is_floating()
            && let Some((row, _)) = partition.first_rows().zip(&labels).find(is_nan)
        {
            return Err(Error::not_finite(self.name, row, f64::NAN));
        }
        // This merges the two zeros, and a value that dictionaries hold more than once.
        Ok(Character::merging(self.name.into(), self.kind(), partition, labels))
    }

    fn kind(&self) -> Kind {
        use DataType::{Boolean, Date32, Date64, Timestamp};
        match self.value_type() {
            Boolean | Date32 | Date64 | Timestamp(..) => Kind::Values,
            other if other.is_numeric() => Kind::Values,
            _ => Kind::Text,
        }
    }

    /// The label of each of `cells`, which are not encoded.
    fn labels(&self, cells: &dyn Array) -> Result<Vec<Option<String>>> {
        use DataType::{
            Binary, BinaryView, FixedSizeBinary, Float64, LargeBinary, LargeUtf8, Timestamp,
        };
        let texts = |cells: &dyn Array, tidy: fn(&str) -> &str| {
            let texts = self.cast(cells, &LargeUtf8)?;
            Ok(texts
                .as_string::<i64>()
                .iter()
                .map(|text| text.map(tidy).map(String::from))
                .collect())
        };
        match cells.data_type() {
            floats if floats.is_floating() => {
                let label =
                    |value: Option<f64>| value.map(|value| float_label(value, epsilon(floats)));
                Ok(self
                    .cast(cells, &Float64)?
                    .as_primitive::<Float64Type>()
                    .iter()
                    .map(label)
                    .collect())
            }
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
                let cells = self.cast(cells, &LargeBinary)?;
                Ok(cells.as_binary::<i64>().iter().map(|bytes| bytes.map(bytes_label)).collect())
            }
            // Local time in a named zone would need the whole database of zones.
            Timestamp(unit, Some(zone)) if !zone.starts_with(['+', '-']) => {
                texts(&self.cast(cells, &Timestamp(*unit, Some("+00:00".into())))?, |text| text)
            }
            decimals if decimals.is_decimal() => texts(cells, trim_zeros),
            _ => texts(cells, |text| text),
        }
    }
}

/// A whole number is written in full, as an integer column would have it.
fn float_label(value: f64, epsilon: f64) -> String {
    if value.fract() == 0.0 && value.abs() <= u64::MAX as f64 {
        (value as i128).to_string()
    } else {
        exact(shortest(value, epsilon))
    }
}

fn bytes_label(bytes: &[u8]) -> String {
    const MARK: &str = "\\x";
    match str::from_utf8(bytes) {
        // Text that starts with the mark could be taken for other bytes.
        Ok(text) if !text.starts_with(MARK) => text.into(),
        _ => bytes.iter().fold(MARK.into(), |label, byte| label + &format!("{byte:02x}")),
    }
}
