//! Copies: features that are a shifted multiple of another, at the precision of their type.

use nalgebra::DMatrix;

use super::scaled::Scaled;
use crate::lda::scatter::within::inner_products;

/// For each of `features`, the earliest one that it is a copy of, or else itself.
///
/// Comparing all pairs would take p² products. Instead the features are hashed by a random
/// projection: a feature's key is the size of its product with one arbitrary combination of all
/// the features. Rounding leaves each key uncertain within an interval, and the intervals of copies
/// overlap. So one sweep over the intervals finds the few pairs that are worth comparing.
fn originals(scaled: &Scaled<'_>, features: &[usize]) -> Vec<usize> {
    let Scaled { unscaled, scales, between, within, .. } = scaled;
    // The fractional parts of multiples of an irrational number follow no pattern in the data.
    let arbitrary = |at: usize, _| (at as f64 * std::f64::consts::E + 0.1).fract() - 0.5;
    let direction = DMatrix::from_fn(scales.len(), 1, arbitrary);
    let by_scale = |column: &DMatrix<f64>| column.map_with_location(|at, _, x| x * scales[at]);
    let products = by_scale(&unscaled.times(&by_scale(&direction)))
        + between * inner_products(between, &direction);
    let length = products.dot(&direction).abs().sqrt();

    let rounding = |feature: usize| scaled.rounding(feature, 1.0, 1);
    let are_copies = |a: usize, b: usize| {
        let rounding = rounding(a) + rounding(b);
        // Equal within-class shares are necessary, and cheaper to test than the correlation.
        (within[a] - within[b]).powi(2) <= 4.0 * rounding && {
            let inside = unscaled.entry(a, b) * scales[a] * scales[b];
            1.0 - (inside + between.row(a).dot(&between.row(b))).abs() <= rounding
        }
    };
    let interval = |&feature: &usize| {
        // Two unit vectors whose product is 1 − s lie √(2s) apart.
        let key = products[feature].abs();
        let radius = (2.0 * rounding(feature)).sqrt() * length;
        (key - radius, key + radius, feature)
    };
    let mut intervals: Vec<_> = features.iter().map(interval).collect();
    intervals.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    // The first feature that the sweep meets stands for its set of copies.
    let mut representatives = Vec::from_iter(0..scales.len());
    let mut earliest = representatives.clone();
    let mut open: Vec<(f64, usize)> = Vec::new();
    for (start, end, feature) in intervals {
        open.retain(|&(end, _)| end >= start);
        match open.iter().find(|&&(_, other)| are_copies(feature, other)) {
            Some(&(_, other)) => {
                representatives[feature] = other;
                earliest[other] = earliest[other].min(feature);
            }
            None => open.push((end, feature)),
        }
    }
    features.iter().map(|&feature| earliest[representatives[feature]]).collect()
}

/// Features, and which of them are copies of each other.
pub(crate) struct Copies {
    /// Each feature with its share of its set's weight: 1/m in a set of m copies.
    pub(crate) shares: Vec<(usize, f64)>,
    /// The earliest feature of each set.
    pub(crate) distinct: Vec<usize>,
}

impl Copies {
    pub(crate) fn among(scaled: &Scaled<'_>, features: &[usize]) -> Self {
        let originals = originals(scaled, features);
        let mut sizes = vec![0.0; scaled.scales.len()];
        for &original in originals.iter() {
            sizes[original] += 1.0;
        }
        let shares = originals.iter().map(|&original| 1.0 / sizes[original]);
        Self {
            shares: features.iter().copied().zip(shares).collect(),
            distinct: features.iter().copied().filter(|&feature| sizes[feature] > 0.0).collect(),
        }
    }
}
