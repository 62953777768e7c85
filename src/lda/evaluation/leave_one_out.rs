//! Each row classified by the model of all the other rows.

use nalgebra::DMatrix;

use super::confusion::Confusion;
use super::roc::Roc;
use crate::base::error::{Error, Result, check_limit};
use crate::base::parallel;
use crate::input::AsLabel;
use crate::lda::input::features::Features;
use crate::lda::model::predict::{check_posteriors, normalise};
use crate::lda::model::{Lda, position_among_two};
use crate::lda::scatter::Scatter;
use crate::lda::solve::shrinkage::Shrinkage;

/// The limit on the work of all refits: about a minute.
const MOST_REFIT_WORK: f64 = 2e12;
/// Refits that run at once copy no more than this many values between them.
const MOST_VALUES_IN_REFITS: f64 = 1e8;

/// Each training row's class and posteriors under the fit to all the other rows, from
/// [`Lda::leave_one_out_rows`].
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
/// assert!(held_out.roc("ill")?.area() < 1.0);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct LeaveOneOut<L> {
    predicted: Vec<L>,
    posteriors: DMatrix<f64>,
    confusion: Confusion<L>,
    /// With two classes: each row's score, class and frequency. Otherwise empty.
    scored: Vec<(f64, usize, f64)>,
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

    /// [`Lda::roc`] for the held-out scores. A row's score is the `weights`·x at which the full
    /// model gives its held-out posteriors, so the cutoffs suit [`Lda::with_cutoff`].
    ///
    /// # Errors
    /// More than two classes, a class of one row, or `positive` is neither class.
    pub fn roc<Q: Ord + ?Sized>(&self, positive: &Q) -> Result<Roc>
    where
        L: AsLabel<Q>,
    {
        let positive = position_among_two(self.confusion.classes(), positive, "a ROC curve")?;
        if self.scored.iter().any(|(score, ..)| !score.is_finite()) {
            let reason = "the only row of a class has no held-out score";
            return Err(Error::Unsupported { what: "a ROC curve", reason });
        }
        Roc::of_classes(self.scored.iter().copied(), positive)
    }
}

impl<L: Ord + Clone + Sync> Lda<L> {
    /// The confusion table when each row is classified by a fit to all the others, with
    /// this model's priors and costs. Pass the training rows.
    ///
    /// The fits of an exact model are exact, and those of a shrunk one choose their γ as it did.
    /// A [set cutoff](Self::with_cutoff) is kept as the posterior that it stands for.
    /// A row with a frequency loses one count. The only row of a class is always wrong.
    /// An exact model takes about two passes, by the Sherman–Morrison formula; a
    /// regularised one is refitted for every row.
    ///
    /// # Errors
    /// As for [`confusion`](Self::confusion); rows other than the training rows; an exact
    /// model of rank N − K; a row without which no discriminant exists; or
    /// refits × (n + m + 50·K) × m × p above 2·10¹², for n rows and m = min(n, p), counting m
    /// and p as at least 30.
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
        let predicted = self.hold_out(&features, &actual, |class, _| class)?;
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
        let answers = self.hold_out(&features, &actual, |class, logs| (class, logs.to_vec()))?;
        let (predicted, mut logs): (Vec<usize>, Vec<Vec<f64>>) = answers.into_iter().unzip();

        let mut scored = Vec::new();
        if let Some(scale) = self.score_scale() {
            let prior_odds = self.priors[1].ln() - self.priors[0].ln();
            scored.extend(logs.iter().zip(&actual).enumerate().map(|(row, (logs, &class))| {
                (scale.score_at(logs[1] - logs[0] - prior_odds), class, features.frequency(row))
            }));
        }
        logs.iter_mut().for_each(|logs| normalise(logs));
        let posterior = |row: usize, class: usize| logs[row][class].exp();
        Ok(LeaveOneOut {
            confusion: self.tally(&features, &actual, &predicted),
            predicted: predicted.into_iter().map(|class| self.classes[class].clone()).collect(),
            posteriors: DMatrix::from_fn(actual.len(), self.classes.len(), posterior),
            scored,
        })
    }

    /// For each row, `keep(class, log-posteriors)` without that row. The logarithms may all be
    /// off by one constant.
    fn hold_out<T: Send + Sync>(
        &self,
        features: &Features<'_>,
        actual: &[usize],
        keep: impl Fn(usize, &[f64]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut scatter = Scatter::new();
        scatter.push(features, actual)?;
        if !self.scatter.has_rows_of(&scatter) {
            let reason = "the model was fitted on other rows";
            return Err(Error::invalid("rows for leave-one-out", reason));
        }
        let settings = self.refit_settings();
        let full = settings.fit(scatter)?;
        if !full.is_regularised() && full.rank() as f64 == full.scatter.degrees_of_freedom() {
            let reason = "no row is spare, so no exact fit exists without one";
            return Err(Error::Unsupported { what: "leave-one-out", reason });
        }
        // Automatic shrinkage depends on the rows, even where it comes out as 0.
        let answers = if full.is_regularised() || self.shrinkage == Shrinkage::Automatic {
            actual.iter().map(|_| None).collect()
        } else {
            full.downdate(features, actual, &self.log_stakes(), &keep)?
        };

        let pending: Vec<usize> = (0..actual.len()).filter(|&row| answers[row].is_none()).collect();
        let refits = pending.iter().filter(|&&row| features.frequency(row) > 0.0).count() as f64;
        let (rows, size) = (actual.len() as f64, features.column_count() as f64);
        let side = rows.min(size).max(30.0);
        // A class costs a fit about as much as fifty rows do.
        let work = (rows + side + 50.0 * self.classes.len() as f64) * side * size.max(30.0);
        check_limit("leave-one-out refits", refits, (MOST_REFIT_WORK / work).floor())?;
        let least_grain = (2.0 * refits * side * size / MOST_VALUES_IN_REFITS) as usize;
        let grain = if refits * work > 1e8 { least_grain.max(1) } else { usize::MAX };
        let refitted = parallel::map(pending.len(), grain, |at| {
            let (class, logs) = settings.classify_without(&full, features, actual, pending[at])?;
            Ok(keep(class, &logs))
        });
        let mut refitted = refitted.into_iter();
        answers
            .into_iter()
            .filter_map(|answer| answer.map(Ok).or_else(|| refitted.next()))
            .collect()
    }

    fn refit_settings(&self) -> Settings<'_> {
        let stakes = self.log_stakes();
        let stake_odds = (stakes.len() == 2).then(|| stakes[0] - stakes[1]);
        Settings { shrinkage: self.shrinkage, priors: &self.priors, stake_odds }
    }
}

/// What a refit takes from the model. Its labels are positions in the model's classes.
struct Settings<'a> {
    shrinkage: Shrinkage,
    priors: &'a [f64],
    /// With two classes, the log-likelihood ratio above which the later one is chosen.
    stake_odds: Option<f64>,
}

impl Settings<'_> {
    fn fit(&self, scatter: Scatter<usize>) -> Result<Lda<usize>> {
        let mut fit = Lda::from_scatter(scatter, self.shrinkage)?;
        fit.priors = fit.classes.iter().map(|&class| self.priors[class]).collect();
        fit.set_cutoff =
            fit.score_scale().zip(self.stake_odds).map(|(scale, odds)| scale.score_at(odds));
        Ok(fit)
    }

    /// The class and the log-posteriors of `row`, by a fit without it.
    fn classify_without(
        &self,
        full: &Lda<usize>,
        features: &Features<'_>,
        actual: &[usize],
        row: usize,
    ) -> Result<(usize, Vec<f64>)> {
        let mut logs = vec![f64::NEG_INFINITY; self.priors.len()];
        let refit;
        let fit = if features.frequency(row) == 0.0 {
            full
        } else if logs.len() == 2 && full.scatter.classes[&actual[row]].count == 1.0 {
            logs[1 - actual[row]] = 0.0;
            return Ok((1 - actual[row], logs));
        } else {
            let mut scatter = Scatter::new();
            let count = |other| features.frequency(other) - f64::from(other == row);
            scatter.push_counted(features, actual, count)?;
            refit = self.fit(scatter).map_err(|error| {
                Error::invalid(
                    "rows for leave-one-out",
                    format!("without row index {row}, {error}"),
                )
            })?;
            &refit
        };
        let values = features.checked_rows(row..row + 1)?;
        let found = fit.log_posteriors(Features::row_major(&values, values.len()))?;
        fit.classes.iter().zip(&found).for_each(|(&class, &log)| logs[class] = log);
        Ok((fit.predict_row(&values)?, logs))
    }
}
