//! The independent units of a sample, which folds and resamples take whole.

use std::ops::Range;

use crate::input::observations::Observations;

/// The spread of fewer clusters than this is too uncertain to serve as a standard error. In
/// simulations, two standard errors of a cross-validated R² reach the truth in 93% of samples
/// of 10 clusters, which is near the nominal 95%. It is 90% with 8 clusters, 86% with 5 and 74%
/// with 3. For the mean of a class of equal clusters, those figures are 92%, 91%, 88% and 81%.
pub(crate) const FEWEST_CLUSTERS: usize = 10;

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
        let mut units = Self { observations, count: 0, firsts: vec![] };
        let rows = observations.len();
        if let Some(clusters) = observations.cluster_codes() {
            let firsts = (0..rows).map(|row| clusters.get(row) as u64).collect();
            return Self { count: clusters.levels as u64, firsts, ..units };
        }
        for row in 0..rows {
            units.firsts.push(units.count);
            units.count += units.length(row);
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
        if self.observations.has_units() { u64::from(weight > 0.0) } else { weight as u64 }
    }
}
