//! Class numbers stored in the narrowest integer that holds them.

use std::sync::Arc;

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
