//! Classes, posteriors and scores for new rows.

use std::ops::Range;

use nalgebra::{DMatrix, DMatrixView};

use super::Lda;
use super::likeliest::{Posteriors, Screen};
use crate::base::error::{Error, Result, check_limit};
use crate::base::parallel;
use crate::base::real::{Floats, Real};
use crate::lda::input::cells::{EncodedRows, Entry};
use crate::lda::input::features::Features;
use crate::lda::input::lines::BLOCK;

/// The most posteriors of one call: 4 GB.
const MOST_POSTERIORS: f64 = 5e8;

/// Runs `work` over blocks of the rows, and joins the results in order. `cost` is the work for each
/// value of a row.
pub(crate) fn map_blocks<T: Send>(
    features: &Features<'_>,
    cost: usize,
    work: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let rows = features.validate()?;
    let values = features.sparse().map_or(features.column_count(), EncodedRows::run_count);
    let run = |block: usize| work(block * BLOCK..rows.min((block + 1) * BLOCK));
    let blocks = parallel::map(rows.div_ceil(BLOCK), 1024_usize.div_ceil(values * cost), run);
    let mut joined = Vec::new();
    for block in blocks {
        joined.extend(block?);
    }
    Ok(joined)
}

/// The sum runs from left to right, so that a copy of the printed rule gets the same bits.
pub(crate) fn dot(weights: &[f64], row: &[f64]) -> f64 {
    weights.iter().zip(row).map(|(weight, value)| weight * value).sum()
}

/// Each row's `weights`·x.
pub(super) fn weighted_sums(features: &Features<'_>, weights: &[f64]) -> Result<Vec<f64>> {
    map_blocks(features, 1, |rows| {
        let scores: Vec<f64> = match features.sparse() {
            Some(sparse) => {
                let sum = |row: &[Entry]| row.iter().map(|&(at, value)| weights[at] * value).sum();
                sparse
                    .entries(rows.clone(), |_, _, value| value)
                    .chunks_exact(sparse.run_count())
                    .map(sum)
                    .collect()
            }
            None => features
                .checked_rows(rows.clone())?
                .chunks_exact(weights.len())
                .map(|row| dot(weights, row))
                .collect(),
        };
        check_scores(rows.start, &scores, 1).map(|()| scores)
    })
}

fn check_scores(first_row: usize, scores: &[f64], per_row: usize) -> Result<()> {
    match Floats::Double(scores).first_not_finite() {
        Some(at) => Err(Error::Overflow {
            what: format!("the score of row index {}", first_row + at / per_row),
        }),
        None => Ok(()),
    }
}

pub(crate) fn check_posteriors(rows: usize, classes: usize) -> Result<()> {
    check_limit("posteriors, rows × classes,", rows as f64 * classes as f64, MOST_POSTERIORS)
}

/// The log-softmax: shifts logarithms so that their exponentials add up to 1. The largest keeps its
/// digits even where it is next to 0.
pub(crate) fn normalise(logs: &mut [f64]) {
    let higher = |best: usize, at: usize| if logs[at] > logs[best] { at } else { best };
    let best = (0..logs.len()).fold(0, higher);
    let top = logs[best];
    let others = (0..logs.len()).filter(|&at| at != best).map(|at| (logs[at] - top).exp());
    let total = others.sum::<f64>().ln_1p();
    logs.iter_mut().for_each(|log| *log = (*log - top) - total);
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
        let classes = self.predict_indexes(&self.arrange(features.into())?)?;
        Ok(classes.into_iter().map(|class| self.classes[class].clone()).collect())
    }

    /// [`predict`](Self::predict) for one row, with the same errors.
    pub fn predict_row<T: Real>(&self, row: &(impl AsRef<[T]> + ?Sized)) -> Result<L>
    where
        L: Clone,
    {
        let row = row.as_ref();
        let classes = self.predict_indexes(&self.arrange(Features::row_major(row, row.len()))?)?;
        Ok(self.classes[classes[0]].clone())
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
    pub fn posteriors<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        let mut posteriors = self.log_posteriors(features)?;
        posteriors.apply(|entry| *entry = entry.exp());
        Ok(posteriors)
    }

    /// The logarithms of the [`posteriors`](Self::posteriors), exact where those underflow.
    pub fn log_posteriors<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        let (posteriors, classes) = (self.posterior_terms(), self.classes.len());
        let features = self.arrange(features.into())?;
        check_posteriors(features.validate()?, classes)?;
        let logs = self.map_points(&features, |first_row, points| {
            let mut logs = Vec::with_capacity(points.ncols() * classes);
            for point in points.as_slice().chunks_exact(points.nrows()) {
                let (start, best) = (logs.len(), posteriors.best(point, 0..classes));
                logs.extend((0..classes).map(|class| posteriors.log_odds(point, class, best)));
                normalise(&mut logs[start..]);
            }
            check_scores(first_row, &logs, classes).map(|()| logs)
        })?;
        Ok(DMatrix::from_row_slice(logs.len() / classes, classes, &logs))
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
        let leading = |_, points: DMatrix<f64>| Ok(points.rows(0, axes).iter().copied().collect());
        let scores = self.map_points(&self.arrange(features.into())?, leading)?;
        Ok(DMatrix::from_row_slice(scores.len() / axes, axes, &scores))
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
    pub fn scores<'a>(&self, features: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        weighted_sums(&self.arrange(features.into())?, self.weights.as_slice())
    }

    pub(crate) fn predict_indexes(&self, features: &Features<'_>) -> Result<Vec<usize>> {
        if let Some(cutoff) = self.cutoff() {
            let scores = weighted_sums(features, self.weights.as_slice())?;
            return Ok(scores.into_iter().map(|score| usize::from(score > cutoff)).collect());
        }
        let screen = Screen::new(self.posterior_terms());
        self.map_points(features, |first_row, points| {
            let margins = screen.margins(&points);
            check_scores(first_row, &margins, 1).map(|()| screen.classify(points, &margins))
        })
    }

    fn posterior_terms(&self) -> Posteriors<'_> {
        let pairs = self.priors.iter().zip(self.allowances());
        let log_priors = pairs.map(|(prior, allowance)| prior.ln() + allowance).collect();
        Posteriors { centres: &self.solution.centres, calibration: self.calibration(), log_priors }
    }

    /// Like [`map_blocks`], with each block projected on the axes, one column a row.
    fn map_points<T: Send>(
        &self,
        features: &Features<'_>,
        work: impl Fn(usize, DMatrix<f64>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let (mean, axes) = (&self.solution.mean, self.solution.axes.transpose());
        // Sparse rows leave their indicators uncentred, so those are centred on the axes.
        let sparse =
            features.sparse().map(|sparse| (sparse, project(&axes, &sparse.indicators_of(mean))));
        map_blocks(features, self.classes.len(), |rows| {
            let points = if let Some((sparse, origin)) = &sparse {
                let entries = sparse.entries(rows.clone(), |_, at, value| value - mean[at]);
                project_entries(&axes, &entries, sparse.run_count(), |_| origin.as_slice())
            } else {
                let mut block = features.checked_rows(rows.clone())?;
                for row in block.chunks_exact_mut(mean.len()) {
                    row.iter_mut().zip(mean).for_each(|(value, mean)| *value -= mean);
                }
                project(&axes, &block)
            };
            check_scores(rows.start, points.as_slice(), points.nrows())?;
            work(rows.start, points)
        })
    }
}

/// [`project`] for sparse rows of `width` entries, each measured from its `origin` on the axes.
pub(crate) fn project_entries<'a>(
    axes: &DMatrix<f64>,
    entries: &[Entry],
    width: usize,
    origin: impl Fn(usize) -> &'a [f64],
) -> DMatrix<f64> {
    let (count, mut points) = (axes.nrows(), DMatrix::zeros(axes.nrows(), entries.len() / width));
    let rows = points.as_mut_slice().chunks_exact_mut(count).zip(entries.chunks_exact(width));
    for (row, (point, entries)) in rows.enumerate() {
        point.iter_mut().zip(origin(row)).for_each(|(own, origin)| *own = -origin);
        for &(feature, value) in entries {
            let weights = &axes.as_slice()[feature * count..];
            point.iter_mut().zip(weights).for_each(|(own, weight)| *own += value * weight);
        }
    }
    points
}

/// `axes` (one row each) times the rows of `block`, giving one column for each of those.
pub(crate) fn project(axes: &DMatrix<f64>, block: &[f64]) -> DMatrix<f64> {
    let rows = DMatrixView::from_slice(block, axes.ncols(), block.len() / axes.ncols());
    // With five axes or fewer, nalgebra's product is a slow loop over short columns.
    if axes.nrows() > 5 { axes * rows } else { axes.transpose().tr_mul(&rows) }
}
