//! The independent units of a response: its clusters, or its rows with their sampling weights.

use super::codes::Codes;
use super::observations::Observations;
use super::partition::Partition;

impl Observations<'_> {
    /// Each row's cluster. The clusters that have weight are numbered in order of first appearance,
    /// and `levels` counts them. The code of a row of no weight means nothing.
    pub(crate) fn cluster_codes(&self) -> Option<Codes> {
        let codes = &self.clusters?.codes;
        if !self.has_empty_rows() {
            return Some(codes.clone());
        }
        // A row of no weight borrows the cluster of the first row that has some.
        let has_weight = |row: usize| self.get(row).weight > 0.0;
        let first = (0..self.len()).position(has_weight).unwrap_or(0);
        let keys =
            (0..self.len()).map(|row| codes.get(if has_weight(row) { row } else { first }) as u32);
        Some(Partition::from_codes(Codes::new(keys, codes.levels)).codes)
    }
}
