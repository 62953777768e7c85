//! Features that are a shifted multiple of another.

use std::collections::BTreeSet;

use nalgebra::DMatrix;

use super::scaled::Scaled;
use crate::lda::scatter::within::inner_products;

/// The `features` that repeat no earlier one. Shrinking would give a repeat a second vote.
///
/// Comparing all pairs would cost p² products. Instead each feature gets a key: the size of its
/// product with one arbitrary blend of all the features. Repeats have the same key but for
/// rounding, so a feature is compared only with the few whose keys lie next to its own.
pub(crate) fn without_repeats(scaled: &Scaled<'_>, features: &[usize]) -> Vec<usize> {
    let Scaled { unscaled, scales, between, within, .. } = scaled;
    // The fractional parts of multiples of an irrational number follow no pattern in the data.
    let arbitrary = |at: usize, _| (at as f64 * std::f64::consts::E + 0.1).fract() - 0.5;
    let blend = DMatrix::from_fn(scales.len(), 1, arbitrary);
    let by_scale = |column: &DMatrix<f64>| column.map_with_location(|at, _, x| x * scales[at]);
    let products =
        by_scale(&unscaled.times(&by_scale(&blend))) + between * inner_products(between, &blend);
    let blend_length = products.dot(&blend).abs().sqrt();

    let slack = |feature: usize| scaled.tolerance(feature, 1.0, 1);
    let repeats = |later: usize, earlier: usize| {
        let slack = slack(later) + slack(earlier);
        // Equal within-class shares are necessary, and cheaper to test.
        (within[later] - within[earlier]).powi(2) <= 4.0 * slack && {
            let inside = unscaled.entry(later, earlier) * scales[later] * scales[earlier];
            1.0 - (inside + between.row(later).dot(&between.row(earlier))).abs() <= slack
        }
    };
    // Two unit vectors whose product is 1 − s lie √(2s) apart.
    let widest_slack = features.iter().map(|&feature| slack(feature)).fold(0.0, f64::max);
    let reach = (4.0 * widest_slack).sqrt() * blend_length;
    // The bits of floats that are not negative sort as the floats do.
    let bits = |key: f64| key.max(0.0).abs().to_bits();
    let mut kept = BTreeSet::new();
    let mut is_new = |&feature: &usize| {
        let key = products[feature].abs();
        let mut near = kept.range((bits(key - reach), 0)..=(bits(key + reach), usize::MAX));
        !near.any(|&(_, earlier)| repeats(feature, earlier)) && kept.insert((bits(key), feature))
    };
    features.iter().copied().filter(|feature| is_new(feature)).collect()
}
