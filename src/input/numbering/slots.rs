//! A hash table from keys to classes.
//!
//! With many classes, most of a row's time goes to fetching its slot from memory. So each slot is
//! prefetched some rows before it is needed. General hash maps offer no prefetch, hence this one.

use std::hash::{BuildHasher, Hash};

use crate::base::hints::{on_huge_pages, prefetch};

/// How many rows early a slot is prefetched.
pub(super) const AHEAD: usize = 32;
/// The class in a free slot. No real class has it, since rows are fewer.
pub(super) const UNSEEN: u32 = u32::MAX;
/// This many slots stay in the processor's cache, and need no prefetch.
const CACHED_SLOTS: usize = 1 << 14;

/// A hash table of slots, with linear probing. Its seed is random, and changes no result.
pub(super) struct SlotTable<K> {
    /// A power of two of them.
    entries: Vec<(K, u32)>,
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
            entries: vec![(K::default(), UNSEEN)],
            key_count: 0,
            least_length,
            hasher: Default::default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.key_count == 0
    }

    /// The key and the class in every slot, free ones too.
    pub(super) fn slots(&self) -> impl Iterator<Item = (K, u32)> {
        self.entries.iter().copied()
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

    /// The slot of `key`. If that is new, the caller must put a class in it.
    #[inline(always)]
    pub(super) fn slot(&mut self, key: K) -> &mut u32 {
        let mut at = self.position(key);
        if self.entries[at].1 == UNSEEN {
            at = self.insert(key, at);
        }
        &mut self.entries[at].1
    }

    /// The class of `key`, or [`UNSEEN`].
    #[inline(always)]
    pub(super) fn class(&self, key: K) -> u32 {
        self.entries[self.position(key)].1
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
        while self.entries[at].0 != key && self.entries[at].1 != UNSEEN {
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
            grown.resize(length, (K::default(), UNSEEN));
            for entry in std::mem::replace(&mut self.entries, grown) {
                if entry.1 != UNSEEN {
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
