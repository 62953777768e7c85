//! One pass from rows into a dense table of cells.

use std::ops::Range;

use crate::base::hints::prefetch;
use crate::base::moments::Moments;
use crate::base::parallel::{self, GRAIN};
use crate::base::real::Floats;
use crate::input::codes::{Codes, Width, wide, with_codes};
use crate::input::partition::Partition;
use crate::input::response::{Observations, Values};

/// Rows whose keys are computed together, to stay in the first-level cache.
const BLOCK: usize = 2048;
/// Up to this many cells, each piece of the rows can afford a table of its own.
const FEW_CELLS: usize = 1 << 15;
/// Each thread on a large table reads every key, so more than this gain little.
const MOST_READERS: usize = 8;
/// How many rows early a cell of a large table is fetched.
const AHEAD: usize = 64;

/// The moments of every combination of levels, the last column varying fastest.
/// The caller has checked that the combinations are no more numerous than the rows.
pub(crate) fn tabulate(observations: &Observations<'_>, columns: &[Codes]) -> Vec<Moments> {
    let (empty, merge) = (|_| Moments::default(), Moments::merge);
    if let Values::Plain(Floats::Double(values)) = observations.values {
        let add = |cell: &mut Moments, row: usize| cell.add(values[row]);
        return gather(values.len(), columns, empty, add, merge);
    }
    gather(
        observations.len(),
        columns,
        empty,
        |cell, row| merge(cell, observations.get(row)),
        merge,
    )
}

/// Each class's mean alone, for unweighted values: the least that the operator can do.
pub(crate) fn plain_means<T: Copy + Into<f64> + Sync>(
    values: &[T],
    partition: &Partition,
) -> Vec<f64> {
    let (columns, classes) = (std::slice::from_ref(&partition.codes), &partition.classes);
    let empty = |class: usize| (values[classes[class].first_row as usize].into(), 0.0);
    let add = |(anchor, sum): &mut (f64, f64), row: usize| *sum += values[row].into() - *anchor;
    let sums = gather(values.len(), columns, empty, add, |cell, other| cell.1 += other.1);
    let mean = |class: usize| sums[class].0 + sums[class].1 / f64::from(classes[class].size);
    parallel::map(sums.len(), GRAIN, mean)
}

/// Calls `add(cell, row)` for each row, on a table of every combination of levels.
fn gather<C: Send>(
    rows: usize,
    columns: &[Codes],
    empty: impl Fn(usize) -> C + Send + Sync,
    add: impl Fn(&mut C, usize) + Sync,
    merge: impl Fn(&mut C, C) + Sync,
) -> Vec<C> {
    let size: usize = columns.iter().map(|column| column.levels).product();
    if size <= FEW_CELLS {
        let piece = |range: Range<usize>| {
            let mut cells: Vec<C> = (0..size).map(&empty).collect();
            for_keys(range, columns, |start, keys| {
                keys.iter().zip(start..).for_each(|(&key, row)| add(&mut cells[key as usize], row));
            });
            cells
        };
        return parallel::reduce(
            0..rows,
            (2 * GRAIN).max(16 * size),
            &piece,
            &|mut left, right| {
                left.iter_mut().zip(right).for_each(|(cell, other)| merge(cell, other));
                left
            },
        );
    }
    // Threads share out the cells instead of the rows, so that one table fills the cache.
    // A cell sees its rows in order, however the cells are shared.
    let mut cells = parallel::map(size, GRAIN, empty);
    parallel::for_chunks(
        &mut cells,
        size.div_ceil(parallel::threads().min(MOST_READERS)),
        |first, cells| {
            let mut own = [(0_u32, 0_u32); BLOCK];
            for_keys(0..rows, columns, |start, keys| {
                let mut count = 0;
                for (&key, at) in keys.iter().zip(0..) {
                    let cell = key.wrapping_sub(first as u32);
                    own[count % BLOCK] = (cell, at);
                    count += usize::from((cell as usize) < cells.len());
                }
                for &(cell, _) in &own[..count.min(AHEAD)] {
                    prefetch(cells, cell as usize..cell as usize + 1);
                }
                for (done, &(cell, at)) in own[..count].iter().enumerate() {
                    let ahead = own[(done + AHEAD) % BLOCK].0 as usize;
                    prefetch(cells, ahead..ahead + 1);
                    add(&mut cells[cell as usize], start + at as usize);
                }
            });
        },
    );
    cells
}

/// Calls `work(first row, keys)` for each block of `rows`.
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
        // Keys are built in 16 bits while they fit, which multiplies several times faster.
        let mut size = 1;
        let narrow = columns.iter().take_while(|column| {
            size *= column.levels;
            size < 1 << 16
        });
        let (narrow, rest) = columns.split_at(narrow.count());
        let mut short = [0_u16; BLOCK];
        for column in narrow {
            let radix = column.levels as u16;
            with_codes!(column, codes => {
                let pairs = short.iter_mut().zip(&codes[start..]);
                pairs.for_each(|(key, &code)| *key = *key * radix + wide(code) as u16);
            });
        }
        keys.iter_mut().zip(&short).for_each(|(key, &short)| *key = short.into());
        for column in rest {
            let radix = column.levels as u32;
            with_codes!(column, codes => {
                keys.iter_mut().zip(&codes[start..]).for_each(|(key, &code)| *key = *key * radix + wide(code));
            });
        }
        work(start, keys);
    }
}

/// Every possible cell and its levels, where cells can stand in for the rows.
///
/// Rows that agree on every column are never parted, so their merged moments give the same
/// results as they do. One pass makes the cells, and every later pass is shorter. That pays
/// from two rows to a possible cell. Rows that are held out in groups must stay rows.
pub(crate) fn collapse(
    observations: &Observations<'_>,
    columns: &[Codes],
) -> Option<(Vec<Moments>, Vec<Codes>)> {
    let size = columns.iter().try_fold(1_usize, |size, column| size.checked_mul(column.levels));
    let size = size.filter(|&size| size <= observations.len() / 2 && !observations.has_groups())?;
    let cells = tabulate(observations, columns);
    let levels_of = |column: usize| {
        let stride: usize = columns[column + 1..].iter().map(|later| later.levels).product();
        Codes::cycling(columns[column].levels, stride, size)
    };
    let columns = parallel::map(columns.len(), GRAIN.div_ceil(size), levels_of);
    Some((cells, columns))
}
