//! Reading an integer or a string out of a label that is only known to hash.
//!
//! Those types hash by handing over their value, so a hasher that just keeps it reads it out.
//! Equal values prove equal labels only for the standard types, which are known by their ids.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

/// Whether the first type is one of the others, or a reference to one.
macro_rules! is_any_of {
    ($type:ty: $($plain:ty),*) => {{
        let id = typeid::of::<$type>();
        $(id == typeid::of::<$plain>() || id == typeid::of::<&$plain>() || id == typeid::of::<&&$plain>())||*
    }};
}

#[inline(always)]
pub(super) fn is_text_type<L>() -> bool {
    is_any_of!(L: &str, String, Box<str>, Cow<'_, str>, Rc<str>, Arc<str>) && *STRINGS_ARE_READABLE
}

/// How a `str` hashes is unspecified. So it is tried once, and strings take the general path unless
/// each hands over all of its bytes in one call.
static STRINGS_ARE_READABLE: LazyLock<bool> =
    LazyLock::new(|| ["", "é", &"long ".repeat(99)].iter().all(|text| is_read_as(text, text)));

fn is_read_as(label: &impl Hash, text: &str) -> bool {
    let mut calls = Vec::new();
    read_text(label, |bytes| calls.push(bytes == text.as_bytes()));
    calls == [true]
}

/// Whether `L` is a boolean or a primitive number.
pub(in crate::input) fn is_number_type<L>() -> bool {
    integer_printer::<L>().is_some() || is_any_of!(L: isize, i128, u128, f32, f64)
}

/// What turns an [index](index_of) back into text, if `L` is a type that has one.
#[inline(always)]
pub(super) fn integer_printer<L>() -> Option<fn(u64) -> String> {
    if is_any_of!(L: u8, u16, u32, u64, usize) {
        Some(|index| index.to_string())
    } else if is_any_of!(L: i8, i16, i32, i64) {
        Some(|index| ((index >> 1) as i64 ^ -((index & 1) as i64)).to_string())
    } else if is_any_of!(L: bool) {
        Some(|index| (index == 1).to_string())
    } else {
        None
    }
}

/// Calls `take` with the bytes of a label of [a text type](is_text_type).
#[inline(always)]
pub(super) fn read_text(label: &impl Hash, take: impl FnMut(&[u8])) {
    label.hash(&mut TextReader(take));
}

struct TextReader<F>(F);

impl<F: FnMut(&[u8])> Hasher for TextReader<F> {
    #[inline(always)]
    fn write(&mut self, text: &[u8]) {
        self.0(text);
    }

    // Beside its bytes, a string may hash a closing byte or its length.
    #[inline(always)]
    fn write_u8(&mut self, _end: u8) {}

    #[inline(always)]
    fn write_usize(&mut self, _length: usize) {}

    fn finish(&self) -> u64 {
        0
    }
}

/// The index of a label that hashes as one integer of up to 64 bits. Small values of either sign
/// get small indexes, and unequal values of one type unequal ones. An `isize` is not read, since
/// that is how an enum hashes its variant.
#[inline(always)]
pub(in crate::input) fn index_of(label: &impl Hash) -> Option<u64> {
    let mut reader = IndexReader::Empty;
    label.hash(&mut reader);
    if let IndexReader::One(index) = reader { Some(index) } else { None }
}

enum IndexReader {
    Empty,
    One(u64),
    Other,
}

impl IndexReader {
    #[inline(always)]
    fn keep(&mut self, index: u64) {
        *self = if let Self::Empty = self { Self::One(index) } else { Self::Other };
    }
}

macro_rules! keep {
    (unsigned: $($unsigned:ident $u:ty),*; signed: $($signed:ident $i:ty),*) => {
        $(#[inline(always)] fn $unsigned(&mut self, value: $u) {
            self.keep(value as u64);
        })*
        // Zigzag encoding moves the sign to the last bit.
        $(#[inline(always)] fn $signed(&mut self, value: $i) {
            self.keep(((value as i64) << 1 ^ (value as i64) >> 63) as u64);
        })*
    };
}

impl Hasher for IndexReader {
    keep! {
        unsigned: write_u8 u8, write_u16 u16, write_u32 u32, write_u64 u64, write_usize usize;
        signed: write_i8 i8, write_i16 i16, write_i32 i32, write_i64 i64
    }

    fn write_isize(&mut self, _variant: isize) {
        *self = Self::Other;
    }

    fn write(&mut self, _bytes: &[u8]) {
        *self = Self::Other;
    }

    fn finish(&self) -> u64 {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::{is_read_as, is_text_type};

    #[test]
    fn the_check_passes_strings_and_fails_other_ways_to_hash_them() {
        assert!(is_text_type::<String>());
        assert!(!is_read_as(&("a", "b"), "ab") && !is_read_as(&(b'a', b'b'), "ab"));
        assert!(!is_read_as(&"ab\0", "ab"));
    }
}
