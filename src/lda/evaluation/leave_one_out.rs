//! Each row classified by the model of all the other rows, or of all the other clusters.

use nalgebra::DMatrix;

use super::confusion::Confusion;
use super::intervals::ScoredRow;
use super::refit::HeldOut;
use super::roc::{Roc, scored_rows};
use crate::base::error::{Error, Result};
use crate::input::AsLabel;
use crate::lda::input::features::Features;
use crate::lda::model::predict::{check_posteriors, dot, normalise};
use crate::lda::model::{Lda, position_among_two};
use crate::lda::scatter::Scatter;
use crate::lda::solve::shrinkage::Shrinkage;

/// Each training row's class and posteriors under the fit to all the other rows, or to all the
/// other [clusters](Features::clusters). It comes from [`Lda::leave_one_out_rows`].
///
/// ```
/// use condmean::{Features, Lda};
///
/// let features = Features::row_major(&[0.0, 0.2, 2.4, 4.0, 4.2, 4.4], 1);
/// let labels = ["well", "well", "well", "ill", "ill", "ill"];
/// let held_out = Lda::fit(&features, &labels)?.leave_one_out_rows(&features, &labels)?;
/// assert_eq!(held_out.predicted(), ["well", "well", "ill", "ill", "ill", "ill"]);
/// assert!(held_out.posteriors()[(2, 0)] > 0.99);
/// assert_eq!(held_out.confusion().count("well", "ill"), 1);
/// assert_eq!(held_out.roc("ill")?.area(), 1.0);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct LeaveOneOut<L> {
    predicted: Vec<L>,
    #[cfg_attr(feature = "serde", serde(serialize_with = "row_by_row"))]
    posteriors: DMatrix<f64>,
    confusion: Confusion<L>,
    /// Empty unless there are two classes.
    #[cfg_attr(feature = "serde", serde(skip))]
    scored: Vec<ScoredRow>,
}

#[cfg(feature = "serde")]
fn row_by_row<S: serde::Serializer>(
    matrix: &DMatrix<f64>,
    out: S,
) -> std::result::Result<S::Ok, S::Error> {
    out.collect_seq((0..matrix.nrows()).map(|row| Vec::from_iter(matrix.row(row).iter().copied())))
}

impl<L> LeaveOneOut<L> {
    /// Each row's class.
    #[must_use]
    pub fn predicted(&self) -> &[L] {
        &self.predicted
    }

    /// One row for each row, and one column a class.
    #[must_use]
    pub fn posteriors(&self) -> &DMatrix<f64> {
        &self.posteriors
    }

    /// The table of [`Lda::leave_one_out`].
    #[must_use]
    pub fn confusion(&self) -> &Confusion<L> {
        &self.confusion
    }

    /// [`Lda::roc`] for the held-out scores, whose cutoffs suit [`Lda::with_cutoff`].
    ///
    /// A row's score is its [coordinate](Lda::transform) on the axis of the fit without it, put
    /// in the units of the full model's `weights`·x. Such coordinates compare across the fits, since
    /// each has unit variance and starts at the mean of its training rows. Posteriors do not:
    /// leaving a row out weakens its own class, which makes their area too low in small studies.
    ///
    /// `Shrinkage::Fixed(0.0)` is the textbook here too. It orders the rows by their posteriors,
    /// and so gives the area that R gives, with that bias.
    ///
    /// # Errors
    /// More than two classes, a class of one row or in one cluster, or `positive` is neither class.
    pub fn roc<Q: Ord + ?Sized>(&self, positive: &Q) -> Result<Roc>
    where
        L: AsLabel<Q>,
    {
        let positive = position_among_two(self.confusion.classes(), positive, "a ROC curve")?;
        if self.scored.iter().any(|row| !row.score.is_finite()) {
            let reason = "the only row or cluster of a class has no held-out score";
            return Err(Error::Unsupported { what: "a ROC curve", reason });
        }
        Roc::of_rows(self.scored.clone(), positive)
    }
}

impl<L: Ord + Clone + Sync> Lda<L> {
    /// The confusion table when each row is classified by a fit to all the others, with
    /// this model's priors and costs. Pass the training rows.
    ///
    /// With [clusters](Features::clusters), a row's whole cluster is left out. Otherwise a row with
    /// a frequency loses one count. The only row or cluster of a class is always wrong. A
    /// [set cutoff](Self::with_cutoff) is compared with the [held-out scores](LeaveOneOut::roc).
    ///
    /// An exact model without clusters takes about two passes, by the Sherman–Morrison formula.
    /// Any other is fitted again, with its choice of [`Shrinkage`], for each row or cluster.
    ///
    /// # Errors
    /// As for [`confusion`](Self::confusion); rows other than the training rows, or without their
    /// clusters; an exact model of rank N − K; a row or cluster without which no discriminant
    /// exists; or more than about a minute's work:
    ///
    /// F × (n/b + b·n/F + min(n, 1000) + 3·m²/p + 50·K) × m × p above 2·10¹².
    ///
    /// That is for F refits of n rows, in batches of b = min(√F, n/1000), with m = min(n, p). It
    /// counts b as at least 1, and m and p as at least 30.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let features = Features::row_major(&[0.0, 0.2, 2.4, 4.0, 4.2, 4.4], 1);
    /// let labels = [0, 0, 0, 1, 1, 1];
    /// let lda = Lda::fit(&features, &labels)?;
    /// assert_eq!(lda.confusion(&features, &labels)?.count(&0, &1), 0);
    /// assert_eq!(lda.leave_one_out(&features, &labels)?.count(&0, &1), 1);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn leave_one_out<'a>(
        &self,
        features: impl Into<Features<'a>>,
        labels: &[L],
    ) -> Result<Confusion<L>> {
        let features = self.arrange(features.into())?;
        let actual = self.class_indexes(&features, labels)?;
        let predicted = self.hold_out(&features, &actual, |class, _, _| class)?;
        Ok(self.tally(&features, &actual, &predicted))
    }

    /// [`leave_one_out`](Self::leave_one_out) with each row's class and posteriors, as R's
    /// `lda` gives with `CV = TRUE`. [`LeaveOneOut`] has an example.
    ///
    /// # Errors
    /// As for [`leave_one_out`](Self::leave_one_out) and [`posteriors`](Self::posteriors).
    pub fn leave_one_out_rows<'a>(
        &self,
        features: impl Into<Features<'a>>,
        labels: &[L],
    ) -> Result<LeaveOneOut<L>> {
        let features = self.arrange(features.into())?;
        let actual = self.class_indexes(&features, labels)?;
        check_posteriors(actual.len(), self.classes.len())?;
        let keep = |class, logs: &[f64], score| {
            let mut logs = logs.to_vec();
            normalise(&mut logs);
            (class, (logs, score))
        };
        let (predicted, (logs, scores)): (Vec<_>, (Vec<_>, Vec<_>)) =
            self.hold_out(&features, &actual, keep)?.into_iter().unzip();
        let posterior = |row: usize, class: usize| logs[row][class].exp();
        Ok(LeaveOneOut {
            confusion: self.tally(&features, &actual, &predicted),
            predicted: predicted.into_iter().map(|class| self.classes[class].clone()).collect(),
            posteriors: DMatrix::from_fn(actual.len(), self.classes.len(), posterior),
            scored: scored_rows(scores.into_iter().flatten(), &actual, &features),
        })
    }

    /// For each row, `keep(class, log-posteriors, score)` without that row or its cluster. The
    /// logarithms may all be off by one constant, and only two classes give a score.
    fn hold_out<T: Send>(
        &self,
        features: &Features<'_>,
        actual: &[usize],
        keep: impl Fn(usize, &[f64], Option<f64>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let full = self.refit(self.training_scatter(features, actual)?)?;
        if !full.is_regularised() && full.rank() as f64 == full.scatter.degrees_of_freedom() {
            let reason = "no row is spare, so no exact fit exists without one";
            return Err(Error::Unsupported { what: "leave-one-out", reason });
        }
        let score_of = self.held_out_score();
        let keep = |row: HeldOut<'_>| {
            let score = score_of.as_ref().map(|score_of| score_of(&row));
            let by_cutoff = score.zip(self.set_cutoff).map(|(score, cutoff)| score > cutoff);
            keep(by_cutoff.map_or(row.class, usize::from), row.log_posteriors, score)
        };
        // Automatic shrinkage depends on the rows, even where it comes out as 0.
        let is_exact = !full.is_regularised() && self.shrinkage != Shrinkage::Automatic;
        let mut answers = match is_exact && features.clusters.is_none() {
            true => full.downdate(features, actual, keep)?,
            false => actual.iter().map(|_| None).collect(),
        };

        // A fold is a cluster or a row. Rows of frequency 0 take nothing away, and can share one.
        let fold = |&row: &usize| match features.clusters {
            Some(clusters) => Some(clusters.codes.get(row)),
            None => (features.frequency(row) > 0.0).then_some(row),
        };
        let mut pending = Vec::from_iter((0..actual.len()).filter(|&row| answers[row].is_none()));
        pending.sort_by_key(fold);
        let folds = Vec::from_iter(pending.chunk_by(|a, b| fold(a) == fold(b)));
        for (&row, answer) in pending.iter().zip(full.refit_folds(features, actual, &folds, keep)?)
        {
            answers[row] = Some(answer);
        }
        Ok(answers.into_iter().flatten().collect())
    }

    /// The scatter of these rows by position of class, if they are the training rows.
    fn training_scatter(
        &self,
        features: &Features<'_>,
        actual: &[usize],
    ) -> Result<Scatter<usize>> {
        let mut scatter = Scatter::new();
        scatter.push(features, actual)?;
        let reason = if !self.scatter.has_rows_of(&scatter) {
            "the model was fitted on other rows"
        } else if self.scatter.cluster_count.is_some() && features.clusters.is_none() {
            "the model's rows came in clusters, so pass them with `Features::clusters`"
        } else {
            return Ok(scatter);
        };
        Err(Error::invalid("rows for leave-one-out", reason))
    }

    /// With two classes, the score that [`LeaveOneOut::roc`] gives a held-out row.
    fn held_out_score(&self) -> Option<impl Fn(&HeldOut<'_>) -> f64> {
        let score_at = self.score_of_log_ratio()?;
        let at_mean = dot(self.weights.as_slice(), &self.solution.mean);
        let log_prior_odds = self.priors[1].ln() - self.priors[0].ln();
        Some(move |row: &HeldOut<'_>| {
            let log_ratio = row.log_posteriors[1] - row.log_posteriors[0] - log_prior_odds;
            // A fit that lacks a class has no axis, and is certain of the other class.
            match self.shrinkage == Shrinkage::TEXTBOOK || log_ratio.is_infinite() {
                true => score_at(log_ratio),
                false => at_mean + row.coordinate / self.length,
            }
        })
    }
}
