//! The places at which a numeric column may be cut.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::real::narrow;
use crate::engine::GAP;
use crate::input::bins::Bins;
use crate::input::bins::fit::{Distribution, edge_between};
use crate::input::observations::Observations;
use crate::input::table::Numbers;

/// A place is a byte, and one value of the byte is the gap.
const MOST_PLACES: usize = GAP as usize;

/// A numeric column as ordered places. The response's values play no part in them.
pub(super) struct OrderedColumn<'a> {
    pub(super) numbers: &'a Numbers,
    /// Each row's place, or [`GAP`].
    pub(super) places: Arc<[u8]>,
    /// Where each place but the first begins.
    edges: Vec<f64>,
    /// The weight at each place, and at [`GAP`].
    weights: Vec<f64>,
}

impl<'a> OrderedColumn<'a> {
    pub(super) fn new(numbers: &'a Numbers, observations: &Observations<'_>) -> Self {
        let weight = |row: usize| observations.get(row).weight;
        let mut rows: Vec<(f64, f64)> = (0..observations.len())
            .map(|row| (numbers.values[row] + 0.0, weight(row)))
            .filter(|&(value, weight)| !value.is_nan() && weight > 0.0)
            .collect();
        rows.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));
        // The marks are found among the values as they are, so the edges need not be narrowed yet.
        let distribution = Distribution::new(rows.into_iter(), f64::EPSILON);
        let edges = distribution.map_or(vec![], |values| grid(&values, numbers.epsilon));

        let narrowed: Vec<f64> = edges.iter().map(|&edge| narrow(edge, numbers.epsilon)).collect();
        let place = |&value: &f64| match value.is_nan() {
            true => GAP,
            false => narrowed.partition_point(|&edge| edge <= value) as u8,
        };
        let places: Arc<[u8]> = numbers.values.iter().map(place).collect();
        let mut weights = vec![0.0; MOST_PLACES + 1];
        places
            .iter()
            .enumerate()
            .for_each(|(row, &place)| weights[usize::from(place)] += weight(row));
        Self { numbers, places, edges, weights }
    }

    pub(super) fn place_count(&self) -> usize {
        self.edges.len() + 1
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.weights[usize::from(GAP)] > 0.0
    }

    /// The cuts that come nearest to `parts` parts of equal weight.
    pub(super) fn even_cuts(&self, parts: usize) -> Vec<u8> {
        let weights = &self.weights[..self.place_count()];
        let total: f64 = weights.iter().sum();
        let (mut below, mut cuts) = (0.0, Vec::new());
        // A place belongs to the part that holds its middle. The margin keeps rounding from
        // deciding a tie.
        let mut last_part = None;
        for (place, weight) in weights.iter().enumerate() {
            let part = Some(((below + weight / 2.0) / total * parts as f64 - 1e-9) as usize);
            cuts.extend((place > 0 && part != last_part).then_some(place as u8));
            (below, last_part) = (below + weight, part);
        }
        cuts
    }

    /// The bins that begin at the rising `cuts`.
    pub(super) fn bins(&self, cuts: &[u8]) -> Result<Bins> {
        Bins::from_edges(&Vec::from_iter(cuts.iter().map(|&cut| self.edges[usize::from(cut) - 1])))
    }
}

/// The edges for a column's values.
///
/// Too many values are thinned both by rank and by size, so that a long tail keeps some places.
/// Each edge is then the roundest number from halfway to the last one to halfway to the next:
/// it reads well, and real thresholds tend to be round.
fn grid(distribution: &Distribution, epsilon: f64) -> Vec<f64> {
    let Distribution { values, weights, .. } = distribution;
    // The position of the first value above each edge.
    let mut marks: Vec<usize> = (1..values.len()).collect();
    if values.len() > MOST_PLACES {
        let by_rank = distribution.quantiles(MOST_PLACES.div_ceil(2));
        let by_size = distribution.equal_widths(MOST_PLACES.div_ceil(2));
        let edges = by_rank.iter().chain(&by_size);
        marks = edges.map(|&edge| values.partition_point(|&value| value < edge)).collect();
        marks.sort_unstable();
        marks.dedup();
    }
    debug_assert!(
        marks.len() < MOST_PLACES && marks.iter().all(|mark| (1..values.len()).contains(mark))
    );
    let common = weights.iter().sum::<f64>() / MOST_PLACES as f64;
    let edge = |(at, &mark): (usize, &usize)| {
        // An edge beside a common value, such as a mass of zeros, stays there.
        if weights[mark - 1] > common || weights[mark] > common {
            return edge_between(values[mark - 1], values[mark], epsilon);
        }
        let before = at.checked_sub(1).map_or(0, |at| marks[at]);
        let after = marks.get(at + 1).copied().unwrap_or(values.len());
        edge_between(values[before.midpoint(mark)], values[mark.midpoint(after)], epsilon)
    };
    marks.iter().enumerate().map(edge).collect()
}
