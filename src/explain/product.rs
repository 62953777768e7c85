//! The slopes of an interaction, along the product of its numbers.

use crate::input::shared::SharedValues;

/// How a number enters a product: as its distance from the origin, over its column's width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaling {
    pub(super) origin: f64,
    pub(super) half_width: f64,
}

/// Each row's product of the `numbers` of one or two columns, with NaN where one is missing. A factor has neither
/// numbers nor a scaling.
pub(super) fn products(scalings: &[Option<Scaling>], numbers: &[SharedValues]) -> Vec<f64> {
    let mut products = vec![1.0; numbers[0].len()];
    for (Scaling { origin, half_width }, numbers) in scalings.iter().flatten().zip(numbers) {
        for (product, number) in products.iter_mut().zip(&**numbers) {
            *product *= (number / 2.0 - origin / 2.0) / half_width;
        }
    }
    products
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Product {
    /// One for each axis, or `None` for a factor.
    pub(super) scalings: Vec<Option<Scaling>>,
    /// The product is held within these.
    pub(super) reach: [f64; 2],
    /// Each cell's mean product, and its slope.
    pub(super) of_cells: Vec<(f64, f64)>,
    /// Whether the cells differ by more than the slopes make them.
    pub(super) has_steps: bool,
}

impl Product {
    /// Adds to each row's value how far the effect is above that at the centre of its cell. A missing number adds 0,
    /// as does a row that is in no cell.
    pub(super) fn add_rises(
        &self,
        values: &mut [f64],
        cell_of: impl Fn(usize) -> Option<usize>,
        numbers: &[SharedValues],
    ) {
        for (row, product) in products(&self.scalings, numbers).into_iter().enumerate() {
            if let Some(cell) = cell_of(row)
                && !product.is_nan()
            {
                let (centre, slope) = self.of_cells[cell];
                values[row] += slope * (product.clamp(self.reach[0], self.reach[1]) - centre);
            }
        }
    }

    /// A product in the columns' own units.
    pub(super) fn in_units(&self, product: f64) -> f64 {
        let widen = |product: f64, scaling: &Scaling| 2.0 * product * scaling.half_width;
        self.scalings.iter().flatten().fold(product, widen).clamp(f64::MIN, f64::MAX)
    }

    /// A slope as the rise for each of those units.
    pub(super) fn per_unit(&self, slope: f64) -> f64 {
        let divide = |slope: f64, scaling: &Scaling| slope / 2.0 / scaling.half_width;
        self.scalings.iter().flatten().fold(slope, divide).clamp(f64::MIN, f64::MAX)
    }
}
