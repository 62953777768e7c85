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
            large: SlotTable::new(expected_rows),
            missing: Slot::default(),
            partition: GrowingPartition::new(expected_rows),
            indexes: vec![],
        }
    }

    /// Adds a row for each of the `indexes`, of which `None` is a gap.
    #[inline]
    pub(crate) fn extend(&mut self, mut indexes: impl Iterator<Item = Option<u64>>) {
        let mut codes = [0; BLOCK];
        while self.small.len() <= CACHED_SLOTS && !self.large.outgrows_cache() {
            let block = next_block(&mut codes, &mut indexes, |row, index| self.number(row, index));
            self.partition.write(block);
            if block.len() < BLOCK {
                return;
            }
        }
        self.extend_prefetching(&mut move |block| {
            next_block(block, &mut indexes, |_, index| index).len()
        });
    }

    /// The partition of the rows, and each class's index.
    pub(crate) fn finish(self) -> (Partition, Vec<Option<u64>>) {
        let slots = self.small.into_iter().chain(self.large.slots()).chain([self.missing]);
        (self.partition.finish(slots), self.indexes)
    }

    /// `fill` puts the next indexes in a block, and counts them.
    fn extend_prefetching(&mut self, fill: &mut dyn FnMut(&mut [Option<u64>; BLOCK]) -> usize) {
        let (mut buffer, mut codes, mut count) = ([None; BLOCK], [0; BLOCK], BLOCK);
        while count == BLOCK {
            count = fill(&mut buffer);
            let block = &buffer[..count];
            for (row, (&index, code)) in block.iter().zip(&mut codes).enumerate() {
                match block.get(row + AHEAD).copied().flatten() {
                    Some(later) if later >= self.most_slots as u64 => self.large.prefetch(later),
                    Some(later) => prefetch(&self.small, later as usize..later as usize + 1),
                    None => {}
                }
                *code = self.search(row, index);
            }
            self.partition.write(&codes[..count]);
        }
    }

    /// The class of this `row` of the block.
    #[inline(always)]
    fn number(&mut self, row: usize, index: Option<u64>) -> u32 {
        let small = index.and_then(|index| self.small.get_mut(usize::try_from(index).ok()?));
        match small {
            Some(slot) if slot.size > 0 => slot.count(),
            _ => self.search_out_of_line(row, index),
        }
    }

    /// Kept out of line, so that the loop over known small integers stays short.
    #[inline(never)]
    fn search_out_of_line(&mut self, row: usize, index: Option<u64>) -> u32 {
        self.search(row, index)
    }

    #[inline(always)]
    fn search(&mut self, row: usize, index: Option<u64>) -> u32 {
        let slot = match index {
            None => &mut self.missing,
            Some(index) if index >= self.most_slots as u64 => self.large.slot(index),
            Some(index) => {
                if index as usize >= self.small.len() {
                    self.grow((index as usize + 1).next_power_of_two().min(self.most_slots));
                }
                &mut self.small[index as usize]
            }
        };
        if slot.size == 0 {
            slot.class = self.partition.new_class(row);
            self.indexes.push(index);
        }
        slot.count()
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        let mut grown = on_huge_pages(Vec::with_capacity(count));
        grown.extend_from_slice(&self.small);
        grown.resize(count, Slot::default());
        self.small = grown;
    }
}
