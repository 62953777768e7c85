//! One pass from the rows into a dense table of cells: one for each combination of levels.
//!
//! A cell's weight, mean and sum of squares are sufficient for every term, so where the cells are
//! far fewer than the rows, they replace them.

use std::ops::Range;

use super::queue::Queue;
use crate::base::hints::on_huge_pages;
use crate::base::moments::Moments;
use crate::base::parallel::{self, GRAIN};
use crate::base::real::Floats;
use crate::base::simd::vectorised;
use crate::input::codes::{Codes, Width, wide, with_codes};
use crate::input::numeric::NumericColumn;
use crate::input::observations::{Observations, Values};

/// Rows whose keys are computed together, to stay in the first-level cache.
const BLOCK: usize = 2048;
/// Up to this many cells, each chunk of rows fills a table of its own, and the tables are merged.
pub(super) const FEW_CELLS: usize = 1 << 15;
/// Every thread that fills a large table reads all the keys, so more threads would gain little.
const MOST_READERS: usize = 8;
/// A table of up to this many cells is filled in several copies.
const CROWDED_CELLS: usize = 16;
const COPIES: usize = 4;

/// What a table holds about the rows of each cell.
pub(crate) trait Summary: Copy + Default + Send + Sync {
    fn add_row(&mut self, row: Moments);
    fn add_all(&mut self, other: Self);
}

impl Summary for Moments {
    #[inline(always)]
    fn add_row(&mut self, row: Moments) {
        self.merge(row);
    }

    fn add_all(&mut self, other: Self) {
        self.merge(other);
    }
}

/// The summary of every combination of levels, the last column varying fastest.
/// The caller has checked that the combinations are no more numerous than the rows.
pub(crate) fn tabulate<S: Summary>(observations: &Observations<'_>, columns: &[Codes]) -> Vec<S> {
    let observations = *observations;
    // The commonest kind of response gets a loop that need not ask each row for its kind.
    if let Values::Plain(NumericColumn::Floats(Floats::Double(values))) = observations.values {
        return fill(columns, values, |cell: &mut S, &value, _| {
            cell.add_row(Moments::point(value, 1.0))
        });
    }
    let add = move |cell: &mut S, _: &(), row| cell.add_row(observations.get(row));
    fill(columns, &vec![(); observations.len()], add)
}

/// The table of cells after `add(cell, value, row)` for each row of `values`.
pub(super) fn fill<V: Sync, S: Summary>(
    columns: &[Codes],
    values: &[V],
    add: impl Fn(&mut S, &V, usize) + Copy + Sync,
) -> Vec<S> {
    let size = cell_count(columns);
    if size <= FEW_CELLS {
        return fill_by_rows(&vec![S::default(); size], columns, values, add);
    }
    // Threads divide the cells instead of the rows, so that the cache holds only one table. Each
    // cell gets its rows in order, on any number of threads.
    let mut cells = parallel::map_rows(size, |_| S::default());
    let add = move |cell: &mut S, row: usize| add(cell, &values[row], row);
    let share = size.div_ceil(parallel::threads().min(MOST_READERS));
    parallel::for_chunks(&mut cells, share, |first_key, cells| {
        let mut queue = Queue::new(cells, first_key);
        for_keys(0..values.len(), columns, 0, &mut |start, keys| {
            queue.take(keys, start, values, add)
        });
        queue.finish(add);
    });
    cells
}

pub(crate) fn cell_count(columns: &[Codes]) -> usize {
    columns.iter().map(|column| column.levels).product()
}

/// Each chunk of rows fills a copy of the `empty` table, and the copies are merged.
pub(super) fn fill_by_rows<V: Sync, S: Summary>(
    empty: &[S],
    columns: &[Codes],
    values: &[V],
    add: impl Fn(&mut S, &V, usize) + Copy + Sync,
) -> Vec<S> {
    let size = empty.len();
    let merged = |mut cells: Vec<S>, others: &[S]| {
        for (cell, &other) in cells.iter_mut().zip(others) {
            cell.add_all(other);
        }
        cells
    };
    let chunk = |rows: Range<usize>| {
        // Among few cells, successive rows often share one, and each addition would wait for the
        // last. So there are copies of the table, which take the rows in turn.
        let stride = if size <= CROWDED_CELLS && rows.len() >= BLOCK { size } else { 0 };
        let mut cells = empty.repeat(if stride > 0 { COPIES } else { 1 });
        for_keys(rows, columns, stride, &mut |start, keys| {
            let cells = &mut cells[..];
            for ((&key, value), row) in keys.iter().zip(&values[start..]).zip(start..) {
                add(&mut cells[key as usize], value, row);
            }
        });
        let copies = cells.split_off(size);
        copies.chunks(size).fold(cells, merged)
    };
    let grain = (2 * GRAIN).max(16 * size);
    parallel::reduce(0..values.len(), grain, &chunk, &|left, right| merged(left, &right))
}

/// Calls `work(first row, keys)` for each block of `rows`. A row's key is the position of its cell.
/// The keys of successive rows are moved on by `stride` from one of the [`COPIES`] to the next.
fn for_keys(
    rows: Range<usize>,
    columns: &[Codes],
    stride: usize,
    work: &mut dyn FnMut(usize, &[u32]),
) {
    if let ([Codes { width: Width::Word(codes), .. }], 0) = (columns, stride) {
        return work(rows.start, &codes[rows]);
    }
    let mut keys = [0_u32; BLOCK];
    for start in rows.clone().step_by(BLOCK) {
        let keys = &mut keys[..BLOCK.min(rows.end - start)];
        write_keys(columns, start, keys);
        if stride > 0 {
            for turn in keys.as_chunks_mut::<COPIES>().0 {
                for (copy, key) in turn.iter_mut().enumerate() {
                    *key += (copy * stride) as u32;
                }
            }
        }
        work(start, keys);
    }
}

/// The keys of the rows from `start` on.
fn write_keys(columns: &[Codes], start: usize, keys: &mut [u32]) {
    keys.fill(0);
    for column in columns {
        let radix = column.levels as u32;
        // The oldest x86-64 processors cannot multiply vectors of 32-bit numbers.
        with_codes!(column, codes => vectorised(#[inline(always)] || {
            for (key, &code) in keys.iter_mut().zip(&codes[start..]) {
                *key = *key * radix + wide(code);
            }
        }));
    }
}

/// The moments of every possible cell and each column's codes for them, if cells can replace rows.
///
/// No split separates rows that agree on every column, so their merged moments give the same
/// results as they do. One pass makes the cells, and every later pass is shorter. That is worth it
/// once there are two rows for each possible cell. Leaving out whole units needs the rows.
pub(crate) fn collapse(
    observations: &Observations<'_>,
    columns: &[Codes],
) -> Option<(Vec<Moments>, Vec<Codes>)> {
    if observations.has_units() {
        return None;
    }
    let levels = cell_columns(columns, observations.len())?;
    Some((tabulate(observations, columns), levels))
}

/// Each column's codes for every possible cell, if there are two `rows` for each.
pub(crate) fn cell_columns(columns: &[Codes], rows: usize) -> Option<Vec<Codes>> {
    let size = columns.iter().try_fold(1_usize, |size, column| size.checked_mul(column.levels));
    let size = size.filter(|&size| size <= rows / 2)?;
    let levels_of = |column: usize| {
        Codes::cycling(columns[column].levels, cell_count(&columns[column + 1..]), size)
    };
    Some(parallel::map(columns.len(), GRAIN.div_ceil(size), levels_of))
}

/// The position of each row's cell.
pub(crate) fn cell_of_rows(columns: &[Codes], rows: usize) -> Vec<u32> {
    let mut cells = on_huge_pages(vec![0; rows]);
    parallel::for_chunks(&mut cells, GRAIN, |start, keys| write_keys(columns, start, keys));
    cells
}
