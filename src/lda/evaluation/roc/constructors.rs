//! The curve of scores that come from anywhere.

use std::fmt::Debug;

use super::{Roc, Scored};
use crate::base::error::{Result, check_length};
use crate::base::real::Real;
use crate::input::AsLabel;
use crate::input::partition::Partition;
use crate::lda::input::features::Features;
use crate::lda::model::find_class;

impl Roc {
    /// The curve of any `scores`, where a higher one favours the label `positive` over
    /// all other labels.
    ///
    /// # Errors
    /// Labels of another length, a score that is not finite, or rows that are all positive
    /// or all not.
    pub fn new<T: Real, L: AsLabel<Q>, Q: PartialEq + Debug + ?Sized>(
        scores: &(impl AsRef<[T]> + ?Sized),
        labels: &[L],
        positive: &Q,
    ) -> Result<Self> {
        Self::of_column(&Features::row_major(scores.as_ref(), 1), labels, positive)
    }

    /// [`new`](Self::new), where each row counts as often as its frequency says.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or an invalid frequency.
    ///
    /// ```
    /// let roc = condmean::Roc::with_frequencies(&[1.0, 2.0, 3.0], &[0, 1, 0], &1, &[3.0, 1.0, 1.0])?;
    /// assert_eq!(roc.area(), 0.75);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn with_frequencies<T: Real, W: Real, L: AsLabel<Q>, Q: PartialEq + Debug + ?Sized>(
        scores: &(impl AsRef<[T]> + ?Sized),
        labels: &[L],
        positive: &Q,
        counts: &(impl AsRef<[W]> + ?Sized),
    ) -> Result<Self> {
        Self::of_column(
            &Features::row_major(scores.as_ref(), 1).frequencies(counts),
            labels,
            positive,
        )
    }

    /// [`new`](Self::new), with intervals for rows that come in [`clusters`](Features::clusters).
    ///
    /// # Errors
    /// As for [`new`](Self::new), or clusters of another length.
    ///
    /// ```
    /// let by_patient = condmean::Partition::from_labels(["a", "a", "b", "b"])?;
    /// let roc = condmean::Roc::with_clusters(&[1.0, 3.0, 2.0, 4.0], &[0, 0, 1, 1], &1, &by_patient)?;
    /// assert_eq!(roc.to_string(), "AUC 0.7500 in 2 clusters, too few for an interval");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn with_clusters<T: Real, L: AsLabel<Q>, Q: PartialEq + Debug + ?Sized>(
        scores: &(impl AsRef<[T]> + ?Sized),
        labels: &[L],
        positive: &Q,
        clusters: &Partition,
    ) -> Result<Self> {
        Self::of_column(
            &Features::row_major(scores.as_ref(), 1).clusters(clusters),
            labels,
            positive,
        )
    }

    fn of_column<L: AsLabel<Q>, Q: PartialEq + Debug + ?Sized>(
        scores: &Features<'_>,
        labels: &[L],
        positive: &Q,
    ) -> Result<Self> {
        check_length("labels", labels.len(), scores.validate()?)?;
        find_class(labels, positive)?;
        let values = scores.clone().names(["scores"]).checked_rows(0..labels.len())?;
        let actual =
            Vec::from_iter(labels.iter().map(|label| usize::from(label.as_label() == positive)));
        Ok(Scored::by_one_fit(&values, &actual, scores, 1)?.into_roc(1, &positive))
    }
}
