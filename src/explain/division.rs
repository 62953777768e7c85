//! [`Codes`] as a division of some positions into bins. The positions may be rows, a column's codes, or a
//! table's cells.

use crate::input::bins::Bins;
use crate::input::codes::{Codes, with_codes};

impl Codes {
    /// A bin for each position.
    pub(super) fn finest(positions: usize) -> Self {
        Self::new(0..positions as u32, positions)
    }

    /// The bin of each of some `numbers` of this precision, and one more bin for missing values.
    pub(super) fn of_numbers(numbers: &[f64], bins: &Bins, epsilon: f64) -> Self {
        let missing = bins.edges().len() + 1;
        let bin = |&number: &f64| if number.is_nan() { missing } else { bins.bin_of(number, epsilon) } as u32;
        Self::new(numbers.iter().map(bin), missing + 1)
    }

    /// This division, with its bins put into those of `next`.
    pub(super) fn then(&self, next: &Self) -> Self {
        let bin_of = Vec::from_iter((0..next.len()).map(|bin| next.get(bin) as u32));
        with_codes!(self, bins => Self::new(bins.iter().map(|&bin| bin_of[bin as usize]), next.levels))
    }

    /// How this division's bins lie in those of a `coarser` one of the same positions.
    pub(super) fn within(&self, coarser: &Self) -> Self {
        let mut bin_of = vec![0; self.levels];
        for position in 0..self.len() {
            bin_of[self.get(position)] = coarser.get(position) as u32;
        }
        Self::new(bin_of.into_iter(), coarser.levels)
    }

    /// Whether each of its bins lies within one bin of `coarser`, but for at most so many `exceptions`.
    pub(super) fn is_within(&self, coarser: &Self, exceptions: usize) -> bool {
        let mut first_seen = vec![None; self.levels];
        let differs = |&at: &usize| {
            *first_seen[self.get(at)].get_or_insert(coarser.get(at)) != coarser.get(at)
        };
        (0..self.len()).filter(differs).nth(exceptions).is_none()
    }

    /// The value of each position's bin.
    pub(super) fn spread<T: Copy>(&self, values: &[T]) -> Vec<T> {
        with_codes!(self, bins => bins.iter().map(|&bin| values[bin as usize]).collect())
    }

    /// Subtracts from each position's value the shift of its bin.
    pub(super) fn subtract(&self, shifts: &[f64], values: &mut [f64]) {
        with_codes!(self, bins => for (value, &bin) in values.iter_mut().zip(bins) {
            *value -= shifts[bin as usize];
        });
    }
}
