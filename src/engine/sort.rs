//! Sorting a class by level, in place.

use std::ops::Range;

use crate::base::hints::prefetch;
use crate::base::parallel::{self, GRAIN};

/// What is known or asked of the order of the rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowOrder {
    Any,
    /// Rows of one level must keep their order, at the price of a copy of the class.
    Kept,
    /// It is worth a look whether there is anything to do.
    MayBeSorted,
}

/// Sorts by level, and reports the length of each run. Its buffers outlive one class.
pub(super) struct Sorter<T> {
    order: RowOrder,
    copy: Vec<T>,
    /// The level of each row of `copy`, above its position there.
    keys: Vec<u64>,
    /// The next free position for each level.
    places: Vec<u32>,
    runs: Vec<u32>,
}

impl<T: Copy + Send> Sorter<T> {
    pub(super) fn new(order: RowOrder) -> Self {
        Self { order, copy: vec![], keys: vec![], places: vec![], runs: vec![] }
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
        // Rows that all differ are runs as they lie. The last split of cells has nothing else.
        if rows.len() <= levels && levels <= 64 {
            let seen = rows.iter().fold(0_u64, |seen, row| seen | 1 << level(row));
            if seen.count_ones() as usize == rows.len() {
                self.runs.resize(rows.len(), 1);
                return &self.runs;
            }
        }
        if !(self.order == RowOrder::MayBeSorted && self.finds_sorted(rows, level)) {
            self.sort_range(rows, 0..levels, level);
        }
        &self.runs
    }

    /// Notes the runs of `rows` that are sorted already, and stops at the first that is not.
    fn finds_sorted(&mut self, rows: &[T], level: impl Fn(&T) -> usize) -> bool {
        let (mut start, mut current) = (0, level(&rows[0]));
        for (next, at) in rows.iter().map(level).zip(0..) {
            if next < current {
                self.runs.clear();
                return false;
            } else if next > current {
                self.runs.push(at - start);
                (start, current) = (at, next);
            }
        }
        self.runs.push(rows.len() as u32 - start);
        true
    }

    /// Halves the range of levels until the rows fit the cache, so that the copy stays small.
    fn sort_range(
        &mut self,
        rows: &mut [T],
        levels: Range<usize>,
        level: impl Fn(&T) -> usize + Copy + Send + Sync,
    ) {
        if levels.len() == 1 || rows.len() <= 1 {
            return self.runs.extend((!rows.is_empty()).then_some(rows.len() as u32));
        }
        if self.order == RowOrder::Kept || (levels.len() > 2 && rows.len() <= 2 * GRAIN) {
            return self.deal_copy(rows, levels.len(), |row| level(row) - levels.start);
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

    /// A stable sort: by counting, unless the levels far outnumber the rows.
    #[inline]
    fn deal_copy(&mut self, rows: &mut [T], levels: usize, level: impl Fn(&T) -> usize) {
        let Self { copy, keys, places, runs, .. } = self;
        let level_of = |key: &u64| (key >> 32) as usize;
        keys.clear();
        keys.extend(
            rows.iter().zip(0..).map(|(row, at): (&T, u64)| (level(row) as u64) << 32 | at),
        );
        if keys.iter().all(|key| level_of(key) == level_of(&keys[0])) {
            return runs.push(rows.len() as u32);
        }
        copy.clear();
        copy.extend_from_slice(rows);
        if levels > 8 * rows.len() {
            keys.sort_unstable();
            rows.iter_mut().zip(&*keys).for_each(|(row, &key)| *row = copy[key as u32 as usize]);
            let same_level = keys.chunk_by(|a, b| level_of(a) == level_of(b));
            return runs.extend(same_level.map(|run| run.len() as u32));
        }
        places.clear();
        places.resize(levels, 0);
        keys.iter().for_each(|key| places[level_of(key)] += 1);
        runs.extend(places.iter().filter(|&&count| count > 0));
        let mut start = 0;
        places.iter_mut().for_each(|place| start += std::mem::replace(place, start));
        for (row, key) in copy.iter().zip(&*keys) {
            let place = &mut places[level_of(key)];
            rows[*place as usize] = *row;
            *place += 1;
        }
    }
}

/// Moves the low rows to the front, and counts them. Finding them before moving them leaves
/// no branch to mispredict, and no load that waits for a store.
#[inline]
fn partition<T: Copy>(rows: &mut [T], is_low: impl Fn(&T) -> bool) -> usize {
    let mut boundary = 0;
    for start in (0..rows.len()).step_by(64) {
        if start + 320 < rows.len() {
            prefetch(rows, start + 256..start + 320);
        }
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
