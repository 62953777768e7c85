//! The points of a numeric column, between which it may be cut. The response plays no part in them.

use super::calendar::Part;
use super::constants::ROWS_TO_A_CODE;
use crate::base::real::narrow;
use crate::input::bins::fit::{Distribution, edge_between};
use crate::input::codes::Codes;
use crate::input::shared::SharedValues;

/// A column of up to this many values has a point for each: enough for the days of a year.
const MOST_POINTS: usize = 400;
/// A change may come on any day, round or not, so dates have a point for each day of 27 years.
const MOST_DATES: usize = 10_000;

/// The positions along a numeric axis: its points in order, and then one for any gaps.
#[derive(Clone, Copy)]
pub(super) struct Order {
    pub(super) points: usize,
    pub(super) has_gaps: bool,
}

impl Order {
    pub(super) fn len(self) -> usize {
        self.points + usize::from(self.has_gaps)
    }

    /// The same axis, once its positions are merged into `len`.
    pub(super) fn with_len(self, len: usize) -> Self {
        Self { points: len - usize::from(self.has_gaps), ..self }
    }
}

pub(super) struct Grid {
    pub(super) order: Order,
    /// Each row's number, with NaN for a gap.
    pub(super) numbers: SharedValues,
    /// Each row's point. The code after the last point marks a gap.
    pub(super) codes: Codes,
    /// Each point's mean number, on a [scale](Self::scaled) from 0 to 1.
    pub(super) values: Vec<f64>,
    /// Halfway between that value and the point's rank, on the same scale. Distances along it are
    /// fair both to a dense middle and to a long tail.
    pub(super) positions: Vec<f64>,
    /// The lowest and the highest number at each point.
    pub(super) ranges: Vec<[f64; 2]>,
    /// Whether all the numbers are whole multiples of the part's unit.
    pub(super) is_whole: bool,
    /// Whether its numbers could be mere codes, as those of products are: they are whole, and repeat.
    pub(super) may_be_codes: bool,
    part: Part,
    /// The precision that the numbers came with.
    pub(super) epsilon: f64,
}

impl Grid {
    /// From the `numbers` of some `part` of a column, of precision `epsilon` and with NaN for a gap.
    /// The `weights` stand for `row_count` rows.
    pub(super) fn new(
        numbers: SharedValues,
        weights: &[f64],
        row_count: f64,
        epsilon: f64,
        part: Part,
    ) -> Self {
        let rows = numbers.iter().copied().zip(weights.iter().copied());
        let (values, weights) = Distribution::new(rows, epsilon)
            .map_or((vec![], vec![]), |distinct| (distinct.values, distinct.weights));
        let is_whole = values.iter().all(|value| value.abs() < 1e15 && value % part.unit() == 0.0);
        // A cycle is on offer only if it comes round again, and any of its days may be a holiday.
        let is_cycle = !matches!(part, Part::Value | Part::Trend);
        let may_be_codes =
            is_cycle || (is_whole && ROWS_TO_A_CODE * values.len() as f64 <= row_count);
        let (scaled, positions) = scales(&values, &weights);
        let most = if part == Part::Value { MOST_POINTS } else { MOST_DATES };
        let starts = match values.len() <= most || may_be_codes {
            true => (0..=values.len()).collect(),
            false => thinned(&values, &positions, most / 2, |low, high| {
                narrow(roundest(low, high, epsilon, part), epsilon)
            }),
        };
        let points = || starts.windows(2).map(|ends| ends[0]..ends[1]);
        let means = |of_values: &[f64]| {
            let mean = |point: std::ops::Range<usize>| {
                let total: f64 = weights[point.clone()].iter().sum();
                point.map(|at| weights[at] / total * of_values[at]).sum::<f64>()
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
            numbers,
            values: means(&scaled),
            positions: means(&positions),
            ranges,
            is_whole,
            may_be_codes,
            part,
            epsilon,
        }
    }

    /// Half the distance from the lowest number to the highest. Halves cannot overflow.
    pub(super) fn half_width(&self) -> f64 {
        half_width(self.ranges[0][0], self.ranges[self.ranges.len() - 1][1])
    }

    /// A number on the scale of the [`values`](Self::values).
    pub(super) fn scaled(&self, number: f64) -> f64 {
        (number / 2.0 - self.ranges[0][0] / 2.0) / self.half_width()
    }

    /// The inverse of [`scaled`](Self::scaled).
    pub(super) fn unscaled(&self, value: f64) -> f64 {
        2.0 * (self.ranges[0][0] / 2.0 + value * self.half_width())
    }

    /// The distance from the point before, or 0 for the first.
    #[inline]
    pub(super) fn distance_to(&self, point: usize) -> f64 {
        (self.positions[point] - self.positions[point.saturating_sub(1)]).max(0.0)
    }

    /// The roundest edge between two points.
    pub(super) fn edge_between(&self, lower: usize, upper: usize) -> f64 {
        let (below, above, unit) = (self.ranges[lower][1], self.ranges[upper][0], self.part.unit());
        let edge = self.part.roundest_time(below.next_up(), above);
        let edge = edge.unwrap_or_else(|| edge_between(below, above, self.epsilon));
        if self.is_whole { (edge / unit).ceil() * unit + 0.0 } else { edge }
    }

    /// The roundest number that is nearer to an inner `point` than to either neighbour.
    pub(super) fn number_near(&self, point: usize) -> f64 {
        let [low, high] = self.ranges[point];
        let towards = |from: f64, to: f64| from + 0.8 * (to / 2.0 - from / 2.0);
        let (below, above) = (self.ranges[point - 1][1], self.ranges[point + 1][0]);
        let number = roundest(towards(low, below), towards(high, above), self.epsilon, self.part);
        if self.is_whole && number % self.part.unit() != 0.0 { low } else { number }
    }
}

fn half_width(low: f64, high: f64) -> f64 {
    (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE)
}

/// The rising `values` on a scale from 0 to 1, and their [positions](Grid::positions).
fn scales(values: &[f64], weights: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let (Some(low), Some(high)) = (values.first(), values.last()) else { return (vec![], vec![]) };
    let width = half_width(*low, *high);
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
fn roundest(low: f64, high: f64, epsilon: f64, part: Part) -> f64 {
    part.roundest_time(low, high).unwrap_or_else(|| match high < 0.0 {
        true => -roundest(-high, -low, epsilon, part),
        false => edge_between(low.next_down(), high, epsilon),
    })
}
