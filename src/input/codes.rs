//! Class numbers stored in the narrowest integer that holds them.

use std::mem::take;
use std::sync::Arc;

use crate::base::hints::on_huge_pages;

/// Codes that are written together.
pub(super) const BLOCK: usize = 1024;

/// Each holds a `Vec`, since an `Arc<[_]>` can only be made from one by copying it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    Byte(Arc<Vec<u8>>),
    Short(Arc<Vec<u16>>),
    Word(Arc<Vec<u32>>),
}

/// One code a row, each below `levels`. Clones share the codes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Codes {
    pub(crate) width: Width,
    pub(crate) levels: usize,
}

/// Evaluates `$body` with `$slice` bound to the codes in their own integer type.
macro_rules! with_codes {
    ($codes:expr, $slice:ident => $body:expr) => {
        match &$codes.width {
            $crate::input::codes::Width::Byte(codes) => {
                let $slice = &codes[..];
                $body
            }
            $crate::input::codes::Width::Short(codes) => {
                let $slice = &codes[..];
                $body
            }
            $crate::input::codes::Width::Word(codes) => {
                let $slice = &codes[..];
                $body
            }
        }
    };
}
pub(crate) use with_codes;

/// Widens a code of any width.
#[inline]
pub(crate) fn wide(code: impl Into<u32>) -> u32 {
    code.into()
}

impl Codes {
    pub(crate) fn new(codes: impl Iterator<Item = u32>, levels: usize) -> Self {
        let width = match levels {
            0..=0x100 => Width::Byte(Arc::new(codes.map(|code| code as u8).collect())),
            0x101..=0x1_0000 => Width::Short(Arc::new(codes.map(|code| code as u16).collect())),
            _ => Width::Word(Arc::new(codes.collect())),
        };
        Self { width, levels }
    }

    /// `len` codes that count through the levels again and again, staying `stride` rows on each.
    pub(crate) fn cycling(levels: usize, stride: usize, len: usize) -> Self {
        let period = levels * stride;
        debug_assert_eq!(len % period, 0);
        let runs = (0..levels as u32).flat_map(|level| std::iter::repeat_n(level, stride));
        let width = match Self::new(runs, levels).width {
            Width::Byte(codes) => Width::Byte(codes.repeat(len / period).into()),
            Width::Short(codes) => Width::Short(codes.repeat(len / period).into()),
            Width::Word(codes) => Width::Word(codes.repeat(len / period).into()),
        };
        Self { width, levels }
    }

    pub(crate) fn len(&self) -> usize {
        with_codes!(self, codes => codes.len())
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> usize {
        with_codes!(self, codes => codes[row] as usize)
    }
}

/// Collects codes whose number of levels is not known beforehand.
///
/// Codes are written as bytes until one does not fit, and only then widened. They pass
/// through a small block, so that the width is chosen once a block and not once a row.
pub(super) struct CodeWriter {
    /// Only the one that suits `levels` holds codes.
    bytes: Vec<u8>,
    shorts: Vec<u16>,
    words: Vec<u32>,
    levels: usize,
    expected_rows: usize,
}

impl CodeWriter {
    pub(crate) fn new(expected_rows: usize) -> Self {
        let expected_rows = expected_rows.min(u32::MAX as usize);
        Self { bytes: vec![], shorts: vec![], words: vec![], levels: 0, expected_rows }
    }

    /// Adds a block of codes that are all below `levels`.
    pub(super) fn write(&mut self, block: &[u32], levels: usize) {
        self.levels = self.levels.max(levels);
        let Self { bytes, shorts, words, levels, expected_rows } = self;
        match *levels {
            0..=0x100 => {
                reserved(bytes, *expected_rows).extend(block.iter().map(|&code| code as u8))
            }
            0x101..=0x1_0000 => {
                reserved(shorts, *expected_rows).extend(take(bytes).into_iter().map(u16::from));
                shorts.extend(block.iter().map(|&code| code as u16));
            }
            _ => {
                reserved(words, *expected_rows).extend(take(bytes).into_iter().map(wide));
                words.extend(take(shorts).into_iter().map(wide));
                words.extend_from_slice(block);
            }
        }
    }

    pub(crate) fn finish(self) -> Codes {
        fn shared<C>(mut codes: Vec<C>) -> Arc<Vec<C>> {
            codes.shrink_to_fit();
            Arc::new(codes)
        }
        let width = match self.levels {
            0..=0x100 => Width::Byte(shared(self.bytes)),
            0x101..=0x1_0000 => Width::Short(shared(self.shorts)),
            _ => Width::Word(shared(self.words)),
        };
        Codes { width, levels: self.levels }
    }
}

/// `codes`, which get room for all the `rows` when they are first used.
fn reserved<C>(codes: &mut Vec<C>, rows: usize) -> &mut Vec<C> {
    if codes.is_empty() {
        *codes = on_huge_pages(Vec::with_capacity(rows));
    }
    codes
}
