//! How the values of features lie in memory, and how a panel of them is read.

use std::sync::Arc;

use super::cells::EncodedRows;
use crate::base::gram::{BLOCK, LANES, PanelRow};
use crate::base::hints::prefetch;
use crate::base::real::{Floats, Real};
use crate::input::copies::key_of;

#[derive(Clone, Debug)]
pub(super) enum FeatureLayout<'a> {
    Rows { values: Floats<'a>, columns: usize },
    Singles(Vec<&'a [f32]>),
    Doubles(Vec<&'a [f64]>),
    Encoded(Arc<EncodedRows>),
}

impl FeatureLayout<'_> {
    /// Fills `lines` with the features in `lanes`, for the rows from `first_row` on. Those are
    /// counted within the `subset`, if there is one.
    pub(super) fn read(
        &self,
        subset: Option<&[usize]>,
        first_row: usize,
        lanes: [usize; LANES],
        lines: &mut [PanelRow],
    ) {
        match self {
            Self::Rows { values: Floats::Single(values), columns } => match subset {
                Some(rows) => {
                    gather(lanes.map(|at| &values[at..]), *columns, &rows[first_row..], lines)
                }
                None => copy(&values[first_row * columns..], *columns, lanes, lines),
            },
            Self::Rows { values: Floats::Double(values), columns } => match subset {
                Some(rows) => {
                    gather(lanes.map(|at| &values[at..]), *columns, &rows[first_row..], lines)
                }
                None => copy(&values[first_row * columns..], *columns, lanes, lines),
            },
            Self::Singles(columns) => match subset {
                Some(rows) => gather(lanes.map(|at| columns[at]), 1, &rows[first_row..], lines),
                None => transpose(columns, first_row, lanes, lines),
            },
            Self::Doubles(columns) => match subset {
                Some(rows) => gather(lanes.map(|at| columns[at]), 1, &rows[first_row..], lines),
                None => transpose(columns, first_row, lanes, lines),
            },
            Self::Encoded(rows) => {
                debug_assert!(subset.is_none());
                (0..LANES).for_each(|lane| rows.read(first_row, lanes[lane], lines, lane));
            }
        }
    }

    /// What tells a row's cell from the others of its column.
    pub(super) fn key(&self, row: usize, column: usize) -> u64 {
        match self {
            Self::Rows { values, columns } => key_of(values.get(row * columns + column)),
            Self::Singles(columns) => key_of(columns[column][row].into()),
            Self::Doubles(columns) => key_of(columns[column][row]),
            Self::Encoded(rows) => rows.key(row, column),
        }
    }
}

/// Reads scattered `rows` of columns whose values lie `stride` apart.
fn gather<T: Real>(columns: [&[T]; LANES], stride: usize, rows: &[usize], lines: &mut [PanelRow]) {
    for (line, &row) in lines.iter_mut().zip(rows) {
        line.0
            .iter_mut()
            .zip(columns)
            .for_each(|(lane, column)| *lane = column[row * stride].into());
    }
}

fn copy<T: Real>(values: &[T], size: usize, lanes: [usize; LANES], lines: &mut [PanelRow]) {
    for (at, (line, row)) in lines.iter_mut().zip(values.chunks_exact(size)).enumerate() {
        // The same features, one block of rows further on, are the next to be read from here.
        let ahead = (at + BLOCK) * size + lanes[0];
        prefetch(values, ahead..ahead + 1);
        line.0.iter_mut().zip(lanes).for_each(|(lane, column)| *lane = row[column].into());
    }
}

fn transpose<T: Real>(
    columns: &[&[T]],
    first_row: usize,
    lanes: [usize; LANES],
    lines: &mut [PanelRow],
) {
    let rows = lines.len();
    let panel = lanes.map(|column| &columns[column][first_row..][..rows]);
    // These runs are too short for the processor's own prefetching, so we fetch the next panel.
    let is_last = lanes[LANES - 1] == columns.len() - 1;
    let (next, next_row) =
        if is_last { (0, first_row + rows) } else { (lanes[0] + LANES, first_row) };
    let next: [&[T]; LANES] =
        std::array::from_fn(|lane| columns[(next + lane).min(columns.len() - 1)]);
    for (row, line) in lines.iter_mut().enumerate() {
        prefetch(next[row % LANES], next_row + row..next_row + row + 1);
        line.0.iter_mut().zip(&panel).for_each(|(lane, column)| *lane = column[row].into());
    }
}
