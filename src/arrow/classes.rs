//! The rows of an Arrow column, grouped by what is stored for them.
//!
//! Equal values may fall into several classes, such as the two zeros. Those are merged later,
//! since they get the same label.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use super::Chunks;
use crate::base::error::Result;
use crate::input::numbering::{IndexNumbers, TextNumbers};
use crate::input::partition::Partition;
use crate::input::texts::Texts;

impl Chunks<'_> {
    pub(super) fn classes(&self) -> Result<Partition> {
        use DataType::*;
        let cast_to = |to: &DataType| {
            let arrays = self.arrays.iter().map(|array| self.cast(array, to));
            Self { arrays: arrays.collect::<Result<_>>()?, ..*self }.classes()
        };
        let stored = self.arrays[0].data_type();
        Ok(match (stored, stored.primitive_width()) {
            (Boolean | Null, _) => cast_to(&UInt8)?,
            (Dictionary(keys, _), _) => self.by_bits(keys.primitive_width()).0,
            (_, width @ Some(..=8)) => self.by_bits(width).0,
            (LargeUtf8 | LargeBinary, _) => self.by_text().0,
            (Binary | BinaryView | FixedSizeBinary(_), _) => cast_to(&LargeBinary)?,
            _ => cast_to(&LargeUtf8)?,
        })
    }

    /// For values or dictionary keys of `width` bytes. It also gives each class's bits.
    pub(super) fn by_bits(&self, width: Option<usize>) -> (Partition, Vec<Option<u64>>) {
        let mut numbers = IndexNumbers::new(self.rows);
        // Keys of different dictionaries must not meet, so each new one starts at a higher index.
        let mut dictionary: Option<&ArrayRef> = None;
        let mut first: u64 = 0;
        for array in &self.arrays {
            let data = match array.as_any_dictionary_opt() {
                None => array.to_data(),
                Some(encoded) => {
                    let earlier = dictionary.replace(encoded.values());
                    let earlier = earlier
                        .filter(|earlier| !earlier.to_data().ptr_eq(&encoded.values().to_data()));
                    first += earlier.map_or(0, |earlier| earlier.len() as u64);
                    encoded.keys().to_data()
                }
            };
            macro_rules! write_as {
                ($bits:ty) => {{
                    let bits = data.buffer::<$bits>(0)[..data.len()].iter().copied();
                    let index = move |bits: $bits| first.wrapping_add(bits.into());
                    match validity(array) {
                        None => numbers.extend(bits.map(move |bits| Some(index(bits)))),
                        Some(validity) => numbers.extend(
                            bits.zip(validity)
                                .map(move |(bits, is_valid)| is_valid.then(|| index(bits))),
                        ),
                    }
                }};
            }
            match width {
                Some(1) => write_as!(u8),
                Some(2) => write_as!(u16),
                Some(4) => write_as!(u32),
                _ => write_as!(u64),
            }
        }
        Partition::of_numbers(numbers)
    }

    /// For strings of any layout, or large binary. It also gives each class's bytes.
    pub(super) fn by_text(&self) -> (Partition, Texts<Vec<u8>>) {
        let mut numbers = TextNumbers::new(self.rows);
        for array in &self.arrays {
            match array.data_type() {
                DataType::Utf8 => add_texts(&mut numbers, array.as_string::<i32>()),
                DataType::LargeUtf8 => add_texts(&mut numbers, array.as_string::<i64>()),
                DataType::LargeBinary => add_texts(&mut numbers, array.as_binary::<i64>()),
                _ => add_texts(&mut numbers, array.as_string_view()),
            }
        }
        let (codes, texts) = numbers.finish();
        (Partition { codes }, texts)
    }
}

fn add_texts(numbers: &mut TextNumbers, texts: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>) {
    for text in texts {
        numbers.push(text.as_ref().map(AsRef::as_ref));
    }
}

/// Whether each row has a value, unless they all have.
fn validity(array: &dyn Array) -> Option<impl Iterator<Item = bool>> {
    array.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.iter())
}
