//! An Arrow column as numbers.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use super::{Chunks, epsilon};
use crate::base::error::{Error, Result};
use crate::base::hints::on_huge_pages;
use crate::base::real::{EXACT_BELOW, Floats};
use crate::input::column::rounded;
use crate::input::meaning::trim_zeros;
use crate::input::shared::SharedValues;
use crate::input::table::Numbers;

impl Chunks<'_> {
    pub(super) fn numbers(&self) -> Result<Numbers> {
        use DataType::{Boolean, Date32, Date64, Null, Timestamp};
        let value_type = self.value_type();
        if matches!(value_type, Date32 | Date64 | Timestamp(..)) {
            return self.times();
        }
        if !(value_type.is_numeric() || matches!(value_type, Boolean | Null)) {
            return Err(self.refusal(format!("holds {value_type}, not numbers")));
        }
        if let [array] = &self.arrays[..]
            && let Some(floats) = array.as_primitive_opt::<Float64Type>()
            && floats.null_count() == 0
            && Floats::Double(floats.values()).first_not_finite().is_none()
        {
            let values = SharedValues::Arrow(floats.clone());
            return Ok(Numbers::new(self.name.into(), values, f64::EPSILON));
        }
        let mut values = on_huge_pages(Vec::with_capacity(self.rows));
        for array in &self.arrays {
            let mut plain = self.cast(array, value_type)?;
            if value_type.is_decimal() {
                // Arrow's own conversion divides by a power of ten, and so rounds twice.
                plain = self.cast(&plain, &DataType::LargeUtf8)?;
            }
            let floats = self.cast(&plain, &DataType::Float64)?;
            let floats = floats.as_primitive::<Float64Type>();
            let start = values.len();
            values.extend_from_slice(floats.values());
            for (row, value) in values[start..].iter_mut().enumerate() {
                if floats.is_null(row) {
                    *value = f64::NAN;
                } else if !value.is_finite() {
                    return Err(Error::not_finite(self.name, start + row, *value));
                } else if value.abs() >= EXACT_BELOW && !value_type.is_floating() {
                    self.check_exact(&plain.slice(row, 1), *value, start + row)?;
                }
            }
        }
        Ok(Numbers::new(self.name.into(), values, epsilon(value_type)))
    }

    fn check_exact(&self, cell: &ArrayRef, value: f64, row: usize) -> Result<()> {
        let text = self.cast(cell, &DataType::LargeUtf8)?;
        let text = trim_zeros(text.as_string::<i64>().value(0));
        if text == format!("{value:.0}") {
            return Ok(());
        }
        Err(Error::invalid("Arrow column", rounded(self.name, text, row)))
    }
}
