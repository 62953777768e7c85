//! A decomposition under sampling weights, without sorting the rows.
//!
//! Its terms follow from the moments of the cells. Its leave-one-out errors do not, since leaving
//! out a row of weight w from a class of weight W multiplies that row's residual by W / (W − w).
//! So a second pass reads each row again, beside the moments of its class at every depth.

use std::ops::Range;

use super::cells::{Summary, tabulate};
use crate::base::moments::Moments;
use crate::base::parallel::{self, GRAIN};
use crate::input::codes::{Codes, with_codes};
use crate::input::observations::Observations;

/// Rows that go through all the depths together.
const BLOCK: usize = 512;

/// The moments of a class, with one heaviest row kept apart. If that row outweighs all the others,
/// subtracting it from the class would leave only rounding error.
#[derive(Clone, Copy, Default)]
struct WeightedClass {
    value: f64,
    weight: f64,
    others: Moments,
}

impl Summary for WeightedClass {
    #[inline(always)]
    fn add_row(&mut self, Moments { anchor: mut value, mut weight, .. }: Moments) {
        if weight > self.weight {
            std::mem::swap(&mut value, &mut self.value);
            std::mem::swap(&mut weight, &mut self.weight);
        }
        self.others.merge(Moments::point(value, weight));
    }

    fn add_all(&mut self, other: Self) {
        self.add_row(Moments::point(other.value, other.weight));
        self.others.merge(other.others);
    }
}

impl WeightedClass {
    /// A row's value less the mean of the other rows in this class, unless there is none. The row
    /// adds nothing to Σ wⱼ·(x − xⱼ), so only its weight is taken out.
    #[inline(always)]
    fn residual(&self, value: f64, weight: f64) -> Option<f64> {
        let Moments { anchor, offset, weight: others, .. } = self.others;
        let sum = others * (value - anchor - offset) + self.weight * (value - self.value);
        (others > 0.0).then(|| sum / (others + (self.weight - weight)))
    }
}

/// The moments of every possible cell, and Σ w·(x − held-out prediction)² after each of `columns`.
/// The caller has checked that the cells are no more numerous than the rows.
pub(super) fn cells_and_errors(
    observations: &Observations<'_>,
    columns: &[Codes],
) -> (Vec<Moments>, Vec<f64>) {
    let mut depths: Vec<Vec<WeightedClass>> = vec![tabulate(observations, columns)];
    let whole = |cell: &WeightedClass| cell.others.merged(Moments::point(cell.value, cell.weight));
    let cells = depths[0].iter().map(whole).collect();
    // The last column varies fastest, so the children of a class are adjacent.
    for column in columns.iter().rev() {
        let mut parents = vec![WeightedClass::default(); depths[0].len() / column.levels];
        for (at, &child) in depths[0].iter().enumerate() {
            parents[at / column.levels].add_all(child);
        }
        depths.insert(0, parents);
    }
    let piece = |rows: Range<usize>| errors_of(rows, *observations, columns, &depths);
    (cells, parallel::reduce(0..observations.len(), GRAIN, &piece, &parallel::added))
}

fn errors_of(
    rows: Range<usize>,
    observations: Observations<'_>,
    columns: &[Codes],
    depths: &[Vec<WeightedClass>],
) -> Vec<f64> {
    let mut errors = vec![0.0; columns.len()];
    let [mut values, mut weights, mut residuals] = [[0.0; BLOCK]; 3];
    for start in rows.clone().step_by(BLOCK) {
        let count = BLOCK.min(rows.end - start);
        let mut positions = [0; BLOCK];
        for at in 0..count {
            Moments { anchor: values[at], weight: weights[at], .. } = observations.get(start + at);
            residuals[at] = depths[0][0].residual(values[at], weights[at]).unwrap_or(0.0);
        }
        for ((column, classes), error) in columns.iter().zip(&depths[1..]).zip(&mut errors) {
            let mut sum = 0.0;
            with_codes!(column, codes => for (at, &code) in (0..count).zip(&codes[start..]) {
                positions[at] = positions[at] * column.levels + code as usize;
                // A row that is alone in its class keeps its prediction from a coarser one.
                let residual = classes[positions[at]].residual(values[at], weights[at]);
                residuals[at] = residual.unwrap_or(residuals[at]);
                sum += weights[at] * residuals[at] * residuals[at];
            });
            *error += sum;
        }
    }
    errors
}
