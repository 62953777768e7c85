//! Growing a scatter, by chunks of rows or by merging another.

use nalgebra::DMatrix;

use super::Scatter;
use super::accumulate::{accumulate, number_classes};
use super::class_mean::pool;
use super::clustering::Clustering;
use super::within::{Within, check_size};
use crate::base::error::{Error, Result, check_length, check_limit};
use crate::base::moments::Moments;
use crate::input::observations::MOST_FREQUENCY;
use crate::lda::input::features::Features;
use crate::lda::input::schema::Schema;

/// The largest Sw + Sb of a feature. It leaves room for rounding in every sum that follows.
const LARGEST_SCATTER: f64 = f64::MAX / 8.0;

impl<L> Scatter<L> {
    /// An empty scatter. The first chunk fixes its features.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }
}

impl<L: Ord> Scatter<L> {
    /// Adds a chunk of rows with their labels. An empty chunk changes nothing.
    ///
    /// # Errors
    /// Invalid [`Features`], labels of another length, features other than the first
    /// chunk's, or a scatter that overflows or is too large. After an error the scatter is unchanged.
    pub fn push<'a>(&mut self, features: impl Into<Features<'a>>, labels: &[L]) -> Result<()>
    where
        L: Clone + Sync,
    {
        let mut features = features.into();
        if !self.classes.is_empty() {
            features = features.arranged_for(&self.schema, self.choice.as_deref())?;
            features.check_levels()?;
        }
        check_length("labels", labels.len(), features.validate()?)?;
        let chunk = Self::of_rows(&features, labels)?;
        let is_first = self.classes.is_empty();
        let clustering = is_first
            .then(|| Clustering::measure(&chunk.classes, &chunk.within, &features, labels))
            .flatten();
        self.merge(Self { cluster_count: features.cluster_count(), clustering, ..chunk })
    }

    /// The scatter of validated rows.
    pub(crate) fn of_rows(features: &Features<'_>, labels: &[L]) -> Result<Self>
    where
        L: Clone + Sync,
    {
        let (labels, classes) = number_classes(labels);
        let (means, within) = accumulate(features, &classes, labels.len())?;
        let classes =
            means.into_iter().map(|(at, mean)| (labels[at as usize].clone(), mean)).collect();
        let schema = features.schema.clone();
        let epsilons = features.epsilons.clone();
        Ok(Self::from_parts(classes, within, schema, epsilons, 0.0))
    }

    /// Adds everything that `other` has seen, such as another thread's or machine's rows. Features
    /// of two [tables](crate::Table::features) keep this scatter's baselines and means.
    ///
    /// # Errors
    /// The features differ; `other` has a level that this lacks, or pooled levels that this keeps
    /// apart; or the scatter overflows or is too large. It is then unchanged.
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
    pub fn merge(&mut self, mut other: Self) -> Result<()> {
        if other.classes.is_empty() {
            return Ok(());
        }
        if self.classes.is_empty() {
            check_range(&other.totals, &other.schema)?;
            *self = other;
            return Ok(());
        }
        if self.schema.is_encoded_otherwise(&other.schema) {
            other = other.encoded_as(&self.schema)?;
        }
        self.schema.check(&other.schema)?;
        let row_count = self.row_count + other.row_count;
        check_limit("rows in the frequencies", row_count as f64, MOST_FREQUENCY)?;
        let kept = |within: &Within, classes: usize| within.entries().nrows() + classes;
        let rows =
            kept(&self.within, self.classes.len()) + kept(&other.within, other.classes.len());
        check_size(rows, self.feature_count())?;
        let units = |part: &Self| part.cluster_count.unwrap_or(part.row_count as usize);
        let cluster_count = self
            .cluster_count
            .or(other.cluster_count)
            .map(|_| units(self).saturating_add(units(&other)));
        let totals = self.totals.iter().zip(other.totals).map(|(own, theirs)| own.merged(theirs));
        let totals: Vec<Moments> = totals.collect();
        check_range(&totals, &other.schema)?;

        // Nothing can fail from here on.
        let vectors = pool(&mut self.classes, other.classes);
        let within = std::mem::replace(&mut self.within, Within::Matrix(DMatrix::zeros(0, 0)));
        self.within = within.plus(other.within, &vectors);
        if self.schema.names.is_none() {
            self.schema = other.schema;
        }
        for (own, theirs) in self.epsilons.iter_mut().zip(other.epsilons) {
            *own = own.max(theirs);
        }
        self.mean_error = self.mean_error.max(other.mean_error);
        self.row_count = row_count;
        self.cluster_count = cluster_count;
        self.totals = totals;
        // It was measured from class means that have now moved.
        self.clustering = None;
        Ok(())
    }
}

fn check_range(totals: &[Moments], schema: &Schema) -> Result<()> {
    let fits = |total: &Moments| total.is_finite() && total.squares <= LARGEST_SCATTER;
    match totals.iter().position(|total| !fits(total)) {
        Some(feature) => Err(Error::variance_overflow(&schema.name(feature))),
        None => Ok(()),
    }
}
