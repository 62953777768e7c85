//! The scatter of rows that are mostly indicators, in time that does not grow with their levels.
//!
//! Numbers are measured from their class's mean. Indicators are left as 0 and 1, so that a row has
//! few entries, and their products are a cross-tabulation. Centring them afterwards takes
//! c·cᵀ / n from it, for each class of n rows with the counts c. Counts are exact, so no digits are lost.

use std::ops::Range;

use nalgebra::DMatrix;

use super::class_mean::{ClassMean, MeansByClass};
use super::within::Within;
use crate::base::gram::{BLOCK, add_outer_products};
use crate::base::parallel::{self, GRAIN};
use crate::lda::input::cells::EncodedRows;
use crate::lda::input::features::Features;

/// The class means and the scatter of `features`, whose `rows` these are.
pub(super) fn cross_tabulate(
    features: &Features<'_>,
    rows: &EncodedRows,
    classes: &[u32],
    class_count: usize,
) -> (MeansByClass, Within) {
    let size = features.column_count();
    let width = rows.run_count();
    let mut means = means_of_numbers(features, rows, classes, class_count);
    let deviation = |row: usize, feature: usize, value: f64| {
        means[classes[row] as usize].deviation(feature, value)
    };
    // The lower triangle of the products, and each feature's sum in each class.
    let piece = |range: Range<usize>| {
        let mut products = vec![0.0; size * size];
        let mut sums = vec![0.0; size * class_count];
        for start in range.clone().step_by(BLOCK) {
            let entries = rows.entries(start..range.end.min(start + BLOCK), deviation);
            for (entries, row) in entries.chunks_exact(width).zip(start..) {
                for (at, &(feature, value)) in entries.iter().enumerate() {
                    let column = &mut products[feature * size..][..size];
                    let counted = features.frequency(row) * value;
                    sums[classes[row] as usize * size + feature] += counted;
                    for &(other, its_value) in entries[at..].iter() {
                        column[other] += counted * its_value;
                    }
                }
            }
        }
        (products, sums)
    };
    let merge = |left: (_, _), right: (_, _)| {
        (parallel::added(left.0, right.0), parallel::added(left.1, right.1))
    };
    // A piece should take longer to fill than to merge.
    let grain = GRAIN.max(4 * size * (size + class_count) / (width * width));
    let (products, mut sums) = parallel::reduce(0..classes.len(), grain, &piece, &merge);

    let indicators = Vec::from_iter((0..size).filter(|&feature| rows.is_indicator(feature)));
    let mut spreads = vec![0.0; size];
    for (mean, sums) in
        means.iter_mut().zip(sums.chunks_exact_mut(size)).filter(|(mean, _)| mean.count > 0.0)
    {
        for (feature, _) in rows.numbers() {
            sums[feature] = 0.0;
        }
        for &feature in &indicators {
            mean.anchor[feature] = sums[feature] / mean.count;
            spreads[feature] += mean.anchor[feature] * (mean.count - sums[feature]);
            sums[feature] /= mean.count.sqrt();
        }
    }
    let mut products = DMatrix::from_vec(size, size, products);
    add_outer_products(&mut products, 0, &sums, -1.0);
    for feature in indicators {
        // An indicator that is constant in every class must have no spread at all, not rounding.
        if spreads[feature] == 0.0 {
            products.row_mut(feature).fill(0.0);
            products.column_mut(feature).fill(0.0);
        }
        products[(feature, feature)] = spreads[feature];
    }
    let present = (0..).zip(means).filter(|(_, mean)| mean.count > 0.0);
    (present.collect(), Within::from_lower_triangle(products))
}

/// Each class's count and its means of the numbers. Those of the indicators are left at 0.
fn means_of_numbers(
    features: &Features<'_>,
    rows: &EncodedRows,
    classes: &[u32],
    class_count: usize,
) -> Vec<ClassMean> {
    let zeros = vec![0.0; features.column_count()];
    let mut means =
        vec![ClassMean { count: 0.0, anchor: zeros.clone(), offset: zeros }; class_count];
    let numbers = Vec::from_iter(rows.numbers());
    for (row, &class) in classes.iter().enumerate() {
        let mean = &mut means[class as usize];
        let count = features.frequency(row);
        for &(feature, values) in &numbers {
            if mean.count == 0.0 {
                mean.anchor[feature] = values[row];
            }
            mean.offset[feature] += count * (values[row] - mean.anchor[feature]);
        }
        mean.count += count;
    }
    for mean in &mut means {
        for offset in mean.offset.iter_mut() {
            *offset /= mean.count.max(1.0);
        }
    }
    means
}
