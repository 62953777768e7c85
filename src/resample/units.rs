//! What a sample is made of: the things that a fold or a resample takes whole.

use std::ops::Range;

use crate::input::observations::Observations;

/// The spread of fewer clusters than this is too uncertain to serve as a standard error.
const FEWEST_CLUSTERS: usize = 10;

/// The independent units of a response, numbered in the order of the rows: its clusters, its rows
/// with their sampling weights, or else each count of each row. A row of no weight is in none.
pub(crate) struct SamplingUnits<'a> {
    pub(crate) observations: Observations<'a>,
    pub(crate) count: u64,
    /// Each row's first unit.
    firsts: Vec<u64>,
}

impl<'a> SamplingUnits<'a> {
    pub(crate) fn new(observations: Observations<'a>) -> Self {
        let mut units = Self { observations, count: 0, firsts: Vec::new() };
        let mut of_cluster = vec![None; observations.clusters.map_or(0, |all| all.class_count())];
        for row in 0..observations.len() {
            let (next, length) = (units.count, units.length(row));
            let first = match observations.clusters {
                Some(clusters) if length > 0 => {
                    *of_cluster[clusters.codes.get(row)].get_or_insert(next)
                }
                _ => next,
            };
            units.firsts.push(first);
            units.count = next.max(first + length);
        }
        units
    }

    /// The number of clusters that have weight, if the units are clusters.
    pub(crate) fn cluster_count(&self) -> Option<usize> {
        self.observations.clusters.map(|_| self.count as usize)
    }

    /// Whether the units are enough for their spread to give a standard error.
    pub(crate) fn give_standard_errors(&self) -> bool {
        self.cluster_count().is_none_or(|count| count >= FEWEST_CLUSTERS)
    }

    /// The units that `row` belongs to or is made of.
    #[inline]
    pub(crate) fn of_row(&self, row: usize) -> Range<u64> {
        self.firsts[row]..self.firsts[row] + self.length(row)
    }

    #[inline]
    fn length(&self, row: usize) -> u64 {
        let weight = self.observations.get(row).weight;
        if self.observations.has_groups() { u64::from(weight > 0.0) } else { weight as u64 }
    }
}
