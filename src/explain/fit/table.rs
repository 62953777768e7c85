//! A finished effect: the fewest cells that lose nothing real, and nothing that simpler tables hold.

use super::Problem;
use super::cells::Cells;
use super::component::{Component, Smoother};
use super::cuts::Cutter;
use super::division::Division;
use super::estimate::Resolution;
use super::model::{FURTHER_SWEEPS, Model};
use super::pieces::Pieces;
use super::prior::Standing;
use super::products::products;
use super::totals::{Totals, centre, squares, tabulate};
use crate::base::error::Result;
use crate::explain::columns::Column;
use crate::explain::constants::{BEYOND_CHANCE, LOST_AS_STEPS, TABLE_ERROR};
use crate::explain::grid::Grid;
use crate::explain::product::Product;
use crate::explain::slopes::Slopes;
use crate::input::bins::Bins;
use crate::input::codes::{Codes, with_codes};

/// A finished table is purified in full. That takes many sweeps for columns that go closely
/// together, such as the two of a map.
const FULL_SWEEPS: usize = 50;

/// How one axis of a table divides its column.
pub(in crate::explain) enum Cutting {
    /// By its codes. Each label has a bin of its own.
    Codes(Division),
    /// By its numbers, with one more level for gaps.
    Edges(Bins),
}

pub(in crate::explain) struct FittedTable {
    pub(in crate::explain) columns: Vec<usize>,
    pub(in crate::explain) axes: Vec<Cutting>,
    pub(in crate::explain) cells: Cells,
    pub(in crate::explain) cell_of_row: Codes,
    /// The rows' own weights in each cell.
    pub(in crate::explain) weights: Vec<f64>,
    /// Each cell's mean part of the sum. One that only rows of no weight fall in has 0.
    pub(in crate::explain) parts: Vec<f64>,
    pub(in crate::explain) slopes: Option<Slopes>,
    pub(in crate::explain) product: Option<Product>,
    pub(in crate::explain) is_clear: bool,
    /// The mean square of its contributions, in units of the response's variance.
    pub(in crate::explain) variance: f64,
}

impl FittedTable {
    /// The part of every row.
    pub(in crate::explain) fn parts_of_rows(&self, columns: &[Column<'_>]) -> Vec<f64> {
        let sloped = self.slopes.as_ref().zip(columns[self.columns[0]].grid());
        with_codes!(self.cell_of_row, cells => {
            let cells = cells.iter().map(|&cell| cell as usize);
            if let Some((slopes, grid)) = sloped {
                cells.zip(&*grid.numbers).map(|(cell, &x)| self.parts[cell] + slopes.rise(cell, x)).collect()
            } else if let Some(product) = &self.product {
                let rows = cells.zip(products(&product.factors, &self.columns, columns));
                rows.map(|(cell, x)| self.parts[cell] + product.rise(cell, x)).collect()
            } else {
                cells.map(|cell| self.parts[cell]).collect()
            }
        })
    }

    fn has_slopes(&self) -> bool {
        self.slopes.is_some() || self.product.is_some()
    }

    /// For a table with slopes, a few bins whose means keep nearly all of it.
    pub(in crate::explain) fn as_steps(&self, problem: &Problem<'_>) -> Option<Cutting> {
        let (sample, grid) =
            (&problem.sample, self.slopes.as_ref().and(problem.columns[self.columns[0]].grid())?);
        let mut parts = self.parts_of_rows(&problem.columns);
        let largest = parts.iter().fold(f64::MIN_POSITIVE, |largest, part| part.abs().max(largest));
        parts.iter_mut().for_each(|part| *part /= largest);
        let mut totals = tabulate(&grid.codes, &sample.weights, &parts);
        totals.centre();
        let slack = LOST_AS_STEPS * totals.mean_square(&totals.means()) * totals.weight();
        let division = Cutter::new(&[totals], grid.order, sample.row_count).fewest_bins(slack);
        Some(Cutting::Codes(division))
    }

    /// Takes in a `margin` of this table if that is no more than its cells' chance imbalance gives it.
    /// The parity of two coins is thus one table, though in any sample each coin shows a little.
    fn absorbs(&mut self, margin: &Self, row_count: f64) -> bool {
        let is_margin = !margin.has_slopes()
            && margin.columns.len() < self.columns.len()
            && margin.columns.iter().all(|column| self.columns.contains(column));
        // Few rows are likelier to come from a balanced design, so they count as 200.
        let by_chance = BEYOND_CHANCE.powi(2) / row_count.max(200.0);
        if !is_margin
            || squares(&margin.parts, &margin.weights)
                > by_chance * squares(&self.parts, &self.weights)
        {
            return false;
        }
        let mut within = vec![None; self.parts.len()];
        let is_coarser = (0..self.cell_of_row.len()).all(|row| {
            let cell = margin.cell_of_row.get(row);
            *within[self.cell_of_row.get(row)].get_or_insert(cell) == cell
        });
        // A combination that was never seen would lose the margin.
        let is_full = self.weights.iter().filter(|&&weight| weight > 0.0).count()
            == self.cells.0.iter().map(|axis| axis.bin_count).product::<usize>();
        if is_coarser && is_full {
            self.parts
                .iter_mut()
                .zip(within)
                .for_each(|(part, cell)| *part += cell.map_or(0.0, |cell| margin.parts[cell]));
        }
        is_coarser && is_full
    }

    /// Turns every part into `factor` times itself plus `offset`.
    pub(super) fn rescale(&mut self, factor: f64, offset: f64) {
        for (part, &weight) in self.parts.iter_mut().zip(&self.weights) {
            *part = if weight > 0.0 { factor * *part + offset } else { 0.0 };
        }
        self.slopes.iter_mut().for_each(|slopes| slopes.rescale(factor));
        let of_cells = self.product.iter_mut().flat_map(|product| &mut product.of_cells);
        for ((_, slope), &weight) in of_cells.zip(&self.weights) {
            *slope *= if weight > 0.0 { factor } else { 0.0 };
        }
    }
}

/// The squares by which a table may miss an effect of this `freedom`, and lose nothing real: a
/// part of the effect's own error, and half each of one row's noise and of what is too small to list.
fn slack(freedom: f64, weight: f64, resolution: &Resolution) -> f64 {
    (0.5 + TABLE_ERROR * freedom) * resolution.noise + resolution.least_variance / 2.0 * weight
}

/// How far a slope holds beyond the `range` of its numbers, if its effect is `z` standard errors.
///
/// Only a line that the rows show sharply is known not to bend. A curve that they cannot rule out
/// grows with the square of the distance, so the line holds for a distance that follows z.
pub(super) fn reach([low, high]: [f64; 2], z: f64) -> [f64; 2] {
    let distance = z / BEYOND_CHANCE.powi(2) * (high - low);
    [(low - distance).max(f64::MIN), (high + distance).min(f64::MAX)]
}

impl Model<'_> {
    /// Makes each effect a table.
    pub(super) fn finish(mut self, is_clear: &[bool]) -> Result<Vec<FittedTable>> {
        let is_joint = |one: &Component<'_>| matches!(one.smoother, Smoother::Joint(_));
        let (joint, single) =
            std::mem::take(&mut self.components).into_iter().partition(|(one, _)| is_joint(one));
        let mut tables = Vec::new();
        let joint: Vec<_> = joint;
        for (mut component, _) in joint.into_iter().rev() {
            tables.push((component.effect, self.joint_table(&mut component)));
        }
        // What the joint tables have given up goes to their columns' own tables.
        self.components = single;
        if !tables.is_empty() {
            self.wake();
            self.backfit(FURTHER_SWEEPS)?;
        }

        let mut freedoms = vec![0.0; self.prior.beliefs.len()];
        let mut jumps = vec![&[][..]; self.offers.len()];
        self.slopes().for_each(|slope| freedoms[slope.effect] += slope.freedom);
        for (component, _) in &self.components {
            freedoms[component.effect] += component.freedom;
            if let (Smoother::Bend(_, _, Some(bend)), true) =
                (&component.smoother, component.chance > 0.5)
            {
                jumps[component.effect] = &bend.jumps;
            }
        }
        for (effect, shifts) in self.own_effects().into_iter().enumerate() {
            if self.prior.beliefs[effect].standing != Standing::Dropped {
                let table = match self.column_of(effect).grid() {
                    Some(grid) => {
                        self.straight_table(effect, grid, &shifts, jumps[effect], freedoms[effect])?
                    }
                    None => self.table_of_labels(effect, shifts),
                };
                tables.push((effect, table));
            }
        }
        tables.iter_mut().for_each(|(effect, table)| table.is_clear = is_clear[*effect]);
        self.finish_products(&mut tables, is_clear);
        // An effect that was barely worth a table may have become flat.
        tables.retain(|(effect, table)| {
            let is_flat = !table.has_slopes() && table.parts.iter().all(|part| part.abs() < 1e-12);
            !is_flat || self.prior.beliefs[*effect].standing == Standing::Forced
        });
        let mut finished: Vec<FittedTable> = Vec::new();
        for (effect, table) in tables {
            let row_count = self.residuals.row_count;
            if !(self.is_free(effect)
                && finished.iter_mut().any(|larger| larger.absorbs(&table, row_count)))
            {
                finished.push(table);
            }
        }
        Ok(finished)
    }

    pub(super) fn table(
        &self,
        effect: usize,
        axes: Vec<Cutting>,
        cells: Cells,
        cell_of_row: Codes,
        mut parts: Vec<f64>,
    ) -> FittedTable {
        let row_weights = &self.residuals.row_weights;
        let weights = tabulate(&cell_of_row, row_weights, row_weights).weights;
        centre(&mut parts, &weights);
        let columns = self.prior.beliefs[effect].columns.clone();
        let mut table = FittedTable {
            columns,
            axes,
            cells,
            cell_of_row,
            weights,
            parts,
            slopes: None,
            product: None,
            is_clear: false,
            variance: 0.0,
        };
        table.rescale(1.0, 0.0);
        table
    }

    fn table_of_labels(&self, effect: usize, shifts: Vec<f64>) -> FittedTable {
        let levels = Division::finest(shifts.len());
        let axes = vec![Cutting::Codes(levels.clone())];
        self.table(effect, axes, Cells(vec![levels]), self.column_of(effect).codes.clone(), shifts)
    }

    fn straight_table(
        &self,
        effect: usize,
        grid: &Grid,
        shifts: &[f64],
        jumps: &[usize],
        freedom: f64,
    ) -> Result<FittedTable> {
        let residuals = &self.residuals;
        let resolution = residuals.resolution(&self.column_of(effect).grouping);
        let weights = tabulate(&grid.codes, &residuals.weights, &residuals.weights).weights;
        let slack = slack(freedom, residuals.weight, &resolution);
        // Beside a jump, a slope must earn its place, by the Bayesian information criterion.
        let (jumps, slack_if_flat) = match (grid.order.points, jumps) {
            (2, _) => (&[1][..], 0.0),
            (_, []) => (jumps, resolution.least_variance / 2.0 * residuals.weight),
            _ => (jumps, slack.max(resolution.noise * resolution.row_count.ln())),
        };
        let Pieces { edges, pieces, range, beyond } =
            Pieces::new(grid, shifts, &weights, jumps, [slack, slack_if_flat]);

        let mut centred = shifts[..grid.order.points].to_vec();
        centre(&mut centred, &weights[..grid.order.points]);
        let z = (squares(&centred, &weights) / resolution.noise).sqrt();

        let (bins, gap) = (Bins::from_edges(&edges)?, pieces.len());
        let level = |&number: &f64| if number.is_nan() { gap } else { bins.bin_of(number, grid.epsilon) } as u32;
        let cell_of_row = Codes::new(grid.numbers.iter().map(level), gap + 1);
        let scaled =
            grid.numbers.iter().map(|&number| grid.scaled(number.max(range[0]).min(range[1])));
        let centres =
            tabulate(&cell_of_row, &residuals.row_weights, &Vec::from_iter(scaled)).means();
        let mut parts =
            Vec::from_iter(pieces.iter().zip(&centres).map(|(piece, &centre)| piece.at(centre)));
        parts.push(shifts.get(grid.order.points).copied().unwrap_or(0.0));
        let of_bins = pieces
            .iter()
            .zip(centres)
            .map(|(piece, centre)| (grid.unscaled(centre).clamp(range[0], range[1]), piece.slope));
        let slopes = Slopes {
            half_width: grid.half_width(),
            range,
            beyond,
            reach: reach(range, z),
            of_bins: of_bins.collect(),
        };
        let cells = Cells(vec![Division::finest(gap + 1)]);
        Ok(FittedTable {
            slopes: pieces.iter().any(|piece| piece.slope != 0.0).then_some(slopes),
            ..self.table(effect, vec![Cutting::Edges(bins)], cells, cell_of_row, parts)
        })
    }

    /// The `component` takes the table's shifts.
    fn joint_table(&mut self, component: &mut Component<'_>) -> FittedTable {
        let Smoother::Joint(joint) = &component.smoother else { unreachable!("a joint component") };
        let (mut axes, mut cells) = (joint.axes.clone(), joint.cells.clone());
        let mut totals = Totals::of_values(&component.shifts, &component.weights);
        let mut merging = Division::finest(cells.len());

        let columns = &self.prior.beliefs[component.effect].columns;
        let resolution = self.residuals.resolution(component.grouping);
        let slack = slack(component.freedom, totals.weight(), &resolution);
        let orders = columns.iter().map(|&column| self.problem.columns[column].order());
        let numeric = Vec::from_iter(
            orders.enumerate().filter_map(|(position, order)| Some((position, order?))),
        );
        for &(position, order) in &numeric {
            let order = order.with_len(axes[position].bin_count);
            let cutter =
                Cutter::new(&curves(&cells, position, &totals), order, resolution.row_count);
            let bins = cutter.fewest_bins(slack / numeric.len() as f64);
            axes[position] = axes[position].then(&bins);
            let (merged, step) = cells.merged_along(position, bins);
            (cells, totals, merging) = (merged, step.gather_totals(&totals), merging.then(&step));
        }
        let mut shifts = totals.means();
        cells.margins().purify(&mut shifts, &totals.weights, FULL_SWEEPS);

        let axes = axes.into_iter().map(Cutting::Codes).collect();
        let cell_of_row = match numeric.is_empty() {
            true => component.cell_of_row.clone(),
            false => merging.of_codes(&component.cell_of_row),
        };
        component.replace(merging.spread(&shifts), &mut self.residuals);
        self.table(component.effect, axes, cells, cell_of_row, shifts)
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
