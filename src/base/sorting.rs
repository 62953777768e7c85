//! Sorts that are compiled once. The standard ones are compiled anew for each comparison.

use std::cmp::Ordering;

/// The positions below `count`, sorted by `compare`. Equal ones keep their order.
#[inline(never)]
pub(crate) fn order_by(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.sort_by(|&left, &right| compare(left, right));
    order
}

/// `items` sorted by `compare`. Equal ones keep their order.
pub(crate) fn sorted_by<T>(items: Vec<T>, compare: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    let order = order_by(items.len(), &|left, right| compare(&items[left], &items[right]));
    let mut items = Vec::from_iter(items.into_iter().map(Some));
    order.into_iter().filter_map(|at| items[at].take()).collect()
}
