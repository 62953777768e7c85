//! Numbers for distinct keys, in order of first appearance.

use std::hash::{BuildHasher, Hash, Hasher};

pub(crate) type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

const UNSEEN: u32 = u32::MAX;
const SLOTS: usize = 1 << 12;
/// With more keys than this, too many share a slot for a guess to pay.
const FEW_KEYS: usize = SLOTS / 8;

/// Numbers keys of any type.
///
/// Most columns have few levels. So each slot of a small table remembers the last key that
/// hashed to it, and one comparison confirms that guess. Only a wrong guess searches the set.
pub(crate) struct KeyNumbers<K> {
    keys: IndexSet<K>,
    guesses: Box<[u32; SLOTS]>,
}

impl<K: Hash + Eq> KeyNumbers<K> {
    pub(crate) fn new() -> Self {
        Self { keys: IndexSet::default(), guesses: Box::new([UNSEEN; SLOTS]) }
    }

    #[inline(always)]
    pub(crate) fn number(&mut self, key: K) -> u32 {
        if self.keys.len() > FEW_KEYS {
            return self.search(key);
        }
        let slot = self.keys.hasher().hash_one(&key) as usize % SLOTS;
        if self.keys.get_index(self.guesses[slot] as usize) != Some(&key) {
            self.guesses[slot] = self.search(key);
        }
        self.guesses[slot]
    }

    #[inline(never)]
    fn search(&mut self, key: K) -> u32 {
        self.keys.insert_full(key).0 as u32
    }

    pub(crate) fn into_keys(self) -> impl ExactSizeIterator<Item = K> {
        self.keys.into_iter()
    }
}

/// Numbers integers: small ones through a table with a slot for each, others by hashing.
pub(crate) struct IndexNumbers {
    small: Vec<u32>,
    /// The most slots that `small` may grow to, which keeps memory in step with the rows.
    most_slots: usize,
    large: foldhash::HashMap<u64, u32>,
    missing: u32,
    indexes: Vec<Option<u64>>,
}

impl IndexNumbers {
    pub(crate) fn new(rows: usize) -> Self {
        let most_slots = rows.saturating_mul(2);
        Self {
            small: vec![],
            most_slots,
            large: Default::default(),
            missing: UNSEEN,
            indexes: vec![],
        }
    }

    #[inline(always)]
    pub(crate) fn number(&mut self, index: Option<u64>) -> u32 {
        self.number_or(index, || ())
    }

    /// The same, which calls `when_new` if the index has not been seen.
    #[inline(always)]
    pub(crate) fn number_or(&mut self, index: Option<u64>, when_new: impl FnOnce()) -> u32 {
        let known = match index {
            Some(index) => usize::try_from(index).ok().and_then(|at| self.small.get(at)),
            None => Some(&self.missing),
        };
        match known {
            Some(&number) if number != UNSEEN => number,
            _ => self.search(index, when_new),
        }
    }

    #[inline(never)]
    fn search(&mut self, index: Option<u64>, when_new: impl FnOnce()) -> u32 {
        let slot = match index {
            None => &mut self.missing,
            Some(index) if index < self.most_slots as u64 => {
                self.small.resize(self.small.len().max(index as usize + 1), UNSEEN);
                &mut self.small[index as usize]
            }
            Some(index) => self.large.entry(index).or_insert(UNSEEN),
        };
        if *slot == UNSEEN {
            *slot = self.indexes.len() as u32;
            self.indexes.push(index);
            when_new();
        }
        *slot
    }

    pub(crate) fn into_indexes(self) -> Vec<Option<u64>> {
        self.indexes
    }
}

/// The index of a label that is a primitive integer or a boolean. Small values of either sign get
/// small indexes, and unequal values unequal ones.
///
/// A label is only known to hash. But such a type hashes by handing over its value, once, so a
/// hasher that just keeps it reads the value out.
#[inline(always)]
pub(crate) fn index_of(label: &impl Hash) -> u64 {
    let mut index = Index(0);
    label.hash(&mut index);
    index.0
}

struct Index(u64);

macro_rules! keep {
    (unsigned: $($unsigned:ident $u:ty),*; signed: $($signed:ident $i:ty),*) => {
        $(#[inline(always)] fn $unsigned(&mut self, value: $u) {
            self.0 = value as u64;
        })*
        // The sign goes to the last bit.
        $(#[inline(always)] fn $signed(&mut self, value: $i) {
            self.0 = ((value as i64) << 1 ^ (value as i64) >> 63) as u64;
        })*
    };
}

impl Hasher for Index {
    keep! {
        unsigned: write_u8 u8, write_u16 u16, write_u32 u32, write_u64 u64, write_usize usize;
        signed: write_i8 i8, write_i16 i16, write_i32 i32, write_i64 i64, write_isize isize
    }

    fn write(&mut self, _bytes: &[u8]) {
        debug_assert!(false, "the label is no integer of 64 bits or fewer");
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
