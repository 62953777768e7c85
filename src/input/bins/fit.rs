//! The edges of quantile and equal-width bins, from a column's weighted distribution.
//!
//! Quantile bins come from recursive bisection by weight, so that ties cost no bin. Each edge then
//! moves to the shortest decimal that divides the values in the same way.

use std::ops::Range;

use crate::base::real::{narrow, ordinal};
use crate::base::text::round;

/// Shares of weight that differ by less than this count as equal, so that rescaling the weights
/// moves no cut.
const TIE: f64 = 1e-10;

/// An edge may move to a shorter decimal by an average bin's width over this.
const SLACK_DIVISOR: f64 = 1e3;

/// A column's distinct values in increasing order, with the weight of each.
pub(crate) struct Distribution {
    pub(crate) values: Vec<f64>,
    pub(crate) weights: Vec<f64>,
    /// The precision that the values came with.
    epsilon: f64,
}

impl Distribution {
    /// From values in any order, each with its weight. NaN (missing) and weights of 0 are left out.
    pub(crate) fn new(pairs: impl Iterator<Item = (f64, f64)>, epsilon: f64) -> Option<Self> {
        let kept = pairs.filter(|&(value, weight)| !value.is_nan() && weight > 0.0);
        // Adding 0 turns −0 into 0.
        let mut pairs = Vec::from_iter(kept.map(|(value, weight)| (value + 0.0, weight)));
        if pairs.iter().all(|pair| pair.1 == pairs[0].1) {
            // Equal weights need not move, and integers sort about twice as fast as such pairs.
            let mut keys = Vec::from_iter(pairs.iter().map(|pair| ordinal(pair.0)));
            keys.sort_unstable();
            for (pair, key) in pairs.iter_mut().zip(keys) {
                pair.0 = f64::from_bits(key.unsigned_abs()).copysign(key as f64);
            }
        } else {
            pairs.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));
        }
        let mut values = Vec::new();
        let mut weights = Vec::new();
        for (value, weight) in pairs {
            match weights.last_mut() {
                Some(last) if values.last() == Some(&value) => *last += weight,
                _ => {
                    values.push(value);
                    weights.push(weight);
                }
            }
        }
        (!values.is_empty()).then_some(Self { values, weights, epsilon })
    }

    /// The edges of `count` bins of about equal weight, or of a bin for each value.
    pub(crate) fn quantiles(&self, count: usize) -> Vec<f64> {
        let count = count.min(self.values.len());
        let most = self.bin_weight(count);
        let mut below = vec![0.0];
        below.extend(self.weights.iter().scan(0.0, |sum, weight| {
            *sum += weight.min(most);
            Some(*sum)
        }));
        let mut cuts = Vec::new();
        divide(&below, 0..self.values.len(), count, &mut cuts);
        self.tidy(cuts.into_iter().map(|at| self.values[at]), count)
    }

    /// The edges of `count` bins of equal width.
    pub(crate) fn equal_widths(&self, count: usize) -> Vec<f64> {
        let values = &self.values;
        let last = self.values.len() - 1;
        let low = values[0];
        let high = values[last];
        let rounding = 2.0 * self.epsilon * low.abs().max(high.abs());
        let cuts = (1..count).map(|cut| {
            let fraction = cut as f64 / count as f64;
            let edge = low * (1.0 - fraction) + high * fraction;
            // A value within rounding of the edge is on it.
            let next = values[values[..last].partition_point(|&value| value < edge - rounding)];
            if next > low { next.min(edge) } else { edge }
        });
        self.tidy(cuts.filter(|&edge| low < edge && edge <= high), count)
    }

    /// The weight of a bin once each value that is heavier has had a bin to itself.
    ///
    /// Counting such a value as just one bin's worth leaves the other bins to the other
    /// values: 800 zeros and 200 distinct values in five bins give 800, 50, 50, 50 and 50.
    pub(super) fn bin_weight(&self, count: usize) -> f64 {
        let mut weights = self.weights.clone();
        let light = weights.len() - count;
        weights.select_nth_unstable_by(light, f64::total_cmp);
        weights[light..].sort_unstable_by(f64::total_cmp);
        let mut shared = weights[..light].iter().sum::<f64>();
        let mut result = 0.0;
        for (&weight, bins) in weights[light..].iter().zip(1_u32..) {
            shared += weight;
            if weight > shared / f64::from(bins) {
                break;
            }
            result = shared / f64::from(bins);
        }
        result
    }

    /// Moves each cut to the shortest nearby decimal that leaves the same values below it.
    fn tidy(&self, cuts: impl Iterator<Item = f64>, count: usize) -> Vec<f64> {
        let values = &self.values;
        let slack =
            (values[values.len() - 1] / SLACK_DIVISOR - values[0] / SLACK_DIVISOR) / count as f64;
        let values_below = |edge: f64| {
            let edge = narrow(edge, self.epsilon);
            values.partition_point(|&value| value < edge)
        };
        let shorten = |cut: f64| {
            let below = values_below(cut);
            let inside = cut.midpoint(values[below.saturating_sub(1)].max(cut - slack));
            decimals_near([cut, inside])
                .find(|&edge| (edge - cut).abs() <= slack && values_below(edge) == below)
                .unwrap_or(cut)
        };
        let mut edges: Vec<f64> = cuts.map(shorten).collect();
        edges.sort_unstable_by(f64::total_cmp);
        edges.dedup();
        edges
    }
}

/// Adds the cuts that make `bins` bins of the values in `range`, where `below[i]` is the
/// weight below value `i`. It cuts near the middle bin, and shares the bins out between the
/// two sides by their weight, so a tie that moves one cut costs no bin.
fn divide(below: &[f64], range: Range<usize>, bins: usize, cuts: &mut Vec<usize>) {
    let Range { start, end } = range;
    debug_assert!((1..=end - start).contains(&bins));
    if bins == 1 || bins == end - start {
        return cuts.extend(start + 1..start + bins);
    }
    let weight = below[end] - below[start];
    let target = below[start] + weight * ((bins / 2) as f64 / bins as f64);
    let mut cut = start + 1 + below[start + 1..end - 1].partition_point(|&sum| sum < target);
    if cut > start + 1 && target - below[cut - 1] <= below[cut] - target + TIE * weight {
        cut -= 1;
    }
    let share = (below[cut] - below[start]) / weight;
    let fewest = bins.saturating_sub(end - cut).max(1);
    let left =
        (((share - TIE) * bins as f64).round() as usize).clamp(fewest, (bins - 1).min(cut - start));
    divide(below, start..cut, left, cuts);
    cuts.push(cut);
    divide(below, cut..end, bins - left, cuts);
}

/// The shortest decimal edge that has `low` below it and `high` on or above it, for values
/// of precision `epsilon`.
pub(crate) fn edge_between(low: f64, high: f64, epsilon: f64) -> f64 {
    debug_assert!(low < high);
    let separates = |&edge: &f64| low < narrow(edge, epsilon) && narrow(edge, epsilon) <= high;
    std::iter::once(0.0)
        .chain(decimals_near([low.midpoint(high), high]))
        .find(separates)
        .unwrap_or(high)
}

/// Both numbers rounded to one digit, then to two, and so on.
fn decimals_near(numbers: [f64; 2]) -> impl Iterator<Item = f64> {
    (1..17).flat_map(move |digits| numbers.map(|number| round(number, digits)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Distribution, edge_between};

    proptest! {
        #![proptest_config(crate::base::seeded(64))]

        #[test]
        fn equal_weights_give_the_plain_sort(
            values in prop::collection::vec(prop_oneof![any::<f64>(), (-3..3).prop_map(f64::from)], 1..200),
        ) {
            let found = Distribution::new(values.iter().map(|&value| (value, 2.0)), f64::EPSILON).unwrap();
            let mut sorted = values.clone();
            sorted.sort_by(f64::total_cmp);
            let plain = sorted.chunk_by(|left, right| left == right).map(|run| (run[0], 2.0 * run.len() as f64));
            prop_assert_eq!((found.values, found.weights), plain.unzip::<_, _, Vec<_>, Vec<_>>());
        }
    }

    #[test]
    fn an_edge_between_neighbours_is_short_and_separates_them() {
        let cases = [(1.49, 1.5, 1.5), (2.0, 8.0, 5.0), (-0.3, 7.0, 0.0), (1234.0, 1377.0, 1300.0)];
        for (low, high, edge) in cases.into_iter().chain([(1.0, 1_f64.next_up(), 1_f64.next_up())])
        {
            assert_eq!(edge_between(low, high, f64::EPSILON), edge);
        }
        assert_eq!(edge_between(4.09_f32.into(), 4.1_f32.into(), f32::EPSILON.into()), 4.1);
    }
}
