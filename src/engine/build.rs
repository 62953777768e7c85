//! From a response and its columns to a single class.

use std::sync::Arc;

use super::cells::collapse;
use super::class::Totals;
use super::gains::KeptSums;
use super::held_out::{Fallback, HoldOut};
use super::packs::Packs;
use super::rows::{Record, Rows, with_rows};
use super::sort::{RowOrder, Sorter};
use super::{Classes, Lookup};
use crate::base::error::Result;
use crate::input::codes::Codes;
use crate::input::observations::{Observations, Values};

/// Room for held-out errors and gains, which reach a few times the squares.
const MARGIN: f64 = 16.0;

impl Classes {
    /// All the rows in one class, ready to be scored and split by `columns`.
    pub(crate) fn new(observations: &Observations<'_>, columns: Vec<Codes>) -> Result<Self> {
        Self::collapsing(observations, columns, Packs::new)
    }

    /// The same for a chain whose order is known. It cannot give [`gains`](Self::gains).
    pub(crate) fn for_splits(observations: &Observations<'_>, columns: Vec<Codes>) -> Result<Self> {
        Self::collapsing(observations, columns, Packs::for_splits)
    }

    /// As [`new`](Self::new), but no cell stands in for rows, so they can be resampled.
    pub(crate) fn of_rows(observations: &Observations<'_>, columns: Vec<Codes>) -> Result<Self> {
        let columns = Lookup { packs: Packs::new(columns), ordered: vec![], uncollapsed: None };
        Self::root(observations, Arc::new(columns))
    }

    /// As [`new`](Self::new), with `ordered` columns to [`cut`](Self::cut) as well.
    pub(crate) fn with_ordered(
        observations: &Observations<'_>,
        columns: Vec<Codes>,
        ordered: Vec<Arc<[u8]>>,
    ) -> Result<Self> {
        if ordered.is_empty() {
            return Self::new(observations, columns);
        }
        let columns = Lookup { packs: Packs::new(columns), ordered, uncollapsed: None };
        Self::root(observations, Arc::new(columns))
    }

    /// One class of other values or weights for the same rows, such as a fold's.
    pub(crate) fn with_response(&self, observations: &Observations<'_>) -> Result<Self> {
        match &self.columns.uncollapsed {
            Some(columns) => Self::new(observations, columns.clone()),
            None => Self::root(observations, self.columns.clone()),
        }
    }

    /// Spares the splits of a single class the work of holding out.
    pub(crate) fn without_held_out(self) -> Self {
        Self { hold_out: HoldOut::Nothing, ..self }
    }

    /// Has a lone row guessed from all the other rows, however the single class is split.
    pub(crate) fn falling_back_on_whole(mut self) -> Self {
        debug_assert_eq!(self.totals.class_count, 1);
        with_rows!(&self.rows, rows => self.hold_out.fall_back_on(rows, self.whole));
        self
    }

    fn collapsing(
        observations: &Observations<'_>,
        columns: Vec<Codes>,
        pack: fn(Vec<Codes>) -> Packs,
    ) -> Result<Self> {
        let Some((cells, levels)) = collapse(observations, &columns) else {
            let columns = Lookup { packs: pack(columns), ordered: vec![], uncollapsed: None };
            return Self::root(observations, Arc::new(columns));
        };
        let columns = Lookup { packs: pack(levels), ordered: vec![], uncollapsed: Some(columns) };
        let root = Self::unchecked_root(&Values::Cells(&cells).into(), Arc::new(columns));
        root.checked(observations)
    }

    fn root(observations: &Observations<'_>, columns: Arc<Lookup>) -> Result<Self> {
        Self::unchecked_root(observations, columns).checked(observations)
    }

    fn unchecked_root(observations: &Observations<'_>, columns: Arc<Lookup>) -> Self {
        let mut rows = Rows::new(observations, &columns.packs);
        let (mut hold_out, has_groups) =
            (HoldOut::OneCount(Fallback::Nearest), observations.has_groups());
        if let (true, Rows::Weighted(rows)) = (has_groups, &mut rows) {
            let clusters = observations.clusters.map(|clusters| clusters.codes.clone());
            let group_count = clusters.as_ref().map_or(rows.len(), |clusters| {
                let cluster = |row: &super::rows::Row<_>| clusters.get(row.index as usize);
                Sorter::new(RowOrder::Any).sort(rows, clusters.levels, cluster).len()
            });
            let (has_others, fallback) = (group_count > 1, Fallback::Nearest);
            hold_out =
                if has_others { HoldOut::Group { clusters, fallback } } else { HoldOut::Nothing };
        }
        let mut root = Self {
            columns,
            rows,
            open: vec![],
            settled: Totals::default(),
            totals: Totals::default(),
            whole: Default::default(),
            hold_out,
            has_groups,
            has_whole_weights: !observations.is_sampled(),
            kept: KeptSums::default(),
            draws: None,
        };
        root.measure_as_one_class();
        root
    }

    /// Refuses values whose sums could overflow in any class, or have lost digits to underflow.
    fn checked(self, observations: &Observations<'_>) -> Result<Self> {
        let whole = self.whole;
        // No deviation squared exceeds the squares over the least weight, which spares most
        // inputs the search for the largest.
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
