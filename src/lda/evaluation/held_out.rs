//! The choice of how each training row is held out, and the cross-validated AUC.
//!
//! Leave-one-out is exact and cheap where it has a closed form. Elsewhere each unit takes a refit, and
//! where those would be too many, k-fold cross-validation stands in. The AUC always comes from folds,
//! since it may compare only rows that one fit scored.

use std::sync::OnceLock;

use super::folds::{FOLDS, TestRow, Units};
use super::intervals::AucEstimate;
use super::refit::HeldOutPrediction;
use crate::base::area::{ScoredRow, area, pairs};
use crate::base::error::{Error, Result};
use crate::base::real::ordinal;
use crate::input::copies::{KeyedRows, find_copies};
use crate::input::partition::Partition;
use crate::lda::input::features::Features;
use crate::lda::model::Lda;
use crate::lda::scatter::Scatter;
use crate::lda::scatter::clustering::Clustering;
use crate::lda::solve::shrinkage::Shrinkage;

/// So many rows or clusters always get a refit each: in so small a study, every one counts.
const FEW_REFITS: usize = 50;
/// A fit that lacks one of more units than this is the full fit, for any purpose.
const MOST_REFITS: usize = 1000;
/// Where each class has this many units for each feature, counted as at least ten, a fit to three
/// quarters of them loses about 0.003 of its AUC at most, and four folds do.
const AMPLE_UNITS: usize = 50;
/// The AUC of a small study depends on how the folds happen to fall. So cross-validation is repeated, up to
/// [`MOST_REPEATS`] times, until about this many units of the smallest class have been scored.
const UNITS_TO_SCORE: usize = 200;
const MOST_REPEATS: usize = 5;
/// Up to this many rows are sorted by score before they are shuffled, so that the order in which they came
/// plays no part. With more, the folds hardly move a figure, and rows are read faster as they lie.
const SORTED_ROWS: usize = 20_000;

/// The rows that a model was fitted on.
pub(super) struct TrainingRows<'a> {
    pub(super) features: Features<'a>,
    /// The position of each row's class.
    pub(super) actual: Vec<usize>,
    /// The model, with those positions as its labels.
    pub(super) model: Lda<usize>,
    /// Whether the predictions include the posteriors.
    pub(super) wants_posteriors: bool,
    /// The rows that are held out together: the clusters, or else any copies.
    groups: Option<Partition>,
    group_sizes: Vec<usize>,
    pub(super) copy_count: u64,
    /// What a choice of columns needs to know of the clusters, for all the rows and candidates.
    pub(super) clustering: Option<Clustering>,
    /// With two classes, each row's score under the full model.
    scores: Vec<f64>,
    /// The rows of positive frequency, by rising score where there is one.
    in_order: OnceLock<Vec<TestRow>>,
}

/// The held-out prediction for each row, and how it was made.
pub(super) struct Predictions {
    pub(super) of_rows: Vec<HeldOutPrediction>,
    /// The number of folds, if they stood in for a fit without each unit.
    pub(super) fold_count: Option<usize>,
}

/// One repeat of k-fold cross-validation.
pub(super) struct Repeat {
    fold_count: usize,
    units: Units,
    /// Each test row's fold and prediction.
    predictions: Vec<(usize, HeldOutPrediction)>,
}

impl<'a> TrainingRows<'a> {
    /// Checks that these are the rows of `lda`, and that some can be held out.
    pub(super) fn new<L: Ord>(
        lda: &Lda<L>,
        features: Features<'a>,
        labels: &[L],
        wants_posteriors: bool,
    ) -> Result<Self> {
        let candidates = lda.scatter.choice.as_ref().map(|choice| &choice.candidates);
        let features = features.arranged_as(candidates.unwrap_or(&lda.scatter.schema))?;
        let actual = lda.class_indexes(&features, labels)?;
        let scatter = Scatter::of_rows(&features, &actual)?;
        let refuse = |reason| Err(Error::invalid("rows for leave-one-out", reason));
        let chosen = lda.scatter.choice.as_ref().map(|choice| scatter.of_columns(&choice.columns));
        if !lda.scatter.has_rows_of(chosen.as_ref().unwrap_or(&scatter)) {
            return refuse("the model was fitted on other rows");
        } else if lda.scatter.cluster_count.is_some() && features.clusters.is_none() {
            return refuse(
                "the model's rows came in clusters, so pass them with `Features::clusters`",
            );
        }
        let is_needed = lda.scatter.choice.is_some() && lda.scatter.clustering.is_some();
        let clustering = is_needed
            .then(|| Clustering::measure(&scatter.classes, &scatter.within, &features, &actual))
            .flatten();
        let model = lda.refit(scatter, clustering.as_ref())?;
        if !model.is_regularised() && model.rank() as f64 == model.scatter.degrees_of_freedom() {
            let reason = "no row is spare, so no exact fit exists without one";
            return Err(Error::Unsupported { what: "leave-one-out", reason });
        }
        let scores =
            if lda.classes.len() == 2 { lda.scores_for_later(&features)? } else { Vec::new() };
        let (groups, copy_count) = groups_of(&features, &actual);
        Ok(Self {
            features,
            actual,
            model,
            wants_posteriors,
            group_sizes: groups.iter().flat_map(Partition::class_sizes).collect(),
            groups,
            copy_count,
            clustering,
            scores,
            in_order: OnceLock::new(),
        })
    }

    /// The row with all its counts.
    fn test_row(&self, row: usize) -> TestRow {
        let cluster = self.groups.as_ref().map(|groups| groups.codes.get(row) as u32);
        TestRow { row, class: self.actual[row], count: self.features.frequency(row), cluster }
    }

    fn present_rows(&self) -> impl Iterator<Item = TestRow> {
        (0..self.actual.len()).map(|row| self.test_row(row)).filter(|row| row.count > 0.0)
    }

    pub(super) fn in_order(&self) -> &[TestRow] {
        self.in_order.get_or_init(|| {
            let score = |test_row: &TestRow| {
                self.scores.get(test_row.row).map_or(0, |&score| ordinal(score))
            };
            let mut keys = Vec::from_iter(
                self.present_rows()
                    .map(|test_row| (score(&test_row), test_row.class as u32, test_row.row)),
            );
            keys.sort_unstable();
            keys.into_iter().map(|(.., row)| self.test_row(row)).collect()
        })
    }

    /// Those rows of two classes, as the full model scores them.
    pub(super) fn by_full_fit(&self) -> Vec<ScoredRow> {
        self.in_order().iter().map(|test_row| test_row.scored(self.scores[test_row.row])).collect()
    }

    /// Each row's prediction, and with two classes the cross-validated AUC, if any fold has a pair of rows
    /// to compare.
    pub(super) fn predictions_and_auc(&self) -> Result<(Predictions, Option<AucEstimate>)> {
        if self.scores.is_empty() {
            return Ok((self.predictions(None)?, None));
        }
        let first = self.cross_validate(self.units(), 0)?;
        Ok((self.predictions(Some(&first))?, self.auc(first)?))
    }

    /// Each row's prediction: by the closed form where there is one, then by a refit each if that is
    /// affordable, and else by the first repeat of the folds, which the caller may already have.
    pub(super) fn predictions(&self, first_repeat: Option<&Repeat>) -> Result<Predictions> {
        let mut predictions =
            if self.has_closed_form() { self.downdate()? } else { vec![None; self.actual.len()] };
        let mut folds = self.own_folds(&predictions);
        let mut fold_count = None;
        if folds.len() > self.affordable_refits() {
            let repeat = match first_repeat {
                Some(repeat) => repeat,
                None => &self.cross_validate(self.units(), 0)?,
            };
            fold_count = Some(repeat.fold_count);
            for (test_row, (_, prediction)) in
                repeat.units.test_rows.iter().zip(&repeat.predictions)
            {
                predictions[test_row.row].get_or_insert_with(|| prediction.clone());
            }
            // What is left has frequency 0, and takes nothing from a fit.
            folds = vec![self.own_folds(&predictions).concat()];
            folds.retain(|fold| !fold.is_empty());
        }
        for (test_row, prediction) in folds.iter().flatten().zip(self.refit_without(&folds)?) {
            predictions[test_row.row] = Some(prediction);
        }
        debug_assert!(predictions.iter().all(Option::is_some));
        let of_rows = predictions.into_iter().map(Option::unwrap_or_default).collect();
        Ok(Predictions { of_rows, fold_count })
    }

    /// A refit takes about as long as adding one row for each feature and class. So this many cost
    /// about as much as one more pass over the rows.
    fn affordable_refits(&self) -> usize {
        let size = self.features.column_count() + self.model.classes.len();
        (self.actual.len() / size).clamp(FEW_REFITS, MOST_REFITS)
    }

    /// Whether holding the row out takes away one count and no more.
    pub(super) fn is_single(&self, row: usize) -> bool {
        let count = self.features.frequency(row);
        let is_alone = |groups: &Partition| self.group_sizes[groups.codes.get(row)] == 1;
        count > 0.0 && self.groups.as_ref().is_none_or(|groups| is_alone(groups) && count == 1.0)
    }

    fn has_closed_form(&self) -> bool {
        let model = &self.model;
        // Automatic shrinkage depends on the rows, even where it comes out as 0.
        let is_exact = model.shrinkage() == 0.0 && model.shrinkage != Shrinkage::Automatic;
        // The closed form keeps a shrunk fit's target, which among few rows would leak the row's class.
        let few = FEW_REFITS.max(model.weights.len() + model.classes.len());
        (is_exact || self.present_rows().nth(few).is_some())
            && model.separators().is_empty()
            && model.scatter.choice.is_none()
            && (0..self.actual.len()).any(|row| self.is_single(row))
    }

    /// A fold for each group or row that lacks its prediction. A group loses all its counts, and a row
    /// by itself loses one. Rows of frequency 0 take nothing away, and can share a fold.
    fn own_folds(&self, predictions: &[Option<HeldOutPrediction>]) -> Vec<Vec<TestRow>> {
        let pending = (0..predictions.len()).filter(|&row| predictions[row].is_none());
        let mut test_rows = Vec::from_iter(pending.map(|row| self.test_row(row)));
        for test_row in test_rows.iter_mut().filter(|test_row| test_row.cluster.is_none()) {
            test_row.count = test_row.count.min(1.0);
        }
        let fold = |test_row: &TestRow| {
            test_row
                .cluster
                .map(|own| own as usize)
                .or((test_row.count > 0.0).then_some(test_row.row))
        };
        test_rows.sort_by_key(fold);
        test_rows.chunk_by(|a, b| fold(a) == fold(b)).map(<[TestRow]>::to_vec).collect()
    }

    fn units(&self) -> Units {
        let classes = self.model.classes.len();
        if self.actual.len() <= SORTED_ROWS {
            Units::new(self.in_order(), classes)
        } else {
            Units::new(&Vec::from_iter(self.present_rows()), classes)
        }
    }

    fn cross_validate(&self, units: Units, number: usize) -> Result<Repeat> {
        let is_ample = units.smallest_stratum >= AMPLE_UNITS * self.features.column_count().max(10);
        let positions = units.folds(if is_ample { 4 } else { FOLDS }, number);
        let rows_of =
            |fold: &Vec<usize>| Vec::from_iter(fold.iter().map(|&at| units.test_rows[at]));
        let mut found =
            self.refit_without(&Vec::from_iter(positions.iter().map(rows_of)))?.into_iter();
        let mut predictions = vec![Default::default(); units.test_rows.len()];
        for (fold, own) in positions.iter().enumerate() {
            for (&at, prediction) in own.iter().zip(&mut found) {
                predictions[at] = (fold, prediction);
            }
        }
        Ok(Repeat { fold_count: positions.len(), units, predictions })
    }

    /// The AUC within the folds of one or more repeats, starting from this one.
    fn auc(&self, mut repeat: Repeat) -> Result<Option<AucEstimate>> {
        let rows = repeat.scored_rows();
        let mut sums = pairs(&rows);
        for number in 1..UNITS_TO_SCORE.div_ceil(repeat.units.smallest_stratum).min(MOST_REPEATS) {
            repeat = self.cross_validate(repeat.units, number)?;
            for (sum, more) in sums.iter_mut().zip(pairs(&repeat.scored_rows())) {
                *sum += more;
            }
        }
        Ok(AucEstimate::new(&rows, &sums, area(&self.by_full_fit())))
    }
}

impl Repeat {
    fn scored_rows(&self) -> Vec<ScoredRow> {
        let scored = |(test_row, (fold, prediction)): (&TestRow, &(usize, HeldOutPrediction))| {
            ScoredRow { fit: *fold as u32, ..test_row.scored(prediction.margin) }
        };
        self.units.test_rows.iter().zip(&self.predictions).map(scored).collect()
    }
}

/// The clusters, or else the groups of copied rows with the number of copies.
fn groups_of(features: &Features<'_>, actual: &[usize]) -> (Option<Partition>, u64) {
    if let Some(clusters) = features.clusters {
        return (Some(clusters.clone()), 0);
    }
    let (columns, key) = features.keys();
    let copies = find_copies(&KeyedRows {
        rows: actual.len(),
        columns: 1 + columns,
        key: &|row, column| column.checked_sub(1).map_or(actual[row] as u64, |at| key(row, at)),
        frequency: &|row| features.frequency(row),
    });
    copies.map_or((None, 0), |copies| (Some(copies.groups), copies.count))
}
