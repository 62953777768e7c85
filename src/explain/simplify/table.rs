//! A finished effect, as a table whose cells may have slopes.

use crate::explain::coefficient::Coefficient;
use crate::explain::constants::{BEYOND_CHANCE, LOST_AS_STEPS};
use crate::explain::fit::cells::Cells;
use crate::explain::fit::cuts::Cutter;
use crate::explain::problem::Problem;
use crate::explain::product::Product;
use crate::explain::slopes::Slopes;
use crate::explain::totals::{add_times, occupied_count, scale, squares, tabulate};
use crate::input::bins::Bins;
use crate::input::codes::Codes;

/// How one axis of a table divides its column.
pub(crate) enum Cutting {
    /// By its codes. Each level of a factor has a bin of its own.
    Codes(Codes),
    /// By its numbers, with one more level for missing values.
    Edges(Bins),
}

pub(crate) struct FittedTable {
    /// Its effect's position in the prior.
    pub(super) effect: usize,
    pub(crate) columns: Vec<usize>,
    pub(crate) axes: Vec<Cutting>,
    pub(crate) cells: Cells,
    pub(crate) cell_of_row: Codes,
    /// The rows' own weights in each cell.
    pub(crate) weights: Vec<f64>,
    /// The effect's mean in each cell, on the scale of the link. One that only rows of no weight fall in has 0.
    pub(crate) values: Vec<f64>,
    pub(crate) slopes: Option<Slopes>,
    pub(crate) product: Option<Product>,
    pub(crate) coefficients: Vec<Coefficient>,
    pub(crate) is_clear: bool,
    /// The mean square of its contributions, in units of the response's variance.
    pub(crate) variance: f64,
}

impl FittedTable {
    pub(crate) fn values_of_rows(&self, problem: &Problem<'_>) -> Vec<f64> {
        let mut values = self.cell_of_row.spread(&self.values);
        let numbers = problem.numbers(&self.columns);
        if let Some(slopes) = &self.slopes {
            slopes.add_rises(&mut values, &self.cell_of_row, &numbers[0]);
        }
        if let Some(product) = &self.product {
            product.add_rises(&mut values, |row| Some(self.cell_of_row.get(row)), &numbers);
        }
        values
    }

    pub(super) fn has_slopes(&self) -> bool {
        self.slopes.is_some() || self.product.is_some()
    }

    pub(super) fn has_steps(&self) -> bool {
        self.values.iter().any(|value| value.abs() > 1e-12)
    }

    /// For a table with slopes, a few bins whose means keep nearly all of it.
    pub(crate) fn as_steps(&self, problem: &Problem<'_>) -> Option<Cutting> {
        let sample = &problem.sample;
        let grid = self.slopes.as_ref().and(problem.columns[self.columns[0]].grid())?;
        let mut values = self.values_of_rows(problem);
        let largest =
            values.iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        scale(&mut values, 1.0 / largest);
        let mut totals = tabulate(&grid.codes, &sample.weights, &values);
        totals.centre();
        let slack = LOST_AS_STEPS * squares(&totals.means(), &totals.weights);
        Some(Cutting::Codes(
            Cutter::new(&[totals], grid.points, sample.row_count).fewest_bins(slack),
        ))
    }

    /// Takes in a `margin` of this table if that is no more than its cells' chance imbalance gives it.
    /// The parity of two coins is thus one table, though in any sample each coin shows a little.
    pub(super) fn absorbs(&mut self, margin: &Self, row_count: f64) -> bool {
        let is_margin = !margin.has_slopes()
            && margin.columns.len() < self.columns.len()
            && margin.columns.iter().all(|column| self.columns.contains(column));
        // Few rows are likelier to come from a balanced design, so they count as 200.
        let by_chance = BEYOND_CHANCE.powi(2) / row_count.max(200.0);
        if !is_margin
            || squares(&margin.values, &margin.weights)
                > by_chance * squares(&self.values, &self.weights)
        {
            return false;
        }
        // A combination that was never seen would lose the margin.
        let is_full = occupied_count(&self.weights)
            == self.cells.0.iter().map(|axis| axis.levels).product::<usize>();
        let absorbs = is_full && self.cell_of_row.is_within(&margin.cell_of_row, 0);
        if absorbs {
            let values = self.cell_of_row.within(&margin.cell_of_row).spread(&margin.values);
            add_times(&mut self.values, 1.0, &values);
        }
        absorbs
    }

    /// Turns the effect into `factor` times itself plus `offset`.
    pub(crate) fn rescale(&mut self, factor: f64, offset: f64) {
        for (value, &weight) in self.values.iter_mut().zip(&self.weights) {
            *value = if weight > 0.0 { factor * *value + offset } else { 0.0 };
        }
        if let Some(slopes) = &mut self.slopes {
            slopes.rescale(factor);
        }
        let of_cells = self.product.iter_mut().flat_map(|product| &mut product.of_cells);
        for ((_, slope), &weight) in of_cells.zip(&self.weights) {
            *slope *= if weight > 0.0 { factor } else { 0.0 };
        }
        for coefficient in &mut self.coefficients {
            *coefficient = coefficient.map(&|figure| factor * figure);
        }
    }
}
