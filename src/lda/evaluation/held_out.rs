//! A model's training rows, and the choice of how each is held out.

use std::sync::OnceLock;

use super::folds::{Deck, FOLDS, Lot};
use super::intervals::AreaEstimate;
use super::refit::{Detail, Refits, Verdict};
use crate::base::area::{ScoredRow, area, pairs};
use crate::base::error::{Error, Result};
use crate::base::parallel;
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
/// quarters of them loses about 0.003 of its area at most, and four folds do.
const AMPLE_UNITS: usize = 50;
/// The area of a small study depends on how the folds happen to fall. So they are dealt again, up to
/// [`MOST_DEALS`] times, until about this many units of the smallest class have been scored.
const UNITS_TO_SCORE: usize = 200;
const MOST_DEALS: usize = 5;
/// Up to this many rows are dealt in the order of their scores, so that the order in which they came
/// plays no part. With more, the deal hardly moves a figure, and rows are read faster as they lie.
const SORTED_ROWS: usize = 20_000;

/// The rows that a model was fitted on.
pub(super) struct TrainingRows<'a> {
    pub(super) features: Features<'a>,
    /// The position of each row's class.
    pub(super) actual: Vec<usize>,
    /// The model, with those positions as its labels.
    model: Lda<usize>,
    /// The rows that are held out together: the clusters, or else any copies.
    groups: Option<Partition>,
    pub(super) copy_count: u64,
    /// What a choice of columns needs to know of the clusters.
    clustering: Option<Clustering>,
    /// With two classes, each row's score under the full model.
    scores: Vec<f64>,
    /// The rows of positive frequency, by rising score where there is one.
    in_order: OnceLock<Vec<Lot>>,
}

/// The verdict on each row, and how it was reached.
pub(super) struct Verdicts {
    pub(super) of_rows: Vec<Verdict>,
    /// The number of folds, if they stood in for a fit without each unit.
    pub(super) fold_count: Option<usize>,
}

/// The verdicts of one deal of the folds.
struct Deal {
    fold_count: usize,
    deck: Deck,
    /// Each lot's fold and verdict.
    verdicts: Vec<(usize, Verdict)>,
}

impl<'a> TrainingRows<'a> {
    /// Checks that these are the rows of `lda`, and that some can be held out.
    pub(super) fn new<L>(lda: &Lda<L>, features: Features<'a>, actual: Vec<usize>) -> Result<Self> {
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
            groups,
            copy_count,
            clustering,
            scores,
            in_order: OnceLock::new(),
        })
    }

    /// The row with all its counts.
    fn lot(&self, row: usize) -> Lot {
        let cluster = self.groups.as_ref().map(|groups| groups.codes.get(row) as u32);
        Lot { row, class: self.actual[row], count: self.features.frequency(row), cluster }
    }

    fn present_rows(&self) -> impl Iterator<Item = Lot> {
        (0..self.actual.len()).map(|row| self.lot(row)).filter(|row| row.count > 0.0)
    }

    pub(super) fn in_order(&self) -> &[Lot] {
        self.in_order.get_or_init(|| {
            let score = |lot: &Lot| self.scores.get(lot.row).map_or(0, |&score| ordinal(score));
            let mut keys = Vec::from_iter(
                self.present_rows().map(|lot| (score(&lot), lot.class as u32, lot.row)),
            );
            keys.sort_unstable();
            keys.into_iter().map(|(.., row)| self.lot(row)).collect()
        })
    }

    /// Those rows of two classes, as the full model scores them.
    pub(super) fn by_full_fit(&self) -> Vec<ScoredRow> {
        self.in_order().iter().map(|lot| lot.scored(self.scores[lot.row])).collect()
    }

    /// Each row's verdict. With two classes, `Detail::Posteriors` also brings the held-out area, if
    /// any fold has a pair of rows to compare.
    pub(super) fn hold_out(&self, detail: Detail) -> Result<(Verdicts, Option<AreaEstimate>)> {
        if detail < Detail::Posteriors || self.scores.is_empty() {
            return Ok((self.verdicts(detail, None)?, None));
        }
        if !self.has_closed_form() {
            // The verdicts may need the folds too, and then share the first deal.
            let first = self.deal(self.deck(), 0, detail)?;
            return Ok((self.verdicts(detail, Some(&first))?, self.area(first)?));
        }
        let (verdicts, area) = parallel::join(
            || self.verdicts(detail, None),
            || self.area(self.deal(self.deck(), 0, Detail::Coordinate)?),
        );
        Ok((verdicts?, area?))
    }

    /// By the closed form where there is one, then by a refit each if that is affordable, and else by
    /// the first deal of the folds, which may have been `dealt`.
    fn verdicts(&self, detail: Detail, dealt: Option<&Deal>) -> Result<Verdicts> {
        let mut verdicts = if self.has_closed_form() {
            self.model.downdate(&self.features, &self.actual, &|row| self.is_single(row), detail)?
        } else {
            vec![None; self.actual.len()]
        };
        let mut folds = self.own_folds(&verdicts);
        let mut fold_count = None;
        if folds.len() > self.affordable_refits() {
            let own = dealt.is_none().then(|| self.deal(self.deck(), 0, detail)).transpose()?;
            for deal in dealt.into_iter().chain(&own) {
                fold_count = Some(deal.fold_count);
                for (lot, (_, verdict)) in deal.deck.lots.iter().zip(&deal.verdicts) {
                    verdicts[lot.row].get_or_insert_with(|| verdict.clone());
                }
            }
            // What is left has frequency 0, and takes nothing from a fit.
            folds = vec![self.own_folds(&verdicts).concat()];
            folds.retain(|fold| !fold.is_empty());
        }
        for (lot, verdict) in folds.iter().flatten().zip(self.refits(detail).verdicts(&folds)?) {
            verdicts[lot.row] = Some(verdict);
        }
        debug_assert!(verdicts.iter().all(Option::is_some));
        let of_rows = verdicts.into_iter().map(Option::unwrap_or_default).collect();
        Ok(Verdicts { of_rows, fold_count })
    }

    /// A refit takes about as long as adding one row for each feature and class. So this many cost
    /// about as much as one more pass over the rows.
    fn affordable_refits(&self) -> usize {
        let size = self.features.column_count() + self.model.classes.len();
        (self.actual.len() / size).clamp(FEW_REFITS, MOST_REFITS)
    }

    /// Whether holding the row out takes away one count and no more.
    fn is_single(&self, row: usize) -> bool {
        let count = self.features.frequency(row);
        let is_alone = |groups: &Partition| groups.classes[groups.codes.get(row)].size == 1;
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

    /// A fold for each group or row that lacks its verdict. A group loses all its counts, and a row
    /// by itself loses one. Rows of frequency 0 take nothing away, and can share a fold.
    fn own_folds(&self, verdicts: &[Option<Verdict>]) -> Vec<Vec<Lot>> {
        let pending = (0..verdicts.len()).filter(|&row| verdicts[row].is_none());
        let mut lots = Vec::from_iter(pending.map(|row| self.lot(row)));
        for lot in lots.iter_mut().filter(|lot| lot.cluster.is_none()) {
            lot.count = lot.count.min(1.0);
        }
        let fold = |lot: &Lot| {
            lot.cluster.map(|own| own as usize).or((lot.count > 0.0).then_some(lot.row))
        };
        lots.sort_by_key(fold);
        lots.chunk_by(|a, b| fold(a) == fold(b)).map(<[Lot]>::to_vec).collect()
    }

    fn refits(&self, detail: Detail) -> Refits<'_> {
        Refits {
            model: &self.model,
            features: &self.features,
            actual: &self.actual,
            clustering: self.clustering.as_ref(),
            detail,
        }
    }

    fn deck(&self) -> Deck {
        let classes = self.model.classes.len();
        if self.actual.len() <= SORTED_ROWS {
            Deck::new(self.in_order(), classes)
        } else {
            Deck::new(&Vec::from_iter(self.present_rows()), classes)
        }
    }

    fn deal(&self, deck: Deck, round: usize, detail: Detail) -> Result<Deal> {
        let is_ample = deck.fewest_units() >= AMPLE_UNITS * self.features.column_count().max(10);
        let mut positions = deck.deal(if is_ample { 4 } else { FOLDS }, round);
        for fold in positions.iter_mut() {
            fold.sort_unstable_by_key(|&at| deck.lots[at].row);
        }
        let lots_of = |fold: &Vec<usize>| Vec::from_iter(fold.iter().map(|&at| deck.lots[at]));
        let found = self.refits(detail).verdicts(&Vec::from_iter(positions.iter().map(lots_of)))?;

        let mut verdicts = vec![Default::default(); deck.lots.len()];
        let places = positions
            .iter()
            .enumerate()
            .flat_map(|(fold, own)| own.iter().map(move |&at| (at, fold)));
        for ((at, fold), verdict) in places.zip(found) {
            verdicts[at] = (fold, verdict);
        }
        Ok(Deal { fold_count: positions.len(), deck, verdicts })
    }

    /// The area within the folds of one or more deals, starting from this one.
    fn area(&self, mut deal: Deal) -> Result<Option<AreaEstimate>> {
        let rows = deal.scored_rows();
        let mut sums = pairs(&rows);
        for round in 1..UNITS_TO_SCORE.div_ceil(deal.deck.fewest_units()).min(MOST_DEALS) {
            deal = self.deal(deal.deck, round, Detail::Coordinate)?;
            for (sum, more) in sums.iter_mut().zip(pairs(&deal.scored_rows())) {
                *sum += more;
            }
        }
        Ok(AreaEstimate::new(&rows, &sums, area(&self.by_full_fit())))
    }
}

impl Deal {
    fn scored_rows(&self) -> Vec<ScoredRow> {
        let scored = |(lot, (fold, verdict)): (&Lot, &(usize, Verdict))| ScoredRow {
            fit: *fold as u32,
            ..lot.scored(verdict.coordinate)
        };
        self.deck.lots.iter().zip(&self.verdicts).map(scored).collect()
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
