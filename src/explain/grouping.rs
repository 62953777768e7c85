//! How a column varies between the clusters and within them.
//!
//! The effect that best predicts the rows of new clusters is that of a plain regression. But where
//! a column differs between the clusters only by chance, as a randomised dose does, those
//! differences add nothing to it but the clusters' noise. So a fit uses as much of them as is real.

use super::constants::BEYOND_CHANCE;
use super::grid::Grid;
use super::sample::Sample;
use crate::input::partition::Partition;

/// Without clusters, all is 0.
#[derive(Default)]
pub(crate) struct Grouping {
    /// The fraction of the column's squares that lies between the clusters.
    pub(super) between: f64,
    /// The fraction of that which is more than chance would give.
    pub(super) reliability: f64,
    /// How many rows share a cluster's effect along this column. For a column that is constant in
    /// equal clusters it is their size, and for one that is balanced in each it is 0.
    pub(super) sharing: f64,
    /// For a factor, the number of clusters that hold each, if there are several and some rows share one.
    pub(super) clusters_of_levels: Option<Vec<f64>>,
    /// Whether it is a field of a date, and so does not compete with the trend for a noise that wanders.
    pub(super) is_of_date: bool,
}

/// A column's weighted sums of squares, or for a factor those of their indicators.
#[derive(Default)]
struct Squares {
    total: f64,
    between: f64,
    /// Each cluster's share of `between`, times its weight.
    by_weight: f64,
}

impl Grouping {
    pub(super) fn of_numbers(grid: &Grid, sample: &Sample) -> Self {
        let Some(clusters) = &sample.clusters else { return Self::default() };
        // A missing value counts as a position beyond the last.
        let position = |row: usize| grid.positions.get(grid.codes.get(row)).map_or(1.0, |&at| at);
        let rows = || sample.weights.iter().enumerate();
        let mean = rows().map(|(row, w)| w * position(row)).sum::<f64>() / sample.whole.weight;
        let mut squares = Squares::default();
        let mut sums = vec![0.0; clusters.levels];
        for (row, weight) in rows() {
            sums[clusters.get(row)] += weight * (position(row) - mean);
            squares.total += weight * (position(row) - mean).powi(2);
        }
        for (sum, weight) in sums.iter().zip(&sample.cluster_weights) {
            squares.between += sum * sum / weight;
            squares.by_weight += sum * sum;
        }
        Self::new(&squares, clusters.levels as f64, sample)
    }

    pub(super) fn of_factor(levels: &Partition, sample: &Sample) -> Self {
        let Some(clusters) = &sample.clusters else { return Self::default() };
        let cells = levels.refined_by(clusters);
        let mut of_cells = vec![0.0; cells.class_count()];
        let mut shares = vec![0.0; levels.class_count()];
        for (row, weight) in sample.weights.iter().enumerate() {
            of_cells[cells.codes.get(row)] += weight;
            shares[levels.codes.get(row)] += weight / sample.whole.weight;
        }
        // Σ (weight of a level − its expected weight)² in each cluster, from the levels that it has.
        let weights = &sample.cluster_weights;
        let same_level = shares.iter().map(|p| p * p).sum::<f64>();
        let mut imbalances =
            Vec::from_iter(weights.iter().map(|weight| weight * weight * same_level));
        let mut counts = vec![0.0; levels.class_count()];
        for (row, weight) in cells.first_rows().zip(of_cells).filter(|&(_, weight)| weight > 0.0) {
            let level = levels.codes.get(row);
            let cluster = clusters.get(row);
            imbalances[cluster] += weight * (weight - 2.0 * weights[cluster] * shares[level]);
            counts[level] += 1.0;
        }
        let squares = Squares {
            total: sample.whole.weight * (1.0 - same_level),
            between: imbalances.iter().zip(weights).map(|(sum, weight)| sum / weight).sum(),
            by_weight: imbalances.iter().sum(),
        };
        let are_groups = 1 < clusters.levels && (clusters.levels as f64) < sample.row_count;
        Self {
            clusters_of_levels: are_groups.then_some(counts),
            ..Self::new(&squares, clusters.levels as f64, sample)
        }
    }

    /// The reliability is 1 − 1/F of a one-way analysis of variance, with a margin for F's own error.
    fn new(squares: &Squares, clusters: f64, sample: &Sample) -> Self {
        let df_between = clusters - 1.0;
        let df_within = sample.row_count - clusters;
        if !(df_between > 0.0 && df_within > 0.0 && squares.between > 0.0 && squares.total > 0.0) {
            return Self::default();
        }
        let between = (squares.between / squares.total).min(1.0);
        let f = between / df_between / ((1.0 - between) / df_within);
        let chance = 1.0 + BEYOND_CHANCE * (2.0 / df_between + 2.0 / df_within).sqrt();
        Self {
            between,
            reliability: (1.0 - chance / f).max(0.0),
            sharing: squares.by_weight / squares.total * sample.row_count / sample.whole.weight,
            ..Self::default()
        }
    }
}
