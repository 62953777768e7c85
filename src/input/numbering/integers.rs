//! Numbering integers: a small one indexes an array of classes, and the others are hashed.
//!
//! A block of rows is first looked up by a tight loop that changes no table. Only the rows that
//! found no class are then visited again, in order, to number the new ones.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64, u32x16};

use super::blocks::{BLOCK, CodeWriter, next_block};
use super::slots::{AHEAD, SlotTable, UNSEEN};
use crate::base::positions;
use crate::base::simd::vectorised;
use crate::input::codes::Codes;

/// A row's key is its index plus 1, or 0 if it is missing. This stands for any larger one.
const WIDE: u32 = u32::MAX;
/// The classes of this many keys fit one vector of bytes.
const FEW_KEYS: usize = 64;

/// The class of each index that has been seen.
pub(crate) struct IndexClasses {
    /// By key. It stops growing once an index has been hashed, so that none has two places.
    direct: Vec<u32>,
    hashed: SlotTable<u64>,
}

impl IndexClasses {
    /// The index of each class, of which there are `count`.
    pub(crate) fn indexes(&self, count: usize) -> Vec<Option<u64>> {
        let mut indexes = vec![None; count];
        let direct = (0..).zip(self.direct[1..].iter().copied());
        for (index, class) in direct.chain(self.hashed.slots()) {
            if class != UNSEEN {
                indexes[class as usize] = Some(index);
            }
        }
        indexes
    }
}

pub(crate) struct IndexNumbers {
    classes: IndexClasses,
    /// The most keys in the array, which has an entry for each, used or not.
    most_direct: usize,
    writer: CodeWriter,
}

impl IndexNumbers {
    pub(crate) fn new(expected_rows: usize) -> Self {
        let hashed = SlotTable::new(expected_rows);
        Self {
            classes: IndexClasses { direct: vec![UNSEEN; FEW_KEYS], hashed },
            most_direct: expected_rows.saturating_mul(2).clamp(1 << 13, 1 << 30),
            writer: CodeWriter::new(expected_rows),
        }
    }

    /// Adds a row for each of the `indexes`, of which `None` is missing.
    pub(crate) fn extend(&mut self, indexes: impl Iterator<Item = Option<u64>>) {
        vectorised(
            #[inline(always)]
            || self.add_blocks(indexes),
        );
    }

    #[inline(always)]
    fn add_blocks(&mut self, mut indexes: impl Iterator<Item = Option<u64>>) {
        let mut keys = [0; BLOCK];
        let mut wide_indexes = [0; BLOCK];
        let mut codes = [0; BLOCK];
        loop {
            // Only this loop is compiled for each type of label. For a narrow type it vectorises.
            let key = |row: usize, index: Option<u64>| match index {
                None => 0,
                Some(index) if index < u64::from(WIDE - 1) => index as u32 + 1,
                Some(index) => {
                    wide_indexes[row] = index;
                    WIDE
                }
            };
            let keys = next_block(&mut keys, &mut indexes, key);
            self.add_block(keys, &wide_indexes, &mut codes[..keys.len()]);
            if keys.len() < BLOCK {
                return;
            }
        }
    }

    /// Each row's class, and each index's.
    pub(crate) fn finish(self) -> (Codes, IndexClasses) {
        (self.writer.finish(), self.classes)
    }

    fn add_block(&mut self, keys: &[u32], wide_indexes: &[u64; BLOCK], codes: &mut [u32]) {
        let IndexClasses { direct, hashed } = &mut self.classes;
        let largest_key = vectorised(
            #[inline(always)]
            || largest(keys),
        );
        if hashed.is_empty() && (direct.len()..self.most_direct).contains(&largest_key) {
            direct.resize(largest_key + 1, UNSEEN);
        }
        let index_in = |row: usize| {
            let narrow = u64::from(keys[row]).wrapping_sub(1);
            select_unpredictable(keys[row] == WIDE, wide_indexes[row], narrow)
        };

        // In each of these ways, a new key gets a code beyond the known classes.
        let known = self.writer.levels;
        if largest_key < FEW_KEYS && known <= 0xff && keys.len() == BLOCK {
            dispatch!(Level::new(), simd => look_up_few(simd, direct, keys, codes));
        } else if largest_key < direct.len() {
            let direct = &direct[..];
            for (code, &key) in codes.iter_mut().zip(keys) {
                *code = direct[key as usize];
            }
        } else {
            let prefetches = hashed.outgrows_cache();
            for (row, (code, &key)) in codes.iter_mut().zip(keys).enumerate() {
                if prefetches && row + AHEAD < keys.len() {
                    hashed.prefetch(index_in(row + AHEAD));
                }
                *code = direct
                    .get(key as usize)
                    .copied()
                    .unwrap_or_else(|| hashed.class(index_in(row)));
            }
        }

        if vectorised(
            #[inline(always)]
            || largest(codes),
        ) >= known
        {
            for row in positions(codes.len(), |row| codes[row] as usize >= known) {
                let row = row as usize;
                let slot = direct.get_mut(keys[row] as usize);
                codes[row] =
                    self.writer.class_in(slot.unwrap_or_else(|| hashed.slot(index_in(row))));
            }
        }
        self.writer.write(codes);
    }
}

/// One byte shuffle looks up the low bytes of 16 keys, whose other bytes are then cleared. So the
/// classes must fit a byte, and a key that has none gets 255.
#[inline(always)]
fn look_up_few<S: Simd>(simd: S, classes: &[u32], keys: &[u32], codes: &mut [u32]) {
    let table: [u8; FEW_KEYS] = std::array::from_fn(|key| classes[key] as u8);
    let table = u8x64::from_slice(simd, &table);
    for (codes, keys) in codes.chunks_exact_mut(16).zip(keys.chunks_exact(16)) {
        let keys: u8x64<S> = u32x16::from_slice(simd, keys).bitcast();
        (table.swizzle_dyn(keys).bitcast::<u32x16<S>>() & 0xff).store_slice(codes);
    }
}

#[inline(always)]
fn largest(numbers: &[u32]) -> usize {
    numbers.iter().fold(0, |largest, &number| number.max(largest)) as usize
}
