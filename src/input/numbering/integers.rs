//! A key for each integer: a small one is its own key, and the others get theirs by hashing.
//!
//! Labels come from any iterator, so one thread must read them. It only copies small integers, and
//! leaves it to all the threads to [renumber](super::renumber) them.

use std::hint::select_unpredictable;

use super::blocks::{BLOCK, CodeWriter, next_block};
use super::slots::{AHEAD, SlotTable, UNSEEN};
use crate::base::simd::vectorised;
use crate::input::codes::Codes;

/// In a block, this stands for an index that does not fit 32 bits.
const WIDE: u32 = u32::MAX;

/// What each key stands for.
pub(crate) struct KeyMeanings {
    /// The key 0 is the missing level, and any other below this is its index plus 1. It stops
    /// rising once an index has been hashed.
    direct: usize,
    /// The index of each key from there on.
    hashed: Vec<u64>,
}

impl KeyMeanings {
    /// The index of each of `keys`.
    pub(crate) fn indexes(&self, keys: &[u32]) -> Vec<Option<u64>> {
        let index = |&key: &u32| match (key as usize).checked_sub(self.direct) {
            Some(at) => Some(self.hashed[at]),
            None => u64::from(key).checked_sub(1),
        };
        keys.iter().map(index).collect()
    }
}

pub(crate) struct IndexNumbers {
    meanings: KeyMeanings,
    /// The most direct keys. Renumbering takes a counter for each, used or not.
    most_direct: usize,
    table: SlotTable<u64>,
    writer: CodeWriter,
}

impl IndexNumbers {
    pub(crate) fn new(expected_rows: usize) -> Self {
        Self {
            meanings: KeyMeanings { direct: 1, hashed: vec![] },
            most_direct: expected_rows.saturating_mul(2).clamp(1 << 10, 1 << 30),
            table: SlotTable::new(expected_rows),
            writer: CodeWriter::new(expected_rows),
        }
    }

    /// Adds a row for each of the `indexes`, of which `None` is missing.
    #[inline]
    pub(crate) fn extend(&mut self, mut indexes: impl Iterator<Item = Option<u64>>) {
        let mut buffer = [0; BLOCK];
        let mut wide_indexes = [0; BLOCK];
        loop {
            // Only this loop is compiled for each type of label. For a narrow type it vectorises.
            let keys = next_block(&mut buffer, &mut indexes, |row, index| match index {
                None => 0,
                Some(index) if index < u64::from(WIDE - 1) => index as u32 + 1,
                Some(index) => {
                    wide_indexes[row] = index;
                    WIDE
                }
            });
            self.add_block(keys, &wide_indexes);
            if keys.len() < BLOCK {
                return;
            }
        }
    }

    /// Each row's key.
    pub(crate) fn finish(self) -> (Codes, KeyMeanings) {
        (self.writer.finish(), self.meanings)
    }

    fn add_block(&mut self, keys: &mut [u32], wide_indexes: &[u64; BLOCK]) {
        let KeyMeanings { direct, hashed } = &mut self.meanings;
        let largest = vectorised(
            #[inline(always)]
            || keys.iter().fold(0, |largest, &key| key.max(largest)) as usize,
        );
        if hashed.is_empty() && largest < self.most_direct {
            *direct = (largest + 1).max(*direct);
        } else {
            let index_in = |keys: &[u32], row: usize| {
                let narrow = u64::from(keys[row]).wrapping_sub(1);
                select_unpredictable(keys[row] == WIDE, wide_indexes[row], narrow)
            };
            let prefetches = self.table.outgrows_cache();
            for row in 0..keys.len() {
                if prefetches && row + AHEAD < keys.len() {
                    self.table.prefetch(index_in(keys, row + AHEAD));
                }
                if keys[row] as usize >= *direct {
                    let index = index_in(keys, row);
                    let key = self.table.slot(index);
                    if *key == UNSEEN {
                        *key = (*direct + hashed.len()) as u32;
                        hashed.push(index);
                    }
                    keys[row] = *key;
                }
            }
        }
        self.writer.levels = *direct + hashed.len();
        self.writer.write(keys);
    }
}
