//! Classes, posteriors, coordinates and scores for new rows. Each is a `projection` of the features.

use nalgebra::DMatrix;

use super::Lda;
use super::posteriors::Posteriors;
use super::projection::{Projection, check_scores};
use crate::base::error::{Error, Result, check_limit};
use crate::base::hints::on_huge_pages;
use crate::base::real::Real;
use crate::lda::input::features::Features;

/// The most posteriors that one call may return, which take 4 GB.
const MOST_POSTERIORS: f64 = 5e8;

/// Each row's `weights`·x.
pub(super) fn weighted_sums(features: &Features<'_>, weights: &[f64]) -> Result<Vec<f64>> {
    Projection { directions: weights, origin: None }.coordinates(features)
}

pub(crate) fn check_posteriors(rows: usize, classes: usize) -> Result<()> {
    check_limit("posteriors, rows × classes,", rows as f64 * classes as f64, MOST_POSTERIORS)
}

impl<L> Lda<L> {
    /// Each row's class: that of the highest posterior, or of the lowest expected cost.
    /// With two classes, it is the positive one exactly where `weights`·x > `cutoff`. With more, a tie
    /// goes to the earlier label.
    ///
    /// # Errors
    /// Invalid [`Features`], features other than the fitted ones, or a score that overflows.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &['a', 'a', 'b', 'b'])?;
    /// assert_eq!(lda.predict(Features::row_major(&[9.0, 2.0], 1))?, ['b', 'a']);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn predict<'a>(&self, features: impl Into<Features<'a>>) -> Result<Vec<L>>
    where
        L: Clone,
    {
        let classes = self.predict_indexes(&self.arrange(features.into())?)?;
        let mut labels = on_huge_pages(Vec::with_capacity(classes.len()));
        labels.extend(classes.into_iter().map(|class| self.classes[class as usize].clone()));
        Ok(labels)
    }

    /// [`predict`](Self::predict) for one row, with the same errors.
    pub fn predict_row<T: Real>(&self, row: &(impl AsRef<[T]> + ?Sized)) -> Result<L>
    where
        L: Clone,
    {
        let row = row.as_ref();
        let classes = self.predict_indexes(&self.arrange(Features::row_major(row, row.len()))?)?;
        Ok(self.classes[classes[0] as usize].clone())
    }

    /// P(class | x), proportional to prior × exp(−c·d²/2) for the Mahalanobis distance d to
    /// the class mean and the [`calibration`](Self::calibration) c: one row for each row, and one
    /// column a class.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or more than 5·10⁸ rows × classes.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &[0, 0, 1, 1])?;
    /// let queries = Features::row_major(&[2.5, 100.0], 1);
    /// assert!((lda.posteriors(&queries)?[(0, 0)] - 0.5).abs() < 1e-12);
    /// assert!((lda.log_posteriors(&queries)?[(1, 0)] + 780.0).abs() < 1e-9);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[doc(alias = "predict_proba")]
    pub fn posteriors<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        self.posteriors_or_logs(features.into(), false)
    }

    /// The logarithms of the [`posteriors`](Self::posteriors), exact where those underflow.
    pub fn log_posteriors<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        self.posteriors_or_logs(features.into(), true)
    }

    fn posteriors_or_logs(&self, features: Features<'_>, as_logs: bool) -> Result<DMatrix<f64>> {
        /// An exponential takes about this many multiplications.
        const EXP_COST: usize = 30;
        let features = self.arrange(features)?;
        let (axes, classes) = self.solution.centres.shape();
        check_posteriors(features.validate()?, classes)?;
        let posteriors = self.posterior_terms();
        let found = self.onto_axes(axes).map(
            &features,
            classes,
            classes * (axes + EXP_COST),
            |result| result,
            Some(&|rows, points, results| posteriors.fill(rows, points, results, as_logs)),
        )?;
        Ok(DMatrix::from_vec(found.len() / classes, classes, found))
    }

    /// Each row's coordinates on the first `axes` [axes](Self::axes), measured from the training
    /// mean: one row for each row, and one column an axis.
    ///
    /// # Errors
    /// More axes than the model has, or as for [`predict`](Self::predict).
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &[0, 0, 1, 1])?;
    /// let score = lda.transform(Features::row_major(&[4.5], 1), 1)?[(0, 0)];
    /// assert!((score - lda.centres()[(1, 0)]).abs() < 1e-12 && (score - 8.0_f64.sqrt()).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn transform<'a>(
        &self,
        features: impl Into<Features<'a>>,
        axes: usize,
    ) -> Result<DMatrix<f64>> {
        let most = self.eigenvalues().len();
        if !(1..=most).contains(&axes) {
            return Err(Error::invalid(
                "number of axes",
                format!("{axes} is not from 1 to {most}"),
            ));
        }
        let scores = self.onto_axes(axes).coordinates(&self.arrange(features.into())?)?;
        Ok(DMatrix::from_vec(scores.len() / axes, axes, scores))
    }

    /// Each row's `weights`·x, which a two-class model compares with its [`cutoff`](Self::cutoff).
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &[1, 1, 0, 0])?;
    /// assert_eq!(lda.scores(Features::row_major(&[3.0], 1))?, [-3.0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[doc(alias = "decision_function")]
    pub fn scores<'a>(&self, features: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        weighted_sums(&self.arrange(features.into())?, self.weights.as_slice())
    }

    /// The rows, rotated about the origin so that the [`weights`](Self::weights) lie along the first
    /// coordinate: one row for each row, and as many columns as features.
    ///
    /// Column 0 is the [`scores`](Self::scores). Unlike [`transform`](Self::transform), it keeps
    /// lengths, angles and units. For two features and the weights (a, b), the row (x, y) becomes
    /// (a·x + b·y, a·y − b·x). With more, it is the rotation in the plane spanned by the weights and
    /// the first feature's axis. If the first weight is negative, it is the rotation for the negated
    /// weights, after which the first two columns are negated.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    ///
    /// ```
    /// use condmean::Lda;
    ///
    /// let rows = vec![[0.0, 1.0], [1.0, 3.0], [3.0, 4.0], [5.0, 3.0]];
    /// let lda = Lda::fit(&rows, &["a", "a", "b", "b"])?;
    /// let rotated = lda.rotate(&rows)?;
    /// assert_eq!(rotated.column(0).as_slice(), lda.scores(&rows)?);
    /// assert!((rotated.row(2).norm() - 5.0).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn rotate<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        let features = self.arrange(features.into())?;
        let weights = self.weights.as_slice();
        let scores = weighted_sums(&features, weights)?;
        // Turning whichever of ±weights is nearer to the first feature keeps the divisor at least 1.
        let sign = if weights[0] < 0.0 { -1.0 } else { 1.0 };
        let mut rotated = features.checked_rows(0..scores.len())?;
        for (row, values) in rotated.chunks_exact_mut(weights.len()).enumerate() {
            let shift = (scores[row] + sign * values[0]) / (1.0 + weights[0].abs());
            for (value, weight) in values.iter_mut().zip(weights) {
                *value -= weight * shift;
            }
            values[0] = scores[row];
            if let Some(second) = values.get_mut(1) {
                *second *= sign;
            }
            check_scores(row, &*values)?;
        }
        Ok(DMatrix::from_row_slice(scores.len(), weights.len(), &rotated))
    }

    pub(crate) fn predict_indexes(&self, features: &Features<'_>) -> Result<Vec<u32>> {
        if let Some(cutoff) = self.cutoff() {
            let is_later_positive = self.positive() == 1;
            let class = |score| u32::from((score > cutoff) == is_later_positive);
            return Projection { directions: self.weights.as_slice(), origin: None }
                .map(features, 1, 0, class, None);
        }
        let posteriors = self.posterior_terms();
        let (axes, classes) = self.solution.centres.shape();
        // Use one matrix product in place of two only if that saves a fifth of the multiplications, and
        // there are enough rows to repay the setup.
        let size = features.column_count();
        if 5 * size * classes < 4 * axes * (size + classes)
            && features.validate()? > 5 * size
            && let Some(found) =
                posteriors.classify_linearly(features, self.axes(), &self.solution.mean)
        {
            return Ok(found);
        }
        self.onto_axes(axes).map(
            features,
            1,
            classes * (axes + 4),
            |class| class as u32,
            Some(&|rows, points, results| posteriors.classify(rows, points, &mut results[0])),
        )
    }

    /// The projection onto the first `count` axes, from the training mean.
    fn onto_axes(&self, count: usize) -> Projection<'_> {
        let directions = &self.axes().as_slice()[..count * self.weights.len()];
        Projection { directions, origin: Some(&self.solution.mean) }
    }

    fn posterior_terms(&self) -> Posteriors<'_> {
        let pairs = self.priors.iter().zip(self.allowances());
        let log_priors = pairs.map(|(prior, allowance)| prior.ln() + allowance).collect();
        Posteriors { centres: &self.solution.centres, calibration: self.calibration(), log_priors }
    }
}
