//! The rows of an Arrow column, grouped by what is stored for them.
//!
//! Equal values may fall into several classes, such as the two zeros. Those are merged later,
//! since they get the same label.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_schema::DataType;

use super::Chunks;
use crate::base::error::Result;
use crate::input::codes::CodeWriter;
use crate::input::numbering::{IndexNumbers, KeyNumbers};
use crate::input::partition::Partition;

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
            (Dictionary(keys, _), _) => self.by_bits(keys.primitive_width()),
            (_, width @ Some(..=8)) => self.by_bits(width),
            (Utf8, _) => self.by_text(|array| texts(array.as_string::<i32>())),
            (LargeUtf8, _) => self.by_text(|array| texts(array.as_string::<i64>())),
            (Utf8View, _) => self.by_text(|array| viewed_texts(array.as_string_view())),
            (Binary | BinaryView | FixedSizeBinary(_), _) => cast_to(&LargeBinary)?,
            (LargeBinary, _) => self.by_text(|array| {
                let bytes = array.as_binary::<i64>();
                (0..bytes.len()).map(|row| Text::Long(bytes.value(row)))
            }),
            _ => cast_to(&LargeUtf8)?,
        })
    }

    /// For values or dictionary keys of `width` bytes.
    fn by_bits(&self, width: Option<usize>) -> Partition {
        let mut numbers = IndexNumbers::new(self.rows);
        // Keys of different dictionaries must not meet, so each new one starts at a higher index.
        let (mut dictionary, mut first): (Option<&ArrayRef>, u64) = (None, 0);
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
                    let index = |bits: $bits| first.wrapping_add(bits.into());
                    match validity(array) {
                        None => numbers.extend(bits, |&bits| Some(index(bits)), drop),
                        Some(validity) => numbers.extend(
                            bits.zip(validity),
                            |&(bits, is_valid)| is_valid.then(|| index(bits)),
                            drop,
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
        Partition::numbered(numbers)
    }

    fn by_text<'a, I: Iterator<Item = Text<'a>>>(
        &'a self,
        texts: impl Fn(&'a ArrayRef) -> I,
    ) -> Partition {
        let (mut numbers, mut writer) = (KeyNumbers::new(), CodeWriter::new(self.rows));
        for array in &self.arrays {
            match validity(array) {
                None => writer.extend(texts(array).map(|text| numbers.number(text))),
                Some(validity) => {
                    writer.extend(texts(array).zip(validity).map(|(text, is_valid)| {
                        numbers.number(if is_valid { text } else { Text::Missing })
                    }))
                }
            }
        }
        Partition::from_codes(writer.finish())
    }
}

/// Whether each row has a value, unless they all have.
fn validity(array: &dyn Array) -> Option<impl Iterator<Item = bool>> {
    array.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.iter())
}

/// A string as a key. A short one is packed with its length into an integer, which hashes and
/// compares without a loop over its bytes.
#[derive(PartialEq, Eq, Hash)]
enum Text<'a> {
    Missing,
    Short(u128),
    Long(&'a [u8]),
}

fn texts<O: OffsetSizeTrait>(array: &GenericStringArray<O>) -> impl Iterator<Item = Text<'_>> {
    let bytes = array.value_data();
    array.value_offsets().windows(2).map(move |ends| {
        let (start, length) = (ends[0].as_usize(), (ends[1] - ends[0]).as_usize());
        if length >= 16 {
            return Text::Long(&bytes[start..start + length]);
        }
        // Sixteen bytes are read at once, and those of the following strings masked off.
        let chunk = bytes[start..].first_chunk().copied().unwrap_or_else(|| {
            std::array::from_fn(|at| bytes.get(start + at).copied().unwrap_or(0))
        });
        Text::Short((u128::from_le_bytes(chunk) & ((1 << (8 * length)) - 1)) << 8 | length as u128)
    })
}

/// A view of up to twelve bytes holds the string itself, after its length.
fn viewed_texts(array: &StringViewArray) -> impl Iterator<Item = Text<'_>> {
    array.views().iter().enumerate().map(|(row, &view)| {
        if view as u32 <= 12 { Text::Short(view) } else { Text::Long(array.value(row).as_bytes()) }
    })
}
