//! Format 2, whose effects were steps that add to the mean.

use serde::Deserialize;

use super::Loaded;
use super::format_3::{LeftOut, Lookup, Part, Twin};
use crate::decomposition::class_table::ClassTable;
use crate::decomposition::stored::StoredDecomposition;
use crate::explain::axis::Axis;
use crate::explain::effect::{Effect, Entry};
use crate::explain::explanation::{OnNewRows, Remarks};
use crate::explain::link::{InverseLink, Link};
use crate::explain::nested::{NestedView, own_axis};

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

impl From<Steps> for Effect {
    fn from(Steps { importance, standard_error, axes, cells }: Steps) -> Self {
        let axis = |PlainAxis { source, part, lookup }| Axis {
            source,
            field: part.twin(),
            lookup: lookup.twin(),
            spans: vec![],
        };
        let entry = |(levels, rows, shift)| Entry { levels, rows, shift, value: shift };
        let effect =
            Self::new(axes.into_iter().map(axis).collect(), cells.into_iter().map(entry).collect());
        Self { importance, standard_error, ..effect }
    }
}

impl Explanation {
    pub(super) fn migrated(self) -> Loaded {
        let Self { mean, limits, share, standard_error, dominant_row, .. } = self;
        let effects = Vec::from_iter(self.effects.into_iter().map(Effect::from));
        let decomposition = self.decomposition.ranked(self.cluster_count).ok_or("decomposition")?;
        let axes =
            decomposition.terms().iter().map(|term| own_axis(&effects, term.name()).cloned());
        let (left_out, reasons) =
            self.left_out.into_iter().map(|one| (one.column, one.reason.twin())).unzip();
        Ok(crate::explain::Explanation {
            inverse: InverseLink {
                link: Link::Identity,
                mean,
                limits,
                highest_sum: None,
                has_format_3_cap: false,
            },
            left_out,
            reasons,
            on_new_rows: OnNewRows {
                share,
                standard_error,
                area: None,
                latest: self.on_latest_rows,
            },
            remarks: Remarks { dominant_row, ..Remarks::default() },
            nested: NestedView {
                axes: axes.collect::<Option<_>>().ok_or("list of terms")?,
                decomposition,
                importances: self.importances,
                class_table: self.class_table,
                leading_depth: self.leading_depth,
            },
            effects,
        })
    }
}
