//! Labels are read, and codes written, in blocks that stay in the first-level cache.

use std::mem::take;
use std::sync::Arc;

use super::slots::UNSEEN;
use crate::base::hints::on_huge_pages;
use crate::base::simd::vectorised;
use crate::input::codes::{Codes, Width, wide};

pub(super) const BLOCK: usize = 1024;

/// Fills `block` with `key(position, item)` for the next items, as far as they reach.
#[inline(always)]
pub(super) fn next_block<'a, I: Iterator>(
    block: &'a mut [u32; BLOCK],
    items: &mut I,
    mut key: impl FnMut(usize, I::Item) -> u32,
) -> &'a mut [u32] {
    for at in 0..BLOCK {
        let Some(item) = items.next() else { return &mut block[..at] };
        block[at] = key(at, item);
    }
    block
}

/// Collects codes whose number of levels is not known beforehand.
///
/// Codes are written as bytes until one does not fit, and only then widened. The width is thus
/// chosen once a block, and not once a row.
#[derive(Default)]
pub(super) struct CodeWriter {
    /// Only the one that suits `levels` holds codes.
    bytes: Vec<u8>,
    shorts: Vec<u16>,
    words: Vec<u32>,
    /// The number of codes so far.
    pub(super) levels: usize,
    expected_rows: usize,
}

impl CodeWriter {
    pub(super) fn new(expected_rows: usize) -> Self {
        Self { expected_rows: expected_rows.min(u32::MAX as usize), ..Self::default() }
    }

    /// The class in `slot`. A free slot gets the next class.
    #[inline(always)]
    pub(super) fn class_in(&mut self, slot: &mut u32) -> u32 {
        if *slot == UNSEEN {
            *slot = self.levels as u32;
            self.levels += 1;
        }
        *slot
    }

    /// Adds a block of codes that are all below `levels`.
    pub(super) fn write(&mut self, block: &[u32]) {
        vectorised(
            #[inline(always)]
            || self.narrow(block),
        );
    }

    #[inline(always)]
    fn narrow(&mut self, block: &[u32]) {
        let Self { bytes, shorts, words, levels, expected_rows } = self;
        let block = block.iter().copied();
        match *levels {
            0..=0x100 => reserved(bytes, *expected_rows).extend(block.map(|code| code as u8)),
            0x101..=0x1_0000 => {
                reserved(shorts, *expected_rows).extend(take(bytes).into_iter().map(u16::from));
                shorts.extend(block.map(|code| code as u16));
            }
            _ => {
                reserved(words, *expected_rows).extend(take(bytes).into_iter().map(wide));
                words.extend(take(shorts).into_iter().map(wide));
                words.extend(block);
            }
        }
    }

    pub(super) fn finish(self) -> Codes {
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
