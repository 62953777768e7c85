//! Building the single class that holds all the rows of a response.

use std::sync::Arc;

use super::Classes;
use super::cells::{cell_columns, collapse};
use super::class::ClassTotals;
use super::held_out::{Fallback, HoldOut};
use super::packs::Packs;
use super::rows::{Record, Row, Rows, with_rows};
use super::sort::{RowOrder, Sorter};
use super::units::Units;
use super::weighted::cells_and_errors;
use crate::base::error::Result;
use crate::input::codes::Codes;
use crate::input::observations::{Observations, Values};

/// Held-out errors and gains reach a few times the sum of squares, so this multiple must be finite.
const MARGIN: f64 = 16.0;

impl Classes {
    /// All the rows in one class, ready to be scored and split by `columns`.
    pub(crate) fn new(observations: &Observations<'_>, columns: Vec<Codes>) -> Result<Self> {
        let root = match collapse(observations, &columns) {
            Some((cells, columns)) => Self::root(&Values::Cells(&cells).into(), columns),
            None => Self::root(observations, columns),
        };
        root.checked(observations)
    }

    /// The same for splits in order under sampling weights, if cells can replace the rows.
    /// Those give no held-out errors, so the error after each split in turn comes beside them.
    pub(crate) fn of_weighted_cells(
        observations: &Observations<'_>,
        columns: &[Codes],
    ) -> Option<(Self, Vec<f64>)> {
        if !observations.is_sampled() || observations.clusters.is_some() {
            return None;
        }
        // Each row reads a class at every depth, so with more cells, sorting is quicker.
        let of_cells = cell_columns(columns, observations.len() / 8)?;
        let (cells, errors) = cells_and_errors(observations, columns);
        let root = Self::root(&Values::Cells(&cells).into(), of_cells).without_held_out();
        let root = Self { has_units: true, has_whole_weights: false, ..root };
        let root = root.checked(observations).ok()?;
        errors.iter().all(|error| error.is_finite()).then_some((root, errors))
    }

    /// As [`new`](Self::new), but the rows are never merged into cells, so they can be resampled.
    pub(crate) fn of_rows(observations: &Observations<'_>, columns: Vec<Codes>) -> Result<Self> {
        Self::root(observations, columns).checked(observations)
    }

    /// Stops computing held-out errors, which makes later splits quicker.
    pub(crate) fn without_held_out(self) -> Self {
        Self { hold_out: HoldOut::Nothing, ..self }
    }

    /// Makes later splits predict a lone row from all the other rows, not from its parent class.
    pub(crate) fn falling_back_on_whole(mut self) -> Self {
        debug_assert_eq!(self.totals.class_count, 1);
        with_rows!(&self.rows, rows => self.hold_out.fall_back_on(rows, self.whole));
        self
    }

    /// The single class, which has yet to be [checked](Self::checked).
    fn root(observations: &Observations<'_>, columns: Vec<Codes>) -> Self {
        let packs = Packs::new(columns);
        let mut rows = Rows::new(observations, &packs);
        let clusters = observations.cluster_codes();
        let cluster_count = clusters.as_ref().map(|clusters| clusters.levels);
        let has_units = observations.has_units();
        if let (Some(clusters), Rows::Weighted(rows)) = (&clusters, &mut rows) {
            let cluster = |row: &Row<_>| clusters.get(row.index as usize);
            Sorter::new(RowOrder::Stable).sort(rows, clusters.levels, cluster);
        }
        let hold_out = match (has_units, cluster_count.unwrap_or(rows.len())) {
            (false, _) => HoldOut::OneCount(Fallback::Nearest),
            (true, 1) => HoldOut::Nothing,
            (true, _) => HoldOut::Unit(Units { clusters }, Fallback::Nearest),
        };
        let mut root = Self {
            packs: Arc::new(packs),
            rows,
            open: vec![],
            settled: ClassTotals::default(),
            totals: ClassTotals::default(),
            whole: Default::default(),
            hold_out,
            has_units,
            cluster_count,
            has_whole_weights: !observations.is_sampled(),
            draws: None,
        };
        root.measure_as_one_class();
        root
    }

    /// Refuses values whose sums could overflow in any class, or have lost digits to underflow.
    fn checked(self, observations: &Observations<'_>) -> Result<Self> {
        let whole = self.whole;
        // With weights of 1 or more, no squared deviation exceeds the sum of squares. So most
        // inputs need no search for the largest.
        let fits = |square: f64| (MARGIN * (square * whole.weight + whole.squares)).is_finite();
        let largest_square = || {
            let centre = whole.into();
            with_rows!(&self.rows, rows => {
                rows.iter().map(|row| row.record.deviation(centre).powi(2)).fold(0.0, f64::max)
            })
        };
        let is_safe = (self.has_whole_weights && fits(whole.squares)) || fits(largest_square());
        if !(whole.is_finite() && is_safe) {
            return Err(observations.explain_overflow());
        }
        observations.check_underflow(&whole)?;
        Ok(self)
    }
}
