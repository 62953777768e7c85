//! The only module that knows about threads.
//!
//! A sum is split into pieces by its length alone, and the pieces are merged in order, so results
//! have the same bits on any number of threads. Only work whose result does not depend on the split
//! may ask for [`threads`].

use std::ops::Range;

#[cfg(feature = "parallel")]
use rayon::prelude::*;

use super::hints::on_huge_pages;

/// Rows below which a second thread costs more than it saves.
pub(crate) const GRAIN: usize = 1 << 15;

/// The number of threads, for work whose result does not depend on how it is split.
pub(crate) fn threads() -> usize {
    #[cfg(feature = "parallel")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "parallel"))]
    1
}

pub(crate) fn join<A: Send, B: Send>(
    left: impl FnOnce() -> A + Send,
    right: impl FnOnce() -> B + Send,
) -> (A, B) {
    #[cfg(feature = "parallel")]
    return rayon::join(left, right);
    #[cfg(not(feature = "parallel"))]
    (left(), right())
}

/// `item(0), item(1), …`, on the calling thread unless there are more than `grain`.
pub(crate) fn map<T: Send>(
    count: usize,
    grain: usize,
    item: impl Fn(usize) -> T + Send + Sync,
) -> Vec<T> {
    let mut items = on_huge_pages(Vec::with_capacity(count));
    if count > grain {
        #[cfg(feature = "parallel")]
        return {
            items.par_extend((0..count).into_par_iter().with_min_len(grain.div_ceil(2)).map(item));
            items
        };
    }
    items.extend((0..count).map(item));
    items
}

/// Calls `work(start, chunk)` for each chunk of `size` items.
pub(crate) fn for_chunks<T: Send>(
    items: &mut [T],
    size: usize,
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    let run = |(index, chunk): (usize, &mut [T])| work(index * size, chunk);
    if items.len() > size {
        #[cfg(feature = "parallel")]
        return items.par_chunks_mut(size).enumerate().for_each(run);
    }
    items.chunks_mut(size).enumerate().for_each(run);
}

/// Halves `range` until the pieces are at most `grain` long, and merges their results.
pub(crate) fn reduce<T: Send>(
    range: Range<usize>,
    grain: usize,
    piece: &(impl Fn(Range<usize>) -> T + Sync),
    merge: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if range.len() <= grain {
        return piece(range);
    }
    let middle = range.start + range.len() / 2;
    let (left, right) = join(
        || reduce(range.start..middle, grain, piece, merge),
        || reduce(middle..range.end, grain, piece, merge),
    );
    merge(left, right)
}
