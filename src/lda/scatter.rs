//! The first layer: class means and the pooled within-class scatter.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;

use super::accumulate::accumulate;
use super::block::{BLOCK, add_outer_products};
use super::features::{Features, Schema, check_columns, name_of};
use crate::base::parallel;
use crate::base::real::Floats;
use crate::error::{Error, Result, check_length, check_limit};
use crate::input::response::{MOST_FREQUENCY, check_frequencies};

/// All that a discriminant needs from the rows: each class's count and mean, and
///
/// Sw = Σ (x − class mean)(x − class mean)ᵀ.
///
/// It takes chunks, merges, and meets new classes at any time. Memory is O(p² + K·p) for p
/// features and K classes. [`Lda::from_scatter`](crate::Lda::from_scatter) solves it.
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
#[derive(Clone, Debug, PartialEq)]
pub struct Scatter<L> {
    pub(super) classes: BTreeMap<L, Centre>,
    /// Only the lower triangle counts.
    pub(super) within: DMatrix<f64>,
    pub(super) names: Option<Vec<String>>,
    /// Each feature's relative rounding error.
    pub(super) epsilons: Vec<f64>,
    /// The relative error of means that an engine computed; 0 if there are none.
    pub(super) mean_error: f64,
    pub(super) row_count: u64,
}

/// A class's count and mean. The mean is `anchor + offset`, where the anchor is one of its
/// rows, so a large common offset costs no digits and a constant feature is exact.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Centre {
    pub(super) count: f64,
    pub(super) anchor: Vec<f64>,
    pub(super) offset: Vec<f64>,
}

impl Centre {
    fn new(count: f64, mean: &[f64]) -> Self {
        Self { count, anchor: mean.to_vec(), offset: vec![0.0; mean.len()] }
    }

    /// Takes in `other`, and returns the vector whose outer product this adds to the scatter.
    fn absorb(&mut self, other: Self) -> Vec<f64> {
        let fraction = other.count / (self.count + other.count);
        let scale = (self.count * fraction).sqrt();
        self.count += other.count;
        let mut vector = other.anchor;
        for (at, value) in vector.iter_mut().enumerate() {
            let gap = (*value - self.anchor[at]) + (other.offset[at] - self.offset[at]);
            self.offset[at] += gap * fraction;
            *value = gap * scale;
        }
        vector
    }

    /// The mean minus `origin`.
    pub(super) fn minus<'a>(&'a self, origin: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        let parts = self.anchor.iter().zip(&self.offset);
        parts.zip(origin).map(|((anchor, offset), origin)| (anchor - origin) + offset)
    }
}

impl<L> Default for Scatter<L> {
    fn default() -> Self {
        Self::empty(0)
    }
}

impl<L> Scatter<L> {
    /// An empty scatter. The first chunk fixes its features.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn empty(features: usize) -> Self {
        Self {
            classes: BTreeMap::new(),
            within: DMatrix::zeros(features, features),
            names: None,
            epsilons: vec![f64::EPSILON; features],
            mean_error: 0.0,
            row_count: 0,
        }
    }

    /// The number of rows seen, each counted with its frequency.
    #[must_use]
    pub fn row_count(&self) -> u64 {
        self.row_count
    }

    /// Each class's label and number of rows, sorted by label.
    pub fn class_sizes(&self) -> impl ExactSizeIterator<Item = (&L, u64)> {
        self.classes.iter().map(|(label, centre)| (label, centre.count as u64))
    }

    /// The class means: one row a class, sorted by label, and one column a feature.
    #[must_use]
    pub fn class_means(&self) -> DMatrix<f64> {
        let zero = vec![0.0; self.feature_count()];
        let means = self.classes.values().flat_map(|centre| centre.minus(&zero));
        DMatrix::from_row_iterator(self.classes.len(), zero.len(), means)
    }

    /// The within-class scatter Sw. Divided by N − K, it is the pooled covariance.
    #[must_use]
    pub fn within(&self) -> DMatrix<f64> {
        let mut within = self.within.clone();
        within.fill_upper_triangle_with_lower_triangle();
        within
    }

    /// The between-class scatter, Sb = Σ nₖ·(mₖ − m)(mₖ − m)ᵀ. Sw + Sb is the total scatter.
    #[must_use]
    pub fn between(&self) -> DMatrix<f64> {
        let deviations = self.weighted(self.centred_means().1);
        &deviations * deviations.transpose()
    }

    pub(super) fn feature_count(&self) -> usize {
        self.within.nrows()
    }

    /// N − K.
    pub(super) fn degrees_of_freedom(&self) -> f64 {
        self.row_count as f64 - self.classes.len() as f64
    }

    /// The overall mean, and each class's mean minus it, one column a class.
    pub(super) fn centred_means(&self) -> (Vec<f64>, DMatrix<f64>) {
        let Some(first) = self.classes.values().next() else { return Default::default() };
        let means = self.classes.values().flat_map(|centre| centre.minus(&first.anchor));
        let mut deviations = DMatrix::from_iterator(first.anchor.len(), self.classes.len(), means);
        let mut mean = nalgebra::DVector::zeros(first.anchor.len());
        for (column, centre) in deviations.column_iter().zip(self.classes.values()) {
            mean.axpy(centre.count / self.row_count as f64, &column, 1.0);
        }
        deviations.column_iter_mut().for_each(|mut column| column -= &mean);
        (
            first.anchor.iter().zip(&mean).map(|(anchor, offset)| anchor + offset).collect(),
            deviations,
        )
    }

    /// Multiplies each class's column by the root of its count.
    pub(super) fn weighted(&self, mut columns: DMatrix<f64>) -> DMatrix<f64> {
        for (mut column, centre) in columns.column_iter_mut().zip(self.classes.values()) {
            column *= centre.count.sqrt();
        }
        columns
    }

    pub(super) fn schema(&self) -> Schema<'_> {
        Schema { count: self.feature_count(), names: self.names.as_deref() }
    }

    /// Whether `other` has the same class sizes and, but for rounding, the same class means.
    pub(super) fn has_classes_of<M>(&self, other: &Scatter<M>) -> bool {
        let spread = |at: usize| (self.within[(at, at)] / self.row_count as f64).sqrt();
        let is_same = |(ours, theirs): (&Centre, &Centre)| {
            let mut gaps = ours.minus(&theirs.anchor).zip(&theirs.offset).enumerate();
            ours.count == theirs.count
                && gaps.all(|(at, (gap, offset))| {
                    (gap - offset).abs() <= 1e-6 * (spread(at) + ours.anchor[at].abs())
                })
        };
        self.classes.len() == other.classes.len()
            && self.classes.values().zip(other.classes.values()).all(is_same)
    }

    /// A feature whose mean or scatter is not finite.
    pub(super) fn overflowed_feature(&self) -> Option<usize> {
        let in_means =
            |centre: &Centre| centre.minus(&centre.anchor).position(|gap| !gap.is_finite());
        let in_scatter = (0..self.feature_count()).find(|&at| !self.within[(at, at)].is_finite());
        in_scatter.or_else(|| self.classes.values().find_map(in_means))
    }
}

impl<L: Ord> Scatter<L> {
    /// Adds a chunk of rows with their labels. An empty chunk changes nothing.
    ///
    /// # Errors
    /// Invalid [`Features`], labels of another length, features other than the first
    /// chunk's, or a scatter that overflows. After an error the scatter is unchanged.
    pub fn push<'a>(&mut self, features: impl Into<Features<'a>>, labels: &[L]) -> Result<()>
    where
        L: Clone + Sync,
    {
        let features = features.into();
        check_length("labels", labels.len(), features.validate()?)?;
        self.push_counted(&features, labels, |row| features.frequency(row))
    }

    pub(super) fn push_counted(
        &mut self,
        features: &Features<'_>,
        labels: &[L],
        count: impl Fn(usize) -> f64 + Sync,
    ) -> Result<()>
    where
        L: Clone + Sync,
    {
        let piece = |rows| accumulate(features, labels, rows, &count);
        let merge = |left: Result<Scatter<_>>, right: Result<_>| {
            let mut left = left?;
            left.absorb(right?);
            Ok(left)
        };
        // A piece must be long enough to pay for its own means, of which a glance tells the number.
        let glance: BTreeSet<&L> = labels.iter().step_by(997).take(1024).collect();
        let grain = (glance.len() * BLOCK).min(labels.len().div_ceil(2)).max(64 * BLOCK);
        let Scatter { classes, within, row_count, .. } =
            parallel::reduce(0..labels.len(), grain, &piece, &merge)?;
        let classes = classes.into_iter().map(|(label, centre)| (label.clone(), centre)).collect();
        let (names, epsilons) = (features.names.clone(), features.epsilons.clone());
        self.merge(Self { classes, within, names, epsilons, mean_error: 0.0, row_count })
    }

    /// Adds rows of one class that an engine has summarised: their `count`, the `avg` of
    /// each feature, and the p × p `covar_pop` of each pair, row after row. A class may come
    /// more than once. Means are passed as one row of [`Features`], so they can carry names.
    ///
    /// # Errors
    /// A count that is not whole, more than one row of means, covariances that no rows
    /// could have, or as for [`push`](Self::push).
    ///
    /// ```
    /// use condmean::{Features, Scatter};
    ///
    /// let mut scatter = Scatter::new();
    /// scatter.push_summary("low", 2.0, Features::row_major(&[0.5], 1), &[0.25])?;
    /// scatter.push_summary("high", 2.0, Features::row_major(&[4.5], 1), &[0.25])?;
    /// assert!((scatter.within()[0] - 1.0).abs() + (scatter.between()[0] - 16.0).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn push_summary<'a>(
        &mut self,
        label: L,
        count: f64,
        means: impl Into<Features<'a>>,
        covariances: &[f64],
    ) -> Result<()> {
        let means = means.into();
        check_length("means", means.validate()?, 1)?;
        check_frequencies(Floats::Double(&[count]), 1)?;
        let size = means.column_count();
        let mean = means.checked_rows(0..1)?;
        if covariances.len() != size * size {
            let reason = format!("{} given for {size} × {size} pairs", covariances.len());
            return Err(Error::invalid("covariances", reason));
        }
        let covariances = DMatrix::from_column_slice(size, size, covariances);
        check_covariances(&covariances, count > 1.0)?;
        self.merge(Self {
            classes: (count > 0.0)
                .then(|| (label, Centre::new(count, &mean)))
                .into_iter()
                .collect(),
            within: covariances * count,
            names: means.names,
            epsilons: means.epsilons,
            // An engine's plain sum can lose this much, which must not pass for a difference.
            mean_error: (f64::EPSILON * count / 4.0).min(1e-9),
            row_count: count as u64,
        })
    }

    /// Adds everything that `other` has seen, such as another thread's or machine's rows.
    ///
    /// # Errors
    /// The features differ.
    ///
    /// ```
    /// use condmean::{Features, Scatter};
    ///
    /// let [mut first, mut second] = [Scatter::new(), Scatter::new()];
    /// first.push(Features::row_major(&[1.0], 1), &["a"])?;
    /// second.push(Features::row_major(&[3.0], 1), &["a"])?;
    /// first.merge(second)?;
    /// assert_eq!((first.class_means()[(0, 0)], first.row_count()), (2.0, 2));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if other.classes.is_empty() {
            return Ok(());
        }
        if let Some(feature) = other.overflowed_feature() {
            return Err(Error::variance_overflow(&name_of(&other.names, feature)));
        }
        if self.classes.is_empty() {
            *self = other;
            return Ok(());
        }
        self.schema().check(other.schema())?;
        check_limit(
            "rows in the frequencies",
            (self.row_count + other.row_count) as f64,
            MOST_FREQUENCY,
        )?;
        self.absorb(other);
        Ok(())
    }

    fn absorb(&mut self, other: Self) {
        let mut vectors = Vec::new();
        for (label, centre) in other.classes {
            match self.classes.entry(label) {
                Entry::Vacant(entry) => _ = entry.insert(centre),
                Entry::Occupied(mut entry) => vectors.extend(entry.get_mut().absorb(centre)),
            }
        }
        self.within += other.within;
        add_outer_products(&mut self.within, 0, &vectors, 1.0);
        self.names = self.names.take().or(other.names);
        self.epsilons
            .iter_mut()
            .zip(other.epsilons)
            .for_each(|(own, theirs)| *own = own.max(theirs));
        self.mean_error = self.mean_error.max(other.mean_error);
        self.row_count += other.row_count;
    }
}

/// Refuses a matrix that is not finite and symmetric, or has a correlation beyond ±1.
pub(super) fn check_covariances(matrix: &DMatrix<f64>, may_vary: bool) -> Result<()> {
    check_columns(matrix.nrows())?;
    let spreads = matrix.diagonal().map(f64::sqrt);
    for (column, entries) in matrix.column_iter().enumerate() {
        for (row, &value) in entries.iter().enumerate() {
            let bound = if may_vary { spreads[row] * spreads[column] } else { 0.0 };
            let asymmetry = (value - matrix[(column, row)]).abs();
            if !(value.is_finite() && value.abs() <= 1.001 * bound && asymmetry <= 1e-3 * bound) {
                let reason = format!("no rows can give {value} for features {row} and {column}");
                return Err(Error::invalid("covariances", reason));
            }
        }
    }
    Ok(())
}
