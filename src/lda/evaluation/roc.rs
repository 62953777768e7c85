//! How sensitivity and specificity trade off as a cutoff moves.

use std::collections::BTreeSet;
use std::fmt;

use super::intervals::{Precision, ScoredRow, binomial_interval};
use crate::base::error::{Error, Result, check_length};
use crate::base::real::Real;
use crate::input::AsLabel;
use crate::input::partition::Partition;
use crate::lda::input::features::Features;
use crate::lda::model::decision::check_cutoff;
use crate::lda::model::{Lda, position_among_two};

/// The receiver operating characteristic of scores that should tell positive rows from others.
///
/// It has a point for every way that a cutoff can divide the scores. A model gives one by
/// [`Lda::roc`] for any rows, and by [`LeaveOneOut::roc`](crate::LeaveOneOut::roc) for its
/// training rows. `Display` prints the area with its interval.
///
/// ```
/// use condmean::Roc;
///
/// let roc = Roc::new(&[1.0, 2.0, 3.0, 4.0], &["well", "ill", "well", "ill"], "ill")?;
/// assert_eq!(roc.area(), 0.75);
/// let point = roc.at_sensitivity(0.9)?;
/// assert_eq!((point.cutoff, point.sensitivity, point.specificity), (1.5, 1.0, 0.5));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Roc {
    points: Vec<RocPoint>,
    area: f64,
    area_standard_error: Option<f64>,
    area_interval: Option<(f64, f64)>,
    cluster_count: Option<usize>,
    /// The rows of positive frequency.
    #[cfg_attr(feature = "serde", serde(skip))]
    rows: Vec<ScoredRow>,
    #[cfg_attr(feature = "serde", serde(skip))]
    positive: usize,
}

/// One cutoff of a [`Roc`], and how it does.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RocPoint {
    /// Scores above it count as positive; for a model's earlier class, all the others do.
    /// It lies midway between two neighbouring scores, except at the curve's ends.
    pub cutoff: f64,
    /// The share of the positive rows that count as positive.
    pub sensitivity: f64,
    /// The share of the other rows that do not.
    pub specificity: f64,
}

impl Roc {
    /// The curve of any `scores`, where a higher one speaks for the label `positive` against
    /// all other labels.
    ///
    /// # Errors
    /// Labels of another length, a score that is not finite, or rows that are all positive
    /// or all not.
    pub fn new<T: Real, L: AsLabel<Q>, Q: PartialEq + ?Sized>(
        scores: &[T],
        labels: &[L],
        positive: &Q,
    ) -> Result<Self> {
        Self::of_column(&Features::row_major(scores, 1), labels, positive)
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
    pub fn with_frequencies<T: Real, W: Real, L: AsLabel<Q>, Q: PartialEq + ?Sized>(
        scores: &[T],
        labels: &[L],
        positive: &Q,
        counts: &[W],
    ) -> Result<Self> {
        Self::of_column(&Features::row_major(scores, 1).frequencies(counts), labels, positive)
    }

    /// [`new`](Self::new), with intervals for rows that come in [`clusters`](Features::clusters).
    ///
    /// # Errors
    /// As for [`new`](Self::new), or clusters of another length.
    ///
    /// ```
    /// let by_patient = condmean::Partition::from_labels(["a", "a", "b", "b"])?;
    /// let roc = condmean::Roc::with_clusters(&[1.0, 3.0, 2.0, 4.0], &[0, 0, 1, 1], &1, &by_patient)?;
    /// assert_eq!(roc.to_string(), "area 0.7500 in 2 clusters, too few for an interval");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn with_clusters<T: Real, L: AsLabel<Q>, Q: PartialEq + ?Sized>(
        scores: &[T],
        labels: &[L],
        positive: &Q,
        clusters: &Partition,
    ) -> Result<Self> {
        Self::of_column(&Features::row_major(scores, 1).clusters(clusters), labels, positive)
    }

    fn of_column<L: AsLabel<Q>, Q: PartialEq + ?Sized>(
        scores: &Features<'_>,
        labels: &[L],
        positive: &Q,
    ) -> Result<Self> {
        check_length("labels", labels.len(), scores.validate()?)?;
        let values = scores.clone().names(["scores"]).checked_rows(0..labels.len())?;
        let actual =
            Vec::from_iter(labels.iter().map(|label| usize::from(label.as_label() == positive)));
        Self::of_rows(scored_rows(values, &actual, scores), 1)
    }

    /// From rows with finite scores, for finding the class `positive`.
    pub(super) fn of_rows(mut rows: Vec<ScoredRow>, positive: usize) -> Result<Self> {
        let count = |rows: &[ScoredRow], class| -> f64 {
            rows.iter().filter(|row| row.class == class).map(|row| row.count).sum()
        };
        let (positives, negatives) = (count(&rows, positive), count(&rows, 1 - positive));
        if positives == 0.0 || negatives == 0.0 {
            let which = if positives == 0.0 { "no" } else { "every" };
            return Err(Error::invalid("labels", format!("{which} row is of the positive class")));
        }
        // From the most positive score to the least, and with a cutoff beyond each end.
        rows.sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
        let mut ends = [rows[0].score.next_down().max(f64::MIN), rows[rows.len() - 1].score];
        if positive == 1 {
            rows.reverse();
            ends.reverse();
        }

        let mut points = vec![RocPoint { cutoff: ends[0], sensitivity: 0.0, specificity: 1.0 }];
        let (mut hits, mut false_alarms, mut pairs) = (0.0, 0.0, 0.0);
        // DeLong's placement values: the share of a row's pairs that are in the right order.
        let mut placements = Vec::with_capacity(rows.len());
        for tied in rows.chunk_by(|a, b| a.score == b.score) {
            let (new_hits, new_alarms) = (count(tied, positive), count(tied, 1 - positive));
            let (above, below) =
                (hits + 0.5 * new_hits, negatives - false_alarms - 0.5 * new_alarms);
            placements.extend(tied.iter().map(|row| match row.class == positive {
                true => below / negatives,
                false => above / positives,
            }));
            pairs += new_alarms * above;
            (hits, false_alarms) = (hits + new_hits, false_alarms + new_alarms);
            let next = rows.get(placements.len());
            points.push(RocPoint {
                cutoff: next.map_or(ends[1], |next| between(tied[0].score, next.score)),
                sensitivity: hits / positives,
                specificity: (negatives - false_alarms) / negatives,
            });
        }
        let area = f64::min(pairs / (positives * negatives), 1.0);
        let precision = Precision::of_mean(area, rows.iter().zip(placements));
        let clusters = BTreeSet::from_iter(rows.iter().filter_map(|row| row.cluster));
        Ok(Self {
            points,
            area,
            area_standard_error: precision.as_ref().map(|precision| precision.variance.sqrt()),
            area_interval: precision.map(|precision| precision.interval(positives * negatives)),
            cluster_count: (!clusters.is_empty()).then_some(clusters.len()),
            rows,
            positive,
        })
    }

    /// The area under the curve: the chance that a positive row looks more positive than
    /// another row does, with ties counted half. Guessing gives 0.5.
    #[must_use]
    pub fn area(&self) -> f64 {
        self.area
    }

    /// DeLong's standard error of the area, or with clusters Obuchowski's extension of it.
    ///
    /// `None` for a class of one row, or of fewer than five clusters. Clusters of unequal size
    /// count as (Σ size)² / Σ size².
    ///
    /// ```
    /// let roc = condmean::Roc::new(&[1.0, 2.0, 3.0, 4.0], &[0, 1, 0, 1], &1)?;
    /// assert!((roc.area_standard_error().unwrap() - 0.125_f64.sqrt()).abs() < 1e-12);
    /// assert_eq!(roc.to_string(), "area 0.7500, 95% interval 0.0052 to 0.9994");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn area_standard_error(&self) -> Option<f64> {
        self.area_standard_error
    }

    /// The 95% confidence interval of the area, where it has a [standard error](Self::area_standard_error).
    ///
    /// It is Wilson's interval for a proportion with that error, so it stays within 0 and 1, and
    /// has a width even for an area of 1. It uses Student's t on the smaller class's rows or
    /// clusters, less one. Held-out scores are not quite independent, so for a model with little
    /// signal their interval covers less often: about nine times in ten on pure noise.
    #[must_use]
    pub fn area_interval(&self) -> Option<(f64, f64)> {
        self.area_interval
    }

    /// The number of clusters, if the rows come in clusters.
    #[must_use]
    pub fn cluster_count(&self) -> Option<usize> {
        self.cluster_count
    }

    /// The points, by rising sensitivity and falling specificity.
    #[must_use]
    pub fn points(&self) -> &[RocPoint] {
        &self.points
    }

    /// The most specific point whose sensitivity is at least `target`, and of several such the
    /// most sensitive.
    ///
    /// # Errors
    /// A target outside 0 to 1.
    pub fn at_sensitivity(&self, target: f64) -> Result<RocPoint> {
        check_share("sensitivity", target)?;
        let first = self.points.partition_point(|point| point.sensitivity < target);
        Ok(self.best_with_specificity(self.points[first].specificity))
    }

    /// The most sensitive point whose specificity is at least `target`, and of several such the
    /// most specific.
    ///
    /// # Errors
    /// A target outside 0 to 1.
    ///
    /// ```
    /// let roc = condmean::Roc::new(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[0, 0, 1, 0, 1, 1], &1)?;
    /// assert_eq!(roc.at_specificity(0.9)?.cutoff, 4.5);
    /// assert_eq!(roc.at_specificity(0.1)?.cutoff, 2.5);
    /// assert_eq!(roc.youden().cutoff, 4.5);
    /// assert_eq!(roc.at_cutoff(3.2)?.sensitivity, 2.0 / 3.0);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn at_specificity(&self, target: f64) -> Result<RocPoint> {
        check_share("specificity", target)?;
        Ok(self.best_with_specificity(target))
    }

    fn best_with_specificity(&self, least: f64) -> RocPoint {
        let last = self.points[self.points.partition_point(|point| point.specificity >= least) - 1];
        self.points[self.points.partition_point(|point| point.sensitivity < last.sensitivity)]
    }

    /// The point with the highest Youden index, sensitivity + specificity − 1.
    /// [`at_specificity`](Self::at_specificity) has an example.
    #[must_use]
    pub fn youden(&self) -> RocPoint {
        let sum = |point: &RocPoint| point.sensitivity + point.specificity;
        let better = |best, next: &RocPoint| if sum(next) > sum(&best) { *next } else { best };
        self.points.iter().fold(self.points[0], better)
    }

    /// The sensitivity and specificity of any `cutoff`, such as a [model's](Lda::cutoff).
    ///
    /// # Errors
    /// A cutoff that is not finite.
    pub fn at_cutoff(&self, cutoff: f64) -> Result<RocPoint> {
        check_cutoff(cutoff)?;
        let [sensitivity, specificity] =
            [self.positive, 1 - self.positive].map(|class| self.recall(class, cutoff).0);
        Ok(RocPoint { cutoff, sensitivity, specificity })
    }

    /// The 95% confidence interval of the sensitivity at the cutoff of `point`: Wilson's.
    ///
    /// With clusters it is taken at the effective sample size, as that of the
    /// [area](Self::area_interval) is, and is `None` where the class has too few. It holds for a
    /// cutoff that was fixed in advance. One that was chosen on these rows does worse on new ones.
    ///
    /// ```
    /// let roc = condmean::Roc::with_frequencies(&[1.0, 2.0, 3.0], &[1, 0, 1], &1, &[10.0, 50.0, 90.0])?;
    /// let (low, high) = roc.sensitivity_interval(roc.youden()).unwrap();
    /// assert_eq!(format!("{low:.4} to {high:.4}"), "0.8256 to 0.9448");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn sensitivity_interval(&self, point: RocPoint) -> Option<(f64, f64)> {
        self.recall_interval(self.positive, point.cutoff)
    }

    /// [`sensitivity_interval`](Self::sensitivity_interval) for the specificity.
    #[must_use]
    pub fn specificity_interval(&self, point: RocPoint) -> Option<(f64, f64)> {
        self.recall_interval(1 - self.positive, point.cutoff)
    }

    /// The rows of `class`, each with 1 if `cutoff` puts it in that class and otherwise 0.
    fn outcomes(&self, class: usize, cutoff: f64) -> impl Iterator<Item = (&ScoredRow, f64)> {
        let rows = self.rows.iter().filter(move |row| row.class == class);
        rows.map(move |row| (row, f64::from(usize::from(row.score > cutoff) == class)))
    }

    /// The share of `class` that `cutoff` gets right, and the size of the class.
    fn recall(&self, class: usize, cutoff: f64) -> (f64, f64) {
        let (right, all) =
            self.outcomes(class, cutoff).fold((0.0, 0.0), |(right, all), (row, outcome)| {
                (right + row.count * outcome, all + row.count)
            });
        (right / all, all)
    }

    fn recall_interval(&self, class: usize, cutoff: f64) -> Option<(f64, f64)> {
        let (share, rows) = self.recall(class, cutoff);
        match self.cluster_count {
            None => Some(binomial_interval(share, rows)),
            Some(_) => {
                Some(Precision::of_mean(share, self.outcomes(class, cutoff))?.interval(rows))
            }
        }
    }
}

impl fmt::Display for Roc {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "area {:.4}", self.area)?;
        self.cluster_count.map_or(Ok(()), |count| write!(out, " in {count} clusters"))?;
        match (self.area_interval, self.cluster_count) {
            (Some((low, high)), _) => write!(out, ", 95% interval {low:.4} to {high:.4}"),
            (None, Some(_)) => write!(out, ", too few for an interval"),
            (None, None) => Ok(()),
        }
    }
}

/// The rows of positive frequency, from each row's score and class.
pub(super) fn scored_rows(
    scores: impl IntoIterator<Item = f64>,
    actual: &[usize],
    features: &Features<'_>,
) -> Vec<ScoredRow> {
    let scored = |(row, score): (usize, f64)| {
        let cluster = features.clusters.map(|clusters| clusters.codes.get(row));
        ScoredRow { score, class: actual[row], count: features.frequency(row), cluster }
    };
    scores.into_iter().enumerate().map(scored).filter(|row| row.count > 0.0).collect()
}

fn check_share(what: &'static str, share: f64) -> Result<()> {
    if (0.0..=1.0).contains(&share) {
        return Ok(());
    }
    Err(Error::invalid(what, format!("{share} is not from 0 to 1")))
}

/// A cutoff that the higher of two scores exceeds and the lower does not.
fn between(a: f64, b: f64) -> f64 {
    a.midpoint(b).min(a.max(b).next_down())
}

impl<L: Ord> Lda<L> {
    /// The [`Roc`] of a two-class model's [`scores`](Self::scores), for finding the class
    /// `positive`. Whichever class that is, the cutoffs suit [`with_cutoff`](Self::with_cutoff).
    /// On the training rows it flatters: prefer new rows or [`LeaveOneOut`](crate::LeaveOneOut).
    /// If `features` have [clusters](Features::clusters), the intervals are by those.
    ///
    /// # Errors
    /// More than two classes; `positive` is neither; rows of only one; or as for
    /// [`confusion`](Self::confusion).
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let features = Features::row_major(&[0.0, 1.0, 3.0, 2.0, 6.0, 7.0], 1);
    /// let labels = ["well", "well", "well", "ill", "ill", "ill"];
    /// let lda = Lda::fit(&features, &labels)?;
    /// assert_eq!(lda.predict_row(&[2.0])?, "well");
    /// let point = lda.roc(&features, &labels, "ill")?.at_sensitivity(1.0)?;
    /// assert_eq!(lda.with_cutoff(point.cutoff)?.predict_row(&[2.0])?, "ill");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn roc<'a, Q: Ord + ?Sized>(
        &self,
        features: impl Into<Features<'a>>,
        labels: &[L],
        positive: &Q,
    ) -> Result<Roc>
    where
        L: AsLabel<Q>,
    {
        let positive = position_among_two(&self.classes, positive, "a ROC curve")?;
        let features = self.arrange(features.into())?;
        let (actual, scores) = (self.class_indexes(&features, labels)?, self.scores(&features)?);
        Roc::of_rows(scored_rows(scores, &actual, &features), positive)
    }
}
