//! Weighted sums over rows, and over the rows of each cell: the sufficient statistics of every term.

use std::ops::Add;

use crate::base::simd::vectorised;
use crate::base::sums;
use crate::input::codes::{Codes, with_codes};

/// The copies of [`tabulate`] pay for more rows than this, and for fewer cells, which fit the fastest cache.
const MANY: usize = 1000;

/// Σ w and Σ w·residual for each cell of a table.
#[derive(Clone)]
pub(crate) struct Totals {
    pub(crate) weights: Vec<f64>,
    pub(crate) sums: Vec<f64>,
}

impl Totals {
    /// The totals of rows that have just these `values` in their cells.
    pub(super) fn of_values(values: &[f64], weights: &[f64]) -> Self {
        Self { weights: weights.to_vec(), sums: times(values, weights) }
    }

    pub(super) fn weight(&self) -> f64 {
        sum_of(&self.weights)
    }

    /// The mean in each cell, or 0 in an empty one.
    pub(crate) fn means(&self) -> Vec<f64> {
        self.cells().map(|(weight, sum)| if weight > 0.0 { sum / weight } else { 0.0 }).collect()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = (f64, f64)> {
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
        add_times(&mut self.sums, -mean, &self.weights);
        mean
    }

    /// The totals of some `bins` of its cells.
    pub(super) fn merged(&self, bins: &Codes) -> Self {
        Self { weights: cell_sums(bins, &self.weights), sums: cell_sums(bins, &self.sums) }
    }

    /// The squares that the cells' means explain: Σ sum²/weight.
    pub(super) fn explained_squares(&self) -> f64 {
        sum_over(
            &self.weights,
            &self.sums,
            |weight, sum| if weight > 0.0 { sum / weight * sum } else { 0.0 },
        )
    }
}

/// Σ term(left, right), with wide vector instructions.
pub(super) fn sum_over<T: Copy + Into<f64>>(
    left: &[f64],
    right: &[T],
    term: impl Fn(f64, f64) -> f64,
) -> f64 {
    vectorised(
        #[inline(always)]
        || sums::sum_over(left, right, term),
    )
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

/// Each variance as a fraction of their sum, or 0 if they all are.
pub(super) fn shares(variances: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let sum: f64 = variances.clone().sum();
    variances.map(|variance| if sum > 0.0 { variance / sum } else { 0.0 }).collect()
}

/// How many cells have any weight.
pub(super) fn occupied_count(weights: &[f64]) -> usize {
    weights.iter().filter(|&&weight| weight > 0.0).count()
}

/// The sum of the `terms` below each position, from none of them to all.
pub(super) fn prefix_sums<T: Copy + Default + Add<Output = T>>(
    terms: impl Iterator<Item = T>,
) -> Vec<T> {
    let mut sums = vec![T::default()];
    for term in terms {
        sums.push(sums[sums.len() - 1] + term);
    }
    sums
}

/// For each position, the fraction of the weight that lies below its middle.
pub(super) fn midranks(weights: &[f64]) -> Vec<f64> {
    let all = sum_of(weights);
    let mut below = 0.0;
    let midrank = |weight: &f64| {
        below += weight;
        (below - weight / 2.0) / all
    };
    weights.iter().map(midrank).collect()
}

/// The first position at which the weight so far exceeds a `fraction` of it all.
pub(super) fn quantile(weights: &[f64], fraction: f64) -> usize {
    let mut left = fraction * sum_of(weights);
    let is_below = |weight: &&f64| {
        left -= *weight;
        left >= 0.0
    };
    weights.iter().take_while(is_below).count()
}

/// Subtracts the weighted mean from `shifts`.
pub(super) fn centre(shifts: &mut [f64], weights: &[f64]) {
    let mean = dot(shifts, weights) / sum_of(weights);
    for shift in shifts {
        *shift -= mean;
    }
}

/// Subtracts from the `values` their weighted mean in each of some `groups`, and returns the totals that they had.
pub(super) fn centre_within(groups: &Codes, values: &mut [f64], weights: &[f64]) -> Totals {
    let totals = tabulate(groups, weights, values);
    groups.subtract(&totals.means(), values);
    totals
}

/// Σ w and Σ w·value in each cell.
///
/// Neighbouring rows often share a cell, and each addition would then wait for the last. So a table
/// that is small beside the rows has four copies of each cell, which take the rows in turn.
pub(crate) fn tabulate(cells: &Codes, weights: &[f64], values: &[f64]) -> Totals {
    if cells.levels <= MANY.min(weights.len() / 16) {
        tabulate_in::<4>(cells, weights, values)
    } else {
        tabulate_in::<1>(cells, weights, values)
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
            for copy in 0..COPIES {
                add(cells[copy] as usize, copy, weights[copy], values[copy]);
            }
        }
        for row in cells.len() / COPIES * COPIES..cells.len() {
            add(cells[row] as usize, 0, weights[row], values[row]);
        }
    });
    let merged = |at: usize| table.iter().map(|all| all.iter().map(|one| one[at]).sum()).collect();
    Totals { weights: merged(0), sums: merged(1) }
}

/// Adds `factor` times each of the `terms` to its sum.
pub(super) fn add_times(sums: &mut [f64], factor: f64, terms: &[f64]) {
    vectorised(
        #[inline(always)]
        || {
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum += factor * term;
            }
        },
    );
}

pub(super) fn scale(values: &mut [f64], factor: f64) {
    for value in values {
        *value *= factor;
    }
}

/// The products of two lists, entry by entry.
pub(super) fn times(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(left, right)| left * right).collect()
}

/// The differences of two lists, entry by entry.
pub(super) fn minus(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(left, right)| left - right).collect()
}

/// Σ value in each cell.
pub(super) fn cell_sums(cells: &Codes, values: &[f64]) -> Vec<f64> {
    if values.len() > MANY {
        return tabulate(cells, values, values).weights;
    }
    let mut sums = vec![0.0; cells.levels];
    with_codes!(cells, cells => for (&cell, value) in cells.iter().zip(values) {
        sums[cell as usize] += value;
    });
    sums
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
