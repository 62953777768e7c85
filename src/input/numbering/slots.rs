//! Where a key's class is kept.
//!
//! With many classes, most of a row's time goes to fetching its slot from memory. So a slot counts
//! its rows too, which saves a second pass, and each is prefetched some rows before it is needed.
//! General hash maps offer no prefetch, hence the table here.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use crate::base::hints::{on_huge_pages, prefetch};
use crate::input::codes::CodeWriter;
use crate::input::partition::{ClassRows, Partition};

/// How many rows early a slot is prefetched.
pub(super) const AHEAD: usize = 32;
/// This many slots stay in the processor's cache, and need no prefetch.
pub(super) const CACHED_SLOTS: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub(super) class: u32,
    /// 0 until the key is seen.
    pub(super) size: u32,
}

impl Slot {
    /// Counts one more row, and returns its class.
    #[inline(always)]
    pub(super) fn count(&mut self) -> u32 {
        // Too many rows for the count are refused once they have all been seen.
        self.size = self.size.wrapping_add(1);
        self.class
    }
}

/// The partition of the rows that have been numbered so far.
pub(super) struct GrowingPartition {
    /// Their sizes are filled in at the end.
    classes: Vec<ClassRows>,
    codes: CodeWriter,
    rows: usize,
}

impl GrowingPartition {
    pub(super) fn new(expected_rows: usize) -> Self {
        Self { classes: vec![], codes: CodeWriter::new(expected_rows), rows: 0 }
    }

    /// Starts a class at this `row` of the coming block.
    pub(super) fn new_class(&mut self, row: usize) -> u32 {
        self.classes.push(ClassRows { first_row: (self.rows + row) as u32, size: 0 });
        (self.classes.len() - 1) as u32
    }

    pub(super) fn write(&mut self, block: &[u32]) {
        self.codes.write(block, self.classes.len());
        self.rows += block.len();
    }

    pub(super) fn finish(mut self, slots: impl Iterator<Item = Slot>) -> Partition {
        for slot in slots.filter(|slot| slot.size > 0) {
            self.classes[slot.class as usize].size = slot.size;
        }
        Partition { codes: self.codes.finish(), classes: Arc::new(self.classes) }
    }
}

/// A hash table of slots, with linear probing. Its seed is random, and changes no result.
pub(super) struct SlotTable<K> {
    /// A power of two of them.
    entries: Vec<(K, Slot)>,
    key_count: usize,
    /// The length once there is a key.
    least_length: usize,
    hasher: foldhash::quality::RandomState,
}

impl<K: Copy + Default + Eq + Hash> SlotTable<K> {
    pub(super) fn new(expected_rows: usize) -> Self {
        // Keys that share a home cost a mispredicted branch, so a few keys get plenty of room.
        let least_length = expected_rows.clamp(64, 4096).next_power_of_two();
        Self {
            entries: vec![Default::default()],
            key_count: 0,
            least_length,
            hasher: Default::default(),
        }
    }

    pub(super) fn outgrows_cache(&self) -> bool {
        self.entries.len() > CACHED_SLOTS
    }

    /// Starts fetching the place of `key`, and the next one, where it is if that was taken.
    #[inline(always)]
    pub(super) fn prefetch(&self, key: K) {
        let home = self.home(key);
        prefetch(&self.entries, home..home + 2);
    }

    /// The slot of `key`. If that is new, the caller must count a row in it.
    #[inline(always)]
    pub(super) fn slot(&mut self, key: K) -> &mut Slot {
        let mut at = self.position(key);
        if self.entries[at].1.size == 0 {
            at = self.insert(key, at);
        }
        &mut self.entries[at].1
    }

    /// The class of `key`, if it has been seen.
    #[inline(always)]
    pub(super) fn class(&self, key: K) -> Option<usize> {
        let slot = self.entries[self.position(key)].1;
        (slot.size > 0).then_some(slot.class as usize)
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.entries.iter().map(|&(_, slot)| slot)
    }

    /// The hash's leading bits, so that growing keeps the order and writes from end to end.
    #[inline(always)]
    fn home(&self, key: K) -> usize {
        ((u128::from(self.hasher.hash_one(key)) * self.entries.len() as u128) >> 64) as usize
    }

    /// Where `key` is, or else the free place for it.
    #[inline(always)]
    fn position(&self, key: K) -> usize {
        let mut at = self.home(key);
        while self.entries[at].0 != key && self.entries[at].1.size > 0 {
            at = (at + 1) & (self.entries.len() - 1);
        }
        at
    }

    /// Puts a new `key` at the `free` place, or at another if the table has to grow first.
    #[inline(never)]
    fn insert(&mut self, key: K, mut free: usize) -> usize {
        self.key_count += 1;
        if 2 * self.key_count > self.entries.len() {
            let length = self.least_length.max(2 * self.entries.len());
            let mut grown = on_huge_pages(Vec::with_capacity(length));
            grown.resize(length, Default::default());
            for entry in std::mem::replace(&mut self.entries, grown) {
                if entry.1.size > 0 {
                    let at = self.position(entry.0);
                    self.entries[at] = entry;
                }
            }
            free = self.position(key);
        }
        self.entries[free].0 = key;
        free
    }
}
