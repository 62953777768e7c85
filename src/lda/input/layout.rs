//! How the values of features lie in memory, and how a panel of them is read.

use std::sync::Arc;

use super::cells::EncodedRows;
use crate::base::gram::{LANES, PanelRow};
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
            _ if lines.is_empty() => {}
            Self::Rows { values: Floats::Single(values), columns } => {
                gather(lanes.map(|at| &values[at..]), *columns, subset, first_row, lines)
            }
            Self::Rows { values: Floats::Double(values), columns } => {
                gather(lanes.map(|at| &values[at..]), *columns, subset, first_row, lines)
            }
            Self::Singles(columns) => {
                gather(lanes.map(|at| columns[at]), 1, subset, first_row, lines)
            }
            Self::Doubles(columns) => {
                gather(lanes.map(|at| columns[at]), 1, subset, first_row, lines)
            }
            Self::Encoded(rows) => {
                debug_assert!(subset.is_none());
                for (lane, feature) in lanes.into_iter().enumerate() {
                    rows.read(first_row, feature, lines, lane);
                }
            }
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

/// [`FeatureLayout::read`] for `columns` whose values lie `stride` apart.
fn gather<T: Real>(
    columns: [&[T]; LANES],
    stride: usize,
    subset: Option<&[usize]>,
    first_row: usize,
    lines: &mut [PanelRow],
) {
    // With one length for all the columns, one check of bounds serves a whole row.
    let length = columns.iter().fold(usize::MAX, |least, values| least.min(values.len()));
    let columns: [&[T]; LANES] = std::array::from_fn(|lane| &columns[lane][..length]);
    for (line, at) in lines.iter_mut().zip(first_row..) {
        let row = subset.map_or(at, |rows| rows[at]);
        line.0 = std::array::from_fn(|lane| columns[lane][row * stride].into());
    }
}
