//! Numbering strings. A short one is its own key. A longer one is looked up by its hash, and then
//! compared with the text of the class that has this hash.

use std::hash::BuildHasher;

use super::blocks::{BLOCK, CodeWriter};
use super::slots::{AHEAD, SlotTable, UNSEEN};
use crate::input::codes::Codes;
use crate::input::texts::Texts;

const MOST_SHORT: usize = 15;
/// A short string's length takes the last byte of its key.
const LENGTH_SHIFT: u32 = 56;
/// In that byte, this marks a long string.
const LONG: u64 = 16 << LENGTH_SHIFT;

/// A short string's bytes and length, which hash and compare without a loop. A long string has
/// its hash in `low` and its length in `high`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct TextKey {
    low: u64,
    high: u64,
}

impl TextKey {
    /// No long string has the length 0.
    const MISSING: Self = Self { low: 0, high: LONG };

    #[inline(always)]
    fn short(text: &[u8]) -> Self {
        // Reading the first bytes and the last ones, which may overlap, needs no loop.
        let (low, high) = if let Some((&first, &last)) = text.first_chunk().zip(text.last_chunk()) {
            let overlap = 8 * (MOST_SHORT - text.len());
            (u64::from_le_bytes(first), u64::from_le_bytes(last) >> 8 >> overlap)
        } else if let Some((&first, &last)) = text.first_chunk().zip(text.last_chunk()) {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
            (first | last << (8 * (text.len() - 4)), 0)
        } else {
            (text.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)), 0)
        };
        Self { low, high: high | (text.len() as u64) << LENGTH_SHIFT }
    }

    /// The length of the string if it is long, and otherwise 0.
    #[inline(always)]
    fn long_length(self) -> usize {
        self.high.saturating_sub(LONG) as usize
    }
}

pub(crate) struct TextNumbers {
    table: SlotTable<TextKey>,
    hasher: foldhash::fast::RandomState,
    writer: CodeWriter,
    /// Each class's text.
    texts: Texts<Vec<u8>>,
    /// The classes of the first `rows` of the present block.
    codes: [u32; BLOCK],
    rows: usize,
    /// Whether the rows wait until their block is full, so that their slots can be prefetched.
    prefetches: bool,
    waiting: Vec<TextKey>,
    /// The long strings among those rows, end to end.
    waiting_bytes: Vec<u8>,
}

impl TextNumbers {
    pub(crate) fn new(expected_rows: usize) -> Self {
        Self {
            table: SlotTable::new(expected_rows),
            hasher: Default::default(),
            writer: CodeWriter::new(expected_rows),
            texts: Texts::default(),
            codes: [0; BLOCK],
            rows: 0,
            prefetches: false,
            waiting: vec![],
            waiting_bytes: vec![],
        }
    }

    /// Adds a row, of which `None` is missing.
    #[inline(always)]
    pub(crate) fn push(&mut self, text: Option<&[u8]>) {
        match text {
            Some(text) if text.len() > MOST_SHORT => self.push_long(text),
            _ => self.push_key(text.map_or(TextKey::MISSING, TextKey::short), &[]),
        }
    }

    /// Each row's class, and each class's bytes.
    pub(crate) fn finish(mut self) -> (Codes, Texts<Vec<u8>>) {
        self.end_block();
        (self.writer.finish(), self.texts)
    }

    fn push_long(&mut self, text: &[u8]) {
        self.push_key(
            TextKey { low: self.hasher.hash_one(text), high: LONG | text.len() as u64 },
            text,
        );
    }

    /// `long` is empty, unless the key is a long string's.
    #[inline(always)]
    fn push_key(&mut self, key: TextKey, long: &[u8]) {
        if self.prefetches {
            self.waiting.push(key);
            self.waiting_bytes.extend_from_slice(long);
        } else {
            self.number(self.rows, key, long);
        }
        self.rows += 1;
        if self.rows == BLOCK {
            self.end_block();
        }
    }

    #[inline(always)]
    fn number(&mut self, row: usize, mut key: TextKey, long: &[u8]) {
        self.codes[row % BLOCK] = loop {
            let class = self.table.slot(key);
            if *class == UNSEEN {
                self.writer.class_in(class);
                keep_text(&mut self.texts, key, long);
            } else if !long.is_empty() && self.texts.bytes(*class as usize) != Some(long) {
                // Another string has this hash, so this one takes the next.
                key.low = key.low.wrapping_add(1);
                continue;
            }
            break *class;
        };
    }

    fn end_block(&mut self) {
        let mut keys = std::mem::take(&mut self.waiting);
        let mut bytes = std::mem::take(&mut self.waiting_bytes);
        let mut long = &bytes[..];
        for (row, &key) in keys.iter().enumerate() {
            if let Some(&key) = keys.get(row + AHEAD) {
                self.table.prefetch(key);
            }
            self.number(row, key, long.split_off(..key.long_length()).unwrap_or_default());
        }
        keys.clear();
        bytes.clear();
        self.waiting = keys;
        self.waiting_bytes = bytes;
        self.writer.write(&self.codes[..self.rows]);
        self.rows = 0;
        self.prefetches = self.table.outgrows_cache();
    }
}

#[inline(never)]
fn keep_text(texts: &mut Texts<Vec<u8>>, key: TextKey, long: &[u8]) {
    let bytes = [key.low, key.high].map(u64::to_le_bytes);
    let short = || &bytes.as_flattened()[..(key.high >> LENGTH_SHIFT) as usize];
    texts.push((key != TextKey::MISSING).then(|| if long.is_empty() { short() } else { long }));
}

#[cfg(test)]
mod tests {
    use super::{LONG, TextKey, TextNumbers};

    #[test]
    fn long_strings_that_share_a_hash_stay_apart() {
        let label = |row: usize| format!("too long for a key: {:02}", row % 30).into_bytes();
        let mut numbers = TextNumbers::new(90);
        let key = TextKey { low: u64::MAX - 5, high: LONG | 22 };
        for row in 0..90 {
            numbers.push_key(key, &label(row));
        }
        let (codes, texts) = numbers.finish();
        assert!((0..90).all(|row| codes.get(row) == row % 30));
        assert!((0..30).all(|class| texts.bytes(class) == Some(&label(class))));
    }
}
