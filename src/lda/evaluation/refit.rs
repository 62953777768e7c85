//! Holding out rows or clusters by fitting again without them.

use crate::base::error::{Error, Result, check_limit};
use crate::base::parallel;
use crate::lda::input::features::Features;
use crate::lda::model::Lda;
use crate::lda::scatter::Scatter;

/// The limit on the work of all refits, in products of two values: about a minute.
const MOST_WORK: f64 = 2e12;
/// Refits that run at once copy no more than this many values between them.
const MOST_VALUES_AT_ONCE: f64 = 1e8;
/// Every solve copies and scales its scatter, which takes as long as adding up to this many rows.
const ROWS_IN_A_SOLVE: usize = 1000;

/// What a fit without a row says about that row.
pub(super) struct HeldOut<'a> {
    pub(super) class: usize,
    /// One for each class of the full model. They may all be off by one constant.
    pub(super) log_posteriors: &'a [f64],
    /// With two classes, its coordinate on that fit's axis, as [`Lda::transform`] gives it.
    pub(super) coordinate: f64,
}

impl<L> Lda<L> {
    /// A fit with this model's settings, to a scatter whose labels are positions among its classes.
    pub(super) fn refit(&self, scatter: Scatter<usize>) -> Result<Lda<usize>> {
        let fit = Lda::from_scatter(scatter, self.shrinkage)?;
        let priors = fit.classes.iter().map(|&class| self.priors[class]).collect();
        Ok(Lda { priors, costs: self.costs, ..fit })
    }
}

impl Lda<usize> {
    /// What `keep` makes of each row of `folds`, in their order, by a fit without the row's fold.
    ///
    /// The folds are taken in batches. The rows outside a batch are summed once, and each fold adds
    /// only the rest of its batch to them. So F folds take about √F passes over the rows, not F.
    /// Subtracting a fold from the whole scatter would be quicker still, but would leave rounding
    /// where the other rows have no spread at all.
    pub(super) fn refit_folds<T: Send>(
        &self,
        features: &Features<'_>,
        actual: &[usize],
        folds: &[&[usize]],
        keep: impl Fn(HeldOut<'_>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let batch_size = folds.len().isqrt().min(actual.len() / ROWS_IN_A_SOLVE).max(1);
        let batches: Vec<_> = folds.chunks(batch_size).collect();
        let grain = self.plan(actual.len(), folds, batch_size)?;
        let run = |batch: usize| -> Result<Vec<T>> {
            let rows = batches[batch].concat();
            let mut is_outside = vec![true; actual.len()];
            let mut values = Vec::new();
            for &row in &rows {
                is_outside[row] = false;
                values.extend(features.checked_rows(row..row + 1)?);
            }
            let count = |row| if is_outside[row] { features.frequency(row) } else { 0.0 };
            let outside = Scatter::of_rows(features, actual, count)?;
            let size = features.column_count();
            let inside = Features::row_major(&values, size);
            let labels = Vec::from_iter(rows.iter().map(|&row| actual[row]));

            let mut answers = Vec::with_capacity(rows.len());
            let scatters = std::iter::repeat_n(outside, batches[batch].len());
            for (fold, mut scatter) in batches[batch].iter().zip(scatters) {
                let held = answers.len()..answers.len() + fold.len();
                // A cluster loses all its counts, and a row on its own loses one.
                let count = |at: usize| match features.frequency(rows[at]) {
                    count if !held.contains(&at) => count,
                    count if features.clusters.is_none() => (count - 1.0).max(0.0),
                    _ => 0.0,
                };
                scatter.merge(Scatter::of_rows(&inside, &labels, count)?)?;
                let held = Features::row_major(&values[held.start * size..held.end * size], size);
                answers.extend(self.classify_by(scatter, &held, &keep).map_err(|error| {
                    let unit = features.clusters.map_or("", |_| "the cluster of ");
                    let reason = format!("without {unit}row index {}, {error}", fold[0]);
                    Error::invalid("rows for leave-one-out", reason)
                })?);
            }
            Ok(answers)
        };
        let answers: Result<Vec<_>> =
            parallel::map(batches.len(), grain, run).into_iter().collect();
        Ok(answers?.into_iter().flatten().collect())
    }

    /// Refuses too much work, and otherwise returns how many batches a thread should take at least.
    fn plan(&self, rows: usize, folds: &[&[usize]], batch_size: usize) -> Result<usize> {
        let held: usize = folds.iter().map(|fold| fold.len()).sum();
        let [refits, rows, held, batch_size, size] =
            [folds.len(), rows, held, batch_size, self.weights.len()].map(|count| count as f64);
        // Below 30 features, the time goes into overheads.
        let (side, size) = (rows.min(size).max(30.0), size.max(30.0));
        // A solve in rows: its copies, its factorisations, and about fifty for each class.
        let copies = rows.min(ROWS_IN_A_SOLVE as f64);
        let solve = copies + 3.0 * side * side / size + 50.0 * self.classes.len() as f64;
        let work = (rows / batch_size + batch_size * held / refits.max(1.0) + solve) * side * size;
        check_limit("leave-one-out refits", refits, (MOST_WORK / work).floor())?;
        Ok(((2.0 * refits / batch_size * side * size / MOST_VALUES_AT_ONCE) as usize).max(1))
    }

    /// Classifies the rows of `held` by a fit to `scatter`, which may lack some of the classes.
    fn classify_by<T>(
        &self,
        scatter: Scatter<usize>,
        held: &Features<'_>,
        keep: impl Fn(HeldOut<'_>) -> T,
    ) -> Result<Vec<T>> {
        let (rows, mut logs) = (0..held.validate()?, vec![f64::NEG_INFINITY; self.classes.len()]);
        if let (Some(&class), 1) = (scatter.classes.keys().next(), scatter.classes.len()) {
            logs[class] = 0.0;
            let answer = |_| keep(HeldOut { class, log_posteriors: &logs, coordinate: 0.0 });
            return Ok(rows.map(answer).collect());
        }
        let fit = self.refit(scatter)?;
        let (classes, found) = (fit.predict(held)?, fit.log_posteriors(held)?);
        let coordinates = fit.transform(held, 1)?;
        let answer = |row: usize| {
            fit.classes.iter().zip(&found.row(row)).for_each(|(&class, &log)| logs[class] = log);
            keep(HeldOut {
                class: classes[row],
                log_posteriors: &logs,
                coordinate: coordinates[row],
            })
        };
        Ok(rows.map(answer).collect())
    }
}
