//! Binary segmentation: where to cut an ordered axis, so that steps follow some curves best.

use std::ops::Range;

use super::division::Division;
use crate::explain::constants::FEWEST_IN_A_BIN;
use crate::explain::grid::Order;
use crate::explain::totals::{Totals, prefix_sums};

/// The least weight of a bin, among `row_count` rows of this `weight`. In a tiny table a quarter of
/// the rows will do.
pub(crate) fn least_weight(weight: f64, row_count: f64) -> f64 {
    // A bin of just the least weight passes, however its sum was rounded.
    (FEWEST_IN_A_BIN / row_count).min(0.25) * weight * (1.0 - 1e-9)
}

/// The first position above a cut, and the sum of squares that the cut explains.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    pub(crate) position: usize,
    pub(crate) gain: f64,
}

/// Σ w and Σ w·value over some positions.
#[derive(Clone, Copy, Default)]
struct Running {
    weight: f64,
    sum: f64,
}
crate::base::by_field!(Running: weight, sum);

/// Running totals along an axis. Its missing values, if it has any, come last and are always set apart.
pub(crate) struct Cutter {
    order: Order,
    /// For each curve, its weight and its sum below each position.
    curves: Vec<Vec<Running>>,
    /// The weight of all the curves below each position.
    below: Vec<f64>,
    least_weight: f64,
}

impl Cutter {
    pub(crate) fn new(curves: &[Totals], order: Order, row_count: f64) -> Self {
        let running = |curve: &Totals| {
            prefix_sums(curve.cells().map(|(weight, sum)| Running { weight, sum }))
        };
        let curves = Vec::from_iter(curves.iter().map(running));
        let weight_below =
            |position: usize| curves.iter().map(|curve| curve[position].weight).sum();
        let below: Vec<f64> = (0..=order.len()).map(weight_below).collect();
        let least_weight = least_weight(below[order.len()], row_count);
        Self { order, curves, below, least_weight }
    }

    /// The cut of the positions in `range` that gains most, of those that leave no bin too small.
    pub(crate) fn best_cut(&self, Range { start, end }: Range<usize>) -> Option<Cut> {
        let gain_at = |position: usize| {
            let gain = |curve: &Vec<Running>| {
                let lower = curve[position] - curve[start];
                let upper = curve[end] - curve[position];
                let contrast = lower.sum * upper.weight - upper.sum * lower.weight;
                let scale = lower.weight * upper.weight * (lower.weight + upper.weight);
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

    /// Ever more cuts, each the best that is left.
    pub(crate) fn best_first(&self) -> impl Iterator<Item = Cut> {
        let mut unsearched = Vec::new();
        let mut candidates = Vec::new();
        unsearched.push(0..self.order.points);
        std::iter::from_fn(move || {
            let candidate = |bin: Range<usize>| Some((self.best_cut(bin.clone())?, bin));
            candidates.extend(unsearched.drain(..).filter_map(candidate));
            let best = (0..candidates.len())
                .max_by(|&a, &b| candidates[a].0.gain.total_cmp(&candidates[b].0.gain))?;
            let (cut, bin) = candidates.swap_remove(best);
            unsearched.extend([bin.start..cut.position, cut.position..bin.end]);
            Some(cut)
        })
    }

    /// The bins that cuts at these `positions` make.
    pub(crate) fn division(&self, positions: impl IntoIterator<Item = usize>) -> Division {
        let missing =
            (self.order.has_missing && self.order.points > 0).then_some(self.order.points);
        let mut positions = Vec::from_iter(positions.into_iter().chain(missing));
        positions.sort_unstable();
        Division::at_cuts(&positions, self.order.len())
    }

    /// The fewest bins whose means miss the curves by a sum of squares of at most `slack`, beyond
    /// what bins of the least size must miss.
    pub(crate) fn fewest_bins(&self, slack: f64) -> Division {
        let cuts = Vec::from_iter(self.best_first());
        let mut lost = 0.0;
        let is_needed = |cut: &Cut| {
            lost += cut.gain;
            lost > slack
        };
        let needed = cuts.iter().rposition(is_needed).map_or(0, |last| last + 1);
        self.division(cuts[..needed].iter().map(|cut| cut.position))
    }
}
