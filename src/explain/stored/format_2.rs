//! Format 2, whose effects were steps that add to the mean.

use serde::Deserialize;

use super::Loaded;
use super::format_3::{
    self, Axis, InverseLink, LeftOut, Link, Lookup, OnNewRows, Part, StoredEffect, Twin,
};
use crate::decomposition::class_table::ClassTable;
use crate::decomposition::stored::StoredDecomposition;
use crate::explain::explanation::Remarks;
use crate::explain::nested::own_axis;

#[derive(Deserialize)]
pub(super) struct Explanation {
    pub(super) mean: f64,
    pub(super) limits: (f64, f64),
    pub(super) effects: Vec<Steps>,
    pub(super) left_out: Vec<LeftOut>,
    pub(super) share: Option<f64>,
    pub(super) standard_error: Option<f64>,
    pub(super) on_latest_rows: Option<(String, f64)>,
    pub(super) dominant_row: Option<(usize, f64)>,
    pub(super) cluster_count: Option<usize>,
    pub(super) decomposition: StoredDecomposition,
    pub(super) importances: Vec<f64>,
    pub(super) leading_depth: usize,
    pub(super) class_table: ClassTable,
}

#[derive(Deserialize)]
pub(super) struct Steps {
    pub(super) importance: f64,
    pub(super) standard_error: Option<f64>,
    pub(super) axes: Vec<PlainAxis>,
    /// Each cell's levels, rows and shift.
    pub(super) cells: Vec<(Vec<u32>, u64, f64)>,
}

#[derive(Clone, Deserialize)]
pub(super) struct PlainAxis {
    pub(super) source: String,
    pub(super) part: Part,
    pub(super) lookup: Lookup,
}

impl Steps {
    fn migrated(self) -> StoredEffect {
        let Self { importance, standard_error, axes, mut cells } = self;
        cells.sort_by(|left, right| left.0.cmp(&right.0));
        let axis =
            |PlainAxis { source, part, lookup }| Axis { source, part, lookup, spans: vec![] };
        let axes = axes.into_iter().map(axis).collect();
        StoredEffect {
            importance,
            standard_error,
            is_clear: true,
            axes,
            cells,
            ..Default::default()
        }
    }
}

impl Explanation {
    pub(super) fn migrated(self) -> Loaded {
        let Self { mean, limits, share, standard_error, dominant_row, .. } = self;
        let next = format_3::Explanation {
            version: 3,
            inverse_link: InverseLink { link: Link::Identity, mean, limits, highest_sum: None },
            effects: self.effects.into_iter().map(Steps::migrated).collect(),
            left_out: self.left_out,
            checks: OnNewRows { share, standard_error, area: None, latest: self.on_latest_rows },
            remarks: Remarks { dominant_row, ..Remarks::default() }.twin(),
            cluster_count: self.cluster_count,
            decomposition: self.decomposition,
            axes: vec![],
            importances: self.importances,
            leading_depth: self.leading_depth,
            class_table: self.class_table,
            additions: (),
        };
        // A term's axis was that of its effect. One without any fails the check of the loaded explanation.
        let mut found = next.restored()?;
        let terms = found.decomposition().terms().iter();
        found.nested.axes =
            terms.filter_map(|term| own_axis(&found.effects, term.name()).cloned()).collect();
        Ok(found)
    }
}
