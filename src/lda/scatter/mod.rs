//! The sufficient statistics of a discriminant: class counts, class means and the within-class scatter.
//!
//! Rows are summed by Welford's update in `accumulate`, or cross-tabulated if they are `sparse`, and two
//! scatters merge by Chan's formula. So chunks, threads and a database's `summary` all give one result.

// The reference lists the constructor first if its module comes first.
mod gather;

mod accumulate;
pub(super) mod class_mean;
pub(super) mod clustering;
mod recode;
mod sparse;
pub(super) mod summary;
pub(super) mod within;

use std::collections::BTreeMap;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use self::class_mean::ClassMean;
use self::clustering::Clustering;
use self::within::{MOST_ENTRIES, Within};
use crate::base::moments::Moments;
use crate::lda::input::schema::{ColumnChoice, Schema};

/// All that a discriminant needs from the rows: each class's count and mean, and
///
/// Sw = Σ (x − class mean)(x − class mean)ᵀ.
///
/// Chunks can be added, and other scatters merged, at any time, even with new classes. For n rows, p
/// features and K classes, memory is O((min(n, p) + K)·p): while rows are fewer than features, it keeps
/// their deviations in place of the p × p matrix. min(n, p)·p may be up to 4·10⁸.
/// [`Lda::from_scatter`](crate::Lda::from_scatter) fits a model to it.
///
/// ```
/// use condmean::{Features, Lda, Scatter, Shrinkage};
///
/// let mut scatter = Scatter::new();
/// scatter.push(Features::row_major(&[0.0, 1.0], 1), &["low", "low"])?;
/// scatter.push(Features::row_major(&[4.0, 5.0], 1), &["high", "high"])?;
/// assert!((scatter.within()[0] - 1.0).abs() + (scatter.between()[0] - 16.0).abs() < 1e-12);
/// assert_eq!(Lda::from_scatter(scatter, Shrinkage::WhenNeeded)?.predict_row(&[3.0])?, "high");
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias("partial_fit", "covariance"))]
pub struct Scatter<L> {
    pub(super) classes: BTreeMap<L, ClassMean>,
    pub(super) within: Within,
    pub(super) schema: Schema,
    /// Each feature's relative rounding error.
    pub(super) epsilons: Vec<f64>,
    /// The relative error of means that a database computed; 0 if there are none.
    pub(super) mean_error: f64,
    pub(super) row_count: u64,
    /// The number of clusters, if any rows came in clusters.
    pub(super) cluster_count: Option<usize>,
    /// How alike the rows of a cluster are, if all the rows came in one chunk.
    pub(super) clustering: Option<Clustering>,
    /// How the columns were chosen, if they were.
    pub(super) choice: Option<Arc<ColumnChoice>>,
    /// Each feature's moments over all the classes. They tell whether a merge would overflow,
    /// before it changes anything and without a visit to every class.
    totals: Vec<Moments>,
}

impl<L: PartialEq> PartialEq for Scatter<L> {
    fn eq(&self, other: &Self) -> bool {
        // The other fields follow from these.
        (&self.classes, &self.within, &self.schema, &self.epsilons, self.mean_error)
            == (&other.classes, &other.within, &other.schema, &other.epsilons, other.mean_error)
            && (self.cluster_count, &self.choice) == (other.cluster_count, &other.choice)
            && self.clustering == other.clustering
    }
}

impl<L> Default for Scatter<L> {
    fn default() -> Self {
        let within = Within::Matrix(DMatrix::zeros(0, 0));
        Self::from_parts(BTreeMap::new(), within, Schema::default(), Vec::new(), 0.0)
    }
}

impl<L> Scatter<L> {
    pub(super) fn from_parts(
        classes: BTreeMap<L, ClassMean>,
        within: Within,
        schema: Schema,
        epsilons: Vec<f64>,
        mean_error: f64,
    ) -> Self {
        let mut totals = vec![Moments::default(); schema.count];
        for ClassMean { count, anchor, offset } in classes.values() {
            for (total, (&anchor, &offset)) in totals.iter_mut().zip(anchor.iter().zip(offset)) {
                total.merge(Moments { weight: *count, anchor, offset, squares: 0.0 });
            }
        }
        for (total, own) in totals.iter_mut().zip(within.diagonal()) {
            total.squares += own;
        }
        let row_count = classes.values().map(|class| class.count as u64).sum();
        Self {
            classes,
            within,
            schema,
            epsilons,
            mean_error,
            row_count,
            cluster_count: None,
            clustering: None,
            choice: None,
            totals,
        }
    }

    /// The number of rows seen, each counted with its frequency.
    #[must_use]
    pub fn row_count(&self) -> u64 {
        self.row_count
    }

    /// The number of [clusters](crate::Features::clusters), if any rows came in clusters. Those of each
    /// chunk count as new ones, and so does each row of a chunk that has none.
    #[must_use]
    pub fn cluster_count(&self) -> Option<usize> {
        self.cluster_count
    }

    /// Each class's label and number of rows, sorted by label.
    pub fn class_sizes(&self) -> impl ExactSizeIterator<Item = (&L, u64)> {
        self.classes.iter().map(|(label, class)| (label, class.count as u64))
    }

    /// The class means: one row a class, sorted by label, and one column a feature.
    #[must_use]
    pub fn class_means(&self) -> DMatrix<f64> {
        let means = self.classes.values().flat_map(ClassMean::values);
        DMatrix::from_row_iterator(self.classes.len(), self.feature_count(), means)
    }

    /// The within-class scatter Sw. Divided by N − K, it is the pooled covariance.
    ///
    /// # Panics
    /// Above 20,000 features, where the matrix would take more than 3.2 GB.
    #[must_use]
    pub fn within(&self) -> DMatrix<f64> {
        self.assert_matrix_fits();
        self.within.to_matrix()
    }

    /// The between-class scatter, Sb = Σ nₖ·(mₖ − m)(mₖ − m)ᵀ. Sw + Sb is the total scatter.
    ///
    /// # Panics
    /// As [`within`](Self::within) does.
    #[must_use]
    pub fn between(&self) -> DMatrix<f64> {
        self.assert_matrix_fits();
        let deviations = weighted(self.centred_means().1, &self.counts());
        &deviations * deviations.transpose()
    }

    /// A failed allocation would end the whole process, and name no cause.
    fn assert_matrix_fits(&self) {
        let size = self.feature_count();
        assert!((size as f64).powi(2) <= MOST_ENTRIES, "a {size} × {size} matrix is too large");
    }

    pub(super) fn feature_count(&self) -> usize {
        self.schema.count
    }

    /// Whether F tests hold: the rows are independent, and the columns were named in advance.
    pub(super) fn is_testable(&self) -> bool {
        self.cluster_count.is_none() && self.choice.is_none()
    }

    /// What was measured of the clusters, if there are any. Failing that, each counts as one row.
    pub(super) fn clustering_or_worst(&self) -> Option<Clustering> {
        let size = self.row_count as f64 / self.cluster_count?.max(1) as f64;
        let worst =
            || Clustering { size, of_label: 1.0, of_features: vec![1.0; self.feature_count()] };
        Some(self.clustering.clone().unwrap_or_else(worst))
    }

    /// N − K.
    pub(super) fn degrees_of_freedom(&self) -> f64 {
        self.row_count as f64 - self.classes.len() as f64
    }

    /// The overall mean, and each class's mean minus it, one column a class.
    pub(super) fn centred_means(&self) -> (Vec<f64>, DMatrix<f64>) {
        let Some(first) = self.classes.values().next() else { return Default::default() };
        let classes = Vec::from_iter(self.classes.values());
        // Measured from one of the rows, a large common offset costs no digits.
        let mut deviations =
            DMatrix::from_fn(first.anchor.len(), classes.len(), |feature, class| {
                -classes[class].deviation(feature, first.anchor[feature])
            });
        let mean = &deviations * (DVector::from_vec(self.counts()) / self.row_count as f64);
        for mut class in deviations.column_iter_mut() {
            class -= &mean;
        }
        (mean.iter().zip(&first.anchor).map(|(mean, anchor)| mean + anchor).collect(), deviations)
    }

    /// The number of rows in each class.
    pub(super) fn counts(&self) -> Vec<f64> {
        self.classes.values().map(|class| class.count).collect()
    }

    /// Whether `other` has the same class sizes and, but for rounding, the same class means
    /// and the same spread in each feature.
    pub(super) fn has_rows_of<M>(&self, other: &Scatter<M>) -> bool {
        let spread = |within: &Within, at| (within.entry(at, at) / self.row_count as f64).sqrt();
        let is_same = |at: usize| {
            let own = spread(&self.within, at);
            let precision = self.epsilons[at].max(other.epsilons[at]) + self.mean_error;
            let slack = |class: &ClassMean| 1e-6 * own + 4.0 * precision * class.anchor[at].abs();
            let mut pairs = self.classes.values().zip(other.classes.values());
            let widest = self.classes.values().map(slack).fold(1e-3 * own, f64::max);
            (own - spread(&other.within, at)).abs() <= widest
                && pairs.all(|(ours, theirs)| {
                    let difference = (ours.anchor[at] - theirs.anchor[at])
                        + (ours.offset[at] - theirs.offset[at]);
                    difference.abs() <= slack(ours)
                })
        };
        self.class_sizes().map(|(_, size)| size).eq(other.class_sizes().map(|(_, size)| size))
            && (0..self.feature_count()).all(is_same)
    }
}

/// Multiplies each class's column by the square root of its count.
pub(super) fn weighted(mut columns: DMatrix<f64>, counts: &[f64]) -> DMatrix<f64> {
    for (mut column, count) in columns.column_iter_mut().zip(counts) {
        column *= count.sqrt();
    }
    columns
}
