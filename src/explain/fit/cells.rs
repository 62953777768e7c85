//! The cells of an interaction that hold rows, and the removal of its margins by mean polish.

use crate::explain::totals::{cell_sums, centre_within, squares};
use crate::input::codes::{Codes, Width, wide, with_codes};

/// The most combinations of bins that an interaction may have: what a `u16` can number.
pub(crate) const MOST_COMBINATIONS: usize = u16::MAX as usize;
/// This many sweeps [purify](Margins::purify) a table well enough to fit it.
pub(crate) const ROUGH_SWEEPS: usize = 2;

/// A table's cells, as the bin of each along every axis. Those with no rows need not be listed.
#[derive(Clone)]
pub(crate) struct Cells(pub(crate) Vec<Codes>);

impl Cells {
    /// The cells that some positions fall in, given their bins along the `axes`, and the cell of each.
    pub(crate) fn of(axes: &[Codes]) -> (Self, Codes) {
        // In a combination of bins, the first axis counts fastest.
        let mut combinations = vec![0; axes[0].len()];
        let mut count = 1;
        for axis in axes {
            with_codes!(axis, bins => for (combination, &bin) in combinations.iter_mut().zip(bins) {
                *combination += wide(bin) as u16 * count as u16;
            });
            count *= axis.levels;
        }
        debug_assert!(count <= MOST_COMBINATIONS);
        let mut seen = Vec::new();
        // Where the combinations are few, listing them all costs less than finding those in use.
        if count <= 4096.min(combinations.len() / 16) {
            seen.extend(0..count as u32);
        } else {
            let mut cell_of = vec![u16::MAX; count];
            for combination in &mut combinations {
                let cell = &mut cell_of[usize::from(*combination)];
                if *cell == u16::MAX {
                    *cell = seen.len() as u16;
                    seen.push(u32::from(*combination));
                }
                *combination = *cell;
            }
        }
        let mut stride = 1;
        let bins = |axis: &Codes| {
            let levels = axis.levels as u32;
            let bins = Codes::new(seen.iter().map(|all| all / stride % levels), axis.levels);
            stride *= levels;
            bins
        };
        let cell_of = Codes { width: Width::Short(combinations.into()), levels: seen.len() };
        (Self(axes.iter().map(bins).collect()), cell_of)
    }

    /// For each cell, the line of cells that differ from it only in the axis at `position`.
    pub(crate) fn lines_along(&self, position: usize) -> Codes {
        let mut others = self.0.clone();
        others.remove(position);
        if others.len() == 1 { others.remove(0) } else { Self::of(&others).1 }
    }

    pub(crate) fn margins(&self) -> Margins {
        Margins((0..self.0.len()).map(|position| self.lines_along(position)).collect())
    }
}

/// For each axis of a table, the table that is left when that axis is summed over.
pub(crate) struct Margins(Vec<Codes>);

impl Margins {
    /// Takes from `shifts` all that tables of fewer columns could hold, which leaves the pure
    /// interaction of a functional ANOVA.
    ///
    /// Each sweep subtracts the weighted means of every margin in turn, as in a mean polish. One
    /// sweep is exact for independent columns. It ends after so many `sweeps`, or when nothing moves.
    /// A cell of no weight gets 0.
    pub(crate) fn purify(&self, shifts: &mut [f64], weights: &[f64], sweeps: usize) {
        let negligible = 1e-13 * squares(shifts, weights);
        for _ in 0..sweeps {
            let take = |margin| centre_within(margin, shifts, weights).explained_squares();
            if self.0.iter().map(take).sum::<f64>() <= negligible {
                break;
            }
        }
        for (shift, &weight) in shifts.iter_mut().zip(weights) {
            *shift *= f64::from(weight > 0.0);
        }
    }

    /// The fraction of each cell's own mean that [`purify`](Self::purify) leaves in it. For independent
    /// columns this is exact, and adds up to the interaction's degrees of freedom.
    pub(crate) fn retention(&self, weights: &[f64]) -> Vec<f64> {
        let mut fractions = Vec::from_iter(weights.iter().map(|&weight| f64::from(weight > 0.0)));
        for margin in &self.0 {
            let of_lines = margin.spread(&cell_sums(margin, weights));
            for ((fraction, weight), of_line) in fractions.iter_mut().zip(weights).zip(of_lines) {
                let others = 1.0 - weight / of_line;
                // A cell that is alone in a line keeps nothing, whatever rounding says.
                *fraction *= if others > 1e-9 { others } else { 0.0 };
            }
        }
        fractions
    }
}
