//! The stored form of an explanation.

mod format_1;
mod format_2;
pub(super) mod format_3;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::format_3::{Explanation, LeftOut, StoredEffect, Twin};
use super::axis::{Axis, Lookup};
use super::calendar::Part;
use super::effect::{Effect, Entry};
use super::explanation::OnNewRows;
use super::link::{InverseLink, Link};
use super::nested::NestedView;
use super::product::{Factor, Product};
use super::reason::Reason;
use super::slopes::Slopes;
use crate::base::error::Error;
use crate::base::stored::{Stored, load};
use crate::decomposition::stored::StoredDecomposition;
use crate::input::observations::MOST_FREQUENCY;

impl StoredEffect {
    fn new(effect: Effect) -> Self {
        let mut shifts = Vec::new();
        if effect.link != Link::Identity {
            shifts.extend(effect.entries.iter().map(|entry| entry.shift));
        }
        let cell = |entry: Entry| (entry.levels, entry.rows, entry.part);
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
        for (at, (levels, rows, part)) in self.cells.into_iter().enumerate() {
            let shift = if link == Link::Identity { part } else { *self.shifts.get(at)? };
            entries.push(Entry { levels, rows, shift, part });
        }
        Some(Effect {
            importance: self.importance,
            standard_error: self.standard_error,
            is_clear: self.is_clear,
            link,
            slopes: self.slopes.twin(),
            product: self.product.twin(),
            ..Effect::new(self.axes.twin(), entries)
        })
    }
}

impl Serialize for super::Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { inverse, effects, left_out, reasons, on_new_rows, remarks, nested } =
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
        };
        stored.serialize(serializer)
    }
}

impl<'de> Stored<'de> for super::Explanation {
    const NAME: &'static str = "Explanation";
    const VERSION: u32 = 3;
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

impl Explanation {
    fn restored(self) -> Loaded {
        let inverse: InverseLink = self.inverse_link.twin();
        let effects = self.effects.into_iter().map(|effect| effect.restored(inverse.link));
        let (left_out, reasons) =
            self.left_out.into_iter().map(|one| (one.column, one.reason.twin())).unzip();
        let decomposition = self.decomposition.ranked(self.cluster_count).ok_or("decomposition")?;
        Ok(super::Explanation {
            inverse,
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

/// Refuses an explanation that would panic, or give a figure that is not finite.
fn checked(found: super::Explanation) -> Loaded {
    let (terms, classes) = (found.decomposition().terms(), found.class_table());
    let names = || terms.iter().map(|term| term.name());
    let alone = found.reasons.iter().filter_map(|reason| match reason {
        Some(Reason::Covered { share_alone }) => Some(*share_alone),
        _ => None,
    });
    let (OnNewRows { share, standard_error, area, .. }, remarks) =
        (found.on_new_rows.clone(), &found.remarks);
    let dominant = remarks.dominant_row.map(|(_, share)| share);
    let mut shares = alone.chain(
        [
            share,
            area,
            found.latest_share(),
            dominant,
            remarks.unseen_share,
            remarks.worst_row.map(|(_, share)| share),
        ]
        .into_iter()
        .flatten(),
    );
    let entries = found.effects.iter().flat_map(|effect| &effect.entries);
    let sizes: f64 = entries.map(|entry| entry.shift.abs() + entry.part.abs()).sum();
    let InverseLink { link, mean, limits: (low, high), highest_sum } = found.inverse;
    let suits_link = match link {
        Link::Identity => true,
        Link::Log => mean >= 0.0 && highest_sum.is_none_or(|sum| sum.abs() < 700.0),
        Link::Logit => (0.0..=1.0).contains(&mean),
    };
    let axes = &found.nested.axes;
    let checks = [
        ("share", shares.all(f64::is_finite) && standard_error.is_none_or(is_size)),
        (
            "range of guesses",
            suits_link && low <= high && [mean, low, high].into_iter().all(f64::is_finite),
        ),
        ("model", found.effects.iter().all(is_sound) && sizes.is_finite()),
        (
            "list of terms",
            axes.iter().map(Axis::name).eq(names()) && axes.iter().all(suits_its_part),
        ),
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

fn suits_its_part(axis: &Axis) -> bool {
    let has_labels = axis.part.labels().is_some();
    match &axis.lookup {
        Lookup::Labels { levels, .. } => {
            (has_labels || axis.part == Part::Value)
                && levels.name == axis.name()
                && axis.spans.is_empty()
        }
        Lookup::Bins { bins, .. } => {
            !has_labels
                && [0, bins.edges().len() + 1].contains(&axis.spans.len())
                && axis.spans.as_flattened().iter().all(|end| end.is_finite())
        }
    }
}

fn has_sound_slopes(effect: &Effect) -> bool {
    let Some(Slopes { half_width, range, beyond, reach, of_bins }) = &effect.slopes else {
        return true;
    };
    let [axis] = &effect.axes[..] else { return false };
    let is_moderate = |slope: &f64| slope.abs() < 1e200;
    axis.bins().is_some_and(|bins| bins.edges().len() + 1 == of_bins.len())
        && (0..of_bins.len() as u32).all(|level| effect.find(&[level]).is_some())
        && (range[1] / 2.0 - range[0] / 2.0) / half_width <= 2.0
        && [reach[0], range[0], range[1], reach[1]].is_sorted()
        && (reach[1] / 2.0 - reach[0] / 2.0) / half_width < 1e50
        && half_width.is_normal()
        && *half_width > 0.0
        && beyond.iter().all(is_moderate)
        && of_bins
            .iter()
            .all(|(centre, slope)| is_moderate(slope) && (range[0]..=range[1]).contains(centre))
}

fn has_sound_product(effect: &Effect) -> bool {
    let Some(Product { factors, reach, of_cells, .. }) = &effect.product else { return true };
    let suits = |(axis, factor): (&Axis, &Option<Factor>)| match factor {
        Some(Factor { origin, half_width }) => {
            !axis.spans.is_empty()
                && origin.is_finite()
                && half_width.is_normal()
                && *half_width > 0.0
        }
        None => axis.bins().is_none(),
    };
    [effect.axes.len(), factors.len(), of_cells.len()] == [2, 2, effect.entries.len()]
        && factors.iter().any(Option::is_some)
        && effect.axes.iter().zip(factors).all(suits)
        && [-1e50, reach[0], reach[1], 1e50].is_sorted()
        && of_cells.iter().all(|(centre, slope)| centre.abs() <= 1.0 && slope.abs() < 1e200)
}

fn is_sound(effect: &Effect) -> bool {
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
        && has_sound_slopes(effect)
        && has_sound_product(effect)
        && is_size(effect.importance)
        && effect.standard_error.is_none_or(is_size)
}
