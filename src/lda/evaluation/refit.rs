//! Cross-validation by refitting: each fold is predicted by a fit to the rows outside it.

use super::folds::TestRow;
use super::held_out::TrainingRows;
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::lda::model::Lda;
use crate::lda::scatter::Scatter;
use crate::lda::scatter::clustering::Clustering;

/// Scatters of more entries than this are refitted one at a time, to bound the memory.
const MOST_SHARED_ENTRIES: usize = 20_000_000;

/// What a fit without a row says about that row.
#[derive(Clone, Debug, Default)]
pub(super) struct HeldOutPrediction {
    pub(super) class: usize,
    /// With two classes, how far the row lies towards the later one along that fit's axis, from where
    /// both are equally likely. It is 0 if the fit found no direction, and infinite if it lacks a class.
    pub(super) margin: f64,
    /// One for each class of the full model, or none if they are not wanted.
    pub(super) posteriors: Box<[f64]>,
}

impl<L> Lda<L> {
    /// A fit with this model's settings, to a scatter whose labels are positions among its classes.
    pub(super) fn refit(
        &self,
        mut scatter: Scatter<usize>,
        clustering: Option<&Clustering>,
    ) -> Result<Lda<usize>> {
        // The choice of columns asks how many clusters are left, and how alike their rows are.
        scatter.clustering = clustering.cloned();
        let fraction = scatter.row_count as f64 / self.scatter.row_count as f64;
        scatter.cluster_count =
            self.scatter.cluster_count.map(|all| (all as f64 * fraction).round() as usize);
        if let Some(choice) = &self.scatter.choice {
            scatter = scatter.shortened(choice.most)?;
        }
        let fit = Lda::from_scatter(scatter, self.shrinkage)?;
        let priors = fit.classes.iter().map(|&class| self.priors[class]).collect();
        Ok(Lda { priors, costs: self.costs, ..fit })
    }
}

impl TrainingRows<'_> {
    /// The prediction for each row of `folds`, in their order, by a fit without its fold.
    pub(super) fn refit_without(&self, folds: &[Vec<TestRow>]) -> Result<Vec<HeldOutPrediction>> {
        if folds.is_empty() {
            return Ok(Vec::new());
        }
        let mut counts =
            Vec::from_iter((0..self.actual.len()).map(|row| self.features.frequency(row)));
        for test_row in folds.iter().flatten() {
            counts[test_row.row] -= test_row.count;
        }
        self.within(folds, self.scatter_of(counts.into_iter().enumerate())?)
    }

    /// The same, given the scatter of all the rows `outside` these folds.
    ///
    /// Each half of the folds is served by adding the other half to that. So F folds take log₂ F
    /// passes over the rows, not F. Subtracting a fold from the whole scatter would be quicker still,
    /// but would leave rounding where the other rows have no spread at all.
    fn within(
        &self,
        folds: &[Vec<TestRow>],
        outside: Scatter<usize>,
    ) -> Result<Vec<HeldOutPrediction>> {
        if let [fold] = folds {
            return self.predict_fold(fold, outside).map_err(|error| {
                let unit = fold[0].cluster.map_or("", |_| "the cluster of ");
                let reason = format!("without {unit}row index {}, {error}", fold[0].row);
                Error::invalid("rows for leave-one-out", reason)
            });
        }
        let half = |own: &[Vec<TestRow>], others: &[Vec<TestRow>], mut outside: Scatter<usize>| {
            outside.merge(self.scatter_of(
                others.iter().flatten().map(|test_row| (test_row.row, test_row.count)),
            )?)?;
            self.within(own, outside)
        };
        let (left, right) = folds.split_at(folds.len() / 2);
        let copy = outside.clone();
        let size = self.features.column_count();
        let first = || half(left, right, copy);
        let second = || half(right, left, outside);
        let (first, second) = match size * size.min(self.actual.len()) {
            ..=MOST_SHARED_ENTRIES => parallel::join(first, second),
            _ => (first(), second()),
        };
        Ok(first?.into_iter().chain(second?).collect())
    }

    /// The scatter of these rows with these counts.
    fn scatter_of(&self, counted: impl Iterator<Item = (usize, f64)>) -> Result<Scatter<usize>> {
        let mut counted = Vec::from_iter(counted.filter(|&(_, count)| count > 0.0));
        // Rows are read fastest in order.
        counted.sort_by_key(|&(row, _)| row);
        let (rows, counts): (Vec<usize>, Vec<f64>) = counted.into_iter().unzip();
        let classes = Vec::from_iter(rows.iter().map(|&row| self.actual[row]));
        if rows.is_empty() {
            Ok(Scatter::new())
        } else {
            Scatter::of_rows(&self.features.of_rows(&rows).frequencies(&counts), &classes)
        }
    }

    /// The predictions of a fit to `scatter`, which may lack some of the classes.
    fn predict_fold(
        &self,
        fold: &[TestRow],
        scatter: Scatter<usize>,
    ) -> Result<Vec<HeldOutPrediction>> {
        let present = Vec::from_iter(scatter.classes.keys().copied());
        let fit = match self.model.refit(scatter, self.clustering.as_ref()) {
            Err(Error::NoDiscriminant { .. }) if !present.is_empty() => {
                return Ok(vec![self.by_priors(&present); fold.len()]);
            }
            fit => fit?,
        };
        let rows = Vec::from_iter(fold.iter().map(|test_row| test_row.row));
        let held = self.features.of_rows(&rows);
        let boundary = fit.score_at(0.0);
        let scores = boundary.map(|_| fit.scores(&held)).transpose()?;
        let classes = fit.predict(&held)?;
        let posteriors = self.wants_posteriors.then(|| fit.posteriors(&held)).transpose()?;
        let prediction = |at: usize| HeldOutPrediction {
            class: classes[at],
            margin: scores
                .as_ref()
                .zip(boundary)
                .map_or(0.0, |(scores, boundary)| (scores[at] - boundary) * fit.length),
            posteriors: posteriors.as_ref().map_or_else(Box::default, |all| {
                self.posteriors(&present, |position| all[(at, position)])
            }),
        };
        Ok((0..rows.len()).map(prediction).collect())
    }

    /// The prediction of a fit that found no direction between the classes that are `present`.
    fn by_priors(&self, present: &[usize]) -> HeldOutPrediction {
        let weight = |class| self.model.log_decision_weight(class);
        let heavier =
            |best: usize, &next: &usize| if weight(next) > weight(best) { next } else { best };
        let class = present.iter().fold(present[0], heavier);
        let margin = match present {
            [0] => f64::NEG_INFINITY,
            [_] => f64::INFINITY,
            _ => 0.0,
        };
        let posteriors = self
            .wants_posteriors
            .then(|| self.posteriors(present, |position| self.model.priors[present[position]]));
        HeldOutPrediction { class, margin, posteriors: posteriors.unwrap_or_default() }
    }

    /// Posteriors in proportion to the `odds` of each position among the classes that are `present`. The
    /// others are impossible.
    fn posteriors(&self, present: &[usize], odds: impl Fn(usize) -> f64) -> Box<[f64]> {
        let total: f64 = (0..present.len()).map(&odds).sum();
        let mut all = vec![0.0; self.model.classes.len()];
        for (position, &class) in present.iter().enumerate() {
            all[class] = odds(position) / total;
        }
        all.into()
    }
}
