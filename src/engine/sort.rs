//! Sorting a class by level, in place and without comparisons.

use std::ops::Range;

use crate::base::hints::prefetch;
use crate::base::parallel::{self, GRAIN};

/// The most levels that a counting sort takes at once.
const COUNTED: usize = 64;

/// Sorts by level, and reports the length of each run. Its buffers outlive one class.
pub(crate) struct Sorter<T> {
    scratch: Vec<T>,
    runs: Vec<u32>,
}

impl<T: Copy + Send> Sorter<T> {
    pub(crate) fn new() -> Self {
        Self { scratch: Vec::new(), runs: Vec::new() }
    }

    /// Sorts `rows` by a `level` below `levels`, and returns the lengths of the runs.
    #[inline]
    pub(crate) fn sort(
        &mut self,
        rows: &mut [T],
        levels: usize,
        level: impl Fn(&T) -> usize + Copy + Send + Sync,
    ) -> &[u32] {
        self.runs.clear();
        self.sort_range(rows, 0..levels, level);
        &self.runs
    }

    /// Halves the range of levels until the rows fit the cache, so that the scratch stays small.
    fn sort_range(
        &mut self,
        rows: &mut [T],
        levels: Range<usize>,
        level: impl Fn(&T) -> usize + Copy + Send + Sync,
    ) {
        if levels.len() == 1 || rows.len() <= 1 {
            return self.runs.extend((!rows.is_empty()).then_some(rows.len() as u32));
        }
        if (3..=COUNTED).contains(&levels.len()) && rows.len() <= 2 * GRAIN {
            return self.count(rows, levels.len(), |row| (level(row) - levels.start) % COUNTED);
        }
        let middle = levels.start + levels.len() / 2;
        let is_large = rows.len() > GRAIN && levels.len() > 2;
        let boundary = partition(rows, |row| level(row) < middle);
        let (low, high) = rows.split_at_mut(boundary);
        if is_large {
            let mut other = Self::new();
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

    fn count(&mut self, rows: &mut [T], levels: usize, level: impl Fn(&T) -> usize) {
        let mut next = [0_u32; COUNTED];
        rows.iter().for_each(|row| next[level(row)] += 1);
        self.runs.extend(next[..levels].iter().filter(|&&count| count > 0));
        let mut start = 0;
        next[..levels].iter_mut().for_each(|slot| start += std::mem::replace(slot, start));
        self.scratch.clear();
        self.scratch.extend_from_slice(rows);
        for row in &self.scratch {
            let slot = &mut next[level(row)];
            rows[*slot as usize] = *row;
            *slot += 1;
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
