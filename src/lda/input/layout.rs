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
        match (self, subset) {
            (Self::Encoded(rows), _) => {
                debug_assert!(subset.is_none());
                for (lane, feature) in lanes.into_iter().enumerate() {
                    rows.read(first_row, feature, lines, lane);
                }
            }
            (_, Some(rows)) => gather(lanes.map(|at| self.column(at)), &rows[first_row..], lines),
            (Self::Rows { values: Floats::Single(values), columns }, None) => {
                copy(&values[first_row * columns..], *columns, lanes, lines)
            }
            (Self::Rows { values: Floats::Double(values), columns }, None) => {
                copy(&values[first_row * columns..], *columns, lanes, lines)
            }
            (Self::Singles(columns), None) => transpose(columns, first_row, lanes, lines),
            (Self::Doubles(columns), None) => transpose(columns, first_row, lanes, lines),
        }
    }

    /// A matrix's values from the top of one `column` on, and the distance from one row's to the next.
    #[inline(always)]
    pub(super) fn column(&self, column: usize) -> (Floats<'_>, usize) {
        match *self {
            Self::Rows { values: Floats::Single(values), columns } => {
                (Floats::Single(&values[column..]), columns)
            }
            Self::Rows { values: Floats::Double(values), columns } => {
                (Floats::Double(&values[column..]), columns)
            }
            Self::Singles(ref columns) => (Floats::Single(columns[column]), 1),
            Self::Doubles(ref columns) => (Floats::Double(columns[column]), 1),
            Self::Encoded(_) => unreachable!("a table's features are read run by run"),
        }
    }

    /// What tells a row's cell from the others of its column.
    pub(super) fn key(&self, row: usize, column: usize) -> u64 {
        if let Self::Encoded(rows) = self {
            return rows.key(row, column);
        }
        let (values, stride) = self.column(column);
        key_of(values.get(row * stride))
    }
}

/// Reads scattered `rows` of `columns`, each with its stride.
fn gather(columns: [(Floats<'_>, usize); LANES], rows: &[usize], lines: &mut [PanelRow]) {
    for (line, &row) in lines.iter_mut().zip(rows) {
        for (lane, (values, stride)) in line.0.iter_mut().zip(columns) {
            *lane = values.get(row * stride);
        }
    }
}

fn copy<T: Real>(values: &[T], size: usize, lanes: [usize; LANES], lines: &mut [PanelRow]) {
    for (at, (line, row)) in lines.iter_mut().zip(values.chunks_exact(size)).enumerate() {
        // The same features, one block of rows further on, are the next to be read from here.
        let ahead = (at + BLOCK) * size + lanes[0];
        prefetch(values, ahead..ahead + 1);
        for (lane, column) in line.0.iter_mut().zip(lanes) {
            *lane = row[column].into();
        }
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
        for (lane, column) in line.0.iter_mut().zip(&panel) {
            *lane = column[row].into();
        }
    }
}
