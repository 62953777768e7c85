//! Numbering integers: small ones through a list with a slot for each, others by hashing.

use super::next_block;
use super::slots::{AHEAD, CACHED_SLOTS, GrowingPartition, Slot, SlotTable};
use crate::base::hints::{on_huge_pages, prefetch};
use crate::input::codes::BLOCK;
use crate::input::partition::Partition;

pub(crate) struct IndexNumbers {
    small: Vec<Slot>,
    /// The most slots that `small` may grow to, which keeps memory in step with the rows.
    most_slots: usize,
    large: SlotTable<u64>,
    missing: Slot,
    partition: GrowingPartition,
    /// Each class's index.
    indexes: Vec<Option<u64>>,
}

impl IndexNumbers {
    pub(crate) fn new(expected_rows: usize) -> Self {
        Self {
            small: vec![],
            most_slots: expected_rows.saturating_mul(2),
            large: SlotTable::new(),
            missing: Slot::default(),
            partition: GrowingPartition::new(expected_rows),
            indexes: vec![],
        }
    }

    /// Adds a row for each of the `indexes`, of which `None` is a gap.
    #[inline]
    pub(crate) fn extend(&mut self, mut indexes: impl Iterator<Item = Option<u64>>) {
        let mut buffer = [None; BLOCK];
        loop {
            let block = next_block(&mut buffer, &mut indexes, |index| index);
            self.add(block);
            if block.len() < BLOCK {
                return;
            }
        }
    }

    /// The partition of the rows, and each class's index.
    pub(crate) fn finish(self) -> (Partition, Vec<Option<u64>>) {
        let slots = self.small.into_iter().chain(self.large.slots()).chain([self.missing]);
        (self.partition.finish(slots), self.indexes)
    }

    fn add(&mut self, block: &[Option<u64>]) {
        let mut codes = [0; BLOCK];
        let prefetches = self.small.len() > CACHED_SLOTS || self.large.outgrows_cache();
        let mut small = &mut self.small[..];
        for (row, (&index, code)) in block.iter().zip(&mut codes).enumerate() {
            if prefetches && let Some(&Some(later)) = block.get(row + AHEAD) {
                if later < small.len() as u64 {
                    prefetch(small, later as usize..later as usize + 1);
                } else {
                    self.large.prefetch(later);
                }
            }
            let slot = match index {
                None => &mut self.missing,
                Some(index) if index < small.len() as u64 => &mut small[index as usize],
                Some(index) if index < self.most_slots as u64 => {
                    small = grown(&mut self.small, index as usize, self.most_slots);
                    &mut small[index as usize]
                }
                Some(index) => self.large.slot(index),
            };
            if slot.size == 0 {
                slot.class = self.partition.new_class(row);
                self.indexes.push(index);
            }
            *code = slot.count();
        }
        self.partition.write(&codes[..block.len()]);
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
