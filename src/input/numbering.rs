//! Numbers for distinct keys, in order of first appearance.

use std::hash::{BuildHasher, Hash, Hasher};

use super::codes::{BLOCK, CodeWriter, Codes};
use crate::base::hints::{on_huge_pages, prefetch};

pub(crate) type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

const UNSEEN: u32 = u32::MAX;
const SLOTS: usize = 1 << 12;
/// With more keys than this, too many share a slot for the cache to help.
const FEW_KEYS: usize = SLOTS / 8;
/// How many rows early an integer's slot is prefetched.
const AHEAD: usize = 32;
/// This many slots stay in the processor's cache, and need no prefetch.
const CACHED_SLOTS: usize = 1 << 15;

/// Numbers keys of any type.
///
/// Most columns have few levels, so a direct-mapped cache stands before the hash set. Each slot
/// remembers the last key that hashed to it, and one comparison confirms it. Only a miss searches
/// the set.
pub(crate) struct KeyNumbers<K> {
    keys: IndexSet<K>,
    cache: Box<[u32; SLOTS]>,
}

impl<K: Hash + Eq> KeyNumbers<K> {
    pub(crate) fn new() -> Self {
        Self { keys: IndexSet::default(), cache: Box::new([UNSEEN; SLOTS]) }
    }

    #[inline(always)]
    pub(crate) fn number(&mut self, key: K) -> u32 {
        if self.keys.len() > FEW_KEYS {
            return self.search(key);
        }
        let slot = self.keys.hasher().hash_one(&key) as usize % SLOTS;
        if self.keys.get_index(self.cache[slot] as usize) != Some(&key) {
            self.cache[slot] = self.search(key);
        }
        self.cache[slot]
    }

    #[inline(never)]
    fn search(&mut self, key: K) -> u32 {
        self.keys.insert_full(key).0 as u32
    }

    pub(crate) fn into_keys(self) -> impl ExactSizeIterator<Item = K> {
        self.keys.into_iter()
    }
}

/// Where a class first appears, and how many rows it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClassRows {
    pub(crate) first_row: u32,
    pub(crate) size: u32,
}

/// Numbers integers: small ones through a table with a slot for each, others by hashing.
///
/// With many classes, most of a row's time goes to fetching its slot from memory. So a slot counts
/// its rows too, which saves a second pass, and each is prefetched some rows before it is needed.
pub(crate) struct IndexNumbers {
    small: Vec<Slot>,
    /// The most slots that `small` may grow to, which keeps memory in step with the rows.
    most_slots: usize,
    large: foldhash::HashMap<u64, Slot>,
    missing: Slot,
    /// Their sizes are filled in at the end.
    classes: Vec<ClassRows>,
    codes: CodeWriter,
    rows: usize,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    class: u32,
    /// 0 until the index is seen.
    size: u32,
}

impl IndexNumbers {
    pub(crate) fn new(expected_rows: usize) -> Self {
        Self {
            small: vec![],
            most_slots: expected_rows.saturating_mul(2),
            large: Default::default(),
            missing: Slot::default(),
            classes: vec![],
            codes: CodeWriter::new(expected_rows),
            rows: 0,
        }
    }

    /// Adds a row for each label. One whose `index` has not been seen is passed to `keep`.
    pub(crate) fn extend<L>(
        &mut self,
        mut labels: impl Iterator<Item = L>,
        index: impl Fn(&L) -> Option<u64>,
        mut keep: impl FnMut(L),
    ) {
        let (mut block, mut codes) = (Vec::new(), [0; BLOCK]);
        loop {
            block.extend(labels.by_ref().take(BLOCK));
            let (count, known) = (block.len(), self.classes.len());
            self.number(&block, &index, &mut codes);
            self.codes.write(&codes[..count], self.classes.len());
            // Each new class's label is taken from its first row, and the other labels are dropped.
            let (mut rest, mut next_row) = (block.drain(..), self.rows as u32);
            for &ClassRows { first_row, .. } in &self.classes[known..] {
                if let Some(label) = rest.nth(first_row.wrapping_sub(next_row) as usize) {
                    keep(label);
                }
                next_row = first_row.wrapping_add(1);
            }
            self.rows += count;
            if count < BLOCK {
                return;
            }
        }
    }

    /// Puts the class of each of the `labels` in `codes`.
    #[inline(never)]
    fn number<L>(&mut self, labels: &[L], index: impl Fn(&L) -> Option<u64>, codes: &mut [u32]) {
        let mut small = &mut self.small[..];
        for (row, (label, code)) in labels.iter().zip(codes).enumerate() {
            if small.len() > CACHED_SLOTS
                && let Some(later) = labels.get(row + AHEAD).and_then(&index)
                && later < small.len() as u64
            {
                prefetch(small, later as usize..later as usize + 1);
            }
            let slot = match index(label) {
                None => &mut self.missing,
                Some(index) if index < small.len() as u64 => &mut small[index as usize],
                Some(index) if index < self.most_slots as u64 => {
                    small = grown(&mut self.small, index as usize, self.most_slots);
                    &mut small[index as usize]
                }
                Some(index) => self.large.entry(index).or_default(),
            };
            if slot.size == 0 {
                slot.class = self.classes.len() as u32;
                self.classes.push(ClassRows { first_row: (self.rows + row) as u32, size: 0 });
            }
            // Too many rows for the count are refused once they have all been seen.
            slot.size = slot.size.wrapping_add(1);
            *code = slot.class;
        }
    }

    pub(super) fn finish(mut self) -> (Codes, Vec<ClassRows>) {
        let slots = self.small.iter().chain(self.large.values()).chain([&self.missing]);
        for slot in slots.filter(|slot| slot.size > 0) {
            self.classes[slot.class as usize].size = slot.size;
        }
        (self.codes.finish(), self.classes)
    }
}

/// Grows `slots` to a power of two, but not beyond `most`, so that they hold `index`.
#[cold]
fn grown(slots: &mut Vec<Slot>, index: usize, most: usize) -> &mut [Slot] {
    let count = (index + 1).next_power_of_two().min(most);
    let mut grown = on_huge_pages(Vec::with_capacity(count));
    grown.extend_from_slice(slots);
    grown.resize(count, Slot::default());
    *slots = grown;
    slots
}

/// Whether `L` is a boolean or a primitive integer that [`index_of`] reads, or a reference to one.
/// Only for those does an equal index prove that two labels are equal.
pub(super) fn has_index<L>() -> bool {
    macro_rules! is_any_of {
        ($($plain:ty),*) => {
            [$(typeid::of::<$plain>(), typeid::of::<&$plain>(), typeid::of::<&&$plain>()),*]
                .contains(&typeid::of::<L>())
        };
    }
    is_any_of!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64)
}

/// The index of a label that hashes as one integer of up to 64 bits. Small values of either sign
/// get small indexes, and unequal values of one type unequal ones.
///
/// A label is only known to hash. But an integer or a boolean hashes by handing over its value, so
/// a hasher that just keeps it reads the value out. An `isize` is not read, since that is how an
/// enum hashes its variant.
#[inline(always)]
pub(super) fn index_of(label: &impl Hash) -> Option<u64> {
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
