//! An Arrow column as a character. Only the first row of each class is turned into text.

use std::cmp::Reverse;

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
use crate::input::meaning::{LabelKind, trim_zeros};
use crate::input::numbering::IndexSet;

impl Chunks<'_> {
    pub(super) fn character(&self) -> Result<Character> {
        let stored = self.arrays[0].data_type();
        let print: fn(u64) -> String = match stored {
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
                let (partition, texts) = self.by_text();
                return Ok(Character::of_texts(
                    self.name.into(),
                    self.kind(),
                    partition,
                    texts.decoded(),
                ));
            }
            DataType::Int8 => |bits| (bits as i8).to_string(),
            DataType::Int16 => |bits| (bits as i16).to_string(),
            DataType::Int32 => |bits| (bits as i32).to_string(),
            DataType::Int64 => |bits| (bits as i64).to_string(),
            unsigned if unsigned.is_unsigned_integer() => |bits| bits.to_string(),
            _ => return self.by_printing(),
        };
        let (partition, bits) = self.by_bits(stored.primitive_width());
        Ok(Character::of_integers(self.name.into(), partition, bits, print))
    }

    /// For types whose labels Arrow writes, and in which several stored values may share one.
    fn by_printing(&self) -> Result<Character> {
        let partition = self.classes()?;
        let mut labels = Vec::new();
        let mut durations = Vec::new();
        let mut start = 0;
        let mut first_rows = partition.first_rows().peekable();
        for array in &self.arrays {
            let rows = std::iter::from_fn(|| first_rows.next_if(|&row| row < start + array.len()));
            let rows = UInt32Array::from_iter_values(rows.map(|row| (row - start) as u32));
            if !rows.is_empty() {
                let cells = take(array, &rows, None).map_err(|error| self.unreadable(&error))?;
                let cells = self.cast(&cells, self.value_type())?;
                if let Some(at) = self.first_unprintable(&cells)? {
                    let row = start + rows.value(at) as usize;
                    return Err(self.refusal(format!("is too large to print at row index {row}")));
                }
                if matches!(cells.data_type(), DataType::Duration(_)) {
                    durations.extend(&self.counts(&cells)?);
                }
                labels.extend(self.labels(&cells)?);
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
        let order = if durations.is_empty() {
            self.dictionary_order()?
        } else {
            let mut by_length = Vec::from_iter(durations.iter().zip(&labels));
            by_length.sort_unstable();
            by_length.into_iter().filter_map(|(_, label)| label.clone()).collect()
        };
        // This merges the two zeros, and a value that dictionaries hold more than once.
        let character = Character::merging(self.name.into(), self.kind(), partition, labels);
        if order.is_empty() {
            return Ok(character);
        }
        let position = |label: Option<&str>| Some(order.get_index_of(label?)? as u64);
        let positions = Vec::from_iter(character.levels().map(position));
        Ok(character.in_order_of(&positions))
    }

    /// The labels of ordered dictionaries, and none for other columns. Times keep their own order.
    /// A batch may hold only the values that it uses, so the longest dictionary comes first.
    fn dictionary_order(&self) -> Result<IndexSet<String>> {
        let mut order = IndexSet::default();
        if self.is_ordered && !self.value_type().is_temporal() {
            let encoded = self.arrays.iter().filter_map(|array| array.as_any_dictionary_opt());
            let mut dictionaries = Vec::from_iter(encoded.map(|encoded| encoded.values()));
            dictionaries.sort_by_key(|values| Reverse(values.len()));
            dictionaries.dedup_by(|left, right| left.to_data().ptr_eq(&right.to_data()));
            for values in dictionaries {
                let labels = self.labels(&self.cast(values, self.value_type())?)?;
                order.extend(labels.into_iter().flatten());
            }
        }
        Ok(order)
    }

    fn kind(&self) -> LabelKind {
        use DataType::{Boolean, Date32, Date64, Timestamp};
        match self.value_type() {
            Boolean | Date32 | Date64 | Timestamp(..) => LabelKind::Values,
            other if other.is_numeric() => LabelKind::Values,
            _ => LabelKind::Text,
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
            // A named zone's rules can change, and a stored label must not. An empty zone is none.
            Timestamp(unit, Some(zone)) if !zone.starts_with(['+', '-']) => {
                let zone = (!zone.is_empty()).then(|| "+00:00".into());
                texts(&self.cast(cells, &Timestamp(*unit, zone))?, |text| text)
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
        // Text that starts with the mark could be mistaken for the hexadecimal of other bytes.
        Ok(text) if !text.starts_with(MARK) => text.into(),
        _ => bytes.iter().fold(MARK.into(), |label, byte| label + &format!("{byte:02x}")),
    }
}
