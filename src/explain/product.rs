//! The slopes of an interaction, along the product of its numbers.

/// How a number enters a product: as its distance from the origin, over its column's width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaling {
    pub(super) origin: f64,
    pub(super) half_width: f64,
}

impl Scaling {
    /// Multiplies each of the `products` by its row's scaled number. A missing one leaves NaN.
    pub(super) fn multiply(self, products: &mut [f64], numbers: &[f64]) {
        for (product, number) in products.iter_mut().zip(numbers) {
            *product *= (number / 2.0 - self.origin / 2.0) / self.half_width;
        }
    }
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
    /// How far the effect at this `product` is above that at the centre of its `cell`. A missing value has 0.
    #[inline]
    pub(super) fn rise(&self, cell: usize, product: f64) -> f64 {
        let (centre, slope) = self.of_cells[cell];
        let distance = product.clamp(self.reach[0], self.reach[1]) - centre;
        if distance.is_nan() { 0.0 } else { slope * distance }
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
