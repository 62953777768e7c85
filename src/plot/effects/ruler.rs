//! Where the levels of one of an effect's columns lie along a side of its panel.

use std::ops::Range;

use super::{MOST_LABELS, has_enough_rows, squares, typical_shift};
use crate::explain::Effect;

/// On the column's own axis, the middle half of the rows must get this share of the length.
const LEAST_MIDDLE: f64 = 1.0 / 8.0;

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
        let (axis, name) = (&effect.axes[at], &effect.columns()[at]);
        let mut sums = vec![None; axis.level_count()];
        for cell in effect.entries.iter().filter(has_enough_rows) {
            *sums[cell.levels[at] as usize].get_or_insert(0.0) += squares(cell);
        }
        let mut levels = Vec::from_iter((0..sums.len()).filter(|&level| sums[level].is_some()));
        levels.sort_by(|&left, &right| sums[right].partial_cmp(&sums[left]).expect("no NaN"));
        levels.truncate(MOST_LABELS);
        levels.sort_unstable();

        let (mut stretches, mut ticks) = (vec![None; sums.len()], Vec::new());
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
    /// the `room` that its text needs. Sharp jumps get theirs first, and then round edges.
    pub(super) fn of_bins(effect: &Effect, at: usize, length: i32, room: fn(&str) -> i32) -> Self {
        let axis = &effect.axes[at];
        let edges = axis.bins().expect("a numeric column").edges();
        let (mut rows, mut jumps) = (vec![0.0; edges.len() + 2], vec![0.0_f64; edges.len() + 2]);
        for cell in &effect.entries {
            let (level, mut above) = (cell.levels[at] as usize, cell.levels.clone());
            rows[level] += cell.rows as f64;
            above[at] += 1;
            let next = effect.find(&above).map(|next| &effect.entries[next]);
            if let Some(next) = next.filter(|next| has_enough_rows(next) && has_enough_rows(&cell))
            {
                jumps[level] = jumps[level].max((next.shift - cell.shift).abs());
            }
        }
        let has_gaps = rows.pop() > Some(0.0);
        let end = if has_gaps { length - room("missing") } else { length };
        // So few edges make no axis, and the bins are named instead.
        let names_bins = edges.len() < 3;
        let own = own_axis(edges, &rows).filter(|_| !names_bins);
        let note = (own.is_none() && !names_bins)
            .then(|| format!("{}: bins at equal widths", effect.columns()[at]));
        let equal = || (0..=rows.len()).map(|bound| bound as f64 / rows.len() as f64).collect();
        let pixel = |share: f64| (share * f64::from(end)).round() as i32;
        let bounds = Vec::from_iter(own.unwrap_or_else(equal).into_iter().map(pixel));
        let mut stretches = Vec::from_iter(bounds.windows(2).map(|ends| Some(ends[0]..ends[1])));
        stretches.push(has_gaps.then_some(end + room("missing") / 4..length));

        let mut wanted = Vec::new();
        wanted.extend(has_gaps.then(|| (length - 3 * room("missing") / 8, "missing".into())));
        if names_bins {
            let middle = |level: usize| bounds[level].midpoint(bounds[level + 1]);
            wanted.extend((0..rows.len()).filter_map(|bin| Some((middle(bin), axis.label(bin)?))));
        } else {
            // A jump is sharp if it exceeds the effect's typical shift.
            let typical = typical_shift(effect);
            let sharpness = |edge: usize| jumps[edge].max(typical);
            let texts = Vec::from_iter(edges.iter().map(|&edge| axis.part.text(edge)));
            let mut order = Vec::from_iter(0..edges.len());
            order.sort_by_key(|&edge| texts[edge].trim_end_matches('0').len());
            order.sort_by(|&left, &right| sharpness(right).total_cmp(&sharpness(left)));
            wanted.extend(order.iter().map(|&edge| (bounds[edge + 1], texts[edge].clone())));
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

/// The bounds of the bins on the column's own axis, from 0 to 1, if that axis reads well.
///
/// The two outer bins have no end. Each gets the width that its `rows` would fill at the density
/// of the inner bins, which is its true width for evenly spread values such as dates. It is
/// no narrower than any of those, and no wider than them all.
fn own_axis(edges: &[f64], rows: &[f64]) -> Option<Vec<f64>> {
    let ([low, .., high], [first, inner @ .., last]) = (edges, rows) else { return None };
    let inner: f64 = inner.iter().sum();
    // Halves cannot overflow when they are subtracted.
    let share = |edge: &f64| (edge / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    let narrowest =
        edges.windows(2).map(|ends| share(&ends[1]) - share(&ends[0])).fold(1.0, f64::min);
    let [before, after] =
        [first, last].map(|rows| (rows / inner.max(1.0)).clamp(narrowest.max(0.01), 1.0));
    let inside = edges.iter().map(|edge| (before + share(edge)) / (before + 1.0 + after));
    let bounds = Vec::from_iter([0.0].into_iter().chain(inside).chain([1.0]));

    let bin_of_quantile = |share: f64| {
        let mut left = share * (first + inner + last);
        rows.iter().position(|rows| {
            left -= rows;
            left <= 0.0
        })
    };
    let middle = bounds[bin_of_quantile(0.75)? + 1] - bounds[bin_of_quantile(0.25)?];
    (middle >= LEAST_MIDDLE).then_some(bounds)
}
