//! Turns a fitted model into tables that can be read: the fewest cells or straight `pieces` that lose
//! nothing real. Those tables are then the model that predicts.

pub(super) mod pieces;
pub(super) mod table;

use self::pieces::Pieces;
use self::table::{Cutting, FittedTable};
use super::calendar::Field;
use super::constants::{BEYOND_CHANCE, TABLE_ERROR};
use super::fit::cells::Cells;
use super::fit::cuts::Cutter;
use super::fit::estimate::Resolution;
use super::fit::linear::{LinearTerm, Pair};
use super::fit::model::Model;
use super::fit::prior::Status;
use super::fit::products::centre_present;
use super::fit::smooth::{SmoothTerm, Smoother};
use super::grid::Grid;
use super::link::Link;
use super::product::{Product, products};
use super::slopes::Slopes;
use super::totals::{Totals, add_times, cell_sums, centre, squares, tabulate};
use crate::base::error::Result;
use crate::input::bins::Bins;
use crate::input::codes::Codes;

/// A finished table is purified in full. That takes many sweeps for columns that go closely
/// together, such as the two of a map.
const FULL_SWEEPS: usize = 50;

/// In simplifying a curve, every row has at least this fraction of the average working weight. By trial.
const LEAST_WEIGHT: f64 = 0.05;

/// The squares by which a table may miss an effect of `df` degrees of freedom, and lose nothing real: a
/// fraction of the effect's own error, and half each of one row's noise and of what is too small to list.
fn slack(df: f64, resolution: &Resolution) -> f64 {
    (0.5 + TABLE_ERROR * df) * resolution.noise + resolution.least_listed / 2.0
}

impl Model<'_> {
    /// Makes each effect a table. The controls' coefficients are worked out only `with_coefficients`.
    pub(super) fn into_tables(
        mut self,
        is_clear: &[bool],
        with_coefficients: bool,
    ) -> Result<Vec<FittedTable>> {
        let mut coefficients = vec![];
        if self.prior.effects.iter().any(|effect| effect.status == Status::Forced) {
            self.settle_controls()?;
            if with_coefficients {
                coefficients = self.coefficients();
            }
        }
        let mut tables = Vec::from_iter(
            self.smooth_terms.iter().rev().filter_map(|term| self.interaction_table(term)),
        );
        for (effect, shifts) in self.main_effects().into_iter().enumerate() {
            let coefficients = coefficients.get(effect).cloned().unwrap_or_default();
            if self.prior.status(effect) != Status::Dropped {
                let table = match self.column_of(effect).grid() {
                    Some(grid) => self.number_table(effect, grid, &shifts)?,
                    None => self.factor_table(effect, shifts),
                };
                tables.push(FittedTable { coefficients, ..table });
            }
        }
        for term in self.linear_terms() {
            let Some(pair) = &term.pair else { continue };
            let columns = &self.prior.effects[term.effect].columns;
            let known = tables.iter().position(|table| table.columns == *columns);
            if known.is_none() {
                let binned =
                    [0, 1].map(|at| self.problem.columns[columns[at]].codes.then(&pair.halves[at]));
                let (cells, cell_of_row) = Cells::of(&binned);
                let axes = pair.halves.clone().map(Cutting::Codes).into();
                let zeros = vec![0.0; cell_of_row.levels];
                tables.insert(0, self.table(term.effect, axes, cells, cell_of_row, zeros));
            }
            let table = &mut tables[known.unwrap_or(0)];
            table.is_clear = is_clear[term.effect];
            self.add_slopes(term, pair, table);
        }

        let mut finished: Vec<FittedTable> = Vec::new();
        for mut table in tables {
            table.is_clear |= is_clear[table.effect];
            // An effect that was barely worth a table may have become flat.
            let is_flat = !table.has_slopes() && !table.has_steps();
            let mut larger = finished.iter_mut();
            if !self.is_free(table.effect)
                || !(is_flat || larger.any(|one| one.absorbs(&table, self.residuals.row_count)))
            {
                finished.push(table);
            }
        }
        Ok(finished)
    }

    fn table(
        &self,
        effect: usize,
        axes: Vec<Cutting>,
        cells: Cells,
        cell_of_row: Codes,
        mut values: Vec<f64>,
    ) -> FittedTable {
        let weights = cell_sums(&cell_of_row, &self.residuals.row_weights);
        centre(&mut values, &weights);
        let mut table = FittedTable {
            effect,
            columns: self.prior.effects[effect].columns.clone(),
            axes,
            cells,
            cell_of_row,
            weights,
            values,
            slopes: None,
            product: None,
            coefficients: vec![],
            is_clear: false,
            variance: 0.0,
        };
        table.rescale(1.0, 0.0);
        table
    }

    fn factor_table(&self, effect: usize, shifts: Vec<f64>) -> FittedTable {
        let levels = Codes::finest(shifts.len());
        let axes = vec![Cutting::Codes(levels.clone())];
        self.table(effect, axes, Cells(vec![levels]), self.column_of(effect).codes.clone(), shifts)
    }

    /// How far the slope of an effect holds beyond the `range` of its numbers.
    ///
    /// Only a line that the rows show sharply is known to be straight. A curve that they cannot rule out
    /// grows with the square of the distance, so the line holds for a distance that follows the effect's size z
    /// in standard errors. The log link multiplies any error, so there z comes from the discounted Bayes factor.
    fn reach(&self, effect: usize, [low, high]: [f64; 2], mut z_squared: f64) -> [f64; 2] {
        if self.residuals.link == Link::Log {
            z_squared = z_squared.min(2.0 * self.prior.effects[effect].log_bayes_factor).max(0.0);
        }
        let distance = z_squared.sqrt() / BEYOND_CHANCE.powi(2) * (high - low);
        // `max` and `min` pass over the NaN that 0 times an infinite width gives.
        [(low - distance).max(f64::MIN), (high + distance).min(f64::MAX)]
    }

    fn number_table(&self, effect: usize, grid: &Grid, shifts: &[f64]) -> Result<FittedTable> {
        let residuals = &self.residuals;
        let column = self.column_of(effect);
        let resolution = residuals.resolution(column.grouping);
        let mut weights = cell_sums(&grid.codes, &residuals.weights);
        // Under a link, numbers at which nothing happens have no working weight, but their curve must stay low.
        let least = LEAST_WEIGHT * residuals.weight / residuals.row_count;
        for (weight, rows) in weights.iter_mut().zip(cell_sums(&grid.codes, &residuals.row_weights))
        {
            *weight = weight.max(least * rows);
        }
        let curve = self.smooth_terms.iter().find(|term| term.effect == effect);
        let slack = slack(1.0 + curve.map_or(0.0, |curve| curve.df), &resolution);
        let jumps = match curve {
            Some(curve) if curve.probability > 0.5 => &curve.jumps[..],
            _ if grid.points == 2 => &[1],
            _ => &[],
        };
        // Beside a jump, a slope must earn its place, by the Bayesian information criterion.
        let slack_if_flat = match jumps {
            [] if column.is_control => 0.0,
            [] => resolution.least_listed / 2.0,
            _ => slack.max(resolution.noise * resolution.row_count.ln()),
        };
        let Pieces { edges, pieces, range, overall_slope } =
            Pieces::new(grid, shifts, &weights, jumps, slack, slack_if_flat);

        let bins = Bins::from_edges(&edges)?;
        let missing = pieces.len();
        let cell_of_row = Codes::of_numbers(&grid.numbers, &bins, grid.epsilon);
        let scaled =
            grid.numbers.iter().map(|&number| grid.scaled(number.max(range[0]).min(range[1])));
        let centres =
            tabulate(&cell_of_row, &residuals.row_weights, &Vec::from_iter(scaled)).means();
        let mut values =
            Vec::from_iter(pieces.iter().zip(&centres).map(|(piece, &centre)| piece.at(centre)));
        values.push(shifts.get(grid.points).copied().unwrap_or(0.0));

        // Beyond the rows, a line goes on, and a trend goes on at its overall rate. The last piece of another
        // curve rests on few rows, so it goes on no more steeply than the whole, and not at all if it has turned.
        let beyond = [pieces[0].slope, pieces[missing - 1].slope].map(|slope| match column.field {
            _ if pieces.len() == 1 => slope,
            Field::Trend => overall_slope,
            _ => slope.clamp(overall_slope.min(0.0), overall_slope.max(0.0)),
        });
        let mut centred = shifts[..grid.points].to_vec();
        centre(&mut centred, &weights[..grid.points]);
        let of_bins = pieces
            .iter()
            .zip(centres)
            .map(|(piece, centre)| (grid.unscaled(centre).clamp(range[0], range[1]), piece.slope));
        let reach = self.reach(effect, range, squares(&centred, &weights) / resolution.noise);
        let slopes = Slopes {
            half_width: grid.half_width,
            range,
            beyond,
            reach,
            of_bins: of_bins.collect(),
        };
        let cells = Cells(vec![Codes::finest(missing + 1)]);
        Ok(FittedTable {
            slopes: pieces.iter().any(|piece| piece.slope != 0.0).then_some(slopes),
            ..self.table(effect, vec![Cutting::Edges(bins)], cells, cell_of_row, values)
        })
    }

    /// Gives the `term` of a product to the `table` of its pair.
    fn add_slopes(&self, term: &LinearTerm, Pair { scalings, .. }: &Pair, table: &mut FittedTable) {
        let weights = &self.residuals.row_weights;
        let slopes = match scalings.iter().position(Option::is_none) {
            Some(factor) => table.cells.0[factor].spread(&term.at_codes()),
            None => vec![term.at_codes()[0]; table.values.len()],
        };
        let values = term.values(&term.coefficients, &self.residuals);
        let has_steps = table.has_steps();
        let mut means = tabulate(&table.cell_of_row, weights, &values).means();
        centre(&mut means, &table.weights);
        add_times(&mut table.values, 1.0, &means);

        let mut products = products(scalings, &self.problem.numbers(&table.columns));
        let seen = products.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
        let range = seen.fold([0.0, 0.0], |[low, high], (x, _)| [x.min(low), x.max(high)]);
        let centres = centre_present(&table.cell_of_row, &mut products, weights).means();
        table.product = Some(Product {
            scalings: scalings.into(),
            reach: self.reach(
                term.effect,
                range,
                squares(&values, &self.residuals.weights) / self.residuals.noise,
            ),
            of_cells: centres.into_iter().zip(slopes).collect(),
            has_steps,
        });
        table.rescale(1.0, 0.0);
    }

    /// For an interaction, a table whose numbers' bins are merged as far as the slack allows.
    fn interaction_table(&self, term: &SmoothTerm<'_>) -> Option<FittedTable> {
        let Smoother::Interaction(interaction) = &term.smoother else { return None };
        let mut axes = interaction.axes.clone();
        let mut cells = interaction.cells.clone();
        let mut totals = Totals::of_values(&term.shifts, &term.weights);
        let mut merging = Codes::finest(term.shifts.len());

        let resolution = self.residuals.resolution(term.grouping);
        let columns = &self.prior.effects[term.effect].columns;
        // The numeric columns share it.
        let slack = slack(term.df, &resolution) / self.problem.numbers(columns).len() as f64;
        for (position, &column) in columns.iter().enumerate() {
            let Some(grid) = self.problem.columns[column].grid() else { continue };
            let points = axes[position].levels - usize::from(grid.has_missing);
            let cutter =
                Cutter::new(&curves(&cells, position, &totals), points, resolution.row_count);
            let bins = cutter.fewest_bins(slack);
            axes[position] = axes[position].then(&bins);
            cells.0[position] = cells.0[position].then(&bins);
            let step;
            (cells, step) = Cells::of(&cells.0);
            totals = totals.merged(&step);
            merging = merging.then(&step);
        }
        let mut shifts = totals.means();
        cells.margins().purify(&mut shifts, &totals.weights, FULL_SWEEPS);
        let axes = axes.into_iter().map(Cutting::Codes).collect();
        Some(self.table(term.effect, axes, cells, term.cell_of_row.then(&merging), shifts))
    }
}

/// The table as curves along the axis at `position`: one for each line of cells.
fn curves(cells: &Cells, position: usize, totals: &Totals) -> Vec<Totals> {
    let axis = &cells.0[position];
    let lines = cells.lines_along(position);
    let empty = Totals { weights: vec![0.0; axis.levels], sums: vec![0.0; axis.levels] };
    let mut curves = vec![empty; lines.levels];
    for (cell, (weight, sum)) in totals.cells().enumerate() {
        let curve = &mut curves[lines.get(cell)];
        curve.weights[axis.get(cell)] = weight;
        curve.sums[axis.get(cell)] = sum;
    }
    curves
}
