//! The invariants of an explanation. One that was just fitted and one that was loaded pass the same check,
//! so whatever is returned has finite figures, and can be stored and loaded again.

use super::axis::{Axis, Lookup};
use super::calendar::Field;
use super::coefficient::Coefficient;
use super::effect::{Effect, Entry};
use super::explanation::{Explanation, OnNewRows, Remarks};
use super::link::{InverseLink, Link};
use super::product::{Product, Scaling};
use super::reason::Reason;
use super::slopes::Slopes;
use crate::input::observations::MOST_FREQUENCY;

/// Refuses an explanation that would panic, or give a figure that is not finite, and names what is wrong.
pub(super) fn checked(found: Explanation) -> Result<Explanation, &'static str> {
    let terms = found.decomposition().terms();
    let classes = found.class_table();
    let names = || terms.iter().map(|term| term.name());
    let alone = found.reasons.iter().filter_map(|reason| match reason {
        Some(Reason::Covered { share_alone }) => Some(*share_alone),
        _ => None,
    });
    let OnNewRows { share, standard_error, area, .. } = found.on_new_rows;
    let Remarks { dominant_row, worst_row, unseen_share, .. } = found.remarks;
    let of_rows = [dominant_row, worst_row].map(|row| Some(row?.1));
    let mut shares = [share, area, found.latest_share(), unseen_share]
        .into_iter()
        .chain(of_rows)
        .flatten()
        .chain(alone);
    let entries = found.effects.iter().flat_map(|effect| &effect.entries);
    let sizes: f64 = entries.map(|entry| entry.shift.abs() + entry.value.abs()).sum();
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
            "range of predictions",
            suits_link && low <= high && [mean, low, high].into_iter().all(f64::is_finite),
        ),
        ("model", found.effects.iter().all(is_sound) && sizes.is_finite()),
        (
            "list of terms",
            axes.iter().map(Axis::name).eq(names()) && axes.iter().all(suits_its_field),
        ),
        ("class table", classes.names().eq(names().take(classes.names().len()))),
        ("leading depth", found.leading_depth() <= classes.names().len()),
        ("list of importances", found.importances().len() == terms.len()),
        ("importance", found.importances().iter().all(|share| share.is_finite())),
    ];
    match checks.into_iter().find(|(_, holds)| !holds) {
        Some((what, _)) => Err(what),
        None => Ok(found),
    }
}

fn is_size(figure: f64) -> bool {
    (0.0..f64::INFINITY).contains(&figure)
}

fn suits_its_field(axis: &Axis) -> bool {
    let has_labels = axis.field.labels().is_some();
    match &axis.lookup {
        Lookup::Labels { levels, .. } => {
            (has_labels || axis.field == Field::Value)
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
    axis.spans.len() == of_bins.len()
        && !of_bins.is_empty()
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
    let Some(Product { scalings, reach, of_cells, .. }) = &effect.product else { return true };
    let suits = |(axis, scaling): (&Axis, &Option<Scaling>)| match scaling {
        Some(Scaling { origin, half_width }) => {
            !axis.spans.is_empty()
                && origin.is_finite()
                && half_width.is_normal()
                && *half_width > 0.0
        }
        None => axis.bins().is_none(),
    };
    [effect.axes.len(), scalings.len(), of_cells.len()] == [2, 2, effect.entries.len()]
        && scalings.iter().any(Option::is_some)
        && effect.axes.iter().zip(scalings).all(suits)
        && [-1e50, reach[0], reach[1], 1e50].is_sorted()
        && of_cells.iter().all(|(centre, slope)| centre.abs() <= 1.0 && slope.abs() < 1e200)
}

fn has_sound_coefficient(effect: &Effect, coefficient: &Coefficient) -> bool {
    let Coefficient { level, baseline, estimate, interval: [low, high] } = coefficient;
    let is_contrast = level.is_some() && baseline.is_some();
    [f64::MIN, *low, *estimate, *high, f64::MAX].is_sorted()
        && (is_contrast || !effect.axes[0].spans.is_empty())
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
        && effect.axes.iter().all(suits_its_field)
        && effect.entries.iter().all(is_on_the_axes)
        && !effect.entries.is_empty()
        && effect.entries.iter().all(|entry| entry.rows > 0)
        && effect.entries.iter().map(|entry| entry.rows as f64).sum::<f64>() <= MOST_FREQUENCY
        && effect.entries.is_sorted_by(|left, right| left.levels < right.levels)
        && has_sound_slopes(effect)
        && has_sound_product(effect)
        && effect.coefficients.iter().all(|one| has_sound_coefficient(effect, one))
        && effect.central_range.is_none_or(|[low, high]| low < high)
        && is_size(effect.importance)
        && effect.standard_error.is_none_or(is_size)
}
