//! The points of a numeric column, between which it may be cut. The response has no say in them.

use super::calendar::Field;
use super::constants::{ROWS_TO_A_CODE, TIME_BLOCKS};
use super::sample::Sample;
use super::totals::{cell_sums, midranks, prefix_sums, quantile};
use crate::base::real::{narrow, shortest};
use crate::input::bins::fit::{Distribution, edge_between};
use crate::input::codes::Codes;
use crate::input::shared::SharedValues;

/// A column of up to this many values has a point for each: enough for the days of a year.
const MOST_POINTS: usize = 400;
/// A change may come on any day, round or not, so dates have a point for each day of 27 years.
const MOST_DATES: usize = 10_000;

pub(crate) struct Grid {
    pub(super) points: usize,
    pub(super) has_missing: bool,
    /// Each row's number, with NaN for a missing one.
    pub(super) numbers: SharedValues,
    /// Each row's point. The code after the last point marks a missing value.
    pub(super) codes: Codes,
    /// The number of rows that have each code.
    pub(super) row_counts: Vec<f64>,
    /// Each point's mean number, on a [scale](Self::scaled) from 0 to 1.
    pub(super) values: Vec<f64>,
    /// Halfway between that value and the point's rank, on the same scale. Distances along it are
    /// fair both to a dense middle and to a long tail.
    pub(super) positions: Vec<f64>,
    /// The lowest and the highest number at each point.
    pub(super) ranges: Vec<[f64; 2]>,
    /// Half the distance from the lowest number to the highest. Halves cannot overflow.
    pub(super) half_width: f64,
    /// The 5th, the 50th and the 95th percentile.
    pub(super) percentiles: [f64; 3],
    /// Whether all the numbers are whole multiples of the field's unit.
    pub(super) is_whole: bool,
    /// Whether its numbers could be mere codes, as those of products are: they are whole, and repeat.
    pub(super) may_be_codes: bool,
    pub(super) field: Field,
    /// The precision that the numbers came with.
    pub(super) epsilon: f64,
}

impl Grid {
    /// From the `numbers` of some `field` of a column, of precision `epsilon` and with NaN for a missing one.
    pub(super) fn new(numbers: SharedValues, sample: &Sample, epsilon: f64, field: Field) -> Self {
        let rows = numbers.iter().copied().zip(sample.weights.iter().copied());
        let (values, weights) = Distribution::new(rows, epsilon)
            .map_or((vec![], vec![]), |distinct| (distinct.values, distinct.weights));
        let is_whole = values.iter().all(|value| value.abs() < 1e15 && value % field.unit() == 0.0);
        // A cycle is a candidate only if it comes round again, and any of its days may be a holiday.
        let may_be_codes = field.is_cycle()
            || (is_whole && ROWS_TO_A_CODE * values.len() as f64 <= sample.row_count);
        let half_width =
            values.last().map_or(0.0, |high| high / 2.0 - values[0] / 2.0).max(f64::MIN_POSITIVE);
        let scaled = Vec::from_iter(
            values.iter().map(|&value| (value / 2.0 - values[0] / 2.0) / half_width),
        );
        let positions = Vec::from_iter(
            scaled.iter().zip(midranks(&weights)).map(|(value, rank)| value.midpoint(rank)),
        );
        let most = if field == Field::Value { MOST_POINTS } else { MOST_DATES };
        let starts = if values.len() <= most || may_be_codes {
            (0..=values.len()).collect()
        } else {
            thinned(&values, &positions, most / 2, |low, high| {
                narrow(roundest(low, high, epsilon, field), epsilon)
            })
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
        let has_missing = ranges.is_empty() || numbers.iter().any(|value| value.is_nan());
        let code = |&value: &f64| {
            let point = ranges.partition_point(|range| range[0] <= value).saturating_sub(1);
            (if value.is_nan() { ranges.len() } else { point }) as u32
        };
        let codes = Codes::new(numbers.iter().map(code), ranges.len() + usize::from(has_missing));
        Self {
            points: ranges.len(),
            has_missing,
            row_counts: sample.row_counts(&codes),
            codes,
            numbers,
            values: means(&scaled),
            positions: means(&positions),
            ranges,
            half_width,
            percentiles: [0.05, 0.5, 0.95].map(|fraction| {
                values
                    .get(quantile(&weights, fraction))
                    .map_or(0.0, |&value| shortest(value, epsilon))
            }),
            is_whole,
            may_be_codes,
            field,
            epsilon,
        }
    }

    /// Whether the numbers have one sign, and are more nearly symmetric in logarithms once `offset` is added. The
    /// median is then nearer to the geometric mean of the outer percentiles than to their plain mean.
    pub(super) fn has_long_tail(&self, offset: f64) -> bool {
        let [low, median, high] =
            self.percentiles.map(|number| (number / 2.0 + offset / 2.0).abs());
        let has_one_sign = self.ranges[0][0] >= 0.0 || self.ranges[self.points - 1][1] <= 0.0;
        has_one_sign && median < (low.sqrt() * high.sqrt()).midpoint(low.midpoint(high))
    }

    /// For times, each row's block, counted from the latest. The blocks have equal `weights`, as far as the rows of
    /// one point can stay together. Rows without a time have a block of their own, after the earliest.
    pub(super) fn time_blocks(&self, weights: &[f64]) -> Codes {
        let below = prefix_sums(cell_sums(&self.codes, weights).into_iter());
        let all = below[self.points];
        let block = |up_to: &f64| match (1.0 + 1e-9 - up_to / all) * TIME_BLOCKS as f64 {
            later if later >= 0.0 => later as u32,
            _ => TIME_BLOCKS as u32,
        };
        self.codes.then(&Codes::new(below[1..].iter().map(block), TIME_BLOCKS + 1))
    }

    /// A number on the scale of the [`values`](Self::values).
    pub(super) fn scaled(&self, number: f64) -> f64 {
        (number / 2.0 - self.ranges[0][0] / 2.0) / self.half_width
    }

    /// The inverse of [`scaled`](Self::scaled).
    pub(super) fn unscaled(&self, value: f64) -> f64 {
        2.0 * (self.ranges[0][0] / 2.0 + value * self.half_width)
    }

    /// The distance from the point before, or 0 for the first.
    #[inline]
    pub(super) fn distance_to(&self, point: usize) -> f64 {
        (self.positions[point] - self.positions[point.saturating_sub(1)]).max(0.0)
    }

    /// The roundest edge between two points.
    pub(super) fn edge_between(&self, lower: usize, upper: usize) -> f64 {
        let below = self.ranges[lower][1];
        let above = self.ranges[upper][0];
        let unit = self.field.unit();
        let edge = self.field.roundest_time(below.next_up(), above);
        let edge = edge.unwrap_or_else(|| edge_between(below, above, self.epsilon));
        if self.is_whole { (edge / unit).ceil() * unit + 0.0 } else { edge }
    }

    /// The roundest number that is nearer to an inner `point` than to either neighbour.
    pub(super) fn number_near(&self, point: usize) -> f64 {
        let [low, high] = self.ranges[point];
        let towards = |from: f64, to: f64| from + 0.8 * (to / 2.0 - from / 2.0);
        let below = self.ranges[point - 1][1];
        let above = self.ranges[point + 1][0];
        let number = roundest(towards(low, below), towards(high, above), self.epsilon, self.field);
        if self.is_whole && number % self.field.unit() != 0.0 { low } else { number }
    }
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
    let mut starts = vec![0, values.len()];
    let mut start = 0;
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
fn roundest(low: f64, high: f64, epsilon: f64, field: Field) -> f64 {
    field.roundest_time(low, high).unwrap_or_else(|| {
        if high < 0.0 {
            -roundest(-high, -low, epsilon, field)
        } else {
            edge_between(low.next_down(), high, epsilon)
        }
    })
}
