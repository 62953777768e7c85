//! The stored form of an explanation.

mod format_1;
mod format_2;
pub(super) mod format_3;
mod format_4;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::format_3::{Explanation, LeftOut, StoredEffect, Twin};
use self::format_4::Additions;
use super::axis::Axis;
use super::effect::{Effect, Entry};
use super::link::{InverseLink, Link};
use super::nested::NestedView;
use super::reason::Reason;
use super::soundness::checked;
use crate::base::error::Error;
use crate::base::stored::{Stored, load};
use crate::decomposition::stored::StoredDecomposition;

impl StoredEffect {
    fn new(effect: Effect) -> Self {
        let mut shifts = Vec::new();
        if effect.link != Link::Identity {
            shifts.extend(effect.entries.iter().map(|entry| entry.shift));
        }
        let cell = |entry: Entry| (entry.levels, entry.rows, entry.value);
        Self {
            importance: effect.importance,
            standard_error: effect.standard_error,
            is_clear: effect.is_clear,
            axes: effect.axes.twin(),
            cells: effect.entries.into_iter().map(cell).collect(),
            shifts,
            slopes: effect.slopes.twin(),
            product: effect.product.twin(),
        }
    }

    fn restored(self, link: Link) -> Option<Effect> {
        let mut entries = Vec::new();
        for (at, (levels, rows, value)) in self.cells.into_iter().enumerate() {
            let shift = if link == Link::Identity { value } else { *self.shifts.get(at)? };
            entries.push(Entry { levels, rows, shift, value });
        }
        let axes: Vec<Axis> = self.axes.twin();
        Some(Effect {
            columns: axes.iter().map(Axis::name).collect(),
            importance: self.importance,
            standard_error: self.standard_error,
            is_clear: self.is_clear,
            link,
            slopes: self.slopes.twin(),
            product: self.product.twin(),
            axes,
            entries,
            is_control: false,
            coefficients: vec![],
            central_range: None,
        })
    }
}

impl Serialize for super::Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { inverse, effects, left_out, reasons, on_new_rows, remarks, nested, .. } =
            self.clone();
        let with_reason =
            |(column, reason): (String, Option<Reason>)| LeftOut { column, reason: reason.twin() };
        let stored = Explanation {
            version: Self::VERSION,
            inverse_link: inverse.twin(),
            effects: effects.into_iter().map(StoredEffect::new).collect(),
            left_out: left_out.into_iter().zip(reasons).map(with_reason).collect(),
            checks: on_new_rows.twin(),
            remarks: remarks.twin(),
            cluster_count: nested.decomposition.cluster_count(),
            decomposition: StoredDecomposition::new(&nested.decomposition),
            axes: nested.axes.twin(),
            importances: nested.importances,
            leading_depth: nested.leading_depth,
            class_table: nested.class_table,
            additions: Additions::of(self),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Stored<'de> for super::Explanation {
    const NAME: &'static str = "Explanation";
    const VERSION: u32 = 4;
    const FIELDS: &'static [&'static str] = &[
        "version",
        "inverse_link",
        "effects",
        "left_out",
        "checks",
        "remarks",
        "cluster_count",
        "decomposition",
        "axes",
        "importances",
        "leading_depth",
        "class_table",
        "additions",
        "mean",
        "limits",
        "share",
        "standard_error",
        "on_latest_rows",
        "dominant_row",
        "on_new_rows",
        "bins",
        "model",
    ];

    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let found = match version {
            1 => format_1::Explanation::deserialize(fields)?.migrated(),
            2 => format_2::Explanation::deserialize(fields)?.migrated(),
            3 => Explanation::<()>::deserialize(fields)?.restored(),
            _ => {
                let mut stored = Explanation::<Additions>::deserialize(fields)?;
                let additions = std::mem::take(&mut stored.additions);
                stored.restored().and_then(|found| additions.added_to(found))
            }
        };
        found.and_then(checked).map_err(|what| {
            D::Error::custom(Error::invalid("stored explanation", format!("its {what} is damaged")))
        })
    }
}

impl<'de> Deserialize<'de> for super::Explanation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer)
    }
}

/// An explanation, or the name of what is damaged.
type Loaded = Result<super::Explanation, &'static str>;

impl<Added> Explanation<Added> {
    fn restored(self) -> Loaded {
        let inverse: InverseLink = self.inverse_link.twin();
        let effects = self.effects.into_iter().map(|effect| effect.restored(inverse.link));
        let (left_out, reasons) =
            self.left_out.into_iter().map(|one| (one.column, one.reason.twin())).unzip();
        let decomposition = self.decomposition.ranked(self.cluster_count).ok_or("decomposition")?;
        Ok(super::Explanation {
            inverse,
            has_format_3_cap: true,
            effects: effects.collect::<Option<_>>().ok_or("model")?,
            left_out,
            reasons,
            on_new_rows: self.checks.twin(),
            remarks: self.remarks.twin(),
            nested: NestedView {
                decomposition,
                axes: self.axes.twin(),
                importances: self.importances,
                class_table: self.class_table,
                leading_depth: self.leading_depth,
            },
        })
    }
}
