//! The only module that knows about threads.
//!
//! A sum is split into pieces by its length alone, and the pieces are merged in order, so results
//! have the same bits on any number of threads. Only work whose result does not depend on the split
//! may ask for [`threads`].
//!
//! Rayon is compiled anew for each closure that it is given, at thousands of lines a time. So work
//! reaches it as `dyn`, which costs one indirect call for each piece.

use std::ops::{AddAssign, Range};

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

#[inline(never)]
fn run_both(left: &mut (dyn FnMut() + Send), right: &mut (dyn FnMut() + Send)) {
    #[cfg(feature = "parallel")]
    rayon::join(left, right);
    #[cfg(not(feature = "parallel"))]
    let _ = (left(), right());
}

pub(crate) fn join<A: Send, B: Send>(
    left: impl FnOnce() -> A + Send,
    right: impl FnOnce() -> B + Send,
) -> (A, B) {
    /// Keeps what `work` returns. Inlined, it would be compiled twice for each `dyn` closure.
    #[inline(never)]
    fn once<T>(work: &mut Option<impl FnOnce() -> T>, result: &mut Option<T>) {
        *result = work.take().map(|work| work());
    }
    let mut left = Some(left);
    let mut right = Some(right);
    let mut from_left = None;
    let mut from_right = None;
    run_both(&mut || once(&mut left, &mut from_left), &mut || once(&mut right, &mut from_right));
    from_left.zip(from_right).expect("both sides have run")
}

/// `job(0), job(1), …`, on the calling thread unless there are more than `grain`.
pub(crate) fn map<T: Send>(count: usize, grain: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    fn run<T: Send>(count: usize, grain: usize, job: &(dyn Fn(usize) -> T + Sync)) -> Vec<T> {
        let piece = |range: Range<usize>| range.map(job).collect();
        let longest = if count > grain { grain.div_ceil(2) } else { count };
        reduce(0..count, longest.max(1), &piece, &|mut left: Vec<T>, mut right| {
            left.append(&mut right);
            left
        })
    }
    run(count, grain, &job)
}

/// The same for a cheap `item` of each of many `rows`. It is inlined and written in place, at the
/// price of compiling rayon's iterators for each caller.
pub(crate) fn map_rows<T: Send>(rows: usize, item: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    let mut items = on_huge_pages(Vec::with_capacity(rows));
    if rows > GRAIN {
        #[cfg(feature = "parallel")]
        return {
            use rayon::prelude::*;
            (0..rows)
                .into_par_iter()
                .with_min_len(GRAIN / 2)
                .map(item)
                .collect_into_vec(&mut items);
            items
        };
    }
    items.extend((0..rows).map(item));
    items
}

/// Calls `work(start, chunk)` for each chunk of `size` items.
pub(crate) fn for_chunks<T: Send>(
    items: &mut [T],
    size: usize,
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    type Work<'a, T> = &'a (dyn Fn(usize, &mut [T]) + Sync);
    fn run<T: Send>(start: usize, items: &mut [T], size: usize, work: Work<'_, T>) {
        if items.len() <= size {
            return work(start, items);
        }
        let middle = items.len().div_ceil(size) / 2 * size;
        let (left, right) = items.split_at_mut(middle);
        run_both(&mut || run(start, left, size, work), &mut || {
            run(start + middle, right, size, work)
        });
    }
    if !items.is_empty() {
        run(0, items, size, &work);
    }
}

/// Halves `range` until the pieces are at most `grain` long, and merges their results.
#[inline(never)]
pub(crate) fn reduce<T: Send>(
    range: Range<usize>,
    grain: usize,
    piece: &(dyn Fn(Range<usize>) -> T + Sync),
    merge: &(dyn Fn(T, T) -> T + Sync),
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

/// The element-wise sum, by which tables of partial sums are merged.
pub(crate) fn added<T: Copy + AddAssign>(mut sums: Vec<T>, terms: Vec<T>) -> Vec<T> {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += term;
    }
    sums
}
