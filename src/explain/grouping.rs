//! How a column varies between the clusters and within them.
//!
//! The effect that best predicts the rows of new clusters is that of a plain regression. But where
//! a column differs between the clusters only by chance, as a randomised dose does, those
//! differences add nothing to it but the clusters' noise. So a fit uses as much of them as is real.

use super::constants::BEYOND_CHANCE;
use super::grid::Grid;
use super::sample::Sample;
use super::totals::{Totals, cell_sums, centre, dot, scale, squares, sum_of, tabulate, times};
use crate::input::codes::Codes;
use crate::input::partition::Partition;

/// Without clusters, all is 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grouping {
    /// The fraction of the column's squares that lies between the clusters.
    pub(super) between: f64,
    /// The fraction of that which is more than chance would give.
    pub(super) reliability: f64,
    /// How many rows share a cluster's effect along this column. For a column that is constant in
    /// equal clusters it is their size, and for one that is balanced in each it is 0.
    pub(super) sharing: f64,
    /// Whether it is a field of a date, and so does not compete with the trend for a noise that wanders.
    pub(super) is_of_date: bool,
}

impl Grouping {
    pub(super) fn of_numbers(grid: &Grid, sample: &Sample) -> Self {
        let Some(clusters) = &sample.clusters else { return Self::default() };
        // A missing value counts as a position beyond the last.
        let mut positions = grid.codes.spread(&[&grid.positions[..], &[1.0]].concat());
        centre(&mut positions, &sample.weights);
        let Totals { weights, sums } = tabulate(clusters, &sample.weights, &positions);
        Self::new(squares(&positions, &sample.weights), weights, times(&sums, &sums), sample)
    }

    /// Also gives how common each level is: its number of rows, or with clusters the number of those that hold it.
    pub(super) fn of_factor(levels: &Partition, sample: &Sample) -> (Self, Vec<f64>) {
        let are_groups =
            |clusters: &&Codes| 1 < clusters.levels && (clusters.levels as f64) < sample.row_count;
        let Some(clusters) = sample.clusters.as_ref().filter(are_groups) else {
            return (Self::default(), sample.row_counts(&levels.codes));
        };
        let weights = cell_sums(clusters, &sample.weights);
        let mut shares = cell_sums(&levels.codes, &sample.weights);
        scale(&mut shares, 1.0 / sample.whole.weight);
        // Σ (weight of a level − its expected weight)² in each cluster, from the levels that it has.
        let same_level = dot(&shares, &shares);
        let mut imbalances = times(&weights, &weights);
        scale(&mut imbalances, same_level);
        let mut counts = vec![0.0; shares.len()];
        let cells = levels.refined_by(clusters);
        for (row, weight) in cells.first_rows().zip(cell_sums(&cells.codes, &sample.weights)) {
            let level = levels.codes.get(row);
            let cluster = clusters.get(row);
            imbalances[cluster] += weight * (weight - 2.0 * weights[cluster] * shares[level]);
            counts[level] += f64::from(weight > 0.0);
        }
        (Self::new(sample.whole.weight * (1.0 - same_level), weights, imbalances, sample), counts)
    }

    /// From a centred column's `total` squares, and each cluster's weight and squared sum. For a factor, those
    /// are summed over its indicators.
    ///
    /// The reliability is 1 − 1/F of a one-way analysis of variance, with a margin for F's own error.
    fn new(total: f64, weights: Vec<f64>, squared_sums: Vec<f64>, sample: &Sample) -> Self {
        let df_between = weights.len() as f64 - 1.0;
        let df_within = sample.row_count - weights.len() as f64;
        let sharing = sum_of(&squared_sums) / total * sample.row_count / sample.whole.weight;
        let between = (sum_of(&Totals { weights, sums: squared_sums }.means()) / total).min(1.0);
        if !(df_between > 0.0 && df_within > 0.0 && between > 0.0 && total > 0.0) {
            return Self::default();
        }
        let f = between / df_between / ((1.0 - between) / df_within);
        let chance = 1.0 + BEYOND_CHANCE * (2.0 / df_between + 2.0 / df_within).sqrt();
        Self { between, reliability: (1.0 - chance / f).max(0.0), sharing, ..Self::default() }
    }
}
