//! Leave-one-out cross-validation: each row is classified by a fit to all the other rows, or clusters.

use std::fmt::Debug;

use nalgebra::DMatrix;

use super::confusion::Confusion;
use super::held_out::{Predictions, TrainingRows};
use super::intervals::AucEstimate;
use super::refit::HeldOutPrediction;
use super::roc::{Roc, Scored, positive_position};
use crate::base::error::{Error, Result};
use crate::input::AsLabel;
use crate::lda::input::features::Features;
use crate::lda::model::Lda;
use crate::lda::model::predict::check_posteriors;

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
    /// `None` unless there are two classes, and every row has a held-out score.
    #[cfg_attr(feature = "serde", serde(skip))]
    scored: Option<Scored>,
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

    /// The curve that the model can be expected to have on new rows. Its cutoffs suit
    /// [`Lda::with_cutoff`].
    ///
    /// The **AUC** compares only rows that one fit scored: the rows are divided into stratified folds,
    /// and each fold is scored by a fit without it. Comparing scores from different fits would bias the
    /// AUC downwards, since leaving a row out moves its score slightly away from its own class.
    ///
    /// A **point** counts the rows whose held-out scores pass its cutoff. That score is the row's
    /// distance from the boundary of the fit without it, in the units of `weights`·x, added to the full
    /// model's cutoff. At the model's own cutoff, the rates are the recalls of the [confusion
    /// table](Self::confusion). No cutoff is placed among rows that the full model cannot tell apart.
    ///
    /// # Errors
    /// More than two classes, a class of one row or in one cluster, only two clusters, or
    /// `positive` is neither class.
    pub fn roc<Q: Ord + Debug + ?Sized>(&self, positive: &Q) -> Result<Roc>
    where
        L: AsLabel<Q>,
    {
        let position = positive_position(self.confusion.classes(), positive)?;
        let reason = "the only row or cluster of a class has no held-out score, and two clusters \
                      leave none to compare";
        let scored =
            self.scored.clone().ok_or(Error::Unsupported { what: "a ROC curve", reason })?;
        Ok(scored.into_roc(position, &positive))
    }
}

impl<L: Ord + Clone> Lda<L> {
    /// The confusion table when each row is classified by a fit to all the others, with
    /// this model's priors and costs. Pass the training rows. A [choice of columns](Self::stepwise) is
    /// repeated in each fit, so it needs all the candidates. A table's encoding, which does not depend
    /// on the classes, is kept.
    ///
    /// With [clusters](Features::clusters), a row's whole cluster is left out. So are its
    /// [copies](Confusion::copy_count), if rows repeat far more than chance would have it. Otherwise
    /// a row with a frequency loses one count. The only row or cluster of a class is always
    /// misclassified. A fit that finds no direction predicts from the priors. A [set
    /// cutoff](Self::with_cutoff) is compared with the [held-out scores](LeaveOneOut::roc).
    ///
    /// The result's [`fold_count`](Confusion::fold_count) says whether folds were used. For n rows, p
    /// features and K classes:
    ///
    /// | what is left out | how |
    /// | --- | --- |
    /// | a row of an exact model whose columns were not chosen | by the Sherman–Morrison formula |
    /// | a row of a shrunk model, if n exceeds 50 and p + K | the same, keeping the full fit's shrinkage, its target and its calibration |
    /// | any other rows or clusters, up to n / (p + K) of them, but at least 50 and at most 1,000 | by a fit without each |
    /// | more of those | by a fit without each of ten stratified folds; four, if every class has 500 of them and 50 for each feature |
    ///
    /// With many more rows than features, this takes about as long as a few fits. With thousands of
    /// features or levels, each fold costs a whole fit, or a whole selection of columns. For two factors of
    /// 2,000 levels that is 4 fits, 12 with the [AUC](LeaveOneOut::roc), and dozens after `stepwise`.
    ///
    /// # Errors
    /// As for [`confusion`](Self::confusion); rows other than the training rows, or without their
    /// clusters; one cluster; or an exact model of rank N − K.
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
    #[doc(alias("cross_validate", "CV", "LOOCV"))]
    pub fn leave_one_out<'a>(
        &self,
        features: impl Into<Features<'a>>,
        labels: &[L],
    ) -> Result<Confusion<L>> {
        let rows = TrainingRows::new(self, features.into(), labels, false)?;
        Ok(self.classify_held_out(&rows, &rows.predictions(None)?).1)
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
        let rows = TrainingRows::new(self, features.into(), labels, true)?;
        check_posteriors(labels.len(), self.classes.len())?;
        let (predictions, area) = rows.predictions_and_auc()?;
        let posterior = |row: usize, class: usize| predictions.of_rows[row].posteriors[class];
        let (predicted, confusion) = self.classify_held_out(&rows, &predictions);
        Ok(LeaveOneOut {
            confusion,
            predicted: predicted
                .into_iter()
                .map(|class| self.classes[class as usize].clone())
                .collect(),
            posteriors: DMatrix::from_fn(labels.len(), self.classes.len(), posterior),
            scored: area
                .and_then(|area| scored(&rows, &self.held_out_scores(&predictions.of_rows)?, area)),
        })
    }

    /// Each row's class, and their table.
    fn classify_held_out(
        &self,
        rows: &TrainingRows<'_>,
        predictions: &Predictions,
    ) -> (Vec<u32>, Confusion<L>) {
        let mut predicted = Vec::from_iter(predictions.of_rows.iter().map(|own| own.class as u32));
        if let Some(cutoff) = self.set_cutoff
            && let Some(scores) = self.held_out_scores(&predictions.of_rows)
        {
            let sign = self.sign_for(1);
            for (class, score) in predicted.iter_mut().zip(scores) {
                *class = u32::from((sign * score > cutoff) == (self.positive() == 1));
            }
        }
        let mut confusion = self.tally(&rows.features, &rows.actual, &predicted);
        confusion.copy_count = rows.copy_count;
        confusion.is_held_out = true;
        confusion.fold_count = predictions.fold_count;
        (predicted, confusion)
    }

    /// With two classes, each row's held-out score for the later one, in the units of `weights`·x.
    ///
    /// Under equal priors and costs, that score passes the model's cutoff just where the refit predicts
    /// the later class. Unequal ones move each fit's cutoff by a slightly different distance, so a row
    /// close to the cutoff is put on the side that its refit chose.
    fn held_out_scores(&self, predictions: &[HeldOutPrediction]) -> Option<Vec<f64>> {
        let boundary = self.sign_for(1) * self.score_at(0.0)?;
        let cutoff = self.sign_for(1) * self.bayes_cutoff()?;
        let score = |prediction: &HeldOutPrediction| {
            let score = boundary + prediction.margin / self.length;
            if prediction.class == 1 {
                score.max(cutoff.next_up())
            } else {
                score.min(cutoff.next_down())
            }
        };
        Some(predictions.iter().map(score).collect())
    }
}

/// The rows with their held-out `scores`, unless one has none.
///
/// A cutoff is for the full model. Rows that tie under it fall on one side of any cutoff, however
/// their held-out scores differ. So they mark the cutoffs by that one score.
fn scored(rows: &TrainingRows<'_>, scores: &[f64], area: AucEstimate) -> Option<Scored> {
    let by_full_fit = rows.by_full_fit();
    let mut marks = Vec::new();
    let held_out = Vec::from_iter(
        rows.in_order().iter().map(|test_row| test_row.scored(scores[test_row.row])),
    );
    let mut start = 0;
    for tied in by_full_fit.chunk_by(|a, b| a.score == b.score) {
        let is_one_unit = match tied[0].cluster {
            Some(_) => tied.iter().all(|row| row.cluster == tied[0].cluster),
            None => tied.len() == 1 && tied[0].weight == 1.0,
        };
        marks.push(if is_one_unit { held_out[start].score } else { tied[0].score });
        start += tied.len();
    }
    let is_scored = held_out.iter().all(|row| row.score.is_finite());
    let cluster_count = rows.features.cluster_count();
    is_scored.then_some(Scored { rows: held_out, by_full_fit, marks, area, cluster_count })
}
