//! The order in which levels are listed.
//!
//! Stored discriminants hold their classes in reading order, so it must never change.

use crate::base::real::ordinal;

/// A key that sorts labels by the number that they start with, as in `5`, `5 years` and
/// `[5, 20)`, and all other text after them.
pub(crate) fn reading_key(label: &str) -> (i64, i128) {
    let mut words = label.split(['<', '≥', '[', ',', ' ']);
    let first = words.find(|word| !word.is_empty()).unwrap_or_default();
    let size = first.parse::<f64>().ok().filter(|size| !size.is_nan()).map_or(i64::MAX, ordinal);
    // Large whole numbers can share an `f64`.
    (size, first.parse().unwrap_or(0))
}

/// Each label's rank in reading order: by [`reading_key`], then as text, and the missing level
/// last. Of two bins with one key, `< 5` thus precedes `[5, 20)`.
pub(crate) fn reading_ranks<'a>(labels: impl Iterator<Item = Option<&'a str>>) -> Vec<u32> {
    ranks_of(labels.map(|label| (label.is_none(), label.map(reading_key), label)))
}

/// Each key's rank. Equal keys keep their order.
pub(super) fn ranks_of(keys: impl Iterator<Item: Ord>) -> Vec<u32> {
    let keys = Vec::from_iter(keys);
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by_key(|&at| &keys[at]);
    let mut ranks = vec![0; keys.len()];
    for (position, rank) in order.into_iter().zip(0..) {
        ranks[position] = rank;
    }
    ranks
}

/// `items` in the order of their `ranks`.
pub(crate) fn arranged<T: Clone + Default>(
    items: impl IntoIterator<Item = T>,
    ranks: &[u32],
) -> Vec<T> {
    let mut result = vec![T::default(); ranks.len()];
    for (item, &rank) in items.into_iter().zip(ranks) {
        result[rank as usize] = item;
    }
    result
}
