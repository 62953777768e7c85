//! A column as the regressor of a slope.

use super::grid::Grid;
use super::totals::tabulate;
use crate::input::codes::Codes;

/// The rows' own values are used, and not those of their points: the difference of two close
/// columns can be smaller than the space between two points.
pub(crate) struct Line {
    /// Single precision halves the memory, and keeps seven digits of each distance from the middle.
    pub(super) of_rows: Vec<f32>,
    /// The mean for each of the column's codes.
    pub(super) of_codes: Vec<f64>,
}

impl Line {
    /// 1 for the last code, and 0 for the others.
    pub(super) fn of_last_code(codes: &Codes) -> Self {
        let values =
            Vec::from_iter((1..=codes.levels).map(|count| f32::from(count == codes.levels)));
        Self {
            of_rows: codes.spread(&values),
            of_codes: values.into_iter().map(f64::from).collect(),
        }
    }

    /// The numbers, with a missing one at their middle. Those of one sign with a long tail can be taken
    /// `in_logs`, where a slope under a log link is a power law.
    pub(super) fn of_numbers(grid: &Grid, weights: &[f64], in_logs: bool) -> Self {
        let low = grid.ranges[0][0];
        let high = grid.ranges[grid.points - 1][1];
        let middle = &grid.ranges[(grid.points - 1) / 2..=grid.points / 2];
        let middle = middle[0][0].midpoint(middle[middle.len() - 1][1]);
        // A column that starts at 0 is moved off it by its next number, as in ln(1 + count).
        let mut others = grid.ranges.as_flattened().iter().filter(|&&number| number != 0.0);
        let offset = match (low, high) {
            (0.0, _) => others.next(),
            (_, 0.0) => others.next_back(),
            _ => None,
        };
        let offset = offset.copied().unwrap_or(0.0);
        let in_logs = in_logs && grid.has_long_tail(offset);
        let middle_log = (middle / 2.0 + offset / 2.0).abs().ln();
        let value = |(&number, &weight): (&f64, &f64)| {
            if number.is_nan() || weight == 0.0 {
                0.0
            } else if in_logs {
                ((number / 2.0 + offset / 2.0).abs().max(5e-324).ln() - middle_log) as f32
            } else {
                ((number / 2.0 - middle / 2.0) / grid.half_width) as f32
            }
        };
        let of_rows = Vec::from_iter(grid.numbers.iter().zip(weights).map(value));
        // The means are those of the rounded numbers, so that an exact fit stays exact.
        let widened = Vec::from_iter(of_rows.iter().copied().map(f64::from));
        Self { of_rows, of_codes: tabulate(&grid.codes, weights, &widened).means() }
    }
}
