//! Sums over the rows of each cell, which are all that an estimate needs.

use super::estimate::total;
use crate::input::codes::{Codes, with_codes};

/// Σ w and Σ w·residual for each cell of a table.
#[derive(Clone)]
pub(in crate::explain) struct Totals {
    pub(in crate::explain) weights: Vec<f64>,
    pub(in crate::explain) sums: Vec<f64>,
}

impl Totals {
    /// The totals of rows that have just these `values` in their cells.
    pub(super) fn of_values(values: &[f64], weights: &[f64]) -> Self {
        let sums = values.iter().zip(weights).map(|(value, weight)| value * weight).collect();
        Self { weights: weights.to_vec(), sums }
    }

    pub(super) fn weight(&self) -> f64 {
        sum_of(&self.weights)
    }

    /// The mean in each cell, or 0 in an empty one.
    pub(in crate::explain) fn means(&self) -> Vec<f64> {
        self.cells().map(|(weight, sum)| if weight > 0.0 { sum / weight } else { 0.0 }).collect()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.weights.iter().copied().zip(self.sums.iter().copied())
    }

    /// Adds `factor` times its cell's shift to every residual.
    pub(super) fn add(&mut self, shifts: &[f64], factor: f64) {
        for ((sum, weight), shift) in self.sums.iter_mut().zip(&self.weights).zip(shifts) {
            *sum += factor * weight * shift;
        }
    }

    /// Subtracts the mean of all the residuals from each, and returns it.
    pub(super) fn centre(&mut self) -> f64 {
        let mean = sum_of(&self.sums) / self.weight();
        self.sums.iter_mut().zip(&self.weights).for_each(|(sum, weight)| *sum -= weight * mean);
        mean
    }

    /// The weighted mean square of `shifts`, which is their variance if they are centred.
    pub(super) fn mean_square(&self, shifts: &[f64]) -> f64 {
        squares(shifts, &self.weights) / self.weight()
    }
}

pub(super) fn sum_of(values: &[f64]) -> f64 {
    sum_over(values, values, |value, _| value)
}

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    sum_over(left, right, |left, right| left * right)
}

/// Σ weight·value².
pub(super) fn squares(values: &[f64], weights: &[f64]) -> f64 {
    sum_over(values, weights, |value, weight| weight * value * value)
}

/// Subtracts the weighted mean from `shifts`.
pub(super) fn centre(shifts: &mut [f64], weights: &[f64]) {
    let mean = dot(shifts, weights) / sum_of(weights);
    shifts.iter_mut().for_each(|shift| *shift -= mean);
}

/// Σ w and Σ w·value in each cell.
///
/// Neighbouring rows often share a cell, and each addition would then wait for the last. So a table
/// that is small beside the rows has four copies of each cell, which take the rows in turn.
pub(in crate::explain) fn tabulate(cells: &Codes, weights: &[f64], values: &[f64]) -> Totals {
    match cells.levels <= weights.len() / 16 {
        true => tabulate_in::<4>(cells, weights, values),
        false => tabulate_in::<1>(cells, weights, values),
    }
}

fn tabulate_in<const COPIES: usize>(cells: &Codes, weights: &[f64], values: &[f64]) -> Totals {
    let mut table = vec![[[0.0; 2]; COPIES]; cells.levels];
    let mut add = |cell: usize, copy: usize, weight: f64, value: f64| {
        let totals = &mut table[cell][copy];
        *totals = [totals[0] + weight, totals[1] + weight * value];
    };
    with_codes!(cells, cells => {
        let turns = cells.as_chunks::<COPIES>().0.iter().zip(weights.as_chunks::<COPIES>().0);
        for ((cells, weights), values) in turns.zip(values.as_chunks::<COPIES>().0) {
            (0..COPIES).for_each(|copy| add(cells[copy] as usize, copy, weights[copy], values[copy]));
        }
        for row in cells.len() / COPIES * COPIES..cells.len() {
            add(cells[row] as usize, 0, weights[row], values[row]);
        }
    });
    let merged = |at: usize| table.iter().map(|all| all.iter().map(|one| one[at]).sum()).collect();
    Totals { weights: merged(0), sums: merged(1) }
}

/// Σ term(weight, value), in eight running sums that do not wait for each other.
pub(super) fn sum_over(weights: &[f64], values: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let length = weights.len().min(values.len());
    let mut sums = [0.0; 8];
    for (weights, values) in weights.as_chunks::<8>().0.iter().zip(values.as_chunks::<8>().0) {
        (0..8).for_each(|at| sums[at] += term(weights[at], values[at]));
    }
    (length / 8 * 8..length).fold(total(sums), |sum, row| sum + term(weights[row], values[row]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::seeded(64))]

        #[test]
        fn sums_in_turns_are_the_plain_sums(
            rows in prop::collection::vec((0..5_u32, 0..4_u8, -9..9_i8), 1..200),
        ) {
            let cells = Codes::new(rows.iter().map(|row| row.0), 5);
            let (weights, values): (Vec<f64>, Vec<f64>) = rows.iter().map(|row| (f64::from(row.1), f64::from(row.2))).unzip();
            let mut plain = [(0.0, 0.0); 5];
            for (row, (weight, value)) in weights.iter().zip(&values).enumerate() {
                plain[cells.get(row)].0 += weight;
                plain[cells.get(row)].1 += weight * value;
            }
            prop_assert_eq!(Vec::from_iter(tabulate(&cells, &weights, &values).cells()), plain);
            prop_assert_eq!(dot(&weights, &values), plain.iter().map(|cell| cell.1).sum::<f64>());
        }
    }
}
