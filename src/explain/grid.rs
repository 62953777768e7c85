//! The points of a numeric column, between which it may be cut. The response plays no part in them.

use super::calendar::Part;
use super::columns::Order;
use crate::base::real::narrow;
use crate::input::bins::fit::{Distribution, edge_between};
use crate::input::codes::Codes;

/// A column of up to this many values has a point for each: enough for the days of a year.
const MOST_POINTS: usize = 400;
/// A change may come on any day, round or not, so a trend has a point for each day of 27 years.
const MOST_DATES: usize = 10_000;

pub(super) struct Grid {
    pub(super) order: Order,
    /// Each row's point. The code after the last point marks a gap.
    pub(super) codes: Codes,
    /// Each point's mean value, on a scale from 0 to 1.
    pub(super) values: Vec<f64>,
    /// Halfway between that value and the point's rank, on the same scale. Distances along it are
    /// fair both to a dense middle and to a long tail.
    pub(super) positions: Vec<f64>,
    /// The lowest and the highest value at each point.
    ranges: Vec<[f64; 2]>,
    /// Whether all the values are whole multiples of `unit`.
    pub(super) is_whole: bool,
    /// Edges are round when they are counted in this: 1, or a day's seconds.
    unit: f64,
    epsilon: f64,
}

impl Grid {
    /// From the `numbers` of some `part` of a column, of precision `epsilon` and with NaN for a gap.
    pub(super) fn new(numbers: &[f64], weights: &[f64], epsilon: f64, part: Part) -> Self {
        let (unit, most) =
            (part.unit(), if part == Part::Trend { MOST_DATES } else { MOST_POINTS });
        let rows = numbers.iter().zip(weights).map(|(value, &weight)| (value + 0.0, weight));
        let mut rows =
            Vec::from_iter(rows.filter(|&(value, weight)| !value.is_nan() && weight > 0.0));
        rows.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));
        let (values, weights) = Distribution::new(rows.into_iter(), epsilon)
            .map_or((vec![], vec![]), |distinct| (distinct.values, distinct.weights));
        let (scaled, positions) = scales(&values, &weights);
        let starts = match values.len() <= most {
            true => (0..=values.len()).collect(),
            false => thinned(&values, &positions, most / 2, |low, high| {
                narrow(unit * roundest(low / unit, high / unit, epsilon), epsilon)
            }),
        };
        let points = || starts.windows(2).map(|ends| ends[0]..ends[1]);
        let means = |of_values: &[f64]| {
            let mean = |point: std::ops::Range<usize>| {
                let sum: f64 = point.clone().map(|at| weights[at] * of_values[at]).sum();
                sum / weights[point].iter().sum::<f64>()
            };
            points().map(mean).collect()
        };
        let ranges =
            Vec::from_iter(points().map(|point| [values[point.start], values[point.end - 1]]));
        let has_gaps = ranges.is_empty() || numbers.iter().any(|value| value.is_nan());
        let order = Order { points: ranges.len(), has_gaps };
        let code = |&value: &f64| match value.is_nan() {
            true => ranges.len() as u32,
            false => ranges.partition_point(|range| range[0] <= value).saturating_sub(1) as u32,
        };
        Self {
            order,
            codes: Codes::new(numbers.iter().map(code), order.len()),
            values: means(&scaled),
            positions: means(&positions),
            is_whole: values.iter().all(|value| value.abs() < 1e15 && value % unit == 0.0),
            ranges,
            unit,
            epsilon,
        }
    }

    /// The distance from the point before, or 0 for the first.
    #[inline]
    pub(super) fn distance_to(&self, point: usize) -> f64 {
        (self.positions[point] - self.positions[point.saturating_sub(1)]).max(0.0)
    }

    /// The roundest edge between `point` and the one before.
    pub(super) fn edge_below(&self, point: usize) -> f64 {
        let (below, above) = (self.ranges[point - 1][1], self.ranges[point][0]);
        let edge = edge_between(below, above, self.epsilon);
        let whole = (edge / self.unit).ceil() * self.unit + 0.0;
        match (self.is_whole, self.unit == 1.0) {
            (true, _) => whole,
            (false, true) => edge,
            // A time is cut at midnight, or else where the later rows begin.
            (false, false) => Some((above / self.unit).floor() * self.unit)
                .filter(|&day| day > below)
                .unwrap_or(above),
        }
    }
}

/// The rising `values` on a scale from 0 to 1, and their [positions](Grid::positions).
fn scales(values: &[f64], weights: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let (Some(low), Some(high)) = (values.first(), values.last()) else { return (vec![], vec![]) };
    // Halves cannot overflow when they are subtracted.
    let width = (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE);
    let scaled = Vec::from_iter(values.iter().map(|value| (value / 2.0 - low / 2.0) / width));
    let (total, mut below) = (weights.iter().sum::<f64>(), 0.0);
    let position = |(value, weight): (&f64, &f64)| {
        below += weight;
        value.midpoint((below - weight / 2.0) / total)
    };
    let positions = scaled.iter().zip(weights).map(position).collect();
    (scaled, positions)
}

/// The index of the first value of each point, and then the number of values.
///
/// The positions are divided into equal windows, and each is cut at its roundest number: that
/// reads well, and real thresholds tend to be round. A value that is that number, or that fills a
/// window, is a point by itself, so a column and its negative have the same points.
fn thinned(
    values: &[f64],
    positions: &[f64],
    windows: usize,
    roundest: impl Fn(f64, f64) -> f64,
) -> Vec<usize> {
    let window = |position: &f64| (position * windows as f64) as usize;
    let (mut starts, mut start) = (vec![0, values.len()], 0);
    for run in positions.chunk_by(|left, right| window(left) == window(right)) {
        let end = start + run.len();
        let round = match run {
            [_] => values[start],
            _ => roundest(values[start.saturating_sub(1)], values[end.min(values.len() - 1)]),
        };
        starts.push(values.partition_point(|&value| value < round));
        starts.push(values.partition_point(|&value| value <= round));
        start = end;
    }
    starts.sort_unstable();
    starts.dedup();
    starts
}

/// The roundest number from `low` to `high`. Ties break alike on both sides of 0.
fn roundest(low: f64, high: f64, epsilon: f64) -> f64 {
    match high < 0.0 {
        true => -roundest(-high, -low, epsilon),
        false => edge_between(low.next_down(), high, epsilon),
    }
}
