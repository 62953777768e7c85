//! How sensitivity and specificity trade off as a cutoff moves.

use crate::base::error::{Error, Result, check_length};
use crate::base::real::Real;
use crate::input::AsLabel;
use crate::lda::input::features::{Features, check_counts};
use crate::lda::model::{Lda, position_among_two};

/// The receiver operating characteristic of scores that should tell positive rows from others.
///
/// It has a point for every way that a cutoff can divide the scores. A model gives one by
/// [`Lda::roc`] for any rows, and by [`LeaveOneOut::roc`](crate::LeaveOneOut::roc) for its
/// training rows.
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
        Self::with_frequencies(scores, labels, positive, &vec![1.0_f32; scores.len()])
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
        check_length("labels", labels.len(), scores.len())?;
        check_counts(W::floats(counts), scores.len())?;
        if let Some(row) = scores.iter().position(|score| !score.is_finite()) {
            return Err(Error::not_finite("scores", row, scores[row].into()));
        }
        let rows = scores.iter().zip(labels).zip(counts).map(|((&score, label), &count)| {
            (score.into(), usize::from(label.as_label() == positive), count.into())
        });
        Self::of_classes(rows, 1)
    }

    /// From each row's finite score, class and frequency. High scores speak for class 1, low
    /// ones for class 0.
    pub(super) fn of_classes(
        rows: impl Iterator<Item = (f64, usize, f64)>,
        positive: usize,
    ) -> Result<Self> {
        let mut rows: Vec<_> = rows.filter(|&(_, _, count)| count > 0.0).collect();
        let total = |class| rows.iter().filter(|row| row.1 == class).map(|row| row.2).sum::<f64>();
        let (positives, negatives) = (total(positive), total(1 - positive));
        if positives == 0.0 || negatives == 0.0 {
            let which = if positives == 0.0 { "no" } else { "every" };
            return Err(Error::invalid("labels", format!("{which} row is of the positive class")));
        }
        // From the most positive score to the least, and with a cutoff beyond each end.
        rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut ends = [rows[0].0.next_down().max(f64::MIN), rows[rows.len() - 1].0];
        if positive == 1 {
            rows.reverse();
            ends.reverse();
        }

        let mut points = vec![RocPoint { cutoff: ends[0], sensitivity: 0.0, specificity: 1.0 }];
        let (mut hits, mut false_alarms, mut pairs, mut passed) = (0.0, 0.0, 0.0, 0);
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            let count =
                |class| tied.iter().filter(|row| row.1 == class).map(|row| row.2).sum::<f64>();
            let (new_hits, new_alarms) = (count(positive), count(1 - positive));
            pairs += new_alarms * (hits + 0.5 * new_hits);
            (hits, false_alarms) = (hits + new_hits, false_alarms + new_alarms);
            passed += tied.len();
            points.push(RocPoint {
                cutoff: rows.get(passed).map_or(ends[1], |next| between(tied[0].0, next.0)),
                sensitivity: hits / positives,
                specificity: (negatives - false_alarms) / negatives,
            });
        }
        Ok(Self { points, area: pairs / (positives * negatives) })
    }

    /// The area under the curve: the chance that a positive row looks more positive than
    /// another row does, with ties counted half. Guessing gives 0.5.
    #[must_use]
    pub fn area(&self) -> f64 {
        self.area
    }

    /// The points, by rising sensitivity and falling specificity.
    #[must_use]
    pub fn points(&self) -> &[RocPoint] {
        &self.points
    }

    /// The most specific point whose sensitivity is at least `target`.
    ///
    /// # Errors
    /// A target outside 0 to 1.
    pub fn at_sensitivity(&self, target: f64) -> Result<RocPoint> {
        if !(0.0..=1.0).contains(&target) {
            return Err(Error::invalid("sensitivity", format!("{target} is not from 0 to 1")));
        }
        Ok(self.points[self.points.partition_point(|point| point.sensitivity < target)])
    }
}

/// A cutoff that the higher of two scores exceeds and the lower does not.
fn between(a: f64, b: f64) -> f64 {
    a.midpoint(b).min(a.max(b).next_down())
}

impl<L: Ord> Lda<L> {
    /// The [`Roc`] of a two-class model's [`scores`](Self::scores), for finding the class
    /// `positive`. Whichever class that is, the cutoffs suit [`with_cutoff`](Self::with_cutoff).
    /// On the training rows it flatters: prefer new rows or [`LeaveOneOut`](crate::LeaveOneOut).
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
        let rows = (0..scores.len()).map(|row| (scores[row], actual[row], features.frequency(row)));
        Roc::of_classes(rows, positive)
    }
}
