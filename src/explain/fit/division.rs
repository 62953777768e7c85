//! A map from positions to bins, along which totals are gathered and shifts are spread.

use crate::explain::totals::Totals;
use crate::input::codes::{Codes, with_codes};

/// Puts some positions, such as a column's codes or a table's cells, into bins.
#[derive(Clone, Debug)]
pub(crate) struct Division {
    pub(crate) bin_of: Vec<u32>,
    pub(crate) bin_count: usize,
}

impl Division {
    /// A bin for each position.
    pub(crate) fn finest(positions: usize) -> Self {
        Self { bin_of: (0..positions as u32).collect(), bin_count: positions }
    }

    /// One bin for all.
    pub(crate) fn coarsest(positions: usize) -> Self {
        Self { bin_of: vec![0; positions], bin_count: 1 }
    }

    /// A new bin begins at each of the rising `cuts`.
    pub(crate) fn at_cuts(cuts: &[usize], positions: usize) -> Self {
        debug_assert!(cuts.is_sorted() && cuts.iter().all(|cut| (1..positions).contains(cut)));
        let mut bin_of = Vec::with_capacity(positions);
        for (&end, bin) in cuts.iter().chain([&positions]).zip(0..) {
            bin_of.resize(end, bin);
        }
        Self { bin_of, bin_count: cuts.len() + 1 }
    }

    /// This division, with its bins put into those of `next`.
    pub(crate) fn then(&self, next: &Self) -> Self {
        Self { bin_of: self.spread(&next.bin_of), bin_count: next.bin_count }
    }

    /// How this division's bins lie in those of a `coarser` one of the same positions.
    pub(crate) fn within(&self, coarser: &Self) -> Self {
        let mut bin_of = vec![0; self.bin_count];
        for (&fine, &coarse) in self.bin_of.iter().zip(&coarser.bin_of) {
            bin_of[fine as usize] = coarse;
        }
        Self { bin_of, bin_count: coarser.bin_count }
    }

    /// The sum of the positions' `values` in each bin.
    pub(crate) fn gather(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.bin_count];
        for (&bin, value) in self.bin_of.iter().zip(values) {
            sums[bin as usize] += value;
        }
        sums
    }

    pub(crate) fn gather_totals(&self, totals: &Totals) -> Totals {
        Totals { weights: self.gather(&totals.weights), sums: self.gather(&totals.sums) }
    }

    /// The bin of each row, whose position is its code.
    pub(crate) fn of_codes(&self, codes: &Codes) -> Codes {
        with_codes!(codes, codes => Codes::new(codes.iter().map(|&code| self.bin_of[code as usize]), self.bin_count))
    }

    /// The value of each position's bin.
    pub(crate) fn spread<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.bin_of.iter().map(|&bin| values[bin as usize]).collect()
    }
}
