//! Rows dealt at random into folds, with each class spread evenly over them.

use rand::seq::SliceRandom;

use crate::base::area::ScoredRow;
use crate::resample::assignment::Assignment;
use crate::resample::jobs::generator;

/// The usual number of folds. A fit to nine tenths of the rows is nearly as good as one to all.
pub(super) const FOLDS: usize = 10;
/// The seeds of the order of the units, and of their assignment to folds.
const ORDER_SEED: u64 = 0;
const FOLD_SEED: u64 = 1;
/// Frequencies are dealt one count at a time until there are about this many lots.
const MOST_LOTS: usize = 1 << 14;

/// Some of a row's counts, which are held out together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lot {
    pub(super) row: usize,
    pub(super) class: usize,
    pub(super) count: f64,
    pub(super) cluster: Option<u32>,
}

impl Lot {
    /// The lot with a score that speaks for the later of two classes.
    pub(super) fn scored(&self, score: f64) -> ScoredRow {
        let is_positive = self.class == 1;
        let weight = self.count;
        let cluster = self.cluster;
        ScoredRow { score, is_positive, weight, fit: 0, cluster }
    }
}

/// Lots, and the independent units that they form: a cluster, or else a lot by itself.
pub(super) struct Deck {
    pub(super) lots: Vec<Lot>,
    unit_of_lot: Vec<usize>,
    /// The rarest class of each unit.
    strata: Vec<usize>,
}

impl Deck {
    /// From one lot for each row. Outside clusters, a frequency is split into the rows that it
    /// stands for.
    pub(super) fn new(rows: &[Lot], class_count: usize) -> Self {
        let mut class_sizes = vec![0.0; class_count];
        for row in rows.iter() {
            class_sizes[row.class] += row.count;
        }
        let lot_size = (class_sizes.iter().sum::<f64>() / rows.len().max(MOST_LOTS) as f64).ceil();
        let mut lots = Vec::with_capacity(rows.len());
        for row in rows {
            let mut left = row.count;
            while left > 0.0 {
                let count = if row.cluster.is_some() { left } else { left.min(lot_size) };
                lots.push(Lot { count, ..*row });
                left -= count;
            }
        }

        let mut strata = Vec::new();
        let mut unit_of_cluster = foldhash::HashMap::default();
        let unit = |lot: &Lot| {
            let next = strata.len();
            let unit = lot.cluster.map_or(next, |own| *unit_of_cluster.entry(own).or_insert(next));
            if unit == next {
                strata.push(lot.class);
            } else if class_sizes[lot.class] < class_sizes[strata[unit]] {
                strata[unit] = lot.class;
            }
            unit
        };
        let unit_of_lot = lots.iter().map(unit).collect();
        Self { lots, unit_of_lot, strata }
    }

    fn unit_count(&self) -> usize {
        self.strata.len()
    }

    /// The number of units in the smallest stratum.
    pub(super) fn fewest_units(&self) -> usize {
        self.stratum_sizes().into_iter().filter(|&size| size > 0).min().unwrap_or(0)
    }

    fn stratum_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.strata.iter().max().map_or(0, |last| last + 1)];
        for &class in self.strata.iter() {
            sizes[class] += 1;
        }
        sizes
    }

    /// The positions of the lots in each of at most `most` folds. Each `round` is another deal.
    ///
    /// A fold gets two units where there are enough, since one alone has none to be compared with.
    pub(super) fn deal(&self, most: usize, round: usize) -> Vec<Vec<usize>> {
        let count = most.min(self.unit_count() / 2).max(2);
        let mut order = Vec::from_iter(0..self.unit_count());
        order.shuffle(&mut generator(ORDER_SEED, round as u64, 0));
        order.sort_by_key(|&unit| self.strata[unit]);
        let mut assignment = Assignment::new(count, FOLD_SEED, round);
        let mut fold_of_unit = vec![0; order.len()];
        let mut number = 0;
        for stratum in order.chunk_by(|&a, &b| self.strata[a] == self.strata[b]) {
            // A stratum that began in one block and ended in the next could meet a fold twice, and
            // miss another.
            if number % count + stratum.len() > count {
                number = number.next_multiple_of(count);
            }
            for &unit in stratum {
                fold_of_unit[unit] = assignment.fold_of(number as u64);
                number += 1;
            }
        }

        let mut folds = vec![Vec::new(); count];
        for (lot, &unit) in self.unit_of_lot.iter().enumerate() {
            folds[fold_of_unit[unit]].push(lot);
        }
        folds.retain(|fold| !fold.is_empty());
        folds
    }
}
