//! A finished effect: the fewest bins that lose nothing real, and nothing that simpler tables hold.

use super::cells::Cells;
use super::component::Component;
use super::cuts::Cutter;
use super::division::Division;
use super::estimate::Totals;
use super::residuals::{Residuals, Stratum};
use crate::explain::columns::Column;

/// Bins lose nothing real if they miss the smooth shifts by the noise of one row, which no test
/// could detect, plus this part of the squares by which those shifts miss the truth, plus an amount
/// that is too small to list. On real tables, twice this part begins to cost accuracy.
const BINNING_ERROR: f64 = 0.15;

pub(in crate::explain) struct FittedTable {
    pub(in crate::explain) columns: Vec<usize>,
    /// How each axis divides its column's codes, once the rare levels are pooled.
    pub(in crate::explain) axes: Vec<Division>,
    pub(in crate::explain) cells: Cells,
    /// A cell that only rows of no weight fall in has 0.
    pub(in crate::explain) shifts: Vec<f64>,
    pub(in crate::explain) row_counts: Vec<f64>,
    /// The variance of the shifts over the rows.
    pub(in crate::explain) variance: f64,
}

impl FittedTable {
    /// Refits and finishes `component`, which takes the table's shifts. At most `sweeps` purify it.
    pub(super) fn new(
        component: &mut Component<'_>,
        columns: &[Column<'_>],
        residuals: &mut Residuals<'_>,
        sweeps: usize,
    ) -> Self {
        let (mut axes, mut cells) = component.layout();
        let (of_stratum, old) = component.estimate_again(residuals);
        let precision = of_stratum.weight();
        let weights = match component.stratum {
            Stratum::Within => of_stratum.weights,
            Stratum::Between => residuals.totals(&component.cell_of_row, Stratum::Within).weights,
        };
        let row_counts = residuals.row_counts(&component.cell_of_row, &weights);
        let mut totals = Totals::of_values(&component.estimate.shifts, &weights);
        let mut merging = Division::finest(cells.len());

        let resolution = residuals.resolution();
        let unreal = (1.0 + BINNING_ERROR * component.freedom) * resolution.noise / precision;
        let slack = (unreal + resolution.least_variance / 2.0) * totals.weight();
        let orders = component.columns.iter().map(|&column| columns[column].order());
        let numeric = Vec::from_iter(
            orders.enumerate().filter_map(|(position, order)| Some((position, order?))),
        );
        for &(position, order) in &numeric {
            let cutter = Cutter::new(
                &curves(&cells, position, &totals),
                order.with_len(axes[position].bin_count),
                resolution,
            );
            let bins = cutter.fewest_bins(slack / numeric.len() as f64);
            axes[position] = axes[position].then(&bins);
            let (merged, step) = cells.merged_along(position, bins);
            (cells, totals, merging) = (merged, step.gather_totals(&totals), merging.then(&step));
        }

        let mut shifts = totals.means();
        cells.margins().purify(&mut shifts, &totals.weights, sweeps);
        component.estimate.shifts = merging.spread(&shifts);
        component.replace(&old, residuals);
        let (columns, variance) = (component.columns.clone(), totals.mean_square(&shifts));
        Self { columns, axes, cells, shifts, row_counts: merging.gather(&row_counts), variance }
    }
}

/// The table as curves along the axis at `position`: one for each line of cells.
fn curves(cells: &Cells, position: usize, totals: &Totals) -> Vec<Totals> {
    let (axis, lines) = (&cells.0[position], cells.lines_along(position));
    let empty = Totals { weights: vec![0.0; axis.bin_count], sums: vec![0.0; axis.bin_count] };
    let mut curves = vec![empty; lines.bin_count];
    for ((&line, &bin), (weight, sum)) in lines.bin_of.iter().zip(&axis.bin_of).zip(totals.cells())
    {
        let curve = &mut curves[line as usize];
        (curve.weights[bin as usize], curve.sums[bin as usize]) = (weight, sum);
    }
    curves
}
