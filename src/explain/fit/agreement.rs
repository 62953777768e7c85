//! Whether the independent units bear out an effect that is fitted without them.
//!
//! A unit's agreement is its residual times its shift in such a fit. Under no effect the agreements
//! have mean 0, whatever the shape of the noise and however the rows of a cluster go together. So
//! their t statistic is a test that trusts none of the likelihood's assumptions. If k outliers make
//! up their sum, it is at most about √k.

use super::component::Component;
use super::estimate::dot;
use super::residuals::{Residuals, Stratum, tabulate};
use crate::input::codes::{Codes, with_codes};
use crate::resample::units::FEWEST_CLUSTERS;

/// Clusters are left out in this many folds, since each takes a fit of its own.
const FOLDS: usize = 10;

/// The t statistic of the agreements. An effect within a few clusters is judged by their rows.
pub(super) fn agreement(offer: &Component<'_>, residuals: &Residuals<'_>) -> f64 {
    let are_enough = residuals.cluster_count() >= FEWEST_CLUSTERS;
    let Agreements { count, sum, squares } = match residuals.sample.clusters {
        Some(clusters) if are_enough || offer.stratum == Stratum::Between => {
            of_clusters(offer, residuals, clusters)
        }
        _ => of_rows(offer, residuals),
    };
    sum / ((squares - sum * sum / count).max(0.0) * count / (count - 1.0)).sqrt()
}

#[derive(Default)]
struct Agreements {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Agreements {
    /// Adds `count` units whose agreements have this `mean` and `variance`.
    #[inline]
    fn add(&mut self, count: f64, mean: f64, variance: f64) {
        self.count += count;
        self.sum += count * mean;
        self.squares += count * (mean * mean + variance);
    }
}

/// A row's shift without it follows from its leverage h: it is (shift − h·residual) / (1 − h).
fn of_rows(offer: &Component<'_>, residuals: &Residuals<'_>) -> Agreements {
    let ((weights, values), sample) = (residuals.rows(offer.stratum), residuals.sample);
    let mut all = Agreements::default();
    with_codes!(offer.cell_of_row, cells => for (row, &cell) in cells.iter().enumerate() {
        // A sampled row is one unit. Any other is as many units of weight 1 as its count.
        let size = if sample.is_sampled { weights[row] } else { 1.0 };
        let (shift, leverage) = (offer.estimate.shifts[cell as usize], size * offer.estimate.leverages[cell as usize]);
        let (residual, variance) = (values[row], sample.inner_variances.get(row).unwrap_or(&0.0));
        // A row that all but fits itself must not drown the others by a rounding error.
        let scale = size / (1.0 - leverage).max(0.01);
        let mean = scale * (residual * shift - leverage * (residual * residual + variance));
        all.add(sample.row_count(weights[row]), mean, variance * (scale * shift).powi(2));
    });
    all
}

/// Each cluster counts by the mean over its rows, so that a large one cannot drown the others.
fn of_clusters(offer: &Component<'_>, residuals: &Residuals<'_>, clusters: &Codes) -> Agreements {
    let ((weights, values), cells) = (residuals.rows(offer.stratum), &offer.cell_of_row);
    let sizes = tabulate(clusters, weights, values).weights;
    let present = Vec::from_iter((0..sizes.len()).filter(|&cluster| sizes[cluster] > 0.0));
    let mut fold_of = vec![None; sizes.len()];
    present.iter().enumerate().for_each(|(at, &cluster)| fold_of[cluster] = Some(at % FOLDS));

    let mut sums = vec![0.0; sizes.len()];
    for fold in 0..FOLDS.min(present.len()) {
        let is_left_out = |row: &usize| fold_of[clusters.get(*row)] == Some(fold);
        let (left_out, mut others) =
            (Vec::from_iter((0..values.len()).filter(is_left_out)), weights.to_vec());
        left_out.iter().for_each(|&row| others[row] = 0.0);
        let mut totals = tabulate(cells, &others, values);
        let mean = dot(&others, values) / totals.weight();
        totals.centre();
        let shifts = offer.smoother.estimate(&totals, residuals.resolution()).shifts;
        for row in left_out {
            sums[clusters.get(row)] += weights[row] * (values[row] - mean) * shifts[cells.get(row)];
        }
    }
    let mut all = Agreements::default();
    present.into_iter().for_each(|cluster| all.add(1.0, sums[cluster] / sizes[cluster], 0.0));
    all
}
