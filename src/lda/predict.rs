//! Classes, posteriors and scores for new rows.

use nalgebra::{DMatrix, DMatrixView};

use super::Lda;
use super::block::BLOCK;
use super::features::Features;
use crate::base::parallel;
use crate::base::real::Real;
use crate::error::{Error, Result};

/// Runs `work(first row, block)` over blocks of checked rows, and joins the results in
/// order. `cost` is the work for each feature of a row.
pub(super) fn map_blocks<T: Send>(
    features: &Features<'_>,
    rows: usize,
    cost: usize,
    work: impl Fn(usize, &mut [f64]) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let run = |block: usize| {
        let rows = block * BLOCK..rows.min((block + 1) * BLOCK);
        work(rows.start, &mut features.checked_rows(rows)?)
    };
    let blocks = parallel::map(
        rows.div_ceil(BLOCK),
        1024_usize.div_ceil(features.column_count() * cost),
        run,
    );
    let mut joined = Vec::new();
    for block in blocks {
        joined.extend(block?);
    }
    Ok(joined)
}

/// Summed from left to right, as a reader of the printed rule would.
pub(super) fn dot(weights: &[f64], row: &[f64]) -> f64 {
    weights.iter().zip(row).map(|(weight, value)| weight * value).sum()
}

fn check_scores(first_row: usize, scores: &[f64], per_row: usize) -> Result<()> {
    match scores.iter().position(|score| !score.is_finite()) {
        Some(at) => Err(Error::Overflow {
            what: format!("the score of row index {}", first_row + at / per_row),
        }),
        None => Ok(()),
    }
}

/// The class centres and their log-priors, without the labels, so threads can share them.
struct Centres<'a> {
    centres: &'a DMatrix<f64>,
    log_priors: Vec<f64>,
}

impl Centres<'_> {
    /// ln P(class) − ln P(rival) at `point`. Measuring from the midpoint of the two keeps
    /// the digits that a difference of squared distances would lose.
    fn log_odds(&self, point: &[f64], class: usize, rival: usize) -> f64 {
        let [ours, theirs] =
            [class, rival].map(|at| &self.centres.as_slice()[at * point.len()..][..point.len()]);
        let pairs = ours.iter().zip(theirs).zip(point);
        let likelihood: f64 = pairs.map(|((a, b), z)| (a - b) * (z - 0.5 * (a + b))).sum();
        likelihood + (self.log_priors[class] - self.log_priors[rival])
    }

    /// The most probable of `candidates`; the earliest if they tie.
    fn best(&self, point: &[f64], candidates: impl Iterator<Item = usize>) -> usize {
        let better =
            |best, class| if self.log_odds(point, class, best) > 0.0 { class } else { best };
        candidates.reduce(better).unwrap_or(0)
    }
}

impl<L> Lda<L> {
    /// Each row's class: that of the highest posterior, or of the lowest expected cost.
    /// With two classes this is exactly `weights`·x > `cutoff`. Ties go to the earlier label.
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
        let classes = self.predict_indexes(&features.into())?;
        Ok(classes.into_iter().map(|class| self.classes[class].clone()).collect())
    }

    /// [`predict`](Self::predict) for one row, with the same errors.
    pub fn predict_row<T: Real>(&self, row: &[T]) -> Result<L>
    where
        L: Clone,
    {
        let classes = self.predict_indexes(&Features::row_major(row, row.len()))?;
        Ok(self.classes[classes[0]].clone())
    }

    /// P(class | x), proportional to prior × exp(−d²/2) for the Mahalanobis distance d to
    /// the class mean: one row for each row, and one column a class.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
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
    pub fn posteriors<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        let mut posteriors = self.log_posteriors(features)?;
        posteriors.apply(|entry| *entry = entry.exp());
        Ok(posteriors)
    }

    /// The logarithms of the [`posteriors`](Self::posteriors), exact where those underflow.
    pub fn log_posteriors<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        let (centres, classes) = (self.prior_centres(), self.classes.len());
        let logs = self.map_points(&features.into(), |first_row, points| {
            let mut logs = Vec::with_capacity(points.ncols() * classes);
            for point in points.as_slice().chunks_exact(points.nrows()) {
                let (start, best) = (logs.len(), centres.best(point, 0..classes));
                logs.extend((0..classes).map(|class| centres.log_odds(point, class, best)));
                let others = (0..classes).filter(|&class| class != best);
                let total = others.map(|class| logs[start + class].exp()).sum::<f64>().ln_1p();
                logs[start..].iter_mut().for_each(|log| *log -= total);
            }
            check_scores(first_row, &logs, classes).map(|()| logs)
        })?;
        Ok(DMatrix::from_row_slice(logs.len() / classes, classes, &logs))
    }

    /// Each row's scores on the first `axes` [axes](Self::axes), measured from the training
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
        let leading = |_, points: DMatrix<f64>| Ok(points.rows(0, axes).iter().copied().collect());
        let scores = self.map_points(&features.into(), leading)?;
        Ok(DMatrix::from_row_slice(scores.len() / axes, axes, &scores))
    }

    /// Each row's `weights`·x.
    pub(crate) fn scores(&self, features: &Features<'_>) -> Result<Vec<f64>> {
        let weights = self.weights.as_slice();
        map_blocks(features, self.check(features)?, 1, |first_row, block| {
            let scores: Vec<f64> =
                block.chunks_exact(weights.len()).map(|row| dot(weights, row)).collect();
            check_scores(first_row, &scores, 1).map(|()| scores)
        })
    }

    pub(super) fn predict_indexes(&self, features: &Features<'_>) -> Result<Vec<usize>> {
        if let Some(cutoff) = self.cutoff() {
            return Ok(self
                .scores(features)?
                .into_iter()
                .map(|score| usize::from(score > cutoff))
                .collect());
        }
        // One product screens all the classes. Those within its rounding of the best are
        // then compared with care.
        let (centres, rows) = (self.prior_centres(), self.centres());
        let squares: Vec<f64> =
            centres.centres.column_iter().map(|centre| centre.norm_squared()).collect();
        let reach = squares.iter().copied().fold(1.0, f64::max).sqrt();
        let bias: Vec<f64> =
            squares.iter().zip(&centres.log_priors).map(|(s, log)| log - 0.5 * s).collect();
        self.map_points(features, |first_row, points| {
            let mut scores = &rows * &points;
            let scores = scores.as_mut_slice().chunks_exact_mut(bias.len());
            let classify = |(row, (scores, point)): (usize, (&mut [f64], &[f64]))| {
                scores.iter_mut().zip(&bias).for_each(|(score, bias)| *score += bias);
                let top = scores
                    .iter()
                    .fold(f64::MIN, |top, &score| if score > top { score } else { top });
                let size: f64 = point.iter().map(|coordinate| coordinate.abs()).sum();
                let bar = top - 1e-11 * (reach * (reach + size));
                check_scores(row, &[bar], 1)?;
                Ok(centres.best(point, (0..scores.len()).filter(|&class| scores[class] >= bar)))
            };
            (first_row..)
                .zip(scores.zip(points.as_slice().chunks_exact(points.nrows())))
                .map(classify)
                .collect()
        })
    }

    fn prior_centres(&self) -> Centres<'_> {
        Centres {
            centres: &self.solution.centres,
            log_priors: self.priors.iter().map(|prior| prior.ln()).collect(),
        }
    }

    /// Like [`map_blocks`], with each block projected on the axes, one column a row.
    fn map_points<T: Send>(
        &self,
        features: &Features<'_>,
        work: impl Fn(usize, DMatrix<f64>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let (mean, axes) = (&self.solution.mean, self.solution.axes.transpose());
        map_blocks(features, self.check(features)?, self.classes.len(), |first_row, block| {
            for row in block.chunks_exact_mut(mean.len()) {
                row.iter_mut().zip(mean).for_each(|(value, mean)| *value -= mean);
            }
            let points = project(&axes, block);
            check_scores(first_row, points.as_slice(), points.nrows())?;
            work(first_row, points)
        })
    }
}

/// `axes` (one row each) times the rows of `block`, giving one column for each of those.
pub(super) fn project(axes: &DMatrix<f64>, block: &[f64]) -> DMatrix<f64> {
    let rows = DMatrixView::from_slice(block, axes.ncols(), block.len() / axes.ncols());
    // With five axes or fewer, nalgebra's product is a slow loop over short columns.
    if axes.nrows() > 5 { axes * rows } else { axes.transpose().tr_mul(&rows) }
}
