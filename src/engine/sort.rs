//! Sorting a class by level: quicksort's partitions while it is large, then a counting sort.

use std::ops::Range;

use crate::base::parallel::{self, GRAIN};

/// What is known or asked of the order of the rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowOrder {
    Any,
    /// Rows of one level must keep their order. That takes a copy of the class.
    Stable,
    /// The rows are often sorted already, so that is checked first.
    MayBeSorted,
}

/// Sorts by level, and reports the length of each run. It reuses its buffers from class to class.
pub(super) struct Sorter<T> {
    order: RowOrder,
    copy: Vec<T>,
    /// For each row of `copy`, its level in the high 32 bits and its position in the low ones.
    keys: Vec<u64>,
    /// The next free position for each level.
    next_free: Vec<u32>,
    runs: Vec<u32>,
}

impl<T: Copy + Send> Sorter<T> {
    pub(super) fn new(order: RowOrder) -> Self {
        Self { order, copy: vec![], keys: vec![], next_free: vec![], runs: vec![] }
    }

    /// Brings together the `rows` of each `level`, which is below `levels`, and returns the lengths
    /// of the runs.
    #[inline]
    pub(super) fn sort(
        &mut self,
        rows: &mut [T],
        levels: usize,
        level: impl Fn(&T) -> usize + Copy + Send + Sync,
    ) -> &[u32] {
        self.runs.clear();
        if !(self.order == RowOrder::MayBeSorted && self.finds_sorted(rows, level)) {
            self.sort_range(rows, 0..levels, level);
        }
        &self.runs
    }

    /// Whether `rows` are sorted already. If so, their runs are recorded.
    fn finds_sorted(&mut self, rows: &[T], level: impl Fn(&T) -> usize) -> bool {
        let mut start = 0;
        let mut current = level(&rows[0]);
        for (next, at) in rows.iter().map(level).zip(0..) {
            if next < current {
                self.runs.clear();
                return false;
            } else if next > current {
                self.runs.push(at - start);
                start = at;
                current = next;
            }
        }
        self.runs.push(rows.len() as u32 - start);
        true
    }

    /// Partitions at the middle level, as quicksort does, until the rows fit the cache. That keeps
    /// the copy of the final sort small.
    fn sort_range(
        &mut self,
        rows: &mut [T],
        levels: Range<usize>,
        level: impl Fn(&T) -> usize + Copy + Send + Sync,
    ) {
        if levels.len() == 1 || rows.len() <= 1 {
            return self.runs.extend((!rows.is_empty()).then_some(rows.len() as u32));
        }
        if self.order == RowOrder::Stable || (levels.len() > 2 && rows.len() <= 2 * GRAIN) {
            return self.stable_sort(rows, levels.len(), |row| level(row) - levels.start);
        }
        let middle = levels.start + levels.len() / 2;
        let is_large = rows.len() > GRAIN && levels.len() > 2;
        let boundary = partition(rows, |row| level(row) < middle);
        let (low, high) = rows.split_at_mut(boundary);
        if is_large {
            let mut other = Self::new(RowOrder::Any);
            parallel::join(
                || self.sort_range(low, levels.start..middle, level),
                || other.sort_range(high, middle..levels.end, level),
            );
            self.runs.extend(other.runs);
        } else {
            self.sort_range(low, levels.start..middle, level);
            self.sort_range(high, middle..levels.end, level);
        }
    }

    /// A counting sort or, if the levels far outnumber the rows, a comparison sort of the keys.
    #[inline]
    fn stable_sort(&mut self, rows: &mut [T], levels: usize, level: impl Fn(&T) -> usize) {
        let Self { copy, keys, next_free, runs, .. } = self;
        let level_of = |key: &u64| (key >> 32) as usize;
        keys.clear();
        keys.extend(
            rows.iter().zip(0..).map(|(row, at): (&T, u64)| (level(row) as u64) << 32 | at),
        );
        copy.clear();
        copy.extend_from_slice(rows);
        if levels > 8 * rows.len() {
            keys.sort_unstable();
            for (row, &key) in rows.iter_mut().zip(&*keys) {
                *row = copy[key as u32 as usize];
            }
            let same_level = keys.chunk_by(|a, b| level_of(a) == level_of(b));
            return runs.extend(same_level.map(|run| run.len() as u32));
        }
        next_free.clear();
        next_free.resize(levels, 0);
        for key in &*keys {
            next_free[level_of(key)] += 1;
        }
        runs.extend(next_free.iter().filter(|&&count| count > 0));
        let mut start = 0;
        for next in &mut *next_free {
            start += std::mem::replace(next, start);
        }
        for (row, key) in copy.iter().zip(&*keys) {
            let next = &mut next_free[level_of(key)];
            rows[*next as usize] = *row;
            *next += 1;
        }
    }
}

/// Moves the low rows to the front, and counts them. As in BlockQuicksort, the low rows of a block
/// are marked before any is moved, so no branch is mispredicted and no load waits for a store.
#[inline]
fn partition<T: Copy>(rows: &mut [T], is_low: impl Fn(&T) -> bool) -> usize {
    let mut boundary = 0;
    for start in (0..rows.len()).step_by(64) {
        let mark = |marks: u64, (at, row): (usize, &T)| marks | u64::from(is_low(row)) << at;
        let mut marks = match rows[start..].first_chunk::<64>() {
            Some(block) => block.iter().enumerate().fold(0, mark),
            None => rows[start..].iter().enumerate().fold(0, mark),
        };
        while marks != 0 {
            let at = start + marks.trailing_zeros() as usize;
            (rows[boundary], rows[at]) = (rows[at], rows[boundary]);
            boundary += 1;
            marks &= marks - 1;
        }
    }
    boundary
}
