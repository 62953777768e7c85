//! The ROC curve: how sensitivity and specificity trade off as a cutoff moves.
//!
//! `constructors` and a model give `scored` rows, from which come the curve's `points`. `choice`
//! cross-validates a cutoff that was picked from those.

mod choice;
mod constructors;
mod points;
mod scored;

use std::fmt::{self, Debug};

pub use self::choice::Rates;
pub(super) use self::scored::Scored;
use super::intervals::{Rate, stretched};
use crate::base::area::ScoredRow;
use crate::base::error::{Error, Result};
use crate::input::AsLabel;
use crate::lda::input::features::Features;
use crate::lda::model::decision::check_cutoff;
use crate::lda::model::{Lda, find_class};

/// The receiver operating characteristic (ROC) of scores that should tell positive rows from others.
///
/// It has a point for every way that a cutoff can divide the scores. A model gives one by
/// [`Lda::roc`] for any rows, and by [`LeaveOneOut::roc`](crate::LeaveOneOut::roc) for its
/// training rows. `Display` prints the [AUC](Self::area) with its interval.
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
#[doc(alias = "AUC")]
pub struct Roc {
    points: Vec<RocPoint>,
    area: f64,
    area_standard_error: Option<f64>,
    area_interval: Option<(f64, f64)>,
    cluster_count: Option<usize>,
    /// The positive class, as `Debug` prints it. That spares the type a parameter for its labels.
    #[cfg_attr(feature = "serde", serde(skip))]
    class: String,
    /// The rows of positive frequency, by falling score.
    #[cfg_attr(feature = "serde", serde(skip))]
    rows: Vec<ScoredRow>,
    /// For held-out scores, the same rows as the full model scores them, in the same sign.
    #[cfg_attr(feature = "serde", serde(skip))]
    by_full_fit: Vec<ScoredRow>,
    /// What the variance of a rate is multiplied by, as that of the AUC is.
    #[cfg_attr(feature = "serde", serde(skip))]
    inflation: f64,
}

/// One cutoff of a [`Roc`], and how it does.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RocPoint {
    /// Scores above it count as positive. For a model, those are the sums of the positive class's
    /// [`Rule`](crate::Rule).
    /// It lies midway between two neighbouring scores, except at the curve's ends.
    pub cutoff: f64,
    /// The proportion of the positive rows that count as positive.
    pub sensitivity: f64,
    /// The proportion of the other rows that do not.
    pub specificity: f64,
}

impl Roc {
    /// The area under the curve (AUC): the probability that a positive row scores higher than another
    /// row does, with ties counted half. Scores that are noise give 0.5.
    #[must_use]
    #[doc(alias("AUC", "roc_auc_score", "c statistic"))]
    pub fn area(&self) -> f64 {
        self.area
    }

    /// DeLong's standard error of the AUC, or with clusters Obuchowski's extension of it.
    ///
    /// `None` for a class of one row, or of fewer than five clusters. Clusters of unequal size
    /// count as (Σ size)² / Σ size².
    ///
    /// Held-out scores are not independent, since each row is in the fits that score the others. So the
    /// variances of their AUC and rates are multiplied by 2 − (L − ½) / (T − ½), kept from 1 to 2,
    /// where T is the AUC on the training rows and L the held-out one minus 1.96 DeLong standard errors.
    ///
    /// ```
    /// let roc = condmean::Roc::new(&[1.0, 2.0, 3.0, 4.0], &[0, 1, 0, 1], &1)?;
    /// assert!((roc.area_standard_error().unwrap() - 0.125_f64.sqrt()).abs() < 1e-12);
    /// assert_eq!(roc.to_string(), "AUC 0.7500, 95% interval 0.0052 to 0.9994");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn area_standard_error(&self) -> Option<f64> {
        self.area_standard_error
    }

    /// The 95% confidence interval of the AUC, where it has a [standard error](Self::area_standard_error).
    ///
    /// It is Wilson's interval for a proportion with that error, so it stays within 0 and 1, and
    /// has a width even for an AUC of 1. It uses Student's t, with one degree of freedom fewer than the
    /// smaller class has rows or clusters. Where a held-out AUC is below ½, the upper end is raised by
    /// ½ − AUC.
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
        check_rate("sensitivity", target)?;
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
    /// assert_eq!(roc.at_cutoff(&1, 3.2)?.sensitivity, 2.0 / 3.0);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn at_specificity(&self, target: f64) -> Result<RocPoint> {
        check_rate("specificity", target)?;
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

    /// The sensitivity and specificity when the rows whose score for `class` exceeds `cutoff` count as
    /// positive.
    ///
    /// As in [`Lda::with_cutoff`], the number comes with the class that it was given for, since the other
    /// class's cutoff has the opposite sign. For a model's own, pass that of the class's [rule](Lda::rule).
    ///
    /// # Errors
    /// `class` is not this curve's positive class, or the cutoff is not finite.
    #[doc(alias = "threshold")]
    pub fn at_cutoff(&self, class: &(impl Debug + ?Sized), cutoff: f64) -> Result<RocPoint> {
        if format!("{class:?}") != self.class {
            let reason =
                format!("the cutoff is for {class:?}, but the curve is for {}", self.class);
            return Err(Error::invalid("class", reason));
        }
        check_cutoff(cutoff)?;
        let [sensitivity, specificity] =
            [true, false].map(|class| Rate::proportion(&self.rows, class, cutoff));
        Ok(RocPoint { cutoff, sensitivity, specificity })
    }

    /// The 95% confidence interval of the sensitivity at the cutoff of `point`: Wilson's.
    ///
    /// With clusters it is taken at the effective sample size, as that of the
    /// [AUC](Self::area_interval) is, and is `None` where the class has too few. It holds for a
    /// cutoff that was fixed in advance. For one that is chosen on these rows, see
    /// [`cross_validate`](Self::cross_validate).
    ///
    /// The fits behind held-out scores may strike another balance between the two rates than the full
    /// model does, as when they choose other columns. The interval then stretches to hold both.
    ///
    /// ```
    /// let roc = condmean::Roc::with_frequencies(&[1.0, 2.0, 3.0], &[1, 0, 1], &1, &[10.0, 50.0, 90.0])?;
    /// let (low, high) = roc.sensitivity_interval(roc.youden()).unwrap();
    /// assert_eq!(format!("{low:.4} to {high:.4}"), "0.8256 to 0.9448");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn sensitivity_interval(&self, point: RocPoint) -> Option<(f64, f64)> {
        self.rate(true, point.cutoff, 0.0, self.inflation).interval
    }

    /// [`sensitivity_interval`](Self::sensitivity_interval) for the specificity.
    #[must_use]
    pub fn specificity_interval(&self, point: RocPoint) -> Option<(f64, f64)> {
        self.rate(false, point.cutoff, 0.0, self.inflation).interval
    }

    /// The rates that a cutoff can be expected to have on new rows, if `choose` picks it from this
    /// curve.
    ///
    /// A chosen point's own rates are optimistic, since it is the best of many. So the rows, or their
    /// clusters, are divided into ten folds, and each fold is judged by the cutoff that `choose` picks
    /// from the curve of the others. The resulting estimate of optimism is subtracted from the chosen
    /// point's rates. The intervals allow twice the usual variance, since the optimism is itself estimated.
    ///
    /// # Errors
    /// A class of one row or in one cluster, or any error of `choose`.
    ///
    /// ```
    /// let scores = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    /// let roc = condmean::Roc::new(&scores, &[0, 0, 1, 0, 1, 0, 1, 1], &1)?;
    /// let best = roc.youden();
    /// let expected = roc.cross_validate(|others| Ok(others.youden()))?;
    /// assert!(expected.sensitivity + expected.specificity < best.sensitivity + best.specificity);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn cross_validate(&self, choose: impl Fn(&Self) -> Result<RocPoint>) -> Result<Rates> {
        self.rates_of_choice(&choose)
    }

    /// [`Rate::new`] for these rows, allowing for the full model's own balance between the classes.
    fn rate(&self, is_positive: bool, cutoff: f64, optimism: f64, inflation: f64) -> Rate {
        let rate = Rate::new(&self.rows, is_positive, cutoff, optimism, inflation);
        if self.by_full_fit.is_empty() {
            return rate;
        }
        let lead = |rows| {
            Rate::proportion(rows, is_positive, cutoff)
                - Rate::proportion(rows, !is_positive, cutoff)
        };
        let shift = (lead(&self.by_full_fit) - lead(&self.rows)) / 2.0;
        Rate { interval: rate.interval.map(|interval| stretched(interval, shift)), ..rate }
    }
}

impl fmt::Display for Roc {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "AUC {:.4}", self.area)?;
        self.cluster_count.map_or(Ok(()), |count| write!(out, " in {count} clusters"))?;
        match (self.area_interval, self.cluster_count) {
            (Some((low, high)), _) => write!(out, ", 95% interval {low:.4} to {high:.4}"),
            (None, Some(_)) => write!(out, ", too few for an interval"),
            (None, None) => Ok(()),
        }
    }
}

/// Which of a model's two `classes` is the `positive` one of a curve.
pub(super) fn positive_position<L: AsLabel<Q>, Q: Ord + Debug + ?Sized>(
    classes: &[L],
    positive: &Q,
) -> Result<usize> {
    if classes.len() != 2 {
        let reason = "it needs two classes; for one class against the rest, pass its column of \
                      `posteriors` to `Roc::new`";
        return Err(Error::Unsupported { what: "a ROC curve", reason });
    }
    find_class(classes, positive)
}

impl<L> Lda<L> {
    /// The scores of a two-class model, signed so that a higher one speaks for the later class. All
    /// evaluation uses that sign, so no figure depends on which class is positive.
    pub(super) fn scores_for_later(&self, features: &Features<'_>) -> Result<Vec<f64>> {
        let sign = self.sign_for(1);
        Ok(self.scores(features)?.into_iter().map(|score| sign * score).collect())
    }
}

fn check_rate(what: &'static str, rate: f64) -> Result<()> {
    if (0.0..=1.0).contains(&rate) {
        return Ok(());
    }
    Err(Error::invalid(what, format!("{rate} is not from 0 to 1")))
}

impl<L: Ord> Lda<L> {
    /// The [`Roc`] of a two-class model's [`scores`](Self::scores), for finding the class
    /// `positive`. Its cutoffs have the sign of that class's [rule](Self::rule).
    /// On the training rows it is optimistic: prefer new rows or [`LeaveOneOut`](crate::LeaveOneOut).
    /// If `features` have [clusters](Features::clusters), the intervals allow for them.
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
    /// assert_eq!(lda.with_cutoff("ill", point.cutoff)?.predict_row(&[2.0])?, "ill");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn roc<'a, Q: Ord + Debug + ?Sized>(
        &self,
        features: impl Into<Features<'a>>,
        labels: &[L],
        positive: &Q,
    ) -> Result<Roc>
    where
        L: AsLabel<Q>,
    {
        let position = positive_position(&self.classes, positive)?;
        let features = self.arrange(features.into())?;
        let actual = self.class_indexes(&features, labels)?;
        let scores = self.scores_for_later(&features)?;
        Ok(Scored::by_one_fit(&scores, &actual, &features, position)?.into_roc(position, &positive))
    }
}
