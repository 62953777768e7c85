//! The independent units of a response: its clusters, or its rows with their sampling weights.

use super::codes::Codes;
use super::observations::Observations;

impl Observations<'_> {
    /// Each row's cluster. The clusters that have weight are numbered in order of first appearance,
    /// and `levels` counts them. The code of a row of no weight means nothing.
    pub(crate) fn cluster_codes(&self) -> Option<Codes> {
        let codes = &self.clusters?.codes;
        if !self.has_empty_rows() {
            return Some(codes.clone());
        }
        let (mut numbers, mut count) = (vec![None; codes.levels], 0);
        for row in (0..self.len()).filter(|&row| self.get(row).weight > 0.0) {
            let number = &mut numbers[codes.get(row)];
            if number.is_none() {
                *number = Some(count);
                count += 1;
            }
        }
        let renumbered = (0..self.len()).map(|row| numbers[codes.get(row)].unwrap_or(0));
        Some(Codes::new(renumbered, count as usize))
    }
}
