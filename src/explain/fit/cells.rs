//! The cells of an interaction that hold rows, and the removal of its margins by mean polish.

use super::division::Division;
use crate::explain::totals::{Totals, dot, squares};
use crate::input::codes::{Codes, Width, with_codes};

/// The most combinations of bins that an interaction may have: what a `u16` can number.
pub(crate) const MOST_COMBINATIONS: usize = u16::MAX as usize;
/// This many sweeps [purify](Margins::purify) a table well enough to fit it.
pub(crate) const ROUGH_SWEEPS: usize = 3;

/// A table's cells, as the bin of each along every axis. Those with no rows need not be listed.
#[derive(Clone)]
pub(crate) struct Cells(pub(crate) Vec<Division>);

impl Cells {
    /// The cells that rows fall in once their `codes` are put into the bins of the `axes`, and the
    /// cell of each row.
    pub(crate) fn of_rows(codes: &[&Codes], axes: &[Division]) -> (Self, Codes) {
        let mut combinations = vec![0; codes[0].len()];
        let mut stride = 1;
        for (codes, axis) in codes.iter().zip(axes) {
            let offsets =
                Vec::from_iter(axis.bin_of.iter().map(|&bin| (bin as usize * stride) as u16));
            with_codes!(codes, codes => for (combination, &code) in combinations.iter_mut().zip(codes) {
                *combination += offsets[code as usize];
            });
            stride *= axis.bin_count;
        }
        let cells = Self::number(&mut combinations, axes);
        let levels = cells.len();
        (cells, Codes { width: Width::Short(combinations.into()), levels })
    }

    /// The cells that these merge into once the bins of each axis are put into coarser ones, and
    /// which goes into which.
    pub(crate) fn merged(&self, coarser: &[Division]) -> (Self, Division) {
        if let [axis] = coarser {
            return (Self(vec![Division::finest(axis.bin_count)]), self.0[0].then(axis));
        }
        let mut combinations = vec![0; self.len()];
        let mut stride = 1;
        for (own, axis) in self.0.iter().zip(coarser) {
            for (combination, &bin) in combinations.iter_mut().zip(&own.bin_of) {
                *combination += (axis.bin_of[bin as usize] as usize * stride) as u16;
            }
            stride *= axis.bin_count;
        }
        let cells = Self::number(&mut combinations, coarser);
        let bin_of = combinations.into_iter().map(u32::from).collect();
        let division = Division { bin_of, bin_count: cells.len() };
        (cells, division)
    }

    /// [`merged`](Self::merged), where only the axis at `position` gets other `bins`.
    pub(crate) fn merged_along(&self, position: usize, bins: Division) -> (Self, Division) {
        let mut axes = Vec::from_iter(self.0.iter().map(|axis| Division::finest(axis.bin_count)));
        axes[position] = bins;
        self.merged(&axes)
    }

    /// For each cell, the line of cells that differ from it only in the axis at `position`.
    pub(crate) fn lines_along(&self, position: usize) -> Division {
        self.merged_along(position, Division::coarsest(self.0[position].bin_count)).1
    }

    /// Replaces each combination of bins, in which the first axis counts fastest, by the number of
    /// its cell.
    fn number(combinations: &mut [u16], axes: &[Division]) -> Self {
        let count: usize = axes.iter().map(|axis| axis.bin_count).product();
        debug_assert!(count <= MOST_COMBINATIONS);
        let mut seen = Vec::new();
        // Where the combinations are few, listing them all costs less than finding those in use.
        if count <= 4096.min(combinations.len() / 16) {
            seen.extend(0..count as u32);
        } else {
            let mut cell_of = vec![u16::MAX; count];
            for combination in combinations {
                let cell = &mut cell_of[usize::from(*combination)];
                if *cell == u16::MAX {
                    *cell = seen.len() as u16;
                    seen.push(u32::from(*combination));
                }
                *combination = *cell;
            }
        }
        let bins = |axis: &Division| {
            let bin_of = seen.iter().map(|rest| rest % axis.bin_count as u32).collect();
            for rest in &mut seen {
                *rest /= axis.bin_count as u32;
            }
            Division { bin_of, bin_count: axis.bin_count }
        };
        Self(axes.iter().map(bins).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0[0].bin_of.len()
    }

    pub(crate) fn margins(&self) -> Margins {
        Margins((0..self.0.len()).map(|position| self.lines_along(position)).collect())
    }
}

/// For each axis of a table, the table that is left when that axis is summed over.
pub(crate) struct Margins(Vec<Division>);

impl Margins {
    /// Takes from `shifts` all that tables of fewer columns could hold, which leaves the pure
    /// interaction of a functional ANOVA. Of a table by one column, it takes the mean.
    ///
    /// Each sweep subtracts the weighted means of every margin in turn, as in a mean polish. One
    /// sweep is exact for independent columns. It ends after `most_sweeps`, or when nothing moves.
    /// A cell of no weight gets 0.
    pub(crate) fn purify(&self, shifts: &mut [f64], weights: &[f64], most_sweeps: usize) {
        let negligible = 1e-13 * squares(shifts, weights);
        let no_sums = |margin: &Division| Totals {
            weights: margin.gather(weights),
            sums: vec![0.0; margin.bin_count],
        };
        let mut all_totals = Vec::from_iter(self.0.iter().map(no_sums));
        for _ in 0..most_sweeps {
            let mut moved = 0.0;
            for (margin, totals) in self.0.iter().zip(&mut all_totals) {
                totals.sums.fill(0.0);
                for ((&line, weight), shift) in margin.bin_of.iter().zip(weights).zip(&*shifts) {
                    totals.sums[line as usize] += weight * shift;
                }
                let means = totals.means();
                for (shift, &line) in shifts.iter_mut().zip(&margin.bin_of) {
                    *shift -= means[line as usize];
                }
                moved += dot(&means, &totals.sums);
            }
            if moved <= negligible {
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
            let of_lines = margin.gather(weights);
            for ((fraction, weight), &line) in fractions.iter_mut().zip(weights).zip(&margin.bin_of)
            {
                let others = 1.0 - weight / of_lines[line as usize];
                // A cell that is alone in a line keeps nothing, whatever rounding says.
                *fraction *= if others > 1e-9 { others } else { 0.0 };
            }
        }
        fractions
    }
}
