//! Classes, posteriors and scores for new rows.

use std::mem::take;
use std::ops::Range;

use nalgebra::{DMatrix, DMatrixView};

use super::Lda;
use super::likeliest::{Posteriors, Screen};
use crate::base::error::{Error, Result, check_limit};
use crate::base::gram::BLOCK;
use crate::base::hints::on_huge_pages;
use crate::base::parallel;
use crate::base::real::{Floats, Real};
use crate::lda::input::cells::{EncodedRows, SparseEntry};
use crate::lda::input::features::Features;
use crate::lda::solve::Solution;

/// The most posteriors of one call: 4 GB.
const MOST_POSTERIORS: f64 = 5e8;

/// The blocks that a thread should take at least, where `cost` is the work for each value of a row.
fn blocks_a_task(features: &Features<'_>, cost: usize) -> usize {
    let values = features.sparse().map_or(features.column_count(), EncodedRows::run_count);
    512_usize.div_ceil(values * cost)
}

/// Runs `work` over blocks of the rows. It gives `width` results for each row, row after row, and they
/// are returned column after column.
pub(crate) fn map_blocks<T: Clone + Default + Send>(
    features: &Features<'_>,
    [cost, width]: [usize; 2],
    work: &(dyn Fn(Range<usize>) -> Result<Vec<T>> + Sync),
) -> Result<Vec<T>> {
    let (rows, task_rows) = (features.validate()?, BLOCK * blocks_a_task(features, cost));
    let mut results = on_huge_pages(vec![T::default(); rows * width]);
    // Each task has its outcome, and its part of every column.
    let mut tasks = Vec::from_iter((0..rows.div_ceil(task_rows)).map(|_| (Ok(()), Vec::new())));
    for column in results.chunks_mut(rows.max(1)) {
        tasks
            .iter_mut()
            .zip(column.chunks_mut(task_rows))
            .for_each(|(task, part)| task.1.push(part));
    }
    parallel::for_chunks(&mut tasks, 1, |task, own| {
        let ((outcome, parts), first) = (&mut own[0], task * task_rows);
        *outcome = (0..parts[0].len()).step_by(BLOCK).try_for_each(|start| {
            let mut block = work(first + start..first + parts[0].len().min(start + BLOCK))?;
            for (column, part) in parts.iter_mut().enumerate() {
                let found = block.chunks_exact_mut(width).map(|row| take(&mut row[column]));
                part[start..].iter_mut().zip(found).for_each(|(place, result)| *place = result);
            }
            Ok(())
        });
    });
    tasks.into_iter().try_for_each(|(outcome, _)| outcome).map(|()| results)
}

/// The sum runs from left to right, so that a copy of the printed rule gets the same bits.
fn dot(weights: &[f64], row: &[f64]) -> f64 {
    weights.iter().zip(row).map(|(weight, value)| weight * value).sum()
}

/// Each row's `weights`·x.
pub(super) fn weighted_sums(features: &Features<'_>, weights: &[f64]) -> Result<Vec<f64>> {
    map_blocks(features, [1, 1], &|rows| sums_of_block(features, rows, weights))
}

fn sums_of_block(features: &Features<'_>, rows: Range<usize>, weights: &[f64]) -> Result<Vec<f64>> {
    let sums = match features.encoded() {
        Some(encoded) => encoded.weighted_sums(rows.clone(), weights),
        None => features
            .checked_rows(rows.clone())?
            .chunks_exact(weights.len())
            .map(|row| dot(weights, row))
            .collect(),
    };
    check_scores(rows.start, &sums, 1).map(|()| sums)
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
fn normalise(logs: &mut [f64]) {
    let higher = |best: usize, at: usize| if logs[at] > logs[best] { at } else { best };
    let best = (0..logs.len()).fold(0, higher);
    let top = logs[best];
    let others = (0..logs.len()).filter(|&at| at != best).map(|at| (logs[at] - top).exp());
    let total = others.sum::<f64>().ln_1p();
    logs.iter_mut().for_each(|log| *log = (*log - top) - total);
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
        Ok(classes.into_iter().map(|class| self.classes[class as usize].clone()).collect())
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
    pub fn posteriors<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        self.map_log_posteriors(features.into(), f64::exp)
    }

    /// The logarithms of the [`posteriors`](Self::posteriors), exact where those underflow.
    pub fn log_posteriors<'a>(&self, features: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        self.map_log_posteriors(features.into(), |log| log)
    }

    fn map_log_posteriors(
        &self,
        features: Features<'_>,
        map: fn(f64) -> f64,
    ) -> Result<DMatrix<f64>> {
        let (posteriors, classes) = (self.posterior_terms(), self.classes.len());
        let features = self.arrange(features)?;
        check_posteriors(features.validate()?, classes)?;
        let found = map_points(&self.solution, &features, classes, &|first_row, points| {
            let mut logs = Vec::with_capacity(points.ncols() * classes);
            for point in points.as_slice().chunks_exact(points.nrows()) {
                let (start, best) = (logs.len(), posteriors.best(point, 0..classes));
                logs.extend((0..classes).map(|class| posteriors.log_odds(point, class, best)));
                normalise(&mut logs[start..]);
            }
            check_scores(first_row, &logs, classes).map(|()| logs.into_iter().map(map).collect())
        })?;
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
        let leading = |_, points: DMatrix<f64>| Ok(points.resize_vertically(axes, 0.0).data.into());
        let scores = map_points(&self.solution, &self.arrange(features.into())?, axes, &leading)?;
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
    pub fn scores<'a>(&self, features: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        weighted_sums(&self.arrange(features.into())?, self.weights.as_slice())
    }

    /// The rows, rotated about the origin so that the [`weights`](Self::weights) lie along the first
    /// coordinate: one row for each row, and as many columns as features.
    ///
    /// Column 0 is the [`scores`](Self::scores). Unlike [`transform`](Self::transform), it keeps
    /// lengths, angles and units. For two features and the weights (a, b), the row (x, y) becomes
    /// (a·x + b·y, a·y − b·x). With more, it is the rotation within the plane of the weights and the
    /// first feature; if the first weight is negative, that of the opposite weights, followed by a half
    /// turn of the first two columns.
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
        // Turning whichever of ±weights is nearer to the first feature keeps the divisor above 1.
        let sign = if weights[0] < 0.0 { -1.0 } else { 1.0 };
        let rotated = map_blocks(&features, [1, weights.len()], &|rows| {
            let mut block = features.checked_rows(rows.clone())?;
            for (row, &score) in block.chunks_exact_mut(weights.len()).zip(&scores[rows.clone()]) {
                let shift = (score + sign * row[0]) / (1.0 + weights[0].abs());
                for (value, weight) in row.iter_mut().zip(weights) {
                    *value -= weight * shift;
                }
                row[0] = score;
                if let Some(second) = row.get_mut(1) {
                    *second *= sign;
                }
            }
            check_scores(rows.start, &block, weights.len()).map(|()| block)
        })?;
        Ok(DMatrix::from_vec(scores.len(), weights.len(), rotated))
    }

    pub(crate) fn predict_indexes(&self, features: &Features<'_>) -> Result<Vec<u32>> {
        if let (Some(cutoff), weights) = (self.cutoff(), self.weights.as_slice()) {
            let is_later_positive = self.positive() == 1;
            return map_blocks(features, [1, 1], &|rows| {
                Ok(sums_of_block(features, rows, weights)?
                    .iter()
                    .map(|&sum| u32::from((sum > cutoff) == is_later_positive))
                    .collect())
            });
        }
        let screen = Screen::new(self.posterior_terms());
        map_points(&self.solution, features, 1, &|first_row, points| {
            let margins = screen.margins(&points);
            check_scores(first_row, &margins, 1)?;
            Ok(screen.classify(points, &margins).into_iter().map(|class| class as u32).collect())
        })
    }

    fn posterior_terms(&self) -> Posteriors<'_> {
        let pairs = self.priors.iter().zip(self.allowances());
        let log_priors = pairs.map(|(prior, allowance)| prior.ln() + allowance).collect();
        Posteriors { centres: &self.solution.centres, calibration: self.calibration(), log_priors }
    }
}

/// Like [`map_blocks`], with each block projected on the axes, one column a row.
fn map_points<T: Clone + Default + Send>(
    solution: &Solution,
    features: &Features<'_>,
    width: usize,
    work: &(dyn Fn(usize, DMatrix<f64>) -> Result<Vec<T>> + Sync),
) -> Result<Vec<T>> {
    let (mean, axes) = (&solution.mean, solution.axes.transpose());
    // Sparse rows leave their indicators uncentred, so those are centred on the axes.
    let sparse =
        features.sparse().map(|sparse| (sparse, project(&axes, &sparse.indicators_of(mean))));
    map_blocks(features, [solution.centres.ncols(), width], &|rows| {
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

/// [`project`] for sparse rows of `width` entries, each measured from its `origin` on the axes.
pub(crate) fn project_entries<'a>(
    axes: &DMatrix<f64>,
    entries: &[SparseEntry],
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
