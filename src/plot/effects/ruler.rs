//! Where the levels of one of an effect's columns lie along a side of its panel.

use std::ops::Range;

use super::{MOST_LABELS, has_enough_rows};
use crate::base::text::round;
use crate::explain::{Effect, Field, squares};
use crate::plot::canvas;

/// On the column's own axis, the middle half of the rows must get this share of the length.
const LEAST_MIDDLE: f64 = 1.0 / 8.0;
const DAYS_PER_YEAR: f64 = 365.2425;

/// Distances are in pixels from the ruler's start.
pub(super) struct Ruler {
    /// The stretch of each level, or `None` for one that is not drawn.
    pub(super) stretches: Vec<Option<Range<i32>>>,
    pub(super) ticks: Vec<(i32, String)>,
    /// What the reader must know about it.
    pub(super) note: Option<String>,
}

impl Ruler {
    /// The most telling labels of the column at position `at`, in their own order.
    pub(super) fn of_labels(effect: &Effect, at: usize, length: i32) -> Self {
        let axis = &effect.axes[at];
        let name = &effect.columns()[at];
        let mut sums = vec![None; axis.level_count()];
        for cell in effect.entries.iter().filter(has_enough_rows) {
            *sums[cell.levels[at] as usize].get_or_insert(0.0) += squares(cell);
        }
        let mut levels = Vec::from_iter((0..sums.len()).filter(|&level| sums[level].is_some()));
        levels.sort_by(|&left, &right| sums[right].partial_cmp(&sums[left]).expect("no NaN"));
        levels.truncate(MOST_LABELS);
        levels.sort_unstable();

        let mut stretches = vec![None; sums.len()];
        let mut ticks = Vec::new();
        let width = length / levels.len().max(1) as i32;
        for (&level, position) in levels.iter().zip(0..) {
            stretches[level] = Some(position * width..(position + 1) * width);
            let label = axis.label(level).unwrap_or("missing".into());
            ticks.push((position * width + width / 2, label));
        }
        let note = (levels.len() < sums.len())
            .then(|| format!("{name}: {} of {} labels", levels.len(), sums.len()));
        Self { stretches, ticks, note }
    }

    /// The bins of the numeric column at position `at`, and then its missing level. A tick takes
    /// the `room` that its text needs. Spikes get theirs first, then sharp jumps, and then round numbers.
    pub(super) fn of_bins(effect: &Effect, at: usize, length: i32, room: fn(&str) -> i32) -> Self {
        let axis = &effect.axes[at];
        let edges = axis.bins().expect("a numeric column").edges();
        let mut rows = vec![0.0; edges.len() + 2];
        let mut jumps = vec![0.0_f64; edges.len() + 2];
        for cell in &effect.entries {
            let level = cell.levels[at] as usize;
            let mut above = cell.levels.clone();
            rows[level] += cell.rows as f64;
            above[at] += 1;
            let next = effect.find(&above).map(|next| &effect.entries[next]);
            if let Some(next) = next.filter(|next| has_enough_rows(next) && has_enough_rows(&cell))
            {
                let Some(&edge) = edges.get(level) else { continue };
                let jump = effect.value_within(next, edge) - effect.value_within(cell, edge);
                jumps[level] = jumps[level].max(jump.abs());
            }
        }
        let has_missing = rows.pop() > Some(0.0);
        let end = if has_missing { length - room("missing") } else { length };
        // So few steps make no axis, and are named instead, as are steps of one number each.
        let are_points = !axis.spans.is_empty() && axis.spans.iter().all(|[low, high]| low == high);
        let names_bins = effect.slopes.is_none() && (edges.len() < 3 || are_points);
        let ends = own_axis(effect, &rows).filter(|_| !names_bins);
        let own = ends.as_ref().map(|ends| {
            let inner = edges.iter().map(|&edge| share_along(ends, edge));
            Vec::from_iter([0.0].into_iter().chain(inner).chain([1.0]))
        });
        let note = (own.is_none() && !names_bins)
            .then(|| format!("{}: bins at equal widths", effect.columns()[at]));
        let equal = || (0..=rows.len()).map(|bound| bound as f64 / rows.len() as f64).collect();
        let pixel = |share: f64| (share * f64::from(end)).round() as i32;
        let bounds = Vec::from_iter(own.unwrap_or_else(equal).into_iter().map(pixel));
        let mut stretches = Vec::from_iter(bounds.windows(2).map(|ends| Some(ends[0]..ends[1])));
        stretches.push(has_missing.then_some(end + room("missing") / 4..length));

        let mut wanted = Vec::new();
        wanted.extend(has_missing.then(|| (length - 3 * room("missing") / 8, "missing".into())));
        let named = |bin: usize| Some((bounds[bin].midpoint(bounds[bin + 1]), axis.label(bin)?));
        // A holiday is a bin of one number, which is far from the effect's typical value.
        let typical = effect.typical(|cell| cell.value);
        for knot in effect.outline().into_iter().filter(|knot| knot.value.abs() > 2.0 * typical) {
            if let Some(bin) = axis.spans.iter().position(|&span| span == [knot.number; 2]) {
                wanted.push((
                    bounds[bin].midpoint(bounds[bin + 1]),
                    axis.field.rounded_text(knot.number),
                ));
            }
        }
        if names_bins {
            wanted.extend((0..rows.len()).filter_map(named));
        } else {
            // A jump is sharp if it exceeds the effect's typical value.
            let sharpness = |edge: usize| jumps[edge].max(typical);
            let texts = Vec::from_iter(edges.iter().map(|&edge| axis.field.text(edge)));
            let length = |edge: usize| texts[edge].trim_end_matches('0').len();
            let mut order = Vec::from_iter(0..edges.len());
            order.sort_by(|&left, &right| {
                sharpness(right).total_cmp(&sharpness(left)).then(length(left).cmp(&length(right)))
            });
            // The edges of steps mean something, while the knots of a line are mostly arbitrary.
            let round = match (&ends, &effect.slopes) {
                (Some(ends), Some(_)) => Vec::from_iter(
                    round_numbers(axis.field, ends)
                        .into_iter()
                        .map(|(number, text)| (pixel(share_along(ends, number)), text)),
                ),
                _ => vec![],
            };
            let shown = order.iter().filter(|&&edge| round.is_empty() || jumps[edge] > typical);
            wanted.extend(shown.map(|&edge| (bounds[edge + 1], texts[edge].clone())));
            wanted.extend(round);
        }
        let mut ticks: Vec<(i32, String)> = Vec::new();
        for (pixel, text) in wanted {
            if ticks.iter().all(|tick| 2 * (pixel - tick.0).abs() >= room(&text) + room(&tick.1)) {
                ticks.push((pixel, text));
            }
        }
        Self { stretches, ticks, note }
    }

    /// The number of levels that are drawn.
    pub(super) fn level_count(&self) -> usize {
        self.stretches.iter().flatten().count()
    }
}

/// How far a `number` is from one of the `ends` to the other. Halves cannot overflow when subtracted.
fn share_along(ends: &Range<f64>, number: f64) -> f64 {
    ((number / 2.0 - ends.start / 2.0) / (ends.end / 2.0 - ends.start / 2.0)).clamp(0.0, 1.0)
}

/// The ends of the own axis of an effect of one column, if that axis reads well for the `rows` of its bins.
fn own_axis(effect: &Effect, rows: &[f64]) -> Option<Range<f64>> {
    let [axis] = &effect.axes[..] else { return None };
    let edges = axis.bins()?.edges();
    let mut ends = axis.spans.first()?[0]..axis.spans.last()?[1];
    if let (None, [first, .., last]) = (&effect.slopes, edges) {
        // An outer step of a single number needs some width.
        let narrowest = edges.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::MAX, f64::min);
        ends = ends.start.min(first - narrowest)..ends.end.max(last + narrowest);
    }
    let bin_of_quantile = |share: f64| {
        let mut left = share * rows.iter().sum::<f64>();
        rows.iter().position(|rows| {
            left -= rows;
            left <= 0.0
        })
    };
    let from = bin_of_quantile(0.25)?.checked_sub(1).map_or(ends.start, |edge| edges[edge]);
    let to = edges.get(bin_of_quantile(0.75)?).copied().unwrap_or(ends.end);
    (share_along(&ends, to) - share_along(&ends, from) >= LEAST_MIDDLE).then_some(ends)
}

/// Round numbers between the `ends` of a column's axis, or else those ends, with their labels.
fn round_numbers(field: Field, ends: &Range<f64>) -> Vec<(f64, String)> {
    let whole = |range| canvas::ticks(range, 7).into_iter().filter(|tick| tick.fract() == 0.0);
    let day = field.unit();
    let year = DAYS_PER_YEAR * field.unit();
    let mut numbers = match field {
        Field::Trend if ends.end - ends.start >= 3.0 * year => {
            let years = whole(1970.0 + ends.start / year..1970.0 + ends.end / year);
            return years.map(|at| ((at - 1970.0) * year, at.to_string())).collect();
        }
        Field::Trend => whole(ends.start / day..ends.end / day).map(|at| at * day).collect(),
        // The first days of the quarters.
        Field::DayOfYear => vec![1.0, 92.0, 183.0, 275.0],
        Field::Value
            if ends.start.fract() != 0.0
                || ends.end.fract() != 0.0
                || ends.end - ends.start <= 1.0 =>
        {
            canvas::ticks(ends.clone(), 7).into_iter().map(|tick| round(tick, 13)).collect()
        }
        _ => whole(ends.clone()).collect(),
    };
    numbers.retain(|number| (ends.start..=ends.end).contains(number));
    if numbers.len() < 2 {
        numbers = vec![ends.start, ends.end];
    }
    numbers.into_iter().map(|number| (number, field.text(number))).collect()
}
