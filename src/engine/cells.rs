//! One pass from rows into a dense table of cells.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::queue::Queue;
use crate::base::moments::Moments;
use crate::base::parallel::{self, GRAIN};
use crate::base::real::Floats;
use crate::input::codes::{Codes, Width, wide, with_codes};
use crate::input::observations::{Observations, Values};
use crate::input::partition::Partition;

/// Rows whose keys are computed together, to stay in the first-level cache.
const BLOCK: usize = 2048;
/// Up to this many cells, each chunk of rows fills a table of its own, and the tables are merged.
const FEW_CELLS: usize = 1 << 15;
/// Every thread that fills a large table reads all the keys, so more threads would gain little.
const MOST_READERS: usize = 8;

/// The moments of every combination of levels, the last column varying fastest.
/// The caller has checked that the combinations are no more numerous than the rows.
pub(crate) fn tabulate(observations: &Observations<'_>, columns: &[Codes]) -> Vec<Moments> {
    fn fill<V: Sync>(
        values: &[V],
        columns: &[Codes],
        add: impl Fn(&mut Moments, usize) + Copy + Sync,
    ) -> Vec<Moments> {
        let size: usize = columns.iter().map(|column| column.levels).product();
        if size <= FEW_CELLS {
            let empty = vec![Moments::default(); size];
            return fill_small(empty, columns, values.len(), add, Moments::merge);
        }
        fill_large(parallel::map(size, GRAIN, |_| Moments::default()), columns, values, add)
    }
    let merge = |cell: &mut Moments, row: usize| cell.merge(observations.get(row));
    match observations.values {
        Values::Cells(cells) => fill(cells, columns, merge),
        Values::Plain(values)
        | Values::Counted { values, .. }
        | Values::Sampled { values, .. }
        | Values::Summarised { means: values, .. } => match values {
            Floats::Single(values) => fill(values, columns, merge),
            Floats::Double(values) => fill(values, columns, merge),
        },
    }
}

/// The deviations of a class's values from its first, added up. Equal values give exactly 0.
#[derive(Clone, Copy)]
#[repr(align(16))] // Never across two cache lines.
struct AnchoredSum {
    anchor: f64,
    sum: f64,
}

/// Each class's mean of unweighted values. It is quicker than [`tabulate`], as it sums no squares.
pub(crate) fn plain_means<T: Copy + Into<f64> + Sync>(
    values: &[T],
    partition: &Partition,
) -> Vec<f64> {
    let (columns, classes) = (std::slice::from_ref(&partition.codes), &partition.classes);
    let anchored = |anchor: f64| AnchoredSum { anchor, sum: 0.0 };
    let sums = if classes.len() <= FEW_CELLS {
        let add = |cell: &mut AnchoredSum, row: usize| cell.sum += values[row].into() - cell.anchor;
        let empty = classes.iter().map(|class| anchored(values[class.first_row as usize].into()));
        fill_small(empty.collect(), columns, values.len(), add, |cell, other| cell.sum += other.sum)
    } else {
        // Looking up so many first values would miss the cache, so each is noted as it comes.
        let empty = parallel::map(classes.len(), GRAIN, |_| anchored(f64::NAN));
        fill_large(empty, columns, values, move |cell, row| {
            let value = values[row].into();
            cell.anchor = select_unpredictable(cell.anchor.is_nan(), value, cell.anchor);
            cell.sum += value - cell.anchor;
        })
    };
    let mean = |class: usize| sums[class].anchor + sums[class].sum / f64::from(classes[class].size);
    parallel::map(sums.len(), GRAIN, mean)
}

/// Calls `add(cell, row)` for each row. Each chunk of rows fills a copy of the `empty` table.
fn fill_small<C: Clone + Send + Sync>(
    empty: Vec<C>,
    columns: &[Codes],
    rows: usize,
    add: impl Fn(&mut C, usize) + Sync,
    merge: impl Fn(&mut C, C) + Sync,
) -> Vec<C> {
    let chunk = |range: Range<usize>| {
        let mut cells = empty.clone();
        for_keys(range, columns, |start, keys| {
            keys.iter().zip(start..).for_each(|(&key, row)| add(&mut cells[key as usize], row));
        });
        cells
    };
    let merged = |mut left: Vec<C>, right: Vec<C>| {
        left.iter_mut().zip(right).for_each(|(cell, other)| merge(cell, other));
        left
    };
    parallel::reduce(0..rows, (2 * GRAIN).max(16 * empty.len()), &chunk, &merged)
}

/// The same for each row of `values`, but threads divide the `cells` instead of the rows, so that
/// the cache holds only one table. Each cell gets its rows in order, on any number of threads.
fn fill_large<V: Sync, C: Send>(
    mut cells: Vec<C>,
    columns: &[Codes],
    values: &[V],
    add: impl Fn(&mut C, usize) + Copy + Sync,
) -> Vec<C> {
    let share = cells.len().div_ceil(parallel::threads().min(MOST_READERS));
    parallel::for_chunks(&mut cells, share, |first_key, cells| {
        let mut queue = Queue::new(cells, first_key);
        for_keys(0..values.len(), columns, |start, keys| queue.take(keys, start, values, add));
        queue.finish(add);
    });
    cells
}

/// Calls `work(first row, keys)` for each block of `rows`. A row's key is the position of its cell.
fn for_keys(rows: Range<usize>, columns: &[Codes], mut work: impl FnMut(usize, &[u32])) {
    if let [Codes { width: Width::Word(codes), .. }] = columns {
        return codes[rows.clone()]
            .chunks(BLOCK)
            .zip(rows.step_by(BLOCK))
            .for_each(|(keys, start)| work(start, keys));
    }
    let mut keys = [0_u32; BLOCK];
    for start in rows.clone().step_by(BLOCK) {
        let keys = &mut keys[..BLOCK.min(rows.end - start)];
        keys.fill(0);
        for column in columns {
            let radix = column.levels as u32;
            with_codes!(column, codes => {
                keys.iter_mut().zip(&codes[start..]).for_each(|(key, &code)| *key = *key * radix + wide(code));
            });
        }
        work(start, keys);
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
    let size = columns.iter().try_fold(1_usize, |size, column| size.checked_mul(column.levels));
    let size = size.filter(|&size| size <= observations.len() / 2 && !observations.has_units())?;
    let cells = tabulate(observations, columns);
    let levels_of = |column: usize| {
        let stride: usize = columns[column + 1..].iter().map(|later| later.levels).product();
        Codes::cycling(columns[column].levels, stride, size)
    };
    let columns = parallel::map(columns.len(), GRAIN.div_ceil(size), levels_of);
    Some((cells, columns))
}
