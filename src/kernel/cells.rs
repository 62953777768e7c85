//! One pass from rows into a dense table of cells.

use crate::base::parallel::{self, GRAIN};
use crate::input::codes::{Codes, wide, with_codes};
use crate::input::moments::Moments;
use crate::input::response::Sample;

/// Rows whose keys are computed together, to stay in the first-level cache.
const BLOCK: usize = 2048;

/// The moments of every combination of levels, the last column varying fastest.
/// The caller has checked that the combinations are no more numerous than the rows.
pub(crate) fn tabulate(sample: &Sample<'_>, columns: &[Codes]) -> Vec<Moments> {
    let size: usize = columns.iter().map(|column| column.levels).product();
    let piece = |range: std::ops::Range<usize>| {
        let mut cells = vec![Moments::default(); size];
        let mut keys = [0_u32; BLOCK];
        for start in range.clone().step_by(BLOCK) {
            let block = start..range.end.min(start + BLOCK);
            let keys = &mut keys[..block.len()];
            keys.fill(0);
            for column in columns {
                let radix = column.levels as u32;
                with_codes!(column, codes => {
                    for (key, &code) in keys.iter_mut().zip(&codes[block.clone()]) {
                        *key = *key * radix + wide(code);
                    }
                });
            }
            sample.scatter(block, keys, &mut cells);
        }
        cells
    };
    let merge = |mut left: Vec<Moments>, right: Vec<Moments>| {
        for (cell, other) in left.iter_mut().zip(right) {
            cell.merge(other);
        }
        left
    };
    // A piece must be long enough to pay for a table of its own.
    parallel::reduce(0..sample.len(), (2 * GRAIN).max(16 * size), &piece, &merge)
}

/// The occupied cells and their levels, if the table is much smaller than the rows.
pub(crate) fn collapse(
    sample: &Sample<'_>,
    columns: &[Codes],
) -> Option<(Vec<Moments>, Vec<Codes>)> {
    let size = columns.iter().try_fold(1_usize, |size, column| size.checked_mul(column.levels));
    let mut stride = size.filter(|&size| size <= sample.len() / 8)?;
    let mut cells = tabulate(sample, columns);
    let keys: Vec<u32> =
        (0..stride as u32).filter(|&key| cells[key as usize].weight > 0.0).collect();
    cells.retain(|cell| cell.weight > 0.0);
    let levels_of = |column: &Codes| {
        stride /= column.levels;
        let (stride, radix) = (stride as u32, column.levels as u32);
        Codes::new(keys.iter().map(|key| key / stride % radix), column.levels)
    };
    Some((cells, columns.iter().map(levels_of).collect()))
}
