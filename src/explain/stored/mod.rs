//! The stored form of an explanation.

mod format_1;

use std::borrow::Cow;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::axis::{Axis, Lookup};
use super::calendar::Part;
use super::effect::{Effect, Entry};
use super::nested::{NestedView, own_axis};
use super::reason::Reason;
use crate::base::error::Error;
use crate::base::stored::{Stored, load};
use crate::decomposition::class_table::ClassTable;
use crate::decomposition::stored::StoredDecomposition;
use crate::input::observations::MOST_FREQUENCY;

#[derive(Serialize, Deserialize)]
struct Explanation<'a> {
    #[serde(skip_deserializing)]
    version: u32,
    mean: f64,
    limits: (f64, f64),
    effects: Vec<StoredEffect<'a>>,
    left_out: Vec<LeftOut>,
    share: Option<f64>,
    standard_error: Option<f64>,
    on_latest_rows: Option<(String, f64)>,
    dominant_row: Option<(usize, f64)>,
    cluster_count: Option<usize>,
    decomposition: StoredDecomposition,
    importances: Cow<'a, [f64]>,
    leading_depth: usize,
    class_table: Cow<'a, ClassTable>,
}

#[derive(Serialize, Deserialize)]
struct LeftOut {
    column: String,
    reason: Option<Reason>,
}

#[derive(Serialize, Deserialize)]
struct StoredEffect<'a> {
    importance: f64,
    standard_error: Option<f64>,
    axes: Cow<'a, [Axis]>,
    /// Each cell's levels, rows and shift.
    cells: Vec<(Cow<'a, [u32]>, u64, f64)>,
}

impl<'a> From<&'a Effect> for StoredEffect<'a> {
    fn from(effect: &'a Effect) -> Self {
        let cell = |entry: &'a Entry| (Cow::from(&entry.levels), entry.rows, entry.shift);
        let &Effect { importance, standard_error, .. } = effect;
        Self {
            importance,
            standard_error,
            axes: Cow::from(&effect.axes),
            cells: effect.entries.iter().map(cell).collect(),
        }
    }
}

impl From<StoredEffect<'_>> for Effect {
    fn from(StoredEffect { importance, standard_error, axes, cells }: StoredEffect<'_>) -> Self {
        let entries = cells.into_iter().map(|(levels, rows, shift)| Entry {
            levels: levels.into(),
            rows,
            shift,
        });
        Self { importance, standard_error, ..Self::new(axes.into(), entries.collect()) }
    }
}

impl Serialize for super::Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let left_out = self.left_out.iter().cloned().zip(&self.reasons);
        let stored = Explanation {
            version: Self::VERSION,
            mean: self.mean,
            limits: self.limits,
            effects: self.effects.iter().map(StoredEffect::from).collect(),
            left_out: left_out.map(|(column, &reason)| LeftOut { column, reason }).collect(),
            share: self.share,
            standard_error: self.standard_error,
            on_latest_rows: self.on_latest_rows.clone(),
            dominant_row: self.dominant_row,
            cluster_count: self.decomposition().cluster_count(),
            decomposition: StoredDecomposition::new(self.decomposition()),
            importances: Cow::Borrowed(self.importances()),
            leading_depth: self.leading_depth(),
            class_table: Cow::Borrowed(self.class_table()),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Stored<'de> for super::Explanation {
    const NAME: &'static str = "Explanation";
    const VERSION: u32 = 2;
    const FIELDS: &'static [&'static str] = &[
        "version",
        "mean",
        "limits",
        "effects",
        "left_out",
        "share",
        "standard_error",
        "on_latest_rows",
        "dominant_row",
        "cluster_count",
        "decomposition",
        "importances",
        "leading_depth",
        "class_table",
        "on_new_rows",
        "bins",
        "model",
    ];

    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let found = match version {
            1 => format_1::Explanation::deserialize(fields)?.migrated(),
            _ => Explanation::deserialize(fields)?.restored(),
        };
        found.and_then(checked).map_err(|part| {
            D::Error::custom(Error::invalid("stored explanation", format!("its {part} is damaged")))
        })
    }
}

impl<'de> Deserialize<'de> for super::Explanation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer)
    }
}

/// An explanation, or the name of a part that is damaged.
type Loaded = Result<super::Explanation, &'static str>;

impl Explanation<'_> {
    fn restored(self) -> Loaded {
        let (left_out, reasons) =
            self.left_out.into_iter().map(|one| (one.column, one.reason)).unzip();
        Ok(super::Explanation {
            mean: self.mean,
            limits: self.limits,
            effects: self.effects.into_iter().map(Effect::from).collect(),
            left_out,
            reasons,
            share: self.share,
            standard_error: self.standard_error,
            on_latest_rows: self.on_latest_rows,
            dominant_row: self.dominant_row,
            nested: NestedView {
                decomposition: self
                    .decomposition
                    .ranked(self.cluster_count)
                    .ok_or("decomposition")?,
                importances: self.importances.into(),
                class_table: self.class_table.into_owned(),
                leading_depth: self.leading_depth,
            },
        })
    }
}

/// Refuses an explanation that would panic, or give a figure that is not finite.
fn checked(found: super::Explanation) -> Loaded {
    let (terms, classes) = (found.decomposition().terms(), found.class_table());
    let names = || terms.iter().map(|term| term.name());
    let alone = found.reasons.iter().filter_map(|reason| match reason {
        Some(Reason::Covered { share_alone }) => Some(*share_alone),
        _ => None,
    });
    let mut shares = alone
        .chain(found.share)
        .chain(found.latest_share())
        .chain(found.dominant_row.map(|(_, share)| share));
    let shifts =
        found.effects.iter().flat_map(|effect| &effect.entries).map(|entry| entry.shift.abs());
    let (low, high) = found.limits;
    let checks = [
        ("share", shares.all(f64::is_finite) && found.standard_error.is_none_or(is_size)),
        (
            "range of guesses",
            low <= high && [found.mean, low, high].into_iter().all(f64::is_finite),
        ),
        ("model", found.effects.iter().all(is_sound) && shifts.sum::<f64>().is_finite()),
        ("list of terms", names().all(|name| own_axis(&found.effects, name).is_some())),
        ("class table", classes.names().eq(names().take(classes.names().len()))),
        ("leading depth", found.leading_depth() <= classes.names().len()),
        ("list of importances", found.importances().len() == terms.len()),
        ("importance", found.importances().iter().all(|part| part.is_finite())),
    ];
    match checks.into_iter().find(|(_, holds)| !holds) {
        Some((part, _)) => Err(part),
        None => Ok(found),
    }
}

fn is_size(figure: f64) -> bool {
    (0.0..f64::INFINITY).contains(&figure)
}

fn is_sound(effect: &Effect) -> bool {
    let suits_its_part = |axis: &Axis| match &axis.lookup {
        Lookup::Labels { levels, .. } => {
            matches!(axis.part, Part::Value | Part::Weekday) && levels.name == axis.name()
        }
        Lookup::Bins { .. } => axis.part != Part::Weekday,
    };
    let is_on_the_axes = |entry: &Entry| {
        entry.levels.len() == effect.axes.len()
            && entry
                .levels
                .iter()
                .zip(&effect.axes)
                .all(|(&level, axis)| (level as usize) < axis.level_count())
    };
    !effect.axes.is_empty()
        && effect.axes.iter().all(suits_its_part)
        && effect.entries.iter().all(is_on_the_axes)
        && !effect.entries.is_empty()
        && effect.entries.iter().all(|entry| entry.rows > 0)
        && effect.entries.iter().map(|entry| entry.rows as f64).sum::<f64>() <= MOST_FREQUENCY
        && effect.entries.is_sorted_by(|left, right| left.levels < right.levels)
        && is_size(effect.importance)
        && effect.standard_error.is_none_or(is_size)
}
