//! Stratified k-fold cross-validation: each class is spread evenly over the folds.
//!
//! The units are put in random order within each class, and then take the crate's one [`Assignment`].

use rand::seq::SliceRandom;

use crate::base::area::ScoredRow;
use crate::resample::assignment::Assignment;
use crate::resample::jobs::generator;

/// The usual number of folds. A fit to nine tenths of the rows is nearly as good as one to all.
pub(super) const FOLDS: usize = 10;
/// The seeds of the order of the units, and of their assignment to folds.
const ORDER_SEED: u64 = 0;
const FOLD_SEED: u64 = 1;
/// Frequencies are split into single counts until there are about this many test rows.
const MOST_TEST_ROWS: usize = 1 << 14;

/// A row that is held out, with all of its frequency or a part of that.
#[derive(Clone, Copy, Debug)]
pub(super) struct TestRow {
    pub(super) row: usize,
    pub(super) class: usize,
    pub(super) count: f64,
    pub(super) cluster: Option<u32>,
}

impl TestRow {
    /// The row with a score that speaks for the later of two classes.
    pub(super) fn scored(&self, score: f64) -> ScoredRow {
        ScoredRow {
            score,
            is_positive: self.class == 1,
            weight: self.count,
            fit: 0,
            cluster: self.cluster,
        }
    }
}

/// Test rows, and the independent units that they form: a cluster, or else a test row by itself.
pub(super) struct Units {
    pub(super) test_rows: Vec<TestRow>,
    unit_of_row: Vec<usize>,
    /// Each unit's stratum: the rarest class that it holds.
    strata: Vec<usize>,
    /// The number of units in the smallest stratum.
    pub(super) smallest_stratum: usize,
}

impl Units {
    /// Outside clusters, the frequency of each of the `rows` is split into the rows that it stands for.
    pub(super) fn new(rows: &[TestRow], class_count: usize) -> Self {
        let mut class_sizes = vec![0.0; class_count];
        for row in rows {
            class_sizes[row.class] += row.count;
        }
        let most_count =
            (class_sizes.iter().sum::<f64>() / rows.len().max(MOST_TEST_ROWS) as f64).ceil();
        let mut test_rows = Vec::with_capacity(rows.len());
        for row in rows {
            let mut left = row.count;
            while left > 0.0 {
                let count = if row.cluster.is_some() { left } else { left.min(most_count) };
                test_rows.push(TestRow { count, ..*row });
                left -= count;
            }
        }

        let mut strata = Vec::new();
        let mut unit_of_cluster = foldhash::HashMap::default();
        let unit = |test_row: &TestRow| {
            let next = strata.len();
            let unit =
                test_row.cluster.map_or(next, |own| *unit_of_cluster.entry(own).or_insert(next));
            if unit == next {
                strata.push(test_row.class);
            } else if class_sizes[test_row.class] < class_sizes[strata[unit]] {
                strata[unit] = test_row.class;
            }
            unit
        };
        let unit_of_row = test_rows.iter().map(unit).collect();
        let mut sizes = vec![0; class_count];
        for &class in &strata {
            sizes[class] += 1;
        }
        let smallest_stratum = sizes.into_iter().filter(|&size| size > 0).min().unwrap_or(0);
        Self { test_rows, unit_of_row, strata, smallest_stratum }
    }

    /// The positions of the test rows in each of at most `most` folds. Each `repeat` has other folds.
    ///
    /// A fold gets two units where there are enough, since one alone has none to be compared with.
    pub(super) fn folds(&self, most: usize, repeat: usize) -> Vec<Vec<usize>> {
        let count = most.min(self.strata.len() / 2).max(2);
        let mut order = Vec::from_iter(0..self.strata.len());
        order.shuffle(&mut generator(ORDER_SEED, repeat as u64, 0));
        order.sort_by_key(|&unit| self.strata[unit]);
        let mut assignment = Assignment::new(count, FOLD_SEED, repeat);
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
        for (test_row, &unit) in self.unit_of_row.iter().enumerate() {
            folds[fold_of_unit[unit]].push(test_row);
        }
        folds.retain(|fold| !fold.is_empty());
        folds
    }
}
