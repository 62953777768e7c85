//! Numbering labels of any type, through a hash set that keeps its order of insertion.

use std::hash::{BuildHasher, Hash};

use super::blocks::{BLOCK, CodeWriter, next_block};
use crate::input::codes::Codes;

pub(crate) type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

const SLOTS: usize = 1 << 12;
/// With more keys than this, too many share a slot for the cache to help.
const FEW_KEYS: usize = SLOTS / 8;

/// The class of each of the `keys`, and each class's key.
pub(super) fn number<K: Hash + Eq>(mut keys: impl Iterator<Item = K>) -> (Codes, Vec<K>) {
    let mut numbers = KeyNumbers { keys: IndexSet::default(), cache: [0; SLOTS] };
    let mut writer = CodeWriter::new(keys.size_hint().0);
    let mut buffer = [0; BLOCK];
    loop {
        let block = next_block(&mut buffer, &mut keys, |_, key| numbers.number(key));
        writer.levels = numbers.keys.len();
        writer.write(block);
        if block.len() < BLOCK {
            return (writer.finish(), numbers.keys.into_iter().collect());
        }
    }
}

/// Most columns have few levels, so a direct-mapped cache stands before the hash set. Each slot
/// remembers the last key that hashed to it, and one comparison confirms it. Only a miss searches
/// the set.
struct KeyNumbers<K> {
    keys: IndexSet<K>,
    cache: [u32; SLOTS],
}

impl<K: Hash + Eq> KeyNumbers<K> {
    #[inline(always)]
    fn number(&mut self, key: K) -> u32 {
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
}
