//! Class numbers stored in the narrowest integer that holds them.

use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    Byte(Arc<[u8]>),
    Short(Arc<[u16]>),
    Word(Arc<[u32]>),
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
            0..=0x100 => Width::Byte(codes.map(|code| code as u8).collect()),
            0x101..=0x1_0000 => Width::Short(codes.map(|code| code as u16).collect()),
            _ => Width::Word(codes.collect()),
        };
        Self { width, levels }
    }

    /// `len` codes that count through the levels again and again, staying `stride` rows on each.
    pub(crate) fn cycling(levels: usize, stride: usize, len: usize) -> Self {
        let period = levels * stride;
        debug_assert_eq!(len % period, 0);
        let runs = (0..levels as u32).flat_map(|level| std::iter::repeat_n(level, stride));
        let width = match Self::new(Vec::from_iter(runs).into_iter(), levels).width {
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
pub(crate) struct CodeWriter {
    /// The rows are those of `bytes`, then of `shorts`, then of `words`.
    bytes: Vec<u8>,
    shorts: Vec<u16>,
    words: Vec<u32>,
    levels: usize,
}

impl CodeWriter {
    pub(crate) fn new(expected_rows: usize) -> Self {
        let bytes = Vec::with_capacity(expected_rows.min(u32::MAX as usize));
        Self { bytes, shorts: vec![], words: vec![], levels: 0 }
    }

    #[inline]
    pub(crate) fn extend(&mut self, mut codes: impl Iterator<Item = u32>) {
        let mut block = [0; 1024];
        loop {
            let mut count = 0;
            for slot in &mut block {
                let Some(code) = codes.next() else { break };
                *slot = code;
                count += 1;
            }
            self.write(&block[..count]);
            if count < block.len() {
                return;
            }
        }
    }

    fn write(&mut self, block: &[u32]) {
        let Some(largest) = block.iter().copied().max() else { return };
        self.levels = self.levels.max(largest as usize + 1);
        match self.levels {
            0..=0x100 => self.bytes.extend(block.iter().map(|&code| code as u8)),
            0x101..=0x1_0000 => self.shorts.extend(block.iter().map(|&code| code as u16)),
            _ => self.words.extend_from_slice(block),
        }
    }

    pub(crate) fn finish(self) -> Codes {
        let Self { bytes, shorts, words, levels } = self;
        if levels <= 0x100 {
            return Codes { width: Width::Byte(bytes.into()), levels };
        }
        let narrow = bytes.into_iter().map(wide).chain(shorts.into_iter().map(wide));
        Codes::new(narrow.chain(words), levels)
    }
}
