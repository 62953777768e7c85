//! Numbering strings. A short one is its own key. A longer one is looked up by its hash, and then
//! compared with the text of the class that has this hash.

use std::hash::{BuildHasher, Hash, Hasher};

use super::next_block;
use super::slots::{AHEAD, GrowingPartition, SlotTable};
use crate::input::codes::BLOCK;
use crate::input::partition::Partition;
use crate::input::texts::Texts;

/// Up to 15 bytes and then their count, which hash and compare without a loop. Larger counts mark
/// a gap, or a string that is too long for this.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct TextKey([u8; 16]);

const MOST_SHORT: usize = 15;
const LONG: u8 = 16;

impl TextKey {
    pub(crate) const MISSING: Self = Self([u8::MAX; 16]);

    /// The key of `text`. If that is long, it is added to `long`, and the key says where.
    #[inline(always)]
    pub(crate) fn new(text: &[u8], long: &mut Vec<u8>) -> Self {
        // Reading the first bytes and the last ones, which may overlap, needs no loop.
        fn ends<const N: usize>(text: &[u8], read: impl Fn([u8; N]) -> u128) -> Option<u128> {
            Some(read(*text.first_chunk()?) | read(*text.last_chunk()?) << (8 * (text.len() - N)))
        }
        if text.len() > MOST_SHORT {
            long.extend_from_slice(text);
            return Self::long((long.len() - text.len()) as u64, text.len() as u64);
        }
        let bits = ends(text, |bytes| u64::from_le_bytes(bytes).into())
            .or_else(|| ends(text, |bytes| u32::from_le_bytes(bytes).into()))
            .or_else(|| ends(text, |bytes| u16::from_le_bytes(bytes).into()))
            .or_else(|| ends(text, |bytes| u8::from_le_bytes(bytes).into()));
        Self::short(bits.unwrap_or(0), text.len())
    }

    /// The same for the first `length` of `bytes`. Reading past them and masking saves branches.
    #[cfg(feature = "arrow")]
    #[inline(always)]
    pub(crate) fn of_prefix(bytes: &[u8], length: usize, long: &mut Vec<u8>) -> Self {
        match bytes.first_chunk() {
            Some(&chunk) if length <= MOST_SHORT => {
                Self::short(u128::from_le_bytes(chunk) & ((1 << (8 * length)) - 1), length)
            }
            _ => Self::new(&bytes[..length], long),
        }
    }

    #[inline(always)]
    fn short(bits: u128, length: usize) -> Self {
        Self((bits | (length as u128) << 120).to_le_bytes())
    }

    #[inline(always)]
    fn long(low: u64, high: u64) -> Self {
        Self((u128::from(low) | u128::from(high) << 64 | u128::from(LONG) << 120).to_le_bytes())
    }

    #[inline(always)]
    fn is_long(self) -> bool {
        self.0[15] == LONG
    }

    /// The bytes that [`new`](Self::new) was given.
    #[inline(always)]
    fn text<'a>(&'a self, long: &'a [u8]) -> Option<&'a [u8]> {
        if !self.is_long() {
            return self.0.get(..self.0[15].into());
        }
        let bits = u128::from_le_bytes(self.0);
        Some(&long[bits as u64 as usize..][..(bits << 8 >> 72) as usize])
    }
}

impl Hash for TextKey {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(u128::from_le_bytes(self.0));
    }
}

pub(crate) struct TextNumbers {
    table: SlotTable<TextKey>,
    hasher: foldhash::fast::RandomState,
    partition: GrowingPartition,
    /// Each class's text.
    texts: Texts<Vec<u8>>,
}

impl TextNumbers {
    pub(crate) fn new(expected_rows: usize) -> Self {
        Self {
            table: SlotTable::new(),
            hasher: Default::default(),
            partition: GrowingPartition::new(expected_rows),
            texts: Texts::default(),
        }
    }

    /// Adds a row for each of the `cells`. `key` is handed the buffer for [`TextKey::new`].
    #[inline]
    pub(crate) fn extend<C>(
        &mut self,
        mut cells: impl Iterator<Item = C>,
        key: impl Fn(C, &mut Vec<u8>) -> TextKey,
    ) {
        let (mut buffer, mut long) = ([TextKey::default(); BLOCK], Vec::new());
        loop {
            long.clear();
            let block = next_block(&mut buffer, &mut cells, |cell| key(cell, &mut long));
            self.add(block, &long);
            if block.len() < BLOCK {
                return;
            }
        }
    }

    /// The partition of the rows, and each class's bytes.
    pub(crate) fn finish(self) -> (Partition, Texts<Vec<u8>>) {
        (self.partition.finish(self.table.slots()), self.texts)
    }

    fn add(&mut self, block: &[TextKey], long: &[u8]) {
        let hashed = (!long.is_empty()).then(|| self.hashed(block, long));
        self.add_by(hashed.as_deref().unwrap_or(block), block, long);
    }

    /// Looks each row of `block` up by its entry in `keys`.
    fn add_by(&mut self, keys: &[TextKey], block: &[TextKey], long: &[u8]) {
        let (mut codes, prefetches) = ([0; BLOCK], self.table.outgrows_cache());
        for (row, (mut key, code)) in keys.iter().copied().zip(&mut codes).enumerate() {
            if prefetches && let Some(&later) = keys.get(row + AHEAD) {
                self.table.prefetch(later);
            }
            *code = loop {
                let slot = self.table.slot(key);
                if slot.size == 0 {
                    slot.class = self.partition.new_class(row);
                    self.texts.push(block[row].text(long));
                } else if key.is_long()
                    && self.texts.bytes(slot.class as usize) != block[row].text(long)
                {
                    // Another string has this hash, so this one takes the next.
                    let hash = u128::from_le_bytes(key.0) as u64;
                    key = TextKey::long(hash.wrapping_add(1), 0);
                    continue;
                }
                break slot.count();
            };
        }
        self.partition.write(&codes[..block.len()]);
    }

    /// The keys of `block`, with a hash in each long one.
    fn hashed(&self, block: &[TextKey], long: &[u8]) -> Vec<TextKey> {
        let hashed = |key: &TextKey| match key.text(long) {
            Some(text) if key.is_long() => TextKey::long(self.hasher.hash_one(text), 0),
            _ => *key,
        };
        let keys = Vec::from_iter(block.iter().map(hashed));
        if self.table.outgrows_cache() {
            // A comparison waits for the slot, then for the text's place, then for the text. Taking
            // each step for the whole block lets those waits overlap.
            keys.iter().for_each(|&key| self.table.prefetch(key));
            let classes = Vec::from_iter(keys.iter().filter_map(|&key| self.table.class(key)));
            classes.into_iter().for_each(|class| self.texts.prefetch(class));
        }
        keys
    }
}

#[cfg(test)]
mod tests {
    use super::{TextKey, TextNumbers};

    #[test]
    fn long_strings_that_share_a_hash_stay_apart() {
        let labels = Vec::from_iter((0..90).map(|row| format!("too long for a key: {}", row % 30)));
        let (mut numbers, mut long) = (TextNumbers::new(90), Vec::new());
        let block = Vec::from_iter(labels.iter().map(|l| TextKey::new(l.as_bytes(), &mut long)));
        numbers.add_by(&[TextKey::long(u64::MAX - 5, 0); 90], &block, &long);
        let (partition, texts) = numbers.finish();
        assert!(partition.class_indexes().eq((0..90).map(|row| row % 30)));
        assert!((0..30).all(|class| texts.bytes(class) == Some(labels[class].as_bytes())));
    }
}
