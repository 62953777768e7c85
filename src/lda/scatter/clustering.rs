//! Intracluster correlations, and the effective sample size that they leave.
//!
//! Clusters of m rows multiply the variance of a difference of class means by Moulton's *design effect*,
//! 1 + (m − 1)·ρx·ρy, where ρx and ρy are the intracluster correlations of the feature and of the
//! label. If both are constant in each cluster, a cluster is worth one row. If either varies as freely
//! within the clusters as between them, every row counts.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::accumulate::number_classes;
use super::class_mean::ClassMean;
use super::within::Within;
use crate::base::gram::{BLOCK, LANES, PanelRow};
use crate::lda::input::features::Features;

/// The parts of the design effect.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Clustering {
    /// m: the size of a row's cluster, averaged over the rows.
    pub(crate) size: f64,
    /// ρy. It can exceed 1 where a small class has the large clusters.
    pub(crate) of_label: f64,
    /// ρx of each feature's deviations from the class means.
    pub(crate) of_features: Vec<f64>,
}

impl Clustering {
    /// Measures rows that have these class `means` and this scatter `within`, if they come in clusters.
    pub(crate) fn measure<L: Ord + Sync>(
        means: &BTreeMap<L, ClassMean>,
        within: &Within,
        features: &Features<'_>,
        labels: &[L],
    ) -> Option<Self> {
        let clusters = features.clusters.filter(|_| !means.is_empty())?;
        let rows: f64 = means.values().map(|mean| mean.count).sum();
        let class_count = means.len() as f64;
        let (labels, classes) = number_classes(labels);
        let means = Vec::from_iter(labels.into_iter().map(|label| means.get(label)));
        // A row's cluster, the mean of its class, and its frequency, unless that is 0.
        let present = |row: usize| {
            let count = Some(features.frequency(row)).filter(|&count| count > 0.0)?;
            Some((clusters.codes.get(row), means[classes[row] as usize]?, count))
        };

        // `alike` is Σ n²/(size of the class), over the counts n of each class in each cluster.
        let mut sizes = vec![0.0; clusters.class_count()];
        let mut alike = 0.0;
        let mut counts = HashMap::default();
        for (row, &class) in classes.iter().enumerate() {
            let Some((cluster, mean, count)) = present(row) else { continue };
            let before = counts.entry((cluster as u32, class)).or_insert(0.0);
            alike += count * (2.0 * *before + count) / mean.count;
            *before += count;
            sizes[cluster] += count;
        }

        let size = sizes.iter().map(|size| size * size).sum::<f64>() / rows;
        // The label's own design effect is 1 + (m − 1)·ρy.
        let of_label = ((alike - size) / (class_count - 1.0) - 1.0) / (size - 1.0);
        let of_label = if of_label.is_finite() { of_label.max(0.0) } else { 0.0 };
        let mut clustering = Self { size, of_label, of_features: Vec::new() };

        // ρx is the fraction of the variance in the clusters' variance component, in a one-way analysis of variance.
        let cluster_count = features.cluster_count()? as f64;
        let between_df = clustering.between_df(cluster_count, class_count);
        let typical_size = (rows - size * (cluster_count - between_df)) / between_df;
        let correlation = |between: f64, all: f64| {
            let inside = (all - between).max(0.0) / (rows - class_count - between_df);
            let shared = ((between / between_df - inside) / typical_size).max(0.0);
            let fraction = shared / (shared + inside);
            // Where the clusters are too few to tell, the worst is assumed.
            if typical_size > 0.0 && (0.0..1.0).contains(&fraction) { fraction } else { 1.0 }
        };
        let diagonal = within.diagonal();
        let mut lines = vec![PanelRow::default(); BLOCK];
        for (panel, diagonal) in diagonal.chunks(LANES).enumerate() {
            let mut totals = vec![[0.0; LANES]; sizes.len()];
            for start in (0..classes.len()).step_by(BLOCK) {
                let lines = &mut lines[..BLOCK.min(classes.len() - start)];
                features.read_panel(start, panel, lines);
                for (line, row) in lines.iter().zip(start..) {
                    let Some((cluster, mean, count)) = present(row) else { continue };
                    for (lane, total) in totals[cluster][..diagonal.len()].iter_mut().enumerate() {
                        *total += count * mean.deviation(panel * LANES + lane, line.0[lane]);
                    }
                }
            }
            for (lane, &all) in diagonal.iter().enumerate() {
                let filled = totals.iter().zip(&sizes).filter(|(_, size)| **size > 0.0);
                let between = filled.map(|(total, size)| total[lane] / size * total[lane]).sum();
                clustering.of_features.push(correlation(between, all));
            }
        }
        Some(clustering)
    }

    /// The degrees of freedom between clusters. The class means use up as many as they lie between them.
    fn between_df(&self, clusters: f64, classes: f64) -> f64 {
        (clusters - 1.0 - (classes - 1.0) * self.of_label.min(1.0)).max(0.0)
    }

    /// The design effect for a column whose ρx is `correlation`.
    pub(crate) fn design_effect(&self, correlation: f64) -> f64 {
        1.0 + (self.size - 1.0) * correlation * self.of_label
    }

    /// Satterthwaite's degrees of freedom for that design effect, which is itself uncertain as far as
    /// it rests on the spread of a few clusters' means.
    pub(crate) fn effect_df(&self, correlation: f64, clusters: f64, classes: f64) -> f64 {
        let from_means = self.of_label * (1.0 + (self.size - 1.0) * correlation);
        let fraction = (from_means / self.design_effect(correlation)).min(1.0);
        if fraction > 0.0 {
            self.between_df(clusters, classes) / (fraction * fraction)
        } else {
            f64::INFINITY
        }
    }
}
