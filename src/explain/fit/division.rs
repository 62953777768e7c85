//! A map from positions to bins, along which totals are gathered and shifts are spread.

use super::totals::Totals;
use crate::input::codes::{Codes, with_codes};

/// Puts some positions, such as a column's codes or a table's cells, into bins.
#[derive(Clone, Debug)]
pub(in crate::explain) struct Division {
    pub(in crate::explain) bin_of: Vec<u32>,
    pub(in crate::explain) bin_count: usize,
}

impl Division {
    /// A bin for each position.
    pub(super) fn finest(positions: usize) -> Self {
        Self { bin_of: (0..positions as u32).collect(), bin_count: positions }
    }

    /// One bin for all.
    pub(super) fn coarsest(positions: usize) -> Self {
        Self { bin_of: vec![0; positions], bin_count: 1 }
    }

    /// A new bin begins at each of the rising `cuts`.
    pub(super) fn at_cuts(cuts: &[usize], positions: usize) -> Self {
        debug_assert!(cuts.is_sorted() && cuts.iter().all(|cut| (1..positions).contains(cut)));
        let mut bin_of = Vec::with_capacity(positions);
        for (&end, bin) in cuts.iter().chain([&positions]).zip(0..) {
            bin_of.resize(end, bin);
        }
        Self { bin_of, bin_count: cuts.len() + 1 }
    }

    /// This division, with its bins put into those of `next`.
    pub(super) fn then(&self, next: &Self) -> Self {
        Self { bin_of: self.spread(&next.bin_of), bin_count: next.bin_count }
    }

    /// How this division's bins lie in those of a `coarser` one of the same positions.
    pub(super) fn within(&self, coarser: &Self) -> Self {
        let mut bin_of = vec![0; self.bin_count];
        for (&fine, &coarse) in self.bin_of.iter().zip(&coarser.bin_of) {
            bin_of[fine as usize] = coarse;
        }
        Self { bin_of, bin_count: coarser.bin_count }
    }

    /// The sum of the positions' `values` in each bin.
    pub(super) fn gather(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.bin_count];
        self.bin_of.iter().zip(values).for_each(|(&bin, value)| sums[bin as usize] += value);
        sums
    }

    pub(super) fn gather_totals(&self, totals: &Totals) -> Totals {
        Totals { weights: self.gather(&totals.weights), sums: self.gather(&totals.sums) }
    }

    /// The bin of each row, whose position is its code.
    pub(super) fn of_codes(&self, codes: &Codes) -> Codes {
        with_codes!(codes, codes => Codes::new(codes.iter().map(|&code| self.bin_of[code as usize]), self.bin_count))
    }

    /// The value of each position's bin.
    pub(super) fn spread<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.bin_of.iter().map(|&bin| values[bin as usize]).collect()
    }
}
