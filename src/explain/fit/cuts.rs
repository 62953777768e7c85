//! Binary segmentation: where to cut an ordered axis, so that steps follow some curves best.

use std::ops::Range;

use crate::explain::constants::FEWEST_IN_A_BIN;
use crate::explain::totals::{Totals, add_times, prefix_sums};
use crate::input::codes::Codes;

/// The least weight of a bin, among `row_count` rows of this `weight`. In a tiny table a quarter of
/// the rows will do.
pub(crate) fn least_weight(weight: f64, row_count: f64) -> f64 {
    // A bin of just the least weight passes, however its sum was rounded.
    (FEWEST_IN_A_BIN / row_count).min(0.25) * weight * (1.0 - 1e-9)
}

/// The first position above a cut, and the sum of squares that the cut explains.
pub(crate) struct Cut {
    pub(crate) position: usize,
    pub(crate) gain: f64,
}

/// Running totals along an axis. Its missing values, if it has any, come last and are always set apart.
pub(crate) struct Cutter {
    /// The number of positions without the missing one.
    points: usize,
    /// For each curve, its weight and its sum below each position.
    curves: Vec<Totals>,
    /// The weight of all the curves below each position.
    below: Vec<f64>,
    least_weight: f64,
}

impl Cutter {
    pub(crate) fn new(curves: &[Totals], points: usize, row_count: f64) -> Self {
        let positions = curves[0].weights.len();
        let mut below = vec![0.0; positions + 1];
        let running = |curve: &Totals| {
            let [weights, sums] =
                [&curve.weights, &curve.sums].map(|all| prefix_sums(all.iter().copied()));
            add_times(&mut below, 1.0, &weights);
            Totals { weights, sums }
        };
        let curves = curves.iter().map(running).collect();
        let least_weight = least_weight(below[positions], row_count);
        Self { points, curves, below, least_weight }
    }

    /// The cut of the positions in `range` that gains most, of those that leave no bin too small.
    pub(crate) fn best_cut(&self, Range { start, end }: Range<usize>) -> Option<Cut> {
        let gain_at = |position: usize| {
            let gain = |Totals { weights, sums }: &Totals| {
                let lower = weights[position] - weights[start];
                let upper = weights[end] - weights[position];
                let contrast =
                    (sums[position] - sums[start]) * upper - (sums[end] - sums[position]) * lower;
                let scale = lower * upper * (lower + upper);
                if scale > 0.0 { contrast * contrast / scale } else { 0.0 }
            };
            Cut { position, gain: self.curves.iter().map(gain).sum() }
        };
        let is_large =
            |low: usize, high: usize| self.below[high] - self.below[low] >= self.least_weight;
        let allowed = (start + 1..end).filter(|&at| is_large(start, at) && is_large(at, end));
        // Rounding must not decide between equal gains.
        allowed
            .map(gain_at)
            .reduce(|best, cut| if cut.gain > best.gain * (1.0 + 1e-9) { cut } else { best })
    }

    /// The bins that cuts at these rising `positions` make.
    pub(crate) fn division(&self, positions: &[usize]) -> Codes {
        let mut bin = 0;
        let next = |position: usize| {
            let is_missing = position == self.points && position > 0;
            bin += usize::from(positions.get(bin) == Some(&position) || is_missing);
            bin as u32
        };
        let bins = Vec::from_iter((0..self.below.len() - 1).map(next));
        Codes::new(bins.into_iter(), bin + 1)
    }

    /// The fewest bins whose means miss the curves by a sum of squares of at most `slack`, beyond
    /// what bins of the least size must miss. Each cut is the best that is left.
    pub(crate) fn fewest_bins(&self, slack: f64) -> Codes {
        let candidate = |bin: Range<usize>| Some((self.best_cut(bin.clone())?, bin));
        let mut candidates = Vec::from_iter(candidate(0..self.points));
        let mut cuts = Vec::new();
        while let Some((cut, bin)) = candidates.pop() {
            candidates.extend(candidate(bin.start..cut.position));
            candidates.extend(candidate(cut.position..bin.end));
            cuts.push(cut);
            candidates.sort_by(|left, right| left.0.gain.total_cmp(&right.0.gain));
        }
        let mut lost = 0.0;
        let is_needless = |cut: &&Cut| {
            lost += cut.gain;
            lost <= slack
        };
        let mut needed =
            Vec::from_iter(cuts.iter().rev().skip_while(is_needless).map(|cut| cut.position));
        needed.sort_unstable();
        self.division(&needed)
    }
}
