//! The edges of a long column, without sorting it.
//!
//! An edge depends on the range or on the weight below it, and on the values beside it. So one pass
//! totals the rows in a few thousand buckets, and a bucket stands in the [`Distribution`] as its
//! least value and its greatest, each with half of its weight. Buckets that turn out to lie beside
//! an edge, or to be heavy enough to hide a value that takes a bin, are replaced by their rows.
//! Once there is none, the edges are those that all the rows would give.

use std::ops::Range;

use super::fit::Distribution;
use crate::base::parallel::{self, GRAIN};
use crate::base::real::{Floats, WHOLE, narrow};

const BUCKETS: usize = 4096;
const LAST: f64 = (BUCKETS - 1) as f64;
/// Rows whose values set the range of the buckets.
const SAMPLE: usize = 1024;
/// Exact values move an edge by less than a bucket, so a third round is rare. It opens them all.
const ROUNDS: usize = 3;

/// What gives the edges of some number of bins.
pub(super) type Method = fn(&Distribution, usize) -> Vec<f64>;

/// The rows of a numeric column, with NaN if missing.
#[derive(Clone, Copy)]
pub(super) struct WeightedValues<'a> {
    pub(super) values: &'a [f64],
    /// The weights, and the largest of them.
    pub(super) weights: Option<(Floats<'a>, f64)>,
    /// The precision that the values came with.
    pub(super) epsilon: f64,
}

#[derive(Clone, Copy)]
struct Bucket {
    weight: f64,
    least: f64,
    greatest: f64,
}

impl Bucket {
    const EMPTY: Self = Self { weight: 0.0, least: f64::INFINITY, greatest: f64::NEG_INFINITY };

    #[inline]
    fn add(&mut self, other: Self) {
        self.weight += other.weight;
        self.least = if other.least < self.least { other.least } else { self.least };
        self.greatest = if other.greatest > self.greatest { other.greatest } else { self.greatest };
    }
}

impl WeightedValues<'_> {
    /// The edges of `count` bins by `method`, or `None` if the rows have no weight.
    pub(super) fn edges(self, method: Method, count: usize) -> Option<Vec<f64>> {
        if self.values.len() < 4 * BUCKETS || count > BUCKETS / 16 {
            let rows = (0..self.values.len()).filter_map(|row| self.row(row));
            return Some(method(&Distribution::new(rows, self.epsilon)?, count));
        }
        let bucket_of = self.bucketing();
        let mut closed = self.buckets(bucket_of);
        let mut opened_rows = Vec::new();
        let mut round = 0;
        loop {
            let ends =
                closed.iter().flat_map(|b| [b.least, b.greatest].map(|end| (end, b.weight / 2.0)));
            let distribution =
                Distribution::new(ends.chain(opened_rows.iter().copied()), self.epsilon)?;
            let found = method(&distribution, count);
            let values = &distribution.values;
            let heavy = distribution.bin_weight(count.min(values.len()));
            let mut opens = closed.iter().map(|bucket| bucket.weight >= heavy).collect::<Vec<_>>();
            let mut open_beside = |reach: usize| {
                for &edge in &found {
                    let above = values.partition_point(|&value| value < narrow(edge, self.epsilon));
                    let beside =
                        &values[above.saturating_sub(reach)..values.len().min(above + reach)];
                    for &value in beside {
                        opens[bucket_of(value)] = true;
                    }
                }
                // A bucket of one value hides nothing.
                for (opens, b) in opens.iter_mut().zip(&closed) {
                    *opens &= b.least < b.greatest;
                }
                opens.contains(&true)
            };
            if !open_beside(2) {
                return Some(found);
            }
            // Opening the next buckets too spares most columns another pass.
            round += 1;
            open_beside(if round < ROUNDS { 4 } else { values.len() });
            let wanted = &opens[..BUCKETS];
            opened_rows.extend(self.rows_where(move |value| wanted[bucket_of(value)]));
            for (b, _) in closed.iter_mut().zip(opens).filter(|(_, opens)| *opens) {
                *b = Bucket::EMPTY;
            }
        }
    }

    /// A row's value and weight, if it has both.
    #[inline]
    fn row(self, row: usize) -> Option<(f64, f64)> {
        let weight = self.weights.map_or(1.0, |(weights, largest)| weights.get(row) / largest);
        (!self.values[row].is_nan() && weight > 0.0).then_some((self.values[row], weight))
    }

    /// Each value's bucket. They divide all but the tails equally. Only the time depends on that.
    fn bucketing(self) -> impl Fn(f64) -> usize + Copy + Sync {
        let sample = self.values.iter().step_by(self.values.len() / SAMPLE);
        let mut sample = Vec::from_iter(sample.copied().filter(|value| !value.is_nan()));
        sample.sort_unstable_by(f64::total_cmp);
        let at_percent =
            |percent: usize| sample.get(sample.len() * percent / 100).map_or(0.0, |&v| v);
        let low = at_percent(2);
        let high = at_percent(98);
        let scale = (BUCKETS as f64 / (high - low)).clamp(f64::MIN_POSITIVE, f64::MAX);
        move |value| {
            let position = (value - low) * scale + 1.0;
            let position = if position > 0.0 { position } else { 0.0 };
            let position = if position < LAST { position } else { LAST };
            // The sum holds the nearest whole number in its last bits.
            (position + WHOLE).to_bits() as usize % BUCKETS
        }
    }

    fn buckets(self, bucket_of: impl Fn(f64) -> usize + Copy + Sync) -> Vec<Bucket> {
        let piece = |rows: Range<usize>| {
            let mut buckets = vec![Bucket::EMPTY; BUCKETS];
            let table = &mut buckets[..BUCKETS];
            for (value, weight) in rows.filter_map(move |row| self.row(row)) {
                table[bucket_of(value)].add(Bucket { weight, least: value, greatest: value });
            }
            buckets
        };
        parallel::reduce(0..self.values.len(), 8 * GRAIN, &piece, &|mut left, right| {
            for (bucket, other) in left.iter_mut().zip(right) {
                bucket.add(other);
            }
            left
        })
    }

    fn rows_where(self, is_wanted: impl Fn(f64) -> bool + Copy + Sync) -> Vec<(f64, f64)> {
        let piece = |rows: Range<usize>| {
            rows.filter(|&row| is_wanted(self.values[row]))
                .filter_map(|row| self.row(row))
                .collect()
        };
        parallel::reduce(0..self.values.len(), 8 * GRAIN, &piece, &|mut left: Vec<_>, right| {
            left.extend(right);
            left
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::{BUCKETS, Distribution, Floats, WeightedValues};

    #[test]
    fn the_edges_are_those_that_sorting_gives() {
        let shapes: [fn(f64) -> f64; 8] = [
            |uniform| uniform,
            |uniform| (40.0 * uniform).exp(),
            |uniform| (3.1 * (uniform - 0.5)).tan(),
            |uniform| (7.0 * uniform * uniform).floor(),
            |uniform| (uniform - 0.8).max(0.0),
            |uniform| if uniform < 0.99 { 5.0 } else { 500.0 * uniform - 492.0 },
            |uniform| {
                if (0.3..0.45).contains(&uniform) {
                    0.1
                } else if uniform > 0.9 {
                    f64::NAN
                } else {
                    uniform
                }
            },
            |uniform| (2.0 * uniform - 1.0) * f64::MAX,
        ];
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        for (case, shape) in shapes.iter().cycle().take(48).enumerate() {
            let values = Vec::from_iter((0..5 * BUCKETS).map(|_| shape(random.random())));
            let weights = Vec::from_iter(
                values.iter().map(|_| f64::from(random.random_range(0..4_u8).pow(3))),
            );
            let weights = (case % 3 == 0).then_some((Floats::Double(&weights), 27.0));
            let rows = WeightedValues { values: &values, weights, epsilon: f64::EPSILON };
            let sorted = (0..values.len()).filter_map(|row| rows.row(row));
            let sorted = Distribution::new(sorted, f64::EPSILON).unwrap();
            for count in [1, 2, random.random_range(3..20), random.random_range(20..256)] {
                assert_eq!(
                    rows.edges(Distribution::quantiles, count),
                    Some(sorted.quantiles(count)),
                    "{case} {count}"
                );
                if weights.is_none() {
                    assert_eq!(
                        rows.edges(Distribution::equal_widths, count),
                        Some(sorted.equal_widths(count)),
                        "{case}"
                    );
                }
            }
        }
    }
}
